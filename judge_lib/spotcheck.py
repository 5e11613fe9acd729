"""Draw proofs at random for a human to grade, so that `report --human` can give true pass rates."""

import argparse
import shlex
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from judge_lib import cli
from judge_lib.cli.reading import up_to_date
from judge_lib.data.grades import DRAW, KEY, SHEET, Draw, Identity, read_draw, write_draw
from judge_lib.data.records import MAX_ROWS
from judge_lib.errors import InputError
from judge_lib.files import write_text
from judge_lib.reports.cases import proof_texts
from judge_lib.reports.grader_page import Item, grader_page
from judge_lib.reports.solvers import identities
from judge_lib.reports.study import load_study
from judge_lib.text import counted, digest

PAGE = "proofs.html"


def main(argv: cli.Arguments = None) -> int:
    """Run the command, and return its exit status."""
    parser = cli.Parser(prog="python -m judge_lib.spotcheck", description=__doc__)
    add = parser.add_argument
    add("paths", nargs="+", type=Path, metavar="PATH", help="run folders or flat sheets")
    total = "how many proofs in all, shared evenly among solvers; a larger N later adds more"
    add("--n", type=cli.whole_number(MAX_ROWS), required=True, help=total)
    add("--seed", type=int, metavar="S", help="another seed gives another draw (default: 0)")
    add("--out", type=Path, required=True, metavar="DIR", help="the folder for the grader's files")
    return cli.run(parser, _spotcheck, argv)


def extended(draw: Draw, n: int) -> Draw:
    """Return the draw with new items after its old ones, up to `n` in all."""
    shuffled = sorted(draw.proofs, key=lambda name: digest("draw", str(draw.seed), name))
    # Solvers take turns, so that any number of proofs is shared evenly among them.
    turn, taken = {}, Counter[str]()
    for name in shuffled:
        taken[draw.proofs[name][0]] += 1
        turn[name] = taken[draw.proofs[name][0]]
    old = set(draw.key.values())
    new = [name for name in sorted(shuffled, key=turn.__getitem__) if name not in old]
    # Shuffled again, since the order of turns would tell the grader which items share a solver.
    added = sorted(
        new[: max(n - len(old), 0)], key=lambda name: digest("item", str(draw.seed), name)
    )
    numbered = enumerate(added, max(map(int, draw.key), default=0) + 1)
    return draw._replace(key=draw.key | {str(item): name for item, name in numbered})


def _earlier_draw(folder: Path, proofs: Mapping[str, Identity], seed: int | None) -> Draw:
    if not any((folder / name).exists() for name in (KEY, SHEET)):
        return Draw(seed or 0, proofs, {})
    draw = read_draw(folder, proofs)
    if seed not in (None, draw.seed):
        raise InputError(
            f"{folder} was drawn with --seed {draw.seed}; leave --seed out to add to it, or use "
            "another --out"
        )
    if len(proofs) != len(draw.proofs) or not all(map(draw.covers, proofs, proofs.values())):
        raise InputError(
            f"{folder} was drawn from other proofs than these {len(proofs):,}, so adding to it "
            "would not give a random sample; use another --out"
        )
    return draw


def _spotcheck(args: argparse.Namespace) -> int:
    with up_to_date(args.paths) as paths:
        return _draw_from(paths, args)


def _draw_from(paths: Sequence[Path], args: argparse.Namespace) -> int:
    study = load_study(paths)
    if not study.ids:
        raise InputError(f"{args.paths[0]}: there are no proofs to draw from")
    earlier = _earlier_draw(args.out, identities(study), args.seed)
    draw = extended(earlier, args.n)
    texts = proof_texts(paths, set(draw.key.values()))
    maxima = dict(zip(study.ids, study.max_points, strict=True))
    items = []
    for number, name in draw.key.items():
        shown = (texts.get(name, {}).get(key, "") for key in ("problem", "candidate", "reference"))
        problem, candidate, reference = shown
        items.append(Item(int(number), problem, candidate, reference, maxima[name]))
    write_draw(args.out, draw)
    write_text(args.out / PAGE, grader_page(digest(str(draw.seed), *draw.proofs), items))

    kept = f", and kept the {len(earlier.key):,} drawn before" if earlier.key else ""
    cli.say(f"Drew {len(draw.key) - len(earlier.key):,} of {counted(len(maxima), 'proof')}{kept}.")
    cli.say(f"Give the grader {args.out / PAGE} to read and {args.out / SHEET} to fill in.")
    cli.say(f"Keep {KEY} and {DRAW} from the grader: they name the proofs and their solvers.")
    if textless := len(draw.key) - len(texts):
        cli.say(
            f"No text is stored for {counted(textless, 'item')}. Look up their ids in {KEY},\n"
            "and hand the grader those proofs under their item numbers alone."
        )
    words = shlex.join(map(str, [*args.paths, "--human", args.out]))
    cli.say(f"Then run: python -m judge_lib.report {words}")
    return cli.DONE


if __name__ == "__main__":
    sys.exit(main())
