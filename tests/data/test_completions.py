"""Prompts and completions, as the rewards and files of chat rows give them."""

import json
import random

from judge_lib import Grader, Judge
from judge_lib.data.markers import THINKING
from judge_lib.data.proofs import read_proofs
from judge_lib.errors import InputError
from judge_lib.text import csv_line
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


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


class WhatTheJudgeSees(Case):
    """The rewards and `call --input` read the same rows in the same way."""

    def prompts(self, rows):
        """The judge's prompts for these rows, which must be the same through both."""
        self.serve()
        names = {name for row in rows for name in row}
        columns = {name: [row.get(name) for row in rows] for name in names}
        with Grader(Judge("m", base_url=self.server.url)) as grader:
            self.rewards = grader.reward(
                columns.pop("prompt"), columns.pop("completion"), **columns
            )
        from_reward = sorted(request.prompt for request in self.server.requests)

        self.serve()
        self.write("proofs.jsonl", rows)
        self.assertEqual(self.call().status, 0)
        self.assertEqual(sorted(request.prompt for request in self.server.requests), from_reward)
        return from_reward

    def test_each_row_takes_the_first_reference_that_it_has(self):
        first, second = self.prompts(
            [
                {"prompt": "P", "completion": "C", "reference": "Ref one", "solution": None},
                {"prompt": "P", "completion": "C", "reference": None, "solution": "Ref two"},
            ]
        )
        self.assertIn("Ref one", first)
        self.assertIn("Ref two", second)

    def test_padding_is_dropped_and_padding_alone_earns_0(self):
        completions = ["<|im_end|>", "So a < b." + "<|endoftext|>" * 4000, "</s><pad>\n<pad>"]
        rows = [{"prompt": "P", "completion": text, "reference": "R"} for text in completions]
        [prompt] = self.prompts(rows)
        self.assertIn("So a < b.", prompt)
        self.assertNotIn("endoftext", prompt)
        self.assertEqual(self.rewards, [0, 1, 0])

    def test_a_marker_that_ends_like_a_token_is_removed_whole(self):
        text = "So a < b.<|close|>response<|sep|><|endoftext|>"
        [prompt] = self.prompts([{"prompt": "P", "completion": text, "reference": "R"}])
        self.assertIn("So a < b.\n</attempt>", prompt)

    def test_the_problem_is_shown_whichever_user_turn_has_it(self):
        retry = [user("Prove the lemma."), assistant("Obvious."), user("Try again.")]
        few_shot = [user("An example."), assistant("Obvious."), user("Prove the lemma.")]
        rows = [
            {"prompt": prompt, "completion": [assistant("C")], "reference": "R"}
            for prompt in (retry, few_shot)
        ]
        for prompt in self.prompts(rows):
            self.assertIn("Prove the lemma.", prompt)
            self.assertNotIn("Obvious.", prompt)


class ChatRows(Case):
    def read(self, content, name="f.jsonl"):
        [proof] = read_proofs(self.write(name, content), lambda proof: proof)
        return proof.problem, proof.reference, proof.candidate

    def test_the_last_reply_is_the_proof(self):
        messages = [{"role": "system", "content": "Be brief."}, user("P")]
        messages.append(assistant([{"type": "text", "text": "C"}]))
        self.assertEqual(self.read([{"messages": messages, "solution": "R"}]), ("P", "R", "C"))
        self.assertEqual(self.read([{"messages": messages, "question": "Q"}]), ("Q", "", "C"))
        in_csv = "Messages,Solution\n" + csv_line([json.dumps(messages), "R"])
        self.assertEqual(self.read(in_csv, "f.csv"), ("P", "R", "C"))

    def test_a_column_of_proofs_comes_before_the_chat(self):
        chat = {"problem": "P", "messages": [user("U"), assistant("A")]}
        for own in (
            {"candidate": "C"},
            {"answer": "C", "idx_answer": 0},
            {"solution": "C", "ground_truth_solution": None},
        ):
            self.assertEqual(self.read([chat | own]), ("P", "", "C"))

    def test_what_holds_no_proof_is_rejected_and_never_graded_as_empty(self):
        for row, cause in (
            ({"messages": [user("P")]}, "the role assistant"),
            ({"prompt": "P", "completion": [{"role": "model", "content": "C"}]}, "role assistant"),
            ({"messages": [{"from": "gpt", "value": "C"}]}, "must be a JSON list"),
            ({"messages": "[{'role': 'user'}]"}, "must be a JSON list"),
            ({"prompt": "P", "completion": [{"text": "C"}]}, "must be text"),
        ):
            self.assertRaisesRegex(InputError, cause, self.read, [row])
