"""What a claim is, and the one rule that gives it a verdict.

A claim is tested as its author worded it, with its hedges and exceptions, and first by the paper's
own method. It gets a second test in only three cases:

- It says, with no hedge, that systems differ or match. The referee's paired tests then apply.
- Other records measure the same thing, as the later bills do for an estimated cost.
- It turns on a word such as "somewhat". A loose and a strict reading are then both tested.

It holds if it passes every test, does not hold if it passes none, and otherwise depends on the
method. If no rows could decide it, it has no test, and cannot be checked. Anything else that a
reader should know is context, which has no part in the verdict.

The cheap judges graded the validation sample four times, and the paper's comparisons use the first
run. So does the verdict. Such a claim is then checked in each replicate too, to show how many of
the four runs its verdict rests on.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum

from judge_lib.paper.audit.claims.evidence import Evidence, MissingCell
from judge_lib.paper.systems import REPLICATES
from judge_lib.render.table import Row, Table


class ClaimVerdict(Enum):
    """The verdicts, in the order in which the table lists them."""

    FAILS = "does not hold"
    DEPENDS = "depends on the method"
    UNCHECKABLE = "cannot be checked"
    HOLDS = "holds"
    UNCHECKED = "not checked"  # The folder lacks scores that the paper's has.


@dataclass(frozen=True)
class ClaimTest:
    """Whether a claim holds by one method, and the figures that say so."""

    method: str
    holds: bool
    figures: str


@dataclass(frozen=True)
class ClaimResult:
    """What a check found. Its `gist` is a few words for the claim's row of the table."""

    summary: str
    tests: Sequence[ClaimTest]
    context: Sequence[str] = ()

    @property
    def verdict(self) -> ClaimVerdict:
        """The verdict that the tests give."""
        outcomes = [test.holds for test in self.tests]
        if not outcomes:
            return ClaimVerdict.UNCHECKABLE
        if all(outcomes):
            return ClaimVerdict.HOLDS
        return ClaimVerdict.DEPENDS if any(outcomes) else ClaimVerdict.FAILS


def by_one_test(method: str, holds: bool, figures: str, *context: str) -> ClaimResult:
    """Return the finding of a single test, whose figures are short enough to be the gist."""
    return ClaimResult(figures, [ClaimTest(method, holds, figures)], context)


ClaimCheck = Callable[[Evidence], ClaimResult]


@dataclass(frozen=True)
class Claim:
    """A statement of the paper's prose, in our words, with its check."""

    number: int  # People cite it, so it never changes. A new claim takes the next one.
    where: str  # its section, appendix or figure
    statement: str
    check: ClaimCheck
    in_each_run: bool = False  # The check reads the run that `Evidence.run` names.


def claim(
    number: int, where: str, statement: str, *, in_each_run: bool = False
) -> Callable[[ClaimCheck], Claim]:
    """Turn the check that this decorates into a `Claim`."""
    return lambda check: Claim(number, where, statement, check, in_each_run)


@dataclass(frozen=True)
class CheckedClaim:
    """A claim with its verdict, and with the same for each replicate in which it was checked."""

    claim: Claim
    verdict: ClaimVerdict
    finding: ClaimResult
    rows_read: Mapping[str, Sequence[Row]]  # by the table's path
    replicates: Mapping[str, "CheckedClaim"] = field(default_factory=dict)

    @property
    def runs_alike(self) -> int:
        """The number of runs in which the claim likewise holds, or likewise falls short."""
        holds = self.verdict is ClaimVerdict.HOLDS
        replicates_hold = [
            again.verdict is ClaimVerdict.HOLDS for again in self.replicates.values()
        ]
        return 1 + replicates_hold.count(holds)


def check(claim: Claim, made: Mapping[str, Table]) -> CheckedClaim:
    """Check a claim against the tables, which are given by their paths under tables/."""
    original = _check_in(claim, made, "orig")
    if not claim.in_each_run or original.verdict is ClaimVerdict.UNCHECKED:
        return original
    replicates = {}
    for run in REPLICATES:
        again = _check_in(claim, made, run)
        if again.verdict is not ClaimVerdict.UNCHECKED:
            replicates[run] = again
    return CheckedClaim(claim, original.verdict, original.finding, original.rows_read, replicates)


def _check_in(claim: Claim, made: Mapping[str, Table], run: str) -> CheckedClaim:
    evidence = Evidence(made, run)
    try:
        finding = claim.check(evidence)
    except MissingCell as missing:
        reason = str(missing)
    except ZeroDivisionError:  # Another folder's costs or tokens can be 0.
        reason = "a ratio is undefined on these scores"
    else:
        return CheckedClaim(claim, finding.verdict, finding, evidence.rows_read)
    return CheckedClaim(
        claim, ClaimVerdict.UNCHECKED, ClaimResult(reason, tests=()), evidence.rows_read
    )
