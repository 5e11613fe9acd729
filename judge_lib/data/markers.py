"""The markers that model families put around their thinking."""

import re

# What opens and closes thinking where a server leaves it in the text. With the words in
# thinking.py, these cover the reasoning parsers of vLLM.
THINKING = (
    ("<think>", "</think>"),  # DeepSeek, Qwen, GLM and most others
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),  # Gemma
    ("<|channel>thought", "<channel|>"),
    ("<|channel|>analysis", "<|channel|>final"),  # GPT-OSS
    ("<|channel|>commentary", "<|channel|>final"),
    ("[THINK]", "[/THINK]"),  # Mistral
    ("<seed:think>", "</seed:think>"),
    ("<mm:think>", "</mm:think>"),  # MiniMax
    ("<longcat_think>", "</longcat_think>"),
    ("<think:opensource>", "</think:opensource>"),  # Hunyuan
    *((f"<ifm|think{how}>", f"</ifm|think{how}>") for how in ("", "_fast", "_faster")),  # K2
    ("\u25c1think\u25b7", "\u25c1/think\u25b7"),  # Kimi
    ("<|open|>think<|sep|>", "<|close|>think<|sep|>"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),  # Cohere
    ("<|content_thinking|>", "<|content_text|>"),  # Inkling
    ("<|think:start|>", "<|think:end|>"),  # Solar
    ("<|inner_prefix|>", "<|inner_suffix|>"),  # Apertus
    ("<|plamo:begin_think:plamo|>", "<|plamo:end_think:plamo|>"),
)
BARE_CLOSER = "assistantfinal"  # No prose has this word, so in a reply it counts anywhere.
_OPENERS = {opens.lower() for opens, _ in THINKING}


def _in_any_case(marker: str) -> str:
    """Case is ignored only after the bracket, so that a search can skip from bracket to bracket."""
    bracket, rest = marker[0], marker[1:]
    return f"{re.escape(bracket)}(?i:{re.escape(rest)})"


MARKER = re.compile("|".join(_in_any_case(m) for pair in THINKING for m in pair), re.ASCII)
_SPECIAL_TOKEN = re.compile(r"<[|\uff5c]|<end_of_turn>|\[/INST\]")


def opens_thinking(marker: re.Match[str]) -> bool:
    return marker[0].lower() in _OPENERS


def ends_in_thinking(prompt: str) -> bool:
    """Whether a prompt leaves its completion inside a block of thinking.

    Its last marker must open one, and must not be a mere mention. So it ends the prompt, or it
    starts a line or a turn that the prompt does not end.

    >>> [ends_in_thinking(p) for p in ("Go. <think>", "Go.\\n<think>Well,", "Use <think> tags.")]
    [True, True, False]
    """
    markers = list(MARKER.finditer(prompt))
    if not markers or not opens_thinking(markers[-1]):
        return False
    before = prompt[: markers[-1].start()]
    after = prompt[markers[-1].end() :].removeprefix("<|message|>")
    starts_a_turn = before.endswith(("\n", ">", ">assistant"))
    return not after.strip() or (starts_a_turn and not _SPECIAL_TOKEN.search(after))
