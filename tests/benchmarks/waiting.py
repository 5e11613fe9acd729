"""How long a user waits for 1,000 proofs, as a multiple of the slowest proof's own calls.

    python -m tests.benchmarks.waiting [--inspect PYTHON] [--speed 4]

The OpenRouter stand-in replays the paper's recorded scores and reply lengths, with its price lists
and its choice of provider. The clients run at the same time, with their default settings, which for
judge_lib include the $5 budget. Inspect AI also runs with its connection limit raised.

The wait runs from the first call's start to the last call's end, and so leaves out start-up. Each
client's CPU time is shown too: if it is not small beside the wait, lower the speed.
"""

import argparse
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

from tests.benchmarks.harness import measure, write_lines
from tests.openrouter import GPT_OSS, OpenRouter
from tests.openrouter_replay import PANEL, needed_calls, proofs, replay, slowest_proof_seconds

# Each program's arguments are the server's URL and the models, in calling order.
CALL = """
import sys
from judge_lib.call import main
url, *models = sys.argv[1:]
model = ["--model", "gpt-oss-120b"] if len(models) == 1 else []
sys.exit(main(["--input", "proofs.jsonl", "--base-url", url, "--api", "openrouter", *model]))
"""
GRADER = """
import json, sys
from judge_lib import Grader, Judge, Panel
url, *models = sys.argv[1:]
server = {"base_url": url, "api": "openrouter"}
panel = Panel.preset("all-three-pass", **server)
judge = Judge("gpt-oss-120b", **server) if len(models) == 1 else panel
results = Grader(judge).grade_batch(map(json.loads, open("proofs.jsonl")))
assert all(result.decision != "undecided" for result in results)
"""
INSPECT = """
import json, re, sys
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import GenerateConfig, get_model
from inspect_ai.solver import solver
url, *names = sys.argv[1:]
config = GenerateConfig(max_connections=CONNECTIONS)
models = [get_model(f"openai-api/judge/{name}", base_url=url, config=config) for name in names]

@solver
def panel():
    async def solve(state, generate):
        for model in models:
            state.output = await model.generate(state.input_text)
            if int(re.search("[0-7]", state.output.completion)[0]) < 6:
                break
        return state
    return solve

samples = [Sample(json.loads(line)["candidate"]) for line in open("proofs.jsonl")]
task = Task(samples, solver=panel())
[log] = eval(task, model=models[0], max_connections=CONNECTIONS, display="none")
assert log.status == "success"
"""
OUR_CLIENTS = {"call": CALL, "Grader": GRADER}
INSPECT_CLIENTS = {
    "Inspect AI": INSPECT.replace("CONNECTIONS", "None"),
    "Inspect AI, 512 connections": INSPECT.replace("CONNECTIONS", "512"),
}
JUDGES = {"GPT-OSS alone": [GPT_OSS], "The default panel": PANEL}


def result_row(judge, client, speed, inspect_python):
    """Run one client against a stand-in of its own."""
    models = JUDGES[judge]
    python = inspect_python if client in INSPECT_CLIENTS else None
    program = (OUR_CLIENTS | INSPECT_CLIENTS)[client]
    rows = proofs()
    router = OpenRouter(replay, speed=speed)
    with tempfile.TemporaryDirectory() as folder:
        write_lines(Path(folder, "proofs.jsonl"), rows)
        usage = measure("-c", program, router.url, *models, cwd=folder, python=python)
    router.close()
    calls = router.calls.values()
    needed = sum(len(needed_calls(row["id"], models)) for row in rows)
    assert len(calls) == needed, f"{client} made {len(calls)} calls, and not {needed}"
    seconds = max(call.ended for call in calls) - min(call.started for call in calls)
    return (
        f"{judge:19}{client:28}{seconds / slowest_proof_seconds(models):6.2f}"
        f"{router.peak_in_flight:11}{router.bill:8.2f}{seconds / speed:8.0f}{usage.cpu:7.0f}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--inspect", metavar="PYTHON", help="a Python that has Inspect AI")
    parser.add_argument("--speed", type=float, default=4, help="simulated seconds per second")
    args = parser.parse_args()
    os.environ["JUDGE_API_KEY"] = "stand-in"
    clients = OUR_CLIENTS | INSPECT_CLIENTS if args.inspect else OUR_CLIENTS
    cases = list(product(JUDGES, clients))
    print(f"{'Judge':19}{'Client':28}{'Ratio':>6}  In flight  Bill $  Wait s  CPU s", flush=True)
    with ThreadPoolExecutor(len(cases)) as pool:
        rows = [pool.submit(result_row, *case, args.speed, args.inspect) for case in cases]
        for row in rows:
            print(row.result(), flush=True)


if __name__ == "__main__":
    main()
