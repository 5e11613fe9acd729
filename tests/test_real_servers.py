"""The commands against real llama.cpp, Ollama and LiteLLM, whose addresses `.ci/run` sets.

The tiny model proves the protocol and nothing else: its scores mean nothing.
"""

import json
import math
import os
import unittest

from tests.support import Case, read_csv, read_lines, run, shared

LLM = os.environ.get("JUDGE_LIB_LLM")
OLLAMA = os.environ.get("JUDGE_LIB_OLLAMA")
LITELLM = os.environ.get("JUDGE_LIB_LITELLM")
POINTS = '"<points>" [0167] " out of 7</points>"'
ALWAYS_A_SCORE = ("--extra-body", json.dumps({"grammar": f"root ::= {POINTS}"}))


def attempts(folder="run"):
    return [line for line in read_lines(f"{folder}/calls.jsonl") if line["type"] == "call"]


@unittest.skipUnless(LLM, "JUDGE_LIB_LLM is not set")
class LlamaCpp(Case):
    def setUp(self):
        super().setUp()
        os.environ["JUDGE_API_KEY"] = "test-key"

    def ask(self, command, *words, grammar=None, out="run"):
        extra = ("--extra-body", json.dumps({"grammar": f"root ::= {grammar}"})) if grammar else ()
        server = ("--model", "smol", "--base-url", LLM, "--workers", 2, "--max-tokens", 80)
        return run(command, *server, *extra, *words, "--out", out)

    def test_call(self):
        ran = self.ask("call", "--input", "starter", "--limit", 3, grammar=POINTS)
        self.assertEqual(ran.status, 0, ran.err)
        for row in self.calls():
            self.assertIn(row["score"], list("0167"))
            self.assertEqual((row["finish_reason"], row["cost_usd"]), ("stop", ""))
            self.assertGreater(int(row["prompt_tokens"]), 300)
        self.assertEqual(self.report("run")["systems"]["smol"]["n"], 3)

    def test_a_reply_with_no_tag_a_wrong_key_and_a_prompt_past_the_context(self):
        words = ("call", "--input", self.proofs("a"))
        self.assertIn("no <points> tag", self.ask(*words, grammar='"7/7"', out="untagged").err)
        self.proofs("a", candidate="x = 1, y = 2; " * 2000)
        self.assertIn("larger context", self.ask(*words).err)
        os.environ["JUDGE_API_KEY"] = "a-wrong-key"
        self.assertIn("Check the key", self.ask(*words).err)

    def test_solve_and_rubric(self):
        scheme = [{"title": "All", "points": 7, "desc": "A whole proof."}]
        problem = {"id": 1, "problem": "Prove that 2 is even.", "reference": "2 = 2 * 1."}
        problems = ("--problems", self.write("p.jsonl", [problem | {"scheme": scheme}]))
        ran = self.ask(
            "solve", *problems, "--samples", 2, grammar='"Since " [a-z ]{20}', out="solved"
        )
        self.assertEqual((ran.status, len(read_lines("solved/proofs.jsonl"))), (0, 2), ran.err)
        reply = json.dumps('{"details": [{"title": "All", "points": N, "desc": "x"}]}')
        grammar = reply.replace("N", '" [1-7] "')
        ran = self.ask("rubric", *problems, "--input", "solved/proofs.jsonl", grammar=grammar)
        self.assertEqual(ran.status, 0, ran.err)
        self.assertTrue(1 <= float(read_csv("run/totals.csv")[0]["proof_points"]) <= 7)

    def test_critique(self):
        # One grammar serves both roles, so each reply has both tags. A rating that repeats the
        # critique's counts as planted, so the rater is sure to answer but not to be believed.
        grammar = f'{POINTS} "<rating>" [1-4] "</rating>"'
        self.ask("critique", "--rater", "smol", "--limit", 2, "--samples", 3, grammar=grammar)
        votes = [vote for result in read_lines("run/results.jsonl") for vote in result["votes"]]
        self.assertEqual([vote["score"] in (0, 1, 6, 7) for vote in votes], [True] * 6)
        self.assertEqual(["<rating>" in vote["rating"]["reasons"] for vote in votes], [True] * 6)

    def test_one_served_model_is_not_the_default_panel(self):
        words = ("--base-url", LLM, "--max-tokens", 80, *ALWAYS_A_SCORE, "--out", "run")
        ran = run("call", "--input", self.proofs("a"), *words)
        self.assertEqual((ran.status, self.decisions()), (1, {"a": "undecided"}))
        self.assertIn("answers with smol", ran.err)

    def test_an_effort_that_the_chat_template_ignores_is_rejected(self):
        words = ("call", "--input", self.proofs("a"), "--reasoning")
        for _ in range(2):  # The stored reply is not scored on a resume either.
            ran = self.ask(*words, "high", grammar=POINTS)
            self.assertEqual((ran.status, self.decisions()), (1, {"a": "undecided"}))
            self.assertIn("ignores the effort high", ran.err)
        self.assertEqual(self.ask(*words, "none", grammar=POINTS, out="none").status, 0)


@unittest.skipUnless(OLLAMA, "JUDGE_LIB_OLLAMA is not set")
class Ollama(Case):
    """It has its defaults: one slot, and a context of 4,096 tokens."""

    def ask(self, *words, out="run"):
        schema = {"name": "score", "schema": {"enum": ["<points>7 out of 7</points>"]}}
        extra = json.dumps({"response_format": {"type": "json_schema", "json_schema": schema}})
        server = ("--model", "smol", "--base-url", OLLAMA, "--extra-body", extra)
        return run("call", *server, *words, "--out", out)

    def test_default_workers_share_its_one_slot(self):
        ran = self.ask("--input", self.proofs(*range(16)))
        self.assertEqual((ran.status, len(attempts())), (0, 16), ran.err)

    def test_a_real_proof_just_over_the_context_is_not_scored_and_one_just_under_it_is(self):
        # Their prompts have about 3,800 and 4,200 tokens.
        fits, just_over = "GB-0814", "GB-0522"
        rows = [
            row
            for part in ("part1", "part2")
            for row in read_csv(shared(f"data/gradingbench/{part}.csv"))
            if row["Grading ID"] in (fits, just_over)
        ]
        words = ("--input", self.write("real.jsonl", rows))
        ran = self.ask(*words)
        expected = {fits: "pass", just_over: "undecided"}
        self.assertEqual((ran.status, self.decisions(), len(attempts())), (1, expected, 2))
        self.assertIn("OLLAMA_CONTEXT_LENGTH", ran.err)
        self.ask(*words, "--export-batch", "batch")  # This reads the stored replies again.
        self.assertEqual(self.decisions(), expected)

    def test_an_unknown_model_and_an_effort_that_the_model_lacks_stop_the_run(self):
        words = ("--input", self.proofs(*range(40)))
        ran = run("call", *words, "--base-url", OLLAMA, "--model", "other", "--out", "other")
        self.assertRegex(ran.err, "Stopped.*not found. Check the model's name")
        self.assertRegex(self.ask(*words, "--reasoning", "high").err, "Stopped.*support thinking")
        # Each run has a call in the slot, one that waits, and a health check.
        self.assertLessEqual(len(attempts("other") + attempts()), 6)


@unittest.skipUnless(LITELLM, "JUDGE_LIB_LITELLM is not set")
class LiteLlm(Case):
    """A proxy for llama.cpp that charges $5 and $25 per million input and output tokens."""

    def ask(self, *words, model="smol"):
        os.environ["JUDGE_API_KEY"] = "sk-loopback-test-key"
        server = ("--model", model, "--base-url", LITELLM, "--max-tokens", 80, *ALWAYS_A_SCORE)
        return run("call", "--input", self.proofs(*range(20)), *server, *words, "--out", "run")

    def test_its_costs_are_read_and_the_budget_holds_across_resumes(self):
        for _ in range(2):
            self.assertIn("--budget", self.ask("--budget", 0.02).err)
            costs = [call["cost"] for call in attempts()]
            self.assertLessEqual(abs(math.fsum(costs) - 0.02), max(costs))
        self.assertEqual((self.ask("--budget", 0.2).status, len(attempts())), (0, 20))
        for call in attempts():
            price = (5 * call["prompt_tokens"] + 25 * call["completion_tokens"]) / 1e6
            self.assertAlmostEqual(call["cost"], price, places=9)

    def test_its_400_for_an_unknown_model_stops_the_run(self):
        self.assertRegex(self.ask(model="other").err, "Stopped.*Check the model's name")
        self.assertLessEqual(len(attempts()), 2)
