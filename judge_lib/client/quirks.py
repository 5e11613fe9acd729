"""The guesses that remain, where a server cannot be asked. `server` has what can be."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from judge_lib.client.model import DEFAULT_EFFORTS, Model

TYPICAL_REPLY_TOKENS = 8000  # The paper's judges write 5,000 to 11,000 on average.
_CHARACTERS_A_TOKEN = 2.5  # LaTeX is dense.
# On real proofs, the judges' tokenizers make at least 0.95 tokens for each of these pieces.
_PIECE = re.compile(r"[^\W\d]+|\d{1,3}|[^\w\s]+")
COMMON_CONTEXT_SIZES = {2**power for power in range(11, 19)}
_SMALLEST_CONTEXT = 1000
_NAMED_CONTEXT = r"(?:context length (?:is|of)|max_model_len=(?:max_total_tokens=)?) ?(\d{1,9})"
_NAMED_CAP = r"(?:at most|or equal to|<=|\d >|\[1,|maximum (?:value )?(?:is|of)) ?`?(\d{1,9})"
_NAMED_PROMPT = r"(?<!least )\b(\d{1,9}) (?:input tokens|in the messages|tokens from the i|of text)"


def estimated_tokens(characters: int) -> float:
    """About how many tokens a prompt of this length has. No server says so beforehand."""
    return characters / _CHARACTERS_A_TOKEN


def reached_token_limit(used: float | None, limit: float | None) -> bool:
    """Some hosts say "stop" at the token limit. A reply far past the limit was not held to it."""
    if not used or not limit:
        return False
    return limit <= used <= limit * 1.01


def prompt_was_truncated(
    prompt: str, counted: float | None, cached: float | None, context: float | None
) -> bool:
    """Whether the server's count of tokens shows that it cut the prompt without a word.

    Ollama does so, also behind a proxy, where its context cannot be asked. A cut prompt fills the
    context, or in newer versions just over half of it. A low count alone shows little, since some
    servers leave cached tokens out of it and do not say so.
    """
    if not counted:
        return False
    if context and counted >= context - 1:
        return True
    if not context and cached is None and counted in COMMON_CONTEXT_SIZES:
        return len(prompt.encode(errors="replace")) > counted  # No token is under a byte long.
    if context:
        looks_cut = 0 <= counted - context / 2 <= 3
    else:
        looks_cut = bool({counted, counted + 1, (counted - 2) * 2} & COMMON_CONTEXT_SIZES)
    # The more that the count looks like a limit, the less it need fall short.
    if looks_cut:
        return counted < 0.75 * len(_PIECE.findall(prompt))
    is_round = counted % 1000 == 0 or counted % 1024 == 0
    least_share = 0.6 if is_round or cached is not None else 0.2
    tokens = counted + (cached or 0)
    by_length = len(prompt) / 3  # This spares most calls the counting of pieces.
    if not _SMALLEST_CONTEXT <= tokens < least_share * by_length:
        return False
    return tokens < least_share * len(_PIECE.findall(prompt))


class StatedLimits(NamedTuple):
    """The numbers of tokens that a refusal of `max_tokens` names. One that it does not is 0."""

    cap: int = 0  # on the reply alone
    context: int = 0  # for the prompt and the reply together
    prompt: int = 0


def stated_limits(refusal: str) -> StatedLimits:
    """Read a refusal of `max_tokens`.

    >>> stated_limits("max_tokens is too large: 32768. This model supports at most 16384 tokens.")
    StatedLimits(cap=16384, context=0, prompt=0)
    """

    def number(pattern: str) -> int:
        found = re.search(pattern, refusal)
        return int(found[1]) if found else 0

    if not re.search(r"max_\w*tokens|(the|of) (completion|output)|output tokens", refusal):
        return StatedLimits()
    if context := number(_NAMED_CONTEXT):
        return StatedLimits(context=context, prompt=number(_NAMED_PROMPT))
    return StatedLimits(cap=number(_NAMED_CAP))


def without_rejected_field(
    request: Mapping[str, Any], refusal: str, model: Model
) -> dict[str, Any] | None:
    """The request without a field of ours that the refusal names, if it can do without."""
    rest = dict(request)
    if "max_tokens" in rest and re.search("(?i)(un|not )support.*max_completion_", refusal):
        rest["max_completion_tokens"] = rest.pop("max_tokens")  # OpenAI is behind the address.
        return rest
    spare = {"stream", "stream_options"}
    # One of the two ways of giving an effort may go, as long as the other remains.
    if "reasoning_effort" in rest or model.effort in DEFAULT_EFFORTS:
        spare.add("chat_template_kwargs")
    if "chat_template_kwargs" in rest and "reasoning_effort" not in model.request():
        spare.add("reasoning_effort")
    ours = spare & (rest.keys() - model.extra_body.keys())
    for word in re.findall(r"\w+", refusal.lower()):
        name = {"streaming": "stream", "include_usage": "stream_options"}.get(word, word)
        if name in ours:
            del rest[name]
            if name == "stream":
                rest.pop("stream_options", None)
            return rest
    return None
