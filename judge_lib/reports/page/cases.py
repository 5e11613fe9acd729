"""The cases of the report page: each proof, beside what the judges and the humans said of it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from judge_lib.data.proofs import Proof
from judge_lib.render.document import Passage
from judge_lib.render.page import Case, Cases
from judge_lib.render.table import Column, Table, text_column
from judge_lib.reports.page.case_kinds import (
    CHANGES,
    ERRORS,
    NOTABLE,
    SPLIT,
    VERDICTS,
    CaseKind,
    Changes,
    RowsByKind,
    SystemRun,
    is_wrong,
    rows_by_kind,
    sample_rows,
    system_runs,
)
from judge_lib.reports.study.stored import Reasons, stored_proofs, stored_reasons
from judge_lib.reports.study.systems import Study, System, folders_of
from judge_lib.scores import RunKey

_ANY_ERROR = "error"  # the kind that covers both false passes and false fails
_HAS_NOTE = "annotator's note"
_SCORE_TAG = re.compile(r"\A\s*<(points|rating)>[^<]*</\1>|<(points|rating)>[^<]*</\2>\s*\Z")

Notes = Mapping[str, Sequence[tuple[str, str]]]  # each annotator's name and note, by proof id


@dataclass(frozen=True)
class _CaseSources:
    """Everything that the cases are built from."""

    study: Study
    runs: Sequence[SystemRun]
    kinds: RowsByKind
    labels: Mapping[str, Sequence[str]]  # each filter's value for every row
    proofs: Mapping[str, Proof]
    reasons: Mapping[tuple[Path, str, RunKey], Reasons]  # by folder, proof id and run
    notes: Notes


def cases_of(
    study: Study,
    filters: Mapping[str, Sequence[str]],
    *,
    baseline: str = "",
    changes: Changes | None = None,
    notes: Notes | None = None,
) -> Cases:
    """Return the page's list of proofs.

    `filters` are further columns, with a value for every row, by which a table's links may filter.
    `changes` are the proofs on which each system differs from the `baseline`.
    """
    notes = notes or {}
    runs = system_runs(study.systems)
    kinds = rows_by_kind(study, runs, changes or {})
    noted = {row for row, proof_id in enumerate(study.ids) if notes.get(proof_id)}
    rows = sample_rows(study, kinds, noted)
    ids = {study.ids[row] for row in rows}
    labels = {"problem": study.label("problem_id"), "solver": study.label("solver"), **filters}
    proofs, reasons = {}, {}
    for folder in folders_of(study.systems):
        stored_ids = _stored_ids(study, folder, ids)
        for stored_id, proof in stored_proofs([folder], stored_ids).items():
            proofs[study.proof_id(folder, stored_id)] = proof
        for (stored_id, run), text in stored_reasons(folder, stored_ids).items():
            reasons[folder, study.proof_id(folder, stored_id), run] = text
    sources = _CaseSources(study, runs, kinds, labels, proofs, reasons, notes)

    cases = [_case(sources, row) for row in sorted(rows)]
    cases.sort(key=_notable_counts, reverse=True)
    cases.sort(key=lambda case: case.name not in proofs)
    has_grades = bool(study.graded_rows)
    total = len(noted.union(*kinds.values()))
    repeated = [system for system in study.systems if system.repeats]
    return Cases(
        title="Read the proofs",
        caption=_caption(baseline, has_grades, len(rows), total),
        cases=cases,
        filters=["judge", "kind", *labels],
        omitted=_omitted_table(kinds, rows),
        default_kind=_default_kind(has_grades, kinds),
        judge_notes={system.name: _repeats_note(system) for system in repeated},
        baseline=baseline,
        baseline_kinds=_change_descriptions(baseline),
    )


def _stored_ids(study: Study, folder: Path, ids: set[str]) -> set[str]:
    """Return the ids under which a folder stores these proofs, which the study may have renamed."""
    candidates = ids.union(study.renamed_ids.get(folder, ()))
    return {stored_id for stored_id in candidates if study.proof_id(folder, stored_id) in ids}


def _notable_counts(case: Case) -> list[int]:
    names = [tag["kind"] for tag in case.tags]
    return [names.count(name) for name in NOTABLE]


def _caption(baseline: str, has_grades: bool, shown: int, total: int) -> str:
    if baseline:
        caption = f"Proofs on which a system differs from the baseline, {baseline}, come first."
    elif has_grades:
        caption = "False passes, which a judge passed and the human failed, come first."
    else:
        caption = "Proofs on which the judges disagree come first."
    if shown < total:
        caption += f" The page holds {shown:,} of the {total:,} proofs."
    return caption


def _change_descriptions(baseline: str) -> dict[str, str]:
    return {
        "fixed": f"On these, the judge is right and the baseline, {baseline}, is wrong.",
        "broken": f"On these, the judge is wrong and the baseline, {baseline}, is right.",
        "changed": f"On these, the judge's verdict differs from that of the baseline, {baseline}.",
    }


def _default_kind(has_grades: bool, kinds: RowsByKind) -> str:
    """Return the kind to list for a judge: its errors or, without human grades, its split votes."""
    if has_grades:
        return _ANY_ERROR
    return SPLIT if any(kind.name == SPLIT for kind in kinds) else ""


def _repeats_note(system: System) -> str:
    return (
        f"The tables show the mean of the {len(system.runs)} runs of {system.name}, "
        "but a proof is listed here if any one run matches."
    )


def _omitted_table(kinds: RowsByKind, shown: set[int]) -> Table | None:
    rows = []
    for kind, own in sorted(kinds.items()):
        if omitted := len(own - shown):
            counts = {"shown": len(own & shown), "omitted": omitted}
            rows.append({"judge": kind.judge, "kind": kind.name, **counts})
    if not rows:
        return None
    columns = [
        text_column("judge", "Judge"),
        text_column("kind", "Kind"),
        Column("shown", "On this page", "int"),
        Column("omitted", "Omitted", "int"),
    ]
    caption = "Proofs are sampled evenly from each judge and kind. The tables count every proof."
    return Table("omitted", "Proofs that the page omits", caption, columns, rows)


def _case(sources: _CaseSources, row: int) -> Case:
    study = sources.study
    proof_id = study.ids[row]
    proof = sources.proofs.get(proof_id, Proof())
    notes = sources.notes.get(proof_id, ())
    kinds = [kind for kind, rows in sources.kinds.items() if row in rows]
    labels = {key: cells[row] for key, cells in sources.labels.items() if cells[row]}

    summary = [f"{key} {labels[key]}" for key in ("problem", "solver") if key in labels]
    summary += _human_grade(study, row, proof)
    summary += _verdict_summary(sources, row, kinds)
    summary += _change_summary(kinds)

    beside = []
    if proof.reference:
        beside.append(Passage("Reference", proof.reference, "reference"))
    beside += [Passage(f"Note by {annotator}", note) for annotator, note in notes]
    if proof.expert_critique:
        beside.append(Passage("The expert's critique", proof.expert_critique))
    runs = [run for run in sources.runs if run.system.given[row]]
    for run in sorted(runs, key=lambda run: not is_wrong(study, run, row)):
        judges = [run.judge, *_panels_with(run.judge, sources.runs)]
        passages = _verdict_passages(study, row, run, _reasons(sources, proof_id, run.system))
        beside += [passage._replace(judges=judges) for passage in passages]

    wrong_judges = dict.fromkeys(kind.judge for kind in kinds if kind.name in ERRORS)
    kinds += [CaseKind(judge, _ANY_ERROR) for judge in wrong_judges]
    tags = [{**labels, "judge": kind.judge, "kind": kind.name} for kind in kinds]
    if notes:
        summary.append(_HAS_NOTE)
        tags.append({**labels, "kind": _HAS_NOTE})
    return Case(proof_id, summary, _problem_and_proof(proof), beside, tags)


def _panels_with(judge: str, runs: Iterable[SystemRun]) -> list[str]:
    """Return the panels that the judge is a member of. Its reasons are theirs too."""
    panels = (run.judge for run in runs for member in run.system.members if member.name == judge)
    return list(dict.fromkeys(panels))


def _problem_and_proof(proof: Proof) -> list[Passage]:
    if not proof.problem and not proof.candidate:
        return [Passage("These scores came without the text of the proof.")]
    problem = Passage("Problem", proof.problem, "problem")
    return [problem, Passage("Proof", proof.candidate or "The proof is empty.")]


def _on_own_scale(points_out_of_seven: float, max_points: float) -> str:
    return f"{round(points_out_of_seven * max_points / 7, 2):g} of {max_points:g}"


def _human_grade(study: Study, row: int, proof: Proof) -> list[str]:
    points, verdict = study.points[row], study.human[row]
    if verdict is None:
        return []
    if points is None:
        return [f"human: {VERDICTS[verdict]}"]
    # A score folder may hold the grade scaled to 7, where the journal has the human's own scale.
    max_points = study.max_points[row] if proof.human_score is None else proof.max_points
    return [f"human: {_on_own_scale(points, max_points)}"]


def _verdict_summary(sources: _CaseSources, row: int, kinds: Sequence[CaseKind]) -> list[str]:
    """Say which judges were wrong or, if none was, which passed the proof and which failed it."""
    has_errors = any(kind.name in ERRORS for kind in kinds)
    names = ERRORS if has_errors else ("pass", "fail")
    phrases = []
    for name in (*names, "no verdict"):
        judges = [_judge_with_run_count(sources, row, kind) for kind in kinds if kind.name == name]
        if judges:
            phrases.append(f"{name}: {', '.join(judges)}")
    return phrases


def _change_summary(kinds: Sequence[CaseKind]) -> list[str]:
    """Say which judges fixed or broke the proof or, without a human grade, changed its verdict."""
    is_graded = any(kind.name in ("fixed", "broken") for kind in kinds)
    phrases = []
    for name in CHANGES:
        judges = [kind.judge for kind in kinds if kind.name == name]
        if judges and not (is_graded and name == "changed"):
            phrases.append(f"{name} by: {', '.join(judges)}")
    return phrases


def _judge_with_run_count(sources: _CaseSources, row: int, kind: CaseKind) -> str:
    """Return the judge's name and, if it ran several times, how often it gave that verdict."""
    runs = [run.system for run in sources.runs if run.judge == kind.judge]
    verdicts = [VERDICTS[run.votes[row]] for run in runs if run.given[row]]
    if len(verdicts) < 2:
        return kind.judge
    times = verdicts.count(kind.name.removeprefix("false "))
    return f"{kind.judge} ({times} of {len(verdicts)} runs)"


def _reasons(sources: _CaseSources, proof_id: str, run: System) -> Reasons:
    for folder in run.folders:
        if run.key and (folder, proof_id, run.key) in sources.reasons:
            return sources.reasons[folder, proof_id, run.key]
    return Reasons()


def _verdict_passages(study: Study, row: int, run: SystemRun, reasons: Reasons) -> list[Passage]:
    """Return one run's verdict and reasons and, for a critic, the rating of its critique."""
    system = run.system
    verdict, css_class = VERDICTS[system.votes[row]], ""
    if is_wrong(study, run, row):
        verdict, css_class = f"false {verdict}", "wrong"
    text = reasons.text
    if (score := system.scores[row]) is not None:
        verdict += f", {_on_own_scale(score, study.max_points[row])}"
        text = _SCORE_TAG.sub("", text)  # The heading shows the score.
    elif not system.members and not system.calls[row]:
        verdict = "not asked"
    if reasons.item_scores:
        text = "\n".join(
            f"* **{item.title}: {item.points:g} of {item.max_points:g}.** {item.reason}"
            for item in reasons.item_scores
        )
    passage = Passage(f"{run.title}: {verdict}", f"{reasons.error}\n\n{text}".strip(), css_class)
    return [passage, _rating_passage(reasons.rating)] if reasons.rating else [passage]


def _rating_passage(rating: Reasons) -> Passage:
    result = "not rated" if rating.score is None else f"rated {rating.score:g} of 4"
    text = rating.error or _SCORE_TAG.sub("", rating.text).strip()
    return Passage(f"That critique against the expert's: {result}", text)
