"""The manual's reward for AsyncGRPOTrainer, in TRL's own rollout process.

The trainer itself needs vLLM. Its worker does all that concerns a reward: it checks that the
reward can be pickled, spawns the process, and calls the reward there.
"""

import importlib
import itertools
import os
import pickle
import sys
import time
from unittest import mock

from judge_lib import Grader, Judge
from tests import manual
from tests.libraries import tiny
from tests.libraries.test_trl import CHAT_ROWS, needs_trl
from tests.support import ROOT, Case, Server, read_lines, scored

COST = 10  # The manual's budget pays for five such calls.
THINKING_REWARD = """
from async_reward import the_grader
from tests.libraries import tiny

tokenizer = tiny.byte_tokenizer(tiny.chat_templates()["glm5"])


def proof_reward(**batch):
    return with_markers(the_grader().graded_reward, tokenizer)(**batch)
"""


@needs_trl
class RolloutWorker(Case):
    def setUp(self):
        super().setUp()
        self.serve(lambda request: scored(7 * (int(request.name) % 2), cost=COST), about={})
        self.tokenizer = tiny.byte_tokenizer("{{ messages[0].content }}")
        self.texts = map(f"[[{{}}]]{tiny.END}".format, itertools.count())
        self.policy = Server(self.write_proof)
        self.addCleanup(self.policy.close)

    def write_proof(self, request):
        """As vLLM's /v1/completions answers."""
        if not request.body:
            return 404, {}, {}
        ids = self.tokenizer.encode(next(self.texts))
        choice = {"token_ids": ids, "logprobs": {"token_logprobs": [-1.0] * len(ids)}}
        return 200, {"choices": [choice]}, {"Content-Type": "application/json"}

    def worker(self, reward):
        from accelerate import PartialState
        from datasets import Dataset
        from trl import AsyncGRPOConfig
        from trl.trainer.async_grpo_trainer import AsyncRolloutWorker

        PartialState(cpu=True)
        config = AsyncGRPOConfig(
            "policy",
            use_cpu=True,
            bf16=False,
            num_generations=4,
            score_centering=False,
            vllm_server_base_url=self.policy.url.removesuffix("/v1"),
        )
        worker = AsyncRolloutWorker(
            config,
            model_name="policy",
            dataset=Dataset.from_list(CHAT_ROWS),
            reward_funcs=[reward],
            processing_class=self.tokenizer,
            eos_token_ids=[self.tokenizer.eos_token_id],
        )
        self.addCleanup(worker.stop)
        return worker

    def first_group(self, module):
        """Start a worker with that module's `proof_reward`."""
        manual.save("async_reward.py", self.server.url)
        self.patch(mock.patch.object(sys, "path", [os.getcwd(), str(ROOT), *sys.path]))
        for name in ("async_reward", module):
            self.addCleanup(sys.modules.pop, name, None)
        worker = self.worker(importlib.import_module(module).proof_reward)
        worker.start()
        return worker, [worker.rollout_buffer.get(timeout=60) for _ in range(4)]

    def test_a_graders_own_method_is_rejected_with_a_hint(self):
        with Grader(Judge("m", base_url=self.server.url)) as grader:
            for reward in (grader.reward, grader.graded_reward):
                with self.assertRaises(TypeError) as raised:
                    self.worker(reward).start()
                self.assertIsInstance(raised.exception.__cause__, pickle.PicklingError)
                self.assertIn("docs/rewards.md", str(raised.exception.__cause__))

    def test_the_manuals_function_rewards_until_the_budget_is_spent(self):
        worker, group = self.first_group("async_reward")
        for sample in group:
            number = int(sample.completion[0]["content"].strip("[]"))
            self.assertEqual(sample.metrics["reward_trained"], number % 2)
        with self.assertRaisesRegex(RuntimeError, "child has failed") as raised:
            for _ in range(600):
                worker.check_health(60)
                time.sleep(0.1)
        self.assertRegex(str(raised.exception.__cause__), "GradingError.*budget of .50 is reached")
        worker.stop()
        self.assertEqual(len(self.server.requests), 5)
        self.assertEqual(sum(float(row["cost_usd"]) for row in self.calls("rewards")), 50)
        decisions = [result["decision"] for result in read_lines("rewards/results.jsonl")]
        self.assertEqual((len(decisions), decisions.count("undecided")), (8, 3))

    def test_with_the_manuals_function_for_thinking_a_truncated_completion_earns_0(self):
        self.write("thinks.py", manual.text_of("thinking_reward.py") + THINKING_REWARD)
        self.tokenizer = tiny.byte_tokenizer(tiny.chat_templates()["glm5"])
        self.texts = itertools.cycle(("[[3]]", f"Hm.</think>[[1]]{tiny.END}"))
        _, group = self.first_group("thinks")
        self.assertCountEqual([sample.metrics["reward_trained"] for sample in group], [0, 0, 1, 1])
        self.assertEqual(self.server.names(), ["1"])
