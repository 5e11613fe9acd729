"""Reads `--problems`: a file of rows, or a folder with one file for each problem.

In a folder, problem ID is `ID.tex`, `ID.md` or `ID.txt`, and its reference is `solutions/ID.*`.
MathArena's layout is read too: it keeps the statements in `problems/`, and lists the problems with
their marking schemes in `grading_scheme.json`.
"""

import re
from dataclasses import dataclass, field
from pathlib import Path

from judge_lib.classroom.documents import TEXT_SUFFIXES, is_readme, read_text_file
from judge_lib.classroom.latex.files import real_path
from judge_lib.classroom.latex.reader import Document
from judge_lib.data import values
from judge_lib.data.columns import Columns
from judge_lib.data.problems import Problem, problems_from_rows, read_problem_rows
from judge_lib.data.proofs import problem_id_of
from judge_lib.errors import InputError, InputErrors

SCHEME_FILE = "grading_scheme.json"


@dataclass
class ProblemSet:
    """Problems by id, and the teacher's files that they came from, which are no student's work."""

    problems: dict[str, Problem] = field(default_factory=dict)
    files: dict[Path, Document] = field(default_factory=dict)
    reference_files: set[Path] = field(default_factory=set)  # No submission may include these.
    unused_files: list[Path] = field(default_factory=list)  # in its folders, but of no problem

    def add_statement(self, path: Path, document: Document) -> str:
        """Record a problem's file, and return its text."""
        text = self._add(path, document)
        if not text:
            raise InputError(f"{path}: the problem is empty")
        return text

    def add_reference(self, path: Path, document: Document) -> str:
        """Record a solution's file, and return its text."""
        self.reference_files.add(path)
        return self._add(path, document)

    def _add(self, path: Path, document: Document) -> str:
        if document.errors:
            raise InputErrors(document.errors)
        self.files[path] = document
        return document.text


def read_problems(
    path: Path, for_grading: bool, columns: Columns | None = None
) -> dict[str, Problem]:
    """Each problem by its id. With `for_grading`, each must have a reference and a scheme."""
    return read_problem_set(path, for_grading, columns).problems


def read_problem_set(
    path: Path, for_grading: bool = False, columns: Columns | None = None
) -> ProblemSet:
    """Read `--problems`, and keep a record of its files."""
    if path.is_dir():
        return _read_folder(path, for_grading, columns)
    if path.name == SCHEME_FILE:
        return _read_folder(path.parent, for_grading, columns)
    if path.suffix.lower() in (".tex", ".md"):
        raise InputError(
            f"{path}: --problems does not split a document; put each problem in a file of its own, "
            "and give their folder"
        )
    problems = problems_from_rows(path, read_problem_rows(path, columns), for_grading)
    return ProblemSet(problems, {path: Document("")})


def read_single_problem(statement_file: Path, reference_file: Path | None) -> ProblemSet:
    """Read `--problem` and `--reference`. The problem's id is a hash of its statement."""
    problem_set = ProblemSet()
    statement = problem_set.add_statement(statement_file, read_text_file(statement_file))
    reference = ""
    if reference_file:
        reference = problem_set.add_reference(reference_file, read_text_file(reference_file))
    problem = Problem(problem_id_of(statement), statement, reference)
    problem_set.problems[problem.id] = problem
    return problem_set


def _read_folder(folder: Path, for_grading: bool, columns: Columns | None) -> ProblemSet:
    statement_folder = folder / "problems" if (folder / "problems").is_dir() else folder
    statements = _documents_by_id(statement_folder)
    references = _documents_by_id(folder / "solutions")
    problem_set = ProblemSet()

    def text_from_file(name: str, field: str) -> str:
        if field == "reference":
            return problem_set.add_reference(*references[name]) if name in references else ""
        if name not in statements:
            raise ValueError(f"{statement_folder} has no file for the problem {values.shown(name)}")
        return problem_set.add_statement(*statements[name])

    source = folder / SCHEME_FILE
    if for_grading or source.exists():
        rows = read_problem_rows(source, columns)
        problem_set.files[source] = Document("")
    elif statements:
        rows = enumerate(({"id": name} for name in sorted(statements, key=_natural_order)), 1)
    else:
        raise InputError(f"{statement_folder}: there is no .tex, .md or .txt file of a problem")
    problem_set.problems = problems_from_rows(source, rows, for_grading, text_from_file)
    for own_folder in (statement_folder, folder / "solutions"):
        problem_set.unused_files += _unused_files(own_folder, problem_set)
    return problem_set


def _unused_files(folder: Path, problem_set: ProblemSet) -> list[Path]:
    """The files that may be a problem that cannot be read, or a solution that is misnamed."""
    read = {path.with_suffix("") for path in problem_set.files}
    parts = {part for document in problem_set.files.values() for part in document.parts}
    files = filter(Path.is_file, sorted(folder.glob("[!.]*")))
    unread = [path for path in files if path.with_suffix("") not in read]
    return [path for path in unread if real_path(path) not in parts]


def _documents_by_id(folder: Path) -> dict[str, tuple[Path, Document]]:
    """The folder's text files by their stems, without READMEs and files of macros."""
    paths = [path for path in folder.glob("[!.]*") if path.suffix.lower() in TEXT_SUFFIXES]
    documents = {path: read_text_file(path) for path in sorted(paths) if not is_readme(path)}
    by_id: dict[str, tuple[Path, Document]] = {}
    for path, document in documents.items():
        if document.only_defines:
            continue
        if path.stem in by_id:
            raise InputError(f"{by_id[path.stem][0]} and {path} have the same id; rename one")
        by_id[path.stem] = (path, document)
    return by_id


def _natural_order(name: str) -> list[str]:
    """A sort key that puts p2 before p10."""
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", name)]
