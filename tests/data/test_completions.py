"""Unfinished thinking earns no reward, wherever it was opened."""

import random

from judge_lib import Grader, Judge
from judge_lib.data.markers import THINKING
from tests.support import Case


class Thinking(Case):
    def rewards(self, prompts, completions):
        """The judge passes whatever it is shown."""
        with Grader(Judge("m", base_url=self.serve().url), use_reference=False) as grader:
            return grader.reward(prompts, completions, problem=["P"] * len(completions))

    def test_a_completion_earns_only_once_its_proof_has_begun(self):
        chance, prompts, completions, expected = random.Random(0), [], [], []
        for number, (opens, closes) in enumerate(THINKING * 6):
            before_proof = f"{opens}\nI am musing.{closes}"
            whole = f"{before_proof}Proof {number}."
            prompt_end = chance.choice((0, len(opens), len(opens) + 1, len(opens) + 5))
            end = chance.choice((len(before_proof) - len(closes), len(before_proof), len(whole)))
            turn = chance.choice(("Prove it.\n", "<|user|>Prove it.<|assistant|>"))
            begun = [{"role": "user", "content": "P"}]
            begun.append({"role": "assistant", "content": "\n" + whole[:prompt_end]})
            prompts.append(chance.choice((turn + whole[:prompt_end], begun)))
            completions.append(whole[prompt_end:end])
            expected.append(float(end == len(whole)))
        self.assertEqual(self.rewards(prompts, completions), expected)
        self.assertEqual(len(self.server.requests), sum(expected))
        for request in self.server.requests:
            self.assertNotIn("musing", request.prompt)

    def test_gpt_oss_without_its_special_tokens(self):
        prompts = ["<|start|>assistant<|channel|>analysis<|message|>"] * 2
        self.assertEqual(self.rewards(prompts, ["Hm.", "Hm.assistantfinalProof."]), [0, 1])

    def test_a_prompt_that_opens_no_thinking_changes_nothing(self):
        prompts = [
            "You may use <think> tags. Prove it.",
            "Prove it.\n<think>\n\n</think>\n\n",
            "<|user|>Prove it.\n<think> is optional.<|end|><|assistant|>",
            [{"role": "user", "content": "Prove it. You may start with <think>"}],
        ]
        self.assertEqual(self.rewards(prompts, ["Proof."] * 4), [1] * 4)
