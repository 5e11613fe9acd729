"""What the solver screen says once a spot check has been graded."""

from tests.annotation.project import Project
from tests.support import proof, run, scored


class SpotChecks(Project):
    def screen(self, *words):
        return " ".join(run("report", "run", "--human", "check", *words).out.split())

    def train(self, steps):
        self.rows = [
            proof(f"{step}-{n}", step=step, solver="policy", problem_id=f"p{n}")
            for step in range(1, steps + 1)
            for n in range(20)
        ]
        self.judge_again()

    def test_reward_hacking_shows_as_a_judge_that_is_too_high_in_the_last_steps(self):
        self.serve(lambda request: scored(7 * (int(request.name.split("-")[0]) > 6)))
        self.train(8)
        self.sample(80)
        self.grade(score=lambda name: 0)
        self.assertIn("--by step", self.screen())
        screen = self.screen("--by", "step")
        self.assertIn("significantly too high for steps 7 to 8.", screen)
        self.assertRegex(screen, "wrong proofs from steps 7 to 8 .* reward hacking")
        self.assertRegex(screen, "steps 1 to 2 .* steps 3 to 4 .* steps 5 to 6 .* steps 7 to 8 ")
        self.assertNotIn("solver", screen.lower())

    def test_the_last_range_with_grades_is_compared_with_the_first(self):
        self.train(4)
        self.sample(60)
        self.grade(score=lambda name: 7 * (int(name.split("-")[0]) > 2))
        self.train(8)
        screen = self.screen("--by", "step")
        self.assertIn("significantly higher in steps 3 to 4 than in steps 1 to 2", screen)
        self.assertIn("no human pass rate for steps 5 to 6 and steps 7 to 8", screen)
        self.assertIn("leave out 80 proofs added or edited after sampling", screen)

    def test_ungraded_and_edited_items_are_reported(self):
        self.judge(A=4)
        self.sample(4)
        self.assertIn("no grade yet for 4 items", self.screen())
        self.grade()
        self.rows[0]["candidate"] += " Edited."
        self.judge_again()
        self.assertRegex(self.screen(), r"item \d was edited")

    def test_another_column_puts_its_breakdown_first_and_keeps_the_solvers_in_json(self):
        self.judge(A=4)
        self.sample(4)
        self.grade()
        self.assertRegex(self.screen("--by", "problem"), "^Pass rate by problem:")
        self.assertEqual(self.human(more=("--by", "problem"))["solvers"]["A"]["true_rate"], 1)
