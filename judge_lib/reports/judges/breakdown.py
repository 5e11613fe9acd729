"""The table of `--by`: each system on each group of proofs, such as a topic or a training step."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from judge_lib.data.records import column_key
from judge_lib.errors import InputError
from judge_lib.render.table import Column, Row, Table, text_column
from judge_lib.reports.judges.measures import measure
from judge_lib.reports.study.columns import (
    AGREEMENT,
    AT_MOST,
    FALSE_PASSES,
    PASS_RATE,
    PASS_RATE_CI,
    PROBLEMS,
    SYSTEM,
    UNDECIDED,
    shown_if,
)
from judge_lib.reports.study.systems import Study, System, natural_sort_key, rows_by
from judge_lib.reports.study.wording import interval_note
from judge_lib.stats import metrics

NO_GROUP = "(none)"
_ROWS_ON_SCREEN = 30
_RANGES = 20
_HASHES = {"proof_hash", "problem_hash"}
Groups = Mapping[str, Sequence[int]]  # the rows of each group, in the order that they are shown


def find_column(study: Study, asked: str) -> str:
    """Return the column that `--by` names, whatever its case, and with or without `_id`."""
    columns = list(study.labels)
    if any(points is not None for points in study.points):
        columns.append("human_score")
    spelling = {column_key(column): column for column in reversed(columns)}
    wanted = [column_key(asked), column_key(asked) + "id"]
    if column_key(asked) == "problem":  # A problem is better known by its id than by its text.
        wanted.reverse()
    for name in wanted:
        if name in spelling:
            return spelling[name]
    offered = ", ".join(sorted(set(columns) - _HASHES)) or "none"
    raise InputError(f"--by {asked}: the instances have no such column; they have: {offered}")


def group_of_each_proof(study: Study, column: str) -> list[str]:
    """Return each proof's cell in a column that `find_column` gave."""
    if column in study.labels:
        return [cell or NO_GROUP for cell in study.labels[column]]
    return [NO_GROUP if points is None else f"{points:g}" for points in study.points]


def _number(name: str) -> float | None:
    try:
        number = float(name)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def _are_numbers(groups: Groups) -> bool:
    return all(_number(name) is not None for name in groups if name != NO_GROUP)


def _groups(study: Study, column: str) -> Groups:
    """Sort numbers by their value, and other names so that `step-900` precedes `step-1000`."""
    groups = rows_by(group_of_each_proof(study, column))
    names = sorted(groups, key=natural_sort_key)
    if _are_numbers(groups):
        names.sort(key=lambda name: -math.inf if name == NO_GROUP else float(name))
    return {name: groups[name] for name in names}


def _in_ranges(groups: Groups) -> Groups:
    """Join neighbouring numbers, so that a long run of training fits the screen."""
    ranges = {NO_GROUP: groups[NO_GROUP]} if NO_GROUP in groups else {}
    numbers = [name for name in groups if name != NO_GROUP]
    size = math.ceil(len(numbers) / _RANGES)
    for start in range(0, len(numbers), size):
        joined = numbers[start : start + size]
        name = f"{joined[0]} to {joined[-1]}" if len(joined) > 1 else joined[0]
        ranges[name] = sorted(row for number in joined for row in groups[number])
    return ranges


def breakdown_table(study: Study, column: str) -> Table:
    """Show every system on every group."""
    groups = _groups(study, column)
    return _table(study, study.systems, column, groups, is_numeric=_are_numbers(groups))


def breakdown_for_screen(study: Study, column: str, main: System, *, alone: bool) -> Table:
    """Show every system if that fits the screen; or else, or with `alone`, only the main one."""
    groups = _groups(study, column)
    is_numeric = _are_numbers(groups)
    wants_every_system = not alone or len(study.systems) == 1
    if wants_every_system and len(groups) * len(study.systems) <= _ROWS_ON_SCREEN:
        return breakdown_table(study, column)
    is_joined = is_numeric and len(groups) > _ROWS_ON_SCREEN
    table = _table(study, [main], column, _in_ranges(groups) if is_joined else groups, is_numeric)
    if is_joined:  # The page can find the cases of a group, but not those of a range.
        table = replace(table, columns=[replace(each, link=None) for each in table.columns])
    return replace(table, name="breakdown_of_first")


def _rows(study: Study, systems: Sequence[System], groups: Groups) -> list[Row]:
    # Cutting a study copies all that it holds, so it first drops what is not needed.
    bare = [replace(system, members=()) for system in systems]
    lean = replace(study, systems=bare, labels={"problem_id": study.label("problem_id")})
    rows: list[Row] = []
    for group, members in groups.items():
        part = lean.subset(members)
        human_rate = metrics.mean([said for said in part.human if said is not None])
        for whole, system in zip(systems, part.systems, strict=True):
            given = [row for row in members if whole.ever_given[row]]
            if not given:
                continue
            mean_vote = metrics.mean([whole.mean_votes[row] for row in given])
            figures = {"human_rate": human_rate, "mean_vote": mean_vote}
            rows.append({"group": group, **measure(part, system).as_row(), **figures})
    return rows


def _table(
    study: Study, systems: Sequence[System], column: str, groups: Groups, is_numeric: bool
) -> Table:
    rows = _rows(study, systems, groups)
    has_undecided = any(row["undecided"] for row in rows)
    has_grades = any(row["n"] for row in rows)
    has_problems = column != "problem_id" and any(row["problems"] for row in rows)
    columns = [
        text_column("group", column),
        *shown_if(len(systems) > 1, SYSTEM),
        Column("proofs", "n", "int"),
        *shown_if(has_problems, PROBLEMS),
        PASS_RATE,
        PASS_RATE_CI,
        *shown_if(
            has_undecided, replace(UNDECIDED, optional=True), replace(AT_MOST, optional=True)
        ),
        *shown_if(
            is_numeric, Column("mean_vote", "Mean vote", optional=has_grades and len(systems) > 1)
        ),
        *shown_if(
            has_grades, Column("human_rate", "Human rate", optional=True), AGREEMENT, FALSE_PASSES
        ),
    ]
    caption = ["The share of each group's n proofs that was passed, which is not the true rate."]
    if has_undecided:
        caption.append("An undecided proof counts as not passed; the interval covers its passing.")
    if is_numeric:
        caption.append("Mean vote is the mean of a proof's scores over 7, or 0 if it is undecided.")
    caption.append(interval_note(study))
    title = f"By {column}" if len(systems) > 1 else f"By {column}, for {systems[0].name}"
    return Table("breakdown", title, " ".join(caption), columns, rows, preview_rows=_ROWS_ON_SCREEN)
