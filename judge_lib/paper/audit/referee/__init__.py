"""The tables that the paper's referee asked for. Each title is the question that its table answers.

Their figures are `report`'s, for single runs, and so is every interval headed 95% CI. Beside those
stand the two methods that the referee named: McNemar's test, and the bootstrap by problem.

resampling    The bootstrap by problem.
pairs         When two systems differ, or are within a margin.
differences   The tables of pairs.
each_system   Each system's intervals, metrics and false passes.
graded        Spearman, kappa and mean error, with intervals.
rules         Whether the chosen rule holds up, and what each rule costs.
repeats       How steady each system is over its four runs.
"""

from judge_lib.paper.audit.referee import differences, each_system, graded, repeats, rules
from judge_lib.paper.audit.studies import Studies
from judge_lib.paper.systems import TABLE_SYSTEMS, head_to_head
from judge_lib.render.table import Table


def referee_tables(studies: Studies) -> list[Table]:
    """Return the tables of tables/referee/."""
    validation = studies["validation"]
    full = studies["all"]
    return [
        *differences.tables(validation, full),
        *each_system.tables(validation, head_to_head(), "validation", "validation sample"),
        *each_system.tables(full, TABLE_SYSTEMS[2], "full", "full benchmark"),
        *graded.tables(validation),
        *rules.tables(studies),
        *repeats.tables(validation),
    ]
