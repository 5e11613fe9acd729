"""The claims of the paper's abstract, method and main results (sections 1 to 5)."""

from judge_lib.analysis.pairs import LEVEL, compare
from judge_lib.data.samples import split
from judge_lib.paper.claims import T1, Evidence, Finding, claim, leader, listed, span
from judge_lib.paper.runs import (
    ALL_THREE,
    CHEAP,
    DEEPSEEK,
    FRONTIER,
    GEMINI,
    GEMMA,
    GPT_OSS,
    MAJORITY,
    OPUS,
    REASONING,
    RUNS,
    VALIDATION_SYSTEMS,
    Unavailable,
)
from judge_lib.render.table import show
from judge_lib.stats.bootstrap import share_ahead

JUDGES = (*CHEAP, *FRONTIER)


def _no_difference(evidence: Evidence, *judges: str) -> Finding:
    tests = {(a, b): evidence.undetected(a, b) for a in judges for b in FRONTIER}
    a, b = min(tests, key=lambda pair: evidence.cell("differences", "holm_p", a=pair[0], b=pair[1]))
    by_method = [all(outcomes[method] for _, outcomes in tests.values()) for method in (0, 1)]
    return f"least alike, {a} against {b}: {tests[a, b][0]}", by_method


@claim("Abstract", "No difference from the frontier shows for GPT-OSS or DeepSeek")
def two_indistinguishable(evidence: Evidence) -> Finding:
    return _no_difference(evidence, GPT_OSS, DEEPSEEK)


@claim("Abstract", "No difference from the frontier shows for Gemma")
def gemma_indistinguishable(evidence: Evidence) -> Finding:
    return _no_difference(evidence, GEMMA)


@claim("1, 8", "All three cheap judges match the frontier")
def cheap_tier_matches(evidence: Evidence) -> Finding:
    rows = [evidence.rows("margin", a=a, b=b)[0] for a in CHEAP for b in FRONTIER]
    shown = sum(row["within_margin"] != "not shown" for row in rows)
    overlap = not any(evidence.apart(T1, "ci", (a, b)) for a in CHEAP for b in FRONTIER)
    text = (
        f"intervals {'all' if overlap else 'do not all'} overlap, the paper's test; "
        f"{shown} of {len(rows)} pairs are shown to be at most 5 points worse"
    )
    return text, [overlap, shown == len(rows)]


@claim("1", "All-three-pass beats the frontier on agreement and precision")
def panel_beats_frontier(evidence: Evidence) -> Finding:
    systems = (ALL_THREE, *FRONTIER)
    agreement = evidence.column("metrics_validation", "pass_agree", systems)
    precision = evidence.column("metrics_validation", "precision", systems)
    p_values = {b: evidence.cell("panel_against_others", "holm_p", b=b) for b in FRONTIER}
    text = (
        f"agreement: {listed(agreement)}; precision: {listed(precision)}; Holm p for agreement: "
        f"{listed(p_values)}"
    )
    ahead = leader(agreement) == leader(precision) == ALL_THREE
    return text, [ahead, ahead and max(p_values.values()) < LEVEL]


@claim("4", "The samples are drawn with seeds 42 and 7")
def samples(evidence: Evidence) -> Finding:
    truth = evidence.paper.truth
    if len(truth.ids) < 400:
        raise Unavailable("the whole benchmark")
    drawn, stated = split(sorted(truth.ids)), truth.labels.get("sample", {})
    same = sum(drawn[name] == stated.get(row) for row, name in enumerate(truth.ids))
    return f"{same:,} of {len(drawn):,} instances fall in their stated sample", [same == len(drawn)]


@claim("4", "4 scores, under 0.1%, are outside 0, 1, 6 and 7")
def off_bucket(evidence: Evidence) -> Finding:
    scores = [s for run in evidence.paper.folder.runs.values() for s in run.score if s is not None]
    odd = sum(score not in (0, 1, 6, 7) for score in scores)
    return f"{odd} of {len(scores):,}, {odd / len(scores):.2%}", [
        odd == 4 and odd < len(scores) / 1000
    ]


@claim("4", "Gemma over-credits and DeepSeek under-credits, in every run")
def bias_signs(evidence: Evidence) -> Finding:
    gemma, deepseek = (
        [evidence.cell("bias", "bias", system=judge, sample="validation", run=run) for run in RUNS]
        for judge in (GEMMA, DEEPSEEK)
    )
    text = f"Gemma {span(gemma, '+.2f')}, DeepSeek {span(deepseek, '+.2f')}"
    return text, [min(gemma) > 0 > max(deepseek)]


@claim("4", "Under 2% of calls gave no score at first")
def failure_rate(evidence: Evidence) -> Finding:
    rows = [evidence.rows("failures", system=f"{j} {REASONING[j]} orig")[0] for j in JUDGES]
    rows_of_all = evidence.rows("failures")
    pooled, overall = (
        sum(row["first_attempt_failures"] for row in part) / sum(row["calls"] for row in part)
        for part in (rows, rows_of_all)
    )
    worst = max(rows, key=lambda row: row["failure_rate"])
    text = (
        f"{pooled:.1%} over the five judges' main runs and {overall:.1%} over all runs, but "
        f"{worst['failure_rate']:.1%} for {worst['system']}"
    )
    return text, [max(pooled, overall) < 0.02]


@claim("4", "In the end every cheap judge has 1,000 scores and each frontier model 200")
def coverage(evidence: Evidence) -> Finding:
    scored = {judge: len(evidence.paper.system(judge, "all").scores) for judge in JUDGES}
    return listed(scored, "int"), [all(scored[j] == (1000 if j in CHEAP else 200) for j in JUDGES)]


@claim("Figure 1", "Each cheap judge's interval contains the leader's estimate")
def figure1_caption(evidence: Evidence) -> Finding:
    best = max(evidence.column(T1, "pass_agree", VALIDATION_SYSTEMS).values())
    highs = evidence.column(T1, "ci_high", CHEAP)
    return f"leader {show(best)}; upper ends: {listed(highs)}", [min(highs.values()) >= best]


@claim("5", "The intervals of the top five systems overlap")
def top_five_overlap(evidence: Evidence) -> Finding:
    apart = evidence.apart(T1, "ci", [name for name in VALIDATION_SYSTEMS if name != GEMMA])
    return f"{len(apart)} pairs are apart", [not apart]


@claim("5", "GPT-OSS is above Opus in about 76% of resamples")
def ahead_in_resamples(evidence: Evidence) -> Finding:
    keys = ("only_a", "only_b", "n")
    share = share_ahead(*(evidence.cell("differences", key, a=GPT_OSS, b=OPUS) for key in keys))
    return f"{share:.3f} of all paired resamples", [abs(share - 0.76) < 0.01]


@claim("5", "GPT-OSS is only weakly separated from Gemma")
def weakly_separated(evidence: Evidence) -> Finding:
    rows = compare(
        [(evidence.paper.system(GPT_OSS), evidence.paper.system(GEMMA))], evidence.paper.truth
    )
    if not rows:
        raise Unavailable("instances that both judges scored")
    overlap = not evidence.apart(T1, "ci", (GPT_OSS, GEMMA))
    text = (
        f"their intervals {'overlap' if overlap else 'are apart'}; paired, the gap is "
        f"{show(rows[0]['difference'])} with p = {show(rows[0]['holm_p'], 'p')}, uncorrected"
    )
    return text, [overlap, not rows[0]["differs"]]


@claim("5", "Each cheap judge costs under $1 for 200 gradings, and the frontier $28 to $32")
def costs(evidence: Evidence) -> Finding:
    cost = evidence.column(T1, "cost_per_200", JUDGES)
    billed = [evidence.paper.system(j, "validation", r).cost or 0 for j in CHEAP for r in RUNS[1:]]
    text = (
        f"{listed(cost, 'usd')}; all but Gemini's are estimates; billed replicates "
        f"{span(billed, 'usd')}"
    )
    frontier = all(28 <= int(cost[judge]) <= 32 for judge in FRONTIER)
    return text, [frontier and max(cost[j] for j in CHEAP) < 1, frontier and max(billed) < 1]


@claim("5", "The majority ties Opus, trails GPT-OSS, and costs about five times as much")
def majority_vote(evidence: Evidence) -> Finding:
    agreement = evidence.column(T1, "pass_agree", (MAJORITY, OPUS, GPT_OSS))
    f1, cost = (evidence.column(T1, key, (MAJORITY, GPT_OSS)) for key in ("f1", "cost_per_200"))
    times = cost[MAJORITY] / cost[GPT_OSS]
    trails = agreement[OPUS] == agreement[MAJORITY] < agreement[GPT_OSS] and leader(f1) == GPT_OSS
    return f"{listed(agreement)}; {times:.1f} times the cost", [trails and round(times) == 5]


@claim("5", "GPT-OSS is about 100 times cheaper than Opus and 90 times cheaper than Gemini")
def price_gap(evidence: Evidence) -> Finding:
    cost = evidence.column(T1, "cost_per_200", JUDGES)
    opus, gemini = cost[OPUS] / cost[GPT_OSS], cost[GEMINI] / cost[GPT_OSS]
    billed = [cost[OPUS] / (run.cost or 0) for run in evidence.paper.runs(GPT_OSS)[1:]]
    text = (
        f"{opus:.0f} and {gemini:.0f} times; for Opus {span(billed, '.0f')} on the billed "
        "replicates"
    )
    return text, [(round(opus, -1), round(gemini, -1)) == (100, 90)]


@claim("5", "Every cheap judge is one to two orders of magnitude cheaper than the frontier")
def orders_of_magnitude(evidence: Evidence) -> Finding:
    cost = evidence.column(T1, "cost_per_200", JUDGES)
    times = [cost[dear] / cost[cheap] for dear in FRONTIER for cheap in CHEAP]
    return f"{span(times, '.0f')} times", [min(times) >= 10 and round(max(times), -1) <= 100]


@claim("8", "The cheap judges cost about 1% of what the frontier does")
def one_per_cent(evidence: Evidence) -> Finding:
    cost = evidence.column(T1, "cost_per_200", JUDGES)
    share = {judge: 100 * cost[judge] / cost[OPUS] for judge in CHEAP}
    text = f"per cent of Opus's cost: {listed(share, '.1f')}; for the cheapest, and for all"
    return text, [round(min(share.values())) == 1, round(max(share.values())) == 1]


@claim("5, B", "The frontier leads the cheap judges on Spearman")
def spearman_lead(evidence: Evidence) -> Finding:
    rho = evidence.column(T1, "spearman", JUDGES)
    clear = [
        sum(
            evidence.interval("graded_differences", key, a=a, b=b, statistic="spearman").low > 0
            for a in FRONTIER
            for b in CHEAP
        )
        for key in ("ci", "cluster")
    ]
    text = (
        f"frontier {span(rho[j] for j in FRONTIER)}, cheap {span(rho[j] for j in CHEAP)}; of 6 "
        f"paired intervals, {clear[0]} exclude 0 by instance and {clear[1]} by problem"
    )
    return text, [min(rho[j] for j in FRONTIER) > max(rho[j] for j in CHEAP), min(clear) == 6]


@claim("5", "A single judge's precision and F1 lie between 0.6 and 0.8")
def precision_range(evidence: Evidence) -> Finding:
    values = [v for key in ("precision", "f1") for v in evidence.column(T1, key, JUDGES).values()]
    return span(values), [all(0.6 <= round(value, 1) <= 0.8 for value in values)]


@claim("5", "About 30% of proofs pass, so failing all of them scores 0.715")
def fail_everything(evidence: Evidence) -> Finding:
    agreement = evidence.cell("baseline", "pass_agree", sample="validation")
    return f"{1 - agreement:.1%} pass; {show(agreement)}", [round(agreement, 3) == 0.715]
