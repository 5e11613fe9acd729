"""Grade proofs step by step against each problem's marking scheme, and rank their solvers."""

import argparse
import sys
from pathlib import Path

from judge_lib import cli
from judge_lib.analysis.leaderboard import leaderboard
from judge_lib.commands import options
from judge_lib.commands.run import run_task, show_and_save
from judge_lib.data.proofs import read_proofs
from judge_lib.grading.rubric import RubricTask
from judge_lib.grading.task import Contents


def main(argv: cli.Arguments = None) -> int:
    parser = options.parser_for("rubric", __doc__)
    add = parser.add_argument
    add(
        "--input", type=Path, required=True, metavar="FILE", help="proofs: problem_id and candidate"
    )
    options.add_problems(parser)
    return cli.run(parser, _rubric, argv)


def _rubric(args: argparse.Namespace) -> int:
    judges = options.judges(args)
    options.require_keys(args, judges)
    problems = options.problems(args, for_grading=True)
    task = RubricTask(judges, problems)
    proofs = read_proofs(args.input, task.check)

    def summarise(contents: Contents) -> None:
        maxima = {name: problem.max_points for name, problem in problems.items()}
        show_and_save(leaderboard(task.points(contents), maxima), contents)

    out = options.run_folder(
        args,
        task,
        options.source_name(args.input),
        args.problems and options.source_name(args.problems),
    )
    return run_task(args, task, proofs, out, summarise)


if __name__ == "__main__":
    sys.exit(main())
