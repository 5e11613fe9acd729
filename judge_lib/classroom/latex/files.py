"""Finds the files that a LaTeX document includes, and enforces which of them it may read."""

import os
import unicodedata
from collections.abc import Callable, Sequence
from pathlib import Path

from judge_lib.errors import InputError
from judge_lib.files import MAX_TEXT, read_text

MAX_INCLUSIONS = 10_000  # files and macros in all
_COPY_IT = "copy it beside the document, and change that line to name the copy"


class DocumentTooLarge(Exception):
    """The document is past a limit, so no more of it is read."""


class IncludeError(Exception):
    """An include names no file that may be read. The message gives the cause and the fix."""


class DocumentFiles:
    """One document's files. It records the `parts` that were included, and the `errors`."""

    def __init__(self, given: Path, class_folder: Path | None) -> None:
        self._given = given
        self.main = real_path(given)
        self.folder = self.main.parent
        self._class_folder = real_path(class_folder) if class_folder else self.folder
        self.parts: set[Path] = set()
        self.errors: list[str] = []
        self._characters = 0
        self._inclusions = 0

    def resolve_include(
        self, name: str, suffix: str, bases: Sequence[Path], is_preamble: Callable[[Path], bool]
    ) -> Path:
        """The file that the name stands for, which is now a part. Raises `IncludeError`."""
        file = find_ignoring_case(name, suffix, bases)
        if file is None and "\\" in name:
            raise IncludeError(
                "a name that cannot be worked out; write it out, with / between folders"
            )
        if file is None:
            raise IncludeError("which is missing; add it, or take that line out")
        root = self._class_folder if self.is_shared(file) else self.folder
        if not file.is_relative_to(root):
            raise IncludeError(f"which is outside the document's folder; {_COPY_IT}")
        if any(part.startswith(".") for part in file.relative_to(root).parts):
            raise IncludeError("which is a hidden file; rename it")
        if self.is_shared(file) and not is_preamble(file):
            raise IncludeError(
                f"which is outside its folder and holds more than definitions; {_COPY_IT}"
            )
        self.parts.add(file)
        return file

    def is_shared(self, file: Path) -> bool:
        """Whether the file is outside the document's own folder."""
        return not file.is_relative_to(self.folder)

    def text_of(self, file: Path) -> str:
        """The file's text. If it cannot be read, record an error and return ""."""
        try:
            text = read_text(self._shown(file))
        except InputError as error:
            self.errors.append(str(error))
            return ""
        self.count(text)
        return text

    def count(self, text: str) -> None:
        """Count a file's or a macro's text against the limits. Raises `DocumentTooLarge`."""
        self._characters += len(text)
        self._inclusions += 1
        if self._characters > MAX_TEXT:
            raise DocumentTooLarge(f"with what it includes, it is over {MAX_TEXT:,} characters")
        if self._inclusions > MAX_INCLUSIONS:
            raise DocumentTooLarge(f"it includes files or macros over {MAX_INCLUSIONS:,} times")

    def add_error(self, file: Path, cause: str) -> None:
        self.errors.append(f"{self._shown(file)}: {cause}")

    def _shown(self, file: Path) -> Path:
        """The file's path, starting as the user gave the document's."""
        if file == self.main:
            return self._given
        if self._given.is_symlink() or self.is_shared(file):
            return file
        return self._given.parent / file.relative_to(self.folder)


def real_path(path: Path) -> Path:
    """The path with its links resolved. `Path.resolve` would raise on a cycle of links."""
    return Path(os.path.realpath(path))


def find(name: str, suffix: str, bases: Sequence[Path]) -> Path | None:
    """The first file of that name in one of the folders. As in TeX, the suffix is tried first."""
    paths = (base / written for base in bases for written in (name + suffix, name))
    return next((real_path(path) for path in paths if os.path.isfile(path)), None)


def find_ignoring_case(name: str, suffix: str, bases: Sequence[Path]) -> Path | None:
    """Like `find`, but ignoring case and Unicode normalisation, as macOS does.

    That lists each folder, so it is tried only if the exact name finds nothing.
    """
    if file := find(name, suffix, bases):
        return file
    paths = (
        _as_spelled_on_disk(base, written) for base in bases for written in (name + suffix, name)
    )
    return next((real_path(path) for path in paths if os.path.isfile(path)), None)


def _as_spelled_on_disk(base: Path, name: str) -> Path:
    path = base
    for part in Path(name).parts:
        entries = os.listdir(path) if os.path.isdir(path) and os.access(path, os.R_OK) else []
        alike = [entry for entry in entries if _folded(entry) == _folded(part)]
        path /= alike[0] if len(alike) == 1 else part
    return path


def _folded(name: str) -> str:
    return unicodedata.normalize("NFD", name).casefold()
