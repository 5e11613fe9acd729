"""The errors that a caller may catch."""

from collections.abc import Sequence
from pathlib import Path


class InputError(ValueError):
    """Bad usage or input. The message is one line, with the cause and the fix."""


class InputErrors(InputError):
    """Several problems with one input, reported together. Each message is one line."""

    def __init__(self, messages: Sequence[str]) -> None:
        super().__init__(". ".join(messages))
        self.messages = messages


class GradingError(RuntimeError):
    """A proof got no verdict for a reason outside it, such as an outage or a spent budget."""


def row_error(path: Path, row: int, cause: object) -> InputError:
    """An error that names the file and the row."""
    return InputError(f"{path}, row {row}: {cause}")
