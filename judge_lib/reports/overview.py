"""The report on any scores: one screen that gives the answer, and the tables behind it."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import combinations, compress
from typing import Any, NamedTuple

from judge_lib.data.records import fold
from judge_lib.data.scores import ScoreFolder
from judge_lib.errors import InputError
from judge_lib.render.figure import Figure
from judge_lib.render.table import Column, Table, percent
from judge_lib.reports import measures, ranking, rules
from judge_lib.reports.human import HumanGrades
from judge_lib.reports.measures import AGREEMENT, CI, FALSE_PASSES, INTERVALS, SYSTEM, measure
from judge_lib.reports.ranking import Ranking, named, ranking_table
from judge_lib.reports.samples import main_judge
from judge_lib.reports.solvers import solver_section
from judge_lib.reports.study import is_the_papers, scale_notes, study_of
from judge_lib.reports.systems import Study, System
from judge_lib.text import counted

_MAX_GROUP_ROWS = 24


class Report(NamedTuple):
    """`screen` is shown by default: sentences and tables, in order. `detail` is the rest."""

    screen: list[str | Table]
    detail: list[Table | Figure]
    figures: dict[str, Any]  # the rows of systems, pairs and solvers
    filters: dict[str, list[str]]  # each proof's cell in the filters that the tables' links use

    @property
    def findings(self) -> list[str]:
        """The sentences."""
        return [part for part in self.screen if isinstance(part, str)]

    @property
    def tables(self) -> list[Table]:
        """Every table, those of the screen first."""
        return [part for part in (*self.screen, *self.detail) if isinstance(part, Table)]

    def as_json(self) -> dict[str, Any]:
        """Return what `--json` prints."""
        tables = {t.name: {"caption": t.caption, "rows": t.rows} for t in self.tables}
        return {"findings": self.findings, **self.figures, "tables": tables}


def build_report(
    study: Study, by: str | None, margin: float, grades: HumanGrades | None, *, in_full: bool
) -> Report:
    """Report on a study. `grades` are those of `--human`, if `--human` was given.

    Without `in_full`, only the screen is complete.
    """
    # The user's systems go before the paper's, where both were read.
    users = [system.name for system in study.systems if not is_the_papers(system.folders[0])]
    users = users if len(users) < len(study.systems) else []
    rankings = ranking.rank(study, users)
    by_name = {system.name: system for system in study.systems}
    names = dict.fromkeys(row["system"] for each in rankings for row in each.rows)
    systems = [by_name[name] for name in names | by_name]  # the best first
    ranked = systems[: len(rankings[0].rows)] if rankings else []
    every_pair = [(lower, higher) for higher, lower in combinations(systems, 2)]
    # Holm's correction takes the first ranking's pairs alone, so that other systems' pairs do not
    # widen their intervals.
    pairs = measures.compare(study, [pair for pair in every_pair if pair[0] in ranked], margin)

    report = Report([], [], {}, {})
    is_ranked = any(name in names for name in users or by_name)
    has_solvers = len(set(study.label("solver"))) > 1
    if about_solvers := by == "solver" or grades is not None or (has_solvers and not rankings):
        section = solver_section(study, grades, by=by)
        report.screen.extend([*section.findings, *section.screen])
        report.detail.extend(section.detail)
        report.figures.update(section.json)
    elif not is_ranked or study.human.count(None) > len(study.ids) / 2:
        report.screen.extend(_on_pass_rate(study, users))
    # A reader who asks about solvers, groups or their own judge is not choosing among rules.
    choosing = not (about_solvers or by or users)
    if rankings:
        best = rankings[0]
        said = [*ranking.on_users(best.rows, pairs, users), *ranking.on_leader(study, best, pairs)]
        said += _on_subset(study, grades.drawn if grades else ())
        if not (about_solvers or by):
            said += ranking.on_false_passes(best.rows, users)
            said += ranking.on_alternatives(best.rows, pairs, margin)
        advice, on_rules = rules.section(best) if choosing or in_full else ([], [])
        report.screen.extend([*said, *(advice if choosing else ()), *_limits(study, ranked)])
        report.screen.extend([ranking_table(best, 1, users), *(on_rules[:1] if choosing else ())])
    else:
        report.screen.extend(_limits(study, ranked))
        if systems[1:] or not about_solvers:
            report.screen.append(measures.pass_rate_table([measure(study, s) for s in systems]))
    if by and (in_full or by != "solver"):
        _add_breakdown(report, study, by, (users or [systems[0].name])[0])
    if in_full:
        pairs += measures.compare(study, [p for p in every_pair if p[0] not in ranked], margin)
        report.figures["pairs"] = [
            {**pair, "mcnemar_p": measures.mcnemar_p(study, by_name[pair["a"]], by_name[pair["b"]])}
            for pair in pairs
        ]
        _add_detail(report, replace(study, systems=systems), rankings, users, margin)
        report.detail.extend(on_rules if rankings else ())
    shown = {table.name for table in report.screen if isinstance(table, Table)}
    rest = [
        p for p in report.detail if not isinstance(p, Table) or (p.rows and p.name not in shown)
    ]
    return report._replace(detail=rest)


def _add_breakdown(report: Report, study: Study, column: str, first: str) -> None:
    """Add the table of `--by`. If it is long, the screen gets only the system named `first`."""
    cells = study.labels.get(column) or ["" if p is None else f"{p:g}" for p in study.points]
    report.filters["group"] = [cell or "(none)" for cell in cells]
    table = measures.breakdown_table(study, column, report.filters["group"])
    report.detail.append(table)
    rows = [row for row in table.rows if row["system"] == first]
    if len(table.rows) > max(len(rows), _MAX_GROUP_ROWS):
        columns, title = [c for c in table.columns if c != SYSTEM], f"{table.title}, for {first}"
        table = replace(table, name="breakdown_of_first", title=title, columns=columns, rows=rows)
    if column != "solver":  # The solvers' own table stands for this one.
        report.screen.append(table)


def _add_detail(
    report: Report, study: Study, rankings: Sequence[Ranking], users: Collection[str], margin: float
) -> None:
    rows = [measure(study, system) | measures.details(study, system) for system in study.systems]
    report.figures["systems"] = {row["system"]: row for row in rows}
    for number, each in enumerate(rankings, 1):
        report.detail.append(table := ranking_table(each, number, users))
        shared = set(each.study.ids)
        report.filters[table.name] = ["only" if name in shared else "" for name in study.ids]
    if rankings:
        report.detail.append(ranking.ranking_figure(rankings[0].rows))
        report.detail.append(measures.difference_table(report.figures["pairs"], margin))
        report.detail.extend(measures.accuracy_tables(rows))
    else:
        report.detail.append(measures.between_judges_table(study))
    judges = [system for system in study.systems if not system.members]
    report.detail.extend([measures.pass_rate_table(rows), measures.failure_table(study, judges)])
    report.detail.extend(measures.repeat_tables(study, study.systems))


def what_was_read(study: Study, source: str, sample: str) -> str:
    """Return the line that a report opens with."""
    problems = len(set(study.label("problem_id")) - {""})
    proofs = counted(len(study.ids), "proof")
    proofs += f" of {counted(problems, 'problem')}" if problems else ""
    graded = len(study.ids) - study.human.count(None)
    grades = {len(study.ids): "all", 0: "none"}.get(graded, f"{graded:,}")
    if sample != "all" or any(study.label("sample")):
        source += ", all samples" if sample == "all" else f", the {sample} sample"
    mark = f"A pass is {study.pass_mark:g} or more out of 7."
    return f"Read {source}: {proofs}, {grades} with a human grade. {mark}"


def run_summary(folder: ScoreFolder) -> Table:
    """Return the table that ends a run of `call`."""
    study = study_of([folder])
    panel_first = sorted(study.systems, key=lambda system: not system.members)
    rows = [measure(study, system) for system in panel_first]
    columns = [SYSTEM, Column("passed", "Pass", ",g"), Column("failed", "Fail", ",g")]
    columns += [measures.UNDECIDED, *measures.PASS_RATE[:1]]
    caption = ["A pass is 6 or more out of 7."]
    if any(row["undecided"] for row in rows):
        columns.append(Column("pass_rate_at_most", "At most"))
        caption.append("Undecided proofs count as not passed; At most counts them as passed.")
    if any(row["n"] for row in rows):
        columns += [AGREEMENT, CI, replace(FALSE_PASSES, wide=True)]
        caption += ["Agreement is with the humans, on the decided proofs.", *_on_subset(study, ())]
    else:
        columns += measures.PASS_RATE[1:]
        caption.append("The pass rate is the judge's, and may be far from the true one.")
    caption += [INTERVALS, *ranking.on_repeats(rows), *scale_notes(study)]
    caption.append(f"For more: python -m judge_lib.report {folder.path}")
    return Table("summary", "Decisions", " ".join(caption), columns, rows)


def find_column(study: Study, asked: str) -> str:
    """Return the column that `--by` names, whatever its case, and with or without `_id`."""
    columns = [*study.labels, *(["human_score"] if set(study.points) - {None} else [])]
    # A problem is better known by its id than by its text.
    for wanted in ("problemid" if fold(asked) == "problem" else fold(asked), fold(asked) + "id"):
        for column in columns:
            if fold(column) == wanted:
                return column
    offered = ", ".join(sorted(set(columns) - {"proof_hash"})) or "none"
    raise InputError(f"--by {asked}: the instances have no such column; they have: {offered}")


def _on_pass_rate(study: Study, users: Collection[str]) -> Iterator[str]:
    ours = [system for system in study.systems if system.name in users] or study.systems
    row = measure(study, main_judge(study, ours))
    rate = f"{percent(row['pass_rate'])} of {counted(row['proofs'], 'proof')}"
    if row["undecided"]:
        rate += f", or up to {percent(row['pass_rate_at_most'])} if the undecided passed too"
    yield (
        f"{row['system']} passes {rate}. That is the judge's rate, which may be far from the true "
        "one. For the true rate, grade a sample drawn by `python -m judge_lib.spotcheck`."
    )


def _on_subset(study: Study, drawn: Collection[int]) -> Iterator[str]:
    graded = len(study.ids) - study.human.count(None)
    if graded < len(study.ids) and graded > len(drawn):
        yield (
            f"Only {graded:,} of the {len(study.ids):,} proofs have a human grade. That subset may "
            "be hand-picked, so agreement on it says nothing sure about the other proofs."
        )


def _limits(study: Study, ranked: Sequence[System]) -> Iterator[str]:
    """Say what limits the figures."""
    graded = [said is not None for said in study.human]
    undecided = {s.name: list(compress(s.undecided, graded)).count(1) for s in ranked}
    if gaps := [f"{n:,} by {name}" for name, n in undecided.items() if n]:
        yield (
            f"Undecided proofs ({named(gaps)}) are left out of the ranking, and no win is claimed "
            "that they could overturn."
        )
    if ranked and (apart := [system.name for system in study.systems if system not in ranked]):
        yield f"Not in this ranking, since they cover other proofs: {named(apart)}."
    if len(study.ids) > 1 and len(set(study.problems)) == 1:
        cause = "There are no problem ids" if study.problems[0] is None else "There is one problem"
        yield f"{cause}, so the intervals cannot allow for how much problems differ."
    yield from [*study.notes, *scale_notes(study)]
