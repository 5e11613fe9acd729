"""Files of human grades: where they are found, and whose grades in them count."""

import csv
import random
import shutil
from pathlib import Path
from statistics import fmean

from judge_lib.annotation.annotators import Note
from judge_lib.text import csv_line
from tests.annotation.project import Project, agreements, item_key, read_grades, scores_by_item
from tests.support import ROOT, Case, read_csv, run


class SavedFiles(Project):
    def setUp(self):
        super().setUp()
        self.judge(A=20)
        self.sample(10)

    def test_the_file_counts_wherever_it_was_saved_and_under_any_name(self):
        for path in ("Downloads/grades (1).csv", "mail/from/her/marks.txt", "check/hers.csv"):
            self.grade(path, lambda name: 0)
            for given in ([path], ["check", path], [path, "check"]):
                self.assertEqual(self.figures("true_rate", *given), {"A": 0}, given)
            Path(path).unlink()

    def test_a_file_beside_the_blank_sheet_is_read_and_named(self):
        self.grade("check/grades (1).csv")
        self.assertEqual(self.figures("graded"), {"A": 10})
        self.assertEqual(self.provenance().files, {Path("check/grades (1).csv"): 10})
        self.assertEqual(self.figures("graded", "check/grades.csv"), {"A": 0})
        unread = self.progress("check/grades.csv").unread_files
        self.assertEqual(unread, [Path("check/grades (1).csv")])

    def test_a_folder_gives_its_sheets_as_a_mail_program_renamed_them(self):
        self.write("check/notes.txt", "Ask Ann by Friday.")
        for path in ("check/grades.csv.txt", "check/grades", "inbox/Ann.CSV"):
            self.grade(path)
            self.assertEqual(self.figures("graded", Path(path).parent), {"A": 10}, path)
            self.assertFalse(self.progress(Path(path).parent).unreadable)
            Path(path).unlink()
        self.assertRejected(run("report", "run", "--human", "inbox"), "inbox", "no sheet")

    def test_a_workbook_in_the_folder_is_named(self):
        self.write("check/grades.xlsx", b"PK")
        self.assertIn("grades.xlsx", run("report", "run", "--human", "check").out)

    def test_a_file_from_another_spot_check_is_rejected_even_with_the_same_seed(self):
        self.sample(10, out="other")
        self.grade("theirs.csv", out="other")
        ran = run("report", "run", "--human", "check", "--human", "theirs.csv")
        self.assertRejected(ran, "theirs.csv", "another spot check")
        shutil.copy("theirs.csv", "check/grades.csv")
        self.assertRejected(run("report", "run", "--human", "check"), "another spot check")
        self.assertRejected(
            run("spotcheck", "run", "--n", 12, "--out", "check"), "another spot check"
        )
        self.assertEqual(len(item_key()), 10)

    def test_a_file_whose_folder_is_far_away_or_duplicated_names_the_fix(self):
        self.grade("grades.csv")
        shutil.copytree("check", "backup")
        self.assertEqual(self.figures("graded", "grades.csv"), {"A": 10})
        self.sample(12)
        self.assertRejected(run("report", "run", "--human", "grades.csv"), "backup", "--human DIR")
        shutil.rmtree("backup")
        shutil.move("check", self.write("a/b/c/note.txt", "").parent)
        self.assertRejected(run("report", "run", "--human", "grades.csv"), "--human DIR")
        self.assertEqual(self.figures("graded", "grades.csv", "a/b/c/check"), {"A": 10})

    def test_a_typed_sheet_that_names_no_spot_check_needs_its_folder(self):
        self.write("typed.csv", "Item;Human Score\n1;7\n2;6,5\n")
        self.assertRejected(run("report", "run", "--human", "typed.csv"), "--human DIR")
        self.assertEqual(self.figures("graded", "typed.csv", "check"), {"A": 2})

    def test_several_annotators_are_averaged_and_compared_in_any_order(self):
        first, second, *_ = item_key().values()
        self.grade("ann.csv")
        self.grade("bo.csv", lambda name: {first: 0, second: 6}.get(name, 7))
        for given in (["ann.csv", "bo.csv"], ["bo.csv", "ann.csv", "./bo.csv"]):
            report = self.human(*given)
            [row] = report["graders"]
            self.assertEqual([row[key] for key in ("both", "same_verdict")], [10, 9])
            self.assertEqual((row["same_grade"], report["solvers"]["A"]["true_rate"]), (8, 0.9))
            self.assertEqual(
                (row["a"], row["b"], row["disputed"]), ("ann.csv", "bo.csv", ["item 1"])
            )

    def test_two_files_picked_by_hand_both_count(self):
        self.write("a.csv", "id,human_score\nA0,0\n")
        self.write("b.csv", "id,human_verdict\nA1,fail\n")
        self.assertEqual(self.figures("corrected_rate", "a.csv", "b.csv"), {"A": 0.9})
        self.assertEqual(self.human("a.csv", "b.csv")["graders"], [])

    def test_two_spot_checks_count_together(self):
        self.grade("check/grades.csv")
        self.sample(10, "--seed", 1, out="other")
        self.grade("other/grades.csv", out="other")
        both = {*item_key().values(), *item_key("other").values()}
        [row] = self.human("check", "other")["solvers"].values()
        self.assertEqual([row["graded"], row["covered"], row["true_rate"]], [len(both), 20, 1])


class Sheets(Case):
    """A spot check of a flat sheet, whose files are written here as the page writes them."""

    def setUp(self):
        super().setUp()
        self.write("s.csv", "id,judge\n" + "".join(f"p{n},7\n" for n in range(8)))
        self.sample(4)

    def sample(self, n):
        return run("spotcheck", "s.csv", "--n", n, "--out", "check")

    def scores(self, *given):
        return scores_by_item(*given, path="s.csv")

    def agreements(self, *given):
        return agreements(*given, path="s.csv")

    def notes(self, *given):
        notes = read_grades(*given, path="s.csv")[1].notes
        return {number: notes[name] for number, name in item_key().items() if name in notes}

    def type(self, path, scores):
        rows = [("item", "human_score"), *scores.items()]
        self.write(path, "".join(map(csv_line, rows)))

    def save(self, path, annotator, scores, notes=None):
        """`scores` and `notes` give each item's value and the minute when it was set."""
        rows = [("item", "human_score", "note", "grader", "saved", "as_saved", "note_saved")]
        for number in item_key():
            score, score_minute = scores.get(number, ("", None))
            note, note_minute = (notes or {}).get(number, ("", None))
            saved = timestamp("cleared" if score == "" else "graded", score_minute)
            note_saved = timestamp("noted", note_minute)
            rows.append((number, score, note, annotator, saved, score, note_saved))
        self.write(path, "".join(map(csv_line, rows)))

    def edit(self, path, number, score):
        rows = read_csv(path)
        rows[number - 1]["human_score"] = score
        with open(path, "w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)


def timestamp(word, minute):
    return "" if minute is None else f"{word} 2026-03-01T10:{minute:02}:00.000Z"


class LatestGrade(Sheets):
    def test_the_latest_grade_counts_whichever_file_was_saved_last(self):
        self.save("check/phone.csv", "Ann Lee", {1: (0, 2)})
        self.save("check/laptop.csv", " ann  LEE", {1: (7, 1), 2: (6, 3)})
        self.assertEqual((self.scores(), self.agreements()), ({1: 0, 2: 6}, []))

    def test_only_clear_erases_a_grade_and_only_its_own_annotators(self):
        self.save("check/1.csv", "Ann", {1: (7, 1), 2: (7, 1), 3: (7, 1), 4: (7, 1)})
        self.save("check/2.csv", "Ann", {3: ("", 2), 4: (6, 2)}, notes={2: ("Only a note.", 2)})
        self.edit("check/2.csv", 4, "")
        self.save("check/3.csv", "Bo", {1: ("", 3)})
        self.assertEqual(self.scores(), {1: 7, 2: 7, 4: 7})

    def test_a_score_that_is_edited_in_one_saved_file_wins_over_the_other_saves(self):
        for edited in ("check/a.csv", "check/z.csv"):
            for path in ("check/a.csv", "check/z.csv"):
                self.save(path, "Ann", {1: (7, 1), 2: (7, 1)})
            self.edit(edited, 1, 0)
            self.edit(edited, 3, 1)
            self.assertEqual((self.scores(), self.agreements()), ({1: 0, 2: 7, 3: 1}, []))

    def test_a_name_that_looks_like_a_missing_value_or_a_formula_is_a_name(self):
        self.save("check/1.csv", "Na", {1: (7, 1)})
        self.save("check/2.csv", "=Bo", {1: (0, 2)})
        self.assertEqual((self.scores(), self.agreements()), ({1: 3.5}, [("=Bo", "Na", 1)]))

    def test_each_annotators_latest_note_counts(self):
        self.save("check/1.csv", "Ann", {}, {1: ("Gap", 1), 2: ("=Kept", 1), 3: ("Deleted", 1)})
        self.save("check/2.csv", "Ann", {2: (7, 2)}, {1: ("No gap", 2), 3: ("", 2)})
        self.write("check/bo.csv", "item,human_score,note\n1,0,Typed\n3,NA,NA\n")
        self.write("mine.csv", f"id,human_score,note\n{item_key()[4]},0,By id\n")
        expected = {
            1: [Note("Ann", "No gap"), Note(str(Path("check/bo.csv")), "Typed")],
            2: [Note("Ann", "=Kept")],
            4: [Note("mine.csv", "By id")],
        }
        self.assertEqual(self.notes("check", "mine.csv"), expected)

    def test_any_history_of_saves_from_several_browsers_gives_each_annotators_last_grade(self):
        for seed in range(15):
            generator = random.Random(seed)
            browsers, last = {}, {"Ann": {}, "Bo": {}}
            for minute in range(20):
                annotator = generator.choice(sorted(last))
                stored = browsers.setdefault((annotator, generator.randrange(2)), {})
                number, score = generator.randint(1, 4), generator.choice(["", 0, 1, 6, 7])
                stored[number] = (score, minute)
                last[annotator][number] = score
                self.save(f"check/{minute * 7 % 20}.csv", annotator, stored)
            given = {
                number: [own[number] for own in last.values() if own.get(number, "") != ""]
                for number in item_key()
            }
            means = {number: fmean(scores) for number, scores in given.items() if scores}
            self.assertEqual(self.scores(), means, seed)


class TypedSheets(Sheets):
    COPIES = (
        "grades copy.csv",
        "grades copy 2.csv",
        "grades 2.csv",
        "grades-2.csv",
        "grades (1).csv",
        "grades(1).csv",
        "grades - Copy.csv",
        "Grades - Copy (2).CSV",
        "grades (copy).csv",
        "Copy of grades.csv",
        "grades_old.csv",
        "grades.csv.txt",
    )

    def test_a_copy_that_disagrees_is_an_error_that_changes_nothing(self):
        self.type("check/grades.csv", {1: 7, 2: 7})
        for name in self.COPIES:
            self.type(f"check/{name}", {1: 7, 2: 0})
            ran = run("report", "s.csv", "--human", "check")
            self.assertRejected(ran, "grades.csv", name, "disagree on item 2")
            self.assertRejected(self.sample(6), name)
            self.assertEqual(len(item_key()), 4)
            Path("check", name).unlink()

    def test_a_copy_that_agrees_or_is_blank_counts_once(self):
        self.type("check/grades.csv", {1: 7, 2: 7, 3: ""})
        for name in self.COPIES:
            self.type(f"check/{name}", {1: "7.0", 2: "", 3: 1})
        self.assertEqual((self.scores(), self.agreements()), ({1: 7, 2: 7, 3: 1}, []))

    def test_a_pass_does_not_agree_with_a_score_of_one(self):
        self.type("check/grades.csv", {1: 1})
        self.write("check/grades (1).csv", "item,human_verdict\n1,pass\n")
        self.assertRejected(run("report", "s.csv", "--human", "check"), "disagree on item 1")

    def test_other_names_and_the_same_name_in_other_folders_are_other_annotators(self):
        pairs = [("a.lee.csv", "a.kim.csv"), ("rater 1.csv", "rater 2.csv"), ("a/x.csv", "b/x.csv")]
        for first, second in pairs:
            self.type(first, {1: 7})
            self.type(second, {1: 0})
            self.assertEqual(self.scores("check", first, second), {1: 3.5})

    def test_a_grade_on_the_page_replaces_the_same_annotators_typed_one_and_it_is_said(self):
        self.type("check/ann.csv", {1: 7, 2: 7, 3: 1})
        self.save("check/saved.csv", "Ann", {1: (0, 1), 3: (1, 1)})
        self.assertEqual((self.scores(), self.agreements()), ({1: 0, 2: 7, 3: 1}, []))
        screen = " ".join(run("report", "s.csv", "--human", "check").out.split())
        self.assertIn("ann.csv differs on item 1 from that annotator's grades on the page", screen)


class SavedBy030(Sheets):
    """The fixture's README says what each file holds."""

    FIRST, SECOND = "grader-1ow8fg1kwd4ts", "grader-270182yynormb"

    def setUp(self):
        super().setUp()
        shutil.rmtree("check")
        shutil.copytree(ROOT / "tests/fixtures/spotcheck2", ".", dirs_exist_ok=True)
        shutil.move("scores.csv", "s.csv")

    def test_each_random_id_is_an_annotator_whose_latest_grade_counts(self):
        self.assertEqual(self.scores(), {1: 3.5, 2: 1, 3: 0.5})
        typed = str(Path("check/grades.csv"))
        self.assertEqual(self.agreements(), [(typed, self.SECOND, 1), (self.FIRST, self.SECOND, 1)])
        self.assertEqual(self.notes(), {3: [Note(self.FIRST, "Slight gap.")]})

    def test_a_grade_that_the_page_copied_counts_only_without_its_original(self):
        self.assertEqual(self.scores("check/second-save.csv"), {1: 7, 2: 1, 3: 0})
        self.edit("check/grades.csv", 1, 5)
        self.assertEqual(self.scores()[1], 2.5)
        self.edit("check/first-save.csv", 1, 3)
        self.assertEqual(self.scores()[1], 1.5)

    def test_the_sample_grows_and_keeps_its_grades(self):
        key = item_key()
        self.assertIn("2 of them new: 6 items to grade", self.sample(9).out)
        self.assertLessEqual(key.items(), item_key().items())
        self.assertEqual(self.scores(), {1: 3.5, 2: 1, 3: 0.5})
