"""How often a verdict changes with the run, the reasoning effort, the panel or the provider."""

from collections.abc import Collection, Iterator
from itertools import combinations

from judge_lib.paper.audit.columns import SHARE, N
from judge_lib.paper.audit.supporting.providers import replicate_calls
from judge_lib.paper.samples import PaperSample, PaperSamples
from judge_lib.paper.systems import TABLE_SYSTEMS, Voters, voters_of
from judge_lib.paper.tables import SYSTEM, verdicts
from judge_lib.presets import ALL_THREE, CHEAP, GEMINI, OPUS
from judge_lib.render.table import Column, Row, Table, text_column
from judge_lib.stats.metrics import mean


def changed_verdicts_table(samples: PaperSamples) -> Table:
    """Return the counts of changed verdicts that sections 6.1 and 6.2 and Appendix A mention."""
    every_row = [*_between_systems(samples), *_between_providers(samples["validation"])]
    rows = [row for row in every_row if row["n"]]
    columns = [
        SYSTEM,
        text_column("between", "Comparing"),
        N,
        Column("changed", "Changed", "int"),
        SHARE,
    ]
    caption = (
        "Each row counts n pairs of verdicts on the same proof. Orig and rep1 are compared on "
        "the proofs that Opus graded twice. The rows on providers take every pair of a proof's "
        "replicate calls, so their pairs are not independent."
    )
    return Table("changed_verdicts", "How often does a verdict change?", caption, columns, rows)


def _row(system: str, between: str, is_changed: Collection[bool]) -> Row:
    counts = {"n": len(is_changed), "changed": sum(is_changed), "share": mean(list(is_changed))}
    return {"system": system, "between": between, **counts}


def _is_changed(sample: PaperSample, before: Voters, after: Voters) -> dict[int, bool]:
    """Return whether two systems' verdicts differ, for each proof that has both."""
    old = verdicts(sample, before)
    new = verdicts(sample, after)
    return {proof: old[proof] != new[proof] for proof in old if proof in new}


def _between_systems(samples: PaperSamples) -> Iterator[Row]:
    validation = samples["validation"]
    opus = _is_changed(validation, voters_of(OPUS), voters_of(OPUS, "rep1"))
    yield _row(OPUS, "orig and rep1", opus.values())

    same_proofs = validation.subset(opus)
    panel = _is_changed(same_proofs, voters_of(ALL_THREE), voters_of(ALL_THREE, "rep1"))
    yield _row(ALL_THREE, "orig and rep1", panel.values())

    effort = _is_changed(validation, TABLE_SYSTEMS[4]["default"], TABLE_SYSTEMS[4]["high"])
    yield _row(GEMINI, "default and high", effort.values())

    gemma = _is_changed(samples["all"], voters_of("deepseek+gpt-oss"), voters_of(ALL_THREE))
    yield _row(ALL_THREE, "with and without Gemma", gemma.values())


def _between_providers(validation: PaperSample) -> Iterator[Row]:
    for judge in CHEAP:
        same: list[bool] = []
        different: list[bool] = []
        for calls in replicate_calls(validation, judge).values():
            for a, b in combinations(calls, 2):
                is_changed = same if a.provider == b.provider else different
                is_changed.append(a.is_correct != b.is_correct)
        yield _row(judge, "one provider", same)
        yield _row(judge, "two providers", different)
