"""Problems, their marking schemes, and which proofs belong to them."""

import contextlib
import json
from dataclasses import replace
from pathlib import Path

from judge_lib.classroom.problem_sets import read_problems
from judge_lib.data.problems import Problem, problem_matcher
from judge_lib.data.proofs import Category, Proof, problem_id_of, read_proofs
from judge_lib.errors import InputError
from judge_lib.text import csv_line
from tests.support import Case, shared

SCHEME = [{"title": "Factor", "points": 2, "desc": "D"}, {"Title": "Parity", "max_points": 3}]
ROW = {"id": 1, "problem": "P", "reference": "None", "scheme": SCHEME}
EVEN = Problem(
    "1",
    "P",
    "None",
    "1. Factor (at most 2): D\n2. Parity (at most 3): ",
    (Category("Factor", 2, "D"), Category("Parity", 3, "")),
    5,
)
SUM = (
    r"Determine, with proof, all positive integers $k$ such that $\sum_{i=0}^n 2^i \binom{n}{i}^k$ "
    "is an integer multiple of $n+1$ for all positive integers $n$."
)
GAME = (
    "Ann and Ben play a game with a positive real number $c$. On turn $n$, for each positive "
    r"integer $n$, a player picks $x_n$ such that $\sum_{i=0}^n x_i \le c(n+1)$. Determine, with "
    "proof, all positive integers $k$ such that Ann wins within $k$ turns."
)


class Reading(Case):
    def read(self, content, for_grading=True):
        return read_problems(self.write("problems.txt", content), for_grading)

    def test_the_usual_names_of_columns(self):
        for names in (
            list(ROW),
            ["problem_idx", "question", "sample_solution", "grading_scheme"],
            ["Problem ID", "Statement", "Solution", "marking_scheme"],
        ):
            self.assertEqual(self.read([dict(zip(names, ROW.values(), strict=True))]), {"1": EVEN})
            sheet = csv_line(names) + csv_line([1, "P", "None", json.dumps(SCHEME)])
            self.assertEqual(self.read(sheet), {"1": EVEN})

    def test_solving_keeps_any_scheme_as_guidelines(self):
        for scheme, guidelines in (
            ("One point for parity.", "One point for parity."),
            (["1: factor", "6: parity"], "1: factor\n6: parity"),
            (SCHEME, EVEN.guidelines),
            (None, ""),
        ):
            found = self.read([ROW | {"scheme": scheme}], for_grading=False)
            self.assertEqual(found["1"].guidelines, guidelines)
        self.assertEqual(list(self.read("question\nP\n", for_grading=False)), [problem_id_of("P")])

    def test_a_folders_latex_is_read_as_its_reader_sees_it(self):
        self.write("set/problems/1.tex", "P % hint")
        self.write("set/solutions/1.tex", r"\input{parts/one}")
        with self.assertRaisesRegex(InputError, "1.tex: it includes parts/one, which is missing"):
            read_problems(Path("set"), for_grading=False)
        self.write("set/solutions/parts/one.tex", "R")
        self.assertEqual(
            read_problems(Path("set"), for_grading=False), {"1": Problem("1", "P", "R")}
        )

    def test_a_folder_needs_no_scheme_for_solving(self):
        for name in ("problems/10.tex", "problems/2.tex", "problems/._2.tex", "solutions/2.tex"):
            self.write(f"set/{name}", f"{name}\n")
        self.assertEqual(
            list(read_problems(Path("set"), for_grading=False).values()),
            [Problem("2", "problems/2.tex", "solutions/2.tex"), Problem("10", "problems/10.tex")],
        )
        with self.assertRaisesRegex(InputError, "grading_scheme.json"):
            read_problems(Path("set"), for_grading=True)
        self.write("set/grading_scheme.json", [{"id": "../solutions/2"}])
        with self.assertRaisesRegex(InputError, "no file for the problem '../solutions/2'"):
            read_problems(Path("set"), for_grading=False)

    def test_each_file_of_a_plain_folder_is_a_problem(self):
        for name in ("p10.md", "p2.txt", "README.md", "p2.pdf", "solutions/p10.tex"):
            self.write(f"set/{name}", name)
        self.write("set/p1.tex", r"\input{macros}p1")
        self.write("set/macros.tex", r"\def\R{R}")
        self.assertEqual(
            list(read_problems(Path("set"), for_grading=False).values()),
            [
                Problem("p1", "p1"),
                Problem("p2", "p2.txt"),
                Problem("p10", "p10.md", "solutions/p10.tex"),
            ],
        )

    def test_a_folder_that_is_empty_or_ambiguous_is_rejected(self):
        self.write("set/1.pdf", "%PDF")
        self.assertRaisesRegex(InputError, "set: there is no", read_problems, Path("set"), False)
        self.write("set/1.md", " ")
        self.assertRaisesRegex(InputError, "1.md: .* empty", read_problems, Path("set"), False)
        self.write("set/1.tex", "P")
        self.assertRaisesRegex(InputError, "1.md and .*1.tex", read_problems, Path("set"), False)

    def test_single_backslashes_are_latex(self):
        found = self.read(r'[{"id": 1, "problem": "\frac{a}{b} \neq 2"}]', for_grading=False)
        self.assertEqual(found["1"].problem, r"\frac{a}{b} \neq 2")

    def test_what_cannot_be_graded_is_rejected_with_advice(self):
        for rows, why in (
            ([ROW | {"points": 8}], "row 1: .* add up to 5, not its 8"),
            ([ROW | {"scheme": "One point for parity."}], "--with-guidelines"),
            ([ROW | {"scheme": [{"title": "T"}]}], "category 1 needs a title and points"),
            ([ROW | {"scheme": None}], "scheme is missing"),
            ([ROW | {"reference": ""}], "reference is missing"),
            ([{"id": 1, "task": "P"}], "problem is missing.*found are 'id', 'task'"),
            ([ROW, ROW], "row 2.*also on row 1"),
            ("id,problem\n", "no problem in it"),
        ):
            self.assertRaisesRegex(InputError, why, self.read, rows)

    def test_the_record_is_the_one_in_released_folders(self):
        record = {"id": "1", "problem": "P", "reference": "None", "problem_id": "1"}
        record |= {"max_points": 5.0, "guidelines": EVEN.guidelines}
        record |= {"scheme": [["Factor", 2.0, "D"], ["Parity", 3.0, ""]]}
        self.assertEqual((EVEN.as_record(), Problem.from_record(record)), (record, EVEN))


class Matching(Case):
    def test_a_proof_gets_its_problem_by_id_or_by_statement(self):
        check = problem_matcher({"1": EVEN})
        for name, statement in (("1", ""), ("1.0", ""), ("other", "P")):
            found = check(Proof("a", statement, candidate="C", problem_id=name))
            expected = Proof("a", "P", "None", "C", "1", max_points=5, scheme=EVEN.scheme)
            self.assertEqual(found, replace(expected, guidelines=EVEN.guidelines))
        self.assertRaisesRegex(ValueError, "'2' is none of 1", check, Proof(problem_id="2"))

    def test_a_human_score_with_its_own_scale_is_put_on_the_problems(self):
        check = problem_matcher({"1": EVEN})
        self.assertEqual(check(Proof(problem_id="1", human_score=4, max_points=10)).human_score, 2)
        self.assertEqual(check(Proof(problem_id="1", human_score=4)).human_score, 4)

    def test_another_contests_problem_of_the_same_number_is_rejected(self):
        check = problem_matcher({"5": replace(EVEN, id="5", problem=SUM)})
        for statement in (
            "Contest of 2025, problem 5",
            "Find all k > 0 for which \u03a3_{i=0}^n 2^i C(n,i)^k is a multiple of n+1 for each n.",
            f"{GAME} That was an example. Now solve this one. {SUM}",
        ):
            self.assertEqual(check(Proof("a", statement, problem_id="5")).problem, SUM)
        for statement in (
            GAME,
            r"Prove that $\sum_{i=0}^n 2^i$ is odd.",
            "Determine all positive integers $k$ such that $k+1$ is a square.",
        ):
            with self.assertRaisesRegex(ValueError, "does not read like problem 5"):
                check(Proof("a", statement, problem_id="5"))

    def test_gradingbenchs_copies_of_usamo_problems_match_and_its_other_problems_do_not(self):
        check = problem_matcher(read_problems(shared("data/usamo-2025"), for_grading=True))
        parts = shared("data/gradingbench").glob("*.csv")
        proofs = {p.problem_id: p for part in parts for p in read_proofs(part, lambda p: p)}
        matched = []
        for proof in proofs.values():
            for number in "123456":
                with contextlib.suppress(ValueError):
                    check(replace(proof, problem_id=number))
                    matched.append((number, proof.labels["problem_source"]))
        self.assertEqual(sorted(matched), [(number, "USAMO 2025") for number in "123456"])
