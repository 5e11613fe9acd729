"""The paper's 3,000 calls to its cheap judges, as a script for the OpenRouter stand-in."""

from functools import cache

from tests.openrouter import (
    DEEPSEEK,
    FIRST_TOKEN_SECONDS,
    GEMMA,
    GPT_OSS,
    TOKENS_PER_SECOND,
    Generation,
)
from tests.support import SCORES, proof, read_csv

# The default panel, in calling order.
RUNS = {
    GPT_OSS: "gpt-oss-120b_xhigh_orig",
    DEEPSEEK: "deepseek-v4-flash_default_orig",
    GEMMA: "gemma-4-31b_high_orig",
}
PANEL = list(RUNS)
_PASS_MARK = 6


@cache
def recorded(model):
    """The model's recorded calls, by the proof's id."""
    return {row["grading_id"]: row for row in read_csv(SCORES / f"runs/{RUNS[model]}.csv")}


def _tokens(row, column):
    return int(float(row[column] or 0))


def proofs(count=1000):
    """Proofs with the paper's ids, padded so that their prompts have about the recorded length."""
    rows = []
    for name, row in list(recorded(GPT_OSS).items())[:count]:
        # The prompt's own text has about 1,000 tokens, and a token about three characters.
        padding = "so " * max(0, _tokens(row, "prompt_tokens") - 1000)
        rows.append(proof(name, candidate=f"[[{name}]] {padding}"))
    return rows


def replay(request):
    """The recorded score and token counts. A health check gets a typical reply."""
    row = recorded(request.model).get(request.name)
    if row is None or request.is_health_check:
        return Generation()
    text = f"<points>{row['score']} out of 7</points>"
    return Generation(text, _tokens(row, "prompt_tokens"), _tokens(row, "completion_tokens"))


def needed_calls(name, models):
    """The recorded calls that a proof needs, if the panel stops at its first failing vote."""
    rows = []
    for model in models:
        rows.append(recorded(model)[name])
        if int(rows[-1]["score"]) < _PASS_MARK:
            break
    return rows


def slowest_proof_seconds(models):
    """The longest that one proof's own calls take. No client can finish sooner."""
    return max(sum(map(_seconds, needed_calls(name, models))) for name in recorded(GPT_OSS))


def _seconds(row):
    return FIRST_TOKEN_SECONDS + _tokens(row, "completion_tokens") / TOKENS_PER_SECOND
