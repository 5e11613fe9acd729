"""Each statistic as a mean over instances, to first order: its influence function.

These give closed-form intervals where there is too much data to resample. Each returns the term of
an instance in every cell, up to a constant, and needs its statistic to be defined.
"""

import math
from collections.abc import Mapping

from judge_lib.stats.agreement import Confusion, ScoreCounts
from judge_lib.stats.ranks import centred_ranks, margins, sum_of_squares

Terms = list[float]  # in the order of the cells


def error_terms(counts: ScoreCounts) -> Terms:
    return [abs(judge - human) for judge, human in counts]


def kappa_terms(counts: ScoreCounts, pass_mark: float) -> Terms:
    table = Confusion.at(counts, pass_mark)
    judge_rate, human_rate = table.judge_passes / table.n, table.human_passes / table.n
    chance = judge_rate * human_rate + (1 - judge_rate) * (1 - human_rate)
    shortfall = 1 - (table.kappa or 0)

    def term(judge: bool, human: bool) -> float:
        on_chance = judge * (2 * human_rate - 1) + human * (2 * judge_rate - 1)
        return ((judge == human) - shortfall * on_chance) / (1 - chance)

    terms = [[term(judge, human) for human in (False, True)] for judge in (False, True)]
    return [terms[x >= pass_mark][y >= pass_mark] for x, y in counts]


def spearman_terms(counts: ScoreCounts) -> Terms:
    """An instance adds its own product of ranks, and moves the rank of every other instance."""
    judge, human = margins(counts)
    u, v = centred_ranks(judge), centred_ranks(human)
    v_by_judge, u_by_human = dict.fromkeys(judge, 0), dict.fromkeys(human, 0)
    for (x, y), count in counts.items():
        v_by_judge[x] += v[y] * count
        u_by_human[y] += u[x] * count
    uu, vv = sum_of_squares(u, judge), sum_of_squares(v, human)
    n, scale = sum(judge.values()), math.sqrt(uu * vv)
    rho = sum([u[x] * total for x, total in v_by_judge.items()]) / scale

    def one_side(
        ranks: Mapping[float, int], margin: Mapping[float, int], other: Mapping[float, int], ss: int
    ) -> dict[float, float]:
        # `centred_ranks` of weights is the weight below a value less the weight above it.
        on_product = centred_ranks(other)
        on_squares = centred_ranks({value: ranks[value] * margin[value] for value in margin})
        return {
            value: -on_product[value] / scale - rho * (rank**2 - 2 * on_squares[value]) / (2 * ss)
            for value, rank in ranks.items()
        }

    from_x, from_y = one_side(u, judge, v_by_judge, uu), one_side(v, human, u_by_human, vv)
    return [n * (u[x] * v[y] / scale + from_x[x] + from_y[y]) for x, y in counts]
