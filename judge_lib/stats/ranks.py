"""Spearman's rank correlation, from counts."""

import math
from collections.abc import Mapping

from judge_lib.stats.agreement import ScoreCounts


def margins(counts: ScoreCounts) -> tuple[dict[float, int], dict[float, int]]:
    """How often each judge score, and each human score, occurs."""
    judge: dict[float, int] = {}
    human: dict[float, int] = {}
    for (x, y), count in counts.items():
        judge[x] = judge.get(x, 0) + count
        human[y] = human.get(y, 0) + count
    return judge, human


def centred_ranks(margin: Mapping[float, int]) -> dict[float, int]:
    """Twice each value's average rank less twice the mean rank, a whole number; lowest value first.

    >>> centred_ranks({0: 2, 7: 1})  # ranks 1.5, 1.5 and 3, around a mean of 2
    {0: -1, 7: 2}
    """
    below, above = 0, sum(margin.values())
    ranks = {}
    for value in sorted(margin):
        above -= margin[value]
        ranks[value] = below - above
        below += margin[value]
    return ranks


def sum_of_squares(ranks: Mapping[float, int], margin: Mapping[float, int]) -> int:
    return sum([rank * rank * margin[value] for value, rank in ranks.items()])


def spearman(counts: ScoreCounts) -> float | None:
    """Pearson's correlation of the ranks; tied values share their average rank.

    It is undefined where either side is constant.

    >>> round(spearman({(0, 0): 1, (1, 0): 1, (6, 7): 1, (7, 7): 1}), 4)
    0.8944
    """
    judge, human = margins(counts)
    u, v = centred_ranks(judge), centred_ranks(human)
    spread = sum_of_squares(u, judge) * sum_of_squares(v, human)
    if not spread:
        return None
    return sum([u[x] * v[y] * count for (x, y), count in counts.items()]) / math.sqrt(spread)
