"""A one-line answer to each of the referee's seven comments, read from the tables that it names."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from judge_lib.paper.audit.evidence import Evidence, MissingCell
from judge_lib.paper.audit.wording import name_list, short_name, value_range
from judge_lib.paper.systems import JUDGES, RUNS
from judge_lib.presets import CHEAP, FRONTIER, GEMMA, GPT_OSS, OPUS
from judge_lib.render.table import Row, Table, text_column


def _paired_tests(read: Evidence) -> str:
    different = []
    non_inferior = []
    for judge in CHEAP:
        if any(read.flags("differences", "differs", a=judge, b=FRONTIER)):
            different.append(judge)
        if all(read.flags("margin", "non_inferior", a=judge, b=FRONTIER)):
            non_inferior.append(judge)
    interval = read.interval("intervals_validation", "cluster", system=GPT_OSS)
    return (
        f"In Table 1, significantly different from a frontier judge: {name_list(different)}. "
        f"Non-inferior to both, at 5 points: {name_list(non_inferior)}. "
        f"GPT-OSS's interval by problem is {value_range(interval)}."
    )


def _gemma_against_frontier(read: Evidence) -> str:
    gap = read.number("differences_by_run", "difference", a=GEMMA, b=OPUS, run="orig")
    significant = read.flags("differences_by_run", "differs", a=GEMMA, b=OPUS, run=RUNS)
    return (
        f"Gemma minus Opus is {gap:+.3f} in Table 1. The difference is significant in "
        f"{sum(significant)} of Gemma's {len(significant)} runs."
    )


def _cross_validation(read: Evidence) -> str:
    held_out = read.number("rule_selection", "pass_agree", rule="varies")
    in_sample = max(read.numbers("rule_selection", "pass_agree"))
    best_judge = max(read.numbers("rules_by_sample", "all", system=CHEAP))
    return (
        f"The best rule's agreement is {in_sample:.3f} in sample, and {held_out:.3f} "
        f"cross-validated by problem. The best single judge has {best_judge:.3f} in sample. "
        "The rule has not been tested on new problems."
    )


def _figure1_caption(read: Evidence) -> str:
    best = max(read.numbers("table1_by_run", "pass_agree", system=JUDGES, run="orig"))
    high = read.number("table1_by_run", "ci_high", system=GEMMA, run="orig")
    return f"Gemma's interval ends at {high:.3f}, and the leader's estimate is {best:.3f}."


def _self_consensus(read: Evidence) -> str:
    precision = read.number("self_consensus", "precision", system=f"{GPT_OSS} self-all-3")
    f1 = read.number("self_consensus", "f1", system=f"{GPT_OSS} self-all-3")
    return f"GPT-OSS's self-all-3 has a precision of {precision:.3f} and an F1 of {f1:.3f}."


def _failed_calls(read: Evidence) -> str:
    rates = read.numbers("failures_validation", "failure_rate", system=JUDGES)
    before = read.by_system("failures_validation", "pass_agree", JUDGES)
    after = read.by_system("failures_validation", "pass_agree_failures_wrong", JUDGES)
    overtaken = []
    for judge in CHEAP:
        if before[judge] >= before[OPUS] and after[judge] < after[OPUS]:
            overtaken.append(f"{short_name(judge)} ({before[judge]:.3f} to {after[judge]:.3f})")
    return (
        f"Up to {max(rates):.1%} of a judge's first attempts in Table 1 failed. Counted as errors, "
        f"they take {', '.join(overtaken) or 'no judge'} below Opus ({after[OPUS]:.3f})."
    )


def _spearman_lead(read: Evidence) -> str:
    leads = read.numbers("graded_differences", "difference", statistic="spearman", a=FRONTIER)
    lows = read.numbers("graded_differences", "cluster_low", statistic="spearman", a=FRONTIER)
    by_proof = read.numbers("graded_differences", "by_proof_low", statistic="spearman", a=FRONTIER)
    significant = sum(low > 0 for low in lows)
    significant_by_proof = sum(low > 0 for low in by_proof)
    return (
        f"The frontier leads by {value_range(leads)}. Clustered by problem, "
        f"{significant} of the {len(lows)} intervals exclude 0; "
        f"resampling proofs, {significant_by_proof}."
    )


class _Comment(NamedTuple):
    name: str
    request: str  # in our words
    answer: Callable[[Evidence], str]


_COMMENTS = (
    _Comment("Major 1", "Add paired tests, a margin and clustered intervals", _paired_tests),
    _Comment("Major 2", "Do not count Gemma as matching the frontier", _gemma_against_frontier),
    _Comment("Major 3", "Validate all-three-pass, or call it preliminary", _cross_validation),
    _Comment("Minor 1", "Correct Figure 1's caption", _figure1_caption),
    _Comment("Minor 2", "Give precision and F1 for self-consensus", _self_consensus),
    _Comment("Minor 3", "Give failure rates, and count failures as errors", _failed_calls),
    _Comment("Minor 4", "Give an interval for the lead in Spearman", _spearman_lead),
)


def answers_table(tables: Mapping[str, Table]) -> Table:
    """Return the answers, given the other tables by their paths under tables/."""
    rows: list[Row] = []
    for comment in _COMMENTS:
        evidence = Evidence(tables)
        try:
            answer = comment.answer(evidence)
        except MissingCell as missing:
            answer = f"Not answered: {missing}."
        files = ", ".join(f"{path}.md" for path in evidence.excerpts())
        labels = {"comment": comment.name, "request": comment.request}
        rows.append({**labels, "answer": answer, "files": files})
    columns = [
        text_column("comment", "Comment"),
        text_column("request", "Request"),
        text_column("answer", "Answer"),
        text_column("files", "Files under tables/"),
    ]
    title = "What are the answers to the referee's seven comments?"
    caption = (
        "The comments are those of Pith's machine-written review of the paper, in our words. "
        "Each answer is read from the files beside it."
    )
    return Table("answers", title, caption, columns, rows)
