"""Finding the spot check that each folder or sheet given to `--human` belongs to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from judge_lib.annotation.labels import GradeFile, read_grade_file, sheets_in
from judge_lib.annotation.matching import matched_record
from judge_lib.annotation.record import (
    ProofIdentity,
    SampleRecord,
    find_spot_checks,
    is_spot_check,
)
from judge_lib.errors import InputError


@dataclass
class SpotCheck:
    """A spot check, with those of its sheets that `--human` gave."""

    folder: Path
    record: SampleRecord
    sheets: list[GradeFile] = field(default_factory=list)
    unreadable: Sequence[str] = ()  # an error message for each skipped file in its folder

    def has(self, sheet: GradeFile) -> bool:
        """Whether that file is among its sheets, under any path."""
        return any(sheet.path.samefile(own.path) for own in self.sheets)


def folders_and_files(given: Sequence[Path]) -> tuple[list[Path], list[GradeFile]]:
    """Split paths into spot checks' folders and grade files. Any other folder gives its sheets."""
    folders, files = [], []
    distinct = {path.resolve(): path for path in given}
    for path in distinct.values():
        if not path.is_dir():
            files.append(read_grade_file(path))
        elif is_spot_check(path):
            folders.append(path)
        else:
            sheets, errors = sheets_in(path)
            if errors:
                raise InputError(errors[0])
            if not sheets:
                raise InputError(f"{path}: it is not a spot check, and has no sheet of grades")
            files += sheets
    return folders, files


def load_spot_checks(
    folders: Sequence[Path],
    sheets: Sequence[GradeFile],
    sources: Sequence[Path],
    proofs: Mapping[str, ProofIdentity],
    max_points: Mapping[str, float],
) -> list[SpotCheck]:
    """Return the spot checks of these folders and sheets. A folder includes all its sheets.

    A sheet's spot check is searched for near the sheet, the working directory and `sources`.
    """
    checks = {}
    for folder in folders:
        record = matched_record(folder, proofs, max_points)
        checks[folder.resolve()] = SpotCheck(folder, record, *sheets_in(folder))
    named = list(checks.values())
    for sheet in sheets:
        folder = _folder_of(sheet, named, sources)
        if folder.resolve() not in checks:
            checks[folder.resolve()] = SpotCheck(folder, matched_record(folder, proofs, max_points))
        check = checks[folder.resolve()]
        if not check.has(sheet):
            check.sheets.append(sheet)
    return list(checks.values())


def _folder_of(sheet: GradeFile, named: Sequence[SpotCheck], sources: Sequence[Path]) -> Path:
    """Return the folder of the spot check whose item numbers a sheet uses."""
    advice = "add --human DIR, with the folder that spotcheck wrote"
    if not sheet.check_id:
        if is_spot_check(sheet.path.parent):
            return sheet.path.parent
        if len(named) == 1:
            return named[0].folder
        advice = "put it in the folder of its own spot check" if named else advice
        raise InputError(f"{sheet.path}: this sheet does not name its spot check; {advice}")
    for check in named:
        if check.record.id == sheet.check_id:
            return check.folder
    if named:
        return named[0].folder  # `rows_by_item` then reports the mismatch.
    nearby = [sheet.path.parent, Path(), *(source.parent for source in sources)]
    found = find_spot_checks(sheet.check_id, nearby)
    if len(found) == 1:
        return found[0]
    where = f"is both in {found[0]} and in {found[1]}" if found else "was not found nearby"
    raise InputError(f"{sheet.path}: its spot check, {sheet.check_id!r}, {where}; {advice}")
