"""The analyses that the paper's referee asked for. Each title is the question that it answers.

Start with `answers`, which maps each of the referee's seven comments to its tables. An interval
headed "95% CI" is the clustered one of `stats.intervals`, which `report` also shows. Beside it are
the two methods that the referee named: McNemar's test, and the cluster bootstrap by problem.

answers         a one-line answer to each comment
pairs           the tests of one pair of systems
differences     the tables of those tests
resampling      the cluster bootstrap by problem
per_system      each system's intervals, metrics and false passes
score_metrics   Spearman, kappa and mean absolute error, with intervals
rules           cross-validation of the consensus rule, and what each rule costs
consistency     how consistent each system is over its four runs
"""

from judge_lib.paper.audit.referee import consistency, differences, per_system, rules, score_metrics
from judge_lib.paper.samples import PaperSamples
from judge_lib.paper.systems import TABLE_SYSTEMS, head_to_head
from judge_lib.render.table import Table


def referee_tables(samples: PaperSamples) -> list[Table]:
    """Return the tables of tables/referee/, apart from the answers, which are read from them."""
    validation = samples["validation"]
    full = samples["all"]
    return [
        *differences.tables(validation, full),
        *per_system.tables(validation, head_to_head(), "validation", "validation sample"),
        *per_system.tables(full, TABLE_SYSTEMS[2], "full", "full benchmark"),
        *score_metrics.tables(validation),
        *rules.tables(samples),
        *consistency.tables(validation),
    ]
