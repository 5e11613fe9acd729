"""`call` against limited, overloaded and failing servers, on real sockets.

    python -m tests.benchmarks.waiting_faults [--speed 100] [NAME ...]

The OpenRouter stand-in replays the paper's recorded calls, and `call` has its default settings.
Minutes are simulated. "Paid twice" counts the billed calls that repeat an earlier billed one.
"""

import argparse
import random
import tempfile
from collections import Counter
from pathlib import Path

from tests.benchmarks.harness import write_lines
from tests.openrouter import GEMMA, IN_FLIGHT_MESSAGE, OpenRouter
from tests.openrouter_replay import proofs, replay
from tests.support import error, read_csv, run

PANEL = (1000, ())
GPT_OSS_ALONE = (600, ("--model", "gpt-oss-120b"))


def with_stream_errors(router):
    generator = random.Random(0)

    def script(request):
        fails = generator.random() < 0.01
        return replay(request)._replace(error={"code": 502, "message": "Lost"} if fails else None)

    router.script = script


def with_one_early_429(router):
    router.script = lambda request: error(429) if len(router.requests) == 1 else replay(request)


def with_a_402_that_has_no_metadata(router):
    def script(request):
        is_full = router.in_flight.total() >= 30
        return error(402, IN_FLIGHT_MESSAGE) if is_full else replay(request)

    router.script = script


def with_one_rate_limit_for_all_models(router):
    def script(request):
        is_full = router.in_flight.total() >= 16
        return error(429) if is_full else replay(request)

    router.script = script


def with_a_limit_by_the_minute(router):
    requests = Counter()

    def script(request):
        minute = router.now() // 60
        requests[minute] += 1
        return error(429) if requests[minute] > 100 else replay(request)

    router.script = script


# Each scenario is the work, the stand-in's settings, and optionally a change to its script.
SCENARIOS = {
    "healthy-panel": (PANEL, {}),
    "stream-errors": (PANEL, {}, with_stream_errors),
    "early-429": (PANEL, {}, with_one_early_429),
    "gemma-limit-10": (PANEL, {"model_limits": {GEMMA: 10}}),
    "shared-limit-16": (PANEL, {}, with_one_rate_limit_for_all_models),
    "100-a-minute": (PANEL, {}, with_a_limit_by_the_minute),
    "in-flight-402": (PANEL, {"in_flight_budget": 0.35}),
    "bare-402": (PANEL, {}, with_a_402_that_has_no_metadata),
    "reset-past-64": (PANEL, {"capacity": 64, "overload": "reset"}),
    "healthy-gpt-oss": (GPT_OSS_ALONE, {}),
    "502-past-64": (GPT_OSS_ALONE, {"capacity": 64, "overload": "502"}),
    "queue-past-64": (GPT_OSS_ALONE, {"capacity": 64, "overload": "queue"}),
    "slow-past-64": (GPT_OSS_ALONE, {"capacity": 64, "overload": "slow", "gateway_timeout": 600}),
}


def measure(name, speed):
    (count, options), settings, *changes = SCENARIOS[name]
    router = OpenRouter(replay, speed=speed, **settings)
    for change in changes:
        change(router)
    with tempfile.TemporaryDirectory() as folder, router.sharing_its_clock():
        write_lines(Path(folder, "proofs.jsonl"), proofs(count))
        files = ("--input", Path(folder, "proofs.jsonl"), "--out", Path(folder, "run"))
        result = run("call", *files, "--base-url", router.url, "--api", "openrouter", *options)
        decisions = [row["decision"] for row in read_csv(Path(folder, "run/decisions.csv"))]
    calls = list(router.calls.values())
    router.close()
    billed = [call.request for call in calls if call.cost and not call.request.is_health_check]
    paid_twice = len(billed) - len({(request.model, request.name) for request in billed})
    minutes = (max(call.ended for call in calls) - min(call.started for call in calls)) / 60
    print(
        f"{name:17}{decisions.count('undecided'):10}{router.rejections.total():10}{paid_twice:12}"
        f"{router.peak_in_flight:11}{router.bill:8.2f}{minutes:9.0f}",
        flush=True,
    )
    if result.status:
        print(f"  exit {result.status}: {result.err.strip().splitlines()[-1]}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(SCENARIOS))
    parser.add_argument("--speed", type=float, default=100, help="simulated seconds per second")
    args = parser.parse_args()
    print(f"{'Server':17} Undecided  Rejected  Paid twice  In flight  Bill $  Minutes")
    for name in args.names or SCENARIOS:
        measure(name, args.speed)


if __name__ == "__main__":
    main()
