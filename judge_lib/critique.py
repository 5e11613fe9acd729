"""Measure how well models find the flaw in a proof, against an expert's answer key."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

from judge_lib import cli
from judge_lib.cli import options
from judge_lib.cli.driver import RunDriver
from judge_lib.client.model import Model
from judge_lib.data.proofs import STARTER, read_proofs
from judge_lib.files import write_text
from judge_lib.render.table import as_csv
from judge_lib.reports.leaderboards.critique import Critique, critics_screen
from judge_lib.reports.screen import screen_text
from judge_lib.tasks.critique import (
    SHORT_KEY,
    CritiqueTask,
    critique_setup,
    has_short_answer_key,
    is_flawed,
    ready_to_critique,
)

_MAX_LISTED_IDS = 12


def main(argv: cli.Arguments = None) -> int:
    """Run the command, and return its exit status."""
    parser = options.parser_for("critique", __doc__)
    add = parser.add_argument
    add("--rater", required=True, metavar="M", help="rates each critique against the answer key")
    input_help = "proofs with their answer keys (default: the starter set)"
    add("--input", type=options.input_file, default=STARTER, metavar="FILE", help=input_help)
    options.add_repeats(parser, "--samples", 4, "critiques of each proof")
    return cli.run(parser, _critique, argv)


def _critique(args: argparse.Namespace) -> int:
    critics = options.models(args)
    rater = Model(args.rater, **options.model_settings(args))
    options.check_models(args, [*critics, rater])
    setup = critique_setup(critics, rater, args.samples)
    driver = RunDriver(
        args,
        replace(setup, source=options.source_hash(args.input)),
        read_proofs(args.input, ready_to_critique, args.columns),
        [options.source_name(args.input), f"rated-by-{rater.title}"],
    )
    if short := [proof.id for proof in driver.items if has_short_answer_key(proof)]:
        ids = ", ".join(short[:_MAX_LISTED_IDS]) + (", ..." if short[_MAX_LISTED_IDS:] else "")
        cli.note(f"Short answer keys ({SHORT_KEY} words or fewer) on {len(short):,}: {ids}")
    return driver.run(_summarise)


def _summarise(task: CritiqueTask, folder: Path) -> None:
    critiques = [
        Critique(
            critic=critic,
            proof_id=proof.id,
            solver=proof.solver,
            is_flawed=is_flawed(proof),
            has_short_key=has_short_answer_key(proof),
            score=score,
            rating=rating,
            problem_id=proof.problem_id,
        )
        for critic, proof, score, rating in task.written
    ]
    report = critics_screen(critiques, task.setup.raters[0].model.title)
    for table in report.tables:
        write_text(folder / f"{table.name}.csv", [as_csv(table)])
    more = f"python -m judge_lib.report {folder} with --all for every table, or --html FILE"
    cli.say(screen_text(replace(report, more=more)) + "\n")


if __name__ == "__main__":
    sys.exit(main())
