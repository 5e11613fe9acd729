"""The annotation page: one item at a time on a screen, and a booklet of them all on paper.

Its behaviour is in `render/assets/annotation.js` and `annotation-store.js`.
"""

import html
import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from string import Template

from judge_lib.data.proofs import Category
from judge_lib.render.document import Passage, document, escape_html, read_asset, two_columns
from judge_lib.scores import DEFAULT_MAX_POINTS, out_of_seven
from judge_lib.stats.consensus import PASS_MARK
from judge_lib.text import counted

PAGE = "proofs.html"  # its name in the spot check's folder
_PROBLEM_PASSAGE = re.compile('<summary>Problem</summary><div class="prose">([^<]*)</div>')
_SCRIPTS = ("annotation-store.js", "annotation.js")
_MAX_BUTTONS = 21  # On a longer scale, scores can only be typed.
_TASK = (
    "Grade each proof as it is written. A sound proof earns full marks even if it takes another "
    "route than the reference. Take the items in order, and do not skip the hard ones: they are a "
    "random sample, and skipping would bias the result."
)
_SCALE = (
    "Give {full_marks} to a complete and rigorous proof. {pass_mark} Pass a proof only if what "
    "is wrong or missing is minor and easily fixed. Give less for substantial progress that "
    "leaves a serious gap, and 0 for none."
)
_SCHEMES = "Where an item has a marking scheme, follow it, and give the total of its points."
_GUIDELINES = "Where an item has grading guidelines, follow them in choosing its score."


@dataclass(frozen=True)
class PageItem:
    """One proof as annotators see it. It has no field for an id, a solver or anyone's grade."""

    number: int
    problem: str = ""
    candidate: str = ""  # If this and the problem are empty, the page says that no text is stored.
    reference: str = ""
    max_points: float = DEFAULT_MAX_POINTS
    scheme: Sequence[Category] = ()
    guidelines: str = ""  # free text, which is shown where there is no `scheme`
    has_grade: bool = False  # from any annotator

    @property
    def step(self) -> float:
        """The gap between scores: 1, or 0.5 if the scheme or the maximum has a fraction."""
        stated = [self.max_points, *(category.points for category in self.scheme)]
        return 0.5 if any(points % 1 for points in stated) else 1

    @property
    def lowest_pass(self) -> float:
        """The lowest multiple of `step` that a report counts as a pass."""
        score = math.floor(self.max_points * PASS_MARK / 7 / self.step) * self.step
        if out_of_seven(score, self.max_points) < PASS_MARK:
            score += self.step
        return min(score, self.max_points)

    @property
    def button_scores(self) -> list[float]:
        """The scores that have a button. Any other score up to the maximum can be typed."""
        count = math.ceil(self.max_points / self.step) + 1
        if count > _MAX_BUTTONS:
            return []
        return [min(index * self.step, self.max_points) for index in range(count)]


def annotation_page(check_id: str, items: Iterable[PageItem]) -> Iterator[str]:
    """Yield the page's HTML. A browser stores an annotator's grades under `check_id`."""
    items = sorted(items, key=lambda item: item.number)
    content = Template(read_asset("annotation.html")).substitute(
        check_id=escape_html(check_id),
        instructions="\n".join(f"<p>{escape_html(text)}</p>" for text in _instructions(items)),
        items="\n".join(map(_item_html, items)),
    )
    title = f"Spot check: {counted(len(items), 'proof')}"
    return document(title, [content], "annotation.css", _SCRIPTS)


def problems_shown(path: Path) -> list[str]:
    """Return the problem of each item on the page at `path`, or none if there is no such file."""
    if not path.is_file():
        return []
    source = path.read_text(encoding="utf-8", errors="replace")
    return [html.unescape(problem) for problem in _PROBLEM_PASSAGE.findall(source)]


def _instructions(items: Sequence[PageItem]) -> Iterator[str]:
    """Yield the paragraphs on how to grade. They quote the scale if every item has the same one."""
    yield _TASK
    scales = {(item.max_points, item.lowest_pass) for item in items}
    if len(scales) == 1:
        [(most, lowest_pass)] = scales
        pass_mark = f"A pass is {lowest_pass:g} or more."
        yield _SCALE.format(full_marks=f"{most:g} out of {most:g}", pass_mark=pass_mark)
    else:
        pass_mark = "Each item gives its own maximum score and pass mark."
        yield _SCALE.format(full_marks="full marks", pass_mark=pass_mark)
    if any(item.scheme for item in items):
        yield _SCHEMES
    if any(item.guidelines and not item.scheme for item in items):
        yield _GUIDELINES


def _item_html(item: PageItem) -> str:
    most = _score_text(item.max_points)
    lowest_pass = _score_text(item.lowest_pass)
    data = {
        "number": str(item.number),
        "max": most,
        "pass": lowest_pass,
        "buttons": json.dumps([_score_text(score) for score in item.button_scores]),
    }
    if item.has_grade:
        data["has-grade"] = ""
    attributes = " ".join(f'data-{name}="{escape_html(value)}"' for name, value in data.items())
    return (
        f'<section class="item" id="item-{item.number}" {attributes}>'
        f'<h2 tabindex="-1">Item {item.number}</h2>'
        f"{two_columns(_problem_and_proof(item), _grading_aids(item))}"
        f'<p class="paper"><b>Score for item {item.number}:</b> <span class="paper-score"></span> '
        f'out of {most}; a pass is {lowest_pass} or more. Note: <span class="paper-note"></span>'
        "</p></section>"
    )


def _score_text(score: float) -> str:
    """Return a score as JavaScript writes it, with no digit lost."""
    return str(score).removesuffix(".0")


def _problem_and_proof(item: PageItem) -> list[Passage]:
    if not item.problem and not item.candidate:
        return [Passage("The text of this proof is not stored: ask for it by its item number.")]
    proof = item.candidate or "The proof is empty."
    return [Passage("Problem", item.problem), Passage("Proof to grade", proof)]


def _grading_aids(item: PageItem) -> Iterator[Passage]:
    if item.scheme:
        lines = [
            f"{number}. **{category.title} (up to {category.points:g}).** {category.desc}"
            for number, category in enumerate(item.scheme, 1)
        ]
        yield Passage("Marking scheme", "\n".join(lines), "reference")
    elif item.guidelines:
        yield Passage("Grading guidelines", item.guidelines, "reference")
    if item.reference:
        yield Passage("Reference solution", item.reference, "reference")
