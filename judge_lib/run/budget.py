"""The spending limit. It keeps two promises.

**The bill exceeds the budget by at most one call**, plus any error in the estimates for lost calls.
Each call reserves its worst-case cost before it is sent, at the most expensive provider. The
reservation falls to the real provider's price once the stream names it, and is released when the
call ends. Calls run concurrently only while the charges and all reservations fit the budget. Closer
to the limit, they run one at a time.

**A run is not stopped for money that it has not spent.** A call whose bill never arrived is charged
what it probably cost: see `ledger.ModelStats`. A resumed run asks OpenRouter for the real bills.

While nothing says what a call costs, one call at a time is sent to find out: a price probe. If its
answer shows no cost either, the run stops and asks for a price. Each command may send its first
probe even if earlier ones were lost and seem to have used up the budget.
"""

import math
from collections.abc import Callable, Iterable

from judge_lib.client.discovery import Discovery, ServerInfo
from judge_lib.client.model import Model
from judge_lib.run import clock
from judge_lib.run.attempt import PRICE_PROBE
from judge_lib.run.congestion import INITIAL_CONCURRENCY
from judge_lib.run.ledger import UNPRICED_CALL_COST, Ledger
from judge_lib.run.prices import WorstCase, expected_cost
from judge_lib.run.question import PanelMember, Question

DEFAULT_BUDGET = 5.0
_BILL_LOOKUP_SECONDS = 10.0
_GIVE_A_PRICE = "give --price IN,OUT (dollars a million tokens; 0,0 if it is free) or --budget none"


class OverBudget(Exception):
    """The budget is used up. The message says how to go on."""


class NeedsPrice(OverBudget):
    """The budget cannot be enforced, since nothing says what a call costs."""

    def __init__(self, model: Model) -> None:
        cause = f"{model.host} has reported no cost for {model.name}, so the budget cannot be kept"
        super().__init__(f"{cause}; {_GIVE_A_PRICE}")


class Budget:
    """A limit on all the spending in a ledger, so every resume of a folder shares it.

    A reservation is a number of dollars, `PRICE_PROBE`, or None for a call that needs none. The
    runner's lock guards this.
    """

    def __init__(self, limit: float, ledger: Ledger) -> None:
        self.limit = limit
        self._ledger = ledger
        self._worst_cases: dict[str, WorstCase] = {}  # by fingerprint
        self._calls_in_flight = 0
        self._reserved = 0.0
        self._has_probe_in_flight = False
        self._has_sent_probe = False

    def set_prices(self, member: PanelMember, server: ServerInfo) -> None:
        """Take in what discovery found. This comes before any of the member's calls."""
        stats = self._ledger.stats[member.fingerprint]
        self._worst_cases[member.fingerprint] = WorstCase(member.model, server, stats)

    def knows(self, member: PanelMember) -> bool:
        """Whether `set_prices` has been called for the member."""
        return member.fingerprint in self._worst_cases

    def charged(self) -> float:
        """The known bills, plus the estimates for calls whose bill never arrived."""
        total = self._ledger.billed
        for stats in list(self._ledger.stats.values()):
            total += stats.unbilled_charges
        for fingerprint, worst_case in self._worst_cases.items():
            if probes := self._ledger.stats[fingerprint].unbilled_probes:
                cost = worst_case.cost(prompt_length=0)
                total += probes * (UNPRICED_CALL_COST if cost is None else cost)
        return total

    def reservation(self, question: Question) -> float | None:
        """What a call about this question must reserve."""
        worst = self._worst_cases[question.member.fingerprint].cost(question.length)
        if worst is None:
            return PRICE_PROBE if self.limit < math.inf else None
        return worst or None

    def fits(self, question: Question, reservation: float | None) -> bool:
        """Whether the call may start beside those in flight."""
        if reservation is None:
            return True
        fingerprint = question.member.fingerprint
        remaining = self._remaining()
        if reservation == PRICE_PROBE:
            if self._ledger.stats[fingerprint].answered_without_cost:
                raise NeedsPrice(question.member.model)
            if self._has_probe_in_flight:
                return False
            # Lost probes are charged a guess, which only another probe can correct.
            is_first_probe = not self._has_sent_probe and self._ledger.billed < self.limit
            return remaining > self._reserved or (is_first_probe and not self._calls_in_flight)
        if not self._worst_cases[fingerprint].has_stated_price:
            # Past bills promise nothing: a proxy may fall back on a far more expensive model.
            most_calls = max(INITIAL_CONCURRENCY, remaining / UNPRICED_CALL_COST)
            if self._calls_in_flight >= most_calls:
                return False
        if round(self._reserved + reservation, 9) <= remaining:
            return True
        return not self._calls_in_flight and self._is_likely_to_fit(question, remaining)

    def _remaining(self) -> float:
        return round(self.limit - self.charged(), 9)

    def _is_likely_to_fit(self, question: Question, remaining: float) -> bool:
        """Whether to send the one call that may exceed the budget."""
        stats = self._ledger.stats[question.member.fingerprint]
        expected = expected_cost(question.member.model, stats, question.length)
        likely = max(expected or 0.0, stats.mean_cost or 0.0)
        return remaining > 0 and likely <= remaining

    @property
    def has_reservations(self) -> bool:
        """Whether a call in flight will release some money when it ends."""
        return self._calls_in_flight > 0

    def reserve(self, question: Question, reservation: float | None) -> None:
        """Hold a reservation, and journal it in case the process dies."""
        if reservation is None:
            return
        self._ledger.record_sent(question, reservation)
        self._calls_in_flight += 1
        self._reserved += reservation
        self._has_probe_in_flight |= reservation == PRICE_PROBE
        self._has_sent_probe |= reservation == PRICE_PROBE

    def lower(self, question: Question, reservation: float, provider: str) -> float:
        """Lower a reservation to the price of the call's provider, and return the new amount."""
        worst = self._worst_cases[question.member.fingerprint].cost(question.length, provider)
        lowered = min(reservation, worst or reservation)
        self._reserved -= reservation - lowered
        return lowered

    def latest_provider(self, question: Question) -> str:
        """The provider of the judge's latest bill, or "" before the first."""
        bills = self._ledger.stats[question.member.fingerprint].bills
        return bills[-1].provider if bills else ""

    def release(self, reservation: float | None) -> None:
        """Free the reservation of a call that has ended."""
        if reservation is None:
            return
        self._calls_in_flight -= 1
        self._reserved = self._reserved - reservation if self._calls_in_flight else 0.0
        if reservation == PRICE_PROBE:
            self._has_probe_in_flight = False

    def exhausted_error(self, reservation: float | None) -> OverBudget:
        """The error for a call that does not fit, although nothing is reserved."""
        billed = self._ledger.billed
        estimated = round(self.charged() - billed, 9)
        message = f"the budget of ${self.limit:g} is reached, with ${billed:.4f} spent"
        if estimated:
            message += f" and ${estimated:.4f} estimated for calls whose cost never arrived"
        message += ". Raise --budget to go on"
        if estimated and reservation == PRICE_PROBE:
            message += f". No cost is known yet; if the server reports none, {_GIVE_A_PRICE}"
        return OverBudget(message)

    def advice(self, question: Question) -> str:
        """A hint for a server whose bills reveal no price, or else ""."""
        worst_case = self._worst_cases[question.member.fingerprint]
        if self.limit == math.inf or worst_case.has_stated_price:
            return ""
        if self.reservation(question) != UNPRICED_CALL_COST:
            return ""
        cause = "its bills reveal no price, so its concurrency stays low"
        return f"{cause}. Give it a price, or a price of 0,0 if it is free."


class BillLookup:
    """Asks OpenRouter, once, for the real bills of the calls that earlier runs lost.

    It runs in the background, and no call waits for it. `in_background(work, then)` runs `work` on
    another thread, and then passes its result to `then` under the runner's lock.
    """

    def __init__(
        self, ledger: Ledger, members: Iterable[PanelMember], in_background: Callable[..., None]
    ) -> None:
        self._ledger = ledger
        self._in_background = in_background
        models = {m.fingerprint: m.model for m in members if m.model.api == "openrouter"}
        self._to_ask = [
            (generation_id, models[call.fingerprint])
            for generation_id, call in ledger.unbilled_by_generation_id.items()
            if call.fingerprint in models
        ]
        self._in_flight = 0
        self.deadline = 0.0

    @property
    def is_pending(self) -> bool:
        """Whether a run that seems out of money should let the look-up finish before it stops."""
        return self._in_flight > 0 and clock.now() < self.deadline

    def start(self) -> None:
        """Start the look-up. Later calls do nothing."""
        if self.deadline:
            return
        self.deadline = clock.now() + _BILL_LOOKUP_SECONDS
        for _ in range(INITIAL_CONCURRENCY):
            self._ask_next()

    def _ask_next(self) -> None:
        if not self._to_ask:
            return
        generation_id, model = self._to_ask.pop()

        def ask() -> float | None:
            return Discovery(model.base_url, model.key()).billed_cost(generation_id)

        def record(cost: float | Exception | None) -> None:
            self._in_flight -= 1
            if self._ledger.is_closed:
                return
            if isinstance(cost, int | float):
                self._ledger.record_bill(generation_id, cost)
            self._ask_next()

        self._in_background(ask, record)
        self._in_flight += 1
