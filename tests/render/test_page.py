"""The page, in a real browser where there is one."""

import random
import re
import unittest

from judge_lib.annotation.page import annotation_page
from judge_lib.render.document import Passage
from judge_lib.render.figure import Bar, Forest, Point, Scatter
from judge_lib.render.page import Case, Cases, Page, report_html
from judge_lib.render.table import Column, Table, text_column
from tests.render.browser import BrowserCase
from tests.support import ROOT

ATTACK = "</div></details><script>document.title='ran'</script><img src=x>\"'"
BOX = "e.getBoundingClientRect().toJSON()"
FILTERS = ["judge", "kind", "problem", "solver", "group"]
ODD_ID = "p/1?a=b&c #%é"
PROOF = "Lemma\xa07 gives $x^2$.\n\n" + "A further line of the proof.\n\n" * 80
ERRORS = Table(
    "errors",
    "Errors",
    "",
    [
        text_column("judge", "Judge"),
        Column("n", "False passes", "int", link=lambda r: {"judge": r["judge"], "kind": "wrong"}),
    ],
    [{"judge": "a&b\xa0+c", "n": 1}, {"judge": "d", "n": 0}],
)
WIDE = Table(
    "wide",
    "Wide",
    "",
    [text_column("judge", "Judge"), *(Column(str(n), f"Cost {n}", "usd") for n in range(16))],
    [{"judge": "deepseek-v4-flash", **{str(n): 1000.25 + n for n in range(16)}}],
)
LONG = Table("long", "Long", "", WIDE.columns, [*WIDE.rows] * 41)
POINTS = [
    *(Point("gpt-oss-120b", 0.32, 0.875), Point("deepseek-v4-flash", 0.7, 0.86)),
    *(Point("gemma-4-31b", 0.71, 0.795), Point("all-three-pass", 0.69, 0.895)),
    *(Point("majority", 1.25, 0.865), Point("gemini-3.1-pro", 28.6, 0.84)),
    *(
        Point("claude-opus-4.7", 32.4, 0.855),
        Point("gpt-oss-120b and deepseek-v4-flash", 0.5, 0.91),
    ),
]
SCATTER = Scatter("cost", "Cost", "", "dollars", "agreement", POINTS, log_x=True)
FOREST = Forest("forest", ATTACK, ATTACK, "agreement", [Bar(ATTACK, 0.8, 0.7, 0.9, "0.800")])


def case(name, text, *tags):
    beside = [Passage("Reference", "Take $y$.", "reference"), Passage("a", "Because.")]
    return Case(name, ["a row"], [Passage("Proof", text)], beside, tags)


CASES = [
    case("one", PROOF, {"judge": "a&b\xa0+c", "kind": "wrong"}, {"judge": "d", "kind": "right"}),
    case(ODD_ID, r"Use \(\beta\).", {"judge": "a&b\xa0+c", "kind": "right"}),
    case(ATTACK, ATTACK + "x" * 500, {"judge": ATTACK, "kind": "wrong", "group": "g"}),
]


def page(cases):
    listed = Cases(
        "Cases",
        ATTACK,
        cases,
        FILTERS,
        default_kind="wrong",
        judge_notes={"d": "It ran twice."},
        baseline="old",
        baseline_kinds={"fixed": "The baseline is wrong."},
    )
    content = Page(
        title=f"$script {ATTACK}",
        subtitle=ATTACK,
        findings=["The headline.", ATTACK],
        chart=FOREST,
        table=ERRORS,
        notes=[ATTACK],
        folded=[WIDE, LONG, SCATTER],
        cases=listed,
    )
    return "".join(report_html(content))


class Source(unittest.TestCase):
    def test_untrusted_text_makes_no_tag(self):
        content = re.search("<main>(.*)</main>", page(CASES), re.S)[1]
        self.assertNotRegex(content, "<script|<img")
        self.assertIn("Lemma 7 gives $x^2$.", content)

    def test_a_count_links_to_its_filters_unless_it_is_zero(self):
        links = re.findall(r'href="(#cases\?.*?)">(.*?)<', page([]))
        self.assertEqual(links, [("#cases?judge=a%26b+%2Bc&amp;kind=wrong", "1")])

    def test_every_asset_is_on_a_page(self):
        pages = page(CASES) + "".join(annotation_page("draw", []))
        for path in (ROOT / "judge_lib/render/assets").iterdir():
            first_line = path.read_text(encoding="utf-8").partition("\n")[0]
            self.assertIn(first_line, pages, path.name)

    def test_a_table_has_its_footer_and_not_its_hidden_columns(self):
        columns = [text_column("a", "Seen"), Column("b", "Unseen", hidden=True)]
        table = Table("t", "T", "", columns, [{"a": "row"}], footer=[{"a": "baseline"}])
        cells = re.findall("<t[hd] .*?>(.*?)<", "".join(report_html(Page("T", table=table))))
        self.assertEqual(cells, ["Seen", "row", "baseline"])

    def test_an_estimate_and_its_interval_share_a_cell(self):
        columns = [Column("rate", "Rate (95% CI)", ".1%"), Column("ci", "", ".0%", interval=True)]
        table = Table("t", "T", "", columns, [{"rate": 0.9, "ci_low": 0.8, "ci_high": 0.95}])
        [cell] = re.findall("<td .*?</td>", "".join(report_html(Page("T", table=table))))
        self.assertEqual(re.sub("<.*?>", "", cell), "90.0 [80, 95]")

    def test_a_huge_text_is_truncated_and_says_so(self):
        html = page([case("x", "y" * 100_000 + "TAIL")])
        self.assertIn("y\n\n[Truncated. The whole text is in the run folder.]", html)
        self.assertNotIn("TAIL", html)


class InBrowser(BrowserCase):
    def open(self, address="", cases=CASES, **options):
        self.path.write_text(page(cases), encoding="utf-8")
        self.browser.open(self.path, address, **options)
        return self.browser

    def reload(self):
        return self.open(self.browser.value("location.hash"))

    def listed(self):
        return self.browser.each(".case > summary b")

    def choose(self, name, value):
        event = "new Event('input', {bubbles: true})"
        self.browser.each(
            f"search [name={name}]", f"(e.value = {value!r}, e.dispatchEvent({event}))"
        )

    def test_only_an_open_case_is_typeset_and_katex_is_the_only_request(self):
        browser = self.open("#cases")
        self.assertEqual(browser.value("document.querySelectorAll('.katex').length"), 0)
        browser.click("#case-one > summary")
        self.assertEqual(browser.value("document.querySelectorAll('.katex').length"), 2)
        self.assertRegex(browser.each(".katex", "getComputedStyle(e).fontFamily")[0], "^KaTeX")
        browser.click(".case:last-of-type > summary")
        self.assertEqual(browser.each(".case:last-of-type .prose")[0], ATTACK + "x" * 500)
        self.assertEqual(browser.value("document.title"), f"$script {ATTACK}")
        browser.value(f"fetch('{browser.cdn_address}text').catch(() => null)")
        for url in browser.requests:
            self.assertRegex(url.removeprefix(browser.cdn_address), r"^dist/(katex\.min|fonts/)")

    def test_without_katex_the_page_is_whole(self):
        for cdn in ("down", "hanging", "tampered"):
            browser = self.open("#case-one", cdn=cdn)
            self.assertEqual(browser.each(".prose p")[0], "Lemma 7 gives $x^2$.", cdn)
            self.assertEqual(browser.value("typeof katex"), "undefined")
            self.assertEqual(browser.each(".formula", "getComputedStyle(e).display")[0], "inline")
            reason = "until KaTeX has been fetched" if cdn == "hanging" else "could not be fetched"
            self.assertIn(reason, browser.each(".notice")[0])

    def test_the_source_is_one_step_away(self):
        browser = self.open("#case-one")
        browser.click(".tools input")
        self.assertEqual(browser.each(".prose")[0], PROOF.replace("\xa0", " "))

    def test_filters_hold_for_one_judge_together_and_survive_a_reload(self):
        self.open("#cases")
        self.choose("kind", "wrong")
        self.assertEqual(self.listed(), ["one", ATTACK])
        self.choose("judge", "d")
        self.assertEqual(self.listed(), [])
        self.choose("kind", "right")
        self.assertEqual(
            self.reload().each("[role=status]"),
            ["Showing 1 of the 3 proofs on this page. It ran twice."],
        )
        self.assertEqual(self.listed(), ["one"])

    def test_a_judge_alone_lists_its_errors_and_says_so(self):
        self.open("#cases")
        self.choose("judge", "a&b +c")
        self.assertEqual(self.listed(), ["one"])
        self.assertIn("These are the wrongs of a&b +c", self.browser.each("[role=status]")[0])

    def view(self):
        """What is listed and unfolded, what the filters say, and where the reader is."""
        unfolded = self.browser.each("details[open] > summary")
        filters = self.browser.each("search [name]", "e.value")
        return self.listed(), unfolded, filters, self.browser.value("Math.round(scrollY)")

    def assertView(self, expected):
        *shown, top = self.view()
        self.assertEqual(shown, list(expected[:-1]))
        self.assertAlmostEqual(top, expected[-1], delta=2)

    def test_a_reload_keeps_the_open_cases_and_the_place(self):
        tall = "Then $$\\sum_{i=1}^n \\frac{a_i}{b_i}$$\n\n" * 40
        for width in (1280, 390):
            browser = self.open("#cases", [case(name, tall) for name in "abc"], width=width)
            browser.click("#case-a > summary, #case-c > summary, #table-long summary")
            browser.click("#case-a .reference > summary")
            browser.each("#case-c", "(e.scrollIntoView(), scrollBy(0, 1234))")
            before = self.view()
            for _ in range(2):
                browser.reload()
                self.assertView(before)

    def test_a_reload_keeps_the_place_in_a_browser_that_jumps_to_the_address(self):
        """This simulates what Firefox does, at either of two moments."""
        tall = "Then $$\\sum_{i=1}^n \\frac{a_i}{b_i}$$\n\n" * 40
        for moment in ("DOMContentLoaded", "load"):
            browser = self.open("#cases", [case(name, tall) for name in "ab"])
            browser.click("#case-a > summary")
            browser.each("#case-a", "(e.scrollIntoView(), scrollBy(0, 1234))")
            before = self.view()
            jump = "document.getElementById('case-a').scrollIntoView()"
            with browser.on_each_page(f"addEventListener('{moment}', () => {jump})"):
                browser.reload()
            self.assertView(before)

    def test_back_and_forward_retrace_any_steps(self):
        rng = random.Random(0)
        tags = [{"judge": "d", "kind": kind} for kind in ("wrong", "right")]
        browser = self.open("#cases", [case(str(n), PROOF, tags[n % 2]) for n in range(12)])
        views = []
        for _ in range(10):
            if rng.random() < 0.7:
                browser.click(":nth-child(1 of .case:not([open], [hidden])) > summary")
            browser.value(f"scrollBy(0, {rng.randint(-900, 900)})")
            views.append(self.view())
            kinds = {"", "wrong", "right"} - set(browser.each("[name=kind]", "e.value"))
            self.choose("kind", rng.choice(sorted(kinds)))
        last = self.view()
        for expected in reversed(views):
            browser.go(-1)
            self.assertView(expected)
        browser.go(len(views))
        self.assertView(last)

    def test_the_letters_of_one_search_are_one_step_back(self):
        browser = self.open("#cases")
        browser.each("search input", "e.focus()")
        browser.press(*"lemma")
        self.assertEqual(self.listed(), ["one"])
        browser.go(-1)
        self.assertEqual(len(self.listed()), 3)

    def test_a_count_leads_to_its_cases(self):
        browser = self.open()
        for _ in range(2):
            browser.value("scrollTo(0, 0)")
            browser.click("#table-errors td a")
            self.assertEqual(self.listed(), ["one"])
            self.assertAlmostEqual(browser.each("#cases", BOX)[0]["top"], 0, delta=1)
        self.open("#cases?judge=absent")
        self.assertEqual(self.listed(), [])

    def test_cases_and_folded_sections_have_addresses(self):
        self.open("#cases").click(".case:nth-of-type(2) > summary")
        self.assertEqual(self.reload().each(".case[open] > summary b"), [ODD_ID])
        self.assertEqual(self.open("#table-long").each("details[open] h2"), ["Long"])

    def test_dark_mode(self):
        colours = "[getComputedStyle(e).backgroundColor, getComputedStyle(e).color]"
        expected = [["rgb(20, 24, 28)", "rgb(228, 232, 236)"]]
        self.assertEqual(self.open(dark=True).each("body", colours), expected)

    def test_a_phone_shows_every_figure_without_scrolling_sideways(self):
        browser = self.open(width=390)
        browser.click(".fold > summary")
        browser.click(".case > summary")
        boxes = browser.each("td, figure text, .prose", BOX)
        self.assertGreater(len(boxes), 42 * 17)
        for box in boxes:
            self.assertTrue(0 <= box["left"] <= box["right"] <= 390 and box["height"] >= 12, box)
        self.assertLessEqual(browser.value("document.documentElement.scrollWidth"), 390)
        label = "getComputedStyle(e, '::before').content"
        self.assertEqual(browser.each("#table-wide td:last-child", label), ['"Cost 15"'])
        self.assertEqual(browser.each("#table-errors th"), ["Judge", "False passes"])

    def test_a_formula_cannot_paint_outside_its_own_text(self):
        browser = self.open("#case-x", [case("x", r"$\smash{\rule{20em}{20em}}$")])
        self.assertEqual(len(browser.each(".rule")), 1)
        hit = "e.contains(document.elementFromPoint(box.x + 60, box.y + 10))"
        on_top = f"(box => {hit})(e.getBoundingClientRect())"
        self.assertEqual(browser.each(".case > summary", on_top), [True])

    def test_a_further_filter_shows_only_while_a_link_has_set_it(self):
        self.assertEqual(self.open("#cases").each("select", "e.name"), ["judge", "kind"])
        self.assertEqual(self.open("#cases?group=g").each("select", "e.name")[2:], ["group"])

    def test_the_page_opens_on_the_headline_one_chart_and_its_table(self):
        browser = self.open()
        self.assertEqual(browser.each("svg, table, .case", "e.localName"), ["svg", "table"])
        self.assertEqual(browser.each(".headline"), ["The headline."])
        tops = browser.each(".headline, svg, table", "e.getBoundingClientRect().top")
        self.assertEqual(tops, sorted(tops))
        self.assertEqual(browser.each("h2"), ["Cases", "Figure: Cost", "Wide", "Long"])

    def test_a_long_main_table_shows_its_first_rows_and_folds_the_whole(self):
        self.path.write_text("".join(report_html(Page("T", table=LONG))), encoding="utf-8")
        self.browser.open(self.path)
        self.assertEqual(self.browser.each("h2"), ["All 41 rows"])
        self.browser.click("summary")
        self.assertEqual(self.browser.each("tbody", "e.rows.length"), [25, 41])

    def test_printing_leaves_folded_tables_folded(self):
        [printed] = self.open().printed_pages()
        self.assertIn("False passes", printed)
        self.assertNotIn("deepseek", printed)
        self.assertEqual(self.browser.each("details[open]"), [])

    def test_a4_keeps_every_column_of_an_unfolded_table_and_the_open_case(self):
        browser = self.open("#case-one", width=390)
        browser.click("#table-long summary")
        printed = "".join(browser.printed_pages())
        for n in range(16):
            self.assertEqual(printed.count(f"$1,0{n:02}.25"), 41)
        self.assertEqual(printed.count("A further line"), 80)

    def test_a_long_reference_leaves_the_reasons_in_view_beside_the_proof(self):
        beside = [Passage("Reference", PROOF, "reference"), Passage("a", PROOF)]
        browser = self.open("#case-x", [Case("x", [], [Passage("Proof", PROOF)], beside)])
        for scroll in ("scrollBy(0, 1500)", "one('aside').scrollBy(0, 200)"):
            browser.value(scroll)
            proof, reference, reasons = browser.each(".prose", BOX)
            self.assertLessEqual(proof["right"], min(reference["left"], reasons["left"]))
            self.assertTrue(0 <= reference["top"] < reference["bottom"] < 450, reference)
            self.assertTrue(reasons["top"] < 450 and reasons["bottom"] > 900, reasons)

    def test_search_is_literal_in_the_source_text(self):
        texts = {
            "root": r"So $\sqrt{2}$ is	irrational.",
            "two": "An answer is 2, and (a+b)*c.",
            "term": r"Let $a_n \neq 0$.",
            "sign": "Then x ≠ 0.",
        }
        self.open("#case-root", [case(name, text) for name, text in texts.items()])
        found = {
            r"\sqrt{2}": ["root"],
            "IS  irrational": ["root"],
            "a_n": ["term"],
            r"\neq 0": ["term"],
            "≠ 0": ["sign"],
            "(a+b)*": ["two"],
            "a.b": [],
            "sign": ["sign"],
            "because": list(texts),
            " ": list(texts),
        }
        for phrase, names in found.items():
            self.choose("search", phrase)
            self.assertEqual(self.listed(), names, phrase)

    def test_a_search_that_finds_nothing_says_that_formulas_are_tex(self):
        self.open("#cases?search=√2")
        self.assertIn("write a formula in TeX", self.browser.each("[role=status]")[0])

    def test_each_match_has_an_excerpt_and_a_closed_case_shows_the_first_three(self):
        text = "".join(f"{'.' * 200} Lemma {n} <b>" for n in range(5))
        browser = self.open("#cases?search=lemma", [case("x", text)])
        self.assertEqual(browser.each("mark"), ["Lemma"] * 3)
        self.assertRegex(browser.each(".excerpt")[1], r"^Proof …\.+ Lemma 1 <b>\.+…$")
        self.assertIn("other matches", browser.each(".excerpts")[0])
        browser.click(".case > summary")
        self.assertEqual(browser.each("mark"), ["Lemma"] * 5)
        self.choose("search", "")
        self.assertEqual(browser.each(".excerpts"), [])

    def test_opening_and_closing_cases_adds_nothing_for_back_to_undo(self):
        browser = self.open()
        browser.click("#table-errors td a")
        for _ in range(6):
            browser.click("#case-one > summary")
        browser.go(-1)
        self.assertEqual((browser.value("location.hash"), self.listed()), ("", []))

    def test_back_undoes_clearing_a_search(self):
        self.open("#cases")
        self.choose("search", "lemma")
        self.choose("search", "")
        self.browser.go(-1)
        self.assertEqual(self.listed(), ["one"])

    def test_an_unknown_case_gets_a_message_until_the_reader_moves_on(self):
        browser = self.open("#case-no%20such<b>%")
        message = "This page has no proof with the id “no such<b>%”."
        self.assertEqual(browser.each("[role=alert]"), [message])
        self.assertLess(browser.each("[role=alert]", BOX)[0]["top"], 200)
        self.choose("kind", "right")
        self.assertEqual(browser.each("[role=alert]"), [])

    def test_a_case_id_typed_by_hand_needs_no_percent_encoding(self):
        browser = self.open("#case-a/b+c@1", [case("a/b+c@1", "Text.")])
        self.assertEqual(browser.each(".case[open] > summary b"), ["a/b+c@1"])

    def test_the_fixed_filter_shows_the_reasons_of_that_judge_and_the_baseline(self):
        judges = ("old", "other", "new")
        beside = [Passage(judge, f"Said {judge}.", judges=[judge]) for judge in judges]
        fixed = Case("x", [], [], beside, [{"judge": "new", "kind": "fixed"}])
        browser = self.open("#cases?judge=new&kind=fixed", [fixed, case("y", "Text.")])
        browser.click(".case > summary")
        self.assertEqual(browser.each(".prose"), ["Said old.", "Said new."])
        self.assertIn("The baseline is wrong.", browser.each("[role=status]")[0])
        self.choose("judge", "")
        self.choose("kind", "")
        self.assertEqual(len(browser.each("#case-x .prose")), 3)

    def test_the_keyboard_unfolds_the_list_and_opens_a_case(self):
        browser = self.open()
        browser.press("Tab", "Tab", "Enter")
        browser.each("search input", "e.focus()")
        browser.press("Tab", "Enter")
        self.assertEqual(browser.each(".reference .katex-html"), ["y"])
