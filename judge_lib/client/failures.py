"""Why a call gave no reply, and what is worth doing about it."""

import math
import re
import time
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from enum import Enum
from typing import Any

MAX_WAIT = 600  # seconds; a server that asks for more has a daily cap, or the like
_NO_CREDIT = re.compile(
    r"insufficient_quota|credit_balance|per[- ]day|daily (limit|cap|quota)", re.I
)
_TOO_LONG = re.compile(r"exceed_context_size|context[ _](size|length)|maximum context", re.I)


class Kind(Enum):
    """The value is the word in a score file's `first_attempt_failure`."""

    SERVER_ERROR = "server_error"
    UNREACHABLE = "unreachable"
    LOADING = "loading"
    RATE_LIMITED = "rate_limited"
    TIMEOUT = "timeout"
    REJECTED = "rejected"  # this proof, and perhaps no other
    FATAL = "stopped"  # every call would fail alike
    NO_SCORE = "no_score"
    CUT_OFF = "cut_off"
    PROMPT_CUT = "prompt_cut"


@dataclass(frozen=True)
class Failure:
    kind: Kind
    message: str
    may_be_billed: bool = False
    retry_after: float | None = None


def classify(
    status: int, body: dict[str, Any], text: str, retry_after: str | None, key_env: str
) -> Failure:
    """The failure for an error status, or for an error inside a 200.

    `body` is the JSON object that holds the error, or is empty, and `text` the whole reply.
    """
    error = body.get("error") or body  # vLLM's error can be the body itself
    error = error if isinstance(error, dict) else {"message": error}
    metadata = error["metadata"] if isinstance(error.get("metadata"), dict) else {}
    if status == 200:
        status = (
            int(error["code"]) if re.fullmatch("[45][0-9][0-9]", str(error.get("code"))) else 502
        )
    said = " ".join(str(part) for part in (error.get("message"), metadata.get("raw")) if part)
    message = f"{status}: {' '.join((said or text)[:300].split()) or 'no reason given'}"
    wait, about = _seconds(retry_after, metadata), text[:4000]
    limit = str(metadata.get("limit_source", ""))

    def fatal(cure: str) -> Failure:
        return Failure(Kind.FATAL, f"{message.rstrip('.')}. {cure}")

    if status == 401:
        return fatal(f"Check the key in {key_env}")
    if status == 404:
        return fatal(
            "Check the model's name, any pinned provider, and that the address ends in /v1"
        )
    if 300 <= status < 400:
        return fatal("Redirects are not followed, to keep the key safe; give the final address")
    if wait is not None and wait > MAX_WAIT:
        return fatal(f"The server asks for a wait of {wait:,.0f} seconds")
    if status == 402 and "in_flight" in limit:
        return Failure(Kind.RATE_LIMITED, message, retry_after=wait)
    if status == 402 or (status == 403 and limit) or (status == 429 and _NO_CREDIT.search(about)):
        return fatal("The account's credit or quota is used up")
    if status == 429:
        return Failure(Kind.RATE_LIMITED, message, retry_after=wait)
    if _TOO_LONG.search(about):
        cure = "Give the server a larger context, or lower --max-tokens"
        return Failure(Kind.REJECTED, f"{message.rstrip('.')}. {cure}")
    if status == 503 and "loading model" in about.lower():
        return Failure(Kind.LOADING, message, retry_after=wait)
    if status >= 500 or status == 408:
        # After a gateway's time-out the model may have gone on working, for a fee.
        return Failure(Kind.SERVER_ERROR, message, status in (408, 504, 524), wait)
    return Failure(Kind.REJECTED, message)


def _seconds(retry_after: str | None, metadata: dict[str, Any]) -> float | None:
    """`Retry-After`, as seconds or a date, or else OpenRouter's reset time in milliseconds."""
    try:
        if retry_after is None:
            wait = float(metadata["headers"]["X-RateLimit-Reset"]) / 1000 - time.time()
        elif "," in retry_after:
            wait = parsedate_to_datetime(retry_after).timestamp() - time.time()
        else:
            wait = float(retry_after)
    except (KeyError, TypeError, ValueError, OverflowError):
        return None
    return wait if 0 <= wait < math.inf else None
