"""Tracing a cell of Tables 1 to 4 to its formula, and to the rows of the score files."""

import math
from collections.abc import Iterator, Mapping, Sequence

from judge_lib.data.records import column_key
from judge_lib.errors import InputError
from judge_lib.paper.published import PublishedValue
from judge_lib.paper.samples import PaperSample, PaperSamples
from judge_lib.paper.systems import (
    PANEL_MEMBERS,
    RUNS,
    SELF_CONSENSUS,
    TABLE_SAMPLE,
    TABLE_SYSTEMS,
    Voters,
    voters_of,
)
from judge_lib.paper.tables import RESAMPLES, TABLES, verdicts
from judge_lib.render.table import Row, Table
from judge_lib.scores import RunKey
from judge_lib.stats.bootstrap import SEED
from judge_lib.stats.consensus import PASS_MARK
from judge_lib.stats.metrics import confusion, ranks

_ByProof = Mapping[int, float]
# What a proof is called, by the system's verdict and then the human's.
_OUTCOMES = {
    (True, True): "true passes",
    (True, False): "false passes",
    (False, True): "false fails",
    (False, False): "true fails",
}
_NO_VERDICT = "left out for a missing score"
_UNUSED_OUTCOMES = {
    "precision": ("false fails", "true fails"),
    "recall": ("false passes", "true fails"),
    "f1": ("true fails",),
}
_DRAWS = (
    "percentile of {resamples:,} resampled agreements (seed {seed}), each "
    "Binomial({n}, ({true_pass} + {true_fail}) / {n}) / {n}"
)
_FORMULAS = {
    "pass_agree": "(true passes + true fails) / n = ({true_pass} + {true_fail}) / {n}",
    "ci_low": f"the 2.5th {_DRAWS}",
    "ci_high": f"the 97.5th {_DRAWS}",
    "precision": "true passes / (true passes + false passes) = "
    "{true_pass} / ({true_pass} + {false_pass})",
    "recall": "true passes / (true passes + false fails) = "
    "{true_pass} / ({true_pass} + {false_fail})",
    "f1": "2 x true passes / (2 x true passes + false passes + false fails) = "
    "2 x {true_pass} / (2 x {true_pass} + {false_pass} + {false_fail})",
}


def explain_cell(
    samples: PaperSamples,
    number: int,
    system: str,
    column: str,
    published: Sequence[PublishedValue],
) -> Iterator[str]:
    """Yield a cell's formula and the proofs behind it. With no `column`, explain the whole row."""
    table = TABLES[number](samples)
    sample = samples[TABLE_SAMPLE[number]]
    system = _choose(system, list(TABLE_SYSTEMS[number]), "system")
    keys = _keys(table, column)
    rows = {row["system"]: row for row in table.rows}
    row = rows.get(system, {})
    printed = {(figure.table, figure.system, figure.metric): figure for figure in published}

    yield f"{table.title}: {system}"
    yield ""
    for key in keys:
        cell = row.get(key)
        if cell is None:
            yield f"{key} is left out: {_why_empty(system, key)}"
        else:
            yield f"{key} = {_formula(sample, number, row, key)} = {cell:.6g}"
        if figure := printed.get((table.name, system, key)):
            yield _beside_the_print(figure, cell)

    first_key = keys[0]
    if row.get(first_key) is not None:
        yield "\nA pass is a score of 6 or more. Rows are numbered with the header as row 1."
        for voters in _voters(number, system, first_key):
            yield from _proofs(sample, voters, first_key)


def _choose(asked: str, names: Sequence[str], what: str) -> str:
    """Return the name that the user meant, whatever its case and punctuation."""
    for name in names:
        if column_key(name) == column_key(asked):
            return name
    raise InputError(f"this table has no {what} {asked!r}; choose from {', '.join(names)}")


def _keys(table: Table, asked: str) -> Sequence[str]:
    """Return the keys of the column that was asked for by key or heading, or else all of them."""
    numeric = [column for column in table.columns if column.style != "text"]
    every_key = [key for column in numeric for key in column.keys]
    if not asked:
        return every_key
    keys_of: dict[str, Sequence[str]] = {key: [key] for key in every_key}
    for column in numeric:
        keys_of[column.heading] = column.keys
    return keys_of[_choose(asked, list(keys_of), "column")]


def _why_empty(system: str, key: str) -> str:
    if system in PANEL_MEMBERS and key == "spearman":
        return "a panel's mean score is not comparable with a judge's score."
    if system in PANEL_MEMBERS and key in SELF_CONSENSUS:
        return "it would be a consensus of consensus rules."
    return "a run is missing, or the figure is undefined on these scores."


def _beside_the_print(figure: PublishedValue, cell: float | None) -> str:
    outcome = "reproduced" if figure.matches(cell) else "NOT reproduced"
    line = f"  the paper prints {figure.value:g}: {outcome}, within {figure.tolerance:g}"
    return f"{line}; {figure.note}" if figure.note else line


def _voters(number: int, system: str, key: str) -> list[Voters]:
    """Return who voted for a cell. In Table 3 that depends on the column."""
    if number != 3:
        return [TABLE_SYSTEMS[number][system]]
    runs = RUNS if key in ("mean", "std") else [key]
    return [voters_of(system, run) for run in runs]


def _formula(sample: PaperSample, number: int, row: Row, key: str) -> str:
    """Return a cell's definition, and then the same with its numbers put in."""
    if key in ("mean", "std"):
        return _formula_over_runs(row, key)
    [voters] = _voters(number, row["system"], key)
    if key == "spearman":
        return _spearman_formula(sample, voters.runs[0])
    if key == "cost_per_200":
        sums, calls = _sums([_costs(sample, run) for run in voters.runs])
        return f"the sum of cost_usd over the {calls} calls that record one = {sums}"
    if key == "reasoning_tokens":
        sums, calls = _sums([_reasoning_tokens(sample, run) for run in voters.runs])
        return f"the mean of reasoning_tokens = {sums} / {calls}"

    passes = verdicts(sample, voters)
    human_passes = [sample.human[proof] >= PASS_MARK for proof in passes]
    counts = confusion(passes.values(), human_passes)
    formula = _FORMULAS["pass_agree" if number == 3 else key]
    resamples = RESAMPLES.get(number)
    return formula.format(**counts._asdict(), n=counts.n, resamples=resamples, seed=SEED)


def _formula_over_runs(row: Row, key: str) -> str:
    terms = [f"{row[run]:.6f}" for run in RUNS]
    if key == "mean":
        return f"({' + '.join(terms)}) / 4"
    return f"sqrt(sum((x - mean)^2) / (4 - 1)) over x = {', '.join(terms)}"


def _spearman_formula(sample: PaperSample, run: RunKey) -> str:
    u, v = _centred_ranks(sample, run)
    uv = math.fsum(u[proof] * v[proof] for proof in u)
    uu = math.fsum(rank * rank for rank in u.values())
    vv = math.fsum(rank * rank for rank in v.values())
    return (
        "sum(u x v) / sqrt(sum(u x u) x sum(v x v)), where u and v are the judge's and the "
        f"human's average ranks less the mean rank = {uv} / sqrt({uu} x {vv})"
    )


def _centred_ranks(sample: PaperSample, run: RunKey) -> tuple[_ByProof, _ByProof]:
    """Return the judge's and the human's rank of each proof, less the mean rank."""
    judge = sample.scores[run]
    mean_rank = (len(judge) + 1) / 2

    def centred(scores: _ByProof) -> _ByProof:
        own_ranks = ranks([scores[proof] for proof in judge])
        return {proof: rank - mean_rank for proof, rank in zip(judge, own_ranks, strict=True)}

    return centred(judge), centred(sample.human)


def _costs(sample: PaperSample, run: RunKey) -> _ByProof:
    calls = sample.calls[run]
    return {proof: call.cost for proof, call in calls.items() if call.cost is not None}


def _reasoning_tokens(sample: PaperSample, run: RunKey) -> _ByProof:
    tokens = {proof: call.reasoning_tokens for proof, call in sample.calls[run].items()}
    return {proof: count for proof, count in tokens.items() if count is not None}


def _sums(runs: Sequence[_ByProof]) -> tuple[str, int]:
    """Write out each run's sum, and count the calls in them."""
    sums = [f"{math.fsum(run.values()):.10g}" for run in runs]
    calls = sum(len(run) for run in runs)
    return " + ".join(sums), calls


def _proofs(sample: PaperSample, voters: Voters, key: str) -> Iterator[str]:
    """Yield the files read, and each proof with its scores and rows, grouped by its outcome."""
    yield "\nScore files read, with instances.csv for the human scores:"
    for run in voters.runs:
        yield f"  {sample.folder.runs[run].file}"

    ids = list(sample.folder.instances.position)
    facts = _facts(sample, voters, key)
    for outcome, proofs in _by_outcome(sample, voters).items():
        if outcome in _UNUSED_OUTCOMES.get(key, ()):
            continue
        yield f"\n{outcome}: {len(proofs)}"
        for proof in proofs:
            parts = [f"{name} {_cells(columns, proof)}" for name, columns in facts.items()]
            yield "  ".join(["", ids[proof], *parts])


def _by_outcome(sample: PaperSample, voters: Voters) -> dict[str, list[int]]:
    passes = verdicts(sample, voters)
    groups: dict[str, list[int]] = {outcome: [] for outcome in _OUTCOMES.values()}
    for proof, human_score in sample.human.items():
        if proof in passes:
            outcome = _OUTCOMES[passes[proof], human_score >= PASS_MARK]
            groups[outcome].append(proof)
        else:
            groups.setdefault(_NO_VERDICT, []).append(proof)
    return groups


def _facts(sample: PaperSample, voters: Voters, key: str) -> dict[str, Sequence[_ByProof]]:
    """Return what is shown of each proof, under its label, with a column for each voter."""
    facts: dict[str, Sequence[_ByProof]] = {}
    facts["judge"] = [sample.scores[run] for run in voters.runs]
    facts["human"] = [sample.human]
    if key == "cost_per_200":
        facts["cost"] = [_costs(sample, run) for run in voters.runs]
    if key == "reasoning_tokens":
        facts["reasoning_tokens"] = [_reasoning_tokens(sample, run) for run in voters.runs]
    if key == "spearman":
        facts["u, v"] = _centred_ranks(sample, voters.runs[0])
    facts["row"] = [sample.folder.runs[run].row_of for run in voters.runs]
    return facts


def _cells(columns: Sequence[_ByProof], proof: int) -> str:
    return ", ".join(f"{column[proof]:.10g}" if proof in column else "-" for column in columns)
