"""Keeping keys out of all that is printed, stored or hashed."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

_SECRET = re.compile(
    r"(api|access|private|subscription).?key|authori[sz]ation|secret|password|credential"
    r"|^(key|token|auth|cookie)$|(access|api|auth|bearer|hf|refresh|session).?token$",
    re.I,
)
_DEEPEST = 20  # No reply nests its facts deeper, and Python's stack is not endless.


def without_secrets(value: Any) -> Any:
    """A copy of a JSON value without the fields that are named like keys."""
    if isinstance(value, dict):
        kept = (name for name in value if not _SECRET.search(name))
        return {name: without_secrets(value[name]) for name in kept}
    if isinstance(value, list | tuple):
        return list(map(without_secrets, value))
    return value


def secrets_in(value: Any, is_secret: bool = False) -> Iterator[str]:
    """The texts that `without_secrets` leaves out."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from secrets_in(item, is_secret or bool(_SECRET.search(name)))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from secrets_in(item, is_secret)
    elif is_secret and isinstance(value, str):
        yield value.removeprefix("Bearer ").strip()


def redacted(value: Any, keys: Sequence[str], is_error: bool, depth: int = 0) -> Any:
    """A copy of a server's JSON without the keys, since servers quote a wrong one back."""
    if depth > _DEEPEST:
        return None
    if isinstance(value, dict):
        fields = {}
        for name, item in value.items():
            safe_name = redacted(name, keys, is_error)
            fields[safe_name] = redacted(item, keys, is_error or name == "error", depth + 1)
        return fields
    if isinstance(value, list):
        return [redacted(item, keys, is_error, depth + 1) for item in value]
    if not isinstance(value, str):
        return value
    for key in filter(None, keys):
        if not _may_be_a_word(key):
            value = value.replace(key, "[key]")
        elif is_error:
            value = re.sub(rf"\b{re.escape(key)}\b", "[key]", value)
    return value


def _may_be_a_word(key: str) -> bool:
    """A stand-in for a key, such as "anything", may stand in a proof too."""
    is_word_or_number = key.isalpha() or key.isdigit()
    return len(key) < (16 if is_word_or_number else 7)
