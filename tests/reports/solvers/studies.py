"""Simulated solvers whose human pass rates are known, for tests and benchmarks."""

import json
import random
from dataclasses import replace
from itertools import compress
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from judge_lib.annotation.record import SampleRecord, write_record
from judge_lib.annotation.sampling import extended_sample
from judge_lib.data.journal import JOURNAL
from judge_lib.reports.solvers.pass_rates import pass_rates
from judge_lib.reports.solvers.samples import represented_proofs, solvers_of
from judge_lib.reports.solvers.totals import human_totals
from judge_lib.reports.study.human import HumanGrades, add_grades, proof_identities
from judge_lib.reports.study.systems import Study, System

COMMON = "a text that many proofs of a problem share"


def study_of_rows(rows):
    """Each row is a solver, a problem, the judge's vote and the human's, which may be None."""
    solvers, problems, votes, human = map(list, zip(*rows, strict=True))
    n = len(rows)
    judge = System("j", [True] * n, votes, [None] * n, [1] * n, [0.0] * n, [0] * n, [False] * n)
    judge = replace(judge, folders=[Path("simulated")])
    labels = {"solver": solvers, "problem_id": problems}
    return Study(list(map(str, range(n))), [None] * n, human, [7.0] * n, labels, [judge])


def spot_check_of(proofs, sampled):
    """What a spot check of that many proofs knows, when those rows of it are graded."""
    return HumanGrades(frozenset(sampled), dict.fromkeys(range(proofs), 0))


def equal_solvers(generator, problems, samples, rate, grades=None):
    """Two equally good solvers, and their random grades (of all proofs, by default).

    Problems differ in difficulty. On one problem in five, the judge passes most of B's wrong
    proofs, so that its errors both cluster and favour a solver.
    """
    rows, rows_of_each, sampled = [], [], set()
    chances = [generator.betavariate(2 * rate, 2 - 2 * rate) for _ in range(problems)]
    for solver, count in zip("AB", samples, strict=True):
        start = len(rows)
        for problem, chance in enumerate(chances):
            false_pass = 0.7 if solver == "B" and generator.random() < 0.2 else 0.03
            for _ in range(count):
                right = generator.random() < chance
                passed = generator.random() < (0.8 if right else false_pass)
                rows.append((solver, f"p{problem}", passed, right))
        rows_of_each.append(range(start, len(rows)))
    for own in rows_of_each:
        sampled.update(generator.sample(own, min(grades or len(own), len(own))))
    rows = [row if index in sampled else (*row[:3], None) for index, row in enumerate(rows)]
    return study_of_rows(rows), spot_check_of(len(rows), sampled)


class Attempt(NamedTuple):
    """A simulated proof, whose real worth is known."""

    solver: str
    problem: str
    right: bool
    passed: bool  # by the judge
    text: str = "as first written"


def attempts(generator, solver, n, rate, false_pass=0.05, first=0):
    """Proofs by id. The judge passes four right ones in five, and `false_pass` of the wrong."""
    found = {}
    for number in range(first, first + n):
        right = generator.random() < rate
        passed = generator.random() < (0.8 if right else false_pass)
        found[f"{solver}-{number}"] = Attempt(solver, f"p{number % 30}", right, passed)
    return found


class GrowingCheck:
    """A spot check in a real folder, whose annotator is always right."""

    def __init__(self, folder, seed):
        self.folder, self.record = folder, SampleRecord("", seed, {}, {})
        self.grades = {}  # by item

    def study(self, proofs):
        study = study_of_rows([(p.solver, p.problem, p.passed, None) for p in proofs.values()])
        labels = {**study.labels, "proof_hash": [proof.text for proof in proofs.values()]}
        return replace(study, ids=list(proofs), labels=labels)

    def extend(self, proofs, n, graded=1.0):
        """Sample up to `n` items, and grade that share of those that are blank."""
        self._record_problems(proofs)
        known = proof_identities(self.study(proofs), [self.folder])
        self.record = extended_sample(self.record, known, dict.fromkeys(proofs, 7.0), n)
        blank = [number for number in self.record.questions(known) if number not in self.grades]
        for number in blank[: round(graded * len(blank))]:
            self.grades[number] = 7 * proofs[self.record.items[number].name].right
        write_record(self.folder, self.record)
        rows = "".join(f"{number},{grade}\n" for number, grade in self.grades.items())
        (self.folder / "grades.csv").write_text("item,human_score\n" + rows)

    def _record_problems(self, proofs):
        """Only proofs whose problem is in a journal can be known to repeat each other."""
        common = [(name, proof.problem) for name, proof in proofs.items() if proof.text == COMMON]
        records = [{"type": "instance", "proof": {"id": n, "problem": p}} for n, p in common]
        lines = [json.dumps(record, separators=(",", ":")) + "\n" for record in records]
        (self.folder / JOURNAL).write_text("".join(lines))

    def estimate_and_real_rate(self, proofs, solver):
        """The solver's estimate, and the real rate of the proofs that it claims to cover."""
        study, grades = add_grades(self.study(proofs), [self.folder], [self.folder])
        [figures] = [f for f in pass_rates(solvers_of(study, grades)) if f.solver.name == solver]
        inside = set(map(id, represented_proofs(figures.solver.proofs)))
        right = [proof.right for proof in proofs.values() if proof.solver == solver]
        is_inside = [id(sample) in inside for sample in figures.solver.proofs]
        return figures.human, fmean(compress(right, is_inside))


def _new_solver(generator, check, proofs):
    proofs |= attempts(generator, "B", 200, 0.6, false_pass=0.4)
    check.extend(proofs, 60)
    return "B"


def _larger_n(generator, check, proofs):
    check.extend(proofs, 60)


def _not_yet_extended(generator, check, proofs):
    proofs |= attempts(generator, "A", 200, 0.1, false_pass=0.7, first=200)


def _more_proofs(generator, check, proofs):
    _not_yet_extended(generator, check, proofs)
    check.extend(proofs, 60)


def _many_proofs_few_grades(generator, check, proofs):
    proofs |= attempts(generator, "A", 600, 0.1, false_pass=0.7, first=200)
    check.extend(proofs, 38)


def _half_graded(generator, check, proofs):
    _not_yet_extended(generator, check, proofs)
    check.extend(proofs, 60, graded=0.4)


def _training(generator, check, proofs):
    for round_number in range(1, 7):
        proofs |= attempts(
            generator, "A", 50, 0.3, false_pass=round_number / 8, first=150 + 50 * round_number
        )
        check.extend(proofs, 30 + 5 * round_number)


def _collapsed(generator, check, proofs, graded=1.0):
    """The policy now mostly writes one of three wrong proofs, and the judge passes two."""
    later = attempts(generator, "A", 200, 0.7, first=200)
    for name in generator.sample(sorted(later), 120):
        problem = generator.randrange(3)
        later[name] = Attempt("A", f"p{problem}", False, problem > 0, COMMON)
    proofs |= later
    check.extend(proofs, 60, graded)


def _collapsed_half_graded(generator, check, proofs):
    _collapsed(generator, check, proofs, graded=0.4)


def _another_judge(generator, check, proofs):
    for name, proof in proofs.items():
        proofs[name] = proof._replace(passed=generator.random() < (0.95 if proof.right else 0.3))
    check.extend(proofs, 40)


def _edit(generator, proofs):
    for name in generator.sample(sorted(proofs), 80):
        proofs[name] = proofs[name]._replace(right=False, passed=True, text="edited")


def _edited(generator, check, proofs):
    _edit(generator, proofs)
    check.extend(proofs, 30)


def _edited_not_regraded(generator, check, proofs):
    _edit(generator, proofs)
    check.extend(proofs, 30, graded=0)


# What happens after 30 of solver A's 200 proofs are graded. The later proofs are chosen to mislead:
# fewer are right, and the judge passes more of the wrong ones.
GROWTH = {
    "A new solver": _new_solver,
    "A larger --n": _larger_n,
    "More proofs, not yet sampled": _not_yet_extended,
    "Twice the proofs and grades": _more_proofs,
    "The same, graded in part": _half_graded,
    "Four times the proofs, 8 more grades": _many_proofs_few_grades,
    "Six rounds of 50 proofs and 5 grades": _training,
    "Twice the proofs, most of them alike": _collapsed,
    "Those, graded in part": _collapsed_half_graded,
    "Another judge": _another_judge,
    "80 proofs edited": _edited,
    "The same, not yet graded again": _edited_not_regraded,
}


def after_growth(grow, folder, seed):
    """The estimate and the real rate after one kind of growth."""
    generator = random.Random(seed)
    check, proofs = GrowingCheck(folder, seed), attempts(generator, "A", 200, 0.35)
    check.extend(proofs, 30)
    return check.estimate_and_real_rate(proofs, grow(generator, check, proofs) or "A")


def rubric_study(rows):
    """Each row is a solver, a problem, a rubric judge's score out of 7 and the human's, or None."""
    study = study_of_rows([(*row[:2], row[2] is not None and row[2] >= 6, None) for row in rows])
    judge = replace(study.systems[0], scores=[row[2] for row in rows])
    return replace(study, human_scores=[row[3] for row in rows], systems=[judge])


def true_total_trial(generator, rows, grades):
    """One solver's human total from that many random grades, and its real one, both as shares."""
    sampled = set(generator.sample(range(len(rows)), grades))
    study = rubric_study([row if n in sampled else (*row[:3], None) for n, row in enumerate(rows)])
    maxima = dict.fromkeys(study.label("problem_id"), 7.0)
    [total] = human_totals(study, study.systems[0], maxima, spot_check_of(len(rows), sampled))
    means = [fmean(row[3] for row in rows if row[1] == problem) for problem in maxima]
    return total.human, fmean(means) / 7


def inflated_olympiad(generator, samples, solved):
    """Six problems. The judge gives most wrong proofs some points, and a fifth nearly all."""
    rows = []
    for problem in range(6):
        chance = generator.betavariate(solved, 1 - solved)
        for _ in range(samples[problem % len(samples)]):
            human = generator.choice((6, 7, 7) if generator.random() < chance else (0, 0, 0, 1, 2))
            bonus = generator.choice((0, 1, 2, 3, 6))
            rows.append(("A", f"p{problem}", min(human + bonus, 7), human))
    return rows


def judged_with_bias(generator, solvers, problems, samples, bias=0.0, grades=None):
    """A study and its spot check, in which the judge's expected pass rate is `bias` too high.

    Half of all proofs are right. The judge leans one way on each problem, so its errors cluster.
    """
    leans = [generator.choice((-0.2, 0.2)) for _ in range(problems)]
    chances = [generator.betavariate(1, 1) for _ in range(problems)]
    rows, sampled = [], set()
    for solver in range(solvers):
        start = len(rows)
        for problem, (lean, chance) in enumerate(zip(leans, chances, strict=True)):
            for _ in range(samples):
                right = generator.random() < chance
                error_rate = 0.2 - lean if right else 0.2 + lean + 2 * bias
                passed = right != (generator.random() < error_rate)
                rows.append((f"s{solver}", f"p{problem}", passed, right))
        own = range(start, len(rows))
        sampled.update(generator.sample(own, grades or len(own)))
    rows = [row if index in sampled else (*row[:3], None) for index, row in enumerate(rows)]
    return study_of_rows(rows), spot_check_of(len(rows), sampled)
