"""Whether the rule that was chosen after the fact holds up, and what each rule costs.

The referee's major comment 3 asks for the rule to be tried on proofs that did not choose it.
"""

from dataclasses import replace

from judge_lib.paper.audit.studies import SampleStudy, Studies
from judge_lib.paper.systems import TABLE_SYSTEMS, run_key
from judge_lib.presets import CHEAP
from judge_lib.render.figure import Figure
from judge_lib.render.table import Column, Row, Table
from judge_lib.reports.judges.measures import accuracy
from judge_lib.reports.panels.rules import asking_order_table, cost_figure, simulate_rules
from judge_lib.reports.panels.selection import cross_validate, cross_validation_table
from judge_lib.reports.study.columns import SYSTEM
from judge_lib.reports.study.loading import with_paper_panels
from judge_lib.reports.study.systems import Study, System


def tables(studies: Studies) -> list[Table]:
    """Return `report`'s two tables of the cheap judges' rules, and Table 2's on each sample."""
    study, judges = _cheap_judges(studies["all"])
    made = []
    if selection := cross_validate(study, judges):
        title = "How well does a rule do on problems that did not choose it?"
        made.append(replace(cross_validation_table(selection), title=title))
    if rules := simulate_rules(study, judges):
        title = "What does each rule cost, in each order of asking?"
        made.append(replace(asking_order_table(rules), title=title))
    made.append(_rules_by_sample(studies))
    return made


def cost_drawing(full: SampleStudy) -> Figure | None:
    """Return `report`'s figure of agreement against cost, for the cheap judges' rules."""
    study, judges = _cheap_judges(full)
    drawn = cost_figure(simulate_rules(study, judges))
    return replace(drawn, name="cost_replay") if drawn else None


def _cheap_judges(sample: SampleStudy) -> tuple[Study, list[System]]:
    """Return the study that `report` makes of their original runs, and the three judges in it."""
    judges = []
    for name in CHEAP:
        if run := sample.runs.get(run_key(name)):
            judges.append(replace(run, name=name))
    return with_paper_panels(replace(sample.study, systems=judges)), judges


def _rules_by_sample(studies: Studies) -> Table:
    columns = [SYSTEM]
    agreements: dict[str, dict[str, float | None]] = {}  # by system, and then by sample
    for name, sample in studies.items():
        columns.append(Column(name, f"{name} (n = {len(sample.study.ids):,})"))
        for system in sample.systems(TABLE_SYSTEMS[2]).values():
            own = agreements.setdefault(system.name, {})
            own[name] = accuracy(sample.study, system).pass_agree
    rows: list[Row] = [{"system": system, **own} for system, own in agreements.items()]
    title = "Does the best rule hold up on each sample?"
    caption = (
        "Each cell is the agreement of the original runs. The three judges were chosen on the "
        "prior sample, and the rule on all the proofs."
    )
    return Table("rules_by_sample", title, caption, columns, rows)
