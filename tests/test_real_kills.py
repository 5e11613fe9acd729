"""Real proofs on real llama.cpp, Ollama and LiteLLM, while the run or its server is killed.

`JUDGE_LIB_SERVERS` names the folder in which `.ci/run` has installed them. The tiny model is made
to give every proof a 7, so any 0 is wrong. All other settings are the defaults.
"""

import json
import os
import signal
import socket
import subprocess
import time
import unittest
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from judge_lib import Grader, GradingError, Judge
from judge_lib.client.transport import Transport
from tests.support import Case, read_csv, shared, spawn

SERVERS = os.environ.get("JUDGE_LIB_SERVERS")
SEVEN = "<points>7 out of 7</points>"
PROOFS = 4


def wait_until(is_true, seconds=600):
    deadline = time.monotonic() + seconds
    while not is_true():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)


class ServerProcess:
    """One of the servers, on a port that it keeps when it is started again."""

    def __init__(self, script, ready_at, *words):
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}/v1"
        self._ready_at = f"http://127.0.0.1:{port}{ready_at}"
        self._command = ["bash", shared(f"local-llm/{script}.sh"), SERVERS, str(port), *words]

    def start(self):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        env = {**os.environ, "THREADS": "2"}
        self._process = subprocess.Popen(self._command, env=env, start_new_session=True, **quiet)
        wait_until(self._is_ready)

    def _is_ready(self):
        with suppress(OSError):
            return Transport(self._ready_at).get(5)[0] == 200
        return False

    def kill(self):
        os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()


def answers(folder):
    """How often each proof has been answered."""
    path = Path(folder, "calls.jsonl")
    lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
    calls = [record for record in map(json.loads, lines) if record["type"] == "call"]
    return Counter(call["id"] for call in calls if not call["failure"] and "control" not in call)


@unittest.skipUnless(SERVERS, "JUDGE_LIB_SERVERS is not set")
class Kills(Case):
    skips_waits = False

    def setUp(self):
        super().setUp()
        rows = read_csv(shared("data/gradingbench/part1.csv"))
        rows.sort(key=lambda row: len(row["Problem"] + row["Solution"] + row["Response"]))
        self.rows = rows[:PROOFS]

    def started(self, *args):
        program = ServerProcess(*args)
        program.start()
        self.addCleanup(program.kill)
        return program

    def llama_cpp(self):
        return self.started("serve", "/health", "--grammar", f'root ::= "{SEVEN}"')

    def kill_the_run(self, url, extra_body=None):
        words = ["call", "--model", "smol", "--base-url", url, "--out", "run"]
        words += ["--input", self.write("real.jsonl", self.rows)]
        words += ["--extra-body", json.dumps(extra_body)] if extra_body else []
        with spawn(*words) as process:
            wait_until(lambda: answers("run") or process.poll() is not None)
            process.kill()
        self.assertTrue(0 < len(answers("run")) < PROOFS)
        with spawn(*words) as process:
            _, errors = process.communicate(timeout=900)
        self.assertEqual(list(self.decisions().values()), ["pass"] * PROOFS, errors)
        self.assertEqual(list(answers("run").values()), [1] * PROOFS)

    def kill_the_server(self, url, victim, out="rewards", extra_body=None):
        columns = {"Problem": "prompts", "Response": "completions", "Solution": "reference"}
        given = {name: [row[column] for row in self.rows] for column, name in columns.items()}
        judge = Judge("smol", base_url=url, extra_body=extra_body or {})
        with Grader(judge, out=out) as grader, ThreadPoolExecutor(1) as pool:
            rewards = pool.submit(grader.reward, **given)
            wait_until(lambda: answers(out) or rewards.done())
            victim.kill()
            self.assertTrue(0 < len(answers(out)) < PROOFS)
            victim.start()
            with suppress(GradingError):  # The server may take longer to return than a run waits.
                self.assertEqual(rewards.result(), [1] * PROOFS)
            self.assertEqual(grader.reward(**given), [1] * PROOFS)
        self.assertEqual(list(answers(out).values()), [1] * PROOFS)

    def test_llama_cpp(self):
        os.environ["JUDGE_API_KEY"] = "test-key"
        server = self.llama_cpp()
        self.kill_the_run(server.url)
        self.kill_the_server(server.url, server)

    def test_ollama(self):
        server = self.started("ollama", "/v1/models/smol", f"{SERVERS}/q8.gguf")
        schema = {"name": "score", "schema": {"enum": [SEVEN]}}
        always_seven = {"response_format": {"type": "json_schema", "json_schema": schema}}
        self.kill_the_run(server.url, always_seven)
        self.kill_the_server(server.url, server, extra_body=always_seven)

    @unittest.skipUnless(os.environ.get("JUDGE_LIB_LITELLM"), "JUDGE_LIB_LITELLM is not set")
    def test_litellm_and_the_server_behind_it(self):
        os.environ["JUDGE_API_KEY"] = "sk-loopback-test-key"
        upstream = self.llama_cpp()
        proxy = self.started("litellm", "/health/liveliness", upstream.url)
        self.kill_the_run(proxy.url)
        self.kill_the_server(proxy.url, proxy, "proxy")
        self.kill_the_server(proxy.url, upstream, "upstream")
