"""The four promises, over seeded schedules of faults. `tests.benchmarks.simulation` plays more."""

import math
import unittest

from tests.simulation.schedule import PLAIN, Findings, play
from tests.simulation.service import Episode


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
        self.assertGreater(findings.counts["ungradable, and 0"], 200)

    def test_an_outage_gives_no_0_wherever_it_begins_and_ends(self):
        for fault in ("400", "canned reply"):
            for first in range(1, 4):
                for calls in range(1, 14):
                    outage = Episode("a", fault, 1, first, calls, math.inf)
                    findings = play(0, **PLAIN | {"size": 1, "episodes": [outage]})
                    self.assertEqual(findings.broken, [], outage)

    def test_nor_does_one_that_lifts_just_long_enough_for_the_controls(self):
        for gap in range(1, 6):
            outages = [Episode("a", "400", 1, 1, 1, math.inf)]
            outages.append(Episode("a", "400", 1, 2 + gap, math.inf, math.inf))
            findings = play(0, **PLAIN | {"proofs": ["[[right 0]]"] * 2, "episodes": outages})
            self.assertEqual(findings.broken, [], gap)

    def test_at_the_worst_rate_of_random_failure_few_right_proofs_get_0(self):
        findings = Findings()
        for seed in range(120):
            failing = Episode("a", "400", 0.4, 1, math.inf, math.inf)
            findings.add(play(seed, **PLAIN | {"size": 3, "episodes": [failing]}))
        right = findings.counts["right, and asked about"]
        self.assertGreater(right, 400)
        self.assertLessEqual(findings.counts["of those, 0"], 0.02 * right)

    def test_a_server_that_fails_only_crowds_gives_no_0(self):
        for fault in ("500", "400", "empty"):
            crowded = {"size": 40, "capacity": 4, "over_capacity": fault}
            findings = played(range(3), **PLAIN | crowded)
            self.assertEqual([found for found in findings.broken if found[0] == 1], [], fault)

    def test_call_finishes_on_a_server_that_fails_only_crowds(self):
        for fault in ("500", "503", "429"):
            crowded = {"size": 100, "capacity": 4, "over_capacity": fault, "uses_call": True}
            self.assertEqual(play(0, **PLAIN | crowded).broken, [], fault)

    def test_a_server_with_room_for_one_call_can_still_show_that_a_proof_is_to_blame(self):
        for fault in ("503", "429"):
            one_slot = {"capacity": 1, "over_capacity": fault, "proofs": ["[[400 0]]"] * 2}
            self.assertEqual(play(0, **PLAIN | one_slot).broken, [], fault)

    def test_a_rate_limit_that_never_lifts_stops_the_work(self):
        for_good = Episode("a", "429", 1, 3, math.inf, math.inf)
        findings = play(0, **PLAIN | {"size": 32, "episodes": [for_good]})
        self.assertEqual((findings.broken, findings.counts["raised"]), ([], 2))

    def test_the_budget_holds_with_every_worker_busy_and_costs_that_jump(self):
        for tariff in ("reported", "listed", "priced", "priced, reports 0", "silent"):
            hostile = {"tariff": tariff, "budget": 2, "price": (0.5, 0.5), "cheap_calls": 6}
            findings = play(0, **PLAIN | hostile | {"size": 150})
            self.assertEqual(findings.broken, [], tariff)
            self.assertGreater(findings.counts["stops for money"], 0, tariff)
