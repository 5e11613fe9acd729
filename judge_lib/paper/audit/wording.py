"""How the audit's sentences name systems and quote values."""

from collections.abc import Collection, Iterable, Mapping

from judge_lib.presets import DEEPSEEK, GEMINI, GEMMA, GPT_OSS, OPUS
from judge_lib.render.table import format_value

_SHORT_NAMES = {
    GPT_OSS: "GPT-OSS",
    DEEPSEEK: "DeepSeek",
    GEMMA: "Gemma",
    OPUS: "Opus",
    GEMINI: "Gemini",
}


def short_name(system: str) -> str:
    """Return the name that the paper's prose gives a system."""
    return _SHORT_NAMES.get(system, system)


def name_list(systems: Iterable[str]) -> str:
    """Return the short names of some systems, each once.

    >>> name_list([GEMMA, "majority", GEMMA]), name_list([])
    ('Gemma, majority', 'none')
    """
    return ", ".join(short_name(system) for system in dict.fromkeys(systems)) or "none"


def value_list(values: Mapping[str, float], style: str = ".3f") -> str:
    """Return each name with its value, as in "Gemma 0.795, Opus 0.855"."""
    return ", ".join(f"{short_name(name)} {format_value(values[name], style)}" for name in values)


def value_range(values: Collection[float], style: str = ".3f") -> str:
    """Return the lowest and the highest of some values, as in "0.795 to 0.875"."""
    return f"{format_value(min(values), style)} to {format_value(max(values), style)}"
