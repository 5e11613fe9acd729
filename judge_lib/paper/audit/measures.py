"""Per-proof results and metrics that several of the audit's tables share."""

from collections.abc import Mapping

from judge_lib.paper.samples import PaperSample
from judge_lib.paper.systems import Voters
from judge_lib.paper.tables import Measurement, measure, verdicts
from judge_lib.scores import RunKey
from judge_lib.stats.intervals import Observations


def is_correct(sample: PaperSample, voters: Voters) -> dict[int, bool]:
    """Return whether a system's verdict matches the human's, for each proof that has a verdict."""
    passes = verdicts(sample, voters)
    return {proof: passes[proof] == sample.human_passes[proof] for proof in passes}


def is_correct_at_first_attempt(sample: PaperSample, run: RunKey) -> dict[int, bool]:
    """Return `is_correct` for one run, without the calls that failed at their first attempt."""
    calls = sample.calls[run]
    correct = is_correct(sample, Voters((run,)))
    return {proof: correct[proof] for proof in correct if not calls[proof].first_attempt_failure}


def measure_runs(sample: PaperSample) -> dict[RunKey, Measurement]:
    """Return the measurement of each run that scored a proof of the sample."""
    measured = {run: measure(sample, Voters((run,))) for run in sample.scores}
    return {run: measurement for run, measurement in measured.items() if measurement}


def judge_and_human_scores(sample: PaperSample, run: RunKey) -> tuple[list[float], list[float]]:
    """Return a run's scores, and the humans' scores of the same proofs."""
    scores = sample.scores[run]
    return list(scores.values()), [sample.human[proof] for proof in scores]


def observations(sample: PaperSample, values: Mapping[int, float]) -> Observations:
    """Return some proofs' values with their problems, as the clustered intervals take them.

    A proof with no problem id is a cluster of its own. If no proof has one, none is clustered.
    """
    if not sample.problem_of:
        return [(None, value, 1) for value in values.values()]
    return [(sample.problem_of.get(proof, proof), value, 1) for proof, value in values.items()]
