"""What a human grader is told and shown: the page of a spot check."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from judge_lib.data.proofs import Category
from judge_lib.data.scores import DEFAULT_MAX_POINTS
from judge_lib.render.page import Case, Cases, Passage, as_html
from judge_lib.text import counted

_SCALE = [
    "Mark each proof as it is written, and type your mark beside its item number in grades.csv. "
    "A sound proof earns full marks even if it takes another route than the reference.",
    "Out of 7, give 7 to a complete and rigorous proof, and 6 if what is wrong or missing is minor "
    "and easily put right. Give 1 to 5 for substantial progress that leaves a serious gap, and 0 "
    "for none. Where an item is out of another number, mark it in proportion.",
]


@dataclass(frozen=True)
class Item:
    """One proof as its grader sees it. No field can hold an id, a solver or a judge's verdict."""

    number: int
    problem: str = ""
    candidate: str = ""  # If this and the problem are empty, the page says that no text is stored.
    reference: str = ""
    max_points: float = DEFAULT_MAX_POINTS
    scheme: Sequence[Category] = ()
    guidelines: str = ""  # A marking scheme as text, which is shown where there is no `scheme`.
    grade: float | None = None  # One that was given earlier, out of `max_points`.
    note: str = ""  # The note that came with it.


def grader_page(draw_id: str, items: Iterable[Item]) -> Iterator[str]:
    """The page in pieces. A browser keeps the grades under `draw_id` and each item's number."""
    cases = [_case(item) for item in sorted(items, key=lambda item: item.number)]
    listed = Cases("Proofs", "Open an item to read it.", cases)
    return as_html(f"{counted(len(cases), 'proof')} to grade", [*_SCALE, listed], [])


def _case(item: Item) -> Case:
    main = [Passage("Problem", item.problem, "problem"), Passage("Proof", item.candidate)]
    beside = [Passage("Reference", item.reference, "reference")]
    return Case(f"Item {item.number}", [f"out of {item.max_points:g}"], main, beside)
