"""Decides which folders hold parts of the same judge or panel, and merges them into one system.

Folders with equal settings are merged if they share no proof (shards), or if `Grader` wrote them
(the ranks of a distributed training run). Any other folder holds a system of its own.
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
from judge_lib.stats.consensus import PASS_MARK, vote_of

_LOOPBACK = re.compile(r"^https?://(localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1?\])(:\d+)?(?=/|$)")
_SHARD_IN_NAME = re.compile(r"_shard-(\d+)-of-(\d+)$")
_MAX_MISSING_NAMED = 10


@dataclass(eq=False)
class ShardGroup:
    """The folders that hold one judge or panel."""

    entry: JudgeEntry | PanelEntry
    settings: str  # as JSON, or "" if the folder does not record them
    sources: list[StudyFolder] = field(default_factory=list)
    rows: set[int] = field(default_factory=set)

    @property
    def label(self) -> str:
        """The label of its first folder."""
        return self.sources[0].label

    def can_include(self, source: StudyFolder) -> bool:
        """Tell whether a folder with the same settings belongs to this system."""
        are_ranks = source.is_from_grader and self.sources[0].is_from_grader
        return are_ranks or self.rows.isdisjoint(source.rows)

    @cached_property
    def duplicate_rows(self) -> dict[StudyFolder, set[int]]:
        """For each folder, the rows to skip so that a proof in several folders counts once.

        The proof counts in the first folder by path that scored it, or else in the first of all.
        """
        duplicates: dict[StudyFolder, set[int]] = {source: set() for source in self.sources}
        if sum(len(source.rows) for source in self.sources) == len(self.rows):
            return duplicates
        by_path = sorted(self.sources, key=lambda source: source.display_path)
        home: dict[int, StudyFolder] = {}
        for source in by_path:
            for row in _scored_rows(source):
                home.setdefault(row, source)
        for source in by_path:
            for row in source.rows:
                if home.setdefault(row, source) is not source:
                    duplicates[source].add(row)
        return duplicates


def _scored_rows(source: StudyFolder) -> Iterator[int]:
    for run in source.folder.runs.values():
        for index, score in zip(run.row_of, run.score, strict=True):
            if score is not None:
                yield source.rows[index]


def join_shards(sources: Sequence[StudyFolder]) -> list[ShardGroup]:
    """Group the folders by system. A folder that fits several groups joins one with its label."""
    groups: list[ShardGroup] = []
    for source in sources:
        for entry, settings in _entries(source.folder):
            same_settings = [group for group in groups if settings and group.settings == settings]
            fitting = [group for group in same_settings if group.can_include(source)]
            if fitting:
                chosen = min(fitting, key=lambda group: group.label != source.label)
            else:
                chosen = ShardGroup(entry, settings)
                groups.append(chosen)
            chosen.sources.append(source)
            chosen.rows.update(source.rows)
    return groups


def _entries(folder: ScoreFolder) -> Iterator[tuple[JudgeEntry | PanelEntry, str]]:
    """Yield a folder's judges and panel, each with its settings as text, if those are known."""
    manifest = folder.manifest
    settings = {}
    for judge in manifest.judges if manifest else ():
        # Each shard's local server may have its own port. Format 1 stored the whole address.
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


def missing_shard_notes(group: ShardGroup) -> Iterator[str]:
    """Yield a warning that names the shards of a run that were not given."""
    present_of: dict[int, set[int]] = {}
    for source in group.sources:
        if shard := _shard_of(source):
            index, count = shard
            present_of.setdefault(count, set()).add(index)
    for count, present in present_of.items():
        absent = (f"{index}/{count}" for index in range(1, count + 1) if index not in present)
        if names := ", ".join(islice(absent, _MAX_MISSING_NAMED)):
            more = " and more" if count - len(present) > _MAX_MISSING_NAMED else ""
            run = group.label
            yield f"Missing from the run {run}: shard {names}{more}. Those proofs are left out."


def _shard_of(source: StudyFolder) -> tuple[int, int] | None:
    manifest = source.folder.manifest
    if not manifest:
        return None
    # A run.json of format 1 does not name its shard, but the folder's usual name does.
    in_name = _SHARD_IN_NAME.search(source.display_path.resolve().name)
    return manifest.shard or ((int(in_name[1]), int(in_name[2])) if in_name else None)


def system_of(group: ShardGroup, study: Study) -> System | None:
    """Return a judge or a panel as it ran, or None if early stopping left it a biased sample."""
    if isinstance(group.entry, PanelEntry):
        return _panel(group.entry, group, study)
    return _judge(group.entry, group, study)


def _judge(entry: JudgeEntry, group: ShardGroup, study: Study) -> System | None:
    """Return a judge with its repeats. Runs that early stopping left incomplete are dropped."""
    judge = (entry.name, entry.reasoning)
    names, conditional = set[str](), set[str]()
    for folder in (source.folder for source in group.sources):
        names.update(key.run for key in folder.runs if (key.judge, key.reasoning) == judge)
        for other in folder.manifest.judges if folder.manifest else ():
            if (other.name, other.reasoning) == judge:
                conditional.update(other.conditional_runs)
    runs = []
    for name in sorted(names or {"orig"}, key=lambda name: (name != "orig", len(name), name)):
        run = _run(RunKey(*judge, name), group, study)
        if name not in conditional or _was_always_asked(run):
            runs.append(run)
    return replace(runs[0], repeats=runs[1:], model=_model_of(entry)) if runs else None


def _model_of(entry: JudgeEntry) -> str:
    """Return the model that run.json records, or else the part of the name before "prompt"."""
    return str(entry.settings.get("model") or entry.name.lower().partition("prompt")[0] or "model")


def _was_always_asked(run: System) -> bool:
    proofs = zip(run.given, run.calls, run.votes, strict=True)
    return all(calls or vote is not None for given, calls, vote in proofs if given)


def _panel(entry: PanelEntry, group: ShardGroup, study: Study) -> System | None:
    """Return a panel, or None if this pass mark needs votes that early stopping skipped."""
    members = [_run(key, group, study) for key in entry.order]
    system = panel(entry.name, members, entry.needed, simulated=False)
    decided = len(system.votes) - system.votes.count(None)
    stopped_at_another_mark = entry.stopped_early and study.pass_mark != PASS_MARK
    return None if stopped_at_another_mark and decided < sum(system.given) else system


def _run(key: RunKey, group: ShardGroup, study: Study) -> System:
    n = len(study.ids)
    manifest = group.sources[0].folder.manifest
    run = System(
        key.judge,
        given=[False] * n,
        votes=[],
        scores=[None] * n,
        calls=[0] * n,
        costs=[0.0] * n,
        unpriced=[0] * n,
        failed_first_attempt=[False] * n,
        folders=[source.folder.path for source in group.sources],
        key=key,
        base_name=key.judge,
        task=manifest.task if manifest else "",
    )
    for source in group.sources:
        # A folder with a run.json lists the proofs to grade, so one without a call is undecided.
        for row in source.rows if source.folder.manifest else ():
            run.given[row] = True
        if key in source.folder.runs:
            _add_calls(run, key, source, group.duplicate_rows[source])
        for index in source.folder.instances.labels.get("empty_proof", ()):
            run.given[source.rows[index]] = True
            run.scores[source.rows[index]] = 0.0
    votes = [vote_of(score, study.pass_mark) for score in run.scores]
    return replace(run, votes=votes)


def _add_calls(run: System, key: RunKey, source: StudyFolder, skipped: set[int]) -> None:
    calls, max_points = source.folder.runs[key], source.folder.instances.max_points
    columns = (calls.row_of, calls.score, calls.cost, calls.cost_basis, calls.first_attempt_failure)
    for index, score, cost, basis, failure in zip(*columns, strict=True):
        row = source.rows[index]
        if row in skipped:
            continue
        run.given[row] = True
        run.scores[row] = score and out_of_seven(score, max_points[index])
        run.calls[row] = 1
        run.costs[row] = cost or 0.0
        run.unpriced[row] = cost is None or basis == "partial"
        run.failed_first_attempt[row] = score is None or failure != ""
