"""Which judge can I trust, and how good is my solver? Compare judges, humans and solvers."""

import argparse
import json
import sys
from dataclasses import replace
from pathlib import Path

from judge_lib import cli
from judge_lib.cli.reading import up_to_date
from judge_lib.errors import InputError
from judge_lib.files import bundled, write_text
from judge_lib.reports.judges.comparisons import MARGIN
from judge_lib.reports.judges.groups import find_column
from judge_lib.reports.overview import ReportOptions, build_report
from judge_lib.reports.screen import Report, screen_text
from judge_lib.reports.study.loading import load_study, with_paper_panels
from judge_lib.reports.study.scales import check_scales
from judge_lib.reports.study.systems import Study
from judge_lib.reports.study.wording import name_list
from judge_lib.stats.consensus import PASS_MARK


def main(argv: cli.Arguments = None) -> int:
    """Run the command, and return its exit status."""
    parser = cli.Parser(prog="python -m judge_lib.report", description=__doc__)
    add = parser.add_argument
    paths = "score folders or flat sheets; `scores` is the paper's (default: its validation sample)"
    add("paths", nargs="*", type=Path, metavar="PATH", help=paths)
    baseline = "compare every system with this system or folder, and list the changed verdicts"
    add("--baseline", metavar="NAME", help=baseline)
    add("--sample", metavar="S", help="only this sample: validation, prior, remaining or all")
    add("--by", metavar="COLUMN", help="break results down, as by problem or by solver")
    human = "a spot check's folder, or a file of grades; it may be given several times"
    add("--human", type=Path, action="append", metavar="DIR|FILE", help=human)
    add("--judge", metavar="NAME", help="the system that measures solvers and groups")
    add("--pass-mark", type=cli.between(0.001, 7), metavar="6", help="lowest pass, out of 7")
    margin = "non-inferiority margin: the acceptable loss of agreement (0.05 is 5 points)"
    add("--margin", type=cli.between(0.001, 0.5), default=MARGIN, metavar="0.05", help=margin)
    parser.add_column_option()
    add("--all", action="store_true", help="print every table, and not only the first screen")
    add("--out", type=Path, metavar="DIR", help="write the tables and figures there")
    add("--html", type=Path, metavar="FILE", help="write one page, on which to read the proofs")
    add("--json", action="store_true", help="print JSON in place of text")
    return cli.run(parser, _report, argv)


def _report(args: argparse.Namespace) -> int:
    if args.html and args.html.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--html {args.html}: the page's name must end in .html")
    given = args.paths or [bundled("scores")]
    sample = args.sample or ("all" if args.paths else "validation")
    source = _source_name(args.paths, sample)
    with up_to_date(given) as paths:
        originals = dict(zip(paths, given, strict=True))
        pass_mark = args.pass_mark or PASS_MARK
        study = load_study(paths, args.by, pass_mark, sample, originals, args.columns)
        if not study.systems:
            raise InputError(f"{source}: no judge's scores are there yet")
        grades = None
        if args.human:
            from judge_lib.reports.study.human import add_grades

            study, grades = add_grades(study, args.human, paths)
        if args.pass_mark is None:
            check_scales(study, source)
        study = with_paper_panels(study)
        options = ReportOptions(
            by=find_column(study, args.by) if args.by else None,
            judge=args.judge,
            baseline=args.baseline,
            grades=grades,
            margin=args.margin,
            complete=any((args.all, args.out, args.html, args.json)),
        )
        report = build_report(study, options)
        if args.out:
            _write_files(args.out, report)
        if args.html:
            _write_page(args.html, study, report, options, source)
    if args.json:
        print(json.dumps(report.as_json(), indent=1, allow_nan=False))
    else:
        titled = replace(report, title=f"{report.title}: {source}")
        cli.say(screen_text(titled, everything=args.all))
    return cli.DONE


def _source_name(paths: list[Path], sample: str) -> str:
    """Return what was read, as a title names it."""
    if not paths:
        return "the paper's scores" if sample == "all" else f"the paper's {sample} sample"
    names = name_list(list(map(str, paths)))
    return names if sample == "all" else f"{names} ({sample} sample)"


def _write_files(folder: Path, report: Report) -> None:
    from judge_lib.render.files import report_files  # Most reports need no drawing code.

    files = report_files(report.tables, [*report.figures, *report.other_figures])
    for name, content in files.items():
        write_text(folder / name, [content])
    subfolders = dict.fromkeys(f"{Path(name).parent}/" for name in files)
    cli.note(f"Wrote {name_list(list(subfolders))} in {folder}")


def _write_page(
    path: Path, study: Study, report: Report, options: ReportOptions, source: str
) -> None:
    from judge_lib.render.page import Page, report_html
    from judge_lib.reports.page.cases import cases_of

    cases = cases_of(
        study,
        report.filters,
        baseline=report.baseline,
        changes=report.changes,
        notes=options.grades.notes if options.grades else None,
    )
    page = Page(
        title=report.title,
        subtitle=f"From {source}. {report.subtitle}",
        findings=[*report.findings, *report.warnings],
        chart=report.figures[0] if report.figures else None,
        table=report.table,
        notes=report.notes,
        folded=[*report.figures[1:], *report.other_figures, *report.tables[1:]],
        cases=cases,
    )
    write_text(path, report_html(page))
    cli.note(f"Wrote {path}")


if __name__ == "__main__":
    sys.exit(main())
