"""A model's settings, and the request that each kind of server is sent."""

import json
import os
import unittest
from unittest import mock

from judge_lib.client.model import OPENROUTER, Judge, Model
from judge_lib.errors import InputError

OWN = "http://localhost:8000/v1"
NO_COMPRESSION = {"plugins": [{"id": "context-compression", "enabled": False}]}


def sent(name, base_url=OWN, live=False, **settings):
    """The request without the fields that every request has."""
    request = Model(name, base_url=base_url, **settings).request(live)
    usual = ("model", "max_tokens", "plugins", "stream", "stream_options")
    return {field: value for field, value in request.items() if field not in usual}


class Requests(unittest.TestCase):
    def test_the_stored_requests_of_released_folders_keep_their_bytes(self):
        gemma = {"model": "google/gemma-4-31B-it", "max_tokens": 32768}
        deepseek = {"model": "deepseek-ai/DeepSeek-V4-Flash", "max_tokens": 32768}
        gpt_oss = {"model": "openai/gpt-oss-120b", "max_tokens": 32768}
        for judge, expected in (
            (Judge("gpt-oss-120b"), gpt_oss | {"reasoning": {"effort": "xhigh"}} | NO_COMPRESSION),
            (Judge("gpt-oss-120b", base_url=OWN), gpt_oss | {"reasoning_effort": "high"}),
            (
                Judge("gemma-4-31b", base_url=OWN),
                gemma | {"chat_template_kwargs": {"enable_thinking": True}},
            ),
            (
                Judge("deepseek-v4-flash@off", base_url=OWN),
                deepseek | {"chat_template_kwargs": {"thinking": False}},
            ),
            (
                Judge("qwen3:8b", extra_body={"seed": 1}, base_url=OWN),
                {"model": "qwen3:8b", "max_tokens": 32768, "seed": 1},
            ),
        ):
            self.assertEqual(json.dumps(judge.request()), json.dumps(expected))

    def test_the_extra_body_adds_merges_and_removes(self):
        extra = {"plugins": None, "provider": {"zdr": True}}
        request = Judge("x/y", provider="groq", extra_body=extra).request()
        provider = {"order": ["groq"], "allow_fallbacks": False, "zdr": True}
        self.assertEqual(request, {"model": "x/y", "max_tokens": 32768, "provider": provider})

    def test_openai_gets_its_own_name_for_the_limit_and_no_template_fields(self):
        self.assertEqual(
            sent("o3@low", "https://api.openai.com/v1", live=True),
            {"reasoning_effort": "low", "max_completion_tokens": 32768},
        )

    def test_only_a_live_request_streams(self):
        self.assertNotIn("stream", Model("m").request())
        live = Model("m").request(live=True)
        self.assertEqual((live["stream"], live["stream_options"]), (True, {"include_usage": True}))


class Efforts(unittest.TestCase):
    def test_a_preset_under_any_of_its_names_gets_its_effort(self):
        for name, on_the_wire in (
            ("gemma-4-31b", "google/gemma-4-31b-it"),
            ("google/gemma-4-31b-it:floor", "google/gemma-4-31b-it:floor"),
            ("gemma-4-31b:nitro", "google/gemma-4-31b-it:nitro"),
            ("google/gemma-4-31B-it", "google/gemma-4-31B-it"),
        ):
            model = Model(name)
            self.assertEqual((model.preset, model.title), ("gemma-4-31b", name))
            request = model.request()
            self.assertEqual(
                (request["model"], request["reasoning"]), (on_the_wire, {"effort": "high"})
            )
        self.assertIsNone(Model("deepseek/deepseek-v4-flash-0731").preset)
        self.assertEqual(
            sent("deepseek-ai/DeepSeek-V4-Flash"), {"chat_template_kwargs": {"thinking": True}}
        )

    def test_a_live_call_gives_the_effort_in_both_ways(self):
        for name, effort, template in (
            ("m@high", "high", {"enable_thinking": True, "thinking": True}),
            ("m@none", "none", {"enable_thinking": False, "thinking": False}),
            ("gemma-4-31b", "high", {"enable_thinking": True}),
            ("deepseek-v4-flash@max", "max", {"thinking": True}),
        ):
            template |= {} if effort == "none" else {"reasoning_effort": effort}
            expected = {"reasoning_effort": effort, "chat_template_kwargs": template}
            self.assertEqual(sent(name, live=True), expected)
        self.assertEqual(sent("m", live=True), {})
        silenced = sent("m@high", live=True, extra_body={"reasoning_effort": None})
        self.assertEqual(silenced, {})

    def test_deepseek_is_asked_to_think_without_changing_its_stored_request(self):
        for name in ("deepseek-v4-flash", "deepseek/deepseek-v4-flash:floor"):
            judge = Judge(name)
            self.assertEqual(judge.request(live=True)["reasoning"], {"enabled": True})
            self.assertNotIn("reasoning", judge.request())
            self.assertNotIn("reasoning", judge.as_in_paper().request(live=True))
            self.assertEqual(judge.as_in_paper().request(), judge.request())

    def test_the_users_own_reasoning_setting_for_deepseek_is_sent_unchanged(self):
        off = {"reasoning": {"effort": "none"}}
        for name, extra, expected in (
            ("deepseek-v4-flash@none", {}, off),
            ("deepseek-v4-flash", off, off),
            ("deepseek-v4-flash", {"reasoning_effort": "low"}, {"reasoning_effort": "low"}),
        ):
            self.assertEqual(sent(name, OPENROUTER, live=True, extra_body=extra), expected)
            judge = Judge(name, extra_body=extra)
            self.assertEqual(judge.as_in_paper(), judge)

    def test_deepseeks_levels_reach_a_batch_file(self):
        expected = {"chat_template_kwargs": {"thinking": True}, "reasoning_effort": "low"}
        self.assertEqual(sent("deepseek-v4-flash@low"), expected)

    def test_hosted_services_get_their_own_switches(self):
        for name, host, expected in (
            ("deepseek-v4-flash@none", "api.deepseek.com", {"thinking": {"type": "disabled"}}),
            ("deepseek-v4-flash@max", "api.deepseek.com", {"reasoning_effort": "max"}),
            ("gemma-4-31b", "api.cerebras.ai", {"reasoning_effort": "high"}),
            ("gpt-oss-120b", "api.groq.com", {"reasoning_effort": "high"}),
            ("claude-opus-4.7", "api.anthropic.com", {"thinking": {"type": "adaptive"}}),
            ("claude-opus-4.7", "openrouter.ai", {"reasoning": {"enabled": True}}),
            ("claude-opus-4.7@default", "openrouter.ai", {}),
        ):
            self.assertEqual(sent(name, f"https://{host}/v1", live=True), expected, name)
        at_cerebras = Model("gpt-oss-120b", base_url="https://api.cerebras.ai/v1")
        self.assertEqual(at_cerebras.request()["model"], "gpt-oss-120b")

    def test_an_effort_that_the_server_would_ignore_is_rejected(self):
        for name, address, hint in (
            ("gemma-4-31b@low", OWN, "none, high"),
            ("deepseek-v4-flash@medium", OWN, "low, high"),
            ("claude-opus-4.7@high", "https://api.anthropic.com/v1", "from none,"),
        ):
            model = Model(name, base_url=address)
            self.assertRaisesRegex(InputError, hint, model.check_effort)
        Model("gemma-4-31b@low").check_effort()

    def test_the_title_shows_the_level_that_gpt_oss_really_gets(self):
        self.assertEqual(Model("gpt-oss-120b@none", base_url=OWN).title, "gpt-oss-120b@low")


class Settings(unittest.TestCase):
    def test_secrets_in_the_extra_body_are_only_sent(self):
        public = {"prompt_cache_key": "p", "stop_token_ids": [2], "eos_token": "e"}
        extra = {"api_key": "s3cret", "headers": [{"Authorization": "Bearer s3cret", "a": 1}]}
        judge = Judge("m", extra_body=extra | public | {"HF_TOKEN": "s3cret"}, key_env="MINE")
        self.assertEqual(json.dumps(judge.request()).count("s3cret"), 3)
        self.assertNotIn(
            "s3cret", f"{judge!r} {judge.stored_settings()} {judge.redacted_request()}"
        )
        self.assertEqual(judge.stored_settings()["extra_body"], {"headers": [{"a": 1}]} | public)
        self.assertEqual(
            Model(**judge.stored_settings()).redacted_request(), judge.redacted_request()
        )
        self.assertEqual(judge.stored_settings()["key_env"], "MINE")

    def test_stored_settings_rebuild_the_model(self):
        model = Model("gpt-oss-120b@low", name="x", base_url=OWN, price=(1, 2), timeout=5)
        self.assertEqual(Model(**json.loads(json.dumps(model.stored_settings()))), model)

    def test_the_settings_in_a_released_journal_are_accepted(self):
        stored = {"model": "gemma-4-31b", "name": "gemma-4-31b", "base_url": OWN, "api": "openai"}
        stored |= {"key_env": "JUDGE_API_KEY", "provider": "", "effort": "low", "extra_body": {}}
        model = Model(**stored, price=[1, 2], max_tokens=32768, timeout=600)
        self.assertEqual((model.title, model.price), ("gemma-4-31b@low", (1, 2)))

    def test_loopback_and_self_hosted_addresses(self):
        for hosts, loopback, own in (
            (("localhost", "127.0.0.2", "[::1]", "0.0.0.0"), True, True),
            (("10.1.2.3", "192.168.0.9", "node17", "gpu.local", "a.b.internal"), False, True),
            (("openrouter.ai", "8.8.8.8", "local.example.com"), False, False),
        ):
            for host in hosts:
                model = Model("m", base_url=f"http://{host}:80/v1")
                self.assertEqual((model.on_loopback, model.is_self_hosted), (loopback, own), host)

    def test_bad_settings_are_rejected_with_their_cause(self):
        for settings, cause in (
            ({"effort": "hihg"}, "none of"),
            ({"timeout": 0}, "above 0"),
            ({"price": (1,)}, "two numbers"),
            ({"extra_body": {"stream": False}}, "cannot set"),
            ({"base_url": "http://me:secret@localhost/v1"}, "no password"),
            ({"base_url": OWN, "provider": "groq"}, "only on OpenRouter"),
            ({"base_url": OWN, "key_env": "OPENROUTER_API_KEY"}, "sent only to"),
        ):
            self.assertRaisesRegex(InputError, cause, Judge, "m", **settings)

    def test_a_key_is_trimmed_and_never_quoted(self):
        model = Model("m", base_url=OWN)
        with mock.patch.dict(os.environ, JUDGE_API_KEY="sk-secret\n"):
            self.assertEqual(model.key(), "sk-secret")
        with mock.patch.dict(os.environ, JUDGE_API_KEY="sk-\nsecret"):
            self.assertRaisesRegex(InputError, "^JUDGE_API_KEY holds a character", model.key)
