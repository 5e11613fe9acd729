"""Where the bundled files are, and how a file is read or replaced whole."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from judge_lib.errors import InputError

MAX_TEXT = 2_000_000
# Kinds of file that hold proofs or scores but are not text, and the fix for each.
NOT_TEXT = {
    **dict.fromkeys(
        (".pdf", ".jpg", ".jpeg", ".png", ".heic"),
        "give its LaTeX source, or type it up as a .tex, .md or .txt file",
    ),
    **dict.fromkeys(
        (".doc", ".docx", ".odt", ".rtf"),
        "save it as plain text, or keep its formulas with `pandoc FILE -o proof.md`",
    ),
    **dict.fromkeys((".xls", ".xlsx", ".ods"), "in the spreadsheet, Save As 'CSV UTF-8'"),
    **dict.fromkeys((".zip", ".gz"), "unpack it first"),
    ".eval": "this Inspect AI log is a zip archive. Write its samples as rows with "
    "`inspect log dump FILE | jq -c '.samples[]' > samples.jsonl`",
    ".parquet": "convert this Parquet file to JSON Lines, as with "
    "pandas.read_parquet(FILE).to_json('data.jsonl', orient='records', lines=True)",
}


def bundled(name: str) -> Path:
    """`prompts` or `scores`: inside the package once installed, beside it in a checkout."""
    package = Path(__file__).resolve().parent
    return package / name if (package / name).is_dir() else package.parent / name


@contextmanager
def open_text(path: Path, newline: str | None = None) -> Iterator[TextIO]:
    """Open a user's file as UTF-8, with or without a byte-order mark."""
    if fix := NOT_TEXT.get(path.suffix.lower()):
        raise InputError(f"{path}: not a text file; {fix}")
    try:
        with path.open(encoding="utf-8-sig", newline=newline) as file:
            yield file
    except UnicodeDecodeError:
        from zipfile import is_zipfile  # It is slow to import, and seldom needed.

        if is_zipfile(path):
            raise InputError(f"{path}: a zip archive, not a text file; unpack it first") from None
        fix = "Save it as UTF-8; in a spreadsheet, Save As 'CSV UTF-8'"
        if path.suffix.lower() in (".tex", ".sty", ".cls", ".md", ".txt", ".json", ".jsonl"):
            fix = "In its editor, save it with the encoding UTF-8"
        raise InputError(f"{path}: not UTF-8 text. {fix}") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from None


def read_text(path: Path) -> str:
    """The whole of a user's text file."""
    with open_text(path) as file:
        text = file.read(MAX_TEXT + 1)
    if len(text) > MAX_TEXT:
        raise InputError(f"{path}: longer than the limit of {MAX_TEXT:,} characters")
    return text


def write_bytes(path: Path, chunks: Iterable[bytes]) -> None:
    """Replace `path` in one step, so that a crash or a full disk leaves the old file whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        with partial.open("wb") as file:
            file.writelines(chunks)
        partial.replace(path)
    except OSError as error:  # The user has never heard of the partial file.
        is_open_elsewhere = isinstance(error, PermissionError) and partial.exists()
        fix = ". If it is open in another program, close it and run the same command again"
        cause = f"{error.strerror or error}{fix if is_open_elsewhere else ''}"
        raise type(error)(error.errno, cause, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, chunks: Iterable[str]) -> None:
    """Replace `path` with UTF-8. Half a surrogate pair, which a model can send, is spelled out."""
    write_bytes(path, (chunk.encode("utf-8", "backslashreplace") for chunk in chunks))
