"""Grade natural-language maths proofs with cheap LLM judges: see `grade` and `grade_batch`."""

from importlib import import_module
from typing import TYPE_CHECKING

from judge_lib.errors import InputError

if TYPE_CHECKING:
    from judge_lib.client.judge import Judge
    from judge_lib.grading.api import grade, grade_batch
    from judge_lib.grading.panel import Panel
    from judge_lib.grading.score import Result
    from judge_lib.grading.task import Vote

__version__ = "0.1.0"
__all__ = ["InputError", "Judge", "Panel", "Result", "Vote", "grade", "grade_batch"]

# Loaded on first use, so that `reproduce` and `report` never import the network code.
_HOMES = {
    "Judge": "client.judge",
    "Panel": "grading.panel",
    "Result": "grading.score",
    "Vote": "grading.task",
    "grade": "grading.api",
    "grade_batch": "grading.api",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
