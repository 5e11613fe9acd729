"""The result of one call, live or from a batch file, and its record in the journal."""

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
PRICE_PROBE = 0.0  # the reservation of a call that is sent to find out what a call costs
_REPLY_FIELDS = [f.name for f in fields(Reply) if f.name not in ("text", "cost", "failure")]
_KINDS = {kind.value: kind for kind in FailureKind}
# These failures are found by parsing a reply, so they are worked out anew from a stored one.
_PARSE_FAILURES = {
    FailureKind.NO_SCORE,
    FailureKind.TRUNCATED,
    FailureKind.QUOTED,
    FailureKind.EMPTY,
}


@dataclass(frozen=True, slots=True)
class Attempt:
    """One call. Without a `failure` it is an answer, with a `score` if its task has scores."""

    key: str  # of the question
    fingerprint: str  # of the panel member
    item_id: str
    reply: Reply
    score: float | None
    failure: Failure | None
    cost: float | None
    cost_basis: str
    token_limit: int
    reserved: float | None = None  # dollars, or `PRICE_PROBE`; None if it needed no reservation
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
        """Parse and price a reply that has just arrived."""
        model = question.member.model
        score, failure = _score_and_failure(question, reply)
        cost, basis = _cost_and_basis(reply, failure, model.price, listed_price)
        return cls(
            question.key,
            question.member.fingerprint,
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
        """The attempt as it was parsed when it was made."""
        failure = None
        if call["failure"]:
            failure = Failure(_KINDS.get(call["failure"], FailureKind.SERVER_ERROR), call["error"])
        is_call_failure = failure is not None and failure.kind not in _PARSE_FAILURES
        stored: dict[str, Any] = {name: call[name] for name in _REPLY_FIELDS if name in call}
        call_failure = failure if is_call_failure else None
        reply = Reply(text=call["reply"], cost=call["cost"], failure=call_failure, **stored)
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

    def reparsed(self, question: Question) -> "Attempt":
        """The attempt as the current parser reads it."""
        score, failure = _score_and_failure(question, self.reply)
        return replace(self, score=score, failure=failure)

    def describe(self, seconds: float) -> str:
        """How the call ended, for the log."""
        outcome = "answered" if self.score is None else f"answered {self.score:g}"
        if self.failure:
            outcome = f"failed ({self.failure.message})"
        cost = "an unknown cost" if self.cost is None else f"${self.cost:.4f}"
        return f"on {self.item_id} {outcome} in {seconds:.1f} s, for {cost}"

    def as_record(self, question: Question, started: float, charged: float | None) -> Record:
        """Its journal record. `started` is a Unix time, and `charged` its cost or an estimate."""
        member = question.member
        failure = self.failure.kind.value if self.failure else ""
        error = self.failure.message if self.failure else ""
        record = {
            "type": "call",
            "id": self.item_id,
            "judge": member.model.name,
            "effort": member.model.effort,
            "run": member.run,
            "score": self.score,
            "failure": failure,
            "error": error,
            "time": datetime.fromtimestamp(started, timezone.utc).isoformat(timespec="seconds"),
            "seconds": round(time.time() - started, 3),
            "cost": self.cost,
            "cost_basis": self.cost_basis,
            "reserved": self.reserved or 0.0,
            "probe": self.reserved == PRICE_PROBE,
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


def cost_at_price(price: Price, tokens_in: float, tokens_out: float) -> float:
    """The dollars that so many tokens cost, at a price per million."""
    price_in, price_out = price
    return (price_in * tokens_in + price_out * tokens_out) / 1e6


def _score_and_failure(question: Question, reply: Reply) -> tuple[float | None, Failure | None]:
    outcome = reply.failure or reply_failure(reply, question.prompt()) or question.read(reply)
    if isinstance(outcome, Failure):
        return None, outcome
    return outcome, None


def _cost_and_basis(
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
        return cost_at_price(price, reply.prompt_tokens, reply.completion_tokens), ESTIMATED
    return None, UNKNOWN if may_be_billed else ""
