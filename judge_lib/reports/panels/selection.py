"""The cross-validated agreement of the best consensus rule, with folds of whole problems.

Each fold is scored by the rule that does best on the other folds (Stone, 1974). The shortlist of
judges is part of that choice, so it too is made without the fold (Cawley and Talbot, 2010).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from judge_lib.render.table import Column, Row, Table, text_column
from judge_lib.reports.columns import N, percent_column
from judge_lib.reports.judges.measures import share_correct
from judge_lib.reports.panels.pool import SEARCH_NOTE, JudgePool, Rule
from judge_lib.reports.study.systems import Study, System, pick, rows_by

MAX_FOLDS = 50


@dataclass(frozen=True)
class ChosenRule:
    """A rule that was chosen for so many `folds`, and its agreement on all the proofs."""

    name: str
    pass_agree: float
    folds: int


@dataclass(frozen=True)
class CrossValidation:
    """`held_out` is the agreement on `n` proofs, each under the best rule of the other folds."""

    unit: str  # what the folds are made of: problems, or proofs if there is only one problem
    folds: int
    n: int
    held_out: float
    chosen: Sequence[ChosenRule]  # The first is the best on all the proofs.


def cross_validate(
    study: Study, judges: Sequence[System], also_named: Sequence[System] = ()
) -> CrossValidation | None:
    """Cross-validate the choice of a rule, or return None if there are too few judges or folds."""
    unit, fold_of_row = _folds(study)
    panels = [system for system in (*study.systems, *also_named) if system.members]
    pool = JudgePool(study, judges, panels, fold_of_row)
    rows_of_fold = rows_by(pool.folds)
    if len(judges) < 2 or len(rows_of_fold) < 2:
        return None

    @cache
    def hits(rule: Rule) -> dict[int, float]:
        """Count the rule's right verdicts in each fold. An undecided proof is not one."""
        right = []
        passes = pool.as_system(rule).passes
        for human, share, size in zip(pool.human, passes, pool.sizes, strict=True):
            right.append(0.0 if share is None else share_correct(bool(human), share) * size)
        return {fold: math.fsum(pick(right, rows)) for fold, rows in rows_of_fold.items()}

    @cache
    def all_hits(rule: Rule) -> float:
        return math.fsum(hits(rule).values())

    def best_without(fold: int | None) -> Rule:
        def score(rule: Rule) -> float:
            unseen = 0.0 if fold is None else hits(rule)[fold]
            return round(all_hits(rule) - unseen, 6)

        return max(pool.rules(score), key=score)

    n = sum(pool.sizes)
    choices = {fold: best_without(fold) for fold in sorted(rows_of_fold)}
    held_out = math.fsum(hits(rule)[fold] for fold, rule in choices.items())
    chosen = []
    for rule in dict.fromkeys([best_without(None), *choices.values()]):
        name, _ = pool.name_and_order(rule)
        chosen.append(ChosenRule(name, all_hits(rule) / n, list(choices.values()).count(rule)))
    return CrossValidation(unit, len(choices), n, held_out / n, chosen)


def _folds(study: Study) -> tuple[str, list[int]]:
    """Return what the folds are made of, and each proof's fold."""
    unit, names = "problems", list(map(str, study.problems))
    if len(set(names)) == 1:
        unit, names = "proofs", study.ids
    fold_of = {name: index % MAX_FOLDS for index, name in enumerate(sorted(set(names)))}
    return unit, [fold_of[name] for name in names]


def cross_validation_table(selection: CrossValidation) -> Table:
    """Return the table of the cross-validated agreement, and the rules that were chosen."""

    def row(how: str, rule: ChosenRule) -> Row:
        figures = {"n": selection.n, "pass_agree": rule.pass_agree, "folds": rule.folds}
        return {"how": how, "rule": rule.name, **figures}

    held_out = ChosenRule("varies", selection.held_out, selection.folds)
    best, *others = selection.chosen
    rows = [row(f"chosen on the other {selection.unit}", held_out), row("best in sample", best)]
    rows += [row("in sample", rule) for rule in others]
    columns = [
        text_column("how", "Scored"),
        text_column("rule", "Rule"),
        N,
        percent_column("pass_agree", "Agreement (%)"),
        Column("folds", "Times chosen", "int"),
    ]
    caption = (
        f"The first row is {selection.folds}-fold cross-validation over {selection.unit}: each "
        "fold is scored by the best rule on the others, or in a tie the simplest. The other rows "
        f"are in-sample, and so optimistic. {SEARCH_NOTE}"
    )
    return Table("rule_selection", "Cross-validated choice of a rule", caption, columns, rows)
