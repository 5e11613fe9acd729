r"""Evaluates LaTeX conditionals, to find which branch is shown.

A switch is a boolean such as `\newif` declares. Its state is known only if the document declares it
and sets it unconditionally, outside any macro. For every other test, both branches are kept.

A switch is named by its test, as `ifdraft`. One of etoolbox's toggles is named `toggle draft`.
"""

import re
from collections.abc import Container

from judge_lib.classroom.latex.syntax import COMMAND, PLAIN_GROUP, Cursor, LatexError

EXAM_ANSWERS = "ifprintanswers"  # whether the exam class shows its solutions

# The commands of ifthen and etoolbox that take a switch's name, and what we put before that name.
DECLARERS = {"newboolean": "if", "newbool": "if", "newtoggle": "toggle "}
BRANCHING_COMMANDS = {"ifthenelse": "if", "ifbool": "if", "iftoggle": "toggle "}
_SETTERS = {
    **dict.fromkeys(("setboolean", "setbool", "booltrue", "boolfalse"), "if"),
    **dict.fromkeys(("settoggle", "toggletrue", "togglefalse"), "toggle "),
}
_SYNONYMS = {"printanswers": "printanswerstrue", "noprintanswers": "printanswersfalse"}
_STATES = {"true": True, "false": False}
_PRIMITIVE_TESTS = {"if", "ifx", "ifcat", "ifmmode", "ifvmode", "ifhmode", "ifinner"}
_COMMANDS_LOOKED_AT = {"ifx": 2, "ifdefined": 1}  # These follow the test, and are not run.

_COMMAND = re.compile(COMMAND)
_PLAIN_SETTER = re.compile(r"(?!if(?:true|false)$)(.+)(true|false)")
_PLAIN_NAME = re.compile(r"[^#\\]+")
_BOOLEAN = re.compile(r"\{\s*\\boolean\s*\{([^{}]*)\}\s*\}")
_FALSE_TEST = re.compile(r"0(?!0)")  # `\if0` is a common way to write `\iffalse`.

Branches = list[bool]  # for each test that is open, whether it was decided


class Switches:
    """A document's switches. `defined` holds the commands that it has defined so far."""

    def __init__(self, defined: Container[str]) -> None:
        self._defined = defined
        self._states: dict[str, bool | None] = {"iftrue": True, "iffalse": False}
        self._never_known: set[str] = set()
        self._any_may_change = False

    def declare(self, switch: str, state: bool | None) -> None:
        self._states[switch] = state

    def state_of(self, switch: str) -> bool | None:
        is_constant = switch in ("iftrue", "iffalse")
        may_have_changed = self._any_may_change or switch in self._never_known
        return self._states.get(switch) if is_constant or not may_have_changed else None

    def follow_setter(self, command: str, cursor: Cursor, is_unconditional: bool) -> bool:
        """If the command sets a switch, follow it. Return whether that switch is now known."""
        setting = _read_setting(command, cursor)
        if setting is None:
            return False
        switch, state = setting
        if not _PLAIN_NAME.fullmatch(switch):  # Only TeX could tell which switch is meant.
            self._any_may_change = True
        elif not is_unconditional:  # It may be set at any later time, as by a class's option.
            self._never_known.add(switch)
        elif switch in self._states:
            self._states[switch] = state
            return True
        return False

    def forget_those_set_in(self, definition: str) -> None:
        """Mark the switches that a definition sets as unknown, since it may run at any time."""
        cursor = Cursor(definition)
        while command := cursor.search(_COMMAND):
            self.follow_setter(command[0][1:], cursor, is_unconditional=False)

    def read_condition(self, command: str, cursor: Cursor) -> bool | None:
        """The state of the switch in the first argument of one of `BRANCHING_COMMANDS`."""
        asked = cursor.match(_BOOLEAN if command == "ifthenelse" else PLAIN_GROUP)
        return self.state_of(BRANCHING_COMMANDS[command] + asked[1].strip()) if asked else None

    def is_test(self, command: str, cursor: Cursor) -> bool:
        r"""Whether the command is a test that `\fi` closes, unlike `\iff` or `\ifthenelse`."""
        if command in self._states or command in _PRIMITIVE_TESTS:
            return True
        if not command.startswith("if") or command == "iff" or f"\\{command}" in self._defined:
            return False
        return not cursor.is_at("{")

    def open_branch(self, test: str, cursor: Cursor, branches: Branches) -> bool:
        """Move on to the branch that is taken. Return whether the test was decided."""
        state = self.state_of(test)
        if test == "if" and cursor.take(_FALSE_TEST):
            state = False
        for _ in range(_COMMANDS_LOOKED_AT.get(test, 0)):
            cursor.take(_COMMAND)
        is_decided = state is not None
        if state is False and self._skip_branch(test, cursor) == "fi":
            return True
        branches.append(is_decided)
        return is_decided

    def close_branch(self, closer: str, cursor: Cursor, branches: Branches) -> bool:
        r"""Follow an `\else` or a `\fi`. Return whether its test was decided."""
        if not branches:
            return False
        if closer == "fi":
            return branches.pop()
        if not branches[-1]:
            return False
        self._skip_branch(closer, cursor)
        return branches.pop()

    def _skip_branch(self, opener: str, cursor: Cursor) -> str:
        r"""Move past the `\else` or `\fi` that ends this branch, and return which it was."""
        depth = 0
        while token := cursor.search(_COMMAND):
            command = token[0][1:]
            if command in ("else", "fi") and depth == 0:
                return command
            if command == "fi":
                depth -= 1
            elif command == "newif":
                cursor.take(_COMMAND)
            elif self.is_test(command, cursor):
                depth += 1
        raise LatexError(rf"its \{opener} has no \fi")


def _read_setting(command: str, cursor: Cursor) -> tuple[str, bool | None] | None:
    r"""The switch that a command such as `\drafttrue` or `\toggletrue{draft}` sets, and to what."""
    command = _SYNONYMS.get(command, command)
    if command not in _SETTERS and not command.endswith(("true", "false")):
        return None
    plain = _PLAIN_SETTER.fullmatch(command)
    if command in _SETTERS and cursor.is_at("{"):
        name = cursor.group() or ""
        value = plain[2] if plain else cursor.group() or ""
        return _SETTERS[command] + name.strip(), _STATES.get(value.strip())
    if plain:
        return "if" + plain[1], _STATES[plain[2]]
    return None
