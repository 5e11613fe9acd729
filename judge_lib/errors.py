"""The errors that a caller may catch."""

from collections.abc import Sequence
from pathlib import Path


class InputError(ValueError):
    """Bad usage or input. The message is one line, with the cause and the cure."""


class InputErrors(InputError):
    """All that is wrong with an input, so that it can be mended at once. Each is one line."""

    def __init__(self, faults: Sequence[str]) -> None:
        super().__init__(". ".join(faults))
        self.messages = faults


class GradingError(RuntimeError):
    """No verdict could be had, through no fault of the proof: an outage, or a spent budget."""


def row_error(path: Path, row: int, cause: object) -> InputError:
    """An error that names the file and the row."""
    return InputError(f"{path}, row {row}: {cause}")
