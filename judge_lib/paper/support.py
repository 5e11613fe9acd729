"""The tables behind the paper's prose."""

from collections import Counter
from dataclasses import asdict

from judge_lib.analysis import accuracy
from judge_lib.analysis.accuracy import AGREEMENT, COST, PRECISION_RECALL_F1, SPEARMAN, SYSTEM, N
from judge_lib.analysis.systems import System
from judge_lib.data.samples import SAMPLES
from judge_lib.data.scores import RunKey
from judge_lib.paper import runs
from judge_lib.paper.runs import Paper
from judge_lib.render.table import Column, Row, Table, text_column
from judge_lib.stats.agreement import mean_bias, ratio
from judge_lib.stats.ranks import spearman

_SAMPLE = text_column("sample", "Sample")
_REASONING, _RUN = text_column("reasoning", "Reasoning"), text_column("run", "Run")


def verdict_row(paper: Paper, system: System) -> dict[str, object]:
    counts = system.confusion(paper.truth)
    rates = {"precision": counts.precision, "recall": counts.recall, "f1": counts.f1}
    return (
        {"system": system.name, "n": counts.n, "pass_agree": counts.agreement}
        | rates
        | asdict(counts)
    )


def key_row(key: RunKey) -> dict[str, object]:
    return {"system": key.judge, "reasoning": key.reasoning, "run": key.run}


def runs_on(paper: Paper, sample: str) -> dict[RunKey, System]:
    """Every run in the folder that has a score on the sample."""
    rows = set(paper.rows(sample))
    return {
        key: paper.judge(key, sample)
        for key, run in sorted(paper.folder.runs.items())
        if any(row in rows and s is not None for row, s in zip(run.row_of, run.score, strict=True))
    }


def confusion_counts(paper: Paper) -> Table:
    wanted = [(name, "validation") for name in (*runs.VALIDATION_SYSTEMS, runs.ALL_THREE)]
    wanted += [(name, "all") for name in runs.FULL_SYSTEMS]
    rows = paper.available(
        lambda w: verdict_row(paper, paper.system(*w)) | {"sample": w[1]}, wanted
    )
    outcomes = ("true_pass", "false_pass", "false_fail", "true_fail")
    columns = [
        _SAMPLE,
        SYSTEM,
        N,
        *(Column(k, k.replace("_", " ").capitalize(), "int") for k in outcomes),
    ]
    caption = (
        "Verdicts on n instances against the human's. A false pass is a proof the human failed."
    )
    return Table("confusion_counts", "Confusion counts", caption, columns, rows)


def self_consensus(paper: Paper) -> Table:
    wanted = [(judge, needed) for judge in runs.CHEAP for needed in (2, 3)]
    rows = paper.available(lambda w: verdict_row(paper, paper.self_consensus(*w)), wanted)
    caption = (
        "A judge's three replicates as a panel, on the n validation instances where all three have "
        "a score. Self-majority needs two passes and self-all-3 needs three."
    )
    columns = [SYSTEM, N, AGREEMENT, *PRECISION_RECALL_F1]
    return Table("self_consensus", "Self-consensus", caption, columns, rows)


def prior_sample(paper: Paper) -> Table:
    def row(key: RunKey, judge: System) -> Row:
        first = judge.on(judge.calls.keys() - judge.stumbled).confusion(paper.truth)
        more = {"spearman": spearman(judge.score_counts(paper.truth)), "cost": judge.cost}
        at_first = {"first_n": first.n, "first_pass_agree": first.agreement}
        return verdict_row(paper, judge) | key_row(key) | more | at_first

    rows = accuracy.by_agreement([row(*item) for item in runs_on(paper, "prior").items()])
    columns = [
        *(SYSTEM, _REASONING, N, AGREEMENT, *PRECISION_RECALL_F1, SPEARMAN, COST),
        *(Column("first_n", "n at first", "int"), Column("first_pass_agree", "Agreement at first")),
    ]
    caption = (
        "The exploratory sample, on the n instances that have a score. The last two columns keep "
        "only the calls that scored at their first attempt."
    )
    return Table("prior_sample", "Every configuration on the prior sample", caption, columns, rows)


def bias(paper: Paper) -> Table:
    rows = []
    for sample in ("validation", "prior", "remaining"):
        for key, judge in runs_on(paper, sample).items():
            counts = judge.score_counts(paper.truth)
            rows.append(
                key_row(key) | {"sample": sample, "n": len(judge.scores), "bias": mean_bias(counts)}
            )
    columns = [_SAMPLE, SYSTEM, _REASONING, _RUN, N, Column("bias", "Mean bias", "+.3f")]
    caption = (
        "The mean of judge minus human over n scored instances, in points. Above 0 is generous."
    )
    return Table("bias", "Mean bias", caption, columns, rows)


def provider_mix(paper: Paper) -> Table:
    served: dict[str, Counter[str]] = {}
    for key, run in sorted(paper.folder.runs.items()):
        served.setdefault(key.judge, Counter()).update(filter(None, run.provider))
    rows = [
        {"system": judge, "provider": provider, "n": calls, "share": calls / hosts.total()}
        for judge, hosts in served.items()
        for provider, calls in hosts.most_common()
    ]
    columns = [SYSTEM, text_column("provider", "Provider"), N, Column("share", "Share")]
    caption = "The n calls that each host served, among those that record one: the replicates."
    return Table("provider_mix", "Provider mix", caption, columns, rows)


def baseline(paper: Paper) -> Table:
    rows = []
    for sample in (*SAMPLES, "all"):
        humans = [paper.truth.passes[row] for row in paper.rows(sample)]
        agreement = ratio(humans.count(False), len(humans))
        rows.append(
            {"sample": sample, "n": len(humans), "passes": sum(humans), "pass_agree": agreement}
        )
    columns = [_SAMPLE, N, Column("passes", "Human passes", "int"), AGREEMENT]
    caption = "The agreement of a judge that fails all n proofs: the share that the humans failed."
    return Table("baseline", "The fail-everything baseline", caption, columns, rows)


def rules_by_sample(paper: Paper) -> Table:
    samples = (*SAMPLES, "all")

    def row(name: str) -> Row:
        systems = {sample: paper.system(name, sample) for sample in samples}
        return {"system": name} | {s: systems[s].confusion(paper.truth).agreement for s in samples}

    columns = [SYSTEM, *(Column(s, f"{s} (n = {len(paper.rows(s)):,})") for s in samples)]
    caption = "Agreement of the original runs. The trio was chosen on prior, and the rule on all."
    rows = paper.available(row, runs.FULL_SYSTEMS)
    return Table("rules_by_sample", "Each rule on each sample", caption, columns, rows)


SUPPORT = (
    confusion_counts,
    self_consensus,
    prior_sample,
    bias,
    provider_mix,
    baseline,
    rules_by_sample,
)
