"""Read a model's prompt and completion as a proof: for the rewards, and for chat rows in files.

A prompt or a completion is either text or a list of chat messages. `proof_fields` has the rule.
"""

import re
from collections.abc import Mapping, Sequence, Sized
from typing import Any

from judge_lib.data.columns import decoded
from judge_lib.data.markers import BARE_CLOSER, ends_in_thinking
from judge_lib.data.records import Fields
from judge_lib.errors import InputError
from judge_lib.files import MAX_TEXT

REFERENCE_COLUMNS = ("reference", "reference_solution", "solution", "ground_truth")
CHAT_COLUMNS = ("messages", "prompt", "completion")
# `<|sep|>` is no padding: it is the last part of some families' markers.
_END_OR_PADDING_TOKEN = re.compile(
    r"<[|\uff5c](?!sep\|)[^<>\s]{1,40}[|\uff5c]>|</s>|<(?:eos|pad|end_of_turn|turn\|)>"
)


def proof_fields(prompt: object, completion: object, row: Mapping[str, Any]) -> Fields:
    """The problem, reference and candidate of one completion. `row` has its dataset's columns.

    The problem is the row's own, or else the prompt. The reference is the first of
    `REFERENCE_COLUMNS` that the row has a value for.
    """
    problem = row["problem"] if _has_value(row.get("problem")) else prompt
    references = (row[name] for name in REFERENCE_COLUMNS if _has_value(row.get(name)))
    return {
        "problem": _problem_text(problem),
        "reference": _text(next(references, None), "user"),
        "candidate": _candidate(prompt, completion),
    }


def from_chat_row(fields: Fields) -> Fields:
    """A file's row with a proof's columns in place of `messages`, or `prompt` and `completion`."""
    if "completion" in fields:
        prompt = _messages_or_text(fields.get("prompt"))
        completion = _messages_or_text(fields["completion"])
    else:
        prompt, completion = _split_at_last_reply(decoded(fields["messages"]))
    if _is_chat(completion) and not _contents(completion, "assistant"):
        raise ValueError("no message has the role assistant, so there is no proof to grade")
    replaced = (*CHAT_COLUMNS, *REFERENCE_COLUMNS)
    others = {name: cell for name, cell in fields.items() if name not in replaced}
    return others | proof_fields(prompt, completion, fields)


def rows_of_completions(
    prompts: Sequence[Any] | None, completions: Sequence[Any], columns: Mapping[str, Any]
) -> list[dict[str, object]]:
    """One row for each completion. A trainer passes much else in `columns`, which is not read."""
    count = len(completions)
    given = {name: columns.get(name) for name in ("problem", "guidelines", *REFERENCE_COLUMNS)}
    given["solver"] = _for_each(count, columns.get("solver"))
    if prompts is not None and len(prompts):
        given["prompts"] = prompts
    given["completions"] = completions
    lists: dict[str, Any] = {name: column for name, column in given.items() if column is not None}
    for name, column in lists.items():
        if isinstance(column, str) or len(column) != count:
            raise InputError(f"{name} must be a list, with one entry for each completion")

    rows = []
    for position in range(count):
        cells = {name: column[position] for name, column in lists.items()}
        row = proof_fields(cells.get("prompts"), cells["completions"], cells)
        if isinstance(row["candidate"], str) and len(row["candidate"]) > MAX_TEXT:
            row["candidate"] = ""  # The policy wrote it, so it fails; an error would stop training.
        rows.append(row | {name: cells[name] for name in ("guidelines", "solver") if name in cells})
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
    """A column as it is, or a single value repeated for each row."""
    if given is None:
        return None
    is_column = isinstance(given, Sized) and not isinstance(given, str)
    return given if is_column else [given] * count


def _has_value(cell: object) -> bool:
    if isinstance(cell, str):
        return bool(cell.strip())
    is_nan = isinstance(cell, float) and cell != cell  # This is how pandas marks an empty cell.
    return cell is not None and not is_nan


def _is_chat(entry: object) -> bool:
    if not isinstance(entry, list | tuple):
        return False
    return all(isinstance(each, Mapping) and each.keys() & {"role", "content"} for each in entry)


def _messages_or_text(cell: object) -> object:
    messages = decoded(cell)
    return messages if messages and _is_chat(messages) else cell


def _split_at_last_reply(messages: Any) -> tuple[object, object]:
    if not _is_chat(messages):
        raise ValueError('messages must be a JSON list of {"role": ..., "content": ...}')
    replies = [index for index, each in enumerate(messages) if each.get("role") == "assistant"]
    start = replies[-1] if replies else len(messages)
    return messages[:start], messages[start:]


def _contents(messages: Any, role: str) -> list[str]:
    """The text of each message that has this role."""
    texts = []
    for message in messages:
        if message.get("role", role) != role:
            continue
        content = message.get("content") or ""
        parts = content if isinstance(content, list) else [content]
        texts.append("".join(map(_part_text, parts)))
    return texts


def _part_text(part: object) -> str:
    return str(part.get("text") or "") if isinstance(part, Mapping) else str(part)


def _text(entry: object, role: str) -> object:
    """A text as it is, or from a list of chat messages the last one that has this role."""
    if not _is_chat(entry):
        return entry
    texts = _contents(entry, role)
    return texts[-1] if texts else ""


def _problem_text(prompt: object) -> object:
    """Every user turn is shown: the problem is first in a retry, and last after worked examples."""
    turns = _contents(prompt, "user") if _is_chat(prompt) else []
    if len(turns) < 2:
        return _text(prompt, "user")
    numbered = [f"Message {number}:\n{turn}" for number, turn in enumerate(turns, 1)]
    opening = "The solver was sent these messages in turn, and the attempt replies to the last."
    return "\n\n".join([opening, *numbered])


def _candidate(prompt: object, completion: object) -> object:
    text = _text(completion, "assistant")
    if not isinstance(text, str):
        return text
    text = _without_padding(text)
    if _opened_thinking(prompt):
        return "<think>" + text.replace(BARE_CLOSER, "</think>", 1)
    return text


def _without_padding(text: str) -> str:
    """The text without the end-of-turn and padding tokens that follow it.

    >>> _without_padding("So a < b.<|im_end|> <|endoftext|><|endoftext|>")
    'So a < b.'
    """
    end = len(text)
    for token in reversed(list(_END_OR_PADDING_TOKEN.finditer(text))):
        if text[token.end() : end].strip():
            break
        end = token.start()
    return text[:end]


def _opened_thinking(prompt: object) -> bool:
    """Whether the prompt ends inside a block of thinking, which the completion then continues.

    A chat prompt shows that only in a prefilled reply, since the trainer keeps the chat template.
    """
    text = _text(prompt[-1:], "assistant") if isinstance(prompt, list | tuple) else prompt
    return isinstance(text, str) and ends_in_thinking(text)
