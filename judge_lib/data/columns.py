"""`--column NAME=PATH`: take a column from another field, which may be nested.

PATH is a column's name, or a dotted path of keys and list indices, such as `resps.0.0`.
"""

import json
import re
import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from judge_lib.data.records import Fields, column_key, read_records, renamer
from judge_lib.errors import InputError, row_error

Columns = Mapping[str, str]  # each NAME's PATH

_MAX_LISTED = 40
_MAX_LISTED_DEPTH = 4
_INDEX = re.compile(r"-?\d{1,9}")


class MissingColumn(ValueError):
    """A row lacks a column that `--column` could supply."""

    def __init__(self, message: str, *names: str) -> None:
        super().__init__(message)
        self.names = names


def missing_column_advice(fields: Fields, names: Sequence[str]) -> str:
    """The end of an error about missing columns: the fields that there are, and the option."""
    options = " ".join(f"--column {name}=PATH" for name in names)
    advice = f"{fields_found(fields)}. Give {options}, where PATH is one of those"
    for name, cell in fields.items():
        holds_objects = isinstance(cell, list) and len(cell) > 1 and isinstance(cell[0], dict)
        if holds_objects and name != "messages":
            unwrap = shlex.quote(f".[{json.dumps(name)}][]")
            return f"{advice}. If each entry of {name!r} is a row, first run jq -c {unwrap} on it"
    return advice


def fields_found(fields: Fields) -> str:
    """A clause that lists a row's fields by their paths.

    >>> fields_found({"doc": {"problem": "P"}, "resps": [["A", "B"]]})
    "the fields found are 'doc.problem', 'resps.0.0'"
    """
    paths = list(islice(_paths(fields, _MAX_LISTED_DEPTH), _MAX_LISTED + 1))
    shown = [repr(path[:60]) for path in paths[:_MAX_LISTED]]
    if len(paths) > _MAX_LISTED:
        shown.append("and more")
    return f"the fields found are {', '.join(shown)}"


def _paths(value: object, depth: int) -> Iterator[str]:
    """The path of each leaf. A list is shown by its first entry, since the rest are alike."""
    children: dict[Any, Any] = {}
    if isinstance(value, dict):
        children = value
    elif isinstance(value, list) and value:
        children = {0: value[0]}
    for key, child in children.items():
        if depth > 1 and child and isinstance(child, dict | list):
            yield from (f"{key}.{path}" for path in _paths(child, depth - 1))
        else:
            yield str(key)


def read_with_columns(
    file: Path, known: Collection[str], columns: Columns | None, *, any_header: bool = False
) -> Iterator[tuple[int, Fields]]:
    """As `read_records`, with each NAME set from its PATH.

    A PATH that no row has is an error. One that only some rows lack, as a human grade may be, is an
    empty cell there.
    """
    if not columns:
        return read_records(file, known, any_header=any_header)
    rename = renamer(known)
    columns = {rename(name): path for name, path in columns.items()}
    sources = [path.split(".")[0] for path in columns.values()]
    rows = read_records(file, [*sources, *known], any_header=any_header)
    return _with_columns(file, rows, columns)


def _with_columns(
    file: Path, rows: Iterator[tuple[int, Fields]], columns: Columns
) -> Iterator[tuple[int, Fields]]:
    read_ahead = []
    unseen = dict(columns)
    for row, fields in rows:
        read_ahead.append((row, fields))
        unseen = {name: path for name, path in unseen.items() if not _has(fields, path)}
        if not unseen:
            break
    if unseen and read_ahead:
        name, path = next(iter(unseen.items()))
        _, first_fields = read_ahead[0]
        raise InputError(f"{file}: no row has {path} for {name}; {fields_found(first_fields)}")
    for row, fields in chain(read_ahead, rows):
        proof = columns.get("candidate")
        if proof and not _has(fields, proof):  # An empty cell would be graded as a fail.
            raise row_error(file, row, f"it has no {proof} for candidate; {fields_found(fields)}")
        yield row, _renamed(fields, columns)


def _renamed(fields: Fields, columns: Columns) -> Fields:
    """The row with its new columns. A whole column that was given a NAME loses its old one."""
    taken = {column_key(path) for path in columns.values()}
    renamed = {name: cell for name, cell in fields.items() if column_key(name) not in taken}
    for name, path in columns.items():
        try:
            renamed[name] = _value_at(fields, path)
        except LookupError:
            renamed[name] = None
    return renamed


def _has(fields: Fields, path: str) -> bool:
    try:
        _value_at(fields, path)
    except LookupError:
        return False
    return True


def _value_at(fields: Fields, path: str) -> Any:
    """Raises LookupError. A column's own name may hold dots, as pandas.json_normalize writes it."""
    by_key = {column_key(name): cell for name, cell in fields.items()}
    if column_key(path) in by_key:
        return by_key[column_key(path)]
    column, *steps = path.split(".")
    value = by_key[column_key(column)]
    for step in steps:
        value = _child(decoded(value), step)
    return value


def _child(value: object, step: str) -> Any:
    if isinstance(value, dict):
        return value[step]
    if isinstance(value, list) and _INDEX.fullmatch(step):
        return value[int(step)]
    raise KeyError(step)


def decoded(cell: object) -> object:
    """The list or object that a cell holds as JSON text, as a CSV file must; or else the cell."""
    if not isinstance(cell, str) or not cell.startswith(("[", "{")):
        return cell
    try:
        return json.loads(cell, strict=False)
    except (ValueError, RecursionError):
        return cell
