"""Reproduce and audit the tables and figures of arXiv:2608.00004 from its per-instance scores."""

import argparse
import sys
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import zip_longest
from pathlib import Path

from judge_lib import cli
from judge_lib.data.scores import read_folder
from judge_lib.errors import InputError
from judge_lib.files import bundled, write_text
from judge_lib.paper import audit
from judge_lib.paper.claims import CLAIMS, T1, T2, T3, T4
from judge_lib.paper.figures import FIGURES, figure
from judge_lib.paper.referee import referee_tables, trio_study
from judge_lib.paper.supporting import supporting_tables
from judge_lib.paper.tables import TABLES, Samples, missing_runs, read_samples
from judge_lib.render.figure import as_ascii
from judge_lib.render.table import Table, as_text, files_of
from judge_lib.reports.rules import cost_figure, replay

NUMBERED = {"1": 1, "2": 2, "3": 3, "4": 4, T1: 1, T2: 2, T3: 3, T4: 4}
# The title of every other table is its question.
_QUESTIONS = {
    T1: "Do cheap judges agree with the humans as often as the frontier does?",
    T2: "Which cheap judge or consensus rule does best on all the proofs?",
    T3: "How much does agreement change from run to run?",
    T4: "Does more reasoning make Gemini a better judge?",
    "claims": "Which statements of the paper's prose hold?",
}
_FOLDERS = {"": "The paper", "supporting": "Behind its prose", "referee": "For its referee"}


def main(argv: cli.Arguments = None, home: Path = Path()) -> int:
    """Run the command. `tables/` and `figures_ascii/` are in `home`, unless `--out` is given."""
    parser = cli.Parser(prog="reproduce.py", description=__doc__)
    add = parser.add_mutually_exclusive_group(required=True).add_argument
    add("--all", action="store_true", help="write every table and figure")
    add("--table", metavar="NAME", help="print a table, by its number or the name of its file")
    add("--figure", type=int, choices=FIGURES, help="print one figure")
    add("--check", action="store_true", help="fail if a printed figure is missed or a file stale")
    explain = "trace a cell to its rows (TABLE SYSTEM [COLUMN]), or a claim (claims NUMBER)"
    add("--explain", nargs="+", metavar="WORD", help=explain)
    parser.add_argument("--scores", type=Path, metavar="DIR", help="another score folder")
    parser.add_argument("--out", type=Path, metavar="DIR", help="holds tables/ and figures_ascii/")
    return cli.run(parser, partial(_reproduce, home=home), argv)


def _reproduce(args: argparse.Namespace, home: Path) -> int:
    scores = args.scores or bundled("scores")
    samples = read_samples(read_folder(scores))
    own = scores / "published.csv"
    published = audit.read_published(own if own.is_file() else bundled("scores") / "published.csv")
    name, *words = args.explain or [Path(args.table or "").stem]
    number = NUMBERED.get(name)
    needed = FIGURES[args.figure][1] if args.figure else [number] if number else list(TABLES)
    missing, passed = missing_runs(samples, needed), True

    if args.all or args.check:
        passed = _write_or_check(samples, published, args.out or home, write=args.all)
    elif args.figure:
        drawn = figure({source: TABLES[source](samples) for source in needed}, args.figure)
        cli.say(as_ascii(drawn).rstrip() if drawn else "These scores give nothing to draw.")
    elif not args.explain:
        _print_table(samples, name)
    elif name == "claims" and len(words) == 1:
        cli.say("\n".join(audit.explain_claim(every_table(samples), words[0])))
    elif number and words:
        column = " ".join(words[1:])
        cli.say("\n".join(audit.explain_cell(samples, number, words[0], column, published)))
    else:
        raise InputError(
            "--explain takes a table from 1 to 4, a system and optionally a column, as in "
            "1 gpt-oss-120b recall; or claims and a claim's number"
        )
    if missing:
        cli.note(f"Incomplete: made without {'; '.join(missing)}.")
    return cli.DONE if passed and not missing else cli.INCOMPLETE


def _print_table(samples: Samples, name: str) -> None:
    if name in NUMBERED:
        table = TABLES[NUMBERED[name]](samples)
    else:
        named = {table.name: table for table in every_table(samples).values()}
        if name not in named:
            raise InputError(f"there is no table {name!r}; choose 1 to 4, or {', '.join(named)}")
        table = named[name]
    cli.say(as_text(table).rstrip())


def every_table(samples: Samples) -> dict[str, Table]:
    """Return each table by its path under tables/, without the ending. Some may have no rows."""
    made = {table.name: table for table in (make(samples) for make in TABLES.values())}
    made |= {f"supporting/{table.name}": table for table in supporting_tables(samples)}
    made |= {f"referee/{table.name}": table for table in referee_tables(samples)}
    return made | {"claims": audit.claims_table(CLAIMS, made)}


def _every_file(made: Mapping[str, Table], samples: Samples) -> dict[str, str]:
    """Return the content of each file that `--all` writes, by its path."""
    numbered = {NUMBERED[path]: table for path, table in made.items() if path in NUMBERED}
    made = {path: table for path, table in made.items() if table.rows}
    figures = [figure(numbered, number) for number in FIGURES]
    trio = trio_study(samples)
    if costs := cost_figure(replay(trio, trio.systems)):
        figures.append(replace(costs, name="cost_replay"))
    files = {"tables/README.md": _readme(made), **files_of([], filter(None, figures))}
    for path, table in made.items():
        for name, content in files_of([table], []).items():
            files[name.replace(table.name, path)] = content
    return files


def _readme(made: Mapping[str, Table]) -> str:
    lines = [
        "# Tables",
        "",
        "`python reproduce.py --all` writes this page, and each table as Markdown, CSV and LaTeX.",
        "`python reproduce.py --table NAME` prints one.",
    ]
    for folder, heading in _FOLDERS.items():
        lines += ["", f"## {heading}", "", "| Table | Question |", "|---|---|"]
        for path, table in made.items():
            if path.rpartition("/")[0] == folder:
                lines.append(f"| [{table.name}]({path}.md) | {_QUESTIONS.get(path, table.title)} |")
    return "\n".join(lines) + "\n"


def _write_or_check(
    samples: Samples, published: list[audit.Published], out: Path, write: bool
) -> bool:
    """Write every file, or compare it with what is there. Return False if the check fails."""
    made = every_table(samples)
    files, numbered = _every_file(made, samples), [made[path] for path in made if path in NUMBERED]
    patterns = ("tables/**/*.md", "tables/**/*.csv", "tables/**/*.tex", "figures_ascii/*.txt")
    present = (path.relative_to(out).as_posix() for each in patterns for path in out.glob(each))
    others = sorted(name for name in present if name not in files and "/." not in name)
    missed = audit.misses(published, numbered)
    tally = f"Reproduced {len(published) - len(missed)} of {len(published)} published figures."
    if not write:
        stale = [f"{name}: not made from these scores" for name in others] + _stale(files, out)
        advice = f"{len(stale)} files are out of date; --all writes them."
        summary = advice if stale else f"All {len(files)} files are current."
        cli.say("\n".join([*missed, *stale, tally, summary]))
        return not missed and not stale
    for name, content in files.items():
        write_text(out / name, [content])
    cli.say("\n".join(map(as_text, numbered)))
    cli.say(f"Wrote {len(files)} files. Start at {out / 'tables' / 'README.md'}.")
    cli.say(f"tables/claims.md: {made['claims'].caption.partition('. ')[0]}.")
    cli.say(tally + (" --check names the rest." if missed else ""))
    if others:
        cli.note(f"Not made from these scores, and left as they were: {', '.join(others)}")
    return True


def _stale(files: Mapping[str, str], out: Path) -> list[str]:
    lines = []
    for name, content in files.items():
        if not (out / name).is_file():
            lines.append(f"{name}: missing")
        elif (found := (out / name).read_bytes()) != content.encode():
            pairs = zip_longest(found.split(b"\n"), content.encode().split(b"\n"))
            line = next(n for n, (old, new) in enumerate(pairs, 1) if old != new)
            lines.append(f"{name}: stale from line {line}")
    return lines


if __name__ == "__main__":
    sys.exit(main())
