"""How a judge's verdicts and scores compare with the human's. An undefined figure is None."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

# How many instances have each (judge score, human score). Scores take few values, so this is small.
ScoreCounts = Mapping[tuple[float, float], int]


def ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def mean(values: Sequence[float]) -> float | None:
    return ratio(math.fsum(values), len(values))


def standard_deviation(values: Sequence[float]) -> float | None:
    """The sample standard deviation, which divides by n - 1.

    >>> standard_deviation([1, 2, 3])
    1.0
    """
    if len(values) < 2:
        return None
    centre = math.fsum(values) / len(values)
    return math.sqrt(math.fsum((value - centre) ** 2 for value in values) / (len(values) - 1))


@dataclass(frozen=True)
class Confusion:
    """Verdicts against the human's, with a pass as the positive class.

    >>> counts = Confusion(true_pass=3, false_pass=1, false_fail=2, true_fail=4)
    >>> counts.agreement, counts.precision, counts.recall, round(counts.f1, 3), counts.kappa
    (0.7, 0.75, 0.6, 0.667, 0.4)
    """

    true_pass: int
    false_pass: int
    false_fail: int
    true_fail: int

    @classmethod
    def of(cls, verdicts: Iterable[tuple[bool, bool]]) -> "Confusion":
        """Count (judge passes, human passes) pairs."""
        seen = Counter(verdicts)
        return cls(seen[True, True], seen[True, False], seen[False, True], seen[False, False])

    @classmethod
    def at(cls, counts: ScoreCounts, pass_mark: float) -> "Confusion":
        """The verdicts that scores give at a pass mark."""
        cells = [0, 0, 0, 0]
        for (judge, human), count in counts.items():
            cells[2 * (judge < pass_mark) + (human < pass_mark)] += count
        return cls(*cells)

    @property
    def n(self) -> int:
        return self.agreed + self.false_pass + self.false_fail

    @property
    def agreed(self) -> int:
        return self.true_pass + self.true_fail

    @property
    def judge_passes(self) -> int:
        return self.true_pass + self.false_pass

    @property
    def human_passes(self) -> int:
        return self.true_pass + self.false_fail

    @property
    def agreement(self) -> float | None:
        """Pass-agreement: the share of verdicts that match."""
        return ratio(self.agreed, self.n)

    @property
    def precision(self) -> float | None:
        """Of the proofs that the judge passed, the share that the human passed."""
        return ratio(self.true_pass, self.judge_passes)

    @property
    def recall(self) -> float | None:
        """Of the proofs that the human passed, the share that the judge passed."""
        return ratio(self.true_pass, self.human_passes)

    @property
    def f1(self) -> float | None:
        """The harmonic mean of precision and recall."""
        return ratio(2 * self.true_pass, self.judge_passes + self.human_passes)

    @property
    def false_pass_rate(self) -> float | None:
        """Of the proofs that the human failed, the share that the judge passed."""
        return ratio(self.false_pass, self.false_pass + self.true_fail)

    @property
    def kappa(self) -> float | None:
        """Cohen's kappa: (observed - chance) / (1 - chance), here times n squared throughout."""
        n, judge, human = self.n, self.judge_passes, self.human_passes
        chance = judge * human + (n - judge) * (n - human)
        return ratio(n * self.agreed - chance, n * n - chance)


def mean_absolute_error(counts: ScoreCounts) -> float | None:
    """
    >>> mean_absolute_error({(7, 0): 1, (7, 3): 1, (7, 7): 1}) == 11 / 3
    True
    """
    total = math.fsum([abs(judge - human) * count for (judge, human), count in counts.items()])
    return ratio(total, sum(counts.values()))


def mean_bias(counts: ScoreCounts) -> float | None:
    """The mean of judge minus human: above zero, the judge over-credits."""
    total = math.fsum([(judge - human) * count for (judge, human), count in counts.items()])
    return ratio(total, sum(counts.values()))
