"""The claims about the samples, the calls and the reasoning effort."""

from judge_lib.paper.audit.claims.common import (
    ESTIMATES,
    highest,
)
from judge_lib.paper.audit.claims.verdicts import ClaimResult, ClaimTest, claim, one_test_result
from judge_lib.paper.audit.evidence import Evidence
from judge_lib.paper.audit.wording import short_name, value_list, value_range
from judge_lib.paper.systems import JUDGES, RUNS, TABLE_SYSTEMS, run_key
from judge_lib.paper.tables import T4
from judge_lib.presets import CHEAP, DEEPSEEK, FRONTIER, GEMINI, GEMMA, GPT_OSS
from judge_lib.scores import SAMPLES


@claim(20, "4", "The samples are drawn with seeds 42 and 7")
def _samples(read: Evidence) -> ClaimResult:
    matching = sum(read.numbers("baseline", "drawn", sample=SAMPLES))
    n = read.number("baseline", "n", sample="all")
    values = f"{matching:,} of {n:,} proofs fall in their stated sample"
    return one_test_result("repeating the split", matching == n, values)


@claim(21, "4", "4 scores, under 0.1%, are outside 0, 1, 6 and 7")
def _odd_scores(read: Evidence) -> ClaimResult:
    odd = sum(read.numbers("bias", "odd"))
    n = sum(read.numbers("bias", "n"))
    holds = odd == 4 and odd / n < 0.001
    return one_test_result("a count", holds, f"{odd} of {n:,}, or {odd / n:.2%}")


@claim(22, "4", "Gemma over-credits and DeepSeek under-credits, in every run")
def _bias(read: Evidence) -> ClaimResult:
    gemma = read.numbers("bias", "bias", system=GEMMA, sample="validation", run=RUNS)
    deepseek = read.numbers("bias", "bias", system=DEEPSEEK, sample="validation", run=RUNS)
    values = f"Gemma {value_range(gemma, '+.2f')}, DeepSeek {value_range(deepseek, '+.2f')}"
    return one_test_result("mean bias", min(gemma) > 0 > max(deepseek), values)


@claim(7, "4", "Under 2% of all calls gave no score at their first attempt")
def _failure_rate(read: Evidence) -> ClaimResult:
    failed = sum(read.numbers("failures", "first_attempt_failures"))
    calls = sum(read.numbers("failures", "calls"))
    values = f"{failed:,} of {calls:,}, or {failed / calls:.1%}"
    rates = {}
    for judge in JUDGES:
        rates[judge] = read.number("failures", "failure_rate", system=" ".join(run_key(judge)))
    worst = highest(rates)
    context = (
        "The paper pools its judges. The highest rate in an original run is "
        f"{short_name(worst)}'s, with {rates[worst]:.1%}. tables/supporting/failures_validation.md "
        "shows what the failures could change in Table 1."
    )
    return one_test_result("a count", failed / calls < 0.02, values, context)


@claim(23, "4", "In the end a cheap judge has 1,000 scores, and a frontier model 200")
def _coverage(read: Evidence) -> ClaimResult:
    cheap = read.numbers("metrics_full", "n", system=CHEAP)
    frontier = read.numbers("metrics_validation", "n", system=FRONTIER)
    holds = set(cheap) == {1000} and set(frontier) == {200}
    values = f"at least {min(cheap):,} and {min(frontier):,}"
    return one_test_result("a count", holds, values)


@claim(30, "5", "About 30% of proofs pass, so failing all of them scores 0.715")
def _fail_everything(read: Evidence) -> ClaimResult:
    agreement = read.number("baseline", "pass_agree", sample="validation")
    return one_test_result("a count", round(agreement, 3) == 0.715, f"{1 - agreement:.1%} pass")


@claim(43, "A", "At 4 times the reasoning Gemini agrees as often; ten verdicts flip")
def _geminis_effort(read: Evidence) -> ClaimResult:
    tokens = read.by_system(T4, "reasoning_tokens", TABLE_SYSTEMS[4])
    agreement = read.by_system(T4, "pass_agree", TABLE_SYSTEMS[4])
    flips = read.number("changed_verdicts", "changed", system=GEMINI)
    times = tokens["high"] / tokens["default"]
    unchanged = agreement["high"] == agreement["default"]
    holds = round(times) == 4 and unchanged and flips == 10
    values = f"{times:.1f} times the tokens; {value_list(agreement)}; {flips} flip"
    return one_test_result(ESTIMATES, holds, values)


@claim(17, "A", "More effort takes GPT-OSS from 0.72 to 0.84 on the prior sample")
def _gpt_oss_effort(read: Evidence) -> ClaimResult:
    minimal = read.number("prior_sample", "pass_agree", system=GPT_OSS, reasoning="minimal")
    at_first = read.number("prior_sample", "first_pass_agree", system=GPT_OSS, reasoning="xhigh")
    retried = read.number("prior_sample", "pass_agree", system=GPT_OSS, reasoning="xhigh")

    def rises(method: str, xhigh: float) -> ClaimTest:
        holds = round(minimal, 2) == 0.72 and round(xhigh, 2) == 0.84
        return ClaimTest(method, holds, f"{minimal:.3f} at minimal, and {xhigh:.3f} at xhigh")

    tests = [rises("first attempts only", at_first), rises("all scores", retried)]
    summary = f"{minimal:.3f} to {at_first:.3f} on first attempts; to {retried:.3f} with retries"
    context = (
        "Section 4 says that failed calls were rerun, and Table 2 counts the retries. We get 0.84 "
        "only by leaving out the proofs whose first attempt failed."
    )
    return ClaimResult(summary, tests, [context])
