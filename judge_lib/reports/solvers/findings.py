"""The sentences under the solver table. A difference is significant only if its CI excludes 0."""

from collections.abc import Mapping, Sequence

from judge_lib.render.table import Row, format_value, percent
from judge_lib.reports.solvers.pairs import FalsePassPair, SolverPair
from judge_lib.reports.solvers.pass_rates import (
    Bias,
    HumanEstimate,
    SolverRates,
    overall_agreement,
    overall_bias,
)
from judge_lib.reports.solvers.samples import EVERY_PROOF
from judge_lib.reports.solvers.totals import HumanTotal, RubricTotal
from judge_lib.reports.study.wording import LEAD_NOT_TESTED, name_list
from judge_lib.stats.intervals import Interval
from judge_lib.text import counted

SPOT_CHECK_ADVICE = (
    "A judge's grades can be far from a human's. To measure the gap, grade a `spotcheck` sample."
)
_UNCONFIRMED = "no human grades confirm it"


def _bracketed(interval: Interval, style: str) -> str:
    return f"[{format_value(interval.low, style)}, {format_value(interval.high, style)}]"


def pass_rate_finding(rates: SolverRates) -> str:
    """Give one solver's human pass rate, or else the judge's."""
    name = rates.solver.name
    whose = "" if name == EVERY_PROOF else f" of {name}"
    if rates.human and rates.human_ci:
        verb = "is" if rates.graded == len(rates.solver.proofs) else "is estimated at"
        rate = f"{percent(rates.human.value)} {_bracketed(rates.human_ci, '.0%')}"
        return f"The human pass rate{whose} {verb} {rate}."
    rate = f"{percent(rates.judge_rate.value)} {_bracketed(rates.judge_rate.interval(), '.0%')}"
    return f"By the judge, the pass rate{whose} is {rate}; {_UNCONFIRMED}."


def pair_finding(
    pair: SolverPair, *, by_step: bool, shares_every_problem: bool, is_top_two: bool
) -> str:
    """Say whether A, the higher of the two, is significantly ahead of B.

    `is_top_two` says that they are the best two of more solvers.
    """
    basis = "Between the top two, by" if is_top_two else "By"
    basis += " human grades" if pair.is_human else " the judge"
    if not shares_every_problem:
        rates = f"{percent(pair.rate_a)} against {percent(pair.rate_b)}"
        basis += f" on their {counted(pair.problems or 0, 'shared problem')} ({rates})"
    points = format_value(pair.difference, ".1%") + " points"
    if pair.ci is None:
        return (
            f"{basis}, {pair.a} and {pair.b} are {points} apart, but one problem is too few for a "
            "significance test."
        )
    gap = f"{points} {_bracketed(pair.ci, '.1%')}"
    if pair.ci.low <= 0:
        sentence = f"{basis}, {pair.a} and {pair.b} are not significantly different: {gap}."
        if pair.could_be_overturned:
            sentence += " Undecided proofs could reverse their order."
        return sentence
    how = "significantly " if pair.is_human else ""
    claim = f"{pair.a} is {how}ahead of {pair.b}"
    if by_step:
        claim = f"the pass rate is {how}higher in {pair.a} than in {pair.b}"
    ending = "" if pair.is_human else f"; {_UNCONFIRMED}"
    return f"{basis}, {claim}, by {gap}{ending}."


def bias_finding(estimates: Mapping[str, HumanEstimate], *, covers_all: bool) -> str:
    """Give the judge's agreement with the humans, and say where its bias is significant.

    Without `covers_all`, some solvers have no estimate, so the sentence names those that do.
    """
    every = list(estimates.values())
    overall = overall_bias(every)
    size = f"{format_value(overall.value, '+.1%')} points {_bracketed(overall.ci, '+.1%')}"
    scope = "" if covers_all else f" for {name_list(list(estimates))}"
    sentences = []
    if (agreement := overall_agreement(every)) is not None:
        is_estimate = any(each.graded.total() < each.proofs for each in every)
        share = f"{'an estimated ' if is_estimate else ''}{percent(agreement)}"
        sentences.append(f"The judge agrees with the humans on {share} of proofs{scope}.")
    subject = "Its" if sentences else "The judge's"
    subject += " overall pass rate" if len(every) > 1 else " pass rate"
    sentences.append(f"{subject}{scope} is {_bias_verdict(overall)}: {size}.")
    return " ".join(sentences + _solvers_with_bias(estimates))


def _bias_verdict(bias: Bias) -> str:
    return f"significantly {bias.direction}" if bias.direction else "not significantly biased"


def _solvers_with_bias(estimates: Mapping[str, HumanEstimate]) -> list[str]:
    if len(estimates) == 1:
        return []
    clauses = []
    for direction in ("too high", "too low"):
        if names := [name for name, each in estimates.items() if each.bias.direction == direction]:
            clauses.append(f"{direction} for {name_list(names)}")
    return [f"It is significantly {', and '.join(clauses)}."] if clauses else []


def false_pass_findings(pairs: Sequence[FalsePassPair], by_step: bool) -> list[str]:
    """Name the most significant difference in the judge's false-pass rates, if there is one."""
    if not pairs or not pairs[0].test.is_significant:
        return []
    pair = pairs[0]
    sentence = (
        f"The judge passes significantly more of the wrong proofs from {pair.a} "
        f"({percent(pair.rate_a)} of {pair.wrong_a:,}) than from {pair.b} "
        f"({percent(pair.rate_b)} of {pair.wrong_b:,})."
    )
    return [f"{sentence} A rise in training suggests reward hacking." if by_step else sentence]


def several_judges_findings(cells: Sequence[Row]) -> list[str]:
    """Say whether the judges agree on the best solver. `cells` are from `groups.group_rows`."""
    rates_by_judge: dict[str, dict[str, float]] = {}
    for cell in cells:
        rates_by_judge.setdefault(cell["system"], {})[cell["group"]] = cell["pass_rate"]
    if len({cell["group"] for cell in cells}) == 1:
        rates = [cell["pass_rate"] for cell in cells]
        return [
            f"The judges' pass rates range from {percent(min(rates))} to {percent(max(rates))}."
        ]
    return [_leaders_finding(rates_by_judge, "the highest pass rate")]


def _leaders_finding(values_by_judge: Mapping[str, Mapping[str, float]], superlative: str) -> str:
    if len({frozenset(values) for values in values_by_judge.values()}) > 1:
        return "The judges did not all grade the same proofs, so no leader is named."
    leaders = {judge: _leaders(values) for judge, values in values_by_judge.items()}
    if common := set.intersection(*map(set, leaders.values())):
        return f"Every judge gives {name_list(sorted(common))} {superlative}; {_UNCONFIRMED}."
    picks = [f"{name_list(names)} by {judge}" for judge, names in leaders.items()]
    return f"The judges disagree on which has {superlative}: {'; '.join(picks)}."


def _leaders(values: Mapping[str, float]) -> list[str]:
    """Return the names with the highest value."""
    highest = max(values.values())
    return [name for name, value in values.items() if round(highest - value, 9) == 0]


def judge_total_findings(totals: Sequence[RubricTotal]) -> list[str]:
    """Say who has the most points by the rubric judges, and whose gaps could change that."""
    points_by_judge: dict[str, dict[str, float]] = {}
    for total in totals:
        points_by_judge.setdefault(total.judge, {})[total.solver] = total.points
    best = max(totals, key=lambda total: total.points)
    score = f"{best.points:.1f} of {best.out_of:g}"
    if len({total.solver for total in totals}) == 1:
        lowest = min(total.points for total in totals)
        if len(totals) > 1:
            return [f"The judges give between {lowest:.1f} and {score} points; {_UNCONFIRMED}."]
        return [f"The judge gives {score} points; {_UNCONFIRMED}."]
    if len(points_by_judge) > 1:
        findings = [_leaders_finding(points_by_judge, "the most points")]
    else:
        gives = f"{name_list(_leaders(points_by_judge[best.judge]))} the most points, {score}"
        findings = [f"The judge gives {gives}; no human grades or significance test confirm it."]

    def could_lead(total: RubricTotal) -> bool:
        return total.points < max(points_by_judge[total.judge].values()) <= total.at_most

    if rivals := list(dict.fromkeys(total.solver for total in totals if could_lead(total))):
        findings.append(
            f"{name_list(rivals)} could catch up if ungraded proofs and missing problems earned "
            "full points."
        )
    return findings


def human_total_findings(totals: Sequence[HumanTotal]) -> list[str]:
    """Give the highest human total, and say where the rubric judge's bias is significant."""
    estimates = {total.by_judge.solver: total.human for total in totals if total.human}
    best = next(total for total in totals if total.human)
    name, scale = best.by_judge.solver, best.represented_points
    human = estimates[name]
    points = f"{best.human_points:.1f}"
    if human.graded.total() < human.proofs:
        ci = Interval(scale * human.ci.low, scale * human.ci.high)
        points = f"an estimated {points} {_bracketed(ci, '.1f')}"
    leaders = _leaders({each.by_judge.solver: each.human_points for each in totals if each.human})
    gives = f"{name_list(leaders)} the most points," if len(estimates) > 1 else name
    verdict = _bias_verdict(overall_bias(list(estimates.values())))
    overall = "Overall, the" if len(estimates) > 1 else "The"
    bias = [f"{overall} judge's total is {verdict}.", *_solvers_with_bias(estimates)]
    lead = f"Human grades give {gives} {points} of {best.out_of:g}."
    if len(leaders) == 1 < len(estimates):
        lead += f" {LEAD_NOT_TESTED}"
    return [lead, " ".join(bias)]
