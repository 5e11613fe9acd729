"""The tables of pairs: who differs from whom, and in which of the four runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product

from judge_lib.paper.audit.referee.pairs import ComparedPair, compare_family
from judge_lib.paper.audit.referee.resampling import (
    ABOUT_BOOTSTRAP,
    BOOTSTRAP,
    agreement_gap,
    interval_of,
    minus,
    precision_draws,
)
from judge_lib.paper.audit.studies import SampleStudy
from judge_lib.paper.systems import RUNS, TABLE_SYSTEMS, head_to_head, voters_of
from judge_lib.presets import ALL_THREE, CHEAP, FRONTIER
from judge_lib.render.table import Column, Row, Table, interval_cells, text_column
from judge_lib.reports.judges.comparisons import MARGIN
from judge_lib.reports.judges.measures import accuracy
from judge_lib.reports.study.columns import A_AND_B, CI, N
from judge_lib.reports.study.systems import Study
from judge_lib.stats.intervals import Interval
from judge_lib.stats.paired import ALPHA

_RUN = text_column("run", "Run")
_DIFFERENCE = Column("difference", "A - B", "+.3f")
_TESTS = (
    Column("mcnemar_holm_p", "McNemar's, corrected", "p"),
    Column("holm_p", "Report's, corrected", "p"),
    text_column("differs", "Differs"),
)
_MARGIN = (Column("ci90", "90% CI", interval=True), text_column("within_margin", "A is"))
_AFTER_THE_FACT = "The rule was chosen after the fact."
_ONE_FRONTIER_RUN = (
    "The run is that of the cheap judges, and each is set beside the frontier's only run. Each run "
    "is corrected by itself."
)


@dataclass(frozen=True)
class _PrecisionLead:
    """A's precision minus B's. It is undefined if either passes nothing."""

    difference: float | None
    interval: Interval | None


@dataclass(frozen=True)
class _HeadToHead:
    """The comparisons of one run on the validation sample. Each list is corrected by itself."""

    with_frontier: list[ComparedPair]
    among_cheap: list[ComparedPair]
    with_panel: list[ComparedPair]
    precision: list[_PrecisionLead]  # for each pair of `with_panel`


def tables(validation: SampleStudy, full: SampleStudy) -> list[Table]:
    """Return the tables of the original run, and then those of all four."""
    study = validation.study
    runs = {run: _head_to_head(validation, run) for run in RUNS}
    original = runs["orig"]
    on_full = compare_family(
        full.study, full.systems(TABLE_SYSTEMS[2]), combinations(TABLE_SYSTEMS[2], 2)
    )

    frontier = "Do the cheap judges differ from the frontier?"
    cheap = "Do the cheap judges differ on validation?"
    panel = "Does all-three-pass differ from the systems of Table 1?"
    return [
        _table("differences", frontier, study, original.with_frontier),
        _margin(original.with_frontier),
        _table("differences_cheap", cheap, study, original.among_cheap),
        _table("panel_against_others", panel, study, original.with_panel, _AFTER_THE_FACT),
        _table("differences_full", "Do the systems of Table 2 differ?", full.study, on_full),
        _self_against_panel(validation),
        _precision_differences(study, original),
        _differences_by_run(runs),
        _panel_by_run(runs),
    ]


def _head_to_head(sample: SampleStudy, run: str) -> _HeadToHead:
    study = sample.study
    systems = sample.systems(head_to_head(run))
    with_panel = compare_family(study, systems, product([ALL_THREE], TABLE_SYSTEMS[1]))
    return _HeadToHead(
        with_frontier=compare_family(study, systems, product(CHEAP, FRONTIER)),
        among_cheap=compare_family(study, systems, combinations(CHEAP, 2)),
        with_panel=with_panel,
        precision=_precision_leads(study, with_panel),
    )


def _precision_leads(study: Study, pairs: Sequence[ComparedPair]) -> list[_PrecisionLead]:
    systems = {system for pair in pairs for system in (pair.a, pair.b)}
    precision = {system: accuracy(study, system).precision for system in systems}
    draws = {system: precision_draws(study, system) for system in systems}
    leads = []
    for pair in pairs:
        [difference] = minus([precision[pair.a]], [precision[pair.b]])
        interval = interval_of(minus(draws[pair.a], draws[pair.b]))
        leads.append(_PrecisionLead(difference, interval))
    return leads


def _table(
    name: str, title: str, study: Study, pairs: Sequence[ComparedPair], note: str = ""
) -> Table:
    rows: list[Row] = []
    for pair in pairs:
        resampled = agreement_gap(study, pair.a, pair.b)
        rows.append({**pair.cells(), **interval_cells("cluster", resampled)})
    columns = [
        *A_AND_B,
        N,
        _DIFFERENCE,
        CI,
        BOOTSTRAP,
        Column("only_a", "Only A", "int"),
        Column("only_b", "Only B", "int"),
        Column("mcnemar_p", "McNemar's p", "p"),
        *_TESTS,
    ]
    caption = (
        "A - B is the difference in agreement on the n proofs that both decided. Only A and Only B "
        "count the proofs on which just that one was right. McNemar's exact test takes the proofs "
        "to be independent. Report's test and its 95% CI allow for problems. Both tests, and that "
        f"interval, get Holm's correction for the {len(rows)} rows. A pair differs if both are "
        f"then under {ALPHA:g}; a no does not show that the two are equal. {ABOUT_BOOTSTRAP} It is "
        f"not corrected, so it can exclude 0 beside a no. {note}"
    )
    return Table(name, title, caption.strip(), columns, rows)


def _margin(pairs: Sequence[ComparedPair]) -> Table:
    rows = [{**pair.cells(), **pair.margin_cells()} for pair in pairs]
    title = f"Is each cheap judge within {MARGIN * 100:g} points of the frontier?"
    caption = (
        "The interval is report's, at 90% for two one-sided tests, and allows for problems. A is "
        "equivalent if it lies inside the margin, and not worse if its low end does. It is not "
        "corrected for the number of rows. This is the original run; differences_by_run has all "
        "four."
    )
    return Table("margin", title, caption, [*A_AND_B, N, _DIFFERENCE, *_MARGIN], rows)


def _self_against_panel(sample: SampleStudy) -> Table:
    alone = {f"{judge} self-all-3": voters_of(judge, "self_all_3") for judge in CHEAP}
    panels = {f"{ALL_THREE} {run}": voters_of(ALL_THREE, run) for run in RUNS}
    pairs = compare_family(sample.study, sample.systems(alone | panels), product(alone, panels))
    title = "Is one judge that votes three times as good as all-three-pass?"
    note = "B's replicates reuse the calls of A."
    return _table("self_against_panel", title, sample.study, pairs, note)


def _precision_differences(study: Study, original: _HeadToHead) -> Table:
    rows: list[Row] = []
    for pair, lead in zip(original.with_panel, original.precision, strict=True):
        systems = {"a": pair.a.name, "b": pair.b.name, "n": len(study.ids)}
        rows.append(
            {**systems, "difference": lead.difference, **interval_cells("cluster", lead.interval)}
        )
    title = "Is all-three-pass more precise than the systems of Table 1?"
    caption = (
        f"A - B is the difference in precision on the validation sample. {ABOUT_BOOTSTRAP} It is "
        "paired, and not corrected. The rule was chosen after the fact, and pays for precision in "
        "recall."
    )
    columns = [*A_AND_B, N, _DIFFERENCE, BOOTSTRAP]
    return Table("precision_differences", title, caption, columns, rows)


def _differences_by_run(runs: Mapping[str, _HeadToHead]) -> Table:
    rows: list[Row] = []
    for run, compared in runs.items():
        for pair in (*compared.with_frontier, *compared.among_cheap):
            rows.append({"run": run, **pair.cells(), **pair.margin_cells()})
    title = "Do the comparisons of the judges hold in each of the four runs?"
    caption = (
        "These are the tests of differences, differences_cheap and margin, in each run. "
        f"{_ONE_FRONTIER_RUN}"
    )
    columns = [_RUN, *A_AND_B, N, _DIFFERENCE, *_TESTS, *_MARGIN]
    return Table("differences_by_run", title, caption, columns, rows)


def _panel_by_run(runs: Mapping[str, _HeadToHead]) -> Table:
    rows: list[Row] = []
    for run, compared in runs.items():
        for pair, lead in zip(compared.with_panel, compared.precision, strict=True):
            rows.append(
                {
                    "run": run,
                    **pair.cells(),
                    "precision_difference": lead.difference,
                    **interval_cells("precision", lead.interval),
                }
            )
    columns = [
        _RUN,
        *A_AND_B,
        N,
        replace(_DIFFERENCE, heading="Lead in agreement"),
        *_TESTS,
        Column("precision_difference", "Lead in precision", "+.3f"),
        replace(BOOTSTRAP, key="precision"),
    ]
    title = "Does the lead of all-three-pass hold in each of the four runs?"
    caption = (
        "These are the tests of panel_against_others and precision_differences, in each run. "
        f"{_ONE_FRONTIER_RUN}"
    )
    return Table("panel_by_run", title, caption, columns, rows)
