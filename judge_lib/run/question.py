"""A model in its seat, and what it is asked about one item."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from urllib.parse import urlsplit

from judge_lib.client.failures import Failure
from judge_lib.client.model import Model
from judge_lib.client.reply import Reply
from judge_lib.errors import InputError
from judge_lib.run.prompts import Template
from judge_lib.scores import RunKey
from judge_lib.text import digest

# A reply's score, or why it is unusable. A usable reply that is no grade, such as a proof, is None.
Reader = Callable[[Reply], float | Failure | None]


@dataclass(frozen=True, eq=False)
class PanelMember:
    """A model with its prompt, in one of its repeats."""

    model: Model
    template: Template
    run: str = "orig"
    conditional: bool = False  # a panel asks it only if earlier votes leave the decision open
    limit_matters: bool = False  # a reply that the token limit cut off counts as an answer
    stored_fingerprint: str = ""  # the fingerprint under which a folder already holds its answers

    @cached_property
    def key(self) -> RunKey:
        return RunKey(self.model.name, self.model.effort, self.run)

    @cached_property
    def settings(self) -> dict[str, object]:
        """All that can change an answer. A judge's token limit decides only whether one comes."""
        request, server = self.model.redacted_request(), self.model.base_url
        if not self.limit_matters:
            request.pop("max_tokens", None)
            request.pop("max_completion_tokens", None)
        if self.model.is_self_hosted:  # a job's own server comes back on another port or node
            server = "own" + urlsplit(server).path
        return {"server": server, "template": digest(self.template.text), **request}

    @cached_property
    def settings_hash(self) -> str:
        """A hash of the settings."""
        return digest(json.dumps(self.settings, sort_keys=True))

    @cached_property
    def account(self) -> str:
        """The name under which the journal files this seat's calls and their costs."""
        return self.stored_fingerprint or self.settings_hash


def panel_members(models: Sequence[Model], template: Template, repeats: int) -> list[PanelMember]:
    """Every model once, then every model again, and so on."""
    names = [(model.name, model.effort) for model in models]
    for name, effort in names:
        if names.count((name, effort)) > 1:
            raise InputError(f"{name} is given twice; use repeats, or give each its own name")
    runs = ["orig", *(f"rep{repeat}" for repeat in range(1, repeats))]
    return [PanelMember(model, template, run) for run in runs for model in models]


class Question:
    """One seat on one item. `texts` has the item's own text for each slot of the prompt.

    Questions that share `keys` hash each item only once, so its id must stand for its texts.
    """

    __slots__ = ("_keys", "item_id", "member", "read", "texts")
    is_health_check = False

    def __init__(
        self,
        seat: PanelMember,
        item_id: str,
        texts: Mapping[str, str],
        read: Reader,
        keys: dict[tuple[PanelMember, str], str] | None = None,
    ) -> None:
        self.member, self.item_id, self.read = seat, item_id, read
        self.texts = {slot: texts[slot] for slot in seat.template.slots}
        self._keys = {} if keys is None else keys

    @property
    def key(self) -> str:
        """A hash that changes with any setting, and with any text that the model sees."""
        seat, item_id = self.member, self.item_id
        if not (key := self._keys.get((seat, item_id))):
            hashes = [_as_shown(seat.template, text)[1] for text in self.texts.values()]
            key = self._keys[seat, item_id] = digest(seat.account, *seat.key, item_id, *hashes)
        return key

    def prompt(self) -> str:
        template = self.member.template
        return template.fill(
            {slot: _as_shown(template, self.texts[slot])[0] for slot in self.texts}
        )

    @property
    def length(self) -> int:
        """About how many characters the prompt has."""
        return len(self.member.template.text) + sum(map(len, self.texts.values()))


@lru_cache(maxsize=1024)  # one problem, reference or proof goes into many questions
def _as_shown(template: Template, text: str) -> tuple[str, str]:
    """The text as the prompt has it, and its hash."""
    safe = template.escape(text)
    return safe, digest(safe)
