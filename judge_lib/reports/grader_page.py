"""What a human grader is told and shown: the page of a spot check."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from judge_lib.data.proofs import Category
from judge_lib.data.scores import DEFAULT_MAX_POINTS, out_of_seven
from judge_lib.render.booklet import Leaf, Scale, as_booklet
from judge_lib.render.document import Passage
from judge_lib.stats.consensus import PASS_MARK
from judge_lib.text import counted

_MOST_BUTTONS = 21  # On a longer scale, every grade is typed.
_TASK = (
    "Grade each proof as it is written. A sound proof earns full marks even if it takes another "
    "route than the reference. Take the items in order, and do not skip the hard ones: they were "
    "drawn at random, and the result is fair only if none is passed over."
)
_OUT_OF_SEVEN = (
    "Out of 7, give 7 to a complete and rigorous proof, and 6 if what is wrong or missing is minor "
    "and easily put right. Give 1 to 5 for substantial progress that leaves a serious gap, and 0 "
    "for none. A pass is 6 or more."
)
_OTHER_SCALES = (
    "Where an item is out of another number, mark it in proportion. Each item says where its pass "
    "begins."
)
_SCHEMES = "Where an item has a marking scheme, follow it, and give the total of its points."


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
    in_order = sorted(items, key=lambda item: item.number)
    instructions = [_TASK, _OUT_OF_SEVEN]
    if any(item.max_points != DEFAULT_MAX_POINTS for item in in_order):
        instructions.append(_OTHER_SCALES)
    if any(item.scheme or item.guidelines for item in in_order):
        instructions.append(_SCHEMES)
    title = f"{counted(len(in_order), 'proof')} to grade"
    return as_booklet(title, draw_id, instructions, [_leaf(item) for item in in_order])


def _leaf(item: Item) -> Leaf:
    beside = []
    if scheme := _scheme(item):
        beside.append(Passage("Marking scheme", scheme, "reference"))
    if item.reference:
        beside.append(Passage("Reference solution", item.reference, "reference"))
    return Leaf(item.number, _scale(item), _problem_and_proof(item), beside, item.grade, item.note)


def _problem_and_proof(item: Item) -> list[Passage]:
    if not item.problem and not item.candidate:
        return [Passage("The text of this proof is not stored: ask for it by its item number.")]
    proof = item.candidate or "The proof is empty."
    return [Passage("Problem", item.problem), Passage("Proof to grade", proof)]


def _scheme(item: Item) -> str:
    steps = [
        f"{number}. **{step.title} (up to {step.points:g}).** {step.desc}"
        for number, step in enumerate(item.scheme, 1)
    ]
    return "\n".join(steps) or item.guidelines


def _scale(item: Item) -> Scale:
    """The marks go up in whole points, or in halves if the scheme or the maximum has a fraction."""
    most = item.max_points
    stated = [most, *(step.points for step in item.scheme)]
    has_halves = any(points % 1 for points in stated)
    step = 0.5 if has_halves else 1
    steps = math.ceil(most / step)
    marks = [min(n * step, most) for n in range(steps + 1)] if steps < _MOST_BUTTONS else []
    rounded_down = math.floor(most * PASS_MARK / 7 / step) * step
    passes = out_of_seven(rounded_down, most) >= PASS_MARK
    lowest_pass = rounded_down if passes else min(rounded_down + step, most)
    return Scale(most, lowest_pass, marks, has_halves)
