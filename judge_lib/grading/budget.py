"""The spending limit. Each call reserves its estimate before it is sent."""

import math

from judge_lib.grading.ledger import Ledger
from judge_lib.grading.pacing import Control
from judge_lib.grading.pricing import expected_cost
from judge_lib.grading.questions import Question


class Budget:
    """`limit` covers all that the ledger holds, so every resume of a folder shares it.

    A judge with no estimate gets one call at a time until it has shown what a call costs. On
    loopback it is taken to be free unless `wary`, which the user's own limit sets.
    """

    def __init__(self, limit: float | None, ledger: Ledger, control: Control, wary: bool) -> None:
        self._limit = math.inf if limit is None else limit
        self._ledger, self._control, self._wary = ledger, control, wary
        self.spent = ledger.charged
        self._held: dict[str, float] = {}  # by question
        self._probing: set[str] = set()
        self._free: set[str] = set()

    def reserve(self, question: Question) -> float:
        """Wait until the call fits. If it cannot, and none is under way, stop the run."""
        control, judge = self._control, question.seat.judge
        fingerprint, expected = question.seat.fingerprint, expected_cost(question)
        presumed_free = judge.on_loopback and judge.api != "openrouter" and not self._wary
        with control.changed:
            while True:
                control.check()
                seen = self._ledger.mean_cost(fingerprint)
                amount = max(expected or 0.0, seen or 0.0)
                probe = expected is None and seen is None and self._limit < math.inf
                probe = probe and not presumed_free and fingerprint not in self._free
                total = self.spent + math.fsum(self._held.values()) + amount
                fits = (
                    total < self._limit
                    if probe and not judge.on_loopback
                    else total <= self._limit + 1e-12
                )
                if fits and not (probe and fingerprint in self._probing):
                    self._held[question.key] = amount
                    if probe:
                        self._probing.add(fingerprint)
                    return amount
                if not self._held:
                    control.stop(
                        f"the budget of ${self._limit:g} is reached, with ${self.spent:.4f} "
                        "charged to this folder. Raise --budget to go on"
                    )
                else:
                    control.changed.wait()

    def settle(self, question: Question, charged: float, answered: bool) -> None:
        """Swap the reservation for the charge. `answered` is whether a model's reply came back."""
        judge, fingerprint = question.seat.judge, question.seat.fingerprint
        with self._control.changed:
            del self._held[question.key]
            self.spent += charged
            if (
                fingerprint in self._probing
                and answered
                and self._ledger.mean_cost(fingerprint) is None
            ):
                if judge.on_loopback:
                    self._free.add(fingerprint)
                else:
                    self._control.stop(
                        f"{judge.host} reports no cost for {judge.name}, so the budget cannot be "
                        "kept. Give --price IN,OUT or --budget none"
                    )
            self._probing.discard(fingerprint)
            self._control.changed.notify_all()
