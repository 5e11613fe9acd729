"""The instances on which a system and the human disagree, with the texts where they were kept."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from judge_lib.analysis.study import Entry, Study
from judge_lib.data.journal import JOURNAL, read_journal
from judge_lib.data.results import read_votes
from judge_lib.render.page import Case, Cases
from judge_lib.text import counted

MAX_CASES = 500
MAX_TEXT = 100_000


def disagreements(study: Study) -> Cases:
    truth = study.truth
    wrong: dict[int, int] = {}
    for system in study.systems:
        for row, right in system.correct(truth).items():
            if not right:
                wrong[row] = wrong.get(row, 0) + 1
    rows = sorted(wrong, key=lambda row: (truth.passes[row], -wrong[row], row))[:MAX_CASES]
    wanted = {truth.ids[row] for row in rows}
    folders = list(dict.fromkeys(folder for entry in study.entries for folder in entry.folders))
    proofs = {name: proof for folder in folders for name, proof in _proofs(folder, wanted).items()}
    votes = {folder: read_votes(folder, wanted) for folder in folders}

    def reasons(entry: Entry, name: str) -> dict[tuple[Path, object], tuple[str, str]]:
        return {
            (folder, key): (f"Verdict of {key[0]} ({key[2]}) in {folder.resolve().name}", text)
            for folder in entry.folders
            for key, text in votes[folder].get(name, {}).items()
            if key in entry.keys
        }

    def case(row: int) -> Case:
        name, said, verdicts = truth.ids[row], [], {}
        for entry in study.entries:
            if row in entry.system.decisions:
                verdict = _verdict(entry.system.decisions[row], entry.system.scores.get(row))
                said.append(f"{entry.name}: {verdict}")
                verdicts.update(reasons(entry, name))
        proof = proofs.get(name, {})
        texts = [("Verdicts", "\n".join(said))]
        texts += [(part.title(), proof[part]) for part in ("problem", "candidate") if part in proof]
        texts += [
            *verdicts.values(),
            *([("Reference", proof["reference"])] if "reference" in proof else []),
        ]
        kind = "false fail" if truth.passes[row] else "false pass"
        summary = (
            f"{name}: {kind} by {wrong[row]} of {counted(len(said), 'system')}; "
            f"human: {_verdict(truth.passes[row], truth.points.get(row))}"
        )
        return Case(summary, [(heading, _clipped(str(text))) for heading, text in texts])

    caption = (
        f"{counted(len(wrong), 'instance')} on which a system's verdict is not the human's: false "
        "passes first, and those that most systems got wrong before the rest."
    )
    if len(wrong) > MAX_CASES:
        caption += f" The first {MAX_CASES} are shown."
    return Cases("Disagreements with the humans", caption, list(map(case, rows)))


def _verdict(passed: bool, score: float | None) -> str:
    return ("pass" if passed else "fail") + ("" if score is None else f" ({score:g})")


def _clipped(text: str) -> str:
    return text if len(text) <= MAX_TEXT else f"{text[:MAX_TEXT]}\n[the rest is in the run folder]"


def _proofs(folder: Path, wanted: Collection[str]) -> dict[str, dict[str, Any]]:
    if not (folder / JOURNAL).is_file():
        return {}
    records = (record for _, record in read_journal(folder / JOURNAL) if record)
    proofs = (record["proof"] for record in records if record["type"] == "instance")
    return {proof["id"]: proof for proof in proofs if proof["id"] in wanted}
