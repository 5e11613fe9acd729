"""The solver and `--by` screens, as the `report` command prints and writes them."""

import csv
from pathlib import Path

from judge_lib import Grader, Judge
from tests.support import Case, read_csv, run, scored, shared


class Screens(Case):
    def screen(self, *words):
        ran = run("report", *words)
        self.assertEqual(ran.status, 0, ran.err)
        self.assertLessEqual(max(map(len, ran.out.splitlines())), 100, ran.out)
        if "--all" not in words:
            self.assertLessEqual(len(ran.out.splitlines()), 30, ran.out)
        return ran.out

    def sheet(self, header, rows):
        self.write("s.csv", "\n".join([header, *(",".join(map(str, row)) for row in rows)]))
        return "s.csv"


class BySolver(Screens):
    def solved(self, problems, counter="sample_idx"):
        """Ten samples of each problem. A passes them all, and B passes three."""
        rows = [
            (f"{solver}{problem}-{n}", problem, solver, n, 7 * (solver == "A" or n < 3))
            for solver in "AB"
            for problem in range(1, problems + 1)
            for n in range(10)
        ]
        return self.sheet(f"id,problem_id,solver,{counter},score", rows)

    def test_a_column_that_numbers_samples_does_not_replace_the_judge(self):
        for counter in ("sample_idx", "rollout", "idx", "take"):
            screen = self.screen(self.solved(6, counter), "--by", "solver")
            self.assertRegex(screen, r"\nA .* 100.0 +\[.*\nB .* 30.0 +\[")

    def test_a_few_problems_are_shown_as_a_grid(self):
        screen = self.screen(self.solved(3), "--by", "solver")
        self.assertRegex(screen, r"Solver +P1 +P2 +P3\n.*\nA +100 +100 +100\nB +30 +30 +30\n")

    def test_many_problems_wait_for_all_and_are_in_the_file(self):
        sheet = self.solved(40)
        self.assertNotIn("P40", self.screen(sheet, "--by", "solver", "--out", "out"))
        self.assertIn("P40", self.screen(sheet, "--by", "solver", "--all"))
        grid = read_csv("out/tables/solver_by_problem.csv")
        self.assertEqual([float(row["problem_40"]) for row in grid], [1, 0.3])
        self.assertIn("Pass rate (%)", Path("out/figures/solvers.svg").read_text(encoding="utf-8"))

    def by_solver(self, rows, header="id,problem_id,solver,score"):
        return " ".join(self.screen(self.sheet(header, rows), "--by", "solver").split())

    def test_solvers_with_no_problem_in_common_are_said_to_be_untested(self):
        screen = self.by_solver([(n, n, "AB"[n % 2], 7 * (n % 2)) for n in range(60)])
        self.assertIn("no problem in common with A, so no gap is tested", screen)

    def test_a_lead_on_shared_problems_gives_the_rates_on_those(self):
        rows = [(f"a{n}", n, "A", 7 * (n < 30)) for n in range(50)]
        rows += [(f"b{n}", n, "B", 7 * (n < 45)) for n in range(25, 100)]
        finding = "on their 25 shared problems (80.0% against 20.0%), B is ahead of A"
        self.assertIn(finding, self.by_solver(rows))

    def test_unequal_weights_of_problems_are_stated(self):
        rows = [(n, n, "A", 0) for n in range(30)]
        self.assertNotIn("weigh more", self.by_solver(rows))
        self.assertIn("weigh more", self.by_solver([*rows, ("again", 0, "A", 7)]))

    def test_a_bias_measured_on_one_solver_is_not_claimed_for_the_other(self):
        rows = [(f"a{n}", n, "A", 7, "") for n in range(30)]
        rows += [(f"b{n}", n, "B", 7, 7) for n in range(30)]
        screen = self.by_solver(rows, "id,problem_id,solver,score,human_score")
        self.assertIn("on 100.0% of proofs for B. Its pass rate for B is not", screen)
        self.assertNotIn("estimated", screen)

    def test_thirteen_false_passes_against_twelve_false_fails_are_no_bias(self):
        folder = shared("data/putnam-like")
        screen = self.screen(folder, "--by", "solver")
        self.assertRegex(screen, r"o3-mini-high +41.7 \[32, 52\] +42.7 +\+1.0 +\[-.* 13 +12\n")
        self.assertNotRegex(screen, "too high|too low")
        solvers = self.report(folder, "--by", "solver")["solvers"]
        self.assertEqual([row["judge_is"] for row in solvers.values()], [None] * 6)


class ByStep(Screens):
    def train(self):
        """Proofs have 10 more characters at each step, and pass from the third step on."""
        self.serve(lambda request: scored(7 * ("x" * 30 in request.prompt)))
        with Grader(Judge("m", base_url=self.server.url), out="run") as grader:
            for step in (1, 2, 3):
                proofs = ["x" * (10 * step), "x" * (10 * step + 2)]
                grader.reward(["P"] * 2, proofs, reference=["R"] * 2, step=step)

    def lengths(self, *words):
        tables = self.report("run", "--by", "step", *words)["tables"]
        return [row["mean_length"] for row in tables["solvers" if words else "breakdown"]["rows"]]

    def test_the_mean_length_is_shown_and_drawn_beside_the_reward(self):
        self.train()
        self.assertEqual(self.lengths(), [11, 21, 31])
        screen = " ".join(self.screen("run", "--by", "step", "--out", "out").split())
        self.assertIn("from 0.0% (step 1) to 100.0% (step 3)", screen)
        self.assertIn("length goes from 11 to 31 characters", screen)
        figure = Path("out/figures/reward_by_step.svg").read_text(encoding="utf-8")
        self.assertIn("Mean proof length", figure)

    def test_a_folder_without_the_length_column_takes_it_from_the_journal(self):
        self.train()
        rows = read_csv("run/instances.csv")
        with open("run/instances.csv", "w", newline="", encoding="utf-8") as file:
            columns = [column for column in rows[0] if column != "candidate_chars"]
            writer = csv.DictWriter(file, columns, extrasaction="ignore")
            writer.writeheader()
            writer.writerows(rows)
        self.assertEqual(self.lengths(), [11, 21, 31])

    def test_the_mean_length_is_shown_beside_human_grades(self):
        self.train()
        grades = "".join(f"{row['grading_id']},0\n" for row in read_csv("run/instances.csv"))
        self.write("grades.csv", "id,human_score\n" + grades)
        self.assertEqual(self.lengths("--human", "grades.csv"), [11, 21, 31])
        self.assertIn("Mean length", self.screen("run", "--by", "step", "--human", "grades.csv"))

    def test_a_sheet_with_the_proofs_has_their_lengths(self):
        sheet = self.sheet("id,step,candidate,score", [(1, 0, "x" * 5, 0), (2, 1, "x" * 9, 7)])
        self.assertIn("length goes from 5 to 9", self.screen(sheet, "--by", "step"))

    def test_an_evaluation_set_is_not_pooled_with_training(self):
        for steps in (4, 200):
            rows = [(n, "train", n, 7) for n in range(steps)] + [("e", "eval", steps - 1, 0)]
            sheet = self.sheet("id,solver,step,score", rows)
            screen = self.screen(sheet, "--by", "step", "--out", f"out{steps}")
            self.assertRegex(screen, r"\neval .* 0.0 +\[")
            self.assertRegex(screen, r"rate of train goes from 100.0% \(.*\) to 100.0%")
            figure = Path(f"out{steps}/figures/reward_by_step.svg").read_text(encoding="utf-8")
            self.assertIn("Pass rate (eval)", figure)

    def test_checkpoints_named_as_solvers_form_one_run(self):
        sheet = self.sheet("id,solver,step,score", [(1, "early", 0, 0), (2, "late", 9, 7)])
        self.assertIn("from 0.0% (step 0) to 100.0% (step 9)", self.screen(sheet, "--by", "step"))

    def test_a_long_run_fits_the_screen_from_end_to_end(self):
        for steps in (12, 17, 20, 39, 500):
            rows = [(n, n, 100 + n, 7 * (n % 2)) for n in range(1, steps + 1)]
            screen = self.screen(self.sheet("id,step,candidate_chars,j", rows), "--by", "step")
            self.assertRegex(screen, rf"\n(\d+ to )?{steps}  ")


class ByOtherColumns(Screens):
    def test_a_groups_human_rate_covers_only_the_proofs_that_its_judge_was_given(self):
        self.serve()
        self.proofs("a", "b", topic="t", human_score=7)
        self.call("--model", "one", out="one")
        self.proofs("c", topic="t", human_score=0)
        self.call("--model", "two", out="two")
        rows = self.report("one", "two", "--by", "topic")["tables"]["breakdown"]["rows"]
        self.assertEqual({row["system"]: row["human_rate"] for row in rows}, {"one": 1, "two": 0})

    def test_by_problem_states_ties_and_that_its_intervals_are_not_clustered(self):
        sheet = self.sheet("id,problem_id,j", [(1, "a", 0), (2, "b", 0), (3, "c", 7)])
        screen = " ".join(self.screen(sheet, "--by", "problem").split())
        self.assertIn("from 0.0% (problem a and 1 more) to 100.0% (problem c).", screen)
        self.assertNotIn("clustered", screen)

    def test_partial_grading_is_stated(self):
        sheet = self.sheet("id,topic,human_score,j", [(1, "x", 7, 7), (2, "x", "", 0)])
        screen = " ".join(self.screen(sheet, "--by", "topic").split())
        self.assertIn("cover only the graded proofs", screen)
        self.assertNotIn("Human rate", screen)  # Its 100% beside 50% would look like a bias.

    def test_numbered_problems_are_not_merged_into_ranges(self):
        sheet = self.sheet("id,problem_id,j", [(n, n, 7 * (n == 20)) for n in range(30)])
        self.assertIn("to 100.0% (problem 20).", self.screen(sheet, "--by", "problem"))

    def test_the_papers_scores_fit_the_screen_by_any_column(self):
        for column in ("problem", "problem_source", "human_score", "sample"):
            self.assertRegex(self.screen("--by", column).splitlines()[3], "Pass rate")
