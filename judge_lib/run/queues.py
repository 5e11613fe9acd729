"""What the runner keeps track of: each judge's lane, its open questions, and their calls."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from judge_lib.client.chat import CallObserver
from judge_lib.client.model import Model
from judge_lib.client.reply import Reply
from judge_lib.run.attempt import Attempt
from judge_lib.run.attribution import Health, Tries
from judge_lib.run.congestion import Turn
from judge_lib.run.jobs import Job
from judge_lib.run.ledger import Ledger
from judge_lib.run.question import Question
from judge_lib.run.servers import Line


@dataclass(eq=False)
class ModelQueue:
    """One judge's share of the work."""

    model: Model
    health: Health = field(default_factory=Health)
    ready: "deque[PendingRequest]" = field(default_factory=deque)
    under_way: int = 0
    has_lifeline: bool = False

    def put_lifeline_first(self) -> bool:
        """Other questions may have ended their rest after it. Returns whether it is ready."""
        for errand in self.ready:
            if errand.tries.is_lifeline:
                self.ready.remove(errand)
                self.ready.appendleft(errand)
                return True
        return False


@dataclass(slots=True, eq=False)
class PendingRequest:
    """An open question. It is ready in its lane, under way, or resting before another attempt."""

    question: Question
    job: Job
    lane: ModelQueue
    tries: Tries
    is_under_way: bool = False
    rests_until: float = 0.0

    def __lt__(self, other: "PendingRequest") -> bool:
        return self.rests_until < other.rests_until


@dataclass(frozen=True)
class InFlightCall(CallObserver):
    """An attempt that is under way. It is made on its own thread, without the lock."""

    errand: PendingRequest
    line: Line
    turn: Turn
    reserved: float | None
    started: float  # seconds since 1970
    ledger: Ledger
    handle: Callable[[Callable[[], None]], None]  # It has the runner take in an event.

    def make(self) -> Reply:
        return self.line.chat.complete(self.errand.question.prompt(), self)

    def on_generation_id(self, generation_id: str) -> None:
        if self.reserved is not None:
            question = self.errand.question
            self.handle(partial(self.ledger.record_receipt, question, self.reserved, generation_id))

    def on_output(self) -> None:
        if not self.turn.has_started:
            self.handle(partial(self.line.pace.start, self.turn))
        self.line.pace.note_output()

    def queued_until(self) -> float:
        return self.line.pace.queued_until(self.turn)

    def describe(self, attempt: Attempt) -> str:
        """One line on how it has ended."""
        name = self.errand.question.member.model.title
        outcome = "answered" if attempt.score is None else f"answered {attempt.score:g}"
        if attempt.failure:
            outcome = f"failed ({attempt.failure.message})"
        took = time.time() - self.started
        cost = "an unknown cost" if attempt.cost is None else f"${attempt.cost:.4f}"
        return f"{name} on {attempt.item_id} {outcome} in {took:.1f} s, for {cost}"
