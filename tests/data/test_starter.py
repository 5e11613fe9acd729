"""Each flaw of the starter set, and the facts behind its correct proofs, by computation."""

import math
import unittest
from fractions import Fraction
from itertools import combinations, product

from judge_lib.data.proofs import STARTER
from tests.support import read_lines


def is_prime(n):
    return n > 1 and all(n % d for d in range(2, math.isqrt(n) + 1))


class Starter(unittest.TestCase):
    def test_twelve_kinds_of_flaw_each_with_a_key(self):
        flawed = [item for item in read_lines(STARTER) if item["human_verdict"] == "fail"]
        self.assertEqual(len({item["flaw"] for item in flawed}), 12)
        self.assertTrue(all(len(item["expert_critique"].split()) > 20 for item in flawed))

    def test_putnam_parity_works_from_3_but_not_at_2_where_mod_3_does(self):
        def has_primitive_solution(n, prime, modulus):
            triples = product(range(modulus), repeat=3)
            solutions = (
                t for t in triples if (2 * t[0] ** n + 3 * t[1] ** n - 4 * t[2] ** n) % modulus == 0
            )
            return any(any(x % prime for x in triple) for triple in solutions)

        self.assertEqual([n for n in range(2, 9) if has_primitive_solution(n, 2, 8)], [2])
        self.assertFalse(has_primitive_solution(2, 3, 9))
        self.assertEqual([2 * a + 3 * b - 4 * c for a, b, c in ((1, 2, 2), (5, 2, 4))], [0, 0])

    def test_twelve_divides(self):
        self.assertEqual(math.lcm(6, 2), 6)
        self.assertEqual({(n**4 - n**2) % 12 for n in range(12)}, {0})

    def test_cubes_inequality_lemma_is_the_claim_itself(self):
        for a, b in product(range(1, 6), repeat=2):
            self.assertEqual(
                4 * (a**3 + b**3) - (a + b) ** 3, 3 * (a**3 + b**3 - a * a * b - a * b * b)
            )

    def test_lucas_bound_fails_at_the_missing_base_case(self):
        self.assertGreater(3, Fraction(5, 3) ** 2)

    def test_square_root_equation(self):
        self.assertEqual([x for x in range(-3, 9) if 2 * x + 7 == (x + 2) ** 2], [-3, 1])
        self.assertEqual([x for x in (-3, 1) if math.sqrt(2 * x + 7) == x + 2], [1])

    def test_symmetric_system_has_solutions_with_x_equal_to_y(self):
        pairs = product(range(-5, 6), repeat=2)
        self.assertEqual(
            [(x, y) for x, y in pairs if x * x == y + 2 and y * y == x + 2], [(-1, -1), (2, 2)]
        )

    def test_minimum_value_is_5(self):
        xs = (Fraction(k, 100) for k in range(1, 100))
        self.assertEqual(min(x + 1 / x + (1 - x) + 1 / (1 - x) for x in xs), 5)

    def test_euler_polynomial_first_fails_at_16(self):
        self.assertEqual([n for n in range(17) if not is_prime(n * n + n + 17)], [16])

    def test_subset_with_sum_has_counterexamples_all_with_a_6(self):
        free = [
            s
            for s in combinations(range(1, 12), 6)
            if all(a + b != 12 for a, b in combinations(s, 2))
        ]
        self.assertIn((1, 2, 3, 4, 5, 6), free)
        self.assertTrue(all(6 in subset for subset in free))

    def test_cyclic_inequality(self):
        for a, b, c in product(range(1, 5), repeat=3):
            gap = a * a * b + b * b * c + c * c * a - (a * b * b + b * c * c + c * a * a)
            self.assertEqual(gap, (a - b) * (b - c) * (a - c))
            self.assertTrue(gap == 23 - 25 or (a, b, c) != (1, 2, 3))

    def test_odd_reciprocals_are_not_cauchy(self):
        for n in range(1, 40):
            self.assertGreater(sum(Fraction(1, 2 * k - 1) for k in range(n + 1, 2 * n + 1)), 0.25)

    def test_committee_count(self):
        juniors = [
            sum(member < 4 for member in committee) for committee in combinations(range(9), 3)
        ]
        self.assertEqual((sum(map(bool, juniors)), sum(juniors)), (74, 112))

    def test_neighbours_and_sophie_germain(self):
        for chosen in combinations(range(1, 11), 6):
            self.assertTrue(any(math.gcd(a, b) == 1 for a, b in combinations(chosen, 2)))
        self.assertEqual([n for n in range(1, 60) if is_prime(n**4 + 4)], [1])
