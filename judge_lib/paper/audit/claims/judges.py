"""The claims on how the cheap judges compare with the frontier, and with each other."""

from collections.abc import Mapping, Sequence

from judge_lib.paper.audit.claims.common import (
    BY_RUN,
    ESTIMATES,
    OVERLAP,
    PAIRED,
    highest,
    listed,
    lowest,
    named,
    none_differ,
    overlap,
    short,
    span,
)
from judge_lib.paper.audit.claims.evidence import Evidence
from judge_lib.paper.audit.claims.verdicts import ClaimResult, ClaimTest, by_one_test, claim
from judge_lib.paper.systems import JUDGES, RUNS
from judge_lib.paper.tables import T1, T2
from judge_lib.presets import CHEAP, DEEPSEEK, FRONTIER, GEMMA, GPT_OSS, MAJORITY, OPUS
from judge_lib.render.table import format_value
from judge_lib.stats.bootstrap import paired_win_probability

_MARGIN = "the referee's margin of 5 points"


def _indistinguishable(
    read: Evidence, ours: Sequence[str], theirs: Sequence[str], *context: str
) -> ClaimResult:
    """Test that no difference shows, by the paper's method and then by the referee's."""
    overlapping = overlap(read, BY_RUN, ours, theirs, run=read.run)
    paired = none_differ(read, ours, theirs)
    gist = f"{overlapping.figures}; {paired.figures}"
    return ClaimResult(gist, [overlapping, paired], context)


def _gemmas_runs(read: Evidence) -> str:
    agreement = {run: read.number(BY_RUN, "pass_agree", system=GEMMA, run=run) for run in RUNS}
    return f"Gemma's worst run is {lowest(agreement)}. Its agreement is {listed(agreement)}."


def _not_worse(read: Evidence, judge: str, run: str) -> bool:
    """Return whether the judge is shown to be within the margin of both frontier models."""
    shown = read.words("differences_by_run", "within_margin", a=judge, b=FRONTIER, run=run)
    return "not shown" not in shown


@claim(18, "Abstract", "GPT-OSS and DeepSeek cannot be told from the frontier", in_each_run=True)
def _two_are_like_the_frontier(read: Evidence) -> ClaimResult:
    return _indistinguishable(read, [GPT_OSS, DEEPSEEK], FRONTIER)


@claim(3, "Abstract", "Gemma cannot be told from the frontier", in_each_run=True)
def _gemma_is_like_the_frontier(read: Evidence) -> ClaimResult:
    return _indistinguishable(read, [GEMMA], FRONTIER, _gemmas_runs(read))


@claim(8, "5", "GPT-OSS is only weakly separated from Gemma", in_each_run=True)
def _weakly_separated(read: Evidence) -> ClaimResult:
    return _indistinguishable(read, [GPT_OSS], [GEMMA], _gemmas_runs(read))


@claim(4, "1, 8", "The cheap judges match the frontier", in_each_run=True)
def _all_match_the_frontier(read: Evidence) -> ClaimResult:
    overlapping = overlap(read, BY_RUN, CHEAP, FRONTIER, run=read.run)
    doubtful = [judge for judge in CHEAP if not _not_worse(read, judge, read.run)]
    margin = ClaimTest(_MARGIN, not doubtful, f"{named(doubtful)} may be over 5 points worse")
    return ClaimResult(f"{overlapping.figures}; {margin.figures}", [overlapping, margin])


@claim(46, "6.2", "Run-to-run movement does not affect the comparison with the frontier")
def _runs_leave_the_comparison(read: Evidence) -> ClaimResult:
    """A method bears this out if it says the same of each cheap judge in all four runs."""
    overlaps = {}
    differs = {}
    not_worse = {}
    for judge in CHEAP:
        overlaps[judge] = sum(overlap(read, BY_RUN, [judge], FRONTIER, run=r).holds for r in RUNS)
        differs[judge] = sum(_differs_from_the_frontier(read, judge, run) for run in RUNS)
        not_worse[judge] = sum(_not_worse(read, judge, run) for run in RUNS)

    tests = []
    for method, outcome, runs_of in (
        (OVERLAP, "overlaps both frontier models", overlaps),
        (PAIRED, "differs from either", differs),
        (_MARGIN, "is shown to be not worse", not_worse),
    ):
        steady = all(runs in (0, len(RUNS)) for runs in runs_of.values())
        figures = f"the runs, of 4, in which a judge {outcome}: {listed(runs_of, 'int')}"
        tests.append(ClaimTest(method, steady, figures))
    gist = (
        f"intervals overlap in {min(overlaps.values())} runs; GPT-OSS is shown within 5 points in "
        f"{not_worse[GPT_OSS]}"
    )
    return ClaimResult(gist, tests)


def _differs_from_the_frontier(read: Evidence, judge: str, run: str) -> bool:
    return any(read.flags("differences_by_run", "differs", a=judge, b=FRONTIER, run=run))


@claim(1, "Figure 1", "Each cheap judge's interval contains the leader's estimate")
def _figure1(read: Evidence) -> ClaimResult:
    best = max(read.numbers(T1, "pass_agree"))
    highs = read.by_system(T1, "ci_high", CHEAP)
    last = lowest(highs)
    figures = f"the leader has {format_value(best)}; {short(last)}'s interval ends at {format_value(highs[last])}"
    context = "This is the figure's caption. The text of section 5 makes an exception of Gemma."
    return by_one_test("Table 1's intervals", highs[last] >= best, figures, context)


@claim(24, "5", "The intervals of the top five systems overlap")
def _top_five(read: Evidence) -> ClaimResult:
    top_five = (GPT_OSS, DEEPSEEK, MAJORITY, *FRONTIER)
    overlapping = overlap(read, T1, top_five, top_five)
    return ClaimResult(overlapping.figures, [overlapping])


@claim(25, "5", "GPT-OSS is above Opus in about 76% of resamples")
def _ahead_in_resamples(read: Evidence) -> ClaimResult:
    only_gpt_oss = read.number("differences", "only_a", a=GPT_OSS, b=OPUS)
    only_opus = read.number("differences", "only_b", a=GPT_OSS, b=OPUS)
    n = read.number("differences", "n", a=GPT_OSS, b=OPUS)
    share = paired_win_probability(int(only_gpt_oss), int(only_opus), int(n))
    return by_one_test("all paired resamples", abs(share - 0.76) < 0.01, f"{share:.1%}")


@claim(29, "5", "A single judge's precision and F1 lie between 0.6 and 0.8")
def _precision_range(read: Evidence) -> ClaimResult:
    precisions = read.numbers(T1, "precision", system=JUDGES)
    f1s = read.numbers(T1, "f1", system=JUDGES)
    holds = all(0.6 <= round(figure, 1) <= 0.8 for figure in precisions + f1s)
    return by_one_test(ESTIMATES, holds, span(precisions + f1s))


@claim(31, "Figure 2", "GPT-OSS leads on 200 proofs and DeepSeek on 1,000", in_each_run=True)
def _leader_flips(read: Evidence) -> ClaimResult:
    on_sample = highest(read.by_system(BY_RUN, "pass_agree", CHEAP, run=read.run))
    on_all = highest(read.by_system(T2, "pass_agree", CHEAP))
    overlaps = [
        overlap(read, BY_RUN, [GPT_OSS], [DEEPSEEK], run=read.run).holds,
        overlap(read, T2, [GPT_OSS], [DEEPSEEK]).holds,
    ]
    holds = on_sample == GPT_OSS and on_all == DEEPSEEK and all(overlaps)
    samples = ("neither", "one", "both")[sum(overlaps)]
    figures = f"{short(on_sample)} on 200, {short(on_all)} on 1,000; intervals overlap on {samples}"
    context = "The paper adds that their intervals overlap, so that 200 proofs cannot part them."
    return by_one_test(ESTIMATES, holds, figures, context)


@claim(10, "5, B", "The frontier leads modestly on Spearman, perhaps by chance", in_each_run=True)
def _spearman_lead(read: Evidence) -> ClaimResult:
    frontier = read.numbers(BY_RUN, "spearman", system=FRONTIER, run=read.run)
    cheap = read.numbers(BY_RUN, "spearman", system=CHEAP, run=read.run)
    figures = f"the frontier {span(frontier)}, the cheap judges {span(cheap)}"
    by_proof = _leads_exclude_zero(read, "by_proof_low")
    by_problem = _leads_exclude_zero(read, "cluster_low")
    context = (
        "Appendix B warns that the gap may come from the small sample. Of the original run's "
        f"{len(by_proof)} leads, the interval excludes 0 for {sum(by_proof)} "
        f"by proof, and for {sum(by_problem)} by problem."
    )
    return by_one_test(ESTIMATES, min(frontier) > max(cheap), figures, context)


def _leads_exclude_zero(read: Evidence, low_end: str) -> list[bool]:
    return [low > 0 for low in read.numbers("graded_differences", low_end, statistic="spearman")]


@claim(44, "B", "DeepSeek is the exception, good on agreement and Spearman", in_each_run=True)
def _good_on_both(read: Evidence) -> ClaimResult:
    agreement = read.by_system(BY_RUN, "pass_agree", CHEAP, run=read.run)
    spearman = read.by_system(BY_RUN, "spearman", CHEAP, run=read.run)
    last_agreement, last_spearman = lowest(agreement), lowest(spearman)
    loose = ClaimTest(
        "a loose reading, that it is last of the cheap judges on neither",
        DEEPSEEK not in (last_agreement, last_spearman),
        f"{short(last_agreement)} is last on agreement, and {short(last_spearman)} on Spearman",
    )
    strict = ClaimTest(
        "a strict reading, that no cheap judge is nearer the frontier's Spearman",
        highest(spearman) == DEEPSEEK,
        listed(spearman),
    )
    gist = (
        f"of the cheap judges it ranks {_rank(DEEPSEEK, agreement)} on agreement and "
        f"{_rank(DEEPSEEK, spearman)} on Spearman"
    )
    context = "The paper gives no measure of doing well, so both readings are ours."
    return ClaimResult(gist, [loose, strict], [context])


def _rank(judge: str, figures: Mapping[str, float]) -> int:
    return 1 + sum(figure > figures[judge] for figure in figures.values())


@claim(45, "B", "On the full benchmark the cheap judges' Spearman is 0.70 to 0.74")
def _full_spearman(read: Evidence) -> ClaimResult:
    spearman = read.numbers(T2, "spearman", system=CHEAP)
    holds = round(min(spearman), 2) == 0.70 and round(max(spearman), 2) == 0.74
    return by_one_test(ESTIMATES, holds, span(spearman))
