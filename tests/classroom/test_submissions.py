"""Which of a class's files are proofs."""

import os
import random
import unittest
from dataclasses import replace
from pathlib import Path

from judge_lib.classroom.submissions import read_submissions
from judge_lib.errors import InputError
from tests.support import Case


def document(body, preamble=""):
    return (
        f"\\documentclass{{article}}\n{preamble}\n\\begin{{document}}\n{body}\n\\end{{document}}\n"
    )


class Files(Case):
    def read(self, *paths, check=lambda proof: proof):
        problem, reference = self.write("in/p.tex", "\ufeffP\r\n"), self.write("in/r.tex", "R")
        self.found = read_submissions(problem, reference, list(map(Path, paths)), check)
        return self.found.proofs

    def texts(self, *paths):
        return {proof.file: proof.candidate for proof in self.read(*paths)}

    def refused(self, *parts):
        with self.assertRaises(InputError) as caught:
            self.read("in")
        for part in parts:
            self.assertIn(part, str(caught.exception).replace(os.sep, "/"))

    def listed(self):
        return "\n".join(self.found.notes).replace(os.sep, "/")


class TextFiles(Files):
    def test_a_folder_gives_its_proofs_and_nothing_else(self):
        by_products = ("alice.aux", "alice.log", "alice.pdf", "alice.synctex.gz", "p.pdf")
        for name in (
            "alice.tex",
            "Bob.MD",
            "late/cy.txt",
            ".draft.md",
            ".git/x.txt",
            "~$lock.docx",
            *by_products,
        ):
            self.write(f"in/{name}", f" By {name}\r\n\\frac12\n")
        proofs = self.read("in", "in/../in/alice.tex")
        self.assertEqual(sorted(proof.id for proof in proofs), ["Bob.MD", "alice.tex", "cy.txt"])
        [alice] = self.read("in/alice.tex", "in/p.tex")
        self.assertEqual(
            (alice.problem, alice.reference, alice.candidate), ("P", "R", "By alice.tex\n\\frac12")
        )

    def test_equal_names_are_told_apart_by_their_folders(self):
        names = ("a/one/proof.tex", "b/one/proof.tex", "b/two/proof.tex", "b/two/proof.md")
        for name in names:
            self.write(name, "C")
        ids = [proof.id for proof in self.read(*names)]
        self.assertEqual(ids, ["a/one/proof.tex", "b/one/proof.tex", "two/proof.tex", "proof.md"])

    def test_what_cannot_be_graded_is_named(self):
        for name, why in (
            ("dan.pdf", "LaTeX source"),
            ("eve.docx", "pandoc"),
            ("f.jpg", "type it"),
        ):
            self.write(f"{name}.d/good.tex", "C")
            file = self.write(f"{name}.d/{name}", "%PDF")
            for path in (file, file.parent):
                self.assertRaisesRegex(
                    InputError, f"{name}: not a text file.*{why}", self.read, path
                )
        self.assertRaisesRegex(InputError, "no proof to grade", self.read, "in")
        self.assertRaisesRegex(InputError, "nobody.tex: cannot be read", self.read, "nobody.tex")
        self.assertRaisesRegex(InputError, "--input", self.read, self.write("rows.csv", "id"))
        with self.assertRaisesRegex(InputError, "the problem is empty"):
            read_submissions(self.write("empty.tex", "\n"), None, [], lambda proof: proof)

    def test_the_check_completes_or_refuses_each(self):
        def refuse(proof):
            raise ValueError("no good")

        self.write("a.tex", "C")
        [found] = self.read("a.tex", check=lambda proof: replace(proof, solver="S"))
        self.assertEqual(found.solver, "S")
        self.assertRaisesRegex(InputError, "a.tex: no good", self.read, "a.tex", check=refuse)

    def test_only_latex_is_read_as_latex(self):
        for name in ("a.md", "b.txt", "c.tex"):
            self.write(f"in/{name}", "50% of them")
        self.assertEqual(
            self.texts("in"), {"a.md": "50% of them", "b.txt": "50% of them", "c.tex": "50"}
        )


class WhatIsNoProof(Files):
    def test_it_is_passed_over_and_listed(self):
        self.write("in/model_1.txt", "One.")
        self.write("in/ann.tex", "Two. \\includegraphics[width=3cm]{sketch}\n%\\input{draft}")
        others = ("README.md", "model_1.pdf", "images/1.jpg", "sketch.png", "draft.tex", "cy.pages")
        for name in others:
            self.write(f"in/{name}", "Other.")
        self.write("in/macros.tex", r"\usepackage{amsmath}\newcommand{\R}{\mathbb R}")
        self.assertEqual(sorted(self.texts("in")), ["ann.tex", "model_1.txt"])
        for name in (*others, "macros.tex"):
            self.assertIn(f"in/{name}", self.listed())
        self.assertIn("will not see the pictures in in/ann.tex", self.listed())
        self.assertEqual(self.texts("in/README.md"), {"README.md": "Other."})

    def test_work_that_cannot_be_read_is_refused_all_at_once(self):
        self.write("in/ann.tex", "Fine.")
        self.write("in/bo.tex", document(r"\input{gone}"))
        self.write("in/cy.pdf", "%PDF")
        self.write("in/di/page1.jpg", "JPEG")
        self.write("in/ed.tex", document(r"\begin{center}\includepdf[pages=-]{scan}\end{center}"))
        self.write("in/flo.tex", "Poincar\xe9".encode("latin-1"))
        self.refused("bo.tex: it includes gone", "cy.pdf", "page1.jpg", "ed.tex: it holds only")
        self.refused("flo.tex: not UTF-8")

    def test_a_students_only_work_is_not_taken_for_anothers_attachment(self):
        self.write("in/week1/ann/main.tex", document(r"See \includegraphics{scan}."))
        self.write("in/week1/bo.tex", r"See \includegraphics{cy.png}.")
        theirs = ("scan.pdf", "week1/cy.pdf", "week1/di/scan.jpg")
        for name in (*theirs, "week1/ann/scan.jpg", "week1/cy.png"):
            self.write(f"in/{name}", "Not text.")
        self.refused(*(f"in/{name}" for name in theirs))
        for name in theirs:
            Path("in", name).unlink()
        self.assertEqual(len(self.read("in")), 2)

    def test_a_scan_under_a_heading_is_still_only_a_scan(self):
        self.write("in/ann.tex", document(r"\section*{Problem 1}\includegraphics{a}\caption{Mine}"))
        self.write("in/bo.md", "# Problem 1\n![](b.jpg)")
        self.refused("ann.tex: it holds only pictures", "bo.md: it holds only pictures")

    def test_an_empty_submission_stays_a_proof(self):
        self.write("in/ann.tex", document("% To do.", r"\newcommand{\R}{\mathbb R}"))
        self.write("in/bo.tex", "% To do.")
        self.assertEqual(self.texts("in"), {"ann.tex": "", "bo.tex": ""})

    def test_the_problem_and_the_reference_are_read_as_documents(self):
        problem = self.write("in/q.tex", document(r"\input{statement} % hint", r"\author{Me}"))
        reference = self.write("in/key.tex", r"\input{sheet}")
        self.write("in/statement.tex", "Prove it.")
        self.write("in/sheet.tex", document("It is so."))
        self.write("in/ann.tex", r"\input{statement} Done.")
        [ann] = read_submissions(problem, reference, [Path("in")], lambda proof: proof).proofs
        texts = (ann.problem, ann.reference, ann.candidate)
        self.assertEqual(texts, ("Prove it.", "It is so.", "Prove it. Done."))
        Path("in/sheet.tex").unlink()
        with self.assertRaisesRegex(InputError, "key.tex: it includes sheet, which is missing"):
            read_submissions(problem, reference, [Path("in")], lambda proof: proof)

    def test_a_proof_includes_neither_the_reference_nor_another_proof(self):
        self.write("in/ann.tex", document("Mine."))
        self.write("in/bo.tex", document(r"\input{ann}"))
        self.write("in/cy.tex", r"\input{r}")
        self.refused("bo.tex: it includes in/ann.tex, which is a proof", "includes the reference")

    def test_files_that_include_each_other_do_not_vanish(self):
        self.write("in/ann.tex", "Fine.")
        self.write("in/a.tex", r"\input{b}")
        self.write("in/b.tex", r"\input{a}")
        self.refused("break the cycle")

    @unittest.skipIf(os.name == "nt", "links need a privilege")
    def test_a_link_out_of_the_folder_is_followed_only_if_it_is_named(self):
        self.write("in/ann.tex", "Mine.")
        Path("in/late").symlink_to(self.write("elsewhere/bo.md", "Outside.").parent.resolve())
        self.assertEqual(list(self.texts("in")), ["ann.tex"])
        self.assertIn("in/late", self.listed())
        Path("in/bo.md").symlink_to("../elsewhere/bo.md")
        self.refused("in/bo.md: a link that leads out")
        self.assertEqual(self.texts("in/bo.md"), {"bo.md": "Outside."})

    def test_an_id_does_not_depend_on_what_is_passed_over(self):
        self.write("in/ann/proof.tex", "A")
        self.write("in/bo/main.tex", document(r"\input{proof}"))
        self.write("in/bo/proof.tex", "B")
        self.write("in/cy/cy.md", "C")
        self.write("in/returned/cy.md", "# Feedback on cy/cy.md")
        self.assertEqual([p.id for p in self.read("in")], ["ann/proof.tex", "main.tex", "cy.md"])


LAYOUTS = (
    {"main.tex": document("WORK")},
    {"proof.md": "WORK", "proof.pdf": "", "README.md": "No."},
    {
        "hw.tex": document(r"\input{parts/a}"),
        "parts/a.tex": r"\input{parts/b}",
        "parts/b.tex": "WORK",
    },
    {"main.tex": document("WORK"), "notes.txt": "No.", "old/try.tex": "No.", "hw3.pdf": ""},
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


class AFolderForEachStudent(Files):
    def test_each_student_is_graded_once_on_their_own_work(self):
        for seed in range(20):
            chance, expected = random.Random(seed), {}
            for student in range(chance.randint(2, 6)):
                layout = chance.choice(LAYOUTS)
                for name, text in layout.items():
                    self.write(f"{seed}/s{student}/{name}", text.replace("WORK", f"By {student}."))
                expected[f"s{student}/{next(iter(layout))}"] = f"By {student}."
            self.assertEqual(self.texts(str(seed)), expected)
