"""The table that ends a run of `call`."""

from dataclasses import replace

from judge_lib.data.records import read_records
from judge_lib.render.table import Column, Table
from judge_lib.reports.findings import partial_grading_notes
from judge_lib.reports.judges.measures import measure
from judge_lib.reports.study.columns import (
    AGREEMENT,
    AT_MOST,
    CI,
    FALSE_PASSES,
    PASS_RATE,
    PASS_RATE_CI,
    SYSTEM,
    UNDECIDED,
)
from judge_lib.reports.study.loading import study_of
from judge_lib.reports.study.scales import scale_notes
from judge_lib.reports.study.systems import Study, System, system_from_verdicts
from judge_lib.reports.study.wording import interval_note, pass_note, proofs_and_problems
from judge_lib.scores import ScoreFolder
from judge_lib.text import unescape_formula

DECISIONS = "decisions.csv"
_VERDICTS = {"pass": True, "fail": False}


def run_summary(folder: ScoreFolder) -> Table:
    """Show what a run decided. Its first row counts what decisions.csv holds."""
    study = study_of([folder])
    systems = sorted(study.systems, key=lambda system: not system.members)
    caption = [pass_note(study)]
    if decisions := _without_a_rule(folder, study):
        systems.insert(0, decisions)
        caption.append(f"With no rule, {DECISIONS} decides a proof only if all its votes agree.")
    measured = [measure(study, system) for system in systems]
    passed, failed = Column("passed", "Pass", ",g"), Column("failed", "Fail", ",g")
    columns = [SYSTEM, passed, failed, UNDECIDED, PASS_RATE]
    if any(each.pass_rate.undecided for each in measured):
        columns.append(AT_MOST)
        caption.append("Undecided proofs count as not passed; At most counts them as passed.")
    if any(each.accuracy.n for each in measured):
        columns += [AGREEMENT, CI, replace(FALSE_PASSES, optional=True)]
        caption.append("Agreement is with the humans, on the decided proofs.")
        caption += partial_grading_notes(study, drawn=0)
    else:
        columns.append(PASS_RATE_CI)
        caption.append("The pass rate is the judge's, and may be far from the true one.")
    caption.append(interval_note(study))
    if any(each.runs > 1 for each in measured):
        caption.append("Repeats are averaged, so a count can be a fraction.")
    caption += scale_notes(study)
    caption.append(f"For more: python -m judge_lib.report {folder.path}")
    title = f"Decisions on {proofs_and_problems(len(study.ids), study.count_problems(study.ids))}"
    return Table("summary", title, " ".join(caption), columns, [each.as_row() for each in measured])


def _without_a_rule(folder: ScoreFolder, study: Study) -> System | None:
    """Return the run's own decisions, if they are neither a panel's nor one judge's one vote."""
    has_rule = folder.manifest is not None and folder.manifest.panel is not None
    path = folder.path / DECISIONS
    if has_rule or len(folder.runs) < 2 or not path.is_file():
        return None
    verdicts = {}
    for _, fields in read_records(path, ("grading_id", "decision")):
        verdicts[unescape_formula(fields["grading_id"])] = _VERDICTS.get(fields["decision"])
    return system_from_verdicts(DECISIONS, [verdicts.get(name) for name in study.ids])
