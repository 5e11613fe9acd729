"""Chooses the report that answers the user's options, and attaches every other table to it.

    --baseline                                    each system against that one
    a `critique` folder                           the critics
    --by solver, --human or --judge               the solvers
    --by another column                           each group
    no human grade, and solvers or rubric totals  the solvers
    the user's scores beside the paper's          the user's systems against the default panel
    most proofs have a human grade                the judges' ranking
    anything else                                 the judges' pass rates

Code that only some reports need is imported where it is used, to keep the others quick to start.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import TYPE_CHECKING

from judge_lib.render.table import Table
from judge_lib.reports.judges.baseline import Families, baseline_results
from judge_lib.reports.judges.baseline_screen import baseline_screen
from judge_lib.reports.judges.breakdown import breakdown_screen
from judge_lib.reports.judges.comparisons import MARGIN
from judge_lib.reports.judges.ranking import Ranking, rankings
from judge_lib.reports.judges.screen import pass_rate_screen, ranking_screen
from judge_lib.reports.screen import Report
from judge_lib.reports.study.loading import own_systems
from judge_lib.reports.study.scales import scale_notes
from judge_lib.reports.study.systems import Study
from judge_lib.reports.study.wording import name_list

if TYPE_CHECKING:
    from judge_lib.reports.study.human import HumanGrades


@dataclass(frozen=True)
class ReportOptions:
    """What the user asked for."""

    by: str | None = None  # a column of the study
    judge: str | None = None  # the system that measures solvers and groups
    baseline: str | None = None  # the system that the others are compared with
    grades: "HumanGrades | None" = None  # those of --human
    margin: float = MARGIN
    complete: bool = False  # Every table is wanted, and not only the default screen.

    @property
    def sampled(self) -> int:
        """How many of the human grades are a random sample."""
        return len(self.grades.sampled) if self.grades else 0


def build_report(study: Study, options: ReportOptions) -> Report:
    """Return the report on a study."""
    families = baseline_results(study, options.baseline)
    vs_baseline = _baseline_report(study, families, options) if families else None
    on_solvers = _report_on_solvers_or_groups(study, options)
    in_order = (vs_baseline, on_solvers) if options.baseline else (on_solvers, vs_baseline)
    reports = [report for report in in_order if report]
    if options.complete or not reports:
        reports.append(_judge_report(study, families, options))

    report, *others = reports
    for other in others:
        is_asked_for = other is on_solvers and bool(options.by or options.judge)
        report = _attached(report, other, on_screen=is_asked_for)
    warnings = [*report.warnings, *(on_solvers.warnings if on_solvers else ())]
    warnings += [*study.notes, *scale_notes(study)]
    report = replace(report, warnings=list(dict.fromkeys(warnings)))
    if options.complete:
        from judge_lib.reports.leaderboards.from_folders import leaderboards

        report = replace(report, details=[*report.details, *leaderboards(study)])
    return report


def _attached(main: Report, other: Report, *, on_screen: bool) -> Report:
    """Return the main report with another's tables. The other's findings go under its table."""
    table = replace(other.table, hint=" ".join([*other.findings, *other.warnings]))
    return replace(
        main,
        extra_tables=[*main.extra_tables, table] if on_screen else main.extra_tables,
        details=[*main.details, table, *other.tables],
        other_figures=[*main.other_figures, *other.figures, *other.other_figures],
        json={**other.json, **main.json},
        filters={**other.filters, **main.filters},
        baseline=main.baseline or other.baseline,
        changes=main.changes or other.changes,
    )


def _report_on_solvers_or_groups(study: Study, options: ReportOptions) -> Report | None:
    """Return the report on critics, solvers or groups, or None if the question is about judges."""
    by, grades, judge = options.by, options.grades, options.judge
    if all(system.is_critic for system in study.systems) and by in (None, "solver") and not grades:
        from judge_lib.reports.leaderboards.from_folders import critique_screen

        return critique_screen(study)
    if _is_about_solvers(study, options):
        from judge_lib.reports.solvers.screen import solver_screen

        return solver_screen(study, grades, judge, by, complete=options.complete)
    return breakdown_screen(study, by, judge, complete=options.complete) if by else None


def _is_about_solvers(study: Study, options: ReportOptions) -> bool:
    if options.by == "solver" or options.grades is not None:
        return True
    if options.by:
        return False
    if options.judge is not None:
        return True
    if study.graded_rows:
        return False
    has_totals = any(system.task == "rubric" for system in study.systems)
    return has_totals or len(set(study.label("solver"))) > 1


def _baseline_report(study: Study, families: Families, options: ReportOptions) -> Report:
    report = baseline_screen(study, families, options.margin, options.sampled)
    compared = {report.baseline, *report.changes}
    wanted = study.systems if options.baseline else own_systems(study)
    if absent := [system.name for system in wanted if system.name not in compared]:
        warning = f"Not compared, since they share no proof with the baseline: {name_list(absent)}."
        report = replace(report, warnings=[*report.warnings, warning])
    return report


def _judge_report(study: Study, families: Families, options: ReportOptions) -> Report:
    """Return the judges' ranking or, if it would leave out most proofs, their pass rates."""
    own = [system.name for system in own_systems(study)]
    first = own if len(own) < len(study.systems) else []  # Beside the paper's, the user's go first.
    each_ranking = rankings(study, first, rank_simulated=not own)
    ranked = list(islice(each_ranking, None if options.complete else 1))

    if not ranked:
        report = pass_rate_screen(study)
    else:
        report = ranking_screen(study, ranked[0], options.sampled)
        is_mostly_graded = len(study.graded_rows) >= len(study.ids) / 2
        ranks_the_users = not first or not set(first).isdisjoint(ranked[0].names)
        if not (is_mostly_graded and ranks_the_users):
            report = _attached(pass_rate_screen(study), report, on_screen=False)
    if not options.complete:
        return report

    from judge_lib.reports.judges.details import with_judge_details

    vs_baseline = {result.system: result.as_json(options.margin) for result in chain(*families)}
    report = with_judge_details(report, study, ranked, options.margin, vs_baseline)
    return replace(report, details=[*report.details, *_panel_search(ranked)])


def _panel_search(ranked: Sequence[Ranking]) -> list[Table]:
    from judge_lib.reports.panels.rules import search_tables

    if not ranked:
        return []
    return search_tables(ranked[0].study, ranked[0].unranked_panels)
