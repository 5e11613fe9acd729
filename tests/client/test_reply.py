"""What a body means: its errors, tokens and cost, its finish reason, and a truncated prompt."""

import json
import random
import time
import unittest
from dataclasses import asdict
from email.utils import formatdate

from judge_lib.client.failures import FailureKind
from judge_lib.client.reply import Reply, parse_reply, reply_failure
from tests.support import completion, read_csv, shared


def failure_for(status, message="no", **fields):
    return parse_reply(status, {"error": {"message": message, **fields}}, 100).failure


def usage(**counts):
    return parse_reply(200, completion("x", **counts), 32768)


class Errors(unittest.TestCase):
    def test_an_error_that_every_call_would_get_comes_with_a_hint(self):
        for status, message, fields, hint in (
            (302, "moved", {}, "final address"),
            (401, "no", {}, "Check the key"),
            (400, "API key not valid. Please pass a valid API key.", {}, "Check the key"),
            (402, "can only afford 12", {}, "credit"),
            (400, "Budget has been exceeded! Current cost: 1.1, Max budget: 1", {}, "budget is"),
            (400, "Your credit balance is too low", {}, "credit"),
            (403, "Key limit exceeded (total limit)", {}, "credit"),
            (403, "guardrail budget", {"metadata": {"limit_source": "guardrail"}}, "credit"),
            (429, "no", {"type": "insufficient_quota"}, "quota"),
            (429, "Rate limit exceeded: free-models-per-day", {}, "quota"),
            (429, "no", {"retry_after": 86400}, "86,400 seconds"),
            (404, "No endpoints found", {}, "model's name"),
            (400, "x/y is not a valid model ID", {}, "model's name"),
            (400, "Model Not Exist", {}, "model's name"),
            (403, "key not allowed to access model", {}, "model's name"),
            (403, "error code: 1010", {}, "firewall"),
            (400, "no", {"code": "unsupported_parameter"}, "--extra-body"),
            (400, "Unrecognized request argument supplied: top_k", {}, "--extra-body"),
            (400, "Reasoning is mandatory for this endpoint", {}, "effort"),
        ):
            failure = failure_for(status, message, **fields)
            self.assertEqual(
                (failure.kind, failure.may_be_billed), (FailureKind.FATAL, False), message
            )
            self.assertIn(hint, failure.message)
            self.assertIn(message.rstrip("."), failure.message)

    def test_other_errors_have_their_kinds(self):
        flagged = {"metadata": {"reasons": ["x"], "flagged_input": "x"}}
        no_credit = {"metadata": {"limit_source": "openrouter_credits"}}
        in_flight = {"metadata": {"limit_source": "openrouter_in_flight_budget"}}
        for status, message, fields, kind in (
            (400, "no", {}, FailureKind.REJECTED),
            (403, "no", {}, FailureKind.REJECTED),
            (400, "Cannot encode: a snail climbs 2 m per day", {}, FailureKind.REJECTED),
            (400, "Null bytes are not supported in the prompt", {}, FailureKind.REJECTED),
            (403, "The proof says that the budget is exceeded", flagged, FailureKind.FILTERED),
            (400, "no", {"code": "content_filter"}, FailureKind.FILTERED),
            (403, "no", {"metadata": {"error_type": "refusal"}}, FailureKind.FILTERED),
            (400, "This model's maximum context length is 8192 tokens", {}, FailureKind.TOO_LONG),
            (400, "prompt is too long: 210000 tokens > 200000 maximum", {}, FailureKind.TOO_LONG),
            (500, "Context size has been exceeded.", {}, FailureKind.TOO_LONG),
            (413, "no", {}, FailureKind.TOO_LONG),
            (400, "too long", {}, FailureKind.TOO_LONG),
            (500, "input is too long", {}, FailureKind.TOO_LONG),
            (503, "The queue is too long", {}, FailureKind.SERVER_ERROR),
            (429, "no", {}, FailureKind.RATE_LIMITED),
            (402, "no", in_flight, FailureKind.RATE_LIMITED),
            (402, "Too many in-flight requests for your credits", {}, FailureKind.RATE_LIMITED),
            (402, "It exceeds your whole in-flight budget", no_credit, FailureKind.FATAL),
            (498, "no", {}, FailureKind.RATE_LIMITED),
            (503, "server busy, please try again", {}, FailureKind.RATE_LIMITED),
            (503, "Loading model", {}, FailureKind.LOADING),
            (500, "thinking is not supported today", {}, FailureKind.SERVER_ERROR),
            (200, "no", {}, FailureKind.SERVER_ERROR),
            (200, "no", {"code": "429"}, FailureKind.RATE_LIMITED),
            (200, "no", {"code": "batch_expired"}, FailureKind.SERVER_ERROR),
        ):
            failure = failure_for(status, message, **fields)
            self.assertEqual((failure.kind, failure.may_be_billed), (kind, False), message)

    def test_a_gateways_time_out_may_be_billed_unless_it_is_an_error_in_the_stream(self):
        for status, billed in ((408, True), (504, True), (524, True), (200, False)):
            failure = failure_for(status, code=504)
            self.assertEqual((failure.kind, failure.may_be_billed), (FailureKind.TIMEOUT, billed))

    def test_a_wait_is_read_wherever_it_stands(self):
        passing = failure_for(404, availability={"retryable": True, "retry_after": 7})
        self.assertEqual((passing.kind, passing.retry_after), (FailureKind.SERVER_ERROR, 7))
        inside = failure_for(200, http_status=429, retry_after=3)
        self.assertEqual((inside.kind, inside.retry_after), (FailureKind.RATE_LIMITED, 3))
        self.assertIsNone(failure_for(429, retry_after="soon").retry_after)
        later = time.time() + 100
        dated = failure_for(429, retry_after=formatdate(later, usegmt=True))
        reset = failure_for(429, metadata={"headers": {"X-RateLimit-Reset": later * 1000}})
        for failure in (dated, reset):
            self.assertAlmostEqual(failure.retry_after, 100, delta=20)

    def test_the_error_shapes_of_vllm_and_of_batch_files(self):
        flat = {"object": "error", "message": "why", "code": 400}
        for status, body in (
            (200, flat),
            (400, {"error": "why"}),
            (200, {"error": {"error": flat}}),
            (400, {"error": {"message": "", "metadata": {"raw": "why"}}}),
        ):
            failure = parse_reply(status, body, 1).failure
            self.assertEqual((failure.kind, failure.message), (FailureKind.REJECTED, "400: why"))

    def test_partial_text_beside_an_error_is_an_unbilled_failure(self):
        body = completion("<points>7</points>", "error")
        body["choices"][0]["error"] = {"code": 502, "message": "gone\x1b[2J"}
        failure = parse_reply(200, body, 1).failure
        self.assertEqual((failure.message, failure.may_be_billed), ("502: gone\\x1b[2J", False))

    def test_no_json_value_raises_and_a_reply_is_always_json(self):
        generator = random.Random(0)
        names = "choices message content error metadata usage code cost retry_after headers"
        names += " finish_reason availability total_tokens completion_tokens prompt_tokens is_byok"
        leaves = (None, True, -1, 429, 5000, 1e400, 10**400, "", "a,b", "\ud800")

        def value(depth):
            if depth == 0 or generator.random() < 0.3:
                return generator.choice(leaves)
            fields = {name: value(depth - 1) for name in generator.sample(names.split(), 4)}
            return [fields] if generator.random() < 0.3 else fields

        for _ in range(1000):
            body = {name: value(3) for name in generator.sample(names.split(), 6)}
            reply = parse_reply(generator.choice((200, 200, 429)), body, 10)
            reply_failure(reply, "prompt")
            stored = json.dumps(asdict(reply) | {"failure": None}, allow_nan=False)
            self.assertEqual(Reply(**json.loads(stored)).cost, reply.cost)


class TokensAndCost(unittest.TestCase):
    def test_every_kind_of_reported_cost(self):
        upstream = {"cost_details": {"upstream_inference_cost": 0.5}}
        for counts, cost in (
            ({"cost": 0.25, **upstream}, 0.25),
            ({"cost": 0.25, "is_byok": True, **upstream}, 0.75),
            ({"cost": 0, "is_byok": True}, None),
            ({"estimated_cost": 0.125}, 0.125),
            ({"cost": 0}, 0),
            ({"cost": -1}, None),
            ({}, None),
        ):
            self.assertEqual(usage(**counts).cost, cost, counts)

    def test_thinking_is_counted_once_wherever_it_is_reported(self):
        for more, expected in (
            ({"total_tokens": 10600}, (10100, 10000)),
            (
                {"total_tokens": 600, "completion_tokens_details": {"reasoning_tokens": 80}},
                (100, 80),
            ),
            ({"total_tokens": 600, "reasoning_tokens": 110}, (100, 110)),
            ({"reasoning_tokens": 900}, (1000, 900)),
            ({"total_tokens": 4600, "cache_read_input_tokens": 4000}, (100, None)),
        ):
            reply = usage(prompt_tokens=500, completion_tokens=100, **more)
            self.assertEqual((reply.completion_tokens, reply.reasoning_tokens), expected, more)

    def test_thinking_parts_of_the_content_are_not_text(self):
        parts = [{"type": "thinking", "text": "7"}, {"type": "text", "text": "0"}]
        self.assertEqual(parse_reply(200, completion(parts), 1).text, "0")


class Endings(unittest.TestCase):
    def test_what_a_finish_reason_means(self):
        for finish, native, used, truncated, at_limit, failure in (
            ("stop", "completed", 999, False, False, None),
            ("STOP", "", None, False, False, None),
            ("stop", "", 3000, False, False, None),
            ("stop", "", 1000, True, True, None),
            ("length", "", 5, True, True, None),
            ("model_length", "", 5, True, True, None),
            ("stop", "MAX_TOKENS", 5, True, True, None),
            ("", "", 5, True, False, None),
            ("abort", "", 5, True, False, FailureKind.SERVER_ERROR),
            ("stop", "abort", 5, True, False, FailureKind.SERVER_ERROR),
            ("content_filter", "", 5, True, False, FailureKind.FILTERED),
            ("stop", "SAFETY", 5, True, False, FailureKind.FILTERED),
        ):
            body = completion("text", finish, completion_tokens=used)
            body["choices"][0]["provider_specific_fields"] = {"native_finish_reason": native}
            reply = parse_reply(200, body, 1000)
            found = reply_failure(reply, "prompt")
            self.assertEqual(
                (reply.is_truncated, reply.hit_token_limit, found and found.kind, reply.failure),
                (truncated, at_limit, failure, None),
                (finish, native, used),
            )

    def test_an_abort_may_be_billed_and_an_error_is_not(self):
        failures = [
            reply_failure(Reply("a", finish_reason=reason), "") for reason in ("abort", "error")
        ]
        self.assertEqual([failure.may_be_billed for failure in failures], [True, False])

    def test_only_a_reply_with_nothing_at_all_is_empty(self):
        self.assertEqual(
            reply_failure(Reply(" \n", finish_reason="stop"), "").kind, FailureKind.EMPTY
        )
        for reply in (Reply(reasoning="hm"), Reply(refusal="no"), Reply(finish_reason="length")):
            self.assertIsNone(reply_failure(reply, ""))


def is_truncated(prompt, counted, **more):
    failure = reply_failure(Reply("text", prompt_tokens=counted, **more), prompt)
    return failure is not None and failure.kind is FailureKind.PROMPT_TRUNCATED


class TruncatedPrompts(unittest.TestCase):
    def test_counts_that_show_truncation_and_counts_that_do_not(self):
        for pieces, counted, more, truncated in (
            (3600, 4096, {}, True),
            (3600, 4096, {"context": 32768}, False),
            (3600, 4096, {"cached_tokens": 0}, False),
            (3600, 4097, {}, False),
            (300, 4096, {}, False),
            (9000, 4095, {}, True),
            (3600, 2050, {}, True),
            (1800, 2050, {}, False),
            (2700, 3000, {"context": 3000}, True),
            (2700, 2990, {"context": 3000}, False),
            (4500, 2502, {"context": 5000}, True),
            (9000, 1500, {}, True),
            (9000, 3000, {}, True),
            (9000, 3072, {}, True),
            (9000, 3100, {}, False),
            (9000, 3100, {"cached_tokens": 0}, True),
            (9000, 3100, {"cached_tokens": 6500}, False),
            (9000, 1, {}, False),
            (9000, None, {}, False),
        ):
            self.assertEqual(
                is_truncated("so " * pieces, counted, **more), truncated, (pieces, counted, more)
            )

    def test_the_message_has_a_hint(self):
        failure = reply_failure(Reply("text", prompt_tokens=4096), "so " * 5000)
        self.assertRegex(failure.message, "truncated the prompt.*OLLAMA_CONTEXT_LENGTH")

    def test_real_proofs_at_their_recorded_counts(self):
        prompts = {
            row["Grading ID"]: (row["Problem"] + row["Solution"], row["Response"])
            for part in ("part1", "part2")
            for row in read_csv(shared(f"data/gradingbench/{part}.csv"))
        }
        checked = 0
        for row in read_csv(shared("data/paper-scores/runs/deepseek-v4-flash_default_orig.csv")):
            if row["grading_id"] in prompts:
                start, proof = prompts[row["grading_id"]]
                prompt, count = "so " * 550 + start + proof, float(row["prompt_tokens"])
                self.assertEqual(is_truncated(prompt, min(count, 4096)), count >= 4096)
                self.assertEqual(
                    is_truncated(prompt, 2050 if count > 4096 else count), count >= 4096
                )
                self.assertFalse(is_truncated(prompt, count * len(proof) // len(prompt)), row)
                checked += 1
        self.assertEqual(checked, 200)
