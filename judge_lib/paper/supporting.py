"""The tables behind the paper's prose. Each title is the question that its table answers."""

from collections import Counter
from collections.abc import Iterator
from itertools import combinations
from statistics import fmean, median
from typing import Any

from judge_lib.data.scores import SAMPLES, RunKey, benchmark_samples
from judge_lib.paper import tables
from judge_lib.paper.tables import ALL_THREE, SYSTEMS, Sample, Samples, Voters, verdicts, voters_of
from judge_lib.render.table import Column, Table, ends, text_column
from judge_lib.reports.columns import AGREEMENT, COST, SYSTEM, N
from judge_lib.stats.consensus import PASS_MARK
from judge_lib.stats.metrics import Confusion, mean, ratio
from judge_lib.stats.paired import difference

# The systems of Tables 1 and 2 on their samples. The prose adds all-three-pass to Table 1's.
COMPARED = {"validation": SYSTEMS[1] | {ALL_THREE: voters_of(ALL_THREE)}, "all": SYSTEMS[2]}
_SAMPLE, _HOST = text_column("sample", "Sample"), text_column("provider", "Host")
_LEAST_PAIRS = 10
_Calls = dict[int, list[dict[str, Any]]]


def supporting_tables(samples: Samples) -> Iterator[Table]:
    """Yield the tables of tables/supporting/."""
    yield _confusion_counts(samples)
    yield _baseline(samples)
    yield _prior_sample(samples["prior"])
    yield from _every_run(samples)
    yield _failures(samples["all"])
    yield _self_consensus(samples["validation"])
    yield _changed_verdicts(samples)
    yield _provider_mix(samples["all"])
    yield _hosts(samples["validation"])


def correct(sample: Sample, voters: Voters) -> dict[int, bool]:
    """Return whether each of a system's verdicts is the human's."""
    passes = verdicts(sample, voters)
    return {proof: passes[proof] == (sample.human[proof] >= PASS_MARK) for proof in passes}


def _run_row(sample: Sample, key: RunKey) -> dict[str, Any]:
    return {"system": key.judge, **key._asdict(), **tables.measure(sample, Voters((key,)))}


def _confusion_counts(samples: Samples) -> Table:
    rows = [
        {"sample": name, **row}
        for name, systems in COMPARED.items()
        for row in tables.measure_each(samples[name], systems)
    ]
    counts = [Column(key, key.replace("_", " ").capitalize(), "int") for key in Confusion._fields]
    caption = "A false pass is a proof that the system passed and the human failed."
    title = "What are the counts behind Tables 1 and 2?"
    return Table("confusion_counts", title, caption, [_SAMPLE, SYSTEM, N, *counts], rows)


def _baseline(samples: Samples) -> Table:
    rows = []
    for name, sample in samples.items():
        ids = list(sample.folder.instances.position)
        n, passes = len(sample.human), sum(score >= PASS_MARK for score in sample.human.values())
        row = {"sample": name, "n": n, "passes": passes, "pass_agree": ratio(n - passes, n)}
        if name != "all":
            row["drawn"] = sum(benchmark_samples().get(ids[p]) == name for p in sample.human)
        rows.append(row)
    columns = [_SAMPLE, N, Column("passes", "Human passes", "int"), AGREEMENT]
    columns.append(Column("drawn", "Drawn by the seeds", "int"))
    caption = (
        "Agreement is that of a judge that fails all n proofs. The last column counts the proofs "
        "that the paper's seeds, 42 and then 7, put in this same sample."
    )
    return Table("baseline", "How well does failing every proof do?", caption, columns, rows)


def _prior_sample(sample: Sample) -> Table:
    rows = []
    for key in sample.scores:
        retried = sample.recorded(key, "first_attempt_failure")
        first = [right for p, right in correct(sample, Voters((key,))).items() if p not in retried]
        at_first = {"first_n": len(first), "first_pass_agree": mean(first)}
        rows.append(_run_row(sample, key) | at_first)
    columns = [SYSTEM, tables.EFFORT, N, AGREEMENT, *tables.PRECISION_RECALL_F1]
    columns += [tables.SPEARMAN, COST, Column("first_n", "n at first", "int")]
    columns += [Column("first_pass_agree", "Agreement at first")]
    caption = (
        "The figures cover the n proofs that have a score. The last two columns give n and "
        "agreement for only the calls that gave a score at their first attempt."
    )
    title = "How did each judge do on the exploratory sample?"
    return Table("prior_sample", title, caption, columns, tables.by_agreement(rows))


def _every_run(samples: Samples) -> Iterator[Table]:
    rows = []
    for name in SAMPLES:
        sample = samples[name]
        for key in sample.scores:
            row = {"sample": name, **_run_row(sample, key)}
            thinking = sample.recorded(key, "reasoning_tokens").values()
            row["reasoning_tokens"] = median(thinking) if thinking else None
            for column in ("prompt_tokens", "completion_tokens"):
                row[column] = sum(sample.recorded(key, column).values()) or None
            row["basis"] = ", ".join(sorted({*sample.recorded(key, "cost_basis").values()})) or None
            row["odd"] = sum(score not in (0, 1, 6, 7) for score in sample.scores[key].values())
            rows.append(row)
    run = [_SAMPLE, SYSTEM, tables.EFFORT, text_column("run", "Run"), N]
    columns = [*run, Column("bias", "Mean bias", "+.3f"), Column("odd", "Other scores", "int")]
    caption = (
        "Bias is the judge's score minus the human's, over the n proofs that have a score. Above 0 "
        "is generous. Other scores are those that the prompt does not offer: not 0, 1, 6 or 7."
    )
    yield Table("bias", "Which judges are generous, and which harsh?", caption, columns, rows)
    columns = [*run, Column("reasoning_tokens", "Reasoning tokens", "int")]
    columns += [Column(f"{key}_tokens", key.title(), "int") for key in ("prompt", "completion")]
    columns += [COST, text_column("basis", "Basis")]
    caption = (
        "Reasoning tokens are the median over calls. Prompt and completion tokens, and cost, are "
        "sums. A cost was billed by OpenRouter, or estimated from tokens by the paper's author."
    )
    yield Table("tokens", "How long did each run reason, and at what cost?", caption, columns, rows)


def _self_consensus(sample: Sample) -> Table:
    systems = {
        f"{judge} {rule.replace('_', '-')}": voters_of(judge, rule)
        for judge in tables.CHEAP
        for rule in tables.SELF_CONSENSUS
    }
    caption = (
        "A judge's three replicates vote as a panel, on the n validation proofs where all three "
        "have a score. Self-majority needs two passes, and self-all-3 needs three."
    )
    title = "What does one judge gain by voting three times?"
    columns = [SYSTEM, N, AGREEMENT, *tables.PRECISION_RECALL_F1]
    return Table("self_consensus", title, caption, columns, tables.measure_each(sample, systems))


def _replicate_calls(sample: Sample, judge: str) -> _Calls:
    """Return each proof's calls in a judge's replicates, where they have a score and a host."""
    calls: _Calls = {}
    for key in [key for key in sample.scores if key.judge == judge and key.run in tables.RUNS[1:]]:
        cells = {name: sample.recorded(key, name) for name in ("reasoning_tokens", "cost")}
        cells["pass_agree"] = correct(sample, Voters((key,)))
        for proof, host in sample.recorded(key, "provider").items():
            if all(proof in column for column in cells.values()):
                call = {name: column[proof] for name, column in cells.items()}
                calls.setdefault(proof, []).append({"host": host, **call})
    return calls


def _changed_verdicts(samples: Samples) -> Table:
    def changes(sample: Sample, before: Voters, after: Voters) -> list[bool]:
        old, new = verdicts(sample, before), verdicts(sample, after)
        return [old[proof] != new[proof] for proof in old if proof in new]

    validation = samples["validation"]
    rerun = verdicts(validation, voters_of(tables.OPUS, "rep1"))
    twice = validation._replace(human={proof: validation.human[proof] for proof in rerun})
    changed = {
        (name, "orig and rep1"): changes(twice, voters_of(name), voters_of(name, "rep1"))
        for name in (tables.OPUS, ALL_THREE)
    }
    changed[tables.GEMINI, "default and high"] = changes(validation, *SYSTEMS[4].values())
    pair, trio = voters_of("deepseek+gpt-oss"), voters_of(ALL_THREE)
    changed[ALL_THREE, "with and without Gemma"] = changes(samples["all"], pair, trio)
    for judge in tables.CHEAP:
        changed[judge, "one host"], changed[judge, "two hosts"] = [], []
        for calls in _replicate_calls(validation, judge).values():
            for a, b in combinations(calls, 2):
                between = "one host" if a["host"] == b["host"] else "two hosts"
                changed[judge, between].append(a["pass_agree"] != b["pass_agree"])
    rows = [
        {"system": system, "between": between, "n": len(pairs)}
        | {"changed": sum(pairs), "share": mean(pairs)}
        for (system, between), pairs in changed.items()
        if pairs
    ]
    columns = [SYSTEM, text_column("between", "Comparing"), N, Column("changed", "Changed", "int")]
    caption = (
        "Each row counts n pairs of verdicts on the same proof. Orig and rep1 are compared on "
        "the proofs that Opus graded twice. The rows on hosts take every pair of a proof's "
        "replicate calls, by whether one host served both; those pairs are not independent."
    )
    title = "How often does a verdict change?"
    return Table("changed_verdicts", title, caption, [*columns, Column("share", "Share")], rows)


def _provider_mix(sample: Sample) -> Table:
    served: dict[str, Counter[str]] = {}
    for key in sample.scores:
        served.setdefault(key.judge, Counter()).update(sample.recorded(key, "provider").values())
    rows = [
        {"system": judge, "provider": host, "n": calls, "share": calls / hosts.total()}
        for judge, hosts in served.items()
        for host, calls in hosts.most_common()
    ]
    caption = "Each host served n calls. Only the replicates recorded their hosts."
    columns = [SYSTEM, _HOST, N, Column("share", "Share")]
    return Table("provider_mix", "Which hosts served the calls?", caption, columns, rows)


def _host_row(sample: Sample, calls: _Calls, host: str) -> dict[str, Any]:
    """Compare a host with the others, on the proofs that both it and another host graded."""
    paired = [p for p in calls if {call["host"] == host for call in calls[p]} == {True, False}]
    if len(paired) < _LEAST_PAIRS:
        return {}

    def means(column: str, at_host: bool) -> list[float]:
        sides = ([call for call in calls[p] if (call["host"] == host) == at_host] for p in paired)
        return [fmean(call[column] for call in side) for side in sides]

    row: dict[str, Any] = {"provider": host, "n": len(paired)}
    for prefix, at_host in (("", True), ("others_", False)):
        row[f"{prefix}reasoning_tokens"] = median(means("reasoning_tokens", at_host))
        row[f"{prefix}cost"] = 1000 * fmean(means("cost", at_host))
        row[f"{prefix}pass_agree"] = fmean(means("pass_agree", at_host))
    both = zip(paired, means("pass_agree", True), means("pass_agree", False), strict=True)
    gap = difference((sample.problem_of.get(p), own - others, 1) for p, own, others in both)
    return row | ends("gap", gap.interval())


def _hosts(sample: Sample) -> Table:
    rows = []
    for judge in tables.CHEAP:
        calls = _replicate_calls(sample, judge)
        for host, _ in Counter(c["host"] for own in calls.values() for c in own).most_common():
            if row := _host_row(sample, calls, host):
                rows.append({"system": judge, **row})
    columns = [SYSTEM, _HOST, N]
    for key, heading, style in (
        ("reasoning_tokens", "Tokens", "int"),
        ("cost", "Cost", "usd"),
        ("pass_agree", "Agreement", ".3f"),
    ):
        columns += [Column(key, heading, style), Column(f"others_{key}", "at others", style)]
    columns.append(Column("gap", "Gap in agreement", "+.3f", interval=True))
    caption = (
        "Each row compares a host with the judge's other hosts, on the n proofs that both graded "
        f"in the replicates. A host needs {_LEAST_PAIRS} such proofs to be shown, and each proof "
        "counts once on each side. Tokens are the median of reasoning tokens, and cost is for "
        "1,000 calls. The gap is a 95% interval for the host's agreement minus the others', which "
        "allows for problems and is not corrected. Where one host served most calls, the other "
        "rows mostly compare with it. Hosts were not assigned at random, and no row records a "
        "quantisation, so the table shows how hosts differ but not why."
    )
    return Table("hosts", "Do hosts differ on the same proofs?", caption, columns, rows)


def _failures(sample: Sample) -> Table:
    rows: list[dict[str, Any]] = []
    for key in sample.scores:
        calls = sample.human.keys() & sample.folder.runs[key].row_of
        right = correct(sample, Voters((key,)))
        failed = sample.recorded(key, "first_attempt_failure").keys() | (calls - right.keys())
        row = {"system": " ".join(key), "calls": len(calls), "undecided": len(calls) - len(right)}
        row |= {"first_attempt_failures": len(failed), "failure_rate": len(failed) / len(calls)}
        row["pass_agree"] = mean([*right.values()])
        row["pass_agree_failures_wrong"] = sum(right[p] for p in calls - failed) / len(calls)
        rows.append(row)
    columns = [SYSTEM, Column("calls", "Calls", "int")]
    columns += [Column("first_attempt_failures", "Failed at first", "int")]
    columns += [Column("failure_rate", "Rate"), Column("undecided", "Never scored", "int")]
    columns += [AGREEMENT, Column("pass_agree_failures_wrong", "Failures as wrong")]
    caption = (
        f"Of n = {sum(row['calls'] for row in rows):,} calls, these gave no score at their first "
        "attempt. The last column counts each of those as a wrong verdict, whatever a retry said."
    )
    return Table("failures", "How often do calls fail, and does it matter?", caption, columns, rows)
