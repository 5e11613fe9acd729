"""The sentences that a report says about a ranking of judges, or about their pass rates.

A system is called better only where the interval of the difference excludes 0. Where it does not,
the two are "not significantly different", and never equal.
"""

from collections.abc import Iterator, Sequence

from judge_lib.render.table import percent
from judge_lib.reports.judges.measures import SystemMetrics, accuracy
from judge_lib.reports.judges.ranking import Ranking
from judge_lib.reports.study.systems import Study
from judge_lib.reports.study.wording import (
    grades_name,
    name_list,
    names_and_verb,
    proofs_and_problems,
)
from judge_lib.text import counted


def ranking_findings(study: Study, ranking: Ranking) -> list[str]:
    """Return who ranks first, how often it errs, and a caution if a constant rule rivals it."""
    findings = [_headline(study, ranking), _error_rates(study, ranking)]
    constant = ranking.constant
    if not constant or not constant.vs_best:
        return findings
    is_beaten = constant.vs_best.interval.high < 0
    if not is_beaten:
        verdict = "significantly worse" if constant.vs_best.differs else "not significantly better"
        rule = f'the rule "{constant.name}" ({percent(constant.agreement)})'
        findings.append(f"{ranking.best.name} is {verdict} than {rule}.")
    return findings


def _headline(study: Study, ranking: Ranking) -> str:
    """Return who ranks first and whom it beats, saying so if that is on only some proofs."""
    best, *others = ranking.ranked
    agreement = percent(best.agreement)
    ranked_proofs = len(ranking.study.ids)
    is_partial = ranked_proofs < len(study.graded_rows)
    if not others:
        proofs = f"the {counted(ranked_proofs, 'proof')} it decided" if is_partial else "the proofs"
        return f"{best.name} agrees with the {grades_name(study)} on {agreement} of {proofs}."

    tied = [row.name for row in others if row.rank == 1]
    first = f"{name_list([best.name, *tied])} tie for first" if tied else f"{best.name} ranks first"
    scope = f" on {counted(ranked_proofs, 'shared proof')}" if is_partial else ""
    opening = f"{first}{scope}, with {agreement} agreement"
    # Only the first row is tested against the others, so after a tie it is named.
    worse = [row.name for row in others if row.vs_best and row.vs_best.differs]
    if len(worse) == len(others):
        return f"{opening}, and is significantly better than {name_list(worse)}."
    if worse:
        than = f" than {best.name}" if tied else ""
        return f"{opening}. Only {names_and_verb(worse)} significantly worse{than}."
    if len(tied) == len(others):
        return f"{opening}."
    subject = f"{best.name} is" if tied else "is"
    rest = others[0].name if len(others) == 1 else f"the other {len(others)}"
    return f"{opening}, but {subject} not significantly better than {rest}."


def _error_rates(study: Study, ranking: Ranking) -> str:
    """Return the best system's two error rates on all its proofs, which may exceed the table's."""
    name = ranking.best.name
    counts = accuracy(study, study.system_named(name))
    clauses = []
    if counts.false_pass_rate is not None:
        wrong = counted(round(counts.false_pass + counts.true_fail), "wrong proof")
        clauses.append(f"accepts {percent(counts.false_pass_rate)} of {wrong}")
    if counts.recall is not None:
        correct = counted(round(counts.true_pass + counts.false_fail), "correct proof")
        clauses.append(f"rejects {percent(1 - counts.recall)} of {correct}")
    sentence = f"{name} {' and '.join(clauses)}."
    if counts.n > len(ranking.study.ids):
        return f"On all {counts.n:,} graded proofs that it decided, {sentence}"
    return sentence


def coverage_warnings(study: Study, ranking: Ranking) -> Iterator[str]:
    """Yield a warning for the graded proofs, and one for the systems, that a ranking leaves out."""
    best = ranking.best.name
    graded = len(study.graded_rows)
    if left_out := graded - len(ranking.study.ids):
        warning = (
            f"The table leaves out {left_out:,} of the {graded:,} graded proofs, on which some "
            "system has no verdict."
        )
        if (bounds := ranking.bounds.get(best)) and bounds.undecided:
            warning += (
                f" With the {bounds.undecided:,} that {best} left undecided, its agreement could "
                f"be from {percent(bounds.least)} to {percent(bounds.most)}."
            )
        yield warning
    expected = [system for system in study.systems if not (system.is_simulated or system.is_critic)]
    if absent := [system for system in expected if system.name not in ranking.names]:
        names = [system.name for system in sorted(absent, key=lambda system: system.sort_key)]
        yield f"Not in this ranking, for lack of verdicts on these proofs: {name_list(names)}."


def partial_grading_notes(study: Study, sampled: int) -> Iterator[str]:
    """Yield a warning if only some proofs have a human grade, and not all are a random sample."""
    graded = len(study.graded_rows)
    if sampled < graded < len(study.ids):
        yield (
            f"Only {graded:,} of the {len(study.ids):,} proofs have a human grade. Unless they are "
            "a random sample, agreement on the others may differ."
        )


def pass_rate_findings(systems: Sequence[SystemMetrics]) -> list[str]:
    """Return the pass rate of one system or the range of several, and what it does not show."""
    rates = [system.pass_rate.rate or 0 for system in systems]
    if len(systems) > 1:
        lowest, highest = percent(min(rates)), percent(max(rates))
        span = lowest if lowest == highest else f"from {lowest} to {highest}"
        headline = f"The {len(systems)} systems pass {span} of their proofs"
    else:
        [system] = systems
        proofs = proofs_and_problems(system.pass_rate.proofs, system.problems)
        headline = f"{system.name} passes {percent(rates[0])} of {proofs}"
    if any(system.pass_rate.undecided for system in systems):
        at_most = max(system.pass_rate.at_most or 0 for system in systems)
        headline += f", or up to {percent(at_most)} if the undecided passed too"
    advice = "The human pass rate may be far from that. To estimate it, grade a `spotcheck` sample."
    return [f"{headline}.", advice]
