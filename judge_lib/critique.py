"""Measure how well models find the flaw in a proof, against an expert's answer key."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

from judge_lib import cli
from judge_lib.cli import options
from judge_lib.cli.driver import RunDriver, show_and_save
from judge_lib.client.model import Model
from judge_lib.data.proofs import STARTER, read_proofs
from judge_lib.reports.leaderboards.critique import Critique, critic_table, solver_by_critic_table
from judge_lib.tasks.critique import (
    SHORT_KEY,
    CritiqueTask,
    critique_setup,
    has_short_answer_key,
    is_flawed,
    ready_to_critique,
)


def main(argv: cli.Arguments = None) -> int:
    parser = options.parser_for("critique", __doc__)
    add, starter = parser.add_argument, "default: the starter set"
    add("--rater", required=True, metavar="M", help="sets each critique against the answer key")
    add("--input", type=options.input_file, default=STARTER, metavar="FILE", help=starter)
    options.add_repeats(parser, "--samples", 4, "critiques a proof")
    return cli.run(parser, _critique, argv)


def _critique(args: argparse.Namespace) -> int:
    critics, rater = options.models(args), Model(args.rater, **options.model_settings(args))
    options.check_models(args, [*critics, rater])
    setup = critique_setup(critics, rater, args.samples)
    course = RunDriver(
        args,
        replace(setup, source=options.source_hash(args.input)),
        read_proofs(args.input, ready_to_critique),
        [options.source_name(args.input), f"rated-by-{rater.title}"],
    )
    if short := [proof.id for proof in course.items if has_short_answer_key(proof)]:
        named = ", ".join(short[:12]) + (", ..." if len(short) > 12 else "")
        cli.note(f"Short answer keys ({SHORT_KEY} words or fewer) on {len(short):,}: {named}")
    return course.run(_summarise)


def _summarise(task: CritiqueTask, folder: Path) -> None:
    critiques = []
    for critic, proof, score, rating in task.written:
        about = (proof.id, proof.solver, is_flawed(proof), has_short_answer_key(proof))
        critiques.append(Critique(critic, *about, score, rating, proof.problem_id))
    show_and_save(critic_table(critiques, task.setup.raters[0].model.title), folder)
    by_solver = solver_by_critic_table(critiques)
    if by_solver.rows:
        show_and_save(by_solver, folder)


if __name__ == "__main__":
    sys.exit(main())
