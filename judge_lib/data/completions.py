"""A training step's prompts, completions and dataset columns, read as proofs."""

from collections.abc import Mapping, Sequence, Sized
from typing import Any

from judge_lib.data.markers import BARE_CLOSER, ends_in_thinking
from judge_lib.errors import InputError
from judge_lib.files import MAX_TEXT

_REFERENCE_COLUMNS = ("reference", "reference_solution", "solution", "ground_truth")


def rows_of_completions(
    prompts: Sequence[Any] | None, completions: Sequence[Any], columns: Mapping[str, Any]
) -> list[dict[str, object]]:
    """One row for each completion. A trainer passes much else in `columns`, which is not read."""
    found = {
        "problem": columns.get("problem", prompts),
        "reference": next((columns[name] for name in _REFERENCE_COLUMNS if name in columns), None),
        "guidelines": columns.get("guidelines"),
        "solver": _for_each(len(completions), columns.get("solver")),
    }
    given = {name: column for name, column in found.items() if column is not None}
    for name, column in {"completions": completions, **given}.items():
        if isinstance(column, str) or len(column) != len(completions):
            raise InputError(f"{name} must be a list, with one entry for each completion")
    rows = []
    for position, completion in enumerate(completions):
        candidate = _text(completion, "assistant")
        if isinstance(candidate, str) and _opened_thinking(prompts, position):
            candidate = "<think>" + candidate.replace(BARE_CLOSER, "</think>", 1)
        if isinstance(candidate, str) and len(candidate) > MAX_TEXT:
            candidate = ""  # it is the policy's fault and not the caller's, so it simply fails
        row = {name: _text(column[position], "user") for name, column in given.items()}
        rows.append(row | {"candidate": candidate})
    return rows


def steps_of_completions(count: int, columns: Mapping[str, Any]) -> list[str]:
    """The training step of each completion: TRL's own, or else `step`. It is empty if unknown."""
    step = getattr(columns.get("trainer_state"), "global_step", columns.get("step"))
    steps = _for_each(count, step)
    if steps is None:
        return [""] * count
    if len(steps) != count:
        raise InputError("step must be a number, or a list with one for each completion")
    return ["" if step is None else str(step) for step in steps]


def _for_each(count: int, given: Any) -> Any:
    """One value stands for a column that holds it in every row."""
    if given is None:
        return None
    is_column = isinstance(given, Sized) and not isinstance(given, str)
    return given if is_column else [given] * count


def _text(entry: object, role: str) -> object:
    """A text as it is, or from a list of chat messages the last one that has this role."""
    if not isinstance(entry, list | tuple) or not all(isinstance(m, Mapping) for m in entry):
        return entry
    contents = [message.get("content") for message in entry if message.get("role", role) == role]
    content = contents[-1] if contents else None
    if isinstance(content, list):
        return "".join(
            part if isinstance(part, str) else part.get("text") or "" for part in content
        )
    return content or ""


def _opened_thinking(prompts: Sequence[Any] | None, position: int) -> bool:
    """Of a chat prompt only a begun reply can show it, since the trainer keeps the template."""
    if prompts is None or position >= len(prompts):
        return False
    prompt = prompts[position]
    text = _text(prompt[-1:], "assistant") if isinstance(prompt, list | tuple) else prompt
    return isinstance(text, str) and ends_in_thinking(text)
