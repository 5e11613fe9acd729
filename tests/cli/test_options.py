"""No command lets a second use of an option replace the first."""

import os
import re
from unittest import mock

from judge_lib import cli
from judge_lib.__main__ import COMMANDS
from tests.support import Case, run

# A value that each kind of option accepts; any other option accepts "1".
VALUES = {
    "--api": "openai",
    "--extra-body": "{}",
    "--margin": "0.1",
    "--price": "1,1",
    "--sample": "all",
    "--shard": "1/2",
}


def parser_of(command):
    with mock.patch.object(cli, "run") as started:
        run(command)
    return started.call_args.args[0]


class Twice(Case):
    def test_every_single_option_of_every_command_is_rejected_the_second_time(self):
        rejected = set()
        for command in COMMANDS:
            for action in parser_of(command)._actions:
                is_repeatable = re.search("Append|Extend|Column", type(action).__name__)
                if action.option_strings and action.dest != "help" and not is_repeatable:
                    option = action.option_strings[0]
                    once = [option] if action.nargs == 0 else [option, VALUES.get(option, "1")]
                    self.assertRejected(run(command, *once, *once), f"{option} is given twice")
                    rejected.add(option)
        self.assertLessEqual({"--problem", "--out", "--dry-run", "--table", "--seed"}, rejected)
        self.assertEqual(os.listdir(), [])

    def test_another_spelling_is_the_same_option(self):
        for second in (("--reference=r2.tex",), ("--refer", "r2.tex")):
            ran = run("call", "--reference", "r1.tex", "alice.tex", *second)
            self.assertRejected(ran, "--reference is given twice")

    def test_a_repeatable_option_gathers_its_values_and_a_parser_can_be_used_again(self):
        parser = parser_of("call")
        for _ in range(2):
            words = ["a.tex", "--model", "a", "--dry-run", "b.tex", "--model", "b"]
            args = parser.parse_intermixed_args(words)
            self.assertEqual((args.model, len(args.files)), (["a", "b"], 2))
            self.assertEqual((args.dry_run, args.every_vote), (True, False))
