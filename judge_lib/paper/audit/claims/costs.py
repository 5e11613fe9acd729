"""The claims about what the judges cost."""

from itertools import product
from statistics import fmean

from judge_lib.paper.audit.claims.verdicts import ClaimResult, ClaimTest, claim, one_test_result
from judge_lib.paper.audit.evidence import Evidence
from judge_lib.paper.audit.wording import value_list, value_range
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
    return [high / low for high, low in product(frontier, cheap)]


@claim(26, "5", "200 gradings cost a cheap judge under $1, the frontier $28 to $32")
def _costs(read: Evidence) -> ClaimResult:
    cheap = read.numbers(T1, "cost_per_200", system=CHEAP)
    frontier = read.numbers(T1, "cost_per_200", system=FRONTIER)
    in_range = all(28 <= int(cost) <= 32 for cost in frontier)  # The paper drops the cents.
    holds = max(cheap) < 1 and in_range
    values = f"{value_range(cheap, 'usd')}, and {value_range(frontier, 'usd')}"
    printed = ClaimTest(_TABLE_1, holds, values)
    bills = read.numbers("tokens", "cost", system=CHEAP, run=REPLICATES)
    billed = ClaimTest(
        "the bills of the cheap judges' replicates", max(bills) < 1, value_range(bills, "usd")
    )
    return ClaimResult(values, [printed, billed])


@claim(9, "5", "GPT-OSS is about 100 times cheaper than Opus, and 90 than Gemini")
def _price_gap(read: Evidence) -> ClaimResult:
    cost = read.by_system(T1, "cost_per_200", (GPT_OSS, *FRONTIER))
    opus = cost[OPUS] / cost[GPT_OSS]
    gemini = cost[GEMINI] / cost[GPT_OSS]
    holds = round(opus, -1) == 100 and round(gemini, -1) == 90
    values = f"{opus:.0f} and {gemini:.0f} times; Opus's and GPT-OSS's costs are estimates"

    bill = fmean(read.numbers("tokens", "cost", system=GPT_OSS, run=REPLICATES))
    context = (
        f"GPT-OSS's later runs were billed ${bill:.2f} on average, where Table 1 estimates "
        f"${cost[GPT_OSS]:.2f}. Gemini's bill is {cost[GEMINI] / bill:.0f} times that. Opus's cost "
        f"is {cost[OPUS] / bill:.0f} times that, but this sets an estimate against real bills."
    )
    return one_test_result(_TABLE_1, holds, values, context)


@claim(28, "5", "Every cheap judge is one to two orders of magnitude cheaper")
def _orders_of_magnitude(read: Evidence) -> ClaimResult:
    times = _times_cheaper(read)
    holds = min(times) >= 10 and round(max(times), -1) <= 100
    return one_test_result(_TABLE_1, holds, f"{value_range(times, '.0f')} times")


@claim(15, "8", "The cheap judges cost about 1% of what the frontier does")
def _one_per_cent(read: Evidence) -> ClaimResult:
    per_cent = [100 / times for times in _times_cheaper(read)]
    # As a ratio, a number is nearer to 1 than to 0.1 or 10 if it is within a factor of sqrt(10).
    holds = all(10**-0.5 < share < 10**0.5 for share in per_cent)
    values = f"{min(per_cent):.1f}% to {max(per_cent):.1f}%, depending on the two judges compared"
    cost = read.by_system(T1, "cost_per_200", (*CHEAP, *FRONTIER))
    context = f"200 gradings cost {value_list(cost, 'usd')}."
    return one_test_result("Table 1's costs, to an order of magnitude", holds, values, context)


@claim(16, "A", "High reasoning makes Gemini cost four times as much")
def _geminis_cost(read: Evidence) -> ClaimResult:
    cost = read.by_system(T4, "cost_per_200", TABLE_SYSTEMS[4])

    def fourfold(method: str, at_default: float) -> ClaimTest:
        times = cost["high"] / at_default
        return ClaimTest(method, round(times) == 4, f"{times:.1f} times")

    default_run = {"system": GEMINI, "reasoning": "default", "sample": "validation"}
    prompt = read.number("tokens", "prompt_tokens", **default_run)
    completion = read.number("tokens", "completion_tokens", **default_run)
    repriced = (_GEMINI_INPUT_PRICE * prompt + _GEMINI_OUTPUT_PRICE * completion) / 1e6
    printed = fourfold("Table 4's costs", cost["default"])
    at_one_price = fourfold("equal prices", repriced)
    summary = f"{printed.values} in Table 4; {at_one_price.values} at equal prices"
    context = "The default run's cost is an estimate, at lower prices than the high run was billed."
    return ClaimResult(summary, [printed, at_one_price], [context])
