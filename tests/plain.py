"""Slow, obvious versions of the statistics, one row at a time, to test the fast ones against."""

import math
import random
import statistics
from itertools import product


def ranks(values):
    return [sum(v < x for v in values) + (values.count(x) + 1) / 2 for x in values]


def spearman(xs, ys):
    if len(set(xs)) < 2 or len(set(ys)) < 2:
        return None
    return statistics.correlation(ranks(xs), ranks(ys))


def kappa(judge, human):
    n = len(judge)
    observed = sum(a == b for a, b in zip(judge, human, strict=True)) / n
    chance = sum(judge.count(v) * human.count(v) for v in (True, False)) / n**2
    return None if chance == 1 else (observed - chance) / (1 - chance)


def bootstrap_agreement(judge, human, resamples, seed=1):
    """As the paper's supplement does it: one randrange and two look-ups a row."""
    generator, n, draws = random.Random(seed), len(judge), []
    for _ in range(resamples):
        hits = 0
        for _ in range(n):
            row = generator.randrange(n)
            hits += judge[row] == human[row]
        draws.append(hits / n)
    draws.sort()
    return draws[int(0.025 * resamples)], draws[int(0.975 * resamples)]


def mcnemar(only_a, only_b):
    n = only_a + only_b
    return min(1, 2 * sum(math.comb(n, k) for k in range(min(only_a, only_b) + 1)) / 2**n)


def sign_flip(differences):
    sums = [abs(sum(signed)) for signed in product(*((d, -d) for d in differences))]
    return sum(total >= abs(sum(differences)) for total in sums) / len(sums)
