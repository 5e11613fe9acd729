"""The paper's five judges, and the panels of its three cheap ones."""

from typing import NamedTuple

GPT_OSS = "gpt-oss-120b"
DEEPSEEK = "deepseek-v4-flash"
GEMMA = "gemma-4-31b"
OPUS = "claude-opus-4.7"
GEMINI = "gemini-3.1-pro"

# With early stopping, calling them in this order costs least on the paper's records.
CHEAP = (GPT_OSS, DEEPSEEK, GEMMA)
FRONTIER = (OPUS, GEMINI)


class JudgePreset(NamedTuple):
    """How to call one of the paper's judges."""

    slug: str  # its name on OpenRouter
    served_name: str  # its name elsewhere; vLLM and SGLang use that of its weights
    effort: str  # the reasoning effort that the paper used
    thinking_switch: str = ""  # the chat template's argument that turns thinking on
    levels: tuple[str, ...] = ()  # the efforts that its chat template supports, if not all


PRESETS = {
    GPT_OSS: JudgePreset("openai/gpt-oss-120b", "openai/gpt-oss-120b", effort="xhigh"),
    DEEPSEEK: JudgePreset(
        "deepseek/deepseek-v4-flash",
        "deepseek-ai/DeepSeek-V4-Flash",
        effort="default",
        thinking_switch="thinking",
        levels=("none", "low", "high", "xhigh", "max"),
    ),
    GEMMA: JudgePreset(
        "google/gemma-4-31b-it",
        "google/gemma-4-31B-it",
        effort="high",
        thinking_switch="enable_thinking",
        levels=("none", "high"),
    ),
    OPUS: JudgePreset("anthropic/claude-opus-4.7", "claude-opus-4-7", effort="adaptive"),
    GEMINI: JudgePreset("google/gemini-3.1-pro-preview", "gemini-3.1-pro-preview", effort="high"),
}


class PanelPreset(NamedTuple):
    """A panel's judges in calling order, and its consensus rule."""

    members: tuple[str, ...]
    rule: str


ALL_THREE = "all-three-pass"
MAJORITY = "majority"
PAIR = "pair"
PANELS = {
    ALL_THREE: PanelPreset(CHEAP, rule="all"),
    MAJORITY: PanelPreset(CHEAP, rule="majority"),
    PAIR: PanelPreset((GPT_OSS, DEEPSEEK), rule="all"),
}
DEFAULT_PANEL = ALL_THREE
