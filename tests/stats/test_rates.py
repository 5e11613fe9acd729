"""The post-stratified human pass rate, differences between solvers, and pass@k."""

import random
import unittest
from dataclasses import replace
from itertools import combinations
from statistics import fmean

from judge_lib.stats.intervals import Interval
from judge_lib.stats.rates import (
    Observation,
    RateEstimate,
    difference_paired_by_problem,
    estimate_from_interval,
    grades_to_halve,
    independent_difference,
    pass_at_k,
    post_strata_of,
    post_stratified_mean,
    recentred,
    with_added_uncertainty,
)


def rounded(values):
    return [round(value, 3) for value in values]


def groups(*counts):
    """Each post-stratum's size, grades and passes, and perhaps the judge's verdict."""
    observations = []
    for name, (size, graded, passed, *verdict) in enumerate(counts):
        grades = [1] * passed + [0] * (graded - passed) + [None] * (size - graded)
        observations += [
            Observation(name, 0, sum(verdict), grade, grade is not None) for grade in grades
        ]
    return post_strata_of(observations)


class PostStratification(unittest.TestCase):
    def test_a_worked_example(self):
        # The groups' chances are 1.5/13 and 7.5/9. So the centre is (1 + 5.54 + 7 + 26.67) / 100,
        # and the variance is (48 * 61 * 0.1021 / 13 + 32 * 41 * 0.1389 / 9) / 100^2 = 0.0658^2.
        estimate = post_stratified_mean(groups((60, 12, 1), (40, 8, 7)))
        self.assertEqual(rounded([estimate.value, *estimate.interval()]), [0.4, 0.273, 0.531])

    def test_the_interval_has_no_width_once_every_proof_is_graded(self):
        self.assertEqual(post_stratified_mean(groups((6, 6, 1), (4, 4, 3))).interval(), (0.4, 0.4))

    def test_a_sample_without_an_error_still_gives_an_interval(self):
        estimate = post_stratified_mean(groups((1000, 30, 0)))
        self.assertEqual(rounded([estimate.value, *estimate.interval()]), [0, 0, 0.11])

    def test_passes_and_fails_are_treated_alike(self):
        generator = random.Random(0)
        for _ in range(50):
            grades = [generator.randint(1, 20) for _ in range(3)]
            counts = [
                (n + generator.randrange(99), n, generator.randint(0, n // 4)) for n in grades
            ]
            low, high = post_stratified_mean(groups(*counts)).interval()
            mirrored = post_stratified_mean(
                groups(*((size, n, n - y) for size, n, y in counts))
            ).interval()
            self.assertAlmostEqual(mirrored.low, 1 - high)
            self.assertAlmostEqual(mirrored.high, 1 - low)

    def test_a_group_without_grades_keeps_the_judges_verdict_and_stays_wide_open(self):
        estimate = post_stratified_mean(groups((50, 50, 10), (50, 0, 0, 1)))
        self.assertEqual(rounded([estimate.value, *estimate.interval()]), [0.6, 0, 0.905])

    def test_it_covers_at_low_and_high_rates(self):
        generator = random.Random(1)
        for passes in (50, 340, 900):
            proofs = [(generator.random() < 0.78, True) for _ in range(passes)]
            proofs += [(generator.random() < 0.07, False) for _ in range(1000 - passes)]
            sizes = {vote: sum(proof[0] is vote for proof in proofs) for vote in (True, False)}
            covered = 0
            for _ in range(1000):
                graded = generator.sample(proofs, 60)
                counts = {v: (graded.count((v, True)), graded.count((v, False))) for v in sizes}
                found = groups(*((sizes[v], sum(counts[v]), counts[v][0], v) for v in sizes))
                low, high = post_stratified_mean(found).interval()
                covered += low <= passes / 1000 <= high
            self.assertGreaterEqual(covered, 930)

    def test_halving_takes_four_times_the_grades_or_fewer_of_few_proofs(self):
        self.assertAlmostEqual(grades_to_halve(groups((10**5, 100, 50))), 302, delta=3)
        self.assertEqual(grades_to_halve(groups((100, 50, 25))), 31)
        self.assertEqual(grades_to_halve(groups((100, 100, 25))), 0)


class Differences(unittest.TestCase):
    def test_each_end_combines_the_margins_on_its_side(self):
        a, b = (
            estimate_from_interval(0.7, Interval(0.67, 0.75)),
            estimate_from_interval(0.2, Interval(0.08, 0.24)),
        )
        self.assertEqual(rounded(independent_difference(a, b).interval()), [0.45, 0.63])
        self.assertEqual(
            rounded(with_added_uncertainty(a, RateEstimate(9, 0.04, 0.12)).interval()), [0.65, 0.83]
        )

    def test_a_recentred_estimate_keeps_its_old_interval_inside_the_new(self):
        estimate = RateEstimate(0.2, 0.1, 0.15)
        self.assertEqual(rounded(recentred(estimate, 0.5).interval()), [0.1, 0.65])
        self.assertEqual(rounded(recentred(estimate, 0.0).interval()), [-0.1, 0.35])

    def test_the_test_agrees_with_the_interval_at_every_level(self):
        for estimate in (RateEstimate(0.2, 0.15, 0.3, 5), RateEstimate(-0.2, 0.3, 0.15)):
            nearest = min(estimate.interval(1 - estimate.p), key=abs)
            self.assertAlmostEqual(nearest, 0, places=6)
        self.assertEqual(RateEstimate(0, 0, 0).p, 1)

    def test_few_problems_make_small_p_values_larger(self):
        # Twice the 95% margin is z = 3.92, or t = 5.14 with 5 degrees of freedom.
        self.assertAlmostEqual(RateEstimate(0.2, 0.1, 0.1).p, 0.0000886, places=7)
        few = difference_paired_by_problem([[1]] * 6, [[0]] * 6)
        self.assertAlmostEqual(
            with_added_uncertainty(RateEstimate(0.2, 0, 0), replace(few, below=0.1)).p, 0.0036, 4
        )

    def test_one_sample_a_problem_counts_once_against_sixteen(self):
        # A solver that passes one time in sixteen fails 12 single tries nearly half the time.
        gain = difference_paired_by_problem([[0]] * 12, [[1] + [0] * 15] * 12)
        self.assertEqual(gain.value, -1 / 16)
        self.assertGreater(gain.p, 0.4)


class PassAtK(unittest.TestCase):
    def test_it_is_the_share_of_subsets_that_hold_a_pass(self):
        for passes in range(7):
            samples = [True] * passes + [False] * (6 - passes)
            for k in range(1, 7):
                expected = fmean(map(any, combinations(samples, k)))
                self.assertAlmostEqual(pass_at_k(6, passes, k), expected)
