"""The proofs of several folders as those of one study.

One id means one proof in every folder, and is refused where it does not. One problem id means one
statement, and is split where it does not.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from judge_lib.data.journal import JOURNAL, read_journal
from judge_lib.data.proofs import problem_id_of
from judge_lib.data.values import shown
from judge_lib.errors import InputError
from judge_lib.reports.study.systems import Study
from judge_lib.reports.study.wording import name_list
from judge_lib.scores import DEFAULT_MAX_POINTS, ScoreFolder, out_of_seven

_DIGEST = re.compile("[0-9a-f]{20}")
_HASH_OF_A_PROBLEM = re.compile("P-[0-9a-f]{8}")  # Such an id is made from its statement.


@dataclass(frozen=True, eq=False)
class StudyFolder:
    """A folder, the path that the user gave for it, and the study's row for each of its proofs."""

    folder: ScoreFolder
    display_path: Path
    rows: Sequence[int]

    @property
    def label(self) -> str:
        """What tells this folder's judges from another's."""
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
    ids = list(dict.fromkeys(name for folder in folders for name in folder.instances.position))
    row_of = {name: row for row, name in enumerate(ids)}
    columns = {column for folder in folders for column in folder.instances.labels}
    study = Study(
        ids,
        human_scores=[None] * len(ids),
        human_verdicts=[None] * len(ids),
        max_points=[DEFAULT_MAX_POINTS] * len(ids),
        labels={column: [""] * len(ids) for column in sorted(columns)},
        originals=originals,
    )
    sources: list[StudyFolder] = []
    for folder in folders:
        rows = [row_of[name] for name in folder.instances.position]
        source = StudyFolder(folder, study.display_path(folder.path), rows)
        if sources:
            _check_no_conflicts(study, source, sources)
        _merge_into(study, source)
        sources.append(source)
    return _with_distinct_problem_ids(study, sources), sources


def _merge_into(study: Study, source: StudyFolder) -> None:
    """Add what a folder knows of its proofs to what earlier ones knew."""
    own = source.folder.instances
    for row, score, said, most in zip(
        source.rows, own.human, own.verdict, own.max_points, strict=True
    ):
        if study.human_scores[row] is None:
            study.human_scores[row], study.max_points[row] = score, most
        if said is not None:
            study.human_verdicts[row] = said
    for column, cells in own.labels.items():
        known = study.labels[column]
        for index, cell in cells.items():
            row = source.rows[index]
            known[row] = known[row] or cell


def _check_no_conflicts(study: Study, source: StudyFolder, earlier: Sequence[StudyFolder]) -> None:
    for index, row in enumerate(source.rows):
        for what, old, new in _fields_to_compare(study, row, source, index):
            if old is None or new is None or old == new:
                continue
            name = study.ids[row]
            other = next(each for each in earlier if name in each.folder.instances.position)
            raise InputError(
                f"the id {shown(name)} has one {what} in {other.display_path} and another in "
                f"{source.display_path}; report them apart, or give different proofs their own ids"
            )


def _fields_to_compare(
    study: Study, row: int, source: StudyFolder, index: int
) -> Iterator[tuple[str, object, object]]:
    """Yield what is known of a proof, as the study has it and as the folder does."""
    own = source.folder.instances
    old, new = study.human_scores[row], own.human[index]
    if old is not None and new is not None:
        most, own_most = study.max_points[row], own.max_points[index]
        yield "human score", out_of_seven(old, most), out_of_seven(new, own_most)
    yield "human verdict", study.human_verdicts[row], own.verdict[index]
    if "proof_hash" in own.labels:
        yield "proof", study.labels["proof_hash"][row] or None, own.labels["proof_hash"].get(index)
    # In a loop two solvers may well write the same text, which then has one id.
    if "solver" in own.labels and not source.is_from_grader:
        yield "solver", study.labels["solver"][row] or None, own.labels["solver"].get(index)


def _with_distinct_problem_ids(study: Study, sources: Sequence[StudyFolder]) -> Study:
    """Add a hash of its statement to each problem id that stands for more than one."""
    names = study.label("problem_id")
    statement_of_row: dict[int, str] = {}
    for source in sources:
        for index, statement in _statement_hashes(source.folder).items():
            statement_of_row.setdefault(source.rows[index], statement)
    statements_of: dict[str, set[str]] = {}
    for row, statement in statement_of_row.items():
        statements_of.setdefault(names[row], set()).add(statement)
    doubled = {name for name, statements in statements_of.items() if name and len(statements) > 1}
    if not doubled:
        return study
    told_apart = list(names)
    for row, statement in statement_of_row.items():
        if names[row] in doubled:
            told_apart[row] = f"{names[row]} ({statement})"
    note = (
        "Problems whose statements differ are counted apart, though they share an id: "
        f"{name_list(sorted(doubled))}."
    )
    return replace(study, labels={**study.labels, "problem_id": told_apart}, notes=[note])


def _statement_hashes(folder: ScoreFolder) -> Mapping[int, str]:
    """Return a hash of each proof's problem, by its position, where the folder has the text."""
    labels, position = folder.instances.labels, folder.instances.position
    if "problem_id" not in labels:
        return {}
    if "problem_hash" in labels:
        return labels["problem_hash"]
    if "problem" in labels:
        return {index: problem_id_of(text) for index, text in labels["problem"].items()}
    journal = folder.path / JOURNAL
    are_hashes = all(map(_HASH_OF_A_PROBLEM.fullmatch, set(labels["problem_id"].values())))
    if are_hashes or not journal.is_file():
        return {}
    statements = {}  # A folder of an earlier release has no column for them.
    for _, record in read_journal(journal, only="instance"):
        proof = record["proof"] if record else {}
        if proof.get("problem") and proof["id"] in position:
            statements[position[proof["id"]]] = problem_id_of(proof["problem"])
    return statements
