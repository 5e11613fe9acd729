"""What the paper's scores say about best-of-n: python -m tests.benchmarks.best_of_n

For each problem, n of its graded proofs are sampled without replacement. The first that the judge
passes is kept, or the last if it passes none. The figures are exact, and are means over problems.
"""

from math import comb
from statistics import fmean

from judge_lib.paper import tables
from judge_lib.paper.samples import read_samples
from judge_lib.paper.systems import TABLE_SYSTEMS
from judge_lib.scores import read_folder
from tests.benchmarks.harness import ROOT


def kept_is_right(proofs, n):
    """Return the chance that the human passed the kept proof, given (judge, human) verdicts."""
    passed = [human for judge, human in proofs if judge]
    failed = [human for judge, human in proofs if not judge]
    none_passes = comb(len(failed), n) / comb(len(proofs), n)
    return (1 - none_passes) * fmean(passed or [0]) + none_passes * fmean(failed or [0])


def main():
    sample = read_samples(read_folder(ROOT / "scores"))["all"]
    problem_of = sample.folder.instances.labels["problem_id"]
    pickers = {name: tables.verdicts(sample, voters) for name, voters in TABLE_SYSTEMS[2].items()}
    pickers["the humans"] = human = {proof: score >= 6 for proof, score in sample.human.items()}
    sizes = (1, 2, 4, 8, 16)
    print(f"{'n':18}" + "".join(f"{n:7}" for n in sizes))
    for name, passes in pickers.items():
        problems = {}
        for proof, passed in passes.items():
            problems.setdefault(problem_of[proof], []).append((passed, human[proof]))
        large = [proofs for proofs in problems.values() if len(proofs) >= max(sizes)]
        shares = [fmean(kept_is_right(proofs, n) for proofs in large) for n in sizes]
        print(f"{name:18}" + "".join(f"{share:7.3f}" for share in shares))
    print(f"These are the {len(large)} of {len(problems)} problems that have enough proofs.")


if __name__ == "__main__":
    main()
