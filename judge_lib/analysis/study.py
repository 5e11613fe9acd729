"""Reading score folders together: shards are joined, and everything else is told apart."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from judge_lib.analysis.systems import System, Truth, at_least, combine, from_run
from judge_lib.data.samples import benchmark_samples
from judge_lib.data.scores import DEFAULT_MAX_POINTS, Instances, RunKey, ScoreFolder, out_of_seven
from judge_lib.data.values import shown
from judge_lib.errors import InputError
from judge_lib.stats.consensus import PASS_MARK
from judge_lib.text import digest

HUMANS = "the humans"


@dataclass
class Entry:
    """A judge with its repeats, or a panel, and the folders that it came from."""

    name: str
    reasoning: str
    fingerprint: str  # empty where the settings are not known
    label: str
    folders: list[Path]
    rows: frozenset[int]  # the instances of those folders
    runs: dict[str, System]  # the first stands for the entry
    biased_runs: set[str]  # early stopping left only a selected part of them
    keys: Sequence[RunKey]  # where its replies are in those folders

    @property
    def system(self) -> System:
        return next(iter(self.runs.values()))


@dataclass(frozen=True)
class Study:
    truth: Truth
    entries: list[Entry]
    biased: list[str]

    @property
    def systems(self) -> list[System]:
        return [entry.system for entry in self.entries]

    @property
    def points_like_verdicts(self) -> list[str]:
        """The graders whose scores are all 0 or 1, with a 1 among them, and so can never pass."""
        scores = {HUMANS: self.truth.points} | {s.name: s.scores for s in self.systems}
        doubtful = [name for name, own in scores.items() if {1} <= set(own.values()) <= {0, 1}]
        return doubtful if self.truth.pass_mark > 1 else []


def study_of(
    folders: Sequence[ScoreFolder], pass_mark: float = PASS_MARK, sample: str = "all"
) -> Study:
    instances, placements = _merge_instances(folders)
    truth = Truth(instances, pass_mark)
    wanted = None if sample == "all" else _rows_in_sample(truth, sample)
    entries: list[Entry] = []
    for folder, place in zip(folders, placements, strict=True):
        for entry in _entries(folder, place, truth):
            _add(entries, entry)
    # Only now, with the shards joined: a member may happen to have been asked on all of one shard.
    biased = [entry for entry in entries if entry.biased_runs >= entry.runs.keys()]
    for entry in entries:
        fair = {run: system for run, system in entry.runs.items() if run not in entry.biased_runs}
        runs = {run: s if wanted is None else s.on(wanted) for run, s in fair.items()}
        entry.runs = {run: system for run, system in runs.items() if system.calls}
    entries = [entry for entry in entries if entry.runs]
    ranked = {entry.name for entry in entries}
    unranked = [
        f"{e.name} ({e.label})" if e.name in ranked else e.name for e in biased if e.biased_runs
    ]
    _tell_apart(entries)
    return Study(truth, entries, list(dict.fromkeys(unranked)))


def _rows_in_sample(truth: Truth, sample: str) -> set[int]:
    stated, by_id = truth.labels.get("sample", {}), benchmark_samples()
    rows = {row for row, name in enumerate(truth.ids) if stated.get(row, by_id.get(name)) == sample}
    if not rows:
        raise InputError(f"no instance is in the sample {sample!r}; leave --sample out to use all")
    return rows


def _label(instances: Instances, column: str, row: int) -> str | None:
    return instances.labels.get(column, {}).get(row)


def _merge_instances(folders: Sequence[ScoreFolder]) -> tuple[Instances, list[Sequence[int]]]:
    """All the folders' instances, and where each folder's stand among them."""
    if len(folders) == 1:
        return folders[0].instances, [list(folders[0].instances.position.values())]
    merged, placements = Instances(), list[Sequence[int]]()
    for folder in folders:
        own, place = folder.instances, []
        for name, row in own.position.items():
            index = merged.position.setdefault(name, len(merged.position))
            if index == len(merged.human):
                merged.human.append(None)
                merged.verdict.append(None)
                merged.max_points.append(DEFAULT_MAX_POINTS)
            place.append(index)
            score = own.human[row]
            score = None if score is None else out_of_seven(score, own.max_points[row])
            for what, old, new in (
                ("proof", _label(merged, "proof_hash", index), _label(own, "proof_hash", row)),
                ("solver", _label(merged, "solver", index), _label(own, "solver", row)),
                ("human score", merged.human[index], score),
                ("human verdict", merged.verdict[index], own.verdict[row]),
            ):
                if old is not None and new is not None and old != new:
                    other = next(f.path for f in folders if name in f.instances.position)
                    raise InputError(
                        f"the id {shown(name)} has one {what} in {other} and another in "
                        f"{folder.path}; report them apart, or give different proofs their own ids"
                    )
            if score is not None:
                merged.human[index] = score
            if own.verdict[row] is not None:
                merged.verdict[index] = own.verdict[row]
        for column, cells in own.labels.items():
            placed = {place[row]: cell for row, cell in cells.items()}
            merged.labels[column] = placed | merged.labels.get(column, {})
        placements.append(place)
    return merged, placements


def _entries(folder: ScoreFolder, place: Sequence[int], truth: Truth) -> Iterator[Entry]:
    manifest = folder.manifest
    label = (manifest and manifest.label) or folder.path.resolve().name
    rows = frozenset(place)
    described = {(j.name, j.reasoning): j for j in manifest.judges} if manifest else {}
    empty = [place[row] for row in folder.instances.labels.get("empty_proof", {})]
    systems = {
        key: from_run(key.judge, run, folder.instances, truth.pass_mark, place, empty)
        for key, run in folder.runs.items()
    }
    by_judge: dict[tuple[str, str], list[RunKey]] = {judge: [] for judge in described}
    for key in sorted(systems, key=lambda key: (key.run != "orig", len(key.run), key.run)):
        by_judge.setdefault(key[:2], []).append(key)
    for (name, reasoning), keys in by_judge.items():
        judge = described.get((name, reasoning))
        runs = {key.run: systems[key] for key in keys}
        conditional = judge.conditional_runs if judge else []
        partial = {
            run for run in conditional if run not in runs or len(runs[run].calls) < len(place)
        }
        fingerprint = judge.fingerprint if judge else ""
        yield Entry(
            name, reasoning, fingerprint, label, [folder.path], rows, runs, partial, keys[:1]
        )
    if manifest and (panel := manifest.panel):
        order = [RunKey(*key) for key in panel.order]
        unasked = System("", dict.fromkeys(empty, 0), dict.fromkeys(empty, False), {}, {}, {})
        members = [systems.get(key, unasked.named(key.judge)) for key in order]
        prints = [described[key[:2]].fingerprint for key in order if key[:2] in described]
        fingerprint = digest(str(panel.needed), *prints) if prints else ""
        system = combine(panel.name, members, at_least(panel.needed), place)
        # It stopped by the usual pass mark. At another, which proofs it can decide is selective.
        moved = panel.stopped_early and truth.pass_mark != PASS_MARK
        partial = {"orig"} if moved and len(system.decisions) < len(place) else set()
        yield Entry(
            panel.name,
            "",
            fingerprint,
            label,
            [folder.path],
            rows,
            {"orig": system},
            partial,
            order,
        )


def _add(entries: list[Entry], new: Entry) -> None:
    """Join `new` to the entry that it is a shard of, if there is one."""
    for old in sorted(entries, key=lambda entry: entry.label != new.label):
        if new.fingerprint and old.fingerprint == new.fingerprint and old.rows.isdisjoint(new.rows):
            for run, system in new.runs.items():
                old.runs[run] = old.runs[run].joined(system) if run in old.runs else system
            old.folders += new.folders
            old.rows |= new.rows
            old.biased_runs |= new.biased_runs
            return
    entries.append(new)


def _tell_apart(entries: list[Entry]) -> None:
    """Add the reasoning, then the label, then the path, until every name is its own."""
    in_folder = Counter((entry.name, entry.folders[0]) for entry in entries)
    everywhere = Counter(entry.name for entry in entries)
    for entry in entries:
        siblings = in_folder[entry.name, entry.folders[0]]
        elsewhere = everywhere[entry.name] > siblings
        entry.name += f"@{entry.reasoning or 'panel'}" if siblings > 1 else ""
        entry.name += f" ({entry.label})" if elsewhere else ""
    names = Counter(entry.name for entry in entries)
    for entry in entries:
        entry.name += f" in {entry.folders[0]}" if names[entry.name] > 1 else ""
        entry.runs = {run: system.named(entry.name) for run, system in entry.runs.items()}
