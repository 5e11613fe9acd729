"""What `report` makes of the folders and sheets that users have."""

import csv
import json
import os
import random
import re
import shutil
import tempfile
from pathlib import Path
from unittest import mock

from judge_lib import Grader, Judge, Panel
from tests.reports.test_report import Reports
from tests.support import ROOT, proof, read_csv, run, scored


def rewrite(path, change):
    """Apply `change` to each row of a CSV file."""
    rows = list(map(change, read_csv(path)))
    with open(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


class Sheets(Reports):
    def test_a_sheet_needs_no_id(self):
        with_ids = self.report(self.sheet(human_score=[7, 0, 7], a=[7, 7, 0], b=[7, 0, 7]))
        self.write("bare.csv", "a,Human,b\n7,7,7\n7,0,0\n0,7,7\n")
        self.assertEqual(self.report("bare.csv"), with_ids)

    def test_rows_of_two_sheets_without_ids_are_different_proofs(self):
        for name in ("x/s.csv", "y/s.csv", "t.csv"):
            self.write(name, "a\n7\n0\n")
        self.assertIn("6 proofs", self.screen("x/s.csv", "y/s.csv", "t.csv"))

    def test_sorting_a_sheet_without_ids_never_moves_a_grade_to_another_proof(self):
        self.write("s.csv", "name,a\nann,7\nbob,0\ncy,7\n")
        run("spotcheck", "s.csv", "--n", 3, "--out", "check")
        grade = {"s.csv:2": 7, "s.csv:3": 0, "s.csv:4": 7}
        rows = [f"{row['item']},{grade[row['id']]}\n" for row in read_csv("check/key.csv")]
        self.write("check/grades.csv", "item,human_score\n" + "".join(rows))
        self.assertEqual(self.report("s.csv", "--human", "check")["systems"]["a"]["n"], 3)
        self.write("s.csv", "name,a\nbob,0\nann,7\ncy,7\n")
        row = self.report("s.csv", "--human", "check")["systems"]["a"]
        self.assertEqual((row["n"], row["pass_agree"]), (1, 1))

    def test_unknown_headers_are_read_and_listed(self):
        for title in ("", "Marks of 2026\n\n"):
            for comma in ",;\t":
                rows = "Pupil,Expert,GPT\nann,7,6\nbob,0,6\n".replace(",", comma)
                report = self.report(self.write("s.csv", title + rows))
                self.assertEqual(set(report["systems"]), {"Expert", "GPT"})
                self.assertRegex(
                    " ".join(report["findings"]),
                    "as judges: Expert, GPT. If one .* name it human_score.* not as judges: Pupil",
                )

    def test_just_the_rows_with_no_score_or_grade_are_named(self):
        for seed in range(30):
            rng = random.Random(seed)
            rows = [["7", "0", "7"], *(rng.choices(["", "-", "7"], k=3) for _ in range(4))]
            rng.shuffle(rows)
            lines = ["name,human,a,b", *(",".join(["text", *row]) for row in rows)]
            said = " ".join(self.report(self.write("s.csv", "\n".join(lines)))["findings"])
            blank = [str(number) for number, row in enumerate(rows, 2) if "7" not in row]
            self.assertEqual(re.findall(r"row (\d+)", said), blank, seed)

    def test_an_error_lists_the_columns(self):
        for content, cause in (
            ("Pupil,Remark\nann,good\n", "no judge"),
            ("Pupil,Remark\nann,80\n", "outside 0 to 7"),
        ):
            ran = run("report", self.write("s.csv", content))
            self.assertRejected(ran, cause, "the fields found are 'Pupil', 'Remark'")
        self.assertRejected(run("report", self.write("s.csv", "7,6\n0,1\n")), "no header row")
        self.assertRejected(run("report", self.write("s.csv", "who,a\nann,7\nMean,7\n")), "summary")

    def test_a_column_that_numbers_the_rows_is_no_judge(self):
        for name in ("#", "Nr", "Student ID", "submission_id", "proofId", "Question"):
            self.write("s.csv", f"{name},grid\n1,7\n2,0\n")
            self.assertEqual(list(self.report("s.csv")["systems"]), ["grid"], name)

    def test_a_files_columns_do_not_vary(self):
        headings = []
        for more in ({}, {"problem_id": "ppq"}):
            self.sheet(human_score=[7, 0, 7], a=[7, 0, "" if more else 7], b=[0, 0, 7], **more)
            run("report", "s.csv", "--by", "human_score", "--out", "o")
            names = ("ranking", "rules", "cost_replay", "pass_rates", "breakdown")
            headings.append([list(read_csv(f"o/tables/{name}.csv")[0]) for name in names])
        self.assertEqual(*headings)


class Problems(Reports):
    def contest(self, name):
        return [
            proof(f"{name}{number}{copy}", problem_id=number, problem=f"{name}'s problem {number}")
            for number in "12"
            for copy in "ab"
        ]

    def test_one_id_with_two_statements_is_two_problems(self):
        self.serve()
        for name, rows in (("imo", self.contest("imo")), ("usamo", self.contest("usamo"))):
            self.write("proofs.jsonl", rows)
            self.call(out=name)
        self.write("proofs.jsonl", self.contest("imo") + self.contest("usamo"))
        self.call(out="both")
        for _ in range(2):
            self.assertIn("4 proofs, 2 problems", self.screen("imo"))
            for folders in (("imo", "usamo"), ("both",)):
                screen = self.screen(*folders)
                self.assertIn("8 proofs, 4 problems", screen)
                self.assertIn("though they share an id: 1 and 2.", screen)
            # An earlier release wrote no hash of the statement, but its journal has the text.
            for name in ("imo", "usamo", "both"):
                path = Path(name, "instances.csv")
                rewrite(path, lambda row: {k: v for k, v in row.items() if k != "problem_hash"})

    def grade_class(self, statement, out, *more):
        self.write("problem.md", statement)
        words = ("--problem", "problem.md", "--reference", "reference.md", "class", "--out", out)
        ran = run("call", *words, "--model", "m", "--base-url", self.server.url, *more)
        self.assertEqual(ran.status, 0, ran.err)

    def test_the_same_files_graded_against_several_problems_are_different_proofs(self):
        self.serve(lambda request: scored(7 if "Show 0." in request.prompt else 0))
        self.write("reference.md", "Because.")
        for student in range(5):
            self.write(f"class/s{student}.md", f"The work of student {student}.")
        for number in range(4):
            self.grade_class(f"Show {number}.", f"q{number}")
        self.grade_class("Show 0.", "again", "--no-reference")
        for seed in range(6):
            rng = random.Random(seed)
            folders = rng.sample(["q0", "q1", "q2", "q3"], rng.randint(2, 4))
            [row] = self.report(*folders)["systems"].values()
            expected = (5 * len(folders), len(folders), 5 * ("q0" in folders))
            self.assertEqual((row["proofs"], row["problems"], row["passed"]), expected)
        [pair] = self.report("q0", "q1", "again")["tables"]["between_judges"]["rows"]
        self.assertEqual((pair["n"], pair["agreement"]), (5, 1))
        self.write("s.csv", "id,a\ns0.md,7\n")
        self.assertRejected(run("report", "q0", "q1", "s.csv"), "'s0.md'", "s.csv does not say")

    def test_a_problem_that_was_only_edited_or_only_renamed_keeps_its_proofs(self):
        self.serve()
        for out, problem_id, text in (("a", 1, "Show."), ("b", 1, "Prove."), ("c", 2, "Show.")):
            self.write("proofs.jsonl", [proof("x", problem_id=problem_id, problem=text)])
            self.call(out=out)
        for other in "bc":
            self.assertEqual(len(self.report("a", other)["tables"]["between_judges"]["rows"]), 1)

    def test_one_id_under_two_problem_ids_without_statements_is_an_error(self):
        for number in (1, 2):
            self.write(f"q{number}.csv", f"id,problem_id,a\nann,{number},7\n")
        self.assertRejected(run("report", "q1.csv", "q2.csv"), "'ann' has one problem in q1.csv")

    def test_so_it_is_in_a_sheet_whatever_the_spacing(self):
        texts = ["Show A.", "Show  A.", "Show B.", "Show C."]
        self.sheet(problem_id=[1, 1, 1, 2], problem=texts, a=[7] * 4)
        self.assertIn("4 proofs, 3 problems", self.screen("s.csv"))


class TrainingRuns(Reports):
    def rank(self, folder, names):
        judges = [Judge(model, base_url=self.server.url) for model in "ab"]
        with Grader(Panel(judges), budget=None, out=folder) as grader:
            return [bool(grader.grade("P", "R", f"[[{name}]]")) for name in names]

    def test_ranks_that_share_proofs_are_one_judge_in_any_order(self):
        rng = random.Random(0)
        self.serve(lambda request: scored(rng.choice([0, 7, 7]), cost=0.01))
        passed = {}
        for rank in range(3):
            names = rng.sample(range(12), 8)
            for name, verdict in zip(names, self.rank(f"r/{rank}", names), strict=True):
                passed.setdefault(name, verdict)
        systems = self.report("r/0", "r/1", "r/2")["systems"]
        self.assertEqual(set(systems), {"a", "all-of-a+b"})
        panel = systems["all-of-a+b"]
        self.assertEqual((panel["proofs"], panel["passed"]), (len(passed), sum(passed.values())))
        self.assertEqual(self.report("r/2", "r/0", "r/1")["systems"], systems)

    def test_a_reward_folders_steps_show_the_rewards_that_were_paid(self):
        rng = random.Random(1)
        self.serve(lambda request: scored(rng.choice([0, 1, 6, 7])))
        panel = Panel([Judge(model, base_url=self.server.url) for model in "ab"])
        paid = {step: [] for step in (2, 10, 100)}
        for rank in "01":
            with Grader(panel, budget=None, out=rank) as grader:
                for step, rewards in paid.items():
                    proofs = [f"Proof {n} of rank {rank} at step {step}." for n in range(6)]
                    columns = {"reference": ["R"] * 6, "step": step}
                    rewards += grader.graded_reward(["P"] * 6, proofs, **columns)
        rows = self.report("0", "1", "--by", "step")["tables"]["breakdown_of_first"]["rows"]
        self.assertEqual([row["group"] for row in rows], ["2", "10", "100"])
        for row, rewards in zip(rows, paid.values(), strict=True):
            self.assertAlmostEqual(row["mean_vote"], sum(rewards) / 12)

    def by_step(self, steps, *words):
        """Judge a gives a proof the first digit of its name, and b the second."""
        self.serve(lambda request: scored(request.name["ab".index(request.model)]))
        rows = [proof(f"{name}-{step}", step=step) for step, names in steps for name in names]
        self.write("proofs.jsonl", rows)
        self.call("--model", "a", "b", "--rule", "all")
        self.assertNotIn("System", run("report", "run", "--by", "step", *words).out)
        return self.report("run", "--by", "step", *words)["tables"]

    def test_by_step_shows_the_rate_and_the_mean_vote_in_numeric_order(self):
        steps = [(100, ["77", "76"]), (9.5, ["70", "77"]), (9.25, ["17", "60"]), (-1, ["00"])]
        rows = self.by_step(steps)["breakdown_of_first"]["rows"]
        found = [(row["group"], row["pass_rate"], round(7 * row["mean_vote"], 2)) for row in rows]
        expected = [("-1", 0, 0), ("9.25", 0, 2), ("9.5", 0.5, 5.25), ("100", 1, 6.75)]
        self.assertEqual(found, expected)

    def test_an_undecided_proof_adds_nothing_to_the_mean_vote(self):
        [row] = self.by_step([(1, ["77", "x7"])])["breakdown_of_first"]["rows"]
        self.assertEqual((row["undecided"], row["mean_vote"]), (1, 0.5))

    def test_a_long_run_is_shown_from_end_to_end(self):
        tables = self.by_step([(step, ["77" if step > 50 else "00"]) for step in range(1, 101)])
        rows = tables["breakdown_of_first"]["rows"]
        self.assertEqual((rows[0]["group"], rows[-1]["group"]), ("1 to 10", "91 to 100"))
        self.assertEqual([row["pass_rate"] for row in rows], [0] * 5 + [1] * 5)
        self.assertEqual(len(tables["breakdown"]["rows"]), 200)


class Folders(Reports):
    def test_a_judge_without_figures_is_not_taken_for_its_namesake(self):
        self.assertIn(
            "of their votes: a@high,", self.findings(ROOT / "tests/fixtures/format1/call")
        )

    def test_out_writes_the_leaderboards(self):
        for task, names in (("rubric", ["totals"]), ("critique", ["summary", "by_solver"])):
            folder = ROOT / "tests/fixtures/format2" / task
            self.assertEqual(run("report", folder, "--out", task).status, 0)
            for name in names:
                endings = {path.suffix for path in Path(task, "tables").glob(f"{name}.*")}
                self.assertEqual(endings, {".md", ".csv", ".tex"})
            [stored, *_], [ours, *_] = (
                read_csv(place / f"{names[0]}.csv") for place in (folder, Path(task, "tables"))
            )
            self.assertLessEqual(stored.items(), ours.items())

    def test_the_copy_of_a_folder_that_is_behind_is_never_named(self):
        os.mkdir("scratch-space")
        self.patch(mock.patch.object(tempfile, "tempdir", os.path.abspath("scratch-space")))
        self.serve()
        trio = ("--model", "gpt-oss-120b", "deepseek-v4-flash")
        self.proofs(1, 2, human_score=7)
        self.call(*trio, out="x/run")
        self.call(*trio, out="y/run")
        self.proofs(1, 2, human_score=0)
        self.call(*trio, out="z/run")
        shutil.copytree(ROOT / "tests/fixtures/format2/critique", "c")
        for folder in ("x/run", "y/run", "z/run", "c"):
            saved = json.loads(Path(folder, "run.json").read_text())
            self.write(f"{folder}/run.json", json.dumps(saved | {"journal_bytes": 1}))
        words = ("--all", "--html", "r.html")
        for folders, shown in (
            (("x/run", "y/run"), f"pair ({Path('y/run')})"),
            (("c",), ": c"),
            (("x/run", "z/run"), f"in {Path('x/run')} and another in {Path('z/run')}"),
        ):
            ran = run("report", *folders, *words)
            self.assertIn(shown, ran.out + ran.err)
            self.assertNotIn("scratch-space", ran.out + ran.err + Path("r.html").read_text("utf-8"))
