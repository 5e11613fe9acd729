"""The grader's HTML page: one item at a time on a screen, and a whole booklet on paper."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from string import Template

from judge_lib.render.document import Passage, document, escape_html, read_asset, two_columns

_SCRIPTS = ("grades.js", "grader.js")


@dataclass(frozen=True)
class Scale:
    """The marks that an item can get. Any other number up to `most` can be typed."""

    most: float
    lowest_pass: float
    marks: Sequence[float]  # Each of these has a button.
    has_halves: bool


@dataclass(frozen=True)
class Leaf:
    """One item of the booklet, with the grades and the notes that it already has."""

    number: int
    scale: Scale
    main: Sequence[Passage]
    beside: Sequence[Passage]
    given: Sequence[tuple[str, float | None, str]]  # Each is a grader, their points and their note.


def as_booklet(
    title: str, draw_id: str, instructions: Sequence[str], leaves: Sequence[Leaf]
) -> Iterator[str]:
    """The page in pieces. `instructions` are paragraphs on how to mark; the page adds its keys."""
    needs_more_keys = any(leaf.scale.most >= 10 or leaf.scale.has_halves for leaf in leaves)
    longer_marks = " Where a longer grade begins with that key, type on or press <kbd>Enter</kbd>."
    content = Template(read_asset("grader.html")).substitute(
        draw_id=escape_html(draw_id),
        instructions="\n".join(f"<p>{escape_html(paragraph)}</p>" for paragraph in instructions),
        longer_marks=longer_marks if needs_more_keys else "",
        items="\n".join(map(_leaf, leaves)),
    )
    return document(title, [content], "grader.css", _SCRIPTS)


def _number(points: float) -> str:
    """Points as the script writes them, with no digit lost."""
    return str(points).removesuffix(".0")


def _leaf(leaf: Leaf) -> str:
    most, lowest_pass = _number(leaf.scale.most), _number(leaf.scale.lowest_pass)
    given = [
        {"grader": grader, "grade": "" if points is None else _number(points), "note": note}
        for grader, points, note in leaf.given
    ]
    data = {
        "number": str(leaf.number),
        "most": most,
        "pass": lowest_pass,
        "marks": json.dumps([_number(mark) for mark in leaf.scale.marks]),
        "given": json.dumps(given),
    }
    if leaf.scale.has_halves:
        data["halves"] = ""
    attributes = " ".join(f'data-{name}="{escape_html(value)}"' for name, value in data.items())
    return (
        f'<section class="item" id="item-{leaf.number}" {attributes}>'
        f'<h2 tabindex="-1">Item {leaf.number}, out of {most}</h2>'
        f"{two_columns(leaf.main, leaf.beside)}"
        f'<p class="paper"><b>Grade for item {leaf.number}:</b> <span class="paper-grade"></span> '
        f'out of {most}; a pass is {lowest_pass} or more. Note: <span class="paper-note"></span>'
        "</p></section>"
    )
