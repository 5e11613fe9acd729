"""Sample proofs for people to grade, so that `report --human` can estimate human pass rates."""

import argparse
import shlex
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from judge_lib import cli
from judge_lib.annotation.annotators import latest_annotations
from judge_lib.annotation.labels import SHEET, sheets_in, write_sheet
from judge_lib.annotation.matching import matched_record
from judge_lib.annotation.page import PAGE, PageItem, annotation_page
from judge_lib.annotation.record import (
    KEY_FILE,
    ProofIdentity,
    SampledItem,
    SampleRecord,
    is_spot_check,
    write_record,
)
from judge_lib.annotation.sampling import extended_sample
from judge_lib.cli.reading import up_to_date
from judge_lib.data.proofs import Proof
from judge_lib.data.records import MAX_ROWS
from judge_lib.errors import InputError
from judge_lib.files import write_text
from judge_lib.reports.study.human import proof_identities
from judge_lib.reports.study.loading import load_study
from judge_lib.reports.study.stored import stored_proofs
from judge_lib.reports.study.systems import Study
from judge_lib.reports.study.wording import name_list
from judge_lib.text import counted


def main(argv: cli.Arguments = None) -> int:
    """Run the command, and return its exit status."""
    parser = cli.Parser(prog="python -m judge_lib.spotcheck", description=__doc__)
    add = parser.add_argument
    add("paths", nargs="+", type=Path, metavar="PATH", help="run folders or flat sheets")
    size = "the sample size, split evenly among solvers; a larger N later adds to the sample"
    add("--n", type=cli.whole_number(MAX_ROWS), required=True, help=size)
    add("--seed", type=int, metavar="S", help="the random seed (default: 0)")
    folder = "the spot check's folder; an existing spot check there is extended"
    add("--out", type=Path, required=True, metavar="DIR", help=folder)
    parser.add_column_option()
    return cli.run(parser, _spotcheck, argv)


def _spotcheck(args: argparse.Namespace) -> int:
    with up_to_date(args.paths) as paths:
        _write_spot_check(paths, args)
    return cli.DONE


def _write_spot_check(paths: Sequence[Path], args: argparse.Namespace) -> None:
    study = load_study(paths, columns=args.columns)
    if not study.ids:
        raise InputError(f"{args.paths[0]}: there are no proofs to sample")
    proofs = proof_identities(study, paths)
    max_points = dict(zip(study.ids, study.max_points, strict=True))
    earlier = _earlier_record(args.out, proofs, max_points, args.seed)
    # The sheets are read before anything is written, so that an error in one changes nothing.
    graded = _graded_items(args.out, earlier)

    record = extended_sample(earlier, proofs, max_points, args.n)
    texts = _stored_texts(study, paths, {item.name for item in record.items.values()})
    record = _with_original_scales(record, earlier, texts)

    questions = record.questions(proofs)
    shown = {number: record.items[numbers[0]] for number, numbers in questions.items()}
    present = {number for number, item in record.items.items() if item.name in proofs}
    items = [_page_item(number, item, texts, number in graded) for number, item in shown.items()]
    write_record(args.out, record)
    write_sheet(args.out, record, shown, retired=present - shown.keys())
    write_text(args.out / PAGE, annotation_page(record.id, items))

    for line in _summary(earlier, record, proofs, graded):
        cli.say(line)
    if textless := sum(item.name not in texts for item in shown.values()):
        cli.say(
            f"No text is stored for {counted(textless, 'item')}: find their ids in {KEY_FILE}, and "
            "send those proofs by item number."
        )
    cli.say()
    cli.say(f"Send annotators only {args.out / PAGE}, and put the files it saves in {args.out}.")
    cli.say(f"Next: {_report_command(args)}")


def _report_command(args: argparse.Namespace) -> str:
    words = ["python", "-m", "judge_lib.report", *map(str, args.paths)]
    for name, path in args.columns.items():
        words += ["--column", f"{name}={path}"]
    return shlex.join([*words, "--human", str(args.out)])


def _earlier_record(
    folder: Path,
    proofs: Mapping[str, ProofIdentity],
    max_points: Mapping[str, float],
    seed: int | None,
) -> SampleRecord:
    """Return the record that is in the folder, or an empty one for a new spot check."""
    if not is_spot_check(folder) and not (folder / SHEET).exists():
        return SampleRecord("", seed or 0, {}, {})
    record = matched_record(folder, proofs, max_points)
    if seed not in (None, record.seed):
        raise InputError(
            f"{folder} was sampled with --seed {record.seed}; leave --seed out to add to it, or "
            "use another --out"
        )
    return record


def _graded_items(folder: Path, record: SampleRecord) -> set[int]:
    """Return the numbers of the items that have a grade in the folder's sheets."""
    if not record.items:
        return set()
    sheets, unreadable = sheets_in(folder)
    annotations = latest_annotations(sheets, record)
    for error in [*unreadable, *annotations.errors]:
        cli.note(f"Skipped {error}")
    return {label.item for label in annotations.labels}


def _stored_texts(study: Study, paths: Sequence[Path], ids: Collection[str]) -> dict[str, Proof]:
    """Return the stored proofs with these ids, preferring a version that has a marking scheme."""
    texts: dict[str, Proof] = {}
    for path in paths:
        stored_ids = {*ids, *study.renamed_ids.get(path, ())}
        for stored_id, proof in stored_proofs([path], stored_ids).items():
            name = study.proof_id(path, stored_id)
            if name not in texts or not texts[name].scheme:
                texts[name] = proof
    return texts


def _with_original_scales(
    record: SampleRecord, earlier: SampleRecord, texts: Mapping[str, Proof]
) -> SampleRecord:
    """Return the record with each new item on its proof's own scale, which `call` rescales to 7."""
    items = dict(record.items)
    for number, item in record.items.items():
        if number not in earlier.items and item.name in texts:
            items[number] = replace(item, max_points=texts[item.name].max_points)
    return replace(record, items=items)


def _page_item(
    number: int, item: SampledItem, texts: Mapping[str, Proof], has_grade: bool
) -> PageItem:
    proof = texts.get(item.name, Proof())
    return PageItem(
        number=number,
        problem=proof.problem,
        candidate=proof.candidate,
        reference=proof.reference,
        max_points=item.max_points,
        scheme=proof.scheme,
        guidelines=proof.guidelines,
        has_grade=has_grade,
    )


def _summary(
    earlier: SampleRecord,
    record: SampleRecord,
    proofs: Mapping[str, ProofIdentity],
    graded: set[int],
) -> Iterator[str]:
    """Yield one line on the sample, and one more for each thing that may surprise the user."""
    questions = record.questions(proofs)
    size = sum(map(len, questions.values()))
    added = {number: item for number, item in record.items.items() if number not in earlier.items}
    ungraded = questions.keys() - graded
    growth = f", {len(added):,} of them new" if earlier.items else ""
    to_grade = counted(len(ungraded), "item")
    yield f"Sampled {size:,} of {counted(len(proofs), 'proof')}{growth}: {to_grade} to grade."

    if size > len(questions):
        yield f"The sample has {counted(len(questions), 'distinct text')}, and each is graded once."
    if unreturned := len(ungraded - added.keys()):
        yield (
            f"No grade was found for {counted(unreturned, 'earlier item')}. If an annotator's file "
            "has one, add the file and rerun."
        )
    old_number = {item.name: number for number, item in earlier.items.items()}
    renumbered = [
        f"item {old_number[item.name]} is now item {number}"
        for number, item in added.items()
        if item.name in old_number
    ]
    if renumbered:
        yield f"An edited proof or problem must be graded again: {name_list(renumbered)}."
    if absent := len({item.name for item in record.items.values()} - proofs.keys()):
        yield (
            f"These paths lack {absent:,} of the proofs sampled before. The page omits them, and "
            "their grades are kept."
        )
    sampled_strata = {record.frame[item.name].stratum for item in record.items.values()}
    covered = {name for name, entry in record.frame.items() if entry.stratum in sampled_strata}
    if uncovered := len(proofs.keys() - covered):
        yield f"The sample does not cover {uncovered:,} of the proofs yet; a larger --n would."


if __name__ == "__main__":
    sys.exit(main())
