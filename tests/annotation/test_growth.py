"""A spot check as a project uses it: files that come back, proofs that come later, and rubrics."""

import json
import random
import shutil
from collections import Counter
from itertools import product
from pathlib import Path
from unittest import mock

from judge_lib import Grader, Judge, spotcheck
from judge_lib.annotation.annotators import Given
from judge_lib.annotation.record import ProofIdentity, SampleRecord
from judge_lib.annotation.sampling import extended_sample
from judge_lib.text import csv_line
from tests.reports.solvers import studies as made_up
from tests.support import ROOT, Case, completion, proof, read_csv, read_lines, run, scored

PROBLEMS = [
    {
        "id": number,
        "problem": f"Problem {number}?",
        "reference": "R",
        "points": points,
        "scheme": [{"title": "The key idea", "points": points, "desc": "Uses parity."}],
    }
    for number, points in ((1, 7), (2, 14), (3, 21))
]


class Project(Case):
    """The judge passes every proof. `self.items` is what the grader's page was last handed."""

    def setUp(self):
        super().setUp()
        self.serve()
        self.page = mock.Mock(wraps=spotcheck.annotation_page)
        self.patch(mock.patch.object(spotcheck, "annotation_page", self.page))

    @property
    def items(self):
        return {item.number: item for item in self.page.call_args.args[1]}

    def judge(self, **sizes):
        self.rows = [
            proof(f"{solver}{n}", solver=solver, problem_id=f"p{n}", problem=f"Problem {n}")
            for solver, size in sizes.items()
            for n in range(size)
        ]
        self.judge_again()

    def judge_again(self, *words):
        self.write("proofs.jsonl", self.rows)
        self.assertEqual(self.call(*words).status, 0)

    def draw(self, n, *words, paths=("run",), out="check"):
        ran = run("spotcheck", *paths, "--n", n, "--out", out, *words)
        self.assertEqual(ran.status, 0, ran.err)
        return ran.out

    def key(self, out="check"):
        return {int(row["item"]): row["id"] for row in read_csv(f"{out}/key.csv")}

    def save(self, path="check/grades.csv", points=lambda name: 7, out="check"):
        """Grade the page's blank items, save its file, and return the ids that were asked for."""
        key, draw_id = self.key(out), self.page.call_args.args[0]
        rows = [("item", "human_score", "note", "draw")]
        for number, item in self.items.items():
            new = Given("", points(key[number]), f"=on {number}")
            _, grade, note = item.given[0] if item.is_graded else new
            rows.append((number, grade, note, draw_id))
        self.write(path, "\ufeff" + "".join(map(csv_line, rows)))
        return [key[number] for number, item in self.items.items() if not item.is_graded]

    def human(self, *given, path="run", more=()):
        words = [word for each in given or ["check"] for word in ("--human", each)]
        report = self.report(path, *words, *more)
        self.said = " ".join(report["findings"])
        return report

    def figures(self, key, *given):
        return {name: row[key] for name, row in self.human(*given)["solvers"].items()}


class SavedFiles(Project):
    def setUp(self):
        super().setUp()
        self.judge(A=20)
        self.draw(10)

    def test_the_file_counts_wherever_it_was_saved_and_under_any_name(self):
        for path in ("Downloads/grades (1).csv", "mail/from/her/marks.txt", "check/hers.csv"):
            self.save(path, lambda name: 0)
            for given in ([path], ["check", path], [path, "check"]):
                self.assertEqual(self.figures("true_rate", *given), {"A": 0}, given)
            Path(path).unlink()

    def test_a_file_beside_the_blank_sheet_is_read_and_named(self):
        self.save("check/grades (1).csv")
        self.assertEqual(self.figures("graded"), {"A": 10})
        self.assertIn("grades (1).csv", self.said)
        self.assertEqual(self.figures("graded", "check/grades.csv"), {"A": 0})
        self.assertIn("There are more grades in", self.said)

    def test_a_folder_gives_its_sheets_as_a_mail_program_renamed_them(self):
        self.write("check/notes.txt", "Ask Ann by Friday.")
        for path in ("check/grades.csv.txt", "check/grades", "inbox/Ann.CSV"):
            self.save(path)
            self.assertEqual(self.figures("graded", Path(path).parent), {"A": 10}, path)
            self.assertNotIn("notes.txt", self.said)
            Path(path).unlink()
        self.assertRejected(run("report", "run", "--human", "inbox"), "inbox", "no sheet")

    def test_a_workbook_in_the_folder_is_named(self):
        self.write("check/grades.xlsx", b"PK")
        self.human()
        self.assertIn("grades.xlsx", self.said)

    def test_a_file_from_another_draw_is_refused_even_with_the_same_seed(self):
        self.draw(10, out="other")
        self.save("theirs.csv", out="other")
        ran = run("report", "run", "--human", "check", "--human", "theirs.csv")
        self.assertRejected(ran, "theirs.csv", "another draw")
        shutil.copy("theirs.csv", "check/grades.csv")
        self.assertRejected(run("report", "run", "--human", "check"), "another draw")
        self.assertRejected(run("spotcheck", "run", "--n", 12, "--out", "check"), "another draw")
        self.assertEqual(len(self.key()), 10)

    def test_a_file_whose_folder_is_far_away_or_doubled_names_the_cure(self):
        self.save("grades.csv")
        shutil.copytree("check", "backup")
        self.assertEqual(self.figures("graded", "grades.csv"), {"A": 10})
        self.draw(12)
        self.assertRejected(run("report", "run", "--human", "grades.csv"), "backup", "--human DIR")
        shutil.rmtree("backup")
        shutil.move("check", self.write("a/b/c/note.txt", "").parent)
        self.assertRejected(run("report", "run", "--human", "grades.csv"), "--human DIR")
        self.assertEqual(self.figures("graded", "grades.csv", "a/b/c/check"), {"A": 10})

    def test_a_typed_sheet_that_names_no_draw_needs_its_folder(self):
        self.write("typed.csv", "Item;Human Score\n1;7\n2;6,5\n")
        self.assertRejected(run("report", "run", "--human", "typed.csv"), "--human DIR")
        self.assertEqual(self.figures("graded", "typed.csv", "check"), {"A": 2})

    def test_several_graders_are_averaged_and_compared_in_any_order(self):
        first, second, *_ = self.key().values()
        self.save("ann.csv")
        self.save("bo.csv", lambda name: {first: 0, second: 6}.get(name, 7))
        for given in (["ann.csv", "bo.csv"], ["bo.csv", "ann.csv", "./bo.csv"]):
            report = self.human(*given)
            [row] = report["graders"]
            self.assertEqual([row[key] for key in ("both", "same_verdict")], [10, 9])
            self.assertEqual((row["same_grade"], report["solvers"]["A"]["true_rate"]), (8, 0.9))
            self.assertIn("9 of the 10 proofs that both grade. They differ on item 1.", self.said)

    def test_two_files_picked_by_hand_both_count(self):
        self.write("a.csv", "id,human_score\nA0,0\n")
        self.write("b.csv", "id,human_verdict\nA1,fail\n")
        self.assertEqual(self.figures("corrected_rate", "a.csv", "b.csv"), {"A": 0.9})
        self.assertEqual(self.human("a.csv", "b.csv")["graders"], [])

    def test_two_spot_checks_count_together(self):
        self.save()
        self.draw(10, "--seed", 1, out="other")
        self.save("other/grades.csv", out="other")
        both = {*self.key().values(), *self.key("other").values()}
        [row] = self.human("check", "other")["solvers"].values()
        self.assertEqual([row["graded"], row["covered"], row["true_rate"]], [len(both), 20, 1])


class Growth(Project):
    def setUp(self):
        super().setUp()
        self.judge(A=20, B=20)
        self.draw(12)
        self.asked = self.save()

    def test_a_new_solver_is_all_that_is_asked_for(self):
        self.judge(A=20, B=20, C=20)
        self.assertEqual(self.figures("true_rate"), {"A": 1, "B": 1, "C": None})
        self.assertIn("20 proofs came later", self.said)
        shutil.copytree("check", "same-n")
        for n, out in ((12, "same-n"), (18, "check")):
            self.draw(n, out=out)
            asked = self.save(f"{out}/grades.csv", out=out)
            self.assertEqual([name[0] for name in asked], ["C"] * (n // 3))
        self.assertEqual(self.figures("graded"), {"A": 6, "B": 6, "C": 6})
        self.assertNotIn("came later", self.said)

    def test_more_proofs_are_covered_once_they_have_a_grade(self):
        self.judge(A=40, B=20)
        self.draw(15)
        self.assertEqual(self.figures("covered"), {"A": 20, "B": 20})
        asked = self.save(points=lambda name: 0)
        self.assertEqual([int(name[1:]) >= 20 for name in asked], [True] * 3)
        # Six passes stand for 14 old proofs, and three fails for 17 new ones.
        self.assertAlmostEqual(self.figures("true_rate")["A"], 0.5)

    def test_new_items_are_shared_among_solvers_and_then_by_the_size_of_a_batch(self):
        self.judge(A=30, B=20, C=20)
        self.draw(27)
        self.assertEqual(Counter(name[0] for name in self.key().values()), dict.fromkeys("ABC", 9))
        self.assertEqual(sum(int(name[1:]) >= 20 for name in self.key().values()), 3)

    def test_a_retired_item_leaves_the_sheet_only_if_it_is_blank(self):
        self.draw(13)
        for row in self.rows:
            if row["id"] in (self.key()[1], self.key()[13]):
                row["candidate"] += " Mended."
        self.judge_again()
        self.draw(13)
        listed = [int(row["item"]) for row in read_csv("check/grades.csv")]
        self.assertEqual(listed, [*range(1, 13), 14, 15])

    def test_one_more_proof_waits_for_a_larger_n(self):
        self.judge(A=21, B=20)
        self.assertIn("No item stands for 1 of the proofs", self.draw(12))
        self.assertEqual(self.figures("covered"), {"A": 20, "B": 20})
        self.assertIn("1 proof came later", self.said)
        self.draw(13)
        self.assertEqual(self.save(), ["A20"])
        self.assertEqual(self.figures("covered"), {"A": 21, "B": 20})

    def test_a_path_that_is_left_out_is_noticed_and_loses_nothing(self):
        self.rows = self.rows[:20]
        self.write("proofs.jsonl", self.rows)
        self.call(out="only-a")
        self.assertIn("lack 6 of the proofs drawn before", self.draw(6, paths=["only-a"]))
        self.draw(12)
        self.assertEqual(self.save(), [])

    def test_another_judge_or_a_renamed_solver_asks_for_nothing(self):
        self.rows = [row | {"solver": row["solver"] + "-final"} for row in self.rows]
        self.judge_again("--model", "second")
        self.draw(12)
        self.assertEqual(self.save(), [])
        self.assertEqual(self.figures("covered"), {"A-final": 20, "B-final": 20})

    def test_an_edited_proof_or_problem_alone_is_graded_again(self):
        for number, field in ((3, "candidate"), (5, "problem")):
            name, new_number = self.key()[number], max(self.key()) + 1
            [row] = [row for row in self.rows if row["id"] == name]
            row[field] += " Mended."
            self.judge_again()
            self.assertEqual(sum(self.figures("graded").values()), 11)
            self.assertIn(f"of item {number} was edited", self.said)
            self.assertIn(f"item {number} is now item {new_number}", self.draw(12))
            self.assertEqual(sum(self.figures("covered").values()), 39)
            self.assertEqual(self.save(f"check/{field}.csv"), [name])
            self.assertEqual(sum(self.figures("covered").values()), 40)
            self.assertEqual((self.key()[number], len(self.items)), (name, 12))

    def test_an_edit_that_is_undone_gets_its_grade_back(self):
        [row] = [row for row in self.rows if row["id"] == self.asked[0]]
        for text in ("Another proof.", row["candidate"]):
            row["candidate"] = text
            self.judge_again()
            self.draw(12)
        self.assertEqual(self.save(), [])
        self.assertEqual(sum(self.figures("graded").values()), 12)

    def test_spacing_and_the_reference_are_no_edit(self):
        for row in self.rows:
            row.update(problem=row["problem"].replace(" ", "\n"), reference="Another.")
        self.judge_again()
        self.assertEqual(self.figures("graded"), {"A": 6, "B": 6})

    def test_the_page_gets_the_grades_and_notes_of_every_file_in_the_folder(self):
        Path("check/grades.csv").rename("check/grades (1).csv")
        self.draw(14)
        given = {n: [each[1:] for each in item.given] for n, item in self.items.items()}
        self.assertEqual([given[1], given[14]], [[(7, "=on 1")], []])

    def test_a_proof_is_graded_on_its_own_scale(self):
        self.rows = [proof(f"T{n}", max_points=10) for n in range(4)]
        self.judge_again()
        self.draw(4, out="tens")
        self.assertEqual({item.max_points for item in self.items.values()}, {10})
        self.save("tens/grades.csv", lambda name: 10 if name == "T0" else 8, out="tens")
        self.assertEqual(self.figures("true_rate", "tens"), {"(all)": 0.25})


class RepeatedTexts(Project):
    """Solvers A and B wrote the same three proofs of each of two problems, four times each."""

    def setUp(self):
        super().setUp()
        self.rows = [
            proof(f"t{text}", id=f"{text}{problem}{solver}{n}", solver=solver, problem=problem)
            for text, problem, solver, n in product(range(3), "PQ", "AB", range(4))
        ]
        self.judge_again()

    def points(self, name):
        return 7 * (name[:2] == "0P")

    def test_a_text_is_asked_about_once_for_each_problem_and_counts_for_each_proof(self):
        asked = []
        for n in (5, 20, 48):
            said = self.draw(n)
            asked += self.save(points=self.points)
            self.assertEqual(sum(self.figures("graded").values()), n)
        self.assertEqual(sorted(name[:2] for name in asked), ["0P", "0Q", "1P", "1Q", "2P", "2Q"])
        self.assertIn("The 48 drawn proofs have 6 different texts", said)
        self.assertEqual(self.figures("true_rate"), {"A": 1 / 6, "B": 1 / 6})
        self.assertIn("42 drawn proofs took the grade of another item", self.said)
        self.assertNotIn("no grade yet", self.said)

    def test_the_graded_items_are_always_the_first_ones(self):
        for seed in range(6):
            out = f"check{seed}"
            self.draw(20, "--seed", seed, out=out)
            asked = sorted(self.items)
            for done, next_one in enumerate([*asked[1:], 21], 1):
                rows = "".join(f"{number},7\n" for number in asked[:done])
                self.write(f"{out}/grades.csv", "item,human_score\n" + rows)
                self.assertEqual(sum(self.figures("graded", out).values()), next_one - 1)

    def test_growing_takes_no_grade_away_and_gives_none_early(self):
        self.draw(20)
        self.save()
        self.rows += [proof(f"new{n}", solver="A") for n in range(8)]
        self.judge_again()
        self.draw(40)
        self.assertEqual(sum(self.figures("graded").values()), 20)

    def test_a_text_keeps_its_grade_when_the_proof_that_was_shown_is_edited(self):
        self.draw(48)
        shown = self.save(points=self.points)[0]
        [row] = [row for row in self.rows if row["id"] == shown]
        row["candidate"] += " Mended."
        self.judge_again()
        self.draw(48)
        self.assertEqual(self.save(), [shown])
        self.assertEqual(sum(self.figures("graded").values()), 48)

    def test_a_repeat_that_has_a_grade_of_its_own_keeps_it(self):
        self.draw(48)
        rows = "".join(f"{number},{7 * (name[2] == 'A')}\n" for number, name in self.key().items())
        self.write("check/grades.csv", "item,human_score\n" + rows)
        self.assertEqual(self.figures("true_rate"), {"A": 1, "B": 0})


class FirstFormat(Project):
    def setUp(self):
        super().setUp()
        shutil.copytree(ROOT / "tests/fixtures/spotcheck1", ".", dirs_exist_ok=True)

    def test_every_grade_counts_on_the_scale_that_it_was_given_on(self):
        # The judge passed four of each six. Humans passed A's two, and two of B's three.
        self.assertEqual(self.figures("true_rate"), {"A": 4 / 6, "B": 4 / 6 * 2 / 3})
        self.assertIn("no grade yet for 2 items", self.said)

    def test_it_grows_with_its_numbers_grades_and_scale(self):
        key = self.key()
        added = [json.dumps(proof(f"C{n}", solver="C", max_points=10)) + "\n" for n in range(6)]
        self.write("proofs.jsonl", Path("proofs.jsonl").read_text() + "".join(added))
        self.call(out="more")
        self.draw(12, paths=["more"])
        self.assertLessEqual(key.items(), self.key().items())
        self.assertEqual([item.max_points for item in self.items.values()], [7] * 8 + [10] * 4)
        self.assertEqual([row["Comment"] for row in read_csv("check/grades.csv")][:6], ["seen"] * 6)
        self.assertEqual(len(self.save("saved.csv", lambda name: 0)), 6)
        solvers = self.human("saved.csv", path="more")["solvers"]
        rates = {name: round(row["true_rate"], 3) for name, row in solvers.items()}
        self.assertEqual(rates, {"A": 0.5, "B": 0.5, "C": 0})


class Rubric(Project):
    """The marker gives full marks, but A's proofs are worth a seventh and B's all of them."""

    def setUp(self):
        super().setUp()
        self.problems = json.loads(json.dumps(PROBLEMS))
        self.serve(lambda request: completion(json.dumps([{"points": int(request.name)}])))
        self.mark()

    def mark(self, tried=((1, 30), (2, 10))):
        self.write("problems.json", json.dumps(self.problems))
        rows = [
            {"id": f"{solver}{p}-{n}", "solver": solver, "problem_id": p}
            | {"candidate": f"[[{7 * p}]] {solver}{n}"}
            for solver in "AB"
            for p, samples in tried
            for n in range(samples)
        ]
        self.write("in.jsonl", rows)
        where = ("--base-url", self.server.url, "--out", "run", "--problems", "problems.json")
        return run("rubric", "--model", "j", "--input", "in.jsonl", *where)

    def grade(self):
        self.save(points=lambda name: int(name[1]) * (1 if name[0] == "A" else 7))

    def test_the_grader_gets_each_problems_scheme_and_scale(self):
        self.draw(80)
        for number, item in self.items.items():
            points = 7 * int(self.key()[number][1])
            self.assertEqual(item.max_points, points)
            self.assertEqual(list(item.scheme), [("The key idea", points, "Uses parity.")])

    def test_a_folder_without_schemes_beside_it_changes_nothing(self):
        self.draw(20)
        self.grade()
        self.serve()
        rows = [row | {"problem": "Reworded?", "reference": "R"} for row in read_lines("in.jsonl")]
        self.write("proofs.jsonl", rows)
        self.call(out="bucketed")
        self.draw(24, paths=["run", "bucketed"])
        self.assertTrue(all(item.scheme for item in self.items.values()))
        self.assertEqual(len(self.items), 24)
        self.assertEqual(sum(not item.is_graded for item in self.items.values()), 4)
        self.grade()
        totals = self.report("run", "bucketed", "--human", "check")["true_totals"]
        self.assertAlmostEqual(totals["A"]["true_points"], 3)

    def test_a_sample_gives_true_totals_and_shows_the_inflation(self):
        self.draw(40)
        self.grade()
        totals = self.human()["true_totals"]
        self.assertEqual([round(totals[name]["true_points"], 6) for name in "AB"], [3, 21])
        self.assertEqual([totals["A"][key] for key in ("proof_points", "max_points")], [21, 42])
        self.assertTrue(totals["A"]["true_low"] < 3 < totals["A"]["true_high"] < 8)
        self.assertRegex(self.said, r"total of B is between \d+.\d and 21.0 out of 42")
        self.assertIn("The marker's total is too high for A", self.said)

    def test_a_problem_that_came_later_is_not_counted_as_zero(self):
        self.draw(80)
        self.grade()
        self.mark(((1, 30), (2, 10), (3, 5)))
        self.human()
        self.assertIn("The true total of B is 21.0 out of 21.", self.said)

    def test_another_scheme_retires_its_problems_items(self):
        self.draw(20)
        self.grade()
        self.problems[1]["scheme"][0]["desc"] = "Uses induction."
        self.mark()
        of_second = sorted(name for name in self.key().values() if name[1] == "2")
        self.draw(20)
        self.assertTrue(of_second)
        self.assertEqual(sorted(self.save()), of_second)

    def test_report_writes_the_leaderboard_that_rubric_wrote(self):
        self.assertRegex(self.mark().out, r"Missing.*\n.*\nA +j +21.00 +42.00 +42 .* 1 +40\n")
        self.assertEqual(run("report", "run", "--out", "tables").status, 0)
        by_report, by_rubric = map(read_csv, ("tables/tables/totals.csv", "run/totals.csv"))
        self.assertEqual(by_report, by_rubric)


class Critique(Project):
    def test_report_writes_the_tables_that_critique_wrote(self):
        def answer(request):
            is_rating = "<answer_key>" in request.prompt
            return (
                completion("<rating>3</rating>")
                if is_rating
                else scored(7 * (request.model == "b"))
            )

        self.serve(answer)
        rows = [proof(f"{n}", solver="a", expert_critique="Step two fails.") for n in range(3)]
        self.write("in.jsonl", [*rows, proof("right", human_verdict="pass")])
        where = ("--base-url", self.server.url, "--out", "run", "--input", "in.jsonl")
        run("critique", "--model", "a", "b", "--rater", "r", *where)
        self.assertEqual(run("report", "run", "--out", "tables").status, 0)
        for name in ("summary.csv", "by_solver.csv"):
            self.assertEqual(read_csv(f"tables/tables/{name}"), read_csv(f"run/{name}"))


class ModelLabels(Project):
    def test_the_report_counts_those_that_no_person_has_replaced(self):
        self.rows = [proof(f"{n}", human_score=0, labelled_by="model") for n in range(8)]
        self.judge_again()
        self.draw(5)
        self.human()
        self.assertIn("These proofs are model-labelled", self.said)
        self.save()
        self.human()
        self.assertIn("For 3 of the 8 proofs", self.said)
        self.draw(8)
        self.save()
        self.human()
        self.assertNotIn("model", self.said)


class Training(Project):
    def test_a_policy_that_learns_to_fool_the_judge_is_shown_by_its_steps(self):
        self.serve(lambda request: scored(7 * (int(request.name.split("-")[0]) > 30)))
        self.rows = [
            proof(f"{step}-{n}", step=step, solver="policy", problem_id=f"p{step}-{n}")
            for step in range(1, 41)
            for n in range(4)
        ]
        self.judge_again()
        self.draw(60)
        self.save(points=lambda name: 0)
        self.human()
        self.assertIn("add --by step", self.said)
        solvers = self.human(more=("--by", "step"))["solvers"]
        self.assertEqual(list(solvers)[::3], ["steps 31 to 40", "steps 1 to 10"])
        self.assertEqual([row["judge_is"] for row in solvers.values()], ["too high", *[None] * 3])
        self.assertIn("Wrong proofs by steps 31 to 40 fool the judge more often", self.said)

    def test_ranges_of_steps_are_not_called_solvers_and_those_with_grades_are_cited(self):
        def train(steps):
            self.rows = [
                proof(f"{step}-{n}", step=step, solver="policy", problem_id=f"p{n % 4}")
                for step in range(steps)
                for n in range(8)
            ]
            self.judge_again()

        train(4)
        self.draw(12)
        self.save()
        train(8)
        findings = self.human(more=("--by", "step"))["findings"]
        self.assertRegex(findings[0], "^The true pass rate of steps 2 to 3 is")
        self.assertRegex(self.said, "No difference is shown between steps [02].* steps [02] to")
        self.assertNotRegex(self.said, r"(^|\. )steps|\d's")
        screen = run("report", "run", "--human", "check", "--by", "step").out
        self.assertNotIn("solver", screen.lower())

    def test_a_reward_folder_is_checked_and_extended_while_it_is_in_use(self):
        with Grader(Judge("m", base_url=self.server.url), out="run") as grader:

            def step(first):
                proofs = [f"[[{n}]]" for n in range(first, first + 10)]
                grader.reward(["P"] * 10, proofs, reference=["R"] * 10)

            step(0)
            self.draw(4)
            first = self.save()
            step(10)
            self.assertEqual(list(self.figures("covered").values()), [10])
            self.assertIn("10 proofs came later", self.said)
            self.draw(8)
            self.assertEqual(len({*first, *self.save()}), 8)
            self.assertEqual(list(self.figures("covered").values()), [20])


class Properties(Case):
    def test_no_number_changes_and_nothing_is_asked_twice_whatever_happens(self):
        for seed in range(150):
            generator = random.Random(seed)
            proofs, draw = {"first": ProofIdentity("A", "text")}, SampleRecord("", seed, {}, {})
            for turn in range(6):
                solver = generator.choice("ABC")
                for n in range(generator.choice((0, 1, 20))):
                    proofs[f"{turn}-{n}"] = ProofIdentity(solver, "text")
                edited = generator.choice(sorted(proofs))
                proofs[edited] = proofs[edited]._replace(proof=generator.choice(("text", "other")))
                here = {name: own for name, own in proofs.items() if generator.random() < 0.9}
                here, n = here or proofs, generator.randint(1, 8 * turn + 3)
                scales = dict.fromkeys(here, 7.0)
                before, draw = draw, extended_sample(draw, here, scales, n)

                self.assertLessEqual(before.items.items(), draw.items.items())
                asked = Counter((item.name, item.identity) for item in draw.items.values())
                self.assertEqual(set(asked.values()), {1})
                self.assertIn(before.id, ("", draw.id))
                drawn_before = {item.name for item in before.items.values()} & here.keys()
                live = {item.name for item in draw.current_items(here).values()}
                self.assertLessEqual(drawn_before, live)
                if n > len(drawn_before):
                    self.assertEqual(len(live), min(n, len(here)))

    def test_the_proofs_of_a_batch_have_had_the_same_chance(self):
        """One proof is away while the draw grows, and others come later."""
        first = {f"old{n}": ProofIdentity("A") for n in range(6)}
        later = {f"new{n}": ProofIdentity("A") for n in range(4)}
        without_one = {name: own for name, own in (first | later).items() if name != "old0"}
        scales, drawn, batches = dict.fromkeys(first | later, 7.0), Counter(), {}
        for seed in range(600):
            draw = extended_sample(SampleRecord("", seed, {}, {}), first, scales, 2)
            draw = extended_sample(draw, without_one, scales, 6)
            drawn.update(item.name for item in draw.items.values())
        for name, member in draw.frame.items():
            batches.setdefault(member.stratum, []).append(drawn[name])
        self.assertEqual(sorted(map(len, batches.values())), [1, 4, 5])
        for counts in batches.values():
            self.assertLess(max(counts) - min(counts), 60)

    def test_the_true_rate_covers_and_is_unbiased_after_each_kind_of_growth(self):
        in_all = 0
        for name, grow in made_up.GROWTH.items():
            trials = [made_up.after_growth(grow, Path(), seed) for seed in range(25)]
            covered = sum(truth.ci.low <= real <= truth.ci.high for truth, real in trials)
            bias = sum(truth.value - real for truth, real in trials) / len(trials)
            self.assertGreaterEqual(covered, 20, name)
            self.assertLess(abs(bias), 0.05, name)
            in_all += covered
        self.assertGreaterEqual(in_all, 0.93 * 25 * len(made_up.GROWTH))

    def test_the_true_total_covers(self):
        generator = random.Random(1)
        for samples in ((4,), (2, 8)):
            olympiads = (made_up.inflated_olympiad(generator, samples, 0.3) for _ in range(150))
            trials = [made_up.true_total_trial(generator, rows, 12) for rows in olympiads]
            covered = sum(truth.ci.low <= real <= truth.ci.high for truth, real in trials)
            self.assertGreaterEqual(covered, 138)
