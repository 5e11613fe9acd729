"""Reading a rubric judge's JSON, LaTeX and all."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from judge_lib.client.chat import Reply
from judge_lib.data import values
from judge_lib.data.proofs import Category
from judge_lib.grading.replies import Unscored, answer_of, own_verdict, require_opening

_MAX_LISTS = 8  # each is repaired and decoded on its own, so this keeps the work linear
_LIST_START = re.compile(r'\[\s*\{\s*"')
_OBJECT_OPENING = re.compile(r'\{\s*(?:"\w+"\s*:\s*[\d.]+\s*,\s*)*"\w+"\s*:\s*$')
_STRING_OR_LAST_COMMA = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"?|,(?=\s*[\]}])', re.DOTALL)
# JSON's own escapes, but for those that begin a LaTeX command: \frac, \boxed, \times, \right, \neq.
_ESCAPE = re.compile(
    r'\\(["\\/]|u[0-9a-fA-F]{4}|[bf](?![a-zA-Z])|[rt](?![a-z]{2}|[omq](?![a-z]))'
    r"|n(?!(?:e|eq|eg|u|i|ot|otin|mid|abla|leq?|geq?|less|gtr|cong|sim|parallel|subseteq|exists"
    r"|ewline|oindent|onumber)(?![a-zA-Z])))?"
)


def read_rubric(reply: Reply, scheme: Sequence[Category], candidate: str) -> list[Category]:
    """The points and the reason for each category of the scheme, under the scheme's titles."""
    text = answer_of(reply)
    starts = _starts(text)
    before = text[: starts[0]] if starts else text
    require_opening(reply, _OBJECT_OPENING.sub("", before[:300]) + before[300:])
    if not starts:
        raise Unscored("the reply has no JSON list of categories")
    if len(starts) > _MAX_LISTS:
        raise Unscored("the reply has too many JSON lists")
    gradings = [_match(_decode(text[start:]), scheme) for start in starts]
    by_points = {tuple(category.points for category in grading): grading for grading in gradings}
    return by_points[own_verdict(by_points, set(_planted(candidate, scheme)))]


def _starts(text: str) -> list[int]:
    return [found.start() for found in islice(_LIST_START.finditer(text), _MAX_LISTS + 1)]


def _planted(candidate: str, scheme: Sequence[Category]) -> Iterator[tuple[float, ...]]:
    """Gradings that the proof itself contains."""
    starts = _starts(candidate)
    if len(starts) > _MAX_LISTS:  # too many to read, so doubt the one that is worth planting
        yield tuple(category.points for category in scheme)
    for start in starts:
        try:
            yield tuple(category.points for category in _match(_decode(candidate[start:]), scheme))
        except Unscored:
            continue


def _decode(text: str) -> list[Any]:
    """The JSON list that `text` opens with, forgiving single backslashes and trailing commas."""

    def repair(token: re.Match[str]) -> str:
        return _ESCAPE.sub(lambda found: found[0] if found[1] else "\\\\", token[0].lstrip(","))

    def once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        fields = {key.strip().lower(): value for key, value in pairs}
        if len(fields) < len(pairs):
            raise ValueError("a key is given twice")
        return fields

    decoder = json.JSONDecoder(strict=False, object_pairs_hook=once_each)
    try:
        entries: list[Any] = decoder.raw_decode(_STRING_OR_LAST_COMMA.sub(repair, text))[0]
    except (ValueError, RecursionError) as error:
        raise Unscored(f"the reply's JSON is broken: {error}") from None
    return entries


def _title_key(title: object) -> str:
    return "".join(re.findall(r"\w", re.sub(r"^\s*\d+[.)]\s", "", str(title)).lower()))


def _match(entries: list[Any], scheme: Sequence[Category]) -> list[Category]:
    """Entries go with categories in order, since judges tidy titles, unless the titles say not."""
    if len(entries) != len(scheme) or not all(isinstance(entry, dict) for entry in entries):
        raise Unscored(
            f"the reply grades {len(entries)} categories, not the scheme's {len(scheme)}"
        )
    wanted = [_title_key(category.title) for category in scheme]
    given = [_title_key(entry.get("title", "")) for entry in entries]
    if given != wanted and sorted(given) == sorted(wanted) and len(set(wanted)) == len(wanted):
        entries = [entries[given.index(title)] for title in wanted]
    elif any(
        title and title != own and (title in wanted or given.count(title) > 1)
        for title, own in zip(given, wanted, strict=True)
    ):
        raise Unscored("a category is given twice or out of place")
    grading = []
    for entry, category in zip(entries, scheme, strict=True):
        try:
            points = values.number(entry.get("points"), "points", category.points)
        except ValueError as error:
            raise Unscored(f"in {category.title!r}, {error}") from None
        if points is None:
            raise Unscored(f"{category.title!r} has no points")
        reason = entry.get("desc")
        grading.append(Category(category.title, points, reason if isinstance(reason, str) else ""))
    return grading
