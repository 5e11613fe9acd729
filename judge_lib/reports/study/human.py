"""Adding the grades that `--human` gives to a study, with the sampling design behind them.

Estimates of a human pass rate need more than the grades. They need to know which grades are a
random sample, and which stratum each proof is in. `HumanGrades` carries that.
"""

import json
import math
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import combinations
from pathlib import Path

from judge_lib.annotation.annotators import Note, latest_annotations
from judge_lib.annotation.checks import SpotCheck, folders_and_files, load_spot_checks
from judge_lib.annotation.labels import (
    HumanGrade,
    combined_grade,
    grades_and_notes_by_id,
    is_same_grade,
    sheets_in,
)
from judge_lib.annotation.record import ProofIdentity, SampleRecord, text_hash
from judge_lib.data.journal import journaled_proofs
from judge_lib.errors import InputError
from judge_lib.reports.study.systems import LABELLED_BY, Study
from judge_lib.scores import out_of_seven
from judge_lib.stats.intervals import Interval, wilson_ci


@dataclass(frozen=True)
class AnnotatorAgreement:
    """How two annotators agree on the proofs that both graded."""

    a: str  # an annotator's name, or the path of a typed file
    b: str
    both: int
    same_verdict: int
    ci: Interval | None  # of the share with the same verdict
    same_grade: int
    disputed: Sequence[str]  # the items, or proof ids, on which their verdicts differ


@dataclass(frozen=True)
class SpotCheckProgress:
    """How much of one spot check is graded, and what needs attention."""

    folder: Path
    graded: int
    ungraded: int
    duplicates: int  # sampled proofs that took the grade of an item with the same texts
    edited: Sequence[int]  # items whose proofs have changed, and have no new item yet
    unread_files: Sequence[Path]  # sheets in the folder that were not given, and have more grades
    superseded: Mapping[Path, Sequence[int]]  # typed grades that a grade on the page replaced
    unreadable: Sequence[str]  # an error message for each skipped file in the folder


@dataclass(frozen=True)
class HumanGrades:
    """Where a study's human grades came from. Rows are indexes into the study."""

    sampled: frozenset[int] = frozenset()  # the rows whose grades are a random sample
    strata: Mapping[int, Hashable] = field(default_factory=dict)  # for rows in a sampling frame
    added_later: frozenset[int] = frozenset()  # the rows added or edited since the sampling
    files: Mapping[Path, int] = field(default_factory=dict)  # how many grades count from each
    agreements: Sequence[AnnotatorAgreement] = ()
    progress: Sequence[SpotCheckProgress] = ()
    notes: Mapping[str, Sequence[Note]] = field(default_factory=dict)  # by proof id


@dataclass(frozen=True)
class _GradeSet:
    """One annotator's grades by proof id, on the study's scale."""

    annotator: str
    grades: dict[str, HumanGrade] = field(default_factory=dict)
    items: dict[str, int] = field(default_factory=dict)  # Only a spot check has item numbers.


@dataclass(frozen=True)
class _CheckResult:
    """What the sheets of one spot check say."""

    check: SpotCheck
    by_annotator: Sequence[_GradeSet]
    duplicates: _GradeSet  # for the items that were not shown, since they duplicate another
    notes: Sequence[tuple[str, Note]]  # each with its proof's id
    files: Counter[Path]
    superseded: Mapping[Path, Sequence[int]]


def proof_identities(study: Study, folders: Iterable[Path]) -> dict[str, ProofIdentity]:
    """Return each proof's identity by id. Its problem and scheme are known only from a journal."""
    problems: dict[str, set[str]] = {}
    schemes: dict[str, set[str]] = {}
    for folder in folders:
        for stored_id, (problem, scheme) in _problem_hashes(folder).items():
            name = study.proof_id(folder, stored_id)
            problems.setdefault(name, set()).add(problem)
            schemes.setdefault(name, set()).add(scheme)
    identities = {}
    labels = zip(study.ids, study.label("solver"), study.label("proof_hash"), strict=True)
    for name, solver, proof in labels:
        problem = " ".join(sorted(problems.get(name, ()))).strip()
        scheme = " ".join(sorted(schemes.get(name, ()))).strip()
        identities[name] = ProofIdentity(solver, proof, problem, scheme)
    return identities


def _problem_hashes(folder: Path) -> dict[str, tuple[str, str]]:
    """Return the hashes of each proof's latest problem and marking scheme."""
    hash_of = cache(text_hash)  # Many proofs share a problem.
    hashes = {}
    for proof in journaled_proofs(folder):
        scheme = json.dumps(proof["scheme"]) if "scheme" in proof else ""
        hashes[proof["id"]] = (hash_of(str(proof.get("problem", ""))), hash_of(scheme))
    return hashes


def add_grades(
    study: Study, given: Sequence[Path], sources: Sequence[Path]
) -> tuple[Study, HumanGrades]:
    """Return the study with the grades in the `given` folders and files, and where they came from.

    `sources` are the paths that the study was read from.
    """
    max_points = dict(zip(study.ids, study.max_points, strict=True))
    folders, files = folders_and_files(given)
    sheets = [file for file in files if file.is_sheet]
    proofs = proof_identities(study, sources) if folders or sheets else {}
    shown_sources = [study.display_path(source) for source in sources]
    checks = load_spot_checks(folders, sheets, shown_sources, proofs, max_points)
    results = [_check_result(check, proofs, max_points) for check in checks]

    by_annotator = [grade_set for result in results for grade_set in result.by_annotator]
    notes = [pair for result in results for pair in result.notes]
    file_counts = sum((result.files for result in results), Counter[Path]())
    for file in files:
        if not file.is_sheet:
            grades, texts = grades_and_notes_by_id(file, max_points)
            by_annotator.append(_GradeSet(str(file.path), grades))
            notes += [(name, Note(str(file.path), text)) for name, text in texts.items()]
            file_counts[file.path] = len(grades)
    notes_by_id: dict[str, list[Note]] = {}
    for name, note in notes:
        notes_by_id.setdefault(name, []).append(note)

    grade_sets = by_annotator + [result.duplicates for result in results]
    spot_checked = {name for grade_set in grade_sets for name in grade_set.items}
    random_sample = _random_sample(study, grade_sets, spot_checked)
    strata, added_later = _strata(study, checks, proofs, spot_checked)
    sampled_rows = frozenset(row for row in strata if study.ids[row] in random_sample)
    provenance = HumanGrades(
        sampled=sampled_rows,
        strata=strata,
        added_later=added_later,
        files={path: count for path, count in file_counts.items() if count},
        agreements=_agreements(by_annotator, max_points, study.pass_mark),
        progress=[_progress(result, proofs, spot_checked) for result in results],
        notes=notes_by_id,
    )
    return _with_grades(study, _combined_grades(grade_sets)), provenance


def _check_result(
    check: SpotCheck, proofs: Mapping[str, ProofIdentity], max_points: Mapping[str, float]
) -> _CheckResult:
    annotations = latest_annotations(check.sheets, check.record)
    if annotations.errors:
        raise InputError(annotations.errors[0])
    questions = check.record.questions(proofs)
    # A number that annotators were shown grades the first of its duplicates that is still current.
    current = check.record.current_items(proofs)
    item_of = current | {shown: current[numbers[0]] for shown, numbers in questions.items()}

    grade_sets: dict[str, _GradeSet] = {}
    files: Counter[Path] = Counter()
    for label in annotations.labels:
        if item := item_of.get(label.item):
            own = grade_sets.setdefault(label.annotator, _GradeSet(label.annotator))
            own.grades[item.name] = _rescaled(label.grade, item.max_points, max_points[item.name])
            own.items[item.name] = label.item
            files[label.path] += 1
    by_annotator = [grade_sets[annotator] for annotator in sorted(grade_sets)]

    notes = []
    for shown in item_of:
        for number in questions.get(shown, [shown]):
            notes += [(current[number].name, note) for note in annotations.notes.get(shown, ())]

    grades = _combined_grades(by_annotator)
    duplicates = _duplicate_grades(check.record, questions, grades, max_points)
    return _CheckResult(check, by_annotator, duplicates, notes, files, annotations.superseded)


def _duplicate_grades(
    record: SampleRecord,
    questions: Mapping[int, Sequence[int]],
    grades: Mapping[str, HumanGrade],
    max_points: Mapping[str, float],
) -> _GradeSet:
    """Return a grade for each item that duplicates a graded one, and that grading has reached.

    Items are in random order, so any prefix of them is a random sample. Grading the duplicates
    beyond that prefix would over-represent the common texts in a partly graded sample.
    """
    name_of = {number: item.name for number, item in record.items.items()}
    is_graded = {numbers[0]: name_of[numbers[0]] in grades for numbers in questions.values()}
    first_unreached = _first_unreached_item(record, is_graded)
    duplicates = _GradeSet(annotator="")
    for first, *others in questions.values():
        source = name_of[first]
        if source not in grades:
            continue
        for number in others:
            name = name_of[number]
            if number < first_unreached and name not in grades:
                grade = _rescaled(grades[source], max_points[source], max_points[name])
                duplicates.grades[name] = grade
                duplicates.items[name] = number
    return duplicates


def _first_unreached_item(record: SampleRecord, is_graded: Mapping[int, bool]) -> float:
    """Return the lowest item number that grading has not reached, or infinity if it has finished.

    That is the next item shown after the last graded one. But if a later run of `spotcheck` added
    that item, and none of that run's items is graded, grading has reached none of them.
    """
    last_graded = max((number for number in is_graded if is_graded[number]), default=0)
    remaining = [number for number in is_graded if number > last_graded]
    if not remaining:
        return math.inf
    round_start = record.start_of_round(min(remaining))
    return min(remaining) if last_graded >= round_start else round_start


def _rescaled(grade: HumanGrade, out_of: float, to: float) -> HumanGrade:
    return grade if isinstance(grade, bool) else round(grade * to / out_of, 9)


def _combined_grades(grade_sets: Iterable[_GradeSet]) -> dict[str, HumanGrade]:
    """Return one grade for each proof id, combined over its annotators."""
    by_id: dict[str, list[HumanGrade]] = {}
    for grade_set in grade_sets:
        for name, grade in grade_set.grades.items():
            by_id.setdefault(name, []).append(grade)
    return {name: combined_grade(grades) for name, grades in by_id.items()}


def _random_sample(
    study: Study, grade_sets: Sequence[_GradeSet], spot_checked: set[str]
) -> set[str]:
    """Return the spot-checked proofs that are a random sample of those not chosen by hand.

    A proof was chosen by hand if it has a grade from outside a spot check.
    """
    chosen = {name for name, human in zip(study.ids, study.human, strict=True) if human is not None}
    for grade_set in grade_sets:
        chosen |= grade_set.grades.keys() - grade_set.items.keys()
    # If every such grade is in the spot check too, it was copied from there.
    return spot_checked if chosen <= spot_checked else spot_checked - chosen


def _strata(
    study: Study, checks: Sequence[SpotCheck], proofs: Mapping[str, ProofIdentity], graded: set[str]
) -> tuple[dict[int, Hashable], frozenset[int]]:
    """Return the stratum of each row in a sampling frame, and the rows that are in no frame.

    With several spot checks, two proofs share a stratum if they share one in every spot check.
    """
    if not checks:
        return {}, frozenset()
    per_check = [_strata_in(check.record, proofs, graded) for check in checks]
    strata: dict[int, Hashable] = {}
    added_later = []
    for row, name in enumerate(study.ids):
        stratum = tuple(own.get(name) for own in per_check)
        if stratum.count(None) < len(stratum):
            strata[row] = stratum
        elif not any(check.record.covers(name, proofs[name]) for check in checks):
            added_later.append(row)
    return strata, frozenset(added_later)


def _strata_in(
    record: SampleRecord, proofs: Mapping[str, ProofIdentity], graded: set[str]
) -> dict[str, int]:
    """Return the stratum of each proof that this spot check's grades represent.

    An edit may change whether a proof is correct. So a stratum's grades represent its edited proofs
    only once all of its edited items have been graded again.
    """
    current = record.current_items(proofs)
    edited = {item.name for number, item in record.items.items() if number not in current}
    awaiting_grade = (edited & proofs.keys()) - graded
    incomplete_strata = {record.frame[name].stratum for name in awaiting_grade}
    strata = {}
    for name, identity in proofs.items():
        if record.covers(name, identity):
            entry = record.frame[name]
            if not (entry.was_edited and entry.stratum in incomplete_strata):
                strata[name] = entry.stratum
    return strata


def _with_grades(study: Study, grades: Mapping[str, HumanGrade]) -> Study:
    """Return the study with these grades in place of any that it had for the same proofs."""
    scores, verdicts = list(study.human_scores), list(study.human_verdicts)
    labels = dict(study.labels)
    if LABELLED_BY in labels:  # That label describes the grade that is replaced.
        labellers = zip(study.ids, labels[LABELLED_BY], strict=True)
        labels[LABELLED_BY] = ["" if name in grades else who for name, who in labellers]
    for row, name in enumerate(study.ids):
        if name in grades:
            grade = grades[name]
            scores[row], verdicts[row] = (None, grade) if isinstance(grade, bool) else (grade, None)
    return replace(study, human_scores=scores, human_verdicts=verdicts, labels=labels)


def _agreements(
    grade_sets: Sequence[_GradeSet], max_points: Mapping[str, float], pass_mark: float
) -> list[AnnotatorAgreement]:
    """Return the agreement of each two annotators who graded the same proofs, lowest first."""

    def passes(grade_set: _GradeSet, name: str) -> bool:
        grade = grade_set.grades[name]
        if isinstance(grade, bool):
            return grade
        return out_of_seven(grade, max_points[name]) >= pass_mark

    agreements = []
    for a, b in combinations(grade_sets, 2):
        shared = [name for name in a.grades if name in b.grades]
        if not shared:
            continue
        differing = [name for name in shared if passes(a, name) != passes(b, name)]
        same_verdict = len(shared) - len(differing)
        agreement = AnnotatorAgreement(
            a=a.annotator,
            b=b.annotator,
            both=len(shared),
            same_verdict=same_verdict,
            ci=wilson_ci(same_verdict, len(shared)),
            same_grade=sum(is_same_grade(a.grades[name], b.grades[name]) for name in shared),
            disputed=[f"item {a.items[name]}" if a.items else name for name in differing],
        )
        agreements.append(agreement)
    return sorted(agreements, key=lambda agreement: agreement.same_verdict / agreement.both)


def _progress(
    result: _CheckResult, proofs: Mapping[str, ProofIdentity], graded: set[str]
) -> SpotCheckProgress:
    check, record = result.check, result.check.record
    current = record.current_items(proofs)
    questions = record.questions(proofs)
    ungraded = {n for n, numbers in questions.items() if current[numbers[0]].name not in graded}
    latest_number = {item.name: number for number, item in sorted(record.items.items())}
    edited = (latest_number.keys() & proofs.keys()) - {item.name for item in current.values()}
    return SpotCheckProgress(
        folder=check.folder,
        graded=len(questions) - len(ungraded),
        ungraded=len(ungraded),
        duplicates=len(result.duplicates.grades),
        edited=sorted(latest_number[name] for name in edited),
        unread_files=_unread_files(check, ungraded),
        superseded=result.superseded,
        unreadable=check.unreadable,
    )


def _unread_files(check: SpotCheck, ungraded: Collection[int]) -> list[Path]:
    """Return the sheets in the folder that `--human` did not give, and that grade these items."""
    try:
        in_folder, _ = sheets_in(check.folder)
        unread = [sheet for sheet in in_folder if not check.has(sheet)]
        labels = latest_annotations([*check.sheets, *unread], check.record).labels
    except InputError:  # An error in a file that was not given must not stop the report.
        return []
    return sorted({label.path for label in labels if label.item in ungraded})
