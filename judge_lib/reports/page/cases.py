"""The cases of a report's page: each proof, beside what the judges and the human said of it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from judge_lib.data.proofs import Proof
from judge_lib.render.document import Passage
from judge_lib.render.page import Case, Cases
from judge_lib.render.table import Column, Table, text_column
from judge_lib.reports.page.case_kinds import (
    ERRORS,
    NOTABLE,
    SPLIT,
    VERDICTS,
    CaseKind,
    RowsByKind,
    SystemRun,
    is_wrong,
    rows_by_kind,
    sample_rows,
    system_runs,
)
from judge_lib.reports.study.stored import Reasons, stored_proofs, stored_reasons
from judge_lib.reports.study.systems import Study, System
from judge_lib.scores import RunKey

_ANY_ERROR = "error"  # The kind that holds both false passes and false fails.
_SCORE_TAG = re.compile(r"\A\s*<(points|rating)>[^<]*</\1>")


@dataclass(frozen=True)
class _Material:
    """All that the cases are made from."""

    study: Study
    runs: Sequence[SystemRun]
    kinds: RowsByKind
    labels: Mapping[str, Sequence[str]]  # Each filter's cell for every row.
    proofs: Mapping[str, Proof]
    reasons: Mapping[Path, Mapping[tuple[str, RunKey], Reasons]]


def cases_of(
    study: Study, systems: Sequence[System], further: Mapping[str, Sequence[str]]
) -> Cases:
    """The graded proofs and their verdicts. A table's link may filter by the `further` columns."""
    runs = system_runs(systems)
    kinds = rows_by_kind(study, runs)
    rows = sample_rows(study, systems, kinds)
    ids = {study.ids[row] for row in rows}
    folders = dict.fromkeys(folder for system in systems for folder in system.folders)
    labels = {"problem": study.label("problem_id"), "solver": study.label("solver"), **further}
    proofs = stored_proofs(folders, ids)
    reasons = {folder: stored_reasons(folder, ids) for folder in folders}
    material = _Material(study, runs, kinds, labels, proofs, reasons)

    cases = [_case(material, row) for row in sorted(rows)]
    cases.sort(key=_notable_counts, reverse=True)
    cases.sort(key=lambda case: case.name not in proofs)
    has_grades = any(human is not None for human in study.human)
    return Cases(
        title="Read the proofs",
        caption=_caption(has_grades, len(rows), len(set().union(*kinds.values()))),
        cases=cases,
        filters=["judge", "kind", *labels],
        left_out=_left_out(kinds, rows),
        usual_kind=_usual_kind(has_grades, kinds),
        judge_notes={system.name: _on_repeats(system) for system in systems if system.repeats},
    )


def _notable_counts(case: Case) -> list[int]:
    names = [tag["kind"] for tag in case.tags]
    return [names.count(name) for name in NOTABLE]


def _caption(has_grades: bool, shown: int, judged: int) -> str:
    caption = "Split votes come first."
    if has_grades:
        caption = "False passes, which a judge passed and the human failed, come first."
    if shown < judged:
        caption += f" The page holds {shown:,} of the {judged:,} proofs."
    return caption


def _usual_kind(has_grades: bool, kinds: RowsByKind) -> str:
    """What a reader wants who chooses a judge: its errors, as nearly as they are known."""
    if has_grades:
        return _ANY_ERROR
    return SPLIT if any(kind.name == SPLIT for kind in kinds) else ""


def _on_repeats(system: System) -> str:
    return (
        f"A table counts the mean of the {len(system.runs)} runs of {system.name}, "
        "but a proof is listed here if any one of them fits."
    )


def _left_out(kinds: RowsByKind, shown: set[int]) -> Table | None:
    rows = []
    for kind, own in sorted(kinds.items()):
        if left_out := len(own - shown):
            counts = {"shown": len(own & shown), "left_out": left_out}
            rows.append({"judge": kind.judge, "kind": kind.name, **counts})
    if not rows:
        return None
    columns = [
        text_column("judge", "Judge"),
        text_column("kind", "Kind"),
        Column("shown", "On this page", "int"),
        Column("left_out", "Left out", "int"),
    ]
    caption = "The page is shared evenly among judges and kinds of error. Tables count every proof."
    return Table("left_out", "What is left out", caption, columns, rows)


def _case(material: _Material, row: int) -> Case:
    study = material.study
    name = study.ids[row]
    proof = material.proofs.get(name, Proof())
    kinds = [kind for kind, rows in material.kinds.items() if row in rows]
    about = {key: cells[row] for key, cells in material.labels.items() if cells[row]}

    summary = [f"{key} {about[key]}" for key in ("problem", "solver") if key in about]
    summary += _human_grade(study, row, proof)
    summary += _verdicts_in_brief(material, row, kinds)

    beside = []
    if proof.reference:
        beside.append(Passage("Reference", proof.reference, "reference", folded=True))
    if proof.expert_critique:
        beside.append(Passage("The expert's critique", proof.expert_critique))
    asked = [run for run in material.runs if run.system.given[row]]
    wrong_first = sorted(asked, key=lambda run: not is_wrong(study, run, row))
    for run in wrong_first:
        beside += _verdict(study, row, run, _reasons(material, name, run.system))

    erring = dict.fromkeys(kind.judge for kind in kinds if kind.name in ERRORS)
    kinds += [CaseKind(judge, _ANY_ERROR) for judge in erring]
    tags = [{**about, "judge": kind.judge, "kind": kind.name} for kind in kinds]
    return Case(name, summary, _problem_and_proof(proof), beside, tags)


def _problem_and_proof(proof: Proof) -> list[Passage]:
    if not proof.problem and not proof.candidate:
        return [Passage("Proof", "These scores came without the text of the proof.")]
    problem = Passage("Problem", proof.problem, "problem")
    return [problem, Passage("Proof", proof.candidate or "The proof is empty.")]


def _out_of(points: float, most: float) -> str:
    """Points out of 7, as they are on the proof's own scale."""
    return f"{round(points * most / 7, 2):g} of {most:g}"


def _human_grade(study: Study, row: int, proof: Proof) -> list[str]:
    points, verdict = study.points[row], study.human[row]
    if verdict is None:
        return []
    if points is None:
        return [f"human: {VERDICTS[verdict]}"]
    # A score folder may hold the grade scaled to 7, where the journal has the human's own scale.
    most = study.max_points[row] if proof.human_score is None else proof.max_points
    return [f"human: {_out_of(points, most)}"]


def _verdicts_in_brief(material: _Material, row: int, kinds: Sequence[CaseKind]) -> list[str]:
    """Who erred on the proof or, if nobody did, who passed it and who failed it."""
    has_errors = any(kind.name in ERRORS for kind in kinds)
    names = ERRORS if has_errors else ("pass", "fail")
    phrases = []
    for name in (*names, "no verdict"):
        judges = [_judge_in_brief(material, row, kind) for kind in kinds if kind.name == name]
        if judges:
            phrases.append(f"{name}: {', '.join(judges)}")
    return phrases


def _judge_in_brief(material: _Material, row: int, kind: CaseKind) -> str:
    """The judge's name and, if it ran several times, how often it gave that verdict."""
    runs = [run.system for run in material.runs if run.judge == kind.judge]
    verdicts = [VERDICTS[run.votes[row]] for run in runs if run.given[row]]
    if len(verdicts) < 2:
        return kind.judge
    times = verdicts.count(kind.name.removeprefix("false "))
    return f"{kind.judge} ({times} of {len(verdicts)} runs)"


def _reasons(material: _Material, name: str, run: System) -> Reasons:
    for folder in run.folders:
        stored = material.reasons.get(folder, {})
        if run.key and (name, run.key) in stored:
            return stored[name, run.key]
    return Reasons()


def _verdict(study: Study, row: int, run: SystemRun, reasons: Reasons) -> list[Passage]:
    system = run.system
    verdict, role = VERDICTS[system.votes[row]], ""
    if is_wrong(study, run, row):
        verdict, role = f"false {verdict}", "wrong"
    text = reasons.text
    if (score := system.scores[row]) is not None:
        verdict += f", {_out_of(score, study.max_points[row])}"
        text = _SCORE_TAG.sub("", text)  # The heading has it.
    elif not system.members and not system.calls[row]:
        verdict = "not asked"
    if reasons.item_scores:
        text = "\n".join(
            f"* **{award.title}: {award.points:g} of {award.max_points:g}.** {award.reason}"
            for award in reasons.item_scores
        )
    passage = Passage(f"{run.title}: {verdict}", f"{reasons.error}\n\n{text}".strip(), role)
    return [passage, _rating(reasons.rating)] if reasons.rating else [passage]


def _rating(rating: Reasons) -> Passage:
    mark = "not rated" if rating.score is None else f"rated {rating.score:g} of 4"
    text = rating.error or _SCORE_TAG.sub("", rating.text).strip()
    return Passage(f"That critique against the expert's: {mark}", text)
