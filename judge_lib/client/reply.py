"""A parsed chat completion, and the checks that every task applies to it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from judge_lib.client import failures, quirks
from judge_lib.client.completion import as_amount, as_object, as_text, first_choice
from judge_lib.client.failures import Failure, FailureKind
from judge_lib.text import printable

_FINISHED = {"stop", "end_turn", "eos", "eos_token", "stop_sequence", "completed"}
_TOKEN_LIMIT = {
    "length",
    "model_length",
    "max_tokens",
    "max_output_tokens",
    "model_context_window_exceeded",
}
_ABORTED = {"error", "abort", "aborted", "insufficient_system_resource", "network_error"}
_FILTERED = {"content_filter", "safety", "recitation", "prohibited_content", "sensitive"}


@dataclass(frozen=True)
class Reply:
    """The result of one call. With a `failure`, its text is not an answer, but may be billed."""

    text: str = ""
    reasoning: str = ""
    refusal: str = ""
    finish_reason: str = ""
    native_finish_reason: str = ""  # the provider's own, before a proxy normalised it
    model: str = ""
    weights: str = ""  # what the model's name stands for: a path, a digest or an upstream model
    provider: str = ""
    generation_id: str = ""
    prompt_tokens: float | None = None
    cached_tokens: float | None = None
    completion_tokens: float | None = None  # including the reasoning tokens
    reasoning_tokens: float | None = None
    cost: float | None = None
    max_tokens: float | None = None  # the token limit that was sent
    context: float | None = None  # a lower bound on the server's context size
    note: str = ""  # a message to show the user once
    failure: Failure | None = None

    def ended_by(self, reasons: set[str]) -> bool:
        return self.finish_reason.lower() in reasons or self.native_finish_reason.lower() in reasons

    @property
    def hit_token_limit(self) -> bool:
        if self.ended_by(_TOKEN_LIMIT):
            return True
        return quirks.reached_token_limit(self.completion_tokens, self.max_tokens)

    @property
    def is_truncated(self) -> bool:
        """Whether the reply ended for any reason other than the model having finished."""
        stopped = self.finish_reason.lower() in _FINISHED
        return not stopped or self.hit_token_limit or self.ended_by(_ABORTED | _FILTERED)


def parse_reply(
    status: int, body: dict[str, Any], max_tokens: float | None, key_env: str = "its variable"
) -> Reply:
    """Parse a chat completion or an error, from an HTTP response or from a batch file."""
    choice = first_choice(body)
    message = as_object(choice.get("message"))
    native = choice | as_object(choice.get("provider_specific_fields"))  # LiteLLM puts it there.
    finish_reason = _label(choice.get("finish_reason"))
    native_finish_reason = _label(native.get("native_finish_reason"))
    failure = _failure_in(status, body, key_env)
    if (
        failure and failure.kind is FailureKind.TRUNCATED
    ):  # OpenRouter reports this ending as an error.
        failure = None
        finish_reason = native_finish_reason = "length"
    return Reply(
        text=as_text(message.get("content")),
        reasoning=as_text(message.get("reasoning") or message.get("reasoning_content")),
        refusal=as_text(message.get("refusal")),
        finish_reason=finish_reason,
        native_finish_reason=native_finish_reason,
        model=_label(body.get("model")),
        provider=_label(body.get("provider")),
        generation_id=_label(body.get("id")),
        max_tokens=max_tokens,
        failure=failure,
        **_usage(as_object(body.get("usage")))._asdict(),
    )


def _failure_in(status: int, body: dict[str, Any], key_env: str) -> Failure | None:
    choice = first_choice(body)
    if choice.get("error"):
        return failures.server_failure(status, body | {"error": choice["error"]}, key_env)
    if status != 200 or body.get("error") or body.get("object") == "error":
        return failures.server_failure(status, body, key_env)
    if choice:
        return None
    text = str(body.get("message") or body)
    excerpt = _label(" ".join(text.split()))
    message = f"the reply is not a chat completion: {excerpt}"
    return Failure(FailureKind.SERVER_ERROR, message, may_be_billed=True)


def _label(value: object) -> str:
    """A short string from the server, made safe to print."""
    return printable(as_text(value)[:200])


class _Usage(NamedTuple):
    prompt_tokens: float | None
    cached_tokens: float | None
    completion_tokens: float | None
    reasoning_tokens: float | None
    cost: float | None


def _usage(usage: dict[str, Any]) -> _Usage:
    fields = usage.copy()
    for details in ("prompt_tokens_details", "completion_tokens_details", "cost_details"):
        fields |= as_object(usage.get(details))

    def first(*names: str) -> float | None:
        amounts = (as_amount(fields.get(name)) for name in names)
        return next((found for found in amounts if found is not None), None)

    prompt = first("prompt_tokens")
    cached = first("cached_tokens", "cache_read_input_tokens", "prompt_cache_hit_tokens")
    completion = first("completion_tokens")
    reasoning = first("reasoning_tokens")
    total = first("total_tokens")
    # Some servers leave the reasoning tokens out of `completion_tokens`, though they bill them.
    if completion is not None and total and prompt is not None:
        uncounted = total - prompt - completion
        if uncounted > 0 and uncounted != cached:
            completion += uncounted
            reasoning = reasoning or uncounted
    elif completion is not None and not total and reasoning and reasoning > completion:
        completion += reasoning
    cost = first("cost", "estimated_cost")
    if usage.get("is_byok") is True:  # With the user's own key, `cost` is only OpenRouter's fee.
        upstream = first("upstream_inference_cost")
        cost = None if upstream is None else upstream + (cost or 0)
    return _Usage(prompt, cached, completion, reasoning, cost)


def reply_failure(reply: Reply, prompt: str) -> Failure | None:
    """Why a reply that has arrived cannot be used for any task, or None if it can."""
    reason = reply.native_finish_reason or reply.finish_reason
    if reply.ended_by(_ABORTED):
        billed = reply.finish_reason != "error"
        return Failure(
            FailureKind.SERVER_ERROR, f"the provider aborted the reply ({reason})", billed
        )
    if reply.ended_by(_FILTERED):
        return Failure(
            FailureKind.FILTERED,
            f"a content filter stopped the reply ({reason})",
            may_be_billed=True,
        )
    if quirks.prompt_was_truncated(prompt, reply.prompt_tokens, reply.cached_tokens, reply.context):
        cause = f"the server truncated the prompt to {reply.prompt_tokens:,.0f} tokens"
        return Failure(
            FailureKind.PROMPT_TRUNCATED, f"{cause}. {failures.CONTEXT_HINT}", may_be_billed=True
        )
    has_text = reply.text.strip() or reply.reasoning.strip() or reply.refusal
    if not has_text and not reply.hit_token_limit:
        return Failure(FailureKind.EMPTY, "the reply is empty", may_be_billed=True)
    return None
