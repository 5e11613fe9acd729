"""The annotation page, opened from disk and used by keys and taps."""

import contextlib
import csv
import itertools
import random
import re
import unittest

from judge_lib.annotation.page import PageItem, annotation_page
from judge_lib.data.proofs import Category
from judge_lib.scores import out_of_seven
from judge_lib.text import csv_line
from tests.render.browser import BrowserCase
from tests.render.test_page import ATTACK, BOX

LONG = "Then $$\\sum_{i=1}^n \\frac{a_i}{b_i}$$\n\n" * 40
CHECK_IDS = (f"draw-{number}" for number in itertools.count())


def items(*numbers, **more):
    return [
        PageItem(n, f"Problem {n}.", f"{LONG}End of {n}.", f"Reference {n}.", **more)
        for n in numbers
    ]


def first_columns(path):
    """A saved file's lines, without the four columns that say who graded and when."""
    return [line.rsplit(",", 4)[0] for line in path.read_text("utf-8-sig").splitlines()]


class Source(unittest.TestCase):
    def page(self, *listed):
        return "".join(annotation_page("draw", listed))

    def test_it_gives_nothing_away(self):
        content = re.search("<main>(.*)</main>", self.page(*items(1, 2)), re.S)[1]
        self.assertEqual(re.findall("(?i)solver|verdict|judge|false pass", content), [])

    def test_other_peoples_text_makes_no_tag(self):
        item = PageItem(1, ATTACK, ATTACK, ATTACK, 7, [Category(ATTACK, 7, ATTACK)])
        content = re.search("<main>(.*)</main>", "".join(annotation_page(ATTACK, [item])), re.S)[1]
        self.assertNotRegex(content, "<script|<img")

    def test_a_long_proof_is_whole_and_a_missing_one_is_asked_for(self):
        page = self.page(PageItem(1, "P", "y" * 200_000 + "TAIL"), PageItem(2))
        self.assertRegex(page, "(?s)yTAIL.*Item 2.*not stored: ask for it")

    def test_the_instructions_speak_of_the_items_own_scale(self):
        tens = self.page(*items(1, max_points=10))
        self.assertRegex(tens, "Give 10 out of 10 to a complete .* A pass is 9 or more")
        self.assertNotRegex(tens, "(?i)out of 7")
        self.assertIn(
            "Each item gives its own maximum", self.page(*items(1, max_points=10), *items(2))
        )

    def test_only_a_scheme_with_points_is_to_be_added_up(self):
        self.assertIn("total of its points", self.page(*items(1, scheme=[Category("A", 7, "")])))
        page = self.page(*items(1, guidelines="Partial: finds the invariant."))
        self.assertIn("follow them in choosing its score", page)
        self.assertNotIn("total of its points", page)

    def test_the_stated_pass_is_the_lowest_score_that_the_report_passes(self):
        for most in [n / 2 for n in range(1, 201)]:
            stated = float(
                re.search('data-pass="(.*?)"', self.page(PageItem(1, max_points=most)))[1]
            )
            below = stated - (0.5 if most % 1 else 1)
            self.assertTrue(out_of_seven(below, most) < 6 <= out_of_seven(stated, most), most)


class InBrowser(BrowserCase):
    def setUp(self):
        super().setUp()
        self.check_id, self.saves = next(CHECK_IDS), 0

    def open(self, listed, name="Ann", **options):
        """Open a page of these items, and give the name if the page asks for one."""
        self.path.write_text("".join(annotation_page(self.check_id, listed)), encoding="utf-8")
        self.browser.open(self.path, **options)
        if name and self.browser.each("#name"):
            self.browser.press(*name, "Enter")
        return self.browser

    def give(self, *scores):
        for score in scores:
            self.browser.press(*str(score), "Enter")

    @contextlib.contextmanager
    def second_tab(self):
        browser = self.browser
        first, browser.session = browser.session, {}
        tab = browser.send("Target.createTarget", url="about:blank")
        browser.session = browser.send("Target.attachToTarget", **tab, flatten=True)
        try:
            browser.send("Runtime.enable")
            browser.open(self.path, cdn="down")
            yield
        finally:
            browser.session = first
            browser.send("Page.bringToFront")
            self.addCleanup(browser.send, "Target.closeTarget", **tab)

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
        for words in (
            "do not skip the hard ones",
            "A pass is 6 or more",
            "Type a score and press Enter",
        ):
            self.assertIn(words, told)
        self.assertEqual(browser.each(".item h2"), ["Item 1"])

    def test_nothing_is_graded_or_saved_until_there_is_a_name(self):
        browser = self.open(items(1, 2), name=None)
        self.assertEqual(self.in_view("#name"), [True])
        self.assertEqual(browser.each("#save", "e.disabled"), [True])
        browser.press("Enter", " ", "Enter", "7", "Enter")
        self.assertEqual(browser.each("#name, #score", "e.id"), ["name"])
        browser.press(*" Zoë  O'Neil/..", "Enter", "Enter")
        self.assertEqual(self.where(), "Item 1 0 of 2 graded")
        self.assertRegex(self.save().name, r"^grades-7-zoë-o-neil-\d{8}-\d{6}\.csv$")
        browser.reload()
        self.assertEqual(browser.each("#name, #annotator"), ["7 Zoë O'Neil/.."])

    def test_a_score_and_enter_bring_up_the_top_of_the_next_item(self):
        browser = self.open(items(1, 2, 5))
        browser.value("scrollTo(0, 1e6)")
        browser.press("6")
        self.assertEqual(self.where(), "Item 1 0 of 3 graded")
        browser.press("Enter")
        self.assertEqual((self.where(), browser.value("scrollY")), ("Item 2 1 of 3 graded", 0))
        self.give(0, "6,5", 3)
        self.assertEqual(browser.each("#closing h2"), ["Every item has a grade. Thank you."])
        self.assertEqual(browser.each("#closing p"), ["Press Save, and send that file back."])
        path = self.save()
        rows = [f"{row},,{self.check_id}" for row in ("1,6", "2,0", "5,6.5")]
        self.assertEqual(first_columns(path), ["item,human_score,note,draw", *rows])
        self.assertIn(path.name, *browser.each("#closing p"))

    def test_clumsy_typing_grades_nothing(self):
        browser = self.open(items(1, 2))
        slips = ["77", "10", "8", "00", "6.", ".5", "-1", "3 is wrong", "gap in step 3", "", " "]
        for slip in slips:
            browser.press(*slip, "Enter", "Enter", "Escape")
            self.assertEqual(self.where(), "Item 1 0 of 2 graded", slip)
        browser.press("1", modifiers=2)  # Ctrl
        browser.press("Enter")
        self.assertEqual(self.saved(), ["", ""])
        self.assertIn("gap in step 3", self.saved("note")[0])

    def test_words_that_begin_with_a_number_are_kept_as_a_note_and_are_no_score(self):
        self.open(items(1, 2))
        self.give("2 is wrong", "", "3rd step too")
        self.assertEqual(self.where(), "Item 1 0 of 2 graded")
        self.give(1)
        self.assertEqual(self.saved(), ["1", ""])
        self.assertEqual(self.saved("note"), ["2 is wrong 3rd step too", ""])

    def test_a_rejected_score_is_explained_and_replaced_by_the_next_one_typed(self):
        browser = self.open(items(1, 2))
        self.give(77)
        self.assertIn("must be a number from 0 to 7", *browser.each("#status"))
        self.give(7)
        self.assertEqual(self.saved(), ["7", ""])

    def test_a_repeated_enter_or_a_double_click_grades_one_item(self):
        browser = self.open(items(1, 2, 3))
        browser.press("7", "Enter", "Enter")
        browser.press("Enter", "Enter", autoRepeat=True)
        browser.tap("#buttons [value='1']", clicks=2)
        self.assertEqual(self.where(), "Item 2 1 of 3 graded")
        browser.tap("#confirm", clicks=2)
        self.assertEqual(self.saved(), ["7", "1", ""])

    def test_an_unconfirmed_score_is_neither_saved_nor_carried_to_another_item(self):
        browser = self.open(items(1, 2))
        browser.press("7")
        self.assertEqual(self.saved(), ["", ""])
        self.assertIn("you have not confirmed", *browser.each("#status"))
        browser.tap("#next")
        browser.press("Enter")
        self.assertEqual(self.saved(), ["", ""])

    def test_keys_and_taps_can_be_mixed(self):
        browser = self.open(items(1, 2, max_points=20))
        browser.tap("#buttons [value='1']")
        self.give(2)
        browser.tap("#buttons [value='7']")
        browser.press(*"Step 3", "Enter", "Enter")
        self.assertEqual((self.saved(), self.saved("note")), (["2", "7"], ["", "Step 3"]))

    def test_every_score_of_any_scale_can_be_typed_and_tapped(self):
        halves = [Category("A", 1.5, ""), Category("B", 1.5, "")]
        scales = [(1, (), 1), (7, (), 1), (10, (), 1), (3, halves, 0.5), (20, (), 1), (100, (), 25)]
        cases = [
            (most, scheme, n * step)
            for most, scheme, step in scales
            for n in range(int(most / step) + 1)
        ]
        listed = [
            PageItem(n, "P", "C", "", most, scheme) for n, (most, scheme, _) in enumerate(cases, 1)
        ]
        expected = [f"{score:g}" for *_, score in cases]
        browser = self.open(listed)
        for score in expected:
            browser.press(*score, "Enter")
        self.assertEqual(self.saved(), expected)
        self.check_id = next(CHECK_IDS)
        self.open(listed[:-5], width=390)
        for score in expected[:-5]:
            browser.tap(f"#buttons [value='{score}']")
            browser.tap("#confirm")
        self.assertEqual(self.saved(), expected[:-5])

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
            browser.tap("#note")
            self.give(note, 1)
        lines = [csv_line([n, 1, note, self.check_id]).rstrip() for n, note in enumerate(notes)]
        self.assertEqual(first_columns(self.save())[1:], lines)

    def test_an_earlier_grade_can_be_changed_or_cleared(self):
        browser = self.open(items(1, 2, 3, 4))
        self.give(1, 2, 3)
        browser.press("ArrowLeft", "ArrowLeft")
        self.assertEqual(browser.each("[aria-pressed=true]"), ["2"])
        self.give(7)
        self.assertEqual(self.where(), "Item 4 3 of 4 graded")
        browser.tap("#status a")
        self.give(6)
        browser.go(-1)
        self.assertEqual(self.where(), "Item 2 3 of 4 graded")
        browser.tap("#list summary")
        browser.tap("#list li:first-child a")
        browser.tap("#clear")
        self.assertEqual(self.saved(), ["", "6", "3", ""])

    def test_a_skipped_item_comes_back(self):
        self.open(items(1, 2)).press("ArrowRight", "7", "Enter")
        self.assertEqual(self.where(), "Item 1 1 of 2 graded")

    def test_grades_notes_and_the_place_survive_a_reload_and_a_closed_browser(self):
        browser = self.open(items(1, 2, 3))
        self.give(7, 0)
        browser.press("ArrowLeft")
        browser.value("scrollTo(0, 1500)")
        browser.press(*"gap")
        browser.reload()
        self.assertEqual((self.where(), browser.value("scrollY")), ("Item 2 2 of 3 graded", 1500))
        browser.restart()
        self.open(items(1, 2, 3))
        self.assertEqual((self.where(), browser.value("scrollY")), ("Item 2 2 of 3 graded", 1500))
        self.assertEqual((self.saved(), self.saved("note")), (["7", "0", ""], ["", "gap", ""]))

    def test_the_store_is_left_alone_until_the_browser_has_answered(self):
        """Chromium now and then gives a dead store to a page that does not wait."""
        browser = self.open(items(1, 2))
        self.give(7)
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
        self.open(items(1, 2))
        self.give(7, 1)
        self.open(items(1, 3, 4))  # The second proof was edited, and is now item 3.
        self.assertEqual((self.where(), self.saved()), ("Item 3 1 of 3 graded", ["7", "", ""]))
        self.check_id = next(CHECK_IDS)
        self.open(items(1, 3, 4))
        self.assertEqual((self.where(), self.saved()), ("Item 1 0 of 3 graded", ["", "", ""]))

    def test_items_that_have_a_grade_are_skipped_unless_a_second_opinion_is_chosen(self):
        browser = self.open([*items(1, 3, has_grade=True), *items(2, 4)])
        self.assertEqual(self.where(), "Item 2 0 of 2 graded")
        self.give(2, 4)
        self.assertEqual(self.where(), "The end 2 of 2 graded")
        browser.tap("#second-opinion")
        browser.reload()
        self.assertEqual(self.where(), "Item 1 2 of 4 graded")
        self.give(1, 3)
        self.assertEqual(self.saved(), ["1", "2", "3", "4"])

    def test_ones_own_grade_that_is_cleared_is_to_do_again(self):
        self.open(items(1, 2))
        self.give(7)
        browser = self.open([*items(1, has_grade=True), *items(2)])
        browser.press("ArrowLeft")
        browser.tap("#clear")
        self.assertEqual(self.where(), "Item 1 0 of 2 graded")
        self.assertRegex(self.saved("saved")[0], "^cleared ")

    def test_two_people_who_share_a_browser_see_only_their_own_work(self):
        browser = self.open(items(1, 2))
        self.give("Hers", 7)
        browser.tap("#switch")
        browser.press(*"Bo", "Enter")
        self.assertEqual(self.where(), "Item 1 0 of 2 graded")
        self.give(0)
        self.assertEqual((self.saved(), self.saved("note")), (["0", ""], ["", ""]))
        browser.tap("#switch")
        browser.press(*"ann", "Enter")
        self.assertEqual((self.saved(), self.saved("note")), (["7", ""], ["Hers", ""]))

    def test_two_tabs_keep_each_others_grades_and_unconfirmed_scores(self):
        browser = self.open(items(1, 2, 3, 4))
        browser.press("5")
        with self.second_tab():
            browser.press("ArrowRight")
            self.give("Other tab", 2, 3)
        browser.wait("document.querySelector('#count').textContent == '2 of 4 graded'")
        browser.press("Enter")
        self.assertEqual(self.where(), "Item 4 3 of 4 graded")
        self.assertEqual((self.saved(), self.saved("note")[1]), (["5", "2", "3", ""], "Other tab"))

    def test_a_tab_keeps_its_annotator_when_another_tab_switches(self):
        browser = self.open(items(1, 2))
        with self.second_tab():
            browser.tap("#switch")
            browser.press(*"Bo", "Enter")
            self.give(0, 0)
        self.give(7)
        self.assertEqual((self.saved(), self.saved("grader")), (["7", ""], ["Ann", "Ann"]))

    def test_a_browser_that_keeps_nothing_says_so_and_still_saves(self):
        browser = self.open(items(1, 2))
        self.assertEqual(browser.each("#not-stored"), [])
        browser.value("Storage.prototype.setItem = () => { throw new Error('full') }")
        self.give(7)
        self.assertEqual((self.in_view("#not-stored"), self.saved()), ([True], ["7", ""]))

    def test_grading_and_saving_ask_for_nothing_and_work_offline(self):
        for cdn in ("up", "down"):
            self.check_id = next(CHECK_IDS)
            browser = self.open(items(1, 2), cdn=cdn)
            at_first = list(browser.requests)
            self.give("x", 7, 0)
            self.assertEqual((self.saved(), browser.requests), (["7", "0"], at_first))
            self.assertTrue(all(url.startswith(browser.cdn_address) for url in at_first))

    def test_the_number_the_progress_and_the_scale_are_always_in_view(self):
        browser = self.open(items(1, 2, max_points=10))
        self.give(9)
        for width, height in ((1280, 720), (390, 760), (320, 568)):
            browser.resize(width, height)
            for top in (0, 1000, 1e6):
                browser.value(f"scrollTo(0, {top})")
                controls = "#where, #count, #save, #buttons button, #score, #confirm, #note"
                self.assertEqual(self.in_view(controls), [True] * 17)
            self.assertEqual(self.in_view("aside .prose p"), [True])
            browser.value("scrollTo(0, 0)")
            self.assertEqual(self.in_view("h1"), [True])
            self.assertLessEqual(browser.value("document.documentElement.scrollWidth"), width)
            for box in browser.each("#buttons button", BOX):
                self.assertTrue(box["width"] >= 24 and box["height"] >= 44, box)

    def test_on_paper_it_is_a_whole_booklet_with_each_item_from_a_new_page(self):
        browser = self.open(items(1, 2, 3))
        self.give(5)
        browser.click(".reference > summary")
        browser.value("scrollTo(0, 700)")
        cover, *pages = browser.printed_pages()
        browser.settle()
        self.assertIn("do not skip", " ".join(cover.split()))
        first_lines = [page.strip().splitlines()[0] for page in pages]
        headings = [line for line in first_lines if line.startswith("Item")]
        self.assertEqual(headings, [f"Item {n}" for n in (1, 2, 3)])
        printed = " ".join("".join(pages).split())
        for n, grade in ((1, "5 "), (2, ""), (3, "")):
            self.assertRegex(
                printed, f"Problem {n}.*End of {n}.*Reference {n}.*item {n}: {grade}out"
            )
        self.assertEqual((printed.count("Then"), printed.count("\\sum")), (120, 0))
        self.assertEqual((browser.each(".item h2"), browser.value("scrollY")), (["Item 2"], 700))

    def test_the_place_is_kept_by_a_browser_that_cannot_scroll_until_printing_has_ended(self):
        """This acts out what Firefox does."""
        browser = self.open(items(1, 2))
        self.give(5)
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
        self.path.write_text("".join(annotation_page(self.check_id, items(1, 2))), encoding="utf-8")
        self.browser.send("Emulation.setScriptExecutionDisabled", value=True)
        self.addCleanup(self.browser.send, "Emulation.setScriptExecutionDisabled", value=False)
        self.browser.send("Page.navigate", url=self.path.as_uri())
        self.browser.wait(
            "document.readyState == 'complete' && document.querySelector('noscript p')"
        )
        self.assertEqual(len(self.browser.each(".item h2, .paper")), 4)
