"""Spot checks of folders that use the same ids for different problems, as `call --problem` does."""

import json
import random
import shutil
from pathlib import Path

from tests.annotation.project import Project
from tests.support import run

PASSING_PROBLEM = "Is 1 < 2?"
PROBLEMS = {"p": PASSING_PROBLEM, "q": "Is 2 < 1?", "r": "Is 3 < 1?"}


class SameFiles(Project):
    """Four files are graded against each problem. Annotators pass only the first problem's."""

    def setUp(self):
        super().setUp()
        for folder, problem in PROBLEMS.items():
            self.proofs(*"abcd", problem=problem)
            self.call(out=folder)

    def grade(self):
        """Grade what the page asks about, and return those items' problems and proofs."""
        asked = [item for item in self.items.values() if not item.has_grade]
        rows = [f"{item.number},{7 * (item.problem == PASSING_PROBLEM)}\n" for item in asked]
        if rows:
            self.write(
                f"check/round{self.page.call_count}.csv", "item,human_score\n" + "".join(rows)
            )
        return [(item.problem, item.candidate) for item in asked]

    def graded_and_rate(self, paths):
        [row] = self.report(*paths, "--human", "check")["solvers"].values()
        return row["graded"], row["true_rate"]

    def test_a_second_problem_keeps_the_first_ones_grades(self):
        self.sample(2, paths="p")
        self.grade()
        self.assertEqual(self.graded_and_rate("pq"), (2, 1))
        self.assertIn("4 of 8 proofs, 2 of them new: 2 items to grade", self.sample(4, paths="pq"))
        self.assertEqual([problem for problem, _ in self.grade()], [PROBLEMS["q"]] * 2)
        for paths, expected in (("pq", (4, 0.5)), ("qp", (4, 0.5)), ("p", (2, 1)), ("q", (2, 0))):
            self.assertEqual(self.graded_and_rate(paths), expected, paths)

    def test_another_problem_alone_takes_no_grade(self):
        self.sample(2, paths="p")
        self.grade()
        for paths in ("q", "qr"):
            self.assertRejected(run("report", *paths, "--human", "check"), "other proofs")

    def test_no_order_of_folders_asks_twice_or_moves_a_grade(self):
        rng = random.Random(0)
        self.sample(12, paths="pqr")
        self.grade()
        for _ in range(12):
            paths = rng.sample("pqr", rng.choice([1, 1, 2]))
            self.sample(12, paths=paths)
            self.assertEqual(self.grade(), [], paths)
            for path in "pqr":
                self.assertEqual(self.graded_and_rate(path), (4, path == "p"), paths)

    def sample_as_030_did(self):
        """It listed every problem of an id, and its page showed the last folder's: here p's."""
        self.sample(2, paths="q", out="other")
        self.sample(2, paths="p")
        self.grade()
        record = json.loads(Path("check/draw.json").read_bytes())
        other_problem = json.loads(Path("other/draw.json").read_bytes())["items"]["1"][4]
        for entry in [*record["items"].values(), *record["proofs"].values()]:
            entry[4] = " ".join(sorted([entry[4], other_problem]))
        self.write("check/draw.json", json.dumps(record))

    def test_a_grade_that_030_gave_to_several_problems_counts_for_the_one_that_was_shown(self):
        for paths in ("pq", "qp"):
            self.sample_as_030_did()
            self.assertEqual(self.graded_and_rate(paths), (2, 1))
            self.sample(4, paths=paths)
            self.assertEqual([problem for problem, _ in self.grade()], [PROBLEMS["q"]] * 2)
            self.assertEqual([self.graded_and_rate(path) for path in "pq"], [(2, 1), (2, 0)])
            shutil.rmtree("check")

    def test_without_its_page_that_problem_must_be_given_alone(self):
        self.sample_as_030_did()
        Path("check/proofs.html").unlink()
        self.assertRejected(run("report", "p", "q", "--human", "check"), "several problems")
        self.assertEqual(self.graded_and_rate("p"), (2, 1))
