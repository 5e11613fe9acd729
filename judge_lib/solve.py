"""Have models write proofs, as proofs.jsonl for `rubric` and `call` to grade."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

from judge_lib import cli
from judge_lib.classroom.problem_sets import read_problems
from judge_lib.cli import options
from judge_lib.cli.driver import RunDriver
from judge_lib.render.table import Column, Table, table_lines, text_column
from judge_lib.tasks.solve import PROOFS, SolveTask, solve_setup
from judge_lib.text import printable


def main(argv: cli.Arguments = None) -> int:
    """Run the command, and return its exit status."""
    parser = options.parser_for("solve", __doc__)
    options.add_problems(parser)
    options.add_repeats(parser, "--samples", 1, "proofs of each problem")
    return cli.run(parser, _solve, argv)


def _solve(args: argparse.Namespace) -> int:
    solvers = options.models(args)
    options.check_models(args, solvers)
    setup = replace(solve_setup(solvers, args.samples), source=options.source_hash(args.problems))
    problems = read_problems(options.problems_path(args), for_grading=False, columns=args.columns)
    name = options.source_name(args.problems) if args.problems else "usamo-2025"
    return RunDriver(args, setup, list(problems.values()), [name]).run(_summarise)


def _summarise(task: SolveTask, folder: Path) -> None:
    rows = []
    for solver in dict.fromkeys(solver for solver, _ in task.written):
        truncated, complete = task.written[solver, True], task.written[solver, False]
        rows.append({"solver": solver, "proofs": truncated + complete, "truncated": truncated})
    columns = [
        text_column("solver", "Solver"),
        Column("proofs", "Proofs", "int"),
        Column("truncated", "Truncated", "int"),
    ]
    cli.say("\n".join(table_lines(Table("proofs", "", "", columns, rows))) + "\n")
    cli.say(printable(f"To grade them: python -m judge_lib.call --input {folder / PROOFS}"))


if __name__ == "__main__":
    sys.exit(main())
