"""The claims about how the cheap judges compare with the frontier, and with each other."""

from collections.abc import Mapping, Sequence
from itertools import product

from judge_lib.paper.audit.claims.common import (
    BY_RUN,
    ESTIMATES,
    OVERLAP,
    PAIRED,
    full_overlap,
    highest,
    lowest,
    min_paired_p,
    no_difference_test,
    validation_overlap,
)
from judge_lib.paper.audit.claims.verdicts import ClaimResult, ClaimTest, claim, one_test_result
from judge_lib.paper.audit.evidence import Evidence
from judge_lib.paper.audit.wording import name_list, short_name, value_list, value_range
from judge_lib.paper.systems import JUDGES, RUNS
from judge_lib.paper.tables import T1, T2
from judge_lib.presets import CHEAP, DEEPSEEK, FRONTIER, GEMMA, GPT_OSS, MAJORITY, OPUS
from judge_lib.stats.bootstrap import paired_win_probability

_MARGIN = "non-inferiority at the referee's margin of 5 percentage points"
_STRONG_P = 0.01  # Read leniently, a separation is weak unless its two-sided p is under this.


def _indistinguishable(
    read: Evidence, a: Sequence[str], b: Sequence[str], *context: str
) -> ClaimResult:
    """Test for no difference, by the paper's method and then by the referee's."""
    overlapping = validation_overlap(read, a, b, read.run)
    paired = no_difference_test(read, a, b)
    summary = f"{overlapping.values}; {paired.values}"
    return ClaimResult(summary, [overlapping, paired], context)


def _gemmas_runs(read: Evidence) -> str:
    agreement = {run: read.number(BY_RUN, "pass_agree", system=GEMMA, run=run) for run in RUNS}
    return f"Gemma's worst run is {lowest(agreement)}. Its agreement is {value_list(agreement)}."


def _is_non_inferior(read: Evidence, judge: str, run: str) -> bool:
    """Return whether the judge is non-inferior to both frontier judges."""
    return all(read.flags("differences_by_run", "non_inferior", a=judge, b=FRONTIER, run=run))


def _win_probability(read: Evidence, a: str, b: str) -> float:
    """Return the share of paired bootstrap resamples in which A is ahead, as in section 5."""
    pair = {"a": a, "b": b, "run": read.run}
    only_a = read.number("differences_by_run", "only_a", **pair)
    only_b = read.number("differences_by_run", "only_b", **pair)
    n = read.number("differences_by_run", "n", **pair)
    return paired_win_probability(int(only_a), int(only_b), int(n))


@claim(
    18, "Abstract", "GPT-OSS and DeepSeek are indistinguishable from the frontier", in_each_run=True
)
def _two_are_like_the_frontier(read: Evidence) -> ClaimResult:
    return _indistinguishable(read, [GPT_OSS, DEEPSEEK], FRONTIER)


@claim(3, "Abstract", "Gemma is indistinguishable from the frontier", in_each_run=True)
def _gemma_is_like_the_frontier(read: Evidence) -> ClaimResult:
    return _indistinguishable(read, [GEMMA], FRONTIER, _gemmas_runs(read))


@claim(8, "5", "GPT-OSS is only weakly separated from Gemma", in_each_run=True)
def _weakly_separated(read: Evidence) -> ClaimResult:
    ahead = _win_probability(read, GPT_OSS, GEMMA)
    share = f"ahead in {ahead:.1%} of resamples"
    is_weak = ahead < 1 - _STRONG_P / 2
    resampled = ClaimTest("the paper's method, the paired bootstrap", is_weak, share)
    p = min_paired_p(read, [GPT_OSS], [GEMMA])
    paired = ClaimTest(PAIRED, p >= _STRONG_P, f"Holm-corrected, p = {p:.3f}")
    threshold = (
        'The paper gives no number for "weakly", so the threshold is ours: a separation is weak '
        f"unless p is under {_STRONG_P}, two-sided, which is {1 - _STRONG_P / 2:.1%} of resamples."
    )
    summary = f"{share}; paired, p = {p:.3f}; we call p > {_STRONG_P} weak"
    return ClaimResult(summary, [resampled, paired], [threshold, _gemmas_runs(read)])


@claim(4, "1, 8", "The cheap judges match the frontier", in_each_run=True)
def _all_match_the_frontier(read: Evidence) -> ClaimResult:
    overlapping = validation_overlap(read, CHEAP, FRONTIER, read.run)
    not_shown = [judge for judge in CHEAP if not _is_non_inferior(read, judge, read.run)]
    values = f"non-inferiority is not shown for {name_list(not_shown)}"
    margin = ClaimTest(_MARGIN, not not_shown, values)
    context = "The paper states no margin. Its review gives 5 points as an example."
    return ClaimResult(f"{overlapping.values}; {margin.values}", [overlapping, margin], [context])


@claim(46, "6.2", "Run-to-run movement does not affect the comparison with the frontier")
def _comparison_is_stable(read: Evidence) -> ClaimResult:
    overlaps = dict.fromkeys(CHEAP, 0)
    differs = dict.fromkeys(CHEAP, 0)
    non_inferior = dict.fromkeys(CHEAP, 0)
    for judge, run in product(CHEAP, RUNS):
        overlaps[judge] += validation_overlap(read, [judge], FRONTIER, run).holds
        differs[judge] += _differs_from_the_frontier(read, judge, run)
        non_inferior[judge] += _is_non_inferior(read, judge, run)

    tests = []
    for method, outcome, runs_of in (
        (OVERLAP, "overlaps both frontier judges", overlaps),
        (PAIRED, "is significantly different from either", differs),
        (_MARGIN, "is non-inferior to both", non_inferior),
    ):
        is_stable = all(runs in (0, len(RUNS)) for runs in runs_of.values())
        values = f"the runs, of 4, in which a judge {outcome}: {value_list(runs_of, 'int')}"
        tests.append(ClaimTest(method, is_stable, values))
    summary = (
        f"intervals overlap in {min(overlaps.values())} runs; GPT-OSS is non-inferior in "
        f"{non_inferior[GPT_OSS]}"
    )
    context = "A method supports the claim if each judge's count is 0 or 4: the same in every run."
    return ClaimResult(summary, tests, [context])


def _differs_from_the_frontier(read: Evidence, judge: str, run: str) -> bool:
    return any(read.flags("differences_by_run", "differs", a=judge, b=FRONTIER, run=run))


@claim(1, "Figure 1", "Each cheap judge's interval contains the leader's estimate")
def _figure1(read: Evidence) -> ClaimResult:
    best = max(read.numbers(T1, "pass_agree"))
    highs = read.by_system(BY_RUN, "ci_high", CHEAP, run="orig")
    last = lowest(highs)
    values = f"the leader has {best:.3f}; {short_name(last)}'s interval ends at {highs[last]:.3f}"
    context = "This is the figure's caption. The text of section 5 makes an exception of Gemma."
    method = "Table 1's bootstrap, computed exactly"
    return one_test_result(method, highs[last] >= best, values, context)


@claim(24, "5", "The intervals of the top five systems overlap")
def _top_five(read: Evidence) -> ClaimResult:
    top_five = (GPT_OSS, DEEPSEEK, MAJORITY, *FRONTIER)
    overlapping = validation_overlap(read, top_five, top_five, "orig")
    return ClaimResult(overlapping.values, [overlapping])


@claim(25, "5", "GPT-OSS is above Opus in about 76% of resamples")
def _ahead_in_resamples(read: Evidence) -> ClaimResult:
    ahead = _win_probability(read, GPT_OSS, OPUS)
    return one_test_result("the exact paired bootstrap", abs(ahead - 0.76) < 0.01, f"{ahead:.1%}")


@claim(29, "5", "A single judge's precision and F1 lie between 0.6 and 0.8")
def _precision_range(read: Evidence) -> ClaimResult:
    precisions = read.numbers(T1, "precision", system=JUDGES)
    f1s = read.numbers(T1, "f1", system=JUDGES)
    holds = all(0.6 <= round(value, 1) <= 0.8 for value in precisions + f1s)
    return one_test_result(ESTIMATES, holds, value_range(precisions + f1s))


@claim(31, "Figure 2", "GPT-OSS leads on 200 proofs and DeepSeek on 1,000", in_each_run=True)
def _leader_flips(read: Evidence) -> ClaimResult:
    on_sample = highest(read.by_system(BY_RUN, "pass_agree", CHEAP, run=read.run))
    on_all = highest(read.by_system(T2, "pass_agree", CHEAP))
    overlaps = [
        validation_overlap(read, [GPT_OSS], [DEEPSEEK], read.run).holds,
        full_overlap(read, [GPT_OSS, DEEPSEEK]).holds,
    ]
    holds = on_sample == GPT_OSS and on_all == DEEPSEEK and all(overlaps)
    samples = ("neither", "one", "both")[sum(overlaps)]
    leaders = f"{short_name(on_sample)} on 200, {short_name(on_all)} on 1,000"
    values = f"{leaders}; intervals overlap on {samples}"
    context = "The paper adds that their intervals overlap, so 200 proofs cannot separate them."
    return one_test_result(ESTIMATES, holds, values, context)


@claim(10, "5, B", "The frontier leads modestly on Spearman, perhaps by chance", in_each_run=True)
def _spearman_lead(read: Evidence) -> ClaimResult:
    frontier = read.numbers(BY_RUN, "spearman", system=FRONTIER, run=read.run)
    cheap = read.numbers(BY_RUN, "spearman", system=CHEAP, run=read.run)
    values = f"the frontier {value_range(frontier)}, the cheap judges {value_range(cheap)}"
    by_proof = _leads_exclude_zero(read, "by_proof_low")
    by_problem = _leads_exclude_zero(read, "cluster_low")
    context = (
        "Appendix B warns that the gap may come from the small sample. Of the original run's "
        f"{len(by_proof)} leads, the interval excludes 0 for {sum(by_proof)} "
        f"by proof, and for {sum(by_problem)} by problem."
    )
    return one_test_result(ESTIMATES, min(frontier) > max(cheap), values, context)


def _leads_exclude_zero(read: Evidence, low_end: str) -> list[bool]:
    return [low > 0 for low in read.numbers("graded_differences", low_end, statistic="spearman")]


@claim(44, "B", "DeepSeek is the exception, good on agreement and Spearman", in_each_run=True)
def _good_on_both(read: Evidence) -> ClaimResult:
    agreement = read.by_system(BY_RUN, "pass_agree", CHEAP, run=read.run)
    spearman = read.by_system(BY_RUN, "spearman", CHEAP, run=read.run)
    holds = DEEPSEEK not in (lowest(agreement), lowest(spearman))
    method = "a lenient reading, that it is last of the cheap judges on neither"
    values = (
        f"of the cheap judges it ranks {_rank(DEEPSEEK, agreement)} on agreement and "
        f"{_rank(DEEPSEEK, spearman)} on Spearman"
    )
    context = f"Agreement is {value_list(agreement)}. Spearman is {value_list(spearman)}."
    return one_test_result(method, holds, values, context)


def _rank(judge: str, values: Mapping[str, float]) -> int:
    return 1 + sum(other > values[judge] for other in values.values())


@claim(45, "B", "On the full benchmark the cheap judges' Spearman is 0.70 to 0.74")
def _full_spearman(read: Evidence) -> ClaimResult:
    spearman = read.numbers(T2, "spearman", system=CHEAP)
    holds = round(min(spearman), 2) == 0.70 and round(max(spearman), 2) == 0.74
    return one_test_result(ESTIMATES, holds, value_range(spearman))
