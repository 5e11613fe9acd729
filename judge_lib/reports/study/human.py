"""The human grades that `--human` brings to a study, and what each of them stands for."""

import json
import math
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import combinations
from pathlib import Path

from judge_lib.annotation.annotators import Sheet, as_they_count
from judge_lib.annotation.checks import SpotCheck, folders_and_files, load_spot_checks
from judge_lib.annotation.labels import Grade, combined_grade, grades_by_id, sheets_in
from judge_lib.annotation.record import ProofIdentity, SampleRecord
from judge_lib.data.journal import JOURNAL, read_journal
from judge_lib.errors import InputError
from judge_lib.reports.study.systems import LABELLED_BY, Study
from judge_lib.scores import out_of_seven
from judge_lib.stats.intervals import Interval, wilson_ci
from judge_lib.text import digest


@dataclass(frozen=True)
class AnnotatorAgreement:
    """How two files agree on the proofs that both grade."""

    a: Path
    b: Path
    both: int
    same_verdict: int
    ci: Interval | None  # of the share with the same verdict
    same_grade: int
    disputed: Sequence[str]  # those with different verdicts, as file A names them


@dataclass(frozen=True)
class SpotCheckProgress:
    """How far one spot check has come."""

    folder: Path
    graded: int
    ungraded: int  # items that the grader is asked about, and that no file grades
    duplicates: int  # proofs that took the grade of another item with the same texts
    superseded: Mapping[
        Path, int
    ]  # how many of a sheet's grades their grader saved again in another
    edited: Sequence[int]  # items whose proofs have changed, and are not drawn again yet
    unread_files: Sequence[Path]  # sheets in the folder that were not named, and grade blank items
    unreadable: Sequence[str]  # why files in the folder were passed over


@dataclass(frozen=True)
class HumanGrades:
    """What is known of a study's grades, beyond the grades themselves."""

    sampled: frozenset[int] = frozenset()  # the rows whose grades are a random sample
    strata: Mapping[int, Hashable] = field(default_factory=dict)  # of the rows drawn from
    added_later: frozenset[int] = frozenset()  # the rows that came, or were edited, after the draw
    files: Mapping[Path, int] = field(default_factory=dict)  # how many proofs each one grades
    agreements: Sequence[AnnotatorAgreement] = ()
    progress: Sequence[SpotCheckProgress] = ()


@dataclass(frozen=True)
class _Marking:
    """One file's grades by id, on the study's scale."""

    path: Path
    grades: Mapping[str, Grade]
    items: Mapping[str, int] | None = None  # each proof's number, if it is a spot check's sheet


@dataclass(frozen=True)
class _Marked:
    """What the sheets of one spot check give."""

    check: SpotCheck
    sheets: Sequence[Sheet]
    markings: Sequence[_Marking]  # one for each sheet
    repeats: _Marking  # the grades of the items that were not asked, since they repeat another


def proof_identities(study: Study, folders: Iterable[Path]) -> dict[str, ProofIdentity]:
    """Return what a spot check knows each proof by. Only journals have its problem and scheme."""
    problems: dict[str, set[str]] = {}
    schemes: dict[str, set[str]] = {}
    for folder in folders:
        for name, (problem, scheme) in _problem_hashes(folder).items():
            problems.setdefault(name, set()).add(problem)
            schemes.setdefault(name, set()).add(scheme)
    known = {}
    labels = zip(study.ids, study.label("solver"), study.label("proof_hash"), strict=True)
    for name, solver, proof in labels:
        problem = " ".join(sorted(problems.get(name, ()))).strip()
        scheme = " ".join(sorted(schemes.get(name, ()))).strip()
        known[name] = ProofIdentity(solver, proof, problem, scheme)
    return known


def _problem_hashes(folder: Path) -> dict[str, tuple[str, str]]:
    """Return the hashes of each proof's latest problem and marking scheme."""

    @cache
    def hash_of(text: str) -> str:
        return digest(*text.split())[:10] if text else ""

    hashes = {}
    if (folder / JOURNAL).is_file():
        for _, record in read_journal(folder / JOURNAL, only="instance"):
            if record:
                proof = record["proof"]
                scheme = json.dumps(proof["scheme"]) if "scheme" in proof else ""
                hashes[proof["id"]] = (hash_of(str(proof.get("problem", ""))), hash_of(scheme))
    return hashes


def add_grades(
    study: Study, given: Sequence[Path], sources: Sequence[Path]
) -> tuple[Study, HumanGrades]:
    """Return the study with the grades in the `given` folders and files, and what they stand for.

    `sources` are the paths that the study was read from.
    """
    max_points = dict(zip(study.ids, study.max_points, strict=True))
    folders, files = folders_and_files(given)
    sheets = [file for file in files if file.is_sheet]
    proofs = proof_identities(study, sources) if folders or sheets else {}
    checks = load_spot_checks(
        folders, sheets, list(map(study.display_path, sources)), proofs, max_points
    )
    marked = [_marked(check, proofs, max_points) for check in checks]

    of_files = [marking for each in marked for marking in each.markings]
    for file in files:
        if not file.is_sheet:
            of_files.append(_Marking(file.path, grades_by_id(file, max_points)))
    markings = of_files + [each.repeats for each in marked]
    by_chance = _by_chance(study, markings)
    on_sheets = {name for marking in markings for name in marking.items or ()}
    batches, later = _batches(study, checks, proofs, on_sheets)
    drawn = frozenset(row for row in batches if study.ids[row] in by_chance)
    about = HumanGrades(
        sampled=drawn,
        strata=batches,
        added_later=later,
        files={marking.path: len(marking.grades) for marking in of_files if marking.grades},
        agreements=_agreements(of_files, max_points, study.pass_mark),
        progress=[_progress(each, proofs, on_sheets) for each in marked],
    )
    return _with_grades(study, markings), about


def _marked(
    check: SpotCheck, proofs: Mapping[str, ProofIdentity], max_points: Mapping[str, float]
) -> _Marked:
    questions = check.draw.questions(proofs)
    # A question's grade is its first item's. Any other item that has a grade keeps it.
    item_of = check.draw.current_items(proofs)
    item_of |= {asked: item_of[numbers[0]] for asked, numbers in questions.items()}
    sheets = as_they_count(check.sheets, check.draw)
    markings = []
    for sheet in sheets:
        grades, items = {}, {}
        for number, grade in sheet.grades().items():
            if item := item_of.get(number):
                grades[item.name] = _rescaled(grade, item.max_points, max_points[item.name])
                items[item.name] = number
        markings.append(_Marking(sheet.path, grades, items))
    return _Marked(check, sheets, markings, _repeats(check, questions, markings, max_points))


def _repeats(
    check: SpotCheck,
    questions: Mapping[int, Sequence[int]],
    markings: Sequence[_Marking],
    max_points: Mapping[str, float],
) -> _Marking:
    """Give each item that repeats another the same grade, once the grader has got past its place.

    Any sooner, and a sheet that is filled in part would hold too many of the common texts.
    """
    draw = check.draw
    name_of = {number: item.name for number, item in draw.items.items()}
    given = _combined_by_id(markings)
    is_graded = {numbers[0]: name_of[numbers[0]] in given for numbers in questions.values()}
    place = _graders_place(draw, is_graded)
    grades, items = {}, {}
    for first, *others in questions.values():
        source = name_of[first]
        if source not in given:
            continue
        for number in others:
            name = name_of[number]
            if number < place and name not in given:
                grades[name] = _rescaled(given[source], max_points[source], max_points[name])
                items[name] = number
    return _Marking(check.folder, grades, items)


def _graders_place(draw: SampleRecord, is_graded: Mapping[int, bool]) -> float:
    """Return the item after the last graded one, or the start of its round if that is not begun."""
    furthest = max((number for number in is_graded if is_graded[number]), default=0)
    to_come = [number for number in is_graded if number > furthest]
    if not to_come:
        return math.inf
    start = draw.start_of_round(min(to_come))
    return min(to_come) if furthest >= start else start


def _rescaled(grade: Grade, out_of: float, to: float) -> Grade:
    return grade if isinstance(grade, bool) else round(grade * to / out_of, 9)


def _combined_by_id(markings: Iterable[_Marking]) -> dict[str, Grade]:
    given: dict[str, list[Grade]] = {}
    for marking in markings:
        for name, grade in marking.grades.items():
            given.setdefault(name, []).append(grade)
    return {name: combined_grade(grades) for name, grades in given.items()}


def _by_chance(study: Study, markings: Sequence[_Marking]) -> set[str]:
    """Return the proofs whose grades are a random sample of those that nobody picked by hand."""
    picked = {name for name, said in zip(study.ids, study.human, strict=True) if said is not None}
    on_sheets: set[str] = set()
    for marking in markings:
        (picked if marking.items is None else on_sheets).update(marking.grades)
    # If every other grade is on a sheet too, it was only copied from there.
    return on_sheets if picked <= on_sheets else on_sheets - picked


def _batches(
    study: Study, checks: Sequence[SpotCheck], proofs: Mapping[str, ProofIdentity], graded: set[str]
) -> tuple[dict[int, Hashable], frozenset[int]]:
    """Return the batch of each row that was drawn from, and the rows that came later.

    With several spot checks, proofs had the same chance if they share a batch in each of them.
    """
    if not checks:
        return {}, frozenset()
    of_each = [_batches_in(check.draw, proofs, graded) for check in checks]
    batches: dict[int, Hashable] = {}
    later = []
    for row, name in enumerate(study.ids):
        batch = tuple(own.get(name) for own in of_each)
        if batch.count(None) < len(batch):
            batches[row] = batch
        elif not any(check.draw.covers(name, proofs[name]) for check in checks):
            later.append(row)
    return batches, frozenset(later)


def _batches_in(
    draw: SampleRecord, proofs: Mapping[str, ProofIdentity], graded: set[str]
) -> dict[str, int]:
    """Return the batch of each proof that this draw's grades can stand for.

    An edit may change what a proof is worth. So the other grades of its batch do not stand for an
    edited proof until the edited items of that batch have been graded again.
    """
    live = draw.current_items(proofs)
    retired = {item.name for number, item in draw.items.items() if number not in live}
    owed = (retired & proofs.keys()) - graded
    unsettled = {draw.frame[name].stratum for name in owed}
    batches = {}
    for name, identity in proofs.items():
        if draw.covers(name, identity):
            member = draw.frame[name]
            if not (member.was_edited and member.stratum in unsettled):
                batches[name] = member.stratum
    return batches


def _with_grades(study: Study, markings: Sequence[_Marking]) -> Study:
    """Return the study with these grades in the place of any that it had for the same proofs."""
    given = _combined_by_id(markings)
    scores, verdicts = list(study.human_scores), list(study.human_verdicts)
    labels = dict(study.labels)
    if LABELLED_BY in labels:  # That label describes the grade that is replaced.
        by_whom = zip(study.ids, labels[LABELLED_BY], strict=True)
        labels[LABELLED_BY] = ["" if name in given else who for name, who in by_whom]
    for row, name in enumerate(study.ids):
        if name in given:
            grade = given[name]
            scores[row], verdicts[row] = (None, grade) if isinstance(grade, bool) else (grade, None)
    return replace(study, human_scores=scores, human_verdicts=verdicts, labels=labels)


def _agreements(
    markings: Sequence[_Marking], max_points: Mapping[str, float], pass_mark: float
) -> list[AnnotatorAgreement]:
    """Compare each two files that grade some of the same proofs, the least agreed first."""

    def passes(marking: _Marking, name: str) -> bool:
        grade = marking.grades[name]
        if isinstance(grade, bool):
            return grade
        return out_of_seven(grade, max_points[name]) >= pass_mark

    agreements = []
    for a, b in combinations(markings, 2):
        if shared := [name for name in a.grades if name in b.grades]:
            differing = [name for name in shared if passes(a, name) != passes(b, name)]
            disputed = [f"item {a.items[name]}" if a.items else name for name in differing]
            same_verdict = len(shared) - len(differing)
            same_grade = sum(_is_same_grade(a.grades[name], b.grades[name]) for name in shared)
            ci = wilson_ci(same_verdict, len(shared))
            agreements.append(
                AnnotatorAgreement(
                    a.path, b.path, len(shared), same_verdict, ci, same_grade, disputed
                )
            )
    return sorted(agreements, key=lambda each: each.same_verdict / each.both)


def _is_same_grade(a: Grade, b: Grade) -> bool:
    return isinstance(a, bool) == isinstance(b, bool) and a == b  # One point is not a pass.


def _progress(
    marked: _Marked, proofs: Mapping[str, ProofIdentity], graded: set[str]
) -> SpotCheckProgress:
    check, draw = marked.check, marked.check.draw
    live = draw.current_items(proofs)
    questions = draw.questions(proofs)
    blank = {asked for asked, numbers in questions.items() if live[numbers[0]].name not in graded}
    drawn_as_they_are = {item.name for item in live.values()}
    latest = {item.name: number for number, item in sorted(draw.items.items())}
    owed = (latest.keys() & proofs.keys()) - drawn_as_they_are
    return SpotCheckProgress(
        folder=check.folder,
        graded=len(questions) - len(blank),
        ungraded=len(blank),
        duplicates=len(marked.repeats.grades),
        superseded={sheet.path: sheet.outdated for sheet in marked.sheets if sheet.outdated},
        edited=sorted(latest[name] for name in owed),
        unread_files=_not_given(check, blank),
        unreadable=check.unreadable,
    )


def _not_given(check: SpotCheck, blank: Collection[int]) -> list[Path]:
    """Return the folder's sheets that were not named, and would grade blank items."""
    try:
        in_folder, _ = sheets_in(check.folder)
        others = [sheet for sheet in in_folder if not check.has(sheet)]
        sheets = as_they_count([*check.sheets, *others], check.draw)
        return [sheet.path for sheet in sheets if not sheet.grades().keys().isdisjoint(blank)]
    except InputError:  # A fault in a file that was not named does not stop the report.
        return []
