"""Which proofs a spot check draws, at first and each time that it grows.

Proofs are drawn by stratified random sampling. A stratum, here a batch, holds the proofs of one
solver that joined the spot check together. Each proof has a permanent random rank, and a batch
gives up its proofs in that order. So a draw only ever adds items, and every batch's items are
always a simple random sample of it.
"""

import heapq
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace

from judge_lib.annotation.record import FrameEntry, ProofIdentity, SampledItem, SampleRecord, new_id
from judge_lib.text import digest


@dataclass(frozen=True)
class _Stratum:
    """Proofs of one solver that have had the same chance so far."""

    solver: str
    drawn: list[str]
    waiting: list[str]  # the others, in the order in which they would be drawn
    share: float  # of its solver's proofs


def extended_sample(
    draw: SampleRecord, proofs: Mapping[str, ProofIdentity], max_points: Mapping[str, float], n: int
) -> SampleRecord:
    """Return the draw with new items after its old ones, for `n` of these proofs in all.

    A drawn proof that was edited comes back under a new number. Its old item is retired.
    """
    batches = _batches(draw, proofs)
    counts = _more_of_each(batches, n, draw.seed)
    members = _absent_members(draw, proofs)
    first_free = 1 + max((member.stratum for member in members.values()), default=-1)
    chosen = []
    for number, (batch, more) in enumerate(zip(batches, counts, strict=True), first_free):
        sample = batch.drawn + batch.waiting[:more]
        chosen += sample
        for name in batch.drawn + batch.waiting:
            # Proofs that came later and get no item yet stay outside, until there are enough.
            if sample or name in draw.frame or not draw.frame:
                members[name] = _member(draw, name, proofs[name], number)

    items = dict(draw.items)
    live = draw.current_items(proofs)
    for number, item in live.items():
        items[number] = replace(item, identity=item.identity.completed_by(proofs[item.name]))
    added = set(chosen) - {item.name for item in live.values()}
    # The order is random again, since it would else tell the grader which items share a solver.
    in_order = sorted(added, key=lambda name: digest("item", str(draw.seed), name))
    next_number = max(items, default=0) + 1
    for number, name in enumerate(in_order, next_number):
        items[number] = SampledItem(name, proofs[name], max_points[name])
    rounds = [*draw.rounds, next_number] if added else draw.rounds
    return SampleRecord(draw.id or new_id(), draw.seed, members, items, rounds)


def _batches(draw: SampleRecord, proofs: Mapping[str, ProofIdentity]) -> list[_Stratum]:
    """Group the proofs. Those of a solver from which nothing was drawn yet form one new batch."""
    drawn = {item.name for item in draw.items.values()}

    def earlier_batch(name: str) -> tuple[str, int | None]:
        member = draw.frame.get(name)
        return proofs[name].solver, member.stratum if member else None

    sampled = {earlier_batch(name) for name in drawn if name in proofs}
    names_of: dict[tuple[str, int | None], list[str]] = {}
    for name in sorted(proofs, key=lambda name: digest("draw", str(draw.seed), name)):
        key = earlier_batch(name)
        if key not in sampled:
            key = (proofs[name].solver, None)
        names_of.setdefault(key, []).append(name)
    sizes = Counter(identity.solver for identity in proofs.values())
    batches = []
    for (solver, _), names in names_of.items():
        old = [name for name in names if name in drawn]
        waiting = [name for name in names if name not in drawn]
        batches.append(_Stratum(solver, old, waiting, len(names) / sizes[solver]))
    return batches


def _more_of_each(batches: list[_Stratum], n: int, seed: int) -> list[int]:
    """Return how many more items each batch gets.

    The aim is an equal part of `n` for each solver, and within it a part for each batch by its
    size. Each item goes to the batch that has least of its aim, as in Adams's method of sharing
    seats. If `n` leaves no room, a new batch still gets its part of `n`.
    """
    room = n - sum(len(batch.drawn) for batch in batches)
    if room <= 0:
        for_each_solver = n / len({batch.solver for batch in batches})
        parts = [0 if batch.drawn else int(for_each_solver * batch.share) for batch in batches]
        return [min(part, len(b.waiting)) for part, b in zip(parts, batches, strict=True)]
    more = [0] * len(batches)
    lots = [digest("turn", str(seed), batch.solver) for batch in batches]

    def claim(index: int) -> tuple[float, float, str, int]:
        batch = batches[index]
        filled = (len(batch.drawn) + more[index]) / batch.share
        return filled, -batch.share, lots[index], index

    claims = sorted(claim(index) for index, batch in enumerate(batches) if batch.waiting)
    while room and claims:
        *_, index = heapq.heappop(claims)
        more[index] += 1
        room -= 1
        if more[index] < len(batches[index].waiting):
            heapq.heappush(claims, claim(index))
    return more


def _absent_members(
    draw: SampleRecord, proofs: Mapping[str, ProofIdentity]
) -> dict[str, FrameEntry]:
    """Return the members that are not among the proofs now.

    They miss this round's chance, so they stay in their old batches, which the others leave.
    """
    return {name: member for name, member in draw.frame.items() if name not in proofs}


def _member(draw: SampleRecord, name: str, identity: ProofIdentity, batch: int) -> FrameEntry:
    earlier = draw.frame.get(name)
    if earlier is None:
        return FrameEntry(identity, batch)
    if not earlier.identity.is_same(identity):
        return FrameEntry(identity, batch, was_edited=True)
    return FrameEntry(identity.completed_by(earlier.identity), batch, earlier.was_edited)
