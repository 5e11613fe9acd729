"""The claims on what the judges cost."""

from itertools import product
from statistics import fmean

from judge_lib.paper.audit.claims.common import listed, span
from judge_lib.paper.audit.claims.evidence import Evidence
from judge_lib.paper.audit.claims.verdicts import ClaimResult, ClaimTest, by_one_test, claim
from judge_lib.paper.systems import REPLICATES, TABLE_SYSTEMS
from judge_lib.paper.tables import T1, T4
from judge_lib.presets import CHEAP, FRONTIER, GEMINI, GPT_OSS, OPUS

_TABLE_1 = "Table 1's costs"
# Dollars a million tokens, as Gemini's run at high reasoning was billed: see scores/README.md.
_GEMINI_INPUT_PRICE = 2
_GEMINI_OUTPUT_PRICE = 12


def _times_cheaper(read: Evidence) -> list[float]:
    """Return the ratio of each frontier model's cost to each cheap judge's."""
    frontier = read.numbers(T1, "cost_per_200", system=FRONTIER)
    cheap = read.numbers(T1, "cost_per_200", system=CHEAP)
    return [dear / low for dear, low in product(frontier, cheap)]


@claim(26, "5", "200 gradings cost a cheap judge under $1, the frontier $28 to $32")
def _costs(read: Evidence) -> ClaimResult:
    cheap = read.numbers(T1, "cost_per_200", system=CHEAP)
    frontier = read.numbers(T1, "cost_per_200", system=FRONTIER)
    in_range = all(28 <= int(cost) <= 32 for cost in frontier)  # The paper drops the cents.
    holds = max(cheap) < 1 and in_range
    printed = ClaimTest(_TABLE_1, holds, f"{span(cheap, 'usd')}, and {span(frontier, 'usd')}")
    bills = read.numbers("tokens", "cost", system=CHEAP, run=REPLICATES)
    billed = ClaimTest(
        "the bills of the cheap judges' replicates", max(bills) < 1, span(bills, "usd")
    )
    return ClaimResult(printed.figures, [printed, billed])


@claim(9, "5", "GPT-OSS is about 100 times cheaper than Opus, and 90 than Gemini")
def _price_gap(read: Evidence) -> ClaimResult:
    cost = read.by_system(T1, "cost_per_200", (GPT_OSS, *FRONTIER))

    def gap(method: str, gpt_oss: float) -> ClaimTest:
        opus = cost[OPUS] / gpt_oss
        gemini = cost[GEMINI] / gpt_oss
        holds = round(opus, -1) == 100 and round(gemini, -1) == 90
        return ClaimTest(method, holds, f"{opus:.0f} and {gemini:.0f} times")

    bills = read.numbers("tokens", "cost", system=GPT_OSS, run=REPLICATES)
    printed = gap(_TABLE_1, cost[GPT_OSS])
    billed = gap("the mean bill of GPT-OSS's replicates", fmean(bills))
    gist = f"{printed.figures} as estimated; {billed.figures} on later bills"
    context = "Table 1's costs are estimates, apart from Gemini's. Opus's is used in both methods."
    return ClaimResult(gist, [printed, billed], [context])


@claim(28, "5", "Every cheap judge is one to two orders of magnitude cheaper")
def _orders_of_magnitude(read: Evidence) -> ClaimResult:
    times = _times_cheaper(read)
    holds = min(times) >= 10 and round(max(times), -1) <= 100
    return by_one_test(_TABLE_1, holds, f"{span(times, '.0f')} times")


@claim(15, "8", "The cheap judges cost about 1% of what the frontier does")
def _one_per_cent(read: Evidence) -> ClaimResult:
    per_cent = [100 / times for times in _times_cheaper(read)]
    figures = f"{min(per_cent):.1f}% to {max(per_cent):.1f}%"
    # A number is nearer to 1 than to 0.1 or 10, as a ratio, if it is within a factor of root 10.
    same_order = all(10**-0.5 < share < 10**0.5 for share in per_cent)
    same_per_cent = all(round(share) == 1 for share in per_cent)
    loose = ClaimTest("a loose reading, to the nearest order of magnitude", same_order, figures)
    strict = ClaimTest("a strict reading, to the nearest per cent", same_per_cent, figures)
    cost = read.by_system(T1, "cost_per_200", (*CHEAP, *FRONTIER))
    context = f"Both readings are ours. 200 gradings cost {listed(cost, 'usd')}."
    gist = f"{figures}, depending on which two judges are compared"
    return ClaimResult(gist, [loose, strict], [context])


@claim(16, "A", "High reasoning makes Gemini cost four times as much")
def _geminis_cost(read: Evidence) -> ClaimResult:
    cost = read.by_system(T4, "cost_per_200", TABLE_SYSTEMS[4])

    def fourfold(method: str, at_default: float) -> ClaimTest:
        times = cost["high"] / at_default
        return ClaimTest(method, round(times) == 4, f"{times:.1f} times")

    default_run = {"system": GEMINI, "reasoning": "default", "sample": "validation"}
    sent = read.number("tokens", "prompt_tokens", **default_run)
    written = read.number("tokens", "completion_tokens", **default_run)
    repriced = (_GEMINI_INPUT_PRICE * sent + _GEMINI_OUTPUT_PRICE * written) / 1e6
    printed = fourfold("Table 4's costs", cost["default"])
    at_one_price = fourfold("equal prices", repriced)
    gist = f"{printed.figures} in Table 4; {at_one_price.figures} at equal prices"
    context = "The default run's cost is an estimate, at lower prices than the high run was billed."
    return ClaimResult(gist, [printed, at_one_price], [context])
