"""Tracing a cell of Tables 1 to 4 to its formula, the code that computes it, and its proofs."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from judge_lib.data.records import column_key
from judge_lib.errors import InputError
from judge_lib.paper.published import PublishedValue
from judge_lib.paper.samples import PaperSample, PaperSamples, non_missing
from judge_lib.paper.systems import (
    PANEL_MEMBERS,
    RUNS,
    SELF_CONSENSUS,
    TABLE_SAMPLE,
    TABLE_SYSTEMS,
    Voters,
    voters_of,
)
from judge_lib.paper.tables import RESAMPLES, TABLES, measure, table3, table4, verdicts
from judge_lib.render.table import Column, Row, Table, paragraph, table_lines, text_column
from judge_lib.scores import RunKey
from judge_lib.stats import metrics
from judge_lib.stats.bootstrap import SEED, bootstrap_proportion_ci

_OVER_RUNS = ("mean", "std")  # These columns of Table 3 are computed from its other columns.
_RESAMPLED = (
    "percentile of {resamples:,} resampled agreements (seed {seed}), each "
    "Binomial({n}, ({true_pass} + {true_fail}) / {n}) / {n}"
)
# The formulas of the cells that are computed from the confusion matrix.
_FORMULAS = {
    "pass_agree": "(true passes + true fails) / n = ({true_pass} + {true_fail}) / {n}",
    "ci_low": f"the 2.5th {_RESAMPLED}",
    "ci_high": f"the 97.5th {_RESAMPLED}",
    "precision": "true passes / (true passes + false passes) = "
    "{true_pass} / ({true_pass} + {false_pass})",
    "recall": "true passes / (true passes + false fails) = "
    "{true_pass} / ({true_pass} + {false_fail})",
    "f1": "2 x true passes / (2 x true passes + false passes + false fails) = "
    "2 x {true_pass} / (2 x {true_pass} + {false_pass} + {false_fail})",
}
# The function that computes a cell, where it is not `measure` itself.
_FUNCTIONS: dict[str, Callable[..., object]] = {
    "ci_low": bootstrap_proportion_ci,
    "ci_high": bootstrap_proportion_ci,
    "pass_agree": metrics.agreement,
    "precision": metrics.precision,
    "recall": metrics.recall,
    "f1": metrics.f1,
    "spearman": metrics.spearman,
    "mean": table3,
    "std": table3,
    "reasoning_tokens": table4,
}


def explain_cell(
    samples: PaperSamples,
    number: int,
    system: str,
    column: str,
    published: Sequence[PublishedValue],
) -> Iterator[str]:
    """Yield the lines that explain a cell, or the whole row if `column` is empty."""
    table = TABLES[number](samples)
    sample = samples[TABLE_SAMPLE[number]]
    system = _matching_name(system, list(TABLE_SYSTEMS[number]), "system")
    row = next((row for row in table.rows if row["system"] == system), {})
    printed = {(value.table, value.system, value.metric): value for value in published}
    keys = _column_keys(table, column)

    yield f"{table.title}: {system}"
    yield ""
    for key in keys:
        cell = row.get(key)
        if cell is None:
            yield f"{key} is empty: {_why_empty(system, key)}"
        else:
            yield paragraph(f"{key} = {_formula(sample, number, row, key)} = {cell:.6g}", "    ")
        if value := printed.get((table.name, system, key)):
            yield paragraph(f"  {_comparison_with_paper(value, cell)}", "    ")

    filled = [key for key in keys if row.get(key) is not None]
    if filled:
        yield ""
        yield from _sources(sample, number, system, filled)
        yield from _details(sample, number, system, filled)


def code_location(function: Callable[..., object]) -> str:
    """Return a function's file and name.

    >>> code_location(metrics.recall)
    'judge_lib/stats/metrics.py: recall'
    """
    return f"{function.__module__.replace('.', '/')}.py: {function.__name__}"


def _matching_name(asked: str, names: Sequence[str], what: str) -> str:
    """Return the name that the user meant, whatever its case and punctuation."""
    for name in names:
        if column_key(name) == column_key(asked):
            return name
    raise InputError(f"this table has no {what} {asked!r}; choose from {', '.join(names)}")


def _column_keys(table: Table, asked: str) -> Sequence[str]:
    """Return the keys of the column that was asked for by key or heading, or else all of them."""
    numeric = [column for column in table.columns if column.style != "text"]
    every_key = [key for column in numeric for key in column.keys]
    if not asked:
        return every_key
    keys_of: dict[str, Sequence[str]] = {key: [key] for key in every_key}
    for column in numeric:
        keys_of[column.heading] = column.keys
    return keys_of[_matching_name(asked, list(keys_of), "column")]


def _why_empty(system: str, key: str) -> str:
    if system in PANEL_MEMBERS and key == "spearman":
        return "a panel's mean score is not comparable with a judge's score."
    if system in PANEL_MEMBERS and key in SELF_CONSENSUS:
        return "it would be a consensus of consensus rules."
    return "a run is missing, or the metric is undefined on these scores."


def _comparison_with_paper(value: PublishedValue, cell: float | None) -> str:
    outcome = "reproduced" if value.matches(cell) else "NOT reproduced"
    line = f"the paper prints {value.value:g}: {outcome}, within {value.tolerance:g}"
    return f"{line}; {value.note}" if value.note else line


def _voters(number: int, system: str, key: str) -> Voters:
    """Return the runs that vote for a cell. In Table 3 each column has its own."""
    return voters_of(system, key) if number == 3 else TABLE_SYSTEMS[number][system]


def _formula(sample: PaperSample, number: int, row: Row, key: str) -> str:
    """Return a cell's definition, followed by the same with its numbers filled in."""
    if key in _OVER_RUNS:
        return _formula_over_runs(row, key)
    voters = _voters(number, row["system"], key)
    if key == "spearman":
        return _spearman_formula(sample, voters.runs[0])
    calls_of_runs = [sample.calls[run].values() for run in voters.runs]
    if key == "cost_per_200":
        costs = [non_missing(call.cost for call in calls) for calls in calls_of_runs]
        definition = f"the sum of cost_usd over the {sum(map(len, costs))} calls that record one"
        sums = " + ".join(f"{math.fsum(of_run):.10g}" for of_run in costs)
        return f"{definition} = {sums}" if len(costs) > 1 else definition
    if key == "reasoning_tokens":
        tokens = non_missing(call.reasoning_tokens for call in calls_of_runs[0])
        return f"the mean of reasoning_tokens = {math.fsum(tokens):.10g} / {len(tokens)}"

    passes = verdicts(sample, voters)
    counts = metrics.confusion(passes.values(), [sample.human_passes[proof] for proof in passes])
    formula = _FORMULAS["pass_agree" if number == 3 else key]
    resamples = RESAMPLES.get(number)
    return formula.format(**counts._asdict(), n=counts.n, resamples=resamples, seed=SEED)


def _formula_over_runs(row: Row, key: str) -> str:
    terms = [f"{row[run]:.6f}" for run in RUNS]
    if key == "mean":
        return f"({' + '.join(terms)}) / 4"
    return f"sqrt(sum((x - mean)^2) / (4 - 1)) over x = {', '.join(terms)}"


def _spearman_formula(sample: PaperSample, run: RunKey) -> str:
    scores = sample.scores[run]
    u = metrics.centred_ranks(list(scores.values()))
    v = metrics.centred_ranks([sample.human[proof] for proof in scores])
    uv = math.fsum(x * y for x, y in zip(u, v, strict=True))
    uu = math.fsum(x * x for x in u)
    vv = math.fsum(y * y for y in v)
    return (
        "sum(u x v) / sqrt(sum(u x u) x sum(v x v)), where u and v are the judge's and the "
        f"human's average ranks minus the mean rank = {uv} / sqrt({uu} x {vv})"
    )


def _sources(sample: PaperSample, number: int, system: str, keys: Sequence[str]) -> Iterator[str]:
    """Yield the functions that compute some cells of a row, and the files that they read."""
    functions = [verdicts, measure, *(_FUNCTIONS[key] for key in keys if key in _FUNCTIONS)]
    yield "Code"
    for function in dict.fromkeys(functions):
        yield f"  {code_location(function)}"

    runs: list[RunKey] = []
    for key in keys:
        for column in RUNS if key in _OVER_RUNS else [key]:
            runs += _voters(number, system, column).runs
    yield "Data"
    yield f"  instances.csv: the human scores of {len(sample.human):,} proofs"
    for file in dict.fromkeys(sample.folder.runs[run].file for run in runs):
        yield f"  {file}"


def _details(sample: PaperSample, number: int, system: str, keys: Sequence[str]) -> Iterator[str]:
    """Yield what is needed to check the cells against the score files."""
    key = keys[0]
    if key in ("cost_per_200", "reasoning_tokens"):  # These sum a whole column of a file.
        return
    yield ""
    covers_several_runs = key in _OVER_RUNS or len(keys) > 1
    if number == 3 and covers_several_runs:
        yield f"For the proofs behind one run: --explain 3 {system} {RUNS[1]}"
    elif key == "spearman":
        yield from _score_counts(sample, _voters(number, system, key).runs[0])
    else:
        yield from _proofs_by_outcome(sample, _voters(number, system, key))


def _score_counts(sample: PaperSample, run: RunKey) -> Iterable[str]:
    """Return the lines of a table that counts the proofs by the judge's and the human's score."""
    counts = Counter((score, sample.human[proof]) for proof, score in sample.scores[run].items())
    humans = sorted({human for _, human in counts})
    columns = [text_column("judge", "Proofs")]
    columns += [Column(str(human), f"human {human:g}", "int") for human in humans]
    rows: list[Row] = []
    for judge in sorted({judge for judge, _ in counts}):
        cells = {str(human): counts[judge, human] for human in humans}
        rows.append({"judge": f"judge {judge:g}", **cells})
    return table_lines(Table("scores", "", "", columns, rows))


def _proofs_by_outcome(sample: PaperSample, voters: Voters) -> Iterator[str]:
    """Yield the ids in each cell of the confusion matrix, apart from the many true fails."""
    passes = verdicts(sample, voters)
    ids: dict[tuple[bool | None, bool], list[str]] = {}
    for proof, human in sample.human_passes.items():
        ids.setdefault((passes.get(proof), human), []).append(sample.ids[proof])

    outcomes = {
        "true passes": ids.get((True, True), []),
        "false passes": ids.get((True, False), []),
        "false fails": ids.get((False, True), []),
        "left out for a missing score": ids.get((None, True), []) + ids.get((None, False), []),
    }
    for outcome, names in outcomes.items():
        if names:
            yield paragraph(f"{outcome} ({len(names)}): {' '.join(names)}", "  ")
    yield f"true fails ({len(ids.get((False, False), []))}): every other proof of the sample"
