"""`run.json`: which settings made a folder's scores."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from judge_lib.errors import InputError
from judge_lib.files import read_text, write_text

FORMAT = 1


@dataclass(frozen=True)
class JudgeEntry:
    name: str
    reasoning: str
    fingerprint: str
    settings: dict[str, Any]
    # Runs that were asked only after other votes, so that their sample may be biased.
    conditional_runs: list[str]


@dataclass(frozen=True)
class PanelEntry:
    name: str
    order: list[tuple[str, str, str]]  # judge, reasoning, run
    rule: str
    needed: int
    stopped_early: bool


@dataclass(frozen=True)
class Manifest:
    task: str
    label: str
    judges: list[JudgeEntry]
    panel: PanelEntry | None


def check_format(version: object, path: Path) -> None:
    if version != FORMAT:
        raise InputError(f"{path}: not in format {FORMAT}, which this judge_lib reads; upgrade it")


def write_manifest(folder: Path, manifest: Manifest) -> None:
    text = json.dumps({"format": FORMAT, **asdict(manifest)}, indent=2)
    write_text(folder / "run.json", [text, "\n"])


def read_manifest(folder: Path) -> Manifest | None:
    path = folder / "run.json"
    if not path.exists():
        return None
    try:
        saved = json.loads(read_text(path))
        check_format(saved["format"], path)
        judges = [_judge(judge) for judge in saved["judges"]]
        panel = saved["panel"] and _panel(saved["panel"])
        return Manifest(str(saved["task"]), str(saved["label"]), judges, panel or None)
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, OverflowError, RecursionError):
        raise InputError(f"{path}: damaged; run the command that made it again") from None


def _judge(saved: Any) -> JudgeEntry:
    name, reasoning, fingerprint = (str(saved[key]) for key in ("name", "reasoning", "fingerprint"))
    settings, conditional = dict(saved["settings"]), list(saved["conditional_runs"])
    return JudgeEntry(name, reasoning, fingerprint, settings, conditional)


def _panel(saved: Any) -> PanelEntry:
    order = [(str(judge), str(reasoning), str(run)) for judge, reasoning, run in saved["order"]]
    needed, early = int(saved["needed"]), bool(saved["stopped_early"])
    if not 1 <= needed <= len(order):
        raise ValueError
    return PanelEntry(str(saved["name"]), order, str(saved["rule"]), needed, early)
