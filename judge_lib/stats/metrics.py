"""How a judge's verdicts and scores compare with a human's.

From two sequences of verdicts, `confusion` makes the four counts that these take:

    agreement         the share of verdicts that match
    precision         how often the judge's pass is right
    recall            how many of the human's passes the judge finds
    f1                the harmonic mean of precision and recall
    false_pass_rate   how many of the human's fails the judge passes
    kappa             agreement beyond chance

These take two sequences of scores:

    mean_absolute_error   how far the judge's scores are from the human's
    bias                  how far above the human's they are
    spearman              how alike the two rank the proofs; `spearman_of_counts` is a faster form

A metric that is undefined, such as the precision of a judge that passes nothing, is None.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple


def ratio(part: float, whole: float) -> float | None:
    """Return part / whole, or None if the whole is zero."""
    return part / whole if whole else None


def mean(values: Sequence[float]) -> float | None:
    """Return the arithmetic mean, or None if there are no values."""
    return ratio(math.fsum(values), len(values))


class Confusion(NamedTuple):
    """A confusion matrix. The human's verdict is the truth, and a pass is the positive class."""

    true_pass: int
    false_pass: int
    false_fail: int
    true_fail: int

    @property
    def n(self) -> int:
        """The number of proofs."""
        return sum(self)


def confusion(judge: Iterable[bool], human: Iterable[bool]) -> Confusion:
    """Return the confusion matrix of two sequences of verdicts. True is a pass.

    >>> confusion([True, True, False], [True, False, False])
    Confusion(true_pass=1, false_pass=1, false_fail=0, true_fail=1)
    """
    seen = Counter(zip(judge, human, strict=True))
    return Confusion(seen[True, True], seen[True, False], seen[False, True], seen[False, False])


def agreement(counts: Confusion) -> float | None:
    """Return the share of proofs on which the judge's verdict is the human's.

    >>> agreement(Confusion(true_pass=3, false_pass=1, false_fail=2, true_fail=4))
    0.7
    """
    return ratio(counts.true_pass + counts.true_fail, counts.n)


def precision(counts: Confusion) -> float | None:
    """Return the share that the human passed, of the proofs that the judge passed.

    >>> precision(Confusion(true_pass=3, false_pass=1, false_fail=2, true_fail=4))
    0.75
    """
    return ratio(counts.true_pass, counts.true_pass + counts.false_pass)


def recall(counts: Confusion) -> float | None:
    """Return the share that the judge passed, of the proofs that the human passed.

    >>> recall(Confusion(true_pass=3, false_pass=1, false_fail=2, true_fail=4))
    0.6
    """
    return ratio(counts.true_pass, counts.true_pass + counts.false_fail)


def f1(counts: Confusion) -> float | None:
    """Return the harmonic mean of precision and recall.

    >>> round(f1(Confusion(true_pass=3, false_pass=1, false_fail=2, true_fail=4)), 3)
    0.667
    """
    return ratio(2 * counts.true_pass, 2 * counts.true_pass + counts.false_pass + counts.false_fail)


def false_pass_rate(counts: Confusion) -> float | None:
    """Return the share that the judge passed, of the proofs that the human failed.

    >>> false_pass_rate(Confusion(true_pass=3, false_pass=1, false_fail=2, true_fail=4))
    0.2
    """
    return ratio(counts.false_pass, counts.false_pass + counts.true_fail)


def kappa(counts: Confusion) -> float | None:
    """Return Cohen's (1960) kappa, which is (observed - chance) / (1 - chance).

    Chance is the agreement if judge and human kept their pass rates but passed proofs at random.

    >>> kappa(Confusion(true_pass=3, false_pass=1, false_fail=2, true_fail=4))
    0.4
    """
    n = counts.n
    judge_passes = counts.true_pass + counts.false_pass
    human_passes = counts.true_pass + counts.false_fail
    # Each term is multiplied by n squared, so that the arithmetic is exact.
    observed = n * (counts.true_pass + counts.true_fail)
    chance = judge_passes * human_passes + (n - judge_passes) * (n - human_passes)
    return ratio(observed - chance, n * n - chance)


def mean_absolute_error(judge: Sequence[float], human: Sequence[float]) -> float | None:
    """Return the mean distance between the judge's score and the human's.

    >>> mean_absolute_error([7, 0], [6, 3])
    2.0
    """
    return mean([abs(x - y) for x, y in zip(judge, human, strict=True)])


def bias(judge: Sequence[float], human: Sequence[float]) -> float | None:
    """Return the mean of the judge's score minus the human's. Above zero is generous.

    >>> bias([7, 0], [6, 3])
    -1.0
    """
    return mean([x - y for x, y in zip(judge, human, strict=True)])


def ranks(values: Sequence[float]) -> list[float]:
    """Return each value's rank, from 1 for the lowest. Tied values share their average rank.

    >>> ranks([7, 0, 0, 6])
    [4.0, 1.5, 1.5, 3.0]
    """
    rank_of = {}
    below = 0
    for value, ties in sorted(Counter(values).items()):
        rank_of[value] = below + (ties + 1) / 2
        below += ties
    return [rank_of[value] for value in values]


def centred_ranks(values: Sequence[float]) -> list[float]:
    """Return each value's rank minus the mean rank."""
    mean_rank = (len(values) + 1) / 2
    return [rank - mean_rank for rank in ranks(values)]


def spearman(judge: Sequence[float], human: Sequence[float]) -> float | None:
    """Return Spearman's (1904) rank correlation, which is Pearson's correlation of the ranks.

    It is undefined if either side gives every proof the same score.

    >>> round(spearman([0, 1, 6, 7], [0, 0, 7, 7]), 4)
    0.8944
    """
    # statistics.correlation would do, but its last digit depends on the version of Python.
    u = centred_ranks(judge)
    v = centred_ranks(human)
    products = math.fsum(x * y for x, y in zip(u, v, strict=True))
    return ratio(products, math.sqrt(math.fsum(x * x for x in u) * math.fsum(y * y for y in v)))


def spearman_of_counts(counts: Mapping[tuple[float, float], int]) -> float | None:
    """Return `spearman`, given how many proofs have each (judge's score, human's score).

    Scores take few values, so this form is much faster on thousands of resamples.

    >>> round(spearman_of_counts({(0, 0): 1, (1, 0): 1, (6, 7): 1, (7, 7): 1}), 4)
    0.8944
    """
    judge: dict[float, int] = {}
    human: dict[float, int] = {}
    for (x, y), count in counts.items():
        judge[x] = judge.get(x, 0) + count
        human[y] = human.get(y, 0) + count
    u, v = _centred_rank_of(judge), _centred_rank_of(human)
    products = math.fsum([u[x] * v[y] * count for (x, y), count in counts.items()])
    u_squares = math.fsum([u[x] ** 2 * count for x, count in judge.items()])
    v_squares = math.fsum([v[y] ** 2 * count for y, count in human.items()])
    return ratio(products, math.sqrt(u_squares * v_squares))


def _centred_rank_of(ties: Mapping[float, int]) -> dict[float, float]:
    """Return each value's average rank minus the mean rank, given how often each value occurs."""
    n = sum(ties.values())
    below = 0
    centred = {}
    for value in sorted(ties):
        centred[value] = below + (ties[value] - n) / 2
        below += ties[value]
    return centred
