"""Reads a LaTeX document in one pass, and keeps what the compiled document would show.

The result is the body, with included files inlined, preceded by the definitions that it uses.
Comments, disabled text, the title block and page headers are removed. This is not a TeX engine, and
it has one rule for what it cannot evaluate: text that might be shown is kept as written, and a file
that might be included but cannot be read is an error. Plain text therefore comes back unchanged.
"""

import re
from dataclasses import dataclass, field
from pathlib import Path

from judge_lib.classroom.latex import conditionals, syntax
from judge_lib.classroom.latex.conditionals import EXAM_ANSWERS, Branches, Switches
from judge_lib.classroom.latex.files import (
    DocumentFiles,
    DocumentTooLarge,
    IncludeError,
    find,
    find_ignoring_case,
)
from judge_lib.classroom.latex.output import (
    FILE_BOUNDARY,
    GAP,
    Piece,
    joined,
    with_used_definitions,
)
from judge_lib.classroom.latex.syntax import Cursor, Definition, LatexError, Macro, names_used
from judge_lib.classroom.pictures import pictures_in
from judge_lib.files import MAX_TEXT

MAX_DEPTH = 20  # files and macros, one inside the other

_TOKEN = re.compile(
    rf"{syntax.VERBATIM}|\\(?P<side>begin|end)\s*\{{(?P<environment>[^{{}}]*)\}}"
    r"|\\(?P<command>[a-zA-Z@]+)|\\.|(?P<brace>[{}])"
)
_ONLY_COMMANDS = re.compile(r"(?:\s|\\[a-zA-Z@]+)*")
_BARE_FILE_NAME = re.compile(rf"[^\s{{}}\\]+|{syntax.COMMAND}")
_NAMED_PART = re.compile(r"\\(?:input|include|subfile)\{([^{}]*)\}")
_FORMULA = re.compile(r"\$[^$]*\$|\\\(.{0,200}?\\\)")

_INPUTS = {"input", "include", "InputIfFileExists"}
_SUBFILES = {"subfile", "subfileinclude", "includestandalone"}
_IMPORTS = {"import", "subimport", "inputfrom", "subinputfrom", "includefrom", "subincludefrom"}
_LISTINGS = {"verbatiminput", "VerbatimInput", "lstinputlisting", "inputminted"}
_INCLUDERS = _INPUTS | _SUBFILES | _IMPORTS | _LISTINGS
_LOADERS = {"usepackage": ".sty", "RequirePackage": ".sty", "LoadClass": ".cls"}
# These come with TeX, and hold no text.
_INSTALLED = {"glyphtounicode", "xy", "xypic", "epsf", "amssym", "amssym.def", "pdfcolor"}

# The commands of the title block and of page headers, with the number of their arguments.
_TITLE = {"title": 1, "subtitle": 1, "date": 1, "hypersetup": 1, "maketitle": 0}
_AUTHOR_DETAILS = {
    **dict.fromkeys(("author", "thanks", "email", "address"), 1),
    **dict.fromkeys(("affiliation", "affil", "institute", "curraddr", "urladdr"), 1),
    **dict.fromkeys(("lhead", "chead", "rhead", "lfoot", "cfoot", "rfoot"), 1),
    **dict.fromkeys(("fancyhead", "fancyfoot", "fancyhf", "markright"), 1),
    "markboth": 2,
}
_EXAM_HEADS = {
    **dict.fromkeys(("header", "firstpageheader", "runningheader"), 3),
    **dict.fromkeys(("footer", "firstpagefooter", "runningfooter"), 3),
}
_EXAM_SOLUTIONS = {
    *("solution", "solutionbox", "solutionorbox"),
    *("solutionorlines", "solutionordottedlines", "solutionorgrid"),
}

_HIDE_ENVIRONMENT = {"excludecomment", "excludeversion"}
_SHOW_ENVIRONMENT = {"includecomment", "includeversion", "specialcomment"}
_DECLARERS = {
    "newif",
    "includeonly",
    *_HIDE_ENVIRONMENT,
    *_SHOW_ENVIRONMENT,
    *conditionals.DECLARERS,
}
_BRANCHING_COMMANDS = {"IfFileExists", *conditionals.BRANCHING_COMMANDS}
# A macro that uses one of these affects what is shown, so it must be expanded.
_AFFECT_VISIBILITY = {
    "iffalse",
    "boolean",
    "ifbool",
    "iftoggle",
    *_INCLUDERS,
    *_TITLE,
    *_AUTHOR_DETAILS,
}


@dataclass(frozen=True)
class Document:
    """A file's text as a judge will see it. If there are `errors`, the text is incomplete."""

    text: str
    parts: frozenset[Path] = frozenset()  # the files that it includes, resolved
    errors: tuple[str, ...] = ()
    disabled_parts: frozenset[Path] = frozenset()  # those that it names but does not include
    is_standalone: bool = False  # it begins and ends a document, of a class that is not for parts
    only_defines: bool = False  # it is a file of macros and settings, with no text
    pictures: frozenset[str] = frozenset()  # as named anywhere in its source, even the title page


def read_document(file: Path, class_folder: Path | None = None) -> Document:
    """Read a .tex file.

    It may include any file in or below its own folder, and from the rest of `class_folder`, only
    files of definitions, such as a shared preamble.
    """
    return _Reader(file, class_folder).document()


def _holds_only_definitions(file: Path) -> bool:
    return file.suffix in _LOADERS.values() or read_document(file).only_defines


def _may_show_its_arguments(definition: Definition) -> bool:
    r"""A class's `\title` shows nothing: it stores its argument in another definition."""
    if definition.macro is None:
        return False
    stores_them = any(name[1:] in syntax.DEFINERS for name in names_used(definition.macro.body))
    return definition.macro.parameters > 0 and not stores_them


@dataclass
class _Source:
    """A file, or a macro's expansion in one, that is being read."""

    file: Path
    bases: tuple[Path, ...]  # the folders in which its includes are looked for, in order
    is_package: bool = False  # only its definitions count, and it may use installed files
    parent: "_Source | None" = None
    has_own_preamble: bool = False  # as a subfile has, though it is included in a body
    cursor: Cursor = field(default_factory=lambda: Cursor(""))
    branches: Branches = field(default_factory=list)

    def chain(self) -> list["_Source"]:
        return [*self.parent.chain(), self] if self.parent else [self]


class _Reader:
    """Goes through a document once, in TeX's order, and collects its `_pieces`."""

    def __init__(self, file: Path, class_folder: Path | None) -> None:
        self._files = DocumentFiles(file, class_folder)
        self._pictures: set[str] = set()
        self._loads_packages = False
        self._named: set[Path | None] = set()  # by any include, even a disabled one
        self._include_only: set[str] | None = None

        self._pieces: list[Piece] = []
        self._preamble_start: int | None = 0  # an index of the pieces; None in a body
        self._open_documents = 0
        self._open_braces = 0
        self._has_ended = False
        self._is_a_part = False

        self._defined: set[str] = set()
        self._macros: dict[str, Macro] = {}  # those that are defined unconditionally
        self._to_expand = {f"\\{name}" for name in _AFFECT_VISIBILITY}
        self._metadata = _TITLE | _AUTHOR_DETAILS
        self._authors_macros: set[str] = set()  # Templates keep the author's name in one.
        self._switches = Switches(self._defined)
        self._hidden = {"comment", "titlepage"}  # environments

    def document(self) -> Document:
        files = self._files
        try:
            self._read_file(_Source(files.main, (files.folder,)))
        except DocumentTooLarge as limit:
            files.add_error(files.main, str(limit))
            self._pieces.clear()
        shown = with_used_definitions(self._pieces, excluded=self._names_of_the_author())
        self._reject_includes_in(shown)
        text = joined(shown)
        has_body = self._open_documents > 0
        return Document(
            text,
            parts=frozenset(files.parts),
            errors=tuple(dict.fromkeys(files.errors)),
            disabled_parts=frozenset(filter(None, self._named - {files.main, *files.parts})),
            is_standalone=has_body and self._has_ended and not self._is_a_part,
            only_defines=not has_body and self._is_preamble(text),
            pictures=frozenset(self._pictures),
        )

    def _is_preamble(self, text: str) -> bool:
        """Whether a file without a body sets a document up, and shows nothing itself."""
        sets_up = self._defined or self._loads_packages or r"\setlength" in text
        uses_its_macros = names_used(text) & self._defined
        if not sets_up or uses_its_macros or pictures_in(text):
            return False
        return syntax.is_only_settings(text)

    def _reject_includes_in(self, shown: list[Piece]) -> None:
        """A definition that is left was not expanded, so any file that it includes was not read."""
        includers = {f"\\{name}" for name in _INCLUDERS}
        for piece in shown:
            if isinstance(piece, Definition) and names_used(piece.source) & includers:
                cause = f"{piece.name} includes a file in a way that cannot be followed"
                self._files.add_error(
                    self._files.main, cause + r"; write \input{FILE} in its place"
                )

    # Text

    def _read_file(self, source: _Source) -> None:
        text = self._files.text_of(source.file)
        self._pictures.update(pictures_in(text))
        self._named |= {find(name, ".tex", source.bases) for name in _NAMED_PART.findall(text)}
        try:
            self._read(syntax.without_comments(text).removesuffix("\n"), source)
        except LatexError as cause:
            if not source.is_package:  # Packages are programs, and only TeX can follow them all.
                self._files.add_error(source.file, str(cause))

    def _read(self, text: str, source: _Source) -> None:
        if len(source.chain()) > MAX_DEPTH:
            raise DocumentTooLarge(f"its files or macros are nested more than {MAX_DEPTH} deep")
        cursor = source.cursor = Cursor(text)
        written = 0
        while not self._has_ended and (token := cursor.search(_TOKEN)):
            self._write(text[written : token.start()], source)
            is_removed = self._follow(token, source)
            self._write(GAP if is_removed else text[token.start() : cursor.at], source)
            written = cursor.at
        if not self._has_ended:
            self._write(cursor.text[written:], source)

    def _read_in_place(self, text: str, source: _Source) -> None:
        """Read the text that a command stands for."""
        self._files.count(text)
        self._write(GAP, source)
        self._read(text, _Source(source.file, source.bases, source.is_package, source))

    def _write(self, text: str, source: _Source) -> None:
        if text and not source.is_package:
            self._pieces.append(text)

    def _follow(self, token: re.Match[str], source: _Source) -> bool:
        """Handle a token. Like each handler below, return whether to remove it from the text."""
        if token["command"]:
            return self._command(token["command"], token.start(), source)
        if token["brace"]:
            self._open_braces = max(0, self._open_braces + (1 if token[0] == "{" else -1))
        elif token["unclosed"] is not None:
            raise LatexError(f"its {token['listing']} environment is never ended")
        elif token["side"] == "begin":
            return self._begin(token["environment"], source)
        elif token["environment"] == "document":
            return self._end_document(source)
        return False

    def _command(self, name: str, start: int, source: _Source) -> bool:
        cursor = source.cursor
        if name in self._metadata:
            return self._skip_metadata(name, cursor)
        if name in syntax.DEFINERS:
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
        if name in _BRANCHING_COMMANDS:
            return self._follow_branch(name, source)
        if self._switches.is_test(name, cursor):
            return self._switches.open_branch(name, cursor, source.branches)
        if name in ("else", "fi"):
            return self._switches.close_branch(name, cursor, source.branches)
        if self._switches.follow_setter(name, cursor, self._is_unconditional(source)):
            return True
        return self._expand(f"\\{name}", source)

    def _may_be_skipped(self, source: _Source) -> bool:
        return not all(all(each.branches) for each in source.chain())

    def _is_unconditional(self, source: _Source) -> bool:
        """Whether a setting made here certainly lasts: it is in no group and no unknown branch."""
        return not self._open_braces and not self._may_be_skipped(source)

    # The author's details

    def _skip_metadata(self, command: str, cursor: Cursor) -> bool:
        """Skip a title or author command. Without braced arguments it is some other command."""
        start = cursor.at
        arguments = self._metadata[command]
        if arguments:
            cursor.optional()
        if any(cursor.group() is None for _ in range(arguments)):
            return False
        if command not in _TITLE:
            words = _FORMULA.sub("", cursor.text[start : cursor.at])
            self._authors_macros |= names_used(words)
        return True

    def _names_of_the_author(self) -> set[str]:
        """Of the macros in the author's details, those that stand for a fixed text."""
        known = self._authors_macros & self._macros.keys()
        return {name for name in known if not self._macros[name].parameters}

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
        elif name == "exam":
            self._begin_exam(option or "")
        else:
            self._load_package(name, ".cls", source)
        return True

    def _begin_exam(self, options: str) -> None:
        """The exam class has page headers of its own, and a switch for its solutions."""
        self._metadata |= _EXAM_HEADS
        self._switches.declare(EXAM_ANSWERS, "answers" in map(str.strip, options.split(",")))
        self._to_expand.add(f"\\{EXAM_ANSWERS}")

    def _begin(self, environment: str, source: _Source) -> bool:
        if environment == "document":
            return self._begin_document(source)
        if not self._is_hidden(environment):
            return False
        if not source.cursor.search(re.compile(rf"\\end\s*\{{{re.escape(environment)}\}}")):
            raise LatexError(f"its {environment} environment is never ended")
        return True

    def _is_hidden(self, environment: str) -> bool:
        is_exam_solution = environment in _EXAM_SOLUTIONS and environment not in self._defined
        if is_exam_solution and self._switches.state_of(EXAM_ANSWERS) is False:
            return True
        return environment in self._hidden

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
        """Keep a definition, and note what it means for the text that follows."""
        definition = syntax.read_definition(definer, start, source.cursor)
        if definition is None:
            return False
        name = definition.name
        if definer in ("providecommand", "ProvideDocumentCommand") and name in self._defined:
            return True
        is_unconditional = self._is_unconditional(source)
        self._pieces.append(definition.on_its_line() if source.is_package else definition)
        self._defined.add(name)
        self._switches.forget_those_set_in(definition.source)
        if definer == "let" and name.startswith(r"\if"):
            original = definition.source.rpartition("\\")[2]
            self._switches.declare(
                name[1:], self._switches.state_of(original) if is_unconditional else None
            )
        if definition.hides_its_body and is_unconditional:
            self._hidden.add(name)
        elif name != "titlepage":
            self._hidden.discard(name)
        if name[1:] in self._metadata and _may_show_its_arguments(definition):
            del self._metadata[name[1:]]  # It is the author's own command, and not the class's.
            self._to_expand.discard(name)
        self._macros.pop(name, None)
        if definition.macro and is_unconditional:
            self._keep_macro(name, definition.macro)
        return True

    def _keep_macro(self, name: str, macro: Macro) -> None:
        self._macros[name] = macro
        uses = names_used(f"{macro.body} {macro.default or ''}") - {name}
        if macro.drops_an_argument() or uses & self._to_expand:
            self._to_expand.add(name)

    def _expand(self, name: str, source: _Source) -> bool:
        """Only a macro that decides what is shown is expanded. The judge can read the others."""
        if name not in self._to_expand or name not in self._macros or source.is_package:
            return False
        expansion = self._macros[name].expand(source.cursor, MAX_TEXT)
        if expansion is None:
            return False
        self._read_in_place(expansion, source)
        return True

    # Disabled text

    def _declare(self, declarer: str, source: _Source) -> bool:
        name = (source.cursor.argument() or "").strip()
        is_unconditional = self._is_unconditional(source)
        if declarer == "newif":
            self._switches.declare(name[1:], False)
            self._to_expand.add(name)
        elif declarer in conditionals.DECLARERS:
            self._switches.declare(conditionals.DECLARERS[declarer] + name, False)
            self._to_expand.add(rf"\if{name}")
        elif declarer == "includeonly" and is_unconditional:
            self._include_only = {part.strip().removesuffix(".tex") for part in name.split(",")}
        elif declarer in _HIDE_ENVIRONMENT and is_unconditional:
            self._hidden.add(name)
        else:
            self._hidden.discard(name)
        return True

    def _follow_branch(self, command: str, source: _Source) -> bool:
        r"""Follow a test whose branches are its arguments, as in `\iftoggle{key}{yes}{no}`."""
        cursor = source.cursor
        start = cursor.at
        if command == "IfFileExists":
            state = self._exists(source)
        else:
            state = self._switches.read_condition(command, cursor)
        if state is not None:
            if_true, if_false = cursor.group(), cursor.group()
            if if_true is not None and if_false is not None:
                self._read_in_place(if_true if state else if_false, source)
                return True
        cursor.at = start
        return False

    # Other files

    def _include(self, command: str, source: _Source) -> bool:
        cursor = source.cursor
        cursor.skip("*")
        cursor.optional()
        first = cursor.group() if command in (*_IMPORTS, "inputminted") else None
        name = cursor.group()
        if name is None and command == "input":
            name = cursor.take(_BARE_FILE_NAME)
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
        if is_optional and not find(name, ".tex", source.bases):
            return True
        if command in _LISTINGS:
            self._write_listing(name, source)
        else:
            changes_folder = command not in _INPUTS
            self._read_included(name, ".tex", source, source.is_package, changes_folder)
        return True

    def _file_name(self, written: str) -> str:
        def value(command: re.Match[str]) -> str:
            macro = self._macros.get(command[1])
            return macro.body if macro and not macro.parameters else command[0]

        return re.sub(r"(\\[a-zA-Z]+) *", value, written).strip().replace('"', "")

    def _exists(self, source: _Source) -> bool | None:
        """Whether the file named at the cursor is there. None if only TeX could tell."""
        written = source.cursor.match(syntax.PLAIN_GROUP)
        name = self._file_name(written[1]) if written else ""
        if not name or "\\" in name:
            return None
        if find_ignoring_case(name, ".tex", source.bases):
            return True
        may_be_installed = Path(name).suffix not in ("", ".tex")
        return None if may_be_installed else False

    def _load_packages(self, suffix: str, source: _Source) -> bool:
        self._loads_packages = True
        source.cursor.optional()
        for name in (source.cursor.group() or "").split(","):
            self._load_package(name.strip(), suffix, source)
        return True

    def _load_package(self, name: str, suffix: str, source: _Source) -> None:
        """A bare name that is not in the folder is that of an installed package."""
        file = find(name + suffix, "", source.bases)
        is_installed = file is None and "/" not in name
        if not is_installed and file not in self._files.parts:
            self._read_included(name + suffix, "", source, is_package=True)

    def _write_listing(self, name: str, source: _Source) -> None:
        if file := self._resolve(name, ".tex", source):
            listing = self._files.text_of(file).rstrip("\n")
            self._write(f"\\begin{{verbatim}}\n{listing}\n\\end{{verbatim}}", source)

    def _read_included(
        self,
        name: str,
        suffix: str,
        source: _Source,
        is_package: bool,
        changes_folder: bool = False,
    ) -> None:
        """With `changes_folder`, the file's own includes are first looked for beside it."""
        file = self._resolve(name, suffix, source)
        if file is None:
            return
        if any(file == each.file for each in source.chain()):
            self._files.add_error(
                source.file, f"it includes {name}, and so itself; break the cycle"
            )
            return
        is_package |= self._files.is_shared(file)  # Only its definitions are ever taken.
        bases = (file.parent, *source.bases) if changes_folder else source.bases
        open_braces = self._open_braces
        self._write(FILE_BOUNDARY, source)
        self._read_file(_Source(file, bases, is_package, source))
        self._write(FILE_BOUNDARY, source)
        if is_package:
            self._open_braces = open_braces

    def _resolve(self, name: str, suffix: str, source: _Source) -> Path | None:
        """The file that the name stands for. If it may not be read, record an error."""
        try:
            return self._files.resolve_include(name, suffix, source.bases, _holds_only_definitions)
        except IncludeError as cause:
            self._files.add_error(source.file, f"it includes {name[:200]}, {cause}")
            return None
