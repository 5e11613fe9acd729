"""Problems with their marking schemes: MathArena's folder layout, or one file of the user's."""

import math
from pathlib import Path

from judge_lib.data import values
from judge_lib.data.proofs import Category, Proof
from judge_lib.data.records import Fields, fold, read_records
from judge_lib.data.scores import DEFAULT_MAX_POINTS
from judge_lib.errors import InputError, row_error
from judge_lib.files import read_text

SCHEME_FILE = "grading_scheme.json"
_COLUMNS = (
    *("id", "problem", "reference", "scheme", "points"),
    *("problem_id", "solution", "reference_solution", "max_points"),
)


def read_problems(path: Path, for_grading: bool) -> dict[str, Proof]:
    """Each problem by its id, as a proof with no candidate yet.

    Grading needs a reference and a scheme; solving needs neither.
    """
    folder = path if path.is_dir() else path.parent if path.name == SCHEME_FILE else None
    source = folder / SCHEME_FILE if folder else path
    problems: dict[str, Proof] = {}
    first_row: dict[str, int] = {}
    for row, fields in read_records(source, _COLUMNS):
        try:
            problem = _problem(fields, folder)
            values.claim_id(first_row, problem.id, row)
            for part in ("problem", "reference", "scheme") if for_grading else ("problem",):
                if not getattr(problem, part):
                    raise ValueError(f"problem {problem.id} has no {part!r}")
        except ValueError as error:
            raise row_error(source, row, error) from None
        problems[problem.id] = problem
    if not problems:
        raise InputError(f"{source}: there is no problem in it")
    return problems


def describe(scheme: tuple[Category, ...]) -> str:
    """A scheme as a judge reads it, with the categories numbered."""
    return "\n".join(
        f"{number}. {category.title} (at most {category.points:g}): {category.desc}"
        for number, category in enumerate(scheme, 1)
    )


def _first(fields: Fields, *names: str) -> object:
    return next((fields[name] for name in names if not values.is_missing(fields.get(name))), None)


def _problem(fields: Fields, folder: Path | None) -> Proof:
    name = values.identifier(_first(fields, "id", "problem_id"), "id")
    if not name:
        raise ValueError("each problem needs an id")

    def text(subfolder: str, *columns: str) -> str:
        given = _first(fields, *columns)
        if given is None and folder:
            if Path(name).name != name:
                raise ValueError(f"the id {values.shown(name)} cannot be a file's name")
            file = folder / subfolder / f"{name}.tex"
            given = read_text(file) if file.exists() or subfolder == "problems" else None
        return values.prose(given, columns[0])

    scheme = _scheme(_first(fields, "scheme") or [])
    total = math.fsum(category.points for category in scheme)
    most = values.positive(_first(fields, "points", "max_points"), "points") or total
    if scheme and not math.isclose(total, most):
        raise ValueError(f"the categories of problem {name} add up to {total:g}, not its {most:g}")
    return Proof(
        id=name,
        problem_id=name,
        problem=text("problems", "problem"),
        reference=text("solutions", "reference", "reference_solution", "solution"),
        guidelines=describe(scheme),
        scheme=scheme,
        max_points=most or DEFAULT_MAX_POINTS,
    )


def _scheme(categories: object) -> tuple[Category, ...]:
    if not isinstance(categories, list) or not all(isinstance(c, dict) for c in categories):
        raise ValueError('scheme must be a JSON list of {"title", "points", "desc"}')
    scheme = []
    for number, given in enumerate(categories, 1):
        fields = {fold(key): value for key, value in given.items()}
        title = values.prose(fields.get("title"), "title")
        points = values.positive(
            _first(fields, "points", "maxpoints"), f"category {number}'s points"
        )
        if not title or points is None:
            raise ValueError(f"category {number} needs a title and points")
        scheme.append(
            Category(title, points, values.prose(_first(fields, "desc", "description"), "desc"))
        )
    return tuple(scheme)
