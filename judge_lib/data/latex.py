"""A LaTeX document, as a reader of the compiled document would see it.

That is its body, with its included files in their places, after the definitions that the body
uses. Comments, switched-off text, the title block and running heads are left out. This is a small
reader, not a TeX, and it has one rule for what it cannot decide: text that may be shown is kept as
it was written, and a file that may be included but cannot be read is a fault. So a text that has
none of these things comes back unchanged, and is not paid for again.
"""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from judge_lib.data import tex_syntax
from judge_lib.data.tex_syntax import Cursor, Definition, Macro, Unreadable, names_used
from judge_lib.errors import InputError
from judge_lib.files import MAX_TEXT, read_text

MAX_DEPTH = 20  # files and macros, one inside the other
MAX_INCLUSIONS = 10_000  # files and macros in all

_TOKEN = re.compile(
    rf"{tex_syntax.VERBATIM}|\\(?P<side>begin|end)\s*\{{(?P<environment>[^{{}}]*)\}}"
    r"|\\(?P<command>[a-zA-Z@]+)|\\.|(?P<brace>[{}])"
)
_COMMAND = re.compile(tex_syntax.COMMAND)
_ONLY_COMMANDS = re.compile(r"(?:\s|\\[a-zA-Z@]+)*")
_BARE_FILE_NAME = re.compile(r"[^\s{}\\]+")
_NAMED_PART = re.compile(r"\\(?:input|include|subfile)\{([^{}]*)\}")
_FALSE_TEST = re.compile(r"0(?!0)")  # `\if0` is a common way to write `\iffalse`.

_INPUTS = {"input", "include", "InputIfFileExists"}
_SUBFILES = {"subfile", "subfileinclude", "includestandalone"}
_IMPORTS = {"import", "subimport", "inputfrom", "subinputfrom", "includefrom", "subincludefrom"}
_LISTINGS = {"verbatiminput", "VerbatimInput", "lstinputlisting", "inputminted"}
_INCLUDERS = _INPUTS | _SUBFILES | _IMPORTS | _LISTINGS
_LOADERS = {"usepackage": ".sty", "RequirePackage": ".sty", "LoadClass": ".cls"}
# These come with TeX, and hold no text.
_INSTALLED = {"glyphtounicode", "xy", "xypic", "epsf", "amssym", "amssym.def", "pdfcolor"}
# The commands of the title block and of running heads, with the number of their arguments.
_AUTHORS_DETAILS = {
    **dict.fromkeys(("author", "title", "subtitle", "date", "thanks", "email", "address"), 1),
    **dict.fromkeys(("affiliation", "affil", "institute", "curraddr", "urladdr"), 1),
    **dict.fromkeys(("lhead", "chead", "rhead", "lfoot", "cfoot", "rfoot"), 1),
    **dict.fromkeys(("fancyhead", "fancyfoot", "fancyhf", "markright", "hypersetup"), 1),
    "markboth": 2,
    "maketitle": 0,
}
_HIDERS = {"excludecomment", "excludeversion"}
_SHOWERS = {"includecomment", "includeversion", "specialcomment"}
_DECLARERS = {"newif", "includeonly", *_HIDERS, *_SHOWERS}
_PRIMITIVE_TESTS = {"if", "ifx", "ifcat", "ifmmode", "ifvmode", "ifhmode", "ifinner"}

# It stands where something was left out, until the lines are tidied. UTF-8 cannot hold it.
_GAP = "\ud800"
_EMPTIED_LINES = re.compile(rf"^(?:[ \t]*{_GAP}[ \t{_GAP}]*\n)+", re.MULTILINE)
_GAP_AFTER_COMMAND = re.compile(rf"(\\[a-zA-Z]+){_GAP}+(?=[a-zA-Z])")


@dataclass(frozen=True)
class Document:
    """What was read. With any `faults`, each of which names a file, the `text` is not whole."""

    text: str
    parts: frozenset[Path] = frozenset()  # the files that it includes, resolved
    faults: tuple[str, ...] = ()
    switched_off: frozenset[Path] = frozenset()  # those that it names but does not include
    stands_alone: bool = False  # it begins and ends a document, of a class that is not for parts
    only_defines: bool = False  # it is a file of macros


def read_document(file: Path) -> Document:
    """Read a .tex file, which may include only files in or below its own folder."""
    return _Reader(file).document()


class _TooLarge(Exception):
    """The document is past a limit, so no more of it is read."""


@dataclass
class _Source:
    """A file, or a macro's expansion in one, that is being read."""

    file: Path
    bases: tuple[Path, ...]  # the folders in which its includes are looked for, in order
    is_package: bool = False  # only its definitions count, and it may use installed files
    parent: "_Source | None" = None
    has_own_preamble: bool = False  # as a subfile has, though it is included in a body
    cursor: Cursor = field(default_factory=lambda: Cursor(""))
    branches: list[bool] = field(default_factory=list)  # whether each open \if was decided

    def chain(self) -> list["_Source"]:
        return [*self.parent.chain(), self] if self.parent else [self]


class _Reader:
    """Goes through a document once, in TeX's order, and collects its `_pieces`."""

    def __init__(self, file: Path) -> None:
        self._given = file
        self._main = Path(os.path.realpath(file))
        self._folder = self._main.parent
        self._parts: set[Path] = set()
        self._named: set[Path | None] = set()
        self._is_a_part = False
        self._faults: list[str] = []
        self._pieces: list[str | Definition] = []
        self._preamble_start: int | None = 0  # an index of the pieces; None in a body
        self._open_documents = 0
        self._has_ended = False
        self._open_braces = 0
        self._characters = 0
        self._inclusions = 0
        self._defined: set[str] = set()
        self._macros: dict[str, Macro] = {}  # those that are surely defined so
        self._deciding = {f"\\{name}" for name in (*_INCLUDERS, *_AUTHORS_DETAILS, "iffalse")}
        self._switches: dict[str, bool | None] = {"iftrue": True, "iffalse": False}
        self._never_known: set[str] = set()  # switches
        self._hidden = {"comment", "titlepage"}  # environments
        self._include_only: set[str] | None = None

    def document(self) -> Document:
        try:
            self._read_file(_Source(self._main, (self._folder,)))
        except _TooLarge as limit:
            self._faults.append(f"{self._given}: {limit}")
            self._pieces.clear()
        shown = _with_used_definitions(self._pieces)
        includers = {f"\\{name}" for name in _INCLUDERS}
        for piece in shown:
            if isinstance(piece, Definition) and names_used(piece.source) & includers:
                self._faults.append(
                    f"{self._given}: {piece.name} includes a file in a way that cannot be "
                    r"followed; write \input{FILE} in its place"
                )
        text = _tidy("".join(p if isinstance(p, str) else p.source for p in shown))
        has_body = self._open_documents > 0
        return Document(
            text,
            parts=frozenset(self._parts),
            faults=tuple(dict.fromkeys(self._faults)),
            switched_off=frozenset(filter(None, self._named - {self._main, *self._parts})),
            stands_alone=has_body and self._has_ended and not self._is_a_part,
            only_defines=bool(self._defined) and not text and not has_body,
        )

    # Text

    def _read_file(self, source: _Source) -> None:
        text = self._text_of(source.file)
        self._named |= {self._find(name, ".tex", source) for name in _NAMED_PART.findall(text)}
        try:
            self._read(tex_syntax.without_comments(text).removesuffix("\n"), source)
        except Unreadable as cause:
            if not source.is_package:  # Packages are programs, and only TeX can follow them all.
                self._fault(source, str(cause))

    def _text_of(self, file: Path) -> str:
        try:
            text = read_text(self._shown(file))
        except InputError as refusal:
            self._faults.append(str(refusal))
            return ""
        self._count(text)
        return text

    def _count(self, text: str) -> None:
        self._characters += len(text)
        self._inclusions += 1
        if self._characters > MAX_TEXT:
            raise _TooLarge(f"with what it includes, it is over {MAX_TEXT:,} characters")
        if self._inclusions > MAX_INCLUSIONS:
            raise _TooLarge(f"it includes files or macros over {MAX_INCLUSIONS:,} times")

    def _read(self, text: str, source: _Source) -> None:
        if len(source.chain()) > MAX_DEPTH:
            raise _TooLarge(f"its files or macros are nested more than {MAX_DEPTH} deep")
        cursor = source.cursor = Cursor(text)
        written = 0
        while not self._has_ended and (token := cursor.search(_TOKEN)):
            self._write(text[written : token.start()], source)
            is_left_out = self._follow(token, source)
            self._write(_GAP if is_left_out else text[token.start() : cursor.at], source)
            written = cursor.at
        if not self._has_ended:
            self._write(cursor.text[written:], source)

    def _write(self, text: str, source: _Source) -> None:
        if text and not source.is_package:
            self._pieces.append(text)

    def _follow(self, token: re.Match[str], source: _Source) -> bool:
        """Act on a token. Like each method that it calls, it says whether to leave that out."""
        if token["command"]:
            return self._command(token["command"], token.start(), source)
        if token["brace"]:
            self._open_braces = max(0, self._open_braces + (1 if token[0] == "{" else -1))
        elif token["unclosed"] is not None:
            raise Unreadable(f"its {token['listing']} environment is never ended")
        elif token["side"] == "begin":
            return self._begin(token["environment"], source)
        elif token["environment"] == "document":
            return self._end_document(source)
        return False

    def _command(self, name: str, start: int, source: _Source) -> bool:
        if name in _AUTHORS_DETAILS:
            return _skip_arguments(source.cursor, _AUTHORS_DETAILS[name])
        if name in tex_syntax.DEFINERS:
            return self._define(name, start, source)
        if name in _INCLUDERS and f"\\{name}" not in self._macros:
            return self._include(name, source)
        if name in _LOADERS:
            return self._load_packages(_LOADERS[name], source)
        if name == "documentclass":
            return self._begin_preamble(source)
        if name == "endinput":
            return self._end_file(source)
        if name in _DECLARERS:
            return self._declare(name, source)
        if self._is_test(name, source.cursor):
            return self._open_branch(name, source)
        if name in ("else", "fi"):
            return self._close_branch(name, source)
        return self._set_switch(name, source) or self._expand(f"\\{name}", source)

    # The preamble and the body

    def _begin_preamble(self, source: _Source) -> bool:
        is_in_a_body = self._preamble_start is None
        opens_its_file = _ONLY_COMMANDS.fullmatch(source.cursor.text, 0, source.cursor.at)
        if is_in_a_body and not opens_its_file:  # It is quoted, or LaTeX would stop here.
            return False
        option = source.cursor.optional()
        name = (source.cursor.group() or "").strip()
        if is_in_a_body:
            source.has_own_preamble = True
            self._preamble_start = len(self._pieces)
            return True
        self._is_a_part |= name in ("subfiles", "standalone")
        if name == "subfiles" and option:  # The option names the file that has its preamble.
            self._read_included(option, ".tex", source, is_package=True)
        else:
            self._load_package(name, ".cls", source)
        return True

    def _begin(self, environment: str, source: _Source) -> bool:
        if environment == "document":
            return self._begin_document(source)
        if environment not in self._hidden:
            return False
        if not source.cursor.search(re.compile(rf"\\end\s*\{{{re.escape(environment)}\}}")):
            raise Unreadable(f"its {environment} environment is never ended")
        return True

    def _begin_document(self, source: _Source) -> bool:
        if source.is_package:
            return self._end_file(source)
        if self._preamble_start is not None:
            preamble = self._pieces[self._preamble_start :]
            del self._pieces[self._preamble_start :]
            self._pieces += [
                piece.on_its_line() for piece in preamble if not isinstance(piece, str)
            ]
            self._pieces.append("\n")
        self._preamble_start = None
        self._open_documents += 1
        self._open_braces = 0
        return True

    def _end_document(self, source: _Source) -> bool:
        if self._open_documents > 1:
            self._open_documents -= 1
            return self._end_file(source) if source.has_own_preamble else True
        self._has_ended = not self._may_be_skipped(source)
        return True

    def _end_file(self, source: _Source) -> bool:
        if all(source.branches):
            source.cursor.text = source.cursor.text[: source.cursor.at]
        return True

    # Definitions

    def _define(self, definer: str, start: int, source: _Source) -> bool:
        definition = tex_syntax.read_definition(definer, start, source.cursor)
        if definition is None:
            return False
        name = definition.name
        if definer == "providecommand" and name in self._defined:
            return True
        uses = names_used(definition.source) - {name}
        if definer == "let" and name.startswith(r"\if"):
            state = self._switches.get(definition.source.rpartition("\\")[2])
            self._switches[name[1:]] = state if self._is_sure(source) else None
        self._never_known |= {_switch_set_by(used[1:]) for used in uses}
        self._pieces.append(definition.on_its_line() if source.is_package else definition)
        self._defined.add(name)
        self._hidden -= {name} - {"titlepage"}
        self._macros.pop(name, None)
        if definition.macro and self._is_sure(source):
            self._macros[name] = definition.macro
            if definition.macro.drops_an_argument() or uses & self._deciding:
                self._deciding.add(name)
        return True

    def _expand(self, name: str, source: _Source) -> bool:
        """Only a macro that decides what is shown is expanded. The judge can read the others."""
        if name not in self._deciding or name not in self._macros or source.is_package:
            return False
        expansion = self._macros[name].expand(source.cursor, MAX_TEXT)
        if expansion is None:
            return False
        self._count(expansion)
        self._write(_GAP, source)
        self._read(expansion, _Source(source.file, source.bases, parent=source))
        return True

    # Switched-off text

    def _declare(self, declarer: str, source: _Source) -> bool:
        name = (source.cursor.argument() or "").strip()
        is_sure = self._is_sure(source)
        if declarer == "newif":
            self._switches[name[1:]] = False
            self._deciding.add(name)
        elif declarer == "includeonly" and is_sure:
            self._include_only = {part.strip().removesuffix(".tex") for part in name.split(",")}
        elif declarer in _HIDERS and is_sure:
            self._hidden.add(name)
        else:
            self._hidden.discard(name)
        return True

    def _set_switch(self, name: str, source: _Source) -> bool:
        switch = _switch_set_by(name)
        if switch not in self._switches:
            return False
        if not self._is_sure(source):  # It may be set at any later time, as by a class's option.
            self._never_known.add(switch)
            return False
        self._switches[switch] = name.endswith("true")
        return True

    def _may_be_skipped(self, source: _Source) -> bool:
        return not all(all(each.branches) for each in source.chain())

    def _is_sure(self, source: _Source) -> bool:
        """Whether what is set here surely holds from now on. In braces it may not."""
        return not self._open_braces and not self._may_be_skipped(source)

    def _is_test(self, name: str, cursor: Cursor) -> bool:
        r"""Whether a `\fi` ends it. None ends `\iff`, or a macro such as `\ifthenelse{..}`."""
        if name in self._switches or name in _PRIMITIVE_TESTS:
            return True
        if not name.startswith("if") or name == "iff" or f"\\{name}" in self._defined:
            return False
        return not cursor.is_at("{")

    def _open_branch(self, name: str, source: _Source) -> bool:
        state = None if name in self._never_known else self._switches.get(name)
        if name == "if" and source.cursor.take(_FALSE_TEST):
            state = False
        for _ in range({"ifx": 2, "ifdefined": 1}.get(name, 0)):
            source.cursor.take(_COMMAND)  # It is looked at, and not run.
        if state is not False or self._skip_branch(name, source.cursor) == "else":
            source.branches.append(state is not None)
        return state is not None

    def _close_branch(self, name: str, source: _Source) -> bool:
        was_decided = bool(source.branches) and source.branches[-1]
        if name == "else" and was_decided:
            self._skip_branch(name, source.cursor)
        if source.branches and (name == "fi" or was_decided):
            source.branches.pop()
        return was_decided

    def _skip_branch(self, opener: str, cursor: Cursor) -> str:
        r"""Move past the `\else` or `\fi` that ends this branch, and say which it was."""
        depth = 0
        while token := cursor.search(_COMMAND):
            name = token[0][1:]
            if name in ("else", "fi") and depth == 0:
                return name
            if name == "fi":
                depth -= 1
            elif name == "newif":
                cursor.take(_COMMAND)
            elif self._is_test(name, cursor):
                depth += 1
        raise Unreadable(rf"its \{opener} has no \fi")

    # Other files

    def _include(self, command: str, source: _Source) -> bool:
        cursor = source.cursor
        cursor.skip("*")
        cursor.optional()
        first = cursor.group() if command in (*_IMPORTS, "inputminted") else None
        name = cursor.group()
        if name is None and command == "input":
            name = cursor.take(_BARE_FILE_NAME) or cursor.take(_COMMAND)
        if name is None:
            return False
        name = self._file_name(name)
        if command in _IMPORTS and first:
            name = f"{self._file_name(first).rstrip('/')}/{name}"
        stem = name.removesuffix(".tex")
        is_chosen = self._include_only is None or stem in self._include_only
        if command == "include" and not is_chosen:
            return True
        is_optional = source.is_package or command == "InputIfFileExists" or stem in _INSTALLED
        if is_optional and not self._find(name, ".tex", source):
            return True
        if command in _LISTINGS:
            self._list(name, source)
        else:
            moves = command not in _INPUTS
            self._read_included(name, ".tex", source, source.is_package, moves)
        return True

    def _file_name(self, written: str) -> str:
        def value(command: re.Match[str]) -> str:
            macro = self._macros.get(command[1])
            return macro.body if macro and not macro.parameters else command[0]

        return re.sub(r"(\\[a-zA-Z]+) *", value, written).strip().replace('"', "")

    def _load_packages(self, suffix: str, source: _Source) -> bool:
        source.cursor.optional()
        for name in (source.cursor.group() or "").split(","):
            self._load_package(name.strip(), suffix, source)
        return True

    def _load_package(self, name: str, suffix: str, source: _Source) -> None:
        """A bare name that is not in the folder is that of an installed package."""
        file = self._find(name + suffix, "", source)
        is_installed = file is None and "/" not in name
        if not is_installed and file not in self._parts:
            self._read_included(name + suffix, "", source, is_package=True)

    def _list(self, name: str, source: _Source) -> None:
        if file := self._allowed(name, ".tex", source):
            listing = self._text_of(file).rstrip("\n")
            self._write(f"\\begin{{verbatim}}\n{listing}\n\\end{{verbatim}}", source)

    def _read_included(
        self, name: str, suffix: str, source: _Source, is_package: bool, moves: bool = False
    ) -> None:
        """If it `moves`, the file's own includes are first looked for beside it."""
        file = self._allowed(name, suffix, source)
        if file is None:
            return
        if any(file == each.file for each in source.chain()):
            self._fault(source, f"it includes {name}, and so itself; break the circle")
            return
        bases = (file.parent, *source.bases) if moves else source.bases
        open_braces = self._open_braces
        self._write(_GAP, source)
        self._read_file(_Source(file, bases, is_package, source))
        if is_package:
            self._open_braces = open_braces

    def _find(self, name: str, suffix: str, source: _Source) -> Path | None:
        """As TeX does, it tries the name with the suffix first. Links are resolved."""
        for base in source.bases:
            for path in (base / (name + suffix), base / name):
                if os.path.isfile(path):
                    return Path(os.path.realpath(path))
        return None

    def _allowed(self, name: str, suffix: str, source: _Source) -> Path | None:
        """The file that the name stands for. If it may not be read, that is a fault."""
        file = self._find(name, suffix, source)
        if file is None and "\\" in name:
            cause = "a name that cannot be worked out; write it out, with / between folders"
        elif file is None:
            cause = "which is missing; add it, or take that line out"
        elif not file.is_relative_to(self._folder):
            cause = "which is outside the document's folder; copy it into that folder"
        elif any(part.startswith(".") for part in file.relative_to(self._folder).parts):
            cause = "which is a hidden file; rename it"
        else:
            self._parts.add(file)
            return file
        self._fault(source, f"it includes {name[:200]}, {cause}")
        return None

    def _fault(self, source: _Source, cause: str) -> None:
        self._faults.append(f"{self._shown(source.file)}: {cause}")

    def _shown(self, file: Path) -> Path:
        """The file's path, starting as the user gave the document's."""
        if file == self._main:
            return self._given
        if self._given.is_symlink():
            return file
        return self._given.parent / file.relative_to(self._folder)


def _switch_set_by(command: str) -> str:
    """`drafttrue` and `draftfalse` set `ifdraft`. For any other command it is empty."""
    if not command.endswith(("true", "false")) or command in ("iftrue", "iffalse"):
        return ""
    return "if" + command.removesuffix("true").removesuffix("false")


def _skip_arguments(cursor: Cursor, count: int) -> bool:
    """Whether the command has so many arguments in braces. If not, it means something else here."""
    if count:
        cursor.optional()
    return all(cursor.group() is not None for _ in range(count))


def _with_used_definitions(pieces: Sequence[str | Definition]) -> list[str | Definition]:
    """No reader sees an unused definition, and templates keep the author's name in one."""
    sources = defaultdict(list)
    for piece in pieces:
        if isinstance(piece, Definition):
            sources[piece.name].append(piece.source)
    if not sources:
        return list(pieces)
    used = names_used("".join(piece for piece in pieces if isinstance(piece, str)))
    waiting = list(used)
    while waiting:
        newly_used = names_used(" ".join(sources[waiting.pop()])) - used
        used |= newly_used
        waiting += newly_used
    return [piece for piece in pieces if isinstance(piece, str) or piece.name in used]


def _tidy(text: str) -> str:
    text = _EMPTIED_LINES.sub("", text)
    text = _GAP_AFTER_COMMAND.sub(r"\1 ", text)
    return text.replace(_GAP, "").strip()
