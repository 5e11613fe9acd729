"""The leaderboard of `rubric`, and the tables of `critique`."""

import unittest

from judge_lib.render.table import as_csv, as_text
from judge_lib.reports.leaderboards.critique import (
    Critique,
    critic_table,
    critics_screen,
    solver_by_critic_table,
)
from judge_lib.reports.leaderboards.rubric import leaderboard, rubric_screen
from judge_lib.reports.screen import screen_text
from judge_lib.reports.solvers.totals import ProofPoints


def cells(row, *keys):
    return [round(row[key], 3) if isinstance(row[key], float) else row[key] for key in keys]


def widest(table):
    return max(map(len, as_text(table).splitlines()))


def critique(proof, rating, score=0, critic="c", flawed=True, problem=None, solver="s"):
    return Critique(
        critic, proof, solver, flawed, proof == "short", score, rating, problem or proof
    )


class Leaderboard(unittest.TestCase):
    def test_points_are_the_sum_of_each_problems_mean(self):
        points = [("j", "A", "1", 7), ("j", "A", "1", 3), ("j", "A", "2", 12), ("j", "A", "2", 0)]
        [row] = leaderboard(points, {"1": 7, "2": 14}).rows
        keys = ("proof_points", "points_at_most", "max_points", "problem_1", "problem_2", "n")
        self.assertEqual(cells(row, *keys), [11, 11, 21, 5, 6, 4])
        self.assertEqual(cells(row, "ci_low", "ci_high"), [0, 21])

    def test_a_solver_gains_nothing_from_proofs_that_cannot_be_graded(self):
        maxima = {str(number): 7 for number in range(12)}
        points = [("j", "gamer", p, score) for p in maxima for score in (7, None, None, None)]
        points += [("j", "honest", p, score) for p in maxima for score in (7, 7, 0, 0)]
        table = leaderboard(points, maxima)
        keys = ("solver", "proof_points", "points_at_most", "max_points", "ungraded")
        self.assertEqual(
            [cells(row, *keys) for row in table.rows],
            [["honest", 42, 42, 84, 0], ["gamer", 21, 84, 84, 36]],
        )
        self.assertEqual(table.rows[1]["ci_high"], 84)
        self.assertRegex(as_text(table), r"gamer +21.0 +84.0 +84 ")

    def test_a_missing_problem_earns_nothing_out_of_its_full_marks(self):
        table = leaderboard([("j", "A", "1", 5)], {"1": 7, "2": 14})
        keys = ("proof_points", "points_at_most", "max_points", "missing", "ungraded", "ci_low")
        self.assertEqual(cells(table.rows[0], *keys), [5, 19, 21, 1, 0, None])
        self.assertIn("missing", as_text(table).splitlines()[4])

    def test_missing_problems_are_shown_however_many_there_are(self):
        points = [("deepseek-v4-flash", "gpt-oss-120b@high", "0", 5)]
        for count in (6, 20, 30):
            table = leaderboard(points, {str(number): 7 for number in range(count)})
            self.assertRegex(as_text(table), rf"Missing.*\n.*\n.* {count - 1}\b")
            self.assertNotIn("Ungraded", as_text(table))
            self.assertIn(f"problem_{count - 1},missing,n,ungraded", as_csv(table))

    def screen(self, *points):
        return rubric_screen([ProofPoints(*each) for each in points], {"1": 7, "2": 7})

    def test_six_solvers_fit_the_screen_with_a_column_for_each_problem(self):
        report = self.screen(*(("j", f"s{n}", p, n) for n in range(6) for p in "1122"))
        lines = screen_text(report).splitlines()
        self.assertLessEqual(len(lines), 30)
        self.assertRegex(lines[3], r"^Solver +Points +Out of +P1 +P2")
        self.assertIn("gives s5 the most points, 10.0 of 14; no human grades", report.findings[0])
        self.assertIn("or significance test", report.findings[0])

    def test_a_lead_that_gaps_could_overturn_is_qualified(self):
        report = self.screen(("j", "A", "1", 5), ("j", "A", "2", 5), ("j", "B", "1", 7))
        self.assertIn("B could catch up", report.findings[1])

    def test_judges_that_disagree_name_no_single_leader(self):
        points = [("j", "A", "1", 7), ("j", "B", "1", 0), ("k", "A", "1", 0), ("k", "B", "1", 5)]
        self.assertIn("the most points: A by j; B by k", self.screen(*points).findings[0])

    def test_welchs_interval_uses_students_t(self):
        # The mean is 12 and its standard error 1 / sqrt(3); t with 2 degrees of freedom is 4.303.
        [row] = leaderboard([("j", "A", "1", score) for score in (11, 12, 13)], {"1": 20}).rows
        self.assertEqual(cells(row, "ci_low", "ci_high"), [9.516, 14.484])

    def test_many_problems_fit_a_terminal_and_stay_in_the_file(self):
        maxima = {f"problem-{number}": 7 for number in range(20)}
        points = [("deepseek-v4-flash", "gpt-oss-120b@high", p, None) for p in maxima]
        table = leaderboard(points, maxima)
        self.assertLessEqual(widest(table), 100)
        self.assertIn("problem_problem-19", as_csv(table))


class Critics(unittest.TestCase):
    def row(self, *critiques):
        [row] = critic_table(critiques, "rater").rows
        return row

    def test_a_flaw_is_found_from_a_rating_of_three(self):
        found = [self.row(critique("a", rating))["found_rate"] for rating in (1, 2, 3, 4)]
        self.assertEqual(found, [0, 0, 1, 1])
        self.assertEqual(self.row(critique("a", 2))["found_low"], 0)

    def test_a_proofs_samples_are_averaged_first(self):
        row = self.row(
            *(critique("a", 4), critique("a", 4), critique("a", 1, score=6), critique("short", 2)),
            *(critique("right", None, score, flawed=False) for score in (5, 6)),
        )
        keys = ("n", "mean_rating", "found_rate", "found_rate_full_keys", "short_keys")
        self.assertEqual(cells(row, *keys), [2, 2.5, 0.333, 0.667, 1])
        keys = ("passed_flawed", "rejected_correct", "n_correct", "unscored")
        self.assertEqual(cells(row, *keys), [0.167, 0.5, 1, 0])

    def test_a_critic_gains_nothing_from_critiques_that_are_not_scored(self):
        honest = [critique(name, 4, critic="honest") for name in "ab"]
        honest += [critique(name, 2, critic="honest") for name in "cd"]
        gamer = [critique("a", 4), critique("b", None), critique("c", None, None)]
        gamer += [critique("d", None, None), critique("right", None, None, flawed=False)]
        table = critic_table(gamer + honest, "rater")
        keys = ("critic", "n", "mean_rating", "found_rate", "passed_flawed", "rejected_correct")
        self.assertEqual(
            [cells(row, *keys, "unscored") for row in table.rows],
            [["honest", 4, 3, 0.5, 0, None, 0], ["c", 4, 1.75, 0.25, 0.5, 1, 4]],
        )
        self.assertEqual(cells(table.rows[1], "found_high", "rating_high"), [1, 4])

    def test_the_files_columns_never_vary(self):
        plain = critic_table([critique("a", 4)], "rater")
        full = critic_table([critique("short", 4), critique("a", None)], "rater")
        self.assertEqual(as_csv(plain).splitlines()[0], as_csv(full).splitlines()[0])
        self.assertIn("unscored,short_keys,found_rate_full_keys", as_csv(plain))
        self.assertNotIn("Unscored", as_text(plain))

    def test_there_is_no_mean_without_any_rating(self):
        row = self.row(critique("a", None))
        self.assertEqual(cells(row, "n", "mean_rating", "found_low"), [0, None, None])

    def test_proofs_of_few_problems_give_a_wider_interval(self):
        def width(problems):
            row = self.row(*(critique(str(n), 4, problem=f"p{n % problems}") for n in range(40)))
            return row["found_high"] - row["found_low"]

        self.assertGreater(width(4), 3 * width(40))

    def test_own_proofs_are_matched_by_model_name(self):
        critiques = [
            critique("a", 1, 7, critic="o4-mini@low", solver="openai/o4-mini--high"),
            critique("b", 4, 0, critic="o4-mini@low", solver="other"),
        ]
        rows = solver_by_critic_table(critiques).rows
        self.assertEqual(
            [cells(row, "own", "passed_flawed") for row in rows], [[True, 1], [False, 0]]
        )

    def test_the_best_critics_false_fails_are_stated_beside_its_lead(self):
        critiques = [critique("a", 4), critique("right", None, flawed=False)]
        report = critics_screen([*critiques, critique("a", 2, critic="other")], "rater")
        self.assertIn("c has the highest mean rating, 4.00 of 4", report.findings[0])
        self.assertIn("fails 100.0% of the correct proofs", report.findings[1])
        self.assertIn("not tested for significance", report.findings[2])

    def test_tied_or_unrated_critics_have_no_single_leader(self):
        for rating, words in ((3, "x and y share the highest"), (None, "not ranked")):
            critiques = [critique("a", rating, critic=name) for name in "xy"]
            self.assertIn(words, critics_screen(critiques, "rater").findings[0])

    def test_the_tables_fit_a_terminal(self):
        names = {"critic": "deepseek-v4-flash@high", "solver": "google/gemini-2.5-pro-preview"}
        critiques = [critique("short", 4, **names), critique("a", None, None, **names)]
        self.assertLessEqual(widest(critic_table(critiques, "gemini-3.1-pro-preview")), 100)
        self.assertLessEqual(widest(solver_by_critic_table(critiques)), 100)
