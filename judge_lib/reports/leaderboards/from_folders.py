"""The leaderboards of `rubric` and `critique`, rebuilt from their run folders for `report`."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from judge_lib.errors import InputError
from judge_lib.render.table import Table
from judge_lib.reports.leaderboards.critique import Critique, critics_screen
from judge_lib.reports.leaderboards.rubric import leaderboard
from judge_lib.reports.screen import Report
from judge_lib.reports.solvers.totals import max_points_by_problem, points_given_by, rubric_judges
from judge_lib.reports.study.systems import Study, System
from judge_lib.reports.study.wording import name_list
from judge_lib.scores import RESULTS


def leaderboards(study: Study) -> list[Table]:
    """Return the leaderboards of the study's rubric judges and critics, if it has any."""
    tables = []
    if judges := rubric_judges(study):
        max_points = max_points_by_problem(study, judges)
        points = [each for judge in judges for each in points_given_by(study, judge, max_points)]
        tables.append(leaderboard(points, max_points))
    critiques, rater = _stored_critiques(study)
    if critiques:
        tables += critics_screen(critiques, rater).tables
    return [table for table in tables if table.rows]


def critique_screen(study: Study) -> Report:
    """Return the report on folders of `critique`: the critics' leaderboard."""
    critiques, rater = _stored_critiques(study)
    if not critiques:
        path = study.display_path(study.systems[0].folders[0]) / RESULTS
        raise InputError(f"{path} is missing or empty; run the command that made it again")
    more = "--all for every table, --html FILE to read the critiques"
    return replace(critics_screen(critiques, rater), more=more)


def _stored_critiques(study: Study) -> tuple[list[Critique], str]:
    """Return the critiques in the study's run folders, and the names of their raters."""
    row_of = {proof_id: row for row, proof_id in enumerate(study.ids)}
    solvers, problems = study.label("solver"), study.label("problem_id")
    critiques = []
    raters = set()
    for critic in (system for system in study.systems if system.is_critic):
        for folder in critic.folders:
            try:
                for result, vote in _votes(folder / RESULTS, critic):
                    proof_id = study.proof_id(folder, result["id"])
                    if (row := row_of.get(proof_id)) is None:
                        continue
                    if rating := vote["rating"]:
                        raters.add(str(rating["judge"]))
                    critique = Critique(
                        critic=critic.name,
                        proof_id=proof_id,
                        solver=solvers[row],
                        is_flawed=result["flawed"],
                        has_short_key=result["short_key"],
                        score=vote["score"],
                        rating=rating["score"] if rating else None,
                        problem_id=problems[row],
                    )
                    critiques.append(critique)
            except (ValueError, KeyError, TypeError):
                path = study.display_path(folder) / RESULTS
                raise InputError(f"{path} is damaged; run the command that made it again") from None
    return critiques, name_list(sorted(raters) or ["no rater"])


def _votes(results: Path, critic: System) -> Iterator[tuple[Any, Any]]:
    """Yield each proof's result with each of this critic's votes on it."""
    if not results.is_file() or not critic.key:
        return
    with results.open("rb") as lines:
        for result in map(json.loads, lines):
            for vote in result["votes"]:
                if (vote["judge"], vote["reasoning"]) == critic.key[:2]:
                    yield result, vote
