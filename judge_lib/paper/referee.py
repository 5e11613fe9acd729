"""The tables that the paper's referee asked for. Each title is the question that its table answers.

An interval headed 95% CI takes the proofs to be independent. The one beside it, by problem, is
the cluster bootstrap, which allows for a judge's errors falling together on a few problems.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, combinations, product
from statistics import fmean
from typing import Any

from judge_lib.paper import tables
from judge_lib.paper.supporting import COMPARED, correct
from judge_lib.paper.tables import ALL_THREE, SYSTEMS, Sample, Samples, Voters, verdicts, voters_of
from judge_lib.render.table import Column, Table, ends, text_column
from judge_lib.reports.columns import A_AND_B, AGREEMENT, CI, COST, SYSTEM, N
from judge_lib.reports.comparisons import MARGIN
from judge_lib.reports.rules import replay, replay_table
from judge_lib.reports.selection import select, selection_table
from judge_lib.reports.study import study_of
from judge_lib.reports.systems import Study
from judge_lib.stats import metrics
from judge_lib.stats.bootstrap import RESAMPLES, bootstrap, cluster_means, percentile_interval
from judge_lib.stats.consensus import PASS_MARK
from judge_lib.stats.intervals import tango, wilson
from judge_lib.stats.paired import ALPHA, difference, holm, mcnemar, within_margin

Draws = Sequence[float | None]  # A statistic of each resample, or None where it is undefined.
_SCORE_RESAMPLES = 1000
_BY_PROBLEM = Column("cluster", "By problem", interval=True)
_DIFFERENCE = Column("difference", "A - B", "+.3f")
_CLUSTERS = f"The interval by problem comes from {RESAMPLES:,} resamples of whole problems."
_WILSON = f"The 95% CI is Wilson's, which takes the proofs to be independent. {_CLUSTERS}"


def referee_tables(samples: Samples) -> Iterator[Table]:
    """Yield the tables of tables/referee/."""
    validation = samples["validation"]
    yield from _paired_tests(samples)
    yield _precision_differences(validation)
    yield from _each_system(validation, COMPARED["validation"], "validation", "validation sample")
    yield from _each_system(samples["all"], COMPARED["all"], "full", "full benchmark")
    yield from _graded(validation)
    yield from _rules(samples)
    yield from _repeats(validation)


def _by_problem(sample: Sample, values: Mapping[int, Any]) -> list[list[Any]]:
    """Group the proofs' values by problem. There are no groups unless each has a problem id."""
    groups: dict[str, list[Any]] = {}
    if values.keys() <= sample.problem_of.keys():
        for proof, value in values.items():
            groups.setdefault(sample.problem_of[proof], []).append(value)
    # They are sorted by name, so that the order of a file's rows cannot change a resample.
    return [groups[problem] for problem in sorted(groups)]


def _interval(draws: Draws, level: float = 0.95) -> tuple[float, float] | None:
    """Return the percentile interval, or None if it has no width, which would look certain."""
    defined = [draw for draw in draws if draw is not None]
    interval = percentile_interval(defined, level) if len(defined) > 1 else None
    return interval if interval and interval[0] < interval[1] else None


def _minus(a: Draws, b: Draws) -> Draws:
    return [None if x is None or y is None else x - y for x, y in zip(a, b, strict=True)]


def _rate(sample: Sample, outcomes: Mapping[int, bool], prefix: str = "") -> dict[str, Any]:
    """Return Wilson's interval, and the one by problem, of the share of true outcomes."""
    by_proof = ends(prefix or "ci", wilson(sum(outcomes.values()), len(outcomes)))
    cluster = f"{prefix}_cluster" if prefix else "cluster"
    return by_proof | ends(cluster, _interval(cluster_means(_by_problem(sample, outcomes))))


def _compare(
    sample: Sample, systems: Mapping[str, Voters], pairs: Iterable[tuple[str, str]]
) -> list[dict[str, Any]]:
    """Return a row for each pair that shares proofs. Holm's correction is over all rows."""
    right = {name: correct(sample, voters) for name, voters in systems.items()}
    rows: list[dict[str, Any]] = []
    for a, b in pairs:
        if gains := {p: right[a][p] - right[b][p] for p in right[a] if p in right[b]}:
            tally = Counter(zip(map(sample.problem_of.get, gains), gains.values(), strict=True))
            gap = difference((problem, gain, count) for (problem, gain), count in tally.items())
            only_a, only_b, n = int(gap.only_a), int(gap.only_b), len(gains)
            row = {"a": a, "b": b, "n": n, "only_a": only_a, "only_b": only_b}
            row |= {"difference": gap.estimate, "mcnemar_p": mcnemar(only_a, only_b), "p": gap.p}
            row |= ends("ci", tango(only_a, only_b, n))
            draws = row["draws"] = cluster_means(_by_problem(sample, gains))
            rows.append(row | ends("cluster", _interval(draws)))
    corrected = (holm([row[key] for row in rows]) for key in ("mcnemar_p", "p"))
    for row, by_proof, by_problem in zip(rows, *corrected, strict=True):
        row |= {"mcnemar_holm_p": by_proof, "holm_p": by_problem}
        row["differs"] = max(by_proof, by_problem) < ALPHA
    return rows


def _differences(name: str, title: str, rows: list[dict[str, Any]], note: str = "") -> Table:
    columns = [*A_AND_B, N, _DIFFERENCE, CI, _BY_PROBLEM]
    columns += [Column("only_a", "Only A", "int"), Column("only_b", "Only B", "int")]
    columns += [Column("mcnemar_p", "McNemar's p", "p"), Column("mcnemar_holm_p", "Corrected", "p")]
    columns += [Column("holm_p", "Corrected by problem", "p"), text_column("differs", "Differs")]
    caption = (
        "A - B is the difference in agreement on the n proofs that both decided. Only A and Only B "
        "count the proofs on which just that one was right. McNemar's exact test and the 95% CI, "
        "which is Tango's, take the proofs to be independent. The last p allows for problems, as "
        f"report's does. A pair differs if both are under {ALPHA:g} after Holm's correction for "
        f"the {len(rows)} rows; a no does not show that the two are equal. {_CLUSTERS} Intervals "
        f"are not corrected, so one can exclude 0 beside a no. {note}"
    )
    return Table(name, title, caption.strip(), columns, rows)


def _paired_tests(samples: Samples) -> Iterator[Table]:
    sample, systems = samples["validation"], COMPARED["validation"]
    rows = _compare(sample, systems, product(tables.CHEAP, tables.FRONTIER))
    yield _differences("differences", "Do the cheap judges differ from the frontier?", rows)
    yield _margin(rows)

    rows = _compare(sample, systems, combinations(tables.CHEAP, 2))
    yield _differences("differences_cheap", "Do the cheap judges differ on validation?", rows)

    rows = _compare(sample, systems, product([ALL_THREE], SYSTEMS[1]))
    title = "Does all-three-pass differ from the systems of Table 1?"
    yield _differences("panel_against_others", title, rows, "The rule was chosen after the fact.")

    rows = _compare(samples["all"], SYSTEMS[2], combinations(SYSTEMS[2], 2))
    yield _differences("differences_full", "Do the systems of Table 2 differ?", rows)

    alone = {f"{judge} self-all-3": voters_of(judge, "self_all_3") for judge in tables.CHEAP}
    panels = {f"{ALL_THREE} {run}": voters_of(ALL_THREE, run) for run in tables.RUNS}
    rows = _compare(sample, alone | panels, product(alone, panels))
    title = "Is one judge that votes three times as good as all-three-pass?"
    yield _differences("self_against_panel", title, rows, "B's replicates reuse the calls of A.")


def _margin(compared: list[dict[str, Any]]) -> Table:
    rows = []
    for row in compared:
        by_proof = tango(row["only_a"], row["only_b"], row["n"], 0.90)
        both = [*by_proof, *(_interval(row["draws"], 0.90) or ())]
        low, high = min(both), max(both)
        shown = within_margin(low, high, MARGIN)
        rows.append(row | ends("ci90", (low, high)) | {"within_margin": shown})
    columns = [*A_AND_B, N, _DIFFERENCE, Column("ci90", "90% CI", interval=True)]
    caption = (
        "The 90% interval covers both Tango's interval and the bootstrap's by problem. A is "
        "equivalent if it lies inside the margin, and not worse if its low end does. It is not "
        "corrected for the number of rows."
    )
    title = f"Is each cheap judge within {MARGIN * 100:g} points of the frontier?"
    return Table("margin", title, caption, [*columns, text_column("within_margin", "A is")], rows)


def _precision_differences(sample: Sample) -> Table:
    precision, draws = {}, {}
    for name, voters in COMPARED["validation"].items():
        # Precision is the mean of the human's verdicts on the proofs that the system passed.
        passes = verdicts(sample, voters)
        human = {proof: sample.human[proof] >= PASS_MARK for proof in passes if passes[proof]}
        if human:
            # Every problem is kept, even with no pass, so that the systems' resamples are paired.
            problems = _by_problem(sample, {proof: proof for proof in sample.human})
            draws[name] = cluster_means([[human[p] for p in own if p in human] for own in problems])
            precision[name] = fmean(human.values())
    rows = [
        {"a": a, "b": b, "n": len(sample.human), "difference": precision[a] - precision[b]}
        | ends("cluster", _interval(_minus(draws[a], draws[b])))
        for a, b in product([ALL_THREE], SYSTEMS[1])
        if a in draws and b in draws
    ]
    caption = (
        f"A - B is the difference in precision on the validation sample. {_CLUSTERS} It is paired, "
        "and not corrected. The rule was chosen after the fact, and pays for precision in recall."
    )
    title = "Is all-three-pass more precise than the systems of Table 1?"
    columns = [*A_AND_B, N, _DIFFERENCE, _BY_PROBLEM]
    return Table("precision_differences", title, caption, columns, rows)


def _false_passes(sample: Sample, voters: Voters) -> dict[str, Any]:
    passes = verdicts(sample, voters)
    wrong_proofs = {proof: passes[proof] for proof in passes if sample.human[proof] < PASS_MARK}
    problems = Counter(filter(None, (sample.problem_of.get(p) for p in wrong_proofs if passes[p])))
    row = _rate(sample, wrong_proofs, "false_pass")
    for worst, count in problems.most_common(1):
        row |= {"false_pass_problems": len(problems), "worst_problem": worst}
        row |= {"false_pass_on_worst": count}
    return row


def _mean_of_members_spearman(sample: Sample, voters: Voters) -> float | None:
    runs = [sample.scores[key] for key in voters.runs]
    proofs = [proof for proof in sample.human if all(proof in run for run in runs)]
    means = [math.fsum(run[proof] for run in runs) / len(runs) for proof in proofs]
    return metrics.spearman(means, [sample.human[proof] for proof in proofs])


def _each_system(
    sample: Sample, systems: Mapping[str, Voters], name: str, where: str
) -> Iterator[Table]:
    rows = tables.by_agreement(tables.measure_each(sample, systems))
    for row in rows:
        voters = systems[row["system"]]
        row |= _rate(sample, correct(sample, voters)) | _false_passes(sample, voters)
        if len(voters.runs) > 1:
            row["mean_of_members_spearman"] = _mean_of_members_spearman(sample, voters)

    title = f"How sure is each agreement on the {where}, allowing for problems?"
    columns = [SYSTEM, N, AGREEMENT, CI, _BY_PROBLEM, COST]
    yield Table(f"intervals_{name}", title, _WILSON, columns, rows)

    columns = [SYSTEM, N, AGREEMENT, *tables.PRECISION_RECALL_F1, Column("kappa", "Kappa")]
    columns += [Column("mae", "MAE", ".2f"), tables.SPEARMAN]
    columns.append(Column("mean_of_members_spearman", "Spearman of mean"))
    caption = (
        "Kappa is Cohen's, on passes and fails. MAE is the mean absolute error, out of 7. The last "
        "column is the Spearman of a panel's mean score. A mean takes values that no single judge "
        "can give, so it is not comparable with a judge's Spearman."
    )
    title = f"How does each system do by other metrics on the {where}?"
    yield Table(f"metrics_{name}", title, caption, columns, rows)

    columns = [SYSTEM, N, Column("false_pass", "Count", "int"), Column("false_pass_rate", "Rate")]
    columns += [replace(CI, key="false_pass"), replace(_BY_PROBLEM, key="false_pass_cluster")]
    columns += [Column("false_pass_problems", "Problems", "int")]
    columns += [text_column("worst_problem", "Worst problem")]
    columns += [Column("false_pass_on_worst", "False passes there", "int")]
    caption = (
        "The rate is the share that the system passed, of the proofs that the human failed. "
        f"Problems counts those with a false pass. {_WILSON}"
    )
    title = f"How often does each system pass a wrong proof on the {where}?"
    yield Table(f"false_passes_{name}", title, caption, columns, rows)


def _score_metrics(counts: Mapping[tuple[float, float], int]) -> dict[str, float | None]:
    """Return three metrics, given how many proofs have each (judge's score, human's score)."""
    outcomes, errors = [0, 0, 0, 0], []
    for (judge, human), count in counts.items():
        outcomes[2 * (judge < PASS_MARK) + (human < PASS_MARK)] += count  # in Confusion's order
        errors.append(abs(judge - human) * count)
    return {
        "spearman": metrics.spearman_of_counts(counts),
        "kappa": metrics.kappa(metrics.Confusion(*outcomes)),
        "mae": math.fsum(errors) / sum(outcomes),
    }


def _resampled(sample: Sample, pairs: Mapping[int, tuple[float, float]]) -> dict[str, list[Draws]]:
    """Return each metric of the proofs themselves, of their resamples, and of those by problem."""
    # Each distinct pair of scores gets a number, because numbers are quicker to count.
    distinct = sorted(set(pairs.values()))
    numbers = {proof: distinct.index(pair) for proof, pair in pairs.items()}

    def measured(drawn: Iterable[int]) -> dict[str, float | None]:
        return _score_metrics({distinct[k]: count for k, count in Counter(drawn).items()})

    proofs, problems = list(numbers.values()), _by_problem(sample, numbers)
    estimate, by_proof = measured(proofs), bootstrap(proofs, measured, _SCORE_RESAMPLES)
    by_problem = bootstrap(problems, lambda drawn: measured(chain(*drawn)), _SCORE_RESAMPLES)
    kinds = ([estimate], by_proof, by_problem)
    return {name: [[draw[name] for draw in kind] for kind in kinds] for name in estimate}


def _graded(sample: Sample) -> Iterator[Table]:
    keys = {judge: voters_of(judge).runs[0] for judge in (*tables.CHEAP, *tables.FRONTIER)}
    scores = {judge: sample.scores[key] for judge, key in keys.items() if key in sample.scores}
    proofs = [proof for proof in sample.human if all(proof in own for own in scores.values())]
    draws: dict[tuple[str, str], list[Draws]] = {}
    for judge, own in scores.items() if len(proofs) > 1 else ():
        resampled = _resampled(sample, {p: (own[p], sample.human[p]) for p in proofs})
        draws |= {(judge, name): kinds for name, kinds in resampled.items()}

    def row(statistic: str, key: str, kinds: Iterable[Draws]) -> dict[str, Any]:
        [estimate], by_proof, by_problem = kinds
        intervals = ends("ci", _interval(by_proof)) | ends("cluster", _interval(by_problem))
        return {"statistic": statistic, "n": len(proofs), key: estimate, **intervals}

    rows = [{"system": judge} | row(name, "estimate", draws[judge, name]) for judge, name in draws]
    statistic = text_column("statistic", "Statistic")
    columns = [SYSTEM, statistic, N, Column("estimate", "Estimate"), CI, _BY_PROBLEM]
    caption = (
        "The figures cover the n validation proofs that every judge scored. The intervals come "
        f"from {_SCORE_RESAMPLES:,} resamples of the proofs, or of whole problems, and leave out "
        "any resample on which the statistic is undefined."
    )
    yield Table("graded", "How sure are Spearman, kappa and mean error?", caption, columns, rows)

    rows = [
        {"a": a, "b": b} | row(name, "difference", map(_minus, draws[a, name], draws[b, name]))
        for (a, name), b in product(draws, tables.CHEAP)
        if a in tables.FRONTIER and b in scores
    ]
    title = "Does the frontier lead on Spearman, kappa or mean error?"
    columns = [*A_AND_B, statistic, N, _DIFFERENCE, CI, _BY_PROBLEM]
    caption += " They are paired, and not corrected."
    yield Table("graded_differences", title, caption, columns, rows)


def trio_study(samples: Samples) -> Study:
    """Return the study of the three cheap judges' first runs."""
    folder = samples["all"].folder
    trio = {key: folder.runs[key] for key in voters_of(ALL_THREE).runs if key in folder.runs}
    return study_of([folder._replace(runs=trio)])


def _rules(samples: Samples) -> Iterator[Table]:
    study = trio_study(samples)
    if selection := select(study, study.systems):
        title = "How well does a rule do on problems that did not choose it?"
        yield replace(selection_table(selection), title=title)
    if rules := replay(study, study.systems):
        title = "What does each rule cost, in each order of asking?"
        yield replace(replay_table(rules), title=title)

    rows: dict[str, dict[str, Any]] = {}
    for name, sample in samples.items():
        for row in tables.measure_each(sample, SYSTEMS[2]):
            rows.setdefault(row["system"], {"system": row["system"]})[name] = row["pass_agree"]
    columns = [Column(name, f"{name} (n = {len(own.human):,})") for name, own in samples.items()]
    caption = (
        "Each cell is the agreement of the original runs. The three judges were chosen on the "
        "prior sample, and the rule on all the proofs."
    )
    title = "Does the best rule hold up on each sample?"
    yield Table("rules_by_sample", title, caption, [SYSTEM, *columns], list(rows.values()))


def _repeats(sample: Sample) -> Iterator[Table]:
    consistent, resubmitted = [], []
    for name in SYSTEMS[3]:
        runs = [verdicts(sample, voters_of(name, run)) for run in tables.RUNS]
        votes = {p: [run[p] for run in runs] for p in sample.human if all(p in run for run in runs)}
        if steady := {proof: len(set(own)) == 1 for proof, own in votes.items()}:
            row = {"system": name, "n": len(steady), **_rate(sample, steady)}
            consistent.append(row | {"self_consistency": metrics.mean([*steady.values()])})
        wrong = [own for proof, own in votes.items() if sample.human[proof] < PASS_MARK]
        for k in range(1, len(tables.RUNS) + 1) if wrong else ():
            passed = sum(any(own[:k]) for own in wrong)
            row = {"system": name, "k": k, "n": len(wrong), "passed": passed}
            resubmitted.append(row | {"share": passed / len(wrong)})

    columns = [SYSTEM, N, Column("self_consistency", "Same verdict"), CI, _BY_PROBLEM]
    caption = f"The share is of the n validation proofs that all four runs decided. {_WILSON}"
    title = "How often does a system give the same verdict in all four runs?"
    yield Table("self_consistency", title, caption, columns, consistent)

    columns = [SYSTEM, Column("k", "k", "int"), N, Column("passed", "Passed", "int")]
    caption = (
        "Of the n validation proofs that the human failed and all four runs decided, these passed "
        "in at least one of the first k runs."
    )
    title = "How often does a wrong proof pass if it is submitted k times?"
    columns.append(Column("share", "Share"))
    yield Table("false_passes_in_k", title, caption, columns, resubmitted)
