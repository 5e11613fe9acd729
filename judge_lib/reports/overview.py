"""The report on any scores: one screen that answers the question asked, and the tables behind it.

Asked about solvers or groups, the screen is about those. Otherwise it is about the judges: their
ranking where humans graded the proofs, and their pass rates where they mostly did not.

The code on solvers and on leaderboards is imported where it is used, since loading it takes a tenth
of a small report's time.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from judge_lib.render.figure import Figure
from judge_lib.render.table import Table
from judge_lib.reports import findings
from judge_lib.reports.judges import breakdown, reliability
from judge_lib.reports.judges import tables as judge_tables
from judge_lib.reports.judges.comparisons import MARGIN, Comparison, difference_table, mcnemar_p
from judge_lib.reports.judges.measures import measure
from judge_lib.reports.judges.ranking import (
    Ranking,
    compare_ranked,
    compare_the_rest,
    rank,
    with_gaps,
)
from judge_lib.reports.panels import rules
from judge_lib.reports.panels.selection import cross_validate, cross_validation_table
from judge_lib.reports.study.default_judge import main_judge
from judge_lib.reports.study.loading import is_paper_folder
from judge_lib.reports.study.scales import scale_notes
from judge_lib.reports.study.systems import Study, System
from judge_lib.reports.study.wording import pass_note, proofs_and_problems
from judge_lib.scores import STEP

if TYPE_CHECKING:
    from judge_lib.reports.study.human import HumanGrades

_RATES_BESIDE_A_RANKING = 3


@dataclass(frozen=True)
class ReportOptions:
    """What the user asked for."""

    by: str | None = None  # a column of the study
    judge: str | None = None  # the system that is to measure solvers and groups
    grades: "HumanGrades | None" = None  # those of --human
    margin: float = MARGIN
    every_finding: bool = False  # The findings on judges are wanted, whatever else was asked.
    every_table: bool = False  # The tables behind the screen are wanted too.


@dataclass
class Report:
    """`findings` and `screen` are shown by default, and `detail` on request."""

    findings: list[str] = field(default_factory=list)
    screen: list[Table] = field(default_factory=list)
    detail: list[Table | Figure] = field(default_factory=list)
    figures: dict[str, object] = field(default_factory=dict)  # the top-level keys of --json
    filters: dict[str, list[str]] = field(default_factory=dict)  # for the tables' links on the page

    @property
    def behind_the_screen(self) -> list[Table | Figure]:
        """The detail, without empty tables and those that the screen has."""
        shown = {table.name for table in self.screen}

        def is_new(part: Table | Figure) -> bool:
            return not isinstance(part, Table) or (bool(part.rows) and part.name not in shown)

        return list(filter(is_new, self.detail))

    @property
    def tables(self) -> list[Table]:
        """Every table, those of the screen first."""
        return [*self.screen, *(p for p in self.behind_the_screen if isinstance(p, Table))]

    def as_json(self) -> dict[str, object]:
        """Return what `--json` prints."""
        tables = {
            table.name: {"caption": table.caption, "rows": table.rows, "footer": table.footer}
            for table in self.tables
        }
        return {"findings": self.findings, **self.figures, "tables": tables}


def what_was_read(study: Study, source: str, sample: str) -> str:
    """Return the line that a report opens with."""
    proofs = proofs_and_problems(len(study.ids), study.count_problems(study.ids))
    graded = len(study.ids) - study.human.count(None)
    grades = {len(study.ids): "all", 0: "none"}.get(graded, f"{graded:,}")
    if sample != "all":
        source += f", the {sample} sample"
    elif any(study.label("sample")):
        source += ", all samples"
    return f"Read {source}: {proofs}, {grades} with a human grade. {pass_note(study)}"


def build_report(study: Study, question: ReportOptions) -> Report:
    """Report on a study."""
    report = Report()
    if _is_about_solvers(study, question):
        _add_solvers(report, study, question)
    if question.by:
        _add_breakdown(report, study, question.by, question)
    if not report.screen:
        _add_judges(report, study, question)
    elif question.every_table:
        on_judges = Report()
        _add_judges(on_judges, study, question)
        report.findings += on_judges.findings if question.every_finding else []
        report.detail += on_judges.tables
        report.detail += [part for part in on_judges.detail if not isinstance(part, Table)]
        report.figures |= on_judges.figures
        report.filters |= on_judges.filters
    if question.every_table:
        _add_leaderboards(report, study)
    report.findings += [*study.notes, *scale_notes(study)]
    return report


def _is_about_solvers(study: Study, question: ReportOptions) -> bool:
    if question.by == "solver" or question.grades is not None:
        return True
    if question.by:
        return False
    has_solvers = len(set(study.label("solver"))) > 1
    has_grades = any(said is not None for said in study.human)
    return question.judge is not None or (has_solvers and not has_grades)


def _users(study: Study) -> list[System]:
    """Return the systems that are not the paper's."""
    return [system for system in study.systems if not is_paper_folder(system.folders[0])]


def _main_judge(study: Study, question: ReportOptions) -> System:
    if question.judge is not None:
        return study.system_named(question.judge)
    return main_judge(study, _users(study) or study.systems)


def _add_solvers(report: Report, study: Study, question: ReportOptions) -> None:
    from judge_lib.reports.solvers.screen import solver_section

    section = solver_section(study, question.grades, question.judge, question.by)
    report.findings += section.findings
    report.screen += section.screen
    report.detail += section.detail
    report.figures |= section.json


def _add_leaderboards(report: Report, study: Study) -> None:
    from judge_lib.reports.leaderboards.from_folders import leaderboards

    report.detail += leaderboards(study)


def _add_breakdown(report: Report, study: Study, column: str, question: ReportOptions) -> None:
    is_a_check_of_steps = column == STEP and question.grades is not None
    solvers_table_stands_for_it = column == "solver" or is_a_check_of_steps
    if not solvers_table_stands_for_it:
        main = _main_judge(study, question)
        # The members of a panel that ran would only come between its rows.
        ran_as_panel = bool(main.members) and not main.is_simulated
        alone = question.judge is not None or ran_as_panel
        report.screen.append(breakdown.breakdown_for_screen(study, column, main, alone=alone))
    if question.every_table:
        report.detail.append(breakdown.breakdown_table(study, column))
        report.filters["group"] = breakdown.group_of_each_proof(study, column)


def _add_judges(report: Report, study: Study, question: ReportOptions) -> None:
    own = [system.name for system in _users(study)]
    users = own if len(own) < len(study.systems) else []  # They go first, beside the paper's.
    rankings = rank(study, users, ranks_replayed=not own)
    ranked = dict.fromkeys(name for ranking in rankings for name in ranking.names)
    unranked = [system for system in study.systems if system.name not in ranked]
    unranked.sort(key=lambda system: system.sort_key)
    best_first = [*map(study.system_named, ranked), *unranked]

    is_mostly_graded = study.human.count(None) <= len(study.ids) / 2
    has_a_place = not ranked.keys().isdisjoint(users or ranked)
    asks_for_ranking = is_mostly_graded and has_a_place
    if not asks_for_ranking:
        _add_pass_rates(report, study, question, is_all=not rankings)
    comparisons = []
    if rankings:
        comparisons = compare_ranked(study, rankings[0], question.margin)
        rankings[0] = with_gaps(study, rankings[0], comparisons)
        _add_ranking(report, study, rankings[0], users, question)
        report.findings += findings.on_left_out(best_first, rankings[0].names)
    is_choosing = asks_for_ranking and not users
    if rankings and (is_choosing or question.every_table):
        _add_rules(report, rankings[0], on_screen=is_choosing)
    if question.every_table:
        in_order = replace(study, systems=best_first)
        _add_detail(report, in_order, rankings, comparisons, users, question.margin)


def _add_pass_rates(report: Report, study: Study, question: ReportOptions, *, is_all: bool) -> None:
    main = _main_judge(study, question)
    others = [system for system in study.systems if system is not main]
    measured = [measure(study, system) for system in (main, *others)]
    report.findings += findings.on_pass_rate(measured[0])
    table = judge_tables.pass_rate_table(study, [each.as_row() for each in measured])
    report.screen.append(table if is_all else replace(table, preview_rows=_RATES_BESIDE_A_RANKING))


def _add_ranking(
    report: Report, study: Study, ranking: Ranking, users: Collection[str], question: ReportOptions
) -> None:
    in_order = judge_tables.in_printed_order(ranking, users)
    printed = in_order[: judge_tables.ON_SCREEN]
    on_undecided = list(findings.on_undecided(printed[0]))
    leader = ranking.leader
    others = [place for place in printed if place is not leader]
    report.findings += findings.on_users(printed, users)
    report.findings += findings.on_leader(leader, others)
    report.findings += on_undecided
    report.findings += findings.on_blind_rule(leader, ranking.blind_places[-1])
    report.findings += findings.on_false_passes(printed[0])
    report.findings += findings.on_margin(ranking, others, question.margin)
    drawn = len(question.grades.sampled) if question.grades else 0
    report.findings += findings.partial_grading_notes(study, drawn)
    report.screen.append(judge_tables.ranking_table(ranking, 1, users))
    undecided = judge_tables.undecided_table(in_order)
    (report.screen if on_undecided else report.detail).append(undecided)


def _add_rules(report: Report, ranking: Ranking, *, on_screen: bool) -> None:
    study, leader = ranking.study, ranking.leader
    judges = [system for system in study.systems if not system.members and not system.is_critic]
    replayed = rules.simulate_rules(study, judges, ranking.unranked_panels)
    if not replayed:
        return
    selection = cross_validate(study, judges, ranking.unranked_panels)
    table = rules.rules_table(replayed, leader.name, selection)
    report.detail.append(table)
    if on_screen:
        report.screen.append(table)
    if on_screen and selection:
        report.findings += findings.on_hindsight(leader, rules.best_panel(replayed), selection)
    if selection:
        report.detail.append(cross_validation_table(selection))
    report.detail.append(rules.asking_order_table(replayed))
    if figure := rules.cost_figure(replayed):
        report.detail.append(figure)


def _add_detail(
    report: Report,
    study: Study,
    rankings: Sequence[Ranking],
    comparisons: Sequence[Comparison],
    users: Collection[str],
    margin: float,
) -> None:
    rows = [judge_tables.system_row(study, system) for system in study.systems]
    pairs = []
    first_ranking = rankings[0].names if rankings else []
    for each in (*comparisons, *compare_the_rest(study, first_ranking, margin)):
        p = mcnemar_p(study, study.system_named(each.a), study.system_named(each.b))
        pairs.append({**each.as_row(), "mcnemar_p": p})
    report.figures |= {"systems": {row["system"]: row for row in rows}, "pairs": pairs}

    for number, ranking in enumerate(rankings, 1):
        table = judge_tables.ranking_table(ranking, number, users)
        shared = set(ranking.study.ids)
        report.detail.append(table)
        report.filters[table.name] = ["only" if name in shared else "" for name in study.ids]
    if rankings:
        report.detail.append(judge_tables.ranking_figure(rankings[0]))
        report.detail.append(difference_table(pairs, margin))
        report.detail.append(judge_tables.false_pass_table(study, rows))
        report.detail.append(judge_tables.metrics_table(rows))
    else:
        report.detail.append(reliability.between_judges_table(study))
    judges = [system for system in study.systems if not system.members]
    repeated = [system for system in study.systems if system.repeats]
    report.detail.append(judge_tables.pass_rate_table(study, rows))
    report.detail.append(reliability.failure_table(study, judges))
    report.detail.append(reliability.consistency_table(study, repeated))
    report.detail.append(reliability.false_passes_in_k_table(study, repeated))
