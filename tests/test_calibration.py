"""Coverage of the intervals and level of the tests, by seeded simulation."""

import random
import unittest
from collections import Counter

from judge_lib.stats import bootstrap, influence, intervals, paired
from judge_lib.stats.ranks import spearman


def covers(interval, truth):
    return interval.low <= truth <= interval.high


class Calibration(unittest.TestCase):
    def setUp(self):
        self.random = random.Random(2)

    def rate(self, trial, times):
        return sum(trial() for _ in range(times)) / times

    def hits(self, n, p):
        return sum(self.random.random() < p for _ in range(n))

    def discordant(self, n, only_a, only_b):
        seen = Counter(self.random.choices("ab-", [only_a, only_b, 1 - only_a - only_b], k=n))
        return seen["a"], seen["b"]

    def test_wilson_and_the_bootstrap_cover(self):
        for interval, n, low in (
            (intervals.wilson, 25, 0.93),
            (bootstrap.bootstrap_proportion, 200, 0.91),
        ):
            covered = self.rate(lambda f=interval, n=n: covers(f(self.hits(n, 0.85), n), 0.85), 300)
            self.assertTrue(low < covered < 0.99, covered)

    def test_tango_covers(self):
        def trial():
            return covers(intervals.tango(*self.discordant(60, 0.09, 0.04), 60), 0.05)

        self.assertAlmostEqual(self.rate(trial, 800), 0.955, delta=0.025)

    def test_a_judge_at_the_margin_is_rarely_called_not_worse(self):
        for n in (12, 200):

            def trial(n=n):
                interval = intervals.tango(*self.discordant(n, 0.02, 0.07), n, 0.90)
                return paired.within_margin(interval, 0.05) != "not shown"

            self.assertLess(self.rate(trial, 2000), 0.065)

    def test_sign_flip_keeps_its_level_where_mcnemar_does_not(self):
        rejected = Counter()
        for _ in range(500):
            leans = [self.random.uniform(-0.08, 0.08) for _ in range(30)]
            problems = [self.discordant(33, 0.08 + lean, 0.08 - lean) for lean in leans]
            rejected["mcnemar"] += paired.mcnemar(*map(sum, zip(*problems, strict=True))) < 0.05
            rejected["sign flip"] += paired.sign_flip([a - b for a, b in problems]) < 0.05
        self.assertGreater(rejected["mcnemar"] / 500, 0.15)
        self.assertTrue(0.02 < rejected["sign flip"] / 500 < 0.07, rejected)

    def test_intervals_by_problem_cover_where_wilson_does_not(self):
        covered = Counter()
        for _ in range(200):
            hits = [self.hits(33, self.random.betavariate(3.4, 0.6)) for _ in range(30)]
            covered["wilson"] += covers(intervals.wilson(sum(hits), 990), 0.85)
            covered["bootstrap"] += covers(bootstrap.cluster_interval(hits, [33] * 30), 0.85)
        self.assertLess(covered["wilson"] / 200, 0.70)
        self.assertTrue(0.86 < covered["bootstrap"] / 200 < 0.97, covered)

    def test_the_closed_form_by_problem_covers(self):
        def trial():
            hits = [self.hits(3, self.random.choice([0.6, 1.0])) for _ in range(400)]
            return covers(bootstrap.cluster_interval(hits, [3] * 400), 0.8)

        self.assertAlmostEqual(self.rate(trial, 300), 0.95, delta=0.03)

    def test_the_closed_form_for_spearman_covers(self):
        population = {
            (0, 0): 30,
            (1, 0): 12,
            (1, 3): 10,
            (7, 3): 9,
            (6, 7): 8,
            (7, 7): 26,
            (0, 7): 5,
        }

        def trial():
            rows = self.random.choices(list(population), list(population.values()), k=400)
            table = Counter(rows)
            terms = list(
                map(dict(zip(table, influence.of_spearman(table).terms, strict=True)).get, rows)
            )
            return covers(
                intervals.cluster_robust(spearman(table), terms, [1] * 400), spearman(population)
            )

        self.assertAlmostEqual(self.rate(trial, 400), 0.95, delta=0.03)

    def test_the_interval_of_a_sum_of_means_covers(self):
        def trial():
            groups = [[self.random.choice([0, 1, 1, 7]) for _ in range(4)] for _ in range(6)]
            return covers(intervals.sum_of_means(groups), 6 * 9 / 4)

        self.assertAlmostEqual(self.rate(trial, 600), 0.95, delta=0.03)
