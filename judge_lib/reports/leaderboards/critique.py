"""The leaderboard of `critique`: how well each critic finds the flaw in a proof.

A critique with no score or rating counts as the worst outcome, so failing cannot help a critic.
"""

from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter
from statistics import fmean
from typing import NamedTuple

from judge_lib.render.figure import Forest
from judge_lib.render.table import Column, Row, Table, interval_cells, percent, text_column
from judge_lib.reports.bars import row_bar
from judge_lib.reports.columns import shown_if, with_interval
from judge_lib.reports.screen import Report
from judge_lib.reports.study.systems import grouped
from judge_lib.reports.study.wording import LEAD_NOT_TESTED, name_list
from judge_lib.stats.consensus import PASS_MARK
from judge_lib.stats.intervals import Interval, clustered_rate_ci
from judge_lib.stats.metrics import mean
from judge_lib.text import counted

WORST_RATING, BEST_RATING = 1, 4
FOUND_RATING = 3  # the lowest rating that counts as having found the flaw
_CRITIC = text_column("critic", "Critic")
_FLAWED = Column("n", "Flawed", "int")
_PASSED_FLAWED = Column("passed_flawed", "Passed flawed", ".1%")


class Critique(NamedTuple):
    """One sample of one critic on one proof. Only critiques of flawed proofs are rated."""

    critic: str
    proof_id: str
    solver: str
    is_flawed: bool
    has_short_key: bool
    score: float | None  # the critic's own grade of the proof, out of 7
    rating: float | None  # the rater's grade of the critique
    problem_id: str

    @property
    def rating_or_worst(self) -> float:
        return self.rating or WORST_RATING

    @property
    def found_the_flaw(self) -> bool:
        return self.rating_or_worst >= FOUND_RATING

    @property
    def has_wrong_verdict(self) -> bool:
        """Whether its own score passed a flawed proof, failed a correct one, or is missing."""
        if self.score is None:
            return True
        passed = self.score >= PASS_MARK
        return passed == self.is_flawed

    @property
    def is_unscored(self) -> bool:
        """Whether it lacks its score, or a rating that it should have."""
        lacks_rating = self.is_flawed and self.rating is None
        return self.score is None or lacks_rating


def critics_screen(critiques: Sequence[Critique], rater: str) -> Report:
    """Return the critics' leaderboard, with the table of solvers by critics as a detail."""
    table = critic_table(critiques, rater)
    flawed = _count_proofs(critique for critique in critiques if critique.is_flawed)
    correct = _count_proofs(critiques) - flawed
    proofs = f"{counted(flawed, 'flawed proof')}, {correct:,} correct"
    rated = [row for row in table.rows if row["n"]]
    return Report(
        title="Critique benchmark",
        subtitle=f"{proofs}. Rater: {rater}. Ratings from 1 to 4; rates in %.",
        table=table,
        findings=_findings(rated),
        notes=[table.caption],
        details=[solver_by_critic_table(critiques)],
        figures=[_figure(rated, rater)] if rated else [],
    )


def _findings(best_first: Sequence[Row]) -> list[str]:
    if not best_first:
        return ["No critique was rated, so the critics are not ranked."]
    best = best_first[0]
    leaders = [row["critic"] for row in best_first if row["mean_rating"] == best["mean_rating"]]
    rating = f"{best['mean_rating']:.2f} of {BEST_RATING}"
    if len(leaders) > 1:
        return [f"{name_list(leaders)} share the highest mean rating, {rating}."]
    has_rating = "has the highest mean rating," if len(best_first) > 1 else "has a mean rating of"
    findings = [
        f"{best['critic']} {has_rating} {rating}, and finds {percent(best['found_rate'])} of the "
        "flaws."
    ]
    if best["rejected_correct"]:
        findings.append(f"It also fails {percent(best['rejected_correct'])} of the correct proofs.")
    if len(best_first) > 1:
        findings.append(LEAD_NOT_TESTED)
    return findings


def _figure(rows: Sequence[Row], rater: str) -> Forest:
    bars = [row_bar(row["critic"], row, "found_rate", "found") for row in rows]
    caption = f"Critiques were rated by {rater}. Bars are 95% CIs."
    return Forest("critics", "Flaws found by each critic", caption, "Flaws found (%)", bars)


def critic_table(critiques: Sequence[Critique], rater: str) -> Table:
    """Return the table that `critique` saves as summary.csv, with the best critic first."""
    by_critic = grouped(critiques, lambda critique: critique.critic)
    rows = [
        {"critic": name, "rater": rater, **_critic_cells(own)} for name, own in by_critic.items()
    ]
    rows.sort(key=lambda row: -(row["mean_rating"] or 0))
    has_unscored = any(row["unscored"] for row in rows)
    has_correct = any(row["n_correct"] for row in rows)
    columns = [
        _CRITIC,
        *shown_if(len({row["n"] for row in rows}) > 1, _FLAWED),
        Column("mean_rating", "Rating (95% CI)", ".2f"),
        Column("rating", "", ".1f", interval=True),
        *with_interval("found_rate", "Found", "found"),
        _PASSED_FLAWED,
        *shown_if(has_correct, Column("rejected_correct", "Failed correct", ".1%")),
        Column("n_correct", "Correct", "int", hidden=True),
        *shown_if(has_unscored, Column("unscored", "Unscored", "int")),
        Column("short_keys", "Short keys", "int", hidden=True),
        Column("found_rate_full_keys", "Found without short keys", hidden=True),
        Column("rater", "Rater", "text", hidden=True),
    ]
    caption = (
        f"A flaw is found if the critique is rated {FOUND_RATING} or more. Passed and Failed are "
        "by the critic's own score."
    )
    if len({critique.problem_id for critique in critiques}) > 1:
        caption += " 95% CIs are clustered by problem."
    if has_unscored:
        caption += (
            f" An unscored critique counts as a wrong verdict or a rating of {WORST_RATING}, but "
            f"the CIs cover a rating of {BEST_RATING}."
        )
    title = f"Critique benchmark, rated by {rater}"
    return Table("summary", title, caption, columns, rows, split_columns=True)


def solver_by_critic_table(critiques: Sequence[Critique]) -> Table:
    """Return each critic's results on each solver's flawed proofs, to show self-preference."""
    with_solver = [critique for critique in critiques if critique.solver and critique.is_flawed]
    by_pair = grouped(with_solver, lambda critique: (critique.solver, critique.critic))
    rows = []
    for solver, critic in sorted(by_pair):
        is_own = _bare_model_name(solver) == _bare_model_name(critic)
        names = {"solver": solver, "critic": critic, "own": is_own}
        rows.append({**names, **_critic_cells(by_pair[solver, critic])})
    columns = [
        text_column("solver", "Solver"),
        _CRITIC,
        text_column("own", "Own"),
        _FLAWED,
        Column("mean_rating", "Rating", ".2f"),
        Column("found_rate", "Found", ".1%"),
        _PASSED_FLAWED,
    ]
    caption = (
        "Rates in %. A critic shows self-preference if it passes its own flawed proofs more often "
        "than the other critics pass them. Own is matched by model name."
    )
    return Table("by_solver", "Solver by critic", caption, columns, rows)


def _critic_cells(critiques: Sequence[Critique]) -> Row:
    """Return one critic's figures. Each proof's samples are averaged first."""
    flawed = [critique for critique in critiques if critique.is_flawed]
    correct = [critique for critique in critiques if not critique.is_flawed]
    # With no rating at all, as when the rater is down, there is nothing to average.
    rated = flawed if any(critique.rating for critique in flawed) else []
    with_full_key = [critique for critique in rated if not critique.has_short_key]
    with_short_key = [critique for critique in rated if critique.has_short_key]
    found_ci = _interval(rated, lambda rating: rating >= FOUND_RATING)
    span = BEST_RATING - WORST_RATING
    rating_ci = None
    if shares := _interval(rated, lambda rating: (rating - WORST_RATING) / span):
        rating_ci = Interval(WORST_RATING + span * shares.low, WORST_RATING + span * shares.high)
    return {
        "n": _count_proofs(rated),
        "mean_rating": _mean(rated, attrgetter("rating_or_worst")),
        **interval_cells("rating", rating_ci),
        "found_rate": _mean(rated, attrgetter("found_the_flaw")),
        **interval_cells("found", found_ci),
        "found_rate_full_keys": _mean(with_full_key, attrgetter("found_the_flaw")),
        "short_keys": _count_proofs(with_short_key),
        "passed_flawed": _mean(flawed, attrgetter("has_wrong_verdict")),
        "n_correct": _count_proofs(correct),
        "rejected_correct": _mean(correct, attrgetter("has_wrong_verdict")),
        "unscored": sum(critique.is_unscored for critique in critiques),
    }


def _count_proofs(critiques: Iterable[Critique]) -> int:
    return len({critique.proof_id for critique in critiques})


def _proof_means(
    critiques: Sequence[Critique], value: Callable[[Critique], float]
) -> list[tuple[str, float, int]]:
    """Return each proof's problem, its mean over samples, and a count of 1."""
    proofs = grouped(critiques, lambda critique: critique.proof_id).values()
    return [(samples[0].problem_id, fmean(map(value, samples)), 1) for samples in proofs]


def _mean(critiques: Sequence[Critique], value: Callable[[Critique], float]) -> float | None:
    return mean([proof_mean for _, proof_mean, _ in _proof_means(critiques, value)])


def _interval(critiques: Sequence[Critique], share: Callable[[float], float]) -> Interval | None:
    """Return an interval for the mean of `share(rating)` that covers any missing rating."""
    worst = _proof_means(critiques, lambda critique: share(critique.rating or WORST_RATING))
    best = _proof_means(critiques, lambda critique: share(critique.rating or BEST_RATING))
    lower, upper = clustered_rate_ci(worst), clustered_rate_ci(best)
    return Interval(lower.low, upper.high) if lower and upper else None


def _bare_model_name(name: str) -> str:
    """Return a model's name without its vendor or effort: `openai/o4--high` gives `o4`."""
    return name.rpartition("/")[2].partition("@")[0].partition("--")[0].lower()
