"""The tables behind statements in the paper's prose. Each title is the question that it answers.

agreement   how the systems, and a baseline that fails every proof, agree with the humans
runs        each run's bias, tokens, cost and failed calls
changes     how often a verdict changes
providers   which providers served the replicates, and how they differ
"""

from judge_lib.paper.audit.supporting import agreement, changes, providers, runs
from judge_lib.paper.samples import PaperSamples
from judge_lib.render.table import Table


def supporting_tables(samples: PaperSamples) -> list[Table]:
    """Return the tables of tables/supporting/."""
    validation = samples["validation"]
    return [
        agreement.confusion_table(samples),
        agreement.table1_by_run(validation),
        agreement.baseline_table(samples),
        agreement.prior_sample_table(samples["prior"]),
        runs.bias_table(samples),
        runs.token_table(samples),
        runs.failure_table(samples["all"]),
        runs.validation_failure_table(validation),
        agreement.self_consensus_table(validation),
        changes.changed_verdicts_table(samples),
        providers.provider_mix_table(samples["all"]),
        providers.provider_comparison_table(validation),
    ]
