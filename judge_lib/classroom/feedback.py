"""Writes feedback/NAME.md in a run folder: one file for each student, ready to hand back.

The files always match the latest results, and a teacher's edits to them are never lost. Stored
hashes tell our text from theirs. An edited file stays until its submission or its scores change,
and is then moved to feedback-outdated/.
"""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import count
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from judge_lib.classroom.pictures import pictures_in
from judge_lib.files import write_text
from judge_lib.parse import pass_mark_for
from judge_lib.text import digest, printable, printable_lines

FEEDBACK = "feedback"
OUTDATED = "feedback-outdated"
_HASHES = ".feedback.json"
_HEADING = "# Feedback on "
_FOOTER = "*This was marked by a language model, which can be wrong.*"
_UNSEEN = "*The model saw your text, but not your pictures.*"
_VERDICTS = {"pass": "Pass", "fail": "Fail", "undecided": "No verdict yet"}
_LONGEST_NAME = 180  # bytes
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
# A space after any of these keeps Markdown from seeing markup, and changes no formula.
_OPENS_MARKUP = re.compile(
    r"""
      <(?=[a-zA-Z/!?])                     # HTML, or an autolink
    | !(?=\[)                              # a picture
    | \](?=\()                             # an inline link
    | \](?=:[\s>]*(?:<|\S+\s*(?:$|["'(])))  # a link's definition
    """,
    re.VERBOSE | re.MULTILINE,
)


class ProblemFeedback(NamedTuple):
    """What a student is told about one problem."""

    decision: str  # the judges'
    scores: Sequence[float]  # of each judge that gave one
    reasons: str
    override: float | None
    max_score: int

    def paragraphs(self) -> list[str]:
        scores = ", ".join(f"{score:g}" for score in self.scores)
        scale = f"out of {self.max_score}"
        if self.override is None:
            label = "Score" if len(self.scores) == 1 else "The judges' scores"
            verdict = f"**{_VERDICTS[self.decision]}.**"
            if scores:
                verdict += f" {label}: {scores} {scale}."
            return [verdict, _escaped(self.reasons)]
        decision = "pass" if self.override >= pass_mark_for(self.max_score) else "fail"
        verdict = f"**{_VERDICTS[decision]}.** Score: {self.override:g} {scale}, from your teacher."
        if not scores:
            return [verdict]
        return [verdict, f"It replaces the judges' {scores}. They wrote:", _escaped(self.reasons)]


class Feedback(NamedTuple):
    """One feedback file."""

    source: str  # the path after which it is named; a folder's ends with a slash
    submission: str  # the text that the judges saw
    problems: dict[str, ProblemFeedback]  # by id
    total: float | None
    why_not_graded: str = ""

    def as_markdown(self) -> str:
        paragraphs = [_HEADING + _escaped_title(self.source.removesuffix("/"))]
        if self.why_not_graded and self.total is None:  # Else the teacher has graded it by hand.
            paragraphs.append(f"**Not graded by the judges.** {_escaped(self.why_not_graded)}")
        has_sections = len(self.problems) > 1
        if has_sections and self.total is not None:
            max_total = sum(problem.max_score for problem in self.problems.values())
            paragraphs.append(f"**Total: {self.total:g} out of {max_total}.**")
        for name, problem in self.problems.items():
            if has_sections:
                paragraphs.append(f"## Problem {_escaped_title(name)}")
            paragraphs += problem.paragraphs()
        if any(problem.scores for problem in self.problems.values()):
            paragraphs.append(_FOOTER)
            if pictures_in(self.submission):
                paragraphs.append(_UNSEEN)
        return "\n\n".join(filter(None, paragraphs)) + "\n"


def _escaped(text: str) -> str:
    """A judge's Markdown, which may quote a student, without live links, pictures or HTML."""
    return _OPENS_MARKUP.sub(r"\g<0> ", printable_lines(text))


def _escaped_title(name: str) -> str:
    return re.sub(r"[\\`*_\[\]<>&$#~]", r"\\\g<0>", printable(name))


class _Hashes(NamedTuple):
    """The hashes of a file as we wrote it, and of the submission that it is about."""

    text: str
    submission: str


def is_feedback(text: str) -> bool:
    """Whether the text is one of our feedback files, copied back into a student's folder."""
    return text.startswith(_HEADING)


def write_feedback(run: Path, feedback: Sequence[Feedback]) -> None:
    """Bring the run's feedback/ up to date. Files that the teacher added to it are left alone."""
    written = _read_hashes(run)
    names = file_names([each.source for each in feedback])
    current = dict(zip(names, feedback, strict=True))
    folder = run / FEEDBACK
    for file in list(folder.glob("*.md")):
        if file.name in written and file.name not in current:
            _withdraw(file, written[file.name])
    hashes = {}
    for name, each in current.items():
        text = each.as_markdown()
        hashes[name] = _Hashes(digest(text), digest(each.submission))
        file = folder / name
        if file.exists() and written.get(name) != hashes[name]:
            _withdraw(file, written.get(name, hashes[name]))
        if not file.exists():
            write_text(file, [text])
    write_text(run / _HASHES, [json.dumps(hashes)])


def outdated_feedback(run: Path) -> list[str]:
    """The names of the edited files that were moved to feedback-outdated/."""
    return sorted(file.name for file in (run / OUTDATED).glob("*.md"))


def file_names(files: Sequence[str]) -> list[str]:
    """A name for each feedback file that is safe and distinct on any file system.

    >>> file_names(["Alice Ng.tex", "bob/main.tex"])
    ['Alice-Ng.md', 'bob-main.md']
    """
    stems = list(map(_safe_stem, files))
    uses = Counter(stem.casefold() for stem in stems)
    names = []
    for file, stem in zip(files, stems, strict=True):
        is_unique = uses[stem.casefold()] == 1
        # No stem has a plus sign, so no name with a hash is another file's plain name.
        names.append(f"{stem}.md" if is_unique else f"{stem}+{digest(file)[:8]}.md")
    return names


def _safe_stem(file: str) -> str:
    stem = unicodedata.normalize("NFKC", file.removesuffix(PurePosixPath(file).suffix))
    words = "".join(character if _is_safe(character) else " " for character in stem).split()
    stem = "-".join(words)
    stem = stem.encode()[:_LONGEST_NAME].decode(errors="ignore").strip(".-")
    return f"_{stem}" if not stem or _WINDOWS_DEVICE.match(stem) else stem


def _is_safe(character: str) -> bool:
    """Letters, accents and digits of any alphabet are safe in a file name."""
    return character in "._" or unicodedata.category(character)[0] in "LMN"


def _read_hashes(run: Path) -> dict[str, _Hashes]:
    """If the hashes are lost, any file that differs counts as edited, and so is kept."""
    try:
        stored = dict(json.loads((run / _HASHES).read_bytes()))
        return {name: _Hashes(*hashes) for name, hashes in stored.items()}
    except (FileNotFoundError, ValueError, TypeError):
        return {}


def _withdraw(file: Path, ours: _Hashes) -> None:
    """Delete the file if it is as we wrote it, and otherwise move it aside."""
    if digest(file.read_text(encoding="utf-8", errors="replace")) == ours.text:
        file.unlink()
        return
    aside = file.parent.with_name(OUTDATED)
    aside.mkdir(exist_ok=True)
    places = (aside / (f"{file.stem}.{n}.md" if n > 1 else file.name) for n in count(1))
    file.rename(next(place for place in places if not place.exists()))
