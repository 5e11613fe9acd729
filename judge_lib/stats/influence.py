"""Each statistic as a mean over instances, to first order: its influence function.

These give closed-form intervals where there is too much data to resample. Each returns the term of
an instance in every cell, up to a constant, and needs its statistic to be defined.
"""

import math
from collections.abc import Mapping

from judge_lib.stats.agreement import Confusion, ScoreCounts
from judge_lib.stats.ranks import centred_ranks, margins, spearman, sum_of_squares

Terms = dict[tuple[float, float], float]


def error_terms(counts: ScoreCounts) -> Terms:
    return {(judge, human): abs(judge - human) for judge, human in counts}


def kappa_terms(counts: ScoreCounts, pass_mark: float) -> Terms:
    table = Confusion.at(counts, pass_mark)
    judge_rate, human_rate = table.judge_passes / table.n, table.human_passes / table.n
    chance = judge_rate * human_rate + (1 - judge_rate) * (1 - human_rate)
    shortfall = 1 - (table.kappa or 0)

    def term(judge: bool, human: bool) -> float:
        on_chance = judge * (2 * human_rate - 1) + human * (2 * judge_rate - 1)
        return ((judge == human) - shortfall * on_chance) / (1 - chance)

    return {(x, y): term(x >= pass_mark, y >= pass_mark) for x, y in counts}


def spearman_terms(counts: ScoreCounts) -> Terms:
    """An instance adds its own product of ranks, and moves the rank of every other instance."""
    judge, human = margins(counts)
    u, v = centred_ranks(judge), centred_ranks(human)
    v_by_judge, u_by_human = dict.fromkeys(judge, 0), dict.fromkeys(human, 0)
    for (x, y), count in counts.items():
        v_by_judge[x] += v[y] * count
        u_by_human[y] += u[x] * count
    uu, vv = sum_of_squares(u, judge), sum_of_squares(v, human)
    n, rho, scale = sum(judge.values()), spearman(counts) or 0, math.sqrt(uu * vv)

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
    return {(x, y): n * (u[x] * v[y] / scale + from_x[x] + from_y[y]) for x, y in counts}
