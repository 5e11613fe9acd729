"""The table of claims, with one short row for each, and the detail of any one of them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from judge_lib.errors import InputError
from judge_lib.paper.audit.claims.verdicts import CheckedClaim, Claim, ClaimVerdict, check
from judge_lib.render.table import Column, Row, Table, as_text, paragraph, text_column
from judge_lib.text import counted


def claims_table(claims: Iterable[Claim], made: Mapping[str, Table]) -> Table:
    """Check the claims against the tables, and list those that fail first."""
    checked = [check(claim, made) for claim in claims]
    order = list(ClaimVerdict)
    checked.sort(key=lambda each: (order.index(each.verdict), each.claim.number))
    rows = [_row(each) for each in checked]
    caption = (
        f"{tally(rows)} A claim is tested as its author worded it, and by the paper's own method "
        "first. It depends on the method if a second method, or a stricter reading, disagrees. "
        "Verdicts are for the original run. Where a claim was checked in the replicates too, Rests "
        "on counts the runs in which it likewise holds, or likewise falls short. A p is the "
        "least among the claim's pairs, after Holm's correction. The wording is ours. Numbers in a "
        "claim are the paper's, and count as met within their rounding. For the tests, the "
        "context and the rows behind one, run reproduce.py --explain claims NUMBER."
    )
    columns = [
        Column("number", "No.", "int"),
        text_column("where", "Where"),
        text_column("claim", "Claim"),
        text_column("verdict", "Verdict"),
        text_column("rests_on", "Rests on"),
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
        "rests_on": _rests_on(checked),
        "recomputed": checked.finding.summary,
        "evidence": ", ".join(checked.rows_read),
    }


def _rests_on(checked: CheckedClaim) -> str | None:
    if not checked.replicates:
        return None
    return f"{counted(checked.runs_alike, 'run')} of {1 + len(checked.replicates)}"


def tally(rows: Sequence[Row]) -> str:
    """Say in one sentence how many of the table's claims have each verdict."""
    count = Counter(ClaimVerdict(row["verdict"]) for row in rows)
    sentence = (
        f"Of n = {len(rows)} statements, {count[ClaimVerdict.HOLDS]} hold, {count[ClaimVerdict.FAILS]} do "
        f"not, {count[ClaimVerdict.DEPENDS]} depend on the method, and {count[ClaimVerdict.UNCHECKABLE]} "
        "cannot be checked"
    )
    if count[ClaimVerdict.UNCHECKED]:
        sentence += f"; {count[ClaimVerdict.UNCHECKED]} were not checked, for want of scores"
    return f"{sentence}."


def find_claim(claims: Iterable[Claim], asked: str) -> Claim:
    """Return the claim whose number the user typed."""
    by_number = {str(claim.number): claim for claim in claims}
    if asked not in by_number:
        choices = f"a number from 1 to {len(by_number)}"
        raise InputError(f"--explain claims takes {choices}, not {asked!r}")
    return by_number[asked]


def explain_claim(claim: Claim, made: Mapping[str, Table]) -> Iterator[str]:
    """Yield a claim's verdict, its tests and context, its replicates, and the rows that it read."""
    checked = check(claim, made)
    yield paragraph(f"Claim {claim.number} (where: {claim.where}). {claim.statement}.")
    yield f"Verdict: {checked.verdict.value}.\n"
    for sentence in _findings(checked):
        yield paragraph(sentence, "  ")

    if checked.replicates:
        yield f"\nThis verdict rests on {_rests_on(checked)}. In the replicates:"
    for run, again in checked.replicates.items():
        yield paragraph(f"  {run}: {again.verdict.value}; {again.finding.summary}.", "    ")

    every_run = [checked, *checked.replicates.values()]
    for path in checked.rows_read:
        read = [row for each in every_run for row in each.rows_read.get(path, ())]
        rows = [row for row in made[path].rows if row in read]
        yield f"\nFrom tables/{path}.md:"
        yield as_text(replace(made[path], rows=rows)).rstrip()


def _findings(checked: CheckedClaim) -> Iterator[str]:
    finding = checked.finding
    if not finding.tests:
        yield f"Why: {finding.summary}."
    for test in finding.tests:
        outcome = ClaimVerdict.HOLDS if test.holds else ClaimVerdict.FAILS
        yield f"It {outcome.value} by {test.method}: {test.figures}."
    for sentence in finding.context:
        yield f"Context: {sentence}"
