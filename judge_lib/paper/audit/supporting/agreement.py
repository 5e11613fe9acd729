"""How the systems, and a baseline that fails every proof, agree with the humans."""

from judge_lib.paper.audit.columns import COST, RUN, SAMPLE, N
from judge_lib.paper.audit.measures import is_correct_at_first_attempt, measure_runs
from judge_lib.paper.samples import PaperSample, PaperSamples
from judge_lib.paper.systems import RUNS, SELF_CONSENSUS, TABLE_SYSTEMS, head_to_head, voters_of
from judge_lib.paper.tables import (
    AGREEMENT,
    CI,
    EFFORT,
    PRECISION_RECALL_F1,
    SPEARMAN,
    SYSTEM,
    measure_each,
    sorted_by_agreement,
)
from judge_lib.presets import CHEAP
from judge_lib.render.table import Column, Row, Table, interval_cells
from judge_lib.scores import benchmark_samples
from judge_lib.stats.bootstrap import exact_bootstrap_proportion_ci
from judge_lib.stats.metrics import mean, ratio


def confusion_table(samples: PaperSamples) -> Table:
    """Return the confusion matrices of Table 1's systems and all-three-pass, and of Table 2's."""
    rows: list[Row] = []
    for name, systems in (("validation", head_to_head()), ("all", TABLE_SYSTEMS[2])):
        for system, measurement in measure_each(samples[name], systems).items():
            counts = measurement.counts
            rows.append({"sample": name, "system": system, "n": counts.n, **counts._asdict()})
    columns = [
        SAMPLE,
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
    """Return Table 1 as each of the four runs would give it, with intervals that need no seed."""
    rows: list[Row] = []
    for run in RUNS:
        run_rows: list[Row] = []
        for system, measurement in measure_each(sample, head_to_head(run)).items():
            interval = exact_bootstrap_proportion_ci(measurement.correct, measurement.counts.n)
            labels = {"run": run, "system": system}
            run_rows.append({**labels, **measurement.cells(), **interval_cells("ci", interval)})
        rows += sorted_by_agreement(run_rows)
    columns = [RUN, SYSTEM, N, AGREEMENT, CI, *PRECISION_RECALL_F1, SPEARMAN]
    title = "What would Table 1 show in each of the four runs?"
    caption = (
        "Table 1's method, with all-three-pass added. The intervals are the exact percentile "
        "bootstrap over proofs, so they differ from Table 1's by its resampling noise. The "
        "frontier judges graded the sample once, so their rows are the same in every run."
    )
    return Table("table1_by_run", title, caption, columns, rows)


def baseline_table(samples: PaperSamples) -> Table:
    """Return the agreement of failing every proof, and a check of section 4's seeded split."""
    seeded_sample_of = benchmark_samples()
    rows: list[Row] = []
    for name, sample in samples.items():
        n = len(sample.human)
        passes = sum(sample.human_passes.values())
        matching = sum(seeded_sample_of.get(sample.ids[proof]) == name for proof in sample.human)
        rows.append(
            {
                "sample": name,
                "n": n,
                "passes": passes,
                "pass_agree": ratio(n - passes, n),
                "drawn": None if name == "all" else matching,
            }
        )
    columns = [
        SAMPLE,
        N,
        Column("passes", "Human passes", "int"),
        AGREEMENT,
        Column("drawn", "Sampled by the seeds", "int"),
    ]
    caption = (
        "Agreement is that of a judge that fails all n proofs. The last column counts the proofs "
        "that the paper's seeds, 42 and then 7, put in this same sample."
    )
    return Table("baseline", "How well does failing every proof do?", caption, columns, rows)


def prior_sample_table(sample: PaperSample) -> Table:
    """Return the metrics of every run on the exploratory sample, which Appendix A quotes."""
    rows: list[Row] = []
    for run, measurement in measure_runs(sample).items():
        first_attempts = list(is_correct_at_first_attempt(sample, run).values())
        rows.append(
            {
                "system": run.judge,
                "reasoning": run.reasoning,
                **measurement.cells(),
                "cost": measurement.cost,
                "first_n": len(first_attempts),
                "first_pass_agree": mean(first_attempts),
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
        Column("first_n", "n without retries", "int"),
        Column("first_pass_agree", "Agreement without retries"),
    ]
    title = "How did each judge do on the exploratory sample?"
    caption = (
        "The metrics cover the n proofs that have a score. The last two columns cover only the "
        "calls that gave a score at their first attempt."
    )
    return Table("prior_sample", title, caption, columns, sorted_by_agreement(rows))


def self_consensus_table(sample: PaperSample) -> Table:
    """Return the precision and F1 that section 6.2 quotes for the last two columns of Table 3."""
    systems = {}
    for judge in CHEAP:
        for rule in SELF_CONSENSUS:
            systems[f"{judge} {rule.replace('_', '-')}"] = voters_of(judge, rule)
    measured = measure_each(sample, systems)
    rows = [{"system": name, **measurement.cells()} for name, measurement in measured.items()]
    title = "What does one judge gain by voting three times?"
    caption = (
        "A judge's three replicates vote as a panel, on the n validation proofs where all three "
        "have a score. Self-majority needs two passes, and self-all-3 needs three."
    )
    columns = [SYSTEM, N, AGREEMENT, *PRECISION_RECALL_F1]
    return Table("self_consensus", title, caption, columns, rows)
