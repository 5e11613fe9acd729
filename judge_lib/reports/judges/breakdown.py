"""The report for `--by`: each system on each group of proofs, such as a topic or a step."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from judge_lib.data.records import column_key
from judge_lib.errors import InputError
from judge_lib.render.figure import Bar, Figure, Forest, LineChart, Series, Subplot
from judge_lib.render.table import Column, Row, Table, format_value, percent, text_column
from judge_lib.reports.judges.measures import measure
from judge_lib.reports.screen import Report
from judge_lib.reports.study.columns import (
    FALSE_PASSES,
    PROBLEMS,
    SYSTEM,
    UNDECIDED,
    shown_if,
    with_interval,
)
from judge_lib.reports.study.default_judge import main_judge
from judge_lib.reports.study.loading import own_systems
from judge_lib.reports.study.systems import Study, System, natural_sort_key, pick, rows_by
from judge_lib.reports.study.wording import interval_note, subtitle
from judge_lib.scores import STEP
from judge_lib.stats import metrics

NO_GROUP = "(none)"
MEAN_LENGTH = Column("mean_length", "Mean length", "int")
LENGTH_NOTE = "Mean length is in characters."
_DEFAULT_JUDGE_NOTE = (
    "The judge is chosen from the systems really run, by proofs covered and then by agreement."
)
_LENGTH_LABEL = "candidate_chars"
_ROWS_ON_SCREEN = 15
_MAX_RANGES = 10
_MAX_BARS = 40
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


def breakdown_screen(study: Study, column: str, judge: str | None, *, complete: bool) -> Report:
    """Report on the groups of a column. With `complete`, add the full table and a figure."""
    if judge is None:
        main = main_judge(study, own_systems(study) or study.systems)
    else:
        main = study.system_named(judge)
    groups = _groups(study, column)
    lengths = proof_lengths(study) if column == STEP else None

    # The members of a panel that was really run would only clutter its rows.
    is_real_panel = bool(main.members) and not main.is_simulated
    fits = len(groups) * len(study.systems) <= _ROWS_ON_SCREEN
    shown = study.systems if fits and judge is None and not is_real_panel else [main]
    in_ranges = len(groups) > _ROWS_ON_SCREEN and _are_numbers(groups)
    table = _table(study, shown, column, groups, lengths, in_ranges)
    is_partial = in_ranges or len(shown) < len(study.systems)
    if is_partial:
        table = replace(table, name="breakdown_of_first")
    rows_of_main = [row for row in table.rows if row["system"] == main.name]

    systems = {row["system"] for row in table.rows}
    judged_by = f" Judge: {main.name}." if len(systems) == 1 else ""
    notes = [table.caption]
    more = "--all for every group, --out DIR for a figure, --html FILE to read the proofs"
    if judge is None and len(shown) < len(study.systems):
        more = "--all for every group and judge, --judge NAME, --out DIR for a figure, --html FILE"
        if any(row["graded"] for row in rows_of_main):
            notes.append(_DEFAULT_JUDGE_NOTE)
    report = Report(
        title=f"Pass rate by {_group_noun(column)}",
        subtitle=f"{subtitle(study, graded_count(study))}{judged_by} Rates in %.",
        table=table,
        findings=_findings(rows_of_main, column),
        notes=notes,
        more=more,
    )
    if not complete:
        return report
    full = _table(study, study.systems, column, groups, lengths) if is_partial else table
    every_row_of_main = [row for row in full.rows if row["system"] == main.name]
    return replace(
        report,
        details=[full],
        figures=_figures(every_row_of_main, column),
        filters={"group": _group_of_each_proof(study, column)},
    )


def graded_count(study: Study) -> str:
    """Return how many proofs have a human grade, as a phrase for a subtitle."""
    graded = len(study.ids) - study.human.count(None)
    if not graded:
        return "no human grades"
    return "all human-graded" if graded == len(study.ids) else f"{graded:,} human-graded"


def proof_lengths(study: Study) -> Lengths:
    """Return each proof's length. It is in the instances, or else in the run folders' journals."""
    cells = study.label(_LENGTH_LABEL)
    lengths = list(map(_number, cells))
    missing = {study.ids[row]: row for row, length in enumerate(lengths) if length is None}
    if missing:
        from judge_lib.reports.study.stored import stored_proofs  # Most reports need not load it.

        folders = dict.fromkeys(folder for system in study.systems for folder in system.folders)
        for proof_id, proof in stored_proofs(folders, missing).items():
            lengths[missing[proof_id]] = len(proof.candidate)
    return lengths


def mean_length(lengths: Lengths | None, rows: Iterable[int]) -> float | None:
    """Return the mean of the known lengths of those proofs."""
    known = [length for length in pick(lengths, rows) if length is not None] if lengths else []
    return metrics.mean(known)


def _group_of_each_proof(study: Study, column: str) -> list[str]:
    if column in study.labels:
        return [cell or NO_GROUP for cell in study.labels[column]]
    return [NO_GROUP if points is None else f"{points:g}" for points in study.points]


def _group_noun(column: str) -> str:
    return "problem" if column == "problem_id" else column


def _number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def _are_numbers(names: Iterable[str]) -> bool:
    return all(_number(name) is not None for name in names if name != NO_GROUP)


def _groups(study: Study, column: str) -> Groups:
    """Sort numbers by their value, and other names so that `step-900` precedes `step-1000`."""
    groups = rows_by(_group_of_each_proof(study, column))
    names = sorted(groups, key=natural_sort_key)
    if _are_numbers(groups):
        names.sort(key=lambda name: -math.inf if name == NO_GROUP else float(name))
    return {name: groups[name] for name in names}


def _in_ranges(groups: Groups) -> Groups:
    """Merge consecutive numbers into ranges, so that a long training run fits the screen."""
    ranges = {NO_GROUP: groups[NO_GROUP]} if NO_GROUP in groups else {}
    numbers = [name for name in groups if name != NO_GROUP]
    size = math.ceil(len(numbers) / _MAX_RANGES)
    for start in range(0, len(numbers), size):
        merged = numbers[start : start + size]
        name = f"{merged[0]} to {merged[-1]}" if len(merged) > 1 else merged[0]
        ranges[name] = sorted(row for number in merged for row in groups[number])
    return ranges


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


def _table(
    study: Study,
    systems: Sequence[System],
    column: str,
    groups: Groups,
    lengths: Lengths | None,
    in_ranges: bool = False,
) -> Table:
    rows = group_rows(study, systems, _in_ranges(groups) if in_ranges else groups, lengths)
    is_numeric = _are_numbers(groups)
    has_problems = column != "problem_id" and any(row["problems"] for row in rows)
    has_undecided = any(row["undecided"] for row in rows)
    has_lengths = any(row["mean_length"] is not None for row in rows)
    has_grades = any(row["graded"] for row in rows)
    is_partly_graded = has_grades and any(row["graded"] < row["proofs"] for row in rows)
    columns = [
        text_column("group", _group_noun(column)),
        *shown_if(len(systems) > 1, SYSTEM),
        Column("proofs", "Proofs", "int"),
        *shown_if(has_problems, PROBLEMS),
        *with_interval("pass_rate", "Pass rate"),
        *shown_if(has_undecided, UNDECIDED),
        *shown_if(False, Column("pass_rate_at_most", "At most", ".1%")),
        *shown_if(is_numeric, Column("mean_vote", "Mean vote", ".1%", optional=has_grades)),
        *shown_if(has_lengths, MEAN_LENGTH),
        *shown_if(is_partly_graded, Column("graded", "Graded", "int")),
        *shown_if(
            has_grades,
            Column("human_rate", "Human rate", ".1%"),
            Column("pass_agree", "Agreement", ".1%"),
            replace(FALSE_PASSES, optional=True),
        ),
    ]
    if in_ranges:  # The page can filter its cases by a group, but not by a range.
        columns = [replace(each, link=None) for each in columns]
    caption = [interval_note(study)]
    if all(row["problems"] == 1 for row in rows):
        caption = ["95% CIs treat proofs as independent, since each row has one problem."]
    if any(row["runs"] > 1 for row in rows):
        caption.append("Rates and counts are means over runs.")
    if has_undecided:
        caption.append("Undecided proofs count as failed, but the CI covers their passing.")
    if is_numeric:
        caption.append("Mean vote is the mean score, as a share of 7.")
    if has_lengths:
        caption.append(LENGTH_NOTE)
    if is_partly_graded:
        caption.append("Human rate and Agreement cover only the graded proofs.")
    title = f"By {_group_noun(column)}"
    if len(systems) == 1:
        title += f", for {systems[0].name}"
    return Table("breakdown", title, " ".join(caption), columns, rows, _ROWS_ON_SCREEN)


def _findings(rows: Sequence[Row], column: str) -> list[str]:
    """Describe one system's pass rates. No difference between groups is tested."""
    steps = [row for row in rows if row["group"] != NO_GROUP]
    if column == STEP and len(steps) > 1:
        return _step_findings(steps[0], steps[-1])
    if not rows:
        return []
    by_rate: dict[float, list[Row]] = {}
    for row in rows:
        by_rate.setdefault(row["pass_rate"], []).append(row)
    lowest, highest = by_rate[min(by_rate)], by_rate[max(by_rate)]
    opening, noun = f"Judged by {rows[0]['system']}, the pass rate", _group_noun(column)
    if len(by_rate) == 1:
        return [f"{opening} is {percent(rows[0]['pass_rate'])} for every {noun}."]
    return [f"{opening} ranges from {_rate_in(lowest, noun)} to {_rate_in(highest, noun)}."]


def _rate_in(rows: Sequence[Row], noun: str) -> str:
    """Return the pass rate that these rows share, and where it occurs."""
    first, *others = rows
    ties = f" and {len(others):,} more" if others else ""
    return f"{percent(first['pass_rate'])} ({noun} {first['group']}{ties})"


def _step_findings(first: Row, last: Row) -> list[str]:
    """Say how the pass rate and the proofs' length changed from the first step to the last."""
    start, end = _rate_in([first], STEP), _rate_in([last], STEP)
    findings = [f"Judged by {first['system']}, the pass rate goes from {start} to {end}."]
    before, after = first["mean_length"], last["mean_length"]
    if before is not None and after is not None:
        findings.append(
            f"Mean proof length goes from {before:,.0f} to {after:,.0f} characters. A large change "
            "as the reward rises can be a sign of reward hacking, which a spot check would show."
        )
    return findings


def _figures(rows: Sequence[Row], column: str) -> list[Figure]:
    steps = [row for row in rows if row["group"] != NO_GROUP]
    if column == STEP and steps and _are_numbers(row["group"] for row in steps):
        return [_step_figure(steps)]
    if not 0 < len(rows) <= _MAX_BARS:
        return []
    bars = [percent_bar(row["group"], row, "pass_rate", "pass_rate") for row in rows]
    caption = f"The share of each group's proofs that {rows[0]['system']} passed, with 95% CIs."
    title = f"Pass rate by {_group_noun(column)}"
    return [Forest("pass_rate_by_group", title, caption, "Pass rate (%)", bars)]


def percent_bar(label: str, row: Row, key: str, interval_key: str) -> Bar:
    """Return a forest plot's bar, in percent, for a rate and its interval in a table row."""
    low, high = row[f"{interval_key}_low"], row[f"{interval_key}_high"]
    return Bar(label, 100 * row[key], 100 * low, 100 * high, format_value(row[key], ".1%"))


def _step_figure(rows: Sequence[Row]) -> LineChart:
    steps = [float(row["group"]) for row in rows]
    intervals = [(100 * row["pass_rate_low"], 100 * row["pass_rate_high"]) for row in rows]
    pass_rate = Series("Pass rate", steps, [100 * row["pass_rate"] for row in rows], intervals)
    mean_vote = Series("Mean vote", steps, [100 * row["mean_vote"] for row in rows])
    subplots = [Subplot("Reward (% of maximum)", [pass_rate, mean_vote])]
    if with_length := [row for row in rows if row["mean_length"] is not None]:
        xs = [float(row["group"]) for row in with_length]
        length = Series("Mean length", xs, [row["mean_length"] for row in with_length])
        subplots.append(Subplot("Mean proof length (characters)", [length]))
    caption = (
        f"Judged by {rows[0]['system']}. The band is the 95% CI of the pass rate, and the mean "
        "vote is the mean score as a share of 7."
    )
    return LineChart(
        "reward_by_step", "Reward by training step", caption, "Training step", subplots
    )
