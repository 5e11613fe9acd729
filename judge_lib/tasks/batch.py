"""Exports questions as files in OpenAI's batch format, and imports the files of results."""

import json
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from judge_lib.client.model import Model
from judge_lib.client.reply import parse_reply
from judge_lib.errors import InputError, row_error
from judge_lib.files import open_text, write_text
from judge_lib.run.attempt import Attempt
from judge_lib.run.ledger import Ledger
from judge_lib.run.question import Question
from judge_lib.text import digest, file_name

# OpenAI takes 50,000 requests and 200 MB in a file, and Groq's own client only 100 MB.
MAX_REQUESTS, MAX_BYTES = 50_000, 100_000_000
# What became of a line of results.
ANSWERED, FAILED, REPEATED, UNKNOWN, BROKEN = "answered", "failed", "repeated", "unknown", "broken"


def for_batch_files(model: Model) -> Model:
    """The model without OpenRouter's own request fields, which no batch service takes."""
    return replace(model, api="openai", provider="")


def export_requests(questions: Iterable[Question], folder: Path, run: str) -> dict[Path, int]:
    """Write a file of requests for each model, and return how many each file has.

    The files that were exported before for the same `run` are removed, so none is sent twice.
    """
    run_hash = digest(run)[:6]
    for old in folder.glob(f"*_{run_hash}_*.jsonl"):
        with old.open("rb") as file:
            holds_requests = b'"method": "POST"' in file.read(100)
        if holds_requests:
            old.unlink()
    bodies: dict[str, dict[str, Any]] = {}
    by_model: dict[str, list[Question]] = {}
    for question in questions:
        member = question.member
        if member.fingerprint not in bodies:
            bodies[member.fingerprint] = for_batch_files(member.model).redacted_request()
        by_model.setdefault(str(bodies[member.fingerprint].get("model")), []).append(question)
    written: dict[Path, int] = {}
    for model, own in by_model.items():
        lines = (_request_line(question, bodies[question.member.fingerprint]) for question in own)
        written |= _write_parts(lines, folder / f"{file_name(model)}_{run_hash}")
    return written


def _request_line(question: Question, body: Mapping[str, Any]) -> str:
    messages = [{"role": "user", "content": question.prompt()}]
    request = {"custom_id": question.key, "method": "POST", "url": "/v1/chat/completions"}
    return json.dumps({**request, "body": {**body, "messages": messages}}) + "\n"


def _write_parts(lines: Iterator[str], stem: Path) -> Counter[Path]:
    written: Counter[Path] = Counter()
    line = next(lines, "")

    def part(path: Path) -> Iterator[str]:
        nonlocal line
        size = 0
        while line and written[path] < MAX_REQUESTS:
            size += len(line)
            if written[path] and size > MAX_BYTES:  # A line that is larger gets a file to itself.
                return
            yield line
            written[path] += 1
            line = next(lines, "")

    while line:
        path = stem.with_name(f"{stem.name}_{len(written) + 1}.jsonl")
        write_text(path, part(path))
    return written


def import_results(
    files: Sequence[Path], questions: Callable[[], Iterable[Question]], ledger: Ledger
) -> Counter[str]:
    """Record each result under the question whose key is its `custom_id`, and count the outcomes.

    `questions` lists all that can be asked so far. Answers can add to them, as critiques add
    ratings, so the files are read again for as long as that matches more lines.
    """
    tally: Counter[str] = Counter()
    taken: set[int] = set()
    while True:
        by_key = {question.key: question for question in questions()}
        taken_before = len(taken)
        tally[UNKNOWN] = tally[BROKEN] = 0
        for number, result in enumerate(chain.from_iterable(map(read_results, files))):
            if result is None:
                tally[BROKEN] += 1
            elif result["custom_id"] not in by_key:
                tally[UNKNOWN] += 1
            elif number not in taken:
                taken.add(number)
                tally[_import_line(result, by_key[result["custom_id"]], ledger)] += 1
        if not tally[UNKNOWN] or len(taken) == taken_before:
            return tally


def read_results(path: Path) -> Iterator[dict[str, Any] | None]:
    """Each line of a result or error file; None for one that a broken download truncated."""
    with open_text(path) as file:
        for row, line in enumerate(file.buffer, 1):
            if line.isspace():
                continue
            try:
                result = json.loads(line)
            except (ValueError, RecursionError):
                if row == 1 and not line.startswith(b'{"'):
                    raise InputError(f"{path}: not a JSON Lines file of batch results") from None
                yield None
                continue
            if not isinstance(result, dict) or not isinstance(result.get("custom_id"), str):
                raise row_error(path, row, "not a batch result, since it has no custom_id")
            if "response" not in result and "error" not in result:
                raise row_error(path, row, "this is a request; give the file of its results")
            yield result


def _import_line(result: dict[str, Any], question: Question, ledger: Ledger) -> str:
    line = digest(json.dumps(result, sort_keys=True))
    if line in ledger.batch_lines or ledger.is_answered(question):
        return REPEATED
    response = result["response"] if isinstance(result.get("response"), dict) else {}
    status, body = response.get("status_code"), response.get("body")
    if result.get("error") or not isinstance(body, dict):
        body = {"error": result.get("error") or "the result has no body"}
    if not isinstance(status, int):
        status = 200
    reply = parse_reply(status, body, question.member.model.token_limit)
    attempt = Attempt.of(question, reply, batch_line=line)
    ledger.record(question, attempt, time.time())
    return FAILED if attempt.failure else ANSWERED
