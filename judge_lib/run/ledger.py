"""The answers and the spending of a run, as its journal has them. This keeps promise 4.

**An answer is paid for once.** A call is in the journal before anyone is told of its answer, and a
question that has an answer here is never asked again. The journal holds replies, and a score is
read from its reply whenever a run is opened, so a mended parser repairs a paid run at no cost.
"""

import sys
import threading
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from judge_lib.client.discovery import Price
from judge_lib.client.failures import Failure, FailureKind
from judge_lib.data.journal import Journal, Record
from judge_lib.run.attempt import BILLED, ESTIMATED, PROBE, UNKNOWN, Attempt
from judge_lib.run.question import Question
from judge_lib.run.upgrade import call_in_todays_format

# An input token costs from about this share of an output token, up to as much as one.
INPUT_PRICE_SHARE = 0.2


@dataclass(slots=True)
class Answer:
    """All the attempts at one question. Costs and tokens are their sums."""

    score: float | None = None
    failure: Failure | None = None  # why the last attempt failed, unless one has succeeded
    attempts: int = 0
    # The kind of each failure, and the token limit at which it came.
    failures: tuple[tuple[FailureKind, int], ...] = ()
    reply: int | str = ""  # its offset in the journal, or without a journal its text
    truncated: bool = False
    provider: str = ""
    finish_reason: str = ""
    cost: float | None = None
    cost_basis: str = ""
    unknown_costs: int = 0  # attempts that may have been billed, at a cost that never arrived
    prompt_tokens: float | None = None
    completion_tokens: float | None = None
    reasoning_tokens: float | None = None
    unread: list[int] = field(default_factory=list)  # offsets of replies that earlier runs stored

    @property
    def usable(self) -> bool:
        return self.attempts > 0 and self.failure is None

    @property
    def first_failure(self) -> str:
        """Its word in a score file. A wrong key or model says nothing about the judge."""
        for kind, _ in self.failures:
            if kind not in (FailureKind.FATAL, FailureKind.WRONG_MODEL):
                return str(kind.value)
        return ""

    def add(self, attempt: Attempt, place: int | str) -> None:
        """Take in an attempt. The first usable reply stands."""
        reply = attempt.reply
        if not self.usable:
            self.score = attempt.score
            self.failure = attempt.failure
            self.reply = place
            self.truncated = reply.is_truncated
            self.provider = sys.intern(reply.provider)
            self.finish_reason = sys.intern(reply.finish_reason)
            if attempt.failure:
                self.failures += ((attempt.failure.kind, attempt.token_limit),)
        self.attempts += 1
        if attempt.cost is not None and self.cost_basis != ESTIMATED:
            self.cost_basis = sys.intern(attempt.cost_basis)
        self.cost = _sum(self.cost, attempt.cost)
        self.prompt_tokens = _sum(self.prompt_tokens, reply.prompt_tokens)
        self.completion_tokens = _sum(self.completion_tokens, reply.completion_tokens)
        self.reasoning_tokens = _sum(self.reasoning_tokens, reply.reasoning_tokens)


def _sum(total: float | None, more: float | None) -> float | None:
    return total if more is None else (total or 0) + more


@dataclass
class ModelStats:
    """What one model's calls have shown about it, over all its repeats."""

    answers: int = 0
    served: set[str] = field(default_factory=set)  # the names that its replies gave it
    weights: set[str] = field(default_factory=set)  # what its server said that it holds
    costs: int = 0  # live replies with a cost
    total: float = 0.0
    cheapest: float = 0.0  # of the costs above 0
    dearest: float = 0.0
    highest_price: Price = (0.0, 0.0)  # the most that its bills can have been made at
    lost_probes: int = 0  # calls sent before any cost was known, whose own never arrived
    answered_without_cost: bool = False  # a probe was answered, and still showed no cost

    @property
    def mean(self) -> float | None:
        return self.total / self.costs if self.costs else None

    def add(self, attempt: Attempt) -> None:
        reply = attempt.reply
        if not attempt.failure and not attempt.is_health_check:
            self.answers += 1
            self.served.update(filter(None, [str(reply.model or "")]))
            self.weights.update(filter(None, [str(reply.weights or "")]))
        if attempt.batch_line:  # Its price says nothing about live calls.
            return
        has_written = bool(reply.text or reply.completion_tokens)
        if attempt.cost is None:
            self.answered_without_cost |= attempt.reserved == PROBE and not attempt.failure
        elif attempt.cost or has_written:
            billed_tokens = reply.completion_tokens if attempt.cost_basis == BILLED else None
            self.add_cost(attempt.cost, reply.prompt_tokens, billed_tokens)

    def add_cost(self, cost: float, tokens_in: float | None, tokens_out: float | None) -> None:
        self.costs += 1
        self.total += cost
        self.dearest = max(self.dearest, cost)
        if cost:
            self.cheapest = min(self.cheapest or cost, cost)
        if tokens_out:
            # A bill does not say how it is split, so each price is taken at its highest.
            price_in = 1e6 * cost / (tokens_out + (tokens_in or 0))
            price_out = 1e6 * cost / (tokens_out + INPUT_PRICE_SHARE * (tokens_in or 0))
            highest_in, highest_out = self.highest_price
            self.highest_price = (max(highest_in, price_in), max(highest_out, price_out))


class Receipt(NamedTuple):
    """A call whose cost its server can be asked for."""

    key: str
    account: str
    reserved: float


class Ledger:
    """With no journal, it lives in memory alone. Safe to use from many threads."""

    def __init__(self, journal: Journal | None = None) -> None:
        self.journal = journal
        self.stats: dict[str, ModelStats] = defaultdict(ModelStats)
        self.calls = 0
        self.health_checks = 0  # These are among the calls.
        self.billed = 0.0  # the costs that are known
        self.held = 0.0  # the most that can be billed for calls under way, or whose cost was lost
        self.unknown_costs = 0
        self.batch_lines: set[str] = set()  # hashes of the batch results that were imported
        # An item that repeats another, as a training run's do, has that one's answers. By id:
        self.same_as: dict[str, str] = {}
        self.lost: dict[str, Receipt] = {}  # of calls whose cost never arrived, by generation id
        self._awaited: dict[str, Receipt] = {}  # of calls under way
        self._answers: dict[str, Answer] = defaultdict(Answer)
        self._items: set[str] = set()  # the ids of those that have had a call
        self._mutex = threading.Lock()

    def answer(self, question: Question) -> Answer | None:
        """What has come of the question; None if no attempt at it has ended."""
        if question.item_id not in self._items:  # A new item's texts need not be hashed yet.
            return None
        answer = self._answers.get(question.key)
        if not answer:
            return None
        with self._mutex:  # No thread may see an answer half written.
            if answer.unread and self.journal:
                for offset in answer.unread:
                    stored = Attempt.from_record(call_in_todays_format(self.journal.read(offset)))
                    answer.add(stored.read_again(question), offset)
                answer.unread = []
            return answer if answer.attempts else None

    def is_answered(self, question: Question) -> bool:
        answer = self.answer(question)
        return answer is not None and answer.usable

    def text(self, answer: Answer) -> str:
        """The reply as the model wrote it. With a journal it is not kept in memory."""
        if isinstance(answer.reply, int) and self.journal:
            return str(self.journal.read(answer.reply)["reply"])
        return str(answer.reply)

    def load(self, record: Record, offset: int) -> None:
        """Take in a record of an earlier run."""
        if record["type"] == "sent":
            self._set_aside(record["key"], record["fingerprint"], record["reserved"])
        elif record["type"] == "receipt":
            receipt = Receipt(record["key"], record["fingerprint"], record["reserved"])
            self.lost[record["generation_id"]] = receipt
        elif record["type"] == "bill":
            self._take_bill(record["generation_id"], record["cost"])
        else:
            self._settle(Attempt.from_record(record))
            self._answers[record["key"]].unread.append(offset)

    def record_sent(self, question: Question, reserved: float) -> None:
        """Note a call that may cost up to `reserved`, or that is a `PROBE`."""
        key, account = question.key, question.member.account
        if self.journal:
            record = {"type": "sent", "key": key, "reserved": reserved, "fingerprint": account}
            self.journal.append(record)
        with self._mutex:
            self._set_aside(key, account, reserved)

    def record_receipt(self, question: Question, reserved: float, generation_id: str) -> None:
        """Note the server's id for a call that is under way, in case its end is never heard."""
        receipt = Receipt(question.key, question.member.account, reserved)
        if self.journal:
            record = {"type": "receipt", "key": receipt.key, "fingerprint": receipt.account}
            self.journal.append(record | {"reserved": reserved, "generation_id": generation_id})
        self._awaited[generation_id] = receipt

    def record_bill(self, generation_id: str, cost: float) -> None:
        """Note what one of the `lost` calls has cost."""
        if self.journal:
            self.journal.append({"type": "bill", "generation_id": generation_id, "cost": cost})
        with self._mutex:
            self._take_bill(generation_id, cost)

    def record(self, question: Question, attempt: Attempt, started: float) -> None:
        """Store an attempt, which began at `started` seconds since 1970."""
        self.answer(question)  # Earlier attempts come first.
        place: int | str = attempt.reply.text
        if self.journal:
            place = self.journal.append(attempt.as_record(question, started))
        with self._mutex:
            self._answers[attempt.key].add(attempt, place)
            self._settle(attempt)

    def _set_aside(self, key: str, account: str, reserved: float) -> None:
        """Until its cost is known, a call counts as billed at its worst."""
        self.held += reserved
        if reserved == PROBE:
            self.stats[account].lost_probes += 1
        self._count_unknown(key, 1)

    def _settle(self, attempt: Attempt) -> None:
        account = self.stats[attempt.fingerprint]
        account.add(attempt)
        self.calls += 1
        self.health_checks += attempt.is_health_check
        self.billed += attempt.cost or 0.0
        self._items.add(attempt.item_id)
        if attempt.batch_line:
            self.batch_lines.add(attempt.batch_line)
        generation_id = attempt.reply.generation_id
        receipt = self._awaited.pop(generation_id, None)
        if attempt.cost_basis != UNKNOWN:
            self.lost.pop(generation_id, None)
            if attempt.reserved is not None:
                self._release(attempt.key, attempt.fingerprint, attempt.reserved)
        elif attempt.reserved is None:
            self._count_unknown(attempt.key, 1)
        elif receipt:
            self.lost[generation_id] = receipt

    def _take_bill(self, generation_id: str, cost: float) -> None:
        receipt = self.lost.pop(generation_id)
        self._release(*receipt)
        self.billed += cost
        answer = self._answers[receipt.key]
        answer.cost = _sum(answer.cost, cost)

    def _release(self, key: str, account: str, reserved: float) -> None:
        """Undo `_set_aside`, since the cost is now known."""
        self.held -= reserved
        if reserved == PROBE:
            self.stats[account].lost_probes -= 1
        self._count_unknown(key, -1)

    def _count_unknown(self, key: str, change: int) -> None:
        self.unknown_costs += change
        self._answers[key].unknown_costs += change
