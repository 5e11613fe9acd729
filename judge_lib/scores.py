"""The score folder: which proofs were graded, and what score each judge gave each of them.

A folder has instances.csv (one row for each proof), runs/*.csv (one row for each judge's call) and
optionally run.json (the settings). `call` writes one, and `report` and `reproduce` read one. The
paper's own is scores/. Start at `read_folder`.
"""

import json
import random
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from judge_lib.data import values
from judge_lib.data.columns import Columns, read_with_columns
from judge_lib.data.records import column_key
from judge_lib.errors import InputError, row_error
from judge_lib.files import read_text, write_text
from judge_lib.text import csv_line, file_name, unescape_formula

T = TypeVar("T")
_Cell = TypeVar("_Cell", str, tuple[str, float])

FORMAT = 4  # the version of run.json and of the journal
RESULTS = "results.jsonl"  # A run folder keeps the judges' reasons in this file.
STEP = "step"  # A reward folder keeps the trainer's step in this column.
DEFAULT_MAX_POINTS = 7.0
SAMPLES = ("prior", "validation", "remaining")
INSTANCE_COLUMNS = ("grading_id", "problem_id", "problem_source", "sample", "human_score")
OPTIONAL_COLUMNS = (
    "human_verdict",
    "max_points",
    "solver",
    "empty_proof",
    "proof_hash",
    "problem_hash",
)
RUN_COLUMNS = (
    *("grading_id", "judge", "reasoning", "run", "score"),
    *("prompt_tokens", "completion_tokens", "reasoning_tokens", "cost_usd", "cost_basis"),
    *("provider", "finish_reason", "first_attempt_failure"),
)
HUMAN_COLUMNS = ("human_score", "human_verdict")
_NOT_LABELS = ("id", "grading_id", *HUMAN_COLUMNS, "max_points")


class RunKey(NamedTuple):
    """Which run of which judge. The first run is `orig`, and its repeats `rep1` and so on."""

    judge: str
    reasoning: str
    run: str


class Instances(NamedTuple):
    """The proofs that were graded. Each list has one entry a proof."""

    position: dict[str, int]  # by id
    human: list[float | None]
    verdict: list[bool | None]  # for proofs to which people gave no points
    max_points: list[float]
    labels: dict[str, dict[int, str]]  # the other columns' cells that are not empty, by position


class JudgeRun(NamedTuple):
    """One judge's calls. Each list has one entry a call."""

    file: str
    row_of: dict[int, int]  # from the position of a call's proof to its row in the file
    score: list[float | None]
    prompt_tokens: list[float | None]
    completion_tokens: list[float | None]
    reasoning_tokens: list[float | None]
    cost: list[float | None]
    cost_basis: list[str]
    provider: list[str]
    finish_reason: list[str]
    first_attempt_failure: list[str]


class JudgeEntry(NamedTuple):
    """A judge as run.json describes it."""

    name: str
    reasoning: str
    fingerprint: str
    settings: dict[str, Any]
    conditional_runs: list[str]  # skipped by early stopping on some proofs, so a biased sample


class PanelEntry(NamedTuple):
    """A panel as run.json describes it."""

    name: str
    order: list[RunKey]
    rule: str
    needed: int
    stopped_early: bool


class Manifest(NamedTuple):
    """The content of run.json, which says what settings made a folder's scores."""

    task: str
    label: str
    judges: list[JudgeEntry]
    panel: PanelEntry | None
    shard: tuple[int, int] | None = None


class ScoreFolder(NamedTuple):
    """A score folder, or a flat sheet read as one."""

    path: Path
    instances: Instances
    runs: dict[RunKey, JudgeRun]
    manifest: Manifest | None = None


def out_of_seven(score: float, max_points: float) -> float:
    """Scale a score to 7, rounded so that six sevenths of any maximum is exactly 6."""
    return score if max_points == 7 else round(score * 7 / max_points, 9)


def sample_by_id(ids: Sequence[str]) -> dict[str, str]:
    """Split ids as the paper did: 200 `prior` by seed 42, then 200 `validation` by seed 7."""
    sample_of = dict.fromkeys(ids, "remaining")
    for sample, seed in (("prior", 42), ("validation", 7)):
        rest = [name for name in ids if sample_of[name] == "remaining"]
        sample_of.update(dict.fromkeys(random.Random(seed).sample(rest, 200), sample))
    return sample_of


@cache
def benchmark_samples() -> dict[str, str]:
    """Return the sample of each of IMO-GradingBench's 1,000 ids."""
    return sample_by_id([f"GB-{number:04}" for number in range(1, 1001)])


def read_folder(path: Path, run_files: str = "*") -> ScoreFolder:
    """Read a score folder. `run_files` is a pattern for the names in runs/, without `.csv`."""
    if not (path / "instances.csv").is_file():
        raise InputError(f"{path}: not a score folder, since it has no instances.csv")
    manifest = read_manifest(path)
    file = TextColumns(path / "instances.csv", INSTANCE_COLUMNS + OPTIONAL_COLUMNS)
    file.require(("grading_id", "human_score"))
    instances, runs = read_instances(file, file.columns), dict[RunKey, JudgeRun]()
    for run_file in sorted((path / "runs").glob(f"{run_files}.csv")):
        if not run_file.name.startswith((".", "~$")):  # macOS and Excel leave such files.
            _add_runs(runs, TextColumns(run_file, RUN_COLUMNS), instances)
    return ScoreFolder(path, instances, runs, manifest)


def write_scores(
    path: Path, instances: Sequence[Mapping[str, object]], calls: Mapping[RunKey, Sequence[str]]
) -> None:
    """Write a score folder. `calls` has each run's lines of CSV, without their header."""
    used = dict.fromkeys(name for row in instances for name in row if row[name] is not None)
    if all(row["max_points"] == DEFAULT_MAX_POINTS for row in instances):
        used.pop("max_points", None)
    ours = set(map(column_key, INSTANCE_COLUMNS + OPTIONAL_COLUMNS))
    columns = [*INSTANCE_COLUMNS, *(name for name in OPTIONAL_COLUMNS if name in used)]
    columns += sorted(name for name in used if column_key(name) not in ours)

    def cell(value: object) -> object:
        return ("pass" if value else "fail") if isinstance(value, bool) else value

    rows = (csv_line(cell(row.get(name)) for name in columns) for row in instances)
    write_text(path / "instances.csv", [csv_line(columns), *rows])
    for key, lines in calls.items():
        write_text(run_file(path, key), [csv_line(RUN_COLUMNS), *lines])


def run_file(folder: Path, key: RunKey) -> Path:
    """Return where `write_scores` puts one run."""
    return folder / "runs" / f"{'_'.join(map(file_name, key))}.csv"


def write_manifest(folder: Path, manifest: Manifest, journal_bytes: int) -> None:
    """Write run.json, with how much of the journal the folder's files reflect."""
    saved = {"format": FORMAT, **manifest._asdict(), "journal_bytes": journal_bytes}
    saved["judges"] = [judge._asdict() for judge in manifest.judges]
    saved["panel"] = manifest.panel and manifest.panel._asdict()
    write_text(folder / "run.json", [json.dumps(saved, indent=2), "\n"])


def read_manifest(folder: Path) -> Manifest | None:
    """Read a folder's run.json, if it has one."""
    path = folder / "run.json"
    if not path.exists():
        return None
    text = read_text(path)
    try:
        saved = json.loads(text)
        if saved["format"] in range(1, FORMAT + 1):
            return _manifest(saved)
    except (KeyError, TypeError, ValueError, OverflowError, RecursionError):
        raise InputError(f"{path}: damaged; run the command that made it again") from None
    raise InputError(f"{path}: not in format 1 to {FORMAT}, which this judge_lib reads; upgrade it")


def _manifest(saved: Any) -> Manifest:
    judges, panel, shard = [], None, None
    for judge in saved["judges"]:
        name, reasoning, fingerprint = (str(judge[key]) for key in JudgeEntry._fields[:3])
        settings, conditional = dict(judge["settings"]), list(map(str, judge["conditional_runs"]))
        judges.append(JudgeEntry(name, reasoning, fingerprint, settings, conditional))
    if entry := saved["panel"]:
        order = [RunKey(*map(str, key)) for key in entry["order"]]
        needed, early = int(entry["needed"]), bool(entry["stopped_early"])
        if not 1 <= needed <= len(order):
            raise ValueError
        panel = PanelEntry(str(entry["name"]), order, str(entry["rule"]), needed, early)
    if saved.get("shard"):
        index, count = saved["shard"]
        shard = (int(index), int(count))
    return Manifest(str(saved["task"]), str(saved["label"]), judges, panel, shard)


class TextColumns:
    """A file's cells as text, by column. Cells repeat, so each distinct one is parsed only once."""

    def __init__(
        self,
        path: Path,
        known: Collection[str],
        *,
        columns: Columns | None = None,
        any_header: bool = False,
    ) -> None:
        self.path = path
        self.rows: list[int] = []
        self.columns: dict[str, list[str]] = {}
        records = read_with_columns(path, known, columns, any_header=any_header)
        while batch := list(islice(records, 1000)):
            rows, fields = zip(*batch, strict=True)
            for name in dict.fromkeys(chain.from_iterable(fields)):
                if name not in self.columns:
                    self.columns[name] = [""] * len(self.rows)
            for name, column in self.columns.items():
                cells: list[Any] = [record.get(name) for record in fields]
                column += cells if set(map(type, cells)) == {str} else map(_as_text, cells)
            self.rows += rows

    def require(self, columns: Collection[str]) -> None:
        """Reject a file that lacks one of these columns."""
        try:
            values.require(self.columns, columns if self.rows else ())
        except ValueError as error:
            raise row_error(self.path, self.rows[0], error) from None

    def read(
        self, column: str, parse: Callable[..., T], limits: Sequence[float] | None = None
    ) -> list[T]:
        """Return `parse(cell, column)` for each row. A missing column is all empty.

        With `limits`, `parse` also gets the row's maximum score as its third argument.
        """
        if column not in self.columns:
            return [parse("", column)] * len(self.rows)
        cells = self.columns[column]
        if limits is not None and len(set(limits)) > 1:
            pairs = list(zip(cells, limits, strict=True))
            return self._parsed(pairs, lambda pair: parse(pair[0], column, pair[1]))
        limit = limits[:1] if limits else []
        return self._parsed(cells, lambda cell: parse(cell, column, *limit))

    def _parsed(self, cells: list[_Cell], parse: Callable[[_Cell], T]) -> list[T]:
        parsed = {}
        for cell in dict.fromkeys(cells):
            try:
                parsed[cell] = parse(cell)
            except ValueError as error:
                raise row_error(self.path, self.rows[cells.index(cell)], error) from None
        return list(map(parsed.__getitem__, cells))


def _as_text(cell: object) -> str:
    if isinstance(cell, list | dict):
        return json.dumps(cell)
    return cell if isinstance(cell, str) else values.identifier(cell, "")


def _name(cell: str, column: str) -> str:
    if cell.isascii() and "'" not in cell:  # Nearly every cell is, and needs no check.
        return sys.intern(cell.strip())
    return sys.intern(unescape_formula(values.identifier(cell, column)))


def read_instances(file: TextColumns, labels: Collection[str]) -> Instances:
    """Read the proofs of a file, and keep the columns in `labels` beside them."""
    ids = file.read("grading_id" if "grading_id" in file.columns else "id", _name)
    position = {name: index for index, name in enumerate(ids)}
    if "" in position:
        cause = "the id is missing; each row needs one, in a column named id"
        raise row_error(file.path, file.rows[ids.index("")], cause)
    if len(position) < len(ids):
        again = next(index for index, name in enumerate(ids) if position[name] != index)
        cause = f"the id {values.shown(ids[again])} is also on row {file.rows[again]}"
        raise row_error(file.path, file.rows[position[ids[again]]], f"{cause}; ids must differ")
    most = [given or DEFAULT_MAX_POINTS for given in file.read("max_points", values.positive)]
    human = file.read("human_score", values.number, most)
    instances = Instances(position, human, file.read("human_verdict", values.verdict), most, {})
    for column in labels:
        if column not in _NOT_LABELS and any(cells := file.read(column, _name)):
            filled = {index: cell for index, cell in enumerate(cells) if cell}
            instances.labels[unescape_formula(column)] = filled
    return instances


def _add_runs(runs: dict[RunKey, JudgeRun], file: TextColumns, instances: Instances) -> None:
    file.require(RUN_COLUMNS)
    ids = file.read("grading_id", _name)
    keys = zip(*(file.read(column, _name) for column in RunKey._fields), strict=True)
    calls_of: dict[tuple[str, ...], list[int]] = {}
    for call, (name, key) in enumerate(zip(ids, keys, strict=True)):
        if name not in instances.position:
            cause = f"the id {values.shown(name)} is not in instances.csv"
            raise row_error(file.path, file.rows[call], cause)
        calls_of.setdefault(key, []).append(call)
    proofs = [instances.position[name] for name in ids]
    columns: list[Sequence[Any]] = [
        file.read("score", values.number, [instances.max_points[proof] for proof in proofs]),
        *(file.read(column, values.number) for column in RUN_COLUMNS[5:9]),  # tokens and cost
        *(file.read(column, _name) for column in RUN_COLUMNS[9:]),
    ]
    for key, calls in calls_of.items():
        if not key[0] or not key[2]:
            raise row_error(file.path, file.rows[calls[0]], "the judge or the run is empty")
        empty = JudgeRun(f"runs/{file.path.name}", {}, [], [], [], [], [], [], [], [], [])
        run = runs.setdefault(RunKey(*key), empty)
        for call in calls:
            if proofs[call] in run.row_of:
                where = (
                    f"this judge and run have it on row {run.row_of[proofs[call]]} of {run.file}"
                )
                cause = f"{values.shown(ids[call])} is a duplicate: {where}"
                raise row_error(file.path, file.rows[call], cause)
            run.row_of[proofs[call]] = file.rows[call]
        lists: Sequence[list[Any]] = run[2:]
        for held, column in zip(lists, columns, strict=True):
            held.extend([column[call] for call in calls])
