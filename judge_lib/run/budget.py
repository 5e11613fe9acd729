"""Whether a call fits the spending limit. This keeps promise 3.

**The bill passes the budget by one call at most.** Before a call is sent, the most that it can cost
is set aside, and stays so until its cost is known. Calls run side by side only while all that is
billed and set aside is within the limit. Nearer to the limit they go one at a time.

One interruption can lose every call that is under way. Where money is short, OpenRouter is asked
what those have really cost. Other servers cannot be, so their calls grow in number only while they
hold under half of what is left. A preset with no price is taken to be OpenRouter's at any address.

A server is free only if it says that it is an engine on this machine, or if its price is 0. While
nothing says what a call costs, one call at a time is sent to find out: a probe. If a probe is
answered and shows no cost, the run stops and asks for a price.
"""

import math
from collections.abc import Mapping

from judge_lib.client.discovery import ServerInfo
from judge_lib.client.model import Model
from judge_lib.run.attempt import PROBE
from judge_lib.run.congestion import INITIAL_CONCURRENCY
from judge_lib.run.ledger import Ledger
from judge_lib.run.prices import DEAREST_CALL, dearest_by_spread, expected_cost, worst_cost
from judge_lib.run.question import PanelMember, Question

DEFAULT_BUDGET = 5.0
_GIVE_A_PRICE = "give --price IN,OUT (dollars a million tokens; 0,0 if it is free) or --budget none"


class OverBudget(Exception):
    """The limit is reached. The message names the cure."""


class NeedsPrice(OverBudget):
    """The limit cannot be kept, since nothing says what a call costs."""

    def __init__(self, model: Model) -> None:
        cause = f"{model.host} has reported no cost for {model.name}, so the budget cannot be kept"
        super().__init__(f"{cause}; {_GIVE_A_PRICE}")


class Budget:
    """A limit on all that the ledger holds, so every resume of a folder shares it.

    The runner holds its lock around every use.
    """

    def __init__(self, limit: float, ledger: Ledger) -> None:
        self.limit = limit
        self._ledger = ledger
        self._judges: dict[str, tuple[Model, ServerInfo]] = {}  # by account
        self._under_way: list[float] = []  # what is set aside for each call
        self._enquired: set[str] = set()  # the lost calls whose bills have been asked for
        self._awaits_bills = False

    def meet(self, seat: PanelMember, server: ServerInfo) -> None:
        """Learn what a seat's server has said of itself. This comes before any of its calls."""
        self._judges[seat.account] = (seat.model, server)

    def reservation(self, question: Question) -> float | None:
        """What to set aside for a call: its worst cost, or `PROBE`. None if it needs no budget."""
        _, server = self._judges[question.member.account]
        account = self._ledger.stats[question.member.account]
        worst = worst_cost(question.member.model, server, account, question.length)
        if worst is None:
            return PROBE if self.limit < math.inf else None
        return worst if worst > 0 else None

    def charged(self) -> float:
        """The known costs, and the worst case of each call whose cost has not arrived."""
        total = self._ledger.billed + self._ledger.held
        for name, (model, server) in self._judges.items():
            account = self._ledger.stats[name]
            if account.lost_probes:
                worst = worst_cost(model, server, account, 0)
                total += account.lost_probes * (DEAREST_CALL if worst is None else worst)
        return total

    def allows(self, question: Question, reserved: float | None) -> bool:
        """Whether the call may start now. Raises `OverBudget` if waiting cannot help."""
        if reserved is None:
            return True
        model = question.member.model
        account = self._ledger.stats[question.member.account]
        left = round(self.limit - self.charged(), 9)
        if reserved == PROBE:
            if account.answered_without_cost:
                raise NeedsPrice(model)
            if left > 0 and PROBE not in self._under_way:
                return True
        elif reserved <= left and self._may_join(question, reserved, left):
            return True
        if self._under_way or self._awaits_bills or self._unasked_bills():
            return False
        # This may be the one call over the limit, so it is sent only if it is likely to fit.
        expected = expected_cost(model, account, question.length) or 0.0
        likely = max(expected, account.mean or 0.0)
        if left > 0 and likely <= left:
            return True
        raise OverBudget(self._reached(is_unpriced=reserved == PROBE))

    def _may_join(self, question: Question, reserved: float, left: float) -> bool:
        """Whether a call that fits may join so many others. The first few always may."""
        if len(self._under_way) < INITIAL_CONCURRENCY:
            return True
        model = question.member.model
        account = self._ledger.stats[question.member.account]
        _, server = self._judges[question.member.account]
        at_stake = math.fsum(self._under_way)
        is_only_inferred = not (model.price or server.highest_price or model.preset)
        if is_only_inferred:  # A proxy may at any time fall back on a far dearer model.
            all_at_their_dearest = (len(self._under_way) + 1) * dearest_by_spread(account)
            if all_at_their_dearest > left + at_stake:
                return False
        # A preset that is billed by the call, and not by a price, is OpenRouter's behind a proxy.
        is_openrouters = model.api == "openrouter" or (model.preset and not model.price)
        return bool(is_openrouters) or at_stake + reserved <= left - reserved

    def advice(self, question: Question) -> str:
        """What would let more calls go at once, if anything."""
        account = self._ledger.stats[question.member.account]
        if not account.costs or account.dearest or self.limit == math.inf:
            return ""
        if self.reservation(question) != DEAREST_CALL:
            return ""
        cause = "a reported cost of 0 is no promise, so few calls go at once"
        return f"{cause}. If the server is free, give it a price of 0,0."

    def _unasked_bills(self) -> dict[str, Model]:
        calls = {}
        for generation_id, receipt in self._ledger.lost.items():
            if generation_id not in self._enquired and receipt.account in self._judges:
                calls[generation_id], _ = self._judges[receipt.account]
        return calls

    def bills_to_ask_for(self) -> dict[str, Model]:
        """The lost calls to ask about now, by generation id. `take_bills` must follow."""
        calls = {} if self._awaits_bills else self._unasked_bills()
        if calls:
            self._enquired.update(calls)
            self._awaits_bills = True
        return calls

    def take_bills(self, costs: Mapping[str, float]) -> None:
        self._awaits_bills = False
        for generation_id, cost in costs.items():
            self._ledger.record_bill(generation_id, cost)

    def start_afresh(self) -> None:
        """A bill that was not ready may be by now."""
        self._enquired.clear()

    def _reached(self, is_unpriced: bool) -> str:
        billed = self._ledger.billed
        held = self.charged() - billed
        message = f"the budget of ${self.limit:g} is reached, with ${billed:.4f} spent"
        if held > 1e-9:
            message += f" and ${held:.4f} held for calls whose cost never arrived"
        message += ". Raise --budget to go on"
        if is_unpriced and held > 1e-9:
            message += f". No cost is known yet; if the server reports none, {_GIVE_A_PRICE}"
        return message

    def enter(self, question: Question, reserved: float | None) -> None:
        if reserved is None:
            return
        self._ledger.record_sent(question, reserved)
        self._under_way.append(reserved)

    def leave(self, reserved: float | None) -> None:
        if reserved is not None:
            self._under_way.remove(reserved)
