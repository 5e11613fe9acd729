"""The first gap is the first paragraph after the score, whatever its words."""

import random
import unittest

from judge_lib import Judge, grade
from judge_lib.tasks.feedback import first_gap
from tests.support import Case, completion

TAG = "<points>1 out of 7</points>"
GAPS = (
    "The case n = 3 is passed over.",
    "Step 2 divides by $a - b$, which may be 0",
    "**The bound is only checked for n < 5.**",
    "Lemma 2 assumes\nwhat it sets out to show. " * 30 + "So it is circular.",
    "**First gap**\n\nThe induction has no base.",
    "**First gap:** the induction has no base.",
    "Two claims have no proof:\n\n- f is monotone;\n- f is onto.",
    "It claims that\n\n$$\na^2 < a\n$$\n\nfor all a, though a = 2 refutes this.",
    "It claims that\n\\[ a^2 < a \\]\n\nfor all a.",
    "It claims that\n\n\\[ a^2 < a. \\]",
)
OPENINGS = (TAG, f"**{TAG}**", f"`{TAG}`.", f"## {TAG}", f"Score: {TAG}", f"Let me see.\n\n{TAG}")
BEFORE_THE_GAP = (" ", "\n", "\n\n", " (Partial)\n\n", "\n\n---\n\n### Analysis\n", "\n \n\n")
AFTER_THE_GAP = ("", "\n", "\n\nHowever, this error is not the only flaw.", f"\n\n{TAG}\n\nSo.")


class FirstGap(unittest.TestCase):
    def test_the_paragraph_comes_whole_and_alone_however_the_reply_is_laid_out(self):
        generator = random.Random(1)
        for _ in range(1000):
            parts = [generator.choice(c) for c in (OPENINGS, BEFORE_THE_GAP, GAPS, AFTER_THE_GAP)]
            reply = "".join(parts).replace("\n", generator.choice(["\n", "\r\n"]))
            self.assertEqual(first_gap(reply), parts[2], reply)

    def test_a_reply_that_ends_with_its_score_gives_its_first_paragraph(self):
        self.assertEqual(
            first_gap(f"No base case.\n\nThe step is right.\n\n{TAG}"), "No base case."
        )
        self.assertEqual(first_gap(TAG), "")

    def test_long_replies_take_linear_time(self):
        for unit in (" ", "\n", "\n ", "*", "a:\n\n", "(a", "#", TAG):
            self.assertTrue(first_gap(f"{TAG} x{unit * 30_000}y").startswith("x"))


class ThroughTheInterfaces(Case):
    def setUp(self):
        super().setUp()
        gap = "Two claims have no proof:\n\n- f is monotone;\n- f is \x1b[31monto."
        self.serve(
            lambda r: completion(f"<think>Hm.</think><points>{r.name}</points>\n{gap}\n\nSo.")
        )

    def test_call_prints_it_for_a_fail_with_its_lines_kept(self):
        self.proofs(1, 7)
        lines = self.call().out.splitlines()
        gap = ["    Two claims have no proof:", "    - f is monotone;", r"    - f is \x1b[31monto."]
        self.assertEqual(lines[:6], ["1  fail       m 1", *gap, "7  pass       m 7", ""])

    def test_a_result_has_it_only_for_a_fail(self):
        judge = Judge("m", base_url=self.server.url)
        failed, passed = (grade("P", "R", f"[[{score}]]", judge) for score in (1, 7))
        self.assertRegex(failed.first_gap, r"(?s)\ATwo claims.*onto.\Z")
        self.assertEqual((passed.first_gap, passed.deciding_vote.score), ("", 7))
