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
    PROOFS,
    SYSTEM,
    UNDECIDED,
    shown_if,
    with_interval,
)
from judge_lib.reports.study.default_judge import main_judge
from judge_lib.reports.study.loading import own_systems
from judge_lib.reports.study.systems import Study, System, natural_sort_key, pick, rows_by
from judge_lib.reports.study.wording import interval_note, runs_note, subtitle
from judge_lib.scores import STEP
from judge_lib.stats import metrics

NO_GROUP = "(none)"
MEAN_LENGTH = Column("mean_length", "Mean length", "int")
LENGTH_NOTE = "Mean length is in characters."
UNDECIDED_NOTE = "Undecided proofs count as failed, but the CI covers their passing."
_DEFAULT_JUDGE_NOTE = "The judge shown graded the most proofs, and then agreed most with humans."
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
    rows_per_system = len(groups) * len(_solvers_kept_apart(study, column))
    fits = rows_per_system * len(study.systems) <= _ROWS_ON_SCREEN
    shown = study.systems if fits and judge is None and not is_real_panel else [main]
    in_ranges = rows_per_system > _ROWS_ON_SCREEN and _is_quantity(column, groups)
    table = _table(study, shown, column, groups, lengths, in_ranges)
    is_partial = in_ranges or len(shown) < len(study.systems)
    if is_partial:
        table = replace(table, name="breakdown_of_first")
    rows_of_main = [row for row in table.rows if row["system"] == main.name]

    notes = [table.caption]
    more = "--all for every group, --out DIR for a figure, --html FILE to read the proofs"
    if judge is None and len(shown) < len(study.systems):
        more = "--all for every group and judge, --judge NAME, --out DIR for a figure, --html FILE"
        if any(row["graded"] for row in rows_of_main):
            notes.append(_DEFAULT_JUDGE_NOTE)
    report = Report(
        title=f"Pass rate by {_group_noun(column)}",
        subtitle=judged_subtitle(study, [row["system"] for row in table.rows], "Rates in %."),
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


def judged_subtitle(study: Study, judges: Sequence[str], units: str) -> str:
    """Return a subtitle that counts the human grades, and names the judge if there is only one."""
    graded = len(study.ids) - study.human.count(None)
    grades = "all human-graded" if graded == len(study.ids) else f"{graded:,} human-graded"
    judged_by = f" Judge: {judges[0]}." if len(set(judges)) == 1 else ""
    return f"{subtitle(study, grades if graded else 'no human grades')}{judged_by} {units}"


def proof_lengths(study: Study) -> Lengths:
    """Return each proof's length, from a column of lengths or of texts, or else from a journal."""
    cells = zip(study.label("candidate_chars"), study.label("candidate"), strict=True)
    lengths = [len(text) if text else _number(length) for length, text in cells]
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


def _is_quantity(column: str, groups: Groups) -> bool:
    """Return whether a column's groups lie on a scale. Problems do not, even if numbered."""
    return column != "problem_id" and _are_numbers(groups)


def _solvers_kept_apart(study: Study, column: str) -> dict[str, set[int]]:
    """Return each solver's rows if the column is the step, and otherwise all rows under "".

    Pooling a training set with an evaluation set would show a change that neither has. Solvers
    that each have only one step are checkpoints of one run, so they stay together.
    """
    if column == STEP:
        solvers = rows_by(name or NO_GROUP for name in study.label("solver"))
        steps = study.label(STEP)
        if len(solvers) > 1 and any(len(set(pick(steps, own))) > 1 for own in solvers.values()):
            return {name: set(rows) for name, rows in solvers.items()}
    return {"": set(range(len(study.ids)))}


def _groups(study: Study, column: str) -> Groups:
    """Sort numbers by their value, and other names so that `step-900` precedes `step-1000`."""
    groups = rows_by(_group_of_each_proof(study, column))
    names = sorted(groups, key=natural_sort_key)
    if _are_numbers(groups):
        names.sort(key=lambda name: -math.inf if name == NO_GROUP else float(name))
    return {name: groups[name] for name in names}


def _in_ranges(groups: Groups, max_ranges: int) -> Groups:
    """Merge consecutive numbers into ranges, so that a long training run fits the screen."""
    ranges = {NO_GROUP: groups[NO_GROUP]} if NO_GROUP in groups else {}
    numbers = [name for name in groups if name != NO_GROUP]
    size = math.ceil(len(numbers) / max_ranges)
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
    is_numeric = _is_quantity(column, groups)
    solvers = _solvers_kept_apart(study, column)
    if in_ranges:
        groups = _in_ranges(groups, max(_MAX_RANGES // len(solvers), 2))
    rows: list[Row] = []
    for solver, own in solvers.items():
        parts = {name: [row for row in group if row in own] for name, group in groups.items()}
        named = {"solver": solver} if solver else {}
        rows += [{**named, **row} for row in group_rows(study, systems, parts, lengths)]
    has_problems = column != "problem_id" and any(row["problems"] for row in rows)
    has_undecided = any(row["undecided"] for row in rows)
    has_lengths = any(row["mean_length"] is not None for row in rows)
    has_grades = any(row["graded"] for row in rows)
    is_partly_graded = has_grades and any(row["graded"] < row["proofs"] for row in rows)
    columns = [
        *([text_column("solver", "Solver")] if len(solvers) > 1 else []),
        text_column("group", _group_noun(column)),
        *shown_if(len(systems) > 1, SYSTEM),
        PROOFS,
        *shown_if(has_problems, PROBLEMS),
        *with_interval("pass_rate", "Pass rate"),
        *shown_if(has_undecided, UNDECIDED),
        *shown_if(False, Column("pass_rate_at_most", "At most", ".1%")),
        *shown_if(is_numeric, Column("mean_vote", "Mean vote", ".1%", optional=has_grades)),
        *shown_if(has_lengths, MEAN_LENGTH),
        *shown_if(is_partly_graded, Column("graded", "Graded", "int")),
        # Beside the pass rate of all the proofs, that of a few would look like the judge's bias.
        *shown_if(has_grades and not is_partly_graded, Column("human_rate", "Human rate", ".1%")),
        *shown_if(
            has_grades,
            Column("pass_agree", "Agreement", ".1%"),
            replace(FALSE_PASSES, optional=True),
        ),
    ]
    if in_ranges or len(solvers) > 1:  # The page can filter its cases only by a whole group.
        columns = [replace(each, link=None) for each in columns]
    caption = [interval_note(study)]
    if all(row["problems"] == 1 for row in rows):
        caption = ["95% CIs treat proofs as independent, since each row has one problem."]
    if over_runs := runs_note(systems, "Rates and counts"):
        caption.append(over_runs)
    if has_undecided:
        caption.append(UNDECIDED_NOTE)
    if is_numeric:
        caption.append("Mean vote is the mean score, as a share of 7.")
    if has_lengths:
        caption.append(LENGTH_NOTE)
    if is_partly_graded:
        caption.append("Agreement and False passes cover only the graded proofs.")
    title = f"By {_group_noun(column)}"
    if len(systems) == 1:
        title += f", for {systems[0].name}"
    return Table("breakdown", title, " ".join(caption), columns, rows, _ROWS_ON_SCREEN)


def _findings(rows: Sequence[Row], column: str) -> list[str]:
    """Describe one system's pass rates. No difference between groups is tested."""
    if column == STEP:
        trends = [steps for steps in _steps_by_solver(rows).values() if len(steps) > 1]
        if trends:
            largest = max(trends, key=lambda steps: sum(row["proofs"] for row in steps))
            return _step_findings(largest[0], largest[-1])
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


def _steps_by_solver(rows: Iterable[Row]) -> dict[str, list[Row]]:
    steps: dict[str, list[Row]] = {}
    for row in rows:
        if row["group"] != NO_GROUP:
            steps.setdefault(row.get("solver", ""), []).append(row)
    return steps


def _step_findings(first: Row, last: Row) -> list[str]:
    """Say how the pass rate and the proofs' length changed from the first step to the last."""
    start, end = _rate_in([first], STEP), _rate_in([last], STEP)
    whose = f" of {first['solver']}" if "solver" in first else ""
    findings = [f"Judged by {first['system']}, the pass rate{whose} goes from {start} to {end}."]
    before, after = first["mean_length"], last["mean_length"]
    if before is not None and after is not None:
        findings.append(
            f"Mean proof length goes from {before:,.0f} to {after:,.0f} characters. A large change "
            "as the reward rises can be a sign of reward hacking, which a spot check would show."
        )
    return findings


def _figures(rows: Sequence[Row], column: str) -> list[Figure]:
    if column == STEP and _are_numbers(row["group"] for row in rows) and _steps_by_solver(rows):
        return [_step_figure(rows)]
    if not 0 < len(rows) <= _MAX_BARS:
        return []
    bars = [
        percent_bar(_with_solver(row["group"], row), row, "pass_rate", "pass_rate") for row in rows
    ]
    caption = f"The share of each group's proofs that {rows[0]['system']} passed, with 95% CIs."
    title = f"Pass rate by {_group_noun(column)}"
    return [Forest("pass_rate_by_group", title, caption, "Pass rate (%)", bars)]


def percent_bar(label: str, row: Row, key: str, interval_key: str) -> Bar:
    """Return a forest plot's bar, in percent, for a rate and its interval in a table row."""
    low, high = row[f"{interval_key}_low"], row[f"{interval_key}_high"]
    return Bar(label, 100 * row[key], 100 * low, 100 * high, format_value(row[key], ".1%"))


def _with_solver(label: str, row: Row) -> str:
    return f"{label} ({row['solver']})" if "solver" in row else label


def _series(label: str, rows: Sequence[Row], key: str, scale: float) -> Series:
    steps = [float(row["group"]) for row in rows]
    return Series(_with_solver(label, rows[0]), steps, [scale * row[key] for row in rows])


def _step_figure(rows: Sequence[Row]) -> LineChart:
    rewards, lengths = [], []
    for steps in _steps_by_solver(rows).values():
        intervals = [(100 * row["pass_rate_low"], 100 * row["pass_rate_high"]) for row in steps]
        rewards.append(_series("Pass rate", steps, "pass_rate", 100)._replace(intervals=intervals))
        rewards.append(_series("Mean vote", steps, "mean_vote", 100))
        if with_length := [row for row in steps if row["mean_length"] is not None]:
            lengths.append(_series("Mean length", with_length, "mean_length", 1))
    subplots = [Subplot("Reward (% of maximum)", rewards)]
    if lengths:
        subplots.append(Subplot("Mean proof length (characters)", lengths))
    caption = (
        f"Judged by {rows[0]['system']}. The band is the 95% CI of the pass rate, and the mean "
        "vote is the mean score as a share of 7."
    )
    return LineChart(
        "reward_by_step", "Reward by training step", caption, "Training step", subplots
    )
