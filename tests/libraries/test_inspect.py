"""The manual's scorer, in real commands of Inspect AI."""

import os
import subprocess
import sys
import unittest
from pathlib import Path

from tests import manual
from tests.support import ROOT, Case, Server, completion, error, scored

PROOF_OF = {"is even": "[[right]]", ">= 2n": "[[wrong]]", "not prime": "[[unlucky]]"}


def write_proof(request):
    [proof] = (proof for words, proof in PROOF_OF.items() if words in request.prompt)
    reply = completion(proof, prompt_tokens=1, completion_tokens=1, total_tokens=2)
    reply["choices"][0]["index"] = 0
    return reply | {"id": "1", "object": "chat.completion", "created": 0, "model": request.model}


def judge(request):
    return scored(1 if request.name == "wrong" else 7, cost=0.01)


@unittest.skipUnless(os.environ.get("JUDGE_LIB_INSPECT"), "JUDGE_LIB_INSPECT is not set")
class Inspect(Case):
    def inspect(self, *words):
        """Returns what the command printed, and the log."""
        from inspect_ai.log import read_eval_log

        own = {"LOCAL_API_KEY": "a-test-key", "LOCAL_BASE_URL": self.policy.url}
        env = os.environ | own | {"PYTHONPATH": str(ROOT), "XDG_DATA_HOME": os.path.abspath("data")}
        command = [sys.executable, "-m", "inspect_ai._cli.main", *words, "--display", "plain"]
        ran = subprocess.run(command, env=env, capture_output=True, text=True, timeout=300)
        self.assertEqual(ran.returncode, 0, ran.stdout + ran.stderr)
        [self.log_file] = Path("logs").glob("*.eval")
        return ran.stdout, read_eval_log(self.log_file)

    def test_an_undecided_proof_is_unscored_and_is_scored_later_for_its_own_cost(self):
        self.policy = Server(write_proof)
        self.addCleanup(self.policy.close)
        self.serve(lambda r: error(400, "not now") if r.name == "unlucky" else judge(r))
        manual.save("proof_eval.py", self.server.url)

        printed, log = self.inspect("eval", "proof_eval.py", "--model", "openai-api/local/policy")
        self.assertEqual(log.status, "success", log.error)
        [found] = log.results.scores
        self.assertEqual((found.metrics["accuracy"].value, found.unscored_samples), (0.5, 1))
        self.assertIn("Sample 3 is unscored", printed)
        right, wrong, unlucky = (sample.scores["proof_judge"] for sample in log.samples)
        self.assertEqual((right.value, wrong.value, wrong.explanation), ("C", "I", "Because."))
        self.assertIn("not now", unlucky.explanation)
        self.assertCountEqual(self.decisions("judged").values(), ["pass", "fail", "undecided"])
        [asked] = (request.prompt for request in self.server.requests if request.name == "wrong")
        self.assertRegex(asked, r"(?s)<problem>\nProve that n\^2 \+ 1.*<reference>\nThe difference")

        self.server.script = judge
        self.server.requests.clear()
        _, log = self.inspect("score", self.log_file, "--action", "overwrite", "--overwrite")
        [found] = log.results.scores
        self.assertEqual((found.metrics["accuracy"].value, found.unscored_samples), (2 / 3, 0))
        self.assertEqual((self.server.names(), len(self.policy.requests)), (["unlucky"], 3))
