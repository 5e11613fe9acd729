"""Whose grades count, from the keys that several graders press to the figures of `report`."""

import csv
import random
import shutil
from pathlib import Path
from statistics import fmean

from judge_lib.reports.study.human import add_grades
from judge_lib.reports.study.loading import load_study
from tests.render.browser import Browser
from tests.support import Case, proof, read_csv, run


class Graders(Case):
    """One browser plays each grader in turn, with what that grader's own would have kept."""

    @classmethod
    def setUpClass(cls):
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)

    def setUp(self):
        super().setUp()
        self.serve()
        self.write("proofs.jsonl", [proof(f"{n}") for n in range(8)])
        self.call()
        self.draw(3)
        self.kept, self.saves = {}, 0

    def tearDown(self):
        self.assertEqual(self.browser.errors, [])

    def draw(self, n):
        self.assertEqual(run("spotcheck", "run", "--n", n, "--out", "check").status, 0)

    def grade(self, grader, marks, name=None, is_second=False):
        """Give items these marks, where "" clears one, and put the saved file in the folder."""
        browser = self.browser
        browser.open("check/proofs.html", cdn="down")
        browser.value("localStorage.clear()")
        browser.value(f"Object.assign(localStorage, {self.kept.get(grader, '{}')}), 0")
        browser.reload()
        if is_second:
            browser.value("document.querySelector('#help').open = true")
            browser.tap("#second-opinion")
        for number, mark in marks.items():
            browser.value("document.querySelector('#list').open = true, showList()")
            browser.click(f"#list a[href='#item={number}']")
            browser.click(f"#marks [value='{mark}']" if mark != "" else "#clear")
        self.saves += 1
        saved = browser.download("#save", Path(f"downloads{self.saves}"))
        self.kept[grader] = browser.value("JSON.stringify(localStorage)")
        return saved.replace(f"check/{name or f'grades ({self.saves}).csv'}")

    def counted(self, given="check"):
        """Each graded item's points, and how many proofs each two files are compared on."""
        study, about = add_grades(load_study([Path("run")]), [Path(given)], [Path("run")])
        points = dict(zip(study.ids, study.human_scores, strict=True))
        by_item = {int(row["item"]): points[row["id"]] for row in read_csv("check/key.csv")}
        graded = {number: grade for number, grade in by_item.items() if grade is not None}
        return graded, sum(agreement.both for agreement in about.agreements)

    def retype(self, path, number, mark):
        rows = read_csv(path)
        rows[number - 1]["human_score"] = mark
        with open(path, "w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)

    def test_a_later_save_corrects_an_earlier_one_whatever_their_names(self):
        self.grade("ann", {1: 7, 2: 7, 3: 1}, "z.csv")
        self.grade("ann", {1: 0, 2: ""}, "a.csv")
        self.assertEqual(self.counted(), ({1: 0, 3: 1}, 0))
        said = " ".join(self.report("run", "--human", "check")["findings"])
        self.assertRegex(said, r"passed over check.z\.csv \(3\)")
        self.assertNotIn("more grades in", run("report", "run", "--human", "check/a.csv").out)

    def test_a_copy_of_a_file_is_no_second_grader_and_may_be_corrected_by_hand(self):
        saved = self.grade("ann", {1: 7, 2: 7})
        for name in ("check/a.csv", "check/z.csv"):
            shutil.copy(saved, name)
            self.assertEqual(self.counted(), ({1: 7, 2: 7}, 0))
            self.retype(name, 1, 0)
            self.retype(name, 3, 1)
            self.assertEqual(self.counted(), ({1: 0, 2: 7, 3: 1}, 0))
            Path(name).unlink()

    def test_grades_that_came_with_the_page_stay_their_graders(self):
        self.retype("check/grades.csv", 1, 7)
        self.retype("check/grades.csv", 2, 7)
        self.draw(4)
        saved = self.grade("bo", {2: 1, 4: 6})
        self.assertEqual(self.counted(), ({1: 7, 2: 1, 4: 6}, 0))
        self.assertEqual(self.counted(saved), ({1: 7, 2: 1, 4: 6}, 0))
        self.retype("check/grades.csv", 1, 5)
        self.assertEqual(self.counted()[0][1], 5)
        self.retype(saved, 1, 3)
        self.assertEqual(self.counted()[0][1], 3)

    def test_a_second_opinion_sees_no_earlier_grade_and_changes_none(self):
        self.grade("ann", {1: 7, 2: 7, 3: 7})
        self.assertEqual(self.browser.each("#earlier", "1"), [])
        self.draw(3)
        saved = self.grade("bo", {1: 0}, is_second=True)
        self.assertEqual([row["human_score"] for row in read_csv(saved)], ["0", "", ""])
        self.assertEqual(self.counted(), ({1: 3.5, 2: 7, 3: 7}, 1))

    def test_each_graders_last_word_counts_once_whatever_happens(self):
        generator, n = random.Random(0), 3
        last = {grader: {1: 0, 2: 7, 3: generator.randint(0, 7)} for grader in ("ann", "bo")}
        for grader, marks in last.items():
            self.grade(grader, marks)
        for _ in range(12):
            if generator.random() < 0.4:
                n = min(n + 1, 8)
                self.draw(n)
            grader = generator.choice(sorted(last))
            others = {number for marks in last.values() for number in marks} - last[grader].keys()
            number = generator.choice(sorted(set(range(1, n + 1)) - others))
            last[grader][number] = mark = generator.randint(0, 7)
            self.grade(grader, {number: mark}, generator.choice([None, f"{grader}.csv"]))
            numbers = {number for marks in last.values() for number in marks}
            means = {k: fmean(own[k] for own in last.values() if k in own) for k in numbers}
            self.assertEqual(self.counted(), (means, 3))
