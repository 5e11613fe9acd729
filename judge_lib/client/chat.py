"""One chat completion."""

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

# A server that allows less than a usual reply leaves no room to reason. A long prompt may leave
# about half of that.
_LEAST_LIMIT = quirks.TYPICAL_REPLY_TOKENS
_LEAST_ROOM = 4096


class CallObserver:
    """What a call tells whoever made it, and asks of them, while it is under way."""

    def on_generation_id(self, generation_id: str) -> None:
        """The server has given the id by which the call's cost can be asked later."""

    def on_provider(self, name: str) -> None:
        """The stream has named the provider that serves the call."""

    def on_output(self) -> None:
        """The model has written more."""

    def queued_until(self) -> float:
        """See `Deadline`."""
        return 0.0


class ChatClient:
    """Sends prompts to one model, from any number of threads. It raises nothing once made."""

    def __init__(self, model: Model, server: ServerInfo, key: str) -> None:
        self._model = model
        self._server = server
        self._key = key
        self._secrets = [self._key, *secrets_in(model.extra_body)]
        self._transport = Transport(f"{model.base_url}/chat/completions", self._key)
        # The rest is what calls have shown of the server. A race only makes one show it again.
        self._request = model.request(live=True)
        self._cap = 0
        self._context = server.context or 0
        self._longest_prompt = 0.0
        self._effort_is_in_doubt = model.title != model.name and model.effort not in DEFAULT_EFFORTS

    def complete(self, prompt: str, watcher: CallObserver) -> Reply:
        """Ask the model. A refusal costs nothing, so a request that can be mended is sent again."""
        deadline = Deadline(self._model.timeout or IDLE_TIMEOUT, watcher.queued_until)
        request = self._request
        limit = self._limit_for(prompt)
        while True:
            reply = self._send(request, limit, prompt, deadline, watcher)
            if not reply.failure:
                self._request = request
                return self._with_note(reply, limit)
            if reply.text or reply.reasoning or not self._may_be_mended(reply.failure):
                return reply
            mended = quirks.without_rejected_field(request, reply.failure.message, self._model)
            if mended:
                request = mended
                continue
            lower = self._lower_limit(limit, prompt, reply.failure)
            if isinstance(lower, Failure):
                return replace(reply, failure=lower)
            limit = lower

    def _may_be_mended(self, failure: Failure) -> bool:
        """What one of a router's hosts refuses, the others may take."""
        speaks_for_all = not failure.from_one_provider or bool(self._model.provider)
        is_bad_request = failure.status in (400, 413, 422)
        return is_bad_request and speaks_for_all and not failure.may_be_billed

    def _limit_for(self, prompt: str) -> int:
        """The model's token limit, or as much of it as the server has room for."""
        limit = self._model.token_limit
        if self._cap:
            limit = min(limit, self._cap)
        if self._context:
            limit = min(limit, self._context)
        # These two end a reply when their context is full. The others may refuse the call.
        ends_by_itself = self._server.engine in (LLAMA_CPP, OLLAMA)
        if self._context >= _LEAST_LIMIT and not ends_by_itself:
            room = self._context - int(quirks.estimated_tokens(len(prompt)))
            limit = min(limit, max(room, _LEAST_ROOM))
        return limit

    def _lower_limit(self, limit: int, prompt: str, refusal: Failure) -> int | Failure:
        """The token limit to try after a refusal, or the failure if a lower one will not do."""
        named = quirks.stated_limits(refusal.message)
        most = named.cap or named.context
        if not most or named.prompt >= most:
            return refusal
        if most <= limit and most < _LEAST_LIMIT:
            cause = f"the server allows only {most} tokens, which is too few to reason in"
            fitting = named.cap or named.context // 4
            cure = f"Raise its limit or its context, or else give --max-tokens {fitting}"
            return Failure(FailureKind.FATAL, f"{cause}. {cure}")
        self._cap = named.cap or self._cap
        self._context = named.context or self._context
        room = named.context - named.prompt - 1 if named.prompt else self._limit_for(prompt)
        if room >= limit:  # The prompt has more tokens than was reckoned.
            room = max(limit // 2, _LEAST_ROOM)
        return room if _LEAST_ROOM <= room < limit else refusal

    def _with_note(self, reply: Reply, limit: int) -> Reply:
        if limit == self._model.token_limit:
            return reply
        most = min(filter(None, (self._cap, self._context)))
        note = (
            f"The server has no room for max_tokens of {self._model.token_limit}; going on "
            f"within its limit of {most} tokens."
        )
        return replace(reply, note=note)

    def _send(
        self,
        request: Mapping[str, Any],
        limit: int,
        prompt: str,
        deadline: Deadline,
        watcher: CallObserver,
    ) -> Reply:
        def has_written() -> None:
            if self._model.timeout is None:
                deadline.renew()
            watcher.on_output()

        limits = {name: limit for name in TOKEN_LIMIT_FIELDS if name in request}
        messages = [{"role": "user", "content": prompt}]
        data = json.dumps({**request, **limits, "messages": messages}).encode()
        completion = CompletionReader(has_written, watcher.on_provider)
        status = 200
        headers: dict[str, str] = {}
        receipt = ""
        broken = None
        response = None
        try:
            with self._transport.open(data, deadline) as response:
                status = response.status
                headers = {name.lower(): value for name, value in response.headers.raw_items()}
                receipt = headers.get("x-generation-id", "")[:200] if status == 200 else ""
                if receipt:
                    watcher.on_generation_id(receipt)
                completion.read(response, limit)
        except (OSError, HTTPException, ValueError, RecursionError, MemoryError) as error:
            broken = failures.connection_failure(error, self._model, response is not None)
            if broken.kind is FailureKind.REJECTED:  # It is too large to keep.
                return Reply(generation_id=receipt, failure=broken)
        body = redacted(completion.body(), self._secrets, is_error=status != 200)
        if wait := headers.get("retry-after") or headers.get("llm_provider-retry-after"):
            body["retry_after"] = wait
        reply = parse_reply(status, body, limit if limits else None, self._model.key_env)
        reply = replace(reply, generation_id=receipt or reply.generation_id)
        # A break does no harm once the server has said how the reply ended.
        end_is_known = status != 200 or reply.finish_reason or body.get("error")
        if broken and not end_is_known:
            return replace(reply, failure=broken)
        if reply.failure:
            return reply
        watcher.on_output()
        reply = _with_litellms_cost(reply, headers)
        reply = replace(reply, weights=self._server.weights)
        is_llama_cpp = self._server.engine == LLAMA_CPP or headers.get("server") == LLAMA_CPP
        if is_llama_cpp and self._ignores_the_effort(reply):
            cause = f"the thinking of {reply.model} ignores the effort {self._model.effort}"
            cure = "Give no effort, or check llama.cpp's chat template and --reasoning-format"
            return replace(
                reply, failure=Failure(FailureKind.WRONG_MODEL, f"{cause}. {cure}", True)
            )
        if self._server.engine == OLLAMA or body.get("system_fingerprint") == "fp_ollama":
            return self._from_ollama(reply, prompt)
        return self._with_context(reply)

    def _ignores_the_effort(self, reply: Reply) -> bool:
        """llama.cpp takes any effort without a word, even if its chat template has no use for one.

        So the first reply must show that it was applied.
        """
        if not self._effort_is_in_doubt:
            return False
        has_thought = bool(reply.reasoning.strip())
        should_think = self._model.effort != "none"
        self._effort_is_in_doubt = has_thought != should_think
        return has_thought != should_think

    def _from_ollama(self, reply: Reply, prompt: str) -> Reply:
        """Ollama cannot be told to refuse: it forgets the start of a text that grows too long."""
        if not self._context:
            enquiry = Discovery(self._model.base_url, self._key)
            self._context = enquiry.ollama_context(self._model) or 0
        reply = self._with_context(reply)
        total = (reply.prompt_tokens or 0) + (reply.completion_tokens or 0)
        overflows = 0 < self._context <= total
        if not overflows or reply_failure(reply, prompt):
            return reply
        cause = f"the prompt and the reply overflowed the context of {self._context:,} tokens"
        failure = Failure(
            FailureKind.TOO_LONG, f"{cause}. {failures.CONTEXT_HINT}", may_be_billed=True
        )
        return replace(reply, failure=failure)

    def _with_context(self, reply: Reply) -> Reply:
        """Add how many tokens the server is known to take, by which a cut prompt is told."""
        if self._context:
            return replace(reply, context=self._context)
        counted = reply.prompt_tokens or 0
        self._longest_prompt = max(self._longest_prompt, counted)
        if counted in quirks.COMMON_CONTEXT_SIZES and self._longest_prompt > counted + 1:
            return replace(reply, context=self._longest_prompt)  # The count is a coincidence.
        return reply


def _with_litellms_cost(reply: Reply, headers: Mapping[str, str]) -> Reply:
    """Unstreamed, LiteLLM gives the cost in a header. On a stream that says 0, for unknown."""
    with suppress(KeyError, ValueError):
        cost = as_amount(float(headers["x-litellm-response-cost"]))
        if cost and reply.cost is None:
            return replace(reply, cost=cost)
    return reply
