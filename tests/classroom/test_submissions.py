"""Which of a class's files are whose work, and which of it can be read."""

import os
import random
import unittest
from pathlib import Path

from judge_lib.classroom.problem_sets import read_single_problem
from judge_lib.classroom.submissions import read_submissions
from judge_lib.errors import InputError
from tests.support import Case

needs_links = unittest.skipIf(os.name == "nt", "links need a privilege")


def document(body, preamble=""):
    return (
        f"\\documentclass{{article}}\n{preamble}\n\\begin{{document}}\n{body}\n\\end{{document}}\n"
    )


class Files(Case):
    file_is_proof = False

    def setUp(self):
        super().setUp()
        self.write("in/p.tex", "\ufeffP\r\n")
        self.write("in/r.tex", "R")

    def read(self, *paths):
        problem_set = read_single_problem(Path("in/p.tex"), Path("in/r.tex"))
        paths = list(map(Path, paths or ["in"]))
        submissions, notes = read_submissions(paths, problem_set, self.file_is_proof)
        self.notes = "\n".join(notes).replace(os.sep, "/")
        return submissions

    def texts(self, *paths):
        """Each student's text, or None if it is not graded."""
        return {each.student: None if each.errors else each.text for each in self.read(*paths)}

    def assertNotGraded(self, **reasons):
        found = {each.student: each.why_not_graded for each in self.read() if each.errors}
        self.assertEqual(found.keys(), reasons.keys())
        for student, reason in reasons.items():
            self.assertRegex(found[student].replace(os.sep, "/"), reason)


class Students(Files):
    def test_each_top_level_file_or_subfolder_is_one(self):
        self.write("in/ann.tex", " A\r\n")
        self.write("in/Bo.MD", "B")
        self.write("in/c.doe/deep/er/main.txt", "C")
        clutter = (".x.md", ".git/x.txt", "~$lock.docx", "__MACOSX/._a", "Thumbs.db", "p.pdf")
        for name in (*clutter, "ann.aux", "ann.synctex.gz", "style/ours.sty"):
            self.write(f"in/{name}", "No.")
        self.assertEqual(self.texts(), {"ann": "A", "Bo": "B", "c.doe": "C"})
        self.assertEqual(self.texts("in", "in/../in/ann.tex"), self.texts())

    def test_several_files_are_sent_together_under_their_names(self):
        self.write("in/ann/main.tex", document(r"\input{one}"))
        self.write("in/ann/one.tex", "1")
        self.write("in/ann/more/p2.md", "2")
        self.assertEqual(self.texts(), {"ann": "File: main.tex\n\n1\n\nFile: more/p2.md\n\n2"})

    def test_a_name_grows_only_where_it_clashes(self):
        for name in ("in/ann.md", "in/bo.md", "late/bo.md", "late/cy/hw.md"):
            self.write(name, name)
        self.assertEqual(list(self.texts("in", "late")), ["ann", "in/bo", "late/bo", "cy"])

    def test_names_that_look_the_same_are_an_error(self):
        self.write("in/a b.md", "A")
        self.write("in/a\xa0b.md", "B")
        self.assertRaisesRegex(InputError, "both named a b", self.read)

    def test_only_latex_is_read_as_latex(self):
        for name in ("a.md", "b.txt", "c.tex"):
            self.write(f"in/{name}", "50% of them")
        self.assertEqual(self.texts(), {"a": "50% of them", "b": "50% of them", "c": "50"})

    def test_an_empty_file_is_work_and_an_empty_folder_is_listed(self):
        self.write("in/ann.tex", document("% To do.", r"\newcommand{\R}{\mathbb R}"))
        self.write("in/bo.tex", "% To do.")
        self.write("in/cy/README.md", "The template.")
        Path("in/di").mkdir()
        self.assertEqual(self.texts(), {"ann": "", "bo": "", "cy": None})
        self.assertIn("in/di", self.notes)

    def test_a_folder_of_build_files_is_a_student_whose_work_is_missing(self):
        for name in ("ann/hw.log", "ann/hw.aux", "bo/hw.log", "bo/README.md", "old.log"):
            self.write(f"in/{name}", "No.")
        self.assertNotGraded(ann="only a README or build files", bo="only a README")

    def test_a_mistyped_path_is_an_error(self):
        self.assertRaisesRegex(InputError, "nobody.tex: there is no", self.read, "nobody.tex")
        self.assertRaisesRegex(InputError, "--input", self.read, self.write("rows.csv", "id"))


class Skipped(Files):
    def test_what_is_no_work_is_listed(self):
        self.write("in/ann.tex", "A \\includegraphics[width=3cm]{img/sketch}\n%\\input{draft}")
        others = ("README.md", "ann.pdf", "ann.docx", "img/sketch.png", "draft.tex")
        for name in others:
            self.write(f"in/{name}", "Other.")
        self.assertEqual(list(self.texts()), ["ann"])
        for name in others:
            self.assertIn(f"in/{name}", self.notes)
        self.assertIn("will not see the pictures in in/ann.tex", self.notes)
        self.assertEqual(self.texts("in/README.md"), {"README": "Other."})

    def test_a_file_of_macros_and_settings_is_skipped(self):
        for text in (
            r"\newcommand{\R}{\mathbb R}\setlength{\parindent}{0pt}",
            r"\setlength\parskip{1ex}",
            "\\usepackage{tikz}\n\\parindent=0pt\n\n\\tikzset{every node/.style={draw}}",
        ):
            self.write("in/macros.tex", text)
            self.assertEqual(self.texts(), {}, text)
            self.assertIn("in/macros.tex", self.notes)

    def test_a_proof_is_never_taken_for_macros(self):
        for text in (
            r"\setlength{\parskip}{1ex} Trivial.",
            r"\newcommand{\answer}[1]{#1}\answer{42}",
            r"\usepackage{ours}\answer{It is even.}",
            r"\usepackage{ours}\answer{$2k$}",
            r"\usepackage{graphicx}\includegraphics{scan}",
            r"\usepackage{ours}\input{gone}",
            r"\boxed{42}",
        ):
            self.write("in/ann.tex", text)
            self.assertEqual(list(self.texts()), ["ann"], text)

    def test_a_project_may_keep_its_pictures_anywhere(self):
        body = r"\begin{titlepage}\includegraphics{logo.png}\end{titlepage}A\includegraphics{f}"
        self.write("in/ann/main.tex", document(body, r"\graphicspath{{figs/}}"))
        self.write("in/ann/figs/f.jpg", "JPEG")
        self.write("in/ann/logo.png", "PNG")
        self.assertNotGraded()


class Unreadable(Files):
    def test_it_is_reported_against_its_student_alone(self):
        self.write("in/ann.tex", "Fine.")
        self.write("in/bo.tex", document(r"\input{gone}"))
        self.write("in/cy.pdf", "%PDF")
        self.write("in/di/page1.jpg", "JPEG")
        self.write("in/ed.tex", document(r"\section*{One}\includepdf[pages=-]{scan}\caption{Mine}"))
        self.write("in/flo.tex", "Poincar\xe9".encode("latin-1"))
        self.write("in/gus.html", "<p>Proof.")
        self.write("in/hal/hw.ipynb", "{}")
        self.write("in/ivy/notes.txt", "See the PDF.")
        self.write("in/ivy/proof.pdf", "%PDF")
        self.write("in/jo.md", "# Problem 1\n![](b.jpg)")
        self.assertNotGraded(
            bo="bo.tex: it includes gone",
            cy="cy.pdf.*LaTeX source",
            di="page1.jpg",
            ed="only pictures",
            flo="not UTF-8",
            gus="gus.html.*pandoc",
            hal="hw.ipynb",
            ivy="^in/ivy/proof.pdf",
            jo="only pictures",
        )

    def test_a_students_only_work_is_not_taken_for_anothers_picture(self):
        self.write("in/ann/main.tex", document(r"See \includegraphics{scan}."))
        self.write("in/bo.tex", r"See \includegraphics{page.jpg}.")
        for name in ("scan.pdf", "di/scan.jpg", "ed/page.jpg", "ann/scan.jpg", "page.jpg"):
            self.write(f"in/{name}", "Not text.")
        self.assertNotGraded(scan="scan.pdf", di="scan.jpg", ed="page.jpg")

    def test_a_photo_is_not_a_copy_of_the_text_beside_it(self):
        self.write("in/ann.txt", "The rest is in the photo.")
        self.write("in/ann.jpg", "JPEG")
        self.assertEqual(self.texts(), {"ann": None})

    def test_work_includes_neither_the_reference_nor_other_work(self):
        self.write("in/ann.tex", document("Mine."))
        self.write("in/bo.tex", document(r"\input{ann}"))
        self.write("in/cy.tex", r"\input{r}")
        self.write("in/di/main.tex", document(r"\input{../r}"))
        self.assertNotGraded(bo="ann.tex, which is a proof", cy="the reference", di="more than def")

    def test_files_that_include_each_other_do_not_vanish(self):
        self.write("in/a.tex", r"\input{b}")
        self.write("in/b.tex", r"\input{a}")
        self.assertNotGraded(a="cycle", b="cycle")

    @needs_links
    def test_a_link_out_of_the_folder_is_followed_only_if_it_is_named(self):
        Path("in/late").symlink_to(self.write("elsewhere/bo.md", "Outside.").parent.resolve())
        Path("in/bo.md").symlink_to("../elsewhere/bo.md")
        Path("in/cy.md").symlink_to("cy.md")
        self.assertNotGraded(bo="a link that leads out", late="a link to a folder", cy="cy.md")
        self.assertEqual(self.texts("in/bo.md"), {"bo": "Outside."})


class SharedPreamble(Files):
    PREAMBLE = r"\documentclass{article}\newcommand{\R}{\mathbb R}\setlength{\parskip}{1ex}"

    def setUp(self):
        super().setUp()
        self.write("in/ann/hw.tex", r"\input{../preamble.tex}\begin{document}$\R$\end{document}")

    def test_its_definitions_are_read(self):
        self.write("in/preamble.tex", self.PREAMBLE)
        self.assertEqual(self.texts(), {"ann": "\\newcommand{\\R}{\\mathbb R}\n\n$\\R$"})

    def test_one_with_text_is_rejected_with_advice_that_works(self):
        self.write("in/preamble.tex", self.PREAMBLE + " Homework one")
        self.assertNotGraded(ann="copy it beside the document, and change that line")
        Path("in/preamble.tex").rename("in/ann/preamble.tex")
        self.write("in/ann/hw.tex", Path("in/ann/hw.tex").read_text().replace("../", ""))
        self.assertNotGraded()

    def test_one_outside_the_class_is_not_read(self):
        self.write("preamble.tex", self.PREAMBLE)
        self.write("in/ann/hw.tex", document("A", r"\input{../../preamble}"))
        self.assertNotGraded(ann="outside the document's folder")


LAYOUTS = (
    {"main.tex": document("WORK"), "main.pdf": ""},
    {"proof.md": "WORK", "proof.pdf": "", "README.md": "No."},
    {"hw.tex": document(r"\input{parts/a}"), "parts/a.tex": r"\input{b}", "b.tex": "WORK"},
    {"main.tex": document("WORK"), "notes.txt": "No.", "old/try.tex": "No."},
    {
        "hw.tex": r"\input{head} WORK \input{foot}",
        "head.tex": r"\documentclass{article}\begin{document}",
        "foot.tex": r"\end{document}",
    },
    {
        "hw.tex": document(r"\subfile{s/one}", r"\input{macros}"),
        "macros.tex": r"\setlength{\parskip}{1ex}",
        "s/one.tex": r"\documentclass[../hw]{subfiles}\begin{document}\input{two}\end{document}",
        "s/two.tex": "WORK",
    },
)


class OneProblem(Files):
    file_is_proof = True

    def test_each_student_is_graded_once_on_their_own_work(self):
        for seed in range(20):
            chance, expected = random.Random(seed), {}
            for student in range(chance.randint(2, 6)):
                for name, text in chance.choice(LAYOUTS).items():
                    self.write(f"{seed}/s{student}/{name}", text.replace("WORK", f"By {student}."))
                expected[f"s{student}"] = f"By {student}."
            self.assertEqual(self.texts(str(seed)), expected)

    def test_a_subfolder_with_several_proofs_is_a_class_of_its_own(self):
        for name in ("late/ann.md", "late/bo/main.tex", "late/cy.pdf", "di.md", "di.tex"):
            self.write(f"in/{name}", "C")
        self.assertEqual(
            self.texts(),
            {"di.md": "C", "di.tex": "C", "late/ann": "C", "late/bo": "C", "late/cy": None},
        )

    def test_a_readme_beside_several_proofs_is_no_student(self):
        for name in ("late/ann.md", "late/bo.md", "late/README.md"):
            self.write(f"in/{name}", "C")
        self.assertEqual(list(self.texts()), ["late/ann", "late/bo"])

    def test_equal_names_are_told_apart_by_their_folders(self):
        names = ("a/one/proof.tex", "b/one/proof.tex", "b/two/proof.tex", "b/two/proof.md")
        for name in names:
            self.write(name, "C")
        ids = [each.file_id for each in self.read(*names)]
        self.assertEqual(ids, ["a/one/proof.tex", "b/one/proof.tex", "two/proof.tex", "proof.md"])

    def test_an_id_does_not_depend_on_what_is_skipped(self):
        self.write("in/ann/proof.tex", "A")
        self.write("in/bo/main.tex", document(r"\input{proof}"))
        self.write("in/bo/proof.tex", "B")
        self.write("in/cy/cy.md", "C")
        self.write("in/returned/cy.md", "# Feedback on cy/cy.md")
        ids = [each.file_id for each in self.read()]
        self.assertEqual(ids, ["ann/proof.tex", "main.tex", "cy.md"])

    def test_the_problem_and_the_reference_are_read_as_documents(self):
        self.write("in/p.tex", document(r"\input{statement} % hint", r"\author{Me}"))
        self.write("in/r.tex", r"\input{sheet}")
        self.write("in/statement.tex", "Prove it.")
        self.write("in/sheet.tex", document("It is so."))
        self.write("in/ann.tex", r"\input{statement} Done.")
        [problem] = read_single_problem(Path("in/p.tex"), Path("in/r.tex")).problems.values()
        self.assertEqual((problem.problem, problem.reference), ("Prove it.", "It is so."))
        self.assertEqual(self.texts(), {"ann": "Prove it. Done."})
        Path("in/sheet.tex").unlink()
        self.assertRaisesRegex(InputError, "r.tex: it includes sheet, which is missing", self.read)
