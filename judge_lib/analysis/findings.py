"""The few sentences that a report opens with."""

from collections.abc import Iterable, Sequence

from judge_lib.analysis.accuracy import CI, CLUSTER_CI
from judge_lib.analysis.pairs import real_differences, too_few_problems
from judge_lib.analysis.study import Study
from judge_lib.analysis.systems import FEW_PROBLEMS
from judge_lib.render.figure import Figure
from judge_lib.render.table import DASH, Row, Table, show
from judge_lib.text import counted

_MAX_NAMED = 6


def findings(
    ranking: Sequence[Row], compared: Sequence[Row], parts: Iterable[Table | Figure], margin: float
) -> list[str]:
    solvers = [p.rows for p in parts if isinstance(p, Table) and p.name == "solver_pairs"]
    lines = [_solver_finding(row) for rows in solvers for row in rows[:_MAX_NAMED]]
    if not ranking:
        return [*lines, "No verdict has a human's beside it, so no judge is ranked."]
    best, safest = ranking[0], min(ranking, key=lambda row: row["false_pass"])
    intervals = CI.show(best)
    if CLUSTER_CI.show(best) != DASH:
        intervals += f" by instance and {CLUSTER_CI.show(best)} by problem"
    lines.append(
        f"{best['system']} agrees with the humans{' most' if len(ranking) > 1 else ''}: "
        f"{show(best['pass_agree'])} on {counted(best['n'], 'instance')}, with a 95% interval of "
        f"{intervals}."
    )
    real = real_differences(compared)
    if better := [winner for winner, loser in real if loser == best["system"]]:
        lines.append(
            f"Yet on all the instances that it shares with them, it loses to {', '.join(better)}."
        )
    if wrong := best["false_pass"] + best["true_fail"]:
        fewest = f" {safest['system']} passes the fewest, {safest['false_pass']:,}."
        lines.append(
            f"It passes {best['false_pass']:,} of the {counted(wrong, 'proof')} that the humans "
            f"failed.{'' if safest is best else fewest}"
        )
    if compared:
        lines.append(_differences(compared))
    if len(ranking) > 1 and not better:
        lines.append(_cheapest(ranking, compared, margin))
    return lines


def _solver_finding(row: Row) -> str:
    verdict = "a real difference" if row["differs"] else "no difference is shown"
    return (
        f"Judged by {row['system']}, {row['a']} passes {show(row['rate_a'])} and {row['b']} "
        f"{show(row['rate_b'])} on {counted(row['problems'], 'problem')}: {verdict} "
        f"(p {show(row['holm_p'], 'p')})."
    )


def _differences(compared: Sequence[Row]) -> str:
    real = [f"{winner} beats {loser}" for winner, loser in real_differences(compared)]
    among = f"among {counted(len(compared), 'comparison')}"
    if not real:
        return (
            too_few_problems(compared) or f"No difference in agreement is shown to be real {among}."
        )
    more = f"; and {len(real) - _MAX_NAMED} more" if len(real) > _MAX_NAMED else ""
    return f"Real differences {among}: {'; '.join(real[:_MAX_NAMED])}{more}."


def _cheapest(ranking: Sequence[Row], compared: Sequence[Row], margin: float) -> str:
    best = ranking[0]["system"]
    close = {
        row["a"] for row in compared if row["b"] == best and row["within_margin"] != "not shown"
    }
    eligible = [row for row in ranking if row["system"] in close | {best}]
    priced = [row for row in eligible if row["cost"] is not None and not row["calls_without_cost"]]
    unpriced = ", ".join(row["system"] for row in eligible if row not in priced)
    within = f"not worse than the best, to within {margin * 100:g} points"
    if not priced:
        shown = ", ".join(row["system"] for row in eligible[1:]) or "no other system"
        return f"Shown to be {within}: {shown}. With costs unknown, none is called cheapest."
    cheapest = min(priced, key=lambda row: row["cost"])
    left_out = f" Left out, since some costs are unknown: {unpriced}." if unpriced else ""
    return (
        f"The cheapest system shown to be {within}, is {cheapest['system']}"
        f"{' itself' if cheapest['system'] == best else ''}, at "
        f"{show(cheapest['cost'], 'usd')}.{left_out}"
    )


def notes(study: Study, measured: Sequence[Row]) -> list[str]:
    """What limits the figures."""
    lines = []
    if gaps := [f"{row['system']} {row['undecided']:,}" for row in measured if row["undecided"]]:
        lines.append(
            f"Instances left without a verdict, and out of the figures: {', '.join(gaps)}."
        )
    if study.biased:
        lines.append(
            f"No figures for {', '.join(study.biased)}: a panel that stopped early left only a "
            "biased sample of them. Grade with --every-vote to get them."
        )
    if 0 < (problems := max((row["problems"] for row in measured), default=0)) < FEW_PROBLEMS:
        lines.append(
            f"With only {counted(problems, 'problem')}, intervals by problem are unreliable."
        )
    for column, cells in study.truth.labels.items():
        if {cell.lower() for cell in cells.values()} == {"pass", "fail"}:
            lines.append(f"The column {column} holds words, so it is a label and not a judge.")
    return lines + label_notes(study)


def label_notes(study: Study) -> list[str]:
    """Where the "human" grades may not be what they seem."""
    lines = []
    if doubtful := study.points_like_verdicts:
        lines.append(
            f"Every score of {', '.join(doubtful)} is 0 or 1, and was read as points out of 7. "
            "If they are verdicts, see --pass-mark 1, or the column human_verdict."
        )
    if "model" in study.truth.labels.get("labelled_by", {}).values():
        lines.append("These proofs are model-labelled: for humans, read those labels.")
    return lines
