"""Studies of made-up solvers whose true rates are known, for tests and benchmarks."""

from judge_lib.reports.human import HumanGrades
from judge_lib.reports.systems import Study, System


def study_of_rows(rows):
    """Each row is a solver, a problem, the judge's vote and the human's, which may be None."""
    solvers, problems, votes, human = map(list, zip(*rows, strict=True))
    n = len(rows)
    judge = System("j", [True] * n, votes, [None] * n, [1] * n, [0.0] * n, [0] * n, [False] * n)
    labels = {"solver": solvers, "problem_id": problems}
    return Study(list(map(str, range(n))), [None] * n, human, [7.0] * n, labels, [judge])


def one_draw(proofs, drawn):
    """What a spot check of that many proofs knows, when those rows of it are graded."""
    return HumanGrades(frozenset(drawn), dict.fromkeys(range(proofs), 0))


def equal_solvers(generator, problems, samples, rate, grades=None):
    """Two equally good solvers, and their random grades (of all proofs, by default).

    Problems differ in difficulty. On one problem in five, the judge passes most of B's wrong
    proofs, so that its errors both cluster and favour a solver.
    """
    rows, drawn = [], set()
    chances = [generator.betavariate(2 * rate, 2 - 2 * rate) for _ in range(problems)]
    for solver, count in zip("AB", samples, strict=True):
        start = len(rows)
        for problem, chance in enumerate(chances):
            fooled = 0.7 if solver == "B" and generator.random() < 0.2 else 0.03
            for _ in range(count):
                right = generator.random() < chance
                passed = generator.random() < (0.8 if right else fooled)
                rows.append((solver, f"p{problem}", passed, right))
        own = range(start, len(rows))
        drawn.update(generator.sample(own, min(grades or len(own), len(own))))
    rows = [row if index in drawn else (*row[:3], None) for index, row in enumerate(rows)]
    return study_of_rows(rows), one_draw(len(rows), drawn)
