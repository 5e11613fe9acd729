"""Whole runs against the OpenRouter stand-in, with real threads and sockets.

The simulation checks the same rules on far more schedules, but without the HTTP client.
`python -m tests.benchmarks.waiting_faults` runs these servers with up to 1,000 proofs.
"""

import time
from collections import Counter
from unittest import mock

from judge_lib import Grader, GradingError, Judge
from judge_lib.client import download
from tests.openrouter import DEEPSEEK, GEMMA, GPT_OSS, Generation, OpenRouter
from tests.openrouter_replay import proofs, replay
from tests.support import Case, run, spawn

GPT_OSS_ALONE = ("--model", "gpt-oss-120b")


class OpenRouterCase(Case):
    skips_waits = False

    def start(self, script=lambda request: Generation(), speed=500, **settings):
        self.server = OpenRouter(script, speed=speed, **settings)
        self.addCleanup(self.server.close)

    def call_args(self, *words, out="run"):
        server = ("--base-url", self.server.url, "--api", "openrouter")
        return ("call", "--input", "proofs.jsonl", *server, "--out", out, *words)

    def call(self, *words, out="run"):
        with self.server.sharing_its_clock():
            return super().call(*words, out=out)

    def times_billed(self):
        """How often each vote was billed."""
        billed = [call.request for call in self.server.calls.values() if call.cost]
        return Counter((r.model, r.name) for r in billed if not r.is_health_check)

    def assertFinishes(self, *words, out="run"):
        result = self.call(*words, out=out)
        self.assertEqual(result.status, 0, result.err)
        self.assertNotIn("undecided", self.decisions(out).values())


class Overload(OpenRouterCase):
    def test_a_server_that_turns_calls_away_past_its_capacity_bills_each_vote_once(self):
        self.proofs(*range(120))
        for overload in ("reset", "502", "queue"):
            with self.subTest(overload):
                self.start(capacity=40, overload=overload)
                self.assertFinishes(*GPT_OSS_ALONE, out=overload)
                self.assertEqual(set(self.times_billed().values()), {1})

    def test_a_server_that_slows_down_until_its_gateway_drops_calls(self):
        self.proofs(*range(120))
        long_reply = Generation(completion_tokens=12_000)  # 200 seconds without a slowdown
        settings = {"capacity": 40, "overload": "slow", "gateway_timeout": 600}
        self.start(lambda request: long_reply, speed=1000, **settings)
        self.assertFinishes(*GPT_OSS_ALONE)
        self.assertLessEqual(max(self.times_billed().values()), 3)

    def test_the_in_flight_402_and_one_models_rate_limit_slow_a_run_without_stopping_it(self):
        self.proofs(*range(40))
        for status, limit in (
            (402, {"in_flight_budget": 0.15}),
            (429, {"model_limits": {GEMMA: 3}}),
        ):
            with self.subTest(status):
                self.start(speed=1000, **limit)
                self.assertFinishes(out=str(status))
                self.assertEqual(list(self.times_billed().values()), [1] * 120)


class Budget(OpenRouterCase):
    def test_errors_in_streams_use_none_of_the_budget(self):
        self.proofs(*range(60))
        failed = set()

        def fails_once(request):
            is_first = request.name not in failed and int(request.name or 1) % 2 == 0
            failed.add(request.name)
            return Generation(error={"code": 502, "message": "Lost"} if is_first else None)

        self.start(fails_once, speed=10_000)
        self.assertFinishes(*GPT_OSS_ALONE, "--budget", 0.2)

    def test_the_real_bill_passes_the_budget_by_at_most_one_call(self):
        self.proofs(*range(100))
        for byok in (False, True):
            with self.subTest(byok=byok):
                self.start(lambda _: Generation(completion_tokens=30_000), 100_000, byok=byok)
                result = self.call(*GPT_OSS_ALONE, "--budget", 0.3, out=f"byok-{byok}")
                self.assertIn("--budget", result.err)
                most_expensive = max(call.cost for call in self.server.calls.values())
                self.assertLessEqual(self.server.bill, 0.3 + most_expensive)
                self.assertGreater(self.server.bill, 0.85 * 0.3)

    def test_a_run_that_was_killed_with_many_calls_in_flight_finishes_on_resuming(self):
        self.write("proofs.jsonl", proofs(100))
        for behind_proxy in (False, True):
            with self.subTest(behind_proxy=behind_proxy):
                self.check_kill_and_resume(behind_proxy)

    def check_kill_and_resume(self, behind_proxy):
        def script(request):
            if len(self.server.calls) >= 5:  # From now on, calls last until the kill.
                self.server.speed = 0.001
            return replay(request)

        self.start(script, speed=10_000, behind_proxy=behind_proxy)
        out = f"proxy-{behind_proxy}"
        budget = 2 if behind_proxy else 1  # With no listed price, each call reserves more.
        options = (*GPT_OSS_ALONE, "--budget", budget)
        with spawn(*self.call_args(*options, out=out)) as process:
            deadline = time.monotonic() + 60
            while self.server.in_flight[GPT_OSS] < 20 and time.monotonic() < deadline:
                time.sleep(0.01)
            process.kill()
        self.assertGreaterEqual(self.server.in_flight[GPT_OSS], 20)
        self.server.script = replay
        self.server.speed = 10_000
        self.assertFinishes(*options, out=out)
        self.assertLessEqual(self.server.bill, 1)


class Failures(OpenRouterCase):
    def test_an_unreachable_service_stops_the_run_without_any_retry(self):
        self.proofs(*range(5))
        self.start()
        self.server.close()
        with mock.patch("judge_lib.run.clock.later") as later:
            result = run(*self.call_args())
        self.assertEqual((result.status, later.call_count), (1, 0))
        self.assertIn("cannot reach", result.err)

    def test_one_providers_400_in_mid_stream_is_retried(self):
        self.proofs("p")
        outcomes = [Generation(), Generation(error={"code": 400, "message": "Bad request"})]
        self.start(lambda request: outcomes.pop())
        self.assertFinishes(*GPT_OSS_ALONE)

    def test_a_gateway_that_drops_long_calls_makes_the_reward_raise(self):
        def script(request):
            is_long = request.name == "long" and not request.is_health_check
            return Generation(completion_tokens=30_000 if is_long else 100)

        self.start(script, speed=3000, gateway_timeout=300)
        judge = Judge("gpt-oss-120b", base_url=self.server.url, api="openrouter")
        batch = {"completions": ["[[short]]", "[[long]]"]}
        batch |= {"problem": ["P", "P"], "reference": ["R", "R"]}
        with self.server.sharing_its_clock(), Grader(judge) as grader:
            self.assertRaisesRegex(GradingError, "connection", grader.reward, **batch)
        self.assertLessEqual(self.times_billed()[GPT_OSS, "long"], 3)


class DeepSeekThinking(OpenRouterCase):
    def reasoning_sent(self):
        return [r.body.get("reasoning") for r in self.server.requests if r.model == DEEPSEEK]

    def test_it_is_requested_for_the_users_own_proofs(self):
        self.proofs("p")
        self.start()
        self.assertFinishes()
        self.assertEqual(self.reasoning_sent(), [{"enabled": True}])

    def test_it_is_not_requested_in_the_papers_experiment(self):
        header = "Grading ID,Problem ID,Problem,Solution,Response,Points\n"
        content = f"{header}GB-0001,PB-Basic-001,P,R,C,7\n".encode()
        pinned = {"gradingbench.csv": download.git_hash(content)}
        source = download.GRADINGBENCH._replace(base_url=f"{self.serve().url}/", files=pinned)
        self.patch(mock.patch.object(download, "GRADINGBENCH", source))
        self.write(download.cache_folder() / source.folder / "gradingbench.csv", content)
        self.start()
        server = ("--base-url", self.server.url, "--api", "openrouter")
        result = run("call", *server, "--prompt", "default", "--sample", "all")
        self.assertEqual(result.status, 0, result.err)
        self.assertEqual(self.reasoning_sent(), [None])

    def test_answers_that_were_stored_without_it_are_not_paid_for_again(self):
        self.proofs("old")
        self.start()
        self.assertFinishes("--model", "deepseek-v4-flash", "--extra-body", '{"reasoning": null}')
        self.proofs("old", "new")
        self.assertFinishes("--model", "deepseek-v4-flash")
        self.assertEqual(self.reasoning_sent(), [None, {"enabled": True}])
