"""A run's plan: its calls, their forecast cost, and whether the budget covers them."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from judge_lib.errors import InputError
from judge_lib.render.table import format_value
from judge_lib.run.budget import Budget
from judge_lib.run.folder import STORED_PROMPT_NOTE, RunFolder
from judge_lib.run.ledger import Ledger
from judge_lib.run.prices import expected_cost
from judge_lib.run.question import Question
from judge_lib.tasks.batch import for_batch_files
from judge_lib.tasks.task import GradingTask, Task
from judge_lib.text import counted

_RETRY_ALLOWANCE = 1.2  # The budget that we suggest leaves this much room.


class CostForecast(NamedTuple):
    """The calls that are left, and what they should cost."""

    calls: float
    most_calls: int
    cost: float
    unpriced: list[str]  # the models whose calls are not in `cost`

    def describe_cost(self) -> str:
        """The cost in words, naming the models that have no price."""
        known = f"estimated cost {format_value(self.cost, 'usd')}"
        unknown = f"no price known for {', '.join(self.unpriced)}"
        if not self.unpriced:
            return known
        return f"{known}, and {unknown}" if self.cost else unknown


def forecast_cost(calls: Iterable[tuple[Question, float]], ledger: Ledger) -> CostForecast:
    """The forecast for some possible calls, each given with its probability."""
    probabilities, costs, unpriced = [], [], {}
    for question, probability in calls:
        member = question.member
        cost = expected_cost(member.model, ledger.stats[member.fingerprint], question.length)
        probabilities.append(probability)
        costs.append(probability * (cost or 0.0))
        if cost is None:
            unpriced[question.member.model.name] = True
    return CostForecast(
        math.fsum(probabilities), len(probabilities), math.fsum(costs), list(unpriced)
    )


def check_budget(task: Task[Any], expected: CostForecast, budget: Budget) -> None:
    """Raise `InputError` if the budget would not last to the end."""
    needed = task.ledger.billed + expected.cost
    if expected.cost and needed > budget.limit + 1e-9:
        enough = math.ceil((budget.charged() + expected.cost) * _RETRY_ALLOWANCE * 100) / 100
        raise InputError(
            f"this run needs about {format_value(needed, 'usd')} in all, and the budget is "
            f"${budget.limit:g}; give --budget {enough:g} to leave room for retries, or use --limit"
        )


def describe_requests(task: Task[Any], in_batch_files: bool) -> Iterator[str]:
    """What each model is sent, but for the prompt."""
    for model in dict.fromkeys(member.model for member in task.setup.all_members):
        if in_batch_files:
            request, where = for_batch_files(model).redacted_request(), "a batch file"
        else:
            request, where = model.redacted_request(live=True), model.base_url
        yield f"{model.name}: {json.dumps(request)} to {where}"


def describe_plan(task: Task[Any], items: int, expected: CostForecast, budget: Budget) -> list[str]:
    """Who is asked, and then the calls, their cost and the budget."""
    panel = task.setup.panel
    models = dict.fromkeys(member.model for member in task.setup.all_members)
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
    """Notes on anything in the folder that the user may not expect."""
    lines = [STORED_PROMPT_NOTE] if folder.uses_stored_prompt else []
    if dropped:
        gone = counted(len(dropped), "earlier item")
        lines.append(f"Not in this input, and so kept only in the journal: {gone}.")
    if folder.damaged_lines:
        lines.append(f"Skipped {counted(folder.damaged_lines, 'damaged line')} of the journal.")
    return lines
