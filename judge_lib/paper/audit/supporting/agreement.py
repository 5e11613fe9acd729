"""How the systems, and a judge that fails everything, agree with the humans."""

from dataclasses import asdict, replace

from judge_lib.paper.audit.studies import SampleStudy, Studies
from judge_lib.paper.samples import PaperSample
from judge_lib.paper.systems import RUNS, SELF_CONSENSUS, TABLE_SYSTEMS, head_to_head, voters_of
from judge_lib.paper.tables import (
    CI,
    EFFORT,
    PRECISION_RECALL_F1,
    RESAMPLES,
    SPEARMAN,
    rows_with_intervals,
    sorted_by_agreement,
)
from judge_lib.presets import CHEAP
from judge_lib.render.table import Column, Row, Table, text_column
from judge_lib.reports.judges.measures import accuracy, cost_summary, score_metrics
from judge_lib.reports.study.columns import AGREEMENT, COST, SYSTEM, N
from judge_lib.reports.study.systems import System
from judge_lib.scores import benchmark_samples
from judge_lib.stats.metrics import ratio

_SAMPLE = text_column("sample", "Sample")


def confusion_counts(studies: Studies) -> Table:
    """Count the four outcomes of Table 1's systems with all-three-pass, and of Table 2's."""
    rows: list[Row] = []
    for name, voters in (("validation", head_to_head()), ("all", TABLE_SYSTEMS[2])):
        sample = studies[name]
        for system in sample.systems(voters).values():
            counts = accuracy(sample.study, system)
            rows.append({"sample": name, "system": system.name, **asdict(counts)})
    columns = [
        _SAMPLE,
        SYSTEM,
        N,
        Column("true_pass", "True pass", "int"),
        Column("false_pass", "False pass", "int"),
        Column("false_fail", "False fail", "int"),
        Column("true_fail", "True fail", "int"),
    ]
    title = "What are the counts behind Tables 1 and 2?"
    caption = "A false pass is a proof that the system passed and the human failed."
    return Table("confusion_counts", title, caption, columns, rows)


def table1_by_run(sample: PaperSample) -> Table:
    """Make Table 1 from each run. It tests the paper's method, so it takes Table 1's own path."""
    rows: list[Row] = []
    for run in RUNS:
        own = rows_with_intervals(sample, head_to_head(run), RESAMPLES[1])
        rows += [{"run": run, **row} for row in sorted_by_agreement(own)]
    columns = [text_column("run", "Run"), SYSTEM, N, AGREEMENT, CI, *PRECISION_RECALL_F1, SPEARMAN]
    title = "What would Table 1 show in each of the four runs?"
    caption = (
        "Table 1's method, with all-three-pass added. The run is that of the cheap judges. The "
        "frontier graded the sample once, so its rows are the same beside each run."
    )
    return Table("table1_by_run", title, caption, columns, rows)


def baseline(studies: Studies) -> Table:
    """Show the agreement of failing every proof, and draw the samples again as section 4 says."""
    drawn_into = benchmark_samples()
    rows: list[Row] = []
    for name, sample in studies.items():
        n = len(sample.study.ids)
        passes = sample.study.human.count(True)
        drawn = sum(drawn_into.get(proof) == name for proof in sample.study.ids)
        rows.append(
            {
                "sample": name,
                "n": n,
                "passes": passes,
                "pass_agree": ratio(n - passes, n),
                "drawn": None if name == "all" else drawn,
            }
        )
    columns = [
        _SAMPLE,
        N,
        Column("passes", "Human passes", "int"),
        AGREEMENT,
        Column("drawn", "Drawn by the seeds", "int"),
    ]
    caption = (
        "Agreement is that of a judge that fails all n proofs. The last column counts the proofs "
        "that the paper's seeds, 42 and then 7, put in this same sample."
    )
    return Table("baseline", "How well does failing every proof do?", caption, columns, rows)


def prior_sample(sample: SampleStudy) -> Table:
    """Measure every run on the exploratory sample, from which Appendix A quotes."""
    rows: list[Row] = []
    for key, run in sample.runs.items():
        at_first = accuracy(sample.study, _without_retries(run))
        rows.append(
            {
                "system": key.judge,
                "reasoning": key.reasoning,
                **asdict(accuracy(sample.study, run)),
                "spearman": score_metrics(sample.study, run).spearman,
                "cost": cost_summary(run).cost,
                "first_n": at_first.n,
                "first_pass_agree": at_first.pass_agree,
            }
        )
    columns = [
        SYSTEM,
        EFFORT,
        N,
        AGREEMENT,
        *PRECISION_RECALL_F1,
        SPEARMAN,
        COST,
        Column("first_n", "n at first", "int"),
        Column("first_pass_agree", "Agreement at first"),
    ]
    title = "How did each judge do on the exploratory sample?"
    caption = (
        "The figures cover the n proofs that have a score. The last two columns give n and "
        "agreement for only the calls that gave a score at their first attempt."
    )
    return Table("prior_sample", title, caption, columns, sorted_by_agreement(rows))


def _without_retries(run: System) -> System:
    calls = zip(run.votes, run.failed_first_attempt, strict=True)
    return replace(run, votes=[None if stumbled else vote for vote, stumbled in calls])


def self_consensus(sample: SampleStudy) -> Table:
    """Give the precision and F1 that section 6.2 quotes for the last two columns of Table 3."""
    voters = {}
    for judge in CHEAP:
        for rule in SELF_CONSENSUS:
            voters[f"{judge} {rule.replace('_', '-')}"] = voters_of(judge, rule)
    rows: list[Row] = []
    for name, system in sample.systems(voters).items():
        counts = accuracy(sample.study, system)
        if counts.n:
            rows.append({"system": name, **asdict(counts)})
    title = "What does one judge gain by voting three times?"
    caption = (
        "A judge's three replicates vote as a panel, on the n validation proofs where all three "
        "have a score. Self-majority needs two passes, and self-all-3 needs three."
    )
    columns = [SYSTEM, N, AGREEMENT, *PRECISION_RECALL_F1]
    return Table("self_consensus", title, caption, columns, rows)
