"""Keeping API keys out of everything that is printed, stored or hashed."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

_SECRET = re.compile(
    r"(api|access|private|subscription).?key|authori[sz]ation|secret|password|credential"
    r"|^(key|token|auth|cookie)$|(access|api|auth|bearer|hf|refresh|session).?token$",
    re.I,
)
_MAX_DEPTH = 20  # No real reply nests deeper, and this bounds the recursion.


def without_secrets(value: Any) -> Any:
    """A copy of a JSON value without the fields that are named like keys."""
    if isinstance(value, dict):
        kept = (name for name in value if not _SECRET.search(name))
        return {name: without_secrets(value[name]) for name in kept}
    if isinstance(value, list | tuple):
        return list(map(without_secrets, value))
    return value


def secrets_in(value: Any, is_secret: bool = False) -> Iterator[str]:
    """The strings in the fields that `without_secrets` removes."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from secrets_in(item, is_secret or bool(_SECRET.search(name)))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from secrets_in(item, is_secret)
    elif is_secret and isinstance(value, str):
        yield value.removeprefix("Bearer ").strip()


def redacted(value: Any, keys: Sequence[str], is_error: bool, depth: int = 0) -> Any:
    """A copy of a server's JSON with each API key replaced by "[key]", even in a field's name.

    Servers often quote a wrong key in their error messages.
    """
    if depth > _MAX_DEPTH:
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
    """Whether the key may be a placeholder, such as "anything", which a proof can also contain."""
    is_word_or_number = key.isalpha() or key.isdigit()
    return len(key) < (16 if is_word_or_number else 7)
