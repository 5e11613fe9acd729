"""A scripted chat server on loopback, a clock that never sleeps, and a way to run commands."""

import contextlib
import csv
import io
import json
import logging
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
import unittest
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from judge_lib.__main__ import main
from judge_lib.run import clock

ROOT = Path(__file__).resolve().parent.parent
SCORES = ROOT / "scores"
# vLLM with several models: it is free on loopback, and these tests may request any name from it.
LOCAL_ENGINE = {"/v1/models": {"data": [{"id": name, "owned_by": "vllm"} for name in ("x", "y")]}}
_DISCOVERY_PATH = re.compile(r"/(models|endpoints|props|server_info|info|api/tags|api/ps)$")


def shared(name):
    """A file that the repository may not hold; `.ci/run` says where they are."""
    if not os.environ.get("JUDGE_LIB_SHARED"):
        raise unittest.SkipTest("JUDGE_LIB_SHARED is not set")
    return Path(os.environ["JUDGE_LIB_SHARED"]) / name


def completion(content, finish="stop", **usage):
    message = {"role": "assistant", "content": content}
    choices = [{"message": message, "finish_reason": finish}]
    return {"provider": "Host", "choices": choices, "usage": usage}


def scored(score, **usage):
    return completion(f"<points>{score} out of 7</points> Because.", **usage)


def error(status, message="no", headers=None, **fields):
    return status, {"error": {"code": status, "message": message, **fields}}, headers or {}


def proof(name, **more):
    return {"id": name, "problem": "P", "reference": "R", "candidate": f"[[{name}]]", **more}


class Request(NamedTuple):
    body: dict
    headers: dict
    path: str

    @property
    def prompt(self):
        return self.body["messages"][0]["content"]

    @property
    def model(self):
        return self.body["model"]

    @property
    def is_health_check(self):
        return "(Request " in self.prompt

    @property
    def name(self):
        """The name that `proof` put in the candidate."""
        return self.prompt.partition("[[")[2].partition("]]")[0]


class Server(ThreadingHTTPServer):
    """`script(request)` returns a body, (status, body, headers), or a function of the handler.

    `about` has its responses to discovery requests, by path. Those requests are recorded in
    `discovery_paths`, and all others in `requests`.
    """

    request_queue_size = 1024

    def __init__(self, script, tls=None, about=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        self.requests = []
        self.discovery_responses = LOCAL_ENGINE if about is None else about
        self.discovery_paths = []
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}/v1"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def handle_error(self, *args):
        if not isinstance(sys.exc_info()[1], ConnectionError):  # clients hang up on purpose
            super().handle_error(*args)

    def close(self):
        self.shutdown()
        self.server_close()

    def names(self):
        """The names of the proofs that it was asked to grade, without health checks."""
        return sorted(request.name for request in self.requests if not request.is_health_check)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(json.loads(sent or "{}"), dict(self.headers), self.path)
        if self.command == "GET" and _DISCOVERY_PATH.search(self.path):
            self.server.discovery_paths.append(self.path)
            answer = self.server.discovery_responses.get(self.path, error(404))
        else:
            self.server.requests.append(request)
            answer = self.server.script(request)
        if callable(answer):
            return answer(self)
        status, body, headers = answer if isinstance(answer, tuple) else (200, answer, {})
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST

    def log_message(self, *args):
        pass


class CommandResult(NamedTuple):
    status: int
    out: str
    err: str


def run(*words):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = main(list(map(str, words)))
    return CommandResult(status, out.getvalue(), err.getvalue())


def spawn(*words, env=None, **options):
    """The command in a process of its own."""
    env = {**os.environ, "PYTHONPATH": str(ROOT), **(env or {})}
    command = [sys.executable, "-m", "judge_lib", *map(str, words)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, env=env, **pipes | options)


def all_text_in(folder):
    return "".join(path.read_text() for path in Path(folder).rglob("*") if path.is_file())


def read_csv(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def read_lines(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


class _CurrentStderr(logging.Handler):
    """A command's warnings are caught with the rest of its output, and a Grader's are dropped."""

    def emit(self, record):
        if record.levelno >= logging.WARNING and isinstance(sys.stderr, io.StringIO):
            print(record.getMessage(), file=sys.stderr)


class Case(unittest.TestCase):
    """Runs in an empty folder, with no key and no cache; waits are recorded in `slept`."""

    skips_waits = True

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(folder.name)
        self.patch(mock.patch.dict(os.environ, XDG_CACHE_HOME=os.path.abspath("cache")))
        for name in ("OPENROUTER_API_KEY", "JUDGE_API_KEY"):
            os.environ.pop(name, None)
        self.slept = []

        later = clock.later

        def skip(seconds, action):
            self.slept.append(seconds)
            later(0, action)

        if self.skips_waits:
            self.patch(mock.patch.object(clock, "later", skip))
        self.patch(mock.patch.object(clock, "now", lambda: time.monotonic() + sum(self.slept)))
        self.patch(mock.patch.object(logging, "lastResort", _CurrentStderr()))

    def patch(self, patcher):
        patcher.start()
        self.addCleanup(patcher.stop)

    def serve(self, script=lambda request: scored(7), about=None):
        self.server = Server(script, about=about)
        self.addCleanup(self.server.close)
        return self.server

    def write(self, name, content):
        """Text, bytes, or a list of records for JSON Lines."""
        if isinstance(content, list):
            content = "".join(json.dumps(record) + "\n" for record in content)
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def proofs(self, *names, **more):
        return self.write("proofs.jsonl", [proof(str(name), **more) for name in names])

    def call_args(self, *words, out="run"):
        model = () if {"--model", "--panel"} & set(words) else ("--model", "m")
        usual = {"--input": "proofs.jsonl", "--base-url": self.server.url, "--out": out}
        where = [word for pair in usual.items() if pair[0] not in words for word in pair]
        return ("call", *model, *where, *words)

    def call(self, *words, out="run"):
        return run(*self.call_args(*words, out=out))

    def decisions(self, folder="run"):
        return {row["grading_id"]: row["decision"] for row in read_csv(f"{folder}/decisions.csv")}

    def calls(self, folder="run"):
        return [row for path in sorted(Path(folder).glob("runs/*.csv")) for row in read_csv(path)]

    def report(self, *words):
        ran = run("report", *words, "--json")
        self.assertEqual(ran.status, 0, ran.err)
        return json.loads(ran.out)

    def assertRejected(self, ran, *parts):
        self.assertEqual((ran.status, ran.err.count("\n")), (2, 1), ran)
        for part in parts:
            self.assertIn(part, ran.err)
