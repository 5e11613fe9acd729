import math
import random
import unittest
from collections import Counter
from itertools import product

from judge_lib.stats import bootstrap, consensus, influence, intervals, paired
from judge_lib.stats.agreement import Confusion, mean_absolute_error, mean_bias
from judge_lib.stats.ranks import spearman
from tests import plain


def counts(judge, human):
    return Counter(zip(judge, human, strict=True))


class WorkedValues(unittest.TestCase):
    def test_confusion(self):
        table = Confusion.at(counts([7, 6, 7, 1, 0, 5], [7, 6, 5, 7, 0, 1]), 6)
        self.assertEqual(table, Confusion(true_pass=2, false_pass=1, false_fail=1, true_fail=2))
        self.assertEqual((table.agreement, table.precision, table.f1), (4 / 6, 2 / 3, 4 / 6))
        self.assertAlmostEqual(table.kappa, (4 / 6 - 1 / 2) / (1 - 1 / 2))

    def test_undefined_figures_are_none(self):
        nothing, no_pass = Confusion(0, 0, 0, 0), Confusion(0, 0, 0, 5)
        self.assertEqual((nothing.agreement, nothing.kappa, spearman({})), (None, None, None))
        self.assertEqual((no_pass.precision, no_pass.recall, no_pass.kappa), (None, None, None))
        constant = counts([7, 7, 7], [0, 3, 7])
        self.assertIsNone(spearman(constant))
        self.assertEqual((mean_absolute_error(constant), mean_bias(constant)), (11 / 3, 11 / 3))

    def test_tangos_ends_are_where_the_score_test_just_rejects(self):
        for only_a, only_b, n in ((2, 14, 200), (3, 1, 12), (9, 5, 20)):
            for delta in intervals.tango(only_a, only_b, n):

                def log_likelihood(b, delta=delta, seen=(only_a, only_b, n - only_a - only_b)):
                    cells = zip(seen, (b + delta, b, 1 - 2 * b - delta), strict=True)
                    return sum(k * math.log(p) if p > 0 else -math.inf for k, p in cells)

                share = max((step / 10_000 for step in range(10_000)), key=log_likelihood)
                spread = math.sqrt(n * (2 * share + delta * (1 - delta)))
                self.assertAlmostEqual(abs(only_a - only_b - n * delta) / spread, 1.96, places=2)

    def test_no_discordant_pair_in_a_dozen_is_not_equivalence(self):
        self.assertEqual(paired.within_margin(intervals.tango(0, 0, 12, 0.9), 0.05), "not shown")

    def test_t_critical_values(self):
        for freedom, expected in ((2, 4.303), (5, 2.571), (29, 2.045), (200, 1.972), (999, 1.962)):
            self.assertAlmostEqual(intervals.t_critical(0.95, freedom), expected, places=3)

    def test_mcnemar_does_not_underflow(self):
        self.assertAlmostEqual(paired.mcnemar(520, 580), plain.mcnemar(520, 580), places=9)
        self.assertGreater(paired.mcnemar(520, 580), 0.07)


class FastAgainstPlain(unittest.TestCase):
    def setUp(self):
        self.random = random.Random(1)

    def scores(self, n):
        values = self.random.choice([[0, 1, 6, 7], [7], [k / 4 for k in range(29)]])
        return self.random.choices(values, k=n)

    def test_spearman_and_kappa(self):
        for _ in range(300):
            n = self.random.randint(1, 30)
            judge, human = self.scores(n), self.scores(n)
            table = counts(judge, human)
            self.assertAlmostEqual(spearman(table), plain.spearman(judge, human))
            verdicts = [[score >= 6 for score in side] for side in (judge, human)]
            self.assertAlmostEqual(Confusion.at(table, 6).kappa, plain.kappa(*verdicts))

    def test_bootstrap_of_a_proportion(self):
        for hits, n in ((0, 9), (9, 9), (1, 40), (35, 50), (52, 60)):
            slow = plain.bootstrap_agreement([True] * n, [row < hits for row in range(n)], 1500)
            for fast, end in zip(bootstrap.bootstrap_proportion(hits, n), slow, strict=True):
                self.assertAlmostEqual(fast, end, delta=1.01 / n if 0 < hits < n else 0)

    def test_packed_counts_equal_sums_of_each_cell(self):
        units = [[self.random.randrange(10**6) for _ in range(5)] for _ in range(12)]
        columns = [bootstrap.resampled_sums(column, 50) for column in zip(*units, strict=True)]
        packed = list(map(tuple, bootstrap.resampled_counts(units, 50)))
        self.assertEqual(packed, list(zip(*columns, strict=True)))

    def test_paired_tests(self):
        for _ in range(150):
            a, b = self.random.randrange(40), self.random.randrange(40)
            self.assertAlmostEqual(paired.mcnemar(a, b), plain.mcnemar(a, b), places=9)
            gains = [self.random.randint(-4, 5) for _ in range(self.random.randint(1, 8))]
            self.assertEqual(paired.sign_flip(gains), plain.sign_flip(gains))

    def test_large_sign_flip_is_close_to_mcnemar_on_single_instances(self):
        approximate = paired.sign_flip([1] * 2070 + [-1] * 1930)
        self.assertAlmostEqual(approximate, paired.mcnemar(2070, 1930), places=4)

    def test_influence_is_the_effect_of_one_more_instance(self):
        cells = list(product([0, 1, 6, 7], [0, 3, 6, 7]))
        table = {(x, y): self.random.randint(1, 30 if x == y else 9) * 10**5 for x, y in cells}
        n = sum(table.values())
        for statistic, (estimate, terms) in (
            (spearman, influence.of_spearman(table)),
            (lambda t: Confusion.at(t, 6).kappa, influence.of_kappa(table, 6)),
            (mean_absolute_error, influence.of_error(table)),
        ):
            self.assertAlmostEqual(estimate, statistic(table))
            terms = dict(zip(cells, terms, strict=True))
            centre = sum(terms[cell] * table[cell] for cell in cells) / n
            for cell in cells:
                effect = n * (statistic(table | {cell: table[cell] + 1}) - statistic(table))
                self.assertAlmostEqual(terms[cell] - centre, effect, places=4)

    def test_a_decision_is_what_every_completion_of_the_votes_would_give(self):
        for size in range(1, 5):
            for votes, needed in product(product([True, False, None], repeat=size), range(size)):
                ways = product(*([True, False] if v is None else [v] for v in votes))
                outcomes = {sum(way) > needed for way in ways}
                expected = outcomes.pop() if len(outcomes) == 1 else None
                self.assertIs(consensus.decide(votes, needed + 1), expected)
                asked = consensus.positions_asked(votes, needed + 1)
                heard = [vote if n in asked else None for n, vote in enumerate(votes)]
                self.assertIs(consensus.decide(heard, needed + 1), expected)
                self.assertGreaterEqual(len(asked), consensus.always_asked(size, needed + 1))
