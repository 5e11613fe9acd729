"""Which hosts served the replicates, and how they differ. No other run recorded its hosts."""

from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean, median
from typing import NamedTuple

from judge_lib.paper.samples import PaperSample
from judge_lib.paper.systems import REPLICATES, run_key
from judge_lib.presets import CHEAP
from judge_lib.render.table import Column, Row, Table, interval_cells, text_column
from judge_lib.reports.study.columns import SYSTEM, N
from judge_lib.stats.consensus import PASS_MARK
from judge_lib.stats.paired import paired_difference

_HOST = text_column("provider", "Host")
_LEAST_PAIRS = 10


class HostedCall(NamedTuple):
    """A call that recorded its host, its score, its tokens and its cost."""

    host: str
    reasoning_tokens: float
    cost: float
    is_right: bool  # Its verdict is the human's.


class _Means(NamedTuple):
    """The means of some calls on one proof."""

    reasoning_tokens: float
    cost: float
    agreement: float


def replicate_calls(sample: PaperSample, judge: str) -> dict[int, list[HostedCall]]:
    """Return each proof's calls in a judge's replicates."""
    calls: dict[int, list[HostedCall]] = {}
    for run in REPLICATES:
        for proof, call in sample.calls.get(run_key(judge, run), {}).items():
            if not call.provider or call.score is None:
                continue
            if call.reasoning_tokens is None or call.cost is None:
                continue
            is_right = (call.score >= PASS_MARK) == (sample.human[proof] >= PASS_MARK)
            hosted = HostedCall(call.provider, call.reasoning_tokens, call.cost, is_right)
            calls.setdefault(proof, []).append(hosted)
    return calls


def provider_mix(sample: PaperSample) -> Table:
    """Count each judge's calls by host, the busiest first."""
    served: dict[str, Counter[str]] = {}
    for key, calls in sample.calls.items():
        known_hosts = [call.provider for call in calls.values() if call.provider]
        served.setdefault(key.judge, Counter()).update(known_hosts)
    rows: list[Row] = []
    for judge, calls_at in served.items():
        for host, n in calls_at.most_common():
            rows.append({"system": judge, "provider": host, "n": n, "share": n / calls_at.total()})
    caption = "Each host served n calls. Only the replicates recorded their hosts."
    columns = [SYSTEM, _HOST, N, Column("share", "Share")]
    return Table("provider_mix", "Which hosts served the calls?", caption, columns, rows)


def hosts(sample: PaperSample) -> Table:
    """Compare each host with the judge's others, pairing their calls by proof."""
    rows: list[Row] = []
    for judge in CHEAP:
        calls = replicate_calls(sample, judge)
        calls_at = Counter(call.host for own in calls.values() for call in own)
        for host, _ in calls_at.most_common():
            pairs = _paired(calls, host)
            if len(pairs) >= _LEAST_PAIRS:
                rows.append({"system": judge, "provider": host, **_compared(sample, pairs)})
    columns = [
        SYSTEM,
        _HOST,
        N,
        Column("reasoning_tokens", "Tokens", "int"),
        Column("others_reasoning_tokens", "at others", "int"),
        Column("cost", "Cost", "usd"),
        Column("others_cost", "at others", "usd"),
        Column("pass_agree", "Agreement"),
        Column("others_pass_agree", "at others"),
        Column("gap", "Gap in agreement", "+.3f", interval=True),
    ]
    caption = (
        "Each row compares a host with the judge's other hosts, on the n proofs that both graded "
        f"in the replicates. A host needs {_LEAST_PAIRS} such proofs to be shown, and each proof "
        "counts once on each side. Tokens are the median of reasoning tokens, and cost is for "
        "1,000 calls. The gap is a 95% interval for the host's agreement minus the others', which "
        "allows for problems and is not corrected. Where one host served most calls, the other "
        "rows mostly compare with it. Hosts were not assigned at random, and no row records a "
        "quantisation, so the table shows how hosts differ but not why."
    )
    return Table("hosts", "Do hosts differ on the same proofs?", caption, columns, rows)


def _paired(
    calls: Mapping[int, Sequence[HostedCall]], host: str
) -> dict[int, tuple[_Means, _Means]]:
    """Return the means at the host and at the others, for each proof that both graded."""
    pairs = {}
    for proof, own in calls.items():
        at_host = [call for call in own if call.host == host]
        at_others = [call for call in own if call.host != host]
        if at_host and at_others:
            pairs[proof] = (_means(at_host), _means(at_others))
    return pairs


def _means(calls: Sequence[HostedCall]) -> _Means:
    return _Means(
        reasoning_tokens=fmean([call.reasoning_tokens for call in calls]),
        cost=fmean([call.cost for call in calls]),
        agreement=fmean([call.is_right for call in calls]),
    )


def _compared(sample: PaperSample, pairs: Mapping[int, tuple[_Means, _Means]]) -> Row:
    """Sum up both sides. The gap's interval is the paired one that `report` uses."""
    at_host = [ours for ours, _ in pairs.values()]
    at_others = [theirs for _, theirs in pairs.values()]
    gains = []
    for proof, (ours, theirs) in pairs.items():
        gains.append((sample.problem_of.get(proof), ours.agreement - theirs.agreement, 1))
    gap = paired_difference(gains).interval()
    return {
        "n": len(pairs),
        **_side(at_host),
        **_side(at_others, "others_"),
        **interval_cells("gap", gap),
    }


def _side(proofs: Sequence[_Means], prefix: str = "") -> Row:
    return {
        f"{prefix}reasoning_tokens": median(means.reasoning_tokens for means in proofs),
        f"{prefix}cost": 1000 * fmean(means.cost for means in proofs),
        f"{prefix}pass_agree": fmean(means.agreement for means in proofs),
    }
