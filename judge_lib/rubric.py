"""Grade proofs step by step against each problem's marking scheme, and rank their solvers."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

from judge_lib import cli
from judge_lib.classroom.problem_sets import read_problems
from judge_lib.cli import options
from judge_lib.cli.driver import RunDriver, show_and_save
from judge_lib.data.problems import problem_matcher
from judge_lib.data.proofs import read_proofs
from judge_lib.reports.leaderboards.rubric import leaderboard
from judge_lib.reports.solvers.totals import ProofPoints
from judge_lib.tasks.rubric import RubricTask, rubric_setup
from judge_lib.tasks.task import prepared_proof


def main(argv: cli.Arguments = None) -> int:
    parser = options.parser_for("rubric", __doc__)
    about = "proofs, each with a problem_id and a candidate"
    parser.add_argument("--input", type=Path, required=True, metavar="FILE", help=about)
    options.add_problems(parser)
    return cli.run(parser, _rubric, argv)


def _rubric(args: argparse.Namespace) -> int:
    judges = options.models(args)
    options.check_models(args, judges)
    setup = replace(rubric_setup(judges), source=options.source_hash(args.input, args.problems))
    problems = read_problems(options.problems_path(args), for_grading=True)
    complete, template = problem_matcher(problems), setup.members[0].template
    proofs = read_proofs(args.input, lambda proof: prepared_proof(complete(proof), template))

    def summarise(task: RubricTask, folder: Path) -> None:
        maxima = {name: problem.max_points for name, problem in problems.items()}
        marks = map(ProofPoints._make, task.written)
        show_and_save(leaderboard(marks, maxima), folder)

    about = [options.source_name(path) for path in (args.input, args.problems) if path]
    return RunDriver(args, setup, proofs, about).run(summarise)


if __name__ == "__main__":
    sys.exit(main())
