"""The bill passes the limit by one call at most."""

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
from judge_lib.run.folder import RunFolder
from judge_lib.run.ledger import Ledger, ModelStats
from judge_lib.run.prices import worst_cost
from judge_lib.run.prompts import Template
from judge_lib.run.question import PanelMember, Question
from tests.support import LOCAL_ENGINE, SCORES, Case, completion, error, read_csv, scored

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

    def test_every_price_and_limit_that_is_known_counts_in_the_worst_case(self):
        def worst(model, server=None, bills=(), length=0):
            account = ModelStats()
            for bill in bills:
                account.add_cost(*bill)
            return worst_cost(model, server or ServerInfo(), account, length)

        priced = Model("m", price=(0, 10), max_tokens=1000)
        self.assertEqual(worst(priced), 0.01)
        for name in ("max_tokens", "max_completion_tokens"):
            self.assertEqual(worst(replace(priced, extra_body={name: 50_000})), 0.5)
        self.assertAlmostEqual(worst(priced, bills=[(0.01, 0, 100)]), 0.1)
        self.assertEqual(worst(priced, ServerInfo(highest_price=(0, 50))), 0.05)
        self.assertIsNone(worst(Model("m")))
        self.assertEqual(worst(Model("m"), ServerInfo(is_free=True)), 0)
        self.assertGreater(worst(Model("m"), ServerInfo(is_free=True), [(0.01, 0, 100)]), 3)
        gemini = Model("gemini-3.1-pro")
        self.assertAlmostEqual(worst(replace(gemini, max_tokens=65536)), 2 * worst(gemini))
        self.assertGreater(worst(gemini, length=400_000) - worst(gemini), 160_000 * 4 / 1e6)

    def test_a_cost_of_0_does_not_outweigh_the_users_price(self):
        self.serve(lambda request: scored(7, cost=0, prompt_tokens=1000, completion_tokens=9000))
        self.assertIn("cost $0.20", self.call("--price", "1,1").out)

    def test_a_free_refusal_is_not_charged(self):
        self.serve(lambda request: error(400) if request.name != "19" else scored(7, cost=0.01))
        self.call("--price", "0,1", "--limit", 3)
        self.assertNotIn("charged so far", self.call("--price", "0,1", "--dry-run").out)

    def test_a_proof_without_a_reference_is_under_the_same_budget(self):
        server = self.serve(lambda request: error(504))
        with Grader(Judge("m", base_url=server.url), budget=3) as grader:
            for number in range(20):
                grader.grade("P", None, str(number))
        self.assertEqual(len(server.requests), 3)

    def test_calls_whose_bills_cannot_be_asked_hold_half_of_what_is_left_at_most(self):
        for api, most in (("openai", 50), ("openrouter", 100)):
            member = PanelMember(
                Model("m", api=api, price=(0, 1), max_tokens=50_000), Template("{problem}")
            )
            question = Question(member, "a", {"problem": ""}, lambda *_: 7)
            money, under_way = budget.Budget(5, Ledger()), 0
            money.meet(member, ServerInfo())
            while money.allows(question, 0.05):
                money.enter(question, 0.05)
                under_way += 1
            self.assertAlmostEqual(under_way, most, delta=1)

    def test_a_server_that_reports_0_is_told_how_to_go_faster(self):
        self.serve(lambda request: scored(7, cost=0))
        self.assertEqual(self.call().err.count("price of 0,0"), 1)

    def test_the_router_is_asked_what_lost_calls_have_cost(self):
        numbers, billed = itertools.count(), {}

        def script(request):
            if not request.body:
                cost = billed.get(request.path.partition("/generation?id=")[2])
                return error(404) if cost is None else {"data": {"total_cost": cost}}
            receipt = {"X-Generation-Id": f"gen-{next(numbers)}"}
            return 200, scored(7, cost=0.001) if billed else b"\n", receipt

        server = self.serve(script)
        words = ("--api", "openrouter", "--price", "0,10", "--budget", 2)
        self.assertIn("held for calls whose cost never arrived", self.call(*words).err)
        billed.update({f"gen-{number}": 0.01 for number in range(next(numbers))})
        total = f"cost ${0.01 * len(billed) + 0.02:.4f}. Results"
        self.assertIn(total, self.call(*words).out)
        server.requests.clear()
        self.assertIn(total, self.call(*words).out)
        self.assertEqual(server.requests, [])
        folder = RunFolder(Path("run"))
        folder.load({})
        self.assertEqual((folder.ledger.lost, round(folder.ledger.held, 9)), ({}, 0))

    def test_it_is_asked_within_a_run_too(self):
        numbers = itertools.count()

        def script(request):
            if not request.body:
                return {"data": {"total_cost": 0.01}}
            number = next(numbers)
            body = b"\n" if number % 2 else scored(7, cost=0.01)
            return 200, body, {"X-Generation-Id": f"gen-{number}"}

        self.serve(script)
        words = ("--api", "openrouter", "--price", "0,10", "--budget", 2, "--workers", 1)
        self.assertEqual(self.call(*words).status, 0)

    def test_a_resume_remembers_what_was_spent(self):
        server = self.serve(lambda request: scored(7, cost=0.25))
        self.call("--budget", 1, "--limit", 3)
        self.proofs("x", "y")
        self.assertRejected(self.call("--budget", 1), "about $1.25 in all")
        self.assertEqual(len(server.requests), 3)

    def test_replies_that_cost_nothing_do_not_open_the_gate(self):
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
        self.assertIn("$3.9322 held for calls whose cost never arrived", ran.err)

    def test_lost_probes_are_charged_a_dollar_each_until_the_cost_is_known(self):
        server = self.serve(lambda request: error(504))
        for _ in range(2):
            self.assertIn("$3.0000 held", self.call("--budget", 3).err)
        self.assertEqual(len(server.requests), 3)
        server.script = lambda request: scored(7, cost=0.8, completion_tokens=32768)
        self.assertIn("$0.8000 spent and $2.49", self.call("--budget", 3.5).err)
        self.assertEqual(len(server.requests), 3 + 1)


def recorded(name):
    """A run's calls that have a cost, as replies."""
    [file] = SCORES.glob(f"runs/{name}.csv")
    counts = ("prompt_tokens", "completion_tokens")
    return [
        Reply("A", cost=float(row["cost_usd"]), **{n: float(row[n]) for n in counts if row[n]})
        for row in read_csv(file)
        if row["cost_usd"]
    ]


def spend(limit, calls):
    """Play (model, reply) pairs through 256 workers, the cheapest in flight always ending first.

    Returns the bill, and how many calls were sent.
    """
    members = {model: PanelMember(model, Template("{candidate}")) for model, _ in calls}
    ledger, under_way = Ledger(), []
    money = budget.Budget(limit, ledger)
    for member in members.values():
        money.meet(member, ServerInfo())

    def end_one():
        _, _, reply, question, reserved = heapq.heappop(under_way)
        ledger.record(question, Attempt.of(question, reply, reserved), 0)
        money.leave(reserved)

    try:
        for number, (model, reply) in enumerate(calls):
            question = Question(members[model], str(number), {"candidate": TEXT}, lambda *_: 7)
            while True:
                reserved = money.reservation(question)
                if len(under_way) < 256 and money.allows(question, reserved):
                    break
                end_one()
            money.enter(question, reserved)
            heapq.heappush(under_way, (reply.cost, number, reply, question, reserved))
    except budget.OverBudget:
        pass
    while under_way:
        end_one()
    return ledger.billed, ledger.calls


class RecordedCosts(Case):
    def test_in_any_order_the_bill_passes_the_limit_by_one_call_at_most(self):
        for preset, about in PRESETS.items():
            for run in ("orig", "rep1") if preset != "gemini-3.1-pro" else ("orig",):
                rising = sorted(recorded(f"{preset}_{about.effort}_{run}"), key=lambda r: r.cost)
                dearest = rising[-1].cost
                orders = [rising[:cheap] + rising[:cheap:-1] for cheap in (0, 1, 6, 40)]
                orders.append(random.Random(1).sample(rising, len(rising)))
                local = Model(preset, base_url="http://localhost/v1")
                for model in (Model(preset), Model("unknown"), local):
                    for order in orders:
                        for limit in (dearest * 2, dearest * 6, dearest * 20):
                            bill, _ = spend(limit, [(model, reply) for reply in order[:150]])
                            self.assertLessEqual(bill, limit + dearest, (model, run, limit))

    def test_a_proxy_that_falls_back_on_a_model_30_times_dearer_keeps_within_it(self):
        tokens = {"prompt_tokens": 4000, "completion_tokens": 5000}
        replies = [Reply("A", cost=cost, **tokens) for cost in [0.002] * 40 + [0.06] * 400]
        bill, _ = spend(5, [(Model("unknown"), reply) for reply in replies])
        self.assertLessEqual(bill, 5.06)

    def test_the_default_panel_on_1000_proofs_ends_within_5_dollars(self):
        trio = ("gpt-oss-120b", "deepseek-v4-flash", "gemma-4-31b")
        runs = [read_csv(SCORES / f"runs/{n}_{PRESETS[n].effort}_orig.csv") for n in trio]
        models, calls = list(map(Model, trio)), []
        for rows in zip(*runs, strict=True):
            for model, row in zip(models, rows, strict=True):
                calls.append((model, Reply("A", cost=float(row["cost_usd"] or 0))))
                if int(row["score"]) < 6:
                    break
        bill, sent = spend(5, calls)
        self.assertEqual((round(bill, 2), sent), (4.51, 1734))
