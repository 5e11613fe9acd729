"""What a claim is, and the one rule that gives it a verdict.

A claim is tested as its author worded it, with its hedges and exceptions, and by the paper's own
method. A loose word such as "about" or "somewhat" gets a lenient reading, which the test names.
The claim gets a second test in only two cases:

- It says, with no hedge, that systems differ or match, or how strong the evidence for a difference
  is. The referee's paired tests then apply, whether they favour the paper or not.
- The paper's own records allow a second, like-for-like calculation, such as one at equal prices.

It holds if it passes every test, does not hold if it passes none, and otherwise depends on the
method. If no rows could decide it, it has no test and cannot be checked. Anything else that a
reader should know is context, which has no part in the verdict.

No verdict may depend on our random seed, so the paper's bootstrap intervals are computed exactly.

The cheap judges graded the validation sample four times, and the paper's comparisons use the first
run. So does the verdict. Such a claim is then checked in each replicate too, to show in how many
of the four runs the result is the same.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum

from judge_lib.paper.audit.evidence import Evidence, MissingCell
from judge_lib.paper.systems import REPLICATES
from judge_lib.render.table import Table


class ClaimVerdict(Enum):
    """The verdicts, in the order in which the table lists them."""

    FAILS = "does not hold"
    DEPENDS = "depends on the method"
    UNCHECKABLE = "cannot be checked"
    HOLDS = "holds"
    UNCHECKED = "not checked"  # The folder lacks scores that the paper's has.


@dataclass(frozen=True)
class ClaimTest:
    """Whether a claim holds by one method, with the values that decide it."""

    method: str
    holds: bool
    values: str


@dataclass(frozen=True)
class ClaimResult:
    """What a claim's check found. Its `summary` is a few words for the claim's row of the table."""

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


def one_test_result(method: str, holds: bool, values: str, *context: str) -> ClaimResult:
    """Return the result of a single test, whose values are short enough to be the summary."""
    return ClaimResult(values, [ClaimTest(method, holds, values)], context)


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
    """Return a decorator that turns a check into a `Claim`."""
    return lambda check: Claim(number, where, statement, check, in_each_run)


@dataclass(frozen=True)
class CheckedClaim:
    """A claim with its verdict, and with the same for each replicate in which it was checked."""

    claim: Claim
    verdict: ClaimVerdict
    result: ClaimResult
    evidence: Evidence  # the cells that the check read
    replicates: Mapping[str, "CheckedClaim"] = field(default_factory=dict)

    @property
    def consistent_runs(self) -> int:
        """The number of runs that agree with the original on whether the claim holds."""
        holds = self.verdict is ClaimVerdict.HOLDS
        replicates_hold = [each.verdict is ClaimVerdict.HOLDS for each in self.replicates.values()]
        return 1 + replicates_hold.count(holds)


def check(claim: Claim, tables: Mapping[str, Table]) -> CheckedClaim:
    """Return a claim's verdict, given the tables by their paths under tables/."""
    original = _check_in_run(claim, tables, "orig")
    if not claim.in_each_run or original.verdict is ClaimVerdict.UNCHECKED:
        return original
    replicates = {}
    for run in REPLICATES:
        replicate = _check_in_run(claim, tables, run)
        if replicate.verdict is not ClaimVerdict.UNCHECKED:
            replicates[run] = replicate
    return replace(original, replicates=replicates)


def _check_in_run(claim: Claim, tables: Mapping[str, Table], run: str) -> CheckedClaim:
    evidence = Evidence(tables, run)
    try:
        result = claim.check(evidence)
    except MissingCell as missing:
        reason = str(missing)
    except ZeroDivisionError:  # Another folder's costs or tokens can be 0.
        reason = "a ratio is undefined on these scores"
    else:
        return CheckedClaim(claim, result.verdict, result, evidence)
    unchecked = ClaimResult(reason, tests=())
    return CheckedClaim(claim, ClaimVerdict.UNCHECKED, unchecked, evidence)
