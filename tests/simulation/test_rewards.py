"""Which failures earn a reward of 0, which raise, and when health checks are paid for."""

import unittest

from judge_lib import Grader, GradingError, Judge, Panel
from tests.simulation.clock import FakeClock
from tests.simulation.service import ADDRESS, INFRASTRUCTURE, Episode, Limits, Service


class Rewards(unittest.TestCase):
    def serve(self, **settings):
        self.service = Service(0, FakeClock(0), "local engine", **settings)
        installed = self.service.installed()
        installed.__enter__()
        self.addCleanup(installed.__exit__, None, None, None)

    def reward(self, natures, judges="a", **settings):
        panel = Panel([Judge(name, base_url=ADDRESS, **settings) for name in judges])
        proofs = [f"[[{nature} {number}]]" for number, nature in enumerate(natures)]
        return Grader(panel).reward(["P"] * len(proofs), proofs, reference=["R"] * len(proofs))

    def health_checks(self):
        return sum(call.is_health_check for call in self.service.calls)

    def test_a_time_out_or_a_dropped_connection_raises_with_its_cause(self):
        self.serve()
        causes = ("connection broke", "no output for", "504", "connection broke", *["502"] * 3)
        for fault, cause in zip(INFRASTRUCTURE, causes, strict=True):
            with self.assertRaisesRegex(GradingError, f"completion 0 has no verdict: .*{cause}"):
                self.reward([fault, *["right"] * 63])
        self.assertEqual(self.health_checks(), 0)

    def test_a_gateway_that_drops_long_calls_gives_no_0(self):
        self.serve(
            limits=Limits(gateway_seconds=300),
            reply=lambda judge, proof: (7, 30_000 if proof.endswith("00") else 1000),
        )
        with self.assertRaisesRegex(GradingError, "connection broke"):
            self.reward(["right"] * 192)

    def test_it_does_not_raise_if_the_other_votes_fix_the_verdict(self):
        self.serve(episodes=[Episode("a", "dropped")])
        self.assertEqual(self.reward(["wrong"], judges="ab"), [0])
        with self.assertRaises(GradingError):
            self.reward(["right"], judges="ab")

    def test_the_users_own_time_out_earns_0_after_three_calls_and_a_504_still_raises(self):
        self.serve()
        self.assertEqual(self.reward(["hangs", "right"], timeout=100), [0, 1])
        self.assertEqual([call.proof for call in self.service.calls].count("hangs 0"), 3)
        with self.assertRaisesRegex(GradingError, "504"):
            self.reward(["504", "right"], timeout=100)

    def test_a_healthy_batch_needs_no_health_check_for_its_truncated_replies(self):
        self.serve()
        natures = ["truncated" if number in (7, 50) else "right" for number in range(64)]
        rewards = self.reward(natures)
        self.assertEqual(rewards, [nature == "right" for nature in natures])
        self.assertEqual((self.health_checks(), len(self.service.calls)), (0, 62 + 2 * 2))

    def test_nor_for_a_rejected_proof_which_is_first_tried_again(self):
        self.serve()
        self.assertEqual(self.reward(["400", *["right"] * 63])[:2], [0, 1])
        self.assertEqual((self.health_checks(), self.service.requests["a"]), (0, 63 + 3))

    def test_a_batch_with_many_failures_gets_health_checks(self):
        self.serve()
        self.assertEqual(sum(self.reward(["truncated"] * 3 + ["right"] * 13)), 13)
        self.assertEqual(self.health_checks(), 6)

    def test_a_judge_that_dies_during_the_slowest_call_of_a_batch_gives_no_0(self):
        self.serve(
            reply=lambda judge, proof: (7, 30_000 if proof == "right 0" else 1000),
            episodes=[Episode("a", "stream error", calls=1), Episode("a", "500", first_call=65)],
        )
        with self.assertRaisesRegex(GradingError, "500"):
            self.reward(["right"] * 64)
