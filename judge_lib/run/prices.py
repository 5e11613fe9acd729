"""What a call should cost, and what it may cost at worst."""

from functools import cache
from statistics import fmean
from typing import NamedTuple

from judge_lib.client.discovery import ServerInfo
from judge_lib.client.model import Model
from judge_lib.client.quirks import TYPICAL_REPLY_TOKENS, estimated_tokens
from judge_lib.files import bundled
from judge_lib.presets import PRESETS
from judge_lib.run.attempt import at_price
from judge_lib.run.ledger import INPUT_PRICE_SHARE, ModelStats
from judge_lib.scores import JudgeRun, read_folder

_RECORDED_TOKEN_LIMIT = 32768
# In the paper's records no call cost a dollar, or over 110 times as much as its judge's cheapest.
DEAREST_CALL = 1.0
_DEAREST_TO_CHEAPEST = 110
# A cheap model's hosts differ up to five times in price, which early replies may not show. That
# never came to more than three cents on a call.
_DEAREST_HOST = 5
_HOST_MARGIN = 0.03


@cache
def recorded_run(preset: str) -> JudgeRun:
    """The paper's calls to one of its judges."""
    name = f"{preset}_{PRESETS[preset].effort}_orig"
    [run] = read_folder(bundled("scores"), name).runs.values()
    return run


class _Recorded(NamedTuple):
    bills: ModelStats
    usual_tokens_in: float
    usual_tokens_out: float


@cache
def _recorded(preset: str) -> _Recorded:
    run = recorded_run(preset)
    bills = ModelStats()
    for cost, prompt, reply in zip(run.cost, run.prompt_tokens, run.completion_tokens, strict=True):
        if cost is not None:
            bills.add_cost(cost, prompt, reply)
    prompts = [tokens for tokens in run.prompt_tokens if tokens is not None]
    replies = [tokens for tokens in run.completion_tokens if tokens is not None]
    return _Recorded(bills, fmean(prompts), fmean(replies))


def expected_cost(model: Model, account: ModelStats, prompt_length: int) -> float | None:
    """By the model's price; else by the paper's runs, on OpenRouter; else by its calls so far."""
    prompt = estimated_tokens(prompt_length)
    if model.price:
        return at_price(model.price, prompt, min(TYPICAL_REPLY_TOKENS, model.token_limit))
    if not model.preset or model.api != "openrouter":
        return account.mean
    paper = _recorded(model.preset)
    size = INPUT_PRICE_SHARE * prompt + paper.usual_tokens_out
    usual_size = INPUT_PRICE_SHARE * paper.usual_tokens_in + paper.usual_tokens_out
    return (paper.bills.mean or 0.0) * size / usual_size


def worst_cost(
    model: Model, server: ServerInfo, account: ModelStats, prompt_length: int
) -> float | None:
    """The cost of a call that runs to its token limit; None while nothing says what that is.

    It is never less than the dearest call so far, since some hosts do not keep to the limit.
    """
    prompt = estimated_tokens(prompt_length)
    stated = [price for price in (model.price, server.highest_price) if price]
    by_bills = at_price(account.highest_price, prompt, model.token_limit)
    if stated:
        by_prices = [at_price(price, prompt, model.token_limit) for price in stated]
        return max(account.dearest, by_bills, *by_prices)
    if server.is_free and not account.dearest:
        return 0.0
    if model.preset and (account.dearest or model.api == "openrouter"):
        return max(account.dearest, _worst_by_the_paper(model, model.preset, account, prompt))
    if not account.costs:
        return None
    if not account.dearest:  # It has been free so far, but only a price is a promise.
        return DEAREST_CALL
    if not by_bills:  # Its bills come with no count of tokens.
        return max(2 * account.dearest, dearest_by_spread(account))
    at_dearest_host = min((_DEAREST_HOST - 1) * by_bills, _HOST_MARGIN)
    return max(account.dearest, by_bills) + at_dearest_host


def dearest_by_spread(account: ModelStats) -> float:
    """What a call may cost if all that is known is how widely a judge's costs can differ."""
    return min(_DEAREST_TO_CHEAPEST * account.cheapest, DEAREST_CALL)


def _worst_by_the_paper(model: Model, preset: str, account: ModelStats, prompt: float) -> float:
    """The judge's dearest recorded call, and more for whatever has grown since."""
    paper = _recorded(preset)
    longer_reply = max(1.0, model.token_limit / _RECORDED_TOKEN_LIMIT)
    longer_prompt = max(0.0, prompt - paper.usual_tokens_in)
    dearer = max(1.0, (account.mean or 0.0) / (paper.bills.mean or 1.0))
    for_the_reply = paper.bills.dearest * longer_reply
    for_the_prompt = at_price(paper.bills.highest_price, longer_prompt, 0)
    return (for_the_reply + for_the_prompt) * dearer
