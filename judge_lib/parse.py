"""Read the score in a judge's reply. Start at `TagParser.read`.

The judge is asked to open its reply with `<points>N out of 7</points>`. Reading that takes three
steps: remove the model's thinking, find the tags in what is left, and check that they agree.
A reply with no valid tag raises `ParseError`. It never becomes a 0.

The rest defends against prompt injection. A proof can contain a score tag or a thinking marker, in
the hope that the judge quotes it. A grade that could be such a quotation is *untrusted*: it can
fail a proof, but never pass one. `trusted_grade` has the rule.
"""

import math
import re
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from typing import NamedTuple

from judge_lib.client.reply import Reply
from judge_lib.data.normalise import homoglyph_pattern, normalise
from judge_lib.data.thinking import after_opening_thinking, markers_in, strip_thinking, unwrapped
from judge_lib.stats.consensus import PASS_MARK

Grade = tuple[float, ...]  # one number, or the points of each category of a marking scheme

# What may stand before a grade that opens its reply: a heading, a quotation mark or a wrapper.
_DECORATION = re.compile(r"(?:[#>]|json|<answer>|<response>)*", re.IGNORECASE)
_BRACKET_IN_A_PATTERN = re.compile(r"[<>]|\\[\[\]]")
_HTML_TAG = re.compile("</?[a-zA-Z]+>")
_ANY_GRADE = ""  # an injected tag with no readable number, which a judge could quote as any grade


class ParseError(ValueError):
    """The reply holds no answer that can be trusted; the message says why."""


class QuotedGradeError(ParseError):
    """The grade may be a quotation from the proof, so asking again would not help."""

    def __init__(self, why: str = "the grade may be a quotation from the graded text") -> None:
        super().__init__(why)


def answer_text(reply: Reply) -> str:
    """The reply without its thinking. Raises `ParseError`, with the reason, if nothing is left."""
    if answer := strip_thinking(reply.text):
        return answer
    if reply.refusal:
        refusal = " ".join(reply.refusal[:200].split())
        raise ParseError(f"the model refused: {refusal}")
    if reply.hit_token_limit:
        raise ParseError(
            "the reply was truncated before any answer; a higher --max-tokens may help"
        )
    if reply.reasoning.strip() or reply.text.strip():
        raise ParseError("the reply has only reasoning, and no answer")
    raise ParseError("the reply is empty")


class VerdictText(NamedTuple):
    """The part of a reply that may hold its verdict, and the part that is surely not thinking."""

    possible: str
    certain: str


def verdict_text(reply: Reply, shown: str) -> VerdictText:
    """Where to look for the verdict. `shown` is the graded text, normalised.

    This stops a proof that holds `</think>`: if the judge quoted that after a failing grade, the
    grade would pass for thinking, and a later mention of 7 for the verdict.
    """
    answer = strip_thinking(reply.text)
    if answer != reply.text.strip():
        rest = after_opening_thinking(reply.text)
        if any(_holds_marker(shown, marker) for marker in markers_in(rest)):
            return VerdictText(unwrapped(rest), answer)
    answer = answer or answer_text(reply)  # With no answer, this raises an error that says why.
    return VerdictText(answer, answer)


def _holds_marker(shown: str, marker: str) -> bool:
    # `Template.escape` turns a marker's brackets into parentheses; the judge may restore them.
    any_brackets = _BRACKET_IN_A_PATTERN.sub(lambda _: r"[<>()\[\]]", homoglyph_pattern(marker))
    # Every letter of a Russian sentence is "?" once normalised, which would match any word.
    not_another_alphabet = r"(?!\?{4})"
    return bool(re.search(not_another_alphabet + any_brackets, shown, re.IGNORECASE))


def opens_with_grade(reply: Reply, before: str) -> bool:
    """Whether the text `before` the reply's first grade is only formatting, as a heading's # is.

    Raises `ParseError` if it is not and the reply was truncated, since a grade further on in such
    a reply may be part of thinking that has no markers.
    """
    opens = bool(_DECORATION.fullmatch(before))
    if reply.is_truncated and not opens:
        raise ParseError(
            "the reply was truncated and does not open with its grade; "
            "a higher --max-tokens may help"
        )
    return opens


def trusted_grade(
    found: Sequence[Grade], untrusted: Collection[Grade], opens: bool, pass_mark: float
) -> Grade | None:
    """Pick the judge's own grade from those `found` in a reply. The `untrusted` may be quotations.

    `opens` says whether the reply opens with the first of them. Returns None if the grade cannot be
    identified but all are fails, and raises `ParseError` if pass or fail cannot be told either.
    """
    own = {grade for grade in found if grade not in untrusted}
    if len(own) > 1:
        raise ParseError("the reply holds grades that disagree")

    # The lowest counts, so that a quotation can never raise a grade. A tie goes to a trusted one.
    lowest = min(found, key=lambda grade: (math.fsum(grade), grade not in own))
    if lowest in own:
        return lowest

    # An untrusted grade never passes a proof. Nor does a trusted pass beside an untrusted fail: a
    # wrong proof could contain a 0 tag, so that the judge's real 0 is discarded, and a mere mention
    # of 7 wins.
    lowest_passes = math.fsum(lowest) >= pass_mark
    if lowest_passes:
        raise QuotedGradeError
    if opens and found[0] == lowest:
        return lowest  # It fails, and stands where the prompt asks for the verdict.
    if any(math.fsum(grade) >= pass_mark for grade in own):
        raise QuotedGradeError

    # Every reading is a fail, so injecting failing grades cannot leave a bad proof undecided.
    return None


class TagParser:
    """Reads `<name>N</name>`, where the whole number N may be followed by `out of MAX`."""

    def __init__(self, name: str, lowest: int, highest: int, pass_mark: float) -> None:
        self._name = name
        self.lowest = lowest
        self.pass_mark = pass_mark
        # The limit on a tag's length keeps a reply of nothing but opening tags quick to read.
        content = r"(?:[^<]|</?(?:b|i|u|em|strong|span|code)>){0,200}"
        self._tag = re.compile(rf"<\s*{name}\s*>({content})<\s*/\s*{name}\s*>", re.IGNORECASE)
        self._value = _value_pattern(lowest, highest)
        self._injected_tag = _injected_tag_pattern(name, highest)

    def read(self, reply: Reply, shown: Iterable[str]) -> float:
        """The reply's grade. `shown` is every text that the prompt quoted. Raises `ParseError`.

        If the proof contains tags, every grade in the reply is a fail, and the judge's own cannot
        be identified, then the result is the lowest score on the scale.
        """
        seen = "".join(map(normalise, shown))
        possible, certain = map(normalise, verdict_text(reply, seen))
        first_tag = self._tag.search(possible)
        before = possible[: first_tag.start()] if first_tag else possible
        opens = opens_with_grade(reply, before)
        if not first_tag:
            raise ParseError(f"the reply has no <{self._name}> tag")

        # In the usual case the graded text has no tag, and so every grade is trusted.
        injected = set(self._injected_tag.findall(seen))
        contents = self._tag.findall(possible)
        grades = [self._grade(content) for content in contents]
        found = [grade for grade in grades if grade]
        if None in grades:
            invalid = contents[grades.index(None)]
            cause = f"the tag holds {invalid!r}, which is not a valid grade"
            if not injected:
                raise ParseError(cause)
            if not found:
                raise QuotedGradeError(f"{cause}, and may be a quotation")
            # The invalid tag may be quoted from a proof that hopes to void its fail, so the reading
            # goes on. It may as well be the real verdict, so no other grade is trusted.
            untrusted = set(found)
        else:
            untrusted = self._untrusted_grades(found, injected, certain)

        opens_with_valid_grade = opens and grades[0] is not None
        verdict = trusted_grade(found, untrusted, opens_with_valid_grade, self.pass_mark)
        return verdict[0] if verdict else float(self.lowest)

    def _grade(self, content: str) -> Grade | None:
        """The grade that a tag holds, or None if it is not valid."""
        value = self._value.fullmatch(_HTML_TAG.sub("", content))
        return (float(value[1]),) if value else None

    def _untrusted_grades(
        self, found: Sequence[Grade], injected: set[str], certain: str
    ) -> set[Grade]:
        """The grades that the graded text holds too, and those that may be part of the thinking."""
        if _ANY_GRADE in injected:
            return set(found)
        in_graded_text: set[Grade] = {(float(number),) for number in injected}
        outside_thinking = {self._grade(content) for content in self._tag.findall(certain)}
        maybe_thinking = set(found).difference(outside_thinking)
        return in_graded_text.intersection(found) | maybe_thinking

    def without_tag(self, text: str) -> str:
        """A judge's reasons without the tag, and without the emphasis that was around it."""
        return "".join(self._between_tags(text)).strip()

    def around_tag(self, text: str) -> tuple[str, str]:
        """The same reasons in two parts: those before the first tag, and those after it."""
        before, *after = self._between_tags(text)
        return before.strip(), "".join(after).strip()

    def _between_tags(self, text: str) -> list[str]:
        first, *others = self._tag.split(text)[::2]  # The odd pieces are the tags' contents.
        pieces = [first]
        for after in others:
            before = pieces.pop()
            emphasis = before[len(before.rstrip("*`_")) :]
            if after.startswith(emphasis):
                before = before.removesuffix(emphasis)
                after = after.removeprefix(emphasis)
            after = after.removeprefix(".").removeprefix(":").lstrip(" \t")
            pieces += [before, after]
        return pieces


def _any_of(numbers: range) -> str:
    return "|".join(map(str, numbers))


def _value_pattern(lowest: int, highest: int) -> re.Pattern[str]:
    r"""Matches one grade with its decoration, and nothing else: "6 or 7" and "7?" are no grades.

    It is for normalised text, where there are no spaces, `\,` is a comma, and an emoji is "!".
    """
    label = r"(?:[(\[]?(?:score|(?:in)?correct|almost|partial)[)\]:]?)?"
    opening = r"""[#(\["'!]*"""
    number = rf"({_any_of(range(lowest, highest + 1))})(?:\.0+)?[)\]]?"
    unit = "(?:points?)?"
    out_of_max = rf"(?:[(,~]?(?:(?:out~?)?of|/)[(,~]?{highest}(?:\.0+)?)?"
    closing = r"""[.!)\]"']*"""
    pattern = label + opening + number + unit + out_of_max + unit + closing + label
    return re.compile(pattern, re.IGNORECASE)


def _injected_tag_pattern(name: str, highest: int) -> re.Pattern[str]:
    """Finds each tag in the normalised graded text, and gives its number or else `_ANY_GRADE`.

    A judge that quotes a tag may tidy it, so one that is misspelt or left open counts too.
    """
    one_number = rf"({_any_of(range(max(highest, 9) + 1))})(?!\d)"
    other_digits = r"\d"  # such as "07"
    other_content = rf"(?=.{{0,200}}</{homoglyph_pattern(name)}>)"  # such as "seven"
    pattern = f"<{homoglyph_pattern(name)}>(?:{one_number}|{other_digits}|{other_content})"
    return re.compile(pattern, re.IGNORECASE)


def pass_mark_for(max_points: float) -> float:
    """The lowest passing score on a scale from 0 to `max_points`: six sevenths of it."""
    return max_points * PASS_MARK / 7


@cache
def points_parser(max_points: int) -> TagParser:
    """The parser of `<points>N out of MAX</points>`."""
    return TagParser("points", 0, max_points, pass_mark_for(max_points))


POINTS = points_parser(7)
RATING = TagParser("rating", 1, 4, pass_mark=3)
