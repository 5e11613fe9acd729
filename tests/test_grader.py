"""The Python API."""

import asyncio
import json
import os
import pickle
import random
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from statistics import fmean
from types import SimpleNamespace
from unittest import mock

from judge_lib import Grader, GradingError, InputError, Judge, Panel, Vote, grade, grade_batch
from tests.support import Case, completion, error, proof, read_csv, read_lines, scored


def voting(votes):
    """Each proof's votes by the judges a, b and c, where ? is a reply with no score."""

    def script(request):
        vote = "7" if request.is_health_check else votes[request.name]["abc".index(request.model)]
        return completion("Hm.", cost=0.001) if vote == "?" else scored(vote, cost=0.001)

    return script


class Api(Case):
    def judge(self, model="m"):
        return Judge(model, base_url=self.server.url)

    def test_one_proof(self):
        self.serve(lambda request: scored(6, cost=0.5))
        result = grade("P", "R", "C", self.judge())
        self.assertEqual(
            (result.decision, result.passed, result.cost, result.mean_score), ("pass", True, 0.5, 6)
        )
        self.assertEqual(
            result.votes,
            (Vote("m", "default", "orig", 6, "<points>6 out of 7</points> Because.", "", 0.5),),
        )
        self.assertEqual(os.listdir(), [])

    def test_a_mean_needs_every_vote(self):
        self.serve(lambda request: scored(1 if "oss" in request.model else 7))
        for every_vote, expected in ((False, (1, None)), (True, (3, 5))):
            panel = Panel.preset("all-three-pass", base_url=self.server.url, every_vote=every_vote)
            result = grade("P", None, "C", panel)
            self.assertEqual((result.decision, result.cost), ("fail", None))
            self.assertEqual((len(result.votes), result.mean_score), expected)

    def test_a_bad_item_is_one_result_in_its_place(self):
        self.serve(
            lambda request: error(400, "too long") if request.name == "long" else scored(7, cost=9)
        )
        items = [
            proof("a"),
            None,
            proof("b", reference=""),
            proof("long"),
            proof("a", candidate=[]),
            proof("e", candidate=""),
            proof("a"),
        ]
        results = grade_batch(iter(items), self.judge())
        self.assertEqual([result.id for result in results], ["a", "1", "b", "long", "a", "e", "a"])
        self.assertEqual(
            [result.decision for result in results], ["pass", *["undecided"] * 4, "fail", "pass"]
        )
        for result, cause in zip(
            results[1:], ("mapping", "reference", "too long", "a list", "empty"), strict=False
        ):
            self.assertIn(cause, result.reason)

    def test_many_rejected_items_and_a_loops_own_fields_do_not_harm_the_rest(self):
        self.serve(lambda request: error(400) if request.name == "long" else scored(7))
        items = [proof("long", problem=str(n)) for n in range(20)] + [
            proof("a", id=("a", 1), points=42, solver={}, score=0.3)
        ]
        self.assertTrue(grade_batch(items, self.judge(), workers=1)[-1].passed)

    def test_a_wrong_key_is_every_results_reason_and_a_missing_one_raises(self):
        self.serve(lambda request: error(401, "who?"))
        results = grade_batch([proof("a"), proof("b")], self.judge(), workers=1)
        self.assertEqual([("who?" in r.reason, r.passed) for r in results], [(True, False)] * 2)
        with self.assertRaisesRegex(InputError, "OPENROUTER_API_KEY"):
            grade("P", "R", "C")

    def test_from_many_threads(self):
        self.serve(lambda request: scored(request.name))
        judge, scores = self.judge(), [0, 1, 6, 7] * 10
        with ThreadPoolExecutor(8) as pool:
            results = pool.map(lambda score: grade("P", "R", f"[[{score}]]", judge), scores)
        self.assertEqual([result.mean_score for result in results], scores)

    def test_time_outs_in_a_row_do_not_abandon_a_batch(self):
        self.serve(lambda request: error(504) if int(request.name or 99) < 40 else scored(7))
        for workers in (1, 32):
            results = grade_batch([proof(n) for n in range(200)], self.judge(), workers=workers)
            self.assertEqual([bool(result) for result in results], [False] * 40 + [True] * 160)

    def test_feedback_is_the_deciding_judges_and_a_result_is_true_only_for_a_pass(self):
        gap = completion("**<points>1 out of 7</points>** Step 2 is wrong.")
        self.serve(lambda request: gap if request.model == "b" else scored(7))
        result = grade("P", "R", "C", Panel([self.judge(name) for name in "abc"]))
        self.assertEqual((result.feedback, bool(result)), ("Step 2 is wrong.", False))
        saved = json.loads(result.to_json())
        self.assertEqual((saved["decision"], saved["votes"][1]["score"]), ("fail", 1))


class LongLived(Case):
    def setUp(self):
        super().setUp()
        self.serve(lambda request: scored(0 if request.name == "wrong" else 7, cost=0.001))

    def grader(self, models="abc", repeats=1, **settings):
        judges = [Judge(model, base_url=self.server.url) for model in models]
        grader = Grader(Panel(judges, repeats=repeats), **settings)
        self.addCleanup(grader.close)
        return grader

    def reward(self, grader, *names):
        texts = [f"[[{name}]]" for name in names]
        return grader.reward(
            prompts=["P"] * len(texts), completions=texts, reference=["R"] * len(texts)
        )

    def test_equal_proofs_share_their_calls_and_repeats_do_not(self):
        grader = self.grader()
        for _ in range(2):
            self.assertEqual(self.reward(grader, *["right"] * 8, "wrong"), [1.0] * 8 + [0.0])
        self.assertTrue(grader.grade("P", "R", "<think>Hm.</think>[[right]]"))
        self.assertEqual((len(self.server.requests), round(grader.spent, 6)), (3 + 1, 0.004))
        self.assertTrue(grader.grade("P", None, "[[right]]"))
        self.reward(self.grader("a", repeats=3), "right", "right")
        self.assertEqual(len(self.server.requests), 4 + 3 + 3)

    def test_a_proof_in_flight_is_waited_for_and_not_sent_again(self):
        self.server.script = lambda request: threading.Event().wait(0.05) or scored(7)
        grader = self.grader(budget=None)
        with ThreadPoolExecutor(8) as pool:
            results = list(pool.map(lambda _: grader.grade("P", "R", "C"), range(8)))
        self.assertEqual((all(results), len(self.server.requests)), (True, 3))

    def test_a_folder_outlasts_a_restart_and_is_a_run_folder_even_while_in_use(self):
        with self.grader(out="run") as grader:
            self.reward(grader, "right", "wrong")
            self.assertEqual(self.report("run")["systems"]["all-of-a+b+c"]["pass_rate"], 0.5)
            with self.assertRaisesRegex(InputError, "in use"):
                self.grader(out="run")
        self.serve()
        with self.grader(out="run") as grader:
            self.assertEqual(
                (self.reward(grader, "wrong", "right"), self.server.requests), ([0, 1], [])
            )
            self.assertAlmostEqual(grader.spent, 0.004)
        self.assertEqual([r["decision"] for r in read_lines("run/results.jsonl")], ["pass", "fail"])

    def test_the_budget_is_5_dollars_and_a_spent_one_raises(self):
        self.serve(lambda request: scored(7, cost=1), about={})
        grader = self.grader("a")
        with self.assertRaisesRegex(GradingError, "budget of .5 is reached"):
            self.reward(grader, *range(20))
        self.assertEqual(len(self.server.requests), 5)
        self.assertIn("budget", grader.grade("P", "R", "New.").reason)

    def test_a_proofs_own_fault_earns_0_and_is_not_paid_for_again(self):
        faults = {
            "long": error(400, "maximum context length"),
            "mute": completion("Hm.", cost=0.001),
        }
        self.server.script = lambda request: faults.get(request.name, scored(7, cost=0.001))
        grader = self.grader("a")
        for _ in range(2):
            self.assertEqual(self.reward(grader, "long", "mute", "right"), [0, 0, 1])
        self.assertEqual(self.server.names().count("mute"), 4)
        empty = grader.reward(["P"] * 2, ["", "x" * 3_000_000], reference=["R"] * 2)
        self.assertEqual(empty, [0, 0])

    def test_an_outage_of_one_member_raises_and_the_grader_recovers(self):
        healthy = self.server.script
        for fault in (error(500), error(504), error(402), error(400), completion(None)):
            self.server.script = lambda r, fault=fault: fault if r.model == "c" else healthy(r)
            grader = self.grader(budget=None)
            with self.assertRaises(GradingError):
                self.reward(grader, "wrong", "right")
            self.server.script = healthy
            self.assertEqual(self.reward(grader, "wrong", "right"), [0, 1])

    def test_no_failure_outlasts_a_restart(self):
        self.server.script = lambda r: completion("Hm.") if r.name == "odd" else scored(7)
        with self.grader("a", out="run") as grader:
            self.assertEqual(self.reward(grader, "odd"), [0])
        self.server.script = lambda request: scored(7)
        with self.grader("a", out="run") as grader:
            self.assertEqual(self.reward(grader, "odd"), [1])
        self.assertEqual(len(self.calls()), 1)

    def test_proofs_that_fail_together_share_their_health_checks_and_no_two_are_alike(self):
        self.server.script = lambda r: error(400) if r.name.isdigit() else scored(7)
        grader = self.grader("a")
        self.assertEqual(self.reward(grader, "right", *range(3)), [1, 0, 0, 0])
        health_checks = [request for request in self.server.requests if request.is_health_check]
        self.assertEqual([check.name for check in health_checks], ["right"] * 6)
        self.assertEqual(len({check.prompt for check in health_checks}), 6)

    def test_a_graded_reward_is_the_mean_of_the_votes_taken(self):
        votes = {"right": "776", "late": "71", "wrong": "0", "mute": "?77"}
        self.server.script, grader = voting(votes), self.grader()
        texts = [*(f"[[{name}]]" for name in votes), ""]
        given = {"prompts": ["P"] * 5, "completions": texts, "reference": ["R"] * 5}
        for reward, earned in zip(
            grader.graded_reward(**given), (20 / 21, 4 / 7, 0, 0, 0), strict=True
        ):
            self.assertAlmostEqual(reward, earned)
        self.assertEqual(grader.reward(**given), [1, 0, 0, 0, 0])
        self.server.script = lambda request: error(500)
        with self.assertRaises(GradingError):
            grader.graded_reward(["P"], ["New."], reference=["R"])

    def test_a_folder_has_a_row_for_each_completion_of_each_step_and_pays_for_each_text_once(self):
        steps = {1: ["right", "wrong", "wrong"], 2: ["right", "right", "wrong"]}
        for _ in range(2):
            with self.grader("a", out="run") as grader:
                for step, names in steps.items():
                    state = SimpleNamespace(global_step=step)
                    columns = {"reference": ["R"] * 3, "solver": ["policy"] * 3}
                    texts = [f"[[{name}]]" for name in names]
                    grader.reward(["P"] * 3, texts, trainer_state=state, **columns)
            decisions = self.decisions()
            rows = read_csv("run/instances.csv")
            found = [(row["step"], row["solver"], decisions[row["grading_id"]]) for row in rows]
            self.assertEqual(found.count(("1", "policy", "fail")), 2)
            self.assertEqual(found.count(("2", "policy", "pass")), 2)
            self.assertEqual((len(rows), len(self.server.requests)), (6, 2))
            self.assertAlmostEqual(sum(float(row["cost_usd"]) for row in self.calls()), 0.002)

    def test_the_report_by_step_is_the_mean_reward_over_all_ranks(self):
        """The policy repeats itself within a batch, between ranks and between steps."""
        votes = {"right": "776", "late": "71", "wrong": "0", "mute": "?77", "muted": "?1"}
        self.server.script = voting(votes)
        texts = [*(f"[[{name}]]" for name in votes), "<think>Cut off"]
        chance, earned = random.Random(0), defaultdict(list)
        for rank in ("run/0", "run/1"):
            with self.grader(out=rank) as grader:
                for step in range(12):
                    batch = {"prompts": ["P"] * 4, "reference": ["R"] * 4, "step": step}
                    batch["completions"] = chance.choices(texts, k=4)
                    earned[step, "pass_rate"] += grader.reward(**batch)
                    earned[step, "mean_vote"] += grader.graded_reward(**batch)
        rows = self.report("run/0", "run/1", "--by", "step")["tables"]["breakdown"]["rows"]
        of_step = {int(row["group"]): row for row in rows if row["system"] == "all-of-a+b+c"}
        for (step, figure), rewards in earned.items():
            self.assertEqual(of_step[step]["proofs"], 8)
            self.assertAlmostEqual(of_step[step][figure], fmean(rewards))
        costs = [float(row["cost_usd"]) for row in self.calls("run/0") + self.calls("run/1")]
        self.assertAlmostEqual(sum(costs), 0.001 * len(self.server.names()))

    def test_a_moved_folder_adds_rows_only_for_new_completions_of_a_step(self):
        for folder, copies in (("first", 2), ("moved", 3)):
            with self.grader("a", out=folder) as grader:
                grader.reward(["P"] * copies, ["C"] * copies, reference=["R"] * copies, step=1)
            rows = read_csv(f"{folder}/instances.csv")
            self.assertEqual([row["candidate_chars"] for row in rows], ["1"] * copies)
            os.rename(folder, "moved")

    def test_without_a_step_each_solver_of_a_proof_has_one_row(self):
        for solvers in ("xxy", "yxx"):
            with self.grader("a", out="run") as grader:
                grader.reward(["P"] * 3, ["C"] * 3, reference=["R"] * 3, solver=list(solvers))
            self.assertEqual([row["solver"] for row in read_csv("run/instances.csv")], ["x", "y"])
        self.assertEqual(len(self.server.requests), 1)

    def test_pickling_names_the_fix(self):
        with self.assertRaisesRegex(pickle.PicklingError, "module-level function"):
            pickle.dumps(self.grader().reward)

    def test_another_process_is_rejected(self):
        grader = self.grader()
        with mock.patch("os.getpid", lambda: -1), self.assertRaisesRegex(InputError, "forked"):
            grader.grade("P", "R", "C")

    def test_chat_messages_and_a_datasets_columns(self):
        grader = self.grader("a")
        asked = [[{"role": "system", "content": "SYSTEM"}, {"role": "user", "content": "ASKED"}]]
        answered = [[{"role": "assistant", "content": [{"type": "text", "text": "[[right]]"}]}]]
        columns = {"solution": ["SOLUTION"], "completion_ids": [[1]], "trainer_state": object()}
        self.assertEqual(grader.reward(prompts=asked, completions=answered, **columns), [1.0])
        grader.reward(prompts=asked, completions=answered, problem=["STATED"], **columns)
        words = [
            [w for w in r.prompt.split() if w.isupper() and w[2:]] for r in self.server.requests
        ]
        self.assertEqual(words, [["ASKED", "SOLUTION"], ["STATED", "SOLUTION"]])
        with self.assertRaisesRegex(InputError, "reference"):
            grader.reward(prompts=asked, completions=answered)

    def test_agrade_runs_as_many_calls_as_there_are_workers(self):
        together = threading.Barrier(64, timeout=20)
        self.server.script = lambda request: scored(7 + 0 * together.wait())
        grader = self.grader("a", budget=None, workers=64)

        async def main():
            return await asyncio.gather(*(grader.agrade("P", "R", str(n)) for n in range(64)))

        self.assertTrue(all(asyncio.run(main())))

    def test_cancelling_stops_the_spending_and_keeps_what_was_in_flight(self):
        arrived, release = threading.Semaphore(0), threading.Event()
        self.server.script = lambda request: arrived.release() or (release.wait(20) and scored(7))

        async def main(grader):
            work = asyncio.gather(*(grader.agrade("P", "R", str(n)) for n in range(60)))
            for _ in range(4):
                await asyncio.to_thread(arrived.acquire, timeout=20)
            work.cancel()
            await asyncio.gather(work, return_exceptions=True)
            release.set()
            return await grader.agrade("P", "R", "0")

        with self.grader(budget=None, workers=4, out="run") as grader:
            self.assertTrue(asyncio.run(main(grader)))
        self.assertEqual(len(self.server.requests), 4 + 2)

    def test_calls_show_in_logging(self):
        with self.assertLogs("judge_lib", "INFO") as logs:
            self.reward(self.grader(), "wrong")
        self.assertRegex(logs.output[-1], r"a on \w+ answered 0 in .* s, for \$0.0010")
