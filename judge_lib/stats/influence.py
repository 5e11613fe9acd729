"""Each statistic as a mean over instances, to first order: its influence function.

These give closed-form intervals where there is too much data to resample. Each function returns
None where its statistic is undefined.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

from judge_lib.stats.agreement import Confusion, ScoreCounts, mean_absolute_error
from judge_lib.stats.ranks import centred_ranks, margins, sum_of_squares


class Influence(NamedTuple):
    estimate: float
    terms: list[float]  # of an instance in each cell, in their order, up to a constant


def of_error(counts: ScoreCounts) -> Influence | None:
    error = mean_absolute_error(counts)
    return None if error is None else Influence(error, [abs(x - y) for x, y in counts])


def of_kappa(counts: ScoreCounts, pass_mark: float) -> Influence | None:
    table = Confusion.at(counts, pass_mark)
    if (kappa := table.kappa) is None:
        return None
    judge_rate, human_rate = table.judge_passes / table.n, table.human_passes / table.n
    chance = judge_rate * human_rate + (1 - judge_rate) * (1 - human_rate)

    def term(judge: bool, human: bool) -> float:
        on_chance = judge * (2 * human_rate - 1) + human * (2 * judge_rate - 1)
        return ((judge == human) - (1 - kappa) * on_chance) / (1 - chance)

    terms = [[term(judge, human) for human in (False, True)] for judge in (False, True)]
    return Influence(kappa, [terms[x >= pass_mark][y >= pass_mark] for x, y in counts])


def of_spearman(counts: ScoreCounts) -> Influence | None:
    """An instance adds its own product of ranks, and moves the rank of every other instance."""
    judge, human = margins(counts)
    u, v = centred_ranks(judge), centred_ranks(human)
    uu, vv = sum_of_squares(u, judge), sum_of_squares(v, human)
    if not uu * vv:
        return None
    v_by_judge, u_by_human = dict.fromkeys(u, 0), dict.fromkeys(v, 0)
    products = []
    for (x, y), count in counts.items():
        own_u, own_v = u[x], v[y]
        v_by_judge[x] += own_v * count
        u_by_human[y] += own_u * count
        products.append(own_u * own_v)
    n, scale = sum(human.values()), math.sqrt(uu * vv)
    rho = sum([v[y] * total for y, total in u_by_human.items()]) / scale

    def one_side(
        ranks: Mapping[float, int], margin: Mapping[float, int], other: Mapping[float, int], ss: int
    ) -> dict[float, float]:
        """From the lowest value up: an instance raises the ranks above it and lowers the rest."""
        terms, other_below, own_below = {}, 0, 0
        for (value, rank), weight in zip(ranks.items(), other.values(), strict=True):
            own = rank * margin[value]
            # Centred ranks sum to 0, so what lies above a value is minus all the rest.
            on_product, on_squares = -2 * other_below - weight, -2 * own_below - own
            terms[value] = on_product / scale - rho * (rank**2 + 2 * on_squares) / (2 * ss)
            other_below, own_below = other_below + weight, own_below + own
        return terms

    from_x, from_y = one_side(u, judge, v_by_judge, uu), one_side(v, human, u_by_human, vv)
    cells = zip(counts, products, strict=True)
    return Influence(rho, [n * (uv / scale + from_x[x] + from_y[y]) for (x, y), uv in cells])
