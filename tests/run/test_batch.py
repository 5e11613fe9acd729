"""Batch files: rounds of requests out, and results in."""

import json
import random
from pathlib import Path
from unittest import mock

from judge_lib.tasks import batch
from tests.cli.test_call import replay
from tests.support import (
    SCORES,
    Case,
    Request,
    completion,
    proof,
    read_csv,
    read_lines,
    run,
    scored,
)
from tests.tasks.test_commands import PROBLEMS, grading


def result(request, body, **more):
    response = {"status_code": 200, "request_id": "r", "body": body}
    return {
        "id": "b",
        "custom_id": request["custom_id"],
        "response": response,
        "error": None,
    } | more


class Batches(Case):
    def exported(self):
        return [line for file in sorted(Path("todo").glob("*.jsonl")) for line in read_lines(file)]

    def answer(self, script):
        requests = self.exported()
        random.Random(0).shuffle(requests)
        results = [result(each, script(Request(each["body"], {}, ""))) for each in requests]
        return self.write("done.jsonl", results)

    def rounds(self, script, *words):
        """Export, answer and import until nothing is left. Returns the size of each round."""
        words, sizes = (*words, "--out", "run", "--export-batch", "todo"), []
        self.ran = run(*words)
        while self.exported():
            self.assertEqual(self.ran.status, 0, self.ran.err)
            self.assertRegex(self.ran.out, r"(?s)(estimated cost|no price known).*--import-batch")
            sizes.append(len(self.exported()))
            self.ran = run(*words, "--import-batch", self.answer(script))
        return sizes

    def test_the_default_panel_gives_the_papers_decisions_in_1734_requests_with_no_key(self):
        names = [row["grading_id"] for row in read_csv(SCORES / "instances.csv")]
        recorded, script = replay()
        sizes = self.rounds(script, "call", "--input", self.proofs(*names))
        self.assertEqual((len(sizes), sum(sizes), self.ran.status), (3, 1734, 0))
        passes = {name for name in names if all(int(own[name]) >= 6 for own in recorded.values())}
        self.assertEqual({n for n, said in self.decisions().items() if said == "pass"}, passes)

    def test_a_line_is_in_openais_format_with_no_field_of_openrouters(self):
        run(
            "call", "--model", "gpt-oss-120b", "--input", self.proofs("p"), "--export-batch", "todo"
        )
        [line] = self.exported()
        self.assertRegex(line.pop("custom_id"), r"^\w{1,64}$")
        self.assertEqual(line["body"].pop("messages")[0]["role"], "user")
        body = {"model": "openai/gpt-oss-120b", "max_tokens": 32768, "reasoning_effort": "high"}
        self.assertEqual(line, {"method": "POST", "url": "/v1/chat/completions", "body": body})

    def test_each_model_has_its_own_files_within_the_limits(self):
        words = ("call", "--model", "a", "b", "--input", self.proofs(*range(5)))
        run(*words, "--export-batch", "whole")
        line_bytes = next(Path("whole").iterdir()).stat().st_size // 5
        for limit, value in (("MAX_REQUESTS", 2), ("MAX_BYTES", 2 * line_bytes + 100)):
            with mock.patch.object(batch, limit, value):
                run(*words, "--export-batch", "todo")
            files = sorted(Path("todo").iterdir())
            models = ["".join(line["body"]["model"] for line in read_lines(file)) for file in files]
            self.assertEqual(models, ["aa", "aa", "a", "bb", "bb", "b"])

    def test_shards_can_share_an_export_folder(self):
        words = ("call", "--model", "m", "--input", self.proofs(*range(5)), "--out", "run")
        for shard in ("1/2", "2/2"):
            run(*words, "--shard", shard, "--export-batch", "todo")
        self.assertEqual(len(self.exported()), 5)

    def test_the_other_commands(self):
        problems = ("--problems", self.write("problems.json", json.dumps(PROBLEMS)))
        sizes = self.rounds(lambda r: completion("A proof."), "solve", "--model", "s", *problems)
        Path("run").rename("solved")
        words = ("rubric", "--model", "j", "--input", "solved/proofs.jsonl", *problems)
        sizes += self.rounds(lambda request: grading(3, 4), *words)
        self.assertEqual(float(read_csv("run/totals.csv")[0]["proof_points"]), 14)
        Path("run").rename("marked")
        rating = completion("<rating>4</rating>")
        words = ("critique", "--model", "c", "--rater", "r", "--samples", 1)
        sizes += self.rounds(lambda r: rating if r.model == "r" else scored(0), *words)
        self.assertEqual((sizes, self.ran.status), ([2, 2, 16, 12], 0))

    def test_a_judge_that_never_scores_a_proof_does_not_hold_up_the_panel(self):
        tries = iter(range(99))
        words = ("call", "--model", "a", "b", "--rule", "all", "--input", self.proofs("p"))
        sizes = self.rounds(
            lambda r: scored(0) if r.model == "b" else completion(str(next(tries))), *words
        )
        self.assertEqual((sizes, self.decisions()), ([1, 1, 1, 1], {"p": "fail"}))

    def test_a_batch_that_expires_uses_up_no_round(self):
        words = ("call", "--model", "a", "--input", self.proofs("p"), "--out", "run")
        run(*words, "--export-batch", "todo")
        for number in range(5):
            [request] = self.exported()
            expired = result(request, None, id=number, error={"code": "batch_expired"})
            done = self.write("done.jsonl", [expired])
            run(*words, "--export-batch", "todo", "--import-batch", done)
        self.assertEqual(len(self.exported()), 1)

    def test_partial_doubled_failed_and_foreign_results_then_live_calls(self):
        self.proofs(*"abcdefg")
        self.serve()
        self.call("--export-batch", "todo")
        a, b, c, d, e, f, _ = self.exported()
        self.write(
            "proofs.jsonl", [*map(proof, "abcde"), proof("f", candidate="[[new]]"), proof("g")]
        )
        rejection = {"status_code": 400, "body": {"error": {"message": "maximum context length"}}}
        lines = [
            result(a, scored(0, cost=0.5)),
            result(a, scored(7, cost=0.5), id="again"),
            result(b, completion("No tag.", cost=0.25)),
            result(c, None, response=None, error={"code": "batch_expired", "message": "Late."}),
            result(d, None, response=rejection),
            result(e, None, error="vLLM says no"),
            result(f, scored(0)),
            result({"custom_id": "someone-elses"}, scored(0)),
        ]
        text = self.write("done.jsonl", lines).read_bytes()
        self.write("done.jsonl", text + b'{"id": "cut inside a character \xe2\x82')
        for _ in range(2):
            ran = self.call("--import-batch", "done.jsonl", "--export-batch", "todo")
            self.assertIn(
                "2 of another run, other settings or an edited proof, 1 truncated", ran.err
            )
            self.assertIn("maximum context length", ran.err)
            self.assertEqual((len(self.exported()), self.server.requests), (6, []))
            self.assertEqual([row["cost_usd"] for row in self.calls()], ["0.5", "0.25", "", "", ""])
        self.assertEqual(self.call("--import-batch", "done.jsonl").status, 1)
        self.assertEqual((self.call().status, self.server.names()), (0, [*"bcdeg", "new"]))
        self.assertEqual([n for n, said in self.decisions().items() if said == "fail"], ["a"])

    def test_a_wrong_file_is_rejected_and_results_beside_the_requests_are_left_alone(self):
        self.proofs("p")
        self.serve()
        self.call("--export-batch", "todo")
        [requests] = Path("todo").iterdir()
        self.assertRejected(self.call("--import-batch", requests), "this is a request")
        self.assertRejected(self.call("--import-batch", "proofs.jsonl"), "no custom_id")
        results = self.answer(lambda r: scored(7)).rename(f"todo/{requests.stem}.out.jsonl")
        self.call("--import-batch", results, "--export-batch", "todo")
        self.assertEqual(list(Path("todo").iterdir()), [results])
