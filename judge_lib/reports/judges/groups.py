"""Groups a study's proofs by a column, and measures systems on each group."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from judge_lib.data.records import column_key
from judge_lib.errors import InputError
from judge_lib.render.table import Row
from judge_lib.reports.judges.measures import measure
from judge_lib.reports.study.systems import (
    Study,
    System,
    folders_of,
    natural_sort_key,
    pick,
    rows_by,
)
from judge_lib.scores import STEP
from judge_lib.stats import metrics

NO_GROUP = "(none)"
_HASH_COLUMNS = {"proof_hash", "problem_hash"}
Groups = Mapping[str, Sequence[int]]  # each group's rows, in the order of display
Lengths = Sequence[float | None]  # of each proof of a study, in characters


def find_column(study: Study, asked: str) -> str:
    """Return the column that `--by` names, ignoring case and a missing `_id`."""
    columns = list(study.labels)
    if any(points is not None for points in study.points):
        columns.append("human_score")
    spelling = {column_key(column): column for column in reversed(columns)}
    wanted = [column_key(asked), column_key(asked) + "id"]
    if column_key(asked) == "problem":  # A problem's id makes a better label than its text.
        wanted.reverse()
    for name in wanted:
        if name in spelling:
            return spelling[name]
    offered = ", ".join(sorted(set(columns) - _HASH_COLUMNS)) or "none"
    raise InputError(f"--by {asked}: the instances have no such column; they have: {offered}")


def groups_of(study: Study, column: str) -> Groups:
    """Return each group's rows. Numbers sort by value, and `step-900` precedes `step-1000`."""
    groups = rows_by(group_of_each_proof(study, column))
    names = sorted(groups, key=natural_sort_key)
    if are_numbers(groups):
        names.sort(key=lambda name: -math.inf if name == NO_GROUP else float(name))
    return {name: groups[name] for name in names}


def group_of_each_proof(study: Study, column: str) -> list[str]:
    """Return the name of each proof's group, in a column that `find_column` returned."""
    if column in study.labels:
        return [cell or NO_GROUP for cell in study.labels[column]]
    return [NO_GROUP if points is None else f"{points:g}" for points in study.points]


def merged_into_ranges(groups: Groups, max_ranges: int) -> Groups:
    """Merge consecutive numbers into ranges, so that a long training run fits the screen."""
    ranges = {NO_GROUP: groups[NO_GROUP]} if NO_GROUP in groups else {}
    numbers = [name for name in groups if name != NO_GROUP]
    size = math.ceil(len(numbers) / max_ranges)
    for start in range(0, len(numbers), size):
        merged = numbers[start : start + size]
        name = f"{merged[0]} to {merged[-1]}" if len(merged) > 1 else merged[0]
        ranges[name] = sorted(row for number in merged for row in groups[number])
    return ranges


def is_quantity(column: str, groups: Groups) -> bool:
    """Return whether a column's groups lie on a scale. Problems do not, even if numbered."""
    return column != "problem_id" and are_numbers(groups)


def are_numbers(names: Iterable[str]) -> bool:
    """Return whether every named group is a number."""
    return all(_number(name) is not None for name in names if name != NO_GROUP)


def _number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def solvers_kept_apart(study: Study, column: str) -> dict[str, set[int]]:
    """Return each solver's rows if the column is the step, and otherwise all rows under "".

    Pooling a training set with an evaluation set would show a change that neither has. Solvers
    that each have only one step are checkpoints of one run, so they stay together.
    """
    if column == STEP:
        solvers = rows_by(name or NO_GROUP for name in study.label("solver"))
        steps = study.label(STEP)
        any_has_several_steps = any(len(set(pick(steps, own))) > 1 for own in solvers.values())
        if len(solvers) > 1 and any_has_several_steps:
            return {name: set(rows) for name, rows in solvers.items()}
    return {"": set(range(len(study.ids)))}


def group_rows(
    study: Study, systems: Sequence[System], groups: Groups, lengths: Lengths | None = None
) -> list[Row]:
    """Return a table row for each system on each group of which it was given a proof."""
    # A subset copies everything in the study, so first drop what is not needed.
    without_members = [replace(system, members=()) for system in systems]
    lean = replace(study, systems=without_members, labels={"problem_id": study.label("problem_id")})
    rows: list[Row] = []
    for group, members in groups.items():
        part = lean.subset(members)
        for system, on_part in zip(systems, part.systems, strict=True):
            given = [row for row in members if system.ever_given[row]]
            if not given:
                continue
            verdicts = [verdict for verdict in pick(study.human, given) if verdict is not None]
            figures = {
                "graded": len(verdicts),
                "human_rate": metrics.mean(verdicts),
                "mean_vote": metrics.mean(pick(system.mean_votes, given)),
                "mean_length": mean_length(lengths, given),
            }
            rows.append({"group": group, **measure(part, on_part).as_row(), **figures})
    return rows


def proof_lengths(study: Study) -> Lengths:
    """Return each proof's length, from a column of lengths or of texts, or else from a journal."""
    cells = zip(study.label("candidate_chars"), study.label("candidate"), strict=True)
    lengths = [len(text) if text else _number(length) for length, text in cells]
    missing = {study.ids[row]: row for row, length in enumerate(lengths) if length is None}
    if missing:
        from judge_lib.reports.study.stored import stored_proofs  # Most reports need not load it.

        for proof_id, proof in stored_proofs(folders_of(study.systems), missing).items():
            lengths[missing[proof_id]] = len(proof.candidate)
    return lengths


def mean_length(lengths: Lengths | None, rows: Iterable[int]) -> float | None:
    """Return the mean of the known lengths of those proofs."""
    known = [length for length in pick(lengths, rows) if length is not None] if lengths else []
    return metrics.mean(known)
