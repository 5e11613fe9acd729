"""Several annotators, from the keys that they press to the grades and notes that count."""

import shutil
from pathlib import Path

from judge_lib.annotation.annotators import Note
from tests.annotation.project import agreements, item_key, read_grades, scores_by_item
from tests.render.browser import Browser
from tests.support import ROOT, Case, proof, read_csv, run


class Browsers(Case):
    """One Chromium stands for several browsers, by swapping their storage."""

    source = "run"

    @classmethod
    def setUpClass(cls):
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)

    def setUp(self):
        super().setUp()
        self.storage, self.in_use, self.saves = {}, None, 0

    def tearDown(self):
        self.assertEqual(self.browser.errors, [])

    def sample(self, n):
        self.assertEqual(run("spotcheck", self.source, "--n", n, "--out", "check").status, 0)

    def open(self, device, name=None):
        """Open the page in that device's browser, and give `name` if the page asks for one."""
        browser = self.browser
        browser.open(self.write("blank.html", "<p>"))
        self.storage[self.in_use] = browser.value("JSON.stringify(localStorage)")
        browser.value("localStorage.clear()")
        browser.value(f"Object.assign(localStorage, {self.storage.get(device, '{}')}), 0")
        self.in_use = device
        browser.open("check/proofs.html", cdn="down")
        self.assertEqual(bool(browser.each("#name")), bool(name))
        if name:
            browser.press(*name, "Enter")

    def go_to(self, number):
        self.browser.click("#list:not([open]) summary")
        self.browser.click(f"#list a[href='#item={number}']")

    def grade_all(self, score):
        """Give a score to each item that the page offers, and return their numbers."""
        numbers = []
        while shown := self.browser.each(".item", "Number(e.dataset.number)"):
            numbers += shown
            self.browser.press(*str(score), "Enter")
        return numbers

    def save(self):
        """Put the saved file in the spot check's folder. Two saves may share a second."""
        self.saves += 1
        saved = self.browser.download("#save", Path(f"downloads{self.saves}"))
        return saved.replace(f"check/{saved.stem} ({self.saves}).csv")


class TwoAnnotators(Browsers):
    def setUp(self):
        super().setUp()
        self.serve()
        self.write("proofs.jsonl", [proof(f"{n}") for n in range(8)])
        self.call()
        self.sample(3)
        self.open("Ann's laptop", "Ann")
        self.browser.press(*"Her own remark", "Enter")
        self.grade_all("6.25")
        self.save()

    def test_a_sample_that_grows_asks_nobody_for_a_grade_that_it_has(self):
        self.sample(5)
        self.open("Bo's laptop", "Bo")
        self.assertEqual(self.grade_all(0), [4, 5])
        self.save()
        self.sample(6)
        self.open("Ann's laptop")
        self.assertEqual(self.grade_all(7), [6])
        self.save()
        self.assertEqual(scores_by_item(), {1: 6.25, 2: 6.25, 3: 6.25, 4: 0, 5: 0, 6: 7})
        self.assertEqual(agreements(), [])

    def test_a_second_opinion_is_blind_and_changes_no_first_grade(self):
        self.sample(3)
        page = Path("check/proofs.html").read_text(encoding="utf-8")
        self.assertNotRegex(page, r"6\.25|Her own remark|\bAnn\b")
        self.open("Bo's laptop", "Bo")
        self.assertEqual(self.grade_all(0), [])
        self.browser.tap("#second-opinion")
        self.browser.press("0", "Enter")
        self.assertEqual([row["human_score"] for row in read_csv(self.save())], ["0", "", ""])
        self.assertEqual(scores_by_item(), {1: 3.125, 2: 6.25, 3: 6.25})
        self.assertEqual(agreements(), [("Ann", "Bo", 1)])

    def test_growth_does_not_mix_up_two_annotators_who_graded_at_the_same_time(self):
        self.open("Bo's laptop", "Bo")
        self.browser.press("1", "Enter")
        self.sample(4)
        self.open("Bo's laptop")
        self.assertEqual(self.grade_all(1), [4])  # He had stopped at item 2, which Ann has graded.
        self.go_to(2)
        self.assertEqual(self.browser.each("[aria-pressed=true], #clear"), [])
        self.assertIn("Already graded", *self.browser.each("#scale"))
        self.save()
        self.assertEqual(scores_by_item(), {1: 3.625, 2: 6.25, 3: 6.25, 4: 1})

    def test_the_report_names_only_the_latest_of_several_saves(self):
        self.sample(4)
        self.open("Ann's laptop")
        self.grade_all(7)
        latest = self.save()
        _, provenance = read_grades()
        self.assertEqual(provenance.files, {latest: 4})

    def test_a_correction_from_a_new_browser_replaces_only_that_annotators_grade(self):
        self.open("Bo's laptop", "Bo")
        self.grade_all(1)
        self.save()
        self.sample(3)
        self.open("Ann's phone", "ann")
        self.go_to(2)
        self.browser.press("3", "Enter")
        self.save()
        self.assertEqual(scores_by_item(), {1: 3.625, 2: 2, 3: 3.625})

        self.open("Ann's laptop")  # It still has the old grade of item 2, and saves it again.
        self.go_to(3)
        self.browser.tap("#clear")
        self.save()
        self.assertEqual(scores_by_item(), {1: 3.625, 2: 2, 3: 1})

    def test_a_note_is_on_the_report_page_beside_its_proof(self):
        self.assertEqual(run("report", "run", "--human", "check", "--html", "r.html").status, 0)
        self.browser.open("r.html", cdn="down")
        cases = self.browser.value("all('.case').map((e) => e.textContent)")
        [with_note] = [text for text in cases if "Her own remark" in text]
        self.assertIn(f"[[{item_key()[1]}]]", with_note)
        self.assertIn("Ann", with_note)


class LeftBy030(Browsers):
    """The fixture's README says what the browser holds."""

    source = "scores.csv"

    def setUp(self):
        super().setUp()
        shutil.copytree(ROOT / "tests/fixtures/spotcheck2", ".", dirs_exist_ok=True)
        self.storage["old"] = Path("local-storage.json").read_text(encoding="utf-8")
        self.sample(8)

    def test_unsaved_grades_are_kept_and_saved_ones_count_once(self):
        self.open("old", "Ann")
        self.assertEqual(self.grade_all(6), [4, 6, 7, 8])
        self.go_to(3)
        self.browser.press("7", "Enter")
        self.save()
        expected = {1: 3.5, 2: 1, 3: 4, 4: 6, 5: 7, 6: 6, 7: 6, 8: 6}
        self.assertEqual(scores_by_item(path=self.source), expected)
        self.assertEqual([both for *_, both in agreements(path=self.source)], [1, 1])
        _, provenance = read_grades(path=self.source)
        self.assertEqual(provenance.notes[item_key()[5]], [Note("Ann", "Never saved.")])

    def test_they_wait_for_the_annotator_who_claims_them(self):
        self.open("old", "7")  # That is no name, so the form stays.
        self.browser.tap("#claim-old-grades")
        self.browser.press(*"Bo", "Enter")
        for name, expected in (("Ann", "7"), ("Cy", "")):
            self.browser.tap("#switch")
            self.browser.press(*name, "Enter")
            self.assertEqual(read_csv(self.save())[4]["human_score"], expected)
