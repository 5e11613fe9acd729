"""What a report says of solvers: a few fixed sentences, and the tables that they are read from.

Each finding gives its sentences together with their table, whose preview shows the cited row.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from judge_lib.render.table import Row, Table, format_value, percent
from judge_lib.reports.solvers import tables
from judge_lib.reports.solvers.pairs import SolverPair, compare_false_passes, compare_solvers
from judge_lib.reports.solvers.pass_at_k import PassAtK, each_k, side_by_side
from judge_lib.reports.solvers.pass_rates import SolverRates, pass_rates
from judge_lib.reports.solvers.samples import EVERY_PROOF, NO_SOLVER, Solver, solvers_of
from judge_lib.reports.solvers.totals import (
    HumanTotal,
    human_totals,
    max_points_by_problem,
    rubric_judges,
)
from judge_lib.reports.study.default_judge import main_judge
from judge_lib.reports.study.human import HumanGrades, SpotCheckProgress
from judge_lib.reports.study.systems import Study, System
from judge_lib.reports.study.wording import interval_note, name_list, proofs_and_problems
from judge_lib.scores import STEP
from judge_lib.text import counted

_SPOTCHECK = "grade a sample drawn by `python -m judge_lib.spotcheck`"


@dataclass(frozen=True)
class Section:
    """What a report says of solvers. `screen` is shown by default, and `detail` on request."""

    findings: list[str]
    screen: list[Table]
    detail: list[Table]
    json: dict[str, object]


class _Finding(NamedTuple):
    """Sentences and their table. A table that no sentence cites waits for `--all`."""

    sentences: Sequence[str]
    table: Table | None = None


class _Terms(NamedTuple):
    """How to speak of what is compared. "Steps 1 to 5 is better" would be no sentence."""

    noun: str
    differ: str
    not_shown: str


_OF_SOLVERS = _Terms("solver", "{a} is better than {b}.", "{a} and {b} are not shown to differ.")
_OF_STEPS = _Terms(
    "range",
    "The true rate is higher for {a} than for {b}.",
    "No difference is shown between {a} and {b}.",
)


def solver_section(
    study: Study, grades: HumanGrades | None = None, judge: str | None = None, by: str | None = None
) -> Section:
    """Describe and compare the solvers, as measured by the system `judge` or by the best known.

    If `by` is the step of a training run, each range of steps is taken for a solver.
    """
    grades = grades or HumanGrades()
    chosen = study.system_named(judge) if judge else None
    by_step = by == STEP
    terms = _OF_STEPS if by_step else _OF_SOLVERS
    noun = terms.noun
    solvers = solvers_of(study, grades, chosen, by_step)
    measured = pass_rates(solvers)
    false_passes = _on_false_passes(solvers, measured)
    if by_step:
        measured = _in_order_of(solvers[::-1], measured)  # the latest steps first
    at_k = {each.solver.name: each_k(each.solver) for each in measured}
    rows = {each.solver.name: tables.solver_row(each, at_k[each.solver.name]) for each in measured}
    pairs = compare_solvers(solvers)
    cited_first = _cited_first(pairs, list(rows))
    totals = [] if by_step else _true_totals(study, grades, chosen)

    graded = [row for row in rows.values() if row["graded"]]
    on_judges = _on_other_judges(study, solvers, chosen)
    on_intervals = interval_note(study)
    findings = [
        _on_totals(totals),
        _on_rates(list(rows.values()), noun, on_intervals, on_judges),
        _on_errors(measured, rows, noun),
        _on_pairs(cited_first, solvers, terms, on_intervals),
        false_passes,
        _Finding([], tables.false_pass_table(graded, noun)),
        _on_more_grades(list(rows.values()), cited_first, noun),
        *_on_pass_at_k([each.solver for each in measured], at_k, noun),
        _on_graders(grades),
        _Finding([*_on_the_spot_check(study, grades, by_step)]),
    ]
    with_rows = [
        (each.table, each.sentences) for each in findings if each.table and each.table.rows
    ]
    json: dict[str, object] = {
        "solvers": rows,
        "solver_pairs": list(map(tables.pair_row, pairs)),
        "true_totals": {each.marked.solver: tables.true_total_row(each) for each in totals},
        "graders": tables.grader_table(grades.agreements).rows,
    }
    said = [sentence for finding in findings for sentence in finding.sentences]
    cited = [table for table, sentences in with_rows if sentences]
    uncited = [table for table, sentences in with_rows if not sentences]
    return Section(findings=said, screen=cited, detail=uncited, json=json)


def _in_order_of(solvers: Sequence[Solver], measured: Sequence[SolverRates]) -> list[SolverRates]:
    by_name = {each.solver.name: each for each in measured}
    return [by_name[solver.name] for solver in solvers]


def _true_totals(study: Study, grades: HumanGrades, chosen: System | None) -> list[HumanTotal]:
    markers = rubric_judges(study)
    if not markers:
        return []
    marker = chosen if chosen and chosen in markers else main_judge(study, markers)
    return human_totals(study, marker, max_points_by_problem(study, [marker]), grades)


def _on_other_judges(study: Study, solvers: Sequence[Solver], chosen: System | None) -> str:
    used = {solver.judge for solver in solvers}
    others = [system.name for system in study.systems if system.name not in used]
    if chosen or not others:
        return ""
    return f"To measure by another system, give --judge with {name_list(others, 'or')}."


def _of(row: Row, word: str = "of") -> str:
    return "" if row["solver"] == EVERY_PROOF else f" {word} {row['solver']}"


def _points(share: float) -> str:
    """Return a difference of two rates in points, rounded as a table rounds it."""
    return format_value(100 * round(share, 3), "+.1f")


def _between(low: str, high: str) -> str:
    return low if low == high else f"between {low} and {high}"


def _on_rates(rows: Sequence[Row], noun: str, on_intervals: str, on_judges: str) -> _Finding:
    """Speak of the first row that has a true rate, or else of the first row."""
    place = next((n for n, row in enumerate(rows) if row["true_rate"] is not None), 0)
    top = rows[place]
    sentences = [_judges_rate(top) if top["true_rate"] is None else _true_rate(top)]
    untrue = [row for row in rows if row["true_rate"] is None]
    if len(untrue) == len(rows):
        which = "That is the judge's rate" if len(rows) == 1 else "These are the judge's rates"
        sentences.append(
            f"{which}, and may be far from the truth. For the true rate, {_SPOTCHECK}."
        )
    elif untrue:
        names = name_list([row["solver"] for row in untrue])
        sentences.append(f"There is no true rate for {names}, for want of a random grade.")
    if any(row["graded"] for row in untrue):
        sentences.append("Grades picked by hand count only for their own proofs.")
    table = tables.solver_table(rows, noun, on_intervals, on_judges)
    return _Finding(
        sentences, replace(table, preview_rows=max(tables.SOLVERS_ON_SCREEN, place + 1))
    )


def _judges_rate(row: Row) -> str:
    proofs = proofs_and_problems(row["n"], row["problems"])
    opening = "The" if row["solver"] == EVERY_PROOF else f"For {row['solver']}, the"
    sentence = f"{opening} judge passes {percent(row['pass_rate'])} of {proofs}"
    if row["undecided"]:
        sentence += f", or up to {percent(row['pass_rate_at_most'])} if the undecided passed too"
    return sentence + "."


def _true_rate(row: Row) -> str:
    """Lead with the range, since an estimate from a few grades looks surer than it is."""
    opening = f"The true pass rate{_of(row)} is"
    proofs = proofs_and_problems(row["n"], row["problems"])
    if row["covered"] < row["n"]:
        proofs = f"{row['covered']:,} of {counted(row['n'], 'proof')}"
    if not row["grades_to_halve"]:
        return f"{opening} {percent(row['true_rate'])} on {proofs}, each with a human grade."
    between = _between(percent(row["true_low"]), percent(row["true_high"]))
    estimate = f"{percent(row['true_rate'])}, from {counted(row['graded'], 'human grade')}"
    return f"{opening} {between} on {proofs}. The estimate is {estimate}."


def _on_errors(measured: Sequence[SolverRates], rows: Mapping[str, Row], noun: str) -> _Finding:
    shown = {each.solver.name: each.truth.shown_error for each in measured if each.truth}
    worst_first = [rows[name] for name in sorted(shown, key=lambda name: -shown[name])]
    if not worst_first:
        return _Finding([])
    worst = worst_first[0]
    error = _between(_points(worst["judge_error_low"]), _points(worst["judge_error_high"]))
    verdict = worst["judge_is"] or "not shown to be off"
    whose = _of(worst, "for")
    sentence = f"The judge's rate is {verdict}{whose}: its error is {error} points."
    if not worst["judge_is"] and len(worst_first) > 1:
        sentence += f" Nor is it for any other {noun}."
    return _Finding([sentence], tables.error_table(worst_first, noun))


def _on_totals(totals: Sequence[HumanTotal]) -> _Finding:
    if not totals:
        return _Finding([])
    table = tables.true_total_table(totals)
    top = table.rows[0]
    if top["true_points"] is None:
        points = f"{format_value(top['proof_points'], '.1f')} points out of {top['max_points']:g}"
        sentence = f"The marker gives {top['solver']} {points}. For the true total, {_SPOTCHECK}."
        return _Finding([sentence], table)
    between = _between(format_value(top["true_low"], ".1f"), format_value(top["true_high"], ".1f"))
    sentence = f"The true total of {top['solver']} is {between} out of {top['true_out_of']:g}."
    if top["grades_to_halve"]:
        from_grades = counted(top["covered_grades"], "human grade")
        sentence += (
            f" The estimate is {format_value(top['true_points'], '.1f')}, from {from_grades}."
        )

    errors = [each.worth * each.truth.shown_error if each.truth else 0.0 for each in totals]
    place = errors.index(max(errors))
    worst = table.rows[place]
    error = _between(
        *(format_value(worst[f"judge_error_{end}"], "+.1f") for end in ("low", "high"))
    )
    verdict = worst["judge_is"] or "not shown to be off"
    on_error = f"The marker's total is {verdict} for {worst['solver']}: its error is {error}."
    preview = max(tables.SOLVERS_ON_SCREEN, place + 1)
    return _Finding([sentence, on_error], replace(table, preview_rows=preview))


def _cited_first(pairs: Sequence[SolverPair], best_first: Sequence[str]) -> list[SolverPair]:
    """Order the pairs: that of the two best solvers, then those that differ, then the rest.

    A true difference goes before any that is only the judge's.
    """
    place = {name: number for number, name in enumerate(best_first)}
    by_place = sorted(pairs, key=lambda pair: sorted((place[pair.a], place[pair.b])))
    by_place.sort(key=lambda pair: not pair.is_true)
    rest = sorted(by_place[1:], key=lambda pair: not pair.differs)
    return [pair.higher_first() for pair in by_place[:1] + rest]


def _on_pairs(
    pairs: Sequence[SolverPair], solvers: Sequence[Solver], terms: _Terms, on_intervals: str
) -> _Finding:
    compared = sum(solver.name != NO_SOLVER for solver in solvers)
    if not pairs:
        apart = "There is no problem in common, so the rates are not compared."
        return _Finding([apart] if compared > 1 else [])
    pair = pairs[0]
    rates = f"{percent(pair.rate_a)} and {percent(pair.rate_b)}"
    if pair.is_estimate:
        figures = f"Their true rates are estimated at {rates}"
    elif pair.is_true:
        figures = f"Their true rates are {rates}"
    else:
        figures = f"The judge gives them {rates}"
    if pair.problems:
        figures += f" on the {counted(pair.problems, 'problem')} that both tried"
    if pair.ci:
        figures += f", and the difference is {_between(*map(_points, pair.ci))} points"
    verdict = terms.differ if pair.differs else terms.not_shown
    sentences = [f"{verdict.format(a=pair.a, b=pair.b)} {figures}."]
    if pair.could_be_overturned:
        sentences[0] += " Undecided proofs could overturn their order."
    if not pair.is_true:
        sentences[0] += " Only human grades can show a difference to be real."
    elif pair.ci is None:
        sentences[0] += " One problem cannot show a difference, however many grades it has."
    elif not pair.differs and pair.needs == "grades":
        sentences.append(
            "More grades should halve that interval: run `spotcheck` with a larger --n."
        )
    elif not pair.differs:
        sentences.append(
            f"Even grading every proof is unlikely to halve that: it needs more {pair.needs}."
        )
    return _Finding(sentences, tables.pair_table(pairs, compared, terms.noun, on_intervals))


def _on_false_passes(solvers: Sequence[Solver], measured: Sequence[SolverRates]) -> _Finding:
    pairs = compare_false_passes(_in_order_of(solvers, measured))
    sentences = []
    if pairs and pairs[0].test.differs:
        pair = pairs[0]
        sentences.append(
            f"Wrong proofs by {pair.a} fool the judge more often than those by {pair.b}: "
            f"{percent(pair.rate_a)} of {pair.wrong_a:,}, against {percent(pair.rate_b)} of "
            f"{pair.wrong_b:,}."
        )
    return _Finding(sentences, tables.false_pass_pair_table(pairs))


def _on_more_grades(rows: Sequence[Row], pairs: Sequence[SolverPair], noun: str) -> _Finding:
    """Advise on one solver's own interval, unless the advice on a true difference stands."""
    still_open = [row for row in rows if row["grades_to_halve"]]
    sentences = []
    if still_open and not any(pair.is_true for pair in pairs[:1]):
        row = still_open[0]
        more = counted(row["grades_to_halve"], "more grade")
        sentences.append(
            f"About {more}{_of(row, 'for')} would halve its interval: run `spotcheck` with a "
            "larger --n."
        )
    return _Finding(sentences, tables.advice_table(still_open, noun))


def _on_pass_at_k(
    solvers: Sequence[Solver], at_k: Mapping[str, Sequence[PassAtK]], noun: str
) -> Iterator[_Finding]:
    every_k = [each for own in at_k.values() for each in own]
    yield _Finding([], tables.pass_at_k_table(every_k, noun, "pass_at_k", "pass@k at each k"))
    if not every_k:
        return
    cited, title = side_by_side(solvers), "pass@k, on the same problems"
    remark = ""
    if not cited:
        cited, title = [own[-1] for own in at_k.values() if own], "pass@k, on different problems"
        remark = f" The {noun}s share no problem with enough samples, so it cannot compare them."
    if single := [name for name, own in at_k.items() if not own]:
        remark += f" There is none for {name_list(single)}, with one sample of each problem."
    top = cited[0]
    whose = "" if top.solver == EVERY_PROOF else f" of {top.solver}"
    figure = f"{percent(top.judged)} by the judge"
    if top.at_most > top.judged:
        figure += f", or up to {percent(top.at_most)} if the undecided passed too"
    if top.true is not None:
        figure = f"{percent(top.true)} in truth, and {figure}"
    problems = counted(top.all_problems, "problem")
    if top.problems < top.all_problems:
        problems = f"{top.problems:,} of {'its' if whose else 'the'} {problems}"
    sentence = f"The pass@{top.k}{whose} is {figure}, on {problems}.{remark}"
    title = title if len(cited) > 1 else "pass@k"
    yield _Finding([sentence], tables.pass_at_k_table(cited, noun, "pass_at_k_compared", title))


def _on_graders(grades: HumanGrades) -> _Finding:
    sentences = []
    if grades.agreements:
        least = grades.agreements[0]
        sentence = (
            f"{least.a} and {least.b} agree on pass or fail for {least.same_verdict:,} of the "
            f"{counted(least.both, 'proof')} that both grade."
        )
        if least.disputed:
            sentence += f" They differ on {name_list(least.disputed)}."
        sentences.append(sentence)
    return _Finding(sentences, tables.grader_table(grades.agreements))


def _on_the_spot_check(study: Study, grades: HumanGrades, by_step: bool) -> Iterator[str]:
    """Say what was read, and what is still to do. None of this is a finding on the solvers."""
    if grades.files:
        files = [f"{path} ({count:,})" for path, count in grades.files.items()]
        yield f"The grades were read from {name_list(files)}."
    if grades.added_later:
        yield (
            f"{counted(len(grades.added_later), 'proof')} came later, or changed since. "
            "The true figures leave those out until `spotcheck` is run again, with the same --out "
            "and a larger --n."
        )
    for progress in grades.progress:
        yield from _on_progress(progress)
    if grades.sampled and not by_step and len(set(study.label(STEP))) > 1:
        yield f"To see whether the judge's error grows in training, add --by {STEP}."


def _on_progress(progress: SpotCheckProgress) -> Iterator[str]:
    if progress.superseded:
        older = [f"{path} ({count:,})" for path, count in progress.superseded.items()]
        yield f"Grades that their grader saved again count once: passed over {name_list(older)}."
    if progress.duplicates:
        repeats = counted(progress.duplicates, "drawn proof")
        yield f"{repeats} took the grade of another item with the very same text."
    if progress.edited:
        items = name_list([f"item {number}" for number in progress.edited])
        yield f"The proof or problem of {items} was edited, so it must be graded again."
    if progress.unread_files:
        files = name_list(list(map(str, progress.unread_files)))
        yield f"There are more grades in {files}: to count them, add --human {progress.folder}."
    elif progress.ungraded:
        sentence = f"{progress.folder} has no grade yet for {counted(progress.ungraded, 'item')}."
        if progress.graded:
            sentence += " That does no harm, unless the grader skipped the hard ones."
        yield f"{sentence} If the grader's file was saved elsewhere, give it with --human."
    for fault in progress.unreadable:
        yield f"Passed over {fault}."
