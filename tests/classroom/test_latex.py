"""A LaTeX document as its reader sees it. Random documents are also set beside pdflatex's."""

import os
import random
import re
import subprocess
import unittest
from itertools import count
from pathlib import Path

from judge_lib.classroom.latex.reader import MAX_DEPTH, read_document
from tests.classroom.test_submissions import document
from tests.support import Case, shared


class Reading(Case):
    def read(self, source, **files):
        for name, text in files.items():
            self.write(f"in/{name.replace('__', '/').replace('_', '.')}", text)
        return read_document(self.write("in/main.tex", source))

    def text(self, source, **files):
        found = self.read(source, **files)
        self.assertEqual(found.errors, ())
        return found.text

    def rejected(self, source, why, **files):
        self.assertRegex(" ".join(self.read(source, **files).errors), why)


class WhatIsSeen(Reading):
    def test_text_that_hides_nothing_is_unchanged(self):
        for source in (
            "50\\% of $a \\iff b$  \n\n\n  \\ifthenelse{x}{y}{z} \\\\\nend",
            r"\lstinline{a % b} \lstinline[language=C]|a % b| \mintinline{c}{a % b} c",
            "\\begin{alltt}a % b\n\\end{alltt}",
            r"\def\part#1{Part}\part Second",
            r"\verb|% \input{x}| and \url{a.org/%20b} or \nolinkurl{a%20b} c",
            "\\begin{verbatim}\n% \\iffalse \\end{document}\n\\end{verbatim}",
            "\\newcommand{\\R}{\\mathbb R}\nLet $x \\in \\R$.",
            r"\ifnum\value{page}>1 a\else b\fi, and $\date + \title$",
        ):
            self.assertEqual(self.text(source), source)

    def test_real_problems_and_solutions_are_unchanged(self):
        files = list(shared("data/usamo-2025").glob("*/*.tex"))
        self.assertEqual(len(files), 12)
        for file in files:
            self.assertEqual(read_document(file).text, file.read_text(encoding="utf-8").strip())

    def test_an_authors_own_command_is_not_taken_for_the_title_blocks(self):
        own = r"\newcommand{\subtitle}[1]{\textbf{#1}}"
        self.assertEqual(self.text(document(r"\subtitle{Odd}", own)), own + "\n\n\\subtitle{Odd}")
        stored = r"\newcommand{\email}[1]{\gdef\@email{#1}}"
        self.assertEqual(self.text(document(r"\email{ann@x.org}A", stored)), "A")

    def test_what_is_left_out_neither_joins_nor_parts_the_rest(self):
        for source, seen in (
            ("a\n% no\n  % no\nb", "a\nb"),
            ("a % no\n\nb", "a \n\nb"),
            ("ev%no\n  en", "even"),
            ("a%\n% no\n\nb", "a\n\nb"),
            ("a\\\\% no\n\nb", "a\\\\\n\nb"),
            ("\\alpha% no\nb", "\\alpha b"),
            ("a\n\\iffalse\nno\n\nno\n\\fi\nb", "a\nb"),
            (r"\newcommand{\no}[1]{}\alpha\no{x}b", r"\alpha b"),
        ):
            self.assertEqual(self.text(source), seen)

    def test_the_authors_details_are_left_out(self):
        preamble = r"\newcommand{\me}{Ann}\author{\me, 123}\title{By Ann}\lhead{\me}"
        body = r"\author[A]{Ann \thanks{{x}}}\maketitle\begin{titlepage}Ann\end{titlepage}Proof."
        self.assertEqual(self.text(document(body, preamble) + "Ann"), "Proof.")

    def test_a_macro_with_the_authors_name_is_not_defined_for_the_judge(self):
        preamble = (
            r"\def\me{Ann}\def\id{123}\def\top{\me}\def\R{R}\def\claim{C}\def\b#1{\textbf{#1}}"
            r"\author{\b{\me}}\lhead{\id, on $\R$}\title{\claim}"
        )
        text = self.text(document(r"\top \id \b{\claim} $\R$", preamble))
        self.assertEqual(re.findall(r"\\def\\(\w+)", text), ["top", "R", "claim", "b"])

    def test_an_exam_shows_its_solutions_only_if_it_prints_its_answers(self):
        body = r"\header{Ann}{}{}Q\begin{solution}[2in]A\end{solution}"
        for options, preamble, is_shown in (
            ("", "", False),
            ("12pt, answers", "", True),
            ("noanswers", r"\printanswers", True),
            ("answers", r"\noprintanswers", False),
            ("", r"\def\key{\printanswers}", True),
            ("", r"\ifdefined\key\printanswers\fi", True),
            ("", r"\renewenvironment{solution}{}{}", True),
        ):
            source = document(body, preamble).replace("{article}", f"[{options}]{{exam}}")
            text = self.text(source)
            self.assertEqual(("[2in]A" in text, "Ann" in text), (is_shown, False), source)
        self.assertEqual(self.text(document(body)), body)

    def test_an_environment_that_shows_nothing_is_left_out(self):
        for preamble in (r"\NewEnviron{old}{}", r"\newenvironment{old}{\comment}{\endcomment}"):
            self.assertEqual(self.text(document(r"A\begin{old}no\end{old}", preamble)), "A")

    def test_a_file_is_found_as_on_the_students_machine(self):
        self.write("in/Parts/de\u0301mo.tex", "A")
        self.assertEqual(self.text("\\input{parts/D\xe9mo}"), "A")

    def test_the_definitions_that_it_uses_come_first(self):
        used = [
            r"\def\bb#1{\mathbb{#1}}",
            r"\newcommand*\R[1][n]{\bb{R}^{#1}}",
            r"\DeclareMathOperator*{\ord}{ord}",
            r"\DeclarePairedDelimiter\abs{\lvert}{\rvert}",
            r"\let\eps=\varepsilon",
            r"\newtheorem{lem}[thm]{Lemma}",
            "\\newenvironment{step}[1]\n  {\\textbf{#1}}{}",
            r"\NewDocumentCommand{\set}{m}{\{#1\}}",
        ]
        body = r"\begin{lem}\begin{step}{1}$\set{\ord\abs\eps}\in\R$\end{step}\end{lem}"
        preamble = r"\usepackage{amsmath,mine}\input{more}\def\unused{\other}\def\other{x}"
        files = {"mine_sty": rf"\ProvidesPackage{{mine}}\input{{installed}}{used[0]}"}
        files["more_tex"] = " % no\n".join(used[1:])
        self.assertEqual(self.text(document(body, preamble), **files), "\n".join([*used, "", body]))

    def test_what_cannot_be_decided_is_kept(self):
        for preamble, body in (
            (r"\newif\ifkey \ifdefined\x \keytrue \fi", r"\ifkey KEPT\fi"),
            (r"\newif\ifkey \DeclareOption{key}{\keytrue}\keyfalse", r"\ifkey KEPT\else KEPT\fi"),
            (r"\newif\ifkey \def\open{\keytrue}", r"\open\ifkey KEPT\fi"),
            (r"\ifdefined\x \def\n#1{#1}\else \def\n#1{}\fi", r"\n{KEPT}"),
            (r"\newtoggle{key}\def\open{\toggletrue{key}}", r"\open\iftoggle{key}{KEPT}{KEPT}"),
            (r"\newbool{key}\def\open#1{\booltrue{#1}}", r"\open{key}\ifbool{key}{KEPT}{KEPT}"),
            (r"\newboolean{key}\setboolean{key}{\x}", r"\ifkey KEPT\else KEPT\fi"),
            (r"\newboolean{key}", r"\ifthenelse{\boolean{key}\OR 1<2}{KEPT}{KEPT}"),
            ("", r"\IfFileExists{graphicx.sty}{KEPT}{KEPT}"),
            (r"\ifdefined\x \NewEnviron{key}{}\fi", r"\begin{key}KEPT\end{key}"),
            (r"\NewEnviron{box}{\fbox{\BODY}}", r"\begin{box}KEPT\end{box}"),
            (r"\newtheorem{comment}{Comment}", r"\begin{comment}KEPT\end{comment}"),
            ("", r"\ifx\a\undefined \end{document}\fi KEPT"),
            (
                "",
                r"\begin{code}\documentclass{a} KEPT \begin{document}\end{document}\end{code} KEPT",
            ),
        ):
            self.assertEqual(self.text(document(body, preamble)).count("KEPT"), body.count("KEPT"))

    def test_the_arguments_of_what_is_kept_are_still_read(self):
        for source in (r"\def\two#1#2{#1}\two{\input{a}} b", r"\newbool{k}\ifbool{k}{\input{a}} b"):
            self.assertRegex(self.text(source, a_tex="A"), r"\{ ?A\} b$")

    def test_each_way_to_include_a_file(self):
        files = {"p__a_tex": "A\n\\endinput\nno", "p__b_tex": r"\input{a}", "c_py": "1 % 2"}
        for source in (
            r"\input p/a ",
            r"\input { p/a.tex }",
            r"\includeonly{p/a}\include{p/a}\include{gone}",
            r"\import{p/}{b}",
            r"\def\dir{p}\input{\dir/a}",
            r"\newcommand{\part}[1]{\input{p/#1}}\part{a}",
            r"\InputIfFileExists{p/a}{}{}\InputIfFileExists{gone}{}{}\input{glyphtounicode}",
            r"\IfFileExists{gone}{\input{gone}}{\IfFileExists{p/a.tex}{\input{p/a}}{no}}",
            r"\input{p/a}\iffalse\input{gone}\fi % \input{gone}",
        ):
            self.assertEqual(self.text(source, **files).strip("{}\n"), "A", source)
        listing = self.text(r"\lstinputlisting[language=Python]{c.py}")
        self.assertEqual(listing, "\\begin{verbatim}\n1 % 2\n\\end{verbatim}")

    def test_an_included_file_may_quote_a_preamble(self):
        quoted = r"So: \begin{code}\documentclass{a} A \begin{document}\end{document}\end{code} B"
        self.assertRegex(self.text(document(r"\input{a} C"), a_tex=quoted), "So.*A.*B C")

    def test_a_subfile_by_itself_has_the_macros_of_its_main_file(self):
        source = r"\documentclass[all]{subfiles}\begin{document}$\R$\end{document}"
        text = self.text(source, all_tex=document("no", r"\def\R{R}"))
        self.assertEqual(text, "\\def\\R{R}\n\n$\\R$")


class WhatIsRejected(Reading):
    def test_a_file_that_is_missing_or_outside_is_named(self):
        outside = self.write("other.tex", "OTHER").resolve().as_posix()
        self.write("style.sty", "")
        self.write("in/.env", "OTHER")
        for source, why in (
            (r"\input{parts/body}", "main.tex: it includes parts/body, which is missing"),
            (r"\subfile{gone}", "gone, which is missing"),
            (r"\input{../other}", "other, which is outside"),
            (rf"\input{{{outside}}}", "other.tex, which is outside"),
            (r"\verbatiminput{../other.tex}", "outside"),
            (r"\import{../}{other}", "outside"),
            (r"\usepackage{../style}", "style.sty, which is outside"),
            (r"\input{.env}", "hidden"),
            ("\\input{a\0b}\\input{" + "x" * 5000 + "}", "missing"),
            (r"\input{p\i}", "cannot be worked out"),
            (r"\newenvironment{e}{\input{a}}{}\begin{e}\end{e}", "cannot be followed"),
        ):
            self.rejected(source, why)
            self.assertNotIn("OTHER", self.read(source).text)

    @unittest.skipIf(os.name == "nt", "links need a privilege")
    def test_a_link_may_not_leave_the_folder(self):
        self.write("out/a.tex", "A")
        self.write("in/b.tex", "B")
        for link, target in (
            ("a.tex", "../out/a.tex"),
            ("d", "../out"),
            ("c.tex", "b.tex"),
            ("o", "o"),
        ):
            Path("in", link).symlink_to(target)
        self.rejected(r"\input{a}", "outside")
        self.rejected(r"\input{d/a}", "outside")
        self.rejected(r"\input{o}", "missing")
        self.assertEqual(self.text(r"\input{c}"), "B")

    def test_what_latex_would_not_compile(self):
        self.rejected(r"a \iffalse b", r"\\iffalse has no \\fi")
        self.rejected(r"\author{Ann", "a } is missing")
        self.rejected(r"\begin{comment} b", "never ended")
        self.rejected(r"\begin{verbatim} b", "never ended")
        self.rejected(r"\input{a}", "a.tex: it includes main, and so itself", a_tex=r"\input{main}")

    def test_the_limits(self):
        chain = {f"f{n}_tex": rf"\input{{f{n + 1}}}" for n in range(MAX_DEPTH)}
        self.rejected(r"\input{f0}", "20 deep", **chain)
        self.assertEqual(self.text(r"\input{f2}", **{f"f{MAX_DEPTH}_tex": "A"}), "A")
        self.rejected(r"\def\a#1{\a{}}\a{}", "20 deep")
        self.rejected(r"\input{a}" * 3, "2,000,000 characters", a_tex="word " * 150_000)
        self.rejected(r"\def\a#1{}" + r"\a{}" * 10_001, "10,000 times")
        self.rejected(r"\def\a#1#2{" + "#1" * 9000 + r"}\a{" + "x" * 9000 + "}{}", "grows past")

    def test_no_jumble_of_commands_crashes_it(self):
        words = (
            r"\input \def \let \newcommand \newif \iffalse \ifx \else \fi \a \ifa \atrue { } [ ] #1"
            r" % \author \documentclass \usepackage \begin{document} \end{document} \endinput"
            r" \verb| main a \import \includeonly \newenvironment \subfile {subfiles} * \ \\"
            r" \iftoggle \newtoggle \toggletrue {a} \IfFileExists \NewDocumentCommand {exam}"
        )
        chance = random.Random(0)
        for _ in range(500):
            main, part = (" ".join(chance.choices([*words.split(), "\n"], k=12)) for _ in range(2))
            found = self.read(main, a_tex=part)
            self.assertEqual(found.text.encode(errors="replace").decode(), found.text)


class RandomDocument:
    """A document of nested constructs. It knows which of its numbered words a reader sees."""

    PREAMBLE = (
        r"\usepackage{verbatim,subfiles}\newif\ifon\ontrue\newif\ifoff"
        r"\newcommand{\drop}[1]{}\newcommand{\second}[2]{#2}\newcommand{\ifsaid}[1]{\ifon#1\fi}"
        r"\usepackage{etoolbox,ifthen}\newtoggle{on}\toggletrue{on}\newbool{no}"
        r"\newboolean{yes}\setboolean{yes}{true}\NewDocumentCommand{\first}{+m m}{#1}"
        r"\newcommand{\key}[1]{\ifthenelse{\boolean{no}}{#1}{}}"
    )
    # A reader sees what stands for SEEN, and not what stands for UNSEEN.
    FORMS = (
        "SEEN SEEN",
        "\\iffalse UNSEEN $\\iff$ \\fi{}",
        "\\iffalse UNSEEN \\else SEEN \\fi{}",
        "\\iftrue SEEN \\else UNSEEN \\fi{}",
        "\\ifon SEEN \\fi{}",
        "\\ifoff UNSEEN \\else SEEN \\fi{}",
        "\\if0 UNSEEN \\fi{}",
        "\\ifnum1<2 SEEN \\fi{}",
        "\\drop{UNSEEN}",
        "\\second{UNSEEN}{SEEN}",
        "\\ifsaid{SEEN}",
        "\\textbf{SEEN} 5\\% SEEN",
        "SEEN % HIDDEN \\fi } \\input{gone}\n SEEN",
        "\\iftoggle{on}{SEEN}{UNSEEN}",
        "\\ifbool{no}{UNSEEN}{SEEN}",
        "\\ifthenelse{\\boolean{yes}}{SEEN}{UNSEEN}",
        "\\first{SEEN}{UNSEEN}",
        "\\key{UNSEEN}",
        "\\input{FILE}",
        "\\input{FILE}\\input{FILE}",
        "\\subfile{SUBFILE}",
    )

    def __init__(self, seed, write):
        self.chance, self.write, self.numbers = random.Random(seed), write, count()
        self.folder, self.seen = f"d{seed}", []
        body = "Proof. " + " ".join(self.text(4, True) for _ in range(4))
        body += "\n\\begin{comment}\nword999\n\\end{comment}\n"
        source = document(body, self.PREAMBLE + r"\author{word998}") + "word997"
        self.file = write(f"{self.folder}/main.tex", source)

    def text(self, depth, is_seen):
        if depth == 0:
            word = f"word{next(self.numbers)}"
            self.seen += [word] * is_seen
            return word
        form = self.chance.choice(self.FORMS)
        return re.sub("[A-Z]{4,}", lambda slot: self.fill(slot[0], depth - 1, is_seen), form)

    def fill(self, slot, depth, is_seen):
        if slot == "HIDDEN":
            return self.text(0, False)
        text = self.text(depth, is_seen and slot != "UNSEEN")
        if "FILE" not in slot:
            return text
        if slot == "SUBFILE":
            text = document(text).replace("{article}", "[main]{subfiles}")
        name = f"f{next(self.numbers)}"
        self.write(f"{self.folder}/{name}.tex", text)
        return name


class RandomDocuments(Case):
    def words(self, text):
        return re.findall(r"word\d\w*", text)

    def test_the_words_that_a_reader_sees_are_kept_in_order_and_no_others(self):
        for seed in range(150):
            made = RandomDocument(seed, self.write)
            found = read_document(made.file)
            self.assertEqual((self.words(found.text), found.errors), (made.seen, ()), seed)

    @unittest.skipUnless(os.environ.get("JUDGE_LIB_TEX"), "JUDGE_LIB_TEX is not set")
    def test_pdflatex_shows_the_same_words(self):
        for seed in range(40):
            made = RandomDocument(seed, self.write)
            here = {"cwd": made.folder, "capture_output": True, "text": True, "check": True}
            subprocess.run(["pdflatex", "-interaction=batchmode", "main"], **here)
            printed = subprocess.run(["pdftotext", "-raw", "main.pdf", "-"], **here).stdout
            self.assertEqual(self.words(read_document(made.file).text), self.words(printed), seed)
