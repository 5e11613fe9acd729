"""Measure how well models find the flaw in a proof, against an expert's answer key."""

import argparse
import sys

from judge_lib import cli
from judge_lib.analysis.critics import critic_table, solver_by_critic_table
from judge_lib.client.judge import Judge
from judge_lib.commands import options
from judge_lib.commands.run import run_task, show_and_save
from judge_lib.data.proofs import STARTER, read_proofs
from judge_lib.grading.critique import SHORT_KEY, CritiqueTask, has_short_key
from judge_lib.grading.task import Contents


def main(argv: cli.Arguments = None) -> int:
    parser = options.parser_for("critique", __doc__)
    add = parser.add_argument
    add("--rater", required=True, metavar="M", help="sets each critique against the answer key")
    add(
        "--input",
        type=options.input_file,
        default=STARTER,
        metavar="FILE",
        help="default: the starter set",
    )
    options.add_repeats(parser, "--samples", 4, "critiques a proof")
    return cli.run(parser, _critique, argv)


def _critique(args: argparse.Namespace) -> int:
    critics, rater = options.judges(args), Judge(args.rater, **options.judge_settings(args))
    options.require_keys(args, [*critics, rater])
    task = CritiqueTask(critics, rater, args.samples)
    proofs = read_proofs(args.input, task.check)
    if short := [proof.id for proof in options.select(args, proofs) if has_short_key(proof)]:
        named = ", ".join(short[:12]) + (", ..." if len(short) > 12 else "")
        cli.note(f"Short answer keys ({SHORT_KEY} words or fewer) on {len(short):,}: {named}")

    def summarise(contents: Contents) -> None:
        critiques = list(task.critiques(contents))
        show_and_save(critic_table(critiques, rater.title), contents)
        if (by_solver := solver_by_critic_table(critiques)).rows:
            show_and_save(by_solver, contents)

    out = options.run_folder(args, task, options.source_name(args.input), f"rated-by-{rater.title}")
    return run_task(args, task, proofs, out, summarise)


if __name__ == "__main__":
    sys.exit(main())
