"""Which judge can I trust, and how good is my solver? Compare judges, humans and solvers."""

import argparse
import json
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from judge_lib import cli
from judge_lib.cli.reading import up_to_date
from judge_lib.errors import InputError
from judge_lib.files import bundled, write_text
from judge_lib.render.page import as_html
from judge_lib.render.table import Table, as_text, files_of, paragraph
from judge_lib.reports.cases import cases_of
from judge_lib.reports.human import add_grades
from judge_lib.reports.measures import MARGIN
from judge_lib.reports.overview import build_report, find_column, what_was_read
from judge_lib.reports.study import load_study, refuse_doubtful_scales, with_panels
from judge_lib.stats.consensus import PASS_MARK
from judge_lib.text import counted


def main(argv: cli.Arguments = None) -> int:
    """Run the command, and return its exit status."""
    parser = cli.Parser(prog="python -m judge_lib.report", description=__doc__)
    add = parser.add_argument
    paths = "score folders or flat sheets; `scores` is the paper's (default: its validation sample)"
    add("paths", nargs="*", type=Path, metavar="PATH", help=paths)
    add("--sample", metavar="S", help="only this sample: validation, prior, remaining or all")
    add("--by", metavar="COLUMN", help="break results down, as by problem or by solver")
    human = "a spot check's folder, or a file of grades; it may be given again"
    add("--human", type=Path, action="append", metavar="DIR|FILE", help=human)
    add("--pass-mark", type=cli.between(0.001, 7), metavar="6", help="lowest pass, out of 7")
    margin = "the loss of agreement that you would accept"
    add("--margin", type=cli.between(0.001, 0.5), default=MARGIN, metavar="0.05", help=margin)
    add("--all", action="store_true", help="print every table, and not only the first screen")
    add("--out", type=Path, metavar="DIR", help="write the tables and figures there")
    add("--html", type=Path, metavar="FILE", help="write one page, on which to read the proofs")
    add("--json", action="store_true", help="print JSON in place of text")
    return cli.run(parser, _report, argv)


def _report(args: argparse.Namespace) -> int:
    if args.html and args.html.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--html {args.html}: the page's name must end in .html")
    with up_to_date(args.paths or [bundled("scores")]) as paths:
        return _report_on(paths, args)


def _report_on(paths: Sequence[Path], args: argparse.Namespace) -> int:
    source = ", ".join(map(str, args.paths))
    sample = args.sample or ("all" if args.paths else "validation")
    study = load_study(paths, args.by, args.pass_mark or PASS_MARK, sample)
    if not study.systems:
        raise InputError(f"{source}: no judge's scores are there yet")
    study, grades = add_grades(study, args.human, paths) if args.human else (study, None)
    if args.pass_mark is None:
        refuse_doubtful_scales(study, source)
    study, by = with_panels(study), args.by and find_column(study, args.by)
    in_full = bool(args.all or args.out or args.html or args.json)
    report = build_report(study, by, args.margin, grades, in_full=in_full)
    source = source or "the paper's scores"
    screen = [what_was_read(study, source, sample), *report.screen]
    if args.out:
        figures = [part for part in report.detail if not isinstance(part, Table)]
        for name, content in files_of(report.tables, figures).items():
            write_text(args.out / name, [content])
        cli.note(f"Wrote tables/ and figures_ascii/ in {args.out}")
    if args.html:
        systems = counted(len(study.systems), "system")
        title = f"{systems} on {counted(len(study.ids), 'proof')}: {source}"
        cases = cases_of(study, study.systems, report.filters)
        write_text(args.html, as_html(title, screen, [*report.detail, cases]))
        cli.note(f"Wrote {args.html}")
    if args.json:
        print(json.dumps(report.as_json(), indent=1, allow_nan=False))
    elif args.all:
        _print([screen[0], *report.findings, *(replace(t, preview=None) for t in report.tables)])
    else:
        _print(screen)
        cli.say("For every table add --all; to read the proofs, --html FILE.")
    return cli.DONE


def _print(parts: Sequence[str | Table]) -> None:
    for part, before in zip(parts, [None, *parts], strict=False):
        if isinstance(part, Table):
            cli.say(("" if isinstance(before, Table) else "\n") + as_text(part))
        else:
            cli.say(paragraph(f"- {part}", "  ") if before else paragraph(part) + "\n")


if __name__ == "__main__":
    sys.exit(main())
