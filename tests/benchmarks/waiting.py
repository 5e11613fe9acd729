"""How long a user waits for 1,000 proofs, as a multiple of the slowest proof's own calls.

A server on loopback replays the paper's recorded scores, lengths and costs, streaming each reply
thousands of times faster than a model writes. Every command has its defaults, and the $5 budget.

    python -m tests.benchmarks.waiting [--released CHECKOUT] [--inspect PYTHON]

`CHECKOUT` holds another version of judge_lib, and `PYTHON` has Inspect AI.
"""

import argparse
import asyncio
import csv
import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from tests.benchmarks.harness import ROOT, write_lines

SECONDS_A_TOKEN = 0.0005
RUNS = {
    "gpt-oss": "gpt-oss-120b_xhigh_orig",
    "deepseek": "deepseek-v4-flash_default_orig",
    "gemma": "gemma-4-31b_high_orig",
}
GRADER = """
import json, sys
from judge_lib import Grader, Judge, Panel
server = {"base_url": sys.argv[1], "api": "openrouter"}
panel = Panel.preset("all-three-pass", **server)
judge = Judge("gpt-oss-120b", **server) if sys.argv[2:] else panel
results = Grader(judge).grade_batch(map(json.loads, open("proofs.jsonl")))
assert all(result.decision != "undecided" for result in results)
"""
INSPECT = """
import json, sys
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
samples = [Sample(json.loads(line)["candidate"]) for line in open("proofs.jsonl")]
model = "openai-api/judge/gpt-oss-120b"
[log] = eval(Task(samples), model=model, model_base_url=sys.argv[1], display="none")
assert log.status == "success"
"""


def recorded():
    """Each judge's calls, by the proof's id."""
    calls = {}
    for family, name in RUNS.items():
        with open(ROOT / f"scores/runs/{name}.csv", newline="") as file:
            calls[family] = {row["grading_id"]: row for row in csv.DictReader(file)}
    return calls


def number(row, column):
    return float(row[column] or 0)


def slowest_proof(calls, families):
    """The seconds of the longest chain of calls that a proof needs."""

    def tokens(name):
        total = 0
        for family in families:
            total += number(calls[family][name], "completion_tokens")
            if int(calls[family][name]["score"]) < 6:
                break
        return total

    return max(map(tokens, calls["gpt-oss"])) * SECONDS_A_TOKEN


class Replay:
    """It notes when the first call came and the last one ended, which leaves out start-up."""

    def __init__(self, calls):
        self.calls = calls
        self.reset()
        loop = asyncio.new_event_loop()
        server = asyncio.start_server(self.handle, "127.0.0.1", 0, backlog=1024)
        port = loop.run_until_complete(server).sockets[0].getsockname()[1]
        self.url = f"http://127.0.0.1:{port}/v1"
        threading.Thread(target=loop.run_forever, daemon=True).start()

    def reset(self):
        self.first = self.last = None
        self.under_way = self.most_at_once = self.bill = 0

    async def handle(self, reader, writer):
        head = (await reader.readuntil(b"\r\n\r\n")).lower()
        if head.startswith(b"post"):
            length = int(head.split(b"content-length:")[1].split()[0])
            await self.complete(json.loads(await reader.readexactly(length)), writer)
        else:
            writer.write(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n")
        await writer.drain()
        writer.close()

    async def complete(self, request, writer):
        self.first = self.first or time.monotonic()
        self.under_way += 1
        self.most_at_once = max(self.most_at_once, self.under_way)
        family = next(family for family in RUNS if family in request["model"])
        row = self.calls[family][re.search(r"GB-\d+", str(request["messages"]))[0]]
        usage = {name: int(number(row, name)) for name in ("prompt_tokens", "completion_tokens")}
        usage |= {"total_tokens": sum(usage.values()), "cost": number(row, "cost_usd")}
        message = {"role": "assistant", "content": f"<points>{row['score']} out of 7</points>"}
        body = {"id": "1", "created": 1, "model": request["model"], "usage": usage}
        kind = "text/event-stream" if request.get("stream") else "application/json"
        writer.write(
            f"HTTP/1.1 200 OK\r\nContent-Type: {kind}\r\nConnection: close\r\n\r\n".encode()
        )
        if request.get("stream"):
            writer.write(b'data: {"choices": [{"index": 0, "delta": {"reasoning": "So"}}]}\n\n')
        await asyncio.sleep(usage["completion_tokens"] * SECONDS_A_TOKEN)
        choice = {"index": 0, "finish_reason": "stop"}
        if request.get("stream"):
            event = json.dumps(body | {"choices": [choice | {"delta": message}]})
            writer.write(f"data: {event}\n\ndata: [DONE]\n\n".encode())
        else:
            writer.write(json.dumps(body | {"choices": [choice | {"message": message}]}).encode())
        self.under_way -= 1
        self.bill += usage["cost"]
        self.last = time.monotonic()


def run(replay, calls, command, checkout):
    with tempfile.TemporaryDirectory() as folder:
        proofs = []
        for name, row in calls["gpt-oss"].items():
            # About 3,000 characters of a prompt are our own, and a token has about three.
            filler = "so " * max(0, int(number(row, "prompt_tokens")) - 1000)
            proof = {"id": name, "problem": "P", "reference": "R", "candidate": f"{name} {filler}"}
            proofs.append(proof)
        write_lines(Path(folder, "proofs.jsonl"), proofs)
        env = {**os.environ, "PYTHONPATH": str(checkout), "JUDGE_API_KEY": "stand-in"}
        replay.reset()
        done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(done.stderr)
    return replay.last - replay.first


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--released", type=Path)
    parser.add_argument("--inspect")
    args = parser.parse_args()
    calls = recorded()
    replay = Replay(calls)
    call = [sys.executable, "-m", "judge_lib.call", "--input", "proofs.jsonl"]
    call += ["--base-url", replay.url, "--api", "openrouter"]
    for work, model, families in (
        ("GPT-OSS alone", ["--model", "gpt-oss-120b"], ["gpt-oss"]),
        ("The default panel", [], list(RUNS)),
    ):
        rivals = {"call": ([*call, *model], ROOT)}
        rivals["Grader"] = ([sys.executable, "-c", GRADER, replay.url, *model], ROOT)
        if args.released:
            rivals["call, released"] = ([*call, *model], args.released.resolve())
        if args.inspect and model:
            rivals["Inspect AI"] = ([args.inspect, "-c", INSPECT, replay.url], ROOT)
        floor = slowest_proof(calls, families)
        for name, (command, checkout) in rivals.items():
            times = run(replay, calls, command, checkout) / floor
            about = f"{replay.most_at_once} at once, ${replay.bill:.2f}"
            print(f"{work}, {name}: {times:.2f} times the slowest proof; {about}", flush=True)


if __name__ == "__main__":
    main()
