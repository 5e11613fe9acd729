"""The sentences on judges. Each is fixed, and is filled in from rows that are printed with it.

One system is called better than another only where the row's range of points behind the leader
excludes 0. Where it does not, the two are never called equal.
"""

from collections.abc import Collection, Iterator, Sequence

from judge_lib.render.table import format_value, percent
from judge_lib.reports.judges.measures import SystemMetrics
from judge_lib.reports.judges.ranking import FAIL_EVERYTHING, RankedSystem, Ranking
from judge_lib.reports.panels.rules import SimulatedRule
from judge_lib.reports.panels.selection import CrossValidation
from judge_lib.reports.study.systems import Study, System
from judge_lib.reports.study.wording import name_list, proofs_and_problems
from judge_lib.text import counted

BETTER = "shown to be better than"
WORSE = "shown to be worse than"
NOT_SHOWN = "not shown to differ from"


def standing(other: RankedSystem) -> str:
    """Say how the leader stands to another line of the ranking."""
    if other.behind and other.behind.low > 0:
        return BETTER
    if other.behind and other.behind.high < 0:
        return WORSE
    return NOT_SHOWN


def _agreement(place: RankedSystem) -> str:
    """Say an agreement with its range first, since few grades make the estimate mean little."""
    figures = place.measured.accuracy
    low, high = place.measured.agreement_interval or (0, 1)
    return (
        f"with the humans is between {format_value(low)} and {format_value(high)}; on "
        f"{counted(figures.n, 'proof')} it was {format_value(figures.pass_agree)}."
    )


def on_users(printed: Sequence[RankedSystem], users: Collection[str]) -> Iterator[str]:
    """Say where the user's best system stands among the paper's, unless it leads."""
    own = printed[0]
    if own.name in users and own.behind:
        yield (
            f"Your {own.name} ranks {own.rank} on the proofs that it shares with the paper's "
            f"judges. Its agreement {_agreement(own)}"
        )


def on_leader(leader: RankedSystem, others: Sequence[RankedSystem]) -> Iterator[str]:
    """Say who leads, and from which of the others it is shown to differ."""
    level = [place.name for place in others if place.rank == 1]
    if not others:
        yield f"The agreement of {leader.name} {_agreement(leader)}"
    elif level:
        names = name_list([leader.name, *level])
        yield f"{names} share the lead. The agreement of {leader.name} {_agreement(leader)}"
    else:
        yield f"{leader.name} leads. Its agreement {_agreement(leader)}"
    clauses = []
    for verdict in (WORSE, BETTER, NOT_SHOWN):
        names_here = [place.name for place in others if standing(place) == verdict]
        if not names_here:
            continue
        where = ", on all the proofs that they share" if verdict == WORSE else ""
        clauses.append(f"{verdict} {name_list(names_here)}{where}")
    if clauses:
        yield f"{leader.name} is {'; and is '.join(clauses)}."


def on_undecided(place: RankedSystem) -> Iterator[str]:
    """Say so if the proofs that were left out could take an agreement outside its stated range."""
    bounds, stated = place.bounds, place.measured.agreement_interval
    if not bounds or not stated:
        return
    if bounds.least < stated.low or bounds.most > stated.high:
        yield (
            f"On all {counted(bounds.graded, 'graded proof')}, of which {place.name} left "
            f"{bounds.undecided:,} undecided, its agreement could be from "
            f"{format_value(bounds.least)} to {format_value(bounds.most)}."
        )


def on_blind_rule(leader: RankedSystem, blind: RankedSystem) -> Iterator[str]:
    """Set the leader against the best rule that reads no proof."""
    rule = "Failing" if blind.name == FAIL_EVERYTHING else "Passing"
    score = format_value(blind.measured.accuracy.pass_agree)
    yield f"{rule} everything would score {score}. {leader.name} is {standing(blind)} that."


def on_false_passes(place: RankedSystem) -> Iterator[str]:
    """Say how many wrong proofs a system passes."""
    figures = place.measured.accuracy
    wrong = round(figures.false_pass + figures.true_fail)
    if wrong:
        passed = format_value(
            figures.false_pass, "int" if isinstance(figures.false_pass, int) else ",.2f"
        )
        failed = f"the {counted(wrong, 'proof')} that the humans failed"
        yield f"{place.name} passes {passed} of {failed}."


def on_margin(ranking: Ranking, others: Sequence[RankedSystem], margin: float) -> Iterator[str]:
    """Say which of the others are nearly as good as the leader, and whether one costs less.

    That none is, is said only if it holds for the rows that wait for `--all` too. It is not said
    of the rows without a rank, which may well be within the margin.
    """
    leader, *rest = ranking.places
    if any(standing(place) == WORSE for place in rest):
        return  # A leader that loses on a wider set of proofs is no standard for the others.
    within = f"shown to be within {margin * 100:g} points of the leader"
    at_most = {place.name: place.behind.high for place in rest if place.behind}
    close = [place for place in others if at_most[place.name] < margin]
    in_doubt = [place.name for place in others if standing(place) == NOT_SHOWN]
    if cheapest := _cheapest_below(leader, close):
        bill = cheapest.measured.spend
        own, leaders = (
            format_value(bill.cost, "usd"),
            format_value(leader.measured.spend.cost, "usd"),
        )
        unpriced = ", not counting its unpriced calls" if bill.calls_without_cost else ""
        yield f"{cheapest.name} is {within}, and costs {own} against {leaders}{unpriced}."
    elif close:
        verb = "are" if len(close) > 1 else "is"
        no_saving = ", but not to cost less" if leader.measured.spend.cost else ""
        yield f"{name_list([place.name for place in close])} {verb} {within}{no_saving}."
    elif in_doubt and min(at_most.values()) >= margin:
        closest = min(in_doubt, key=at_most.__getitem__)
        points = format_value(100 * at_most[closest], ".1f")
        yield f"No ranked system is {within}: {closest} could be {points} points behind."


def _cheapest_below(leader: RankedSystem, places: Sequence[RankedSystem]) -> RankedSystem | None:
    """A cost with unpriced calls is only a lower bound, so a complete one is preferred."""
    leaders_cost = leader.measured.spend.cost or 0
    cheaper = []
    for place in places:
        cost, is_partial = place.measured.spend.cost, place.measured.spend.calls_without_cost > 0
        if cost is not None and cost < leaders_cost:
            cheaper.append((is_partial, cost, place))
    return min(cheaper, key=lambda each: each[:2])[2] if cheaper else None


def on_hindsight(
    leader: RankedSystem, best: SimulatedRule, selection: CrossValidation
) -> Iterator[str]:
    """If a panel seems to beat the leader, say what picking one is really worth."""
    if round(best.agreement, 3) > round(leader.measured.accuracy.pass_agree or 0, 3):
        yield (
            f"The best panel among the rules scores {format_value(best.agreement)}, "
            "but it was picked in "
            f"hindsight. Picking a rule on some {selection.unit} and scoring it on the others "
            f"gives {format_value(selection.held_out)}."
        )


def on_left_out(systems: Sequence[System], ranked: Collection[str]) -> Iterator[str]:
    """Name the systems that really ran, and that the ranking has no line for."""
    apart = [each.name for each in systems if each.name not in ranked and not each.is_simulated]
    if apart:
        yield f"Not in this ranking, since they cover other proofs: {name_list(apart)}."


def partial_grading_notes(study: Study, drawn: int) -> Iterator[str]:
    """Warn if only some proofs have a human grade, and not all of those were drawn at random."""
    graded = len(study.ids) - study.human.count(None)
    if drawn < graded < len(study.ids):
        yield (
            f"Only {graded:,} of the {len(study.ids):,} proofs have a human grade. That subset may "
            "be hand-picked, so agreement on it says nothing sure about the other proofs."
        )


def on_pass_rate(measured: SystemMetrics) -> Iterator[str]:
    """Say what share of its proofs a system passes."""
    passes = measured.pass_rate
    rate = f"{percent(passes.rate or 0)} of {proofs_and_problems(passes.proofs, measured.problems)}"
    if passes.undecided:
        rate += f", or up to {percent(passes.at_most or 0)} if the undecided passed too"
    yield (
        f"{measured.name} passes {rate}. That is the judge's rate, which may be far from the true "
        "one. For the true rate, grade a sample drawn by `python -m judge_lib.spotcheck`."
    )
