"""What the runner is asked to do: questions put to judges, grouped into jobs."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from judge_lib.client.chat import Reply
from judge_lib.client.judge import Judge
from judge_lib.data.scores import RunKey
from judge_lib.errors import InputError
from judge_lib.grading.prompts import Template
from judge_lib.text import digest


@dataclass(frozen=True)
class Seat:
    """A judge with its prompt, in one of its repeats."""

    judge: Judge
    template: Template
    run: str = "orig"
    conditional: bool = False  # a panel asks it only if earlier votes leave the decision open
    limit_matters: bool = False  # a reply that the token limit cut off counts as an answer

    @cached_property
    def key(self) -> RunKey:
        return RunKey(self.judge.name, self.judge.effort, self.run)

    @cached_property
    def settings(self) -> dict[str, object]:
        """All that can change an answer. A judge's token limit decides only whether one comes."""
        request = self.judge.request()
        if not self.limit_matters:
            request.pop("max_tokens", None)
            request.pop("max_completion_tokens", None)
        return {"server": self.judge.base_url, "template": digest(self.template.text), **request}

    @cached_property
    def fingerprint(self) -> str:
        return digest(json.dumps(self.settings, sort_keys=True))


def run_name(repeat: int) -> str:
    return f"rep{repeat}" if repeat else "orig"


def seats_for(judges: Sequence[Judge], template: Template, repeats: int) -> list[Seat]:
    """Every judge once, then every judge again, and so on."""
    names = [(judge.name, judge.effort) for judge in judges]
    for name, effort in names:
        if names.count((name, effort)) > 1:
            raise InputError(f"{name} is given twice; use repeats, or give each its own name")
    return [Seat(judge, template, run_name(n)) for n in range(repeats) for judge in judges]


class Question:
    """One seat on one proof. `read` gives a reply's score, or raises `Unscored`."""

    __slots__ = ("key", "proof_id", "read", "seat", "texts")

    def __init__(
        self,
        seat: Seat,
        proof_id: str,
        texts: Mapping[str, str],
        read: Callable[[Reply, "Question"], float],
        hash_of: Callable[[str], str] = digest,
    ) -> None:
        self.seat, self.proof_id, self.read = seat, proof_id, read
        self.texts = {slot: texts[slot] for slot in seat.template.slots}
        # Changing any setting or text changes the key, so an old answer is never taken for a new.
        self.key = digest(seat.fingerprint, *seat.key, proof_id, *map(hash_of, self.texts.values()))

    def prompt(self) -> str:
        return self.seat.template.fill(self.texts)

    @property
    def length(self) -> int:
        return len(self.seat.template.text) + sum(map(len, self.texts.values()))


class Step(NamedTuple):
    """A call that a job may make: how likely it is, and the share of its cost to expect."""

    question: Question
    chance: float = 1.0
    weight: float = 1.0


Ask = Callable[[Question], float | None]


class Job(NamedTuple):
    """Calls that depend on each other, for one worker. `run` says whether the job is complete."""

    steps: Sequence[Step]
    run: Callable[[Ask], bool]


def single(question: Question) -> Job:
    return Job([Step(question)], lambda ask: ask(question) is not None)
