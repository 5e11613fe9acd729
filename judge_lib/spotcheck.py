"""Draw proofs at random for a human to grade, so that `report --human` can give true pass rates."""

import argparse
import shlex
import sys
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from judge_lib import cli
from judge_lib.annotation.annotators import Given, as_they_count, given_so_far
from judge_lib.annotation.instructions import PageItem, annotation_page
from judge_lib.annotation.labels import SHEET, sheets_in, write_sheet
from judge_lib.annotation.record import (
    KEY_FILE,
    RECORD_FILE,
    ProofIdentity,
    SampledItem,
    SampleRecord,
    is_spot_check,
    read_record,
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
from judge_lib.reports.study.wording import name_list
from judge_lib.text import counted

PAGE = "proofs.html"


def main(argv: cli.Arguments = None) -> int:
    """Run the command, and return its exit status."""
    parser = cli.Parser(prog="python -m judge_lib.spotcheck", description=__doc__)
    add = parser.add_argument
    add("paths", nargs="+", type=Path, metavar="PATH", help="run folders or flat sheets")
    total = "how many proofs in all, shared evenly among solvers; a larger N later adds more"
    add("--n", type=cli.whole_number(MAX_ROWS), required=True, help=total)
    add("--seed", type=int, metavar="S", help="another seed gives another draw (default: 0)")
    folder = "the spot check's folder; one that holds a spot check already is extended"
    add("--out", type=Path, required=True, metavar="DIR", help=folder)
    return cli.run(parser, _spotcheck, argv)


def _spotcheck(args: argparse.Namespace) -> int:
    with up_to_date(args.paths) as paths:
        return _draw_from(paths, args)


def _draw_from(paths: Sequence[Path], args: argparse.Namespace) -> int:
    study = load_study(paths)
    if not study.ids:
        raise InputError(f"{args.paths[0]}: there are no proofs to draw from")
    proofs = proof_identities(study, paths)
    max_points = dict(zip(study.ids, study.max_points, strict=True))
    earlier = _earlier_draw(args.out, proofs, max_points, args.seed)
    # The sheets are read before anything is written, so that a bad one changes nothing.
    sheets, unreadable = sheets_in(args.out) if earlier.items else ([], [])
    given = given_so_far(as_they_count(sheets, earlier))

    draw = extended_sample(earlier, proofs, max_points, args.n)
    texts = _texts(paths, {item.name for item in draw.items.values()})
    draw = _on_their_own_scales(draw, earlier, texts)

    asked = {number: draw.items[live[0]] for number, live in draw.questions(proofs).items()}
    present = {number for number, item in draw.items.items() if item.name in proofs}
    items = [_item(n, drawn, texts, given.get(n, [])) for n, drawn in asked.items()]
    write_record(args.out, draw)
    write_sheet(args.out, draw, asked, retired=present - asked.keys())
    write_text(args.out / PAGE, annotation_page(draw.id, items))

    for fault in unreadable:
        cli.note(f"Passed over {fault}")
    _say_what_changed(earlier, draw, proofs)
    textless = sum(drawn.name not in texts for drawn in asked.values())
    blank = {item.number for item in items if not item.is_graded}
    _say_what_to_do(args, textless, unseen=len(blank & earlier.items.keys()))
    return cli.DONE


def _earlier_draw(
    folder: Path,
    proofs: Mapping[str, ProofIdentity],
    max_points: Mapping[str, float],
    seed: int | None,
) -> SampleRecord:
    if not is_spot_check(folder) and not (folder / SHEET).exists():
        return SampleRecord("", seed or 0, {}, {})
    draw = read_record(folder, proofs, max_points)
    if seed not in (None, draw.seed):
        raise InputError(
            f"{folder} was drawn with --seed {draw.seed}; leave --seed out to add to it, or use "
            "another --out"
        )
    return draw


def _texts(paths: Sequence[Path], names: Collection[str]) -> dict[str, Proof]:
    """Return those proofs as far as they are stored, each with its marking scheme if it has one."""
    texts: dict[str, Proof] = {}
    for path in paths:
        for name, proof in stored_proofs([path], names).items():
            if name not in texts or not texts[name].scheme:
                texts[name] = proof
    return texts


def _on_their_own_scales(
    draw: SampleRecord, earlier: SampleRecord, texts: Mapping[str, Proof]
) -> SampleRecord:
    """Give each new item its proof's own scale. The scores of `call` are all scaled to 7."""
    items = dict(draw.items)
    for number, item in draw.items.items():
        if number not in earlier.items and item.name in texts:
            items[number] = replace(item, max_points=texts[item.name].max_points)
    return replace(draw, items=items)


def _item(
    number: int, drawn: SampledItem, texts: Mapping[str, Proof], given: Sequence[Given]
) -> PageItem:
    proof = texts.get(drawn.name, Proof())
    return PageItem(
        number=number,
        problem=proof.problem,
        candidate=proof.candidate,
        reference=proof.reference,
        max_points=drawn.max_points,
        scheme=proof.scheme,
        guidelines=proof.guidelines,
        given=given,
    )


def _say_what_changed(
    earlier: SampleRecord, draw: SampleRecord, proofs: Mapping[str, ProofIdentity]
) -> None:
    kept = earlier.current_items(proofs)
    added = {number: item for number, item in draw.items.items() if number not in earlier.items}
    before = f", and kept the {len(kept):,} drawn before" if earlier.items else ""
    cli.say(f"Drew {len(added):,} of {counted(len(proofs), 'proof')}{before}.")
    old_number = {item.name: number for number, item in earlier.items.items()}
    renumbered = [
        f"item {old_number[item.name]} is now item {number}"
        for number, item in added.items()
        if item.name in old_number
    ]
    if renumbered:
        cli.say(f"An edited proof or problem is graded again: {name_list(renumbered)}.")
    questions = draw.questions(proofs)
    if (drawn := sum(map(len, questions.values()))) > len(questions):
        cli.say(
            f"The {drawn:,} drawn proofs have {counted(len(questions), 'different text')}, and "
            "the grader is asked about each once."
        )
    if absent := len({item.name for item in draw.items.values()} - proofs.keys()):
        cli.say(
            f"These paths lack {absent:,} of the proofs drawn before, so the page leaves them out. "
            "Their grades are kept."
        )
    sampled = {draw.frame[item.name].stratum for item in draw.items.values()}
    inside = {name for name, member in draw.frame.items() if member.stratum in sampled}
    if outside := len(proofs.keys() - inside):
        cli.say(f"No item stands for {outside:,} of the proofs yet. A larger --n draws from them.")


def _say_what_to_do(args: argparse.Namespace, textless: int, unseen: int) -> None:
    cli.say(f"Send the grader {args.out / PAGE}. They grade on the page, which saves {SHEET}.")
    cli.say(f"Keep {KEY_FILE} and {RECORD_FILE} from the annotator: they name the solvers.")
    if unseen:
        cli.say(
            f"{args.out} has no grade for {unseen:,} of the earlier items. If a grader's file has "
            "them,\nput it there and run this again, so that the page shows them as done."
        )
    if textless:
        cli.say(
            f"No text is stored for {counted(textless, 'item')}. Look up their ids in {KEY_FILE},\n"
            "and hand the grader those proofs under their item numbers alone."
        )
    words = shlex.join(map(str, [*args.paths, "--human", args.out]))
    cli.say(f"Put the saved file in {args.out}, or type the grades into {args.out / SHEET}.")
    cli.say(f"Then run: python -m judge_lib.report {words}")


if __name__ == "__main__":
    sys.exit(main())
