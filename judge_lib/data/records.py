"""The one reader of CSV, TSV, JSON and JSON Lines, as people really save them."""

import csv
import io
import json
import re
from collections.abc import Callable, Collection, Iterator
from functools import lru_cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

from judge_lib.data.escapes import with_latex_restored
from judge_lib.errors import InputError, row_error
from judge_lib.files import MAX_TEXT, open_text

MAX_ROWS = 1_000_000
MAX_ROW_LENGTH = 16 * MAX_TEXT
Fields = dict[str, Any]
Rename = Callable[[str], str]

_CHUNK = 1 << 16
_TITLE_LINES = 50
_LOOKS_LIKE_JSON = re.compile(r'\s*(\{\s*"|\[\s*\{)')
_BETWEEN_VALUES = re.compile(r"[\s,\ufeff]*")
_NUMBER = re.compile(r"[\d.,;|]+")  # or several, where the line is split at another delimiter
_NUL = "\ud800"  # stands in for NUL, which Python 3.10's csv rejects; UTF-8 cannot hold it
_TOO_LONG = f"a field is longer than the limit of {MAX_TEXT:,} characters"


@lru_cache(maxsize=1024)
def column_key(name: str) -> str:
    """A key by which column names match, whatever their case and spacing.

    >>> column_key(" Human Score ") == column_key("human_score") == column_key("humanScore")
    True
    """
    return re.sub(r"[\s_\-\u200b\ufeff]+", "", name).casefold()


def renamer(known: Collection[str]) -> Rename:
    """A function that respells a column's name as the `known` name that it matches, if any."""
    spelling = {column_key(name): name for name in known}
    return lru_cache(maxsize=1024)(lambda name: spelling.get(column_key(name), name.strip()))


def read_records(
    path: Path, known: Collection[str], *, any_header: bool = False
) -> Iterator[tuple[int, Fields]]:
    """Yield each row's number and fields, in constant memory.

    A column that matches a `known` name takes that spelling, and the header is the line with the
    most of them. With `any_header` there need be none. Rows are numbered as a spreadsheet shows
    them, by line in JSON Lines, and by position in a JSON array.
    """
    if _may_have_too_many_rows(path):
        for _ in _read(path, known, any_header):  # reject it before the caller has filled memory
            pass
    return _read(path, known, any_header)


def _may_have_too_many_rows(path: Path) -> bool:
    if not path.is_file() or path.stat().st_size < 2 * MAX_ROWS:
        return False
    with open_text(path) as file:
        row_ends = 0
        since_last = 0
        while chunk := file.read(_CHUNK):
            found = chunk.count("\n") or chunk.count("},")
            row_ends += found
            since_last = 0 if found else since_last + len(chunk)
            if row_ends > MAX_ROWS or since_last >= MAX_ROW_LENGTH:
                break
    return row_ends > MAX_ROWS


def _read(path: Path, known: Collection[str], any_header: bool) -> Iterator[tuple[int, Fields]]:
    rename = renamer(known)
    with open_text(path, newline="") as file:
        head = file.read(_CHUNK)
        if not head.strip():
            raise InputError(f"{path}: the file is empty")
        if _LOOKS_LIKE_JSON.match(head) or path.suffix.lower() in (".json", ".jsonl"):
            rows = _json_rows(path, head, file, rename)
        else:
            rows = _delimited_rows(path, head, file, rename, known, any_header)
        yield from islice(rows, MAX_ROWS)
        if next(rows, None):
            raise InputError(f"{path}: more than the limit of {MAX_ROWS:,} rows; split the file")


def _reject_duplicate_columns(path: Path, row: int, names: list[str]) -> None:
    seen = set()
    for name in filter(None, names):
        if name in seen:
            raise row_error(path, row, f"two columns are named {name!r}; rename or remove one")
        seen.add(name)


def _find_header(
    path: Path, lines: list[str], known: Collection[str], any_header: bool
) -> tuple[int, str]:
    """The index and the delimiter of the first line with the most known names.

    If no line has one and `any_header` allows it, it is the first with the most words. A line that
    holds a number is then a row, and no header.
    """
    names = set(map(column_key, known))
    known_names, words = {}, {}
    for index, line in enumerate(lines):
        for delimiter in ",;\t|":
            cells = [column_key(cell).strip('"') for cell in line[:_CHUNK].split(delimiter)[:1000]]
            known_names[index, delimiter] = len(names.intersection(cells))
            filled = list(filter(None, cells))
            is_a_row = any(map(_NUMBER.fullmatch, filled))
            words[index, delimiter] = 0 if is_a_row else len(filled)
    for counts in (known_names, words) if any_header else (known_names,):
        best = max(counts, key=counts.__getitem__)
        if counts[best]:
            return best
    raise InputError(
        f"{path}: no header row; it should name columns such as {', '.join(islice(known, 4))}, "
        f"but the first line is {lines[0].strip()[:100]!r}. If that is the header, say what its "
        "columns hold with --column NAME=COLUMN"
    )


def _delimited_rows(
    path: Path, head: str, file: TextIO, rename: Rename, known: Collection[str], any_header: bool
) -> Iterator[tuple[int, Fields]]:
    has_nul = False

    def lines_of(block: str) -> list[str]:
        nonlocal has_nul
        has_nul = has_nul or "\0" in block
        return io.StringIO(block.replace("\0", _NUL), newline="").readlines()

    def with_last_line(block: str) -> str:
        rest = file.readline(MAX_ROW_LENGTH)
        if len(rest) >= MAX_ROW_LENGTH:
            raise InputError(f"{path}: {_TOO_LONG}")
        return block + rest

    blocks = map(with_last_line, chain([head], iter(partial(file.read, _CHUNK), "")))
    first_lines = lines_of(next(blocks))
    row, delimiter = _find_header(path, first_lines[:_TITLE_LINES], known, any_header)
    lines = chain(first_lines[row:], chain.from_iterable(map(lines_of, blocks)))
    csv.field_size_limit(MAX_TEXT)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        names = [rename(cell) for cell in next(reader)]
        row += 1
        _reject_duplicate_columns(path, row, names)
        while not names[-1] and len(names) > 1:
            names.pop()
        for cells in reader:
            row += 1
            if not (cells and cells[0].strip()) and not any(map(str.strip, cells)):
                continue
            if has_nul:
                cells = [cell.replace(_NUL, "\0") for cell in cells]
            extra_cells = cells[len(names) :]
            if len(cells) < len(names) or "".join(extra_cells).strip():
                cause = f"{len(cells)} cells under {len(names)} columns"
                fix = f"name every column, and quote text that holds {delimiter!r} or lines"
                raise row_error(path, row, f"{cause}; {fix}")
            fields = dict(zip(names, cells, strict=False))
            fields.pop("", None)
            yield row, fields
    except csv.Error as error:
        quoting = f'broken quoting ({error}); a " inside a quoted cell is written ""'
        raise row_error(path, row + 1, _TOO_LONG if "limit" in str(error) else quoting) from None


def _json_rows(path: Path, head: str, file: TextIO, rename: Rename) -> Iterator[tuple[int, Fields]]:
    for row, value in _json_values(path, head, file):
        if not isinstance(value, dict):
            raise row_error(path, row, 'each record must be a JSON object, {"column": value, ...}')
        fields = dict(zip(map(rename, value), value.values(), strict=True))
        if len(fields) < len(value):
            _reject_duplicate_columns(path, row, list(map(rename, value)))
        if any(isinstance(cell, str) and len(cell) > MAX_TEXT for cell in fields.values()):
            raise row_error(path, row, _TOO_LONG)
        if fields:
            yield row, fields


def _json_values(path: Path, text: str, file: TextIO) -> Iterator[tuple[int, Any]]:
    """The values of a JSON array or of JSON Lines, decoded one at a time."""
    decode = json.JSONDecoder(strict=False, object_hook=with_latex_restored).raw_decode
    in_array = text.lstrip().startswith("[")
    at, line, position = text.index("[") + 1 if in_array else 0, 1, 0
    while True:
        gap = _BETWEEN_VALUES.match(text, at)
        start = gap.end() if gap else at
        line += text.count("\n", at, start)
        row = position + 1 if in_array else line
        if in_array and text.startswith("]", start):
            in_array, at = False, start + 1
            continue
        try:
            value, at = decode(text, start)
        except (RecursionError, ValueError) as error:
            if not isinstance(error, json.JSONDecodeError):
                raise row_error(path, row, "JSON nested too deeply, or a number too long") from None
            # The value may only be cut short by the buffer. Doubling it keeps the work linear.
            text, at = text[start:], 0
            if len(text) >= MAX_ROW_LENGTH:
                raise row_error(path, row, f"not valid JSON, or {_TOO_LONG}") from None
            if more := file.read(max(_CHUNK, len(text))):
                text += more
                continue
            if not text and not in_array:
                return
            cause = error.msg.removesuffix(" at") if text else "the array is never closed"
            hint = "; write each backslash twice" if "escape" in cause else ""
            raise row_error(path, row, f"not valid JSON ({cause}){hint}") from None
        yield row, value
        line += text.count("\n", start, at)
        position += 1
