"""Problems and their marking schemes, read from rows, and matching proofs to them."""

import json
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any

from judge_lib.data import values
from judge_lib.data.columns import Columns, missing_column_advice, read_with_columns
from judge_lib.data.escapes import with_latex_restored
from judge_lib.data.proofs import (
    COLUMN_NAMES,
    Category,
    Proof,
    ProofValidator,
    guidelines_from,
    problem_id_of,
)
from judge_lib.data.records import Fields, column_key
from judge_lib.errors import InputError, row_error
from judge_lib.scores import DEFAULT_MAX_POINTS

_NAMES = {
    "id": ("id", *COLUMN_NAMES["problem_id"]),
    "problem": COLUMN_NAMES["problem"],
    "reference": (*COLUMN_NAMES["reference"], "solution", "sample_solution"),
    "scheme": ("scheme", "grading_scheme", *COLUMN_NAMES["guidelines"]),
    "points": ("points", "max_points"),
}
_WORD = re.compile(r"(?<![\\a-z])[a-z]+|\d+")  # LaTeX's commands vary from copy to copy.
_STOP_WORDS = re.findall(
    r"\w+",
    "all an and any are be determine each every exists find for if in integer integers is let "
    "number numbers of positive proof prove real show such suppose that the there to which with",
)


@dataclass(frozen=True)
class Problem:
    """A problem. `guidelines` is its marking scheme as a judge reads it."""

    id: str
    problem: str
    reference: str = ""
    guidelines: str = ""
    scheme: tuple[Category, ...] = ()
    max_points: float = DEFAULT_MAX_POINTS

    def as_record(self) -> dict[str, Any]:
        """The journal's record, which is that of a proof with no candidate."""
        return Proof(**vars(self), problem_id=self.id).as_record()

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> "Problem":
        """The problem whose `as_record` this is."""
        proof = Proof.from_record(record)
        return cls(**{name: getattr(proof, name) for name in cls.__dataclass_fields__})


# Given a problem's id and "problem" or "reference", returns that text, which its row lacks.
TextLookup = Callable[[str, str], str]


def read_problem_rows(path: Path, columns: Columns | None) -> Iterable[tuple[int, Fields]]:
    """The numbered rows of a CSV or JSON file of problems."""
    return read_with_columns(path, (*_NAMES, *chain(*_NAMES.values())), columns)


def problems_from_rows(
    source: Path,
    rows: Iterable[tuple[int, Fields]],
    for_grading: bool,
    missing_text: TextLookup | None = None,
) -> dict[str, Problem]:
    """Each problem by its id. With `for_grading`, each must have a reference and a scheme."""
    problems: dict[str, Problem] = {}
    first_row: dict[str, int] = {}
    for row, fields in rows:
        try:
            problem = _problem(fields, for_grading, missing_text)
            values.claim_id(first_row, problem.id, row)
            for part in ("problem", "reference", "scheme") if for_grading else ("problem",):
                if not getattr(problem, part):
                    advice = missing_column_advice(fields, [part])
                    raise ValueError(f"its {part} is missing or empty; {advice}")
        except InputError:  # It names its own file.
            raise
        except ValueError as error:
            raise row_error(source, row, error) from None
        problems[problem.id] = problem
    if not problems:
        raise InputError(f"{source}: there is no problem in it")
    return problems


def _first_filled(fields: Fields, *names: str) -> object:
    return next((fields[name] for name in names if fields.get(name) not in (None, "")), None)


def _problem(fields: Fields, for_grading: bool, missing_text: TextLookup | None) -> Problem:
    cells = {field: _first_filled(fields, *names) for field, names in _NAMES.items()}
    name = values.identifier(cells["id"], "id")

    def text(field: str) -> str:
        if cells[field] is None and missing_text:
            return missing_text(name, field)
        return values.prose(cells[field], field)

    statement = text("problem")
    max_points = values.positive(cells["points"], "points")
    try:
        scheme = _scheme(cells["scheme"] or [], max_points)
    except ValueError:
        if for_grading:
            raise
        scheme = ()  # Solving only passes the scheme on, as guidelines.
    numbered = (f"{n}. {c.title} (at most {c.points:g}): {c.desc}" for n, c in enumerate(scheme, 1))
    total = math.fsum(category.points for category in scheme)
    return Problem(
        id=name or problem_id_of(statement),
        problem=statement,
        reference=text("reference"),
        guidelines="\n".join(numbered) or guidelines_from(cells["scheme"]),
        scheme=scheme,
        max_points=max_points or total or DEFAULT_MAX_POINTS,
    )


def _scheme(categories: object, max_points: float | None) -> tuple[Category, ...]:
    if isinstance(categories, str):  # A CSV file holds the list as JSON in one cell.
        with suppress(ValueError, RecursionError):
            categories = json.loads(categories, strict=False, object_hook=with_latex_restored)
    if not isinstance(categories, list) or not all(isinstance(c, dict) for c in categories):
        raise ValueError(
            'scheme must be a JSON list of {"title", "points", "desc"}; '
            "to grade by a scheme in prose, use call --with-guidelines"
        )
    scheme = []
    for number, given in enumerate(categories, 1):
        fields = {column_key(key): value for key, value in given.items()}
        title = values.prose(fields.get("title"), "title")
        points = values.positive(
            _first_filled(fields, "points", "maxpoints"), f"category {number}'s points"
        )
        if not title or points is None:
            raise ValueError(f"category {number} needs a title and points")
        desc = values.prose(_first_filled(fields, "desc", "description"), "desc")
        scheme.append(Category(title, points, desc))
    total = math.fsum(category.points for category in scheme)
    if scheme and max_points and not math.isclose(total, max_points):
        raise ValueError(f"the problem's categories add up to {total:g}, not its {max_points:g}")
    return tuple(scheme)


def problem_matcher(problems: Mapping[str, Problem]) -> ProofValidator:
    """A validator that adds its problem's statement, reference and scheme to a proof."""
    by_id = {problem_id_of(p.problem): p for p in problems.values()} | dict(problems)
    same_problem = lru_cache(maxsize=1024)(_same_problem)
    advice = "give its problems with --problems"

    def matched(proof: Proof) -> Proof:
        name = proof.problem_id  # A spreadsheet may have saved 1 as 1.0.
        problem = by_id.get(name) or by_id.get(name.removesuffix(".0"))
        problem = problem or by_id.get(problem_id_of(proof.problem))
        if problem is None:
            cause = f"the problem_id {values.shown(name)} is none of"
            raise ValueError(f"{cause} {', '.join(islice(problems, 12))}; {advice}")
        if not same_problem(proof.problem, problem.problem):
            raise ValueError(
                f"its problem does not read like problem {problem.id} of the marking scheme; "
                f"{advice}, or leave the problem column out if it is only worded differently"
            )
        score = proof.human_score
        if score and proof.max_points != DEFAULT_MAX_POINTS:  # The row has its own scale.
            score = round(score * problem.max_points / proof.max_points, 9)
        whole = replace(proof, **vars(problem))
        return replace(whole, id=proof.id, problem_id=problem.id, human_score=score)

    return matched


def _same_problem(given: str, expected: str) -> bool:
    """Whether two statements are of one problem. An id cannot tell: every contest has a problem 5.

    Copies of a statement share most of their word bigrams, once stop words are removed.
    A mere title, such as "USAMO problem 5", cannot be checked.
    """
    ours, theirs = _bigrams(given), _bigrams(expected)
    is_title = len(re.findall("[a-zA-Z]{2,}", given)) < 4
    shared = len(ours & theirs)
    contains_it = shared >= 0.9 * len(theirs)  # Some files put instructions around the statement.
    return is_title or contains_it or shared >= 0.5 * (len(ours) + len(theirs)) / 2


def _bigrams(statement: str) -> set[tuple[str, str]]:
    words = _WORD.findall(unicodedata.normalize("NFKC", statement).lower())
    return set(pairwise(word for word in words if word not in _STOP_WORDS))
