"""What a call is expected to cost, before it is made."""

import math
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from judge_lib.client.judge import PRESETS, Judge
from judge_lib.data.scores import Run, read_folder
from judge_lib.files import bundled
from judge_lib.grading.ledger import Ledger
from judge_lib.grading.questions import Job, Question
from judge_lib.stats.agreement import mean
from judge_lib.stats.consensus import PASS_MARK, positions_asked

CHARACTERS_A_TOKEN = 2.5  # LaTeX is dense
REPLY_TOKENS = 8000  # the paper's judges wrote 5,000 to 11,000 on average
_INPUT_PRICE_SHARE = 0.2  # of an output token's price, for scaling a recorded cost to a prompt


class Estimate(NamedTuple):
    calls: float
    most_calls: int
    cost: float
    unpriced: list[str]  # judges whose calls are not in `cost`


def _preset_of(judge: Judge) -> str | None:
    return next(
        (name for name, preset in PRESETS.items() if judge.model in (name, preset.slug)), None
    )


@cache
def _recorded(preset: str) -> Run:
    [run] = read_folder(bundled("scores"), f"{preset}_{PRESETS[preset].effort}_orig").runs.values()
    return run


@cache
def _recorded_means(preset: str) -> tuple[float, ...]:
    run = _recorded(preset)
    columns = (run.cost, run.prompt_tokens, run.completion_tokens)
    return tuple(mean([cell for cell in cells if cell is not None]) or 0.0 for cells in columns)


def at_price(price: tuple[float, float], tokens_in: float, tokens_out: float) -> float:
    return (price[0] * tokens_in + price[1] * tokens_out) / 1e6


def expected_cost(question: Question, at_worst: bool = False) -> float | None:
    """From the judge's price, or from the paper's runs for a preset on OpenRouter.

    At worst, the reply runs to the token limit.
    """
    judge, tokens_in = question.seat.judge, question.length / CHARACTERS_A_TOKEN
    if judge.price:
        tokens_out = judge.max_tokens if at_worst else min(REPLY_TOKENS, judge.max_tokens)
        return at_price(judge.price, tokens_in, tokens_out)
    if judge.api != "openrouter" or not (preset := _preset_of(judge)):
        return None
    cost, usual_in, usual_out = _recorded_means(preset)
    size = _INPUT_PRICE_SHARE * tokens_in + (judge.max_tokens if at_worst else usual_out)
    return cost * size / (_INPUT_PRICE_SHARE * usual_in + usual_out)


def reach(judges: Sequence[Judge], needed: int) -> list[tuple[float, float]]:
    """For each member of a panel, the share of its calls and of its cost that stopping leaves.

    It is replayed from the paper's runs. For other models, every vote is taken to be needed.
    """
    presets = [preset for judge in judges if (preset := _preset_of(judge))]
    if len(presets) < len(judges):
        return [(1.0, 1.0)] * len(judges)
    runs = [_recorded(preset) for preset in presets]
    calls = [dict(zip(r.row_of, zip(r.score, r.cost, strict=True), strict=True)) for r in runs]
    rows = [[own[row] for own in calls] for row in calls[0] if all(row in own for own in calls)]
    paid: list[list[float]] = [[] for _ in judges]
    for row in rows:
        for position in positions_asked([(score or 0) >= PASS_MARK for score, _ in row], needed):
            paid[position].append(row[position][1] or 0.0)
    totals = [math.fsum(row[position][1] or 0.0 for row in rows) for position in range(len(judges))]
    return [
        (len(own) / len(rows), math.fsum(own) / total)
        for own, total in zip(paid, totals, strict=True)
    ]


def estimate(jobs: Iterable[Job], ledger: Ledger) -> Estimate:
    """A judge with no price is estimated by what it has cost in this folder, if anything."""

    def cost_of(question: Question) -> float | None:
        expected = expected_cost(question)
        return ledger.mean_cost(question.seat.fingerprint) if expected is None else expected

    steps = [step for job in jobs for step in job.steps]
    costs = [cost_of(step.question) for step in steps]
    priced = list(zip(steps, costs, strict=True))
    return Estimate(
        math.fsum(step.chance for step in steps),
        len(steps),
        math.fsum(step.weight * (cost or 0.0) for step, cost in priced),
        list(dict.fromkeys(step.question.seat.judge.name for step, cost in priced if cost is None)),
    )
