"""The judges and panels that ran in some folders.

Folders with equal settings hold one system if they are its shards, which share no proof, or the
ranks of a training run, which may. Any other folder holds a system of its own.
"""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice

from judge_lib.reports.study.joining import StudyFolder
from judge_lib.reports.study.systems import Study, System, panel
from judge_lib.scores import JudgeEntry, PanelEntry, RunKey, ScoreFolder, out_of_seven
from judge_lib.stats.consensus import PASS_MARK

_LOOPBACK = re.compile(r"^https?://(localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1?\])(:\d+)?(?=/|$)")
_SHARD_IN_NAME = re.compile(r"_shard-(\d+)-of-(\d+)$")
_MAX_MISSING_NAMED = 10


@dataclass(eq=False)
class ShardGroup:
    """A judge or a panel, its settings as text if they are known, and its folders."""

    entry: JudgeEntry | PanelEntry
    settings: str
    parts: list[StudyFolder] = field(default_factory=list)
    rows: set[int] = field(default_factory=set)

    @property
    def label(self) -> str:
        """The label of its first folder."""
        return self.parts[0].label

    def can_take(self, part: StudyFolder) -> bool:
        """Tell whether a folder of the same settings holds more of this system."""
        are_ranks = part.is_from_grader and self.parts[0].is_from_grader
        return are_ranks or self.rows.isdisjoint(part.rows)

    @cached_property
    def duplicate_rows(self) -> dict[StudyFolder, set[int]]:
        """Each folder's proofs that count in another, so that a shared proof counts once.

        It counts in the first folder by path that has a score for it, or else in the first.
        """
        left: dict[StudyFolder, set[int]] = {part: set() for part in self.parts}
        if sum(len(part.rows) for part in self.parts) == len(self.rows):
            return left
        by_path = sorted(self.parts, key=lambda part: part.display_path)
        home: dict[int, StudyFolder] = {}
        for part in by_path:
            for row in _scored_rows(part):
                home.setdefault(row, part)
        for part in by_path:
            left[part] = {row for row in part.rows if home.setdefault(row, part) is not part}
        return left


def _scored_rows(part: StudyFolder) -> Iterator[int]:
    for run in part.folder.runs.values():
        for index, score in zip(run.row_of, run.score, strict=True):
            if score is not None:
                yield part.rows[index]


def join_shards(parts: Sequence[StudyFolder]) -> list[ShardGroup]:
    """List each judge and panel with its folders. Those of the same label are joined first."""
    joined: list[ShardGroup] = []
    for part in parts:
        for entry, settings in _entries(part.folder):
            alike = [each for each in joined if settings and each.settings == settings]
            homes = [each for each in alike if each.can_take(part)]
            if not homes:
                joined.append(ShardGroup(entry, settings))
                homes = joined[-1:]
            home = min(homes, key=lambda each: bool(each.parts) and each.label != part.label)
            home.parts.append(part)
            home.rows.update(part.rows)
    return joined


def _entries(folder: ScoreFolder) -> Iterator[tuple[JudgeEntry | PanelEntry, str]]:
    """Yield a folder's judges and panel, each with its settings as text, if those are known."""
    manifest = folder.manifest
    settings = {}
    for judge in manifest.judges if manifest else ():
        # A job's own server takes any free port. Format 2 calls it "own"; format 1 has its address.
        server = _LOOPBACK.sub("own", str(judge.settings.get("server")))
        described = [judge.name, judge.reasoning, judge.settings | {"server": server}]
        settings[judge.name, judge.reasoning] = json.dumps(described, sort_keys=True)
        yield judge, settings[judge.name, judge.reasoning]
    for name, reasoning in dict.fromkeys((key.judge, key.reasoning) for key in folder.runs):
        if (name, reasoning) not in settings:
            yield JudgeEntry(name, reasoning, "", {}, []), ""
    if manifest and manifest.panel:
        members = [settings.get((key.judge, key.reasoning)) for key in manifest.panel.order]
        yield manifest.panel, json.dumps([manifest.panel.needed, *members])


def missing_shard_notes(sharded: ShardGroup) -> Iterator[str]:
    """Say which shards of a run were not given."""
    present_of: dict[int, set[int]] = {}
    for part in sharded.parts:
        if shard := _shard_of(part):
            index, count = shard
            present_of.setdefault(count, set()).add(index)
    for count, present in present_of.items():
        absent = (f"{index}/{count}" for index in range(1, count + 1) if index not in present)
        if names := ", ".join(islice(absent, _MAX_MISSING_NAMED)):
            more = " and more" if count - len(present) > _MAX_MISSING_NAMED else ""
            run = sharded.label
            yield f"Missing from the run {run}: shard {names}{more}. Those proofs are left out."


def _shard_of(part: StudyFolder) -> tuple[int, int] | None:
    manifest = part.folder.manifest
    if not manifest:
        return None
    # A run.json of format 1 does not name its shard, but the folder's usual name does.
    in_name = _SHARD_IN_NAME.search(part.display_path.resolve().name)
    return manifest.shard or ((int(in_name[1]), int(in_name[2])) if in_name else None)


def holds_critiques(folder: ScoreFolder) -> bool:
    """Tell whether `critique` wrote a folder."""
    return folder.manifest is not None and folder.manifest.task == "critique"


def system_of(sharded: ShardGroup, study: Study) -> System | None:
    """Return a judge or a panel as it ran, or None if early stopping left it a biased sample."""
    if isinstance(sharded.entry, PanelEntry):
        return _panel(sharded.entry, sharded, study)
    return _judge(sharded.entry, sharded, study)


def _judge(entry: JudgeEntry, sharded: ShardGroup, study: Study) -> System | None:
    """Return a judge with its repeats, without those that it was asked only after other votes."""
    judge = (entry.name, entry.reasoning)
    names, conditional = set[str](), set[str]()
    for folder in (part.folder for part in sharded.parts):
        names.update(key.run for key in folder.runs if (key.judge, key.reasoning) == judge)
        for other in folder.manifest.judges if folder.manifest else ():
            if (other.name, other.reasoning) == judge:
                conditional.update(other.conditional_runs)
    runs = []
    for name in sorted(names or {"orig"}, key=lambda name: (name != "orig", len(name), name)):
        run = _run(RunKey(*judge, name), sharded, study)
        if name not in conditional or _was_always_asked(run):
            runs.append(run)
    return replace(runs[0], repeats=runs[1:]) if runs else None


def _was_always_asked(run: System) -> bool:
    proofs = zip(run.given, run.calls, run.votes, strict=True)
    return all(calls or vote is not None for given, calls, vote in proofs if given)


def _panel(entry: PanelEntry, sharded: ShardGroup, study: Study) -> System | None:
    """Return a panel, unless at this pass mark it needs votes that it never took."""
    members = [_run(key, sharded, study) for key in entry.order]
    system = panel(entry.name, members, entry.needed, replay=False)
    decided = len(system.votes) - system.votes.count(None)
    stopped_at_another_mark = entry.stopped_early and study.pass_mark != PASS_MARK
    return None if stopped_at_another_mark and decided < sum(system.given) else system


def _run(key: RunKey, sharded: ShardGroup, study: Study) -> System:
    n = len(study.ids)
    run = System(
        key.judge,
        given=[False] * n,
        votes=[],
        scores=[None] * n,
        calls=[0] * n,
        costs=[0.0] * n,
        unpriced=[0] * n,
        failed_first_attempt=[False] * n,
        folders=[part.folder.path for part in sharded.parts],
        key=key,
        is_critic=holds_critiques(sharded.parts[0].folder),
    )
    for part in sharded.parts:
        # A run was meant to cover its whole folder, even if it stopped. The paper's runs were not.
        for row in part.rows if part.folder.manifest else ():
            run.given[row] = True
        if key in part.folder.runs:
            _add_calls(run, key, part, sharded.duplicate_rows[part])
        for index in part.folder.instances.labels.get("empty_proof", ()):
            run.given[part.rows[index]] = True
            run.scores[part.rows[index]] = 0.0
    votes = [None if score is None else score >= study.pass_mark for score in run.scores]
    return replace(run, votes=votes)


def _add_calls(run: System, key: RunKey, part: StudyFolder, skipped: set[int]) -> None:
    calls, max_points = part.folder.runs[key], part.folder.instances.max_points
    columns = (calls.row_of, calls.score, calls.cost, calls.cost_basis, calls.first_attempt_failure)
    for index, score, cost, basis, failure in zip(*columns, strict=True):
        row = part.rows[index]
        if row in skipped:
            continue
        run.given[row] = True
        run.scores[row] = score and out_of_seven(score, max_points[index])
        run.calls[row] = 1
        run.costs[row] = cost or 0.0
        run.unpriced[row] = cost is None or basis == "partial"
        run.failed_first_attempt[row] = score is None or failure != ""
