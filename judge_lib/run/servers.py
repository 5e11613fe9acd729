"""A run's servers: what each has said of itself, its traffic, and the chat with each model."""

import logging
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from judge_lib.client.chat import ChatClient
from judge_lib.client.discovery import Discovery, ServerInfo
from judge_lib.client.failures import Failure
from judge_lib.client.model import Model
from judge_lib.run.congestion import INITIAL_CONCURRENCY, Pace
from judge_lib.text import printable

log = logging.getLogger("judge_lib")


@dataclass(frozen=True)
class Line:
    """The way to one model."""

    server: ServerInfo
    chat: ChatClient
    pace: Pace


class Servers:
    """Each is asked once, and again after it has been away. The runner's lock guards this."""

    def __init__(self, models: Sequence[Model], first_workers: int, workers: int) -> None:
        self._keys = {model: model.key() for model in models}
        self._paces = {
            model.base_url: Pace(first_workers, workers, model.is_self_hosted) for model in models
        }
        self._lines: dict[Model, Line] = {}
        self._said: set[str] = set()

    def line(self, model: Model) -> Line:
        return self._lines[model]

    def pace(self, model: Model) -> Pace:
        return self._paces[model.base_url]

    def unasked(self) -> list[Model]:
        if len(self._lines) == len(self._keys):
            return []
        return [model for model in self._keys if model not in self._lines]

    def ask(self, models: Sequence[Model]) -> dict[Model, ServerInfo | Failure]:
        """What each model's server says about it. This changes nothing, and needs no lock."""
        enquiries: dict[tuple[str, str], Discovery] = {}
        answers = {}
        for model in models:
            place = (model.base_url, self._keys[model])
            enquiry = enquiries.setdefault(place, Discovery(*place))
            answers[model] = enquiry.server_info(model)
        return answers

    def ask_bills(self, calls: Mapping[str, Model]) -> dict[str, float]:
        """The costs that the servers know of these calls, by generation id. It needs no lock."""

        def bill_for(generation_id: str) -> float | None:
            model = calls[generation_id]
            return Discovery(model.base_url, self._keys[model]).billed_cost(generation_id)

        with ThreadPoolExecutor(INITIAL_CONCURRENCY) as pool:
            costs = dict(zip(calls, pool.map(bill_for, calls), strict=True))
        return {name: cost for name, cost in costs.items() if cost is not None}

    def known(self) -> Mapping[Model, ServerInfo]:
        return {model: line.server for model, line in self._lines.items()}

    def meet(self, model: Model, server: ServerInfo) -> None:
        pace = self.pace(model)
        pace.slots = server.slots
        pace.was_reached = True
        self._lines[model] = Line(server, ChatClient(model, server, self._keys[model]), pace)

    def introduce(self, model: Model) -> None:
        """Tell the user what has been taken for granted about a model."""
        server = self._lines[model].server
        if not server.is_listed:
            self.say_once(
                f"{model.name}: the server holds {server.served_model}, so that is the judge."
            )
        if server.is_free and not model.price:
            self.say_once(f"{model.base_url} is {server.engine} on this machine, and so is free.")

    def forget(self, address: str) -> None:
        """A server that comes back may hold another model, or have another context."""
        self._lines = {m: line for m, line in self._lines.items() if m.base_url != address}

    def start_afresh(self) -> None:
        self._lines = {}
        for pace in self._paces.values():
            pace.waves_in_a_row = 0

    def say_once(self, note: str) -> None:
        if note not in self._said:
            self._said.add(note)
            log.warning("%s", printable(note))
