"""One chat completion: send the request, read the stream, and check the reply."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from http.client import HTTPException
from typing import Any

from judge_lib.client import failures, quirks
from judge_lib.client.completion import CompletionReader, as_amount
from judge_lib.client.discovery import LLAMA_CPP, OLLAMA, Discovery, ServerInfo
from judge_lib.client.failures import Failure, FailureKind
from judge_lib.client.model import DEFAULT_EFFORTS, IDLE_TIMEOUT, TOKEN_LIMIT_FIELDS, Model
from judge_lib.client.reply import Reply, parse_reply, reply_failure
from judge_lib.client.secrets import redacted, secrets_in
from judge_lib.client.transport import Deadline, Transport

# A judge needs room to reason, so a server must allow at least a typical reply. For a single long
# prompt, about half of that is accepted.
_MIN_SERVER_LIMIT = quirks.TYPICAL_REPLY_TOKENS
_MIN_REPLY_LIMIT = 4096


class CallObserver:
    """Callbacks from a call in flight, made on that call's thread. The defaults do nothing."""

    def on_generation_id(self, generation_id: str) -> None:
        """The server has sent the id under which the call's bill can be looked up."""

    def on_provider(self, name: str) -> None:
        """The stream has named the provider that serves the call."""

    def on_output(self) -> None:
        """The model has produced more tokens."""

    def queued_until(self) -> float:
        """The last `time.monotonic()` at which the call may have been in the server's queue."""
        return 0.0


class ChatClient:
    """Sends prompts to one model, from any number of threads. Errors come back in the `Reply`."""

    def __init__(self, model: Model, server: ServerInfo, key: str) -> None:
        self._model = model
        self._server = server
        self._key = key
        self._secrets = [self._key, *secrets_in(model.extra_body)]
        self._transport = Transport(f"{model.base_url}/chat/completions", self._key)
        # The fields below are learned from responses. They need no lock: if an update is lost in
        # a race, the next response repeats it.
        self._request = model.request(live=True)
        self._output_cap = 0
        self._context = server.context or 0
        self._longest_prompt = 0.0
        has_custom_effort = model.title != model.name and model.effort not in DEFAULT_EFFORTS
        self._effort_is_unverified = has_custom_effort

    def complete(self, prompt: str, observer: CallObserver) -> Reply:
        """Send one prompt, and return the reply.

        If the server rejects an optional field or the token limit, the request is adjusted and
        sent again, since a rejected request costs nothing. Nothing else is retried here.
        """
        deadline = Deadline(self._model.timeout or IDLE_TIMEOUT, observer.queued_until)
        request = self._request
        limit = self._token_limit_for(prompt)
        while True:
            reply = self._send(request, limit, prompt, deadline, observer)
            if not reply.failure:
                self._request = request
                return self._with_limit_note(reply, limit)
            has_output = reply.text or reply.reasoning
            if has_output or not self._is_bad_request(reply.failure):
                return reply
            adjusted = quirks.without_rejected_field(request, reply.failure.message, self._model)
            if adjusted:
                request = adjusted
                continue
            lower = self._lowered_limit(limit, prompt, reply.failure)
            if isinstance(lower, Failure):
                return replace(reply, failure=lower)
            limit = lower

    def _is_bad_request(self, failure: Failure) -> bool:
        """Whether the request itself was rejected, so that sending it unchanged cannot help."""
        another_provider_may_accept = failure.from_one_provider and not self._model.provider
        return failure.status in (400, 413, 422) and not another_provider_may_accept

    def _token_limit_for(self, prompt: str) -> int:
        """The model's token limit, lowered to what the server is known to have room for."""
        limit = self._model.token_limit
        if self._output_cap:
            limit = min(limit, self._output_cap)
        if self._context:
            limit = min(limit, self._context)
        # These two end a reply when their context is full. The others may reject the request.
        stops_when_full = self._server.engine in (LLAMA_CPP, OLLAMA)
        if self._context >= _MIN_SERVER_LIMIT and not stops_when_full:
            room = self._context - int(quirks.estimated_tokens(len(prompt)))
            limit = min(limit, max(room, _MIN_REPLY_LIMIT))
        return limit

    def _lowered_limit(self, limit: int, prompt: str, rejection: Failure) -> int | Failure:
        """The token limit to try after a rejection, or the failure if a lower one cannot help."""
        stated = quirks.stated_limits(rejection.message)
        maximum = stated.cap or stated.context
        if not maximum or stated.prompt >= maximum:
            return rejection
        if maximum <= limit and maximum < _MIN_SERVER_LIMIT:
            cause = f"the server allows only {maximum} tokens, which is too few to reason in"
            suggested = stated.cap or stated.context // 4
            hint = f"Raise its limit or its context, or else give --max-tokens {suggested}"
            return Failure(FailureKind.FATAL, f"{cause}. {hint}")
        self._output_cap = stated.cap or self._output_cap
        self._context = stated.context or self._context
        if stated.prompt:
            room = stated.context - stated.prompt - 1
        else:
            room = self._token_limit_for(prompt)
        if room >= limit:  # The prompt has more tokens than we estimated.
            room = max(limit // 2, _MIN_REPLY_LIMIT)
        return room if _MIN_REPLY_LIMIT <= room < limit else rejection

    def _with_limit_note(self, reply: Reply, limit: int) -> Reply:
        """The reply, with a note for the user if the token limit had to be lowered."""
        if limit == self._model.token_limit:
            return reply
        maximum = min(filter(None, (self._output_cap, self._context)))
        note = (
            f"The server has no room for max_tokens of {self._model.token_limit}; going on "
            f"within its limit of {maximum} tokens."
        )
        return replace(reply, note=note)

    def _send(
        self,
        request: Mapping[str, Any],
        limit: int,
        prompt: str,
        deadline: Deadline,
        observer: CallObserver,
    ) -> Reply:
        """Make one HTTP request."""

        def on_output() -> None:
            if self._model.timeout is None:  # The default is an idle time-out.
                deadline.renew()
            observer.on_output()

        limits = {name: limit for name in TOKEN_LIMIT_FIELDS if name in request}
        messages = [{"role": "user", "content": prompt}]
        data = json.dumps({**request, **limits, "messages": messages}).encode()
        reader = CompletionReader(on_output, observer.on_provider)
        response = None
        status = 200
        headers: dict[str, str] = {}
        generation_id = ""
        connection_failure = None
        try:
            with self._transport.open(data, deadline) as response:
                status = response.status
                headers = {name.lower(): value for name, value in response.headers.raw_items()}
                if status == 200 and headers.get("x-generation-id"):
                    generation_id = redacted(headers["x-generation-id"], self._secrets, False)[:200]
                    observer.on_generation_id(generation_id)
                reader.read(response, limit)
        except (OSError, HTTPException, ValueError, RecursionError, MemoryError) as error:
            got_headers = response is not None
            connection_failure = failures.connection_failure(error, self._model, got_headers)
            if connection_failure.kind is FailureKind.REJECTED:  # The body is too large to keep.
                return Reply(generation_id=generation_id, failure=connection_failure)
        body = redacted(reader.body(), self._secrets, is_error=status != 200)
        if wait := headers.get("retry-after") or headers.get("llm_provider-retry-after"):
            body["retry_after"] = wait
        reply = parse_reply(status, body, limit if limits else None, self._model.key_env)
        reply = replace(reply, generation_id=generation_id or reply.generation_id)
        # A broken connection does not matter once the server has said how the reply ended.
        ending_is_known = status != 200 or reply.finish_reason or body.get("error")
        if connection_failure and not ending_is_known:
            return replace(reply, failure=connection_failure)
        if reply.failure:
            return reply
        observer.on_output()
        reply = _with_litellm_cost(reply, headers)
        reply = replace(reply, weights=self._server.weights)
        if self._server.engine == LLAMA_CPP or headers.get("server") == LLAMA_CPP:
            reply = self._with_effort_verified(reply)
        if self._server.engine == OLLAMA or body.get("system_fingerprint") == "fp_ollama":
            return self._with_overflow_checked(reply, prompt)
        return self._with_context(reply)

    def _with_effort_verified(self, reply: Reply) -> Reply:
        """The reply, with a failure if llama.cpp has ignored the reasoning effort.

        It accepts any effort, even if its chat template has no use for one. So replies must think,
        or not think, as requested, until one has done so.
        """
        if not self._effort_is_unverified:
            return reply
        has_reasoning = bool(reply.reasoning.strip())
        should_reason = self._model.effort != "none"
        if has_reasoning == should_reason:
            self._effort_is_unverified = False
            return reply
        cause = f"the thinking of {reply.model} ignores the effort {self._model.effort}"
        hint = "Give no effort, or check llama.cpp's chat template and --reasoning-format"
        failure = Failure(FailureKind.WRONG_MODEL, f"{cause}. {hint}", may_be_billed=True)
        return replace(reply, failure=failure)

    def _with_overflow_checked(self, reply: Reply, prompt: str) -> Reply:
        """The reply, with a failure if it overflowed Ollama's context.

        Ollama reports no error in that case: it silently drops the start of the text.
        """
        if not self._context:
            discovery = Discovery(self._model.base_url, self._key)
            self._context = discovery.ollama_context(self._model) or 0
        reply = self._with_context(reply)
        total = (reply.prompt_tokens or 0) + (reply.completion_tokens or 0)
        overflows = 0 < self._context <= total
        if not overflows or reply_failure(reply, prompt):
            return reply
        cause = f"the prompt and the reply overflowed the context of {self._context:,} tokens"
        message = f"{cause}. {failures.CONTEXT_HINT}"
        return replace(reply, failure=Failure(FailureKind.TOO_LONG, message, may_be_billed=True))

    def _with_context(self, reply: Reply) -> Reply:
        """The reply, with the known context size, which `quirks.prompt_was_truncated` needs."""
        if self._context:
            return replace(reply, context=self._context)
        tokens = reply.prompt_tokens or 0
        self._longest_prompt = max(self._longest_prompt, tokens)
        # A count that equals a common context size is a coincidence if a longer prompt has fitted.
        if tokens in quirks.COMMON_CONTEXT_SIZES and self._longest_prompt > tokens + 1:
            return replace(reply, context=self._longest_prompt)
        return reply


def _with_litellm_cost(reply: Reply, headers: Mapping[str, str]) -> Reply:
    """The reply, with the cost from LiteLLM's header. There, 0 means that it is unknown."""
    with suppress(KeyError, ValueError):
        cost = as_amount(float(headers["x-litellm-response-cost"]))
        if cost and reply.cost is None:
            return replace(reply, cost=cost)
    return reply
