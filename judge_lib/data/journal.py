"""`calls.jsonl`: the append-only record of a run, one JSON object a line, in ASCII."""

import json
import os
import re
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from judge_lib.errors import InputError
from judge_lib.text import csv_line

JOURNAL = "calls.jsonl"
_MAX_LINE = 128_000_000  # a 16 MB reply, were every byte escaped
_READ_BUFFER = 1 << 18  # Lines are long, and the default would take a system call for every few.
_SYNC_SECONDS = 1.0  # a power cut loses at most the calls that ended in about this long
Record = dict[str, Any]

_NUMBER = (int, float)
_MAYBE_NUMBER = (int, float, type(None))
_SHAPES: dict[str, dict[str, type | tuple[type, ...]]] = {
    "run": {"format": int},
    "instance": {"proof": dict},
    "dropped": {"ids": list},
    "typed": {"id": str, "proof_hash": str, "cells": dict},
    "gradebook": {"rows": list, "edits": list},
    "sent": {"key": str, "reserved": _NUMBER},
    "receipt": {"key": str, "fingerprint": str, "generation_id": str, "reserved": _NUMBER},
    "bill": {"generation_id": str, "cost": _NUMBER},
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
_encode = json.JSONEncoder(separators=(",", ":")).encode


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


def read_journal(path: Path, only: str = "") -> Iterator[tuple[int, Record | None]]:
    """Each line's offset and record; None for a line that a crash cut short.

    With `only`, lines of any other type are skipped without being parsed.
    """
    opening = f'{{"type":"{only}"'.encode() if only else b""
    with path.open("rb", buffering=_READ_BUFFER) as file:
        offset = 0
        while line := file.readline(_MAX_LINE):
            if len(line) == _MAX_LINE:
                raise InputError(f"{path}: not a journal; a line is over {_MAX_LINE:,} bytes long")
            if line.startswith(opening) and not line.isspace():
                yield offset, _parse(line)
            offset += len(line)


def journaled_proofs(folder: Path) -> Iterator[Record]:
    """Every version of every proof in a folder's journal, oldest first, if it has a journal."""
    if not (folder / JOURNAL).is_file():
        return
    for _, record in read_journal(folder / JOURNAL, only="instance"):
        if record:
            yield record["proof"]


def upgraded_call(call: Record) -> Record:
    """A `call` record as the current release would have written it.

    Format 1 had no price probes and stored no token limit. Earlier releases also stored a dropped
    connection as a time-out, and took two kinds of free failure for billed: an error in the stream,
    and a connection that broke before anything had arrived.
    """
    if "probe" not in call:
        call = {"probe": False, "token_limit": 0} | call
    if call["cost_basis"] != "unknown":
        return call
    if call["failure"] != "timeout":
        is_stream_error = re.match(r"\d{3}: ", call["error"])
        return call | {"cost_basis": ""} if is_stream_error else call
    if not call["error"].startswith("the connection broke"):
        return call
    got_response = any(call.get(name) for name in ("reply", "reasoning", "generation_id", "model"))
    return call | {"failure": "dropped", "cost_basis": "unknown" if got_response else ""}


def files_are_stale(folder: Path) -> bool:
    """Whether a run folder's journal has grown since its other files were written."""
    journal = folder / JOURNAL
    if not journal.is_file():
        return False
    if (reflected := bytes_in_files(folder)) is not None:
        return reflected < journal.stat().st_size
    is_older = journal.stat().st_mtime < (folder / "run.json").stat().st_mtime - 1
    return not is_older and not _has_row_for_last_call(folder)


def bytes_in_files(folder: Path) -> int | None:
    """How much of the journal the folder's other files reflect; format 1 does not say."""
    try:
        return int(json.loads((folder / "run.json").read_bytes())["journal_bytes"])
    except FileNotFoundError:
        return 0
    except (KeyError, TypeError, ValueError):
        return None


def _has_row_for_last_call(folder: Path) -> bool:
    with (folder / JOURNAL).open("rb") as file:
        last_lines = deque((line for line in file if line.startswith(b'{"type":"call"')), 2)
    calls = [call for call in map(_parse, last_lines) if call and call["run"] != "rating"]
    if not calls or not (folder / "runs").is_dir():
        return True
    row = csv_line((calls[-1]["id"], calls[-1]["judge"])).rstrip().encode()
    files = (folder / "runs").glob(f"*_{calls[-1]['run']}.csv")
    return any(b"\n" + row + b"," in file.read_bytes() for file in files)


class Journal:
    """Reads single records, and after `open` appends them. Safe to use from many threads."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._writer: BinaryIO | None = None
        self._reader: BinaryIO | None = None
        self._mutex = threading.Lock()
        self._size = 0
        self._torn = False  # The file ends in a half-written line.
        self._synced = time.monotonic()

    def open(self) -> None:
        """Take the folder's lock, which the system frees however the process ends."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        file = self.path.open("a+b", buffering=0)
        try:
            _lock(file.fileno())
        except (BlockingIOError, PermissionError):
            file.close()
            raise InputError(
                f"{self.path.parent} is in use by another command; wait for it, or use another "
                "--out"
            ) from None
        self._writer = file
        self._size = file.seek(0, os.SEEK_END)
        file.seek(max(self._size - 1, 0))
        self._torn = file.read(1) not in (b"", b"\n")

    @property
    def is_open(self) -> bool:
        """Whether it holds the lock, and takes records."""
        return self._writer is not None

    @property
    def size(self) -> int:
        """The file's length in bytes."""
        return self.path.stat().st_size if self.path.exists() else 0

    def append(self, record: Record) -> int:
        """Hand the record to the system, and return its offset. It then survives `kill -9`."""
        line = _encode(record).encode() + b"\n"
        with self._mutex:
            if not self._writer:
                raise OSError("the journal is closed")
            # A half-written line is ended first, so that nothing is ever glued to it.
            rest = memoryview(b"\n" + line if self._torn else line)
            self._torn = True
            while rest:
                written = self._writer.write(rest)
                self._size += written
                rest = rest[written:]
            self._torn = False
            if time.monotonic() - self._synced > _SYNC_SECONDS:
                os.fsync(self._writer.fileno())
                self._synced = time.monotonic()
            return self._size - len(line)

    def read(self, offset: int) -> Record:
        """The record that `append` or `read_journal` placed at that offset."""
        with self._mutex:
            self._reader = self._reader or self.path.open("rb")
            self._reader.seek(offset)
            line = self._reader.readline()
        record: Record = _decode(line.decode())
        return record

    def close(self) -> None:
        """Flush the file to disk, and release the lock."""
        with self._mutex:
            if self._writer:
                os.fsync(self._writer.fileno())
                _lock(self._writer.fileno(), release=True)  # a forked child would keep it
            for file in filter(None, (self._writer, self._reader)):
                file.close()
            self._writer = self._reader = None


def _lock(descriptor: int, release: bool = False) -> None:
    if sys.platform == "win32":
        import msvcrt

        # Windows bars readers from a locked range, so lock a byte far past the end.
        os.lseek(descriptor, 1 << 40, os.SEEK_SET)
        msvcrt.locking(descriptor, msvcrt.LK_UNLCK if release else msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_UN if release else fcntl.LOCK_EX | fcntl.LOCK_NB)
