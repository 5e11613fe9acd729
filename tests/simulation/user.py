"""Running a command as a user does, with nothing that only this version has."""

import contextlib
import csv
import io

from judge_lib.__main__ import main


def run_command(words):
    """Its exit status, and all that it printed besides its results."""
    said = io.StringIO()
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(said):
        status = main(list(map(str, words)))
    return status, said.getvalue()


def read_decisions(folder):
    path = folder / "decisions.csv"
    if not path.exists():
        return {}
    with path.open(newline="") as file:
        return {row["grading_id"]: row["decision"] for row in csv.DictReader(file)}
