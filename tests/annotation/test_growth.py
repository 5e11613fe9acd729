"""A spot check that grows with new proofs, solvers and edits, on each kind of run folder."""

import json
import shutil
from collections import Counter
from itertools import product
from pathlib import Path

from judge_lib import Grader, Judge
from tests.annotation.project import Project, item_key, read_grades
from tests.support import ROOT, completion, proof, read_csv, read_lines, run, scored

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


class Growth(Project):
    def setUp(self):
        super().setUp()
        self.judge(A=20, B=20)
        self.sample(12)
        self.asked = self.grade("check/grades.csv")

    def test_a_new_solver_is_all_that_is_asked_for(self):
        self.judge(A=20, B=20, C=20)
        self.assertEqual(self.figures("true_rate"), {"A": 1, "B": 1, "C": None})
        self.assertEqual(len(self.provenance().added_later), 20)
        shutil.copytree("check", "same-n")
        for n, out in ((12, "same-n"), (18, "check")):
            self.sample(n, out=out)
            asked = self.grade(out=out)
            self.assertEqual([name[0] for name in asked], ["C"] * (n // 3))
        self.assertEqual(self.figures("graded"), {"A": 6, "B": 6, "C": 6})
        self.assertFalse(self.provenance().added_later)

    def test_more_proofs_are_covered_once_they_have_a_grade(self):
        self.judge(A=40, B=20)
        self.sample(15)
        self.assertEqual(self.figures("covered"), {"A": 20, "B": 20})
        asked = self.grade(score=lambda name: 0)
        self.assertEqual([int(name[1:]) >= 20 for name in asked], [True] * 3)
        # Six passes stand for 14 old proofs, and three fails for 17 new ones.
        self.assertAlmostEqual(self.figures("true_rate")["A"], 0.5)

    def test_new_items_are_shared_among_solvers_and_then_by_the_size_of_a_stratum(self):
        self.judge(A=30, B=20, C=20)
        self.sample(27)
        self.assertEqual(Counter(name[0] for name in item_key().values()), dict.fromkeys("ABC", 9))
        self.assertEqual(sum(int(name[1:]) >= 20 for name in item_key().values()), 3)

    def test_a_retired_item_leaves_the_sheet_only_if_it_is_blank(self):
        self.sample(13)
        for row in self.rows:
            if row["id"] in (item_key()[1], item_key()[13]):
                row["candidate"] += " Edited."
        self.judge_again()
        self.sample(13)
        listed = [int(row["item"]) for row in read_csv("check/grades.csv")]
        self.assertEqual(listed, [*range(1, 13), 14, 15])

    def test_one_more_proof_waits_for_a_larger_n(self):
        self.judge(A=21, B=20)
        self.assertIn("does not cover 1 of the proofs", self.sample(12))
        self.assertEqual(self.figures("covered"), {"A": 20, "B": 20})
        self.assertEqual(len(self.provenance().added_later), 1)
        self.sample(13)
        self.assertEqual(self.grade(), ["A20"])
        self.assertEqual(self.figures("covered"), {"A": 21, "B": 20})

    def test_a_path_that_is_left_out_is_noticed_and_loses_nothing(self):
        self.rows = self.rows[:20]
        self.write("proofs.jsonl", self.rows)
        self.call(out="only-a")
        self.assertIn("lack 6 of the proofs sampled before", self.sample(6, paths=["only-a"]))
        self.sample(12)
        self.assertEqual(self.grade(), [])

    def test_another_judge_or_a_renamed_solver_asks_for_nothing(self):
        self.rows = [row | {"solver": row["solver"] + "-final"} for row in self.rows]
        self.judge_again("--model", "second")
        self.sample(12)
        self.assertEqual(self.grade(), [])
        self.assertEqual(self.figures("covered"), {"A-final": 20, "B-final": 20})

    def test_an_edited_proof_or_problem_alone_is_graded_again(self):
        for number, field in ((3, "candidate"), (5, "problem")):
            name, new_number = item_key()[number], max(item_key()) + 1
            [row] = [row for row in self.rows if row["id"] == name]
            row[field] += " Edited."
            self.judge_again()
            self.assertEqual(sum(self.figures("graded").values()), 11)
            self.assertEqual(self.progress().edited, [number])
            self.assertIn(f"item {number} is now item {new_number}", self.sample(12))
            self.assertEqual(sum(self.figures("covered").values()), 39)
            self.assertEqual(self.grade(f"check/{field}.csv"), [name])
            self.assertEqual(sum(self.figures("covered").values()), 40)
            self.assertEqual((item_key()[number], len(self.items)), (name, 12))

    def test_an_edit_that_is_undone_gets_its_grade_back(self):
        [row] = [row for row in self.rows if row["id"] == self.asked[0]]
        for text in ("Another proof.", row["candidate"]):
            row["candidate"] = text
            self.judge_again()
            self.sample(12)
        self.assertEqual(self.grade(), [])
        self.assertEqual(sum(self.figures("graded").values()), 12)

    def test_spacing_and_the_reference_are_no_edit(self):
        for row in self.rows:
            row.update(problem=row["problem"].replace(" ", "\n"), reference="Another.")
        self.judge_again()
        self.assertEqual(self.figures("graded"), {"A": 6, "B": 6})

    def test_the_page_learns_only_which_items_have_a_score_or_a_verdict(self):
        self.sample(14)
        self.write("check/secret.csv", "item,human_verdict,note\n13,pass,secret\n14,,secret\n")
        self.sample(15)
        to_grade = [number for number, item in self.items.items() if not item.has_grade]
        self.assertEqual(to_grade, [14, 15])
        self.assertNotIn("secret", Path("check/proofs.html").read_text(encoding="utf-8"))

    def test_one_id_that_two_folders_use_for_different_problems_is_two_items(self):
        for problem in "PQ":
            self.proofs("ann", problem=problem)
            self.call(out=problem)
        self.sample(2, paths="PQ", out="both")
        self.assertEqual(sorted(item.problem for item in self.items.values()), ["P", "Q"])

    def test_a_proof_is_graded_on_its_own_scale(self):
        self.rows = [proof(f"T{n}", max_points=10) for n in range(4)]
        self.judge_again()
        self.sample(4, out="tens")
        self.assertEqual({item.max_points for item in self.items.values()}, {10})
        self.grade("tens/grades.csv", lambda name: 10 if name == "T0" else 8, out="tens")
        self.assertEqual(self.figures("true_rate", "tens"), {"(all)": 0.25})


class Duplicates(Project):
    """Solvers A and B wrote the same three proofs of each of two problems, four times each."""

    def setUp(self):
        super().setUp()
        self.rows = [
            proof(f"t{text}", id=f"{text}{problem}{solver}{n}", solver=solver, problem=problem)
            for text, problem, solver, n in product(range(3), "PQ", "AB", range(4))
        ]
        self.judge_again()

    def score(self, name):
        return 7 * (name[:2] == "0P")

    def test_a_text_is_asked_about_once_for_each_problem_and_counts_for_each_proof(self):
        asked = []
        for n in (5, 20, 48):
            said = self.sample(n)
            asked += self.grade(score=self.score)
            self.assertEqual(sum(self.figures("graded").values()), n)
        self.assertEqual(sorted(name[:2] for name in asked), ["0P", "0Q", "1P", "1Q", "2P", "2Q"])
        self.assertIn("The sample has 6 distinct texts", said)
        self.assertEqual(self.figures("true_rate"), {"A": 1 / 6, "B": 1 / 6})
        self.assertEqual((self.progress().duplicates, self.progress().ungraded), (42, 0))

    def test_the_graded_items_are_always_the_first_ones(self):
        for seed in range(6):
            out = f"check{seed}"
            self.sample(20, "--seed", seed, out=out)
            asked = sorted(self.items)
            for done, next_one in enumerate([*asked[1:], 21], 1):
                rows = "".join(f"{number},7\n" for number in asked[:done])
                self.write(f"{out}/grades.csv", "item,human_score\n" + rows)
                self.assertEqual(sum(self.figures("graded", out).values()), next_one - 1)

    def test_growing_takes_no_grade_away_and_gives_none_early(self):
        self.sample(20)
        self.grade()
        self.rows += [proof(f"new{n}", solver="A") for n in range(8)]
        self.judge_again()
        self.sample(40)
        self.assertEqual(sum(self.figures("graded").values()), 20)

    def test_a_text_keeps_its_grade_when_the_proof_that_was_shown_is_edited(self):
        self.sample(48)
        shown = self.grade(score=self.score)[0]
        [row] = [row for row in self.rows if row["id"] == shown]
        row["candidate"] += " Edited."
        self.judge_again()
        self.sample(48)
        self.assertEqual(self.grade(), [shown])
        self.assertEqual(sum(self.figures("graded").values()), 48)

    def test_a_note_stands_beside_every_proof_with_that_text(self):
        self.sample(48)
        self.write("check/ann.csv", "item,human_score,note\n1,7,Neat.\n")
        text_and_problem = item_key()[1][:2]
        self.assertEqual([name[:2] for name in self.provenance().notes], [text_and_problem] * 8)

    def test_a_duplicate_that_has_a_grade_of_its_own_keeps_it(self):
        self.sample(48)
        rows = "".join(f"{number},{7 * (name[2] == 'A')}\n" for number, name in item_key().items())
        self.write("check/grades.csv", "item,human_score\n" + rows)
        self.assertEqual(self.figures("true_rate"), {"A": 1, "B": 0})


class FirstFormat(Project):
    def setUp(self):
        super().setUp()
        shutil.copytree(ROOT / "tests/fixtures/spotcheck1", ".", dirs_exist_ok=True)

    def test_every_grade_counts_on_the_scale_that_it_was_given_on(self):
        # The judge passed four of each six. Humans passed A's two, and two of B's three.
        self.assertEqual(self.figures("true_rate"), {"A": 4 / 6, "B": 4 / 6 * 2 / 3})
        self.assertEqual(self.progress().ungraded, 2)

    def test_it_grows_with_its_numbers_grades_and_scale(self):
        key = item_key()
        added = [json.dumps(proof(f"C{n}", solver="C", max_points=10)) + "\n" for n in range(6)]
        self.write("proofs.jsonl", Path("proofs.jsonl").read_text() + "".join(added))
        self.call(out="more")
        self.sample(12, paths=["more"])
        self.assertLessEqual(key.items(), item_key().items())
        self.assertEqual([item.max_points for item in self.items.values()], [7] * 8 + [10] * 4)
        self.assertEqual([row["Comment"] for row in read_csv("check/grades.csv")][:6], ["seen"] * 6)
        self.assertEqual(len(self.grade("saved.csv", lambda name: 0)), 6)
        solvers = self.human("check", "saved.csv", path="more")["solvers"]
        rates = {name: round(row["true_rate"], 3) for name, row in solvers.items()}
        self.assertEqual(rates, {"A": 0.5, "B": 0.5, "C": 0})


class Rubric(Project):
    """The rubric judge gives full marks, but A's proofs are worth a seventh and B's all of them."""

    def setUp(self):
        super().setUp()
        self.problems = json.loads(json.dumps(PROBLEMS))
        self.serve(lambda request: completion(json.dumps([{"points": int(request.name)}])))
        self.judge_by_rubric()

    def judge_by_rubric(self, tried=((1, 30), (2, 10))):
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
        return super().grade(score=lambda name: int(name[1]) * (1 if name[0] == "A" else 7))

    def test_the_annotator_gets_each_problems_scheme_and_scale(self):
        self.sample(80)
        for number, item in self.items.items():
            points = 7 * int(item_key()[number][1])
            self.assertEqual(item.max_points, points)
            self.assertEqual(list(item.scheme), [("The key idea", points, "Uses parity.")])

    def test_a_folder_without_schemes_beside_it_changes_nothing(self):
        self.sample(20)
        self.grade()
        self.serve()
        rows = [row | {"problem": "Reworded?", "reference": "R"} for row in read_lines("in.jsonl")]
        self.write("proofs.jsonl", rows)
        self.call(out="bucketed")
        self.sample(24, paths=["run", "bucketed"])
        self.assertTrue(all(item.scheme for item in self.items.values()))
        self.assertEqual(len(self.items), 24)
        self.assertEqual(sum(not item.has_grade for item in self.items.values()), 4)
        self.grade()
        totals = self.report("run", "bucketed", "--human", "check")["true_totals"]
        self.assertAlmostEqual(totals["A"]["true_points"], 3)

    def test_a_sample_gives_human_totals_and_shows_the_inflation(self):
        self.sample(40)
        self.grade()
        totals = self.human()["true_totals"]
        self.assertEqual([round(totals[name]["true_points"], 6) for name in "AB"], [3, 21])
        self.assertEqual([totals["A"][key] for key in ("proof_points", "max_points")], [21, 42])
        self.assertTrue(totals["A"]["true_low"] < 3 < totals["A"]["true_high"] < 8)
        self.assertAlmostEqual(totals["A"]["judge_error"], 18)

    def test_a_problem_that_came_later_is_not_counted_as_zero(self):
        self.sample(80)
        self.grade()
        self.judge_by_rubric(((1, 30), (2, 10), (3, 5)))
        total = self.human()["true_totals"]["B"]
        self.assertEqual((round(total["true_points"], 6), total["true_out_of"]), (21, 21))

    def test_another_scheme_retires_its_problems_items(self):
        self.sample(20)
        self.grade()
        self.problems[1]["scheme"][0]["desc"] = "Uses induction."
        self.judge_by_rubric()
        of_second = sorted(name for name in item_key().values() if name[1] == "2")
        self.sample(20)
        self.assertTrue(of_second)
        self.assertEqual(sorted(self.grade()), of_second)


class ModelLabels(Project):
    def test_a_human_grade_replaces_a_model_label(self):
        self.rows = [proof(f"{n}", human_score=0, labelled_by="model") for n in range(8)]
        self.judge_again()
        for n in (5, 8):
            self.sample(n)
            self.grade()
            study, _ = read_grades()
            labels = Counter(zip(study.label("labelled_by"), study.human_scores, strict=True))
            self.assertEqual(labels, Counter({("", 7): n, ("model", 0): 8 - n}))


class Training(Project):
    def test_reward_hacking_shows_in_the_later_steps(self):
        self.serve(lambda request: scored(7 * (int(request.name.split("-")[0]) > 30)))
        self.rows = [
            proof(f"{step}-{n}", step=step, solver="policy", problem_id=f"p{step}-{n}")
            for step in range(1, 41)
            for n in range(4)
        ]
        self.judge_again()
        self.sample(60)
        self.grade(score=lambda name: 0)
        solvers = self.human(more=("--by", "step"))["solvers"]
        self.assertEqual(list(solvers)[::3], ["steps 31 to 40", "steps 1 to 10"])
        self.assertEqual([row["judge_is"] for row in solvers.values()], ["too high", *[None] * 3])

    def test_a_reward_folder_is_checked_and_extended_while_it_is_in_use(self):
        with Grader(Judge("m", base_url=self.server.url), out="run") as grader:

            def step(first):
                proofs = [f"[[{n}]]" for n in range(first, first + 10)]
                grader.reward(["P"] * 10, proofs, reference=["R"] * 10)

            step(0)
            self.sample(4)
            first = self.grade()
            step(10)
            self.assertEqual(list(self.figures("covered").values()), [10])
            self.assertEqual(len(self.provenance().added_later), 10)
            self.sample(8)
            self.assertEqual(len({*first, *self.grade()}), 8)
            self.assertEqual(list(self.figures("covered").values()), [20])
