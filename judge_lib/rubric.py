"""Grade proofs step by step against each problem's marking scheme, and rank their solvers."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

from judge_lib import cli
from judge_lib.classroom.problem_sets import read_problems
from judge_lib.cli import options
from judge_lib.cli.driver import RunDriver
from judge_lib.data.problems import problem_matcher
from judge_lib.data.proofs import Proof, read_proofs
from judge_lib.files import write_text
from judge_lib.render.table import as_csv
from judge_lib.reports.leaderboards.rubric import rubric_screen
from judge_lib.reports.screen import screen_text
from judge_lib.reports.solvers.totals import ProofPoints
from judge_lib.tasks.rubric import RubricTask, rubric_setup
from judge_lib.tasks.task import prepared_proof


def main(argv: cli.Arguments = None) -> int:
    """Run the command, and return its exit status."""
    parser = options.parser_for("rubric", __doc__)
    input_help = "proofs, each with a problem_id and a candidate"
    parser.add_argument("--input", type=Path, required=True, metavar="FILE", help=input_help)
    options.add_problems(parser)
    return cli.run(parser, _rubric, argv)


def _rubric(args: argparse.Namespace) -> int:
    judges = options.models(args)
    options.check_models(args, judges)
    setup = replace(rubric_setup(judges), source=options.source_hash(args.input, args.problems))
    problems = read_problems(options.problems_path(args), for_grading=True)
    with_its_problem = problem_matcher(problems)

    def prepare(proof: Proof) -> Proof:
        return prepared_proof(with_its_problem(proof), setup.members[0].template)

    def summarise(task: RubricTask, folder: Path) -> None:
        max_points = {name: problem.max_points for name, problem in problems.items()}
        report = rubric_screen(list(map(ProofPoints._make, task.written)), max_points)
        write_text(folder / f"{report.table.name}.csv", [as_csv(report.table)])
        more = f"python -m judge_lib.report {folder} --html FILE to read the gradings"
        cli.say(screen_text(replace(report, more=more)) + "\n")

    proofs = read_proofs(args.input, prepare, args.columns)
    name_parts = [options.source_name(path) for path in (args.input, args.problems) if path]
    return RunDriver(args, setup, proofs, name_parts).run(summarise)


if __name__ == "__main__":
    sys.exit(main())
