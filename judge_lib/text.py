"""Text helpers: hashes, and escaping for terminals, file names and spreadsheets."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable

WIDTH = 100  # columns of a terminal
_FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")
_NEEDS_QUOTES = re.compile(r'[,;"\t\r\n]|^ ')


def digest(*parts: str) -> str:
    """A short hash of some texts that tells ("ab", "c") from ("a", "bc")."""
    joined = "".join([f"{len(part)}:{part}" for part in parts])
    return hashlib.sha256(joined.encode("utf-8", "surrogatepass")).hexdigest()[:20]


def printable(text: str) -> str:
    r"""The text on one line, with control characters spelled out and every space a plain one.

    >>> print(printable("Lemma\xa07\x1b[31m\n"))
    Lemma 7\x1b[31m\n
    """
    if text.isprintable():
        return text
    spaced = (" " if unicodedata.category(c) == "Zs" else c for c in text)
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in spaced)


def printable_lines(text: str) -> str:
    """The same as `printable`, except that line ends and tabs are kept."""
    lines = text.replace("\r\n", "\n").split("\n")
    return "\n".join("\t".join(map(printable, line.split("\t"))) for line in lines)


def counted(number: int, noun: str) -> str:
    """A number with its noun, in the singular or the plural.

    >>> counted(1, "call"), counted(1200, "call")
    ('1 call', '1,200 calls')
    """
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def file_name(text: str) -> str:
    """A safe file name; distinct texts get distinct names, even where case is ignored.

    >>> file_name("gpt-oss-120b"), file_name("../Qwen/Qwen3:8b")[:-7]
    ('gpt-oss-120b', 'qwen-qwen3-8b')
    """
    safe = re.sub(r"[^a-z0-9._+-]+", "-", text.lower()).strip(".-")[:100]
    return safe if safe == text else f"{safe or 'x'}-{digest(text)[:6]}"


def escape_formula(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run. `unescape_formula` undoes it.

    >>> escape_formula("=1+1"), unescape_formula(escape_formula("'=1+1"))
    ("'=1+1", "'=1+1")
    """
    return "'" + text if _FORMULA.match(text) else text


def unescape_formula(text: str) -> str:
    """Take off the apostrophe that `escape_formula` put on."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def csv_line(cells: Iterable[object]) -> str:
    """One CSV row. Strings are escaped, numbers are not, and None is empty.

    `csv.writer` will not do: before Python 3.11 it rejects a NUL and leaves a bare CR unquoted.
    """
    return ",".join(map(_csv_cell, cells)) + "\n"


def _csv_cell(cell: object) -> str:
    if cell is None:
        return ""
    if not isinstance(cell, str):
        return str(cell).removesuffix(".0")
    text = escape_formula(cell)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
