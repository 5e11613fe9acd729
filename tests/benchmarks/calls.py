"""`call` and the API against a bare urllib thread pool: python -m tests.benchmarks.calls"""

import tempfile
from pathlib import Path
from statistics import median

from tests.benchmarks.harness import chat_server, measure, write_lines

BARE = """
import json, sys, urllib.request
from concurrent.futures import ThreadPoolExecutor
def ask(line):
    row = json.loads(line)
    prompt = row["problem"] + row["reference"] + row["candidate"]
    body = json.dumps({"model": "m", "messages": [{"role": "user", "content": prompt}]}).encode()
    with urllib.request.urlopen(sys.argv[1] + "/chat/completions", body) as response:
        return json.load(response)["choices"][0]["message"]["content"]
with ThreadPoolExecutor(80) as pool:
    assert len(list(pool.map(ask, open(sys.argv[2])))) == 1000
"""
API = """
import json, sys
from judge_lib import Judge, grade_batch
judge = Judge("m", base_url=sys.argv[1])
results = grade_batch(map(json.loads, open(sys.argv[2])), judge, workers=80)
assert all(result.passed for result in results)
"""


def main():
    with tempfile.TemporaryDirectory() as folder:
        proofs = Path(folder, "proofs.jsonl")
        text = "Let $x_1 \\le \\frac{a}{b}$, so the claim holds.\n"
        row = {"problem": text * 10, "reference": text * 60, "candidate": text * 165}  # 11 KB
        write_lines(proofs, ({"id": n, **row} for n in range(1000)))

        def call(url):
            words = ("--input", proofs, "--workers", 80, "--out", tempfile.mkdtemp(dir=folder))
            return measure("-m", "judge_lib.call", "--model", "m", "--base-url", url, *words)

        ways = {
            "bare pool": lambda url: measure("-c", BARE, url, proofs),
            "call": call,
            "grade_batch": lambda url: measure("-c", API, url, proofs),
        }
        for delay, figure, rounds in ((0, "cpu", 9), (0.5, "seconds", 3)):
            with chat_server(delay) as url:
                used = [{name: way(url) for name, way in ways.items()} for _ in range(rounds)]
            middle = {name: median(getattr(run[name], figure) for run in used) for name in ways}
            for name, value in middle.items():
                ratio = value / middle["bare pool"]
                print(
                    f"{delay} s a reply, {figure}: {name} {value:.2f}, {ratio:.2f} times the pool"
                )
        with chat_server(reply_size=200_000) as url:
            for repeats in (1, 4):
                words = (
                    "--input",
                    proofs,
                    "--repeats",
                    repeats,
                    "--out",
                    Path(folder, str(repeats)),
                )
                used = measure("-m", "judge_lib.call", "--model", "m", "--base-url", url, *words)
                print(f"{repeats * 200} MB of replies: peak memory {used.megabytes:.0f} MB")


if __name__ == "__main__":
    main()
