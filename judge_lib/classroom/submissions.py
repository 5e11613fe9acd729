"""Groups a class's files by student, and reads each student's work as one text.

A student is a top-level file or subfolder of the class's folder. If any of a student's files cannot
be read, none of them is graded, since the judges would fail an answer that they never saw.
"""

import hashlib
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from pathlib import Path

from judge_lib.classroom import class_files
from judge_lib.classroom.class_files import ClassFile
from judge_lib.classroom.documents import read_text_file
from judge_lib.classroom.latex.files import real_path
from judge_lib.classroom.latex.reader import Document
from judge_lib.classroom.pictures import is_only_pictures, pictures_in
from judge_lib.classroom.problem_sets import ProblemSet
from judge_lib.errors import InputError
from judge_lib.files import NOT_TEXT
from judge_lib.text import digest, printable

_CONVERT_IT = "convert it to a .tex, .md or .txt file, as with `pandoc FILE -o proof.md`"
_NO_WORK = (
    "the folder holds only a README or build files. Put the work in it under another name, or move "
    "the folder away"
)
_NOT_WORTH_LISTING = (
    class_files.TEACHERS_FILE,
    class_files.LATEX_PACKAGE,
    class_files.BUILD_FILE,
    class_files.RUN_OUTPUT,
)


@dataclass(frozen=True)
class Submission:
    """One student's work. If it is not graded, it has `errors` and no `text`."""

    student: str
    content_hash: str  # An override lasts until this changes.
    text: str = ""
    errors: tuple[str, ...] = ()
    file: str = ""  # its path in the class's folder, if it is a single file
    file_id: str = ""  # the shortest ending of that path which no other text file has

    @property
    def why_not_graded(self) -> str:
        return printable(". ".join(self.errors))


def read_submissions(
    paths: Sequence[Path], problem_set: ProblemSet, file_is_proof: bool
) -> tuple[list[Submission], list[str]]:
    """Return the submissions, and notes on what the judges will not see.

    With `file_is_proof`, as under `--problem`, text files are never joined: a subfolder that holds
    several is read as a class of its own.
    """
    files = class_files.list_files(paths)
    common_folder = _common_folder(paths)
    skipped = class_files.skipped_unread(files, list(problem_set.files))
    unskipped = [file for file in files if file not in skipped]
    texts = {file: _read(file, common_folder) for file in unskipped if file.is_text}
    skipped |= class_files.skipped_texts(texts, problem_set.files, file_is_proof)
    work = {file: document for file, document in texts.items() if file not in skipped}
    attachments = [file for file in unskipped if file not in texts]
    skipped |= class_files.skipped_attachments(attachments, work, problem_set.files)

    groups = _group_by_student(files, work if file_is_proof else ())
    groups = {path: group for path, group in groups.items() if _is_student(path, group, skipped)}
    students = _student_names(groups)
    file_ids = _file_ids(
        file for file in texts if skipped.get(file) != class_files.RETURNED_FEEDBACK
    )
    forbidden = _forbidden_includes(work, problem_set)
    submissions = []
    for (path, group), student in zip(groups.items(), students, strict=True):
        own = [each for each in group if each not in skipped]
        errors = [error for each in own for error in _errors(each, work.get(each), forbidden)]
        if not own:
            errors.append(f"{path}: {_NO_WORK}")
        file = _path_below(common_folder, own[0]) if len(own) == 1 else ""
        if errors:
            content_hash = digest(*(_content_hash(each, work.get(each)) for each in own))
            submission = Submission(student, content_hash, errors=tuple(errors), file=file)
        else:
            text = _joined({each: work[each].text for each in own})
            submission = Submission(
                student, digest(text), text, file=file, file_id=file_ids[own[0]]
            )
        submissions.append(submission)
    documents = problem_set.files | {file.path: document for file, document in work.items()}
    return submissions, _notes(skipped, documents)


def _read(file: ClassFile, common_folder: Path) -> Document:
    if _leads_outside(file):
        cause = f"a link that leads out of {file.folder}; copy the file in, or give it by name"
        return Document("", errors=(f"{file.path}: {cause}",))
    return read_text_file(file.path, file.folder or common_folder)


def _leads_outside(file: ClassFile) -> bool:
    """A link in a student's archive must not send one of the teacher's files to a judge."""
    if file.is_named or file.folder is None:
        return False
    return not file.real.is_relative_to(real_path(file.folder))


def _joined(texts: Mapping[ClassFile, str]) -> str:
    """Several files are each put under their name, which may say what problem they answer."""
    filled = {file: text for file, text in texts.items() if text}
    if len(texts) == 1:
        return "".join(filled.values())
    return "\n\n".join(f"File: {_name_in_submission(file)}\n\n{filled[file]}" for file in filled)


def _name_in_submission(file: ClassFile) -> str:
    subfolders = file.subfolders()
    return file.path.relative_to(subfolders[0]).as_posix() if subfolders else file.path.name


# Students


def _possible_students(file: ClassFile) -> list[Path]:
    """The paths that could stand for the file's student, from the widest to the narrowest."""
    if file.path.is_dir():
        return [*file.subfolders(), file.path]
    return [*file.subfolders(), file.path.with_name(file.path.stem), file.path]


def _group_by_student(
    files: Iterable[ClassFile], separate_proofs: Iterable[ClassFile]
) -> dict[Path, list[ClassFile]]:
    """Group each file under the widest path that holds at most one of `separate_proofs`."""
    proofs_under = Counter(path for file in separate_proofs for path in _possible_students(file))
    groups = defaultdict(list)
    for file in files:
        fitting = (path for path in _possible_students(file) if proofs_under[path] <= 1)
        groups[next(fitting, file.path)].append(file)
    return groups


def _is_student(path: Path, group: Sequence[ClassFile], skipped: Mapping[ClassFile, str]) -> bool:
    """A folder with only a README or build files counts: its student handed in the wrong files."""
    reasons = {skipped.get(file) for file in group}
    if reasons <= {class_files.README, class_files.BUILD_FILE}:
        return path in group[0].subfolders()
    return any(file not in skipped for file in group)


def _student_names(groups: Mapping[Path, Sequence[ClassFile]]) -> list[str]:
    """Each student's path below their class's folder, with more folders where two would clash."""
    lengths = {}
    for path, group in groups.items():
        folder = group[0].folder or path.parent
        lengths[path] = len(path.relative_to(folder).parts)
    names = list(map(printable, _unique_endings(lengths)))
    for name, uses in Counter(names).items():
        if uses > 1:  # They differ only in characters that cannot be seen.
            raise InputError(f"two students' files are both named {name}; rename one")
    return names


def _file_ids(files: Iterable[ClassFile]) -> dict[ClassFile, str]:
    listed = list(files)
    return dict(zip(listed, _unique_endings({file.path: 1 for file in listed}), strict=True))


def _unique_endings(min_lengths: Mapping[Path, int]) -> list[str]:
    """For each path, its shortest ending that no other has, and that has at least so many parts."""
    paths = list(map(_parts, min_lengths))
    uses = Counter(parts[start:] for parts in paths for start in range(len(parts)))
    names = []
    for parts, min_length in zip(paths, min_lengths.values(), strict=True):
        endings = (parts[-length:] for length in range(min_length, len(parts)))
        names.append("/".join(next((ending for ending in endings if uses[ending] == 1), parts)))
    return names


def _parts(path: Path) -> tuple[str, ...]:
    return Path(os.path.abspath(path)).parts


def _path_below(folder: Path, file: ClassFile) -> str:
    return "/".join(_parts(file.path)[len(folder.parts) :])


def _common_folder(paths: Sequence[Path]) -> Path:
    """The deepest folder that holds all the paths. They may be on different drives."""
    folders = [_parts(path if path.is_dir() else path.parent) for path in paths]
    shared = takewhile(lambda names: len(set(names)) == 1, zip(*folders, strict=False))
    return Path(*(names[0] for names in shared))


# Work that cannot be graded


def _forbidden_includes(work: Iterable[ClassFile], problem_set: ProblemSet) -> dict[Path, str]:
    """The files that a submission must not include, each with its description."""
    forbidden = {file.real: f"{file.path}, which is a proof of its own" for file in work}
    for path in problem_set.reference_files:
        forbidden[real_path(path)] = f"the reference, {path}"
    return forbidden


def _errors(
    file: ClassFile, document: Document | None, forbidden: Mapping[Path, str]
) -> Iterator[str]:
    """Why the file cannot be graded. It has no `document` if it is not text."""
    if file.path.is_dir():
        yield f"{file.path}: a link to a folder, or a locked one; copy its files in"
    elif document is None:
        advice = NOT_TEXT.get(file.path.suffix.lower(), _CONVERT_IT)
        yield f"{file.path}: cannot be read; {advice}. If it is no part of the work, move it away"
    elif document.errors:
        yield from document.errors
    elif is_only_pictures(document.text):
        yield f"{file.path}: it holds only pictures, which no judge sees; type it up"
    else:
        for part in sorted(document.parts & forbidden.keys() - {file.real}):
            yield f"{file.path}: it includes {forbidden[part]}; take that line out"


def _content_hash(file: ClassFile, document: Document | None) -> str:
    """A hash of what could be read of a file that is not graded, and of its bytes."""
    hasher = hashlib.sha256()
    if file.path.is_file() and not _leads_outside(file):
        with suppress(OSError), file.path.open("rb") as stream:
            for block in iter(partial(stream.read, 1 << 20), b""):
                hasher.update(block)
    return digest(document.text if document else "", hasher.hexdigest())


def _notes(skipped: Mapping[ClassFile, str], documents: Mapping[Path, Document]) -> list[str]:
    """Every file is named, since any one may be a student's work."""
    by_reason = defaultdict(list)
    for file, reason in skipped.items():
        if reason not in _NOT_WORTH_LISTING:
            by_reason[reason].append(str(file.path))
    notes = [f"Skipped ({reason}): {', '.join(paths)}" for reason, paths in by_reason.items()]
    with_pictures = [str(path) for path, each in documents.items() if pictures_in(each.text)]
    if with_pictures:
        notes.append(f"The judges will not see the pictures in {', '.join(with_pictures)}")
    return notes
