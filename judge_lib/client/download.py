"""Public files: fetched once from a pinned commit, verified, and kept in the cache."""

import hashlib
import os
import sys
from collections.abc import Mapping
from http.client import HTTPException
from pathlib import Path
from typing import NamedTuple

from judge_lib.client.transport import CERTIFICATE_HINT, Transport
from judge_lib.errors import InputError
from judge_lib.files import write_bytes

_TIMEOUT = 300


class PinnedSource(NamedTuple):
    """Files at a fixed commit of a public repository."""

    folder: str
    base_url: str
    files: Mapping[str, str]  # each path's Git blob hash, or "" if that is unknown
    alternative: str  # what the user can do without the download


GRADINGBENCH = PinnedSource(
    "gradingbench",
    "https://raw.githubusercontent.com/google-deepmind/superhuman/"
    "a02069ef66dbae4c5b0713ba0dc144a35375558f/imobench/",
    {"gradingbench.csv": "716ca964355808928cac6f8370370529550dbdd8"},
    "give a copy with --input",
)
USAMO_2025 = PinnedSource(
    "usamo-2025",
    "https://raw.githubusercontent.com/eth-sri/matharena/"
    "96440b20d0b90bb504edb7ee43c0e1e46567569f/data/usamo/usamo_2025/",
    {
        "grading_scheme.json": "ff1da1b8d4a04104150e356826c538c8e0539abf",
        "problems/1.tex": "8ae7d73397fffd26af83d0c86670ffae3d31b589",
        "problems/2.tex": "920615793cc8ecefc608ec37f58ab55ceafceeb5",
        "problems/3.tex": "7997719437da9c35dcaed648f5db538a2fe3fbe4",
        "problems/4.tex": "39282440a909c2538ec42f7bf43709470342abf9",
        "problems/5.tex": "c70e035605df1ff8ef1aa0c8511df0c18ddbc5fe",
        "problems/6.tex": "88021f3dcd1712fbf8d50ddba92ea18d0dfb3946",
        "solutions/1.tex": "bfc13f677a01c72beb2f5fac711c90655d95bfc0",
        "solutions/2.tex": "d2e380a66730b369f8bbacb59261c32b8fd075b5",
        "solutions/3.tex": "b6843a80ea565eaa525d44c4844812642ad1584e",
        "solutions/4.tex": "9b85d95458804565e72087983b2d237b04592dc0",
        "solutions/5.tex": "fa52dbb55dc3d5ca6815e86828e6ed5782518b33",
        "solutions/6.tex": "22dcc0b0656a6bd125518714c41188446b42fd13",
    },
    "give a copy with --problems",
)
PAPER_PROMPT = PinnedSource(
    "paper-prompt",
    "https://raw.githubusercontent.com/BGray-wrl/agentic-math-solver/"
    "0008e1f2434814031d26fc491f73c26b8c6fd2bd/consensus-judge-experiment/supplement/prompt/",
    {"judge_gt.md": ""},
    "grade with our own wording by giving --prompt default",
)


def cache_folder() -> Path:
    """Where downloads are kept."""
    default = {"darwin": "Library/Caches", "win32": "AppData/Local"}.get(sys.platform, ".cache")
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / default) / "judge_lib"


def git_hash(content: bytes) -> str:
    """The hash under which Git stores a file."""
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def _is_expected(content: bytes, expected: str) -> bool:
    """Whether the content has the expected hash.

    The paper's prompt has no known hash, so it is checked for its three slots and four score tags.
    """
    if expected:
        return git_hash(content) == expected
    slots = (b"{problem}", b"{ground_truth}", b"{candidate}")
    tags = (b"<points>%d out of 7</points>" % score for score in (0, 1, 6, 7))
    has_each_slot_once = all(content.count(slot) == 1 for slot in slots)
    return has_each_slot_once and all(tag in content for tag in tags)


def _is_file_cached(source: PinnedSource, name: str) -> bool:
    path = cache_folder() / source.folder / name
    return path.is_file() and _is_expected(path.read_bytes(), source.files[name])


def is_cached(source: PinnedSource) -> bool:
    """Whether `fetch` would need no network."""
    return all(_is_file_cached(source, name) for name in source.files)


def fetch(source: PinnedSource) -> Path:
    """The folder that holds the source's files, each of them verified."""
    folder = cache_folder() / source.folder
    for name, expected in source.files.items():
        if _is_file_cached(source, name):
            continue
        path, url = folder / name, source.base_url + name
        try:
            content = _download(url, expected)
        except ValueError as error:
            raise InputError(
                f"cannot download {url} ({error}). Check the network, or save it yourself as "
                f"{path}, or {source.alternative}"
            ) from None
        write_bytes(path, [content])
    return folder


def _download(url: str, expected: str) -> bytes:
    """The pinned content. Raises ValueError, with the cause, if it cannot be had."""
    try:
        status, content = Transport(url).get(_TIMEOUT)
    except (OSError, HTTPException) as error:
        cause = str(getattr(error, "reason", error)) or type(error).__name__
        if "CERTIFICATE" in cause:
            cause += f". {CERTIFICATE_HINT}"
        raise ValueError(cause) from None
    if status != 200:
        raise ValueError(f"status {status}")
    if not _is_expected(content, expected):
        raise ValueError("its content is not the pinned one")
    return content
