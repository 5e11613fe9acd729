"""The few sentences that a report opens with."""

from collections.abc import Iterable, Sequence

from judge_lib.analysis.study import Study
from judge_lib.analysis.systems import FEW_PROBLEMS
from judge_lib.render.figure import Figure
from judge_lib.render.table import Row, Table, show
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
    lines.append(
        f"{best['system']} agrees with the humans{' most' if len(ranking) > 1 else ''}: "
        f"{show(best['pass_agree'])}, 95% interval {show(best['ci_low'])} to "
        f"{show(best['ci_high'])}, on {counted(best['n'], 'instance')}."
    )
    if wrong := best["false_pass"] + best["true_fail"]:
        fewest = f" {safest['system']} passes the fewest, {safest['false_pass']:,}."
        lines.append(
            f"It passes {best['false_pass']:,} of the {counted(wrong, 'proof')} that the humans "
            f"failed.{'' if safest is best else fewest}"
        )
    if compared:
        lines.append(_differences(compared))
    if len(ranking) > 1:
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
    real = [
        f"{row['a']} beats {row['b']}" if row["difference"] > 0 else f"{row['b']} beats {row['a']}"
        for row in compared
        if row["differs"]
    ]
    among = f"among {counted(len(compared), 'comparison')}"
    if not real:
        return f"No difference in agreement is shown to be real {among}."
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
    lines = [
        f"{row['system']} left {counted(row['undecided'], 'instance')} without a verdict; its "
        "figures cover the rest."
        for row in measured
        if row["undecided"]
    ][:_MAX_NAMED]
    if study.biased:
        lines.append(
            f"No figures of their own for {', '.join(study.biased)}: a panel asked them only after "
            "other votes, so their sample is biased. Grade with --every-vote to get them."
        )
    if 0 < (problems := max((row["problems"] for row in measured), default=0)) < FEW_PROBLEMS:
        lines.append(
            f"With only {counted(problems, 'problem')}, intervals by problem are unreliable."
        )
    return lines + label_notes(study)


def label_notes(study: Study) -> list[str]:
    """Where the "human" grades may not be what they seem."""
    lines = []
    if study.truth.points_look_like_verdicts:
        lines.append(
            "Every human score is 0 or 1, and was read as points out of 7. If they are verdicts, "
            "name the column human_verdict."
        )
    if "model" in study.truth.labels.get("labelled_by", {}).values():
        lines.append("These proofs are model-labelled: for humans, read those labels.")
    return lines
