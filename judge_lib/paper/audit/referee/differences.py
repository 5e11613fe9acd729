"""The tables of paired tests: which systems differ significantly, and in which of the four runs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations, product
from typing import NamedTuple

from judge_lib.paper.audit.columns import A_AND_B, BOOTSTRAP_BY_PROBLEM, DIFFERENCE, RUN, N
from judge_lib.paper.audit.referee.pairs import MARGIN, ComparedPair, compare_pairs
from judge_lib.paper.audit.referee.resampling import (
    BOOTSTRAP_NOTE,
    Resampled,
    cluster_bootstrap_ci,
    clusters,
    difference,
    difference_ci,
)
from judge_lib.paper.samples import PaperSample
from judge_lib.paper.systems import RUNS, TABLE_SYSTEMS, Voters, head_to_head, voters_of
from judge_lib.paper.tables import CI, verdicts
from judge_lib.presets import ALL_THREE, CHEAP, FRONTIER
from judge_lib.render.table import Column, Row, Table, interval_cells, text_column
from judge_lib.stats.bootstrap import cluster_bootstrap_means
from judge_lib.stats.intervals import Interval
from judge_lib.stats.metrics import mean
from judge_lib.stats.paired import ALPHA

_DISCORDANT = (Column("only_a", "Only A", "int"), Column("only_b", "Only B", "int"))
_TESTS = (
    Column("mcnemar_holm_p", "McNemar p (Holm)", "p"),
    Column("holm_p", "Clustered p (Holm)", "p"),
    text_column("differs", "Significant"),
)
_NON_INFERIORITY = (
    Column("ci90", "90% CI", interval=True),
    Column("within_margin", "Margin", "text", hidden=True),
    text_column("non_inferior", "Non-inferior"),
)
_POST_HOC = "The rule was chosen post hoc."
_ONE_FRONTIER_RUN = (
    "Each run of the cheap judges is compared with the frontier judges' only run. Holm's "
    "correction is applied within each run."
)


class _Precision(NamedTuple):
    """A system's precision on the sample, and on each resample of its problems."""

    estimate: float | None
    resampled: Resampled


class _PrecisionLead(NamedTuple):
    """All-three-pass's precision minus another system's. It is None if either passes nothing."""

    difference: float | None
    interval: Interval | None


class _RunComparisons(NamedTuple):
    """The comparisons of one run on the validation sample. Each list is one family of tests."""

    with_frontier: list[ComparedPair]
    among_cheap: list[ComparedPair]
    with_panel: list[ComparedPair]
    precision_leads: dict[str, _PrecisionLead]  # by the B of each pair in `with_panel`


def tables(validation: PaperSample, full: PaperSample) -> list[Table]:
    """Return the tables of the original run, and then those of all four runs."""
    runs = {run: _compare_in_run(validation, run) for run in RUNS}
    original = runs["orig"]
    on_full = compare_pairs(full, TABLE_SYSTEMS[2], combinations(TABLE_SYSTEMS[2], 2))

    frontier = "Do the cheap judges differ from the frontier?"
    cheap = "Do the cheap judges differ on validation?"
    panel = "Does all-three-pass differ from the systems of Table 1?"
    return [
        _test_table("differences", frontier, validation, original.with_frontier),
        _margin_table(original.with_frontier),
        _test_table("differences_cheap", cheap, validation, original.among_cheap),
        _test_table("panel_against_others", panel, validation, original.with_panel, _POST_HOC),
        _test_table("differences_full", "Do the systems of Table 2 differ?", full, on_full),
        _self_consensus_table(validation),
        _precision_table(validation, original),
        _judges_by_run_table(runs),
        _panel_by_run_table(runs),
    ]


def _compare_in_run(sample: PaperSample, run: str) -> _RunComparisons:
    systems = head_to_head(run)
    with_panel = compare_pairs(sample, systems, product([ALL_THREE], TABLE_SYSTEMS[1]))
    panel = _precision(sample, systems[ALL_THREE])
    leads = {}
    for pair in with_panel:
        other = _precision(sample, systems[pair.b])
        lead = difference(panel.estimate, other.estimate)
        leads[pair.b] = _PrecisionLead(lead, difference_ci(panel.resampled, other.resampled))
    return _RunComparisons(
        with_frontier=compare_pairs(sample, systems, product(CHEAP, FRONTIER)),
        among_cheap=compare_pairs(sample, systems, combinations(CHEAP, 2)),
        with_panel=with_panel,
        precision_leads=leads,
    )


def _precision(sample: PaperSample, voters: Voters) -> _Precision:
    """Return the share that the human passed, of the proofs that the system passed."""
    passes = verdicts(sample, voters)
    human = sample.human_passes
    estimate = mean([human[proof] for proof in passes if passes[proof]])
    # Every problem is kept, even with no pass, so that two systems' resamples are paired.
    problems = clusters(sample, {proof: proof for proof in human})
    passed = [[human[proof] for proof in proofs if passes.get(proof)] for proofs in problems]
    return _Precision(estimate, cluster_bootstrap_means(passed))


def _test_table(
    name: str, title: str, sample: PaperSample, pairs: Sequence[ComparedPair], note: str = ""
) -> Table:
    rows: list[Row] = []
    for pair in pairs:
        by_problem = cluster_bootstrap_ci(sample, pair.gains)
        rows.append({**pair.cells, **interval_cells("cluster", by_problem)})
    columns = [
        *A_AND_B,
        N,
        DIFFERENCE,
        CI,
        BOOTSTRAP_BY_PROBLEM,
        *_DISCORDANT,
        Column("mcnemar_p", "McNemar p", "p"),
        *_TESTS,
    ]
    caption = (
        "A - B is the difference in agreement on the n proofs that both decided. Only A and Only B "
        "count the proofs on which just that one was correct. McNemar's exact test assumes "
        "independent proofs; the clustered test and the 95% CI are clustered by problem. Both "
        f"tests and the CI are Holm-corrected over the {len(rows)} rows. A difference is "
        f"significant if both corrected p-values are below {ALPHA:g}. {BOOTSTRAP_NOTE} It is not "
        f"corrected, so it can exclude 0 for a difference that is not significant. {note}"
    )
    return Table(name, title, caption.strip(), columns, rows)


def _margin_table(pairs: Sequence[ComparedPair]) -> Table:
    title = "Is each cheap judge non-inferior to the frontier?"
    caption = (
        f"The margin is {MARGIN * 100:g} percentage points. A is non-inferior if the 90% CI lies "
        f"above {-MARGIN:g}, which is a one-sided test at {ALPHA:g}. The CI is clustered by "
        "problem, and not corrected for multiple comparisons. This is the original run; "
        "differences_by_run has all four."
    )
    columns = [*A_AND_B, N, DIFFERENCE, *_NON_INFERIORITY]
    return Table("margin", title, caption, columns, [pair.cells for pair in pairs])


def _self_consensus_table(sample: PaperSample) -> Table:
    judges = {f"{judge} self-all-3": voters_of(judge, "self_all_3") for judge in CHEAP}
    panels = {f"{ALL_THREE} {run}": voters_of(ALL_THREE, run) for run in RUNS}
    pairs = compare_pairs(sample, judges | panels, product(judges, panels))
    title = "Is one judge that votes three times as good as all-three-pass?"
    note = "B's replicates reuse the calls of A."
    return _test_table("self_against_panel", title, sample, pairs, note)


def _precision_table(sample: PaperSample, original: _RunComparisons) -> Table:
    rows: list[Row] = []
    for other, lead in original.precision_leads.items():
        cells = {"a": ALL_THREE, "b": other, "n": len(sample.human), "difference": lead.difference}
        rows.append({**cells, **interval_cells("cluster", lead.interval)})
    title = "Is all-three-pass more precise than the systems of Table 1?"
    caption = (
        f"A - B is the difference in precision on the validation sample. {BOOTSTRAP_NOTE} It is "
        f"paired, and not corrected for multiple comparisons. {_POST_HOC} It trades recall for "
        "precision."
    )
    columns = [*A_AND_B, N, DIFFERENCE, BOOTSTRAP_BY_PROBLEM]
    return Table("precision_differences", title, caption, columns, rows)


def _judges_by_run_table(runs: Mapping[str, _RunComparisons]) -> Table:
    rows: list[Row] = []
    for run, compared in runs.items():
        for pair in (*compared.with_frontier, *compared.among_cheap):
            rows.append({"run": run, **pair.cells})
    title = "Do the comparisons of the judges hold in each of the four runs?"
    caption = (
        "These are the tests of differences, differences_cheap and margin, in each run. "
        f"{_ONE_FRONTIER_RUN}"
    )
    columns = [RUN, *A_AND_B, N, DIFFERENCE, *_TESTS, *_NON_INFERIORITY, *_DISCORDANT]
    return Table("differences_by_run", title, caption, columns, rows)


def _panel_by_run_table(runs: Mapping[str, _RunComparisons]) -> Table:
    rows: list[Row] = []
    for run, compared in runs.items():
        for pair in compared.with_panel:
            lead = compared.precision_leads[pair.b]
            rows.append(
                {
                    "run": run,
                    **pair.cells,
                    "precision_difference": lead.difference,
                    **interval_cells("precision", lead.interval),
                }
            )
    columns = [
        RUN,
        *A_AND_B,
        N,
        replace(DIFFERENCE, heading="Lead in agreement"),
        *_TESTS,
        Column("precision_difference", "Lead in precision", "+.3f"),
        replace(BOOTSTRAP_BY_PROBLEM, key="precision"),
    ]
    title = "Does the lead of all-three-pass hold in each of the four runs?"
    caption = (
        "These are the tests of panel_against_others and precision_differences, in each run. "
        f"{_ONE_FRONTIER_RUN}"
    )
    return Table("panel_by_run", title, caption, columns, rows)
