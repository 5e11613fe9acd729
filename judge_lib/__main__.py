"""`judge-lib COMMAND`, or `python -m judge_lib COMMAND`."""

import sys
from importlib import import_module

from judge_lib import __version__, cli

COMMANDS = {
    "reproduce": "regenerate and audit the paper's tables and figures, offline",
    "call": "grade proofs, or a class's work, with a judge or a panel",
    "report": "compare judges with human grades, and with each other",
    "spotcheck": "sample proofs for human grading, to estimate a solver's human pass rate",
    "solve": "have models write proofs of USAMO 2025 or of your own problems",
    "rubric": "grade proofs step by step against a marking scheme",
    "critique": "measure how well models find the flaw in a proof",
}


def main(argv: cli.Arguments = None) -> int:
    name, *rest = (sys.argv[1:] if argv is None else argv) or ["--help"]
    if name in COMMANDS:
        return int(import_module(f"judge_lib.{name}").main(rest))
    if name == "--version":
        cli.say(f"judge_lib {__version__}")
    elif name in ("-h", "--help"):
        cli.say("usage: judge-lib COMMAND [--help], or python -m judge_lib.COMMAND\n")
        cli.say("\n".join(f"  {command:<10} {purpose}" for command, purpose in COMMANDS.items()))
    else:
        cli.note(f"error: there is no command {name!r}; choose from {', '.join(COMMANDS)}")
        return cli.BAD_INPUT
    return cli.DONE


if __name__ == "__main__":
    sys.exit(main())
