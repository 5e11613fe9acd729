"""`calls.jsonl`: the append-only record of a run, one JSON object a line, in ASCII."""

import json
import os
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from judge_lib.errors import InputError

JOURNAL = "calls.jsonl"
_MAX_LINE = 128_000_000  # a 16 MB reply, were every byte escaped
Record = dict[str, Any]

_NUMBER = (int, float)
_MAYBE_NUMBER = (int, float, type(None))
_SHAPES: dict[str, dict[str, type | tuple[type, ...]]] = {
    "run": {"format": int},
    "instance": {"proof": dict},
    "sent": {"key": str, "reserved": _NUMBER},
    "call": {
        **dict.fromkeys(("key", "fingerprint", "reply", "failure", "error"), str),
        **dict.fromkeys(("provider", "finish_reason", "cost_basis"), str),
        **dict.fromkeys(("score", "cost"), _MAYBE_NUMBER),
        **dict.fromkeys(("prompt_tokens", "completion_tokens", "reasoning_tokens"), _MAYBE_NUMBER),
        **dict.fromkeys(("reserved", "charged"), _NUMBER),
    },
}


def _not_a_number(_: str) -> float:
    raise ValueError


_decode = json.JSONDecoder(parse_constant=_not_a_number).decode


def _parse(line: bytes) -> Record | None:
    try:
        record: Record = _decode(line.decode())
        for name, kind in _SHAPES[record["type"]].items():
            value = record[name]
            if not isinstance(value, kind) or (
                isinstance(value, _NUMBER) and not 0 <= value < 1e18
            ):
                return None
        if record["type"] == "instance" and not isinstance(record["proof"]["id"], str):
            return None
    except (ValueError, KeyError, TypeError, RecursionError):
        return None
    return record


def read_journal(path: Path) -> Iterator[tuple[int, Record | None]]:
    """Each line's offset and record; None for a line that a crash cut short."""
    with path.open("rb") as file:
        offset = 0
        while line := file.readline(_MAX_LINE):
            if len(line) == _MAX_LINE:
                raise InputError(f"{path}: not a journal; a line is over {_MAX_LINE:,} bytes long")
            if not line.isspace():
                yield offset, _parse(line)
            offset += len(line)


class Journal:
    """The writer. It holds the folder's lock, which the system frees however the process ends."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file = path.open("a+b", buffering=0)
        self._mutex = threading.Lock()
        try:
            _lock(self._file.fileno())
        except (BlockingIOError, PermissionError):
            self._file.close()
            raise InputError(
                f"{path.parent} is in use by another command; wait for it, or use another --out"
            ) from None
        self._size = self._file.seek(0, os.SEEK_END)
        self._file.seek(max(self._size - 1, 0))
        self._torn = self._file.read(1) not in (b"", b"\n")

    def append(self, record: Record) -> int:
        """Hand the record to the system, and return its offset. It then survives `kill -9`."""
        line = json.dumps(record, separators=(",", ":")).encode() + b"\n"
        with self._mutex:
            if self._file.closed:
                raise OSError("the journal is closed")
            # A half-written line is ended first, so that nothing is ever glued to it.
            rest = memoryview(b"\n" + line if self._torn else line)
            self._torn = True
            while rest:
                written = self._file.write(rest)
                self._size, rest = self._size + written, rest[written:]
            self._torn = False
            return self._size - len(line)

    def sync(self) -> None:
        """Make what was appended survive a power cut too."""
        os.fsync(self._file.fileno())

    def close(self) -> None:
        with self._mutex:
            self._file.close()


def read_record(path: Path, offset: int) -> Record:
    with path.open("rb") as file:
        file.seek(offset)
        record: Record = json.loads(file.readline())
    return record


def _lock(descriptor: int) -> None:
    if sys.platform == "win32":
        import msvcrt

        # Windows bars readers from a locked range, so lock a byte far past the end.
        os.lseek(descriptor, 1 << 40, os.SEEK_SET)
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
