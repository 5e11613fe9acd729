"""The table of claims, with one short row for each, and the explanation of any one of them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from judge_lib.errors import InputError
from judge_lib.paper.audit.claims.verdicts import (
    CheckedClaim,
    Claim,
    ClaimResult,
    ClaimVerdict,
    check,
)
from judge_lib.paper.explain import code_location
from judge_lib.render.table import Column, Row, Table, paragraph, table_lines, text_column
from judge_lib.text import counted


def claims_table(claims: Iterable[Claim], tables: Mapping[str, Table]) -> Table:
    """Return each claim's verdict, with those that do not hold first."""
    checked = [check(claim, tables) for claim in claims]
    order = list(ClaimVerdict)
    checked.sort(key=lambda each: (order.index(each.verdict), each.claim.number))
    rows = [_row(each) for each in checked]
    caption = (
        f"{verdict_counts(rows)} The wording is ours. Each claim is tested with its author's "
        "hedges, by the paper's own method, and with a lenient reading of any loose word. It "
        "depends on the method if a second method disagrees. Verdicts are for the original run; "
        "Same result counts the runs that agree with it on whether the claim holds. P-values are "
        "Holm-corrected. The paper's intervals are computed exactly, so their ends can differ "
        "slightly from those of Tables 1 and 2. For a claim's tests and context, run reproduce.py "
        "--explain claims NUMBER."
    )
    columns = [
        Column("number", "No.", "int"),
        text_column("where", "Where"),
        text_column("claim", "Claim"),
        text_column("verdict", "Verdict"),
        text_column("rests_on", "Same result"),
        Column("recomputed", "Recomputed", "text", optional=True),
        Column("evidence", "Evidence", "text", hidden=True),
    ]
    return Table("claims", "The paper's claims, rechecked", caption, columns, rows)


def _row(checked: CheckedClaim) -> Row:
    return {
        "number": checked.claim.number,
        "where": checked.claim.where,
        "claim": checked.claim.statement,
        "verdict": checked.verdict.value,
        "rests_on": _consistent_runs_text(checked),
        "recomputed": checked.result.summary,
        "evidence": ", ".join(checked.evidence.excerpts()),
    }


def _consistent_runs_text(checked: CheckedClaim) -> str | None:
    if not checked.replicates:
        return None
    return f"{counted(checked.consistent_runs, 'run')} of {1 + len(checked.replicates)}"


def verdict_counts(rows: Sequence[Row]) -> str:
    """Return a sentence that says how many of the table's claims have each verdict."""
    count = Counter(ClaimVerdict(row["verdict"]) for row in rows)
    sentence = (
        f"Of the paper's {len(rows)} claims, {count[ClaimVerdict.HOLDS]} hold, "
        f"{count[ClaimVerdict.FAILS]} do not, {count[ClaimVerdict.DEPENDS]} depend on the method, "
        f"and {count[ClaimVerdict.UNCHECKABLE]} cannot be checked"
    )
    if count[ClaimVerdict.UNCHECKED]:
        sentence += f"; {count[ClaimVerdict.UNCHECKED]} were not checked, as scores are missing"
    return f"{sentence}."


def find_claim(claims: Iterable[Claim], asked: str) -> Claim:
    """Return the claim whose number the user typed."""
    by_number = {str(claim.number): claim for claim in claims}
    if asked not in by_number:
        choices = f"a number from 1 to {len(by_number)}"
        raise InputError(f"--explain claims takes {choices}, not {asked!r}")
    return by_number[asked]


def explain_claim(claim: Claim, tables: Mapping[str, Table]) -> Iterator[str]:
    """Yield a claim's verdict, tests, context and replicates, and the cells behind them."""
    checked = check(claim, tables)
    yield paragraph(f"Claim {claim.number} (where: {claim.where}). {claim.statement}.")
    yield f"Verdict: {checked.verdict.value}.\n"
    for sentence in _sentences(checked.result):
        yield paragraph(sentence, "  ")

    if checked.replicates:
        runs = [checked, *checked.replicates.values()]
        holding = sum(run.verdict is ClaimVerdict.HOLDS for run in runs)
        yield f"\nIt passes every test in {holding} of {len(runs)} runs. In the replicates:"
    for name, replicate in checked.replicates.items():
        yield paragraph(f"  {name}: {replicate.verdict.value}; {replicate.result.summary}.", "    ")

    yield f"\nCode: {code_location(claim.check)}"
    for path, excerpt in checked.evidence.excerpts().items():
        yield f"\nFrom tables/{path}.md:"
        yield from table_lines(excerpt)


def _sentences(result: ClaimResult) -> Iterator[str]:
    if not result.tests:
        yield f"Why: {result.summary}."
    for test in result.tests:
        outcome = ClaimVerdict.HOLDS if test.holds else ClaimVerdict.FAILS
        yield f"It {outcome.value} by {test.method}: {test.values}."
    for sentence in result.context:
        yield f"Context: {sentence}"
