"""How well each critic finds flaws. An item's samples are averaged first, so items weigh alike."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from judge_lib.data.results import Critique
from judge_lib.render.table import Column, Table, ends, text_column
from judge_lib.stats.agreement import mean
from judge_lib.stats.consensus import PASS_MARK
from judge_lib.stats.intervals import wilson

FOUND = 3  # the lowest rating that counts as having found the flaw
_CRITIC = text_column("critic", "Critic")


def _by_item(critiques: Iterable[Critique], value: Callable[[Critique], float]) -> list[float]:
    items: dict[str, list[float]] = {}
    for critique in critiques:
        items.setdefault(critique.proof_id, []).append(value(critique))
    return [math.fsum(values) / len(values) for values in items.values()]


def _figures(critiques: Sequence[Critique]) -> dict[str, Any]:
    rated = [critique for critique in critiques if critique.rating is not None]
    scored = [critique for critique in critiques if critique.score is not None]
    ratings = _by_item(rated, lambda critique: critique.rating or 0)
    found = _by_item(rated, lambda critique: (critique.rating or 0) >= FOUND)
    found_in_full = _by_item(
        (c for c in rated if not c.short_key), lambda c: (c.rating or 0) >= FOUND
    )
    passed = _by_item((c for c in scored if c.flawed), lambda c: (c.score or 0) >= PASS_MARK)
    rejected = _by_item((c for c in scored if not c.flawed), lambda c: (c.score or 0) < PASS_MARK)
    # A share of the way from 1 to 4 varies no more than a coin does, so Wilson's interval is safe.
    shares = wilson(math.fsum((rating - 1) / 3 for rating in ratings), len(ratings))
    return {
        "n": len(ratings),
        "mean_rating": mean(ratings),
        **ends("rating", shares and (1 + 3 * shares.low, 1 + 3 * shares.high)),
        "found_rate": mean(found),
        **ends("found", wilson(math.fsum(found), len(found))),
        "found_rate_full_keys": mean(found_in_full),
        "short_keys": len(found) - len(found_in_full),
        "passed_flawed": mean(passed),
        "n_correct": len(rejected),
        "rejected_correct": mean(rejected),
    }


def _grouped(
    critiques: Iterable[Critique], key: Callable[[Critique], Any]
) -> dict[Any, list[Critique]]:
    groups: dict[Any, list[Critique]] = {}
    for critique in critiques:
        groups.setdefault(key(critique), []).append(critique)
    return groups


def critic_table(critiques: Sequence[Critique], rater: str) -> Table:
    by_critic = _grouped(critiques, lambda critique: critique.critic)
    rows = [{"critic": critic, "rater": rater} | _figures(own) for critic, own in by_critic.items()]
    columns = [
        *(_CRITIC, Column("n", "n", "int"), Column("mean_rating", "Rating", ".2f")),
        Column("rating", "95% CI", ".2f", interval=True),
        *(Column("found_rate", "Found", ".2f"), Column("found", "95% CI", ".2f", interval=True)),
        Column("passed_flawed", "Passed flawed", ".2f"),
        Column("rejected_correct", "Rejected correct", ".2f"),
        Column("n_correct", "of", "int"),
    ]
    caption = (
        "On the n flawed proofs with a rated critique: the mean rating from 1 to 4, and the share "
        f"of flaws found (a rating of {FOUND} or more), with Wilson's intervals over items. Then "
        "how often the critic's own score passed a flawed proof, and failed a correct one."
    )
    if any(row["short_keys"] for row in rows):
        columns += [
            Column("short_keys", "Short keys", "int"),
            Column("found_rate_full_keys", "Found without", ".2f"),
        ]
        caption += (
            " An answer key of only a few words gives the rater little to match; the last column "
            "leaves those items out."
        )
    columns.append(text_column("rater", "Rater"))
    rows.sort(key=lambda row: -(row["mean_rating"] or 0))
    return Table("summary", "Critique benchmark", caption, columns, rows)


def solver_by_critic_table(critiques: Sequence[Critique]) -> Table:
    named = (critique for critique in critiques if critique.solver and critique.flawed)
    rows = [
        {"solver": solver, "critic": critic, "own": _model(solver) == _model(critic)}
        | _figures(own)
        for (solver, critic), own in sorted(_grouped(named, lambda c: (c.solver, c.critic)).items())
    ]
    columns = [
        *(text_column("solver", "Solver"), _CRITIC, text_column("own", "Own proofs")),
        *(Column("n", "n", "int"), Column("mean_rating", "Rating", ".2f")),
        *(Column("found_rate", "Found", ".2f"), Column("passed_flawed", "Passed flawed", ".2f")),
    ]
    caption = (
        "On each solver's n flawed proofs. A critic goes easy on itself if it passes its own more "
        "often than the other critics pass the same proofs. Own proofs is matched by model name."
    )
    return Table("by_solver", "Solver by critic", caption, columns, rows)


def _model(name: str) -> str:
    """
    >>> _model("openai/o4-mini--high") == _model("o4-mini@low")
    True
    """
    return name.rpartition("/")[2].partition("@")[0].partition("--")[0].lower()
