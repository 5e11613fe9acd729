"""Grade natural-language maths proofs with cheap LLM judges: see `Grader` and `grade`."""

from importlib import import_module
from typing import TYPE_CHECKING

from judge_lib.errors import GradingError, InputError

if TYPE_CHECKING:
    from judge_lib.client.model import Judge
    from judge_lib.grader import Grader, grade, grade_batch
    from judge_lib.tasks.panel import Panel
    from judge_lib.tasks.score import Result
    from judge_lib.tasks.task import Vote

__version__ = "0.4.0"
__all__ = [
    "Grader",
    "GradingError",
    "InputError",
    "Judge",
    "Panel",
    "Result",
    "Vote",
    "grade",
    "grade_batch",
]

# Loaded on first use, so that `reproduce` and `report` never import the network code.
_HOMES = {
    "Grader": "grader",
    "Judge": "client.model",
    "Panel": "tasks.panel",
    "Result": "tasks.score",
    "Vote": "tasks.task",
    "grade": "grader",
    "grade_batch": "grader",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
