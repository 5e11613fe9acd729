"""Reading a score or a rating out of a reply. Whatever is doubtful is unscored, never guessed."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from typing import TypeVar

from judge_lib.client.chat import Reply
from judge_lib.grading.thinking import strip_thinking

Grade = TypeVar("Grade", float, tuple[float, ...])
_DECORATION = "*`#_ \t\r\n"


class Unscored(ValueError):
    """The reply holds no answer that can be trusted; the message says why."""


def answer_of(reply: Reply) -> str:
    """The reply without its thinking."""
    text = strip_thinking(reply.text)
    if not text:
        raise Unscored(
            _cut_off("before any answer")
            if reply.finish_reason == "length"
            else "the reply is empty"
        )
    return text


def _cut_off(where: str) -> str:
    return f"the reply was cut off {where}; a higher --max-tokens may help"


def own_verdict(found: Collection[Grade], planted: Collection[Grade]) -> Grade:
    """The one grade among those `found` that the judge cannot have copied from the prompt.

    A grade that the proof itself contains never counts. If one is quoted, what is left must be
    lower, or planting the true grade would let a higher one that is merely mentioned win.
    """
    own, quoted = set(found) - set(planted), set(found) & set(planted)
    if len(own) > 1:
        raise Unscored("the reply holds grades that disagree")
    if not own or (quoted and _total(min(own)) >= min(map(_total, quoted))):
        raise Unscored("the grade also stands in the graded text, so it may be a quotation")
    return own.pop()


def _total(grade: float | tuple[float, ...]) -> float:
    return sum(grade) if isinstance(grade, tuple) else grade


def require_opening(reply: Reply, before: str) -> None:
    """In a reply that was cut off, only what it opens with is sure not to be unmarked thinking."""
    if reply.cut_off and before.strip(_DECORATION).lower() not in ("", "json"):
        raise Unscored(_cut_off("and does not open with its grade"))


def _as_quoted(text: str) -> str:
    """Without the disguises that a judge would take off in quoting it."""
    return unicodedata.normalize("NFKC", text).replace("&lt;", "<").replace("&gt;", ">")


class Tag:
    """Reads `<name>N</name>`, where N is a whole number in range, optionally `out of` the top."""

    def __init__(self, name: str, lowest: int, highest: int) -> None:
        self._name = name
        self._tag = re.compile(rf"<\s*{name}\s*>([^<]{{0,200}})<\s*/\s*{name}\s*>", re.I)
        self._value = re.compile(
            rf"([{lowest}-{highest}])(?:\.0+)?\**(?:\s*(?:out\s+of|/)\s*{highest})?(?:\s*points?)?",
            re.I,
        )
        self._planted = re.compile(rf"<\s*{name}\s*>[\W_]{{0,200}}([0-9])", re.I)

    def read(self, reply: Reply, shown: Iterable[str]) -> float:
        """`shown` is every text that the prompt quoted."""
        text = answer_of(reply)
        tags = list(self._tag.finditer(text))
        require_opening(reply, text[: tags[0].start()] if tags else text)
        if not tags:
            raise Unscored(f"the reply has no <{self._name}> tag")
        found = []
        for tag in tags:
            if not (value := self._value.fullmatch(tag[1].strip(_DECORATION))):
                raise Unscored(f"the tag holds {tag[1]!r}, which is not a valid grade")
            found.append(float(value[1]))
        planted = {float(n) for part in shown for n in self._planted.findall(_as_quoted(part))}
        return own_verdict(found, planted)


POINTS = Tag("points", 0, 7)
RATING = Tag("rating", 1, 4)
