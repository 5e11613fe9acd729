"""HTTP with urllib: no redirects, no proxy for loopback, one deadline and a size limit."""

import ssl
import time
import urllib.request
from functools import cache
from http.client import HTTPResponse, IncompleteRead
from typing import NamedTuple
from urllib.parse import urlsplit

from judge_lib import __version__
from judge_lib.client.judge import is_loopback

MAX_REPLY = 16 * 1024 * 1024
CERTIFICATE_HINT = "On macOS, run Python's 'Install Certificates.command'"


class TooLarge(Exception):
    pass


class Response(NamedTuple):
    status: int
    retry_after: str | None
    body: bytes


@cache
def _tls() -> ssl.SSLContext:
    return ssl.create_default_context()  # loading the certificates costs more than a whole call


class Transport:
    """Fetches one address, from any number of threads."""

    def __init__(self, url: str, key: str = "") -> None:
        self._url, self._key = url, key
        # Without urllib's error processor every status is returned, and no redirect is followed.
        self._opener = urllib.request.OpenerDirector()
        self._opener.add_handler(urllib.request.UnknownHandler())
        self._opener.add_handler(urllib.request.HTTPHandler())
        local = is_loopback(urlsplit(url).hostname or "")
        if not local:
            self._opener.add_handler(urllib.request.ProxyHandler())
        if not local or url.startswith("https:"):
            self._opener.add_handler(urllib.request.HTTPSHandler(context=_tls()))

    def fetch(self, data: bytes | None, timeout: float) -> Response:
        """POST `data`, or GET. Raises OSError, HTTPException or TooLarge."""
        request = urllib.request.Request(
            self._url, data, {"User-Agent": f"judge_lib/{__version__}"}
        )
        if data:
            request.add_header("Content-Type", "application/json")
        if self._key:
            request.add_unredirected_header("Authorization", f"Bearer {self._key}")
        deadline = time.monotonic() + timeout
        with self._opener.open(request, timeout=timeout) as response:
            body = _read(response, deadline)
            return Response(response.status, response.headers["Retry-After"], body)


def _read(response: HTTPResponse, deadline: float) -> bytes:
    """urllib's time-out starts again with every byte, and slow servers send blank lines."""
    body = bytearray()
    while not response.isclosed():
        if (left := deadline - time.monotonic()) <= 0:
            raise TimeoutError
        response.fp.raw._sock.settimeout(left)  # type: ignore[attr-defined]
        if not (chunk := response.read1(1 << 16)):
            break
        body += chunk
        if len(body) + (response.length or 0) > MAX_REPLY:
            raise TooLarge
    if response.length:
        raise IncompleteRead(b"", response.length)
    return bytes(body)
