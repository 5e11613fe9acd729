"""What the report page and the annotator's page share: the HTML frame, and a proof's texts.

Every text is escaped here. The scripts in assets/ format it when it comes into view.
"""

import base64
import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from pathlib import Path
from string import Template
from typing import NamedTuple

from judge_lib.text import printable, printable_lines

_SHARED_STYLES = ("page.css", "prose.css")
_SHARED_SCRIPTS = (
    "dom.js",
    "spans.js",
    "macros.js",
    "latex.js",
    "markdown.js",
    "formulas.js",
    "prose.js",
    "place.js",
)


class Passage(NamedTuple):
    """A text in Markdown or LaTeX, under a heading that folds it."""

    heading: str
    text: str = ""
    css_class: str = ""
    folded: bool = False
    judges: Sequence[str] = ()  # on the report page, the systems whose verdict this explains


def read_asset(name: str) -> str:
    """Return the text of a file in assets/."""
    return (Path(__file__).parent / "assets" / name).read_text(encoding="utf-8")


def escape_html(text: str) -> str:
    """Escape text for an element or a quoted attribute, and spell out its control characters."""
    return escape(printable_lines(text))


def document(
    title: str, content: Iterable[str], style_file: str, script_files: Sequence[str]
) -> Iterator[str]:
    """Yield a self-contained HTML file in pieces.

    Its Content Security Policy allows only the scripts from assets/, and KaTeX.
    """
    style = "\n".join(map(read_asset, [*_SHARED_STYLES, style_file]))
    script = "\n".join(['"use strict";', *map(read_asset, [*_SHARED_SCRIPTS, *script_files])])
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    top, bottom = read_asset("page.html").split("$content")
    yield Template(top).substitute(title=escape_html(title), style=style, script_hash=script_hash)
    yield f"<h1>{escape_html(title)}</h1>\n"
    yield from content
    yield Template(bottom).substitute(script=script)


def two_columns(main: Iterable[Passage], beside: Iterable[Passage]) -> str:
    """Return a proof's passages as HTML, in two columns."""
    left = "".join(map(_passage, main))
    right = "".join(map(_passage, beside))
    return f'<div class="columns"><div>{left}</div><aside>{right}</aside></div>'


def _passage(passage: Passage) -> str:
    heading = escape_html(passage.heading)
    attributes = f'class="passage {passage.css_class}"'
    if passage.judges:
        judges = json.dumps([printable(judge) for judge in passage.judges])
        attributes += f' data-judges="{escape(judges)}"'
    if not passage.text:
        return f"<p {attributes}>{heading}</p>"
    if not passage.folded:
        attributes += " open"
    return (
        f"<details {attributes}><summary>{heading}</summary>"
        f'<div class="prose">{escape_html(passage.text)}</div></details>'
    )
