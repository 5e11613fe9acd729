"""Speed, overload and money, on the paper's recorded reply lengths."""

import statistics
import unittest

from judge_lib.presets import CHEAP
from tests.openrouter import DEEPSEEK, GEMMA, GPT_OSS
from tests.simulation.recorded import (
    ALONE,
    recorded_run,
    slowest_proof_seconds,
    spend_whole_budget,
    undecided,
)
from tests.simulation.service import Episode, Limits
from tests.support import read_lines


class RecordedCase(unittest.TestCase):
    def finished(self, models, count, **settings):
        """The run, after it has decided every proof. Its `seconds` are simulated."""
        with recorded_run(models, **settings) as run:
            results = run.grade(range(count))
        self.assertEqual(undecided(results), 0, settings)
        run.seconds = run.service.clock.time
        run.slowdown = run.seconds / slowest_proof_seconds(models, count)
        return run


class Speed(RecordedCase):
    def test_1000_proofs_take_little_longer_than_the_slowest_one(self):
        self.assertLess(self.finished(ALONE, 1000).slowdown, 1.25)
        panel = self.finished(CHEAP, 1000)
        self.assertLess(panel.slowdown, 1.5)
        self.assertGreater(panel.service.peak_in_flight, 400)

    def test_a_pinned_provider_reserves_only_its_own_price(self):
        def reservations(provider):
            with recorded_run(ALONE, provider=provider) as run:
                run.grade([0])
                records = read_lines(run.folder / "run/calls.jsonl")
            return [record["reserved"] for record in records if "reserved" in record]

        self.assertLess(max(reservations("provider-0")), 0.007)
        self.assertGreater(reservations("")[0], 0.03)

    def test_stray_failures_cost_little_time(self):
        one_429 = Episode(GPT_OSS, "429", first_call=5, calls=1)
        for episode in (one_429, Episode(GPT_OSS, "500", rate=0.05)):
            self.assertLess(self.finished(ALONE, 1000, episodes=[episode]).slowdown, 1.25)

    def test_errors_in_the_stream_do_not_use_up_the_budget(self):
        episodes = [Episode(model, "stream error", 0.05) for model in (GPT_OSS, DEEPSEEK, GEMMA)]
        self.finished(CHEAP, 400, budget=2.1, episodes=episodes)


class Overload(RecordedCase):
    def test_each_kind_of_overload_finishes_about_as_fast_as_with_32_workers(self):
        with_32_workers = self.finished(ALONE, 600, workers=32).seconds
        for limits in (
            Limits(64, "reset"),
            Limits(64, "502"),
            Limits(64, "queue"),
            Limits(64, "slow", gateway_seconds=600),
        ):
            run = self.finished(ALONE, 600, limits=limits)
            self.assertLess(run.seconds, 1.1 * with_32_workers, limits)
            self.assertLessEqual(run.most_sends, 2, limits)

    def test_a_capacity_that_the_panels_models_share_starves_none_of_them(self):
        for overload in ("502", "reset", "429"):
            run = self.finished(CHEAP, 1000, limits=Limits(16, overload))
            self.assertLess(run.service.rejections.total(), 2 * len(run.service.calls))

    def test_a_limit_by_the_minute_with_no_retry_after_leaves_no_proof_undecided(self):
        for models in (ALONE, CHEAP):
            run = self.finished(models, 600, limits=Limits(per_minute=100))
            self.assertGreater(run.service.rejections.total(), 0)

    def test_a_server_with_four_slots_behind_a_gateway_finishes(self):
        self.finished(ALONE, 100, budget=None, limits=Limits(4, "queue"))

    def test_a_request_that_is_always_dropped_is_billed_three_times_or_twice_if_alone(self):
        for workers, sends in ((None, 3), (1, 2)):
            limits = Limits(gateway_seconds=200)
            with recorded_run(ALONE, workers=workers, limits=limits) as run:
                self.assertGreater(undecided(run.grade(range(100))), 0)
            self.assertEqual(run.most_sends, sends)

    def test_replies_that_are_too_long_for_a_gateway_do_not_bring_the_run_to_a_crawl(self):
        def seconds(workers):
            limits = Limits(gateway_seconds=150)
            with recorded_run(ALONE, workers=workers, limits=limits) as run:
                run.grade(range(600))
            return run.service.clock.time

        self.assertLess(seconds(workers=None), 1.25 * seconds(workers=32))

    def test_after_an_in_flight_402_a_call_starts_as_another_ends(self):
        with_30_workers = self.finished(CHEAP, 300, workers=30).seconds
        limited = self.finished(CHEAP, 300, limits=Limits(in_flight_402=30))
        self.assertLess(limited.seconds, 1.05 * with_30_workers)

    def test_a_rate_limit_on_one_model_does_not_slow_the_others(self):
        def mean_start_of_second_votes(run):
            return statistics.fmean(c.started for c in run.service.calls if c.judge == DEEPSEEK)

        unlimited = self.finished(CHEAP, 400)
        limited = self.finished(CHEAP, 400, limits=Limits(by_model={GEMMA: 10}))
        self.assertGreater(limited.service.rejections[GEMMA], 0)
        self.assertLess(
            mean_start_of_second_votes(limited), mean_start_of_second_votes(unlimited) + 1
        )

    def test_later_panel_members_go_first(self):
        """With few calls allowed at once, the queued requests compete for each free slot."""
        run = self.finished(CHEAP, 60, limits=Limits(in_flight_402=4))
        starts = [(call.started, call.judge) for call in run.service.calls]
        last_first_vote = max(start for start, judge in starts if judge == GPT_OSS)
        third_votes = [start for start, judge in starts if judge == GEMMA]
        self.assertLess(statistics.median(third_votes), last_first_vote)


class Money(RecordedCase):
    def test_through_kills_and_dropped_streams_a_run_spends_about_its_budget(self):
        for seed in (2, 7, 15, 22, 31):
            spending = spend_whole_budget(seed)
            self.assertGreater(spending.spent, 0.85, seed)
            self.assertLess(spending.overshoot_per_kill, 0.1, seed)

    def test_a_killed_run_finishes_on_resume_even_without_its_bills(self):
        for billing in ("openrouter", "reported"):
            with recorded_run(ALONE, budget=2.5, billing=billing) as run:
                self.assertIsNone(run.grade(range(600), kill_after=60))
                self.assertEqual(undecided(run.grade(range(600))), 0, billing)

    def test_a_resume_asks_once_for_each_lost_bill_and_counts_it(self):
        with recorded_run(ALONE) as run:
            run.grade(range(100), kill_after=60)
            lost = sum(call.is_lost for call in run.service.calls)
            run.service.clock.time += 1000
            run.grade(range(100))
            run.grade(range(101))
            self.assertEqual(len(run.service.bill_lookups), lost)
            self.assertAlmostEqual(run.grader().spent, run.service.bill)

    def test_a_time_out_at_an_unnamed_provider_is_not_charged_the_highest_price(self):
        """At that price, these time-outs alone would use up the budget."""
        time_outs = Episode(GPT_OSS, "504", rate=0.2, first_call=10)
        with recorded_run(ALONE, budget=1.2, workers=4, episodes=[time_outs]) as run:
            results = run.grade(range(200))
        self.assertFalse([result for result in results if "budget" in result.reason])

    def test_a_gateway_that_drops_the_longest_replies_does_not_break_the_budget(self):
        with recorded_run(ALONE, budget=2, limits=Limits(gateway_seconds=250)) as run:
            run.grade(range(1400))
        self.assertAlmostEqual(run.service.bill / 2, 0.975, delta=0.125)

    def test_a_slow_bill_look_up_delays_no_call(self):
        with recorded_run(ALONE) as run:
            run.grade(range(100), kill_after=60)
            run.service.lookup_seconds = 10_000
            self.assertEqual(undecided(run.grade(range(100))), 0)
            self.assertLess(run.service.clock.time, 1000)

    def test_where_no_price_is_listed_the_concurrency_stays_at_32(self):
        self.assertEqual(self.finished(ALONE, 200, billing="reported").service.peak_in_flight, 32)
        large_budget = self.finished(ALONE, 200, billing="reported", budget=100)
        self.assertEqual(large_budget.service.peak_in_flight, 100)
