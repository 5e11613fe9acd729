"""What each run's calls gave: bias, tokens, cost and failures."""

from dataclasses import asdict
from statistics import median

from judge_lib.paper.audit.studies import SampleStudy, Studies
from judge_lib.paper.samples import PaperSamples, non_missing
from judge_lib.paper.tables import EFFORT
from judge_lib.render.table import Column, Row, Table, text_column
from judge_lib.reports.judges.measures import accuracy, cost_summary, score_metrics
from judge_lib.reports.judges.reliability import FAILED_CALLS_COLUMNS, failed_calls
from judge_lib.reports.study.columns import AGREEMENT, COST, SYSTEM, N
from judge_lib.reports.study.systems import System
from judge_lib.scores import SAMPLES, RunKey

_OFFERED_SCORES = (0, 1, 6, 7)  # by the paper's prompt
_WHICH_RUN = (text_column("sample", "Sample"), SYSTEM, EFFORT, text_column("run", "Run"), N)


def _which_run(sample: str, key: RunKey, run: System) -> Row:
    return {
        "sample": sample,
        "system": key.judge,
        "reasoning": key.reasoning,
        "run": key.run,
        "n": len(non_missing(run.scores)),
    }


def bias(studies: Studies) -> Table:
    """Show which way each run errs, and its scores outside the four that section 4 names."""
    rows: list[Row] = []
    for name in SAMPLES:
        sample = studies[name]
        for key, run in sample.runs.items():
            mean_bias = score_metrics(sample.study, run).bias
            odd = sum(score not in _OFFERED_SCORES for score in non_missing(run.scores))
            rows.append({**_which_run(name, key, run), "bias": mean_bias, "odd": odd})
    columns = [
        *_WHICH_RUN,
        Column("bias", "Mean bias", "+.3f"),
        Column("odd", "Other scores", "int"),
    ]
    caption = (
        "Bias is the judge's score minus the human's, over the n proofs that have a score. Above 0 "
        "is generous. Other scores are those that the prompt does not offer: not 0, 1, 6 or 7."
    )
    return Table("bias", "Which judges are generous, and which harsh?", caption, columns, rows)


def tokens(samples: PaperSamples, studies: Studies) -> Table:
    """Show the tokens and the cost of each run on each sample."""
    rows: list[Row] = []
    for name in SAMPLES:
        for key, run in studies[name].runs.items():
            calls = samples[name].calls[key].values()
            reasoning = non_missing(call.reasoning_tokens for call in calls)
            prompt = non_missing(call.prompt_tokens for call in calls)
            completion = non_missing(call.completion_tokens for call in calls)
            bases = {call.cost_basis for call in calls if call.cost_basis}
            rows.append(
                {
                    **_which_run(name, key, run),
                    "reasoning_tokens": median(reasoning) if reasoning else None,
                    "prompt_tokens": sum(prompt) or None,
                    "completion_tokens": sum(completion) or None,
                    "cost": cost_summary(run).cost,
                    "basis": ", ".join(sorted(bases)) or None,
                }
            )
    columns = [
        *_WHICH_RUN,
        Column("reasoning_tokens", "Reasoning tokens", "int"),
        Column("prompt_tokens", "Prompt", "int"),
        Column("completion_tokens", "Completion", "int"),
        COST,
        text_column("basis", "Basis"),
    ]
    caption = (
        "Reasoning tokens are the median over calls. Prompt and completion tokens, and cost, are "
        "sums. A cost was billed by OpenRouter, or estimated from tokens by the paper's author."
    )
    return Table(
        "tokens", "How long did each run reason, and at what cost?", caption, columns, rows
    )


def failures(sample: SampleStudy) -> Table:
    """Give each run's failure rate, and the sensitivity check of the referee's minor comment 3."""
    rows: list[Row] = []
    every_call = 0
    for key, run in sample.runs.items():
        failed = failed_calls(sample.study, run)
        agreement = accuracy(sample.study, run).pass_agree
        rows.append({**asdict(failed), "system": " ".join(key), "pass_agree": agreement})
        every_call += failed.calls
    columns = [
        SYSTEM,
        *FAILED_CALLS_COLUMNS,
        AGREEMENT,
        Column("pass_agree_failures_wrong", "Failures as wrong"),
    ]
    caption = (
        f"Of n = {every_call:,} calls, these gave no score at their first attempt. The last column "
        "counts each of those as a wrong verdict, whatever a retry said."
    )
    return Table("failures", "How often do calls fail, and does it matter?", caption, columns, rows)
