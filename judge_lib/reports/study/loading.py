"""Reading score folders and flat sheets as one study, in which every system has its own name."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from judge_lib import scores
from judge_lib.data.sheets import read_sheet
from judge_lib.errors import InputError
from judge_lib.files import bundled
from judge_lib.presets import CHEAP, PANELS, PRESETS
from judge_lib.reports.study.joining import StudyFolder, join_proofs
from judge_lib.reports.study.shards import ShardGroup, join_shards, missing_shard_notes, system_of
from judge_lib.reports.study.systems import Study, System, grouped, panel
from judge_lib.reports.study.wording import name_list
from judge_lib.scores import JudgeEntry, ScoreFolder
from judge_lib.stats.consensus import PASS_MARK, majority_threshold

_USUAL_COLUMNS = {
    *scores.INSTANCE_COLUMNS,
    *scores.OPTIONAL_COLUMNS,
    *("problem", "step", "candidate", "candidate_chars"),
}


def load_study(
    paths: Sequence[Path],
    by: str | None = None,
    pass_mark: float = PASS_MARK,
    sample: str = "all",
    originals: Mapping[Path, Path] | None = None,
    columns: Mapping[str, str] | None = None,
) -> Study:
    """Read score folders and flat sheets. In a sheet, the column `by` is a label, not a judge.

    The path `scores` means the paper's folder, unless there is something of that name here.
    `originals` maps each temporary copy among the paths to the path that the user gave.
    `columns` are those of `--column`, and apply to sheets.
    """
    distinct = {path.resolve(): path for path in map(_located, paths)}.values()
    name_counts = Counter(path.name for path in distinct)
    folders = []
    for path in distinct:
        if path.is_dir():
            folders.append(scores.read_folder(path))
        else:
            name = path.name if name_counts[path.name] == 1 else path.as_posix()
            folders.append(read_sheet(path, by, name, columns))
    return study_of(folders, pass_mark, sample, originals)


def _located(path: Path) -> Path:
    return bundled("scores") if path == Path("scores") and not path.exists() else path


def study_of(
    folders: Sequence[ScoreFolder],
    pass_mark: float = PASS_MARK,
    sample: str = "all",
    originals: Mapping[Path, Path] | None = None,
) -> Study:
    """Make one study of folders that have been read."""
    study, sources = join_proofs(folders, originals or {})
    study = replace(study, pass_mark=pass_mark)
    systems, labels, biased = [], [], []
    notes = list(study.notes)
    groups = join_shards(sources)
    for group in groups:
        notes += missing_shard_notes(group)
        if system := system_of(group, study):
            systems.append(system)
            labels.append(group.label)
        else:
            suffix = f" ({group.label})" if len(folders) > 1 else ""
            biased.append(_name_with_effort(group, groups) + suffix)
    if biased:
        notes.append(
            "Not shown alone, since early stopping (at pass mark 6) skipped some of their votes: "
            f"{', '.join(biased)}. `call --every-vote` collects the rest."
        )
    for source in sources:
        notes += _reading_notes(source)
    study = replace(study, systems=systems, notes=list(dict.fromkeys(notes)))
    if sample != "all":
        study = study.subset(_rows_in_sample(study, sample))
    labelled = zip(study.systems, labels, strict=True)
    in_sample = [
        (_without_empty_repeats(system), label) for system, label in labelled if any(system.given)
    ]
    return replace(study, systems=_with_unique_names(study, in_sample))


def _name_with_effort(group: ShardGroup, groups: Sequence[ShardGroup]) -> str:
    """Return a judge's name, and its effort too if it ran at several."""
    entry = group.entry
    judges = [each.entry for each in groups if isinstance(each.entry, JudgeEntry)]
    efforts = {judge.reasoning for judge in judges if judge.name == entry.name}
    if isinstance(entry, JudgeEntry) and len(efforts) > 1:
        return f"{entry.name}@{entry.reasoning}"
    return entry.name


def _without_empty_repeats(system: System) -> System:
    """Drop the repeats that were made only on other proofs than the study's."""
    return replace(system, repeats=[run for run in system.repeats if any(run.given)])


def _reading_notes(source: StudyFolder) -> Iterator[str]:
    """Yield a warning for each guess that was made in reading a sheet."""
    folder, proofs = source.folder, source.folder.instances
    if not folder.path.is_file():
        return
    if set(proofs.human) | set(proofs.verdict) == {None}:
        judges = ", ".join(key.judge for key in folder.runs)
        yield (
            f"These columns are read as judges: {judges}. If one holds people's grades, name it "
            "human_score."
        )
    if labels := sorted(proofs.labels.keys() - _USUAL_COLUMNS):
        yield f"These columns are read as labels, not as judges: {', '.join(labels)}."
    if rows := _rows_without_a_score(folder):
        which = name_list([f"row {row}" for row in rows])
        yield (
            f"{source.display_path.name} has no score or grade at all on {which}. Such a row "
            "counts as an undecided proof: if it holds a note or units, remove it."
        )


def _rows_without_a_score(sheet: ScoreFolder) -> list[int]:
    """Return the rows with no score and no human grade, numbered as in a spreadsheet."""
    first, *others = sheet.runs.values()
    blank = [index for index, score in enumerate(first.score) if score is None]
    columns: list[Sequence[object]] = [sheet.instances.human, sheet.instances.verdict]
    columns += [run.score for run in others]
    for cells in columns:
        blank = [index for index in blank if cells[index] is None]
    return [first.row_of[index] for index in blank]


def _rows_in_sample(study: Study, sample: str) -> list[int]:
    in_benchmark = scores.benchmark_samples()
    rows = []
    for row, (name, own) in enumerate(zip(study.ids, study.label("sample"), strict=True)):
        if (own or in_benchmark.get(name)) == sample:
            rows.append(row)
    if not rows:
        raise InputError(f"no instance is in the sample {sample!r}; leave --sample out to use all")
    return rows


def _with_unique_names(study: Study, labelled: Sequence[tuple[System, str]]) -> list[System]:
    """Add to each name the reasoning, then the label, then the path, until it is unique."""
    in_folder = Counter((system.name, system.folders[0]) for system, _ in labelled)
    everywhere = Counter(system.name for system, _ in labelled)
    renamed = []
    for system, label in labelled:
        name, siblings = system.name, in_folder[system.name, system.folders[0]]
        if siblings > 1:
            name += f"@{system.key.reasoning if system.key else 'panel'}"
        if everywhere[system.name] > siblings:
            name += f" ({label})"
        renamed.append(replace(system, name=name))
    taken = Counter(system.name for system in renamed)
    for index, system in enumerate(renamed):
        if taken[system.name] > 1:
            name = f"{system.name} in {study.display_path(system.folders[0])}"
            renamed[index] = replace(system, name=name)
    return renamed


def is_paper_folder(folder: Path) -> bool:
    """Tell whether a folder holds the paper's scores, which alone come with published.csv."""
    return (folder / "published.csv").is_file()


def own_systems(study: Study) -> list[System]:
    """Return the user's systems: those that were not read from the paper's scores."""
    return [system for system in study.systems if not is_paper_folder(system.folders[0])]


def with_paper_panels(study: Study) -> Study:
    """Simulate the paper's panels in each folder that holds their members but did not run them."""
    simulated: list[System] = []
    for of_one_folder in grouped(study.systems, lambda system: system.folders[0]).values():
        simulated += _paper_panels(of_one_folder)
    taken = Counter(system.base_name for system in (*study.systems, *simulated))
    for index, system in enumerate(simulated):
        if taken[system.name] > 1:
            folder = system.folders[0]
            origin = "scores" if is_paper_folder(folder) else study.display_path(folder)
            simulated[index] = replace(system, name=f"{system.name} ({origin})")
    return replace(study, systems=[*study.systems, *simulated])


def _paper_panels(of_one_folder: Sequence[System]) -> Iterator[System]:
    judge_named: dict[str, System] = {}
    for system in of_one_folder:
        if system.key is None or system.is_critic:
            continue
        judge = system.key.judge
        at_paper_effort = judge in CHEAP and system.key.reasoning == PRESETS[judge].effort
        if at_paper_effort or judge not in judge_named:
            judge_named[judge] = system
    present = {system.base_name for system in of_one_folder}
    for name, (members, rule) in PANELS.items():
        if name not in present and set(members) <= judge_named.keys():
            needed = len(members) if rule == "all" else majority_threshold(len(members))
            yield panel(name, [judge_named[member] for member in members], needed)
