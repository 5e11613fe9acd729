"""Joins the pieces that the reader kept of a LaTeX document into one text."""

import re
from collections import defaultdict
from collections.abc import Sequence, Set

from judge_lib.classroom.latex.syntax import Definition, names_used

Piece = str | Definition

# Sentinels among the pieces. They are lone surrogates, so no UTF-8 file can contain them.
GAP = "\ud800"  # Something was removed here.
FILE_BOUNDARY = "\ud801"  # An included file begins or ends here.

_MARKS = GAP + FILE_BOUNDARY
_BOUNDARY_BEFORE_A_WORD = re.compile(rf"(?<=[^\s{_MARKS}]){GAP}*{FILE_BOUNDARY}[{_MARKS}]*(?=\w)")
_EMPTIED_LINES = re.compile(rf"^(?:[ \t]*{GAP}[ \t{GAP}]*\n)+", re.MULTILINE)
_GAP_AFTER_COMMAND = re.compile(rf"(\\[a-zA-Z]+){GAP}+(?=[a-zA-Z])")


def with_used_definitions(pieces: Sequence[Piece], excluded: Set[str]) -> list[Piece]:
    """The pieces, without the definitions that are `excluded` or that no text uses."""
    sources = defaultdict(list)
    for piece in pieces:
        if isinstance(piece, Definition):
            sources[piece.name].append(piece.source)
    if not sources:
        return list(pieces)
    text = "".join(piece for piece in pieces if isinstance(piece, str))
    used = names_used(text) - excluded
    waiting = list(used)
    while waiting:
        newly_used = names_used(" ".join(sources[waiting.pop()])) - used - excluded
        used |= newly_used
        waiting += newly_used
    return [piece for piece in pieces if isinstance(piece, str) or piece.name in used]


def joined(pieces: Sequence[Piece]) -> str:
    """Join the pieces, so that a removal neither merges two words nor splits a paragraph."""
    text = "".join(piece if isinstance(piece, str) else piece.source for piece in pieces)
    text = _BOUNDARY_BEFORE_A_WORD.sub(" ", text).replace(FILE_BOUNDARY, GAP)
    text = _EMPTIED_LINES.sub("", text)
    text = _GAP_AFTER_COMMAND.sub(r"\1 ", text)
    return text.replace(GAP, "").strip()
