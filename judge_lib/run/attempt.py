"""What one call gave, live or from a batch file, and its record in the journal."""

import time
from dataclasses import dataclass, fields, replace
from datetime import datetime, timezone
from typing import Any

from judge_lib.client.discovery import Price
from judge_lib.client.failures import Failure, FailureKind
from judge_lib.client.reply import Reply, reply_failure
from judge_lib.data.journal import Record
from judge_lib.run.question import Question

# How a cost is known. A call that cannot have been billed has the empty basis.
BILLED, ESTIMATED, UNKNOWN = "billed", "estimated", "unknown"
PROBE = 0.0  # This is reserved for a call that is sent to find out what a call costs.
_REPLY_FIELDS = [f.name for f in fields(Reply) if f.name not in ("text", "cost", "failure")]
_KINDS = {kind.value: kind for kind in FailureKind}
# These failures are found by reading a reply, so a stored one is not taken on trust.
_FOUND_BY_READING = {
    FailureKind.NO_SCORE,
    FailureKind.TRUNCATED,
    FailureKind.QUOTED,
    FailureKind.EMPTY,
}


@dataclass(frozen=True, slots=True)
class Attempt:
    """One call. Without a `failure` it is an answer, with a `score` if its task has scores."""

    key: str  # the question's
    fingerprint: str  # its seat's
    item_id: str
    reply: Reply
    score: float | None
    failure: Failure | None
    cost: float | None
    cost_basis: str
    token_limit: int
    reserved: float | None = None  # the dollars set aside for it, or `PROBE`; None if it was free
    batch_line: str = ""  # a hash of its line, if it came from a batch file
    is_health_check: bool = False

    @classmethod
    def of(
        cls,
        question: Question,
        reply: Reply,
        reserved: float | None = None,
        listed_price: Price | None = None,
        batch_line: str = "",
    ) -> "Attempt":
        """Read a reply that has just come."""
        model = question.member.model
        score, failure = _read(question, reply)
        cost, basis = _cost(reply, failure, model.price, listed_price)
        return cls(
            question.key,
            question.member.account,
            question.item_id,
            reply,
            score,
            failure,
            cost,
            basis,
            model.token_limit,
            reserved,
            batch_line,
            question.is_health_check,
        )

    @classmethod
    def from_record(cls, call: Record) -> "Attempt":
        """The attempt as it was read when it was made."""
        failure = None
        if call["failure"]:
            failure = Failure(_KINDS.get(call["failure"], FailureKind.SERVER_ERROR), call["error"])
        is_servers = failure is not None and failure.kind not in _FOUND_BY_READING
        stored: dict[str, Any] = {name: call[name] for name in _REPLY_FIELDS if name in call}
        reply = Reply(
            text=call["reply"], cost=call["cost"], failure=failure if is_servers else None, **stored
        )
        was_reserved = call["reserved"] or call["probe"]
        return cls(
            call["key"],
            call["fingerprint"],
            call["id"],
            reply,
            call["score"],
            failure,
            call["cost"],
            call["cost_basis"],
            call["token_limit"],
            call["reserved"] if was_reserved else None,
            call.get("batch_line", ""),
            call.get("control", False),
        )

    def read_again(self, question: Question) -> "Attempt":
        """The attempt as today's parser reads it."""
        score, failure = _read(question, self.reply)
        return replace(self, score=score, failure=failure)

    def as_record(self, question: Question, started: float) -> Record:
        """Its line of the journal. `started` is in seconds since 1970."""
        seat = question.member
        charged = self.reserved if self.cost_basis == UNKNOWN else self.cost
        failure = self.failure.kind.value if self.failure else ""
        error = self.failure.message if self.failure else ""
        record = {
            "type": "call",
            "id": self.item_id,
            "judge": seat.model.name,
            "effort": seat.model.effort,
            "run": seat.run,
            "score": self.score,
            "failure": failure,
            "error": error,
            "time": datetime.fromtimestamp(started, timezone.utc).isoformat(timespec="seconds"),
            "seconds": round(time.time() - started, 3),
            "cost": self.cost,
            "cost_basis": self.cost_basis,
            "reserved": self.reserved or 0.0,
            "probe": self.reserved == PROBE,
            "charged": charged or 0.0,
            "key": self.key,
            "fingerprint": self.fingerprint,
            "token_limit": self.token_limit,
            "reply": self.reply.text,
            **{name: getattr(self.reply, name) for name in _REPLY_FIELDS},
        }
        if self.batch_line:
            record["batch_line"] = self.batch_line
        if self.is_health_check:
            record["control"] = True
        return record


def at_price(price: Price, tokens_in: float, tokens_out: float) -> float:
    """Dollars for so many tokens."""
    price_in, price_out = price
    return (price_in * tokens_in + price_out * tokens_out) / 1e6


def _read(question: Question, reply: Reply) -> tuple[float | None, Failure | None]:
    outcome = reply.failure or reply_failure(reply, question.prompt()) or question.read(reply)
    if isinstance(outcome, Failure):
        return None, outcome
    return outcome, None


def _cost(
    reply: Reply, failure: Failure | None, own_price: Price | None, listed_price: Price | None
) -> tuple[float | None, str]:
    """The server's figure, or else the tokens at the user's price, or else at the server's."""
    may_be_billed = failure is None or failure.may_be_billed
    # A proxy reports 0 for a model whose price it does not know, and the user does know it.
    user_says_otherwise = may_be_billed and own_price is not None and any(own_price)
    if reply.cost or (reply.cost == 0 and not user_says_otherwise):
        return reply.cost, BILLED
    price = own_price or listed_price
    if price and reply.prompt_tokens and reply.completion_tokens is not None:
        return at_price(price, reply.prompt_tokens, reply.completion_tokens), ESTIMATED
    return None, UNKNOWN if may_be_billed else ""
