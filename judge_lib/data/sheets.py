"""A flat sheet of scores: a row for each proof, and a column for each judge."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import combinations
from pathlib import Path

from judge_lib.data import values
from judge_lib.data.columns import Columns, decoded, fields_found
from judge_lib.data.records import column_key
from judge_lib.errors import InputError, row_error
from judge_lib.scores import (
    HUMAN_COLUMNS,
    INSTANCE_COLUMNS,
    OPTIONAL_COLUMNS,
    JudgeRun,
    RunKey,
    ScoreFolder,
    TextColumns,
    read_instances,
)
from judge_lib.text import digest, unescape_formula

_SUMMARY_ROWS = {"total", "totals", "sum", "mean", "average", "median"}
# What people and public benchmarks call our columns. Our own name wins where a sheet has both.
_OUR_NAME = {
    **dict.fromkeys(("points", "expert_rating", "human", "human_grade"), "human_score"),
    **dict.fromkeys(("problem_idx", "problem", "question_id", "question"), "problem_id"),
    **dict.fromkeys(("generator", "model_name", "model_id"), "solver"),
}
# These columns may hold small numbers, which are not a judge's scores.
_NOT_JUDGES = (
    *("seed", "step", "epoch", "run", "repeat", "trial", "attempt", "round", "fold", "index"),
    *("idx", "rollout", "cost", "cost_usd", "tokens", "length", "latency"),
    *("temperature", "level", "difficulty", "year", "response_number", "idx_answer"),
    *("problem", "question", "solution", "reference", "response", "candidate", "answer"),
    *("#", "no.", "nr", "number", "row", "item", "proof", "student", "candidate_chars"),
)
_NAMES_AN_ID = re.compile(r".*(?:[ _-](?i:id|idx|index)|[a-z]I[dD])")
_WHOLE_NUMBER = re.compile(r"\s*\d+(\.0+)?\s*")
_GROUPING_COLUMNS = ("problem_id", "solver", "step", "seed", "temperature")


def read_sheet(
    path: Path, label: str | None = None, name: str | None = None, columns: Columns | None = None
) -> ScoreFolder:
    """Read a sheet as a score folder with one run for each judge.

    A column of numbers is a judge, unless it is `label`, has a name such as `seed`, or only numbers
    the rows or samples. Every other column is a label for `--by`. A column that mixes numbers and
    text is rejected, since a mistyped score would otherwise hide a whole judge.

    Without a column of ids, a proof's id is made of the sheet's `name` and its row.
    """
    ours = ["id", *INSTANCE_COLUMNS, *OPTIONAL_COLUMNS, *_NOT_JUDGES]
    if label:
        ours.insert(0, label)
    file = TextColumns(path, [*ours, *_OUR_NAME], columns=columns, any_header=True)
    if not file.rows:
        raise InputError(f"{path}: there is a header but no row under it")
    first_row = {column: decoded(cells[0]) for column, cells in file.columns.items()}
    found = fields_found(first_row)
    if len(file.rows) == 1 and any(isinstance(cell, dict | list) for cell in first_row.values()):
        raise InputError(
            f"{path}: this is one nested JSON object, such as a log, and not a table of scores. "
            "Write a row for each proof, as with `jq -c '.samples[]'` for an Inspect AI log"
        )
    ours += _take_our_names(file, label)
    for column in [column for column in file.columns if column.startswith("Unnamed: ")]:
        del file.columns[column]  # This is the index of a pandas table.
    _reject_summary_rows(file)
    judges = [column for column in file.columns if _is_a_judge(file, column, ours)]
    named = columns or {}  # The user has said what these are.
    grouping_columns = filter(None, (label, *_GROUPING_COLUMNS))
    group_by = [column for column in grouping_columns if column in file.columns]
    counters = [column for column in judges if _is_a_counter(file, column, group_by)]
    not_judges = set(counters).difference(named)
    judges = [column for column in judges if column not in not_judges]
    if not judges:
        raise InputError(
            f"{path}: no judge has a column of scores from 0 to 7; {found}. "
            "Give --column JUDGE=PATH, where PATH is one of those"
        )
    if not file.columns.keys() & {"id", "grading_id"}:
        _number_the_rows(file, name or path.name)
    instances = read_instances(file, [column for column in file.columns if column not in judges])
    runs = {}
    for judge in sorted(judges):
        try:
            scores = file.read(judge, _judges_score, instances.max_points)
        except InputError as error:
            raise InputError(f"{error}; {found}") from None
        runs[RunKey(unescape_formula(judge), "", "orig")] = _run_of(file, scores)
    return ScoreFolder(path, instances, runs)


def _take_our_names(file: TextColumns, label: str | None) -> list[str]:
    """Give columns our names for them, and return the names that they had."""
    renamed = []
    for theirs, ours in _OUR_NAME.items():
        if theirs in file.columns and ours not in file.columns:
            file.columns[ours] = file.columns[theirs]
            renamed.append(theirs)
            if column_key(theirs) != column_key(label or ""):  # `--by` must still find it.
                del file.columns[theirs]
    return renamed


def _reject_summary_rows(file: TextColumns) -> None:
    names = file.columns.get("id") or next(iter(file.columns.values()), [])
    for row, name in zip(file.rows, names, strict=False):
        if name.strip().lower() in _SUMMARY_ROWS:
            raise row_error(
                file.path, row, "this looks like a summary of the rows above; remove it"
            )


def _is_a_judge(file: TextColumns, column: str, ours: Collection[str]) -> bool:
    is_taken = column in ours or _NAMES_AN_ID.fullmatch(column)
    return not is_taken and _holds_scores(file.columns[column])


def _is_a_counter(file: TextColumns, column: str, group_by: Sequence[str]) -> bool:
    """Whether a column only numbers rows or samples.

    A counter's values are 0 to k - 1, or 1 to k, and none is repeated within a group of rows.
    The largest group has all k. A judge's scores repeat, or skip from 1 to 6.
    """
    cells = file.columns[column]
    distinct = set(cells)
    if len(distinct) < 2 or not all(map(_WHOLE_NUMBER.fullmatch, distinct)):
        return False
    numbers = sorted(map(float, distinct))
    if numbers[0] > 1 or numbers[-1] - numbers[0] != len(numbers) - 1:
        return False
    groupings = _groupings(file, group_by, len(numbers))
    return any(_numbers_each_group(cells, groups, len(numbers)) for groups in groupings)


def _groupings(file: TextColumns, group_by: Sequence[str], size: int) -> Iterator[Iterable[object]]:
    """Each row's group, for each way of counting: in blocks of `size` rows, or by its labels."""
    yield (index // size for index in range(len(file.rows)))
    labels = [file.columns[name] for name in group_by]
    for count in range(1, len(labels) + 1):
        for chosen in combinations(labels, count):
            yield zip(*chosen, strict=True)


def _numbers_each_group(cells: Sequence[str], groups: Iterable[object], size: int) -> bool:
    seen: defaultdict[object, set[str]] = defaultdict(set)
    for group, cell in zip(groups, cells, strict=True):
        if cell in seen[group]:
            return False
        seen[group].add(cell)
    return max(map(len, seen.values())) == size


def _holds_scores(cells: Sequence[str]) -> bool:
    """Tell whether a column has a number in it, or else nothing at all."""
    has_text = False
    for cell in dict.fromkeys(cells):
        try:
            if values.number(cell, "") is not None:
                return True
        except values.OutOfRange:
            return True
        except ValueError:
            has_text = True
    return not has_text


def _number_the_rows(file: TextColumns, name: str) -> None:
    """Make ids of the rows' numbers.

    Sorting the sheet would give an id to another proof. So each row also gets a hash of its cells,
    by which a spot check sees the change, and never credits a grade to the wrong proof.
    """
    columns = [file.columns[each] for each in sorted(file.columns) if each not in HUMAN_COLUMNS]
    hashes = [digest(*cells) for cells in zip(*columns, strict=True)]
    file.columns.setdefault("proof_hash", hashes)
    file.columns["id"] = [f"{name}:{row}" for row in file.rows]


def _judges_score(cell: str, column: str, most: float) -> float | None:
    try:
        return values.number(cell, column, most)
    except values.OutOfRange as error:
        raise ValueError(f"{error}; if it is no judge, remove it or name it with --by") from None


def _run_of(file: TextColumns, scores: list[float | None]) -> JudgeRun:
    unknown: list[float | None] = [None] * len(scores)
    blank = [""] * len(scores)
    return JudgeRun(
        file=file.path.name,
        row_of=dict(enumerate(file.rows)),
        score=scores,
        prompt_tokens=unknown,
        completion_tokens=unknown,
        reasoning_tokens=unknown,
        cost=unknown,
        cost_basis=blank,
        provider=blank,
        finish_reason=blank,
        first_attempt_failure=blank,
    )
