"""Batch files against the types of the real OpenAI SDK. No service is called."""

import json
import os
import unittest
from pathlib import Path

from tests.support import Case, read_csv, read_lines, run


def check_body(body):
    """Raise unless the SDK's type for a chat request has every field, with that very type."""
    from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming
    from pydantic import TypeAdapter

    adapter = TypeAdapter(CompletionCreateParamsNonStreaming)
    checked = adapter.validate_python(body, strict=True, extra="forbid")
    # The messages are typed as an iterable, which pydantic checks only as it is read.
    list(checked["messages"])


def result_line(request, text, finish_reason="stop"):
    """A line of a result file. The SDK has a type for its body, and none for the line."""
    from openai.types import CompletionUsage
    from openai.types.chat import ChatCompletion

    message = {"role": "assistant", "content": text}
    body = ChatCompletion(
        id="chatcmpl-1",
        object="chat.completion",
        created=0,
        model=request["body"]["model"],
        choices=[{"index": 0, "finish_reason": finish_reason, "message": message}],
        usage=CompletionUsage(
            prompt_tokens=3000,
            completion_tokens=500,
            total_tokens=3500,
            completion_tokens_details={"reasoning_tokens": 400},
        ),
    )
    response = {"status_code": 200, "request_id": "r", "body": body.model_dump(mode="json")}
    return {"id": "b", "custom_id": request["custom_id"], "response": response, "error": None}


@unittest.skipUnless(os.environ.get("JUDGE_LIB_OPENAI_SDK"), "JUDGE_LIB_OPENAI_SDK is not set")
class OpenAiSdk(Case):
    def setUp(self):
        super().setUp()
        scheme = [{"title": "All", "points": 7, "desc": "A whole proof."}]
        problem = {"id": 1, "problem": "P", "reference": "R", "scheme": scheme}
        problems = ("--problems", self.write("problems.jsonl", [problem]))
        solved = self.write("solved.jsonl", [{"problem_id": 1, "candidate": "C"}])
        self.commands = {
            "call": ("call", "--input", self.proofs("p")),
            "solve": ("solve", *problems),
            "rubric": ("rubric", *problems, "--input", solved),
            "critique": ("critique", "--rater", "rater", "--samples", 1, "--limit", 1),
        }

    def export(self, *words, out="run", extensions=()):
        """The requests of the next round, each checked but for the fields in `extensions`."""
        from openai.types import BatchCreateParams
        from pydantic import TypeAdapter

        ran = run(*words, "--out", out, "--export-batch", f"{out}-requests")
        self.assertEqual(ran.status, 0, ran.err)
        lines = [line for file in Path(f"{out}-requests").glob("*") for line in read_lines(file)]
        for line in lines:
            self.assertEqual(list(line), ["custom_id", "method", "url", "body"])
            batch = {"endpoint": line["url"], "input_file_id": "f", "completion_window": "24h"}
            TypeAdapter(BatchCreateParams).validate_python(batch)
            check_body({name: v for name, v in line["body"].items() if name not in extensions})
        return lines

    def rounds(self, command, reply):
        """Answer each request with `reply(model)` until none is left. Returns the models asked."""
        words, asked = (*self.commands[command], "--model", "m", "--price", "1,2"), []
        requests = self.export(*words)
        while requests and len(asked) < 5:
            asked += [request["body"]["model"] for request in requests]
            lines = [result_line(request, reply(request["body"]["model"])) for request in requests]
            requests = self.export(*words, "--import-batch", self.write("results.jsonl", lines))
        return asked

    def test_the_check_rejects_unknown_fields_and_wrong_types(self):
        message = {"role": "user", "content": "P"}
        body = {"model": "m", "messages": [message]}
        check_body(body)
        for fault in (
            {"plugins": []},
            {"max_tokens": "9"},
            {"reasoning_effort": "default"},
            {"messages": [message | {"text": "P"}]},
            {"messages": [message | {"role": "judge"}]},
        ):
            with self.subTest(fault), self.assertRaises(ValueError):
                check_body(body | fault)

    def test_every_commands_requests_for_each_service(self):
        open_models = ("gpt-oss-120b", "deepseek-v4-flash", "gemma-4-31b")
        template = ("chat_template_kwargs",)  # This extension of vLLM's turns thinking on.
        services = {
            "default": (open_models, None, template),
            "vllm": (open_models, "http://localhost:8000/v1", template),
            "deepinfra": (open_models, "https://api.deepinfra.com/v1/openai", template),
            "groq": (open_models, "https://api.groq.com/openai/v1", ()),
            "openai": (("gpt-5.4-nano@xhigh",), "https://api.openai.com/v1", ()),
        }
        for service, (models, url, extensions) in services.items():
            for command, words in self.commands.items():
                for model in models:
                    with self.subTest(service=service, command=command, model=model):
                        where = ("--model", model, *(("--base-url", url) if url else ()))
                        out = f"{service}-{command}-{model}"
                        [line] = self.export(*words, *where, out=out, extensions=extensions)
                        # The SDK's type has `max_tokens`, but OpenAI's reasoning models refuse it.
                        self.assertEqual("max_tokens" in line["body"], service != "openai")

    def test_results_of_call(self):
        self.assertEqual(self.rounds("call", lambda _: "<points>6 out of 7</points>"), ["m"])
        [row] = self.calls()
        names = ("score", "prompt_tokens", "completion_tokens", "reasoning_tokens", "cost_usd")
        self.assertEqual([float(row[name]) for name in names], [6, 3000, 500, 400, 0.004])
        self.assertEqual(self.decisions(), {"p": "pass"})

    def test_results_of_solve(self):
        self.assertEqual(self.rounds("solve", lambda _: "A proof."), ["m"])
        self.assertEqual([row["candidate"] for row in read_lines("run/proofs.jsonl")], ["A proof."])

    def test_results_of_rubric(self):
        reply = json.dumps({"details": [{"title": "All", "points": 5, "desc": "A gap."}]})
        self.assertEqual(self.rounds("rubric", lambda _: reply), ["m"])
        self.assertEqual(float(read_csv("run/totals.csv")[0]["proof_points"]), 5)

    def test_results_of_critique(self):
        replies = {"m": "<points>0 out of 7</points> A gap.", "rater": "<rating>4</rating>"}
        self.assertEqual(self.rounds("critique", replies.get), ["m", "rater"])
        [vote] = read_lines("run/results.jsonl")[0]["votes"]
        self.assertEqual((vote["score"], vote["rating"]["score"]), (0, 4))

    def test_a_result_that_the_token_limit_left_empty_is_exported_again(self):
        words = (*self.commands["call"], "--model", "m")
        [request] = self.export(*words)
        results = self.write("results.jsonl", [result_line(request, None, "length")])
        self.assertEqual(self.export(*words, "--import-batch", results), [request])
        self.assertEqual([row["finish_reason"] for row in self.calls()], ["length"])
