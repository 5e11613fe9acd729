"""How both pages read untrusted text, in a real browser."""

import csv
import random
import re
from functools import partial

from judge_lib.annotation.page import PageItem, annotation_page
from judge_lib.render.document import Passage, read_asset
from judge_lib.render.page import Case, Cases, Page, report_html
from judge_lib.text import printable_lines
from tests.render import test_page
from tests.render.browser import BrowserCase
from tests.support import ROOT, read_lines, shared

TEX = "e.querySelector('annotation').textContent.trim()"
WIDE = r"\left(" + " + ".join(f"x_{{{n}}}" for n in range(20)) + r" + \text{END}\right)"
# The place and size of everything in a formula, from the corner of the term that it is in.
LAYOUT = """formula => all('.katex-html > *:not(.newline)', formula).flatMap(term => {
  const corner = term.getBoundingClientRect();
  return [term, ...term.querySelectorAll('*')].flatMap(part => {
    const box = part.getBoundingClientRect();
    return box.width || box.height
      ? [box.x - corner.x, box.y - corner.y, box.width, box.height] : [0, 0, 0, 0];
  });
})"""
# A frame with nothing but KaTeX's style sheet typesets each formula again, at the same size.
UNLIKE_BARE_KATEX = f"""(async () => {{
  const layout = {LAYOUT};
  const frame = document.body.appendChild(document.createElement('iframe'));
  frame.srcdoc = '<!doctype html>' + document.querySelector('link').outerHTML;
  await new Promise(done => frame.onload = done);
  const bare = frame.contentDocument;
  await Promise.all([...bare.fonts].map(font => font.load()));
  const pairs = [...document.querySelectorAll('.katex')].map(ours => {{
    const tex = ours.querySelector('annotation').textContent;
    const displayMode = Boolean(ours.closest('.katex-display'));
    return {{ours, tex, displayMode, size: getComputedStyle(ours).fontSize}};
  }});
  for (const pair of pairs) {{
    const macros = {{...SUPPLIED_MACROS}};
    const options = {{displayMode: pair.displayMode, strict: false, macros}};
    pair.theirs = bare.body.appendChild(bare.createElement('div'));
    pair.theirs.innerHTML = katex.renderToString(pair.tex, options);
    pair.theirs.querySelector('.katex').style.fontSize = pair.size;
  }}
  // The browser rounds the size that it reports, which can add up along a wide formula.
  const apart = (x, y) => Math.abs(x - y) > 0.25 + Math.abs(x) / 1000;
  const differs = (a, b) => a.length != b.length || a.some((x, n) => apart(x, b[n]));
  const unlike = pairs.filter(pair => differs(layout(pair.ours), layout(pair.theirs)));
  return [pairs.length, unlike.map(pair => pair.tex)];
}})()"""
# What a text shows, with each formula as its TeX and each item's number in front of it.
SHOWN = """(function shown(node) {
  if (node.nodeType == Node.TEXT_NODE) return node.data;
  if (node.matches('.katex')) return ` ${node.querySelector('annotation').textContent} `;
  const inner = [...node.childNodes].map(shown).join('');
  return node.style.listStyleType.replaceAll('"', '') + inner;
})(e)"""
# All that a page may leave out. It is written independently of the page's own patterns.
MARKUP = re.compile(
    r"""^[ \t]*(?:(?:[-*•>]|\#+)[ ]+)+ | ^[ ]*(?:---+|>)[ ]*$ | ^[ |:-]*-[ |:-]*\|[ ]*$
    | \\(?:begin|end)\{(?:itemize|enumerate|center)\} | \\item\b | \\(?:textbf|textit|emph)(?=\{)
    | \\(?:medskip|noindent|qed|eqref|label|l?dots|boxed)\b | \\[()]""",
    re.M | re.X,
)


def real_texts():
    """Every distinct problem, proof, reference and comment in the public data."""
    texts = []
    for path in sorted(shared("data/gradingbench").glob("*.csv")):
        with path.open(encoding="utf-8", newline="") as file:
            for row in csv.DictReader(file):
                texts += [row[n] for n in ("Problem", "Solution", "Response", "Grading guidelines")]
    for row in read_lines(shared("data/flawed-proofs.jsonl")):
        texts += [row["problem"], row["candidate"], row["expert_critique"]]
    texts += [p.read_text(encoding="utf-8") for p in sorted(shared("data/usamo-2025").glob("*/*"))]
    return [text for text in dict.fromkeys(texts) if text.strip()]


def substance(text):
    """The text without its spaces and markup. A star between two operands is no markup."""
    text = re.sub(r"(?<= )_([a-z]+)_(?= )", r"\1", text)
    text = re.sub(r"(?<=[\w)])\*(?=[\w(])", "\u00d7", text)
    return re.sub(r"[\s$*\\{}\[\]|`'“”∎…]", "", MARKUP.sub("", text))


class InBrowser(BrowserCase):
    def in_report(self, texts, **options):
        case = Case("x", [], [Passage("Text", text) for text in texts], [])
        page = report_html(Page("Texts", cases=Cases("Cases", "", [case])))
        self.path.write_text("".join(page), encoding="utf-8")
        self.browser.open(self.path, "#case-x", **options)
        return self.browser

    def for_annotator(self, text, **options):
        page = annotation_page("draw", [PageItem(1, candidate=text)])
        self.path.write_text("".join(page), encoding="utf-8")
        self.browser.open(self.path, **options)
        return self.browser

    def formatted(self, expected):
        """Compare each text's HTML, in which {tex} stands for a typeset formula."""
        browser = self.in_report(expected)
        browser.each(".formula:has(.katex)", f"e.replaceWith(`{{${{{TEX}}}}}`)")
        browser.each(".formula", "e.replaceWith(e.firstChild)")
        browser.each("code", "e.removeAttribute('title')")
        found = browser.each(".prose", "e.innerHTML")
        found = [re.sub(r' style="list-style-type: &quot;(.*?) &quot;;"', r" \1", f) for f in found]
        self.assertEqual(dict(zip(expected, found, strict=True)), expected)

    def test_formulas(self):
        self.formatted(
            {
                r"$a*b*c$, \(d_1_{}\), $$e$$, \[f\\[2pt]g\]": (
                    r"<p>{a*b*c}, <code>\(d_1_{}\)</code>, {e}, {f\\[2pt]g}</p>"
                ),
                r"$5 or $6, \$7 and `$x$`": "<p>$5 or $6, $7 and <code>$x$</code></p>",
                "$20 and $30, so $t = 50$": "<p>$20 and $30, so {t = 50}</p>",
                "A $ sign.\n\nThen $ x $.": "<p>A $ sign.</p><p>Then {x}.</p>",
                "$5% + y$": r"<p>{5\% + y}</p>",
                r"$a \text{ if $b$} c$": r"<p>{a \text{ if $b$} c}</p>",
                r"So \boxed{\frac{a^{2}}{b}}.": r"<p>So {\boxed{\frac{a^{2}}{b}}}.</p>",
                r"$\boxed{All $a$ and $\frac{b}{c}$ do}$": (
                    r'<p><span class="boxed-words">All {a} and {\frac{b}{c}} do</span></p>'
                ),
                r"$\href{//x}{y}$": r"<p><code>$\href{//x}{y}$</code></p>",
                r"\begin{eqnarray*}a&=&b\end{eqnarray*}": (
                    r"<p>{\begin{darray}{rcl}a&amp;=&amp;b\end{darray}}</p>"
                ),
            }
        )

    def test_blank_lines_separate_rows_only_where_nothing_else_does(self):
        self.formatted(
            {
                "\\begin{align*}\n\na\n\n- b\n\n\\end{align*}": (
                    "<p>{\\begin{align*}\na\\\\\n- b\n\\end{align*}}</p>"
                ),
                "$x\n= \\begin{cases}a\n\nb\\\\c\\end{cases}$": (
                    "<p>{x\n= \\begin{cases}a\n\nb\\\\c\\end{cases}}</p>"
                ),
            }
        )

    def test_a_quotations_marks_are_no_part_of_its_maths(self):
        self.formatted(
            {
                "> $$\n> a\n> > b\n> $$": "<blockquote><p>{a\n &gt; b}</p></blockquote>",
                "> > \\[a\n> > < b\\]": (
                    "<blockquote><blockquote><p>{a\n &lt; b}</p></blockquote></blockquote>"
                ),
                "So\n>$$\n>a\n>$$": "<p>So</p><blockquote><p>{a}</p></blockquote>",
                "$$a$$\n> b": "<p>{a}</p><blockquote><p>b</p></blockquote>",
                "$$a\n> b$$": "<p>{a\n&gt; b}</p>",
                "a + b\n> c": "<p>a + b\n&gt; c</p>",
                "Claim:\n> c": "<p>Claim:</p><blockquote><p>c</p></blockquote>",
            }
        )

    def test_a_texts_own_macros(self):
        meanings = {
            (r"\newcommand{\R}{\mathbb{Q}}", r"\R\Rightarrow"): r"\mathbb{Q}\Rightarrow",
            (r"\newcommand\f[2][n]{#2^{#1}}", r"\f x\f[3]{yz}"): "x^{n}yz^{3}",
            (r"\def\g#1#2{\le#2#1}", r"\g{a}{b}"): r"\le ba",
            (r"\DeclareMathOperator*{\rad}{rad}", r"\rad"): r"\operatorname*{rad}",
            (r"\DeclarePairedDelimiter\abs{|}{|}", r"\abs*{x}"): r"\left|x\right|",
            (r"\NewDocumentCommand{\p}{m m}{(#1,#2)}", r"\p12"): "(1,2)",
            (r"\let\old\phi \let\phi\varphi \let\varphi\old", r"\phi\varphi"): r"\varphi \phi",
            (r"$\newcommand{\z}{1}$", r"\z"): "1",
        }
        browser = self.in_report(
            [f"{defined}\n\n${used}$" for defined, used in meanings] + [r"$\z$"]
        )
        self.assertEqual(browser.each(".katex", TEX), list(meanings.values()))
        visible = browser.each(".prose > p:first-child")
        self.assertEqual(visible, [defined for defined, _ in meanings] + [r"$\z$"])

    def test_a_formula_without_bounds_is_shown_as_source_with_a_reason(self):
        tenfold = "".join(
            rf"\def\{a}#1{{\{b}{{{'#1' * 10}}}}}"
            for a, b in zip("klmnopqrs", "lmnopqrst", strict=True)
        )
        browser = self.in_report(
            [
                r"\begin{alignat}{100000000}a\end{alignat}",
                r"\def\n{100000000} \[\begin{alignedat}{\n}a\end{alignedat}\]",
                r"\[\def2{100000000}\begin{alignedat}{2}a\end{alignedat}\]",
                r"\def\a{\a x} $\a$",
                tenfold + r" $\k{x}$",
                r"\begin{alignat}{2}a&=b\end{alignat}",
            ]
        )
        self.assertEqual(
            browser.each(".formula", "e.firstChild.localName"), ["code"] * 5 + ["span"]
        )
        self.assertEqual(
            browser.each(".notice"), ["KaTeX cannot typeset 5 formulas, shown here as TeX."]
        )

    def test_paragraphs_lists_and_emphasis(self):
        self.formatted(
            {
                "## Step\n**Claim $x$.** *So* _it_ is.": (
                    "<h4>Step</h4><p><strong>Claim {x}.</strong> <em>So</em> <em>it</em> is.</p>"
                ),
                "It was\nwrapped.\nTwo.\n\nThree.": "<p>It was\nwrapped.<br>Two.</p><p>Three.</p>",
                "3. a:\n   - b\n\n   c\n7) d\n\ne": (
                    "<ul><li 3.><p>a:</p><ul><li><p>b</p></li></ul><p>c</p></li>"
                    "<li 7)><p>d</p></li></ul><p>e</p>"
                ),
                "x = a\n- b": '<p>x = a</p><ul class="dashed"><li><p>b</p></li></ul>',
                r"\textbf{A \emph{b}}\begin{enumerate}\item c \item d\end{enumerate}\qed": (
                    "<p><strong>A <em>b</em></strong></p><ul><li 1.><p>c</p></li>"
                    "<li 2.><p>d</p></li></ul><p>∎</p>"
                ),
                "``A $x$'' and ``b'', `c' and `d'": "<p>“A {x}” and “b”, `c' and `d'</p>",
                "|n|$|f|$|\n|-|-|\n|1|2|": (
                    "<table><tr><th>n</th><th>{|f|}</th></tr><tr><td>1</td><td>2</td></tr></table>"
                ),
                "---\n```\n*b*\n```": "<hr><p><pre>*b*</pre></p>",
                "[a](//x) <b>\ue0000\ue001": r"<p>[a](//x) &lt;b&gt;\ue0000\ue001</p>",
            }
        )

    def test_any_mixture_of_words_and_formulas_is_shown_as_written(self):
        plain = ["so", "(B-1)*(B-C)*(C-1)", "a*b*c", "2**3", "x^* y^*", "a_i + b_j", "(*)", "(**)"]
        plain += ["f(x)_1 g_ h", "a * b", "$20,", "`odd'", "<b>", "a > b", "|x|", "#3", "&amp;"]
        formulas = ["a*b*c", "x_1 y_2", "a\n> b", "p\n- q", "2n", r"\text{if $k$}", "|f|", r"\{a"]
        delimiters = [("$", "$"), ("$$", "$$"), (r"\(", r"\)"), (r"\[", r"\]")]
        blocks = [("", ""), ("> ", "> "), ("> > ", "> > "), ("- ", "  "), ("- > ", "  > ")]
        rng, texts, expected = random.Random(0), [], []
        for _ in range(400):
            written, meant = ["Now"], ["Now"]
            for _ in range(8):
                if rng.random() < 0.4:
                    meant.append(rng.choice(formulas))
                    written.append(meant[-1].join(rng.choice(delimiters)))
                else:
                    meant.append(rng.choice(plain))
                    written.append(meant[-1])
            first, further = rng.choice(blocks)
            texts.append(first + " ".join(written).replace("\n", f"\n{further}"))
            expected.append(" ".join(meant).split())
        shown = self.in_report(texts).each(".prose", SHOWN)
        wrong = [t for t, a, b in zip(texts, shown, expected, strict=True) if a.split() != b]
        self.assertEqual(wrong, [])

    def test_unclosed_and_deeply_nested_marks_do_not_stop_the_page(self):
        marks = [
            "\\[",
            "\\(",
            "$ ",
            "\\boxed{",
            "**a ",
            "> ",
            "- ",
            "```a\n",
            "\\begin{align}",
            "{",
        ]
        marks += ["\\textbf{", "\\begin{itemize}\\item ", "\\def\\a{", "``", " ", "\n"]
        browser = self.in_report([f"{mark * (20_000 // len(mark))} END" for mark in marks])
        self.assertEqual(
            browser.each(".formatted", "e.textContent.slice(-3)"), ["END"] * len(marks)
        )

    def test_a_wide_formula_is_whole_on_a_desktop_and_on_paper_and_scrolls_on_a_phone(self):
        text = f"$${WIDE}\\tag{{17}}$$\n\n- Then\n  - so ${WIDE}$\n\n$${'a + ' * 90}\\text{{END}}$$"
        for opened in (partial(self.in_report, [text]), partial(self.for_annotator, text)):
            overflow = "e.scrollWidth > e.clientWidth"
            self.assertEqual(opened().each(".prose, .displayed", overflow), [False] * 3)
            browser = opened(width=390)
            self.assertEqual(browser.each(".prose, .displayed", overflow), [True, True, False])
            self.assertLessEqual(browser.value("document.documentElement.scrollWidth"), 390)
            term, number = browser.each(".displayed:has(.tag) .katex-html > *", test_page.BOX)
            self.assertLess(term["right"], number["left"])
            self.assertEqual("".join(browser.printed_pages()).count("END"), 3)

    def test_numbered_equations_count_on_through_a_text(self):
        browser = self.for_annotator("\\begin{equation}a\\end{equation}\n\n" * 3)
        printed = "".join(browser.printed_pages())
        self.assertEqual(re.findall(r"\(\d\)", printed), ["(1)", "(2)", "(3)"])

    def test_no_class_of_ours_is_one_of_katexs(self):
        styles = "".join(
            read_asset(p.name) for p in (ROOT / "judge_lib/render/assets").glob("*.css")
        )
        ours = set(re.findall(r"\.([a-z][\w-]*)", re.sub(r"(?s)/\*.*?\*/", "", styles)))
        for opened in (self.for_annotator, lambda text: self.in_report([text])):
            classes = "all(':not(.formula *)').flatMap(e => [...e.classList])"
            ours.update(opened("$a$").value(classes))
        files = self.browser.katex / "dist"
        theirs = set(re.findall(r"\.([a-z][\w-]*)", (files / "katex.css").read_text("utf-8")))
        # Some of its classes, such as text, have no style of its own.
        lists = re.findall(
            r"(?:Span\(|classes[ :=.a-z(]*)\[?(.*)", (files / "katex.js").read_text("utf-8")
        )
        theirs.update(re.findall(r'"([a-z][\w-]*)"', " ".join(lists)))
        self.assertLessEqual({"text", "mord", "base"}, theirs)
        placed_on_purpose = {"katex", "katex-display", "katex-html"}
        self.assertEqual(ours & theirs, placed_on_purpose)

    def test_a_formula_on_the_annotators_page_is_laid_out_as_bare_katex_does(self):
        formula = r"\boxed{\sqrt[3]{\frac{\text{a b}}{\overline{c}}}} \xrightarrow{d} \not\in"
        text = f"**So ${formula}$**\n\n> $${formula}\\tag{{1}}$$\n\n|a|\n|-|\n|${formula}$|"
        for width in (1280, 390):
            self.assertEqual(
                self.for_annotator(text, width=width).value(UNLIKE_BARE_KATEX), [3, []]
            )

    def test_real_texts_lose_no_character_and_are_laid_out_as_bare_katex_does(self):
        texts, typeset, rejected = real_texts(), 0, []
        for start in range(0, len(texts), 25):
            batch = texts[start : start + 25]
            browser = self.in_report(batch)
            for text, shown in zip(batch, browser.each(".prose", SHOWN), strict=True):
                numbered = "\\begin{enumerate}" in text
                written, seen = substance(printable_lines(text)), substance(shown)
                if numbered:  # The page adds the items' numbers.
                    written, seen = (re.sub(r"\d+\.", "", each) for each in (written, seen))
                self.assertEqual(seen, written)
            rejected += browser.each(".formula > code", "e.title")
            count, unlike = browser.value(UNLIKE_BARE_KATEX)
            self.assertEqual(unlike, [])
            typeset += count
        self.assertGreater(typeset, 41_000)
        self.assertLessEqual(len(rejected), 15)
        self.assertEqual([why for why in rejected if not why.startswith("KaTeX parse error")], [])
