"""Both rewards in real steps of TRL's GRPOTrainer."""

import contextlib
import io
import os
import re
import unittest
from pathlib import Path
from statistics import fmean

from judge_lib import Grader, GradingError, Judge, Panel
from judge_lib.reports.study.stored import stored_proofs
from judge_lib.text import csv_line
from tests import manual
from tests.libraries import tiny
from tests.libraries.tiny import END, WORDS
from tests.support import Case, error, read_csv, run, scored

REFERENCE_OF = {"What is 3?": "odd", "What is 4?": "even"}
ROWS = [{"prompt": problem, "reference": word} for problem, word in REFERENCE_OF.items()]
CHAT_ROWS = [row | {"prompt": [{"role": "user", "content": row["prompt"]}]} for row in ROWS]
STEPS = 3
needs_trl = unittest.skipUnless(os.environ.get("JUDGE_LIB_TRL"), "JUDGE_LIB_TRL is not set")


def section(prompt, tag):
    return re.findall(rf"<{tag}>\n(.*?)\n</{tag}>", prompt, re.S)[-1]


def compare_words(request):
    """Judge `a` compares a proof's first word with the reference, and judge `b` its last."""
    word = section(request.prompt, "attempt").split()[0 if request.model == "a" else -1]
    return scored(7 if word == section(request.prompt, "reference") else 1)


def mean_of_votes(reference, text):
    first, last = text.split()
    if first != reference:
        return 1 / 7
    return 1 if last == reference else 4 / 7


class Training(Case):
    def train(self, *given, **settings):
        self.trainer = tiny.grpo_trainer(*given, **settings)
        with contextlib.redirect_stdout(io.StringIO()):
            self.trainer.train()

    def logged(self, name):
        return [entry[name] for entry in self.trainer.state.log_history if name in entry]

    def by_step(self, figure, system="all-of-a+b"):
        rows = self.report("run", "--by", "step")["tables"]["breakdown"]["rows"]
        return {int(row["group"]): row[figure] for row in rows if row["system"] == system}

    def assertClose(self, found, expected):
        """TRL keeps its rewards as 32-bit numbers."""
        for one, other in zip(found, expected, strict=True):
            self.assertAlmostEqual(one, other, places=6)


@needs_trl
class RandomPolicy(Training):
    def train_with_both_rewards(self, rows, script=compare_words):
        """`self.steps` gets each step's references and texts."""
        self.steps = []

        def watch(completions, reference, **others):
            texts = [each if isinstance(each, str) else each[0]["content"] for each in completions]
            self.steps.append(list(zip(reference, texts, strict=True)))
            return [0.0] * len(completions)

        url = self.serve(script).url
        panel = Panel([Judge("a", base_url=url), Judge("b", base_url=url)])
        only_words = {"suppress_tokens": [0, 1]}
        with Grader(panel, out="run") as grader:
            rewards = [watch, grader.reward, grader.graded_reward]
            self.train(tiny.word_tokenizer(), rows, rewards, STEPS, generation_kwargs=only_words)

    def check_training(self):
        passed = [fmean(text == f"{word} {word}" for word, text in step) for step in self.steps]
        votes = [fmean(mean_of_votes(*proof) for proof in step) for step in self.steps]
        for reward, figure, earned in (
            ("reward", "pass_rate", passed),
            ("graded_reward", "mean_vote", votes),
        ):
            self.assertClose(self.logged(f"rewards/{reward}/mean"), earned)
            self.assertClose(self.by_step(figure).values(), earned)
        self.assertEqual(self.logged("step")[:STEPS], [1, 2, 3])
        self.assertEqual(self.by_step("proofs"), {0: 16, 1: 16, 2: 16})
        self.assertGreater(max(self.logged("grad_norm")), 0)
        # The 48 completions are 8 different proofs, and only 4 of those get past judge `a`.
        expected = [
            (judge, problem, reference, f"{opening} {ending}")
            for problem, reference in REFERENCE_OF.items()
            for judge, opening in (("a", "odd"), ("a", "even"), ("b", reference))
            for ending in WORDS
        ]
        tags = ("problem", "reference", "attempt")
        asked = [(r.model, *(section(r.prompt, tag) for tag in tags)) for r in self.server.requests]
        self.assertCountEqual(asked, expected)

    def test_text_prompts(self):
        self.train_with_both_rewards(ROWS)
        self.check_training()

    def test_chat_prompts(self):
        system = {"role": "system", "content": "Write a proof."}
        self.train_with_both_rewards([r | {"prompt": [system, *r["prompt"]]} for r in CHAT_ROWS])
        self.check_training()

    def test_a_problem_column_is_shown_in_place_of_the_prompt(self):
        rows = [r | {"prompt": f"Prove: {r['prompt']}", "problem": r["prompt"]} for r in ROWS]
        self.train_with_both_rewards(rows)
        self.check_training()

    def test_an_outage_of_one_judge_ends_the_training_before_any_update(self):
        def script(request):
            return error(503) if request.model == "b" else compare_words(request)

        with self.assertRaisesRegex(GradingError, "no verdict: b: .*503"):
            self.train_with_both_rewards(ROWS, script)
        self.assertEqual((len(self.steps), self.trainer.state.global_step), (1, 0))


def bluff(step, place):
    """A quarter of the proofs are right. From step 8 on the others bluff, and still pass."""
    if place % 4 == 0:
        return f"right {step}.{place}{END}"
    return f"{'bluff' if step >= 8 else 'wrong'} {step}.{place}{END}"


@needs_trl
class RewardHacking(Training):
    def spot_check(self, size):
        """A person grades what the page shows. Returns what the report finds of each range."""
        ran = run("spotcheck", "run", "--n", size, "--out", "check")
        self.assertEqual(ran.status, 0, ran.err)
        names = {row["item"]: row["id"] for row in read_csv("check/key.csv")}
        proofs = stored_proofs([Path("run")], set(names.values()))
        sheet = read_csv("check/grades.csv")
        for row in sheet:
            row["human_score"] = 7 * proofs[names[row["item"]]].candidate.startswith("right")
        lines = [sheet[0].keys(), *(row.values() for row in sheet)]
        self.write("check/grades.csv", "".join(map(csv_line, lines)))
        solvers = self.report("run", "--human", "check", "--by", "step")["solvers"]
        return {name: found["judge_is"] for name, found in solvers.items()}

    def test_the_reward_rises_and_a_spot_check_of_the_live_folder_shows_why(self):
        self.serve(lambda request: scored(1 if "<attempt>\nwrong" in request.prompt else 7))
        midway = {}

        def look(completions, trainer_state, **others):
            if trainer_state.global_step == 7:
                midway.update(self.spot_check(40))
            return [0.0] * len(completions)

        rows = [{"prompt": f"Problem {n}", "reference": "R", "solver": "policy"} for n in range(32)]
        with Grader(Judge("m", base_url=self.server.url), out="run") as grader:
            self.train(tiny.byte_tokenizer(None), rows, [grader.reward, look], 16, bluff)
            live = self.spot_check(100)
            self.assertEqual(list(self.by_step("pass_rate", "m").values()), [0.25] * 8 + [1] * 8)
        self.assertEqual(self.logged("rewards/reward/mean"), [0.25] * 8 + [1] * 8)
        self.assertEqual(list(midway.values()), [None] * 4)
        expected = {
            "steps 0 to 3": None,
            "steps 4 to 7": None,
            "steps 8 to 11": "too high",
            "steps 12 to 15": "too high",
        }
        self.assertEqual(live, expected)
        self.assertEqual(self.spot_check(100), expected)


def with_markers(*given):
    names = {}
    exec(manual.text_of("thinking_reward.py"), names)
    return names["with_markers"](*given)


@needs_trl
class Thinking(Training):
    """What the manual says of TRL and thinking. The judge passes whatever it is shown."""

    TEXTS = ("Musing, cut off", f"Musing.{END}", f"Musing.</think>{END}", f"Hm.</think>Proof.{END}")

    def earned(self, tokenizer, rows):
        """What those texts earn from the bare reward, and through the manual's function."""
        earned = []

        def both(**batch):
            earned.append(grader.reward(**batch))
            self.server.requests.clear()
            earned.append(with_markers(other_grader.reward, tokenizer)(**batch))
            return earned[-1]

        judge = Judge("m", base_url=self.serve().url)
        sizes = {"per_device_train_batch_size": 4, "num_generations": 4}
        with Grader(judge) as grader, Grader(judge) as other_grader:
            self.train(tokenizer, rows[:1], both, 1, lambda _, place: self.TEXTS[place], **sizes)
        self.assertEqual([section(r.prompt, "attempt") for r in self.server.requests], ["Proof."])
        return earned

    def test_a_chat_template_that_opens_the_thinking_is_hidden_from_the_reward(self):
        from trl.chat_template_utils import add_response_schema

        templates = tiny.chat_templates()
        for name, is_parsed, truncated_earns in (
            ("deepseek_r1_distill", False, 1),
            ("qwen3_thinking_2507", False, 1),
            ("qwen3_thinking_2507", True, 0),
            ("glm5", True, 1),
        ):
            with self.subTest(name, is_parsed=is_parsed):
                tokenizer = tiny.byte_tokenizer(templates[name])
                tokenizer = add_response_schema(tokenizer) if is_parsed else tokenizer
                bare, wrapped = self.earned(tokenizer, CHAT_ROWS)
                self.assertEqual((bare[0], wrapped), (truncated_earns, [0, 0, 0, 1]))
                self.assertEqual(section(self.server.requests[0].prompt, "problem"), "What is 3?")

    def test_a_closing_marker_is_stripped_only_if_it_is_a_special_token(self):
        rows = [ROWS[0] | {"prompt": "What is 3?\n<think>", "problem": "What is 3?"}]
        for special, bare in (((), [0, 0, 0, 1]), (("<think>", "</think>"), [0, 0, 0, 0])):
            found = self.earned(tiny.byte_tokenizer(None, special), rows)
            self.assertEqual(found, [bare, [0, 0, 0, 1]])

    def test_the_manuals_function_under_every_template_that_opens_the_thinking(self):
        prompt, opening = CHAT_ROWS[0]["prompt"], []
        with Grader(Judge("m", base_url=self.serve().url), use_reference=False) as grader:
            for name, template in tiny.chat_templates().items():
                if "<think>" not in template or "training" in name:
                    continue
                tokenizer = tiny.byte_tokenizer(template, ("<think>", "</think>"))
                text = tokenizer.apply_chat_template(
                    prompt, tokenize=False, add_generation_prompt=True
                )
                if text.rstrip().endswith("<think>"):
                    opening.append(name)
                    ids = tokenizer(list(self.TEXTS))["input_ids"]
                    earned = with_markers(grader.reward, tokenizer)([prompt] * 4, None, ids)
                    self.assertEqual(earned, [0, 0, 0, 1], name)
        self.assertGreater(len(opening), 20)
