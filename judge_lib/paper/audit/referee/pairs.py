"""The tests of one pair of systems: whether they differ, and whether A is non-inferior to B.

The referee's major comment 1 asks for McNemar's test and a stated margin. McNemar's test assumes
independent proofs, but errors cluster by problem. So a difference counts as significant only if
the test clustered by problem agrees. Both tests get Holm's correction.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from judge_lib.paper.audit.measures import is_correct, observations
from judge_lib.paper.samples import PaperSample
from judge_lib.paper.systems import Voters
from judge_lib.render.table import Row, interval_cells
from judge_lib.stats import paired
from judge_lib.stats.paired import ALPHA

MARGIN = 0.05  # the referee's example of an equivalence margin
# Two one-sided tests at ALPHA are equivalent to one interval at this level (Schuirmann, 1987).
MARGIN_LEVEL = 1 - 2 * ALPHA


@dataclass(frozen=True)
class ComparedPair:
    """Two systems compared on the proofs that both decided."""

    a: str
    b: str
    gains: Mapping[int, int]  # for each proof: 1 if only A is correct, -1 if only B is, or else 0
    cells: Row  # the difference and its tests, under the keys of the tables' columns


def compare_pairs(
    sample: PaperSample, systems: Mapping[str, Voters], pairs: Iterable[tuple[str, str]]
) -> list[ComparedPair]:
    """Return the comparison of each named pair that shares proofs, Holm-corrected as one family."""
    correct = {name: is_correct(sample, voters) for name, voters in systems.items()}
    gains_of = {}
    for a, b in pairs:
        shared = [proof for proof in correct[a] if proof in correct[b]]
        if shared:
            gains_of[a, b] = {proof: correct[a][proof] - correct[b][proof] for proof in shared}

    tests = [paired.paired_difference(observations(sample, gains)) for gains in gains_of.values()]
    mcnemar_p = [paired.mcnemar_exact_p(round(test.only_a), round(test.only_b)) for test in tests]
    mcnemar_holm_p = paired.holm_p_values(mcnemar_p)
    clustered_holm_p = paired.holm_p_values([test.p for test in tests])
    levels = paired.holm_confidence_levels([test.p for test in tests])

    compared = []
    for index, ((a, b), gains) in enumerate(gains_of.items()):
        test = tests[index]
        margin_ci = test.interval(MARGIN_LEVEL)
        cells = {
            "a": a,
            "b": b,
            "n": len(gains),
            "difference": test.estimate,
            **interval_cells("ci", test.interval(levels[index])),
            "only_a": round(test.only_a),
            "only_b": round(test.only_b),
            "mcnemar_p": mcnemar_p[index],
            "mcnemar_holm_p": mcnemar_holm_p[index],
            "holm_p": clustered_holm_p[index],
            "differs": max(mcnemar_holm_p[index], clustered_holm_p[index]) < ALPHA,
            **interval_cells("ci90", margin_ci),
            "within_margin": paired.margin_verdict(margin_ci.low, margin_ci.high, MARGIN),
            "non_inferior": margin_ci.low > -MARGIN,
        }
        compared.append(ComparedPair(a, b, gains, cells))
    return compared
