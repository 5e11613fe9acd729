"""Restore LaTeX that was written into JSON without doubling its backslashes.

JSON reads the start of a command such as `frac` or `neq`, after one backslash, as a control
character. Apply this only to decoded JSON: in other text, those characters are meant.
"""

import json
import re
from functools import lru_cache
from typing import Any

_PERHAPS_LATEX = re.compile(
    r"[\f\b](?=[a-zA-Z])|[\r\t](?=[a-z]{2}|[omq](?![a-z]))"
    r"|\n(?=(?:e|eq|eg|u|i|ot|otin|mid|abla|leq?|geq?|less|gtr|cong|sim|parallel|subseteq|exists"
    r"|ewline|oindent|onumber)(?![a-zA-Z]|\.[eg]\.))"
)
_LATEX_STARTS = ("\b", "\f", "\t", "\r", "\ne", "\notin", "\nabla", "\nmid")
_SURELY_LATEX = re.compile(
    r"\x08(?=[a-z]{2})|\f(?=rac|orall)|\t(?=imes|heta|frac|ext\w*\{|riangle|ilde|o |au\b)"
    r"|\r(?=ight|ho\b|angle|floor|ceil)"
    r"|\n(?=eq(?![a-z._]|[ (]*\d* ?[:)=])|otin\b|abla|(?<=\w \n)(?:e|mid) (?!=))"
)


def with_latex_restored(fields: dict[str, Any]) -> dict[str, Any]:
    """An `object_hook` that restores the LaTeX in an object's strings and lists of strings."""
    for name, value in fields.items():
        if isinstance(value, str) and not value.isprintable():
            fields[name] = _restored(value)
        elif isinstance(value, list):
            fields[name] = [_restored(part) if isinstance(part, str) else part for part in value]
    return fields


@lru_cache(maxsize=256)  # Many rows share a problem or a reference.
def _restored(text: str) -> str:
    # Substrings are found several times faster than the pattern, and few texts have any of these.
    may_have_lost_one = any(start in text for start in _LATEX_STARTS)
    if not may_have_lost_one or not _SURELY_LATEX.search(text):
        return text
    # If some backslashes were doubled, "\nu" may start a line.
    return restore_backslashes(text, _SURELY_LATEX if "\\" in text else _PERHAPS_LATEX)


def restore_backslashes(text: str, lost: re.Pattern[str] = _PERHAPS_LATEX) -> str:
    r"""Give back the backslashes of LaTeX that was written into JSON without doubling them.

    >>> print(restore_backslashes("\frac{a}{b} \neq 2"))
    \frac{a}{b} \neq 2
    """
    return lost.sub(lambda control: json.dumps(control[0])[1:-1], text)
