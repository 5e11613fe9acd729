"""Reading the body of a chat completion: plain JSON, or a stream of server-sent events."""

import json
from collections.abc import Callable
from http.client import HTTPException, HTTPResponse
from typing import Any

from judge_lib.client.transport import MAX_BODY

_BYTES_PER_TOKEN = 2048  # A stream wraps each token in an event, so its size limit is higher.
_OUTPUT_FIELDS = ("content", "reasoning", "reasoning_content", "refusal")
_parse_json_prefix = json.JSONDecoder().raw_decode


class BodyTooLarge(HTTPException):
    """The body is over its size limit."""


def as_object(value: object) -> dict[str, Any]:
    """The value if it is a JSON object, or else an empty object."""
    return value if isinstance(value, dict) else {}


def as_amount(value: object) -> float | None:
    """The value if it is a plausible token count or sum of money, or else None."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return value if 0 <= value < 1e12 else None


def first_choice(body: dict[str, Any]) -> dict[str, Any]:
    """The first choice of a completion or of a stream's event, or else an empty object."""
    choices = body.get("choices")
    return as_object(choices[0]) if choices and isinstance(choices, list) else {}


def as_text(value: object) -> str:
    """The text of a string or of a list of content parts. Reasoning parts are left out."""
    if isinstance(value, list):
        parts = map(as_object, value)
        return "".join(str(part.get("text", "")) for part in parts if part.get("type") == "text")
    return value if isinstance(value, str) else ""


class CompletionReader:
    """Assembles a plain or streamed response into one JSON object, even if it ends early."""

    def __init__(self, on_output: Callable[[], None], on_provider: Callable[[str], None]) -> None:
        self._on_output = on_output
        self._on_provider = on_provider
        self._has_provider = False
        self._done = False
        self._deltas: dict[str, list[str]] = {name: [] for name in _OUTPUT_FIELDS}
        self._streamed: dict[str, Any] = {}
        self._choice: dict[str, Any] = {}
        self._unparsed = ""  # An event may span several lines.
        self._error_follows = False
        self._plain: list[str] = []

    def read(self, response: HTTPResponse, max_tokens: float) -> None:
        """Read to the end. Raises HTTPException if the body is incomplete or too large."""
        buffer = bytearray()
        size = 0
        stream_limit = MAX_BODY + _BYTES_PER_TOKEN * max_tokens
        while not self._done and (block := response.read1(1 << 16)):
            buffer += block
            size += len(block)
            if b"\n" in block:
                lines, _, buffer = buffer.rpartition(b"\n")
                self._add_lines(lines.decode(errors="replace"))
            limit = stream_limit if self._streamed else MAX_BODY
            announced = response.length or 0
            if size + announced > limit:
                raise BodyTooLarge(f"the reply is over the limit of {limit / 2**20:.0f} MB")
        self._add_lines(buffer.decode(errors="replace"))
        if not self._done and not self._is_complete_plain_body(response):
            raise HTTPException("The body has ended early.")

    def _is_complete_plain_body(self, response: HTTPResponse) -> bool:
        text = "".join(self._plain).strip()
        if self._streamed or not text or response.length:
            return False
        return not text.startswith("{") or text.endswith("}")

    def _add_lines(self, lines: str) -> None:
        """Parse complete lines. This runs for every token, so it must be fast."""
        for line in lines.split("\n"):
            if not line.startswith("data:"):
                if self._unparsed:
                    raise HTTPException("An event of the stream is not JSON.")
                if line.strip():
                    self._add_non_data_line(line)
                continue
            data = self._unparsed + line[5:].lstrip()
            if data.startswith("{"):
                try:
                    event = _parse_json_prefix(data)[0]
                except ValueError:
                    self._unparsed = data
                else:
                    self._unparsed = ""
                    self._add_event(event)
            elif data.startswith("[DONE]"):
                self._done = True
            elif self._error_follows:
                self._add_event({"message": data})

    def _add_non_data_line(self, line: str) -> None:
        if line.startswith("event:"):
            self._error_follows = line[6:].strip() == "error"
        elif not line.startswith((":", "id:", "retry:")):
            self._plain.append(line)

    def _add_event(self, event: dict[str, Any]) -> None:
        if self._error_follows:
            self._streamed["error"] = event or "no reason given"
            self._error_follows = False
            return
        is_first = not self._streamed
        choice = first_choice(event)
        if not self._has_provider and "provider" in event:
            self._note_provider(event, choice)
        has_output = False
        for name, value in as_object(choice.get("delta", choice.get("message"))).items():
            if value and name in _OUTPUT_FIELDS:
                self._deltas[name].append(as_text(value))
                has_output = True
        if has_output:
            self._on_output()
        has_metadata = choice.get("finish_reason") or event.get("usage") or event.get("error")
        # Most events only add a token, and merging their other fields would waste time.
        if has_metadata or not has_output or is_first:
            self._streamed |= {name: value for name, value in event.items() if value}
            self._choice |= {name: value for name, value in choice.items() if value}

    def _note_provider(self, event: dict[str, Any], choice: dict[str, Any]) -> None:
        provider = as_text(event.get("provider"))
        if provider and not event.get("error") and not choice.get("error"):
            self._has_provider = True
            self._streamed["provider"] = provider
            self._on_provider(provider)

    def body(self) -> dict[str, Any]:
        """The body so far. Text that is not a JSON object is returned as its `message`."""
        body = self._streamed
        if body:
            message = {name: "".join(pieces) for name, pieces in self._deltas.items()}
            body["choices"] = [self._choice | {"message": message}]
        text = "\n".join(self._plain)
        try:
            plain = as_object(json.loads(text))
        except (ValueError, RecursionError):
            plain = {}
        return body | (plain or {"message": text})
