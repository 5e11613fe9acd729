"""`call --problems`: every student on every problem, and work that cannot be read."""

import os
from pathlib import Path

from tests.classroom.support import GRADEBOOK, ProblemSetCase
from tests.support import read_csv, run, scored, shared


class Grading(ProblemSetCase):
    def test_each_student_gets_a_score_for_each_problem(self):
        ran = self.grade()
        self.assertEqual(ran.status, 0, ran.err)
        self.assertEqual(GRADEBOOK.read_text().splitlines()[0], "student,1,2,total,note,version")
        self.assertEqual(self.scores(), {"ann": "7 6 13", "bo": "1 0 1"})
        self.assertRegex(ran.out, r"\nann +7 +6 +13\nbo +1 +0 +1\n")
        totals, files, next_command = ran.out.splitlines()[-3:]
        self.assertRegex(totals, r"^4 proofs: 2 pass, 2 fail; 4 calls.*\$0.04")
        self.assertRegex(files, "run.*gradebook.csv")
        self.assertEqual(run("report", *next_command.split("report")[1].split()).status, 0)

    def test_the_whole_submission_is_sent_with_the_instruction_in_the_problems_slot(self):
        self.grade()
        prompts = [request.prompt for request in self.server.requests if "A=7" in request.prompt]
        self.assertEqual(len(prompts), 2)
        for prompt in prompts:
            self.assertIn("<attempt>\nA=7 B=6\n</attempt>", prompt)
            self.assertRegex(prompt, r'(?s)<problem>\nProve.*"[12]".*Grade only.*0\.\n</problem>')

    def test_a_student_counts_as_a_solver(self):
        self.grade()
        solvers = self.report("run", "--by", "solver")["solvers"]
        self.assertEqual(
            {name: solvers[name]["pass_rate"] for name in solvers}, {"ann": 1, "bo": 0}
        )

    def test_each_student_gets_one_feedback_file(self):
        self.grade()
        self.assertEqual(sorted(os.listdir("run/feedback")), ["ann.md", "bo.md"])
        self.assertRegex(
            self.feedback("bo"),
            r"(?s)Total: 1 out of 14.*## Problem 1\n\n\*\*Fail.*1 out of 7.*On A.*## Problem 2",
        )

    def test_a_cell_is_the_deciding_votes_score(self):
        self.serve(lambda request: scored({"a": 7, "b": 1, "c": 0}[request.model]))
        self.grade("--model", "a", "b", "c", "--rule", "all")
        self.assertEqual(self.scores()["ann"], "1 1 2")

    def test_an_undecided_cell_and_its_total_are_blank(self):
        self.write("class/ann.md", "A=7 B=down")
        self.write("class/cy.md", "")
        self.assertEqual(self.grade().status, 1)
        self.assertEqual(self.scores(), {"ann": "7 - -", "bo": "1 0 1", "cy": "0 0 0"})
        self.assertEqual(self.rows()["ann"]["note"], "problem 2: undecided")

    def test_only_what_changed_is_paid_for(self):
        self.grade()
        for change, calls in (
            (("class/cy.md", "A=6"), 2),
            (("set/0.md", "Prove C."), 3),
            (("class/ann.md", "A=7 B=7"), 3),
            (("class/bo/hw.tex", "A=1 % unsure"), 0),
        ):
            before = len(self.server.requests)
            self.write(*change)
            self.grade()
            self.assertEqual(len(self.server.requests) - before, calls, change)

    def test_a_namesake_in_another_folder_costs_nobody_their_answers_or_override(self):
        self.grade()
        self.edit("ann", "1", "5")
        self.write("late/ann.md", "A=0 B=1")
        self.grade("late")
        self.assertEqual((len(self.server.requests), self.scores()["class/ann"]), (6, "5 6 11"))

    def test_a_shells_expansion_of_the_class_is_read_as_the_class(self):
        self.write("class/bo/more.md", "B=7")
        self.grade()
        _, _, *options = self.arguments()
        ran = run("call", *Path("class").iterdir(), *options)
        self.assertEqual((ran.status, len(self.server.requests)), (0, 4))
        self.assertEqual(self.scores(), {"ann": "7 6 13", "bo": "1 7 8"})

        Path("class/ann.md").unlink()
        self.write("class/ann/hw.md", "A=7")
        self.assertRejected(run("call", *Path("class").iterdir(), *options), "give class itself")

    def test_a_problem_or_solution_that_is_not_read_is_listed(self):
        for name in ("1.pdf", "3.pdf", "solutions/one.md"):
            self.write(f"set/{name}", "Text.")
        listed = self.grade("--dry-run").err.replace(os.sep, "/")
        self.assertIn("a solution): set/3.pdf, set/solutions/one.md\n", listed)

    def test_an_empty_submission_is_listed(self):
        self.write("class/cy.md", "")
        self.assertIn("scores 0: cy\n", self.grade("--dry-run").err)

    def test_problems_may_be_rows_with_references_and_schemes(self):
        row = {"id": "x", "doc": {"text": "Prove A."}, "reference": "KEY", "scheme": "SCHEME"}
        self.write("class/set.jsonl", [row])
        words = ("--problems", "class/set.jsonl", "--column", "problem=doc.text")
        self.assertEqual(self.grade(*words, "--with-guidelines").status, 0)
        self.assertRegex(self.server.requests[0].prompt, "(?s)KEY.*SCHEME")

    def test_the_usamo_folder_is_a_problem_set(self):
        ran = self.grade("--problems", shared("data/usamo-2025"), "--dry-run")
        self.assertIn("12 proofs", ran.out)

    def test_mistakes_are_rejected_before_any_call(self):
        self.write("half/1.md", "Prove A.")
        self.write("half/2.md", "Prove B.")
        self.write("half/solutions/1.md", "KEY")
        self.write("clash/total.md", "Prove A.")
        self.write("blind.md", "{candidate} <points>N out of 7</points>")
        for words, advice in (
            (("--problems", "half"), "problem 2.*solutions/2.md.*--no-reference"),
            (("--problems", "set/1.md"), "does not split"),
            (("--problems", "clash"), "rename that problem"),
            (("--reference", "set/1.md"), "leave out"),
            (("--prompt", "blind.md"), "needs a {problem} slot"),
        ):
            ran = self.grade(*words)
            self.assertEqual(ran.status, 2)
            self.assertRegex(ran.err, advice)
        self.assertEqual((self.server.requests, Path("run").exists()), ([], False))


class UnreadableWork(ProblemSetCase):
    def test_the_rest_is_graded_and_the_teacher_can_type_the_scores(self):
        self.write("class/cy/notes.txt", "A=0")
        self.write("class/cy/proof.pdf", "%PDF")
        ran = self.grade()
        self.assertEqual((ran.status, len(self.server.requests)), (1, 4))
        self.assertRegex(ran.err, r"Not graded \(cy\).*proof.pdf")
        self.assertIn("1 student not graded", ran.out)
        self.assertRegex(self.rows()["cy"]["note"], "^not graded: .*proof.pdf")
        self.assertEqual(self.scores()["cy"], "- - -")
        self.assertIn("Not graded", self.feedback("cy"))

        self.edit("cy", "1", "7")
        self.edit("cy", "2", "2,5")
        self.grade()
        self.assertEqual(self.scores()["cy"], "7 2.5 9.5")
        self.assertIn("Total: 9.5", self.feedback("cy"))
        self.assertNotIn("proof.pdf", self.feedback("cy"))

        self.write("class/cy/proof.pdf", "%PDF, handed in again")
        self.assertIn("no longer applies", self.grade().err)
        self.assertEqual(self.scores()["cy"], "- - -")

    def test_a_canvas_download_is_graded(self):
        self.write("class/doe_101_9001_hw1.tex", "A=7")
        self.write("class/doe_101_9002_hw1.pdf", "%PDF")
        for words, out in (((), "run"), (("--problem", "set/1.md"), "one")):
            self.assertEqual(self.grade(*words, out=out).status, 1)
            totals = {row["student"]: row["total"] for row in read_csv(f"{out}/gradebook.csv")}
            self.assertEqual((totals["doe_101_9001_hw1"], totals["doe_101_9002_hw1"]), ("7", ""))

    def test_a_compiled_pdf_and_a_shown_picture_are_no_error(self):
        self.write("class/bo/hw.pdf", "%PDF")
        self.write("class/ann.md", 'A=7 ![](my%20sketch.png "Mine")')
        self.write("class/my sketch.png", "PNG")
        self.assertEqual((self.grade().status, list(self.rows())), (0, ["ann", "bo"]))

    def test_with_nothing_to_grade_each_reason_is_an_error(self):
        self.write("scans/ann.pdf", "%PDF")
        ran = run("call", "--problems", "set", "scans", "--dry-run")
        self.assertRejected(ran, "ann.pdf", "LaTeX source")
