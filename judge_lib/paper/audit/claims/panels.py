"""The claims on the consensus rules, and on the intervals of the full benchmark."""

from collections import Counter
from statistics import fmean

from judge_lib.paper.audit.claims.common import (
    BY_RUN,
    ESTIMATES,
    PAIRED,
    highest,
    listed,
    named,
    overlap,
    span,
)
from judge_lib.paper.audit.claims.evidence import Evidence
from judge_lib.paper.audit.claims.verdicts import ClaimResult, ClaimTest, by_one_test, claim
from judge_lib.paper.systems import JUDGES, PANEL_MEMBERS, TABLE_SYSTEMS
from judge_lib.paper.tables import T1, T2
from judge_lib.presets import ALL_THREE, CHEAP, FRONTIER, GEMMA, GPT_OSS, MAJORITY, OPUS
from judge_lib.render.table import format_value

_AFTER_THE_FACT = "The paper says that it chose the rule after the fact, and asks for replication."


@claim(5, "1", "All-three-pass beats all five judges on agreement", in_each_run=True)
def _panel_agrees_more(read: Evidence) -> ClaimResult:
    leads = read.numbers("panel_by_run", "difference", b=JUDGES, run=read.run)
    differs = read.flags("panel_by_run", "differs", b=JUDGES, run=read.run)
    ahead = ClaimTest(ESTIMATES, min(leads) > 0, f"it leads by {span(leads)}")
    shown = f"it is shown to differ from {sum(differs)} of {len(differs)}"
    paired = ClaimTest(PAIRED, ahead.holds and all(differs), shown)
    return ClaimResult(f"{ahead.figures}; {paired.figures}", [ahead, paired], [_AFTER_THE_FACT])


@claim(19, "1", "All-three-pass beats all five judges on precision", in_each_run=True)
def _panel_is_more_precise(read: Evidence) -> ClaimResult:
    leads = read.numbers("panel_by_run", "precision_difference", b=JUDGES, run=read.run)
    lows = read.numbers("panel_by_run", "precision_low", b=JUDGES, run=read.run)
    clear = [low > 0 for low in lows]
    ahead = ClaimTest(ESTIMATES, min(leads) > 0, f"it leads by {span(leads)}")
    shown = f"{sum(clear)} of {len(clear)} intervals exclude 0"
    paired = ClaimTest("the paired bootstrap by problem", all(clear), shown)
    recall = read.by_system(BY_RUN, "recall", (ALL_THREE, *FRONTIER), run=read.run)
    context = [_AFTER_THE_FACT, f"The rule pays for its precision in recall: {listed(recall)}."]
    return ClaimResult(f"{ahead.figures}; {paired.figures}", [ahead, paired], context)


@claim(13, "6.2", "All-three-pass is within noise of every alternative", in_each_run=True)
def _within_noise(read: Evidence) -> ClaimResult:
    overlapping = overlap(read, BY_RUN, [ALL_THREE], TABLE_SYSTEMS[1], run=read.run)
    apart = []
    for other in TABLE_SYSTEMS[1]:
        if any(read.flags("panel_by_run", "differs", b=other, run=read.run)):
            apart.append(other)
    paired = ClaimTest(PAIRED, not apart, f"it differs from {named(apart)}")
    leads = read.numbers("panel_by_run", "difference", run=read.run)
    own = read.interval(BY_RUN, system=ALL_THREE, run=read.run)
    gemmas = read.interval(BY_RUN, system=GEMMA, run=read.run)
    context = (
        f"The claim is about agreement, on which the rule leads by {span(leads)}. Its interval "
        f"starts at {format_value(own.low)}, and Gemma's ends at {format_value(gemmas.high)}."
    )
    gist = f"{overlapping.figures}; paired, {paired.figures}"
    return ClaimResult(gist, [overlapping, paired], [context])


@claim(27, "5", "The majority matches Opus but trails its best member", in_each_run=True)
def _majority(read: Evidence) -> ClaimResult:
    agreement = read.by_system(BY_RUN, "pass_agree", (MAJORITY, OPUS, *CHEAP), run=read.run)
    best = highest({judge: agreement[judge] for judge in CHEAP})
    f1 = read.by_system(BY_RUN, "f1", (MAJORITY, best), run=read.run)
    cost = read.by_system(T1, "cost_per_200", (MAJORITY, GPT_OSS))
    times = cost[MAJORITY] / cost[GPT_OSS]

    matches = agreement[MAJORITY] >= agreement[OPUS]
    trails = agreement[MAJORITY] < agreement[best] and f1[MAJORITY] < f1[best]
    compared = listed({system: agreement[system] for system in (MAJORITY, OPUS, best)})
    gist = f"{compared}; F1 {format_value(f1[MAJORITY])} against {format_value(f1[best])}"
    figures = (
        f"agreement is {compared}; F1 is {listed(f1)}; the majority costs {times:.1f} times as "
        "much as GPT-OSS, where the paper says about five"
    )
    return ClaimResult(
        gist, [ClaimTest(ESTIMATES, matches and trails and round(times) == 5, figures)]
    )


@claim(32, "6.1", "All-three-pass has the best agreement and precision on 1,000 proofs")
def _best_rule(read: Evidence) -> ClaimResult:
    agreement = read.by_system(T2, "pass_agree", TABLE_SYSTEMS[2])
    precision = read.by_system(T2, "precision", TABLE_SYSTEMS[2])
    holds = highest(agreement) == ALL_THREE and highest(precision) == ALL_THREE
    figures = f"agreement {format_value(agreement[ALL_THREE])}, precision {format_value(precision[ALL_THREE])}"
    held_out = read.number("rule_selection", "pass_agree", rule="varies")
    context = f"A rule that is chosen on other problems agrees {format_value(held_out)}."
    return by_one_test(ESTIMATES, holds, figures, _AFTER_THE_FACT, context)


@claim(33, "6.1", "Of the consensus rules, the majority has the highest recall")
def _best_recall(read: Evidence) -> ClaimResult:
    recall = read.by_system(T2, "recall", PANEL_MEMBERS)
    figures = f"it has {format_value(recall[MAJORITY])}"
    context = f"Gemma alone has {format_value(read.number(T2, 'recall', system=GEMMA))}."
    return by_one_test(ESTIMATES, highest(recall) == MAJORITY, figures, context)


@claim(2, "6.1", "All of Table 2's intervals overlap")
def _table2_overlaps(read: Evidence) -> ClaimResult:
    overlapping = overlap(read, T2, TABLE_SYSTEMS[2], TABLE_SYSTEMS[2])
    others = [system for system in TABLE_SYSTEMS[2] if system != GEMMA]
    without_gemma = overlap(read, T2, others, others)
    by_problem = overlap(read, "intervals_full", TABLE_SYSTEMS[2], TABLE_SYSTEMS[2], "cluster")
    context = [
        f"Section 7 says it of only the leading systems. Without Gemma, {without_gemma.figures}.",
        f"In the bootstrap by problem, which Table 2 does not use, {by_problem.figures}.",
    ]
    return ClaimResult(overlapping.figures, [overlapping], context)


@claim(34, "6.1, 7", "No single configuration stands out on the full benchmark")
def _no_single_best(read: Evidence) -> ClaimResult:
    pairs = zip(
        read.words("differences_full", "a"),
        read.words("differences_full", "b"),
        read.numbers("differences_full", "difference"),
        read.flags("differences_full", "differs"),
        strict=True,
    )
    wins = Counter[str]()
    for a, b, difference, differs in pairs:
        if differs:
            winner = a if difference > 0 else b
            wins[winner] += 1
    most_wins = max(wins.values(), default=0)
    others = len(read.by_system(T2, "pass_agree", TABLE_SYSTEMS[2])) - 1
    figures = f"none beats more than {most_wins} of the other {others}"
    return by_one_test(PAIRED, most_wins < others, figures)


@claim(35, "6.1", "A pair with DeepSeek is precise, and adding Gemma changes little")
def _strict_pairs(read: Evidence) -> ClaimResult:
    with_deepseek = read.numbers(T2, "precision", system=("deepseek+gpt-oss", "deepseek+gemma"))
    without = read.number(T2, "precision", system="gpt-oss+gemma")
    changed = read.number("changed_verdicts", "share", between="with and without Gemma")
    holds = min(with_deepseek) > without and changed < 0.01
    precision = f"precision {span(with_deepseek)}, or {format_value(without)} without it"
    figures = f"{precision}; {changed:.1%} of verdicts flip"
    return by_one_test(ESTIMATES, holds, figures)


@claim(14, "7", "Bootstrap intervals by problem would be somewhat wider")
def _somewhat_wider(read: Evidence) -> ClaimResult:
    on_sample = _times_wider(read, T1, "intervals_validation")
    on_all = _times_wider(read, T2, "intervals_full")
    gist = f"{on_sample:.1f} times as wide on 200 proofs, and {on_all:.1f} times on 1,000"
    loose = ClaimTest("a loose reading, that they are wider", min(on_sample, on_all) > 1, gist)
    most = max(on_sample, on_all)
    strict = ClaimTest(
        "a strict reading, that they are under 1.5 times as wide",
        loose.holds and most < 1.5,
        f"up to {most:.1f} times",
    )
    context = "The paper gives no number, so both readings are ours. Each is a mean over systems."
    return ClaimResult(gist, [loose, strict], [context])


def _times_wider(read: Evidence, papers: str, referees: str) -> float:
    """Return the mean width of the referee's intervals by problem, in widths of the paper's."""
    ratios = []
    for system in read.words(papers, "system"):
        by_proof = read.interval(papers, system=system)
        by_problem = read.interval(referees, "cluster", system=system)
        ratios.append((by_problem.high - by_problem.low) / (by_proof.high - by_proof.low))
    return fmean(ratios)
