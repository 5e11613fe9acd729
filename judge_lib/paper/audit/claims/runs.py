"""The claims on how much changes from run to run, and why."""

from judge_lib.paper.audit.claims.common import ESTIMATES, highest, listed, short, span
from judge_lib.paper.audit.claims.evidence import Evidence
from judge_lib.paper.audit.claims.verdicts import ClaimResult, ClaimTest, by_one_test, claim
from judge_lib.paper.systems import RUNS, TABLE_SYSTEMS
from judge_lib.paper.tables import T1, T3
from judge_lib.presets import ALL_THREE, CHEAP, DEEPSEEK, GEMMA, GPT_OSS, MAJORITY, OPUS
from judge_lib.render.table import format_value


@claim(6, "1", "All-three-pass beats all five judges on stability")
def _panel_is_more_stable(read: Evidence) -> ClaimResult:
    rerun = read.number("changed_verdicts", "n", system=OPUS)
    std = read.by_system(T3, "std", (ALL_THREE, *CHEAP))
    changed = read.by_system("changed_verdicts", "changed", (ALL_THREE, OPUS))
    context = [
        f"Against the cheap judges it can be checked, as claim 36. The spreads are {listed(std)}.",
        f"On the proofs of Opus's rerun, the verdicts that changed are {listed(changed, 'int')}.",
    ]
    gist = f"of the frontier only Opus was rerun, once, on {rerun:.0f} proofs"
    return ClaimResult(gist, tests=[], context=context)


@claim(36, "6.2", "Over four runs all-three-pass has the best mean and least spread")
def _steadiest(read: Evidence) -> ClaimResult:
    mean = read.by_system(T3, "mean", TABLE_SYSTEMS[3])
    std = read.by_system(T3, "std", TABLE_SYSTEMS[3])
    holds = highest(mean) == ALL_THREE and std[ALL_THREE] == min(std.values())
    figures = f"its mean is {format_value(mean[ALL_THREE])}, and its spread {format_value(std[ALL_THREE])}"
    return by_one_test(ESTIMATES, holds, figures)


@claim(37, "6.2", "The majority is steadier than GPT-OSS and DeepSeek, but not Gemma")
def _majority_is_steadier(read: Evidence) -> ClaimResult:
    std = read.by_system(T3, "std", (MAJORITY, *CHEAP))
    holds = std[GEMMA] < std[MAJORITY] < min(std[GPT_OSS], std[DEEPSEEK])
    return by_one_test(ESTIMATES, holds, listed(std))


@claim(11, "Figure 4", "Single cheap judges, bar Gemma, drift more than the consensus rules")
def _figure4(read: Evidence) -> ClaimResult:
    judges = read.numbers(T3, "std", system=(GPT_OSS, DEEPSEEK))
    rules = read.numbers(T3, "std", system=(MAJORITY, ALL_THREE))
    figures = f"the judges {span(judges)}, the rules {span(rules)}"
    gemma = read.number(T3, "std", system=GEMMA)
    context = f"Section 6.2 names Gemma as the exception. Its spread is {format_value(gemma)}."
    return by_one_test("the spread of four runs", min(judges) > max(rules), figures, context)


@claim(38, "6.2", "GPT-OSS's first run is its best, and DeepSeek has the best mean")
def _top_of_its_range(read: Evidence) -> ClaimResult:
    runs = {run: read.number(T3, run, system=GPT_OSS) for run in RUNS}
    mean = read.by_system(T3, "mean", CHEAP)
    holds = highest(runs) == "orig" and highest(mean) == DEEPSEEK
    figures = (
        f"GPT-OSS has {span(runs.values())}; DeepSeek's mean is {format_value(mean[DEEPSEEK])}"
    )
    return by_one_test(ESTIMATES, holds, figures)


@claim(12, "6.2, 7", "Runs vary because hosts quantise the models differently")
def _hosts_cause_variation(read: Evidence) -> ClaimResult:
    context = []
    for judge in CHEAP:
        at_one = read.number("changed_verdicts", "share", system=judge, between="one host")
        at_two = read.number("changed_verdicts", "share", system=judge, between="two hosts")
        context.append(
            f"Of {short(judge)}'s pairs of calls on a proof, {at_one:.1%} disagree at one host, "
            f"and {at_two:.1%} between two."
        )
    main_host = read.words("provider_mix", "provider", system=GPT_OSS)[0]
    own = read.number("hosts", "reasoning_tokens", system=GPT_OSS, provider=main_host)
    others = read.number("hosts", "others_reasoning_tokens", system=GPT_OSS, provider=main_host)
    context.append(
        f"Hosts differ in another way: {main_host}, GPT-OSS's main one, reasoned for a median of "
        f"{own:,.0f} tokens where the others took {others:,.0f}."
    )
    gist = "no row records a quantisation, and hosts were not assigned at random"
    return ClaimResult(gist, tests=[], context=context)


@claim(39, "6.2", "One provider serves about 93% of Gemma's calls")
def _gemmas_host(read: Evidence) -> ClaimResult:
    main_host = read.words("provider_mix", "provider", system=GEMMA)[0]
    share = read.number("provider_mix", "share", system=GEMMA, provider=main_host)
    return by_one_test("a count", round(share, 2) == 0.93, f"{main_host} served {share:.1%}")


@claim(40, "6.2, 7", "Running Opus again on 20 proofs changed no verdict")
def _opus_again(read: Evidence) -> ClaimResult:
    changed = read.number("changed_verdicts", "changed", system=OPUS)
    n = read.number("changed_verdicts", "n", system=OPUS)
    return by_one_test("a count", changed == 0 and n == 20, f"{changed} of {n} changed")


@claim(41, "6.2", "Self-all-3 lifts GPT-OSS and Gemma, but not DeepSeek past its best")
def _self_all_3(read: Evidence) -> ClaimResult:
    thrice = read.by_system(T3, "self_all_3", CHEAP)
    mean = read.by_system(T3, "mean", CHEAP)
    deepseeks_best = max(read.number(T3, run, system=DEEPSEEK) for run in RUNS)
    lifts = thrice[GPT_OSS] > mean[GPT_OSS] and thrice[GEMMA] > mean[GEMMA]
    holds = lifts and thrice[DEEPSEEK] <= deepseeks_best
    figures = (
        f"it gives {listed(thrice)}; single runs average {listed(mean)}; DeepSeek's best has "
        f"{format_value(deepseeks_best)}"
    )
    return ClaimResult(listed(thrice), [ClaimTest(ESTIMATES, holds, figures)])


@claim(42, "6.2", "Self-all-3 lifts GPT-OSS's precision from 0.72 to 0.78; F1 is 0.81")
def _self_all_3_precision(read: Evidence) -> ClaimResult:
    before = read.number(T1, "precision", system=GPT_OSS)
    after = read.number("self_consensus", "precision", system=f"{GPT_OSS} self-all-3")
    f1 = read.number("self_consensus", "f1", system=f"{GPT_OSS} self-all-3")
    rounded = [round(figure, 2) for figure in (before, after, f1)]
    figures = f"{format_value(before)} to {format_value(after)}, with an F1 of {format_value(f1)}"
    return by_one_test(ESTIMATES, rounded == [0.72, 0.78, 0.81], figures)
