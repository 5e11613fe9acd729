"""Finds the paragraph of a judge's reasons that states a failing proof's first error or gap."""

import re
from itertools import dropwhile

from judge_lib.parse import POINTS

_BLANK_LINE = re.compile(r"\n\s*\n")
# A Markdown heading, a rule, or what is left of the score's line, such as "(Partial)".
_DECORATION = re.compile(r"#+(?: .*)?|[-*_=`]*|\(\w+(?: \w+)?\)")
_BOLD_LABEL = re.compile(r"\*\*[^*.]+\*\*")
_DISPLAYED_FORMULA = ("$$", "\\[", "\\begin{")
_ENDS_WITH_FORMULA = re.compile(r"(?:\$\$|\\\]|\\end\{[^{}]*\})[,;]?\Z")


def first_gap(reasons: str) -> str:
    r"""The first paragraph after the score's tag, where prompts/judge.md asks for the first gap.

    `reasons` is a reply without its thinking. If it ends with the tag, this is its first paragraph.

    >>> first_gap("<points>1 out of 7</points>\n\nThe case n = 3 is missing.\n\nThe rest is right.")
    'The case n = 3 is missing.'
    """
    before, after = POINTS.around_tag(reasons)
    return _first_paragraph(after) or _first_paragraph(before)


def _first_paragraph(text: str) -> str:
    lines = dropwhile(lambda line: _DECORATION.fullmatch(line.strip()), text.splitlines())
    blocks = [block.strip() for block in _BLANK_LINE.split("\n".join(lines))]
    paragraph = [blocks[0]]
    for block in blocks[1:]:
        if not _continues_paragraph(paragraph[-1], block):
            break
        paragraph.append(block)
    return "\n\n".join(paragraph).strip()


def _continues_paragraph(block: str, following: str) -> bool:
    """Whether both blocks are one paragraph. Blank lines also surround lists and formulas."""
    leads_in = block.rstrip("*_").endswith(":") or bool(_BOLD_LABEL.fullmatch(block))
    formula_follows = following.startswith(_DISPLAYED_FORMULA)
    sentence_resumes = bool(_ENDS_WITH_FORMULA.search(block)) and following[:1].islower()
    return leads_in or formula_follows or sentence_resumes
