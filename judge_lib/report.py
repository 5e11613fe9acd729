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
from judge_lib.render.table import Table, as_text, files_of, paragraph
from judge_lib.reports.judges.breakdown import find_column
from judge_lib.reports.judges.comparisons import MARGIN
from judge_lib.reports.overview import Report, ReportOptions, build_report, what_was_read
from judge_lib.reports.study.loading import load_study, with_paper_panels
from judge_lib.reports.study.scales import check_scales
from judge_lib.reports.study.systems import Study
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
    human = "a spot check's folder, or a file of grades; it may be given several times"
    add("--human", type=Path, action="append", metavar="DIR|FILE", help=human)
    add(
        "--judge", metavar="NAME", help="the system that measures solvers (default: the best known)"
    )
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
    given = args.paths or [bundled("scores")]
    source = ", ".join(map(str, args.paths)) or "the paper's scores"
    sample = args.sample or ("all" if args.paths else "validation")
    with up_to_date(given) as paths:
        originals = dict(zip(paths, given, strict=True))
        study = load_study(paths, args.by, args.pass_mark or PASS_MARK, sample, originals)
        if not study.systems:
            raise InputError(f"{source}: no judge's scores are there yet")
        grades = None
        if args.human:
            from judge_lib.reports.study.human import add_grades

            study, grades = add_grades(study, args.human, paths)
        if args.pass_mark is None:
            check_scales(study, source)
        study = with_paper_panels(study)
        question = ReportOptions(
            by=find_column(study, args.by) if args.by else None,
            judge=args.judge,
            grades=grades,
            margin=args.margin,
            every_finding=args.all,
            every_table=any((args.all, args.out, args.html, args.json)),
        )
        report = build_report(study, question)
        opening = what_was_read(study, source, sample)
        if args.out:
            _write_files(args.out, report)
        if args.html:
            _write_page(args.html, study, report, opening, source)
    if args.json:
        print(json.dumps(report.as_json(), indent=1, allow_nan=False))
    elif args.all:
        _print(
            opening, report.findings, [replace(table, preview_rows=None) for table in report.tables]
        )
    else:
        _print(opening, report.findings, report.screen)
        cli.say("For every table add --all; to read the proofs, --html FILE.")
    return cli.DONE


def _write_files(folder: Path, report: Report) -> None:
    figures = [part for part in report.detail if not isinstance(part, Table)]
    for name, content in files_of(report.tables, figures).items():
        write_text(folder / name, [content])
    cli.note(f"Wrote tables/ and figures_ascii/ in {folder}")


def _write_page(path: Path, study: Study, report: Report, opening: str, source: str) -> None:
    from judge_lib.render.page import as_html  # Most reports need not load these.
    from judge_lib.reports.page.cases import cases_of

    systems = counted(len(study.systems), "system")
    title = f"{systems} on {counted(len(study.ids), 'proof')}: {source}"
    screen: list[str | Table] = [opening, *report.findings, *report.screen]
    cases = cases_of(study, study.systems, report.filters)
    write_text(path, as_html(title, screen, [*report.behind_the_screen, cases]))
    cli.note(f"Wrote {path}")


def _print(opening: str, findings: Sequence[str], tables: Sequence[Table]) -> None:
    cli.say(paragraph(opening) + "\n")
    if findings:
        cli.say("\n".join(paragraph(f"- {finding}", "  ") for finding in findings) + "\n")
    for table in tables:
        cli.say(as_text(table))


if __name__ == "__main__":
    sys.exit(main())
