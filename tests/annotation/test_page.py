"""The grader's page, opened from disk and graded by keys and taps."""

import csv
import itertools
import random
import re
import unittest

from judge_lib.annotation.annotators import Given
from judge_lib.annotation.instructions import PageItem, annotation_page
from judge_lib.data.proofs import Category
from judge_lib.scores import out_of_seven
from judge_lib.text import csv_line
from tests.render.browser import BrowserCase
from tests.render.test_page import ATTACK, BOX

LONG = "Then $$\\sum_{i=1}^n \\frac{a_i}{b_i}$$\n\n" * 40
DRAWS = (f"draw-{number}" for number in itertools.count())


def items(*numbers, **more):
    return [
        PageItem(n, f"Problem {n}.", f"{LONG}End of {n}.", f"Reference {n}.", **more)
        for n in numbers
    ]


def first_columns(path):
    """A saved file's lines, without the three columns that say whose each grade is."""
    return [line.rsplit(",", 3)[0] for line in path.read_text("utf-8-sig").splitlines()]


class Source(unittest.TestCase):
    def page(self, *listed):
        return "".join(annotation_page("draw", listed))

    def test_it_gives_nothing_away(self):
        self.assertNotRegex(self.page(*items(1, 2)), "(?i)solver|verdict|judge|false pass")

    def test_other_peoples_text_makes_no_tag(self):
        scheme, given = [Category(ATTACK, 7, ATTACK)], [Given(ATTACK, 7, ATTACK)]
        item = PageItem(1, ATTACK, ATTACK, ATTACK, 7, scheme, given=given)
        content = re.search("<main>(.*)</main>", "".join(annotation_page(ATTACK, [item])), re.S)[1]
        self.assertNotRegex(content, "<script|<img")

    def test_a_long_proof_is_whole_and_a_missing_one_is_asked_for(self):
        page = self.page(PageItem(1, "P", "y" * 200_000 + "TAIL"), PageItem(2))
        self.assertRegex(page, "(?s)yTAIL.*Item 2.*not stored: ask for it")

    def test_the_instructions_speak_of_the_items_own_scale(self):
        tens = self.page(*items(1, max_points=10))
        self.assertRegex(tens, "Give 10 out of 10 to a complete .* A pass is 9 or more")
        self.assertNotRegex(tens, "(?i)out of 7")
        self.assertIn("Each item says what it is", self.page(*items(1, max_points=10), *items(2)))

    def test_the_stated_pass_is_the_lowest_mark_that_the_report_passes(self):
        for most in [n / 2 for n in range(1, 201)]:
            stated = float(
                re.search('data-pass="(.*?)"', self.page(PageItem(1, max_points=most)))[1]
            )
            below = stated - (0.5 if most % 1 else 1)
            self.assertTrue(out_of_seven(below, most) < 6 <= out_of_seven(stated, most), most)


class InBrowser(BrowserCase):
    def setUp(self):
        super().setUp()
        self.draw, self.saves = next(DRAWS), 0

    def open(self, listed, **options):
        self.path.write_text("".join(annotation_page(self.draw, listed)), encoding="utf-8")
        self.browser.open(self.path, **options)
        return self.browser

    def where(self):
        return " ".join(self.browser.each("#where, #count"))

    def save(self):
        self.saves += 1
        return self.browser.download("#save", self.path.parent / str(self.saves))

    def saved(self, column="human_score"):
        with self.save().open(encoding="utf-8-sig", newline="") as file:
            return [row[column] for row in csv.DictReader(file)]

    def in_view(self, selector):
        middle = "document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2)"
        return self.browser.each(
            selector, f"(box => e.contains({middle}))(e.getBoundingClientRect())"
        )

    def test_it_opens_on_the_instructions_and_one_item(self):
        browser = self.open(items(1, 2, 3))
        self.assertEqual(self.in_view("#help p:first-of-type"), [True])
        told = " ".join(browser.each("#help p"))
        for words in ("do not skip the hard ones", "A pass is 6 or more", "Press a number key"):
            self.assertIn(words, told)
        self.assertEqual(browser.each(".item h2"), ["Item 1, out of 7"])

    def test_one_key_gives_a_grade_and_brings_up_the_top_of_the_next_item(self):
        browser = self.open(items(1, 2, 5))
        browser.value("scrollTo(0, 1e6)")
        browser.press("6")
        self.assertEqual((self.where(), browser.value("scrollY")), ("Item 2 1 of 3 graded", 0))
        browser.press("0", "7", "3")
        self.assertEqual(browser.each("#closing h2"), ["Every item has a grade. Thank you."])
        path = self.save()
        rows = [f"{row},,{self.draw}" for row in ("1,6", "2,0", "5,7")]
        self.assertEqual(path.name, "grades.csv")
        self.assertEqual(first_columns(path), ["item,human_score,note,draw", *rows])

    def test_keys_that_are_no_grade_give_none(self):
        browser = self.open(items(1, 2))
        browser.press("8", "x", "Enter")
        self.assertEqual(browser.each("#said"), ["Item 1 needs a number from 0 to 7."])
        browser.press("Escape")
        browser.press("1", modifiers=2)  # Ctrl
        browser.press("7", autoRepeat=True)
        self.assertEqual(self.where(), "Item 1 0 of 2 graded")
        browser.press("6", ".", "5", "Enter")
        self.assertEqual(self.saved(), ["6", ""])

    def test_every_mark_of_any_scale_can_be_typed_and_tapped(self):
        halves = [Category("A", 1.5, ""), Category("B", 1.5, "")]
        scales = [(1, (), 1), (7, (), 1), (10, (), 1), (3, halves, 0.5), (20, (), 1), (100, (), 25)]
        marks = [
            (most, scheme, n * step)
            for most, scheme, step in scales
            for n in range(int(most / step) + 1)
        ]
        listed = [
            PageItem(n, "P", "C", "", most, scheme) for n, (most, scheme, _) in enumerate(marks, 1)
        ]
        expected = [f"{mark:g}" for *_, mark in marks]
        browser = self.open(listed)
        for mark in expected:
            browser.press(*mark, "Enter")
        self.assertEqual(self.saved(), expected)
        self.draw = next(DRAWS)
        self.open(listed[:-5], width=390)
        for mark in expected[:-5]:
            browser.tap(f"#marks [value='{mark}']")
        self.assertEqual(self.saved(), expected[:-5])

    def test_ten_needs_no_enter_and_a_fraction_can_be_typed_in_the_box(self):
        browser = self.open(items(1, 2, 3, max_points=10))
        self.assertEqual(browser.each("#scale"), ["Grade item 1 out of 10. A pass is 9 or more."])
        browser.press(*"109")
        browser.tap("#mark")
        browser.press(*"6,5")
        browser.tap("#other button")
        self.assertEqual(self.saved(), ["10", "9", "6.5"])

    def test_a_double_click_grades_one_item(self):
        self.open(items(1, 2)).tap("#marks [value='7']", clicks=2)
        self.assertEqual(self.saved(), ["7", ""])

    def test_the_marking_scheme_stands_beside_the_proof(self):
        scheme = [Category("Parity", 2, "Shows that $n$ is odd."), Category("End", 5, "Ends.")]
        browser = self.open([*items(1, scheme=scheme), *items(2, guidelines="One point.")])
        self.assertEqual(browser.each("aside strong"), ["Parity (up to 2).", "End (up to 5)."])
        browser.press("ArrowRight")
        self.assertEqual(browser.each("aside .prose"), ["One point.", "Reference 2."])

    def test_a_note_takes_digits_and_is_saved_as_text(self):
        rng = random.Random(0)
        notes = ["".join(rng.choices("=+-@'\",; 7né", k=rng.randint(1, 5))) for _ in range(25)]
        browser = self.open([PageItem(n, "P", "C") for n in range(len(notes))])
        for note in notes:
            browser.press("n", *note, "Enter", "1")
        lines = [csv_line([n, 1, note, self.draw]).rstrip() for n, note in enumerate(notes)]
        self.assertEqual(first_columns(self.save())[1:], lines)

    def test_an_earlier_grade_can_be_changed_or_cleared(self):
        browser = self.open(items(1, 2, 3, 4))
        browser.press(*"123", "ArrowLeft", "ArrowLeft")
        self.assertEqual(browser.each("[aria-pressed=true]"), ["2"])
        browser.press("7")
        self.assertEqual(self.where(), "Item 4 3 of 4 graded")
        browser.tap("#said a")
        browser.press("6")
        browser.go(-1)
        self.assertEqual(self.where(), "Item 2 3 of 4 graded")
        browser.tap("#list summary")
        browser.tap("#list li:first-child a")
        browser.tap("#clear")
        self.assertEqual(self.saved(), ["", "6", "3", ""])

    def test_a_skipped_item_comes_back(self):
        self.open(items(1, 2)).press("ArrowRight", "7")
        self.assertEqual(self.where(), "Item 1 1 of 2 graded")

    def test_grades_notes_and_the_place_survive_a_reload_and_a_closed_browser(self):
        browser = self.open(items(1, 2, 3))
        browser.press("7", "0", "ArrowLeft")
        browser.value("scrollTo(0, 1500)")
        browser.press("n", *"gap")
        browser.reload()
        self.assertEqual((self.where(), browser.value("scrollY")), ("Item 2 2 of 3 graded", 1500))
        browser.restart()
        self.open(items(1, 2, 3))
        self.assertEqual((self.where(), browser.value("scrollY")), ("Item 2 2 of 3 graded", 1500))
        self.assertEqual((self.saved(), self.saved("note")), (["7", "0", ""], ["", "gap", ""]))

    def test_the_store_is_left_alone_until_the_browser_has_answered(self):
        """Chromium now and then gives a dead store to a page that does not wait."""
        browser = self.open(items(1, 2))
        browser.press("7")
        source = """{
            let answered = false;
            const real = Object.getOwnPropertyDescriptor(window, "localStorage").get;
            const dead = { getItem: () => null, setItem: () => {} };
            let given;
            const get = () => (given ??= answered ? real.call(window) : dead);
            Object.defineProperty(window, "localStorage", { get });
            const listen = addEventListener;
            window.addEventListener = (kind, ...rest) => {
                if (kind === "storage") get();
                listen(kind, ...rest);
            };
            navigator.storage.persisted = () =>
                new Promise((done) => setTimeout(() => done((answered = true)), 50));
        }"""
        with browser.on_each_page(source):
            browser.reload()
        self.assertEqual(self.where(), "Item 2 1 of 2 graded")

    def test_a_spot_check_that_grows_keeps_its_grades_and_another_has_none(self):
        self.open(items(1, 2)).press("7", "1")
        self.open(items(1, 3, 4))  # The second proof was edited, and is now item 3.
        self.assertEqual((self.where(), self.saved()), ("Item 3 1 of 3 graded", ["7", "", ""]))
        self.draw = next(DRAWS)
        self.open(items(1, 3, 4))
        self.assertEqual((self.where(), self.saved()), ("Item 1 0 of 3 graded", ["", "", ""]))

    def test_of_the_pages_grade_and_the_browsers_the_later_one_holds(self):
        browser = self.open([*items(1, given=[Given("ann", 6.5, "a\nb")]), *items(2)])
        self.assertEqual((self.where(), self.saved("note")), ("Item 2 1 of 2 graded", ["a\nb", ""]))
        browser.press("ArrowLeft", "2")
        self.assertEqual(self.saved(), ["2", ""])
        browser.press("ArrowLeft", "3")
        for on_page, holds in ((6.5, "3"), (None, "3"), (2, "3"), (0, "0")):
            self.open(items(1, given=[Given("ann", on_page)]))
            self.assertEqual(self.saved(), [holds], on_page)

    def test_a_browser_that_keeps_nothing_says_so_and_still_saves(self):
        browser = self.open(items(1, 2))
        self.assertEqual(browser.each("#unkept"), [])
        browser.value("Storage.prototype.setItem = () => { throw new Error('full') }")
        browser.press("7")
        self.assertEqual((self.in_view("#unkept"), self.saved()), ([True], ["7", ""]))

    def test_grading_and_saving_ask_for_nothing_and_work_offline(self):
        for cdn in ("up", "down"):
            self.draw = next(DRAWS)
            browser = self.open(items(1, 2), cdn=cdn)
            at_first = list(browser.requests)
            browser.press("n", "x", "Enter", "7", "0")
            self.assertEqual((self.saved(), browser.requests), (["7", "0"], at_first))
            self.assertTrue(all(url.startswith(browser.cdn_address) for url in at_first))

    def test_the_number_the_progress_and_the_scale_are_always_in_view(self):
        browser = self.open(items(1, 2, max_points=10))
        browser.press("9")
        for width, height in ((1280, 720), (390, 760), (320, 568)):
            browser.resize(width, height)
            for top in (0, 1000, 1e6):
                browser.value(f"scrollTo(0, {top})")
                self.assertEqual(self.in_view("#where, #count, #save, #marks button"), [True] * 14)
            self.assertEqual(self.in_view("aside .prose p"), [True])
            browser.value("scrollTo(0, 0)")
            self.assertEqual(self.in_view("h1"), [True])
            self.assertLessEqual(browser.value("document.documentElement.scrollWidth"), width)
            for box in browser.each("#marks button", BOX):
                self.assertTrue(box["width"] >= 24 and box["height"] >= 44, box)

    def test_on_paper_it_is_a_whole_booklet_with_each_item_from_a_new_page(self):
        browser = self.open(items(1, 2, 3))
        browser.press("5")
        browser.click(".reference > summary")
        browser.value("scrollTo(0, 700)")
        cover, *pages = browser.printed_pages()
        browser.settle()
        self.assertIn("do not skip", " ".join(cover.split()))
        first_lines = [page.strip().splitlines()[0] for page in pages]
        headings = [line for line in first_lines if line.startswith("Item")]
        self.assertEqual(headings, [f"Item {n}, out of 7" for n in (1, 2, 3)])
        printed = " ".join("".join(pages).split())
        for n, grade in ((1, "5 "), (2, ""), (3, "")):
            self.assertRegex(
                printed, f"Problem {n}.*End of {n}.*Reference {n}.*item {n}: {grade}out"
            )
        self.assertEqual((printed.count("Then"), printed.count("\\sum")), (120, 0))
        self.assertEqual(
            (browser.each(".item h2"), browser.value("scrollY")), (["Item 2, out of 7"], 700)
        )

    def test_the_place_is_kept_by_a_browser_that_cannot_scroll_until_printing_has_ended(self):
        """This acts out what Firefox does."""
        browser = self.open(items(1, 2))
        browser.press("5")
        browser.value("scrollTo(0, 700)")
        browser.value("""{
            dispatchEvent(new Event("beforeprint"));
            scrollTo(0, 0);
            const scroll = scrollTo;
            window.scrollTo = () => {};
            dispatchEvent(new Event("afterprint"));
            window.scrollTo = scroll;
        }""")
        browser.settle()
        self.assertEqual(browser.value("scrollY"), 700)

    def test_a_viewer_without_scripts_shows_every_item(self):
        self.path.write_text("".join(annotation_page(self.draw, items(1, 2))), encoding="utf-8")
        self.browser.send("Emulation.setScriptExecutionDisabled", value=True)
        self.addCleanup(self.browser.send, "Emulation.setScriptExecutionDisabled", value=False)
        self.browser.send("Page.navigate", url=self.path.as_uri())
        self.browser.wait(
            "document.readyState == 'complete' && document.querySelector('noscript p')"
        )
        self.assertEqual(len(self.browser.each(".item h2, .paper")), 4)
