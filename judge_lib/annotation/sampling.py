"""Stratified random sampling that can be extended without discarding any earlier item.

A stratum holds the proofs of one solver that joined the sampling frame together. Each proof has a
permanent random number, a hash of the seed and its id, and a stratum's proofs are sampled in that
order. So a sample only ever gains items, and is always a simple random sample of each stratum.
"""

import heapq
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace

from judge_lib.annotation.record import FrameEntry, ProofIdentity, SampledItem, SampleRecord, new_id
from judge_lib.text import digest


@dataclass(frozen=True)
class _Stratum:
    """Proofs of one solver that have had the same inclusion probability so far."""

    solver: str
    sampled: list[str]
    unsampled: list[str]  # in the order in which they would be sampled
    share: float  # the fraction of its solver's proofs that it holds


def extended_sample(
    record: SampleRecord,
    proofs: Mapping[str, ProofIdentity],
    max_points: Mapping[str, float],
    n: int,
) -> SampleRecord:
    """Return the record with items added, so that `n` of `proofs` are sampled in all.

    A sampled proof that has been edited gets a new item number, since it must be graded again.
    """
    strata = _strata(record, proofs)
    additions = _allocation(strata, n, record.seed)

    # Proofs that are absent now miss this round, so they keep their strata and the rest move.
    frame = {name: entry for name, entry in record.frame.items() if name not in proofs}
    first_stratum = 1 + max((entry.stratum for entry in frame.values()), default=-1)
    sampled = []
    for number, (stratum, more) in enumerate(zip(strata, additions, strict=True), first_stratum):
        sample = stratum.sampled + stratum.unsampled[:more]
        sampled += sample
        for name in stratum.sampled + stratum.unsampled:
            # New proofs join an existing frame only once their stratum has an item.
            if sample or name in record.frame or not record.frame:
                frame[name] = _frame_entry(record.frame.get(name), proofs[name], number)

    items = dict(record.items)
    current = record.current_items(proofs)
    for number, item in current.items():
        items[number] = replace(item, identity=item.identity.completed_by(proofs[item.name]))
    added = set(sampled) - {item.name for item in current.values()}
    # New items are shuffled, or their order would tell the annotator which share a solver.
    shuffled = sorted(added, key=lambda name: digest("item", str(record.seed), name))
    next_number = max(items, default=0) + 1
    for number, name in enumerate(shuffled, next_number):
        items[number] = SampledItem(name, proofs[name], max_points[name])
    rounds = [*record.rounds, next_number] if added else record.rounds
    return SampleRecord(record.id or new_id(), record.seed, frame, items, rounds)


def _strata(record: SampleRecord, proofs: Mapping[str, ProofIdentity]) -> list[_Stratum]:
    """Group the proofs into strata.

    An earlier stratum that has an item is kept. The rest of a solver's proofs form one new stratum.
    """
    sampled = {item.name for item in record.items.values()}

    def earlier_stratum(name: str) -> tuple[str, int | None]:
        entry = record.frame.get(name)
        return proofs[name].solver, entry.stratum if entry else None

    kept = {earlier_stratum(name) for name in sampled if name in proofs}
    names_by_stratum: dict[tuple[str, int | None], list[str]] = {}
    for name in sorted(proofs, key=lambda name: digest("draw", str(record.seed), name)):
        key = earlier_stratum(name)
        if key not in kept:
            key = (proofs[name].solver, None)
        names_by_stratum.setdefault(key, []).append(name)

    solver_sizes = Counter(identity.solver for identity in proofs.values())
    strata = []
    for (solver, _), names in names_by_stratum.items():
        in_sample = [name for name in names if name in sampled]
        rest = [name for name in names if name not in sampled]
        strata.append(_Stratum(solver, in_sample, rest, len(names) / solver_sizes[solver]))
    return strata


def _allocation(strata: list[_Stratum], n: int, seed: int) -> list[int]:
    """Return how many items to add to each stratum.

    Allocation is equal across solvers, and proportional to stratum size within a solver. Items are
    handed out one at a time, by Adams's apportionment method. If the sample already has `n` items,
    a new stratum still gets its share of `n`.
    """
    remaining = n - sum(len(stratum.sampled) for stratum in strata)
    if remaining <= 0:
        per_solver = n / len({stratum.solver for stratum in strata})
        return [
            0 if stratum.sampled else min(int(per_solver * stratum.share), len(stratum.unsampled))
            for stratum in strata
        ]

    additions = [0] * len(strata)
    tie_breaks = [digest("turn", str(seed), stratum.solver) for stratum in strata]

    def priority(index: int) -> tuple[float, float, str, int]:
        stratum = strata[index]
        items_per_share = (len(stratum.sampled) + additions[index]) / stratum.share
        return items_per_share, -stratum.share, tie_breaks[index], index

    queue = sorted(priority(index) for index, stratum in enumerate(strata) if stratum.unsampled)
    while remaining and queue:
        *_, index = heapq.heappop(queue)
        additions[index] += 1
        remaining -= 1
        if additions[index] < len(strata[index].unsampled):
            heapq.heappush(queue, priority(index))
    return additions


def _frame_entry(earlier: FrameEntry | None, identity: ProofIdentity, stratum: int) -> FrameEntry:
    if earlier is None:
        return FrameEntry(identity, stratum)
    if not earlier.identity.is_same(identity):
        return FrameEntry(identity, stratum, was_edited=True)
    return FrameEntry(identity.completed_by(earlier.identity), stratum, earlier.was_edited)
