"""Which providers served the replicates, and how they differ. No other run recorded them."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from statistics import fmean, median
from typing import NamedTuple

from judge_lib.paper.audit.columns import COST, SHARE, N
from judge_lib.paper.audit.measures import observations
from judge_lib.paper.samples import PaperSample
from judge_lib.paper.systems import REPLICATES, run_key
from judge_lib.paper.tables import AGREEMENT, SYSTEM
from judge_lib.presets import CHEAP
from judge_lib.render.table import Column, Row, Table, interval_cells, text_column
from judge_lib.stats.consensus import PASS_MARK
from judge_lib.stats.paired import paired_difference

_PROVIDER = text_column("provider", "Provider")
_MIN_PROOFS = 10


class ReplicateCall(NamedTuple):
    """A call that recorded its provider, its score, its tokens and its cost."""

    provider: str
    reasoning_tokens: float
    cost: float
    is_correct: bool  # whether its verdict matches the human's


class _Means(NamedTuple):
    """The means of some calls on one proof."""

    reasoning_tokens: float
    cost: float
    agreement: float


def replicate_calls(sample: PaperSample, judge: str) -> dict[int, list[ReplicateCall]]:
    """Return each proof's calls in a judge's replicates."""
    calls: dict[int, list[ReplicateCall]] = {}
    for run in REPLICATES:
        for proof, call in sample.calls.get(run_key(judge, run), {}).items():
            if not call.provider or call.score is None:
                continue
            if call.reasoning_tokens is None or call.cost is None:
                continue
            is_correct = (call.score >= PASS_MARK) == sample.human_passes[proof]
            complete = ReplicateCall(call.provider, call.reasoning_tokens, call.cost, is_correct)
            calls.setdefault(proof, []).append(complete)
    return calls


def provider_mix_table(sample: PaperSample) -> Table:
    """Return each judge's calls by provider, the busiest first."""
    counts_of: dict[str, Counter[str]] = {}
    for run, calls in sample.calls.items():
        providers = [call.provider for call in calls.values() if call.provider]
        counts_of.setdefault(run.judge, Counter()).update(providers)
    rows: list[Row] = []
    for judge, counts in counts_of.items():
        for provider, n in counts.most_common():
            share = n / counts.total()
            rows.append({"system": judge, "provider": provider, "n": n, "share": share})
    caption = "Each provider served n calls. Only the replicates recorded their providers."
    columns = [SYSTEM, _PROVIDER, N, SHARE]
    return Table("provider_mix", "Which providers served the calls?", caption, columns, rows)


def provider_comparison_table(sample: PaperSample) -> Table:
    """Return each provider's tokens, cost and agreement beside those of the judge's others."""
    rows: list[Row] = []
    for judge in CHEAP:
        calls = replicate_calls(sample, judge)
        counts = Counter(call.provider for on_proof in calls.values() for call in on_proof)
        for provider, _ in counts.most_common():
            own, others = _paired_means(calls, provider)
            if len(own) < _MIN_PROOFS:
                continue
            gaps = {proof: own[proof].agreement - others[proof].agreement for proof in own}
            gap = paired_difference(observations(sample, gaps))
            rows.append(
                {
                    "system": judge,
                    "provider": provider,
                    "n": len(own),
                    **_summary_cells(own.values()),
                    **_summary_cells(others.values(), "others_"),
                    **interval_cells("gap", gap.interval()),
                }
            )
    columns = [
        SYSTEM,
        _PROVIDER,
        N,
        Column("reasoning_tokens", "Tokens", "int"),
        Column("others_reasoning_tokens", "at others", "int"),
        COST,
        Column("others_cost", "at others", "usd"),
        AGREEMENT,
        Column("others_pass_agree", "at others"),
        Column("gap", "Difference, 95% CI", "+.3f", interval=True),
    ]
    caption = (
        "Each row compares a provider with the judge's other providers, on the n proofs that both "
        f"graded in the replicates (at least {_MIN_PROOFS}). Tokens are the median of reasoning "
        "tokens, and cost is for 1,000 calls. The difference in agreement is paired, clustered by "
        "problem and not corrected for multiple comparisons. Providers were not assigned at "
        "random, and no row records a quantisation, so the table shows how they differ but not why."
    )
    return Table("hosts", "Do providers differ on the same proofs?", caption, columns, rows)


def _paired_means(
    calls: Mapping[int, Sequence[ReplicateCall]], provider: str
) -> tuple[dict[int, _Means], dict[int, _Means]]:
    """Return the means at the provider and at the others, for each proof that both graded."""
    own = {}
    others = {}
    for proof, on_proof in calls.items():
        at_provider = [call for call in on_proof if call.provider == provider]
        at_others = [call for call in on_proof if call.provider != provider]
        if at_provider and at_others:
            own[proof] = _means(at_provider)
            others[proof] = _means(at_others)
    return own, others


def _means(calls: Sequence[ReplicateCall]) -> _Means:
    return _Means(
        reasoning_tokens=fmean([call.reasoning_tokens for call in calls]),
        cost=fmean([call.cost for call in calls]),
        agreement=fmean([call.is_correct for call in calls]),
    )


def _summary_cells(proofs: Collection[_Means], prefix: str = "") -> Row:
    return {
        f"{prefix}reasoning_tokens": median(means.reasoning_tokens for means in proofs),
        f"{prefix}cost": 1000 * fmean(means.cost for means in proofs),
        f"{prefix}pass_agree": fmean(means.agreement for means in proofs),
    }
