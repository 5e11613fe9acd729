"""A training loop on an input and on ten times as much: python -m tests.benchmarks.training

Name `rewards`, `trl` or `inspect` to run only those. The last two need their libraries. Every
figure is CPU time, with one judge that answers at once.
"""

import contextlib
import io
import itertools
import logging
import os
import sys
import tempfile
import time
from pathlib import Path

from judge_lib import Grader, Judge
from tests import manual
from tests.benchmarks.harness import chat_server, measure
from tests.benchmarks.loops import proofs

BATCH = 64


def compare(name, small, seconds_for):
    """Each size runs in an empty folder."""
    seconds = []
    for count in (small, 10 * small):
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            seconds.append(seconds_for(count))
            os.chdir(Path(folder).parent)
    sizes = f"{small:,} proofs {seconds[0]:.2f} s; {10 * small:,} proofs {seconds[1]:.2f} s"
    print(f"{name}: {sizes}; {seconds[1] / seconds[0]:.1f} times", flush=True)


def loop(url, count, reward, out=None, has_steps=False, batch=BATCH, distinct=None):
    """From making the Grader to closing it. The policy may write only a few `distinct` proofs."""
    rows = list(itertools.islice(itertools.cycle(proofs(distinct or count)), count))
    start = time.process_time()
    with Grader(Judge("m", base_url=url), out=out) as grader:
        for step, first in enumerate(range(0, count, batch)):
            own = rows[first : first + batch]
            columns = {name: [row[name] for row in own] for name in ("problem", "reference")}
            if has_steps:
                columns |= {"step": step, "solver": "policy"}
            completions = [row["candidate"] for row in own]
            assert all(getattr(grader, reward)(completions=completions, **columns))
    return time.process_time() - start


def rewards(url):
    with_steps = {"out": "run", "has_steps": True}
    ways = {
        "": {},
        ", out=": {"out": "run"},
        ", out= and steps": with_steps,
        ", out= and steps, in one batch": with_steps | {"batch": 10_000},
        ", out= and steps, 8 texts over and over": with_steps | {"distinct": 8},
    }

    def report(count):
        loop(url, count, "reward", **with_steps)
        return measure("-m", "judge_lib.report", "run", "--by", "step", cwd=os.getcwd()).cpu

    for (way, how), reward in itertools.product(ways.items(), ("reward", "graded_reward")):
        compare(reward + way, 1000, lambda n, r=reward, how=how: loop(url, n, r, **how))
    compare("report --by step", 1000, report)


def trl(url):
    """The time within the reward and `close`, under real steps of a scripted policy."""
    from tests.libraries import tiny

    def train(count):
        seconds = []

        def timed(action, **batch):
            start = time.process_time()
            result = action(**batch)
            seconds.append(time.process_time() - start)
            return result

        def reward(**batch):
            return timed(grader.graded_reward, **batch)

        def write(step, place):
            return f"Proof {step}.{place}{tiny.END}"

        grader = Grader(Judge("m", base_url=url), out="run")
        rows = [{"prompt": row["problem"], "reference": row["reference"]} for row in proofs(30)]
        settings = {"per_device_train_batch_size": BATCH, "write": write}
        trainer = tiny.grpo_trainer(
            tiny.byte_tokenizer(None), rows, reward, count // BATCH, **settings
        )
        with contextlib.redirect_stdout(io.StringIO()):
            trainer.train()
        timed(grader.close)
        return sum(seconds)

    compare("graded_reward in GRPOTrainer, out=", 5 * BATCH, train)


def inspect(url):
    """A whole evaluation of ready-made proofs, beside one with Inspect's simplest scorer."""
    from inspect_ai import Task, eval
    from inspect_ai.dataset import Sample
    from inspect_ai.scorer import includes
    from inspect_ai.solver import solver

    @solver
    def ready_made():
        async def solve(state, generate):
            state.output.completion = state.metadata["candidate"]
            return state

        return solve

    def evaluate(count, has_judge):
        samples = [Sample(r["problem"], target=r["reference"], metadata=r) for r in proofs(count)]
        manual.save("proof_eval.py", url)
        names = {}
        start = time.process_time()
        exec(Path("proof_eval.py").read_text(), names)
        scorer = names["proof_judge"]() if has_judge else includes()
        [log] = eval(Task(samples, solver=ready_made(), scorer=scorer), None, display="none")
        names["grader"].close()
        assert log.results.scores[0].scored_samples == count
        return time.process_time() - start

    compare("Inspect, to warm up", 1, lambda count: evaluate(count, True))
    compare("Inspect with the manual's scorer", 100, lambda count: evaluate(count, True))
    compare("Inspect with includes()", 100, lambda count: evaluate(count, False))


if __name__ == "__main__":
    logging.getLogger("judge_lib").setLevel(logging.ERROR)
    benchmarks = {benchmark.__name__: benchmark for benchmark in (rewards, trl, inspect)}
    with chat_server() as address:
        for chosen in sys.argv[1:] or benchmarks:
            benchmarks[chosen](address)
