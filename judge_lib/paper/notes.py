"""What the paper's scores have to say about a run that has just finished."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import median
from typing import NamedTuple

from judge_lib.files import bundled
from judge_lib.paper.samples import PaperSample, read_samples
from judge_lib.paper.systems import PANEL_MEMBERS, REASONING, RUNS, voters_of
from judge_lib.paper.tables import measure_each
from judge_lib.render.table import format_value
from judge_lib.reports.judges.measures import accuracy
from judge_lib.reports.study.loading import study_of
from judge_lib.reports.study.systems import Study, System
from judge_lib.scores import ScoreFolder, benchmark_samples, read_folder
from judge_lib.stats.metrics import spearman
from judge_lib.text import counted

# A preset's name in the paper's tables.
_IN_THE_PAPER = {name: name for name in (*REASONING, *PANEL_MEMBERS)}
_IN_THE_PAPER["pair"] = "deepseek+gpt-oss"
# A run of the paper's is quoted only if it covers this share of the proofs. The replicates cover
# only the validation sample, and Opus's only 20 proofs of it.
_LEAST_COVERED = 0.9
_ON_THE_PROMPT = (
    "The paper's figures are for its own prompt. If this run used another, the wording alone can "
    "move agreement by several points."
)
_BEYOND_CHANCE = 2.58  # A standard normal passes this, either way, once in 100.
_LARGE_RATIO = 3


class _Call(NamedTuple):
    host: str
    reasoning_tokens: float


def notes_on_run(scores: ScoreFolder, used_papers_prompt: bool = False) -> list[str]:
    """Return sentences that set a run beside the paper's, and that warn of unlike hosts.

    A folder holds only a hash of its prompt, so the caller says if it is known to be the paper's.
    """
    notes = list(_beside_the_paper(scores))
    if used_papers_prompt:
        notes.append("This run used the paper's own prompt.")
    elif notes:
        notes.append(_ON_THE_PROMPT)
    for (judge, _), calls in _calls_by_judge(scores).items():
        if warning := _unlike_host(judge, calls):
            notes.append(warning)
    return notes


def _beside_the_paper(scores: ScoreFolder) -> Iterator[str]:
    on_the_benchmark = scores.instances.position.keys() <= benchmark_samples().keys()
    if not on_the_benchmark:
        return
    study = study_of([scores])
    systems = [system for system in study.systems if system.name in _IN_THE_PAPER]
    if not systems:
        return
    paper = read_samples(read_folder(bundled("scores")))["all"]
    for system in systems:
        same_proofs = paper.subset(_measured_proofs(study, system, paper))
        theirs = _papers_agreements(same_proofs, _IN_THE_PAPER[system.name])
        if theirs:
            ours = accuracy(study, system).pass_agree
            yield (
                f"{system.name} agrees with the humans on {format_value(ours)} here, and on "
                f"{_span(theirs)} in the paper's {counted(len(theirs), 'run')} on the same "
                f"{counted(len(same_proofs.human), 'instance')}."
            )


def _measured_proofs(study: Study, system: System, paper: PaperSample) -> set[int]:
    """Return the paper's positions of the proofs that the system decided and a human graded."""
    position = paper.folder.instances.position
    proofs = set()
    for name, passed, human in zip(study.ids, system.passes, study.human, strict=True):
        if passed is not None and human is not None:
            proofs.add(position[name])
    return proofs


def _papers_agreements(sample: PaperSample, system: str) -> list[float]:
    runs = measure_each(sample, {run: voters_of(system, run) for run in RUNS})
    least_proofs = _LEAST_COVERED * len(sample.human)
    return [run.agreement for run in runs.values() if run.counts.n >= least_proofs]


def _span(agreements: Sequence[float]) -> str:
    least = format_value(min(agreements))
    most = format_value(max(agreements))
    return least if least == most else f"{least} to {most}"


def _calls_by_judge(scores: ScoreFolder) -> dict[tuple[str, str], list[_Call]]:
    """Return the calls that name a host and count their reasoning, by judge and effort."""
    calls: dict[tuple[str, str], list[_Call]] = {}
    for key, run in scores.runs.items():
        own = calls.setdefault((key.judge, key.reasoning), [])
        for host, tokens in zip(run.provider, run.reasoning_tokens, strict=True):
            if host and tokens is not None:
                own.append(_Call(host, tokens))
    return calls


def _unlike_host(judge: str, calls: Sequence[_Call]) -> str | None:
    """Warn of the busiest host that reasons far longer, or far less, than the others do."""
    for host, served in Counter(call.host for call in calls).most_common():
        # Hosts get different proofs, so a gap must be beyond chance as well as large.
        if abs(_rank_test(host, calls)) < _BEYOND_CHANCE:
            continue
        own = median(call.reasoning_tokens for call in calls if call.host == host)
        others = median(call.reasoning_tokens for call in calls if call.host != host)
        if max(own, others) > _LARGE_RATIO * min(own, others):
            return (
                f"The hosts of {judge} differ: {host} served {served:,} of {len(calls):,} calls "
                f"and reasoned for a median of {own:,.0f} tokens, against {others:,.0f} at the "
                "other hosts. Grades and costs may depend on the host; pin one with --provider."
            )
    return None


def _rank_test(host: str, calls: Sequence[_Call]) -> float:
    """Return the z of Mann and Whitney's test, which is a rank correlation times root (n - 1)."""
    at_host = [call.host == host for call in calls]
    tokens = [call.reasoning_tokens for call in calls]
    correlation = spearman(at_host, tokens) or 0.0
    return correlation * math.sqrt(len(calls) - 1)
