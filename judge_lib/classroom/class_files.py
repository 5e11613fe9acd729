"""Lists the files of a class, and decides which of them are not a student's work.

A file is skipped only if it is known to be something else. Every other file is work, and if it
cannot be read, `submissions` reports that against its student.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from judge_lib.classroom.documents import TEXT_SUFFIXES, is_readme
from judge_lib.classroom.feedback import FEEDBACK, OUTDATED, is_feedback
from judge_lib.classroom.gradebook_file import GRADEBOOK
from judge_lib.classroom.latex.files import real_path
from judge_lib.classroom.latex.reader import Document
from judge_lib.data.journal import JOURNAL
from judge_lib.errors import InputError
from judge_lib.files import NOT_TEXT
from judge_lib.scores import RESULTS
from judge_lib.tasks.score import DECISIONS

# The reasons for skipping a file that other modules tell apart.
README = "a README or licence"
RETURNED_FEEDBACK = "feedback"
TEACHERS_FILE = "a problem or a solution"
LATEX_PACKAGE = "a LaTeX package or bibliography"
BUILD_FILE = "a build file or backup"
RUN_OUTPUT = "the output of a run"

_ROW_FILES = (".csv", ".tsv", ".json", ".jsonl")
_SYSTEM_FILES = ("__MACOSX", "Thumbs.db", "desktop.ini")
_BUILD_FILES = (
    *(".aux", ".log", ".out", ".toc", ".fls", ".fdb_latexmk", ".synctex.gz", ".bbl", ".blg"),
    *(".bcf", ".run.xml", ".dvi", ".xdv", "~"),
)
_LATEX_PACKAGES = (".bib", ".bst", ".sty", ".cls")
_RUN_FILES = {
    *(JOURNAL, RESULTS, DECISIONS, GRADEBOOK, FEEDBACK, OUTDATED),
    *("run.json", "instances.csv", "runs"),
}
# What a text file may be compiled to, or converted from.
_OTHER_FORMATS = (".pdf", ".doc", ".docx", ".odt", ".rtf", ".html", ".ipynb")


@dataclass(frozen=True)
class ClassFile:
    """A file of a class. It may also be a folder that was not entered, such as an empty one."""

    path: Path  # as the user would write it
    real: Path  # with its links resolved
    folder: Path | None  # the folder on the command line that holds it
    is_named: bool = False  # whether it is on the command line itself

    @property
    def is_text(self) -> bool:
        suffix = self.path.suffix.lower()
        if self.is_named:
            return suffix not in NOT_TEXT
        return suffix in TEXT_SUFFIXES and not self.path.is_dir()

    def subfolders(self) -> list[Path]:
        """The folders that hold it, from the top down, below the one on the command line."""
        if self.folder is None:
            return []
        depth = len(self.path.relative_to(self.folder).parts) - 1
        return list(reversed(list(self.path.parents)[:depth]))


def list_files(paths: Sequence[Path]) -> list[ClassFile]:
    """The named files, and all that are not hidden in the named folders, each once."""
    files: dict[Path, ClassFile] = {}
    for path in filter(Path.is_dir, paths):
        for found in _walk(path):
            files[_location(found)] = ClassFile(found, real_path(found), path)
    for path in paths:
        if path.is_dir():
            continue
        if path.suffix.lower() in _ROW_FILES:
            raise InputError(f"{path}: a file of rows goes with --input, not with a problem")
        if not path.exists():
            raise InputError(f"{path}: there is no such file or folder")
        file = files.get(_location(path), ClassFile(path, real_path(path), None))
        files[_location(path)] = ClassFile(file.path, file.real, file.folder, is_named=True)
    return list(files.values())


def unexpanded(paths: Sequence[Path]) -> list[Path]:
    """Undo a shell's expansion of `class/*`, which would make a class of each student's folder."""
    parent = paths[0].parent
    if len(paths) == 1 or set(paths) != set(parent.glob("[!.]*")):
        return list(paths)
    if all(path.is_dir() for path in paths):
        raise InputError(
            f"each folder in {parent} could be a student or a class. If they are students, give "
            f"{parent} itself; if they are classes, grade one at a time"
        )
    return [parent]


def _location(path: Path) -> Path:
    """One spelling for a path. A link counts as a file of its own, and not as its target."""
    return real_path(path.parent) / path.name


def _walk(folder: Path) -> Iterator[Path]:
    try:
        entries = sorted(folder.iterdir())
    except OSError as error:
        raise InputError(f"{folder}: cannot be read ({error.strerror})") from None
    for entry in entries:
        if entry.name.startswith((".", "~$")) or entry.name in _SYSTEM_FILES:
            continue
        if _can_enter(entry) and not _is_run_output(entry):
            yield from list(_walk(entry)) or [entry]
        else:
            yield entry


def _can_enter(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink() and os.access(path, os.R_OK)


def _is_run_output(path: Path) -> bool:
    """A run folder may be inside the class's folder, or be that folder itself."""
    if os.path.isfile(path / JOURNAL):
        return True
    return path.name.removesuffix(".bak") in _RUN_FILES and os.path.isfile(path.parent / JOURNAL)


def skipped_unread(files: Sequence[ClassFile], teachers: Sequence[Path]) -> dict[ClassFile, str]:
    """The files that are skipped without being opened, each with the reason."""
    teachers_files = set(map(real_path, teachers))

    def reason(file: ClassFile) -> str:
        if file.real in teachers_files:
            return TEACHERS_FILE
        if file.is_named:
            return ""
        if _is_run_output(file.path):
            return RUN_OUTPUT
        if _can_enter(file.path):
            return "an empty folder"
        if file.path.name.endswith(_LATEX_PACKAGES):
            return LATEX_PACKAGE
        return BUILD_FILE if file.path.name.endswith(_BUILD_FILES) else ""

    return {file: why for file in files if (why := reason(file))}


def skipped_texts(
    texts: Mapping[ClassFile, Document], teachers: Mapping[Path, Document], file_is_proof: bool
) -> dict[ClassFile, str]:
    """The text files that are not work by themselves, each with the reason.

    With `file_is_proof`, every other one gets a verdict of its own, so the notes and drafts in a
    LaTeX project are skipped too.
    """
    teachers_parts = {part for document in teachers.values() for part in document.parts}
    parts: set[Path] = set()
    disabled_parts: set[Path] = set()
    projects: set[Path] = set()
    for file, document in texts.items():
        if file.real not in document.parts:  # Files that include each other must stay, and fail.
            parts |= document.parts
            disabled_parts |= document.disabled_parts
        if file_is_proof and file.path.name == "main.tex" and document.is_standalone:
            projects.add(file.path.parent)

    def reason(file: ClassFile, document: Document) -> str:
        if file.real in teachers_parts:
            return "included by a problem or a solution"
        if document.is_standalone:
            return ""
        if file.real in parts:
            return "part of a document"
        if document.only_defines and not document.errors:
            return "only macros"
        if file.is_named:
            return ""
        if is_readme(file.path):
            return README
        if is_feedback(document.text):
            return RETURNED_FEEDBACK
        if file.real in disabled_parts:
            return "commented out in its document"
        if projects.intersection(file.subfolders()):
            return "not used by the main.tex of its folder"
        return ""

    return {file: why for file, document in texts.items() if (why := reason(file, document))}


def skipped_attachments(
    attachments: Sequence[ClassFile],
    work: Mapping[ClassFile, Document],
    teachers: Mapping[Path, Document],
) -> dict[ClassFile, str]:
    """The files that are not text, but belong to a text that is read, each with the reason."""
    documents = {file.real: document for file, document in work.items()}
    documents |= {real_path(path): document for path, document in teachers.items()}
    parts = {part for document in documents.values() for part in document.parts}
    sources = {source.with_suffix("") for source in (*documents, *parts)}
    picture_paths = {
        Path(os.path.normpath(source.parent / name))
        for source, document in documents.items()
        for name in document.pictures
    }
    # LaTeX may look for a picture elsewhere in a project, so in a subfolder its name is enough.
    picture_names = {
        (subfolder, Path(name).name)
        for file, document in work.items()
        for subfolder in file.subfolders()[-1:]
        for name in document.pictures
    }

    def is_shown(file: ClassFile) -> bool:
        if {file.real, file.real.with_suffix("")} & picture_paths:
            return True
        names = (file.path.name, file.path.stem)  # LaTeX lets a picture's suffix be left out.
        return any((sub, name) in picture_names for sub in file.subfolders() for name in names)

    def reason(file: ClassFile) -> str:
        if file.path.is_dir():
            return ""
        if file.real in parts:
            return "part of a document"
        if file.path.suffix.lower() in _OTHER_FORMATS and file.real.with_suffix("") in sources:
            return "beside a source file of the same name"
        if is_shown(file):
            return "a picture that a document shows"
        return README if is_readme(file.path) else ""

    return {file: why for file in attachments if (why := reason(file))}
