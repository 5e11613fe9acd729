"""Have models write proofs, as proofs.jsonl for `rubric` and `call` to grade."""

import argparse
import sys
from collections import Counter

from judge_lib import cli
from judge_lib.commands import options
from judge_lib.commands.run import run_task
from judge_lib.grading.solve import SolveTask
from judge_lib.grading.task import Contents
from judge_lib.text import counted, printable


def main(argv: cli.Arguments = None) -> int:
    parser = options.parser_for("solve", __doc__)
    options.add_problems(parser)
    options.add_repeats(parser, "--samples", 1, "proofs a problem")
    return cli.run(parser, _solve, argv)


def _solve(args: argparse.Namespace) -> int:
    solvers = options.judges(args)
    options.require_keys(args, solvers)
    task, problems = SolveTask(solvers, args.samples), options.problems(args, for_grading=False)

    def summarise(contents: Contents) -> None:
        tally = Counter((str(proof["solver"]), proof["cut_off"]) for proof in task.proofs(contents))
        for solver in dict.fromkeys(solver for solver, _ in tally):
            cut, total = tally[solver, True], tally[solver, True] + tally[solver, False]
            cli.say(f"{printable(solver)}: {counted(total, 'proof')}, {cut} of them cut off")
        cli.say(f"Grade them with --input {contents.path / 'proofs.jsonl'}")

    out = options.run_folder(
        args, task, options.source_name(args.problems) if args.problems else "usamo-2025"
    )
    return run_task(args, task, list(problems.values()), out, summarise)


if __name__ == "__main__":
    sys.exit(main())
