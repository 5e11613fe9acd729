"""Servers that misbehave, and money."""

import os
import threading
from pathlib import Path
from unittest import mock

from judge_lib import Judge
from tests.support import Case, completion, error, proof, read_lines, scored


def first(*answers):
    """A script that gives these answers, and a 7 from then on."""
    left = list(answers)
    return lambda request: left.pop(0) if left else scored(7)


def everything_in(folder):
    return "".join(path.read_text() for path in Path(folder).rglob("*") if path.is_file())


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
        told, usual = self.slept
        self.assertTrue(2 <= told <= 2.25 and 1 <= usual <= 1.5, self.slept)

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

    def test_faults_of_the_account_stop_at_once_and_resumably(self):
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
            server = self.serve(first(fault))
            ran = self.call("--workers", 1, out=number)
            self.assertEqual((ran.status, len(server.requests), self.slept), (1, 1, []))
            self.assertIn(fault[1]["error"]["message"], ran.err)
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
            self.assertLess(len(server.requests), 70)

    def test_one_bad_proof_with_many_repeats_does_not_stop_the_run(self):
        self.proofs(*range(8))
        self.serve(lambda request: error(500) if request.name == "0" else scored(7))
        self.assertNotIn("Stopped", self.call("--repeats", 8, "--workers", 1).err)

    def test_a_server_that_starts_to_reject_everything_stops_a_resume_early(self):
        self.proofs(*range(300))
        server = self.serve(lambda request: scored(7) if request.name == "0" else error(403))
        self.call("--limit", 1)
        self.call("--workers", 1)
        self.assertEqual(len(server.requests), 1 + 16)

    def test_a_server_that_is_down(self):
        self.serve().close()
        ran = self.call()
        self.assertEqual((ran.status, self.slept), (1, []))
        self.assertIn("Start the server", ran.err)

    def test_proofs_that_are_always_refused_do_not_hold_up_the_rest(self):
        self.proofs(*range(60))
        self.serve(
            lambda r: (
                scored(7)
                if 20 <= int(r.name) < 30
                else error(500, "Context size has been exceeded.")
            )
        )
        self.call("--workers", 1)
        self.call("--workers", 1)
        self.assertEqual(list(self.decisions().values()).count("pass"), 10)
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
        self.assertEqual((charges, len(server.requests)), ([(None, 0.8)] * 2, 2))

    def test_a_reply_past_the_limit(self):
        self.serve(lambda request: (200, b" ", {"Content-Length": 17 << 20}))
        self.assertIn("limit of 16 MB", self.call().err)

    def test_a_prompt_that_the_server_cut_is_unscored(self):
        self.write("proofs.jsonl", [proof("p", candidate="Let x be the next point. " * 1300)])
        self.serve(lambda request: scored(7, prompt_tokens=2050))
        self.assertIn("truncated the prompt", self.call().err)
        self.assertEqual(self.decisions(), {"p": "undecided"})


class Keys(Case):
    def test_a_key_is_not_sent_on_printed_or_stored(self):
        self.proofs("p")
        os.environ.update(JUDGE_API_KEY="sk-very-secret\n", OPENROUTER_API_KEY="sk-or-secret")
        elsewhere = self.serve()
        os.environ["http_proxy"] = elsewhere.url
        for answer in (
            (302, b"", {"Location": f"{elsewhere.url}/chat/completions"}),
            error(401, "wrong key sk-very-secret"),
            completion("<points>7</points> sk-very-secret"),
        ):
            server = self.serve(lambda request, answer=answer: answer)
            ran = self.call()
            self.assertEqual(server.requests[0].headers["Authorization"], "Bearer sk-very-secret")
            self.assertNotIn("secret", ran.out + ran.err + everything_in("run"))
        self.assertEqual(elsewhere.requests, [])
        os.environ["JUDGE_API_KEY"] = "sk-very\nsecret"
        for ran in (self.call(), self.call("--base-url", "http://me:secret@127.0.0.1/v1")):
            self.assertRefused(ran, "JUDGE_API_KEY")
            self.assertNotIn("secret", ran.err)

    def test_a_stand_in_key_is_hidden_in_errors_and_left_in_replies(self):
        self.proofs("p")
        os.environ["JUDGE_API_KEY"] = "anything"
        self.serve(
            first(error(401, "anything is wrong"), completion("<points>7</points> anything"))
        )
        self.assertIn("[key] is wrong", self.call().err)
        self.call()
        self.assertIn("anything", read_lines("run/results.jsonl")[0]["votes"][0]["reasons"])


class Budget(Case):
    def setUp(self):
        super().setUp()
        self.proofs(*range(20))

    def test_a_run_estimated_above_the_budget_does_not_start(self):
        self.serve()
        self.assertRefused(self.call("--price", "0,100"), "$16.00", "--budget 19.2")
        self.assertEqual((self.server.requests, Path("run").exists()), ([], False))

    def test_it_holds_across_workers_and_resumes(self):
        server = self.serve(lambda request: scored(7, cost=0.25))
        ran = self.call("--budget", 1.1)
        self.assertEqual((ran.status, len(server.requests)), (1, 4))
        self.assertIn("Raise --budget", ran.err)
        self.assertRefused(self.call("--budget", 1.1), "about $5.00 in all")
        self.assertEqual((self.call().status, len(server.requests)), (0, 20))

    def test_replies_that_run_to_the_token_limit_pass_it_by_one_call_at_most(self):
        def script(request):
            threading.Event().wait(0.02)
            return scored(7, prompt_tokens=500, completion_tokens=32768)

        server = self.serve(script)
        self.assertEqual(self.call("--price", "0,25").status, 1)
        self.assertEqual(len(server.requests), 6)  # of 82 cents each

    def test_retry_after_holds_while_the_price_is_found(self):
        waited = []
        self.serve(
            lambda r: (
                waited.append(sum(self.slept))
                or (scored(7) if waited[1:] else error(429, headers={"Retry-After": 3}))
            )
        )
        self.call("--budget", 1)
        self.assertGreaterEqual(waited[1], 3)

    def test_a_cost_that_never_arrives_stays_charged(self):
        server = self.serve(lambda request: completion("no tag"))
        self.assertIn("budget", self.call("--price", "0,10", "--budget", 2).err)
        self.assertEqual(len(server.requests), 25)  # $2 at 8,000 tokens, or 8 cents, a call

    def test_a_price_turns_tokens_into_an_estimated_cost(self):
        self.serve(lambda request: scored(7, prompt_tokens=1000, completion_tokens=500))
        self.call("--price", "1,4")
        self.assertEqual(
            {(r["cost_usd"], r["cost_basis"]) for r in self.calls()}, {("0.003", "estimated")}
        )

    def test_a_remote_server_must_report_costs_or_be_given_a_price(self):
        self.patch(mock.patch.object(Judge, "on_loopback", False))
        server = self.serve()
        for _ in range(2):
            ran = self.call()
            self.assertEqual((ran.status, len(server.requests)), (2, 1))
            self.assertIn("give --price IN,OUT", ran.err)
        self.assertEqual(self.call("--budget", "none").status, 0)
        self.serve(lambda request: scored(7, cost=0.01))
        self.assertEqual(self.call(out="reported").status, 0)
