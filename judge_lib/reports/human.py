"""The human grades that `--human` brings to a study, and what each of them stands for."""

import json
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import combinations
from pathlib import Path

from judge_lib.data.draws import Draw, Identity, folders_of_draw, is_spot_check, read_draw
from judge_lib.data.grades import (
    Grade,
    GradeFile,
    combined,
    grades_by_id,
    grades_by_item,
    read_grade_file,
    sheets_in,
    typed_so_far,
)
from judge_lib.data.journal import JOURNAL, read_journal
from judge_lib.data.scores import out_of_seven
from judge_lib.errors import InputError
from judge_lib.reports.systems import Study
from judge_lib.stats.intervals import Interval, wilson
from judge_lib.text import digest


@dataclass(frozen=True)
class Agreement:
    """How two files agree on the proofs that both grade."""

    a: Path
    b: Path
    both: int
    same_verdict: int
    ci: Interval | None  # of the share with the same verdict
    same_grade: int
    disputed: Sequence[str]  # those with different verdicts, as file A names them


@dataclass(frozen=True)
class Progress:
    """How far one spot check has come."""

    folder: Path
    graded: int
    blank: int  # items that no file grades
    edited: Sequence[int]  # items whose proofs have changed, and are not drawn again yet
    not_given: Sequence[Path]  # sheets in the folder that were not named, and grade blank items
    unreadable: Sequence[str]  # why files in the folder were passed over


@dataclass(frozen=True)
class HumanGrades:
    """What is known of a study's grades, beyond the grades themselves."""

    drawn: frozenset[int] = frozenset()  # the rows whose grades are a random sample
    batches: Mapping[int, Hashable] = field(default_factory=dict)  # of the rows drawn from
    later: frozenset[int] = frozenset()  # the rows that came, or were edited, after the draw
    files: Mapping[Path, int] = field(default_factory=dict)  # how many proofs each one grades
    agreements: Sequence[Agreement] = ()
    progress: Sequence[Progress] = ()


@dataclass(frozen=True)
class _Marking:
    """One file's grades by id, on the study's scale."""

    path: Path
    grades: Mapping[str, Grade]
    items: Mapping[str, int] | None = None  # each proof's number, if it is a spot check's sheet


@dataclass
class _Check:
    """A spot check, and those of its sheets that count."""

    folder: Path
    draw: Draw
    sheets: list[GradeFile] = field(default_factory=list)
    unreadable: Sequence[str] = ()


def identities(study: Study, folders: Iterable[Path]) -> dict[str, Identity]:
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
        known[name] = Identity(solver, proof, problem, scheme)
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
    distinct = list({path.resolve(): path for path in given}.values())
    files = [read_grade_file(path) for path in distinct if not path.is_dir()]
    folders = [path for path in distinct if path.is_dir()]
    sheets = [file for file in files if file.is_sheet]
    proofs = identities(study, sources) if folders or sheets else {}
    checks = _checks(folders, sheets, list(map(study.shown, sources)), proofs, max_points)

    markings = [m for check in checks for m in _markings_of(check, proofs, max_points)]
    for file in files:
        if not file.is_sheet:
            markings.append(_Marking(file.path, grades_by_id(file, max_points)))
    by_chance = _by_chance(study, markings)
    on_sheets = {name for marking in markings for name in marking.items or ()}
    batches, later = _batches(study, checks, proofs, on_sheets)
    about = HumanGrades(
        drawn=frozenset(row for row in batches if study.ids[row] in by_chance),
        batches=batches,
        later=later,
        files={marking.path: len(marking.grades) for marking in markings if marking.grades},
        agreements=_agreements(markings, max_points, study.pass_mark),
        progress=[_progress(check, proofs, on_sheets) for check in checks],
    )
    return _with_grades(study, markings), about


def _checks(
    folders: Sequence[Path],
    sheets: Sequence[GradeFile],
    sources: Sequence[Path],
    proofs: Mapping[str, Identity],
    max_points: Mapping[str, float],
) -> list[_Check]:
    """Return the spot checks. A folder brings all its sheets, and a sheet brings only itself."""
    checks = {}
    for folder in folders:
        draw = read_draw(folder, proofs, max_points)
        checks[folder.resolve()] = _Check(folder, draw, *sheets_in(folder))
    named = list(checks.values())
    for sheet in sheets:
        folder = _folder_of(sheet, named, sources)
        if folder.resolve() not in checks:
            checks[folder.resolve()] = _Check(folder, read_draw(folder, proofs, max_points))
        check = checks[folder.resolve()]
        if not any(sheet.path.samefile(other.path) for other in check.sheets):
            check.sheets.append(sheet)
    return list(checks.values())


def _folder_of(sheet: GradeFile, named: Sequence[_Check], sources: Sequence[Path]) -> Path:
    """Return the folder of the spot check whose item numbers a sheet uses."""
    cure = "add --human DIR, with the folder that spotcheck wrote"
    if not sheet.draw_id:
        if is_spot_check(sheet.path.parent):
            return sheet.path.parent
        if len(named) == 1:
            return named[0].folder
        cure = "put it in the folder of its own spot check" if named else cure
        raise InputError(f"{sheet.path}: this sheet does not name its draw; {cure}")
    for check in named:
        if check.draw.id == sheet.draw_id:
            return check.folder
    if named:
        return named[0].folder  # Reading it there refuses it as another draw's.
    nearby = [sheet.path.parent, Path(), *(source.parent for source in sources)]
    found = folders_of_draw(sheet.draw_id, nearby)
    if len(found) == 1:
        return found[0]
    where = f"is both in {found[0]} and in {found[1]}" if found else "is not near here"
    raise InputError(f"{sheet.path}: its spot check, {sheet.draw_id!r}, {where}; {cure}")


def _markings_of(
    check: _Check, proofs: Mapping[str, Identity], max_points: Mapping[str, float]
) -> list[_Marking]:
    live = check.draw.live_items(proofs)
    markings = []
    for sheet in check.sheets:
        grades, items = {}, {}
        for number, grade in grades_by_item(sheet, check.draw).items():
            if item := live.get(number):
                if not isinstance(grade, bool):
                    grade = round(grade * max_points[item.name] / item.max_points, 9)
                grades[item.name], items[item.name] = grade, number
        markings.append(_Marking(sheet.path, grades, items))
    return markings


def _by_chance(study: Study, markings: Sequence[_Marking]) -> set[str]:
    """Return the proofs whose grades are a random sample of those that nobody picked by hand."""
    picked = {name for name, said in zip(study.ids, study.human, strict=True) if said is not None}
    on_sheets: set[str] = set()
    for marking in markings:
        (picked if marking.items is None else on_sheets).update(marking.grades)
    # If every other grade is on a sheet too, it was only copied from there.
    return on_sheets if picked <= on_sheets else on_sheets - picked


def _batches(
    study: Study, checks: Sequence[_Check], proofs: Mapping[str, Identity], graded: set[str]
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


def _batches_in(draw: Draw, proofs: Mapping[str, Identity], graded: set[str]) -> dict[str, int]:
    """Return the batch of each proof that this draw's grades can stand for.

    An edit may change what a proof is worth. So the other grades of its batch do not stand for an
    edited proof until the edited items of that batch have been graded again.
    """
    live = draw.live_items(proofs)
    retired = {item.name for number, item in draw.items.items() if number not in live}
    owed = (retired & proofs.keys()) - graded
    unsettled = {draw.members[name].batch for name in owed}
    batches = {}
    for name, identity in proofs.items():
        if draw.covers(name, identity):
            member = draw.members[name]
            if not (member.was_edited and member.batch in unsettled):
                batches[name] = member.batch
    return batches


def _with_grades(study: Study, markings: Sequence[_Marking]) -> Study:
    """Return the study with these grades in the place of any that it had for the same proofs."""
    given: dict[str, list[Grade]] = {}
    for marking in markings:
        for name, grade in marking.grades.items():
            given.setdefault(name, []).append(grade)
    scores, verdicts = list(study.human_scores), list(study.human_verdicts)
    for row, name in enumerate(study.ids):
        if name in given:
            grade = combined(given[name])
            scores[row], verdicts[row] = (None, grade) if isinstance(grade, bool) else (grade, None)
    return replace(study, human_scores=scores, human_verdicts=verdicts)


def _agreements(
    markings: Sequence[_Marking], max_points: Mapping[str, float], pass_mark: float
) -> list[Agreement]:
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
            ci = wilson(same_verdict, len(shared))
            agreements.append(
                Agreement(a.path, b.path, len(shared), same_verdict, ci, same_grade, disputed)
            )
    return sorted(agreements, key=lambda each: each.same_verdict / each.both)


def _is_same_grade(a: Grade, b: Grade) -> bool:
    return isinstance(a, bool) == isinstance(b, bool) and a == b  # One point is not a pass.


def _progress(check: _Check, proofs: Mapping[str, Identity], graded: set[str]) -> Progress:
    draw = check.draw
    live = draw.live_items(proofs)
    blank = {number for number, item in live.items() if item.name not in graded}
    asked = {item.name for item in live.values()}
    latest = {item.name: number for number, item in sorted(draw.items.items())}
    owed = (latest.keys() & proofs.keys()) - asked
    edited = sorted(latest[name] for name in owed)
    return Progress(
        folder=check.folder,
        graded=len(live) - len(blank),
        blank=len(blank),
        edited=edited,
        not_given=_not_given(check, blank),
        unreadable=check.unreadable,
    )


def _not_given(check: _Check, blank: set[int]) -> list[Path]:
    """Return the folder's sheets that grade blank items, and so were not named."""
    try:
        sheets, _ = sheets_in(check.folder)
        typed = {sheet.path: typed_so_far([sheet], check.draw) for sheet in sheets}
    except InputError:  # A fault in a file that was not named does not stop the report.
        return []
    useful = []
    for path, own in typed.items():
        if any(own[number].points is not None for number in blank & own.keys()):
            useful.append(path)
    return useful
