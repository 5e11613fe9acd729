"""A panel: judges in the order in which they are called, and how many passes a proof needs."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields
from pathlib import Path
from typing import Any

from judge_lib.client.model import Judge
from judge_lib.errors import InputError
from judge_lib.files import read_text
from judge_lib.presets import PANELS
from judge_lib.stats.consensus import majority_threshold

MAX_REPEATS = 1000


@dataclass(frozen=True)
class Panel:
    """`rule` is `all`, `majority`, `any`, or a number of passes, out of members times repeats.

    Members are asked in order until the decision is fixed, unless `every_vote`.

    >>> Panel(["gpt-oss-120b"], "majority", repeats=3).needed
    2
    """

    members: Sequence[Judge | str]
    rule: str | int = "all"
    _: KW_ONLY
    repeats: int = 1
    every_vote: bool = False
    name: str = ""

    def __post_init__(self) -> None:
        if isinstance(self.members, str) or not self.members:
            raise InputError("a panel needs a list of one or more members")
        if not isinstance(self.repeats, int) or not 1 <= self.repeats <= MAX_REPEATS:
            raise InputError(f"repeats must be a whole number from 1 to {MAX_REPEATS}")
        object.__setattr__(self, "members", tuple(self.judges))
        if not 1 <= self.needed <= self.size:
            raise InputError(
                f"the rule {self.rule!r} must be all, majority, any, or a number from 1 to "
                f"{self.size}"
            )

    @classmethod
    def preset(cls, name: str, *, every_vote: bool = False, **settings: Any) -> "Panel":
        """One of the paper's panels. `settings`, such as `base_url`, go to each `Judge`."""
        if name not in PANELS:
            raise InputError(f"there is no panel {name!r}; choose from {', '.join(PANELS)}")
        models, rule = PANELS[name]
        judges = [Judge(model, **settings) for model in models]
        return cls(judges, rule, every_vote=every_vote, name=name)

    @property
    def judges(self) -> list[Judge]:
        return [member if isinstance(member, Judge) else Judge(member) for member in self.members]

    @property
    def size(self) -> int:
        return len(self.members) * self.repeats

    @property
    def needed(self) -> int:
        named, rule = (
            {"all": self.size, "majority": majority_threshold(self.size), "any": 1},
            str(self.rule),
        )
        return named.get(rule, int(rule) if rule.isdecimal() and len(rule) < 9 else 0)

    @property
    def title(self) -> str:
        names = "+".join(judge.name for judge in self.judges)
        repeats = f"-x{self.repeats}" if self.repeats > 1 else ""
        return f"{self.name or f'{self.rule}-of-{names}'}{repeats}"


def read_panel(path: Path, defaults: Mapping[str, Any]) -> Panel:
    """A JSON file of `rule` and `members`. `defaults` are the settings from the command line."""
    allowed = [setting.name for setting in fields(Judge)]

    def judge(member: object) -> Judge:
        own = member if isinstance(member, dict) else {"model": member}
        if unknown := own.keys() - set(allowed) or {"model"} - own.keys():
            raise InputError(
                f"check {unknown.pop()!r}: a member has a model, and may have "
                f"{', '.join(allowed[1:])}"
            )
        # What describes the command line's server says nothing about another.
        foreign = ("api", "provider") if "base_url" in own else ()
        return Judge(**{k: v for k, v in defaults.items() if k not in foreign} | own)

    text = read_text(path)
    try:
        saved = json.loads(text)
        members = saved.get("members", saved.get("judges")) if isinstance(saved, dict) else None
        if (
            not isinstance(members, list)
            or "rule" not in saved
            or saved.keys() - {"name", "rule", "members", "judges"}
        ):
            raise InputError('a panel file is {"rule": ..., "members": [...]}, and may have a name')
        name = str(saved.get("name") or path.stem)
        return Panel(list(map(judge, members)), saved["rule"], name=name)
    except (ValueError, RecursionError) as error:
        kind = "" if isinstance(error, InputError) else "not valid JSON: "
        raise InputError(f"{path}: {kind}{error}") from None
