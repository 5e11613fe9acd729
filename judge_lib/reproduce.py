"""Reproduce and audit the tables and figures of arXiv:2608.00004 from its per-instance scores."""

import argparse
import sys
from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path

from judge_lib import cli
from judge_lib.errors import InputError
from judge_lib.files import bundled, write_text
from judge_lib.paper.figures import FIGURES, make_figure
from judge_lib.paper.published import PublishedValue, mismatches, read_published
from judge_lib.paper.samples import PaperSamples, missing_runs, read_samples
from judge_lib.paper.tables import T1, TABLE_NUMBERS, TABLES
from judge_lib.render.table import as_text, paragraph
from judge_lib.scores import read_folder

# The audit, the explanations and the drawing code are imported in the functions that use them, so
# that `--table 1` loads only what an auditor of Table 1 has to read.

# Tables 1 to 4 can be asked for by their numbers, or by the names of their files.
_NUMBERED = {str(number): number for number in TABLES} | TABLE_NUMBERS


def main(argv: cli.Arguments = None, home: Path = Path()) -> int:
    """Run the command. `tables/` and `figures_ascii/` are in `home`, unless `--out` is given."""
    parser = cli.Parser(prog="reproduce.py", description=__doc__)
    add = parser.add_mutually_exclusive_group(required=True).add_argument
    add("--all", action="store_true", help="write every table and figure")
    add("--table", metavar="NAME", help="print a table, by its number or the name of its file")
    add("--figure", type=int, choices=FIGURES, help="print one figure")
    add("--check", action="store_true", help="fail if a value is not reproduced or a file is stale")
    explain = "trace a cell (TABLE SYSTEM [COLUMN]) or a claim (claims NUMBER) to its sources"
    add("--explain", nargs="+", metavar="WORD", help=explain)
    parser.add_argument("--scores", type=Path, metavar="DIR", help="another score folder")
    parser.add_argument("--out", type=Path, metavar="DIR", help="holds tables/ and figures_ascii/")
    return cli.run(parser, partial(_reproduce, home=home), argv)


def _reproduce(args: argparse.Namespace, home: Path) -> int:
    scores = args.scores or bundled("scores")
    out = args.out or home
    samples = read_samples(read_folder(scores))

    if args.all:
        _write_all(samples, read_published(scores), out)
        return _exit_status(samples, TABLES)
    if args.check:
        passed = _check(samples, read_published(scores), out)
        status = _exit_status(samples, TABLES)
        return status if passed else cli.INCOMPLETE
    if args.figure:
        return _print_figure(samples, args.figure)
    if args.explain:
        return _explain(samples, read_published(scores), args.explain)
    return _print_table(samples, Path(args.table).stem)


def _exit_status(samples: PaperSamples, numbers: Collection[int]) -> int:
    """Return the exit status, after naming any runs that those tables need and the folder lacks."""
    missing = missing_runs(samples, numbers)
    if missing:
        cli.note(f"Incomplete: made without {'; '.join(missing)}.")
        return cli.INCOMPLETE
    return cli.DONE


def _write_all(samples: PaperSamples, published: Sequence[PublishedValue], out: Path) -> None:
    from judge_lib.paper.audit import output
    from judge_lib.paper.audit.claims.table import verdict_counts

    outputs = output.make_outputs(samples)
    files = output.file_contents(outputs)
    for name, content in files.items():
        write_text(out / name, [content])

    missed = mismatches(published, outputs.numbered)
    advice = " --check lists the rest." if missed else ""
    cli.say(as_text(outputs.tables[T1]))
    index = (out / "tables/README.md").as_posix()
    cli.say(f"Wrote {len(files)} files, including Tables 1 to 4. Start at {index}.")
    cli.say(paragraph(verdict_counts(outputs.tables["claims"].rows)))
    cli.say(_reproduced_count(published, missed) + advice)
    if others := output.unexpected_files(files, out):
        cli.note(f"Not made from these scores, and left as they were: {', '.join(others)}")


def _check(samples: PaperSamples, published: Sequence[PublishedValue], out: Path) -> bool:
    """Return whether every published value is reproduced and every file under `out` is current."""
    from judge_lib.paper.audit import output

    outputs = output.make_outputs(samples)
    files = output.file_contents(outputs)
    missed = mismatches(published, outputs.numbered)
    unexpected = output.unexpected_files(files, out)
    outdated = [f"{name}: not made from these scores" for name in unexpected]
    outdated += output.stale_files(files, out)

    # The mismatches come last, because a long list of files would push them off the screen.
    for line in (*outdated, *missed):
        cli.say(line)
    cli.say(_reproduced_count(published, missed))
    if outdated:
        cli.say(f"{len(outdated)} files are out of date; --all writes them.")
    else:
        cli.say(f"All {len(files)} files are current.")
    return not missed and not outdated


def _reproduced_count(published: Sequence[PublishedValue], missed: Sequence[str]) -> str:
    return f"Reproduced {len(published) - len(missed)} of {len(published)} published figures."


def _print_figure(samples: PaperSamples, number: int) -> int:
    from judge_lib.render.ascii import as_ascii

    needed = FIGURES[number].tables
    tables = {source: TABLES[source](samples) for source in needed}
    figure = make_figure(tables, number)
    cli.say(as_ascii(figure).rstrip() if figure else "These scores give nothing to draw.")
    return _exit_status(samples, needed)


def _print_table(samples: PaperSamples, name: str) -> int:
    if number := _NUMBERED.get(name):
        cli.say(as_text(TABLES[number](samples)).rstrip())
        return _exit_status(samples, [number])

    from judge_lib.paper.audit.output import make_outputs

    tables = {table.name: table for table in make_outputs(samples).tables.values()}
    if name not in tables:
        raise InputError(f"there is no table {name!r}; choose 1 to 4, or {', '.join(tables)}")
    cli.say(as_text(tables[name]).rstrip())
    return _exit_status(samples, TABLES)


def _explain(
    samples: PaperSamples, published: Sequence[PublishedValue], words: Sequence[str]
) -> int:
    from judge_lib.paper.explain import explain_cell

    match words:
        case ["claims", asked]:
            return _explain_claim(samples, asked)
        case [table, system, *heading] if table in _NUMBERED:
            number = _NUMBERED[table]
            lines = explain_cell(samples, number, system, " ".join(heading), published)
            cli.say("\n".join(lines))
            return _exit_status(samples, [number])
    raise InputError(
        "--explain takes a table from 1 to 4, a system and optionally a column, as in "
        "1 gpt-oss-120b recall; or claims and a claim's number"
    )


def _explain_claim(samples: PaperSamples, number: str) -> int:
    from judge_lib.paper.audit.claims import CLAIMS
    from judge_lib.paper.audit.claims.table import explain_claim, find_claim
    from judge_lib.paper.audit.output import make_outputs

    claim = find_claim(CLAIMS, number)
    cli.say("\n".join(explain_claim(claim, make_outputs(samples).tables)))
    return _exit_status(samples, TABLES)


if __name__ == "__main__":
    sys.exit(main())
