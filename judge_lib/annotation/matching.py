"""Matching a spot check's record to the proofs of a study, whose ids may have changed since.

If several folders use the id `ann.tex` for different problems, a study of them all adds a hash of
the problem to each, as in `ann.tex (P-009c93af)`. So a proof's id depends on the folders that are
given with it. Either form of the id matches the other, if the proof and its problem are the same.
"""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from judge_lib.annotation.page import PAGE, problems_shown
from judge_lib.annotation.record import ProofIdentity, SampleRecord, read_record, text_hash
from judge_lib.errors import InputError

_PROBLEM_SUFFIX = re.compile(r" \(P-[0-9a-f]{8}\)$")  # as reports/study/joining.py adds it


def matched_record(
    folder: Path, proofs: Mapping[str, ProofIdentity], max_points: Mapping[str, float]
) -> SampleRecord:
    """Return a spot check's record, with its proofs under the ids that they have in `proofs`.

    It is an error if none of `proofs` is in its sampling frame.
    """
    record = read_record(folder, proofs, max_points)
    record = _renamed(record, _new_ids(folder, record, proofs))
    if not any(record.covers(name, identity) for name, identity in proofs.items()):
        raise InputError(
            f"{folder} was sampled from other proofs: none of these has the same id, text and "
            "problem. Give the paths that it was sampled from, or sample into a new folder"
        )
    return record


def _new_ids(
    folder: Path, record: SampleRecord, proofs: Mapping[str, ProofIdentity]
) -> dict[str, str]:
    """Return the new id of each proof in the sampling frame whose id has changed."""
    matches = _matches(record, proofs)
    if any(len(names) > 1 for names in matches.values()):
        # 0.3.0 took one file that was graded against several problems for one proof. Only its page
        # says which of those problems the annotators saw.
        shown = set(map(text_hash, problems_shown(folder / PAGE)))
        for old, names in matches.items():
            if len(names) > 1:
                matches[old] = [name for name in names if shown & set(proofs[name].problem.split())]
    new_ids = {old: names[0] for old, names in matches.items() if len(names) == 1}
    is_ambiguous = len(new_ids) < len(matches)

    # A proof that is absent gives up its id if another problem's proof now has it.
    for old in (record.frame.keys() & new_ids.values()) - new_ids.keys():
        new_ids[old] = f"{old} (P-{record.frame[old].identity.problem[:8]})"
    distinct_ids = {new_ids.get(name, name) for name in record.frame}
    if is_ambiguous or len(distinct_ids) < len(record.frame):
        raise InputError(
            f"{folder}: its ids are used for several problems, and it does not say which one was "
            "graded. Give only the paths of the problem that the annotators saw"
        )
    return new_ids


def _matches(record: SampleRecord, proofs: Mapping[str, ProofIdentity]) -> dict[str, list[str]]:
    """Map ids in the sampling frame to the same proofs in `proofs`, under the id's other form."""
    with_suffix: dict[str, list[str]] = {}
    for name in filter(_PROBLEM_SUFFIX.search, proofs):
        with_suffix.setdefault(_PROBLEM_SUFFIX.sub("", name), []).append(name)
    matches = {}
    for old, entry in record.frame.items():
        if old in proofs and entry.identity.is_same(proofs[old]):
            continue
        candidates = with_suffix.get(old, [_PROBLEM_SUFFIX.sub("", old)])
        present = [name for name in candidates if name in proofs]
        if same := [name for name in present if entry.identity.is_same(proofs[name])]:
            matches[old] = same
    return matches


def _renamed(record: SampleRecord, new_ids: Mapping[str, str]) -> SampleRecord:
    frame = {new_ids.get(name, name): entry for name, entry in record.frame.items()}
    items = {
        number: replace(item, name=new_ids.get(item.name, item.name))
        for number, item in record.items.items()
    }
    return replace(record, frame=frame, items=items)
