"""The promises of a run, over seeded schedules. `tests.benchmarks.simulation` plays more."""

import unittest

from tests.simulation.schedule import NO_FALSE_ZERO, PLAIN, Findings, play
from tests.simulation.service import Episode, Limits


def played(seeds, **fixed):
    findings = Findings()
    for seed in seeds:
        findings.add(play(seed, **fixed))
    return findings


class Promises(unittest.TestCase):
    def test_under_random_schedules(self):
        findings = played(range(250))
        self.assertEqual(findings.broken, [])
        for event in ("raised", "kills", "cancellations", "stops for money", "readers"):
            self.assertGreater(findings.counts[event], 20, event)
        self.assertGreater(findings.counts["ungradable, and 0"], 50)

    def test_an_outage_gives_no_0_wherever_it_begins_and_ends(self):
        for fault in ("400", "canned reply"):
            for first in range(1, 4):
                for calls in range(1, 14):
                    outage = Episode("a", fault, first_call=first, calls=calls)
                    findings = play(0, **PLAIN | {"size": 1, "episodes": [outage]})
                    self.assertEqual(findings.broken, [], outage)

    def test_nor_does_one_that_strikes_only_the_last_calls_of_a_large_batch(self):
        for fault in ("400", "500", "truncated", "canned reply"):
            for first in (38, 40):
                outage = Episode("a", fault, first_call=first)
                proofs = [f"[[right {number}]]" for number in range(40)]
                findings = play(0, **PLAIN | {"size": 40, "proofs": proofs, "episodes": [outage]})
                self.assertEqual((findings.broken, findings.counts["raised"]), ([], 2), outage)

    def test_nor_does_one_that_lifts_just_long_enough_for_the_health_checks(self):
        for gap in range(1, 6):
            outages = [Episode("a", "400", calls=1), Episode("a", "400", first_call=2 + gap)]
            findings = play(0, **PLAIN | {"proofs": ["[[right 0]]"] * 2, "episodes": outages})
            self.assertEqual(findings.broken, [], gap)

    def test_at_the_worst_rates_of_random_failure_few_right_proofs_get_0(self):
        for rate, size, schedules in ((0.4, 3, 120), (0.1, 16, 30)):
            failing = PLAIN | {"size": size, "episodes": [Episode("a", "400", rate)]}
            counts = played(range(schedules), **failing).counts
            right = counts["right proofs under random failures"]
            self.assertGreater(right, 400)
            self.assertLessEqual(counts["false zeros under random failures"], 0.02 * right)

    def test_a_server_that_fails_only_under_load_gives_no_0(self):
        for fault in ("500", "400", "empty"):
            overloaded = {"size": 40, "limits": Limits(capacity=4, overload=fault)}
            broken = played(range(3), **PLAIN | overloaded).broken
            self.assertNotIn(NO_FALSE_ZERO, [promise for promise, *_ in broken], fault)

    def test_call_finishes_on_a_server_with_room_for_four_calls(self):
        for fault in ("500", "503", "429", "reset"):
            overloaded = {"size": 100, "limits": Limits(4, fault), "uses_call": True}
            self.assertEqual(play(0, **PLAIN | overloaded).broken, [], fault)

    def test_a_server_with_room_for_one_call_can_still_show_a_proofs_own_fault(self):
        for fault in ("503", "429"):
            one_slot = {"limits": Limits(1, fault), "proofs": ["[[400 0]]"] * 2}
            self.assertEqual(play(0, **PLAIN | one_slot).broken, [], fault)

    def test_a_rate_limit_that_never_lifts_stops_the_work(self):
        for_good = Episode("a", "429", first_call=3)
        findings = play(0, **PLAIN | {"size": 32, "episodes": [for_good]})
        self.assertEqual((findings.broken, findings.counts["raised"]), ([], 2))

    def test_the_budget_holds_with_every_worker_busy_and_costs_that_jump(self):
        for billing in (
            "openrouter",
            "reported",
            "listed",
            "priced",
            "priced, reports 0",
            "silent",
        ):
            hostile = {"billing": billing, "budget": 2, "price": (0.5, 0.5), "short_replies": 6}
            findings = play(0, **PLAIN | hostile | {"size": 150})
            self.assertEqual(findings.broken, [], billing)
            self.assertGreater(findings.counts["stops for money"], 0, billing)
