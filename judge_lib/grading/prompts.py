"""Prompt templates. Only the named slots are filled, once, so braces in LaTeX and JSON are safe."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from judge_lib.errors import InputError
from judge_lib.files import bundled, read_text

_SLOT = re.compile(r"\{(problem|reference|candidate|guidelines|expert_critique|critique)\}")


@dataclass(frozen=True)
class Template:
    text: str

    @cached_property
    def slots(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(_SLOT.findall(self.text)))

    def fill(self, texts: Mapping[str, str]) -> str:
        r"""
        >>> texts = {"problem": "{candidate}", "candidate": "x"}
        >>> Template(r"{problem} \boxed{} {candidate}").fill(texts)
        '{candidate} \\boxed{} x'
        """
        return _SLOT.sub(lambda slot: texts[slot[1]], self.text)

    def without(self, slot: str) -> "Template":
        """Drop the paragraph that holds the slot, or just the slot if others share it."""
        kept = (part for part in self.text.split("\n\n") if set(_SLOT.findall(part)) != {slot})
        return Template("\n\n".join(kept).replace(f"{{{slot}}}", "(not provided)"))


@cache
def bundled_template(name: str) -> Template:
    return Template(read_text(bundled("prompts") / f"{name}.md"))


def judge_template(file: Path | None, use_reference: bool, use_guidelines: bool) -> Template:
    template = bundled_template("judge")
    if file:  # the paper's own prompt calls the reference {ground_truth}
        template = Template(read_text(file).replace("{ground_truth}", "{reference}"))
    for slot in ("candidate", "guidelines") if use_guidelines else ("candidate",):
        if slot not in template.slots:
            raise InputError(f"{file}: the prompt has no {{{slot}}} slot")
    if "critique" in template.slots:
        raise InputError(f"{file}: a judge's prompt has no {{critique}} to fill in")
    if not use_reference:
        template = template.without("reference")
    return template if use_guidelines else template.without("guidelines")
