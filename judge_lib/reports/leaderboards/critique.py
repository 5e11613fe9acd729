"""The tables of `critique`. A critique that was never scored earns nothing."""

import json
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple, TypeVar

from judge_lib.errors import InputError
from judge_lib.render.table import Column, Row, Table, interval_cells, text_column
from judge_lib.reports.study.columns import shown_if
from judge_lib.reports.study.systems import Study, System
from judge_lib.scores import RESULTS
from judge_lib.stats.consensus import PASS_MARK
from judge_lib.stats.intervals import Interval, clustered_rate_ci
from judge_lib.stats.metrics import mean

FOUND = 3  # the lowest rating that counts as having found the flaw
WORST, BEST = 1, 4  # ratings
_CRITIC = text_column("critic", "Critic")
_N = Column("n", "n", "int")
_RATING = Column("mean_rating", "Rating", ".2f")
_FOUND = Column("found_rate", "Found", ".2f")
_PASSED_FLAWED = Column("passed_flawed", "Passed flawed", ".2f")
Key = TypeVar("Key", bound=Hashable)


class Critique(NamedTuple):
    """One critic's sample on one proof. Only critiques of flawed proofs are rated."""

    critic: str
    proof_id: str
    solver: str
    flawed: bool
    short_key: bool
    score: float | None
    rating: float | None
    problem_id: str

    @property
    def least_rating(self) -> float:
        """The rating, or the worst if there is none."""
        return self.rating or WORST

    @property
    def found_the_flaw(self) -> bool:
        """Whether it was rated as having found the flaw."""
        return self.least_rating >= FOUND

    @property
    def misjudged(self) -> bool:
        """Whether its own score passed a flawed proof, failed a correct one, or is missing."""
        if self.score is None:
            return True
        passed = self.score >= PASS_MARK
        return passed == self.flawed

    @property
    def is_unscored(self) -> bool:
        """Whether it lacks its score, or the rating that it is due."""
        lacks_rating = self.flawed and self.rating is None
        return self.score is None or lacks_rating


@dataclass(frozen=True)
class CriticFigures:
    """How one critic did. A proof's samples are averaged first, so all proofs weigh the same."""

    n: int  # flawed proofs, or 0 if no critique was rated
    mean_rating: float | None
    rating_ci: Interval | None
    found_rate: float | None
    found_ci: Interval | None
    found_rate_full_keys: float | None
    short_keys: int
    passed_flawed: float | None
    n_correct: int
    rejected_correct: float | None
    unscored: int

    def as_row(self) -> Row:
        """Return the figures as a table has them."""
        plain = {name: value for name, value in vars(self).items() if not name.endswith("_ci")}
        return (
            plain
            | interval_cells("rating", self.rating_ci)
            | interval_cells("found", self.found_ci)
        )


def critic_table(critiques: Sequence[Critique], rater: str) -> Table:
    """Return how well each critic finds flaws, best first."""
    by_critic = _grouped(critiques, lambda critique: critique.critic)
    figures = {critic: _figures(own) for critic, own in by_critic.items()}
    best_first = sorted(figures, key=lambda critic: -(figures[critic].mean_rating or 0))
    rows = [{"critic": critic, "rater": rater, **figures[critic].as_row()} for critic in best_first]
    any_unscored = any(own.unscored for own in figures.values())
    any_short = any(own.short_keys for own in figures.values())
    columns = [
        _CRITIC,
        _N,
        _RATING,
        Column("rating", "95% CI", ".2f", interval=True, optional=True),
        _FOUND,
        Column("found", "95% CI", ".2f", interval=True),
        _PASSED_FLAWED,
        Column("rejected_correct", "Failed correct", ".2f"),
        Column("n_correct", "of", "int"),
        *shown_if(any_unscored, Column("unscored", "Unscored", "int")),
        *shown_if(any_short, Column("short_keys", "Short keys", "int", optional=True)),
        *shown_if(any_short, Column("found_rate_full_keys", "Found without", ".2f", optional=True)),
        Column("rater", "Rater", "text", hidden=True),
    ]
    caption = (
        "On n flawed proofs: the mean rating from 1 to 4, and the share of flaws found (a rating "
        f"of {FOUND} or more). Intervals allow for problems. Then how often the critic's own score "
        "passed a flawed proof, and failed a correct one."
    )
    if any_unscored:
        caption += (
            " A critique with no score counts as a wrong verdict, and one with no rating as a 1; "
            "the intervals reach up to all of those being rated 4."
        )
    if any_short:
        # The caption names no column, since a narrow terminal leaves those two out.
        caption += (
            " Some answer keys have only a few words; summary.csv also gives the share found "
            "without them."
        )
    return Table("summary", f"Critique benchmark, rated by {rater}", caption, columns, rows)


def solver_by_critic_table(critiques: Sequence[Critique]) -> Table:
    """Return whether a critic goes easier on its own proofs than the other critics do."""
    named = [critique for critique in critiques if critique.solver and critique.flawed]
    by_pair = _grouped(named, lambda critique: (critique.solver, critique.critic))
    rows = []
    for solver, critic in sorted(by_pair):
        about = {"solver": solver, "critic": critic, "own": _model(solver) == _model(critic)}
        rows.append({**about, **_figures(by_pair[solver, critic]).as_row()})
    columns = [text_column("solver", "Solver"), _CRITIC, text_column("own", "Own")]
    columns += [_N, _RATING, _FOUND, _PASSED_FLAWED]
    caption = (
        "On each solver's n flawed proofs. A critic goes easy on itself if it passes its own more "
        "often than the other critics pass the same proofs. Own is matched by model name."
    )
    return Table("by_solver", "Solver by critic", caption, columns, rows)


def _figures(critiques: Sequence[Critique]) -> CriticFigures:
    flawed = [critique for critique in critiques if critique.flawed]
    correct = [critique for critique in critiques if not critique.flawed]
    # With no rating at all there is nothing to average, as when the rater is down.
    rated = flawed if any(critique.rating for critique in flawed) else []
    with_full_key = [critique for critique in rated if not critique.short_key]
    span = BEST - WORST
    shares = _interval(rated, lambda rating: (rating - WORST) / span)
    rating_ci = shares and Interval(WORST + span * shares.low, WORST + span * shares.high)
    with_short_key = [critique for critique in rated if critique.short_key]
    return CriticFigures(
        n=_count_proofs(rated),
        mean_rating=_mean(rated, attrgetter("least_rating")),
        rating_ci=rating_ci,
        found_rate=_mean(rated, attrgetter("found_the_flaw")),
        found_ci=_interval(rated, lambda rating: rating >= FOUND),
        found_rate_full_keys=_mean(with_full_key, attrgetter("found_the_flaw")),
        short_keys=_count_proofs(with_short_key),
        passed_flawed=_mean(flawed, attrgetter("misjudged")),
        n_correct=_count_proofs(correct),
        rejected_correct=_mean(correct, attrgetter("misjudged")),
        unscored=sum(critique.is_unscored for critique in critiques),
    )


def _count_proofs(critiques: Iterable[Critique]) -> int:
    return len({critique.proof_id for critique in critiques})


def _by_proof(
    critiques: Sequence[Critique], value: Callable[[Critique], float]
) -> list[tuple[str, float, int]]:
    """Return each proof's problem and the mean over its samples, as a tally."""
    proofs = _grouped(critiques, lambda critique: critique.proof_id).values()
    return [(own[0].problem_id, fmean(map(value, own)), 1) for own in proofs]


def _mean(critiques: Sequence[Critique], value: Callable[[Critique], float]) -> float | None:
    return mean([average for _, average, _ in _by_proof(critiques, value)])


def _interval(critiques: Sequence[Critique], share: Callable[[float], float]) -> Interval | None:
    """Reach from the low end if every unrated critique were a 1, to the high end if it were a 4."""
    worst = clustered_rate_ci(
        _by_proof(critiques, lambda critique: share(critique.rating or WORST))
    )
    best = clustered_rate_ci(_by_proof(critiques, lambda critique: share(critique.rating or BEST)))
    return Interval(worst.low, best.high) if worst and best else None


def _grouped(
    critiques: Sequence[Critique], key: Callable[[Critique], Key]
) -> dict[Key, list[Critique]]:
    groups: dict[Key, list[Critique]] = {}
    for critique in critiques:
        groups.setdefault(key(critique), []).append(critique)
    return groups


def _model(name: str) -> str:
    """Return a model's name without its maker or effort: `openai/o4--high` gives `o4`."""
    return name.rpartition("/")[2].partition("@")[0].partition("--")[0].lower()


def stored_critiques(study: Study) -> tuple[list[Critique], list[str]]:
    """Return the critiques in the study's run folders, and the names of their raters."""
    row_of = {name: row for row, name in enumerate(study.ids)}
    solvers, problems = study.label("solver"), study.label("problem_id")
    critiques = []
    raters = set()
    for critic in (system for system in study.systems if system.is_critic):
        for folder in critic.folders:
            try:
                for result, vote in _votes(folder / RESULTS, critic):
                    if (row := row_of.get(result["id"])) is None:
                        continue
                    rating = vote["rating"] or {"score": None}
                    if vote["rating"]:
                        raters.add(str(rating["judge"]))
                    proof = (result["id"], solvers[row], result["flawed"], result["short_key"])
                    marks = (vote["score"], rating["score"])
                    critiques.append(Critique(critic.name, *proof, *marks, problems[row]))
            except (ValueError, KeyError, TypeError):
                path = study.display_path(folder) / RESULTS
                raise InputError(f"{path} is damaged; run the command that made it again") from None
    return critiques, sorted(raters)


def _votes(results: Path, critic: System) -> Iterator[tuple[Any, Any]]:
    """Yield each proof's result with each of this critic's votes on it."""
    if not results.is_file() or not critic.key:
        return
    with results.open("rb") as lines:
        for result in map(json.loads, lines):
            for vote in result["votes"]:
                if (vote["judge"], vote["reasoning"]) == critic.key[:2]:
                    yield result, vote
