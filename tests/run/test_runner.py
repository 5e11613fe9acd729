"""Servers that misbehave, are slow, or are not what they seem."""

import itertools
import json
import sys
import threading
import unittest
from functools import partial

from judge_lib.run.servers import ServerQueue
from tests.support import Case, completion, error, proof, read_lines, scored, spawn


def first(*answers):
    """A script that gives these answers, and a 7 from then on."""
    left = list(answers)
    return lambda request: left.pop(0) if left else scored(7)


class Retries(Case):
    def setUp(self):
        super().setUp()
        self.proofs("p")

    def test_failures_are_not_scores_and_only_they_are_called_again(self):
        self.proofs("good", "error", "null")
        broken = {"error": {"error": {"code": 502}}, "null": completion(None, cost=0.01)}
        server = self.serve(lambda request: broken.get(request.name, scored(7, cost=0.01)))
        ran = self.call()
        self.assertEqual((ran.status, [row["score"] for row in self.calls()]), (1, ["7", "", ""]))
        self.assertIn("1 done, 2 failed", ran.err)
        self.assertEqual(server.names(), ["error"] * 5 + ["good"] + ["null"] * 3)
        broken.clear()
        server.requests.clear()
        self.assertEqual((self.call().status, server.names()), (0, ["error", "null"]))
        self.assertEqual([row["cost_usd"] for row in self.calls()], ["0.01", "0.01", "0.04"])

    def test_passing_faults_are_tried_again(self):
        partial = completion("<points>0 out of 7</points>", "error")
        for number, fault in enumerate(
            (
                *(error(status) for status in (408, 500, 503)),
                (524, b"<html>down</html>", {}),
                (200, b"\n\n", {}),
                (200, b"[" * 100_000, {}),
                (200, b'{"choices": [', {"Content-Length": 99}),
                (200, {"choices": [3], "usage": 4}, {}),
                lambda handler: None,
                partial,
                error(402, metadata={"limit_source": "openrouter_in_flight_budget"}),
            )
        ):
            server = self.serve(first(fault))
            self.call(out=number)
            self.assertEqual(
                (self.decisions(number), len(server.requests)), ({"p": "pass"}, 2), fault
            )

    def test_a_loading_server_is_waited_for(self):
        self.serve(first(*[error(503, "Loading model")] * 15))
        self.assertEqual(self.call().status, 0)
        self.assertGreater(sum(self.slept), 200)

    def test_retry_after_is_honoured_and_nonsense_gets_the_usual_back_off(self):
        self.serve(
            first(
                error(429, headers={"Retry-After": 2}), error(429, headers={"Retry-After": "soon"})
            )
        )
        self.assertEqual(self.call().status, 0)
        self.assertTrue(2 + 1 <= sum(self.slept) <= 2.25 + 1.5 + 0.1, self.slept)

    def test_workers_ease_off_until_a_limited_server_copes(self):
        self.proofs(*range(40))
        slots = threading.Semaphore(2)

        def script(request):
            if not slots.acquire(blocking=False):
                return error(429)
            threading.Event().wait(0.004)
            slots.release()
            return scored(7)

        server = self.serve(script)
        self.assertEqual(self.call("--workers", 16).status, 0)
        self.assertLess(len(server.requests), 40 + 60)

    def test_faults_of_the_account_stop_after_one_health_check_and_resumably(self):
        self.proofs(*range(5))
        for number, fault in enumerate(
            (
                error(401, "bad key"),
                error(402, "no credit"),
                error(404, "no such model"),
                error(429, "quota", type="insufficient_quota"),
                error(429, "tomorrow", {"Retry-After": 86400}),
                error(403, "budget", metadata={"limit_source": "key"}),
            )
        ):
            server = self.serve(lambda request, fault=fault: fault)
            ran = self.call("--workers", 1, out=number)
            self.assertEqual((ran.status, len(server.requests), self.slept), (1, 2, []))
            self.assertIn(fault[1]["error"]["message"], ran.err)
            self.serve()
            self.assertEqual(self.call(out=number).status, 0)

    def test_a_server_that_fails_everything_stops_the_run_early(self):
        self.proofs(*range(300))
        for number, fault in enumerate(
            (error(400, "why"), error(500, "why"), error(429, "why"), completion("7"))
        ):
            server = self.serve(lambda request, fault=fault: fault)
            ran = self.call("--workers", 2, out=number)
            self.assertEqual(ran.status, 1)
            self.assertRegex(ran.err, "Stopped: .*(why|no <points> tag)")
            self.assertLess(len(server.requests), 80)

    def test_a_server_that_is_down_stops_the_run_at_once(self):
        self.serve().close()
        for api in ("openai", "openrouter"):
            ran = self.call("--api", api, out=api)
            self.assertEqual((ran.status, self.slept), (1, []))
            self.assertIn("Start the server", ran.err)

    def test_a_rate_limit_is_reported_once_even_without_a_terminal(self):
        self.serve(first(error(429), error(429)))
        self.assertEqual(self.call().err.count("m is slowed by the rate limit."), 1)

    def test_problems_that_are_too_long_for_the_judge_do_not_hold_up_the_rest(self):
        long = [proof(n, reference=f"{n} too long " * 50) for n in range(40)]
        self.write("proofs.jsonl", [*long, *map(proof, range(40, 50))])
        self.serve(lambda request: error(400) if "too long" in request.prompt else scored(7))
        self.assertIn("10 done, 40 failed", self.call("--workers", 1).err)

    def test_one_providers_error_is_tried_again_unless_the_key_is_the_users_own(self):
        for status, is_byok, calls in ((402, False, 2), (404, False, 2), (402, True, 1)):
            provider = {"provider_name": "Host", "is_byok": is_byok}
            server = self.serve(first(error(status, "Provider returned error", metadata=provider)))
            self.call(out=f"{status}{is_byok}")
            self.assertEqual(len(server.requests), calls)

    def test_a_request_over_a_limit_on_tokens_a_minute_names_the_fix_at_once(self):
        said = "Request too large on tokens per minute (TPM): Limit 8000, Requested 34000"
        self.serve(lambda request: error(413, said, code="rate_limit_exceeded"))
        self.assertIn("--max-tokens", self.call().err)
        self.assertEqual(self.slept, [])

    def test_endless_blank_lines_end_at_the_time_out_and_stay_charged(self):
        def drip(handler):
            handler.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
            while not threading.Event().wait(0.01):
                handler.wfile.write(b"\n")

        server = self.serve(lambda request: drip)
        self.assertIn("within 0.05 seconds", self.call("--timeout", 0.05, "--price", "0,100").err)
        charges = [
            (r["cost"], r["charged"]) for r in read_lines("run/calls.jsonl") if r["type"] == "call"
        ]
        self.assertEqual((charges, len(server.requests)), ([(None, 3.2768)] * 2, 2))

    def test_a_reply_past_the_limit(self):
        self.serve(lambda request: (200, b" ", {"Content-Length": 17 << 20}))
        self.assertIn("limit of 16 MB", self.call().err)

    def test_a_prompt_that_the_server_truncated_is_unscored(self):
        self.write("proofs.jsonl", [proof("p", candidate="Let x be the next point. " * 1300)])
        self.serve(lambda request: scored(7, prompt_tokens=2050))
        self.assertIn("truncated the prompt", self.call().err)
        self.assertEqual(self.decisions(), {"p": "undecided"})


class FewSlots(Case):
    def serve_slots(self, slots, seconds, about=None):
        """A server that works on so many calls at once, and keeps the rest waiting in silence."""
        free, self.most_at_once = threading.Semaphore(slots), 0
        in_flight = []

        def script(request):
            in_flight.append(request)
            self.most_at_once = max(self.most_at_once, len(in_flight))
            with free:
                threading.Event().wait(seconds)
            in_flight.pop()
            return scored(7)

        return self.serve(script, about)

    def test_time_in_the_queue_of_ones_own_server_does_not_count(self):
        self.proofs(*range(60))
        server = self.serve_slots(1, 0.05)
        self.assertEqual(self.call("--timeout", 1.5, "--workers", 60).status, 0)
        self.assertEqual(len(server.requests), 60)

    def test_an_engine_that_tells_its_slots_gets_one_call_more(self):
        self.proofs(*range(20))
        listed = {"data": [{"id": "m", "owned_by": "llamacpp"}]}
        self.serve_slots(2, 0.01, {"/v1/models": listed, "/props": {"total_slots": 2}})
        self.assertEqual(self.call().status, 0)
        self.assertLessEqual(self.most_at_once, 3)

    def test_by_default_the_concurrency_grows_past_256_after_the_first_answers(self):
        self.proofs(*range(400))
        all_sent, arrivals = threading.Event(), itertools.count(1)

        def script(request):
            arrival = next(arrivals)
            if arrival == 5 + 300:
                all_sent.set()
            return scored(7 if arrival <= 5 or all_sent.wait(20) else 0)

        self.serve(script)
        self.call()
        self.assertEqual(set(self.decisions().values()), {"pass"})

    def test_a_call_that_hangs_is_not_taken_for_queued_for_ever(self):
        queue = ServerQueue(max_concurrency=4, is_self_hosted=True)
        hung, queued_until = queue.enter(), []
        for _ in range(6):
            queue.on_first_output(queue.enter())
            queue.on_output()
            queued_until.append(queue.queued_until(hung))
        self.assertGreater(queued_until[0], 0)
        self.assertEqual(queued_until[2:], [queued_until[2]] * 4)

    @unittest.skipUnless(sys.platform == "linux", "needs resource limits")
    def test_workers_fit_the_limits_of_the_process(self):
        import resource

        self.proofs(*range(100))
        for limit, size in ((resource.RLIMIT_NOFILE, 64), (resource.RLIMIT_AS, 512 << 20)):
            server = self.serve_slots(256, 0.01)
            words = self.call_args("--workers", 256, out=limit)
            process = spawn(*words, preexec_fn=partial(resource.setrlimit, limit, (size, size)))
            _, err = process.communicate(timeout=60)
            self.assertEqual((process.returncode, len(server.requests)), (0, 100), err)
            self.assertIn("room for only", err)

    @unittest.skipUnless(sys.platform == "linux", "needs resource limits")
    def test_a_low_soft_limit_on_open_files_is_raised(self):
        import resource

        self.proofs(*range(100))
        together = threading.Barrier(100, timeout=30)
        self.serve(lambda request: scored(7 + 0 * together.wait()))
        limits = (64, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
        lower = partial(resource.setrlimit, resource.RLIMIT_NOFILE, limits)
        process = spawn(*self.call_args("--workers", 100), preexec_fn=lower)
        _, err = process.communicate(timeout=60)
        self.assertEqual((process.returncode, len(self.server.requests)), (0, 100), err)


class ServedModels(Case):
    def setUp(self):
        super().setUp()
        self.proofs(*range(20))

    def test_one_model_is_not_reported_as_the_default_panel(self):
        server = self.serve(lambda request: scored(0) | {"model": "smol"}, about={})
        ran = self.call("--panel", "all-three-pass")
        self.assertEqual((ran.status, len(server.requests)), (1, 1))
        self.assertIn("--model smol", ran.err)
        self.assertEqual(set(self.decisions().values()), {"undecided"})

    def test_nor_as_two_judges_of_any_name_even_after_a_resume(self):
        self.serve(lambda request: scored(7) | {"model": "smol"})
        for _ in range(2):
            self.assertIn("--model smol", self.call("--model", "a", "b", "--workers", 1).err)
        self.assertEqual(len({row["judge"] for row in self.calls() if row["score"]}), 1)

    def test_nor_as_two_sizes_of_one_family_or_from_two_ports(self):
        other = self.serve(lambda request: scored(7) | {"model": "smol"})
        self.serve(other.script)
        self.assertIn("--model smol", self.call("--model", "q:8b", "q:32b").err)
        members = ["a", {"model": "b", "base_url": other.url}]
        self.write("two.json", json.dumps({"rule": "all", "members": members}))
        self.assertIn("--model smol", self.call("--panel", "two.json", out="ports").err)

    def test_two_efforts_of_one_model_and_names_with_a_date_are_healthy(self):
        self.serve(lambda request: scored(7) | {"model": f"{request.model}-2026-04-01"})
        self.assertEqual(self.call("--model", "a@low", "a@high", "b").status, 0)

    def test_a_restarted_server_must_hold_the_same_model(self):
        for served, limit, status in (("/1/x.gguf", 1, 0), ("/2/x.gguf", 2, 0), ("y.gguf", 3, 1)):
            self.serve(lambda request, served=served: scored(7) | {"model": served})
            self.assertEqual(self.call("--limit", limit).status, status)
            self.assertEqual(len(self.server.requests), 1)
