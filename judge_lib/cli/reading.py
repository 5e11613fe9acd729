"""Read a run folder without writing to it.

A folder's CSV files lag behind its journal while a run is going, and after one was killed. A reader
then rebuilds them in a temporary copy.
"""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from judge_lib.data.journal import JOURNAL, files_are_stale


@contextmanager
def up_to_date(paths: Sequence[Path]) -> Iterator[list[Path]]:
    """For each folder, yield itself if it is current, or else a rebuilt copy of the same name."""
    with ExitStack() as copies:
        readable: dict[Path, Path] = {}
        for path in paths:
            place = path.resolve()
            if place in readable:
                continue
            readable[place] = path
            if files_are_stale(path):
                scratch = copies.enter_context(tempfile.TemporaryDirectory())
                readable[place] = _fresh_copy(path, Path(scratch) / place.name)
        yield [readable[path.resolve()] for path in paths]


def _fresh_copy(folder: Path, copy: Path) -> Path:
    from judge_lib.cli.driver import rebuild_files

    copy.mkdir()
    # Grades may have been typed into instances.csv, and run.json says how old that file is.
    for name in ("run.json", "instances.csv", JOURNAL):
        if (folder / name).is_file():
            shutil.copyfile(folder / name, copy / name)
    rebuild_files(copy)
    return copy
