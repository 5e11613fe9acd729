"""The paper's split of IMO-GradingBench."""

import random
from collections.abc import Sequence
from functools import cache

SAMPLES = ("prior", "validation", "remaining")


def split(ids: Sequence[str]) -> dict[str, str]:
    """Each id's sample: 200 `prior` by seed 42, then 200 of the rest `validation` by seed 7."""
    sample_of = dict.fromkeys(ids, "remaining")
    for sample, seed in (("prior", 42), ("validation", 7)):
        rest = [name for name in ids if sample_of[name] == "remaining"]
        sample_of.update(dict.fromkeys(random.Random(seed).sample(rest, 200), sample))
    return sample_of


@cache
def benchmark_samples() -> dict[str, str]:
    """The sample of each of the benchmark's 1,000 ids."""
    return split([f"GB-{number:04}" for number in range(1, 1001)])
