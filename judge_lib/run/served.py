"""Noticing that a server answers with another model than the one that was asked for.

llama.cpp, SGLang and TGI answer every name with the one model that they hold. So two names must not
lead to one model, and a folder's judge must stay the model that it was.
"""

from collections.abc import Mapping, Sequence

from judge_lib.client.discovery import ServerInfo
from judge_lib.client.model import Model
from judge_lib.run.ledger import Ledger
from judge_lib.run.question import PanelMember


class ServedModels:
    """Each check returns why the judges are not what they should be, or else nothing."""

    def __init__(self, seats: Sequence[PanelMember], ledger: Ledger) -> None:
        self._seats = seats
        self._ledger = ledger
        self._names_at: dict[str, set[str]] = {}  # the names that each address is asked for
        self._asked_for: dict[tuple[object, str], str] = {}  # by server and served model
        # A proxy may give one model several names in a run, so only earlier runs count.
        self._earlier = {seat.account: set(ledger.stats[seat.account].served) for seat in seats}
        for seat in seats:
            model = seat.model
            self._names_at.setdefault(model.base_url, set()).add(model.requested_name)
            for served in ledger.stats[seat.account].served:
                self._asked_for.setdefault(_place(seat, served), model.requested_name)

    def check_servers(self, servers: Mapping[Model, ServerInfo]) -> str:
        """Go by what the servers say of themselves, before any call."""
        asked_for: dict[str, str] = {}  # by weights
        for seat in self._seats:
            model = seat.model
            server = servers.get(model)
            if not server:
                continue
            if not server.is_listed and self._is_shared(model):
                return _not_several(server.served_model)
            if not server.weights:
                continue
            if asked_for.setdefault(server.weights, model.requested_name) != model.requested_name:
                return _not_several(server.served_model or _file_name(server.weights))
            if changed := _changed(server.weights, self._ledger.stats[seat.account].weights):
                return changed
        return ""

    def check_reply(self, seat: PanelMember, served: str) -> str:
        """Go by the name in a reply, for the servers that said nothing."""
        model = seat.model
        if not served:
            return ""
        earlier = self._earlier.get(seat.account, set())
        if model.is_self_hosted and (changed := _changed(served, earlier)):
            return changed
        # A panel may stop before its second member is asked, so a preset is checked by name too.
        if model.preset and model.is_self_hosted and self._is_shared(model):
            family = model.preset.partition("-")[0]
            if family not in served.lower() and served != model.requested_name:
                return _not_several(served)
        first_asked = self._asked_for.setdefault(_place(seat, served), model.requested_name)
        return _not_several(served) if first_asked != model.requested_name else ""

    def _is_shared(self, model: Model) -> bool:
        return len(self._names_at[model.base_url]) > 1


def _not_several(served: str) -> str:
    return (
        f"the server answers with {served} whichever model is asked for, and one model is not "
        f"several. Give --model {served}, or serve each member's own model"
    )


def _changed(served: str, earlier: set[str]) -> str:
    if not earlier or _file_name(served) in map(_file_name, earlier):
        return ""
    return (
        f"the server answers with {_file_name(served)}, but this folder's answers came from "
        f"{_file_name(min(earlier))}. Serve that model, or choose another --out"
    )


def _place(seat: PanelMember, served: str) -> tuple[object, str]:
    """All the ports and nodes of one's own count as one server."""
    return seat.settings["server"], served


def _file_name(served: str) -> str:
    """An engine may name a model by its path, which may differ from job to job."""
    return served.replace("\\", "/").rstrip("/").rpartition("/")[2]
