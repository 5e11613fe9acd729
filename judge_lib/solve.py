"""Have models write proofs, as proofs.jsonl for `rubric` and `call` to grade."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

from judge_lib import cli
from judge_lib.classroom.problem_sets import read_problems
from judge_lib.cli import options
from judge_lib.cli.driver import RunDriver
from judge_lib.tasks.solve import PROOFS, SolveTask, solve_setup
from judge_lib.text import counted, printable


def main(argv: cli.Arguments = None) -> int:
    parser = options.parser_for("solve", __doc__)
    options.add_problems(parser)
    options.add_repeats(parser, "--samples", 1, "proofs a problem")
    return cli.run(parser, _solve, argv)


def _solve(args: argparse.Namespace) -> int:
    solvers = options.models(args)
    options.check_models(args, solvers)
    setup = replace(solve_setup(solvers, args.samples), source=options.source_hash(args.problems))
    problems = list(read_problems(options.problems_path(args), for_grading=False).values())
    name = options.source_name(args.problems) if args.problems else "usamo-2025"
    return RunDriver(args, setup, problems, [name]).run(_summarise)


def _summarise(task: SolveTask, folder: Path) -> None:
    for solver in dict.fromkeys(solver for solver, _ in task.written):
        cut_off = task.written[solver, True]
        proofs = counted(cut_off + task.written[solver, False], "proof")
        cli.say(f"{printable(solver)}: {proofs}, {cut_off} of them cut off")
    cli.say(f"Grade them with --input {folder / PROOFS}")


if __name__ == "__main__":
    sys.exit(main())
