"""Remove a model's thinking (its reasoning trace) from a reply or a proof that still has it."""

import re

from judge_lib.data.markers import BARE_CLOSER, MARKER, opens_thinking

# Markers that are words count only where the text starts with the first, which is a pattern.
THINKING_IN_WORDS = (
    (r"analysis(?:[A-Z<]|(?=.*assistantfinal))", "assistantfinal"),  # GPT-OSS, without its tokens
    (r"(?:<\|start\|>assistant\s*)?to=self<", "to=user<|message|>"),  # Muse
    (r"Here(?:'s| is) my thought process:(?=.*Here's my response:)", "Here's my response:"),
    (r"Here(?:'s| is) my thought process:(?=.*Here is my response:)", "Here is my response:"),
)
_IN_WORDS = [(re.compile(rf"\s*{opens}", re.DOTALL), end) for opens, end in THINKING_IN_WORDS]
# The tokens that some families put around an answer.
_WRAPPER = (
    r"(?:<\|start\|>assistant"
    r"|(?:<\|constrain\|>)?(?i:json)<\|message\|>"
    r"|<\|(?:open|close)\|>(?:response|message)<\|sep\|>"
    r"|<\|(?:START|END)_(?:RESPONSE|TEXT)\|>"
    r"|<\|(?:message|message_model|end_message|return|end|eot)\|>)\s*"
)
_LEADING_WRAPPERS = re.compile(f"(?:{_WRAPPER})+")
# With no limit on their number, a text of nothing but wrappers would take quadratic time.
_TRAILING_WRAPPERS = re.compile(rf"(?:{_WRAPPER}){{1,4}}\Z")


def strip_thinking(text: str) -> str:
    """A reply's text outside its thinking.

    A block that is never closed runs to the end. One that was never opened runs from the start,
    since the chat template often holds the opening marker.

    >>> [strip_thinking(t) for t in ("<think>7?</think> No.", "7?</think>No.", "<think>7?")]
    ['No.', 'No.', '']
    """
    text = _with_markers(text).replace(BARE_CLOSER, "</think>")
    kept: list[str] = []
    start, is_thinking = 0, False
    for marker in MARKER.finditer(text):
        if opens_thinking(marker):
            if not is_thinking:
                kept.append(text[start : marker.start()])
            is_thinking = True
        else:
            if not is_thinking:  # This block was never opened, so all before it was thinking.
                kept.clear()
            start, is_thinking = marker.end(), False
    if not is_thinking:
        kept.append(text[start:])
    return unwrapped("".join(kept))


def proof_without_thinking(text: str) -> str:
    """A proof without the thinking that opens it.

    Every word after that stays, so that a proof cannot hide a bad step between markers.

    >>> [proof_without_thinking(t) for t in ("<think>a</think>b", "a</think>b", "a<think>b")]
    ['b', 'b', 'a<think>b']
    """
    text = _with_markers(text)
    first = MARKER.search(text)
    if not first:
        return unwrapped(text)
    # A closing marker with nothing after it is a stray one, and must not empty the proof.
    opened_by_the_prompt = not opens_thinking(first) and unwrapped(text[first.end() :])
    if opened_by_the_prompt:
        text = "<think>" + text
    rest = _after_opening_blocks(text)
    if rest == text:
        return unwrapped(text)
    # A marker left in would take more away if the proof were saved and read again.
    return unwrapped(MARKER.sub("\n", rest))


def after_opening_thinking(text: str) -> str:
    """A reply from the end of the thinking that opens it, with any later markers left in."""
    return _after_opening_blocks(_with_markers(text))


def markers_in(text: str) -> set[str]:
    """The markers that `strip_thinking` would act on, as the text spells them."""
    markers = set(MARKER.findall(text))
    if BARE_CLOSER in text:
        markers.add(BARE_CLOSER)
    return markers


def unwrapped(text: str) -> str:
    """The text without the space and the special tokens around it."""
    text = text.strip()
    if leading := _LEADING_WRAPPERS.match(text):
        text = text[leading.end() :]
    if text.endswith("|>"):
        text = _TRAILING_WRAPPERS.sub("", text).rstrip()
    return text


def _with_markers(text: str) -> str:
    """The text with `<think>` and `</think>` in place of markers that are words."""
    for opens, closes in _IN_WORDS:
        if opens.match(text):
            return "<think>" + text.replace(closes, "</think>", 1)
    return text


def _after_opening_blocks(text: str) -> str:
    start, is_thinking = 0, False
    for marker in MARKER.finditer(text):
        if is_thinking:
            start, is_thinking = marker.end(), opens_thinking(marker)
            continue
        answer_has_begun = unwrapped(text[start : marker.start()])
        if answer_has_begun or not opens_thinking(marker):
            break
        is_thinking = True
    return "" if is_thinking else text[start:]
