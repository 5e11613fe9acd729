"""The report of `--baseline`: can a system replace the baseline, and what did it change?"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

from judge_lib.render.figure import Forest, Threshold
from judge_lib.render.table import Column, Row, Table, format_value, percent, text_column
from judge_lib.reports.bars import percent_bar
from judge_lib.reports.columns import SYSTEM, count_column, shown_if, with_interval
from judge_lib.reports.judges.baseline import BaselineResult, Families
from judge_lib.reports.judges.comparisons import Comparison
from judge_lib.reports.judges.findings import partial_grading_notes
from judge_lib.reports.judges.measures import accuracy
from judge_lib.reports.judges.screen import ROWS_ON_SCREEN, post_hoc_note, post_hoc_panels
from judge_lib.reports.screen import Report
from judge_lib.reports.study.systems import Study, System
from judge_lib.reports.study.wording import (
    HUMAN_GRADES,
    grades_name,
    interval_note,
    name_list,
    names_and_verb,
    runs_note,
    simulated_panel_notes,
    subtitle,
)
from judge_lib.stats.intervals import Interval
from judge_lib.text import counted

_KINDS = ("fixed", "broken", "changed")
_VERDICTS = {True: "pass", False: "fail", None: None}


def baseline_screen(study: Study, families: Families, margin: float, sampled: int) -> Report:
    """Return the report on some systems against a baseline.

    It is about agreement if any shared proof has a human grade, and otherwise about pass rates.
    `sampled` of the human grades are a random sample.
    """
    results = list(chain(*families))
    baseline = study.system_named(results[0].baseline)
    shared = _shared_proofs(study, baseline, results)
    graded = [result for result in results if result.agreement]
    is_about_one = len(families[0]) == 1
    if not graded:
        findings = _pass_rate_findings(families[0] if is_about_one else results)
    elif is_about_one and results[0].agreement:
        findings = _findings_on_one(results[0], results[0].agreement, margin)
    else:
        findings = _findings_on_several(graded, margin)
    grades = grades_name(shared)
    on_grades = "" if grades == HUMAN_GRADES else f", on {grades}"
    notes = list(_notes(shared, families, margin))
    return Report(
        title=f"Judges vs the baseline {baseline.name}{on_grades}",
        subtitle=f"{subtitle(shared, *_baselines_agreement(shared))} Rates in %.",
        table=_table(results, margin, " ".join(["Rates are in %.", *notes]), len(shared.ids)),
        findings=findings,
        warnings=list(partial_grading_notes(shared, sampled)),
        notes=notes,
        more="--all to list the changed verdicts, --html FILE to read both judges' reasons",
        details=[_changes_table(results)],
        figures=[_figure(shared, families, margin)],
        baseline=baseline.name,
        changes={each.system: {kind: each.ids(kind) for kind in _KINDS} for each in results},
    )


def _shared_proofs(study: Study, baseline: System, results: Sequence[BaselineResult]) -> Study:
    """Return the baseline and then the others, on the proofs that it and any other were given."""
    systems = [study.system_named(result.system) for result in results]
    given_to_any = map(any, zip(*(system.ever_given for system in systems), strict=True))
    given = zip(baseline.ever_given, given_to_any, strict=True)
    rows = [row for row, to_each in enumerate(given) if all(to_each)]
    return replace(study, systems=[baseline, *systems]).subset(rows)


def _baselines_agreement(shared: Study) -> Iterator[str]:
    """Yield a phrase for the subtitle, with its own count if that is not the subtitle's."""
    counts = accuracy(shared, shared.systems[0])
    if counts.pass_agree is not None:
        scope = f" on {counts.n:,}" if counts.n < len(shared.ids) else ""
        yield f"baseline's agreement {percent(counts.pass_agree)}{scope}"


def _table(results: Sequence[BaselineResult], margin: float, caption: str, proofs: int) -> Table:
    """Return the main table. Its CSV file has the same columns with and without human grades."""
    rows = [_row(result, margin) for result in results]
    has_grades = any(result.agreement for result in results)
    sizes = {row["n"] for row in rows}
    ratios = [result.cost_ratio for result in results if result.cost_ratio is not None]
    cost_style = ".4f" if any(0 < ratio < 0.005 for ratio in ratios) else ".2f"
    columns = [
        SYSTEM,
        Column("baseline", "Baseline", "text", hidden=True),
        *shown_if(has_grades and sizes != {proofs}, Column("n", "n", "int")),
        Column("baseline_pass_agree", "Baseline", hidden=True),
        *shown_if(
            has_grades,
            Column("pass_agree", "Agreement", ".1%", optional=True),
            *with_interval("difference", "Difference", "ci", signed=True),
            text_column("non_inferior", "Non-inf."),
            count_column("fixed", "Fixed", "fixed"),
            count_column("broken", "Broken", "broken"),
            Column("false_pass_change", "FP", "+,.0f"),
            Column("false_fail_change", "FN", "+,.0f"),
        ),
        *shown_if(
            not has_grades,
            Column("proofs", "n", "int"),
            Column("pass_rate", "Pass rate", ".1%"),
            *with_interval("pass_rate_difference", "Difference", signed=True),
            count_column("changed", "Changed", "changed"),
        ),
        *shown_if(bool(ratios), Column("cost_ratio", "Cost", cost_style, marker=lambda _: "x")),
    ]
    title = f"Each system against {results[0].baseline}, on the proofs that both decided"
    return Table("vs_baseline", title, caption, columns, rows, ROWS_ON_SCREEN)


def _row(result: BaselineResult, margin: float) -> Row:
    counts = {kind: len(result.ids(kind)) for kind in _KINDS}
    return {"system": result.system, **result.as_json(margin), **counts}


def _changes_table(results: Sequence[BaselineResult]) -> Table:
    rows = []
    for result in results:
        for change in sorted(result.changes, key=lambda change: _KINDS.index(change.kind)):
            rows.append(
                {
                    "system": result.system,
                    "id": change.proof_id,
                    "problem_id": change.problem_id or None,
                    "change": change.kind,
                    "human": _VERDICTS[change.human],
                    "baseline_verdict": _VERDICTS[not change.passed],
                    "verdict": _VERDICTS[change.passed],
                }
            )
    columns = [
        SYSTEM,
        text_column("id", "Proof"),
        Column("problem_id", "Problem", "text", optional=True),
        text_column("change", "Change"),
        text_column("human", "Human"),
        text_column("baseline_verdict", "Baseline"),
        text_column("verdict", "Verdict"),
    ]
    caption = (
        "A proof is fixed if the system's verdict is the human's, broken if the baseline's is, and "
        "only changed if it has no human grade."
    )
    title = f"Verdicts that differ from those of {results[0].baseline}"
    return Table("changed_verdicts", title, caption, columns, rows)


def _findings_on_one(result: BaselineResult, test: Comparison, margin: float) -> list[str]:
    own, base = result.accuracy.pass_agree or 0, result.baseline_accuracy.pass_agree or 0
    headline = (
        f"{result.system} is {_significance(result)} {result.baseline}: {percent(own)} agreement "
        f"against {percent(base)}, on {counted(test.n, 'proof')}."
    )
    fixed, broken = result.ids("fixed"), result.ids("broken")
    on_changes = f"It fixed {_proof_list(fixed)} and broke {_proof_list(broken)}."
    if ungraded := len(result.changes) - len(fixed) - len(broken):
        on_changes += f" It also changed the verdict on {counted(ungraded, 'ungraded proof')}."
    return [headline, _margin_finding(test.interval, margin), on_changes]


def _margin_finding(difference: Interval, margin: float) -> str:
    """Return whether the interval lies above minus the margin, below it, or across it."""
    limit = f"a margin of {100 * margin:g} points"
    most_lost, least_lost = (format_value(-end, ".1%") for end in difference)
    if difference.low > -margin:
        at_worst = f": it is at most {most_lost} points worse" if difference.low < 0 else ""
        return f"It is non-inferior at {limit}{at_worst}."
    if difference.high < -margin:
        return f"It is inferior at {limit}: it is at least {least_lost} points worse."
    return f"Non-inferiority at {limit} is not established: it could be {most_lost} points worse."


def _significance(result: BaselineResult) -> str:
    if not result.agreement or not result.agreement.differs:
        return "not significantly different from"
    return f"significantly {'better' if result.agreement.difference > 0 else 'worse'} than"


def _proof_list(ids: Sequence[str]) -> str:
    return f"{counted(len(ids), 'proof')} ({name_list(ids)})" if ids else "none"


def _findings_on_several(results: Sequence[BaselineResult], margin: float) -> list[str]:
    baseline = results[0].baseline
    findings = []
    for verdict in ("significantly better than", "significantly worse than"):
        if names := [result.system for result in results if _significance(result) == verdict]:
            findings.append(f"{names_and_verb(names)} {verdict} {baseline}.")
    if not findings:
        findings.append(f"No system is significantly different from {baseline} in agreement.")
    limit = f"a margin of {100 * margin:g} points"
    if names := [result.system for result in results if result.is_non_inferior(margin)]:
        findings.append(f"{names_and_verb(names)} non-inferior at {limit}.")
    else:
        findings.append(f"Non-inferiority at {limit} is not established for any system.")
    return findings


def _pass_rate_findings(results: Sequence[BaselineResult]) -> list[str]:
    caution = "Without human grades, nothing shows which verdicts are right."
    most = max(results, key=lambda result: len(result.changes))
    if not most.changes:
        systems = name_list([result.system for result in results], "or")
        return [f"No verdict of {systems} differs from that of {most.baseline}.", caution]
    passed = sum(change.passed for change in most.changes)
    verb = "changes" if len(results) == 1 else "changes the most,"
    headline = (
        f"{most.system} {verb} {len(most.changes):,} of {counted(most.pass_rates.n, 'verdict')} "
        f"of {most.baseline}: {passed:,} to pass and {len(most.changes) - passed:,} to fail."
    )
    return [headline, f"Changed: {name_list(most.ids('changed'))}.", caution]


def _notes(shared: Study, families: Families, margin: float) -> Iterator[str]:
    results = list(chain(*families))
    has_grades = any(result.agreement for result in results)
    if panels := post_hoc_panels(shared.systems):
        yield post_hoc_note(panels)
    yield from simulated_panel_notes(shared.systems)
    yield _method_note(shared, families)
    if has_grades:
        yield (
            f"Non-inferior: the CI lies above {-100 * margin:g} points. FP, FN: the change in "
            "false passes and false fails."
        )
    if any(result.cost_ratio is not None for result in results):
        yield "Cost is a multiple of the baseline's, on the proofs for which both have a price."
    if note := runs_note(shared.systems, "Rates, FP and FN" if has_grades else "Rates"):
        counts = "Fixed and Broken count" if has_grades else "Changed counts"
        yield f"{note} {counts} majority verdicts."
    if any(map(_has_undecided, shared.systems)):
        yield "A row is on the n proofs that both decided. Its CI covers any outcome of the rest."


def _method_note(shared: Study, families: Families) -> str:
    """Return how the intervals were made. A family of one comparison needs no correction."""
    note = f"{interval_note(shared)} Differences are paired"
    if all(len(family) == 1 for family in families):
        return f"{note}."
    if len(families) == 1:
        return f"{note} and Holm-corrected."
    first = name_list([result.system for result in families[0]])
    return f"{note} and Holm-corrected, with {first} as a separate family."


def _has_undecided(system: System) -> bool:
    proofs = zip(system.ever_given, system.passes, strict=True)
    return any(given and share is None for given, share in proofs)


def _figure(shared: Study, families: Families, margin: float) -> Forest:
    results = list(chain(*families))
    tests = [result.agreement for result in results if result.agreement]
    what = "agreement" if tests else "pass rate"
    threshold = Threshold("Non-inferiority margin", -100 * margin) if tests else None
    tests = tests or [result.pass_rates for result in results]
    bars = [percent_bar(test.a, test.difference, test.interval, "+.1%") for test in tests]
    title = f"Difference in {what} from {results[0].baseline}"
    caption = f"On the proofs that both decided. {_method_note(shared, families)}"
    axis = f"{title} (percentage points)"
    return Forest("vs_baseline", title, caption, axis, bars, reference=0, threshold=threshold)
