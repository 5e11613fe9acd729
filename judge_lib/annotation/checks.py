"""Which spot check each sheet that `--human` names belongs to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from judge_lib.annotation.labels import GradeFile, read_grade_file, sheets_in
from judge_lib.annotation.record import (
    ProofIdentity,
    SampleRecord,
    find_spot_checks,
    is_spot_check,
    read_record,
)
from judge_lib.errors import InputError


@dataclass
class SpotCheck:
    """A spot check, and those of its sheets that were named."""

    folder: Path
    draw: SampleRecord
    sheets: list[GradeFile] = field(default_factory=list)
    unreadable: Sequence[str] = ()  # why files in its folder were passed over

    def has(self, sheet: GradeFile) -> bool:
        """Tell whether that file is among its sheets."""
        return any(sheet.path.samefile(own.path) for own in self.sheets)


def folders_and_files(given: Sequence[Path]) -> tuple[list[Path], list[GradeFile]]:
    """Return the spot checks' folders, and the files. Any other folder stands for its sheets."""
    folders, files = [], []
    distinct = {path.resolve(): path for path in given}
    for path in distinct.values():
        if not path.is_dir():
            files.append(read_grade_file(path))
        elif is_spot_check(path):
            folders.append(path)
        else:
            sheets, faults = sheets_in(path)
            if faults:
                raise InputError(faults[0])
            if not sheets:
                raise InputError(f"{path}: it holds no spot check, and no sheet of one")
            files += sheets
    return folders, files


def load_spot_checks(
    folders: Sequence[Path],
    sheets: Sequence[GradeFile],
    sources: Sequence[Path],
    proofs: Mapping[str, ProofIdentity],
    max_points: Mapping[str, float],
) -> list[SpotCheck]:
    """Return the spot checks. A folder brings all its sheets, and a sheet brings only itself.

    A sheet's spot check is also looked for beside the `sources` of the proofs.
    """
    checks = {}
    for folder in folders:
        draw = read_record(folder, proofs, max_points)
        checks[folder.resolve()] = SpotCheck(folder, draw, *sheets_in(folder))
    named = list(checks.values())
    for sheet in sheets:
        folder = _folder_of(sheet, named, sources)
        if folder.resolve() not in checks:
            checks[folder.resolve()] = SpotCheck(folder, read_record(folder, proofs, max_points))
        check = checks[folder.resolve()]
        if not check.has(sheet):
            check.sheets.append(sheet)
    return list(checks.values())


def _folder_of(sheet: GradeFile, named: Sequence[SpotCheck], sources: Sequence[Path]) -> Path:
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
    found = find_spot_checks(sheet.draw_id, nearby)
    if len(found) == 1:
        return found[0]
    where = f"is both in {found[0]} and in {found[1]}" if found else "is not near here"
    raise InputError(f"{sheet.path}: its spot check, {sheet.draw_id!r}, {where}; {cure}")
