"""One seeded schedule of faults, kills and resumes, and the promises that it must keep.

It uses only what a user does: `Grader`, `call` and `report`.
"""

import hashlib
import json
import math
import random
import tempfile
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from judge_lib import Grader, GradingError, Judge, Panel
from tests.support import read_csv, run

from .clock import FakeClock, Killed
from .service import (
    ADDRESS,
    BILLINGS,
    FAULTS,
    INFRASTRUCTURE,
    MAX_TOKENS,
    OUTAGES,
    Episode,
    Limits,
    Service,
)

NO_FALSE_ZERO = "A reward of 0 is the proof's own"
NO_STOP = "No proof stops the work"
WITHIN_BUDGET = "The bill stays within the budget"
NO_EARLY_STOP = "A run is not stopped for unspent money"
PAID_ONCE = "An answer is paid for once"
PROMISES = (NO_FALSE_ZERO, NO_STOP, WITHIN_BUDGET, NO_EARLY_STOP, PAID_ONCE)
PROMPT = "{problem}\n\n{reference}\n\n{candidate}\n\nBegin with <points>N out of 7</points>."
PRICES = ((0.1, 0.4), (0.5, 0.5), (5, 25))
LIMITS = (
    *[Limits()] * 6,
    Limits(capacity=3, overload="429"),
    Limits(capacity=3, overload="502"),
    Limits(capacity=3, overload="reset"),
    Limits(by_model={"a": 2, "c": 1}),
    Limits(in_flight_402=3),
)
# One healthy, free judge, and no interruption.
PLAIN = {
    "judges": "a",
    "uses_call": False,
    "workers": None,
    "billing": "local engine",
    "budget": None,
    "ungradable": 0,
    "is_interrupted": False,
    "limits": Limits(),
    "episodes": [],
}


@dataclass
class Findings:
    broken: list = field(default_factory=list)  # each (promise, seed, what happened)
    counts: Counter = field(default_factory=Counter)

    def add(self, other):
        self.broken += other.broken
        self.counts += other.counts


def play(seed, **fixed):
    """Play one schedule. `fixed` sets what would otherwise be drawn at random."""
    with tempfile.TemporaryDirectory() as folder:
        schedule = Schedule(seed, Path(folder), fixed)
        with schedule.service.installed():
            schedule.play()
        return schedule.findings


class Schedule:
    def __init__(self, seed, folder, fixed):
        self.seed = seed
        self.folder = folder
        self.clock = FakeClock(seed)
        self.random = generator = random.Random(seed)
        self.findings = Findings()
        self.grader = None
        drawn = {
            "judges": generator.choice(("a", "a", "abc")),
            "uses_call": generator.random() < 0.25,
            "workers": generator.choice((None, None, 1, 4)),
            "billing": generator.choice(("openrouter", "openrouter", *BILLINGS)),
            "price": generator.choice(PRICES),
            "budget": generator.choice((None, None, 5, 5, 0.3)),
            "ungradable": generator.choice((0, 0.05, 0.2, 0.5)),
            "size": generator.choice((1, 3, 8, 16)),
            "is_interrupted": generator.random() < 0.4,
            "limits": generator.choice(LIMITS),
            "short_replies": generator.choice((None, None, 1, 6)),
        }
        vars(self).update(drawn | fixed)
        episodes = fixed.get("episodes")
        if episodes is None:
            episodes = [self._episode(judge) for judge in self.judges if generator.random() < 0.5]
        self.service = Service(seed, self.clock, self.billing, self.price, episodes, self.limits)
        self.service.short_replies = self.short_replies
        self.proofs = fixed.get("proofs") or list(map(self._proof, range(2 * self.size)))
        (folder / "prompt.md").write_text(PROMPT)

    def _episode(self, judge):
        generator = self.random
        fault = generator.choice([*FAULTS, *OUTAGES])
        rate = generator.choice((1, 1, 0.9, 0.4, 0.1))
        length = generator.choice(
            ({}, {"calls": generator.randint(1, 40)}, {"seconds": 10 ** generator.uniform(0, 3)})
        )
        return Episode(judge, fault, rate, generator.randint(1, 2 * self.size), **length)

    def _proof(self, number):
        generator = self.random
        nature = generator.choice(("right", "right", "wrong"))
        if generator.random() < self.ungradable:
            nature = generator.choice(list(FAULTS))
        return f"[[{nature} {number}]]" + "x" * generator.choice((0,) * 30 + (30_000,))

    def play(self):
        """Two batches under the faults; then a repair, a restart and all the work again."""
        work = self._call if self.uses_call else self._reward
        for batch in (self.proofs[: self.size], self.proofs):
            self._with_interruptions(work, batch)
        self._end_process()
        self._check_bill()
        self.service.episodes.clear()
        self.budget = None
        work(self.proofs)
        self._end_process()
        self._check_paid_once()

    def _broken(self, promise, what):
        self.findings.broken.append((promise, self.seed, what))

    def _with_interruptions(self, work, batch):
        generator = self.random
        if self.is_interrupted:
            when = generator.uniform(0, 300)
            kill = [(when, Killed())]
            ctrl_c = [(when, KeyboardInterrupt())]
            ctrl_c_twice = [*ctrl_c, (when + 9, KeyboardInterrupt())]
            self.clock.interrupt(*generator.choice((kill, ctrl_c, ctrl_c_twice)))
        try:
            work(batch)
        except Killed:
            self.findings.counts["kills"] += 1
            self._end_process(is_killed=True)
            self._check_reader()
        except KeyboardInterrupt:
            self.findings.counts["cancellations"] += 1
            if generator.random() < 0.5:  # Otherwise the program catches it, and goes on.
                self._end_process()
        self.clock.interrupt()
        if self.uses_call:
            self._end_process()
        elif generator.random() < 0.1:
            self._check_reader()

    def _end_process(self, is_killed=False):
        if self.grader and not is_killed:
            with suppress(KeyboardInterrupt):
                self.grader.close()
        self.grader = None
        self.service.end_process()

    def _reward(self, batch):
        if not self.grader:
            settings = {"base_url": ADDRESS}
            if self.billing.startswith("priced"):
                settings["price"] = self.price
            if self.billing == "openrouter":
                settings["api"] = "openrouter"
            panel = Panel([Judge(name, **settings) for name in self.judges])
            out, prompt = self.folder / "run", self.folder / "prompt.md"
            self.grader = Grader(panel, self.budget, out, self.workers, prompt=prompt)
        natures = list(map(_nature, batch))
        fails_at_random = any(episode.rate < 1 for episode in self.service.episodes)
        if fails_at_random:
            self.findings.counts["right proofs under random failures"] += natures.count("right")
        try:
            rewards = self.grader.reward(["P"] * len(batch), batch, reference=["R"] * len(batch))
        except GradingError as error:
            self.findings.counts["raised"] += 1
            faults = {*natures, self.limits.overload}
            self._check_stop(str(error), may_raise=bool(faults & set(INFRASTRUCTURE)))
            return
        earned = Counter(zip(natures, rewards, strict=True))
        assert sum(rewards) == earned["right", 1]
        self.findings.counts["ungradable, and 0"] += sum(earned[fault, 0] for fault in FAULTS)
        if fails_at_random:  # The promise is then a rate, which is checked over many schedules.
            self.findings.counts["false zeros under random failures"] += earned["right", 0]
        elif earned["right", 0]:
            self._broken(NO_FALSE_ZERO, f"{earned['right', 0]} right proofs got 0")
        if not self.service.episodes and set(natures) & set(INFRASTRUCTURE):
            self._broken(NO_FALSE_ZERO, "a time-out or a dropped connection earned a 0")

    def _call(self, batch):
        rows = [
            {"id": number, "problem": "P", "reference": "R", "candidate": proof}
            for number, proof in enumerate(batch)
        ]
        (self.folder / "in.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        args = ["call", "--model", *self.judges, "--rule", "all", "--base-url", ADDRESS]
        for option, name in (("--input", "in.jsonl"), ("--prompt", "prompt.md"), ("--out", "run")):
            args += [option, self.folder / name]
        if self.budget != 5:
            args += ["--budget", self.budget or "none"]
        if self.workers:
            args += ["--workers", self.workers]
        if self.billing.startswith("priced"):
            args += ["--price", "{},{}".format(*self.price)]
        if self.billing == "openrouter":
            args += ["--api", "openrouter"]
        result = run(*args)
        if result.status == 130:
            self.findings.counts["cancellations"] += 1
            return
        decisions = self._decisions()
        for number, proof in enumerate(batch):
            expected = {"right": "pass", "wrong": "fail"}.get(_nature(proof), "undecided")
            decision = decisions.get(str(number), "undecided")
            if decision == "undecided" != expected:
                self._check_stop(result.err)
                return
            if decision != expected:
                self._broken(NO_FALSE_ZERO, f"{proof[:20]} got {decision}")

    def _decisions(self):
        path = self.folder / "run/decisions.csv"
        rows = read_csv(path) if path.exists() else []
        return {row["grading_id"]: row["decision"] for row in rows}

    def _check_stop(self, message, may_raise=False):
        """While the judges are healthy, only money may stop the work."""
        about_money = ("is reached", "cannot be kept", "this run needs about")
        is_for_money = self.budget is not None and any(words in message for words in about_money)
        self.findings.counts["stops for money"] += is_for_money
        if not self.service.episodes and not is_for_money and not may_raise:
            self._broken(NO_STOP, message[-300:])
        if self.billing == "silent":  # No cost is ever known, so the stop must ask for a price.
            assert "is reached" not in message or "price" in message, message
        elif "is reached" in message:
            self._check_money_was_spent(message)

    def _check_money_was_spent(self, message):
        """The next call may not fit. A lost call may be charged up to its worst case."""
        most_expensive = max(self.service.endpoints("a"), key=lambda endpoint: endpoint.price_out)
        worst_call = most_expensive.cost(13_000, MAX_TOKENS)
        calls = self.service.calls
        lost = sum(call.is_lost or call.ends > self.clock.time for call in calls)
        if lost and self.billing == "reported":  # Its price may not be known yet.
            worst_call = max(20 * worst_call, 1)
        if self.service.bill + (1 + lost) * worst_call < self.budget:
            self._broken(NO_EARLY_STOP, f"${self.service.bill:.2f} was billed: {message[-200:]}")

    def _check_bill(self):
        """Calls that are charged an estimate are left out. `recorded` measures its error."""

        calls = self.service.calls
        first_of_process = {call.process: call for call in reversed(calls)}

        def is_estimated(call):
            if call is first_of_process[call.process]:  # It may be a price probe.
                shows_no_price = self.billing == "silent" or call.is_lost
                if shows_no_price and self.billing in ("reported", "silent"):
                    return True
            has_unknown_provider = call.is_lost and self.billing == "openrouter"
            return call.is_interrupted or has_unknown_provider

        bill = math.fsum(call.cost for call in calls if not is_estimated(call))
        one_call = max((call.cost for call in calls), default=0)
        if self.budget is not None and bill > self.budget + one_call + 1e-9:
            self._broken(WITHIN_BUDGET, f"${bill:.2f} was billed under a budget of ${self.budget}")

    def _check_paid_once(self):
        """An answer that was still in flight when its process died may be asked for again."""
        answered = set()
        for call in self.service.calls:
            if call.is_health_check:
                continue
            if (call.judge, call.proof) in answered:
                self._broken(PAID_ONCE, f"{call.judge}'s answer on {call.proof} was paid for twice")
            if call.is_answer:
                answered.add((call.judge, call.proof))
        self.findings.counts["answers"] += len(answered)

    def _check_reader(self):
        def file_hashes():
            paths = (path for path in (self.folder / "run").rglob("*") if path.is_file())
            return {path: hashlib.sha1(path.read_bytes()).digest() for path in paths}

        before = file_hashes()
        run("report", self.folder / "run")
        self.findings.counts["readers"] += 1
        if file_hashes() != before:
            self._broken(PAID_ONCE, "report wrote to the run's folder")


def _nature(proof):
    """Whether it is "right" or "wrong", or else the fault that it always causes."""
    return proof[2:].partition("]]")[0].rpartition(" ")[0]
