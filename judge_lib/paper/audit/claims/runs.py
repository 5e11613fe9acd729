"""The claims about how much changes from run to run, and why."""

from judge_lib.paper.audit.claims.common import (
    ESTIMATES,
    highest,
)
from judge_lib.paper.audit.claims.verdicts import ClaimResult, ClaimTest, claim, one_test_result
from judge_lib.paper.audit.evidence import Evidence
from judge_lib.paper.audit.wording import short_name, value_list, value_range
from judge_lib.paper.systems import RUNS, TABLE_SYSTEMS
from judge_lib.paper.tables import T1, T3
from judge_lib.presets import ALL_THREE, CHEAP, DEEPSEEK, GEMMA, GPT_OSS, MAJORITY, OPUS

_RERUN = "orig and rep1"


@claim(6, "1", "All-three-pass beats all five judges on stability")
def _panel_is_more_stable(read: Evidence) -> ClaimResult:
    rerun = read.number("changed_verdicts", "n", system=OPUS)
    std = read.by_system(T3, "std", (ALL_THREE, *CHEAP))
    changed = read.by_system("changed_verdicts", "changed", (ALL_THREE, OPUS), between=_RERUN)
    context = [
        f"Claim 36 checks it against the cheap judges. The std is {value_list(std)}.",
        f"Verdicts that changed on the proofs of Opus's rerun: {value_list(changed, 'int')}.",
    ]
    summary = f"of the frontier only Opus was rerun, once, on {rerun:.0f} proofs"
    return ClaimResult(summary, tests=[], context=context)


@claim(36, "6.2", "Over four runs all-three-pass has the best mean and least spread")
def _most_stable(read: Evidence) -> ClaimResult:
    mean = read.by_system(T3, "mean", TABLE_SYSTEMS[3])
    std = read.by_system(T3, "std", TABLE_SYSTEMS[3])
    holds = highest(mean) == ALL_THREE and std[ALL_THREE] == min(std.values())
    values = f"its mean is {mean[ALL_THREE]:.3f}, and its std {std[ALL_THREE]:.3f}"
    return one_test_result(ESTIMATES, holds, values)


@claim(37, "6.2", "The majority is steadier than GPT-OSS and DeepSeek, but not Gemma")
def _majority_is_steadier(read: Evidence) -> ClaimResult:
    std = read.by_system(T3, "std", (MAJORITY, *CHEAP))
    holds = std[GEMMA] < std[MAJORITY] < min(std[GPT_OSS], std[DEEPSEEK])
    return one_test_result(ESTIMATES, holds, value_list(std))


@claim(11, "Figure 4", "Apart from Gemma, cheap judges vary more than the consensus rules")
def _figure4(read: Evidence) -> ClaimResult:
    judges = read.numbers(T3, "std", system=(GPT_OSS, DEEPSEEK))
    rules = read.numbers(T3, "std", system=(MAJORITY, ALL_THREE))
    values = f"the judges {value_range(judges)}, the rules {value_range(rules)}"
    gemma = read.number(T3, "std", system=GEMMA)
    context = f"Section 6.2 names Gemma as the exception. Its std is {gemma:.3f}."
    return one_test_result(
        "the standard deviation of four runs", min(judges) > max(rules), values, context
    )


@claim(38, "6.2", "GPT-OSS's first run is its best, and DeepSeek has the best mean")
def _top_of_its_range(read: Evidence) -> ClaimResult:
    runs = {run: read.number(T3, run, system=GPT_OSS) for run in RUNS}
    mean = read.by_system(T3, "mean", CHEAP)
    holds = highest(runs) == "orig" and highest(mean) == DEEPSEEK
    values = f"GPT-OSS has {value_range(runs.values())}; DeepSeek's mean is {mean[DEEPSEEK]:.3f}"
    return one_test_result(ESTIMATES, holds, values)


@claim(12, "6.2, 7", "Runs vary because providers quantise the models differently")
def _providers_cause_variation(read: Evidence) -> ClaimResult:
    context = []
    for judge in CHEAP:
        at_one = read.number("changed_verdicts", "share", system=judge, between="one provider")
        at_two = read.number("changed_verdicts", "share", system=judge, between="two providers")
        context.append(
            f"Of {short_name(judge)}'s pairs of calls on a proof, {at_one:.1%} disagree at one "
            f"provider, and {at_two:.1%} between two."
        )
    busiest = read.texts("provider_mix", "provider", system=GPT_OSS)[0]
    share = read.number("provider_mix", "share", system=GPT_OSS, provider=busiest)
    own = read.number("hosts", "reasoning_tokens", system=GPT_OSS, provider=busiest)
    others = read.number("hosts", "others_reasoning_tokens", system=GPT_OSS, provider=busiest)
    context.append(
        f"Providers differ in another way: {busiest}, which served {share:.0%} of GPT-OSS's "
        f"replicate calls, reasoned for a median of {own:,.0f} tokens where the others took "
        f"{others:,.0f}."
    )
    summary = "no row records a quantisation, and providers were not randomised"
    return ClaimResult(summary, tests=[], context=context)


@claim(39, "6.2", "One provider serves about 93% of Gemma's calls")
def _gemmas_provider(read: Evidence) -> ClaimResult:
    busiest = read.texts("provider_mix", "provider", system=GEMMA)[0]
    share = read.number("provider_mix", "share", system=GEMMA, provider=busiest)
    return one_test_result("a count", round(share, 2) == 0.93, f"{busiest} served {share:.1%}")


@claim(40, "6.2, 7", "Running Opus again on 20 proofs changed no verdict")
def _opus_again(read: Evidence) -> ClaimResult:
    changed = read.number("changed_verdicts", "changed", system=OPUS)
    n = read.number("changed_verdicts", "n", system=OPUS)
    return one_test_result("a count", changed == 0 and n == 20, f"{changed} of {n} changed")


@claim(41, "6.2", "Self-all-3 lifts GPT-OSS and Gemma, but not DeepSeek past its best")
def _self_all_3(read: Evidence) -> ClaimResult:
    self_all_3 = read.by_system(T3, "self_all_3", CHEAP)
    mean = read.by_system(T3, "mean", CHEAP)
    deepseeks_best = max(read.number(T3, run, system=DEEPSEEK) for run in RUNS)
    lifts = self_all_3[GPT_OSS] > mean[GPT_OSS] and self_all_3[GEMMA] > mean[GEMMA]
    holds = lifts and self_all_3[DEEPSEEK] <= deepseeks_best
    values = (
        f"it gives {value_list(self_all_3)}; single runs average {value_list(mean)}; DeepSeek's "
        f"best has {deepseeks_best:.3f}"
    )
    return ClaimResult(value_list(self_all_3), [ClaimTest(ESTIMATES, holds, values)])


@claim(42, "6.2", "Self-all-3 lifts GPT-OSS's precision from 0.72 to 0.78; F1 is 0.81")
def _self_all_3_precision(read: Evidence) -> ClaimResult:
    before = read.number(T1, "precision", system=GPT_OSS)
    after = read.number("self_consensus", "precision", system=f"{GPT_OSS} self-all-3")
    f1 = read.number("self_consensus", "f1", system=f"{GPT_OSS} self-all-3")
    rounded = [round(value, 2) for value in (before, after, f1)]
    values = f"{before:.3f} to {after:.3f}, with an F1 of {f1:.3f}"
    return one_test_result(ESTIMATES, rounded == [0.72, 0.78, 0.81], values)
