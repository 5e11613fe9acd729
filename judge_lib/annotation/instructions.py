"""What a human grader is told and shown: the page of a spot check."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from judge_lib.annotation.annotators import Given
from judge_lib.annotation.page import Leaf, Scale, as_booklet
from judge_lib.data.proofs import Category
from judge_lib.render.document import Passage
from judge_lib.scores import DEFAULT_MAX_POINTS, out_of_seven
from judge_lib.stats.consensus import PASS_MARK
from judge_lib.text import counted

_MOST_BUTTONS = 21  # On a longer scale, every grade is typed.
_TASK = (
    "Grade each proof as it is written. A sound proof earns full marks even if it takes another "
    "route than the reference. Take the items in order, and do not skip the hard ones: they were "
    "drawn at random, and the result is fair only if none is passed over."
)
_MEANING = (
    "Give {full_marks} to a complete and rigorous proof. {pass_begins} Pass a proof only if what "
    "is wrong or missing is minor and easily put right. Give less for substantial progress that "
    "leaves a serious gap, and 0 for none."
)
_SCHEMES = "Where an item has a marking scheme, follow it, and give the total of its points."


@dataclass(frozen=True)
class PageItem:
    """One proof as its grader sees it. No field can hold an id, a solver or a judge's verdict."""

    number: int
    problem: str = ""
    candidate: str = ""  # If this and the problem are empty, the page says that no text is stored.
    reference: str = ""
    max_points: float = DEFAULT_MAX_POINTS
    scheme: Sequence[Category] = ()
    guidelines: str = ""  # A marking scheme as text, which is shown where there is no `scheme`.
    given: Sequence[Given] = ()  # By each of its graders so far, out of `max_points`.

    @property
    def is_graded(self) -> bool:
        """Whether the page shows it as done."""
        return any(each.points is not None for each in self.given)


def annotation_page(draw_id: str, items: Iterable[PageItem]) -> Iterator[str]:
    """The page in pieces. A browser keeps the grades under `draw_id` and each item's number."""
    in_order = sorted(items, key=lambda item: item.number)
    leaves = [_leaf(item) for item in in_order]
    instructions = [_TASK, _meaning([leaf.scale for leaf in leaves])]
    if any(item.scheme or item.guidelines for item in in_order):
        instructions.append(_SCHEMES)
    title = f"{counted(len(in_order), 'proof')} to grade"
    return as_booklet(title, draw_id, instructions, leaves)


def _meaning(scales: Sequence[Scale]) -> str:
    """What the marks mean, with their numbers if every item has the same."""
    marks = {(scale.most, scale.lowest_pass) for scale in scales}
    if len(marks) != 1:
        pass_begins = "Each item says what it is out of, and where its pass begins."
        return _MEANING.format(full_marks="full marks", pass_begins=pass_begins)
    [(most, lowest_pass)] = marks
    pass_begins = f"A pass is {lowest_pass:g} or more."
    return _MEANING.format(full_marks=f"{most:g} out of {most:g}", pass_begins=pass_begins)


def _leaf(item: PageItem) -> Leaf:
    beside = []
    if scheme := _scheme(item):
        beside.append(Passage("Marking scheme", scheme, "reference"))
    if item.reference:
        beside.append(Passage("Reference solution", item.reference, "reference"))
    return Leaf(item.number, _scale(item), _problem_and_proof(item), beside, item.given)


def _problem_and_proof(item: PageItem) -> list[Passage]:
    if not item.problem and not item.candidate:
        return [Passage("The text of this proof is not stored: ask for it by its item number.")]
    proof = item.candidate or "The proof is empty."
    return [Passage("Problem", item.problem), Passage("Proof to grade", proof)]


def _scheme(item: PageItem) -> str:
    steps = [
        f"{number}. **{step.title} (up to {step.points:g}).** {step.desc}"
        for number, step in enumerate(item.scheme, 1)
    ]
    return "\n".join(steps) or item.guidelines


def _scale(item: PageItem) -> Scale:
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
