"""One seeded life of a run folder, and the four promises that it must keep.

It uses only what a user does: `Grader`, `call` and `report`. So any version can play it.
"""

import hashlib
import json
import logging
import math
import random
import tempfile
from collections import Counter
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from unittest import mock

from judge_lib import Grader, GradingError, Judge, Panel
from judge_lib.client.transport import Transport
from judge_lib.data.journal import Journal

from .clock import FakeClock, Killed
from .service import FAULTS, OUTAGES, TARIFFS, Episode, Service
from .user import read_decisions, run_command

ADDRESS = "http://127.0.0.1:9/v1"  # No socket is ever opened.
PROMPT = "{problem}\n\n{reference}\n\n{candidate}\n\nBegin with <points>N out of 7</points>."
PRICES = ((0.1, 0.4), (0.5, 0.5), (5, 25))
# One healthy, free judge, and no blows.
PLAIN = {
    **{"judges": "a", "uses_call": False, "workers": None, "tariff": "own engine"},
    **{"budget": None, "ungradable": 0, "is_struck": False, "capacity": None, "episodes": []},
}


@dataclass
class Findings:
    broken: list = field(default_factory=list)  # each (promise, seed, what happened)
    counts: Counter = field(default_factory=Counter)

    def add(self, other):
        self.broken += other.broken
        self.counts += other.counts


def play(seed, make_clock=FakeClock, **fixed):
    """Play one schedule. `fixed` sets what would otherwise be drawn."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        life = Life(seed, Path(folder), stack.enter_context(make_clock(seed).installed()), fixed)
        open_journal = Journal.open

        def opened(journal):
            life.journals.append(journal)
            open_journal(journal)

        def respond(transport, data, deadline):
            return life.service.open(transport._url, data)

        stack.enter_context(mock.patch.object(Transport, "open", respond))
        stack.enter_context(mock.patch.object(Journal, "open", opened))
        stack.enter_context(mock.patch.object(logging, "lastResort", logging.NullHandler()))
        life.live()
        return life.findings


class Life:
    def __init__(self, seed, folder, clock, fixed):
        self.seed, self.folder, self.clock = seed, folder, clock
        self.random = draw = random.Random(seed)
        self.findings, self.journals, self.deaths = Findings(), [], []
        self.grader = None
        drawn = {
            "judges": draw.choice(("a", "a", "abc")),
            "uses_call": draw.random() < 0.25,
            "workers": draw.choice((None, None, 1, 4)),
            "tariff": draw.choice(TARIFFS),
            "price": draw.choice(PRICES),
            "budget": draw.choice((None, None, 5, 5, 0.3)),
            "ungradable": draw.choice((0, 0.2, 0.5)),
            "size": draw.choice((1, 3, 8, 16)),
            "is_struck": draw.random() < 0.4 and clock.can_interrupt,
            "capacity": draw.choice((None, None, None, 3)) if clock.can_interrupt else None,
            "cheap_calls": draw.choice((None, None, 1, 6)),
        }
        vars(self).update(drawn | fixed)
        episodes = fixed.get("episodes")
        if episodes is None:
            episodes = [self._episode(judge) for judge in self.judges if draw.random() < 0.5]
        self.service = Service(
            seed, clock, self.tariff, self.price, episodes, self.capacity, self.cheap_calls
        )
        self.service.over_capacity = fixed.get("over_capacity", "429")
        self.proofs = fixed.get("proofs") or list(map(self._proof, range(2 * self.size)))
        (folder / "prompt.md").write_text(PROMPT)

    def _episode(self, judge):
        draw = self.random
        fault = draw.choice([*FAULTS, *OUTAGES])
        rate = draw.choice((1, 1, 0.9, 0.4, 0.1))
        calls, seconds = draw.choice(
            (
                (math.inf, math.inf),
                (draw.randint(1, 40), math.inf),
                (math.inf, 10 ** draw.uniform(0, 3)),
            )
        )
        return Episode(judge, fault, rate, draw.randint(1, 2 * self.size), calls, seconds)

    def _proof(self, number):
        draw = self.random
        nature = draw.choice(("right", "right", "wrong"))
        if draw.random() < self.ungradable:
            nature = draw.choice(list(FAULTS))
        return f"[[{nature} {number}]]" + "x" * draw.choice((0,) * 30 + (30_000,))

    def live(self):
        """Two rounds of work under the faults; then a repair, a restart and all the work again."""
        work = self._call if self.uses_call else self._reward
        for batch in (self.proofs[: self.size], self.proofs):
            self._under_blows(work, batch)
        self._end_process()
        self._check_bill()
        self.service.episodes.clear()
        self.budget = None
        work(self.proofs)
        self._end_process()
        self._check_paid_once()

    def _broken(self, promise, what):
        self.findings.broken.append((promise, self.seed, what))

    @property
    def _is_healthy(self):
        return not self.service.episodes

    def _under_blows(self, work, batch):
        draw = self.random
        if self.is_struck:
            when = draw.uniform(0, 300)
            kill, ctrl_c = [(when, Killed())], [(when, KeyboardInterrupt())]
            self.clock.strike(*draw.choice((kill, ctrl_c, [*ctrl_c, (when + 9, ctrl_c[0][1])])))
        try:
            work(batch)
        except Killed:
            self.findings.counts["kills"] += 1
            self._end_process(is_killed=True)
            self._check_reader()
        except KeyboardInterrupt:
            self.findings.counts["cancellations"] += 1
            if draw.random() < 0.5:  # Or else the program catches it, and goes on.
                self._end_process()
        self.clock.strike()
        if self.uses_call:
            self._end_process()
        elif draw.random() < 0.1:
            self._check_reader()

    def _end_process(self, is_killed=False):
        if self.grader and not is_killed:
            with suppress(KeyboardInterrupt):
                self.grader.close()
        for journal in self.journals:
            journal.close()
        self.grader = None
        self.deaths.append(self.clock.time)
        self.clock.end_process()
        self.service.hang_up()

    def _reward(self, batch):
        if not self.grader:
            price = self.price if self.tariff.startswith("priced") else None
            panel = Panel([Judge(name, base_url=ADDRESS, price=price) for name in self.judges])
            settings = {"workers": self.workers} if self.workers else {}
            out, prompt = self.folder / "run", self.folder / "prompt.md"
            self.grader = Grader(panel, self.budget, out, prompt=prompt, **settings)
        rights = [proof.startswith("[[right") for proof in batch]
        is_by_chance = any(episode.rate < 1 for episode in self.service.episodes)
        self.findings.counts["right, and asked about"] += sum(rights) if is_by_chance else 0
        try:
            rewards = self.grader.reward(["P"] * len(batch), batch, reference=["R"] * len(batch))
        except GradingError as error:
            self.findings.counts["raised"] += 1
            self._check_stop(str(error))
            return
        wrong_zeros = sum(right and not r for right, r in zip(rights, rewards, strict=True))
        assert all(right or not r for right, r in zip(rights, rewards, strict=True))
        self.findings.counts["ungradable, and 0"] += sum(map(_is_ungradable, batch))
        if is_by_chance:  # The promise is then a rate, which is checked over many schedules.
            self.findings.counts["of those, 0"] += wrong_zeros
        elif wrong_zeros:
            self._broken(1, f"{wrong_zeros} of {sum(rights)} right proofs got 0")

    def _call(self, batch):
        rows = [
            {"id": n, "problem": "P", "reference": "R", "candidate": p} for n, p in enumerate(batch)
        ]
        (self.folder / "in.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        words = ["call", "--model", *self.judges, "--rule", "all", "--base-url", ADDRESS]
        for option, name in (("--input", "in.jsonl"), ("--prompt", "prompt.md"), ("--out", "run")):
            words += [option, self.folder / name]
        if self.budget != 5:
            words += ["--budget", self.budget or "none"]
        if self.workers:
            words += ["--workers", self.workers]
        if self.tariff.startswith("priced"):
            words += ["--price", "{},{}".format(*self.price)]
        status, said = run_command(words)
        if status == 130:
            self.findings.counts["cancellations"] += 1
            return
        decisions = read_decisions(self.folder / "run")
        for number, proof in enumerate(batch):
            right_answer = {"[[right": "pass", "[[wrong": "fail"}.get(proof[:7], "undecided")
            decision = decisions.get(str(number), "undecided")
            if decision == "undecided" != right_answer:
                self._check_stop(said)
                return
            if decision != right_answer:
                self._broken(1, f"{proof[:20]} got {decision}")

    def _check_stop(self, said):
        """While the judges are healthy, only money may stop the work."""
        about_money = ("is reached", "cannot be kept", "this run needs about")
        is_for_money = self.budget is not None and any(words in said for words in about_money)
        self.findings.counts["stops for money"] += is_for_money
        if self._is_healthy and not is_for_money:
            self._broken(2, said[-300:])

    def _check_bill(self):
        bills = self.service.bills
        bill = math.fsum(bills)
        if self.budget is not None and bill > self.budget + max(bills, default=0) + 1e-9:
            self._broken(3, f"${bill:.2f} was billed under a budget of ${self.budget}")

    def _check_paid_once(self):
        """An answer that was still on its way when its process died may be asked for again."""
        kept = set()
        for judge, proof, life, arrival in self.service.answers:
            if (judge, proof) in kept:
                self._broken(4, f"{judge}'s answer on {proof} was paid for twice")
            if arrival <= self.deaths[life]:
                kept.add((judge, proof))
        self.findings.counts["answers"] += len(kept)

    def _check_reader(self):
        def files():
            paths = (path for path in (self.folder / "run").rglob("*") if path.is_file())
            return {path: hashlib.sha1(path.read_bytes()).digest() for path in paths}

        before = files()
        run_command(["report", self.folder / "run"])
        self.findings.counts["readers"] += 1
        if files() != before:
            self._broken(4, "report wrote to the run's folder")


def _is_ungradable(proof):
    return not proof.startswith(("[[right", "[[wrong"))
