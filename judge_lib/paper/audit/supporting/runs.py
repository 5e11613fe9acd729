"""Each run's bias, tokens, cost and failed calls."""

from statistics import median

from judge_lib.paper.audit.columns import COST, RUN, SAMPLE, N
from judge_lib.paper.audit.measures import (
    is_correct_at_first_attempt,
    judge_and_human_scores,
    measure_runs,
)
from judge_lib.paper.samples import PaperSample, PaperSamples, non_missing
from judge_lib.paper.systems import JUDGES, run_key
from judge_lib.paper.tables import AGREEMENT, EFFORT, SYSTEM, Measurement, sorted_by_agreement
from judge_lib.render.table import Column, Row, Table, text_column
from judge_lib.scores import SAMPLES, RunKey
from judge_lib.stats import metrics

_PROMPT_SCORES = (0, 1, 6, 7)  # the scores that the paper's prompt offers
_RUN_COLUMNS = (SAMPLE, SYSTEM, EFFORT, RUN, N)
_FAILURE_COLUMNS = (
    SYSTEM,
    Column("calls", "Calls", "int"),
    Column("first_attempt_failures", "Failed first attempts", "int"),
    Column("failure_rate", "Rate"),
    Column("undecided", "Never scored", "int"),
    AGREEMENT,
    Column("pass_agree_failures_wrong", "With failures as errors"),
)
_FAILURES_AS_ERRORS = (
    "The last column is the agreement if every call that gave no score at its first attempt counts "
    "as a wrong verdict, whatever its retry said."
)


def _run_cells(sample: str, run: RunKey, n: int) -> Row:
    return {
        "sample": sample,
        "system": run.judge,
        "reasoning": run.reasoning,
        "run": run.run,
        "n": n,
    }


def bias_table(samples: PaperSamples) -> Table:
    """Return each run's mean signed error, and its scores outside the four of section 4."""
    rows: list[Row] = []
    for name in SAMPLES:
        for run in samples[name].scores:
            judge, human = judge_and_human_scores(samples[name], run)
            other_scores = sum(score not in _PROMPT_SCORES for score in judge)
            cells = {"bias": metrics.bias(judge, human), "odd": other_scores}
            rows.append({**_run_cells(name, run, len(judge)), **cells})
    columns = [
        *_RUN_COLUMNS,
        Column("bias", "Mean bias", "+.3f"),
        Column("odd", "Other scores", "int"),
    ]
    caption = (
        "Bias is the judge's score minus the human's, over the n proofs that have a score. Above 0 "
        "is generous. Other scores are those that the prompt does not offer: not 0, 1, 6 or 7."
    )
    return Table("bias", "Which judges are generous, and which harsh?", caption, columns, rows)


def token_table(samples: PaperSamples) -> Table:
    """Return the tokens and the cost of each run on each sample."""
    rows: list[Row] = []
    for name in SAMPLES:
        for run, measurement in measure_runs(samples[name]).items():
            calls = samples[name].calls[run].values()
            reasoning = non_missing(call.reasoning_tokens for call in calls)
            prompt = non_missing(call.prompt_tokens for call in calls)
            completion = non_missing(call.completion_tokens for call in calls)
            bases = {call.cost_basis for call in calls if call.cost_basis}
            row = dict(_run_cells(name, run, measurement.counts.n))
            row["reasoning_tokens"] = median(reasoning) if reasoning else None
            row["prompt_tokens"] = sum(prompt) or None
            row["completion_tokens"] = sum(completion) or None
            row["cost"] = measurement.cost
            row["basis"] = ", ".join(sorted(bases)) or None
            rows.append(row)
    columns = [
        *_RUN_COLUMNS,
        Column("reasoning_tokens", "Reasoning tokens", "int"),
        Column("prompt_tokens", "Prompt", "int"),
        Column("completion_tokens", "Completion", "int"),
        COST,
        text_column("basis", "Basis"),
    ]
    title = "How long did each run reason, and at what cost?"
    caption = (
        "Reasoning tokens are the median over calls. Prompt and completion tokens, and cost, are "
        "sums. A cost was billed by OpenRouter, or estimated from tokens by the paper's author."
    )
    return Table("tokens", title, caption, columns, rows)


def failure_table(sample: PaperSample) -> Table:
    """Return each run's failure rate over all the proofs that it graded."""
    rows: list[Row] = []
    for run, measurement in measure_runs(sample).items():
        rows.append({"system": " ".join(run), **_failure_cells(sample, run, measurement)})
    calls = sum(row["calls"] for row in rows)
    caption = (
        f"All n = {calls:,} calls, pooled over the samples; failures_validation has Table 1's "
        f"sample alone. {_FAILURES_AS_ERRORS}"
    )
    return Table("failures", "How often do calls fail?", caption, _FAILURE_COLUMNS, rows)


def validation_failure_table(sample: PaperSample) -> Table:
    """Return the sensitivity analysis of the referee's minor comment 3, for Table 1's judges."""
    measured = measure_runs(sample)
    rows: list[Row] = []
    for judge in JUDGES:
        run = run_key(judge)
        if run in measured:
            rows.append({"system": judge, **_failure_cells(sample, run, measured[run])})
    title = "Would Table 1 change if failed calls counted as errors?"
    caption = f"Table 1's judges, on its n = {len(sample.human):,} proofs. {_FAILURES_AS_ERRORS}"
    return Table("failures_validation", title, caption, _FAILURE_COLUMNS, sorted_by_agreement(rows))


def _failure_cells(sample: PaperSample, run: RunKey, measurement: Measurement) -> Row:
    calls = sample.calls[run].values()
    failures = sum(bool(call.first_attempt_failure) for call in calls)
    correct_at_first = sum(is_correct_at_first_attempt(sample, run).values())
    return {
        "calls": len(calls),
        "first_attempt_failures": failures,
        "failure_rate": failures / len(calls),
        "undecided": len(calls) - measurement.counts.n,
        "pass_agree": measurement.agreement,
        "pass_agree_failures_wrong": correct_at_first / len(calls),
    }
