"""Questions that test a judge, and not a proof. They are paid for, and count for nothing."""

import uuid
from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from judge_lib.client.failures import Failure, FailureKind
from judge_lib.client.reply import Reply
from judge_lib.run.question import PanelMember, Question, Reader

_NO_ATTEMPT = "I did not find a solution."


class Control(Question):
    """A question that a healthy judge answers. No two are the same, so none comes from a cache."""

    __slots__ = ("_mark",)
    is_health_check = True

    def __init__(self, seat: PanelMember, texts: Mapping[str, str], read: Reader) -> None:
        self._mark = uuid.uuid4().hex[:12]
        super().__init__(seat, f"control {self._mark}", texts, partial(_any_grade, read))

    def prompt(self) -> str:
        return f"{super().prompt().rstrip()}\n\n(Request {self._mark})\n"


def _any_grade(read: Reader, reply: Reply) -> float | Failure | None:
    """A grade that might be a quotation still shows that the judge works."""
    outcome = read(reply)
    is_quoted = isinstance(outcome, Failure) and outcome.kind is FailureKind.QUOTED
    return None if is_quoted else outcome


def controls_for(
    seat: PanelMember, answered: Sequence[Question], others: Iterable[Question], count: int
) -> list[Control]:
    """So many controls: questions that the judge has answered, or else stand-ins for the others."""
    examples = [(question.texts, question.read) for question in answered]
    if not examples:
        examples = _stand_ins(seat, others)
    return [Control(seat, *examples[number % len(examples)]) for number in range(count)]


def _stand_ins(
    seat: PanelMember, questions: Iterable[Question]
) -> list[tuple[dict[str, str], Reader]]:
    """Each problem with its reference in the place of the proof.

    A problem may itself be too long for the judge, so the shortest come first.
    """
    distinct = {}
    for question in questions:
        if question.is_health_check or question.member.template != seat.template:
            continue
        texts = dict(question.texts)
        if "candidate" in texts:
            texts["candidate"] = texts.get("reference", _NO_ATTEMPT)
        if "critique" in texts:
            texts["critique"] = _NO_ATTEMPT
        distinct[tuple(texts.values())] = (texts, question.read)
    shortest_first = sorted(distinct, key=lambda texts: sum(map(len, texts)))
    return [distinct[texts] for texts in shortest_first]
