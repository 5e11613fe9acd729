"""The figures on solvers, and what the report says of them."""

import random
import unittest
from dataclasses import replace

from judge_lib.render.table import as_text
from judge_lib.reports.solvers.pairs import compare_solvers
from judge_lib.reports.solvers.samples import solvers_of
from judge_lib.reports.solvers.screen import solver_section
from judge_lib.reports.study.systems import panel
from tests.reports.solvers.studies import equal_solvers, one_draw, study_of_rows

_VOTES = {"P": True, "F": False, "-": None}


def solver(name, judge, human="", samples=1, first=0):
    """Rows from strings of P for pass, F for fail, and - for no verdict."""
    verdicts = zip(judge, human.ljust(len(judge), "-"), strict=True)
    return [
        (name, f"p{first + n // samples}", _VOTES[vote], _VOTES[grade])
        for n, (vote, grade) in enumerate(verdicts)
    ]


def graded(name, verdicts, **layout):
    return solver(name, verdicts, verdicts, **layout)


def section(rows, random_grades=False):
    drawn = {n for n, row in enumerate(rows) if random_grades and row[3] is not None}
    return solver_section(study_of_rows(rows), one_draw(len(rows), drawn))


def rows_of(study, drawn=(), **options):
    found = solver_section(study, one_draw(len(study.ids), drawn), **options)
    return list(found.json["solvers"].values())


def cells(row, *keys):
    return [round(row[key], 3) if isinstance(row[key], float) else row[key] for key in keys]


def said(found):
    return " ".join(found.findings)


class JudgesRates(unittest.TestCase):
    def test_undecided_proofs_earn_nothing_and_leave_the_lead_open(self):
        found = section(solver("A", "PPFF" * 12, samples=4) + solver("B", "P---" * 12, samples=4))
        keys = ("n", "undecided", "pass_rate", "pass_rate_at_most", "ci_high", "true_rate")
        self.assertEqual(cells(found.json["solvers"]["B"], *keys), [48, 36, 0.25, 1, 1, None])
        [pair] = found.json["solver_pairs"]
        self.assertEqual(cells(pair, "a", "difference", "differs"), ["B", -0.25, False])
        self.assertTrue(pair["ci_low"] < -0.25 and pair["ci_high"] > 0.5)
        self.assertRegex(
            said(found), r"50.0% and 25.0% .* between -[56]\d.\d and \+[34]\d.\d points"
        )
        self.assertIn("Undecided proofs could overturn their order", said(found))
        self.assertRegex(as_text(found.screen[0]), r"B +48 +12 +0.250 +1.000 +36")

    def test_no_difference_is_real_without_human_grades(self):
        found = section(solver("A", "P" * 100) + solver("B", "F" * 99 + "-"))
        self.assertEqual(cells(found.json["solver_pairs"][0], "differs", "p"), [False, None])
        self.assertIn("These are the judge's rates", said(found))
        self.assertIn("spotcheck", said(found))
        self.assertNotIn("overturn", said(found))

    def test_solvers_are_paired_on_the_problems_that_both_tried(self):
        rows = graded("A", "F" * 10) + graded("B", "P" * 8 + "FF") + graded("B", "P" * 9, first=50)
        [pair] = section(rows).json["solver_pairs"]
        self.assertEqual(
            cells(pair, "a", "problems", "difference", "differs"), ["B", 10, 0.8, True]
        )
        self.assertIn("on the 10 problems that both tried", said(section(rows)))
        apart = section(graded("A", "FF") + graded("B", "PP", first=50))
        self.assertEqual(apart.json["solver_pairs"], [])
        self.assertIn("no problem in common", said(apart))

    def test_more_samples_of_easy_problems_are_no_real_lead(self):
        rows = graded("A", "P" * 30 + "F" * 30) + graded("B", "P" * 270, samples=9)
        rows += graded("B", "F" * 30, first=30)
        for own in (rows, [(*row[:3], None) for row in rows]):
            [pair] = section(own).json["solver_pairs"]
            self.assertEqual(cells(pair, "difference", "differs"), [0.4, False])
            self.assertTrue(pair["ci_low"] < 0 and pair["ci_high"] > 0.4)

    def test_equal_rates_are_not_called_a_tie(self):
        self.assertIn(
            "B and A are not shown to differ", said(section(graded("A", "PF") + graded("B", "FP")))
        )

    def test_proofs_without_a_solver_are_counted_and_not_compared(self):
        found = section(graded("A", "PP") + graded("", "FF"))
        self.assertEqual(list(found.json["solvers"]), ["A", "(none)"])
        self.assertEqual(found.json["solver_pairs"], [])
        self.assertNotIn("in common", said(found))

    def test_one_problem_shows_no_difference(self):
        rows = graded("A", "P" * 50, samples=50) + graded("B", "F" * 50, samples=50)
        [pair] = section(rows).json["solver_pairs"]
        self.assertEqual(cells(pair, "difference", "ci_low", "differs"), [-1, None, False])

    def test_without_problem_ids_solvers_are_compared_unpaired(self):
        rows = graded("A", "P" * 56 + "F" * 14) + graded("B", "P" * 48 + "F" * 32)
        found = section([(name, "", *votes) for name, _, *votes in rows])
        # This is the first example of Newcombe (1998), whose interval is 0.0524 to 0.3339.
        keys = ("difference", "ci_low", "ci_high", "differs")
        self.assertEqual(cells(found.json["solver_pairs"][0], *keys), [-0.2, -0.334, -0.052, True])
        self.assertEqual(found.json["solvers"]["A"]["pass_at_k"], {})

    def test_every_repeat_counts_and_an_unscored_one_earns_nothing(self):
        study = study_of_rows(solver("A", "PPF"))
        [first] = study.systems
        repeated = replace(first, repeats=[replace(first, votes=[None, False, False])])
        [row] = rows_of(replace(study, systems=[repeated]))
        self.assertEqual(cells(row, "pass_rate", "pass_rate_at_most"), [0.333, 0.5])

    def test_each_solver_is_judged_by_a_system_that_was_given_its_proofs(self):
        study = study_of_rows(solver("A", "PP") + solver("B", "PF"))
        [judge] = study.systems
        systems = [
            replace(judge, name="one", given=[True, True, False, False]),
            replace(judge, name="two", given=[False, False, True, True]),
        ]
        rows = rows_of(replace(study, systems=systems))
        self.assertEqual([cells(r, "judge", "pass_rate") for r in rows], [["one", 1], ["two", 0.5]])

    def test_the_errors_caption_counts_the_solvers_that_wait_for_all(self):
        rows = [*solver("A", "PP", "FF"), *solver("B", "PP", "PF"), *solver("C", "PF", "PF")]
        [table] = [each for each in section(rows).screen if each.name == "solver_errors"]
        self.assertIn("An error is shown for 2 of 3 solvers.", table.caption)

    def test_pass_at_k_goes_up_to_the_fewest_samples(self):
        found = section(solver("A", "PFF" + "F-F", "FFF" + "FPP", samples=3))
        row = found.json["solvers"]["A"]
        self.assertEqual(row["false_fail"], 1)  # An undecided proof was not failed.
        self.assertEqual(cells(row["pass_at_k"], 1, 2, 3), [0.167, 0.333, 0.5])
        self.assertEqual(cells(row["true_pass_at_k"], 1, 2, 3), [0.333, 0.5, 0.5])
        self.assertIn(
            "pass@3 of A is 50.0% in truth, and 50.0% by the judge, or up to 100.0% if the",
            said(found),
        )

    def test_pass_at_k_is_the_mean_of_the_runs_figures(self):
        study = study_of_rows(solver("A", "PF", samples=2))
        [first] = study.systems
        repeated = replace(first, repeats=[replace(first, votes=[False, False])])
        [row] = rows_of(replace(study, systems=[repeated]))
        self.assertEqual(row["pass_at_k"], {1: 0.25, 2: 0.5})

    def test_one_problem_with_one_sample_is_left_out_of_pass_at_k_and_counted(self):
        found = section(solver("A", "PFFF" + "FFFF" + "P", samples=4))
        row = found.json["solvers"]["A"]
        self.assertEqual(
            (row["pass_at_k"][4], row["pass_at_k_problems"]), (0.5, {1: 3, 2: 2, 4: 2})
        )
        self.assertIn("pass@4 of A is 50.0% by the judge, on 2 of its 3 problems", said(found))

    def test_pass_at_k_is_compared_only_on_shared_problems(self):
        rows = solver("A", "FF" + "PP" * 3, samples=2) + solver("C", "PF")
        found = section(rows + solver("B", "PFF", samples=3))
        [table] = [table for table in found.screen if table.name == "pass_at_k_compared"]
        figures = [cells(row, "solver", "k", "problems", "pass_at_k") for row in table.rows]
        self.assertEqual(figures, [["A", 2, 1, 0], ["B", 2, 1, 0.667]])
        self.assertIn("There is none for C", said(found))
        apart = section(rows + solver("B", "PFF", samples=3, first=9))
        self.assertIn("it cannot compare them", said(apart))

    def test_a_pair_shows_its_two_rates_on_the_shared_problems(self):
        rows = solver("v1", "PFFF") + solver("v1", "PPP", first=9) + solver("v2", "PPFF")
        found = section(rows)
        self.assertEqual(list(found.json["solvers"]), ["v1", "v2"])
        self.assertIn("v2 and v1 are not shown to differ. The judge gives them 50.0%", said(found))
        self.assertIn("and 25.0% on the 4 problems that both tried", said(found))


class TrueRates(unittest.TestCase):
    def test_a_random_sample_corrects_the_judges_rate(self):
        rows = [("A", "p", True, None)] * 60 + [("A", "p", False, None)] * 20
        rows += solver("A", "P" * 15 + "F" * 5, "P" * 9 + "F" * 11)
        found = section(rows, random_grades=True)
        keys = ("pass_rate", "true_rate", "judge_error", "graded", "false_pass", "false_fail")
        self.assertEqual(cells(found.json["solvers"]["A"], *keys), [0.75, 0.45, 0.3, 20, 6, 0])
        self.assertRegex(found.findings[0], r"^The true pass rate of A is between .* is 45.0%")
        self.assertIn("rate is too high for A: its error is between +", said(found))
        self.assertRegex(said(found), r"About \d\d more grades for A would halve its interval:")

    def test_grades_picked_by_hand_are_not_extrapolated(self):
        found = section(solver("A", "P" * 10, "FFF"))
        keys = ("pass_rate", "corrected_rate", "false_pass", "true_rate", "false_pass_rate")
        self.assertEqual(cells(found.json["solvers"]["A"], *keys), [1, 0.7, 3, None, None])
        self.assertIn("picked by hand", said(found))

    def test_picked_grades_beside_a_random_sample_count_for_themselves(self):
        study = study_of_rows(solver("A", "P" * 100, "F" * 20 + "P" * 10))
        [row] = rows_of(study, range(20, 30))
        self.assertEqual(row["true_rate"], 0.8)

    def test_a_group_without_grades_keeps_the_judges_verdict(self):
        for rest, expected in (("P", 0.75), ("F", 0.375), ("-", 0.375)):
            found = section(solver("A", "P" * 8 + rest * 8, "PPPF"), random_grades=True)
            self.assertEqual(cells(found.json["solvers"]["A"], "true_rate"), [expected])

    def test_a_panels_proofs_are_grouped_by_where_they_failed(self):
        study = study_of_rows(solver("A", "F" * 8 + "P" * 12, "FFFF----P-------P"))
        [first] = study.systems
        second = replace(first, name="k", votes=[None] * 8 + [False] * 8 + [True] * 4)
        study = replace(study, systems=[first, panel("both", [first, second], 2, replay=False)])
        [row] = rows_of(study, range(20), judge="both")
        self.assertEqual(cells(row, "judge", "pass_rate", "true_rate"), ["both", 0.2, 0.6])

    def test_the_true_difference_can_reverse_the_judges(self):
        rows = solver("A", "PPPP" * 40, "PFF-" * 40, 4) + solver("B", "PPFF" * 40, "P-P-" * 40, 4)
        found = section(rows, random_grades=True)
        [pair] = found.json["solver_pairs"]
        keys = ("judge_difference", "difference", "differs")
        self.assertEqual(cells(pair, *keys), [-0.5, 0.667, True])
        self.assertEqual(list(found.json["solvers"]), ["B", "A"])
        self.assertRegex(said(found), r"B is better than A. .* estimated at 100.0% and 33.3%")

    def test_true_rates_are_called_estimates_unless_every_proof_is_graded(self):
        for grades, words in (("PPFF", "are 100.0% and"), ("PPF", "are estimated at")):
            found = section(graded("A", "PPPP") + solver("B", "PPFF", grades), random_grades=True)
            self.assertIn(f"Their true rates {words}", said(found))

    def test_one_problem_gives_no_interval_to_halve(self):
        found = section(graded("A", "PPPP", samples=4) + graded("B", "FFFF", samples=4), True)
        self.assertIn("One problem cannot show a difference", said(found))
        self.assertNotIn("halve", said(found))

    def test_few_grades_leave_a_difference_open(self):
        rows = solver("A", "P" * 200, "PP") + solver("B", "F" * 200, "FP")
        self.assertFalse(section(rows, random_grades=True).json["solver_pairs"][0]["differs"])

    def test_grades_on_a_problem_with_many_samples_say_little_of_the_other_problems(self):
        def reach(samples):
            rows = graded("A", "F" * 100) + solver("B", "P" * 100, "PP")
            rows += solver("B", "P" * 300, "P" * 30, samples=samples)
            [pair] = section(rows, random_grades=True).json["solver_pairs"]
            return pair["difference"] - pair["ci_low"]

        self.assertGreater(reach(300), 1.5 * reach(3))

    def test_the_variation_between_problems_is_that_of_the_human_grades(self):
        def reach(human):
            rows = solver("A", "F" * 80, human, 8) + solver("B", "F" * 80, "F" * 80, 8)
            [pair] = section(rows).json["solver_pairs"]
            return pair["ci_high"] - pair["ci_low"]

        self.assertGreater(reach(("P" * 8 + "F" * 8) * 5), 1.5 * reach("PF" * 40))

    def test_the_surest_difference_in_false_passes_is_the_one_reported(self):
        passes = {"A": 20, "B": 2, "C": 21, "D": 39}
        rows = [r for s, n in passes.items() for r in solver(s, "P" * n + "F" * (40 - n), "F" * 40)]
        self.assertIn("by D fool the judge more often than those by B", said(section(rows)))

    def test_pairs_get_holms_correction_and_intervals_that_agree(self):
        two = graded("A", "F" * 40) + graded("B", "P" * 6 + "F" * 34)
        [alone] = section(two).json["solver_pairs"]
        self.assertTrue(alone["differs"] and alone["ci_low"] > 0)
        more = [row for name in "CDE" for row in graded(name, "F" * 40)]
        pair = section(two + more).json["solver_pairs"][0]
        self.assertAlmostEqual(pair["holm_p"], 10 * alone["p"])
        self.assertTrue(not pair["differs"] and pair["ci_low"] < 0)

    def test_many_checkpoints_are_compared_with_the_one_before(self):
        rows = [row for step in range(1, 14) for row in graded(f"step-{step}", "PF")]
        pairs = [(pair["a"], pair["b"]) for pair in section(rows).json["solver_pairs"]]
        self.assertEqual(pairs, [(f"step-{n + 1}", f"step-{n}") for n in range(1, 13)])

    def test_equal_solvers_seldom_differ(self):
        generator = random.Random(3)
        for samples, rate, grades in (((1, 16), 0.05, None), ((4, 4), 0.3, 30)):
            trials = (equal_solvers(generator, 20, samples, rate, grades) for _ in range(100))
            pairs = (compare_solvers(solvers_of(*trial))[0] for trial in trials)
            self.assertLessEqual(sum(pair.differs for pair in pairs), 5)

    def test_false_passes_are_compared_across_solvers(self):
        wrong = "F" * 40 + "P" * 10
        rows = solver("A", "P" * 4 + "F" * 46, wrong) + solver("B", "P" * 24 + "F" * 26, wrong)
        self.assertIn(
            "by B fool the judge more often than those by A: 60.0% of 40, against 10.0% of 40",
            said(section(rows)),
        )

    def test_undecided_proofs_do_not_make_a_solver_look_harder_to_pass(self):
        rows = solver("A", "-" * 40, "F" * 40) + solver("B", "P" * 24 + "F" * 16, "F" * 40)
        self.assertNotIn("fool the judge", said(section(rows)))

    def test_every_table_fits_a_terminal(self):
        rows = solver("gemini-2.5-flash-04-17", "PF-P" * 9, "PFFF", 4)
        rows += solver("gemini-2.5-pro-03-25", "PF-P" * 9, "PFPF", 4)
        rows += solver("deepseek-v4-flash@high", "PF-P" * 9, samples=4)
        found = section(rows, random_grades=True)
        for table in found.screen + found.detail:
            self.assertLessEqual(max(map(len, as_text(table).splitlines())), 100, table.name)
