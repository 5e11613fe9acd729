"""The spending limit. Each call reserves its estimate before it is sent."""

import math

from judge_lib.client.judge import Judge
from judge_lib.grading.ledger import Ledger
from judge_lib.grading.pacing import Control
from judge_lib.grading.pricing import expected_cost
from judge_lib.grading.questions import Question, Seat

_WORST_TO_MEAN = 4  # for a judge of which only the mean cost is known


def needs_price(judge: Judge) -> str:
    return (
        f"{judge.host} has reported no cost for {judge.name}, so the budget cannot be kept; give "
        "--price IN,OUT (dollars a million tokens) or --budget none"
    )


class Budget:
    """`limit` covers all that the ledger holds, so every resume of a folder shares it.

    Calls run side by side only while the limit would hold if all ran to their token limit. Nearer
    to it they go one at a time, as does a judge with no estimate until it has shown a cost. On
    loopback such a judge is taken to be free unless `wary`, which the user's own limit sets.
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
        control, fingerprint = self._control, question.seat.fingerprint
        expected, worst = expected_cost(question), expected_cost(question, at_worst=True)
        with control.changed:
            while True:
                control.check()
                seen = self._ledger.mean_cost(fingerprint)
                amount = max(expected or 0.0, seen or 0.0)
                most = max(amount, _WORST_TO_MEAN * amount if worst is None else worst)
                probe = expected is None and seen is None and self._may_cost(question.seat)
                if self._may_probe(question.seat) if probe else self._fits(amount, most):
                    self._held[question.key] = most
                    self._probing.update([fingerprint] if probe else [])
                    return amount
                if self._held:
                    control.changed.wait()
                else:
                    control.stop(
                        f"the budget of ${self._limit:g} is reached, with ${self.spent:.4f} "
                        "charged to this folder. Raise --budget to go on"
                    )

    def _may_cost(self, seat: Seat) -> bool:
        presumed_free = seat.judge.on_loopback and seat.judge.api != "openrouter" and not self._wary
        return self._limit < math.inf and not presumed_free and seat.fingerprint not in self._free

    def _may_probe(self, seat: Seat) -> bool:
        has_room = self.spent < self._limit or seat.judge.on_loopback
        return has_room and seat.fingerprint not in self._probing

    def _fits(self, amount: float, most: float) -> bool:
        if not amount:
            return True
        held = math.fsum(self._held.values())
        return self.spent + (held + most if held else amount) <= self._limit + 1e-12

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
                    self._control.stop(needs_price(judge))
            self._probing.discard(fingerprint)
            self._control.changed.notify_all()
