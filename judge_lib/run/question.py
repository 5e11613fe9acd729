"""A panel member, and the question that it is asked about one item."""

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
    """One vote of a panel: a model with its prompt, in one of its repeats."""

    model: Model
    template: Template
    run: str = "orig"
    conditional: bool = False  # It is asked only if earlier votes leave the decision open.
    limit_matters: bool = False  # A truncated reply is an answer, so the token limit shapes it.
    stored_fingerprint: str = ""  # the fingerprint under which a folder already holds its answers

    @cached_property
    def key(self) -> RunKey:
        """The name of its score file: judge, effort and run."""
        return RunKey(self.model.name, self.model.effort, self.run)

    @cached_property
    def settings(self) -> dict[str, object]:
        """All that can change an answer. A judge's token limit decides only whether one comes."""
        request = self.model.redacted_request()
        server = self.model.base_url
        if not self.limit_matters:
            request.pop("max_tokens", None)
            request.pop("max_completion_tokens", None)
        if self.model.is_self_hosted:  # A cluster job's server comes back on another port or node.
            server = "own" + urlsplit(server).path
        return {"server": server, "template": digest(self.template.text), **request}

    @cached_property
    def settings_hash(self) -> str:
        """A hash of the settings."""
        return digest(json.dumps(self.settings, sort_keys=True))

    @cached_property
    def fingerprint(self) -> str:
        """The hash under which the journal stores its calls. A resumed folder keeps its own."""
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
    """What one member is asked about one item. `texts` has the item's text for each prompt slot.

    `keys` is a cache of `key`. Among the questions that share it, an id must determine its texts.
    """

    __slots__ = ("_keys", "item_id", "member", "read", "texts")
    is_health_check = False

    def __init__(
        self,
        member: PanelMember,
        item_id: str,
        texts: Mapping[str, str],
        read: Reader,
        keys: dict[tuple[PanelMember, str], str] | None = None,
    ) -> None:
        self.member = member
        self.item_id = item_id
        self.read = read
        self.texts = {slot: texts[slot] for slot in member.template.slots}
        self._keys = {} if keys is None else keys

    @property
    def key(self) -> str:
        """A hash that changes with any setting, and with any text that the model sees."""
        member, item_id = self.member, self.item_id
        if not (key := self._keys.get((member, item_id))):
            hashes = [_escaped_and_hash(member.template, text)[1] for text in self.texts.values()]
            key = digest(member.fingerprint, *member.key, item_id, *hashes)
            self._keys[member, item_id] = key
        return key

    def prompt(self) -> str:
        """The template, filled with the escaped texts."""
        template = self.member.template
        return template.fill(
            {slot: _escaped_and_hash(template, self.texts[slot])[0] for slot in self.texts}
        )

    @property
    def length(self) -> int:
        """About how many characters the prompt has."""
        return len(self.member.template.text) + sum(map(len, self.texts.values()))


@lru_cache(maxsize=1024)  # One problem, reference or proof goes into many questions.
def _escaped_and_hash(template: Template, text: str) -> tuple[str, str]:
    """The text as the prompt has it, and its hash."""
    escaped = template.escape(text)
    return escaped, digest(escaped)
