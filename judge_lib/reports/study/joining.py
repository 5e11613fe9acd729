"""Merges the proofs of several folders into one study.

A proof is identified by its id and its problem. So one file that was graded against four problems
is four proofs, and any other disagreement about an id is an error. A problem is identified by its
id and its statement.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path

from judge_lib.data.journal import journaled_proofs
from judge_lib.data.proofs import problem_id_of
from judge_lib.data.values import shown
from judge_lib.errors import InputError
from judge_lib.reports.study.systems import Study
from judge_lib.reports.study.wording import name_list
from judge_lib.scores import DEFAULT_MAX_POINTS, ScoreFolder, out_of_seven

_DIGEST = re.compile("[0-9a-f]{20}")
_HASH_OF_A_PROBLEM = re.compile("P-[0-9a-f]{8}")  # Such an id is made from its statement.
StatementHashes = Mapping[int, str]  # by the position of a proof in its folder


@dataclass(frozen=True, eq=False)
class StudyFolder:
    """A folder, the path that the user gave for it, and the study's row for each of its proofs."""

    folder: ScoreFolder
    display_path: Path
    rows: Sequence[int]

    @property
    def label(self) -> str:
        """The text that distinguishes this folder's judges from another's of the same name."""
        manifest = self.folder.manifest
        return manifest.label if manifest and manifest.label else self.display_path.resolve().name

    @cached_property
    def is_from_grader(self) -> bool:
        """Whether a `Grader` wrote it, which names each proof by a digest of its texts."""
        has_run = self.folder.manifest is not None
        return has_run and all(map(_DIGEST.fullmatch, self.folder.instances.position))


def join_proofs(
    folders: Sequence[ScoreFolder], originals: Mapping[Path, Path]
) -> tuple[Study, list[StudyFolder]]:
    """Return a study of all the folders' proofs, which has no systems yet."""
    statements = [_statement_hashes(folder) for folder in folders]
    reused = _ids_in_several_problems(folders, statements)
    renamed_ids = {}
    ids_by_folder = []
    for folder, hashes in zip(folders, statements, strict=True):
        new_ids = _ids_with_problem(folder, hashes, reused, originals)
        renamed_ids[folder.path] = new_ids
        ids_by_folder.append([new_ids.get(name, name) for name in folder.instances.position])

    ids = list(dict.fromkeys(chain.from_iterable(ids_by_folder)))
    row_of = {name: row for row, name in enumerate(ids)}
    columns = {column for folder in folders for column in folder.instances.labels}
    study = Study(
        ids,
        human_scores=[None] * len(ids),
        human_verdicts=[None] * len(ids),
        max_points=[DEFAULT_MAX_POINTS] * len(ids),
        labels={column: [""] * len(ids) for column in sorted(columns)},
        originals=originals,
        renamed_ids=renamed_ids,
    )
    sources: list[StudyFolder] = []
    for folder, own_ids in zip(folders, ids_by_folder, strict=True):
        rows = [row_of[name] for name in own_ids]
        source = StudyFolder(folder, study.display_path(folder.path), rows)
        if sources:
            _check_no_conflicts(study, source, sources, has_statements=any(statements))
        _merge_into(study, source)
        sources.append(source)
    return _with_distinct_problem_ids(study, sources, statements), sources


def _ids_in_several_problems(
    folders: Sequence[ScoreFolder], statements: Sequence[StatementHashes]
) -> set[str]:
    """Return the ids that stand under problems which differ in both their id and their statement.

    A difference in only one of the two means that one problem was renamed or edited.
    """
    if sum(map(bool, statements)) < 2:
        return set()
    first_seen: dict[str, tuple[str | None, str]] = {}
    reused = set()
    for folder, hashes in zip(folders, statements, strict=True):
        names = list(folder.instances.position)
        for index, statement in hashes.items():
            problem_id = folder.instances.labels["problem_id"].get(index)
            first_id, first_statement = first_seen.setdefault(names[index], (problem_id, statement))
            if problem_id != first_id and statement != first_statement:
                reused.add(names[index])
    return reused


def _ids_with_problem(
    folder: ScoreFolder, hashes: StatementHashes, reused: set[str], originals: Mapping[Path, Path]
) -> dict[str, str]:
    """Return the study's id for each `reused` id of a folder: the id and its statement's hash."""
    position = folder.instances.position
    new_ids = {}
    for name in sorted(reused & position.keys()):
        if position[name] not in hashes:
            raise InputError(
                f"the id {shown(name)} was graded against several problems, and "
                f"{originals.get(folder.path, folder.path)} does not say which one it means; "
                "report it with the runs of one problem"
            )
        new_ids[name] = f"{name} ({hashes[position[name]]})"
    return new_ids


def _merge_into(study: Study, source: StudyFolder) -> None:
    """Add a folder's human grades and labels to those of the earlier folders."""
    own = source.folder.instances
    grades = zip(source.rows, own.human, own.verdict, own.max_points, strict=True)
    for row, score, verdict, max_points in grades:
        if study.human_scores[row] is None:
            study.human_scores[row] = score
            study.max_points[row] = max_points
        if verdict is not None:
            study.human_verdicts[row] = verdict
    for column, cells in own.labels.items():
        known = study.labels[column]
        for index, cell in cells.items():
            row = source.rows[index]
            known[row] = known[row] or cell


def _check_no_conflicts(
    study: Study, source: StudyFolder, earlier: Sequence[StudyFolder], *, has_statements: bool
) -> None:
    """Raise InputError if a folder and an earlier one disagree about a proof."""
    columns = {"proof_hash": "proof"}
    if not source.is_from_grader:  # There, two solvers may write the same text, which has one id.
        columns["solver"] = "solver"
    if not has_statements:  # Nothing else could show that two problem ids mean the same.
        columns["problem_id"] = "problem"
    for index, row in enumerate(source.rows):
        for what, old, new in _fields_to_compare(study, row, source, index, columns):
            if None in (old, new) or old == new:
                continue
            other = next(each for each in earlier if row in each.rows)
            raise InputError(
                f"the id {shown(study.ids[row])} has one {what} in {other.display_path} and "
                f"another in {source.display_path}; report them apart, or give different proofs "
                "their own ids"
            )


def _fields_to_compare(
    study: Study, row: int, source: StudyFolder, index: int, columns: Mapping[str, str]
) -> Iterator[tuple[str, object, object]]:
    """Yield each field of a proof as (its name, the study's value, the folder's value)."""
    own = source.folder.instances
    old, new = study.human_scores[row], own.human[index]
    if old is not None and new is not None:
        old = out_of_seven(old, study.max_points[row])
        yield "human score", old, out_of_seven(new, own.max_points[index])
    yield "human verdict", study.human_verdicts[row], own.verdict[index]
    for column, what in columns.items():
        if column in own.labels:
            yield what, study.labels[column][row] or None, own.labels[column].get(index)


def _with_distinct_problem_ids(
    study: Study, sources: Sequence[StudyFolder], statements: Sequence[StatementHashes]
) -> Study:
    """Add the statement's hash to each problem id that has more than one statement."""
    names = study.label("problem_id")
    statement_of_row: dict[int, str] = {}
    for source, hashes in zip(sources, statements, strict=True):
        for index, statement in hashes.items():
            statement_of_row.setdefault(source.rows[index], statement)
    statements_of: dict[str, set[str]] = {}
    for row, statement in statement_of_row.items():
        statements_of.setdefault(names[row], set()).add(statement)
    ambiguous = {name for name, own in statements_of.items() if name and len(own) > 1}
    if not ambiguous:
        return study
    distinct = list(names)
    for row, statement in statement_of_row.items():
        if names[row] in ambiguous:
            distinct[row] = f"{names[row]} ({statement})"
    note = (
        "Problems whose statements differ are counted apart, though they share an id: "
        f"{name_list(sorted(ambiguous))}."
    )
    return replace(study, labels={**study.labels, "problem_id": distinct}, notes=[note])


def _statement_hashes(folder: ScoreFolder) -> StatementHashes:
    """Return the hash of each proof's problem statement, wherever the folder records it."""
    labels, position = folder.instances.labels, folder.instances.position
    if "problem_id" not in labels:
        return {}
    if "problem_hash" in labels:
        return labels["problem_hash"]
    if "problem" in labels:
        return {index: problem_id_of(text) for index, text in labels["problem"].items()}
    if all(map(_HASH_OF_A_PROBLEM.fullmatch, set(labels["problem_id"].values()))):
        return labels["problem_id"]
    statements = {}  # A folder of an early format has the statements only in its journal.
    for proof in journaled_proofs(folder.path):
        if proof.get("problem") and proof["id"] in position:
            statements[position[proof["id"]]] = problem_id_of(proof["problem"])
    return statements
