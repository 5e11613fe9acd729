"""What has been asked, answered and spent: the journal's records, added up."""

import sys
import threading
from dataclasses import dataclass
from pathlib import Path

from judge_lib.client.failures import Kind
from judge_lib.data.journal import Journal, Record, read_record
from judge_lib.grading.questions import Question

_TOKENS = ("prompt_tokens", "completion_tokens", "reasoning_tokens")


@dataclass(slots=True)
class Outcome:
    """All the attempts at one question. Costs and tokens are their sums."""

    score: float | None = None
    attempts: int = 0
    first_failure: str = ""
    error: str = ""
    reply: int | str = ""  # its place in the journal, so that memory does not grow with replies
    provider: str = ""
    finish_reason: str = ""
    cost: float | None = None
    cost_basis: str = ""
    unknown_costs: int = 0  # attempts that may have been billed, at a cost that never arrived
    prompt_tokens: float | None = None
    completion_tokens: float | None = None
    reasoning_tokens: float | None = None


class Ledger:
    """With no `path`, it lives in memory alone. Safe to use from many threads."""

    def __init__(self, path: Path | None = None) -> None:
        self.journal: Journal | None = None
        self.outcomes: dict[str, Outcome] = {}
        self.charged = 0.0  # real costs, and the reservations of calls whose cost is unknown
        self.answered: set[str] = set()  # fingerprints of the judges that have given a score
        self._billed: dict[str, tuple[float, int]] = {}
        self._path = path
        self._mutex = threading.Lock()

    def outcome(self, question: Question) -> Outcome | None:
        """None if no attempt at the question has ended."""
        outcome = self.outcomes.get(question.key)
        return outcome if outcome and outcome.attempts else None

    def score(self, question: Question) -> float | None:
        outcome = self.outcomes.get(question.key)
        return outcome.score if outcome else None

    def reply(self, outcome: Outcome) -> str:
        if isinstance(outcome.reply, int) and self._path:
            return str(read_record(self._path, outcome.reply)["reply"])
        return str(outcome.reply)

    def mean_cost(self, fingerprint: str) -> float | None:
        total, calls = self._billed.get(fingerprint, (0.0, 0))
        return total / calls if calls else None

    def write(self, record: Record) -> None:
        self.add(record, self.journal.append(record) if self.journal else None)

    def add(self, record: Record, offset: int | None) -> None:
        with self._mutex:
            outcome = self.outcomes.get(record["key"]) or self.outcomes.setdefault(
                record["key"], Outcome()
            )
            if record["type"] == "sent":
                # Until its "call" record comes, a call counts as billed at its estimate.
                self.charged += record["reserved"]
                outcome.unknown_costs += 1
            else:
                self._add_call(outcome, record, offset)

    def _add_call(self, outcome: Outcome, call: Record, offset: int | None) -> None:
        self.charged += call["charged"] - call["reserved"]
        outcome.unknown_costs += (call["cost_basis"] == "unknown") - (call["reserved"] > 0)
        outcome.attempts += 1
        if call["cost"] is not None:
            outcome.cost = (outcome.cost or 0.0) + call["cost"]
            if outcome.cost_basis != "estimated":
                outcome.cost_basis = sys.intern(call["cost_basis"])
            if call["cost"] or call["score"] is not None:
                total, calls = self._billed.get(call["fingerprint"], (0.0, 0))
                self._billed[call["fingerprint"]] = total + call["cost"], calls + 1
        for name in _TOKENS:
            if call[name] is not None:
                setattr(outcome, name, (getattr(outcome, name) or 0) + call[name])
        if outcome.score is not None:
            return
        outcome.score, outcome.error = call["score"], call["error"]
        outcome.reply = call["reply"] if offset is None else offset
        outcome.provider = sys.intern(call["provider"])
        outcome.finish_reason = sys.intern(call["finish_reason"])
        if call["score"] is not None:
            self.answered.add(call["fingerprint"])
        elif call["failure"] != Kind.FATAL.value:  # a wrong key says nothing about the judge
            outcome.first_failure = outcome.first_failure or call["failure"]
