"""The paper's Tables 1 to 4, computed from the rows of a score folder.

A cell of Table 1, such as GPT-OSS's agreement, is computed in five steps:

1. `samples.read_samples` gives the human's score and each run's score of the 200 validation proofs.
2. `systems.TABLE_SYSTEMS` says which runs vote for the system: one for a judge, three for a panel.
3. `verdicts` turns each score into a vote (6 or more passes), and the votes into a verdict.
4. `measure` counts those verdicts against the humans' in a confusion matrix.
5. `Measurement.cells` computes the metrics from the matrix, and `_rows_with_intervals` adds the
   bootstrap interval. `table1` only sorts the rows and names the columns.

All of it follows the paper's conventions, even where the `report` command has others.
"""

import math
import statistics
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from judge_lib.paper.samples import PaperSample, PaperSamples, non_missing
from judge_lib.paper.systems import (
    PANEL_MEMBERS,
    REASONING,
    RUNS,
    SELF_CONSENSUS,
    TABLE_SAMPLE,
    TABLE_SYSTEMS,
    Voters,
    voters_of,
)
from judge_lib.render.table import Column, Row, Table, interval_cells, text_column
from judge_lib.stats import metrics
from judge_lib.stats.bootstrap import bootstrap_proportion_ci
from judge_lib.stats.consensus import PASS_MARK, decide, majority_threshold

T1 = "table1_validation"
T2 = "table2_full"
T3 = "table3_runs"
T4 = "table4_reasoning"
RESAMPLES = {1: 1000, 2: 2000}  # by table, as in the paper


def verdicts(sample: PaperSample, voters: Voters) -> dict[int, bool]:
    """Return whether each proof passes, by the paper's conventions for missing scores.

    The majority is taken among the members that have a score, so one against one fails.
    Every other rule covers only the proofs on which all its members have a score.
    """
    if any(key not in sample.scores for key in voters.runs):
        return {}
    runs = [sample.scores[key] for key in voters.runs]
    min_votes = 1 if voters.needed is None else len(runs)
    passes = {}
    for proof in sample.human:
        votes = [scores[proof] >= PASS_MARK for scores in runs if proof in scores]
        if len(votes) >= min_votes:
            needed = voters.needed or majority_threshold(len(votes))
            passes[proof] = bool(decide(votes, needed))
    return passes


@dataclass(frozen=True)
class Measurement:
    """How one system's verdicts on a sample compare with the humans'."""

    counts: metrics.Confusion
    spearman: float | None  # A panel gives verdicts but no scores, so it has none.
    cost: float | None  # the sum of the recorded costs, in dollars

    @property
    def correct(self) -> int:
        """The number of proofs on which the system's verdict matches the human's."""
        return self.counts.true_pass + self.counts.true_fail

    @property
    def agreement(self) -> float:
        """The share of the system's verdicts that match the human's."""
        return self.correct / self.counts.n

    def cells(self) -> Row:
        """Return the metrics under the keys of the tables' columns."""
        return {
            "n": self.counts.n,
            "pass_agree": metrics.agreement(self.counts),
            "precision": metrics.precision(self.counts),
            "recall": metrics.recall(self.counts),
            "f1": metrics.f1(self.counts),
            "spearman": self.spearman,
            "cost_per_200": self.cost,
        }


def measure(sample: PaperSample, voters: Voters) -> Measurement | None:
    """Return a system's metrics, as in the paper's section 3, or None if it has no verdict."""
    passes = verdicts(sample, voters)
    if not passes:
        return None
    human_passes = [sample.human_passes[proof] for proof in passes]
    counts = metrics.confusion(passes.values(), human_passes)

    spearman = None
    if len(voters.runs) == 1:
        scores = sample.scores[voters.runs[0]]
        judge_scores = [scores[proof] for proof in passes]
        human_scores = [sample.human[proof] for proof in passes]
        spearman = metrics.spearman(judge_scores, human_scores)

    calls = [call for key in voters.runs for call in sample.calls[key].values()]
    costs = non_missing(call.cost for call in calls)
    cost = math.fsum(costs) if costs else None
    return Measurement(counts, spearman, cost)


def measure_each(sample: PaperSample, systems: Mapping[str, Voters]) -> dict[str, Measurement]:
    """Return the measurement of each named system that has verdicts on the sample."""
    measured = {}
    for name, voters in systems.items():
        measurement = measure(sample, voters)
        if measurement:
            measured[name] = measurement
    return measured


def _rows_with_intervals(
    sample: PaperSample, systems: Mapping[str, Voters], resamples: int
) -> list[Row]:
    """Return a row for each system, with the percentile bootstrap of the paper's section 5."""
    rows: list[Row] = []
    for name, measurement in measure_each(sample, systems).items():
        interval = bootstrap_proportion_ci(measurement.correct, measurement.counts.n, resamples)
        labels = {"system": name, "reasoning": REASONING.get(name)}
        rows.append({**labels, **measurement.cells(), **interval_cells("ci", interval)})
    return rows


def sorted_by_agreement(rows: Iterable[Row]) -> list[Row]:
    """Return the rows from the highest agreement down. Ties keep their order."""
    return sorted(rows, key=lambda row: -row["pass_agree"])


def sample_size_text(rows: Iterable[Row]) -> str:
    """Return how many proofs the rows cover, as in "n = 200", for a caption."""
    sizes = [row["n"] for row in rows]
    least = min(sizes, default=0)
    most = max(sizes, default=0)
    return f"n = {least:,}" if least == most else f"n = {least:,} to {most:,}"


SYSTEM = text_column("system", "System")
EFFORT = text_column("reasoning", "Reasoning")
AGREEMENT = Column("pass_agree", "Agreement")
CI = Column("ci", "95% CI", interval=True)
F1 = Column("f1", "F1")
PRECISION_RECALL_F1 = (Column("precision", "Precision"), Column("recall", "Recall"), F1)
SPEARMAN = Column("spearman", "Spearman")
_COST = Column("cost_per_200", "Cost/200", "usd")
_PASS = "A pass is 6 or more out of 7, for judge and human alike."


def table1(samples: PaperSamples) -> Table:
    """Return the comparison of the five judges and the majority on the validation sample."""
    rows = _rows_with_intervals(samples[TABLE_SAMPLE[1]], TABLE_SYSTEMS[1], RESAMPLES[1])
    title = "Table 1. Agreement with human pass/fail grades"
    caption = (
        f"Validation sample, {sample_size_text(rows)}. {_PASS} Intervals: percentile bootstrap "
        f"over instances, {RESAMPLES[1]:,} resamples. Majority is the vote of the three cheap "
        "judges. Cost is the sum of the recorded costs."
    )
    columns = [SYSTEM, EFFORT, AGREEMENT, CI, *PRECISION_RECALL_F1, SPEARMAN, _COST]
    return Table(T1, title, caption, columns, sorted_by_agreement(rows))


def table2(samples: PaperSamples) -> Table:
    """Return the comparison of the cheap judges and their panels on the full benchmark."""
    rows = _rows_with_intervals(samples[TABLE_SAMPLE[2]], TABLE_SYSTEMS[2], RESAMPLES[2])
    title = "Table 2. The cheap judges and their consensus rules"
    caption = (
        f"Full benchmark, {sample_size_text(rows)}. {_PASS} Intervals: percentile bootstrap over "
        f"instances, {RESAMPLES[2]:,} resamples. A pair, or all-three-pass, passes a proof only if "
        "every member does. These rules were chosen after seeing the data."
    )
    columns = [SYSTEM, AGREEMENT, CI, *PRECISION_RECALL_F1, SPEARMAN]
    return Table(T2, title, caption, columns, rows)


def table3(samples: PaperSamples) -> Table:
    """Return each system's agreement in four runs, and each judge's self-consensus."""
    rows: list[Row] = []
    every_cell: list[Row] = []
    for name in TABLE_SYSTEMS[3]:
        runs = RUNS if name in PANEL_MEMBERS else (*RUNS, *SELF_CONSENSUS)
        voters = {run: voters_of(name, run) for run in runs}
        measured = measure_each(samples[TABLE_SAMPLE[3]], voters)
        if measured:
            rows.append(_row_of_runs(name, measured))
            every_cell += [measurement.cells() for measurement in measured.values()]
    caption = (
        f"Agreement on the validation sample in four runs, {sample_size_text(every_cell)} after "
        "missing scores; std divides by 3. Self-maj. and self-all-3 need two, or all three, of a "
        "judge's rep1 to rep3. They and all-three-pass cover the instances where every member has "
        "a score; majority needs more than half of those that have one."
    )
    columns = [
        SYSTEM,
        *(Column(key, key) for key in (*RUNS, "mean", "std")),
        Column("self_majority", "Self-maj."),
        Column("self_all_3", "Self-all-3"),
    ]
    return Table(T3, "Table 3. Run-to-run variation", caption, columns, rows)


def _row_of_runs(name: str, measured: Mapping[str, Measurement]) -> Row:
    cells = {run: measurement.agreement for run, measurement in measured.items()}
    if all(run in cells for run in RUNS):
        four_runs = [cells[run] for run in RUNS]
        cells["mean"] = statistics.fmean(four_runs)
        cells["std"] = statistics.stdev(four_runs)
    most_proofs = max(measurement.counts.n for measurement in measured.values())
    return {"system": name, "n": most_proofs, **cells}


def table4(samples: PaperSamples) -> Table:
    """Return the comparison of Gemini at its default and at high reasoning effort."""
    sample = samples[TABLE_SAMPLE[4]]
    rows: list[Row] = []
    for effort, measurement in measure_each(sample, TABLE_SYSTEMS[4]).items():
        [run] = TABLE_SYSTEMS[4][effort].runs
        tokens = non_missing(call.reasoning_tokens for call in sample.calls[run].values())
        mean_tokens = metrics.mean(tokens)
        rows.append({"system": effort, "reasoning_tokens": mean_tokens, **measurement.cells()})
    title = "Table 4. Gemini 3.1 Pro at default and high reasoning"
    caption = (
        f"Validation sample, {sample_size_text(rows)}. Tokens are the mean a call. Cost is the sum "
        "of the recorded costs, which are estimates for default and bills for high."
    )
    tokens_column = Column("reasoning_tokens", "Reasoning tokens", "int")
    columns = [text_column("system", "Reasoning"), tokens_column, AGREEMENT, F1, SPEARMAN, _COST]
    return Table(T4, title, caption, columns, rows)


TABLES = {1: table1, 2: table2, 3: table3, 4: table4}
TABLE_NUMBERS = {T1: 1, T2: 2, T3: 3, T4: 4}
