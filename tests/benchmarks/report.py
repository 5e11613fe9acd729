"""The default report beside that of release 0.3.0: python -m tests.benchmarks.report

It needs git, and the project's history. Times are CPU seconds: the best of three, taken in turns.
"""

import subprocess
import tempfile
from pathlib import Path

from tests.benchmarks.harness import ROOT, chat_server, measure
from tests.benchmarks.scale import write_inputs, write_sheet

RELEASED = "92f1531"
SHEETS = {
    "10,000 rows, whole scores": (10_000, 30, False),
    "100,000 rows, whole scores": (100_000, 30, False),
    "100,000 rows, fractional scores": (100_000, 30, True),
    "100,000 rows, 1,000 problems": (100_000, 1000, False),
    "100,000 rows, 25,000 problems": (100_000, 25_000, False),
}


def side_by_side(name, paths, released):
    times = {released: [], ROOT: []}
    for _ in range(3):
        for checkout, own in times.items():
            # `python -m` takes the package from the folder that it runs in.
            own.append(measure("-m", "judge_lib.report", *paths, cwd=checkout).cpu)
    theirs, ours = map(min, times.values())
    print(f"{name:<36}{theirs:9.2f}{ours:9.2f}{ours / theirs:9.2f}", flush=True)


def released_run(released):
    """A run folder of 100,000 calls, as the released code writes it."""
    write_inputs(released, 100_000)
    with chat_server() as url:
        words = ("--model", *"abcde", "--input", "proofs.jsonl", "--base-url", url, "--out", "run")
        measure("-m", "judge_lib.call", *words, cwd=released)
    return released / "run"


def main():
    with tempfile.TemporaryDirectory() as folder:
        released = Path(folder)
        archive, sheet = released / "released.tar", released / "sheet.csv"
        subprocess.run(["git", "archive", "-o", archive, RELEASED], cwd=ROOT, check=True)
        subprocess.run(["tar", "-xf", archive], cwd=released, check=True)
        print(f"{'Five judges on':<36}{RELEASED:>9}{'this':>9}{'ratio':>9}")
        for name, shape in SHEETS.items():
            write_sheet(sheet, *shape)
            side_by_side(name, [sheet], released)
        side_by_side("Its own run folder of 100,000 calls", [released_run(released)], released)
        side_by_side("(the paper's scores)", [], released)


if __name__ == "__main__":
    main()
