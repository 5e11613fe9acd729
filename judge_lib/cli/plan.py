"""What a run is about to do, and whether its budget allows it."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from judge_lib.errors import InputError
from judge_lib.render.table import format_value
from judge_lib.run.batch import for_batch_files
from judge_lib.run.budget import Budget
from judge_lib.run.folder import STORED_PROMPT_NOTE, RunFolder
from judge_lib.run.ledger import Ledger
from judge_lib.run.prices import expected_cost
from judge_lib.run.question import Question
from judge_lib.tasks.task import GradingTask, Task
from judge_lib.text import counted


class CostForecast(NamedTuple):
    """The calls that are left, and what they should cost."""

    calls: float
    most_calls: int
    cost: float
    unpriced: list[str]  # the models whose calls are not in `cost`

    def describe_cost(self) -> str:
        known = f"estimated cost {format_value(self.cost, 'usd')}"
        unknown = f"no price known for {', '.join(self.unpriced)}"
        return (f"{known}, and {unknown}" if self.cost else unknown) if self.unpriced else known


def estimate(outlook: Iterable[tuple[Question, float]], ledger: Ledger) -> CostForecast:
    """`outlook` has each possible call with its chance."""
    chances, costs, unpriced = [], [], {}
    for question, chance in outlook:
        seat = question.member
        cost = expected_cost(seat.model, ledger.stats[seat.account], question.length)
        chances.append(chance)
        costs.append(chance * (cost or 0.0))
        if cost is None:
            unpriced[question.member.model.name] = True
    return CostForecast(math.fsum(chances), len(chances), math.fsum(costs), list(unpriced))


def check_money(task: Task[Any], expected: CostForecast, budget: Budget) -> None:
    """Raise `InputError` if the budget would not last to the end."""
    needed = task.ledger.billed + expected.cost
    if expected.cost and needed > budget.limit + 1e-9:
        enough = math.ceil((budget.charged() + expected.cost) * 120) / 100
        raise InputError(
            f"this run needs about {format_value(needed, 'usd')} in all, and the budget is "
            f"${budget.limit:g}; give --budget {enough:g} to leave room for retries, or use --limit"
        )


def describe_requests(task: Task[Any], in_batch_files: bool) -> Iterator[str]:
    """What each model is sent, but for the prompt."""
    for model in dict.fromkeys(seat.model for seat in task.setup.all_members):
        request = (for_batch_files(model) if in_batch_files else model).redacted_request()
        where = "a batch file" if in_batch_files else model.base_url
        yield f"{model.name}: {json.dumps(request)} to {where}"


def describe_plan(task: Task[Any], items: int, expected: CostForecast, budget: Budget) -> list[str]:
    """Who is asked, and then the calls, their cost and the budget."""
    panel, models = task.setup.panel, dict.fromkeys(seat.model for seat in task.setup.all_members)
    hosts = dict.fromkeys(model.host for model in models)
    who = f"Asking {', '.join(model.title for model in models)} at {', '.join(hosts)}."
    if panel:
        who += f" A pass needs {panel.needed} of {len(panel.order)} votes."
    calls = counted(expected.most_calls, "call")
    if round(expected.calls) < expected.most_calls:
        calls = f"about {counted(round(expected.calls), 'call')} (at most {expected.most_calls:,})"
    elif panel and panel.stopped_early and expected.most_calls:
        calls = f"at most {calls}"
    limit = "no budget" if budget.limit == math.inf else f"budget ${budget.limit:g}"
    if budget.charged() > 1e-9:
        limit += f", {format_value(budget.charged(), 'usd')} charged so far"
    what = counted(items, "proof" if isinstance(task, GradingTask) else "problem")
    return [who, f"{what}: {calls} to make; {expected.describe_cost()}; {limit}."]


def describe_folder(folder: RunFolder, dropped: Sequence[str]) -> list[str]:
    """What the user would not expect of the folder."""
    lines = [STORED_PROMPT_NOTE] if folder.uses_stored_prompt else []
    if dropped:
        gone = counted(len(dropped), "earlier item")
        lines.append(f"Not in this input, and so kept only in the journal: {gone}.")
    if folder.damaged_lines:
        lines.append(f"Passed over {counted(folder.damaged_lines, 'broken line')} of the journal.")
    return lines
