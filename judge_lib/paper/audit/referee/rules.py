"""Cross-validation of the consensus rule that was chosen post hoc, and what each rule costs.

The referee's major comment 3 asks for the rule to be tested on proofs that did not choose it. The
search over rules is the one that `report --all` runs, so this module alone imports `reports`.
"""

from dataclasses import replace

from judge_lib.paper.samples import PaperSample, PaperSamples
from judge_lib.paper.systems import TABLE_SYSTEMS, run_key
from judge_lib.paper.tables import SYSTEM, measure_each
from judge_lib.presets import CHEAP
from judge_lib.render.figure import Point, Scatter
from judge_lib.render.table import Column, Row, Table
from judge_lib.reports.panels.rules import asking_order_table, simulate_rules
from judge_lib.reports.panels.selection import cross_validate, cross_validation_table
from judge_lib.reports.study.loading import study_of, with_paper_panels
from judge_lib.reports.study.systems import Study, System


def tables(samples: PaperSamples) -> list[Table]:
    """Return the cross-validation, the cost of each rule, and Table 2's rules on each sample."""
    study, judges = _cheap_judge_study(samples["all"])
    made = []
    if selection := cross_validate(study, judges):
        title = "How well does the choice of a rule do under cross-validation?"
        made.append(replace(cross_validation_table(selection), title=title))
    if rules := simulate_rules(study, judges):
        title = "What does each rule cost with early stopping, in each calling order?"
        made.append(replace(asking_order_table(rules), title=title))
    made.append(_rules_by_sample_table(samples))
    return made


def rule_cost_figure(full: PaperSample) -> Scatter | None:
    """Return the figure of agreement against cost, for the cheap judges' rules."""
    study, judges = _cheap_judge_study(full)
    rules = simulate_rules(study, judges)
    priced = [rule for rule in rules if rule.is_usual_order and rule.spend.cost]
    if not priced:
        return None
    points = [Point(rule.name, rule.cost, rule.agreement) for rule in priced]
    caption = (
        f"Full benchmark, n = {len(full.human):,}. Panels are simulated from stored votes, with "
        "early stopping, and their judges are named in calling order. Calls with no recorded cost "
        "are left out of the cost."
    )
    title = "Agreement against cost"
    return Scatter("cost_replay", title, caption, "recorded cost, US dollars", "agreement", points)


def _cheap_judge_study(sample: PaperSample) -> tuple[Study, list[System]]:
    """Return the cheap judges' original runs as a study, and the three judges in it."""
    originals = [run for run in map(run_key, CHEAP) if run in sample.scores]
    runs = {run: sample.folder.runs[run] for run in originals}
    study = study_of([sample.folder._replace(runs=runs, manifest=None)])
    study = study.subset(list(sample.human))
    judges = [study.system_named(run.judge) for run in originals]
    return with_paper_panels(replace(study, systems=judges)), judges


def _rules_by_sample_table(samples: PaperSamples) -> Table:
    columns = [SYSTEM]
    agreements: dict[str, dict[str, float]] = {}  # by system, and then by sample
    for name, sample in samples.items():
        columns.append(Column(name, f"{name} (n = {len(sample.human):,})"))
        for system, measurement in measure_each(sample, TABLE_SYSTEMS[2]).items():
            agreements.setdefault(system, {})[name] = measurement.agreement
    rows: list[Row] = [{"system": system, **cells} for system, cells in agreements.items()]
    title = "Does the best rule hold up on each sample?"
    caption = (
        "Each cell is the agreement of the original runs. The three judges were chosen on the "
        "prior sample, and the rule on all the proofs."
    )
    return Table("rules_by_sample", title, caption, columns, rows)
