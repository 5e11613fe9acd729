"""Why a call gave no answer.

An error's wording chooses the message and its cure, and how soon the call is made again. It never
decides whose fault the failure is, and never stops a run unless a control fails too: see `blame`.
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
_RAN_OUT = r"^token limit reached|^max_tokens_exceeded$"


class FailureKind(Enum):
    """The value is the word in a score file's `first_attempt_failure`."""

    SERVER_ERROR = "server_error"
    UNREACHABLE = "unreachable"
    LOADING = "loading"
    RATE_LIMITED = "rate_limited"  # Fewer calls at once may succeed.
    TIMEOUT = "timeout"
    DROPPED = "dropped"  # The connection was reset or closed before the reply had ended.
    TOO_LONG = "too_long"  # The prompt does not fit the server's context.
    FILTERED = "filtered"  # Moderation or a content filter stopped the call.
    REJECTED = "rejected"  # The server refused this request for some other reason.
    FATAL = "stopped"  # By its wording, every call would fail alike.
    WRONG_MODEL = "wrong_judge"  # The reply is known to come from another model, or effort.
    EMPTY = "empty"
    NO_SCORE = "no_score"
    QUOTED = "quoted"  # The score may be a quotation from the proof.
    TRUNCATED = "cut_off"
    PROMPT_TRUNCATED = "prompt_cut"


@dataclass(frozen=True)
class Failure:
    """`message` is one line for the user, and `retry_after` the wait asked for, in seconds."""

    kind: FailureKind
    message: str
    may_be_billed: bool = False
    retry_after: float | None = None
    status: int = 0  # This is the HTTP status, or the code of an error inside a 200.
    from_one_provider: bool = False  # A router passed it on, and may choose another host next time.


class _Error:
    """An error's facts, wherever its server has put them."""

    def __init__(self, status: int, body: dict[str, Any]) -> None:
        error = body
        while error.get("error"):  # vLLM's error is the body itself, and a batch wraps it twice.
            inner = error["error"]
            error = inner if isinstance(inner, dict) else {"message": inner}
        facts = ChainMap(error, as_object(error.get("metadata")), body)
        facts.maps.append(as_object(facts.get("availability")))
        self.facts = facts
        self.status = status if status >= 300 else _status_inside(facts)
        self.is_refusal = 400 <= self.status < 500
        self.wait = _seconds_to_wait(facts)
        self.limit_source = str(facts.get("limit_source") or "")
        # With the user's own key at the host, its error is about the user's own account.
        provider = facts.get("provider_name") or (status == 200 and body.get("provider"))
        self.from_one_provider = bool(provider) and facts.get("is_byok") is not True
        said = " ".join(str(facts[name]) for name in ("message", "raw", "param") if facts.get(name))
        if not said:
            said = "no reason given" if "message" in error else json.dumps(error)
        self.said = " ".join(said[:500].split())
        self._labels = [str(facts.get(name) or "") for name in ("type", "code", "error_type")]

    def says(self, pattern: str) -> bool:
        return any(re.search(pattern, words, re.I) for words in (self.said, *self._labels))


def _status_inside(facts: Mapping[str, Any]) -> int:
    for name in ("code", "http_status", "http_status_code", "status"):
        code = str(facts.get(name))
        if re.fullmatch("[45][0-9][0-9]", code):
            return int(code)
    return 502


def server_failure(status: int, body: dict[str, Any], key_env: str) -> Failure:
    """The failure for an error status, or for an error inside a 200. `body` holds the error."""
    error = _Error(status, body)
    kind, cure = _kind_and_cure(error, key_env)
    if kind is FailureKind.TRUNCATED and status != 200:  # The model has written nothing.
        kind = FailureKind.REJECTED
    wait = error.wait
    if error.from_one_provider and kind in (
        FailureKind.FATAL,
        FailureKind.REJECTED,
        FailureKind.TOO_LONG,
    ):
        # One host's credit, cap or context says nothing about the next host's.
        kind, cure, wait = FailureKind.SERVER_ERROR, "", None
    message = f"{error.status}: {printable(error.said).rstrip('.!')}"
    return Failure(
        kind,
        f"{message}. {cure}" if cure else message,
        may_be_billed=kind is FailureKind.TIMEOUT and status != 200,
        retry_after=wait,
        status=error.status,
        from_one_provider=error.from_one_provider,
    )


def _kind_and_cure(error: _Error, key_env: str) -> tuple[FailureKind, str]:
    """The first of these that fits."""
    status, says = error.status, error.says
    shorten = f"{CONTEXT_HINT}, or lower --max-tokens"
    if 300 <= status < 400:
        cure = "Redirects are not followed, to keep the key safe; give the final address"
        return FailureKind.FATAL, cure
    if says(_RAN_OUT):
        return FailureKind.TRUNCATED, ""
    # This comes early because it may quote the proof, whose words could be any of those below.
    was_flagged = says(_FILTERED) or "flagged_input" in error.facts
    if status in (400, 403) and was_flagged and not error.limit_source:
        return FailureKind.FILTERED, ""
    if status == 413:  # Groq calls this a rate limit, but no wait lets such a request in.
        return FailureKind.TOO_LONG, "Lower --max-tokens, or raise the server's limit or context"
    if error.wait is not None and error.wait > IDLE_TIMEOUT:  # It has a daily cap, or the like.
        return FailureKind.FATAL, f"The server asks for a wait of {error.wait:,.0f} seconds"
    if status == 402 and re.search(_IN_FLIGHT, error.limit_source or error.said):
        return FailureKind.RATE_LIMITED, ""
    over_own_cap = status == 403 and bool(error.limit_source)
    over_daily_cap = status == 429 and says(_DAILY_CAP)
    if status == 402 or over_own_cap or over_daily_cap or says(_NO_CREDIT):
        return FailureKind.FATAL, "The account's credit, quota or budget is used up; add to it"
    if status == 401 or (error.is_refusal and says(_BAD_KEY)):
        return FailureKind.FATAL, f"Check the key in {key_env}"
    if status in (429, 498) or says("rate_limit|server busy"):  # Groq is busy with a 498.
        return FailureKind.RATE_LIMITED, ""
    if status in (408, 504, 524):
        return FailureKind.TIMEOUT, ""
    # In a 5xx, a bare "too long" may be about the server's queue.
    if says(_TOO_LONG) or (error.is_refusal and says("(?<!took )(?<!taking )too.long")):
        return FailureKind.TOO_LONG, shorten
    if status == 503 and says("loading model"):
        return FailureKind.LOADING, ""
    if not error.is_refusal or error.facts.get("retryable") is True:
        return FailureKind.SERVER_ERROR, ""
    if status in (404, 405, 410) or says(_BAD_MODEL):
        return (
            FailureKind.FATAL,
            "Check the model's name, any pinned provider, and the /v1 of the address",
        )
    if status == 407 or says("error code: 1010"):
        return (
            FailureKind.FATAL,
            "A proxy or firewall refuses this client; check the network's settings",
        )
    if says(_BAD_SETTING) and not says(r"\b(messages|prompt)\b"):
        cure = "The server refuses a setting; change the effort, --max-tokens or --extra-body"
        return FailureKind.FATAL, cure
    return FailureKind.REJECTED, ""


def _seconds_to_wait(facts: Mapping[str, Any]) -> float | None:
    """`retry_after`, as seconds or a date, or else OpenRouter's reset time in milliseconds."""
    asked = facts.get("retry_after", facts.get("retry_after_seconds"))
    try:
        if asked is None:
            wait = float(facts["headers"]["X-RateLimit-Reset"]) / 1000 - time.time()
        elif "," in str(asked):
            wait = parsedate_to_datetime(str(asked)).timestamp() - time.time()
        else:
            wait = float(asked)
    except (KeyError, TypeError, ValueError, OverflowError):
        return None
    return wait if 0 <= wait < math.inf else None


def connection_failure(error: Exception, model: Model, got_headers: bool = False) -> Failure:
    """The failure for an exception from the transport."""
    # urllib wraps only what goes wrong before the request has been sent, which costs nothing.
    sent = not isinstance(error, URLError)
    cause = error.reason if isinstance(error, URLError) else error
    if getattr(cause, "errno", None) in (errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.ENOMEM):
        cure = "Use fewer --workers, or raise the limit (ulimit -n)"
        return Failure(
            FailureKind.RATE_LIMITED, f"no connection can be opened ({cause}). {cure}", sent
        )
    if isinstance(cause, MemoryError):
        return Failure(FailureKind.RATE_LIMITED, "memory ran out. Use fewer --workers", True)
    if isinstance(cause, BodyTooLarge):
        return Failure(FailureKind.REJECTED, str(cause), True)
    if sent and isinstance(cause, TimeoutError) and not cause.errno:
        message = f"no output for {IDLE_TIMEOUT:g} seconds. To wait longer, give --timeout"
        if model.timeout:
            message = f"no whole reply within {model.timeout:g} seconds"
        return Failure(FailureKind.TIMEOUT, message, True)
    if sent or isinstance(cause, BrokenPipeError | ConnectionResetError):
        message = "the connection broke before the reply had ended"
        return Failure(FailureKind.DROPPED, message, may_be_billed=got_headers)
    address = model.base_url
    if isinstance(cause, ssl.SSLCertVerificationError):
        return Failure(
            FailureKind.FATAL, f"{address} has no trusted certificate. {CERTIFICATE_HINT}"
        )
    cure = "Start the server, or check" if model.is_self_hosted else "Check the network and"
    return Failure(FailureKind.UNREACHABLE, f"cannot reach {address} ({cause}). {cure} its address")
