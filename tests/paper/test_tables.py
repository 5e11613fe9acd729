"""Every cell of Tables 1 to 4, worked out on the invented scores of tests/fixtures/dozen.

A score of 6 or 7 passes. A dash is a call that gave no score.

                         validation          prior  remaining    cost of a call
    proof                A B C D E F G H     I J    K L
    human                7 7 6 5 1 0 0 0     7 0    6 1

    gpt-oss   orig       7 7 6 6 0 1 0 0     7 6    7 0          $0.01
    deepseek  orig       7 1 1 1 1 0 6 0     7 0    6 0          $0.02, but B has none
    gemma     orig       7 1 7 7 6 6 0 0     7 7    1 7          $0.03
    opus      orig       7 7 6 1 1 0 0 0                         $0.50
    gemini    high       7 6 1 6 6 1 0 0                         $0.40
    gemini    default    7 7 7 6 6 0 0 0                         $0.10

    gpt-oss   rep1       7 7 7 0 0 0 0 0
    deepseek  rep1       7 - 1 1 0 0 0 0
    gemma     rep1       7 1 7 7 7 0 0 0

    gpt-oss   rep2       7 7 1 7 7 0 0 0
    deepseek  rep2       7 7 7 0 0 0 0 0
    gemma     rep2       7 7 7 7 0 7 0 0

    gpt-oss   rep3       7 7 1 7 0 0 - 0
    deepseek  rep3       7 1 7 0 0 0 7 0
    gemma     rep3       7 7 7 7 7 7 7 -

The humans pass A, B, C, I and K. The comment above each row says what that system passes, and
counts its true passes, false passes, false fails and true fails.

An interval's ends are the 2.5% and 97.5% points of Binomial(n, agreement), divided by n.

Spearman is sum(u v) / sqrt(sum(u u) sum(v v)), for the ranks u and v less the mean rank. For the
humans, v is 3, 3, 1.5, 0.5, -0.5, -2.5, -2.5, -2.5 on validation, and sum(v v) is 39.5. On all
twelve it is 4.5, 4.5, 2, 0.5, -1, -4, -4, -4, 4.5, -4, 2, -1, and sum(v v) is 135.
"""

import unittest
from math import sqrt

from judge_lib.paper import tables
from judge_lib.paper.samples import missing_runs, read_samples
from judge_lib.scores import read_folder
from tests.support import ROOT

DOZEN = ROOT / "tests/fixtures/dozen"


def mean_and_std(*runs):
    mean = sum(runs) / 4
    return [*runs, mean, sqrt(sum((run - mean) ** 2 for run in runs) / 3)]


class EveryCell(unittest.TestCase):
    def check(self, number, expected):
        """Compare a table with its expected rows, in order, and in every one of its columns."""
        table = tables.TABLES[number](read_samples(read_folder(DOZEN)))
        self.assertEqual([row["system"] for row in table.rows], list(expected))
        keys = [key for column in table.columns[1:] for key in column.keys]
        for row in table.rows:
            for key, cell in zip(keys, expected[row["system"]], strict=True):
                self.assertAlmostEqual(row.get(key), cell, 12, f"{row['system']} {key}")
        return table

    def test_table1(self):
        # reasoning, agreement, its interval, precision, recall, F1, Spearman, cost
        expected = {
            # Passes A B C: 3, 0, 0, 5. u = 3, 3, 1.5, 0, 0, -2.5, -2.5, -2.5.
            "claude-opus-4.7": ["adaptive", 8/8, 8/8, 8/8, 3/3, 3/3, 6/6, 39 / sqrt(39 * 39.5), 4],
            # Passes A B C D: 3, 1, 0, 4. u = 3, 3, 1, 1, -2.5, -0.5, -2.5, -2.5.
            "gpt-oss-120b": ["xhigh", 7/8, 5/8, 8/8, 3/4, 3/3, 6/7, 35 / sqrt(39 * 39.5), 0.08],
            # Passes A C D: 2, 1, 1, 4.
            "majority": [None, 6/8, 3/8, 8/8, 2/3, 2/3, 4/6, None, 0.08 + 0.14 + 0.24],
            # Passes A G: 1, 1, 2, 4. u = 3.5, 0, 0, 0, 0, -3, 2.5, -3.
            "deepseek-v4-flash":
                ["default", 5/8, 2/8, 7/8, 1/2, 1/3, 2/5, 19.25 / sqrt(36.5 * 39.5), 7 * 0.02],
            # Passes A B D E: 2, 2, 1, 3. u = 3.5, 1.5, -1, 1.5, 1.5, -1, -3, -3.
            "gemini-3.1-pro": ["high", 5/8, 2/8, 7/8, 2/4, 2/3, 4/7, 31 / sqrt(39 * 39.5), 3.2],
            # Passes A C D E F: 2, 3, 1, 2. u = 2.5, -1.5, 2.5, 2.5, 0, 0, -3, -3.
            "gemma-4-31b": ["high", 4/8, 1/8, 7/8, 2/5, 2/3, 4/8, 23 / sqrt(39 * 39.5), 0.24],
        }  # fmt: skip
        self.assertIn("n = 8.", self.check(1, expected).caption)

    def test_table2(self):
        # agreement, its interval, precision, recall, F1, Spearman
        expected = {
            # Passes A G I K: 3, 1, 2, 6. u = 5, 0, 0, 0, 0, -4, 3, -4, 5, -4, 3, -4.
            "deepseek-v4-flash": [9/12, 6/12, 12/12, 3/4, 3/5, 6/9, 91 / sqrt(132 * 135)],
            # Passes A B C D I J K: 5, 2, 0, 5. u = 4, 4, 0.5, 0.5, -4, -1.5, -4, -4, 4, 0.5, 4, -4.
            "gpt-oss-120b": [10/12, 7/12, 12/12, 5/7, 5/5, 10/12, 107.25 / sqrt(131 * 135)],
            # Passes A C D E F I J L: 3, 5, 2, 2. u = 3, -3, 3, 3, -1, -1, -5, -5, 3, 3, -3, 3.
            "gemma-4-31b": [5/12, 2/12, 8/12, 3/8, 3/5, 6/13, 45 / sqrt(124 * 135)],
            # Passes A I K: 3, 0, 2, 7.
            "deepseek+gpt-oss": [10/12, 7/12, 12/12, 3/3, 3/5, 6/8, None],
            # Passes A I: 2, 0, 3, 7.
            "deepseek+gemma": [9/12, 6/12, 12/12, 2/2, 2/5, 4/7, None],
            # Passes A C D I J: 3, 2, 2, 5.
            "gpt-oss+gemma": [8/12, 5/12, 11/12, 3/5, 3/5, 6/10, None],
            # Passes A C D I J K: 4, 2, 1, 5.
            "majority": [9/12, 6/12, 12/12, 4/6, 4/5, 8/11, None],
            # Passes A I: 2, 0, 3, 7.
            "all-three-pass": [9/12, 6/12, 12/12, 2/2, 2/5, 4/7, None],
        }  # fmt: skip
        self.assertIn("n = 12.", self.check(2, expected).caption)

    def test_table3(self):
        # orig, rep1, rep2, rep3, mean, std, self-majority, self-all-3
        # Here each comment names the proofs on which each of those columns is wrong.
        expected = {
            # B C G; C; none; B G. Without B, which lacks a score: none; C.
            "deepseek-v4-flash": [*mean_and_std(5/8, 6/7, 8/8, 6/8), 7/7, 6/7],
            # D; none; C D E; C D. Without G: C D; C.
            "gpt-oss-120b": [*mean_and_std(7/8, 8/8, 5/8, 5/7), 5/7, 6/7],
            # B D E F; B D E; D F; D E F G. Without H: D E F; B D.
            "gemma-4-31b": [*mean_and_std(4/8, 5/8, 6/8, 3/7), 4/7, 5/7],
            # B D; B, where one against one fails; D; D G, where two of two pass.
            "majority": [*mean_and_std(6/8, 7/8, 7/8, 6/8), None, None],
            # B C; C, without B; C; B C, without G and H.
            "all-three-pass": [*mean_and_std(6/8, 6/7, 7/8, 4/6), None, None],
        }  # fmt: skip
        self.assertIn("n = 6 to 8 ", self.check(3, expected).caption)

    def test_table4(self):
        # mean reasoning tokens, agreement, F1, Spearman, cost
        expected = {
            # Passes A B C D E: 3, 2, 0, 3. u = 2.5, 2.5, 2.5, 0, 0, -2.5, -2.5, -2.5.
            # Its tokens are 100, 200, ..., 800.
            "default": [3600 / 8, 6/8, 6/8, 37.5 / sqrt(37.5 * 39.5), 0.8],
            # As in Table 1. Its tokens are 1,000, 2,000, ..., 7,000, and H has none recorded.
            "high": [28000 / 7, 5/8, 4/7, 31 / sqrt(39 * 39.5), 3.2],
        }  # fmt: skip
        self.check(4, expected)


class OtherScales(unittest.TestCase):
    def test_scores_are_put_out_of_seven(self):
        folder = read_folder(DOZEN)
        halved = folder._replace(instances=folder.instances._replace(max_points=[14] * 12))
        sample = read_samples(halved)["prior"]
        self.assertEqual(sample.human, {8: 3.5, 9: 0})
        self.assertEqual(sample.scores["gpt-oss-120b", "xhigh", "orig"], {8: 3.5, 9: 3})


class MissingRuns(unittest.TestCase):
    def without(self, name):
        folder = read_folder(DOZEN)
        runs = {key: run for key, run in folder.runs.items() if "_".join(key) != name}
        return read_samples(folder._replace(runs=runs))

    def test_only_the_tables_that_need_a_run_miss_it(self):
        for name, numbers in (
            ("claude-opus-4.7_adaptive_orig", [1]),
            ("gemma-4-31b_high_orig", [1, 2, 3]),
            ("gemma-4-31b_high_rep3", [3]),
            ("gemini-3.1-pro_high_orig", [1, 4]),
        ):
            missing = {n: missing_runs(self.without(name), [n]) for n in tables.TABLES}
            self.assertEqual(missing, {n: [f"the run {name}"] * (n in numbers) for n in missing})

    def test_the_majority_is_not_made_of_two_judges(self):
        rows = tables.table2(self.without("gemma-4-31b_high_orig")).rows
        self.assertEqual(
            [row["system"] for row in rows],
            ["deepseek-v4-flash", "gpt-oss-120b", "deepseek+gpt-oss"],
        )
