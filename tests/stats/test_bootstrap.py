import math
import random
import unittest
from collections import Counter
from itertools import chain, product
from statistics import fmean

from judge_lib.stats.bootstrap import (
    bootstrap,
    bootstrap_proportion_ci,
    cluster_bootstrap_means,
    exact_bootstrap_proportion_ci,
    paired_win_probability,
    percentile_ci,
)


class TheTextbookMethod(unittest.TestCase):
    def test_it_samples_every_unit_equally_often_and_with_replacement(self):
        resamples = bootstrap("abc", "".join, 2700)
        self.assertEqual((len(resamples), {len(each) for each in resamples}), (2700, {3}))
        seen = Counter(resamples)
        self.assertEqual(len(seen), 27)
        self.assertTrue(all(65 < count < 135 for count in seen.values()), seen)

    def test_units_of_one_length_are_paired(self):
        twice = bootstrap([2, 4, 10], sum, 50)
        self.assertEqual(twice, [2 * total for total in bootstrap([1, 2, 5], sum, 50)])

    def test_the_level_sets_the_ends(self):
        values = random.Random(1).sample(range(201), 201)
        self.assertEqual(percentile_ci(values), (5, 195))
        self.assertEqual(percentile_ci(values, 0.90), (10, 190))


class FastAgainstTextbook(unittest.TestCase):
    def test_a_proportion_is_within_one_proof(self):
        for hits, n in ((0, 9), (9, 9), (1, 40), (35, 50), (175, 200)):
            rows = [1] * hits + [0] * (n - hits)
            textbook = percentile_ci(bootstrap(rows, fmean))
            for fast, end in zip(bootstrap_proportion_ci(hits, n), textbook, strict=True):
                self.assertAlmostEqual(fast, end, delta=1.01 / n if 0 < hits < n else 0)

    def test_the_exact_interval_is_the_quantiles_of_all_possible_resamples(self):
        for successes, n in ((0, 4), (4, 4), (1, 5), (3, 6), (5, 6)):
            rows = [1] * successes + [0] * (n - successes)
            means = sorted(map(fmean, product(rows, repeat=n)))
            quantiles = tuple(means[math.ceil(q * len(means)) - 1] for q in (0.025, 0.975))
            self.assertEqual(exact_bootstrap_proportion_ci(successes, n), quantiles)

    def test_the_exact_interval_leaves_at_most_2_5_per_cent_in_each_tail(self):
        for successes, n in ((159, 200), (179, 200), (801, 1000)):
            p = successes / n
            pmf = [math.comb(n, k) * p**k * (1 - p) ** (n - k) for k in range(n + 1)]
            low, high = (round(end * n) for end in exact_bootstrap_proportion_ci(successes, n))
            self.assertTrue(sum(pmf[:low]) < 0.025 <= sum(pmf[: low + 1]))
            self.assertTrue(sum(pmf[high + 1 :]) <= 0.025 < sum(pmf[high:]))

    def test_cluster_means_equal_the_textbook_ones(self):
        generator = random.Random(2)
        for _ in range(4):
            sizes = generator.choices(range(1, 9), k=12)
            clusters = [generator.choices([-1, 0, 1, 1], k=size) for size in sizes]
            values = bootstrap(clusters, lambda drawn: fmean(chain(*drawn)))
            self.assertEqual(cluster_bootstrap_means(clusters), values)

    def test_the_win_probability_is_within_resampling_noise(self):
        for only_a, only_b, n in ((14, 10, 200), (2, 3, 9), (0, 0, 9), (4, 0, 9), (3, 3, 6)):
            gains = [1] * only_a + [-1] * only_b + [0] * (n - only_a - only_b)
            textbook = fmean(total > 0 for total in bootstrap(gains, sum))
            self.assertAlmostEqual(paired_win_probability(only_a, only_b, n), textbook, delta=0.025)

    def test_one_cluster_has_no_resamples_and_an_empty_resample_no_mean(self):
        self.assertEqual(cluster_bootstrap_means([[1, 0, 1]]), [])
        self.assertEqual(set(cluster_bootstrap_means([[1, 0], []])), {0.5, None})
