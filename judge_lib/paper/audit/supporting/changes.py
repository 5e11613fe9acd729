"""How often a verdict changes with the run, the reasoning effort, the panel or the host."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from judge_lib.paper.audit.studies import SampleStudy, Studies
from judge_lib.paper.audit.supporting.providers import replicate_calls
from judge_lib.paper.samples import PaperSample
from judge_lib.paper.systems import TABLE_SYSTEMS, Voters, voters_of
from judge_lib.presets import ALL_THREE, CHEAP, GEMINI, OPUS
from judge_lib.render.table import Column, Row, Table, text_column
from judge_lib.reports.study.columns import SYSTEM, N
from judge_lib.stats.metrics import mean


class _Changes(NamedTuple):
    """Whether the verdict changed, in each of some pairs of verdicts on the same proof."""

    system: str
    between: str
    changed: Sequence[bool]

    def row(self) -> Row:
        return {
            "system": self.system,
            "between": self.between,
            "n": len(self.changed),
            "changed": sum(self.changed),
            "share": mean(self.changed),
        }


def changed_verdicts(validation: PaperSample, studies: Studies) -> Table:
    """Count the changes that sections 6.1 and 6.2 and Appendix A speak of."""
    comparisons = [*_between_systems(studies), *_between_hosts(validation)]
    rows = [changes.row() for changes in comparisons if changes.changed]
    columns = [
        SYSTEM,
        text_column("between", "Comparing"),
        N,
        Column("changed", "Changed", "int"),
        Column("share", "Share"),
    ]
    caption = (
        "Each row counts n pairs of verdicts on the same proof. Orig and rep1 are compared on "
        "the proofs that Opus graded twice. The rows on hosts take every pair of a proof's "
        "replicate calls, by whether one host served both; those pairs are not independent."
    )
    return Table("changed_verdicts", "How often does a verdict change?", caption, columns, rows)


def _changed(sample: SampleStudy, before: Voters, after: Voters) -> dict[int, bool]:
    """Return whether the two verdicts differ, for each row of the study that has both."""
    old = sample.system("before", before)
    new = sample.system("after", after)
    if old is None or new is None:
        return {}
    changed = {}
    for row, votes in enumerate(zip(old.votes, new.votes, strict=True)):
        if None not in votes:
            changed[row] = votes[0] != votes[1]
    return changed


def _between_systems(studies: Studies) -> Iterator[_Changes]:
    validation = studies["validation"]
    opus = _changed(validation, voters_of(OPUS), voters_of(OPUS, "rep1"))
    yield _Changes(OPUS, "orig and rep1", list(opus.values()))

    trio = _changed(validation, voters_of(ALL_THREE), voters_of(ALL_THREE, "rep1"))
    on_opuss_proofs = [changed for row, changed in trio.items() if row in opus]
    yield _Changes(ALL_THREE, "orig and rep1", on_opuss_proofs)

    effort = _changed(validation, TABLE_SYSTEMS[4]["default"], TABLE_SYSTEMS[4]["high"])
    yield _Changes(GEMINI, "default and high", list(effort.values()))

    gemma = _changed(studies["all"], voters_of("deepseek+gpt-oss"), voters_of(ALL_THREE))
    yield _Changes(ALL_THREE, "with and without Gemma", list(gemma.values()))


def _between_hosts(validation: PaperSample) -> Iterator[_Changes]:
    for judge in CHEAP:
        at_one_host: list[bool] = []
        at_two_hosts: list[bool] = []
        for calls in replicate_calls(validation, judge).values():
            for a, b in combinations(calls, 2):
                changed = at_one_host if a.host == b.host else at_two_hosts
                changed.append(a.is_right != b.is_right)
        yield _Changes(judge, "one host", at_one_host)
        yield _Changes(judge, "two hosts", at_two_hosts)
