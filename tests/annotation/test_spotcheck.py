"""`spotcheck`, and its grades in `report --human`."""

import shlex
from collections import Counter
from itertools import pairwise
from pathlib import Path

from tests.annotation.project import read_grades
from tests.support import Case, proof, read_csv, run, scored


class SpotCheck(Case):
    def setUp(self):
        super().setUp()
        self.sheet(A=40, B=40)

    def sheet(self, name="s.csv", **sizes):
        """The judge passes each solver's even proofs."""
        rows = [
            f"{solver}{n},p{n},{solver},{7 * (n % 2 == 0)}\n"
            for solver, size in sizes.items()
            for n in range(size)
        ]
        self.write(name, "id,problem_id,solver,judge\n" + "".join(rows))

    def sample(self, n, *words, path="s.csv", out="d"):
        return run("spotcheck", path, "--n", n, "--out", out, *words)

    def key(self, out="d"):
        return {row["item"]: row["id"] for row in read_csv(f"{out}/key.csv")}

    def grade(self, points=lambda name: 7 * (name[0] == "B"), items=None):
        rows = [f"{item},{points(name)}\n" for item, name in self.key().items()]
        self.write("d/grades.csv", "item,human_score\n" + "".join(rows[:items]))

    def solvers(self, *words, human="d"):
        return self.report(*(words or ["s.csv"]), "--human", human)["solvers"]

    def test_solvers_share_the_sample_evenly_as_far_as_their_proofs_go(self):
        self.sheet(A=100, B=30, C=4)
        self.assertEqual(self.sample(24).status, 0)
        self.assertEqual(
            Counter(name[0] for name in self.key().values()), {"A": 10, "B": 10, "C": 4}
        )
        rows = read_csv("d/grades.csv")
        blank = {"human_score": "", "note": "", "draw": rows[0]["draw"]}
        self.assertEqual(rows, [{"item": str(item), **blank} for item in range(1, 25)])
        self.assertIn("Sampled 134 of 134 proofs, 110 of them new", self.sample(999).out)

    def test_every_proof_has_the_same_chance(self):
        self.sheet(A=6)
        sampled = Counter()
        for seed in range(60):
            self.sample(3, "--seed", seed, out=f"d{seed}")
            sampled.update(self.key(f"d{seed}").values())
        self.assertEqual(len(sampled), 6)
        self.assertTrue(all(18 <= count <= 42 for count in sampled.values()), sampled)

    def test_the_order_of_items_does_not_tell_the_solver(self):
        self.sample(80)
        solvers = [name[0] for name in self.key().values()]
        self.assertTrue(28 <= sum(a != b for a, b in pairwise(solvers)) <= 50)

    def test_the_page_has_the_proofs_and_nothing_that_gives_them_away(self):
        rows = [proof(f"{n}", id=f"secret{n}", solver=f"maker{n % 2}") for n in range(8)]
        self.write("proofs.jsonl", rows)
        self.serve(lambda request: scored(7))
        self.call()
        self.assertNotIn("No text", self.sample(4, path="run").out)
        page = Path("d/proofs.html").read_text(encoding="utf-8")
        shown = {f"secret{n}" for n in range(8) if f"[[{n}]]" in page}
        self.assertEqual(shown, set(self.key().values()))
        for word in ("secret", "maker", "Because"):
            self.assertNotIn(word, page)

    def test_the_screen_is_short_and_ends_with_the_next_command(self):
        self.serve()
        self.proofs("a", "b", "c")
        self.call(out="my run")
        lines = self.sample(2, path="my run").out.splitlines()
        self.assertEqual(lines[0], "Sampled 2 of 3 proofs: 2 items to grade.")
        self.assertEqual(lines[-1], "Next: python -m judge_lib.report 'my run' --human d")
        self.assertEqual(len(lines), 4)

    def test_the_next_command_repeats_the_column_options(self):
        rows = [{"doc": {"name": f"A{n}"}, "scores": {"mine": 7}} for n in range(4)]
        self.write("s.jsonl", rows)
        columns = ["--column", "id=doc.name", "--column", "my judge=scores.mine"]
        last_line = self.sample(4, *columns, path="s.jsonl").out.splitlines()[-1]
        self.assertCountEqual(self.key().values(), ["A0", "A1", "A2", "A3"])
        self.grade()
        words = shlex.split(last_line.removeprefix("Next: python -m judge_lib.report"))
        self.assertEqual(self.report(*words)["solvers"]["(all)"]["true_rate"], 0)

    def test_a_flat_sheet_has_no_texts_and_says_what_to_do(self):
        self.assertIn("No text is stored for 6 items", self.sample(6).out)

    def test_a_larger_n_extends_the_sample_and_a_smaller_one_changes_nothing(self):
        self.sample(10, "--seed", 5)
        before = self.key()
        self.sample(30)
        self.sample(4)
        self.sample(30, "--seed", 5, out="at-once")
        self.assertEqual(list(self.key().items())[:10], list(before.items()))
        self.assertEqual(set(self.key().values()), set(self.key("at-once").values()))
        self.assertEqual(len(read_csv("d/grades.csv")), 30)
        typed = Path("d/grades.csv").read_bytes().replace(b",", b";")
        self.write("d/grades.csv", typed)
        self.sample(30)
        self.assertEqual(Path("d/grades.csv").read_bytes(), typed)

    def test_what_was_typed_survives_a_spreadsheet_and_a_larger_sample(self):
        self.sample(4)
        typed = (
            "\ufeffMy marks\r\nNotes;Human Score;Item;\r\nunsure;6?;4.0;\r\n;6,5;1;\r\n".encode()
        )
        self.write("d/grades.csv", typed)
        self.assertIn("item 4: human_score is '6?'", self.sample(5).err)
        rows = [[r["item"], r["human_score"], r["Notes"]] for r in read_csv("d/grades.csv")]
        self.assertEqual(rows[:2], [["4.0", "6?", "unsure"], ["1", "6,5", ""]])
        self.assertEqual([row[0] for row in rows[2:]], ["2", "3", "5"])
        self.assertEqual([path.read_bytes() for path in Path("d").glob("*.bak")], [typed])

    def test_a_sheet_that_cannot_be_read_or_has_no_key_is_left_alone(self):
        self.sample(4)
        typed = "item,human_score,note\n1,7,très bien\n".encode("cp1252")
        self.write("d/grades.csv", typed)
        self.assertRejected(self.sample(8), "UTF-8")
        self.assertEqual(len(self.key()), 4)
        Path("d/key.csv").unlink()
        Path("d/draw.json").unlink()
        self.assertRejected(self.sample(8), "key.csv")
        self.assertEqual(Path("d/grades.csv").read_bytes(), typed)

    def test_another_seed_or_other_proofs_cannot_extend_a_sample(self):
        self.sample(10, "--seed", 1)
        self.assertRejected(self.sample(20, "--seed", 2), "--seed 1")
        self.sheet(C=80)
        self.assertRejected(self.sample(20), "other proofs")

    def test_grades_are_rejected_for_other_texts_under_the_same_ids(self):
        self.serve()
        for out in ("step100", "step200"):
            self.proofs("a", "b", candidate=f"The proof at {out}.")
            self.call(out=out)
        self.sample(2, path="step100")
        self.assertRejected(run("report", "step200", "--human", "d"), "other proofs")

    def test_a_partly_filled_sheet_gives_human_pass_rates(self):
        self.sample(40)
        self.grade(items=30)
        report = self.report("s.csv", "--by", "solver", "--human", "d")
        figures = {name: (r["pass_rate"], r["true_rate"]) for name, r in report["solvers"].items()}
        self.assertEqual(figures, {"A": (0.5, 0), "B": (0.5, 1)})
        [pair] = report["solver_pairs"]
        self.assertEqual((pair["a"], pair["difference"], pair["differs"]), ("B", 1, True))
        [progress] = read_grades("d", path="s.csv")[1].progress
        self.assertEqual((progress.graded, progress.ungraded), (30, 10))

    def test_a_blank_sheet_gives_no_human_pass_rate(self):
        self.sample(10)
        self.assertIsNone(self.solvers()["A"]["true_rate"])

    def test_an_estimate_covers_only_the_sampling_frame(self):
        self.sample(20)
        self.grade()
        self.sheet(A=40, B=80)
        report = self.report("s.csv", "--human", "d")
        self.assertEqual([report["solvers"]["B"][key] for key in ("n", "covered")], [80, 40])
        self.sheet(B=40)
        self.assertEqual(self.solvers()["B"]["true_rate"], 1)

    def test_one_unnamed_solver_graded_out_of_ten(self):
        self.write("s.csv", "id,max_points,judge\n" + "".join(f"{n},10,10\n" for n in range(20)))
        self.sample(20)
        self.grade(lambda name: 9 if int(name) < 5 else 8)
        self.assertEqual(self.solvers()["(all)"]["true_rate"], 0.25)
        self.assertIn("out of 10", Path("d/proofs.html").read_text(encoding="utf-8"))

    def test_earlier_grades_are_picked_by_hand_unless_they_are_the_sheets_own(self):
        def rate_with(earlier):
            rows = "".join(f"{n},{7 if str(n) in earlier else ''},7\n" for n in range(40))
            self.write("s.csv", "id,human_score,judge\n" + rows)
            return self.solvers()["(all)"]

        self.write("s.csv", "id,judge\n" + "".join(f"{n},7\n" for n in range(40)))
        self.sample(10)
        sampled = list(self.key().values())
        self.grade(lambda name: 7 * (name in sampled[:2]))
        self.assertEqual(rate_with(sampled[:2])["true_rate"], 0.2)
        other = next(str(n) for n in range(40) if str(n) not in sampled)
        self.assertEqual(rate_with([*sampled[:2], other])["true_rate"], 3 / 40)

    def test_a_file_of_grades_counts_only_for_its_proofs(self):
        self.write("mine.csv", "id,human_score,human_verdict\nA0,0,\nA2,,fail\nA4,,pass\nA6,,\n")
        row = self.solvers(human="mine.csv")["A"]
        keys = ("graded", "false_pass", "pass_rate", "corrected_rate", "true_rate")
        self.assertEqual([row[key] for key in keys], [3, 2, 0.5, 0.45, None])

    def test_given_grades_replace_earlier_ones_and_points_win_over_a_verdict(self):
        self.write("s.csv", "id,human_score,judge\na,7,7\nb,7,7\nc,7,7\nd,7,7\n")
        self.write("mine.csv", "id,human_score,human_verdict\na,,fail\nb,2,pass\n")
        self.assertEqual(self.solvers(human="mine.csv")["(all)"]["true_rate"], 0.5)

    def test_bad_grades_are_rejected_with_their_item_or_row(self):
        self.sample(4)
        for rows, cause in (("3,8", "item 3: "), ("9,7", "no item 9"), ("1,7\n1,0", "row 3")):
            self.write("d/grades.csv", f"item,human_score\n{rows}\n")
            self.assertRejected(run("report", "s.csv", "--human", "d"), "grades.csv", cause)
        self.assertRejected(run("report", "s.csv", "--human", "d/key.csv"), "human_score")
        self.write("mine.csv", "id,human_score\nZ9,7\n")
        self.assertRejected(run("report", "s.csv", "--human", "mine.csv"), "'Z9'")
        self.write("d/draw.json", "[]")
        self.assertRejected(run("report", "s.csv", "--human", "d"), "damaged")
