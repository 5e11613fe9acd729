"""The interval clustered by problem, and the paired test that agrees with it."""

import math
import random
import unittest
from collections import Counter

from judge_lib.stats import intervals, paired


def observations(hits, sizes):
    for problem, (k, size) in enumerate(zip(hits, sizes, strict=True)):
        yield from ((problem, 1, k), (problem, 0, size - k))


def rounded(interval):
    return [round(end, 4) for end in interval]


class WorkedValues(unittest.TestCase):
    def test_wilson_at_two_levels(self):
        self.assertEqual(rounded(intervals.wilson_ci(8, 10)), [0.4902, 0.9433])
        self.assertEqual(rounded(intervals.wilson_ci(8, 10, 0.80)), [0.6016, 0.9138])
        self.assertEqual((intervals.wilson_ci(0, 7).low, intervals.wilson_ci(7, 7).high), (0, 1))

    def test_no_proofs_have_no_interval(self):
        self.assertIsNone(intervals.clustered_rate_ci([]))
        self.assertIsNone(intervals.clustered_rate_ci([("a", 1, 0), ("b", 1, 0)]))

    def test_problems_that_are_identical_still_get_the_floor(self):
        # D = 1 + (5 - 1) / 4 = 2, and t(3) / z = 3.18245 / 1.95996, so k = 5.27297.
        found = intervals.clustered_rate_ci(observations([4] * 4, [5] * 4))
        self.assertEqual(rounded(found), rounded(intervals.wilson_ci(16 / 5.27297, 20 / 5.27297)))

    def test_errors_on_one_problem_widen_it_by_the_jackknife(self):
        # v = (3 * 1.25 ** 2 + 3.75 ** 2) / 15 ** 2 = 1 / 12, and D = 20 v / (0.75 * 0.25) = 80 / 9.
        self.assertAlmostEqual(intervals.design_effect({(5, 5): 3, (0, 5): 1}, 3 / 16), 80 / 9)
        k = 80 / 9 * (2.35336 / 1.64485) ** 2
        found = intervals.clustered_rate_ci(observations([5, 5, 5, 0], [5] * 4), 0.90)
        self.assertEqual(rounded(found), rounded(intervals.wilson_ci(15 / k, 20 / k, 0.90)))

    def test_student(self):
        for df, expected in ((2, 4.303), (5, 2.571), (29, 2.045), (200, 1.972), (999, 1.962)):
            self.assertAlmostEqual(intervals.t_critical(0.95, df), expected, places=3)
        self.assertAlmostEqual(intervals.t_critical(0.99, 300), 2.592, places=3)

    def test_tangos_ends_are_where_the_score_test_just_rejects(self):
        for only_a, only_b, n in ((2, 14, 200), (3, 1, 12), (9, 5, 20)):
            for delta in intervals.tango_ci(only_a, only_b, n):

                def log_likelihood(b, delta=delta, seen=(only_a, only_b, n - only_a - only_b)):
                    cells = zip(seen, (b + delta, b, 1 - 2 * b - delta), strict=True)
                    return sum(k * math.log(p) if p > 0 else -math.inf for k, p in cells)

                share = max((step / 10_000 for step in range(10_000)), key=log_likelihood)
                spread = math.sqrt(n * (2 * share + delta * (1 - delta)))
                self.assertAlmostEqual(abs(only_a - only_b - n * delta) / spread, 1.96, places=2)

    def test_a_difference_without_problems_is_tangos(self):
        found = paired.paired_difference([(None, 1, 2), (None, -1, 14), (None, 0, 184)])
        self.assertEqual((found.estimate, round(found.p, 4)), (-0.06, 0.0027))  # z = 12 / 4
        self.assertEqual(found.interval(), intervals.tango_ci(2, 14, 200))

    def test_a_difference_by_problem(self):
        # Gains of 4, 0, 0 and -1 in 5 each: v = 14.75 / 225, and a proof's variance is 0.2275.
        gains = [(0, 1, 4), (0, 0, 1), (1, 0, 5), (2, 0, 5), (3, -1, 1), (3, 0, 4)]
        found = paired.paired_difference(gains)
        self.assertEqual((found.estimate, found.degrees_of_freedom), (0.15, 3))
        self.assertAlmostEqual(found.design_effect, 20 * 14.75 / 225 / 0.2275)

    def test_problems_that_are_identical_may_be_counted_together(self):
        three, other = intervals.IdenticalProblems(3), [("d", 0, 4), ("d", 1, 1)]
        apart = [(name, value, 1 + value) for name in "abc" for value in (0, 1)] + other
        merged = [(three, 0, 3), (three, 1, 6), *other]
        self.assertEqual(intervals.clustered_rate_ci(merged), intervals.clustered_rate_ci(apart))
        self.assertEqual(paired.paired_difference(merged), paired.paired_difference(apart))
        self.assertEqual(paired.paired_difference(merged).degrees_of_freedom, 3)

    def test_mcnemar_is_the_binomial_tail(self):
        for a, b in ((0, 5), (3, 3), (12, 31), (520, 580)):
            tail = sum(math.comb(a + b, k) for k in range(a + 1)) / 2 ** (a + b)
            self.assertAlmostEqual(paired.mcnemar_exact_p(b, a), min(1, 2 * tail), places=9)


class Simulations(unittest.TestCase):
    def setUp(self):
        self.random = random.Random(2)

    def gains(self, problems, size, lead):
        """A's lead is `lead` on average, and varies from problem to problem."""
        gains = Counter()
        for problem in range(problems):
            lean = lead / 2 + self.random.uniform(-0.08, 0.08)
            odds = (0.15 + lean, 0.15 - lean, 0.7)
            gains.update((problem, gain) for gain in self.random.choices((1, -1, 0), odds, k=size))
        return [(*cell, count) for cell, count in gains.items()]

    def test_it_covers_on_few_problems_where_wilson_does_not(self):
        for problems in (6, 30):
            covered = Counter()
            for _ in range(300):
                hits = [round(33 * self.random.betavariate(3.4, 0.6)) for _ in range(problems)]
                ours = intervals.clustered_rate_ci(observations(hits, [33] * problems))
                plain = intervals.wilson_ci(sum(hits), 33 * problems)
                covered.update(
                    ours=ours.low < 0.85 < ours.high, plain=plain.low < 0.85 < plain.high
                )
            self.assertGreater(covered["ours"] / 300, 0.93)
            self.assertLess(covered["plain"] / 300, 0.75)

    def test_the_test_keeps_its_size_and_has_power(self):
        equal = [paired.paired_difference(self.gains(30, 33, 0)) for _ in range(400)]
        self.assertLess(sum(found.p < 0.05 for found in equal) / 400, 0.06)
        self.assertGreater(
            sum(paired.mcnemar_exact_p(*map(int, d[:2])) < 0.05 for d in equal) / 400, 0.1
        )
        unequal = [paired.paired_difference(self.gains(30, 33, 0.12)) for _ in range(50)]
        self.assertGreater(sum(found.p < 0.05 for found in unequal), 45)

    def test_an_interval_excludes_zero_exactly_where_holm_rejects(self):
        outcomes = Counter()
        for _ in range(60):
            problems = self.random.choice([1, 8, 30])
            family = [paired.paired_difference(self.gains(problems, 20, 0.12)) for _ in range(4)]
            ps = [found.p for found in family]
            for found, p, level in zip(
                family, paired.holm_p_values(ps), paired.holm_confidence_levels(ps), strict=True
            ):
                low, high = found.interval(level)
                outcomes[p < 0.05, low > 0 or high < 0] += 1
        self.assertEqual(set(outcomes), {(True, True), (False, False)})
