"""The paper's samples of proofs, and the calls that each judge made on them.

Throughout `paper`, a proof is identified by its position in instances.csv, counted from 0.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from judge_lib.paper.systems import RUNS, TABLE_SAMPLE, TABLE_SYSTEMS
from judge_lib.scores import SAMPLES, JudgeRun, RunKey, ScoreFolder, out_of_seven
from judge_lib.stats.consensus import PASS_MARK


class RecordedCall(NamedTuple):
    """One row of a run's file. What was not recorded is None, or the empty string."""

    score: float | None  # out of 7
    prompt_tokens: float | None
    completion_tokens: float | None
    reasoning_tokens: float | None
    cost: float | None  # in dollars
    cost_basis: str  # billed or estimated
    provider: str
    first_attempt_failure: str  # why the first attempt gave no score; a score is then a retry's


@dataclass(frozen=True)
class PaperSample:
    """Some proofs that the humans graded, with the calls made on them."""

    folder: ScoreFolder
    human: dict[int, float]  # the human's score of each proof, out of 7
    calls: dict[RunKey, dict[int, RecordedCall]]  # each run's call on each proof

    @cached_property
    def human_passes(self) -> dict[int, bool]:
        """Whether the human passed each proof."""
        return {proof: score >= PASS_MARK for proof, score in self.human.items()}

    @cached_property
    def scores(self) -> dict[RunKey, dict[int, float]]:
        """Each run's score of each proof. A run with no score in the sample is left out."""
        scores = {}
        for key, calls in self.calls.items():
            scored = {proof: call.score for proof, call in calls.items() if call.score is not None}
            if scored:
                scores[key] = scored
        return scores

    @cached_property
    def ids(self) -> list[str]:
        """The grading id at each position of instances.csv."""
        return list(self.folder.instances.position)

    @property
    def problem_of(self) -> Mapping[int, str]:
        """The problem id of each proof that has one."""
        return self.folder.instances.labels.get("problem_id", {})

    def scored_by_all(self, runs: Sequence[RunKey]) -> list[int]:
        """Return the proofs that have a score in every one of those runs."""
        scores = [self.scores.get(run, {}) for run in runs]
        return [proof for proof in self.human if all(proof in scored for scored in scores)]

    def subset(self, proofs: Collection[int]) -> "PaperSample":
        """Return the sample of only those proofs."""
        human = {proof: score for proof, score in self.human.items() if proof in proofs}
        calls = {}
        for key, run_calls in self.calls.items():
            calls[key] = {proof: call for proof, call in run_calls.items() if proof in human}
        return PaperSample(self.folder, human, calls)


PaperSamples = Mapping[str, PaperSample]


def read_samples(folder: ScoreFolder) -> PaperSamples:
    """Return the prior, validation and remaining samples, and the whole benchmark as `all`."""
    instances = folder.instances
    human = {}
    for proof, score in enumerate(instances.human):
        if score is not None:
            human[proof] = out_of_seven(score, instances.max_points[proof])
    calls = {key: _calls(folder.runs[key], folder) for key in sorted(folder.runs)}
    whole = PaperSample(folder, human, calls).subset(human)

    sample_of = instances.labels.get("sample", {})
    samples = {}
    for name in SAMPLES:
        proofs = {proof for proof in human if sample_of.get(proof) == name}
        samples[name] = whole.subset(proofs)
    samples["all"] = whole
    return samples


def _calls(run: JudgeRun, folder: ScoreFolder) -> dict[int, RecordedCall]:
    """Return a run's call on each proof, from the run's columns."""
    calls = {}
    for index, proof in enumerate(run.row_of):
        score = run.score[index]
        if score is not None:
            score = out_of_seven(score, folder.instances.max_points[proof])
        calls[proof] = RecordedCall(
            score,
            run.prompt_tokens[index],
            run.completion_tokens[index],
            run.reasoning_tokens[index],
            run.cost[index],
            run.cost_basis[index],
            run.provider[index],
            run.first_attempt_failure[index],
        )
    return calls


def non_missing(cells: Iterable[float | None]) -> list[float]:
    """Return the cells that are not empty."""
    return [cell for cell in cells if cell is not None]


def missing_runs(samples: PaperSamples, numbers: Iterable[int]) -> list[str]:
    """Return the runs that those tables need and the folder lacks, wholly or partly."""
    missing = set()
    for number in numbers:
        sample = samples[TABLE_SAMPLE[number]]
        for key in _runs_needed(number):
            name = "_".join(key)
            if key not in sample.calls:
                missing.add(f"the run {name}")
            elif key not in sample.scores or len(sample.calls[key]) < len(sample.human):
                missing.add(f"some rows of {name}")
    return sorted(missing)


def _runs_needed(number: int) -> list[RunKey]:
    originals = [key for voters in TABLE_SYSTEMS[number].values() for key in voters.runs]
    if number != 3:
        return originals
    return [key._replace(run=run) for key in originals for run in RUNS]
