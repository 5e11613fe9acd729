"""`call --problem` on a class: what the judge is sent, and the feedback to hand back."""

import os
import random
import re
import shutil
import unittest
from pathlib import Path

from judge_lib.classroom.feedback import file_names
from tests.classroom.test_submissions import document
from tests.support import ROOT, Case, completion, error, read_csv, run


def judge(request):
    if "down" in request.name:
        return error(400, "a detail of the server")
    score = 1 if "wrong" in request.name or request.model == "strict" else 7
    return completion(f"<points>{score} out of 7</points> {request.model} on ({request.name}).")


class AClass(Case):
    def setUp(self):
        super().setUp()
        self.write("p.tex", "PROBLEM")
        self.write("class/ann/main.tex", document(r"\input{parts/body}", r"\author{Ann, 4711}"))
        self.write("class/ann/parts/body.tex", "[[ann]] % unsure")
        self.write("class/bo.md", "[[bo wrong]]")
        self.serve(judge)

    def grade(self, *words, out="run"):
        model = () if "--model" in words else ("--model", "m")
        where = ("--base-url", self.server.url, "--out", out)
        return run("call", "class", "--problem", "p.tex", *where, *model, *words)

    def feedback(self, folder="run/feedback"):
        return {file.name: file.read_text(encoding="utf-8") for file in Path(folder).glob("*")}


class Grading(AClass):
    def test_a_document_is_graded_whole_and_once(self):
        ran = self.grade()
        self.assertEqual((ran.status, self.server.names()), (0, ["ann", "bo wrong"]))
        self.assertIn("body.tex", ran.err)
        self.assertRegex(ran.out, "ann/main.tex +pass")
        for request in self.server.requests:
            self.assertNotRegex(request.prompt, "4711|unsure|documentclass")

    def test_a_missing_part_stops_only_its_student(self):
        Path("class/ann/parts/body.tex").unlink()
        ran = self.grade()
        self.assertEqual((ran.status, self.server.names()), (1, ["bo wrong"]))
        self.assertIn("parts/body", ran.err)
        self.assertIn("ann  not graded", ran.out)

    def test_the_decisions_name_each_students_folder(self):
        self.grade()
        decisions = {row["file"]: row["decision"] for row in read_csv("run/decisions.csv")}
        self.assertEqual(decisions, {"ann/main.tex": "pass", "bo.md": "fail"})

    def test_no_text_is_paid_for_twice_as_namesakes_come_and_go(self):
        generator = random.Random(0)
        folders = ("", "cy/", "dee/", "late/cy/", "late/eve/")
        paths = [f"{folder}proof.md" for folder in folders]
        handed_in = set()
        for _ in range(15):
            present = generator.sample(paths, generator.randrange(4))
            for path in paths:
                Path("class", path).unlink(missing_ok=True)
            for path in present:
                self.write(f"class/{path}", f"[[{path}{' wrong' * ('cy' in path)}]]")
            handed_in.update(present)
            self.assertEqual(self.grade().status, 0)
            self.assertEqual(len(self.server.requests), 2 + len(handed_in))
            decisions = {row["file"]: row["decision"] for row in read_csv("run/decisions.csv")}
            expected = {path: "fail" if "cy" in path else "pass" for path in present}
            self.assertEqual(decisions, {"ann/main.tex": "pass", "bo.md": "fail", **expected})

    def test_students_with_one_text_and_one_file_name_keep_a_row_each(self):
        for student in ("dee", "cy", "eve"):
            self.write(f"class/{student}/proof.md", "[[copied]]")
            self.grade()
        self.assertEqual(len(self.decisions()), 5)
        self.assertEqual(self.server.names().count("copied"), 3)

    def test_only_an_edit_that_the_judge_would_see_is_paid_for(self):
        self.grade()
        self.write("class/ann/parts/body.tex", "[[ann]] % sure now")
        self.grade()
        self.assertEqual(len(self.server.requests), 2)
        self.write("class/ann/parts/body.tex", "[[ann again]]")
        self.grade()
        self.assertEqual([request.name for request in self.server.requests[2:]], ["ann again"])

    def test_results_in_the_class_folder_are_not_graded(self):
        self.grade(out="class/run")
        self.write("class/run/feedback/bo.md", "Rewritten.")
        self.assertEqual((self.grade(out="class/run").status, len(self.server.requests)), (0, 2))
        self.assertEqual([self.grade(out="class").status for _ in range(2)], [0, 0])


class ReleasedFolder(AClass):
    """tests/fixtures/class3/run was written by version 0.3.0."""

    def test_it_resumes_without_a_call_and_keeps_its_ids_and_edited_feedback(self):
        shutil.copytree(ROOT / "tests/fixtures/class3", "released")
        os.chdir("released")
        self.write("run/feedback/bo.md", self.feedback()["bo.md"] + "See me.")
        feedback, decisions = self.feedback(), self.decisions()
        ran = self.grade("--reference", "r.tex", "--model", "m", "strict", "--rule", "any")
        self.assertEqual((ran.status, self.server.requests), (0, []), ran.err)
        self.assertEqual((self.feedback(), self.decisions()), (feedback, decisions))
        totals = {row["student"]: row["total"] for row in read_csv("run/gradebook.csv")}
        self.assertEqual(totals, {"ann": "7", "bo": "1", "late/cy": "7", "late/di": "0"})


class Feedback(AClass):
    def test_each_proof_has_its_verdict_and_the_deciding_judges_reasons(self):
        ran = self.grade("--model", "m", "strict", "--rule", "all")
        self.assertIn("feedback/", ran.out)
        files = self.feedback()
        self.assertEqual(sorted(files), ["ann-main.md", "bo.md"])
        self.assertRegex(files["ann-main.md"], r"Fail.*7, 1 out of 7.\n\nstrict on \(ann\).\n")
        self.assertRegex(files["bo.md"], r"Fail.* 1 out of 7.\n\nm on \(bo wrong\).\n")

    def test_without_a_verdict_it_says_so(self):
        self.write("class/bo.md", "[[down]]")
        self.grade("--model", "m", "strict")
        files = self.feedback()
        self.assertEqual(files["bo.md"], "# Feedback on bo.md\n\n**No verdict yet.**\n")
        self.assertRegex(files["ann-main.md"], r"(?s)No verdict yet.*m on.*strict on")

    def test_it_says_that_pictures_were_not_seen(self):
        self.write("class/bo.md", "[[bo wrong]] See ![](sketch.png).")
        self.grade()
        told = [name for name, text in self.feedback().items() if "not your pictures" in text]
        self.assertEqual(told, ["bo.md"])

    def test_quoted_text_stays_text(self):
        quoted = "<img src=x> ![a](b) \x1b[2J $a<b$"
        self.serve(lambda request: completion(f"<points>0 out of 7</points> {quoted}"))
        self.grade()
        self.assertIn(r"< img src=x> ! [a] (b) \x1b[2J $a< b$", self.feedback()["bo.md"])

    def test_a_link_stays_text(self):
        reasons = "[a](javascript:x) [b] on [0, 1]: so it is.\n\n> [b]:\n> javascript:x 'T'"
        self.serve(lambda request: completion(f"<points>0 out of 7</points> {reasons}"))
        self.grade()
        self.assertIn(
            "[a] (javascript:x) [b] on [0, 1]: so it is.\n\n> [b] :\n", self.feedback()["bo.md"]
        )

    def test_a_remark_on_an_earlier_version_is_not_handed_back(self):
        self.grade()
        self.write("run/feedback/bo.md", "Line 2 is wrong.")
        self.write("class/bo.md", "[[bo wrong]] With another line 2, and the same reply.")
        self.grade()
        self.assertIn("Fail", self.feedback()["bo.md"])
        self.assertEqual(self.feedback("run/feedback-outdated"), {"bo.md": "Line 2 is wrong."})

    def test_a_grade_that_was_typed_in_stays_when_a_proof_gains_its_file(self):
        self.write(
            "proofs.jsonl", [{"id": "bo.md", "problem": "PROBLEM", "candidate": "[[bo wrong]]"}]
        )
        self.call("--no-reference")
        self.write("run/instances.csv", "grading_id,human_score\nbo.md,6\n")
        self.grade()
        self.assertEqual(self.server.names(), ["ann", "bo wrong"])
        grades = {row["grading_id"]: row["human_score"] for row in read_csv("run/instances.csv")}
        self.assertEqual(grades["bo.md"], "6")

    def test_a_table_gets_none(self):
        self.proofs("a", file="a.tex")
        self.call()
        self.assertEqual(list(Path("run").glob("*feedback*")), [])

    def test_it_is_never_stale_and_nothing_that_a_user_wrote_is_lost(self):
        for seed in range(4):
            chance, out, remarks = random.Random(seed), f"run{seed}", []
            self.write(f"{out}/feedback/mine.md", "My own.")
            for step in range(14):
                student = chance.choice("xyz")
                action = chance.choice(("hand in", "hand in", "withdraw", "remark", "forget"))
                proof = Path(f"class/{student}.txt")
                file = Path(f"{out}/feedback/{student}.md")
                if action == "hand in":
                    self.write(proof, f"[[{student}{seed}.{step}{chance.choice(['', ' down'])}]]")
                elif action == "withdraw":
                    proof.unlink(missing_ok=True)
                elif action == "forget":
                    Path(out, ".feedback.json").unlink(missing_ok=True)
                elif file.exists():
                    remarks.append(f"Remark {step}.")
                    self.write(file, file.read_text() + remarks[-1])
                ran = self.grade(out=out)
                files, outdated = (self.feedback(f"{out}/feedback{x}") for x in ("", "-outdated"))
                self.assertEqual(files["mine.md"], "My own.")
                self.assertEqual(file.exists(), proof.exists())
                if proof.exists():
                    name = proof.read_text().strip("[]")
                    expected = [] if "down" in name else [name]
                    self.assertEqual(re.findall(r"\((.*)\)", file.read_text()), expected)
                if action == "remark" and file.exists():
                    self.assertIn(remarks[-1], file.read_text())
                if action == "hand in":
                    self.assertNotIn("Remark", file.read_text())
                for remark in remarks:
                    self.assertIn(remark, "".join([*files.values(), *outdated.values()]))
                for name in outdated:
                    self.assertIn(name, ran.out)
                    self.assertIn("Remark", outdated[name])


class Names(unittest.TestCase):
    def test_they_are_safe_and_distinct_on_any_file_system(self):
        chance = random.Random(0)
        pieces = [*"aA/-. +:\\\n\xe9\udce9\u5f20", "e\u0301", "..", "con", "\u5f20" * 90]
        for _ in range(300):
            stems = ("".join(chance.choices(pieces, k=chance.randint(1, 3))) for _ in range(30))
            files = list({stem + chance.choice((".tex", ".md")) for stem in stems})
            names = file_names(files)
            self.assertEqual(len({name.casefold() for name in names}), len(files))
            for name in names:
                self.assertRegex(name, r"\A(?!con\.)\w[\w.+-]*\.md\Z")
                self.assertLess(len(name.encode()), 220)
