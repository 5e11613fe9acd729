"""Compares systems with one baseline, each on the proofs that it shares with the baseline."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from judge_lib.errors import InputError
from judge_lib.presets import DEFAULT_PANEL
from judge_lib.render.table import Row, interval_cells
from judge_lib.reports.judges.comparisons import Comparison, compare
from judge_lib.reports.judges.measures import Accuracy, accuracy, rounded_count
from judge_lib.reports.study.loading import own_systems
from judge_lib.reports.study.systems import Study, System, deciding_systems, pick
from judge_lib.stats import metrics
from judge_lib.stats.consensus import Ballot


@dataclass(frozen=True)
class VerdictChange:
    """A proof that a system passes and the baseline fails, or the reverse."""

    proof_id: str
    problem_id: str
    passed: bool  # by the system
    human: Ballot

    @property
    def kind(self) -> str:
        """Whether the change "fixed" the verdict, left it "broken", or is only "changed"."""
        if self.human is None:
            return "changed"
        return "fixed" if self.passed == self.human else "broken"


@dataclass(frozen=True)
class BaselineResult:
    """One system against the baseline, on the proofs that both decided."""

    system: str
    baseline: str
    agreement: Comparison | None  # None if no shared proof has a human grade
    accuracy: Accuracy
    baseline_accuracy: Accuracy
    pass_rates: Comparison  # on all the shared proofs, graded or not
    pass_rate: float
    cost_ratio: float | None
    changes: Sequence[VerdictChange]

    def ids(self, kind: str) -> list[str]:
        """Return the ids that are "fixed" or "broken", or with "changed" every changed one."""
        return [each.proof_id for each in self.changes if kind in (each.kind, "changed")]

    def is_non_inferior(self, margin: float) -> bool | None:
        """Tell whether the interval rules out a loss of `margin`. Without grades, return None."""
        return self.agreement.interval.low > -margin if self.agreement else None

    def as_json(self, margin: float) -> Row:
        """Return the result as `--json` has it under `vs_baseline`."""
        test, own, base = self.agreement, self.accuracy, self.baseline_accuracy
        difference = interval = differs = false_passes = false_fails = None
        if test:
            difference, interval, differs = test.difference, test.interval, test.differs
            false_passes = rounded_count(float(own.false_pass - base.false_pass))
            false_fails = rounded_count(float(own.false_fail - base.false_fail))
        return {
            "baseline": self.baseline,
            "n": own.n,
            "pass_agree": own.pass_agree,
            "baseline_pass_agree": base.pass_agree,
            "difference": difference,
            **interval_cells("ci", interval),
            "differs": differs,
            "margin": margin,
            "non_inferior": self.is_non_inferior(margin),
            "false_pass_change": false_passes,
            "false_fail_change": false_fails,
            "cost_ratio": self.cost_ratio,
            "proofs": self.pass_rates.n,
            "pass_rate": self.pass_rate,
            "pass_rate_difference": self.pass_rates.difference,
            **interval_cells("pass_rate_difference", self.pass_rates.interval),
            "fixed": self.ids("fixed"),
            "broken": self.ids("broken"),
            "changed": self.ids("changed"),
        }


Families = Sequence[Sequence[BaselineResult]]  # Holm's correction is applied within each one.


def baseline_results(study: Study, name: str | None) -> Families:
    """Compare every system with the named one, or else the user's with the default panel.

    The systems that the user's runs decide by are the first family. Panel members and the paper's
    systems are corrected apart, so that they do not widen the intervals that the user asked for.
    """
    own = own_systems(study)
    papers = [system for system in study.systems if system not in own]
    deciding = deciding_systems(own)
    groups = [deciding, [system for system in own if system not in deciding]]
    if name is None:
        baseline = next((system for system in papers if system.base_name == DEFAULT_PANEL), None)
    else:
        baseline = _baseline_named(study, name)
        groups.append(papers)
    if baseline is None:
        return []
    families = [_compare_family(study, group, baseline) for group in groups if group]
    if name is not None and not any(families):
        raise InputError(
            f"--baseline {name}: no other system has a verdict on any of its proofs; give both "
            "runs' folders, made from the same proofs"
        )
    return [family for family in families if family]


def _baseline_named(study: Study, name: str) -> System:
    """Return the system of that name, or else the one that decides in the folder of that name."""
    in_folder = [
        system
        for system in deciding_systems(study.systems)
        if Path(name) in map(study.display_path, system.folders)
    ]
    names_a_system = any(system.name == name for system in study.systems)
    if len(in_folder) == 1 and not names_a_system:
        return in_folder[0]
    return study.system_named(name, "--baseline")


def _compare_family(
    study: Study, systems: Sequence[System], baseline: System
) -> list[BaselineResult]:
    """Compare each system that shares a decided proof with the baseline, the best first."""
    systems = sorted(systems, key=lambda system: system.sort_key)  # so that no name breaks a tie
    pairs = [(system, baseline) for system in systems if system is not baseline]
    agreements = {each.a: each for each in compare(study, pairs)}
    # If every proof counts as correct, a system's agreement is its pass rate.
    n = len(study.ids)
    all_correct = replace(study, human_scores=[None] * n, human_verdicts=[True] * n)
    results = []
    for pass_rates in compare(all_correct, pairs):
        system = study.system_named(pass_rates.a)
        results.append(_result(study, system, baseline, agreements.get(system.name), pass_rates))
    return sorted(results, key=_largest_gain_first)


def _largest_gain_first(result: BaselineResult) -> float:
    return -result.agreement.difference if result.agreement else math.inf


def _result(
    study: Study,
    system: System,
    baseline: System,
    agreement: Comparison | None,
    pass_rates: Comparison,
) -> BaselineResult:
    shares = zip(system.passes, baseline.passes, strict=True)
    rows = [row for row, pair in enumerate(shares) if None not in pair]
    shared = replace(study, systems=[system, baseline]).subset(rows)
    system, baseline = shared.systems
    return BaselineResult(
        system=system.name,
        baseline=baseline.name,
        agreement=agreement,
        accuracy=accuracy(shared, system),
        baseline_accuracy=accuracy(shared, baseline),
        pass_rates=pass_rates,
        pass_rate=math.fsum(filter(None, system.passes)) / len(rows),
        cost_ratio=_cost_ratio(system, baseline),
        changes=_changes(shared, system, baseline),
    )


def _cost_ratio(system: System, baseline: System) -> float | None:
    """Return the first runs' ratio of costs, on the proofs for which both have a complete cost."""
    rows = []
    for row in range(len(system.given)):
        if all(each.given[row] and not each.unpriced[row] for each in (system, baseline)):
            rows.append(row)
    return metrics.ratio(math.fsum(pick(system.costs, rows)), math.fsum(pick(baseline.costs, rows)))


def _changes(shared: Study, system: System, baseline: System) -> list[VerdictChange]:
    """Return the proofs on which the verdicts differ. With repeats, that of most runs counts."""
    problems = shared.label("problem_id")
    changes = []
    for row, shares in enumerate(zip(system.passes, baseline.passes, strict=True)):
        own, base = map(_majority_verdict, shares)
        if {own, base} == {True, False}:
            proof_id, human = shared.ids[row], shared.human[row]
            changes.append(VerdictChange(proof_id, problems[row], bool(own), human))
    return changes


def _majority_verdict(share_passing: float | None) -> Ballot:
    if share_passing is None or share_passing == 0.5:
        return None
    return share_passing > 0.5
