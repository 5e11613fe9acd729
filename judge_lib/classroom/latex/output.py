"""The pieces that were kept of a LaTeX document, put together as one text."""

import re
from collections import defaultdict
from collections.abc import Sequence, Set

from judge_lib.classroom.latex.syntax import Definition, names_used

Piece = str | Definition

# Two marks stand among the pieces until they are joined. No text from UTF-8 can hold either.
GAP = "\ud800"  # Something was left out here.
FILE_BOUNDARY = "\ud801"  # An included file begins or ends here.

_MARKS = GAP + FILE_BOUNDARY
_SEAM_BEFORE_A_WORD = re.compile(rf"(?<=[^\s{_MARKS}]){GAP}*{FILE_BOUNDARY}[{_MARKS}]*(?=\w)")
_EMPTIED_LINES = re.compile(rf"^(?:[ \t]*{GAP}[ \t{GAP}]*\n)+", re.MULTILINE)
_GAP_AFTER_COMMAND = re.compile(rf"(\\[a-zA-Z]+){GAP}+(?=[a-zA-Z])")


def with_used_definitions(pieces: Sequence[Piece], withheld: Set[str]) -> list[Piece]:
    """The pieces, without the definitions that are `withheld` or that no text uses."""
    sources = defaultdict(list)
    for piece in pieces:
        if isinstance(piece, Definition):
            sources[piece.name].append(piece.source)
    if not sources:
        return list(pieces)
    text = "".join(piece for piece in pieces if isinstance(piece, str))
    used = names_used(text) - withheld
    waiting = list(used)
    while waiting:
        newly_used = names_used(" ".join(sources[waiting.pop()])) - used - withheld
        used |= newly_used
        waiting += newly_used
    return [piece for piece in pieces if isinstance(piece, str) or piece.name in used]


def joined(pieces: Sequence[Piece]) -> str:
    """Where a mark stood, no two words run together, and no empty line starts a paragraph."""
    text = "".join(piece if isinstance(piece, str) else piece.source for piece in pieces)
    text = _SEAM_BEFORE_A_WORD.sub(" ", text).replace(FILE_BOUNDARY, GAP)
    text = _EMPTIED_LINES.sub("", text)
    text = _GAP_AFTER_COMMAND.sub(r"\1 ", text)
    return text.replace(GAP, "").strip()
