"""Parse cells as people type them. A bad cell raises ValueError, and the caller adds its row."""

import math
import re
from collections.abc import Iterable
from functools import lru_cache

from judge_lib.data.columns import fields_found
from judge_lib.data.records import Fields
from judge_lib.files import MAX_TEXT

_MISSING = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "-", "\u2013", "\u2014"}
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?")
_VERDICTS = {"pass": True, "true": True, "yes": True, "fail": False, "false": False, "no": False}
_SURROGATE = re.compile("[\ud800-\udfff]")
_CONTAINERS = (list, dict)


class OutOfRange(ValueError):
    """A number, but not one that its column can hold."""


def shown(value: object) -> str:
    """A value, short enough for an error message."""
    if isinstance(value, _CONTAINERS):
        return "a list" if isinstance(value, list) else "an object"
    text = repr(value)
    return text if len(text) <= 60 else text[:57] + "..."


def require(fields: Fields, columns: Iterable[str]) -> None:
    """Reject a row that lacks one of the columns."""
    for column in columns:
        if column not in fields:
            raise ValueError(f"the column {column!r} is missing; {fields_found(fields)}")


def claim_id(first_row: dict[str, int], name: str, row: int) -> None:
    """Note the row of an id in `first_row`, and reject an id that is already there."""
    if name in first_row:
        raise ValueError(f"the id {shown(name)} is also on row {first_row[name]}; ids must differ")
    first_row[name] = row


def is_missing(value: object) -> bool:
    """Empty, or a word such as NA or null."""
    if isinstance(value, float):
        return math.isnan(value)
    if isinstance(value, str):
        return value.strip().lower() in _MISSING
    return value is None


@lru_cache(maxsize=4096)
def _parse(text: str) -> float | None:
    text = text.strip().lower().replace("\uff0e", ".")  # typed with full-width digits
    if text in _MISSING:
        return None
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else math.nan


def number(value: object, column: str, most: float = 1e15) -> float | None:
    """A number from 0 to `most`, or None where it is missing.

    >>> number("7,0", "score"), number(" NA", "score"), number(6, "score")
    (7.0, None, 6.0)
    """
    parsed = math.nan if isinstance(value, _CONTAINERS) else _parse(str(value))
    if parsed is None or 0 <= parsed <= most:
        return parsed
    if math.isnan(parsed):
        raise ValueError(f"{column} is {shown(value)}, which is not a number")
    raise OutOfRange(f"{column} is {shown(value)}, outside 0 to {most:g}")


def positive(value: object, column: str) -> float | None:
    """A number above 0, or None where it is missing."""
    parsed = number(value, column)
    if parsed == 0:
        raise ValueError(f"{column} must be above 0")
    return parsed


def verdict(value: object, column: str) -> bool | None:
    """Pass or fail, written as a word or as 1 or 0."""
    if is_missing(value):
        return None
    word = "" if isinstance(value, _CONTAINERS) else str(value).strip().lower()
    if word in _VERDICTS or _parse(word) in (0, 1):
        return _VERDICTS.get(word, _parse(word) == 1)
    raise ValueError(f"{column} is {shown(value)}; write pass or fail, or 1 or 0")


def identifier(value: object, column: str) -> str:
    """An id or a name; empty where there is none.

    >>> identifier(3.0, "id"), identifier(" a ", "id")
    ('3', 'a')
    """
    if isinstance(value, str):
        if not value.isascii() and _SURROGATE.search(value):
            raise ValueError(f"{column} holds half a Unicode character")
        return value.strip()
    if not isinstance(value, int | float | None):
        raise ValueError(f"{column} is {shown(value)}; it must be text or a number")
    return "" if is_missing(value) else str(value).removesuffix(".0")


def prose(value: object, column: str) -> str:
    """A problem or proof, whatever line ends it was saved with. Even the word None is text."""
    if not isinstance(value, str):
        return identifier(value, column)
    if len(value) > MAX_TEXT:
        raise ValueError(f"{column} is longer than the limit of {MAX_TEXT:,} characters")
    return _with_plain_line_ends(value)


@lru_cache(maxsize=256)  # Rows that share a problem or a reference then share one copy of it.
def _with_plain_line_ends(text: str) -> str:
    return (text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text).strip()
