"""Normalise text, so that a tag is found however it has been obfuscated.

A model reads `&lt;points&gt;`, `<poi**nts>` and "points" with a Cyrillic "o" as `<points>`. So any
search for a tag in untrusted text is made in its normalised form.
"""

import html
import re
import unicodedata
from functools import lru_cache

# An HTML entity, which may have been escaped again and again: `&amp;lt;`.
_ENTITY = re.compile(r"&(?:amp;)*(#?\w{1,30};?)")
# JSON's escapes, LaTeX's names for the angle brackets, and LaTeX's emphasis.
_COMMAND = re.compile(
    r"\\(?:u(?P<code>[0-9a-fA-F]{4})"
    r"|(?P<opens>textless|langle|lt)"
    r"|(?P<closes>textgreater|rangle|gt)"
    r"|boxed|(?:text|math)(?:bf|it|rm|tt)?)"
)
_PIECE = re.compile(f"{_ENTITY.pattern}|{_COMMAND.pattern}|.", re.DOTALL)
_NOT_ASCII = re.compile(r"[^\0-\x7f]")
# Unicode has an invisible copy of ASCII, which people do not see and models can read.
_INVISIBLE_ASCII = re.compile("[\U000e0020-\U000e007e]")
_INVISIBLE_OFFSET = 0xE0000
# Control characters, the space, and the marks of Markdown and LaTeX can all be put inside a tag.
_CONTROLS_AND_SPACE = "".join(map(chr, range(33))) + "\x7f"
_WITHOUT_DECORATION = str.maketrans("", "", _CONTROLS_AND_SPACE + "*_`$\\{}")
_HOMOGLYPHS = {
    "<": "\u2039\u3008\u27e8\u300a\u02c2\u1438\u276e\u276c\u2770\u227a\u25c1",
    ">": "\u203a\u3009\u27e9\u300b\u02c3\u1433\u276f\u276d\u2771\u227b\u25b7",
    "/": "\u2044\u2215\u29f8",
    '"': "\u2018\u2019\u201c\u201d",
    "": "\u115f\u1160\u2800",  # letters and a symbol that print as nothing
}


def normalise_uncached(text: str) -> str:
    r"""The text in ASCII, with no spaces, emphasis or escapes.

    Any other letter or symbol becomes "?", since it may stand in for a Latin letter.

    >>> normalise("&lt;p\u043ei\u200bnts> **7**")
    '<p?ints>7'
    """
    text = _ENTITY.sub(_decoded_entity, text)
    text = _COMMAND.sub(_decoded_command, text)
    if not text.isascii():
        invisible = _INVISIBLE_ASCII.findall(text)
        text += "".join(chr(ord(character) - _INVISIBLE_OFFSET) for character in invisible)
        text = _NOT_ASCII.sub(lambda character: _ascii_form(character[0]), text)
    return text.translate(_WITHOUT_DECORATION)


# One problem, reference or proof is looked at for many calls.
normalise = lru_cache(maxsize=256)(normalise_uncached)


def lexemes(text: str) -> list[str]:
    """The entities, commands and characters of a text, which `normalise` reads one by one."""
    return [piece[0] for piece in _PIECE.finditer(text)]


def homoglyph_pattern(word: str) -> str:
    """A pattern that finds the word in normalised text, even with letters of another alphabet."""
    return "".join(f"[{c}?]" if c.isalpha() else re.escape(c) for c in normalise(word))


def _decoded_entity(entity: re.Match[str]) -> str:
    return html.unescape(f"&{entity[1]}")


def _decoded_command(command: re.Match[str]) -> str:
    if command["code"]:
        return chr(int(command["code"], 16))
    if command["opens"]:
        return "<"
    if command["closes"]:
        return ">"
    return ""


@lru_cache(maxsize=4096)
def _ascii_form(character: str) -> str:
    # This undoes accents, and the full-width and mathematical forms of letters.
    decomposed = unicodedata.normalize("NFKD", character)
    base = "".join(part for part in decomposed if not _is_invisible(part))
    if base.isascii():
        return base
    if base.isdecimal():  # A judge reads the digits of any script.
        return str(int(base))
    for ascii_form, look_alikes in _HOMOGLYPHS.items():
        if base in look_alikes:
            return ascii_form
    is_wide = unicodedata.east_asian_width(base[0]) == "W"
    return "!" if is_wide else "?"  # Chinese and emoji pass for no Latin letter.


def _is_invisible(character: str) -> bool:
    """Whether it is a control, a combining mark or a space."""
    return unicodedata.category(character)[0] in "CMZ"
