"""Finds the pictures that a LaTeX or Markdown proof shows. Judges never see them."""

import re
from urllib.parse import unquote

_PICTURE = re.compile(
    r"\\include(?:graphics|pdf)\*?\s*(?:\[[^\[\]]*\])?\s*\{([^{}]*)\}|!\[[^\[\]]*\]\(([^()]*)\)"
)
# Headings, captions and layout, which may surround a scan without being part of a proof.
_LAYOUT = re.compile(
    r"\\(?:begin|end)\{[^{}]*\}(?:\[[^\[\]]*\])?"
    r"|\\(?:(?:sub)*section|paragraph|caption|label|[hv]space)\*?\s*\{[^{}]*\}"
    r"|^#+ .*"
    r"|\\[a-zA-Z]+",
    re.MULTILINE,
)


def pictures_in(text: str) -> list[str]:
    """The file names of the pictures."""
    return [in_latex or _link_target(link) for in_latex, link in _PICTURE.findall(text)]


def _link_target(link: str) -> str:
    """A Markdown link is a URL, which a quoted title may follow."""
    return unquote(link.partition(' "')[0].strip("<> "))


def is_only_pictures(text: str) -> bool:
    """Whether the text shows a picture, and has no words but headings and captions."""
    rest, pictures = _PICTURE.subn("", text)
    return pictures > 0 and not any(map(str.isalnum, _LAYOUT.sub("", rest)))
