"""Removing a model's thinking, which some servers leave in the text."""

import re

# Every marker opens with "<", which lets the search skip through a long proof.
_MARKER = re.compile(
    r"<(?i:(?P<opens>think(?:ing)?>|\|channel>thought|\|channel\|>(?:analysis|commentary))"
    r"|/think(?:ing)?>|channel\|>"
    r"|\|channel\|>final[^<]{0,40}(?:<\|constrain\|>\w{0,20})?<\|message\|>)"
)
_BARE_ANALYSIS = re.compile(r"\s*analysis[A-Z<]")


def strip_thinking(text: str) -> str:
    """The text outside thinking blocks.

    A block that is never closed runs to the end. One that was never opened runs from the start,
    since the chat template often holds the opening tag.

    >>> [strip_thinking(t) for t in ("<think>7?</think> No.", "7?</think>No.", "<think>7?")]
    ['No.', 'No.', '']
    """
    # These are GPT-OSS's channels where a server has dropped its special tokens.
    text = ("<think>" if _BARE_ANALYSIS.match(text) else "") + text
    text = text.replace("assistantfinal", "</think>")
    kept: list[str] = []
    start: int | None = 0  # None inside a block
    for marker in _MARKER.finditer(text):
        if marker["opens"] is None:
            kept = kept if start is None else []
            start = marker.end()
        elif start is not None:
            kept.append(text[start : marker.start()].removesuffix("<|start|>assistant"))
            start = None
    if start is not None:
        kept.append(text[start:])
    return "".join(kept).strip().removesuffix("<|return|>").removesuffix("<|end|>").strip()
