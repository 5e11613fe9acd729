"""A class's work on one problem: which of its files are proofs, and what each one says.

Every text file is a proof, unless it is known to be something else. What is passed over is listed.
What may be a student's only work, but cannot be read, is refused, and all of it at once.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from judge_lib.classroom import feedback
from judge_lib.classroom.latex.files import real_path
from judge_lib.classroom.latex.reader import Document, read_document
from judge_lib.classroom.pictures import is_only_pictures, pictures_in
from judge_lib.data.journal import JOURNAL, read_journal
from judge_lib.data.proofs import Proof, ProofValidator, problem_id_of
from judge_lib.errors import InputError, InputErrors
from judge_lib.files import NOT_TEXT, read_text

_TEXT_FILES = (".tex", ".md", ".txt")
_FILES_OF_ROWS = (".csv", ".tsv", ".json", ".jsonl")
_ABOUT_THE_FOLDER = {"readme", "license", "licence"}
_PICTURE_FOLDERS = {"images", "image", "img", "imgs", "figures", "figs", "fig", "pictures", "pics"}
_BY_PRODUCTS = (
    *(".aux", ".log", ".out", ".toc", ".fls", ".fdb_latexmk", ".synctex.gz", ".bbl", ".blg"),
    *(".bcf", ".run.xml", ".dvi", ".xdv", ".bib", ".bst", ".sty", ".cls", "~"),
)
_HANDED_BACK = "feedback"


class Submissions(NamedTuple):
    """The proofs, and lines that tell the user what the judges will not see."""

    proofs: list[Proof]
    notes: list[str]


@dataclass(frozen=True)
class _File:
    path: Path  # as the user would write it
    real: Path  # with its links resolved
    folder: Path | None = None  # the folder in which it was found, unless it was named

    @property
    def is_text(self) -> bool:
        return self.folder is None or self.path.suffix.lower() in _TEXT_FILES

    def subfolders(self) -> list[Path]:
        """The folders that hold it, below the one that the user gave."""
        depth = len(self.path.relative_to(self.folder).parts) - 1 if self.folder else 0
        return list(self.path.parents)[:depth]


def read_submissions(
    problem: Path, reference: Path | None, paths: Sequence[Path], check: ProofValidator
) -> Submissions:
    """The proofs of one problem, each a text file, given by name or by their folder."""
    teachers = {path: _read(path) for path in (problem, reference) if path}
    _refuse([fault for document in teachers.values() for fault in document.errors])
    statement = teachers[problem].text
    if not statement:
        raise InputError(f"{problem}: the problem is empty")
    common = Proof(
        problem=statement,
        problem_id=problem_id_of(statement),
        reference=teachers[reference].text if reference else "",
    )

    found = {file.real: file for path in paths for file in _files_at(path)}
    for path in teachers:
        found.pop(real_path(path), None)
    texts = {file: _read_found(file) for file in found.values() if file.is_text}
    passed_over = _texts_that_are_no_proofs(texts, teachers.values())
    graded = {file: document for file, document in texts.items() if file not in passed_over}
    others = [file for file in found.values() if not file.is_text]
    passed_over |= _attachments(others, graded, teachers)

    faults = [fault for file in graded for fault in graded[file].errors]
    faults += _borrowings(graded, reference)
    faults += _without_words(graded)
    faults += _not_text([file for file in others if file not in passed_over])
    _refuse(faults)
    if not graded:
        raise InputError(
            "there is no proof to grade; name .tex, .md or .txt files, or their folder"
        )

    # An id is in each question's key. So that it stays, it does not depend on what is passed over.
    named = [file for file in texts if passed_over.get(file) != _HANDED_BACK]
    ids = dict(zip(named, _shortest_names([file.path for file in named]), strict=True))
    shared_folders = _shared_folders(paths)
    proofs = []
    for file, document in graded.items():
        place = "/".join(_parts(file.path)[shared_folders:])
        try:
            proofs.append(check(replace(common, id=ids[file], candidate=document.text, file=place)))
        except ValueError as error:
            raise InputError(f"{file.path}: {error}") from None
    seen = teachers | {file.path: document for file, document in graded.items()}
    return Submissions(proofs, _notes(passed_over, seen))


def with_earlier_ids(proofs: Sequence[Proof], folder: Path) -> list[Proof]:
    """Give each proof the id under which the run folder has its text, if it had another there.

    An id is an ending of the file's path, which grows or shrinks as namesakes come and go. Answers
    are filed under the id, so a proof that changed it would be paid for again.
    """
    ids_of_text = _ids_by_text(folder)
    taken = {proof.id for proof in proofs}
    kept = []
    for proof in proofs:
        same_text = ids_of_text.get(proof.candidate, [])
        free = [name for name in same_text if name not in taken and _end_alike(name, proof.id)]
        if free and proof.id not in same_text:
            taken.add(free[0])
            proof = replace(proof, id=free[0])
        kept.append(proof)
    return kept


def _ids_by_text(folder: Path) -> dict[str, list[str]]:
    """The ids under which a run folder has ever had each text."""
    ids = defaultdict(list)
    if (folder / JOURNAL).is_file():
        for _, record in read_journal(folder / JOURNAL, only="instance"):
            stored = record.get("proof") if record else None
            if isinstance(stored, dict):
                ids[str(stored.get("candidate", ""))].append(str(stored.get("id")))
    return ids


def _end_alike(one: str, other: str) -> bool:
    """Whether one id is the other with more of its folders."""
    return one.endswith(f"/{other}") or other.endswith(f"/{one}")


def _read(path: Path) -> Document:
    if path.suffix.lower() == ".tex":
        return read_document(path)
    try:
        return Document(read_text(path).strip())
    except InputError as refusal:
        return Document("", errors=(str(refusal),))


def _read_found(file: _File) -> Document:
    """A link in a student's archive must not send one of the teacher's files to a judge."""
    if file.folder and not file.real.is_relative_to(real_path(file.folder)):
        cause = f"a link that leads out of {file.folder}; copy the file in, or give it by name"
        return Document("", errors=(f"{file.path}: {cause}",))
    return _read(file.path)


def _files_at(path: Path) -> Iterator[_File]:
    """The file, or those under the folder, without what editors, LaTeX and our runs leave there."""
    if not path.is_dir():
        if path.suffix.lower() in _FILES_OF_ROWS:
            raise InputError(f"{path}: a file of rows goes with --input, not with --problem")
        yield _File(path, real_path(path))
        return
    for entry in sorted(path.rglob("*")):
        is_hidden = any(part.startswith((".", "~$")) for part in entry.relative_to(path).parts)
        if is_hidden or entry.name.endswith(_BY_PRODUCTS) or feedback.is_in_a_run(entry):
            continue
        if entry.is_symlink() or entry.is_file():
            yield _File(entry, real_path(entry), path)


def _texts_that_are_no_proofs(
    texts: Mapping[_File, Document], teachers: Iterable[Document]
) -> dict[_File, str]:
    """Each such file, and what it is."""
    teachers_parts = {part for document in teachers for part in document.parts}
    parts: set[Path] = set()
    switched_off: set[Path] = set()
    for file, document in texts.items():
        if file.real not in document.parts:  # Files that include each other must stay, and fail.
            parts |= document.parts
            switched_off |= document.disabled_parts
    projects = {
        file.path.parent
        for file, document in texts.items()
        if file.path.name == "main.tex" and document.is_standalone
    }

    def what_it_is(file: _File, document: Document) -> str:
        if file.real in teachers_parts:
            return "included by the problem or the reference"
        if document.is_standalone:
            return ""
        if file.real in parts:
            return "part of a document"
        if not file.folder:
            return ""
        if file.path.stem.lower() in _ABOUT_THE_FOLDER:
            return "about the folder"
        if feedback.is_feedback(document.text):
            return _HANDED_BACK
        if file.real in switched_off:
            return "switched off in its document"
        if document.only_defines:
            return "only macros"
        if projects.intersection(file.subfolders()):
            return "not used by the main.tex of its folder"
        return ""

    return {file: what for file in texts if (what := what_it_is(file, texts[file]))}


def _attachments(
    others: Sequence[_File], graded: Mapping[_File, Document], teachers: Mapping[Path, Document]
) -> dict[_File, str]:
    """Those of the files that are not text which need not stop the command, and what each is."""
    documents = {file.real: document for file, document in graded.items()}
    documents |= {real_path(path): document for path, document in teachers.items()}
    copies = {source.with_suffix("") for source in documents}
    parts = {part for document in documents.values() for part in document.parts}
    pictures = {
        Path(os.path.normpath(source.parent / name))
        for source, document in documents.items()
        for name in pictures_in(document.text)
    }
    # A folder with several proofs may be a whole class's, where a PDF is another student's work.
    proofs_in = Counter(folder for file in graded for folder in file.subfolders())
    students_folders = {folder for folder, proofs in proofs_in.items() if proofs == 1}

    def what_it_is(file: _File) -> str:
        subfolders = file.subfolders()
        if file.real in parts:
            return "part of a document"
        if file.path.is_dir():
            return "a link to a folder, which is read only if it is named"
        if file.path.suffix.lower() not in NOT_TEXT:
            return "not .tex, .md or .txt"
        if file.real.with_suffix("") in copies:
            return "beside its text"
        is_shown = file.real in pictures or file.real.with_suffix("") in pictures
        if is_shown or any(folder.name.lower() in _PICTURE_FOLDERS for folder in subfolders):
            return "a picture"
        if students_folders.intersection(subfolders):
            return "not text, in the folder of a proof"
        return ""

    return {file: what for file in others if (what := what_it_is(file))}


def _borrowings(graded: Mapping[_File, Document], reference: Path | None) -> Iterator[str]:
    """Where proofs share a folder, one could include another, or the solution."""
    not_theirs = {file.real: f"{file.path}, which is a proof of its own" for file in graded}
    if reference:
        not_theirs[real_path(reference)] = f"the reference, {reference}"
    for file, document in graded.items():
        for part in sorted(document.parts - {file.real}):
            if part in not_theirs and not document.errors:
                yield f"{file.path}: it includes {not_theirs[part]}; take that line out"


def _without_words(graded: Mapping[_File, Document]) -> Iterator[str]:
    """A scan in a wrapper would be paid for, and fail whatever it says."""
    for file, document in graded.items():
        if is_only_pictures(document.text):
            yield f"{file.path}: it holds only pictures, which no judge sees; type it up"


def _not_text(files: Sequence[_File]) -> Iterator[str]:
    by_cure = defaultdict(list)
    for file in files:
        by_cure[NOT_TEXT[file.path.suffix.lower()]].append(file.path)
    for cure, paths in by_cure.items():
        yield f"{_listed(paths)}: not a text file; {cure}. If it is no proof, move it away"


def _refuse(faults: Sequence[str]) -> None:
    if faults:
        raise InputErrors(list(dict.fromkeys(faults)))


def _listed(paths: Iterable[Path]) -> str:
    """Every name is given, since any one may be a student's."""
    return ", ".join(map(str, paths))


def _notes(passed_over: Mapping[_File, str], seen: Mapping[Path, Document]) -> list[str]:
    by_kind = defaultdict(list)
    for file, what in passed_over.items():
        by_kind[what].append(file.path)
    notes = [f"Passed over ({what}): {_listed(paths)}" for what, paths in by_kind.items()]
    if with_pictures := [path for path, document in seen.items() if pictures_in(document.text)]:
        notes.append(f"The judges will not see the pictures in {_listed(with_pictures)}")
    return notes


def _parts(path: Path) -> tuple[str, ...]:
    return Path(os.path.abspath(path)).parts


def _shared_folders(paths: Sequence[Path]) -> int:
    """How many folders, from the root down, all the given paths have in common."""
    folders = [_parts(path if path.is_dir() else path.parent) for path in paths]
    levels = zip(*folders, strict=False)
    return len(list(takewhile(lambda names: len(set(names)) == 1, levels)))


def _shortest_names(files: Sequence[Path]) -> list[str]:
    """Each file's name, with as many of its folders as it takes to tell it from the others."""
    paths = list(map(_parts, files))
    endings = Counter(parts[start:] for parts in paths for start in range(len(parts)))

    def shortest(parts: tuple[str, ...]) -> tuple[str, ...]:
        from_short_to_long = (parts[-length:] for length in range(1, len(parts)))
        return next((ending for ending in from_short_to_long if endings[ending] == 1), parts)

    return ["/".join(shortest(parts)) for parts in paths]
