"""Notes for the end of `call`: how a run compares with the paper's, and if its providers differ."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean, median
from typing import NamedTuple

from judge_lib.files import bundled
from judge_lib.paper.samples import PaperSample, read_samples
from judge_lib.paper.systems import RUNS, voters_of
from judge_lib.paper.tables import measure_each
from judge_lib.presets import PAIR, PANELS, PRESETS
from judge_lib.render.table import percent
from judge_lib.scores import PanelEntry, RunKey, ScoreFolder, benchmark_samples, read_folder
from judge_lib.stats.consensus import PASS_MARK, decide, vote_of
from judge_lib.stats.metrics import spearman
from judge_lib.text import counted

# For each proof, the share of a system's runs whose verdict matches the human's.
_Agreements = dict[int, float]

_NAME_IN_PAPER = {PAIR: "deepseek+gpt-oss"}
# One of the paper's runs is quoted only if it covers this share of the proofs. The replicates cover
# only the validation sample, and Opus's only 20 proofs of it.
_MIN_COVERAGE = 0.9
_PROMPT_CAVEAT = "The paper used its own prompt. Another one can move agreement by several points."
_CRITICAL_Z = 2.58  # two-sided significance at 1%
_LARGE_RATIO = 3


class _ProviderCall(NamedTuple):
    provider: str
    reasoning_tokens: float


def notes_on_run(scores: ScoreFolder, used_papers_prompt: bool = False) -> list[str]:
    """Return sentences that compare a run with the paper's, and warn if its providers differ.

    A folder holds only a hash of its prompt, so the caller says if it is known to be the paper's.
    """
    notes = list(_comparisons_with_paper(scores))
    if used_papers_prompt:
        notes.append("This run used the paper's own prompt.")
    elif notes:
        notes.append(_PROMPT_CAVEAT)
    for (judge, _), calls in _calls_by_judge(scores).items():
        if warning := _provider_warning(judge, calls):
            notes.append(warning)
    return notes


def _comparisons_with_paper(scores: ScoreFolder) -> Iterator[str]:
    """Yield a sentence for each of the paper's systems that was run on the paper's benchmark."""
    if not scores.instances.position.keys() <= benchmark_samples().keys():
        return
    here = read_samples(scores)["all"]
    systems = _paper_systems(here)
    if not systems:
        return
    paper = read_samples(read_folder(bundled("scores")))["all"]
    for system, agreements in systems.items():
        proofs = {paper.folder.instances.position[here.ids[proof]] for proof in agreements}
        in_paper = _agreement_in_each_run(paper.subset(proofs), _NAME_IN_PAPER.get(system, system))
        if in_paper:
            yield (
                f"{system}: {percent(fmean(agreements.values()))} agreement here, "
                f"{_percent_range(in_paper)} in the paper ({counted(len(in_paper), 'run')}, "
                f"same {counted(len(proofs), 'proof')})."
            )


def _paper_systems(sample: PaperSample) -> dict[str, _Agreements]:
    """Return the run's panel if it is one of the paper's, or else those of its judges that are."""
    manifest = sample.folder.manifest
    panel = manifest.panel if manifest else None
    if panel and panel.name in PANELS:
        return {panel.name: _panel_agreements(sample, panel)}

    # Early stopping skips a judge on the proofs that others failed, which biases its sample.
    entries = manifest.judges if manifest else []
    biased = {entry.name for entry in entries if entry.conditional_runs}
    runs_of: dict[tuple[str, str], list[RunKey]] = defaultdict(list)
    for run in sample.scores:
        if run.judge in PRESETS and run.judge not in biased:
            runs_of[run.judge, run.reasoning].append(run)

    systems = {}
    for (judge, effort), runs in runs_of.items():
        if judge not in systems or effort == PRESETS[judge].effort:
            systems[judge] = _judge_agreements(sample, runs)
    return systems


def _panel_agreements(sample: PaperSample, panel: PanelEntry) -> _Agreements:
    members = [sample.scores.get(run, {}) for run in panel.order]
    agreements: _Agreements = {}
    for proof, human in sample.human_passes.items():
        votes = [vote_of(scores.get(proof)) for scores in members]
        verdict = decide(votes, panel.needed)
        if verdict is not None:
            agreements[proof] = verdict == human
    return agreements


def _judge_agreements(sample: PaperSample, runs: Sequence[RunKey]) -> _Agreements:
    is_correct = defaultdict(list)
    for run in runs:
        for proof, score in sample.scores[run].items():
            is_correct[proof].append((score >= PASS_MARK) == sample.human_passes[proof])
    return {proof: fmean(in_runs) for proof, in_runs in is_correct.items()}


def _agreement_in_each_run(paper: PaperSample, system: str) -> list[float]:
    runs = measure_each(paper, {run: voters_of(system, run) for run in RUNS})
    min_proofs = _MIN_COVERAGE * len(paper.human)
    return [run.agreement for run in runs.values() if run.counts.n >= min_proofs]


def _percent_range(agreements: Sequence[float]) -> str:
    low = percent(min(agreements))
    high = percent(max(agreements))
    return low if low == high else f"{low} to {high}"


def _calls_by_judge(scores: ScoreFolder) -> Mapping[tuple[str, str], list[_ProviderCall]]:
    """Return the calls that recorded a provider and reasoning tokens, by judge and effort."""
    calls = defaultdict(list)
    for key, run in scores.runs.items():
        for provider, tokens in zip(run.provider, run.reasoning_tokens, strict=True):
            if provider and tokens is not None:
                calls[key.judge, key.reasoning].append(_ProviderCall(provider, tokens))
    return calls


def _provider_warning(judge: str, calls: Sequence[_ProviderCall]) -> str | None:
    """Return a warning about the busiest provider whose reasoning length is far from the rest."""
    for provider, count in Counter(call.provider for call in calls).most_common():
        # Providers get different proofs, so a gap must be significant as well as large.
        if abs(_mann_whitney_z(provider, calls)) < _CRITICAL_Z:
            continue
        own = median(call.reasoning_tokens for call in calls if call.provider == provider)
        others = median(call.reasoning_tokens for call in calls if call.provider != provider)
        if max(own, others) > _LARGE_RATIO * min(own, others):
            return (
                f"Providers of {judge} differ: {provider} ({count:,} of {len(calls):,} calls) "
                f"reasoned for a median of {own:,.0f} tokens, the others for {others:,.0f}. "
                "This may affect grades and cost; pin one with --provider."
            )
    return None


def _mann_whitney_z(provider: str, calls: Sequence[_ProviderCall]) -> float:
    """Return the z of the Mann-Whitney test, which is a rank correlation times sqrt(n - 1)."""
    at_provider = [call.provider == provider for call in calls]
    tokens = [call.reasoning_tokens for call in calls]
    correlation = spearman(at_provider, tokens) or 0.0
    return correlation * math.sqrt(len(calls) - 1)
