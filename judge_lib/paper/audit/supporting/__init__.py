"""The tables behind the paper's prose. Each title is the question that its table answers.

agreement   How the systems, and a judge that fails everything, agree with the humans.
runs        What each run's calls gave: bias, tokens, cost and failures.
changes     How often a verdict changes.
hosts       Which hosts served the replicates, and how they differ.
"""

from judge_lib.paper.audit.studies import Studies
from judge_lib.paper.audit.supporting import agreement, changes, providers, runs
from judge_lib.paper.samples import PaperSamples
from judge_lib.render.table import Table


def supporting_tables(samples: PaperSamples, studies: Studies) -> list[Table]:
    """Return the tables of tables/supporting/."""
    return [
        agreement.confusion_counts(studies),
        agreement.table1_by_run(samples["validation"]),
        agreement.baseline(studies),
        agreement.prior_sample(studies["prior"]),
        runs.bias(studies),
        runs.tokens(samples, studies),
        runs.failures(studies["all"]),
        agreement.self_consensus(studies["validation"]),
        changes.changed_verdicts(samples["validation"], studies),
        providers.provider_mix(samples["all"]),
        providers.hosts(samples["validation"]),
    ]
