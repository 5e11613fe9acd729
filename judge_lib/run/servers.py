"""A run's servers: discovery, their request queues, and checking which model they hold."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from judge_lib.client.chat import ChatClient
from judge_lib.client.discovery import Discovery, ServerInfo
from judge_lib.client.failures import Failure
from judge_lib.client.model import Model
from judge_lib.run.congestion import INITIAL_CONCURRENCY, CongestionController, ServerLoad, Traffic
from judge_lib.run.ledger import Ledger
from judge_lib.run.question import PanelMember


@dataclass(slots=True)
class QueuePosition:
    """One call's wait in a `ServerQueue`."""

    started_before: int  # how many calls had begun their output when this one was sent
    has_output: bool = False
    queued_until: float = 0.0


class ServerQueue:
    """Tracks which calls have begun their output, and which may be waiting inside the server.

    A self-hosted server with few slots queues calls silently. That wait must not count towards a
    call's time-out.
    """

    def __init__(self, max_concurrency: int, is_self_hosted: bool) -> None:
        self.slots: int | None = None  # as the server reports them
        self._max_concurrency = max_concurrency
        self._is_self_hosted = is_self_hosted
        self._without_output = 0
        self._with_output = 0
        self._started = 0
        self._last_output = 0.0

    @property
    def has_room(self) -> bool:
        """Where the slots are known, one call more than can start at once is enough to queue."""
        return self.slots is None or self._without_output <= self.slots

    def enter(self) -> QueuePosition:
        """Count a call that is sent."""
        self._without_output += 1
        return QueuePosition(self._started)

    def on_first_output(self, position: QueuePosition) -> None:
        """End a call's wait."""
        self.queued_until(position)
        position.has_output = True
        self._without_output -= 1
        self._with_output += 1
        self._started += 1

    def on_output(self) -> None:
        """Note that the server is working on some call. This needs no lock."""
        self._last_output = time.monotonic()  # A socket's deadline runs on this clock.

    def leave(self, position: QueuePosition) -> None:
        """Count a call that has ended."""
        if position.has_output:
            self._with_output -= 1
        else:
            self._without_output -= 1

    def safe_concurrency(self, lost: QueuePosition) -> int:
        """A concurrency at which overload cannot explain the loss of another call.

        If that call never began, a self-hosted server may have only the slots that it is now using.
        """
        if self._is_self_hosted and self._with_output and not lost.has_output:
            return min(self._with_output, INITIAL_CONCURRENCY)
        return INITIAL_CONCURRENCY

    def queued_until(self, position: QueuePosition) -> float:
        """The last moment at which the call may have been waiting behind our other calls.

        Once more calls have begun than can have been ahead of it, it is hung and not queued.
        """
        may_be_behind = self._started - position.started_before < self._max_concurrency
        if self._is_self_hosted and not position.has_output and may_be_behind:
            position.queued_until = self._last_output
        return position.queued_until


class Connection(NamedTuple):
    """What discovery found out about one model, and the client that calls it."""

    info: ServerInfo
    client: ChatClient


class Servers:
    """Each server is discovered once, and again after an outage. The runner's lock guards this."""

    def __init__(self, models: Sequence[Model], initial: int, maximum: int) -> None:
        self.connections: dict[Model, Connection] = {}
        self.traffic: dict[Model, Traffic] = {}
        self.queues: dict[str, ServerQueue] = {}  # by address
        self._keys = {model: model.key() for model in models}
        loads: dict[str, ServerLoad] = {}
        # Rate limits are by model, so two efforts of one model share a controller.
        controllers: dict[tuple[str, str], CongestionController] = {}
        for model in self._keys:
            address = model.base_url
            load = loads.setdefault(address, ServerLoad(CongestionController(maximum, maximum)))
            name = (address, model.requested_name)
            controller = controllers.setdefault(name, CongestionController(initial, maximum))
            self.traffic[model] = Traffic(controller, load)
            self.queues.setdefault(address, ServerQueue(maximum, model.is_self_hosted))

    def undiscovered(self) -> list[Model]:
        """The models that have no connection yet."""
        if len(self.connections) == len(self._keys):
            return []
        return [model for model in self._keys if model not in self.connections]

    def discover(self, models: Sequence[Model]) -> dict[Model, ServerInfo | Failure]:
        """Ask each model's server about it. This changes nothing, and needs no lock."""
        discoveries: dict[tuple[str, str], Discovery] = {}
        results = {}
        for model in models:
            address_and_key = (model.base_url, self._keys[model])
            discovery = discoveries.setdefault(address_and_key, Discovery(*address_and_key))
            results[model] = discovery.server_info(model)
        return results

    def connect(self, model: Model, info: ServerInfo) -> None:
        """Store what discovery found."""
        self.queues[model.base_url].slots = info.slots
        self.traffic[model].load.was_reached = True
        self.connections[model] = Connection(info, ChatClient(model, info, self._keys[model]))

    def disconnect(self, address: str) -> None:
        """Forget a server that is not ready, since it may come back with another model."""
        for model in list(self.connections):
            if model.base_url == address:
                del self.connections[model]


def assumptions_about(model: Model, info: ServerInfo) -> list[str]:
    """What the run takes for granted about a model, for the user to check."""
    notes = []
    if not info.is_listed:
        notes.append(f"{model.name}: the server holds {info.served_model}, so that is the judge.")
    if info.is_free and not model.price:
        notes.append(f"{model.base_url} is {info.engine} on this machine, and so is free.")
    return notes


class ModelCheck:
    """Detects a server that answers with another model than the one requested.

    llama.cpp, SGLang and TGI answer every name with the one model that they hold. So two names must
    not lead to one model, and a folder's judge must stay the same model. Each method returns an
    error message, or "" if all is well.
    """

    def __init__(self, members: Sequence[PanelMember], ledger: Ledger) -> None:
        self._members = members
        self._ledger = ledger
        self._requested_names: dict[str, set[str]] = {}  # by address
        self._first_requested: dict[tuple[object, str], str] = {}  # by server and served model
        # A proxy may give one model several names within a run, so only earlier runs count.
        self._served_earlier: dict[str, set[str]] = {}  # by fingerprint
        for member in members:
            name = member.model.requested_name
            served_names = set(ledger.stats[member.fingerprint].served)
            self._served_earlier[member.fingerprint] = served_names
            self._requested_names.setdefault(member.model.base_url, set()).add(name)
            for served in served_names:
                self._first_requested.setdefault(_server_and_model(member, served), name)

    def mismatch_in_discovery(self, connections: Mapping[Model, Connection]) -> str:
        """Check what the servers say about themselves, before any call."""
        name_by_weights: dict[str, str] = {}
        for member in self._members:
            model = member.model
            if model not in connections:
                continue
            info = connections[model].info
            if not info.is_listed and self._shares_its_server(model):
                return _one_model_error(info.served_model)
            if not info.weights:
                continue
            first_name = name_by_weights.setdefault(info.weights, model.requested_name)
            if first_name != model.requested_name:
                return _one_model_error(info.served_model or _file_name(info.weights))
            earlier = self._ledger.stats[member.fingerprint].weights
            if error := _changed_model_error(info.weights, earlier):
                return error
        return ""

    def mismatch_in_reply(self, member: PanelMember, served: str) -> str:
        """Check the model's name in a reply, for the servers that discovery knows nothing of."""
        model = member.model
        if not served:
            return ""
        earlier = self._served_earlier.get(member.fingerprint, set())
        if model.is_self_hosted and (error := _changed_model_error(served, earlier)):
            return error
        # A panel may stop before its second member is asked, so a preset is checked by name too.
        if model.preset and model.is_self_hosted and self._shares_its_server(model):
            family = model.preset.partition("-")[0]
            if family not in served.lower() and served != model.requested_name:
                return _one_model_error(served)
        key = _server_and_model(member, served)
        first_name = self._first_requested.setdefault(key, model.requested_name)
        return _one_model_error(served) if first_name != model.requested_name else ""

    def _shares_its_server(self, model: Model) -> bool:
        return len(self._requested_names[model.base_url]) > 1


def _one_model_error(served: str) -> str:
    return (
        f"the server answers with {served} whichever model is asked for, and one model is not "
        f"several. Give --model {served}, or serve each member's own model"
    )


def _changed_model_error(served: str, earlier: set[str]) -> str:
    if not earlier or _file_name(served) in map(_file_name, earlier):
        return ""
    return (
        f"the server answers with {_file_name(served)}, but this folder's answers came from "
        f"{_file_name(min(earlier))}. Serve that model, or choose another --out"
    )


def _server_and_model(member: PanelMember, served: str) -> tuple[object, str]:
    """A key under which all ports and nodes of a self-hosted server count as one."""
    return member.settings["server"], served


def _file_name(served: str) -> str:
    """The last part of a model's path, since the folder may differ from job to job."""
    return served.replace("\\", "/").rstrip("/").rpartition("/")[2]
