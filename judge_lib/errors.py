"""The one error that a user can cure."""

from pathlib import Path


class InputError(ValueError):
    """Bad usage or input. The message is one line, with the cause and the cure."""


def row_error(path: Path, row: int, cause: object) -> InputError:
    return InputError(f"{path}, row {row}: {cause}")
