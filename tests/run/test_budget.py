"""The bill exceeds the budget by one call at most, and no run stops for unspent money."""

import heapq
import itertools
import random
import threading
from dataclasses import replace
from pathlib import Path
from unittest import mock

from judge_lib import Grader, Judge
from judge_lib.client.discovery import ServerInfo
from judge_lib.client.model import Model
from judge_lib.client.reply import Reply
from judge_lib.presets import PRESETS
from judge_lib.run import budget
from judge_lib.run.attempt import Attempt
from judge_lib.run.ledger import Bill, Ledger, ModelStats
from judge_lib.run.prices import WorstCase
from judge_lib.run.prompts import Template
from judge_lib.run.question import PanelMember, Question
from tests.support import LOCAL_ENGINE, SCORES, Case, completion, error, read_csv, run, scored

TEXT = "x" * 11_000


class Budget(Case):
    """The server does not say what it is, unless a test has it do so."""

    def serve(self, script=lambda request: scored(7), about=None):
        return super().serve(script, about or {})

    def setUp(self):
        super().setUp()
        self.proofs(*range(20))

    def test_a_run_estimated_above_the_budget_does_not_start(self):
        self.serve()
        self.assertRejected(self.call("--price", "0,100"), "$16.00", "--budget 19.2")
        self.assertEqual((self.server.requests, Path("run").exists()), ([], False))

    def test_it_holds_across_workers_and_resumes(self):
        server = self.serve(lambda request: scored(7, cost=0.25))
        ran = self.call("--budget", 1.1)
        self.assertEqual((ran.status, len(server.requests)), (1, 4))
        self.assertIn("Raise --budget", ran.err)
        self.assertRejected(self.call("--budget", 1.1), "about $5.00 in all")
        self.assertEqual((self.call().status, len(server.requests)), (0, 20))

    def test_replies_that_run_to_the_token_limit_exceed_it_by_one_call_at_most(self):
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
        self.assertGreaterEqual(waited[1], 2.9)

    def test_a_cost_that_never_arrives_stays_charged(self):
        server = self.serve(lambda request: completion("no tag"))
        self.assertIn("budget", self.call("--price", "0,10", "--budget", 2).err)
        self.assertEqual(len(server.requests), 6)  # each may have cost 33 cents

    def test_a_price_turns_tokens_into_an_estimated_cost(self):
        self.serve(lambda request: scored(7, prompt_tokens=1000, completion_tokens=500))
        self.call("--price", "1,4")
        self.assertEqual(
            {(r["cost_usd"], r["cost_basis"]) for r in self.calls()}, {("0.003", "estimated")}
        )

    def test_a_server_that_is_no_engine_must_report_costs_or_be_given_a_price(self):
        server = self.serve()
        for words in ((), ("--budget", 5)):
            ran = self.call(*words)
            self.assertEqual((ran.status, len(server.requests)), (2, 1))
            self.assertIn("give --price IN,OUT", ran.err)
        self.assertEqual(self.call("--budget", "none", "--limit", 2).status, 0)
        self.assertEqual(self.call("--price", "0,0").status, 0)

    def test_an_engine_is_free_under_any_budget_but_only_on_loopback(self):
        self.serve(about=LOCAL_ENGINE)
        ran = self.call("--budget", 0.01)
        self.assertEqual((ran.status, ran.err.count("and so is free")), (0, 1))
        self.patch(mock.patch.object(Model, "on_loopback", False))
        self.assertIn("give --price IN,OUT", self.call(out="remote").err)

    def test_a_cost_of_0_does_not_outweigh_the_users_price(self):
        self.serve(lambda request: scored(7, cost=0, prompt_tokens=1000, completion_tokens=9000))
        self.assertIn("cost $0.20", self.call("--price", "1,1").out)

    def test_a_rejected_request_is_not_charged(self):
        self.serve(lambda request: error(400) if request.name != "19" else scored(7, cost=0.01))
        self.call("--price", "0,1", "--limit", 3)
        self.assertNotIn("charged so far", self.call("--price", "0,1", "--dry-run").out)

    def test_a_proof_without_a_reference_is_under_the_same_budget(self):
        server = self.serve(lambda request: error(504))
        with Grader(Judge("m", base_url=server.url), budget=3) as grader:
            for number in range(20):
                grader.grade("P", None, str(number))
        self.assertEqual(len(server.requests), 3)

    def test_a_server_that_reports_0_is_told_how_to_go_faster(self):
        self.serve(lambda request: scored(7, cost=0))
        self.assertEqual(self.call().err.count("price of 0,0"), 1)

    def test_a_lost_call_is_charged_what_it_probably_cost(self):
        """The other call costs 1 cent, and the worst case is 33."""
        output = b'data: {"choices": [{"delta": {"content": "So"}}]}\n\n'
        stream_error = b'data: {"error": {"code": 502, "message": "Gone"}}\n\n'
        for name, (failure, charged) in {
            "an error status": (error(502), "$0.0100"),
            "a reset": (lambda handler: None, "$0.0100"),
            "an error in the stream": ((200, output + stream_error, {}), "$0.0100"),
            "a dropped stream": ((200, output, {}), "$0.0200"),
            **{status: (error(status), "$0.34") for status in (408, 504, 524)},
        }.items():
            replies = [scored(7, cost=0.01), failure]
            self.serve(lambda request, replies=replies: replies.pop())
            args = ("--price", "0,10", "--limit", 1)
            self.call(*args, out=name)
            plan = self.call(*args, "--dry-run", out=name).out
            self.assertIn(f"{charged} charged so far", plan, name)

    def test_a_preset_takes_its_price_from_the_first_bill(self):
        lengths = iter([300] + [32_000] * 30)

        def script(request):
            tokens = next(lengths)
            threading.Event().wait(0.02)
            return completion("A proof.", cost=tokens * 25e-6, completion_tokens=tokens)

        server = self.serve(script)
        problems = [{"id": n, "problem": f"P{n}", "reference": "R"} for n in range(30)]
        args = ("--problems", self.write("problems.jsonl", problems), "--samples", 1)
        run("solve", "--model", "gpt-oss-120b", *args, "--base-url", server.url)
        self.assertIn(len(server.requests) - 1, (6, 7))  # of 80 cents each

    def test_a_resume_remembers_what_was_spent(self):
        server = self.serve(lambda request: scored(7, cost=0.25))
        self.call("--budget", 1, "--limit", 3)
        self.proofs("x", "y")
        self.assertRejected(self.call("--budget", 1), "about $1.25 in all")
        self.assertEqual(len(server.requests), 3)

    def test_replies_that_cost_nothing_do_not_raise_the_concurrency(self):
        self.proofs(*range(60))
        for number, (first_costs, words) in enumerate((([0], ()), ([0] * 9, ("--budget", 5)))):
            costs = iter(first_costs + [0.8] * 60)

            def script(request, costs=costs):
                cost = next(costs)
                threading.Event().wait(0.02 if cost else 0)
                return scored(7, cost=cost, completion_tokens=32000)

            self.serve(script)
            self.call(*words, out=number)
            bill = sum(float(row["cost_usd"] or 0) for row in self.calls(str(number)))
            self.assertTrue(2 < bill <= 5.8, bill)

    def test_thinking_outside_the_completion_tokens_is_billed(self):
        self.serve(
            lambda r: scored(7, prompt_tokens=500, completion_tokens=100, total_tokens=10600)
        )
        self.call("--price", "2,12", "--limit", 1)
        self.assertEqual(self.calls()[0]["cost_usd"], "0.1222")

    def test_a_gateways_time_out_is_tried_twice_and_charged(self):
        server = self.serve(lambda request: error(504))
        ran = self.call("--price", "0,20", "--budget", 3.5, "--workers", 1)
        self.assertEqual([request.name for request in server.requests], list("001122"))
        self.assertIn("$3.9322 estimated for calls whose cost never arrived", ran.err)

    def test_lost_probes_are_charged_a_dollar_each_until_a_later_probe_shows_the_price(self):
        server = self.serve(lambda request: error(504))
        self.assertIn("$2.0000 estimated", self.call("--budget", 2).err)
        self.assertIn("$3.0000 estimated", self.call("--budget", 2).err)
        self.assertEqual(len(server.requests), 3)
        server.script = lambda request: scored(7, cost=0.001, completion_tokens=5000)
        self.assertEqual(self.call("--budget", 2).status, 0)

    def test_without_a_price_list_a_cheap_first_provider_does_not_raise_the_concurrency(self):
        bills = iter([(300, 4e-6)] + [(30_000, 24e-6)] * 20)

        def script(request):
            tokens, price = next(bills)
            threading.Event().wait(0.05)
            return scored(7, cost=tokens * price, completion_tokens=tokens)

        server = self.serve(script)
        self.call()
        self.assertIn(len(server.requests) - 1, (6, 7))  # of 72 cents each


class BillLookups(Case):
    skips_waits = False

    def test_a_resume_that_seems_out_of_money_goes_on_with_the_real_bills(self):
        self.proofs(*range(20))
        numbers, bills = itertools.count(), {}

        def script(request):
            if not request.body:
                threading.Event().wait(0.2)  # The run is ready to stop before the bills arrive.
                cost = bills.get(request.path.partition("/generation?id=")[2])
                return error(404) if cost is None else {"data": {"total_cost": cost}}
            headers = {"X-Generation-Id": f"gen-{next(numbers)}"}
            return 200, scored(7, cost=0.001) if bills else scored(7), headers

        server = self.serve(script, about={})
        args = ("--api", "openrouter", "--price", "0,10", "--budget", 1.95)
        self.assertIn("estimated for calls whose cost never arrived", self.call(*args).err)
        self.assertTrue(all(request.body for request in server.requests))  # none in mid-run
        bills.update({f"gen-{number}": 0.01 for number in range(next(numbers))})
        total = f"cost ${0.01 * len(bills) + 0.001 * (20 - len(bills)):.4f}."
        self.assertIn(total, self.call(*args).out)
        server.requests.clear()
        self.assertIn(total, self.call(*args).out)
        self.assertEqual(server.requests, [])


class WorstCases(Case):
    def worst(self, model, server=None, bills=(), provider=""):
        stats = ModelStats(bills=[Bill(*bill) for bill in bills])
        return WorstCase(model, server or ServerInfo(), stats).cost(0, provider)

    def test_every_known_price_and_token_limit_counts(self):
        priced = Model("m", price=(0, 10), max_tokens=1000)
        self.assertEqual(self.worst(priced), 0.01)
        for name in ("max_tokens", "max_completion_tokens"):
            self.assertEqual(self.worst(replace(priced, extra_body={name: 50_000})), 0.5)
        self.assertAlmostEqual(self.worst(priced, bills=[(0.01, 0, 100)]), 0.1)
        self.assertEqual(self.worst(priced, ServerInfo(highest_price=(0, 50))), 0.05)
        free = ServerInfo(is_free=True)
        self.assertEqual(self.worst(Model("m"), free), 0)
        self.assertGreater(self.worst(Model("m"), free, [(0.01, 0, 100)]), 3)
        for model in ("m", "gpt-oss-120b"):
            self.assertIsNone(self.worst(Model(model)))

    def test_a_listed_provider_has_its_own_price_until_its_bill_shows_more(self):
        model = Model("m", max_tokens=1000)
        server = ServerInfo(highest_price=(9, 9), provider_prices={"A": (1, 1), "B": (9, 9)})
        as_listed = [(0.00101, 1000, 10, "A"), (0.009, 0, 1000, "B")]
        self.assertAlmostEqual(self.worst(model, server, as_listed, "A"), 0.00101)
        self.assertAlmostEqual(self.worst(model, server, [(0.0005, 0, 100, "A")], "A"), 0.005)
        for provider in ("", "unlisted"):
            self.assertAlmostEqual(self.worst(model, server, provider=provider), 0.009)


def recorded(name):
    """A run's calls that have a cost, as replies."""
    [file] = SCORES.glob(f"runs/{name}.csv")
    counts = ("prompt_tokens", "completion_tokens")
    return [
        Reply("A", cost=float(row["cost_usd"]), **{n: float(row[n]) for n in counts if row[n]})
        for row in read_csv(file)
        if row["cost_usd"]
    ]


def bill_under(limit, replies):
    """The cost of these replies, with no listed price, if the cheapest always ends first."""
    member = PanelMember(Model("m"), Template("{candidate}"))
    ledger, in_flight = Ledger(), []
    spending = budget.Budget(limit, ledger)
    spending.set_prices(member, ServerInfo())

    def end_cheapest():
        _, _, reply, question, reserved = heapq.heappop(in_flight)
        ledger.record(question, Attempt.of(question, reply, reserved), 0)
        spending.release(reserved)

    for number, reply in enumerate(replies):
        question = Question(member, str(number), {"candidate": TEXT}, lambda *_: 7)
        while not spending.fits(question, reserved := spending.reservation(question)):
            if not in_flight:
                return ledger.billed
            end_cheapest()
        spending.reserve(question, reserved)
        heapq.heappush(in_flight, (reply.cost, number, reply, question, reserved))
    while in_flight:
        end_cheapest()
    return ledger.billed


class RecordedCosts(Case):
    def test_in_any_order_the_bill_exceeds_the_limit_by_one_call_at_most(self):
        for preset, about in PRESETS.items():
            for name in ("orig", "rep1") if preset != "gemini-3.1-pro" else ("orig",):
                rising = sorted(recorded(f"{preset}_{about.effort}_{name}"), key=lambda r: r.cost)
                highest = rising[-1].cost
                orders = [rising[:cheap] + rising[:cheap:-1] for cheap in (0, 1, 6, 40)]
                orders.append(random.Random(1).sample(rising, len(rising)))
                for order, calls in itertools.product(orders, (2, 6, 20)):
                    bill = bill_under(calls * highest, order[:150])
                    self.assertLessEqual(bill, (calls + 1) * highest, (preset, name))

    def test_a_proxy_that_falls_back_on_a_model_at_30_times_the_price_keeps_within_it(self):
        tokens = {"prompt_tokens": 4000, "completion_tokens": 5000}
        replies = [Reply("A", cost=cost, **tokens) for cost in [0.002] * 40 + [0.06] * 400]
        self.assertLessEqual(bill_under(5, replies), 5.06)
