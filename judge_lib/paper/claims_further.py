"""The claims of the paper's further results, limitations and appendices."""

import math
from collections import Counter

from judge_lib.analysis.pairs import real_differences
from judge_lib.analysis.systems import System, common
from judge_lib.paper.claims import T1, T2, T3, T4, Evidence, Finding, claim, leader, listed, span
from judge_lib.paper.runs import (
    ALL_THREE,
    CHEAP,
    DEEPSEEK,
    FULL_SYSTEMS,
    GEMMA,
    GPT_OSS,
    MAJORITY,
    OPUS,
    PAIRS,
    REPEATED_SYSTEMS,
    RUNS,
)
from judge_lib.render.table import show

# What the high run was billed at, in dollars a million tokens in and out (scores/README.md).
GEMINI_PRICES = (2, 12)


def _flips(a: System, b: System) -> tuple[int, int]:
    rows = common([a.decisions, b.decisions])
    return sum(a.decisions[row] != b.decisions[row] for row in rows), len(rows)


@claim("6.1", "GPT-OSS leads the cheap judges on 200 instances, and DeepSeek on 1,000")
def leader_flip(evidence: Evidence) -> Finding:
    small, full = (leader(evidence.column(table, "pass_agree", CHEAP)) for table in (T1, T2))
    return f"{small}, then {full}", [(small, full) == (GPT_OSS, DEEPSEEK)]


@claim("Figure 2", "The intervals of those two leaders overlap on both samples")
def leaders_overlap(evidence: Evidence) -> Finding:
    apart = [table for table in (T1, T2) if evidence.apart(table, "ci", (GPT_OSS, DEEPSEEK))]
    return f"apart on {len(apart)} of the 2 samples", [not apart]


@claim("6.1", "All-three-pass has the highest agreement on the full benchmark")
def best_rule(evidence: Evidence) -> Finding:
    agreement = evidence.column(T2, "pass_agree", FULL_SYSTEMS)
    held_out = evidence.cell("rule_selection", "pass_agree", rule="varies")
    runner_up = leader({name: value for name, value in agreement.items() if name != ALL_THREE})
    text = (
        f"{listed({name: agreement[name] for name in (ALL_THREE, runner_up)})}, in sample, as the "
        f"paper says; choosing the rule on other problems gives {show(held_out)}"
    )
    return text, [leader(agreement) == ALL_THREE]


@claim("6.1", "All-three-pass has the highest precision")
def best_precision(evidence: Evidence) -> Finding:
    precision = evidence.column(T2, "precision", FULL_SYSTEMS)
    return f"{leader(precision)} {show(max(precision.values()))}", [leader(precision) == ALL_THREE]


@claim("6.1", "Of the consensus rules, the majority has the highest recall")
def best_recall(evidence: Evidence) -> Finding:
    recall = evidence.column(T2, "recall", (*PAIRS, MAJORITY, ALL_THREE))
    gemma = evidence.cell(T2, "recall", system=GEMMA)
    text = f"{leader(recall)} {show(max(recall.values()))}; Gemma alone {show(gemma)}"
    return text, [leader(recall) == MAJORITY]


@claim("6.1", "All of Table 2's intervals overlap")
def table2_overlap(evidence: Evidence) -> Finding:
    apart = evidence.apart(T2, "ci", FULL_SYSTEMS)
    by_problem = evidence.apart("intervals_full", "cluster", FULL_SYSTEMS)
    text = (
        f"{len(apart)} pairs are apart, {sum(GEMMA in pair for pair in apart)} of them with Gemma; "
        f"with intervals by problem, which Table 2 does not use, {len(by_problem)} are"
    )
    return text, [not apart]


@claim("6.1, 7", "No single configuration stands out as the best on the full benchmark")
def no_single_best(evidence: Evidence) -> Finding:
    rows = evidence.rows("differences_full")
    real = real_differences(rows)
    most_wins = max(Counter(winner for winner, _ in real).values(), default=0)
    text = (
        f"none beats more than {most_wins} of the other {len(FULL_SYSTEMS) - 1}; of {len(rows)} "
        f"paired tests, {len(real)} differ after Holm, and Gemma loses "
        f"{sum(b == GEMMA for _, b in real)} of those"
    )
    return text, [most_wins < len(FULL_SYSTEMS) - 1]


@claim("6.1", "A pair with DeepSeek is the more precise, and adding Gemma changes little")
def strict_pairs(evidence: Evidence) -> Finding:
    precision = evidence.column(T2, "precision", PAIRS)
    pair, trio = (evidence.paper.system(name, "all") for name in ("deepseek+gpt-oss", ALL_THREE))
    changed, n = _flips(pair, trio)
    least = min(precision, key=precision.__getitem__)
    text = f"{listed(precision)}; Gemma changes {changed} of {n:,} decisions"
    return text, [DEEPSEEK not in PAIRS[least] and changed < n / 100]


@claim("6.2", "Over four runs all-three-pass has the highest mean and the smallest spread")
def steadiest(evidence: Evidence) -> Finding:
    mean, std = (evidence.column(T3, key, REPEATED_SYSTEMS) for key in ("mean", "std"))
    holds = leader(mean) == min(std, key=std.__getitem__) == ALL_THREE
    return f"mean {show(mean[ALL_THREE])}; std: {listed(std)}", [holds]


@claim("6.2", "The majority is steadier than GPT-OSS and DeepSeek, though not than Gemma")
def majority_steadier(evidence: Evidence) -> Finding:
    std = evidence.column(T3, "std", (*CHEAP, MAJORITY))
    return listed(std), [std[GEMMA] < std[MAJORITY] < min(std[GPT_OSS], std[DEEPSEEK])]


@claim("Figure 4", "Single cheap judges drift more than the consensus rules")
def figure4_caption(evidence: Evidence) -> Finding:
    judges, rules = (evidence.column(T3, "std", names) for names in (CHEAP, (MAJORITY, ALL_THREE)))
    on_average = math.fsum(judges.values()) / len(judges) > math.fsum(rules.values()) / len(rules)
    text = (
        f"std: judges {span(judges.values())}, rules {span(rules.values())}; on average, and one "
        "by one"
    )
    return text, [on_average, min(judges.values()) > max(rules.values())]


@claim("6.2", "GPT-OSS's original run is its best, and DeepSeek has the best mean of a judge")
def top_of_range(evidence: Evidence) -> Finding:
    own = {run: evidence.cell(T3, run, system=GPT_OSS) for run in RUNS}
    mean = evidence.column(T3, "mean", CHEAP)
    text = f"GPT-OSS {span(own.values())}; means: {listed(mean)}"
    return text, [leader(own) == "orig" and leader(mean) == DEEPSEEK]


@claim("6.2", "One provider serves about 93% of Gemma's calls")
def gemma_provider(evidence: Evidence) -> Finding:
    top = evidence.rows("provider_mix", system=GEMMA)[0]
    return f"{top['provider']} {top['share']:.1%}", [round(top["share"], 2) == 0.93]


@claim("6.2, 7", "Running Opus again on 20 instances changed no verdict")
def opus_drift(evidence: Evidence) -> Finding:
    flips = _flips(evidence.paper.system(OPUS), evidence.paper.system(OPUS, "validation", "rep1"))
    return f"{flips[0]} of {flips[1]} changed", [flips == (0, 20)]


@claim("6.2", "Self-all-3 lifts GPT-OSS and Gemma, but not DeepSeek past its best run")
def self_all_3(evidence: Evidence) -> Finding:
    own, mean = (evidence.column(T3, key, CHEAP) for key in ("self_all_3", "mean"))
    best = max(evidence.cell(T3, run, system=DEEPSEEK) for run in RUNS)
    lifted = all(own[judge] > mean[judge] for judge in (GPT_OSS, GEMMA))
    return f"self-all-3: {listed(own)}; DeepSeek's best run {show(best)}", [
        lifted and own[DEEPSEEK] <= best
    ]


@claim("6.2", "Self-all-3 takes GPT-OSS's precision from 0.72 to 0.78, with an F1 of 0.81")
def self_all_3_precision(evidence: Evidence) -> Finding:
    name, before = f"{GPT_OSS} self-all-3", evidence.cell(T1, "precision", system=GPT_OSS)
    after, f1 = (evidence.cell("self_consensus", key, system=name) for key in ("precision", "f1"))
    holds = [round(value, 2) for value in (before, after, f1)] == [0.72, 0.78, 0.81]
    return f"{show(before)} to {show(after)}; F1 {show(f1)}", [holds]


@claim("6.2", "All-three-pass is within noise of every alternative on agreement")
def within_noise(evidence: Evidence) -> Finding:
    rows = evidence.rows("panel_against_others")
    beaten = {row["b"]: row["holm_p"] for row in rows if row["differs"]}
    text = (
        f"on validation it differs from {len(beaten)} of {len(rows)}, with Holm p: "
        f"{listed(beaten) or 'none'}"
    )
    return text, [not beaten]


@claim("7", "Intervals by problem would be wider")
def wider_by_problem(evidence: Evidence) -> Finding:
    times = []
    for name in FULL_SYSTEMS:
        plain = evidence.interval(T2, system=name)
        clustered = evidence.interval("intervals_full", "cluster", system=name)
        times.append((clustered.high - clustered.low) / (plain.high - plain.low))
    return f"{span(times, '.1f')} times as wide on the full benchmark", [min(times) > 1]


@claim("A", "Four times the reasoning leaves Gemini's agreement as it was; ten verdicts flip")
def gemini_effort(evidence: Evidence) -> Finding:
    tokens, agreement = (
        evidence.column(T4, key, ("default", "high")) for key in ("reasoning_tokens", "pass_agree")
    )
    times = tokens["high"] / tokens["default"]
    flips, _ = _flips(evidence.paper.gemini("default"), evidence.paper.gemini("high"))
    holds = round(times) == 4 and agreement["high"] == agreement["default"] and flips == 10
    return f"{times:.1f} times the tokens; {listed(agreement)}; {flips} flips", [holds]


@claim("A", "High reasoning makes Gemini cost four times as much")
def gemini_cost(evidence: Evidence) -> Finding:
    cost, default = (
        evidence.column(T4, "cost_per_200", ("default", "high")),
        evidence.paper.gemini("default"),
    )
    run = evidence.paper.source[default]
    repriced = math.fsum(
        ((tokens_in or 0) * GEMINI_PRICES[0] + (tokens_out or 0) * GEMINI_PRICES[1]) / 1e6
        for row, tokens_in, tokens_out in zip(
            run.row_of, run.prompt_tokens, run.completion_tokens, strict=True
        )
        if row in default.calls
    )
    recorded, fair = cost["high"] / cost["default"], cost["high"] / repriced
    text = (
        f"{recorded:.1f} times as recorded; {fair:.1f} with default at high's prices, "
        f"{show(repriced, 'usd')}"
    )
    return text, [round(recorded) == 4, round(fair) == 4]


@claim("A", "On the prior sample GPT-OSS rises from 0.72 at minimal effort to 0.84 at xhigh")
def gpt_oss_effort(evidence: Evidence) -> Finding:
    low = evidence.cell("prior_sample", "pass_agree", system=GPT_OSS, reasoning="minimal")
    first, first_n, whole, n = (
        evidence.cell("prior_sample", key, system=GPT_OSS, reasoning="xhigh")
        for key in ("first_pass_agree", "first_n", "pass_agree", "n")
    )
    text = (
        f"{show(low)} to {show(first)} on the {first_n} first-attempt scores, or {show(whole)} on "
        f"all {n}"
    )
    return text, [(round(low, 2), round(high, 2)) == (0.72, 0.84) for high in (first, whole)]


@claim("B", "DeepSeek is the cheap judge that does well on both agreement and Spearman")
def good_on_both(evidence: Evidence) -> Finding:
    agreement, rho = (evidence.column(T1, key, CHEAP) for key in ("pass_agree", "spearman"))
    never_last = [
        j for j in CHEAP if agreement[j] > min(agreement.values()) and rho[j] > min(rho.values())
    ]
    text = f"last on neither: {', '.join(never_last) or 'none'}; Spearman: {listed(rho)}"
    return text, [never_last == [DEEPSEEK]]


@claim("B", "On the full benchmark the cheap judges' Spearman is 0.70 to 0.74")
def full_spearman(evidence: Evidence) -> Finding:
    rho = evidence.column(T2, "spearman", CHEAP).values()
    return span(rho), [(round(min(rho), 2), round(max(rho), 2)) == (0.70, 0.74)]
