"""Everything that `reproduce.py --all` makes from one score folder."""

from dataclasses import dataclass
from functools import cache

from judge_lib.analysis.costs import replay_figure
from judge_lib.paper import claims_further, claims_main
from judge_lib.paper.claims import Evidence, claims_in, claims_table
from judge_lib.paper.figures import FIGURES, Tables
from judge_lib.paper.referee import REFEREE
from judge_lib.paper.runs import Paper
from judge_lib.paper.support import SUPPORT
from judge_lib.paper.tables import TABLES, PaperTable
from judge_lib.render.figure import Figure
from judge_lib.render.table import Table


@dataclass(frozen=True)
class Artifacts:
    numbered: list[PaperTable]
    tables: dict[str, Table]  # the numbered ones and all the others
    figures: list[Figure]


def numbered_tables(paper: Paper) -> Tables:
    return cache(lambda number: TABLES[number](paper))


def make_all(paper: Paper) -> Artifacts:
    """What the folder has the runs for; `paper.missing` then names the rest."""
    table = numbered_tables(paper)
    numbered = paper.available(table, TABLES)
    made = [each.table for each in numbered] + paper.available(lambda make: make(paper), SUPPORT)
    for group in paper.available(lambda analyse: analyse(paper), REFEREE):
        made += filter(None, group)
    tables = {each.name: each for each in made if each.rows}
    claims = claims_in(claims_main) + claims_in(claims_further)
    tables["claims"] = claims_table(claims, Evidence(paper, tables))
    figures = paper.available(lambda draw: draw(table), FIGURES.values())
    if "cost_replay" in tables and (replay := replay_figure(tables["cost_replay"])):
        figures.append(replay)
    return Artifacts(numbered, tables, figures)
