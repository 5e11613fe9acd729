"""The part of TeX's syntax that the reader needs: comments, arguments and definitions."""

import re
from dataclasses import dataclass, replace

_OPTIONS = r"(?:\[[^\]\n]{0,200}\])?"
# In these a percent sign starts no comment, and a backslash no command.
VERBATIM = (
    r"\\begin\s*\{(?P<listing>(?:[vV]erbatim|lstlisting|minted|alltt|filecontents)\*?)\}"
    r"(?s:.*?)(?:\\end\s*\{(?P=listing)\}|(?P<unclosed>\Z))"
    rf"|\\(?:verb\*?|lstinline{_OPTIONS}|mintinline{_OPTIONS}\{{\w+\}})"
    r"(?:(?P<fence>[^a-zA-Z\s*\[{]).{0,1000}?(?P=fence)|\{[^{}\n]*\})"
    r"|\\(?:url|nolinkurl|href)\{[^{}\n]*\}"
)
COMMAND = r"\\(?:[a-zA-Z@]+|[\s\S])"
PLAIN_GROUP = re.compile(r"\{([^{}]*)\}")

_COMMENT = re.compile(
    rf"{VERBATIM}|(?P<line>^[ \t]*%.*\n?)"
    r"|(?P<word>\\[a-zA-Z@]+(?=%))|\\[^\n]"
    r"|(?P<after_space>(?<=[ \t])%.*)"
    r"|(?P<joining>%.*(?:\n[ \t]*%.*)*(?:\n[ \t]*(?=\S))?)",
    re.MULTILINE,
)
_SPACE = re.compile(r"[ \t]*\n?[ \t]*")
_ONE_TOKEN = re.compile(rf"{COMMAND}|[^\s{{}}]")
_BRACKET = re.compile(r"\\.|[{}\]]", re.DOTALL)
_PARAMETER_TEXT = re.compile(r"[^{}\n]{0,200}")
_USE = re.compile(r"\\begin\s*\{([^{}]*)\}|(\\[a-zA-Z]+|\\.)")
# The usual ways to define an environment that shows nothing, with the spaces taken out.
_HIDES_ITS_BODY = re.compile(
    r"\\(?:re)?newenvironment.*\{(?:\\expandafter)?\\comment\}\{(?:\\expandafter)?\\endcomment\}"
    r"|\\(?:New|Renew)Environ\{[^{}]*\}(?:\[[^\]]*\])*\{\}"
)
_SETTING = re.compile(r"\\[a-zA-Z@]+\*?(?: ?=? ?-?[\d.]+ ?(?:pt|em|ex|in|cm|mm)?)?")
_SENTENCE_OR_FORMULA = re.compile(r"\$|\\begin\b|(?<![\\\w])[^\W\d]+\s+[^\W\d]+\s+[^\W\d]+")
_PARAMETER = re.compile(r"\\.|#([#1-9])")

_NEW_COMMAND = ("newcommand", "renewcommand", "providecommand", "DeclareRobustCommand")
_DOCUMENT_COMMAND = [f"{how}DocumentCommand" for how in ("New", "Renew", "Provide", "Declare")]
_DEF = ("def", "gdef", "edef", "xdef")
# What follows the name in every other definition: `m` is an argument, and `o` an optional one.
_SHAPES = {
    "DeclareMathOperator": "m",
    "DeclarePairedDelimiter": "mm",
    "DeclarePairedDelimiterX": "ommm",
    "newenvironment": "oomm",
    "renewenvironment": "oomm",
    "NewEnviron": "oom",
    "RenewEnviron": "oom",
    "newtheorem": "omo",
    **{f"{how}DocumentEnvironment": "mmm" for how in ("New", "Renew", "Provide", "Declare")},
}
DEFINERS = {*_NEW_COMMAND, *_DOCUMENT_COMMAND, *_DEF, *_SHAPES, "let"}


class LatexError(ValueError):
    """LaTeX source that cannot be parsed."""


def without_comments(source: str) -> str:
    r"""The source without its comments. As in TeX, one that touches a word joins it to the next.

    >>> without_comments("50\\% of n % why?\n% No.\nis ev%\n%\n  en")
    '50\\% of n \nis even'
    """

    def kept(found: re.Match[str]) -> str:
        if found["word"]:  # The command's name must not run into the next line.
            return found["word"] + " "
        return "" if found.lastgroup in ("line", "after_space", "joining") else found[0]

    return _COMMENT.sub(kept, source) if "%" in source else source


class Cursor:
    """A position in LaTeX source without comments. A method advances it only if it matches."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 0

    def search(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        found = pattern.search(self.text, self.at)
        if found:
            self.at = found.end()
        return found

    def match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """The match here, after any space."""
        found = pattern.match(self.text, self._after_space())
        if found:
            self.at = found.end()
        return found

    def take(self, pattern: re.Pattern[str]) -> str | None:
        """The text of the match here."""
        found = self.match(pattern)
        return found[0] if found else None

    def is_at(self, sign: str) -> bool:
        return self.text.startswith(sign, self._after_space())

    def skip(self, sign: str) -> bool:
        is_there = self.is_at(sign)
        if is_there:
            self.at = self._after_space() + len(sign)
        return is_there

    def group(self) -> str | None:
        """The content of the braces that open here, if any do."""
        return self._up_to("}") if self.skip("{") else None

    def optional(self) -> str | None:
        """The content of the square brackets that open here, if any do."""
        return self._up_to("]") if self.skip("[") else None

    def argument(self) -> str | None:
        """A group, or else one command or character."""
        group = self.group()
        return self.take(_ONE_TOKEN) if group is None else group

    def _after_space(self) -> int:
        space = _SPACE.match(self.text, self.at)
        return space.end() if space else self.at

    def _up_to(self, closer: str) -> str:
        start = self.at
        depth = 0
        while found := self.search(_BRACKET):
            if found[0] == closer and depth == 0:
                return self.text[start : found.start()]
            depth += {"{": 1, "}": -1}.get(found[0], 0)
        opening = self.text[max(start - 20, 0) : start + 20]
        raise LatexError(f"a {closer} is missing after `{' '.join(opening.split())}`")


@dataclass(frozen=True)
class Macro:
    """A command that only puts its arguments into its body. With a `default`, #1 is optional."""

    body: str
    parameters: int = 0
    default: str | None = None

    def drops_an_argument(self) -> bool:
        return any(f"#{number}" not in self.body for number in range(1, self.parameters + 1))

    def expand(self, cursor: Cursor, max_length: int) -> str | None:
        """The body with the arguments at the cursor, or None if they are not there.

        An argument is dropped only if it is in braces. Otherwise it is a letter of the next word.
        """
        start = cursor.at
        arguments = {"#": "#"}
        for number in range(1, self.parameters + 1):
            if number == 1 and self.default is not None:
                given = cursor.optional()
                argument: str | None = self.default if given is None else given
            elif f"#{number}" in self.body:
                argument = cursor.argument()
            else:
                argument = cursor.group()
            if argument is None:
                cursor.at = start
                return None
            arguments[str(number)] = argument
        if self.body.count("#") * (cursor.at - start + len(self.default or "")) > max_length:
            raise LatexError(f"a macro grows past the limit of {max_length:,} characters")
        return _PARAMETER.sub(lambda found: arguments.get(found[1], found[0]), self.body)


@dataclass(frozen=True)
class Definition:
    """A command, whose `name` has its backslash, or an environment, whose name has none."""

    name: str
    source: str
    macro: Macro | None = None

    @property
    def hides_its_body(self) -> bool:
        return bool(_HIDES_ITS_BODY.fullmatch("".join(self.source.split())))

    def on_its_line(self) -> "Definition":
        return replace(self, source=self.source.rstrip("\n") + "\n")


def read_definition(definer: str, start: int, cursor: Cursor) -> Definition | None:
    """The definition that one of `DEFINERS` begins at `start`. The cursor is after that word."""
    cursor.skip("*")
    name = (cursor.argument() or "").strip()
    if name in ("", r"\csname"):  # The name is put together as TeX runs.
        return None
    macro = None
    if definer in _NEW_COMMAND:
        macro = _new_command(cursor)
    elif definer in _DOCUMENT_COMMAND:
        macro = _document_command(cursor)
    elif definer in _DEF:
        macro = _def(cursor)
    elif definer == "let":
        cursor.skip("=")
        cursor.take(_ONE_TOKEN)
    else:
        for kind in _SHAPES[definer]:
            read = cursor.optional if kind == "o" else cursor.argument
            read()
    return Definition(name, cursor.text[start : cursor.at], macro)


def _new_command(cursor: Cursor) -> Macro | None:
    parameters = (cursor.optional() or "0").strip()
    default = cursor.optional()
    body = cursor.argument()
    if body is None or not re.fullmatch("[0-9]", parameters):
        return None
    return Macro(body, int(parameters), default)


def _document_command(cursor: Cursor) -> Macro | None:
    kinds = cursor.argument() or ""
    body = cursor.argument()
    if body is None or not re.fullmatch(r"[m+\s]*", kinds):  # Not all its arguments are plain.
        return None
    return Macro(body, kinds.count("m"))


def _def(cursor: Cursor) -> Macro | None:
    parameters = cursor.take(_PARAMETER_TEXT) or ""
    body = cursor.group()
    if body is None or not re.fullmatch("(#[1-9])*", parameters):  # Its arguments are delimited.
        return None
    return Macro(body, parameters.count("#"))


def is_only_settings(text: str) -> bool:
    r"""Whether the text is only commands with arguments, which hold no sentence or formula.

    >>> is_only_settings(r"\setlength{\parskip}{1ex} \parindent=0pt"), is_only_settings(r"\bf Yes")
    (True, False)
    """
    if _SENTENCE_OR_FORMULA.search(text):
        return False
    cursor = Cursor(" ".join(text.split()))
    try:
        while cursor.at < len(cursor.text):
            if not cursor.take(_SETTING) and cursor.group() is None and cursor.optional() is None:
                return False
    except LatexError:
        return False
    return True


def names_used(text: str) -> set[str]:
    """The commands and environments in a text, named as a `Definition` names them."""
    return {environment or command for environment, command in _USE.findall(text)}
