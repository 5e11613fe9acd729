"""Runs of the paper's judges on its recorded scores and reply lengths, on the fake clock."""

import random
import tempfile
from collections import Counter
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple

from judge_lib import Grader, Judge, Panel
from judge_lib.presets import CHEAP, GPT_OSS, PRESETS
from tests.support import SCORES, read_csv

from .clock import FakeClock, Killed
from .schedule import PROMPT
from .service import ADDRESS, MAX_TOKENS, TOKENS_PER_SECOND, Episode, Service

ALONE = (GPT_OSS,)
_TYPICAL_PROMPT = "so " * 4000  # about the mean of the recorded prompts' tokens


@cache
def _recorded(slug):
    """A judge's (score, reply tokens) for each of the 1,000 proofs."""
    [name] = [name for name, preset in PRESETS.items() if preset.slug == slug]
    rows = read_csv(SCORES / f"runs/{name}_{PRESETS[name].effort}_orig.csv")
    rows.sort(key=lambda row: row["grading_id"])
    return [
        (int(row["score"]), min(int(float(row["completion_tokens"] or 1)), MAX_TOKENS - 1))
        for row in rows
    ]


def recorded_reply(slug, proof):
    calls = _recorded(slug)
    return calls[int(proof.rpartition(" ")[2]) % len(calls)]


def slowest_proof_seconds(models, count):
    """The longest time that any one proof's own calls take, with early stopping."""

    def tokens(number):
        total = 0
        for model in models:
            score, length = recorded_reply(PRESETS[model].slug, f"right {number}")
            total += length
            if score < 6:
                break
        return total

    return max(map(tokens, range(count))) / TOKENS_PER_SECOND


class RecordedRun:
    """A run folder, and the service that its judges are on."""

    def __init__(self, service, folder, models, budget, workers, settings):
        self.service = service
        self.folder = folder
        self._panel = Panel([Judge(model, **settings) for model in models])
        self._budget = budget
        self._workers = workers
        (folder / "prompt.md").write_text(PROMPT)

    def grader(self):
        out, prompt = self.folder / "run", self.folder / "prompt.md"
        return Grader(self._panel, self._budget, out, self._workers, prompt=prompt)

    def grade(self, numbers, kill_after=None):
        """Grade these proofs in a new process. Return the results, or None if it was killed."""
        proofs = [
            {"problem": "P", "reference": _TYPICAL_PROMPT, "candidate": f"[[right {number}]]"}
            for number in numbers
        ]
        if kill_after is not None:
            self.service.clock.interrupt((kill_after, Killed()))
        try:
            return self.grader().grade_batch(proofs)
        except Killed:
            return None
        finally:
            self.service.end_process()

    @property
    def most_sends(self):
        """The most billed calls that any one question got."""
        calls = [call for call in self.service.calls if not call.is_health_check]
        return max(Counter((call.judge, call.proof) for call in calls).values())


@contextmanager
def recorded_run(
    models=CHEAP, seed=0, budget=5, workers=None, billing="openrouter", provider="", **service
):
    """A `RecordedRun` with default settings. `service` has the `episodes` and `limits`."""
    clock = FakeClock(seed, jitter=0.05)
    server = Service(seed, clock, billing, reply=recorded_reply, **service)
    settings = {"base_url": ADDRESS, "api": "openrouter", "provider": provider}
    with tempfile.TemporaryDirectory() as folder, server.installed():
        yield RecordedRun(server, Path(folder), models, budget, workers, settings)


def undecided(results):
    return sum(result.decision == "undecided" for result in results)


class Spending(NamedTuple):
    """How a run ended that had more work than money. Amounts are shares of its budget."""

    spent: float
    largest_call: float
    kills: int

    @property
    def overshoot_per_kill(self):
        """What was spent beyond the budget and one call. Dropped streams count as one kill."""
        return max(0.0, self.spent - 1 - self.largest_call) / max(1, self.kills)


def spend_whole_budget(seed):
    """Grade until the money runs out, through random kills and dropped streams."""
    generator = random.Random(seed)
    models = generator.choice((ALONE, CHEAP))
    budget = generator.choice((1, 2, 5))
    billing = generator.choice(("openrouter", "openrouter", "reported"))
    drop_rate = generator.choice((0, 0, 0.01, 0.05))
    episodes = [Episode(PRESETS[model].slug, "dropped", drop_rate) for model in models]
    first = generator.randrange(1000)
    numbers = range(first, first + 700 * budget)
    kills = 0
    with recorded_run(models, seed, budget, billing=billing, episodes=episodes) as run:
        for _ in range(generator.choice((1, 1, 2, 3))):
            kills += run.grade(numbers, kill_after=10 ** generator.uniform(1, 2.8)) is None
            # The bills are ready for a late resume, and not for an immediate one.
            run.service.clock.time += generator.choice((0, 0, 1000))
        assert undecided(run.grade(numbers)), "the budget was not used up"
        largest_call = max(call.cost for call in run.service.calls)
        return Spending(run.service.bill / budget, largest_call / budget, kills)
