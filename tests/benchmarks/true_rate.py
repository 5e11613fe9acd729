"""Coverage of the solver estimates: python -m tests.benchmarks.true_rate [PART...]

Each trial lets humans grade a random sample of real proofs. A cell gives how often the 95% interval
covered the real rate, and its mean width in points. PPI++ comes from `ppi_py` if it is installed,
and otherwise from its formulas. With JUDGE_LIB_SHARED set, the Putnam-like solvers are included.
The parts are rates, growth, points, choice, pairs, advice, bias and clustered. By default all run.
"""

import math
import os
import random
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from statistics import covariance, fmean, pvariance, variance

from judge_lib.presets import CHEAP, PRESETS
from judge_lib.reports.solvers.pairs import compare_solvers
from judge_lib.reports.solvers.pass_rates import overall_bias, pass_rates
from judge_lib.reports.solvers.samples import solvers_of
from judge_lib.reports.study.loading import load_study
from judge_lib.reports.study.systems import panel, rows_by
from judge_lib.stats.intervals import wilson_ci
from judge_lib.stats.rates import Observation, post_strata_of, post_stratified_mean
from tests.reports.solvers import studies as simulated

try:
    import numpy
    from ppi_py import ppi_mean_ci
except ImportError:
    ppi_mean_ci = None

TRIALS = 2000
SLOW_TRIALS = 1000


def ours(graded, rest):
    observations = [Observation(group, 0, group == "pass", human, True) for group, human in graded]
    ungraded = {group: Observation(group, 0, group == "pass") for group, _ in set(rest)}
    return post_stratified_mean(
        post_strata_of(observations + [ungraded[group] for group, _ in rest])
    ).interval()


def humans_alone(graded, rest):
    """Wilson's interval, narrowed as ours is for the share of the proofs that were graded."""
    n = len(graded) * (len(graded) + len(rest) - 1) / len(rest)
    return wilson_ci(n * fmean(human for _, human in graded), n)


def ppi(graded, rest):
    """PPI++ (Angelopoulos, Duchi and Zrnic, 2023), with the judges' verdict as the prediction."""
    human = [float(human) for _, human in graded]
    judged, unlabelled = ([float(group == "pass") for group, _ in part] for part in (graded, rest))
    if ppi_mean_ci:
        low, high = ppi_mean_ci(*map(numpy.array, (human, judged, unlabelled)), alpha=0.05)
        return max(low[0], 0), min(high[0], 1)
    n, others = len(graded), len(rest)
    spread = (1 + n / others) * variance(judged + unlabelled)
    weight = min(max(covariance(human, judged) * (n - 1) / n / spread, 0), 1)
    residuals = [y - weight * f for y, f in zip(human, judged, strict=True)]
    centre = weight * fmean(unlabelled) + fmean(residuals)
    half = 1.959964 * math.sqrt(
        pvariance(residuals) / n + weight**2 * pvariance(unlabelled) / others
    )
    return max(centre - half, 0), min(centre + half, 1)


def compare(title, proofs, sizes, generator):
    """`proofs` holds each proof's group and its human verdict."""
    truth, proofs = fmean(human for _, human in proofs), list(proofs)
    for n in sizes:
        intervals = {ours: [], humans_alone: [], ppi: []}
        for _ in range(TRIALS):
            generator.shuffle(proofs)
            for method, found in intervals.items():
                found.append(method(proofs[:n], proofs[n:]))
        cells = (
            f"{fmean(low - 1e-9 <= truth <= high + 1e-9 for low, high in found):6.1%}; "
            f"{100 * fmean(high - low for low, high in found):4.1f}"
            for found in intervals.values()
        )
        print(f"{title:24}{truth:5.0%}{n:8}  ", "    ".join(cells), flush=True)


def papers_proofs():
    """The paper's 1,000 proofs, as all-three-pass groups them when it stops early."""
    study = load_study([Path("scores")])
    judges = [system for system in study.systems if all(system.given)]
    members = [next(judge for judge in judges if judge.name.startswith(name)) for name in CHEAP]
    votes = zip(panel("all", members, 3).votes, members[0].votes, study.human, strict=True)
    names = {True: "pass", None: "undecided"}
    return [(names.get(vote, "later" if first else "first"), human) for vote, first, human in votes]


def rates(generator):
    proofs = papers_proofs()
    source = "ppi_py" if ppi_mean_ci else "formulas"
    print(f"{'Proofs':24}Human  Grades    spotcheck       Humans alone    PPI++ ({source})")
    compare("The paper's", proofs, (30, 60, 100, 120, 200, 400), generator)
    right, wrong = ([proof for proof in proofs if proof[1] is human] for human in (True, False))
    for passes in (50, 200, 500, 700, 900):
        mixed = generator.choices(right, k=passes) + generator.choices(wrong, k=1000 - passes)
        compare("The paper's, remixed", mixed, (30, 60, 100, 200), generator)
    if shared := os.environ.get("JUDGE_LIB_SHARED"):
        study = load_study([Path(shared) / "data/putnam-like"])
        groups = ["pass" if vote else "fail" for vote in study.systems[0].votes]
        for solver, rows in rows_by(study.label("solver")).items():
            compare(solver, [(groups[row], study.human[row]) for row in rows], (30, 60), generator)


def cell(trials, out_of=100):
    """The coverage and mean width of some estimates, each of which comes with the real figure."""
    trials = list(trials)
    covers = fmean(
        estimate.ci.low - 1e-9 <= real <= estimate.ci.high + 1e-9 for estimate, real in trials
    )
    width = fmean(estimate.ci.high - estimate.ci.low for estimate, _ in trials)
    bias = fmean(estimate.value - real for estimate, real in trials)
    return f"{covers:6.1%}; {out_of * width:4.1f} wide; bias {out_of * bias:+4.1f}"


def growth(generator):
    print("After 30 of 200 proofs are graded")
    with tempfile.TemporaryDirectory() as folder:
        for name, grow in simulated.GROWTH.items():
            trials = (
                simulated.after_growth(grow, Path(folder), seed) for seed in range(SLOW_TRIALS)
            )
            print(f"{name:40}{cell(trials)}", flush=True)


def rubric_rows(study, judge, rows):
    problems = study.label("problem_id")
    return [("A", problems[row], judge.scores[row], study.points[row]) for row in rows]


def points(generator):
    print("Human totals, scaled to 42 points")
    study = load_study([Path("scores")], sample="validation")
    cases = {}
    for judge in study.systems:
        if (
            judge.name.split("@")[0] in CHEAP
            and judge.key.reasoning == PRESETS[judge.key.judge].effort
        ):
            cases[judge.name] = rubric_rows(study, judge, range(len(study.ids)))
    if shared := os.environ.get("JUDGE_LIB_SHARED"):
        study = load_study([Path(shared) / "data/putnam-like"])
        for solver, rows in rows_by(study.label("solver")).items():
            cases[solver] = rubric_rows(study, study.systems[0], rows)
    for name, rows in cases.items():
        for n in (12, 30):
            trials = (simulated.true_total_trial(generator, rows, n) for _ in range(SLOW_TRIALS))
            print(f"{name:32}{n:3} grades {cell(trials, 42)}", flush=True)
    for samples in ((4,), (2, 8)):
        for solved in (0.05, 0.3, 0.8):
            for n in (6, 12):
                olympiads = (
                    simulated.inflated_olympiad(generator, samples, solved)
                    for _ in range(SLOW_TRIALS)
                )
                trials = (simulated.true_total_trial(generator, rows, n) for rows in olympiads)
                name = f"{samples} samples, {solved:.0%} solved"
                print(f"{name:32}{n:3} grades {cell(trials, 42)}", flush=True)


def choice(generator):
    print("The validation sample, by whichever of the paper's judges does best on the grades")
    study = load_study([Path("scores")], sample="validation")
    real, rows = fmean(study.human), range(len(study.ids))
    study = replace(study, systems=[replace(system, repeats=()) for system in study.systems])

    def trial(n):
        chosen = set(generator.sample(rows, n))
        scores = [score if row in chosen else None for row, score in enumerate(study.human_scores)]
        sampled = replace(study, human_scores=scores)
        return pass_rates(solvers_of(sampled, simulated.spot_check_of(len(rows), chosen)))[
            0
        ].human, real

    for n in (15, 30, 60):
        found = cell(trial(n) for _ in range(SLOW_TRIALS))
        print(f"{len(study.systems)} judges, {n} grades {found}", flush=True)


def first_pair(study, grades):
    return compare_solvers(solvers_of(study, grades))[0]


def pairs(generator):
    print(
        "How often two equal solvers differ significantly, at human pass rates of 5%, 30% and 70%"
    )
    for problems, samples, grades in [
        *((problems, (1, 16), None) for problems in (6, 12, 30, 100)),
        *((30, samples, grades) for samples in ((1, 16), (4, 4), (16, 16)) for grades in (30, 100)),
        (30, (4, 4), 5),
    ]:
        shares = []
        for rate in (0.05, 0.3, 0.7):
            trials = (
                simulated.equal_solvers(generator, problems, samples, rate, grades)
                for _ in range(SLOW_TRIALS)
            )
            shares.append(f"{fmean(first_pair(*trial).is_significant for trial in trials):.1%}")
        title = f"{problems} problems, samples {samples}, {grades or 'all'} graded each:"
        print(title, *shares, flush=True)


def advice(generator):
    print("A difference's width once every proof is graded, over its width when advice was given")
    ratios = {"grades": [], "problems": []}
    for seed in range(SLOW_TRIALS):
        shape = (
            generator.choice((6, 12, 30, 100)),
            generator.choice(((1, 1), (4, 4), (8, 8))),
            0.3,
        )
        grades = generator.choice((5, 15, 30, 60))
        now = first_pair(*simulated.equal_solvers(random.Random(seed), *shape, grades))
        later = first_pair(*simulated.equal_solvers(random.Random(seed), *shape))
        ratios[now.needs].append((later.ci.high - later.ci.low) / (now.ci.high - now.ci.low))
    for needs, found in ratios.items():
        found.sort()
        spread = [f"{found[len(found) * part // 20]:.2f}" for part in (1, 10, 19)]
        print(f"Needs {needs}: {len(found)} studies; 5th, 50th and 95th percentiles", *spread)


# Solvers, problems, samples of each, and random grades for each solver (None for all proofs).
SHAPES = [
    (1, 96, 1, None),
    (6, 96, 1, None),
    (2, 6, 4, None),
    (2, 10, 20, None),
    (1, 30, 4, 15),
    (2, 30, 4, 30),
    (2, 10, 20, 60),
]


def describe(solvers, problems, samples, grades):
    return f"{solvers} solvers, {problems} problems, {samples} samples, {grades or 'all'} graded:"


def bias(generator):
    print("How often any bias is claimed, at a real bias of 0, 10 and 20 points")
    for *shape, grades in SHAPES:
        shares = []
        for real in (0, 0.1, 0.2):
            claims = 0
            for _ in range(SLOW_TRIALS):
                study = simulated.judged_with_bias(generator, *shape, real, grades)
                estimates = [each.human for each in pass_rates(solvers_of(*study))]
                biases = [overall_bias(estimates), *(each.bias for each in estimates)]
                claims += any(each.direction for each in biases)
            shares.append(f"{claims / SLOW_TRIALS:.1%}")
        print(describe(*shape, grades), *shares, flush=True)


def clustered(generator):
    print("The screen's interval, against a pass rate of 50% over all possible problems")
    for _, *shape, grades in SHAPES[1:]:
        intervals = []
        for _ in range(SLOW_TRIALS):
            study = simulated.judged_with_bias(generator, 1, *shape, 0.1, grades)
            intervals.append(pass_rates(solvers_of(*study))[0].human_ci)
        covers = fmean(low <= 0.5 <= high for low, high in intervals)
        width = 100 * fmean(high - low for low, high in intervals)
        print(describe(1, *shape, grades), f"{covers:.1%}; {width:.1f} wide", flush=True)


if __name__ == "__main__":
    for part in (rates, growth, points, choice, pairs, advice, bias, clustered):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part(random.Random(1))
