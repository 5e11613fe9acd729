"""HTTP with urllib: one deadline, a size limit, no redirects and no proxy for loopback."""

import encodings.idna  # noqa: F401 (Sockets import it late, when no file may be left to open.)
import io
import math
import ssl
import time
import urllib.request
from collections.abc import Callable
from functools import cache
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from typing import Any
from urllib.parse import urlsplit

from judge_lib import __version__
from judge_lib.client.model import is_loopback

MAX_BODY = 16 << 20
CERTIFICATE_HINT = "On macOS, run Python's 'Install Certificates.command'"


class Deadline:
    """The time by which a request must have ended.

    `queued_until` returns the last moment at which the request may have been waiting in the
    server's queue. Time spent there does not count.
    """

    def __init__(self, seconds: float, queued_until: Callable[[], float] = lambda: 0.0) -> None:
        self._seconds = seconds
        self._queued_until = queued_until
        self.renew()

    def renew(self) -> None:
        """Restart the countdown."""
        self._start = time.monotonic()

    def left(self) -> float:
        """The seconds that remain. If none do, it raises TimeoutError."""
        start = max(self._start, self._queued_until())
        seconds = start + self._seconds - time.monotonic()
        if seconds <= 0:
            raise TimeoutError
        return seconds


class _DeadlineReader(io.RawIOBase):
    """Reads a socket under a deadline, since a socket's own time-out restarts with every byte."""

    def __init__(self, sock: Any, deadline: Deadline) -> None:
        self._sock, self._deadline = sock, deadline
        self._file = sock.makefile("rb", buffering=0)  # It holds the socket open until dropped.

    def makefile(self, mode: str) -> "io.BufferedReader[Any]":
        return io.BufferedReader(self, 1 << 16)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while True:
            left = self._deadline.left()
            # Setting a time-out is a system call, and this runs for every token.
            if not math.isclose(left, self._sock.gettimeout(), rel_tol=0.01):
                self._sock.settimeout(left)
            try:
                return int(self._sock.recv_into(buffer))
            except TimeoutError as error:
                if error.errno:  # The OS has given up on the connection.
                    raise
                # The deadline may have moved while we waited, so check it again.

    def close(self) -> None:
        self._file.close()
        super().close()


@cache
def _tls_context() -> ssl.SSLContext:
    return ssl.create_default_context()  # Loading the certificates costs more than a whole call.


class _Handler(urllib.request.AbstractHTTPHandler):
    """Opens a request whose `timeout` is a `Deadline`, which covers the headers too."""

    def http_open(self, request: Any) -> HTTPResponse:
        deadline = request.timeout

        def respond(sock: Any, **options: Any) -> HTTPResponse:
            reader: Any = _DeadlineReader(sock, deadline)
            return HTTPResponse(reader, **options)

        def connect(host: str, **_: Any) -> Any:
            connection: Any
            if request.type == "https":
                connection = HTTPSConnection(host, timeout=deadline.left(), context=_tls_context())
            else:
                connection = HTTPConnection(host, timeout=deadline.left())
            connection.response_class = respond
            return connection

        return self.do_open(connect, request)

    https_open = http_open


class Transport:
    """Requests to one URL, from any number of threads."""

    def __init__(self, url: str, key: str = "") -> None:
        self._url = url
        self._headers = {"User-Agent": f"judge_lib/{__version__}"}
        self._headers["Content-Type"] = "application/json"
        if key:
            self._headers["Authorization"] = f"Bearer {key}"
        # Without urllib's error processor every status is returned, and no redirect is followed.
        self._opener = urllib.request.OpenerDirector()
        self._opener.add_handler(urllib.request.UnknownHandler())
        self._opener.add_handler(_Handler())
        if not is_loopback(urlsplit(url).hostname or ""):
            self._opener.add_handler(urllib.request.ProxyHandler())
        if url.startswith("https:"):
            _tls_context()  # The workers would otherwise each load the certificates.

    def open(self, data: bytes | None, deadline: Any) -> Any:
        """POST `data`, or GET, within a `Deadline`. It raises OSError or HTTPException."""
        request = urllib.request.Request(self._url, data, self._headers)
        return self._opener.open(request, timeout=deadline)

    def get(self, seconds: float) -> tuple[int, bytes]:
        """GET the URL within so many seconds, and return the status and the whole body."""
        with self.open(None, Deadline(seconds)) as response:
            body = response.read(MAX_BODY)
            if response.length or len(body) == MAX_BODY:
                raise HTTPException("it ends early, or is too large")
            return response.status, body
