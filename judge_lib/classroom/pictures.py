"""The pictures in a proof, in LaTeX or Markdown. No judge sees them."""

import re

_PICTURE = re.compile(
    r"\\include(?:graphics|pdf)\*?\s*(?:\[[^\[\]]*\])?\s*\{([^{}]*)\}|!\[[^\[\]]*\]\(([^()]*)\)"
)
# What may stand round a scan without being any part of a proof.
_FRAME = re.compile(
    r"\\(?:begin|end)\{[^{}]*\}(?:\[[^\[\]]*\])?"
    r"|\\(?:(?:sub)*section|paragraph|caption|label|[hv]space)\*?\s*\{[^{}]*\}"
    r"|^#+ .*"
    r"|\\[a-zA-Z]+",
    re.MULTILINE,
)


def pictures_in(text: str) -> list[str]:
    """The names of their files, as they were written."""
    return [in_latex or in_markdown for in_latex, in_markdown in _PICTURE.findall(text)]


def is_only_pictures(text: str) -> bool:
    """Whether the text shows a picture, and has no words but headings and captions."""
    rest, pictures = _PICTURE.subn("", text)
    return pictures > 0 and not any(map(str.isalnum, _FRAME.sub("", rest)))
