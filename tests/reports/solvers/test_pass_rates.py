"""The figures on solvers, and what the report says of them."""

import random
import unittest
from dataclasses import replace

from judge_lib.render.table import as_text
from judge_lib.reports.screen import screen_text
from judge_lib.reports.solvers.pairs import compare_solvers
from judge_lib.reports.solvers.samples import solvers_of
from judge_lib.reports.solvers.screen import solver_screen
from judge_lib.reports.study.systems import panel
from tests.reports.solvers.studies import equal_solvers, spot_check_of, study_of_rows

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


def screen(rows, random_grades=False):
    sampled = {n for n, row in enumerate(rows) if random_grades and row[3] is not None}
    return solver_screen(study_of_rows(rows), spot_check_of(len(rows), sampled))


def rows_of(study, sampled=(), **options):
    found = solver_screen(study, spot_check_of(len(study.ids), sampled), **options)
    return list(found.json["solvers"].values())


def cells(row, *keys):
    return [round(row[key], 3) if isinstance(row[key], float) else row[key] for key in keys]


def said(found):
    return " ".join([*found.findings, *found.warnings])


class JudgesRates(unittest.TestCase):
    def test_undecided_proofs_earn_nothing_and_leave_the_lead_open(self):
        found = screen(solver("A", "PPFF" * 12, samples=4) + solver("B", "P---" * 12, samples=4))
        keys = ("n", "undecided", "pass_rate", "pass_rate_at_most", "ci_high", "true_rate")
        self.assertEqual(cells(found.json["solvers"]["B"], *keys), [48, 36, 0.25, 1, 1, None])
        [pair] = found.json["solver_pairs"]
        self.assertEqual(cells(pair, "a", "difference", "differs"), ["B", -0.25, False])
        self.assertTrue(pair["ci_low"] < -0.25 and pair["ci_high"] > 0.5)
        self.assertRegex(said(found), r"not significantly different: 25.0 points \[-[56]")
        self.assertIn("Undecided proofs could reverse their order", said(found))
        self.assertRegex(screen_text(found), r"B +48 +12 +25.0 \[\d+, 100\] +100.0 +36")

    def test_without_human_grades_a_lead_is_the_judges_and_unconfirmed(self):
        found = screen(solver("A", "P" * 100) + solver("B", "F" * 99 + "-"))
        self.assertEqual(cells(found.json["solver_pairs"][0], "differs", "p"), [False, None])
        self.assertRegex(found.findings[0], r"^By the judge, A is ahead of B, .*; no human grades")
        self.assertIn("spotcheck", said(found))
        self.assertNotRegex(said(found), "significant|reverse")

    def test_solvers_are_paired_on_the_problems_that_both_tried(self):
        rows = graded("A", "F" * 10) + graded("B", "P" * 8 + "FF") + graded("B", "P" * 9, first=50)
        [pair] = screen(rows).json["solver_pairs"]
        self.assertEqual(
            cells(pair, "a", "problems", "difference", "differs"), ["B", 10, 0.8, True]
        )
        self.assertIn("(80.0% against 0.0%), B is significantly ahead", said(screen(rows)))
        apart = screen(graded("A", "FF") + graded("B", "PP", first=50))
        self.assertEqual(apart.json["solver_pairs"], [])
        self.assertNotRegex(said(apart), "ahead|different")

    def test_more_samples_of_easy_problems_are_no_real_lead(self):
        rows = graded("A", "P" * 30 + "F" * 30) + graded("B", "P" * 270, samples=9)
        rows += graded("B", "F" * 30, first=30)
        for own in (rows, [(*row[:3], None) for row in rows]):
            [pair] = screen(own).json["solver_pairs"]
            self.assertEqual(cells(pair, "difference", "differs"), [0.4, False])
            self.assertTrue(pair["ci_low"] < 0 and pair["ci_high"] > 0.4)

    def test_equal_rates_are_not_called_a_tie(self):
        self.assertIn(
            "B and A are not significantly different",
            said(screen(graded("A", "PF") + graded("B", "FP"))),
        )

    def test_proofs_without_a_solver_are_counted_and_not_compared(self):
        found = screen(graded("A", "PP") + graded("", "FF"))
        self.assertEqual(list(found.json["solvers"]), ["A", "(none)"])
        self.assertEqual(found.json["solver_pairs"], [])
        self.assertIn("human pass rate of A is 100.0%", found.findings[0])

    def test_steps_are_compared_within_one_solver(self):
        rows = graded("eval", "PF") + graded("policy", "F" * 30) + graded("policy", "P" * 30)
        study = study_of_rows(rows + graded("policy", "FF"))
        steps = ["1"] * 32 + ["2"] * 30 + [""] * 2
        found = solver_screen(replace(study, labels={**study.labels, "step": steps}), by="step")
        self.assertIn("higher in policy, step 2 than in policy, step 1", found.findings[0])

    def test_one_problem_shows_no_difference(self):
        rows = graded("A", "P" * 50, samples=50) + graded("B", "F" * 50, samples=50)
        [pair] = screen(rows).json["solver_pairs"]
        self.assertEqual(cells(pair, "difference", "ci_low", "differs"), [-1, None, False])

    def test_without_problem_ids_solvers_are_compared_unpaired(self):
        rows = graded("A", "P" * 56 + "F" * 14) + graded("B", "P" * 48 + "F" * 32)
        found = screen([(name, "", *votes) for name, _, *votes in rows])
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

    def test_pass_at_k_goes_up_to_the_fewest_samples(self):
        found = screen(solver("A", "PFF" + "F-F", "FFF" + "FPP", samples=3))
        row = found.json["solvers"]["A"]
        self.assertEqual(row["false_fail"], 1)  # An undecided proof was not failed.
        self.assertEqual(cells(row["pass_at_k"], 1, 2, 3), [0.167, 0.333, 0.5])
        self.assertEqual(cells(row["true_pass_at_k"], 1, 2, 3), [0.333, 0.5, 0.5])

    def test_pass_at_k_is_the_mean_of_the_runs_figures(self):
        study = study_of_rows(solver("A", "PF", samples=2))
        [first] = study.systems
        repeated = replace(first, repeats=[replace(first, votes=[False, False])])
        [row] = rows_of(replace(study, systems=[repeated]))
        self.assertEqual(row["pass_at_k"], {1: 0.25, 2: 0.5})

    def test_one_problem_with_one_sample_is_left_out_of_pass_at_k_and_counted(self):
        found = screen(solver("A", "PFFF" + "FFFF" + "P", samples=4))
        row = found.json["solvers"]["A"]
        self.assertEqual(
            (row["pass_at_k"][4], row["pass_at_k_problems"]), (0.5, {1: 3, 2: 2, 4: 2})
        )
        self.assertRegex(screen_text(found, everything=True), r"A +4 +8 +2 +3 +50.0")

    def test_a_pair_is_ordered_by_its_rates_on_the_shared_problems(self):
        rows = solver("v1", "PFFF") + solver("v1", "PPP", first=9) + solver("v2", "PPFF")
        found = screen(rows)
        self.assertEqual(list(found.json["solvers"]), ["v1", "v2"])
        self.assertIn(
            "(50.0% against 25.0%), v2 and v1 are not significantly different: 25.0", said(found)
        )


class HumanRates(unittest.TestCase):
    def test_a_random_sample_corrects_the_judges_rate(self):
        rows = solver("A", "P" * 60 + "F" * 20, first=20)
        rows += solver("A", "P" * 15 + "F" * 5, "P" * 9 + "F" * 11)
        found = screen(rows, random_grades=True)
        keys = ("pass_rate", "true_rate", "judge_error", "graded", "false_pass", "false_fail")
        self.assertEqual(cells(found.json["solvers"]["A"], *keys), [0.75, 0.45, 0.3, 20, 6, 0])
        self.assertIn("human pass rate of A is estimated at 45.0% [", found.findings[0])
        self.assertIn("pass rate is significantly too high: +30.0 points [+", said(found))

    def test_grades_picked_by_hand_are_not_extrapolated(self):
        found = screen(solver("A", "P" * 10, "FFF"))
        keys = ("pass_rate", "corrected_rate", "false_pass", "true_rate", "false_pass_rate")
        self.assertEqual(cells(found.json["solvers"]["A"], *keys), [1, 0.7, 3, None, None])
        self.assertIn("not extrapolated", said(found))

    def test_picked_grades_beside_a_random_sample_count_for_themselves(self):
        study = study_of_rows(solver("A", "P" * 100, "F" * 20 + "P" * 10))
        [row] = rows_of(study, range(20, 30))
        self.assertEqual(row["true_rate"], 0.8)

    def test_a_group_without_grades_keeps_the_judges_verdict(self):
        for rest, expected in (("P", 0.75), ("F", 0.375), ("-", 0.375)):
            found = screen(solver("A", "P" * 8 + rest * 8, "PPPF"), random_grades=True)
            self.assertEqual(cells(found.json["solvers"]["A"], "true_rate"), [expected])

    def test_a_panels_proofs_are_grouped_by_where_they_failed(self):
        study = study_of_rows(solver("A", "F" * 8 + "P" * 12, "FFFF----P-------P"))
        [first] = study.systems
        second = replace(first, name="k", votes=[None] * 8 + [False] * 8 + [True] * 4)
        study = replace(study, systems=[first, panel("both", [first, second], 2, simulated=False)])
        [row] = rows_of(study, range(20), judge="both")
        self.assertEqual(cells(row, "judge", "pass_rate", "true_rate"), ["both", 0.2, 0.6])

    def test_the_human_difference_can_reverse_the_judges(self):
        rows = solver("A", "PPPP" * 40, "PFF-" * 40, 4) + solver("B", "PPFF" * 40, "P-P-" * 40, 4)
        found = screen(rows, random_grades=True)
        [pair] = found.json["solver_pairs"]
        keys = ("judge_difference", "difference", "differs")
        self.assertEqual(cells(pair, *keys), [-0.5, 0.667, True])
        self.assertEqual(list(found.json["solvers"]), ["B", "A"])
        self.assertRegex(said(found), "B is significantly ahead of A, by 66.7 points")

    def test_a_human_rate_is_called_an_estimate_unless_every_proof_is_graded(self):
        for grades, words in (("PPFF", "is 50.0%"), ("PPF", "is estimated at 50.0%")):
            found = screen(solver("B", "PPFF", grades), random_grades=True)
            self.assertIn(f"The human pass rate of B {words}", found.findings[0])

    def test_the_screens_interval_covers_new_problems_and_the_json_keeps_the_exact_one(self):
        [row] = screen(graded("A", "P" * 81 + "F" * 182)).json["solvers"].values()
        self.assertEqual(cells(row, "true_low", "true_high"), [0.308, 0.308])
        self.assertEqual([round(row[key], 2) for key in ("human_low", "human_high")], [0.25, 0.37])

    def test_a_rows_judge_rate_covers_the_same_proofs_as_its_human_rate(self):
        study = study_of_rows(solver("A", "F" * 10, "FFF") + solver("A", "P" * 30, first=10))
        found = solver_screen(study, spot_check_of(10, range(3)))
        self.assertEqual(cells(found.json["solvers"]["A"], "n", "pass_rate"), [40, 0.75])
        self.assertRegex(screen_text(found), r"A +10 +3 +0.0 \[0, \d+\] +0.0 +\+0.0 ")

    def test_the_overall_agreement_weights_each_grade_by_the_proofs_it_represents(self):
        study = study_of_rows(solver("A", "P" * 90, "PPP") + solver("B", "P" * 10, "F" * 10))
        grades = spot_check_of(100, [0, 1, 2, *range(90, 100)])
        grades = replace(grades, strata={row: row < 90 for row in range(100)})
        self.assertIn(
            "agrees with the humans on an estimated 90.0%", said(solver_screen(study, grades))
        )

    def test_one_problem_gives_no_significance_test(self):
        found = screen(graded("A", "PPPP", samples=4) + graded("B", "FFFF", samples=4), True)
        self.assertIn("one problem is too few", said(found))

    def test_few_grades_leave_a_difference_open(self):
        rows = solver("A", "P" * 200, "PP") + solver("B", "F" * 200, "FP")
        self.assertFalse(screen(rows, random_grades=True).json["solver_pairs"][0]["differs"])

    def test_grades_on_a_problem_with_many_samples_say_little_of_the_other_problems(self):
        def margin(samples):
            rows = graded("A", "F" * 100) + solver("B", "P" * 100, "PP")
            rows += solver("B", "P" * 300, "P" * 30, samples=samples)
            [pair] = screen(rows, random_grades=True).json["solver_pairs"]
            return pair["difference"] - pair["ci_low"]

        self.assertGreater(margin(300), 1.5 * margin(3))

    def test_the_variation_between_problems_is_that_of_the_human_grades(self):
        def margin(human):
            rows = solver("A", "F" * 80, human, 8) + solver("B", "F" * 80, "F" * 80, 8)
            [pair] = screen(rows).json["solver_pairs"]
            return pair["ci_high"] - pair["ci_low"]

        self.assertGreater(margin(("P" * 8 + "F" * 8) * 5), 1.5 * margin("PF" * 40))

    def test_the_most_significant_difference_in_false_passes_is_the_one_reported(self):
        passes = {"A": 20, "B": 2, "C": 21, "D": 39}
        rows = [r for s, n in passes.items() for r in solver(s, "P" * n + "F" * (40 - n), "F" * 40)]
        self.assertRegex(said(screen(rows)), "wrong proofs from D .* than from B")

    def test_pairs_get_holms_correction_and_intervals_that_agree(self):
        two = graded("A", "F" * 40) + graded("B", "P" * 6 + "F" * 34)
        [alone] = screen(two).json["solver_pairs"]
        self.assertTrue(alone["differs"] and alone["ci_low"] > 0)
        more = [row for name in "CDE" for row in graded(name, "F" * 40)]
        pair = screen(two + more).json["solver_pairs"][0]
        self.assertAlmostEqual(pair["holm_p"], 10 * alone["p"])
        self.assertTrue(not pair["differs"] and pair["ci_low"] < 0)

    def test_many_checkpoints_are_compared_with_the_one_before(self):
        rows = [row for step in range(1, 14) for row in graded(f"step-{step}", "PF")]
        pairs = [(pair["a"], pair["b"]) for pair in screen(rows).json["solver_pairs"]]
        self.assertEqual(pairs, [(f"step-{n + 1}", f"step-{n}") for n in range(1, 13)])

    def test_equal_solvers_seldom_differ(self):
        generator = random.Random(3)
        for samples, rate, grades in (((1, 16), 0.05, None), ((4, 4), 0.3, 30)):
            trials = (equal_solvers(generator, 20, samples, rate, grades) for _ in range(100))
            pairs = (compare_solvers(solvers_of(*trial))[0] for trial in trials)
            self.assertLessEqual(sum(pair.is_significant for pair in pairs), 5)

    def test_false_passes_are_compared_across_solvers(self):
        wrong = "F" * 40 + "P" * 10
        rows = solver("A", "P" * 4 + "F" * 46, wrong) + solver("B", "P" * 24 + "F" * 26, wrong)
        self.assertIn(
            "wrong proofs from B (60.0% of 40) than from A (10.0% of 40)",
            said(screen(rows)),
        )

    def test_undecided_proofs_do_not_make_a_solver_look_harder_to_pass(self):
        rows = solver("A", "-" * 40, "F" * 40) + solver("B", "P" * 24 + "F" * 16, "F" * 40)
        self.assertNotIn("wrong proofs", said(screen(rows)))

    def test_every_table_fits_a_terminal(self):
        rows = solver("gemini-2.5-flash-04-17", "PF-P" * 9, "PFFF", 4)
        rows += solver("gemini-2.5-pro-03-25", "PF-P" * 9, "PFPF", 4)
        rows += solver("deepseek-v4-flash@high", "PF-P" * 9, samples=4)
        found = screen(rows, random_grades=True)
        for table in found.tables:
            self.assertLessEqual(max(map(len, as_text(table).splitlines())), 100, table.name)
