"""The expected cost of a call, for the plan, and its worst-case cost, for the budget."""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from statistics import fmean

from judge_lib.client.discovery import Price, ServerInfo
from judge_lib.client.model import Model
from judge_lib.client.quirks import TYPICAL_REPLY_TOKENS, estimated_tokens
from judge_lib.files import bundled
from judge_lib.presets import PRESETS
from judge_lib.run.attempt import cost_at_price
from judge_lib.run.ledger import UNPRICED_CALL_COST, Bill, ModelStats
from judge_lib.scores import JudgeRun, read_folder

# An input token costs between about this share of an output token and as much as one.
_INPUT_PRICE_SHARE = 0.2
# The first bills may all come from a cheap provider. On OpenRouter, the prices of one model's
# providers differ by up to about this factor.
_PROVIDER_PRICE_RATIO = 10
_BILL_ROUNDING = 1.01


@cache
def recorded_run(preset: str) -> JudgeRun:
    """The paper's calls to one of its judges."""
    name = f"{preset}_{PRESETS[preset].effort}_orig"
    [run] = read_folder(bundled("scores"), name).runs.values()
    return run


@cache
def _recorded_means(preset: str) -> tuple[float, float, float]:
    """The mean cost, prompt tokens and reply tokens of the paper's calls to a judge."""

    def mean(column: list[float | None]) -> float:
        return fmean(value for value in column if value is not None)

    run = recorded_run(preset)
    return mean(list(run.cost)), mean(list(run.prompt_tokens)), mean(list(run.completion_tokens))


def expected_cost(model: Model, stats: ModelStats, prompt_length: int) -> float | None:
    """By the user's price; else by the paper's runs, on OpenRouter; else by the bills so far."""
    tokens_in = estimated_tokens(prompt_length)
    if model.price:
        return cost_at_price(model.price, tokens_in, min(TYPICAL_REPLY_TOKENS, model.token_limit))
    if not model.preset or model.api != "openrouter":
        return stats.mean_cost
    mean_cost, mean_in, mean_out = _recorded_means(model.preset)
    size = _INPUT_PRICE_SHARE * tokens_in + mean_out
    mean_size = _INPUT_PRICE_SHARE * mean_in + mean_out
    return mean_cost * size / mean_size


@dataclass
class _BillBounds:
    """The most that some bills show a call can cost."""

    highest_cost: float = 0.0
    price: Price = (0.0, 0.0)
    lowest_price: Price = (math.inf, math.inf)  # the lowest of the bounds that single bills gave

    def add_revealed_price(self, bill: Bill) -> None:
        """A bill does not say how it splits into input and output, so bound each price."""
        price_in = 1e6 * bill.cost / (bill.tokens_out + bill.tokens_in)
        price_out = 1e6 * bill.cost / (bill.tokens_out + _INPUT_PRICE_SHARE * bill.tokens_in)
        self.price = (max(self.price[0], price_in), max(self.price[1], price_out))
        if price_out < self.lowest_price[1]:
            self.lowest_price = (price_in, price_out)


class WorstCase:
    """The most that one judge's call can cost: its prompt, and a reply up to the token limit.

    The price is the highest that the user gave, that the server lists, or that a bill reveals.
    """

    def __init__(self, model: Model, server: ServerInfo, stats: ModelStats) -> None:
        self.model = model
        self._server = server
        self._stats = stats
        self._bills_read = 0
        self._all_bills = _BillBounds()
        self._bills_by_provider: dict[str, _BillBounds] = defaultdict(_BillBounds)

    @property
    def has_stated_price(self) -> bool:
        """Whether the user or the server has given a price."""
        return bool(self.model.price or self._server.highest_price)

    def cost(self, prompt_length: int, provider: str = "") -> float | None:
        """The worst case at a provider, or else at any. None while nothing says what it is."""
        self._read_new_bills()
        is_listed = provider in self._server.provider_prices
        bills = self._bills_by_provider[provider] if is_listed else self._all_bills
        tokens = (estimated_tokens(prompt_length), self.model.token_limit)
        by_revealed_price = cost_at_price(bills.price, *tokens)
        # Some providers write past the token limit, so a past bill can exceed the worst case.
        by_bills = max(by_revealed_price, bills.highest_cost)
        if self.has_stated_price:
            return max(by_bills, self._cost_at_stated_price(provider, *tokens))
        if self._server.is_free and not by_bills:
            return 0.0
        if not self._stats.bills:
            return None
        if not by_revealed_price:  # Its bills are all 0, or have no token counts.
            return max(by_bills, UNPRICED_CALL_COST)
        at_any_provider = _PROVIDER_PRICE_RATIO * cost_at_price(bills.lowest_price, *tokens)
        return max(by_bills, at_any_provider)

    def _cost_at_stated_price(self, provider: str, tokens_in: float, tokens_out: float) -> float:
        listed = self._server.price_at(provider)
        prices = filter(None, (self.model.price, listed))
        return max((cost_at_price(price, tokens_in, tokens_out) for price in prices), default=0.0)

    def _read_new_bills(self) -> None:
        for bill in self._stats.bills[self._bills_read :]:
            stated = self._cost_at_stated_price(bill.provider, bill.tokens_in, bill.tokens_out)
            reveals_price = bill.tokens_out and bill.cost > stated * _BILL_ROUNDING
            for bounds in (self._all_bills, self._bills_by_provider[bill.provider]):
                bounds.highest_cost = max(bounds.highest_cost, bill.cost)
                if reveals_price:
                    bounds.add_revealed_price(bill)
            self._bills_read += 1
