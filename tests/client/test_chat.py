"""One call over a real socket: streams, time-outs, adjusted requests and keys."""

import errno
import json
import os
import random
import shutil
import ssl
import subprocess
import sys
import threading
import unittest
from pathlib import Path
from unittest import mock

from judge_lib.client import chat, transport
from judge_lib.client import completion as body_reader
from judge_lib.client.chat import CallObserver, ChatClient
from judge_lib.client.discovery import ServerInfo
from judge_lib.client.failures import FailureKind, connection_failure
from judge_lib.client.model import Model
from judge_lib.client.reply import Reply, reply_failure
from tests.support import ROOT, Case, Server, all_text_in, completion, error, scored

HEAD = b"HTTP/1.0 200 OK\r\nContent-Type: text/event-stream\r\n\r\n"
DONE = b"data: [DONE]\n\n"


def event(finish=None, **delta):
    body = {
        "id": "gen-1",
        "model": "served",
        "choices": [{"delta": delta, "finish_reason": finish}],
    }
    return b"data: %b\n\n" % json.dumps(body, ensure_ascii=False).encode()


def data(**body):
    return b"data: %b\n\n" % json.dumps(body).encode()


def writing(*blocks, pause=0.0, forever=b""):
    """An answer that writes these bytes, and then perhaps some others until the client leaves."""

    def answer(handler):
        for block in blocks:
            handler.wfile.write(block)
            threading.Event().wait(pause)
        while forever:
            handler.wfile.write(forever)
            threading.Event().wait(pause)

    return answer


class ObservedClient(CallObserver):
    """A client that records whether the model has produced output."""

    def __init__(self, model, server):
        self.chat = ChatClient(model, server, model.key())
        self.starts = []

    def on_output(self):
        self.starts[:] = [1]

    def complete(self, prompt):
        return self.chat.complete(prompt, self)


class ChatCase(Case):
    def chat(self, script, name="m", info=None, about=None, **settings):
        model = Model(name, base_url=self.serve(script, about).url, **settings)
        return ObservedClient(model, info or ServerInfo())

    def ask(self, answer, name="m", **settings):
        client = self.chat(lambda request: answer, name, **settings)
        self.starts = client.starts
        return client.complete("prompt")

    def assertFails(self, reply, kind, billed, words=""):
        self.assertEqual((reply.failure.kind, reply.failure.may_be_billed), (kind, billed), reply)
        self.assertIn(words, reply.failure.message)


class Streams(ChatCase):
    def test_a_stream_is_read_whole_however_it_is_split(self):
        usage = {"prompt_tokens": 9, "completion_tokens": 4, "cost": 0.5}
        stream = b": PROCESSING\n\n" + data(id="", choices=[]) + event(role="assistant")
        stream += event(reasoning_content="h") + b"event: x\n" + event(reasoning_content="m")
        stream += event(content="a\u2028\u2264") + b"data: ping\n\n" + event(content=" b")
        stream += b'data:{"choices":\ndata: [{"delta": {"content": "!"}}]}\n\n' + event("stop")
        stream += data(choices=[], usage=usage, provider="Host") + DONE
        generator = random.Random(0)
        for ending in (b"\n", b"\r\n") * 5:
            whole = stream.replace(b"\n", ending)
            splits = sorted(generator.sample(range(1, len(whole)), 150))
            parts = [whole[a:b] for a, b in zip([0, *splits], [*splits, None], strict=True)]
            chunked = b"".join(b"%x\r\n%b\r\n" % (len(part), part) for part in parts)
            head = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
            reply = self.ask(writing(head + chunked + b"0\r\n\r\n"))
            expected = {"finish_reason": "stop", "model": "served", "generation_id": "gen-1"}
            expected |= {"provider": "Host", "max_tokens": 32768} | usage
            self.assertEqual(reply, Reply("a\u2028\u2264 b!", "hm", **expected))
            self.assertEqual(self.starts, [1])
        self.assertIs(self.server.requests[0].body["stream"], True)

    def test_a_plain_body_after_keep_alives_is_read_too(self):
        body = json.dumps(completion("text"), indent=1).encode()
        reply = self.ask(writing(HEAD, b"\n \n: wait\n", body))
        self.assertEqual((reply.text, reply.failure, self.starts), ("text", None, [1]))

    def test_a_connection_that_drops_may_be_billed_only_after_the_headers(self):
        self.assertFails(self.ask(writing()), FailureKind.DROPPED, False, "broke")
        for answer in (
            writing(HEAD, b"\n\n"),
            writing(HEAD, event(content="<points>7 out of 7</points>")),
            writing(HEAD, event(content="a"), b'data: {"choi\n\n', event("stop"), DONE),
            writing(HEAD, b'{"choices": ['),
            (200, b'{"choices": [', {"Content-Length": 99}),
        ):
            self.assertFails(self.ask(answer), FailureKind.DROPPED, True, "broke")

    def test_a_finish_reason_or_the_end_marker_is_enough(self):
        reply = self.ask(writing(HEAD, event(content="a"), event("stop")))
        self.assertEqual((reply.failure, reply.is_truncated), (None, False))
        reply = self.ask(writing(HEAD, event(content="a"), DONE, pause=0.01, forever=b"\n"))
        self.assertEqual((reply.failure, reply.is_truncated), (None, True))

    def test_one_event_can_hold_the_whole_reply_or_its_last_words_and_their_end(self):
        reply = self.ask(writing(HEAD, data(**completion("a")), DONE))
        self.assertEqual((reply.text, reply.is_truncated), ("a", False))
        reply = self.ask(
            writing(HEAD, event(refusal="I will"), event("stop", refusal=" not"), DONE)
        )
        self.assertEqual((reply.refusal, reply.is_truncated), ("I will not", False))

    def test_a_request_is_not_adjusted_and_resent_once_the_model_has_written(self):
        failed = data(error={"code": 400, "message": "the stream failed"})
        reply = self.ask(writing(HEAD, event(content="a"), failed))
        self.assertFails(reply, FailureKind.REJECTED, False)
        self.assertEqual(len(self.server.requests), 1)

    def test_an_error_in_a_stream_is_not_billed_even_after_output(self):
        failed = data(error={"code": 429, "message": "slow down"})
        for output in (event(content="a"), b""):
            reply = self.ask(writing(HEAD, output, failed))
            self.assertFails(reply, FailureKind.RATE_LIMITED, False, "slow down")
        self.assertEqual(self.starts, [])

    def test_a_body_that_is_not_a_completion_is_a_server_error(self):
        for body in (b"<html>hello</html>", b"[" * 100_000, b"[" * 900 + b"]" * 900, b"{}"):
            self.assertFails(
                self.ask((200, body, {})), FailureKind.SERVER_ERROR, True, "not a chat completion"
            )
        deep = b'{"error": ' * 500 + b"1" + b"}" * 500
        self.assertFails(self.ask((500, deep, {})), FailureKind.SERVER_ERROR, False)
        self.assertFails(
            self.ask((503, b"", {})), FailureKind.SERVER_ERROR, False, "no reason given"
        )

    def test_a_stream_may_be_longer_than_a_plain_body(self):
        self.assertFails(
            self.ask((200, b" ", {"Content-Length": 17 << 20})),
            FailureKind.REJECTED,
            True,
            "of 16 MB",
        )
        token = event(reasoning="so", padding="x" * 600)
        reply = self.ask(writing(HEAD, token * 32768, event("length"), DONE))
        self.assertEqual((len(reply.reasoning), reply.failure), (65536, None))
        self.patch(mock.patch.object(body_reader, "MAX_BODY", 1 << 20))
        reply = self.ask(writing(HEAD, forever=token * 100), max_tokens=512)
        self.assertFails(reply, FailureKind.REJECTED, True, "of 2 MB")
        self.assertEqual(reply.reasoning, "")

    def test_headers_give_litellms_cost_and_wait(self):
        for header, cost in (("0.25", 0.25), ("0.0", None), ("None", None)):
            answer = (200, scored(7), {"X-LiteLLM-Response-Cost": header})
            self.assertEqual(self.ask(answer).cost, cost)
        for header in ("Retry-After", "llm_provider-retry-after"):
            self.assertEqual(self.ask(error(429, headers={header: 2})).failure.retry_after, 2)


class TimeOuts(ChatCase):
    def test_a_model_that_is_still_writing_is_waited_for_unless_there_is_a_time_out(self):
        self.patch(mock.patch.object(chat, "IDLE_TIMEOUT", 0.5))
        slow = writing(HEAD, *[event(reasoning="so")] * 15, event("stop"), DONE, pause=0.05)
        self.assertIsNone(self.ask(slow).failure)
        self.assertFails(
            self.ask(slow, timeout=0.3), FailureKind.TIMEOUT, True, "within 0.3 seconds"
        )

    def test_a_connection_that_the_os_gives_up_on_is_not_the_users_time_out(self):
        lost = TimeoutError(errno.ETIMEDOUT, "Connection timed out")
        failure = connection_failure(lost, Model("m", timeout=5), got_headers=True)
        self.assertIs(failure.kind, FailureKind.DROPPED)

    def test_keep_alives_are_not_output(self):
        self.patch(mock.patch.object(chat, "IDLE_TIMEOUT", 0.1))
        idle = writing(
            HEAD, pause=0.01, forever=b"\n: wait\n\n" + event(role="assistant", content="")
        )
        self.assertFails(self.ask(idle), FailureKind.TIMEOUT, True, "no output for")
        self.assertEqual(self.starts, [])

    def test_a_time_out_covers_headers_that_trickle(self):
        trickle = writing(b"HTTP/1.0 200 OK\r\nX: ", pause=0.01, forever=b"x")
        self.assertFails(
            self.ask(trickle, timeout=0.1), FailureKind.TIMEOUT, True, "within 0.1 seconds"
        )


class AdjustedRequests(ChatCase):
    def rejecting(self, field, message):
        return lambda request: error(400, message) if field in request.body else scored(7)

    def test_a_field_of_ours_that_is_rejected_is_left_out_from_then_on(self):
        for name, field, message in (
            ("m", "stream_options", "Unknown parameter: 'stream_options'."),
            ("m", "stream", "Your organization must be verified to stream this model."),
            ("m", "stream", "Streaming is not supported"),
            (
                "m",
                "max_tokens",
                "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'.",
            ),
            ("m@high", "chat_template_kwargs", "property 'chat_template_kwargs' is unsupported"),
            ("deepseek-v4-flash", "chat_template_kwargs", "Unknown name chat_template_kwargs"),
            ("gemma-4-31b", "reasoning_effort", "Extra inputs are not permitted: reasoning_effort"),
        ):
            client = self.chat(self.rejecting(field, message), name)
            self.assertEqual(
                [client.complete("p").failure for _ in range(2)], [None, None], message
            )
            self.assertEqual(len(self.server.requests), 3)
            last = self.server.requests[-1].body
            self.assertTrue("stream" in last or "stream_options" not in last)

    def test_the_effort_and_the_users_own_fields_are_never_dropped(self):
        both = "chat_template_kwargs and reasoning_effort are not supported"
        for name, extra, field, message in (
            ("m@high", {}, "reasoning_effort", "reasoning_effort is not supported"),
            ("m@high", {}, "reasoning_effort", both),
            ("gemma-4-31b", {}, "model", both),
            ("m", {"chat_template_kwargs": {"a": 1}}, "chat_template_kwargs", both),
        ):
            client = self.chat(self.rejecting(field, message), name, extra_body=extra)
            self.assertFails(client.complete("p"), FailureKind.FATAL, False, "--extra-body")
            last = self.server.requests[-1].body
            self.assertTrue({"reasoning_effort", "chat_template_kwargs"} & last.keys())

    def test_a_rejection_of_one_prompt_changes_nothing_for_the_next(self):
        client = self.chat(lambda r: error(400, "a stream") if r.prompt == "bad" else scored(7))
        self.assertFails(client.complete("bad"), FailureKind.REJECTED, False)
        client.complete("good")
        self.assertIn("stream", self.server.requests[-1].body)

    def limits_sent(self):
        return [request.body["max_tokens"] for request in self.server.requests]

    def test_a_lower_cap_on_the_reply_is_adopted_and_reported(self):
        for message in (
            "max_tokens is too large: 32768. This model supports at most 16384 completion tokens.",
            "`max_tokens` must be less than or equal to `16384`",
            "Invalid max_tokens value, the valid range of max_tokens is [1, 16384]",
            "max_tokens: 32768 > 16384, which is the maximum allowed number of output tokens",
        ):
            client = self.chat(
                lambda r, text=message: (
                    error(400, text) if r.body["max_tokens"] > 16384 else scored(7)
                )
            )
            for reply in (client.complete("p"), client.complete("p")):
                self.assertEqual((reply.failure, reply.max_tokens), (None, 16384))
                self.assertIn("limit of 16384 tokens", reply.note)
            self.assertEqual(self.limits_sent(), [32768, 16384, 16384])

    def with_context(self, context, wording, **settings):
        """A server whose tokens are words, and which counts the prompt and the reply together."""

        def script(request):
            prompt, limit = len(request.prompt.split()), request.body["max_tokens"]
            message = f"This model's maximum context length is {context} tokens. {wording}"
            rejection = error(400, message.format(prompt=prompt, limit=limit))
            return rejection if prompt + limit > context else scored(7)

        return self.chat(script, **settings)

    def test_the_limit_fits_each_prompt_into_the_context(self):
        for wording in (
            "max_tokens is too large: {limit}. Your request has {prompt} input tokens.",
            "You requested ({prompt} in the messages, {limit} in the completion).",
            "{prompt} tokens from the input messages and {limit} tokens for the completion.",
        ):
            client = self.with_context(20000, wording)
            self.assertEqual(client.complete("word " * 12000).max_tokens, 7999)
            self.assertEqual(client.complete("word " * 1000).max_tokens, 18000)
            for words in (17000, 30000):
                self.assertFails(
                    client.complete("word " * words), FailureKind.TOO_LONG, False, "context"
                )
            self.assertEqual(self.limits_sent(), [32768, 7999, 18000, 4096, 4096])

    def test_a_rejection_that_does_not_count_the_prompt(self):
        wording = "You requested {limit} output tokens; your prompt has at least 1 input tokens."
        client = self.with_context(20000, wording)
        self.assertEqual(client.complete("word " * 1000).max_tokens, 18000)
        with mock.patch.object(ChatClient, "_token_limit_for", return_value=19500):
            self.assertEqual(client.complete("word " * 1000).max_tokens, 9750)
        self.assertFails(client.complete("word " * 19000), FailureKind.TOO_LONG, False)

    def test_a_limit_too_low_to_reason_in_stops_the_run(self):
        vllm = "max_tokens=32768 cannot be greater than max_model_len=max_total_tokens=4096."
        self.assertFails(self.ask(error(400, vllm)), FailureKind.FATAL, False, "--max-tokens 1024")
        self.assertEqual(len(self.server.requests), 1)

    def test_one_long_prompt_does_not_stop_a_run_whose_limit_fits(self):
        wording = "You requested ({prompt} in the messages, {limit} in the completion)."
        client = self.with_context(4096, wording, max_tokens=1000)
        self.assertFails(client.complete("word " * 3500), FailureKind.TOO_LONG, False)
        self.assertFails(
            self.with_context(4096, wording).complete("a " * 5000), FailureKind.TOO_LONG, False
        )
        reply = client.complete("word")
        self.assertEqual((reply.failure, reply.max_tokens, reply.note), (None, 1000, ""))

    def test_the_limit_is_not_lowered_to_what_the_credit_allows(self):
        rejection = error(402, "You can only afford max_tokens of at most 9000")
        self.assertFails(self.ask(rejection), FailureKind.FATAL, False, "credit")
        self.assertEqual(self.limits_sent(), [32768])


class KnownServers(ChatCase):
    def test_llama_cpp_must_show_that_it_applied_the_effort(self):
        head = b"HTTP/1.0 200 OK\r\nServer: llama.cpp\r\n\r\n"
        plain = writing(head, event("stop", content="a"), DONE)
        thinking = writing(head, event("stop", content="a", reasoning_content="hm"), DONE)
        for name, answer in (("m@high", plain), ("m@none", thinking)):
            self.assertFails(
                self.ask(answer, name), FailureKind.WRONG_MODEL, True, "ignores the effort"
            )
        for name, answer in (("m@none", plain), ("m", plain), ("gpt-oss-120b@default", plain)):
            self.assertIsNone(self.ask(answer, name).failure)
        answers = [plain, thinking]
        client = self.chat(lambda request: answers.pop(), "m@high")
        self.assertEqual([client.complete("p").failure for _ in range(2)], [None, None])

    def test_ollama_may_lose_neither_the_prompt_nor_its_start_while_it_writes(self):
        def script(request):
            counted = min(3000, len(request.prompt.split()))
            reply = scored(7, prompt_tokens=counted, completion_tokens=100)
            return reply | {"system_fingerprint": "fp_ollama"}

        loaded = [("other:latest", 99999), ("m:latest", 3000)]
        about = {"/api/ps": {"models": [{"name": n, "context_length": c} for n, c in loaded]}}
        client, kinds = self.chat(script, about=about), []
        for count in (2048, 2890, 2900, 3001):
            reply = client.complete("so " * count)
            fault = reply.failure or reply_failure(reply, "so " * count)
            kinds.append(fault and fault.kind)
        self.assertEqual(kinds, [None, None, FailureKind.TOO_LONG, FailureKind.PROMPT_TRUNCATED])
        self.assertEqual(self.server.discovery_paths, ["/api/ps"])

    def test_a_known_context_is_fitted_without_a_rejection(self):
        for engine, context, limit in (
            ("SGLang", 20000, 18000),
            ("llama.cpp", 20000, 20000),
            ("vLLM", 99999, 32768),
        ):
            client = self.chat(lambda request: scored(7), info=ServerInfo(engine, context=context))
            client.complete("word " * 1000)
            self.assertEqual([r.body["max_tokens"] for r in self.server.requests], [limit])

    def test_one_providers_cap_is_not_the_models_unless_that_provider_is_pinned(self):
        raw = "max_tokens is too large. This model supports at most 8192 completion tokens."
        capped = error(400, "Provider returned error", metadata={"provider_name": "H", "raw": raw})

        def script(request):
            return capped if request.body["max_tokens"] > 8192 else scored(7)

        client = self.chat(script, api="openrouter")
        self.assertFails(client.complete("p"), FailureKind.SERVER_ERROR, False, "at most 8192")
        pinned = self.chat(script, api="openrouter", provider="h")
        self.assertEqual(pinned.complete("p").max_tokens, 8192)

    def test_a_token_limit_that_is_reported_as_an_error_keeps_the_opening_score(self):
        opening = event(content="<points>7</points> So")
        for ending in (
            event("length") + data(error={"code": 400, "message": "Token limit reached"}),
            data(error={"code": 400, "metadata": {"error_type": "max_tokens_exceeded"}}),
        ):
            reply = self.ask(writing(HEAD, opening, ending))
            self.assertEqual((reply.failure, reply.hit_token_limit), (None, True))
            self.assertIn("<points>7", reply.text)

    def test_an_event_that_is_named_an_error_is_one(self):
        for said in (b'{"message": "gone"}', b"gone"):
            broke = b"event: error\ndata: %b\n\n" % said
            reply = self.ask(writing(HEAD, event(content="<points>0</points>"), broke, DONE))
            self.assertFails(reply, FailureKind.SERVER_ERROR, False, "gone")

    def test_a_round_count_is_a_coincidence_once_a_longer_prompt_has_fitted(self):
        client = self.chat(lambda request: scored(7, prompt_tokens=len(request.prompt.split())))
        prompts = ["so " * count for count in (4096, 4096, 5000, 4096)]
        truncated = [bool(reply_failure(client.complete(prompt), prompt)) for prompt in prompts]
        self.assertEqual(truncated, [True, True, False, False])


class StreamedErrors(ChatCase):
    def test_one_providers_400_is_retried_and_another_servers_is_not(self):
        failed = {"code": 400, "message": "Bad request"}
        in_choice = [{"delta": {}, "finish_reason": "error", "error": failed}]
        for ending, kind in (
            (data(provider="P", error=failed), FailureKind.SERVER_ERROR),
            (data(provider="P", choices=in_choice), FailureKind.SERVER_ERROR),
            (data(error=failed), FailureKind.REJECTED),
        ):
            reply = self.ask(writing(HEAD, event(reasoning="So"), ending), api="openrouter")
            self.assertFails(reply, kind, False, "400: Bad request")

    def tgi(self, context):
        """TGI reports a rejected request inside a 200. Its tokens here are words."""

        def script(request):
            prompt, limit = len(request.prompt.split()), request.body["max_tokens"]
            if prompt + limit <= context:
                return scored(7)
            message = (
                f"Input validation error: `inputs` tokens + `max_new_tokens` must be <= {context}. "
                f"Given: {prompt} `inputs` tokens and {limit} `max_new_tokens`"
            )
            return writing(HEAD, data(error={"message": message, "http_status_code": 422}))

        return self.chat(script)

    def test_tgis_422_is_one_attempt_with_the_servers_reason(self):
        reply = self.tgi(4096).complete("word " * 5000)
        self.assertFails(reply, FailureKind.TOO_LONG, False, "422: Input validation error")
        self.assertEqual(len(self.server.requests), 1)

    def test_the_token_limit_is_fitted_to_the_context_that_tgi_states(self):
        reply = self.tgi(20000).complete("word " * 5000)
        self.assertEqual((reply.failure, reply.max_tokens), (None, 14999))


class Providers(ChatCase):
    def callbacks(self, *events):
        observer = mock.Mock(wraps=CallObserver())
        self.reply = self.chat(lambda request: writing(HEAD, *events)).chat.complete("p", observer)
        return [call for call in observer.mock_calls if call != mock.call.queued_until()]

    def test_the_provider_is_reported_once_and_before_its_output(self):
        thinking = data(provider="P", choices=[{"delta": {"reasoning": "So"}}])
        on_provider, on_output = mock.call.on_provider("P"), mock.call.on_output()
        self.assertEqual(self.callbacks(thinking, thinking), [on_provider, on_output, on_output])
        self.assertEqual(
            self.callbacks(event(reasoning="Hm"), thinking), [on_output, on_provider, on_output]
        )
        self.assertEqual((self.reply.provider, self.reply.failure.kind), ("P", FailureKind.DROPPED))

    def test_an_error_event_reports_no_provider(self):
        self.assertEqual(self.callbacks(data(provider="P", error={"code": 502})), [])


class Keys(ChatCase):
    def test_a_key_never_comes_back(self):
        os.environ["JUDGE_API_KEY"] = "sk-very/secret\n"
        extra = {"credentials": {"value": "Bearer other-secret-1"}}
        split = [event(content=part, reasoning=part) for part in ("sk-very/s", "ecret", " a")]
        for answer in (
            writing(HEAD, *split, event("stop"), DONE),
            writing(HEAD, *split),
            (401, b'{"error": "sk-very\\/secret or other-secret-1"}', {}),
            (500, b"x" * 490 + b"sk-very/secret", {}),
            (401, {"error": {"sk-very/secret": "is unknown"}}, {}),
            (200, {"unknown": {"sk-very/secret": 1}}, {}),
            (200, scored(7), {"X-Generation-Id": "sk-very/secret"}),
        ):
            reply = repr(self.ask(answer, extra_body=extra))
            self.assertIn("[key]", reply)
            self.assertNotRegex(reply, "sk-very|secret")
        request = self.server.requests[0]
        self.assertEqual(request.headers["Authorization"], "Bearer sk-very/secret")
        self.assertEqual(request.body["credentials"], extra["credentials"])

    def test_a_placeholder_key_is_hidden_in_errors_and_left_in_replies(self):
        os.environ["JUDGE_API_KEY"] = "anything"
        words = "[key] is wrong. Check the key in JUDGE_API_KEY"
        self.assertFails(self.ask(error(401, "anything is wrong")), FailureKind.FATAL, False, words)
        inside = {"error": {"code": 401, "message": "anything is wrong"}}
        self.assertFails(self.ask(inside), FailureKind.FATAL, False, words)
        self.assertEqual(self.ask(completion("anything")).text, "anything")

    def test_a_key_is_never_printed_stored_or_sent_elsewhere(self):
        self.proofs("p")
        os.environ.update(JUDGE_API_KEY="sk-very-secret\n", OPENROUTER_API_KEY="sk-or-secret")
        elsewhere = self.serve()
        os.environ["http_proxy"] = elsewhere.url
        for answer in (
            (302, b"", {"Location": f"{elsewhere.url}/chat/completions"}),
            error(401, "wrong key sk-very-secret"),
            (401, {"error": {"sk-very-secret": "is unknown"}}, {}),
            completion("<points>7</points> sk-very-secret"),
        ):
            server = self.serve(lambda request, answer=answer: answer)
            ran = self.call()
            self.assertEqual(server.requests[0].headers["Authorization"], "Bearer sk-very-secret")
            self.assertNotIn("secret", ran.out + ran.err + all_text_in("run"))
        self.assertEqual(elsewhere.requests, [])

    def test_a_malformed_key_or_a_password_in_the_url_is_rejected_without_being_quoted(self):
        self.proofs("p")
        port = self.serve().server_port
        os.environ["JUDGE_API_KEY"] = "sk-very\nsecret"
        for ran in (self.call(), self.call("--base-url", f"http://me:secret@127.0.0.1:{port}/v1")):
            self.assertRejected(ran, "JUDGE_API_KEY")
            self.assertNotIn("secret", ran.err)

    def test_loopback_follows_no_redirect_and_uses_no_proxy(self):
        elsewhere = self.serve()
        os.environ.update(http_proxy=elsewhere.url, no_proxy="")
        reply = self.ask((307, b"", {"Location": f"{elsewhere.url}/chat/completions"}))
        self.assertFails(reply, FailureKind.FATAL, False, "Redirects")
        self.assertEqual(elsewhere.requests, [])

    def test_other_hosts_use_the_proxy(self):
        proxy = self.serve()
        os.environ.update(http_proxy=proxy.url, no_proxy="")
        self.patch(mock.patch.object(transport, "is_loopback", return_value=False))
        self.assertIsNone(self.ask(error(500)).failure)
        self.assertEqual(proxy.requests[0].path, f"{self.server.url}/chat/completions")


class Connections(ChatCase):
    def in_a_process(self, setup="pass", **env):
        """The kind and message of the failure, if any, of one call from a new Python."""
        code = f"""if True:
            from judge_lib.client.chat import CallObserver, ChatClient, Model, ServerInfo
            chat = ChatClient(Model("m", base_url={self.server.url!r}), ServerInfo(), "")
            {setup}
            failure = chat.complete("p", CallObserver()).failure
            print(failure and (failure.kind.name, failure.message))"""
        env = {**os.environ, "PYTHONPATH": str(ROOT), **env}
        return subprocess.check_output([sys.executable, "-c", code], env=env, text=True).strip()

    def test_a_server_that_is_down(self):
        client = self.chat(None)
        self.server.close()
        self.assertFails(client.complete("p"), FailureKind.UNREACHABLE, False, "Start the server")

    @unittest.skipIf(sys.platform == "win32", "Windows has no such limit")
    def test_running_out_of_files_is_named_and_passes(self):
        self.serve()
        limit = "import resource; resource.setrlimit(resource.RLIMIT_NOFILE, (3, 3))"
        self.assertRegex(self.in_a_process(limit), "RATE_LIMITED.*Too many open files.*--workers")

    @unittest.skipUnless(shutil.which("openssl"), "needs openssl to make a certificate")
    def test_certificates_are_verified(self):
        make = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=t"
        make += " -addext subjectAltName=IP:127.0.0.1"
        subprocess.run(make.split(), check=True, capture_output=True)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain("cert.pem", "key.pem")
        self.server = Server(lambda r: writing(HEAD, event("stop", content="a"), DONE), context)
        self.addCleanup(self.server.close)
        self.assertRegex(self.in_a_process(), "FATAL.*no trusted certificate")
        self.assertEqual(self.in_a_process(SSL_CERT_FILE=str(Path("cert.pem"))), "None")
        self.assertEqual(len(self.server.requests), 1)
