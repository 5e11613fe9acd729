"""Why a call gave no answer: the classification of server errors and broken connections.

Servers word the same error in many ways, so it is classified by its status and its text. The kind
chooses the hint for the user and how the call is retried. Whether a failure is the proof's fault
or the judge's is decided elsewhere, by health checks (see `judge_lib.run`).
"""

import errno
import json
import math
import re
import ssl
import time
from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from enum import Enum
from typing import Any
from urllib.error import URLError

from judge_lib.client.completion import BodyTooLarge, as_object
from judge_lib.client.model import IDLE_TIMEOUT, Model
from judge_lib.client.transport import CERTIFICATE_HINT
from judge_lib.text import printable

CONTEXT_HINT = "Give the server a larger context (Ollama: OLLAMA_CONTEXT_LENGTH)"
_FILTERED = r"content.?(policy|filter|management)|moderation|flagged|guardrail|blocked: |\brefusal$"
_TOO_LONG = (
    r"context.?(size|length|window)|maximum context|(prompt|input|string).{0,24}too.long"
    r"|`inputs` (tokens|must have less)"
)
_NO_CREDIT = (
    r"insufficient.(quota|credit|balance|funds)|credit.balance|(spend|spending|hard).limit"
    r"|budget.{0,16}exceeded|exceeded.{0,16}budget|key limit exceeded"
)
_IN_FLIGHT = r"in[-_ ]flight"
_DAILY_CAP = r"per[- ]day|daily (limit|cap|quota)"
_BAD_KEY = r"(invalid|incorrect|valid).api.key|api.key.(is )?(not valid|invalid)|no connected db"
_BAD_MODEL = (
    r"(not a valid|invalid|unknown|no such|access( to)?) model|model_not_found"
    r"|\bmodel\b.{0,80}(not found|not exist|not available|decommissioned)"
)
_BAD_SETTING = (
    r"(unsupported|unrecognized|unknown).(param|value|field|name|request arg)|(is un|not )support"
    r"|extra.(inputs|fields|forbidden)|reasoning|thinking|temperature|max_(completion_)?tokens"
)
_TOKEN_LIMIT = r"^token limit reached|^max_tokens_exceeded$"


class FailureKind(Enum):
    """The values are stored in journals, and in a score file's `first_attempt_failure`."""

    SERVER_ERROR = "server_error"
    UNREACHABLE = "unreachable"
    LOADING = "loading"  # The server is still loading its model.
    RATE_LIMITED = "rate_limited"  # With status 402, it is OpenRouter's in-flight spending limit.
    TIMEOUT = "timeout"  # Our deadline passed (status 0), or a gateway's did.
    DROPPED = "dropped"  # The connection was reset or closed before the reply had ended.
    TOO_LONG = "too_long"  # The prompt does not fit the server's context.
    FILTERED = "filtered"  # Moderation or a content filter stopped the call.
    REJECTED = "rejected"  # The server rejected this request for some other reason.
    FATAL = "stopped"  # Every call would fail alike, as with a wrong key or no credit.
    WRONG_MODEL = "wrong_judge"  # The reply came from another model, or at another effort.
    EMPTY = "empty"
    NO_SCORE = "no_score"
    QUOTED = "quoted"  # The score may be a quotation from the proof.
    TRUNCATED = "cut_off"  # The reply hit the token limit before it gave a score.
    PROMPT_TRUNCATED = "prompt_cut"


# These concern the whole server, and use up none of a request's attempts.
SERVER_NOT_READY = {FailureKind.UNREACHABLE, FailureKind.LOADING}
# One provider's credit, limits or context size say nothing about the next provider's.
_RETRIED_AT_ANOTHER_PROVIDER = (FailureKind.FATAL, FailureKind.REJECTED, FailureKind.TOO_LONG)


@dataclass(frozen=True)
class Failure:
    """A failed call.

    `may_be_billed` is False where the service is known not to charge: for an error status other
    than a time-out, for an error inside a stream, and for a connection that drops before any
    response header.
    """

    kind: FailureKind
    message: str  # one line for the user
    may_be_billed: bool = False
    retry_after: float | None = None  # the seconds that the server asked us to wait
    status: int = 0  # the HTTP status, or the code of an error inside a 200 response
    from_one_provider: bool = False  # OpenRouter passed it on, and may pick another next time.


class _ErrorBody:
    """The fields of an error response, wherever the server has nested them."""

    def __init__(self, status: int, body: dict[str, Any]) -> None:
        error = body
        while error.get("error"):  # vLLM's error is the body itself, and a batch wraps it twice.
            inner = error["error"]
            error = inner if isinstance(inner, dict) else {"message": inner}
        fields = ChainMap(error, as_object(error.get("metadata")), body)
        fields.maps.append(as_object(fields.get("availability")))
        self.fields = fields
        self.status = status if status >= 300 else _status_inside(fields)
        self.is_client_error = 400 <= self.status < 500
        self.wait = _seconds_to_wait(fields)
        self.limit_source = str(fields.get("limit_source") or "")
        # An error in mid-stream names its provider at the top level, as every event does.
        provider = fields.get("provider_name") or (status == 200 and body.get("provider"))
        # With the user's own key at the provider (BYOK), the error is about the user's account.
        self.from_one_provider = bool(provider) and fields.get("is_byok") is not True
        parts = [str(fields[name]) for name in ("message", "raw", "param") if fields.get(name)]
        text = " ".join(parts)
        if not text:
            text = "no reason given" if "message" in error else json.dumps(error)
        self.text = " ".join(text[:500].split())
        self._codes = [str(fields.get(name) or "") for name in ("type", "code", "error_type")]

    def mentions(self, pattern: str) -> bool:
        """Whether the message or one of the error codes matches a regular expression."""
        return any(re.search(pattern, text, re.I) for text in (self.text, *self._codes))


def _status_inside(fields: Mapping[str, Any]) -> int:
    """The status that an error inside a 200 response gives itself, or else 502."""
    for name in ("code", "http_status", "http_status_code", "status"):
        code = str(fields.get(name))
        if re.fullmatch("[45][0-9][0-9]", code):
            return int(code)
    return 502


def server_failure(status: int, body: dict[str, Any], key_env: str) -> Failure:
    """The failure for an error status, or for an error inside a 200. `body` holds the error."""
    error = _ErrorBody(status, body)
    kind, hint = _kind_and_hint(error, key_env)
    if kind is FailureKind.TRUNCATED and status != 200:  # The model has written nothing.
        kind = FailureKind.REJECTED
    wait = error.wait
    if error.from_one_provider and kind in _RETRIED_AT_ANOTHER_PROVIDER:
        kind, hint, wait = FailureKind.SERVER_ERROR, "", None
    message = f"{error.status}: {printable(error.text).rstrip('.!')}"
    if hint:
        message += f". {hint}"
    return Failure(
        kind,
        message,
        may_be_billed=kind is FailureKind.TIMEOUT and status != 200,
        retry_after=wait,
        status=error.status,
        from_one_provider=error.from_one_provider,
    )


def _kind_and_hint(error: _ErrorBody, key_env: str) -> tuple[FailureKind, str]:
    """The error's kind, and a hint for the user. The first rule that matches decides."""
    status, mentions = error.status, error.mentions
    if 300 <= status < 400:
        hint = "Redirects are not followed, to keep the key safe; give the final address"
        return FailureKind.FATAL, hint
    if mentions(_TOKEN_LIMIT):
        return FailureKind.TRUNCATED, ""
    # This rule comes early: a moderation error may quote the proof, which could match any other.
    was_flagged = mentions(_FILTERED) or "flagged_input" in error.fields
    if status in (400, 403) and was_flagged and not error.limit_source:
        return FailureKind.FILTERED, ""
    if status == 413:  # Groq calls this a rate limit, but no wait lets such a request in.
        return FailureKind.TOO_LONG, "Lower --max-tokens, or raise the server's limit or context"
    if error.wait is not None and error.wait > IDLE_TIMEOUT:  # A daily cap, for example.
        return FailureKind.FATAL, f"The server asks for a wait of {error.wait:,.0f} seconds"
    if status == 402 and re.search(_IN_FLIGHT, error.limit_source or error.text):
        return FailureKind.RATE_LIMITED, ""
    over_key_limit = status == 403 and bool(error.limit_source)
    over_daily_cap = status == 429 and mentions(_DAILY_CAP)
    if status == 402 or over_key_limit or over_daily_cap or mentions(_NO_CREDIT):
        return FailureKind.FATAL, "The account's credit, quota or budget is used up; add to it"
    if status == 401 or (error.is_client_error and mentions(_BAD_KEY)):
        return FailureKind.FATAL, f"Check the key in {key_env}"
    if status in (429, 498) or mentions("rate_limit|server busy"):  # 498 is Groq's.
        return FailureKind.RATE_LIMITED, ""
    if status in (408, 504, 524):
        return FailureKind.TIMEOUT, ""
    # In a 5xx, a bare "too long" may be about the server's queue.
    if mentions(_TOO_LONG) or (
        error.is_client_error and mentions("(?<!took )(?<!taking )too.long")
    ):
        return FailureKind.TOO_LONG, f"{CONTEXT_HINT}, or lower --max-tokens"
    if status == 503 and mentions("loading model"):
        return FailureKind.LOADING, ""
    if not error.is_client_error or error.fields.get("retryable") is True:
        return FailureKind.SERVER_ERROR, ""
    if status in (404, 405, 410) or mentions(_BAD_MODEL):
        hint = "Check the model's name, any pinned provider, and the /v1 of the address"
        return FailureKind.FATAL, hint
    if status == 407 or mentions("error code: 1010"):
        hint = "A proxy or firewall blocks this client; check the network's settings"
        return FailureKind.FATAL, hint
    if mentions(_BAD_SETTING) and not mentions(r"\b(messages|prompt)\b"):
        hint = "The server rejects a setting; change the effort, --max-tokens or --extra-body"
        return FailureKind.FATAL, hint
    return FailureKind.REJECTED, ""


def _seconds_to_wait(fields: Mapping[str, Any]) -> float | None:
    """The requested wait: from `retry_after` (seconds or a date), or OpenRouter's reset time.

    `ChatClient` copies the Retry-After header into that field.
    """
    value = fields.get("retry_after", fields.get("retry_after_seconds"))
    try:
        if value is None:
            wait = float(fields["headers"]["X-RateLimit-Reset"]) / 1000 - time.time()
        elif "," in str(value):
            wait = parsedate_to_datetime(str(value)).timestamp() - time.time()
        else:
            wait = float(value)
    except (KeyError, TypeError, ValueError, OverflowError):
        return None
    return wait if 0 <= wait < math.inf else None


def connection_failure(error: Exception, model: Model, got_headers: bool = False) -> Failure:
    """The failure for an exception raised by the transport."""
    # urllib wraps an exception in URLError only before the request is sent, when it costs nothing.
    was_sent = not isinstance(error, URLError)
    cause = error.reason if isinstance(error, URLError) else error
    if getattr(cause, "errno", None) in (errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.ENOMEM):
        hint = "Use fewer --workers, or raise the limit (ulimit -n)"
        message = f"no connection can be opened ({cause}). {hint}"
        return Failure(FailureKind.RATE_LIMITED, message, may_be_billed=was_sent)
    if isinstance(cause, MemoryError):
        message = "memory ran out. Use fewer --workers"
        return Failure(FailureKind.RATE_LIMITED, message, may_be_billed=True)
    if isinstance(cause, BodyTooLarge):
        return Failure(FailureKind.REJECTED, str(cause), may_be_billed=True)
    # A TimeoutError with an errno is not our deadline: the OS has given up on the connection.
    if was_sent and isinstance(cause, TimeoutError) and not cause.errno:
        message = f"no output for {IDLE_TIMEOUT:g} seconds. To wait longer, give --timeout"
        if model.timeout:
            message = f"no complete reply within {model.timeout:g} seconds"
        return Failure(FailureKind.TIMEOUT, message, may_be_billed=True)
    if was_sent or isinstance(cause, BrokenPipeError | ConnectionResetError):
        message = "the connection broke before the reply had ended"
        return Failure(FailureKind.DROPPED, message, may_be_billed=got_headers)
    address = model.base_url
    if isinstance(cause, ssl.SSLCertVerificationError):
        message = f"{address} has no trusted certificate. {CERTIFICATE_HINT}"
        return Failure(FailureKind.FATAL, message)
    hint = "Start the server, or check" if model.is_self_hosted else "Check the network and"
    return Failure(FailureKind.UNREACHABLE, f"cannot reach {address} ({cause}). {hint} its address")
