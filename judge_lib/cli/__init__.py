"""What the commands share. This file has argument parsing, one-line errors and exit statuses.

For the four commands that call models, start at `driver`, which takes a run from its plan to its
results; `options` has their common options. `prompt_choice` picks the prompt of `call`, and
`reading` lets `report` read a folder whose run is still going.
"""

import argparse
import gc
import io
import math
import os
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import NoReturn

from judge_lib.errors import InputError, InputErrors
from judge_lib.text import printable, printable_lines

DONE, INCOMPLETE, BAD_INPUT, INTERRUPTED = 0, 1, 2, 130
Arguments = Sequence[str] | None


class Terminated(KeyboardInterrupt):
    """SIGTERM, as a cluster sends it. Unlike Ctrl-C, it does not wait for the calls in flight."""


def _terminate(*_: object) -> NoReturn:
    raise Terminated


class _Once(argparse.Action):
    """Store an option's value, and reject a second one, which argparse would silently prefer."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: object,
        option_string: str | None = None,
    ) -> None:
        if option_string:
            given = vars(namespace).setdefault("options_given", set())
            name = self.option_strings[0]
            if name in given:
                parser.error(f"{name} is given twice; give it once")
            given.add(name)
        is_flag = self.nargs == 0
        setattr(namespace, self.dest, self.const if is_flag else values)


class _Column(argparse.Action):
    """Add one NAME=PATH to a dict."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: object,
        option_string: str | None = None,
    ) -> None:
        name, _, path = (part.strip() for part in str(values).partition("="))
        columns = getattr(namespace, self.dest)
        if not name or not path:
            parser.error(f"--column {values} must be NAME=PATH, such as candidate=resps.0.0")
        if name in columns:
            parser.error(f"--column {name} is given twice; give it once")
        setattr(namespace, self.dest, columns | {name: path})


class Parser(argparse.ArgumentParser):
    """An option may be given once, unless its action is `append` or `extend`."""

    def __init__(self, prog: str, description: str | None) -> None:
        super().__init__(prog=prog, description=description)
        self.register("action", None, _Once)
        self.register("action", "store", _Once)
        self.register("action", "store_true", partial(_Once, nargs=0, const=True, default=False))

    def add_column_option(self) -> None:
        """Add `--column`, which gives `args.columns`: the PATH of each NAME."""
        about = "read the column NAME from another column, or from a nested field such as resps.0.0"
        self.add_argument(
            "--column", action=_Column, dest="columns", default={}, metavar="NAME=PATH", help=about
        )

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see --help)")


def between(low: float, high: float = math.inf) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not (low <= float(text) <= high and math.isfinite(float(text))):
            limits = f"at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
            raise argparse.ArgumentTypeError(f"must be {limits}, not {text}")
        return float(text)

    return number


def whole_number(high: int) -> Callable[[str], int]:
    def integer(text: str) -> int:
        return int(between(1, high)(str(int(text))))

    return integer


def say(text: str = "") -> None:
    """Print a result."""
    print(printable_lines(text))


def note(text: str) -> None:
    """Print one line that is not a result."""
    print(printable(text), file=sys.stderr, flush=True)


def run(parser: Parser, command: Callable[[argparse.Namespace], int], argv: Arguments) -> int:
    gc.set_threshold(100_000)  # rows live to the end, so frequent collections only rescan them
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # any name prints in any locale
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, _terminate)
    try:
        status = command(parser.parse_intermixed_args(argv))
        sys.stdout.flush()
        return status
    except InputError as error:
        messages = error.messages if isinstance(error, InputErrors) else [str(error)]
        for message in messages:
            note(f"error: {message}")
        return BAD_INPUT
    except KeyboardInterrupt:
        note("Interrupted.")
        return INTERRUPTED
    except BrokenPipeError:  # piped into `head`; Python would complain again as it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return INCOMPLETE
    except OSError as error:
        note(f"error: cannot write {error.filename or 'the output'}: {error.strerror or error}")
        misplaced = (FileExistsError, NotADirectoryError, IsADirectoryError, PermissionError)
        return BAD_INPUT if isinstance(error, misplaced) else INCOMPLETE
