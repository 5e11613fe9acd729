"""What the two HTML pages share: the frame around them, and a proof's texts.

Every text is escaped here. The scripts in assets/ format it when it comes into view.
"""

import base64
import hashlib
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from pathlib import Path
from string import Template
from typing import NamedTuple

from judge_lib.text import printable_lines

_SHARED_STYLES = ("page.css", "prose.css")
_SHARED_SCRIPTS = (
    *("dom.js", "pieces.js", "macros.js", "latex.js", "markdown.js"),
    *("formulas.js", "prose.js", "place.js"),
)


class Passage(NamedTuple):
    """Markdown or LaTeX under a heading. `role` is its class in the style sheets."""

    heading: str
    text: str = ""
    css_class: str = ""
    folded: bool = False


def read_asset(name: str) -> str:
    """The text of a file in assets/."""
    return (Path(__file__).parent / "assets" / name).read_text(encoding="utf-8")


def escape_html(text: str) -> str:
    """The text as HTML, for an element or a quoted attribute."""
    return escape(printable_lines(text))


def document(
    title: str, content: Iterable[str], own_style: str, own_scripts: Sequence[str]
) -> Iterator[str]:
    """One whole file, in pieces. Its policy lets no script run but these and KaTeX."""
    style = "\n".join(map(read_asset, [*_SHARED_STYLES, own_style]))
    script = "\n".join(['"use strict";', *map(read_asset, [*_SHARED_SCRIPTS, *own_scripts])])
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    top, bottom = read_asset("page.html").split("$content")
    yield Template(top).substitute(title=escape_html(title), style=style, script_hash=script_hash)
    yield f"<h1>{escape_html(title)}</h1>\n"
    yield from content
    yield Template(bottom).substitute(script=script)


def two_columns(main: Iterable[Passage], beside: Iterable[Passage]) -> str:
    """A proof's passages, in two columns."""
    left = "".join(map(_passage, main))
    right = "".join(map(_passage, beside))
    return f'<div class="columns"><div>{left}</div><aside>{right}</aside></div>'


def _passage(passage: Passage) -> str:
    heading = escape_html(passage.heading)
    if not passage.text:
        return f'<p class="passage {passage.css_class}">{heading}</p>'
    state = "" if passage.folded else " open"
    return (
        f'<details class="passage {passage.css_class}"{state}><summary>{heading}</summary>'
        f'<div class="prose">{escape_html(passage.text)}</div></details>'
    )
