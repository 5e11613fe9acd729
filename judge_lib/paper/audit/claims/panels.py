"""The claims about the consensus rules, and the intervals of the full benchmark."""

from collections import Counter
from collections.abc import Iterable
from statistics import fmean

from judge_lib.paper.audit.claims.common import (
    BY_RUN,
    ESTIMATES,
    PAIRED,
    full_overlap,
    highest,
    validation_overlap,
)
from judge_lib.paper.audit.claims.verdicts import ClaimResult, ClaimTest, claim, one_test_result
from judge_lib.paper.audit.evidence import Evidence
from judge_lib.paper.audit.wording import name_list, value_list, value_range
from judge_lib.paper.systems import JUDGES, PANEL_MEMBERS, TABLE_SYSTEMS
from judge_lib.paper.tables import T1, T2
from judge_lib.presets import ALL_THREE, CHEAP, FRONTIER, GEMMA, GPT_OSS, MAJORITY, OPUS

_POST_HOC = "The paper says that it chose the rule post hoc, and asks for replication."


@claim(5, "1", "All-three-pass beats all five judges on agreement", in_each_run=True)
def _panel_agrees_more(read: Evidence) -> ClaimResult:
    leads = read.numbers("panel_by_run", "difference", b=JUDGES, run=read.run)
    differs = read.flags("panel_by_run", "differs", b=JUDGES, run=read.run)
    ahead = ClaimTest(ESTIMATES, min(leads) > 0, f"it leads by {value_range(leads)}")
    significant = f"significant for {sum(differs)} of {len(differs)}"
    paired = ClaimTest(PAIRED, ahead.holds and all(differs), significant)
    context = [_POST_HOC, "Section 6.2 itself calls this lead within noise; see claim 13."]
    return ClaimResult(f"{ahead.values}; {paired.values}", [ahead, paired], context)


@claim(19, "1", "All-three-pass beats all five judges on precision", in_each_run=True)
def _panel_is_more_precise(read: Evidence) -> ClaimResult:
    leads = read.numbers("panel_by_run", "precision_difference", b=JUDGES, run=read.run)
    lows = read.numbers("panel_by_run", "precision_low", b=JUDGES, run=read.run)
    excludes_zero = [low > 0 for low in lows]
    ahead = ClaimTest(ESTIMATES, min(leads) > 0, f"it leads by {value_range(leads)}")
    significant = f"{sum(excludes_zero)} of {len(excludes_zero)} intervals exclude 0"
    paired = ClaimTest("the paired bootstrap by problem", all(excludes_zero), significant)
    recall = read.by_system(BY_RUN, "recall", (ALL_THREE, *FRONTIER), run=read.run)
    context = [_POST_HOC, f"The rule trades recall for precision. Recall is {value_list(recall)}."]
    return ClaimResult(f"{ahead.values}; {paired.values}", [ahead, paired], context)


@claim(13, "6.2", "All-three-pass is within noise of every alternative", in_each_run=True)
def _within_noise(read: Evidence) -> ClaimResult:
    overlapping = validation_overlap(read, [ALL_THREE], TABLE_SYSTEMS[1], read.run)
    different = []
    for other in TABLE_SYSTEMS[1]:
        if any(read.flags("panel_by_run", "differs", b=other, run=read.run)):
            different.append(other)
    outcome = f"significant against {name_list(different)}" if different else "not significant"
    paired = ClaimTest(PAIRED, not different, outcome)
    leads = read.numbers("panel_by_run", "difference", run=read.run)
    own = read.interval(BY_RUN, system=ALL_THREE, run=read.run)
    gemmas = read.interval(BY_RUN, system=GEMMA, run=read.run)
    context = (
        f"The claim is about agreement, on which the rule leads by {value_range(leads)}. Its "
        f"interval starts at {own.low:.3f}, and Gemma's ends at {gemmas.high:.3f}. Intervals that "
        "touch count as overlapping."
    )
    summary = f"{overlapping.values}; paired, {paired.values}"
    return ClaimResult(summary, [overlapping, paired], [context])


@claim(27, "5", "The majority matches Opus but trails its best member", in_each_run=True)
def _majority(read: Evidence) -> ClaimResult:
    agreement = read.by_system(BY_RUN, "pass_agree", (MAJORITY, OPUS, *CHEAP), run=read.run)
    best = highest({judge: agreement[judge] for judge in CHEAP})
    f1 = read.by_system(BY_RUN, "f1", (MAJORITY, best), run=read.run)
    cost = read.by_system(T1, "cost_per_200", (MAJORITY, GPT_OSS))
    times = cost[MAJORITY] / cost[GPT_OSS]

    matches = agreement[MAJORITY] >= agreement[OPUS]
    trails = agreement[MAJORITY] < agreement[best] and f1[MAJORITY] < f1[best]
    compared = value_list({system: agreement[system] for system in (MAJORITY, OPUS, best)})
    summary = f"{compared}; F1 {f1[MAJORITY]:.3f} against {f1[best]:.3f}"
    values = (
        f"agreement is {compared}; F1 is {value_list(f1)}; the majority costs {times:.1f} times as "
        "much as GPT-OSS, where the paper says about five"
    )
    holds = matches and trails and round(times) == 5
    return ClaimResult(summary, [ClaimTest(ESTIMATES, holds, values)])


@claim(32, "6.1", "All-three-pass has the best agreement and precision on 1,000 proofs")
def _best_rule(read: Evidence) -> ClaimResult:
    agreement = read.by_system(T2, "pass_agree", TABLE_SYSTEMS[2])
    precision = read.by_system(T2, "precision", TABLE_SYSTEMS[2])
    holds = highest(agreement) == ALL_THREE and highest(precision) == ALL_THREE
    values = f"agreement {agreement[ALL_THREE]:.3f}, precision {precision[ALL_THREE]:.3f}"
    held_out = read.number("rule_selection", "pass_agree", rule="varies")
    context = f"Cross-validated by problem, the best rule's agreement is {held_out:.3f}."
    return one_test_result(ESTIMATES, holds, values, _POST_HOC, context)


@claim(33, "6.1", "Of the consensus rules, the majority has the highest recall")
def _best_recall(read: Evidence) -> ClaimResult:
    recall = read.by_system(T2, "recall", PANEL_MEMBERS)
    values = f"it has {recall[MAJORITY]:.3f}"
    context = f"Gemma alone has {read.number(T2, 'recall', system=GEMMA):.3f}."
    return one_test_result(ESTIMATES, highest(recall) == MAJORITY, values, context)


@claim(2, "6.1", "All of Table 2's intervals overlap")
def _table2_overlaps(read: Evidence) -> ClaimResult:
    overlapping = full_overlap(read, TABLE_SYSTEMS[2])
    others = [system for system in TABLE_SYSTEMS[2] if system != GEMMA]
    without_gemma = full_overlap(read, others)
    by_problem = full_overlap(read, TABLE_SYSTEMS[2], "cluster")
    context = [
        f"Section 7 says it of only the leading systems. Without Gemma, {without_gemma.values}.",
        f"In the bootstrap by problem, which Table 2 does not use, {by_problem.values}.",
    ]
    return ClaimResult(overlapping.values, [overlapping], context)


@claim(34, "6.1, 7", "No single configuration stands out on the full benchmark")
def _no_single_best(read: Evidence) -> ClaimResult:
    pairs = zip(
        read.texts("differences_full", "a"),
        read.texts("differences_full", "b"),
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
    values = f"none beats more than {most_wins} of the other {others}"
    return one_test_result(PAIRED, most_wins < others, values)


@claim(35, "6.1", "A pair with DeepSeek is precise, and adding Gemma changes little")
def _strict_pairs(read: Evidence) -> ClaimResult:
    with_deepseek = read.numbers(T2, "precision", system=("deepseek+gpt-oss", "deepseek+gemma"))
    without = read.number(T2, "precision", system="gpt-oss+gemma")
    changed = read.number("changed_verdicts", "share", between="with and without Gemma")
    holds = min(with_deepseek) > without and changed < 0.01
    precision = f"precision {value_range(with_deepseek)}, or {without:.3f} without it"
    values = f"{precision}; {changed:.1%} of verdicts flip"
    return one_test_result(ESTIMATES, holds, values)


@claim(14, "7", "Bootstrap intervals by problem would be somewhat wider")
def _somewhat_wider(read: Evidence) -> ClaimResult:
    on_sample = _mean_width_ratio(read, "intervals_validation", TABLE_SYSTEMS[1])
    on_all = _mean_width_ratio(read, "intervals_full", TABLE_SYSTEMS[2])
    values = f"{on_sample:.1f} times as wide on 200 proofs, and {on_all:.1f} times on 1,000"
    context = "The paper gives no number. Each ratio is a mean over the systems of its table."
    method = "a lenient reading, that they are wider"
    return one_test_result(method, min(on_sample, on_all) > 1, values, context)


def _mean_width_ratio(read: Evidence, table: str, systems: Iterable[str]) -> float:
    """Return how many times wider the bootstrap is by problem than by proof, on average."""
    ratios = []
    for system in systems:
        by_proof = read.interval(table, "by_proof", system=system)
        by_problem = read.interval(table, "cluster", system=system)
        ratios.append((by_problem.high - by_problem.low) / (by_proof.high - by_proof.low))
    return fmean(ratios)
