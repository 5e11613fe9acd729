"""One chat completion."""

import json
import re
import ssl
from dataclasses import dataclass
from http.client import HTTPException
from typing import Any
from urllib.error import URLError

from judge_lib.client.failures import Failure, Kind, classify
from judge_lib.client.judge import Judge
from judge_lib.client.transport import CERTIFICATE_HINT, MAX_REPLY, TooLarge, Transport
from judge_lib.text import printable

_ABORTED = ("error", "abort", "aborted", "insufficient_system_resource")
_FINISHED = ("stop", "end_turn", "eos", "eos_token", "stop_sequence")
# No tokenizer makes much fewer tokens than this finds pieces.
_PIECE = re.compile(r"[^\W\d]+|\d{1,3}|[^\w\s]+")


@dataclass(frozen=True)
class Reply:
    """Whatever came back. With a `failure`, its text is no answer, though it may have a cost."""

    text: str = ""
    reasoning: str = ""
    finish_reason: str = ""
    model: str = ""
    provider: str = ""
    generation_id: str = ""
    prompt_tokens: float | None = None
    completion_tokens: float | None = None
    reasoning_tokens: float | None = None
    cost: float | None = None
    failure: Failure | None = None

    @property
    def cut_off(self) -> bool:
        return self.finish_reason not in _FINISHED


class Chat:
    """Sends prompts to one judge, from any number of threads. It raises nothing once made."""

    def __init__(self, judge: Judge) -> None:
        self._judge, self._key, self._request = judge, judge.key(), judge.request()
        self._transport = Transport(f"{judge.base_url}/chat/completions", self._key)

    def complete(self, prompt: str) -> Reply:
        request = self._request
        body = json.dumps({**request, "messages": [{"role": "user", "content": prompt}]})
        try:
            status, retry_after, raw = self._transport.fetch(body.encode(), self._judge.timeout)
        except (OSError, HTTPException, TooLarge, ValueError) as error:
            return Reply(failure=self._connection_failure(error))
        text = self._redacted(raw.decode(errors="replace"), is_error=status != 200)
        if status == 400 and "max_tokens" in request and _wants_max_completion_tokens(text):
            renamed = {
                "max_completion_tokens" if k == "max_tokens" else k: v for k, v in request.items()
            }
            self._request = renamed  # OpenAI, behind an address that does not give it away
            return self.complete(prompt)
        try:
            answer = _object(json.loads(text))
        except (ValueError, RecursionError):
            answer = {}
        choices = answer.get("choices")
        choice = _object(choices[0]) if choices and isinstance(choices, list) else {}
        if status != 200 or answer.get("error") or choice.get("error"):
            holder = choice if choice.get("error") else answer
            failure: Failure | None = classify(
                status, holder, text, retry_after, self._judge.key_env
            )
        elif not choice:
            excerpt = " ".join(text.strip()[:200].split()) or "it is empty"
            failure = Failure(
                Kind.SERVER_ERROR, f"the reply is no chat completion: {excerpt}", True
            )
        else:
            failure = _unusable(choice, _object(answer.get("usage")), prompt)
        return _reply(answer, choice, failure)

    def _redacted(self, text: str, is_error: bool) -> str:
        """Servers quote a wrong key back. A stand-in such as "anything" may be in a proof."""
        key = self._key
        if len(key) >= 16 or (len(key) >= 7 and not key.isalpha() and not key.isdigit()):
            return text.replace(key, "[key]").replace(key.replace("/", "\\/"), "[key]")
        return re.sub(rf"\b{re.escape(key)}\b", "[key]", text) if key and is_error else text

    def _connection_failure(self, error: Exception) -> Failure:
        address = self._judge.base_url
        if isinstance(error, TooLarge):
            return Failure(
                Kind.REJECTED, f"the reply is over the limit of {MAX_REPLY >> 20} MB", True
            )
        if isinstance(error, TimeoutError):
            return Failure(
                Kind.TIMEOUT, f"no whole reply within {self._judge.timeout:g} seconds", True
            )
        if not isinstance(error, URLError):  # urllib wraps only what goes wrong while sending
            cause = self._redacted(repr(error), is_error=True)[:200]
            return Failure(Kind.SERVER_ERROR, f"the connection broke: {cause}", True)
        if isinstance(error.reason, ssl.SSLCertVerificationError):
            return Failure(Kind.FATAL, f"{address} has no trusted certificate. {CERTIFICATE_HINT}")
        if isinstance(error.reason, BrokenPipeError | ConnectionResetError):
            return Failure(Kind.SERVER_ERROR, f"the connection broke: {error.reason}")
        cure = (
            "Start the server, or check its address"
            if self._judge.on_loopback
            else "Check the network, any proxy, and the address"
        )
        return Failure(Kind.UNREACHABLE, f"cannot reach {address} ({error.reason}). {cure}")


def _wants_max_completion_tokens(text: str) -> bool:
    return "max_completion_tokens" in text and bool(
        re.search("unsupported|not supported", text, re.I)
    )


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _amount(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return value if 0 <= value < 1e12 else None


def _words(value: object) -> str:
    """Text that may come as a list of parts; parts that are thinking have no `text` type."""
    if isinstance(value, list):
        parts = (_object(part) for part in value)
        return "".join(str(part.get("text", "")) for part in parts if part.get("type") == "text")
    return value if isinstance(value, str) else ""


def _unusable(choice: dict[str, Any], usage: dict[str, Any], prompt: str) -> Failure | None:
    finish = choice.get("finish_reason")
    if finish in _ABORTED:
        return Failure(Kind.SERVER_ERROR, f"the host gave up part-way ({finish})")
    if finish == "content_filter":
        return Failure(Kind.REJECTED, "the host's content filter stopped the reply", True)
    counted = _amount(usage.get("prompt_tokens"))
    if counted and counted < len(prompt) / 5:
        pieces = len(_PIECE.findall(prompt))
        if pieces > 1000 and counted < 0.6 * pieces:  # no server's context is under 1,000
            return Failure(
                Kind.PROMPT_CUT,
                f"the server truncated the prompt: it counted {counted:,.0f} tokens of about "
                f"{pieces:,} or more. Give it a larger context (Ollama: OLLAMA_CONTEXT_LENGTH)",
                True,
            )
    return None


def _reply(answer: dict[str, Any], choice: dict[str, Any], failure: Failure | None) -> Reply:
    message, usage = _object(choice.get("message")), _object(answer.get("usage"))
    cost = _amount(usage.get("cost"))
    if usage.get("is_byok") is True:  # `cost` is then only the router's fee
        upstream = _amount(_object(usage.get("cost_details")).get("upstream_inference_cost"))
        cost = None if upstream is None else upstream + (cost or 0)

    def label(value: object) -> str:
        return printable(_words(value)[:200])

    return Reply(
        text=_words(message.get("content")),
        reasoning=_words(message.get("reasoning") or message.get("reasoning_content")),
        finish_reason=label(choice.get("finish_reason")),
        model=label(answer.get("model")),
        provider=label(answer.get("provider")),
        generation_id=label(answer.get("id")),
        prompt_tokens=_amount(usage.get("prompt_tokens")),
        completion_tokens=_amount(usage.get("completion_tokens")),
        reasoning_tokens=_amount(
            _object(usage.get("completion_tokens_details")).get("reasoning_tokens")
        ),
        cost=cost,
        failure=failure,
    )
