"""A Grader in a process of its own, which is spawned, killed or interrupted."""

import importlib
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import unittest
from unittest import mock

from judge_lib import Grader, GradingError, Judge
from tests import manual
from tests.support import ROOT, Case, read_lines, scored

INTERRUPTED = """
import signal, sys
from judge_lib import Grader, Judge
signal.signal(signal.SIGINT, signal.default_int_handler)
with Grader(Judge("m", base_url=sys.argv[1]), budget=None, out="run", workers=1) as grader:
    grader.reward(["P"] * 3, ["[[0]]", "[[slow]]", "[[2]]"], reference=["R"] * 3)
"""


def batch(*names):
    count = len(names)
    completions = [f"[[{name}]]" for name in names]
    return {"prompts": ["P"] * count, "completions": completions, "reference": ["R"] * count}


class SlowJudge(Case):
    """Each call costs $10, and the one about the proof `slow` waits to be released."""

    def setUp(self):
        super().setUp()
        self.arrived, self.release = threading.Event(), threading.Event()
        self.serve(self.answer, about={})
        self.addCleanup(self.release.set)

    def answer(self, request):
        if request.name == "slow":
            self.arrived.set()
            self.release.wait(60)
        return scored(7, cost=10)


class TheManualsFunction(SlowJudge):
    """It is pickled and called as TRL's async trainer does it. Its budget is $50."""

    def setUp(self):
        super().setUp()
        manual.save("async_reward.py", self.server.url)
        self.patch(mock.patch.object(sys, "path", [os.getcwd(), str(ROOT), *sys.path]))
        self.addCleanup(sys.modules.pop, "async_reward")
        self.reward = importlib.import_module("async_reward").proof_reward

    def pool(self):
        pool = multiprocessing.get_context("spawn").Pool(1)
        self.addCleanup(pool.terminate)
        return pool

    def test_the_files_are_written_at_the_end_and_the_budget_outlasts_the_process(self):
        first = self.pool()
        self.assertEqual(first.apply(self.reward, (), batch(1, 2)), [1, 1])
        self.assertEqual(first.apply(self.reward, (), batch(2, 3)), [1, 1])
        first.close()
        first.join()
        self.assertEqual(list(self.decisions("rewards").values()), ["pass"] * 3)
        with self.assertRaisesRegex(GradingError, "budget of .50 is reached"):
            self.pool().apply(self.reward, (), batch(*range(1, 9)))
        self.assertEqual(self.server.names(), list("12345"))

    def test_a_killed_process_leaves_its_answers_and_its_spending(self):
        first = self.pool()
        first.apply(self.reward, (), batch(1, 2))
        first.apply_async(self.reward, (), batch("slow"))
        self.assertTrue(self.arrived.wait(60))
        first.terminate()
        first.join()
        self.assertAlmostEqual(self.report("rewards")["systems"]["m"]["pass_rate"], 2 / 3)
        with Grader(Judge("m", base_url=self.server.url), budget=50, out="rewards") as grader:
            self.assertEqual((grader.spent, grader.reward(**batch(1, 2))), (20, [1, 1]))
            with self.assertRaisesRegex(GradingError, "estimated for calls"):
                grader.reward(**batch(*range(3, 9)))
        self.assertLessEqual(len(self.server.requests), 5)
        self.assertEqual(len(self.decisions("rewards")), 9)


@unittest.skipIf(sys.platform == "win32", "Ctrl-C cannot be sent to one process on Windows")
class CtrlC(SlowJudge):
    def decisions_after(self, then):
        command = [sys.executable, "-c", INTERRUPTED, self.server.url]
        env = os.environ | {"PYTHONPATH": str(ROOT)}
        with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as process:
            self.assertTrue(self.arrived.wait(60))
            process.send_signal(signal.SIGINT)
            self.assertIn("waiting for 1 call in flight", process.stderr.readline())
            then(process)
            self.assertIn("KeyboardInterrupt", process.stderr.read())
        self.assertEqual(self.server.names(), ["0", "slow"])
        return [result["decision"] for result in read_lines("run/results.jsonl")]

    def test_the_first_waits_for_the_answers_in_flight(self):
        found = self.decisions_after(lambda process: self.release.set())
        self.assertEqual(found, ["pass", "pass", "undecided"])

    def test_the_second_abandons_them_and_the_files_are_written(self):
        found = self.decisions_after(lambda process: process.send_signal(signal.SIGINT))
        self.assertEqual(found, ["pass", "undecided", "undecided"])
