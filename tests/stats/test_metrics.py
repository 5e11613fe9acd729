import random
import statistics
import unittest
from collections import Counter

from judge_lib.stats import metrics
from judge_lib.stats.metrics import Confusion

OF_COUNTS = ("agreement", "precision", "recall", "f1", "false_pass_rate", "kappa")


def of_counts(counts):
    return [getattr(metrics, name)(counts) for name in OF_COUNTS]


class WorkedValues(unittest.TestCase):
    def test_each_rate_has_its_own_denominator(self):
        judge = [True] * 5 + [True] * 2 + [False] * 3 + [False] * 11
        human = [True] * 5 + [False] * 2 + [True] * 3 + [False] * 11
        counts = metrics.confusion(judge, human)
        self.assertEqual(counts, Confusion(true_pass=5, false_pass=2, false_fail=3, true_fail=11))
        # By chance they would agree on (7 x 8 + 14 x 13) / 441 = 238 / 441, and they do on 336.
        kappa = (336 - 238) / (441 - 238)
        self.assertEqual(of_counts(counts), [16 / 21, 5 / 7, 5 / 8, 10 / 15, 2 / 13, kappa])

    def test_error_has_no_sign_and_bias_has(self):
        judge, human = [7, 0, 1, 6], [6, 7, 1, 4]
        self.assertEqual(metrics.mean_absolute_error(judge, human), (1 + 7 + 0 + 2) / 4)
        self.assertEqual(metrics.bias(judge, human), (1 - 7 + 0 + 2) / 4)

    def test_spearman_without_ties_is_one_less_six_d_squared_over_n_cubed_less_n(self):
        rho = metrics.spearman([0, 1, 3, 6, 7], [1, 0, 7, 3, 6])
        self.assertAlmostEqual(rho, 1 - 6 * (1 + 1 + 4 + 1 + 1) / (125 - 5))

    def test_undefined_metrics_are_none(self):
        self.assertEqual(of_counts(Confusion(0, 0, 0, 0)), [None] * 6)
        self.assertEqual(of_counts(Confusion(0, 0, 0, 5)), [1, None, None, None, 0, None])
        self.assertIsNone(metrics.spearman([7, 7, 7], [0, 3, 7]))
        self.assertEqual((metrics.spearman([], []), metrics.bias([], [])), (None, None))

    def test_sequences_of_unequal_length_are_rejected(self):
        for function in (metrics.confusion, metrics.bias, metrics.spearman):
            self.assertRaises(ValueError, function, [1, 0, 1], [1, 0])


class AgainstDefinitions(unittest.TestCase):
    def test_ranks_and_both_spearmans(self):
        generator = random.Random(1)
        for _ in range(300):
            n = generator.randint(1, 30)
            scales = generator.choices([[0, 1, 6, 7], [7], [k / 4 for k in range(29)]], k=2)
            judge, human = (generator.choices(scale, k=n) for scale in scales)
            ranks = [
                [sum(other < x for other in side) + (side.count(x) + 1) / 2 for x in side]
                for side in (judge, human)
            ]
            self.assertEqual(metrics.ranks(judge), ranks[0])
            defined = len(set(judge)) > 1 and len(set(human)) > 1
            rho = metrics.spearman(judge, human)
            self.assertAlmostEqual(rho, statistics.correlation(*ranks) if defined else None)
            counts = Counter(zip(judge, human, strict=True))
            self.assertEqual(metrics.spearman_of_counts(counts), rho)
