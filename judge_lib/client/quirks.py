"""Heuristics for what servers do not report. What they do report is read in `discovery`."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from judge_lib.client.model import DEFAULT_EFFORTS, Model

TYPICAL_REPLY_TOKENS = 8000  # The paper's judges write 5,000 to 11,000 on average.
_CHARACTERS_PER_TOKEN = 2.5  # LaTeX is dense.
# A word, up to three digits, or a run of symbols. On real proofs, the judges' tokenizers produce at
# least 0.95 tokens for each of these.
_PRETOKEN = re.compile(r"[^\W\d]+|\d{1,3}|[^\w\s]+")
COMMON_CONTEXT_SIZES = {2**power for power in range(11, 19)}
_SMALLEST_CONTEXT = 1000
_STATED_CONTEXT = (
    r"(?:context length (?:is|of)|max_model_len=(?:max_total_tokens=)?"
    r"|\+ `max_new_tokens` must be <=) ?(\d{1,9})"
)
_STATED_CAP = r"(?:at most|or equal to|<=|\d >|\[1,|maximum (?:value )?(?:is|of)) ?`?(\d{1,9})"
_STATED_PROMPT = (
    r"(?<!least )\b(\d{1,9}) "
    r"(?:input tokens|`inputs` tokens|in the messages|tokens from the i|of text)"
)


def estimated_tokens(characters: int) -> float:
    """About how many tokens a prompt of this length has. No server says so beforehand."""
    return characters / _CHARACTERS_PER_TOKEN


def reached_token_limit(used: float | None, limit: float | None) -> bool:
    """Whether a reply stopped at the token limit, which some providers report as "stop".

    A reply far past the limit shows that the provider did not enforce it.
    """
    if not used or not limit:
        return False
    return limit <= used <= limit * 1.01


def prompt_was_truncated(
    prompt: str, counted: float | None, cached: float | None, context: float | None
) -> bool:
    """Whether the server's count of prompt tokens shows that it silently truncated the prompt.

    Ollama does so, also behind a proxy, where its context size is unknown. A truncated prompt fills
    the context, or in newer versions just over half of it. A low count alone is weak evidence,
    since some servers leave cached tokens out of it without saying so.
    """
    if not counted:
        return False
    if context and counted >= context - 1:
        return True
    if not context and cached is None and counted in COMMON_CONTEXT_SIZES:
        return len(prompt.encode(errors="replace")) > counted  # No token is under a byte long.
    if context:
        looks_truncated = 0 <= counted - context / 2 <= 3
    else:
        looks_truncated = bool({counted, counted + 1, (counted - 2) * 2} & COMMON_CONTEXT_SIZES)
    # The more the count looks like a limit, the smaller the shortfall that counts as truncation.
    if looks_truncated:
        return counted < 0.75 * len(_PRETOKEN.findall(prompt))
    is_round = counted % 1000 == 0 or counted % 1024 == 0
    min_ratio = 0.6 if is_round or cached is not None else 0.2
    tokens = counted + (cached or 0)
    rough_tokens = len(prompt) / 3  # This cheap test spares most calls the regex below.
    if not _SMALLEST_CONTEXT <= tokens < min_ratio * rough_tokens:
        return False
    return tokens < min_ratio * len(_PRETOKEN.findall(prompt))


class StatedLimits(NamedTuple):
    """The token counts in an error message that rejects `max_tokens`; 0 where it gives none."""

    cap: int = 0  # on the reply alone
    context: int = 0  # for the prompt and the reply together
    prompt: int = 0


def stated_limits(message: str) -> StatedLimits:
    """The limits stated in an error message that rejects `max_tokens`.

    >>> stated_limits("max_tokens is too large: 32768. This model supports at most 16384 tokens.")
    StatedLimits(cap=16384, context=0, prompt=0)
    """

    def number(pattern: str) -> int:
        found = re.search(pattern, message)
        return int(found[1]) if found else 0

    if not re.search(r"max_\w*tokens|(the|of) (completion|output)|output tokens", message):
        return StatedLimits()
    if context := number(_STATED_CONTEXT):
        return StatedLimits(context=context, prompt=number(_STATED_PROMPT))
    return StatedLimits(cap=number(_STATED_CAP))


def without_rejected_field(
    request: Mapping[str, Any], message: str, model: Model
) -> dict[str, Any] | None:
    """The request without the optional field that an error message names, or else None.

    The fields of the user's extra body are never removed.
    """
    rest = dict(request)
    if "max_tokens" in rest and re.search("(?i)(un|not )support.*max_completion_", message):
        rest["max_completion_tokens"] = rest.pop("max_tokens")  # It is a proxy for OpenAI.
        return rest
    optional = {"stream", "stream_options"}
    # Either field that sets the effort may be removed, as long as the other remains.
    if "reasoning_effort" in rest or model.effort in DEFAULT_EFFORTS:
        optional.add("chat_template_kwargs")
    if "chat_template_kwargs" in rest and "reasoning_effort" not in model.request():
        optional.add("reasoning_effort")
    removable = optional & (rest.keys() - model.extra_body.keys())
    for word in re.findall(r"\w+", message.lower()):
        name = {"streaming": "stream", "include_usage": "stream_options"}.get(word, word)
        if name in removable:
            del rest[name]
            if name == "stream":
                rest.pop("stream_options", None)
            return rest
    return None
