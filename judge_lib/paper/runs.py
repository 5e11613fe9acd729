"""The paper's systems, built from a score folder by the paper's own conventions."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import TypeVar

from judge_lib.analysis.systems import System, Truth, at_least, combine, common, from_run
from judge_lib.data.scores import Run, RunKey, ScoreFolder
from judge_lib.stats.consensus import Vote, decide, majority

T = TypeVar("T")
U = TypeVar("U")

GPT_OSS, DEEPSEEK, GEMMA = "gpt-oss-120b", "deepseek-v4-flash", "gemma-4-31b"
OPUS, GEMINI = "claude-opus-4.7", "gemini-3.1-pro"
MAJORITY, ALL_THREE = "majority", "all-three-pass"
CHEAP, FRONTIER = (GPT_OSS, DEEPSEEK, GEMMA), (OPUS, GEMINI)
REASONING = {GPT_OSS: "xhigh", DEEPSEEK: "default", GEMMA: "high", OPUS: "adaptive", GEMINI: "high"}
PAIRS = {
    "deepseek+gpt-oss": (DEEPSEEK, GPT_OSS),
    "deepseek+gemma": (DEEPSEEK, GEMMA),
    "gpt-oss+gemma": (GPT_OSS, GEMMA),
}
PANELS = {**PAIRS, MAJORITY: CHEAP, ALL_THREE: CHEAP}
RUNS = ("orig", "rep1", "rep2", "rep3")
VALIDATION_SYSTEMS = (GPT_OSS, DEEPSEEK, MAJORITY, OPUS, GEMINI, GEMMA)
FULL_SYSTEMS = (DEEPSEEK, GPT_OSS, GEMMA, *PANELS)
REPEATED_SYSTEMS = (DEEPSEEK, GPT_OSS, GEMMA, MAJORITY, ALL_THREE)


class Unavailable(LookupError):
    """The score folder lacks what this needs; the message says what."""


def _majority_of_those_with_a_score(votes: Sequence[Vote]) -> Vote:
    cast = [vote for vote in votes if vote is not None]
    return decide(cast, majority(len(cast))) if cast else None


def _where_all_have_a_score(name: str, members: Sequence[System], needed: int) -> System:
    return combine(name, members, at_least(needed), common([m.decisions for m in members]))


class Paper:
    def __init__(self, folder: ScoreFolder) -> None:
        self.folder = folder
        self.truth = Truth(folder.instances)
        self.missing: dict[str, None] = {}  # in the order in which they were missed
        self.source: dict[System, Run] = {}
        self.judge = cache(self._judge)
        self._cached_system = cache(self._system)

    def rows(self, sample: str) -> list[int]:
        sample_of = self.truth.labels.get("sample", {})
        return [row for row in self.truth.passes if sample in ("all", sample_of.get(row))]

    def available(self, make: Callable[[T], U], items: Iterable[T]) -> list[U]:
        """`make` each item that the folder has the runs for, and remember what it lacks."""
        made = []
        for item in items:
            try:
                made.append(make(item))
            except Unavailable as lack:
                self.missing[str(lack)] = None
        return made

    def _judge(self, key: RunKey, sample: str) -> System:
        if key not in self.folder.runs:
            raise Unavailable(f"the run {'_'.join(key)}")
        run = self.folder.runs[key]
        system = from_run(key.judge, run, self.folder.instances).on(self.rows(sample))
        if not system.scores:
            raise Unavailable(f"scores of {'_'.join(key)} on the {sample} sample")
        self.source[system] = run
        return system

    def system(self, name: str, sample: str = "validation", run: str = "orig") -> System:
        return self._cached_system(name, sample, run)

    def _system(self, name: str, sample: str, run: str) -> System:
        if name not in PANELS:
            key = RunKey(name, REASONING[name], run)
            judge = self.judge(key, sample)
            # The paper ran the replicates and the frontier on validation only.
            on_validation = sample == "validation"
            whole = (
                (name in CHEAP or on_validation)
                if run == "orig"
                else name in CHEAP and on_validation
            )
            if whole and len(judge.calls) < len(self.rows(sample)):
                self.missing[f"some rows of {'_'.join(key)}"] = None
            return judge
        members = self.members(name, sample, run)
        if name == MAJORITY:
            return combine(name, members, _majority_of_those_with_a_score, self.rows(sample))
        return _where_all_have_a_score(name, members, len(members))

    def members(self, name: str, sample: str, run: str = "orig") -> list[System]:
        return [self.system(judge, sample, run) for judge in PANELS.get(name, (name,))]

    def runs(self, name: str) -> list[System]:
        return [self.system(name, "validation", run) for run in RUNS]

    def self_consensus(self, judge: str, needed: int) -> System:
        """A judge's three replicates as a panel; the original run is not among them."""
        name = f"{judge} self-{'all-3' if needed == 3 else 'majority'}"
        replicates = [self.system(judge, "validation", run) for run in RUNS[1:]]
        return _where_all_have_a_score(name, replicates, needed)

    def gemini(self, reasoning: str) -> System:
        return self.judge(RunKey(GEMINI, reasoning, "orig"), "validation")
