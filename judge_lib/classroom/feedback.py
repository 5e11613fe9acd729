"""feedback/NAME.md in a run folder: one file for each proof, ready to hand back.

The folder always matches the latest results, and nothing that a user wrote in it is lost. A list
of hashes tells our text from theirs. A file that they edited stays until its proof or the judges'
verdict changes, and is then moved to feedback-outdated/.
"""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from judge_lib.classroom.pictures import pictures_in
from judge_lib.data.journal import JOURNAL
from judge_lib.data.proofs import Proof
from judge_lib.files import write_text
from judge_lib.text import digest, printable, printable_lines

FEEDBACK = "feedback"
OUTDATED = "feedback-outdated"
_VERSIONS = ".feedback.json"
_HEADING = "# Feedback on "
_FOOTER = "*This was marked by a language model, which can be wrong.*"
_UNSEEN = "*The model saw your text, but not your pictures.*"
_VERDICTS = {"pass": "Pass", "fail": "Fail", "undecided": "No verdict yet"}
_LONGEST_NAME = 180  # bytes
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
# A space after these keeps a quotation from the proof from becoming HTML or loading a picture,
# and changes no formula.
_OPENS_MARKUP = re.compile(r"<(?=[a-zA-Z/!?])|!(?=\[)")


@dataclass(frozen=True)
class Feedback:
    """What the author of a proof is told."""

    proof: Proof
    decision: str
    scores: Sequence[float]
    top_score: float
    reasons: str

    def as_markdown(self) -> str:
        title = re.sub(r"[\\`*_\[\]<>&$#~]", r"\\\g<0>", printable(self.proof.file))
        verdict = f"**{_VERDICTS[self.decision]}.**"
        if self.scores:
            label = "Score" if len(self.scores) == 1 else "The judges' scores"
            scores = ", ".join(f"{score:g}" for score in self.scores)
            verdict += f" {label}: {scores} out of {self.top_score:g}."
        reasons = _OPENS_MARKUP.sub(r"\g<0> ", printable_lines(self.reasons))
        paragraphs = [_HEADING + title, verdict, reasons]
        if self.scores:
            paragraphs.append(_FOOTER)
            if pictures_in(self.proof.candidate):
                paragraphs.append(_UNSEEN)
        return "\n\n".join(filter(None, paragraphs)) + "\n"


class _Version(NamedTuple):
    """The hashes of a file as we wrote it, and of the proof that it is about."""

    text: str
    proof: str


def is_feedback(text: str) -> bool:
    """Whether this is one of our files, which was handed back into a student's folder."""
    return text.startswith(_HEADING)


def is_in_a_run(file: Path) -> bool:
    """Whether a run wrote the file. A class's folder may hold its own results."""
    folder = file.parent
    return folder.name in (FEEDBACK, OUTDATED) and (folder.parent / JOURNAL).exists()


def write_feedback(run: Path, each: Sequence[Feedback]) -> None:
    """Make the run's feedback/ hold this feedback, and none of ours besides."""
    written = _read_versions(run)
    if not each and not written:
        return
    names = file_names([feedback.proof.file for feedback in each])
    current = dict(zip(names, each, strict=True))
    folder = run / FEEDBACK
    for file in list(folder.glob("*.md")):
        if file.name in written and file.name not in current:
            _withdraw(file, written[file.name])
    versions = {}
    for name, feedback in current.items():
        text = feedback.as_markdown()
        versions[name] = _Version(digest(text), digest(feedback.proof.candidate))
        file = folder / name
        if file.exists() and written.get(name) != versions[name]:
            _withdraw(file, written.get(name, versions[name]))
        if not file.exists():
            write_text(file, [text])
    write_text(run / _VERSIONS, [json.dumps(versions)])


def describe_feedback(run: Path) -> str:
    """Lines that tell the user where the files are."""
    lines = [f"The feedback to hand back is in {run / FEEDBACK}"]
    if outdated := sorted(file.name for file in (run / OUTDATED).glob("*.md")):
        lines.append(
            f"Files that you edited, and whose feedback has changed since, are kept in "
            f"{run / OUTDATED}: {', '.join(outdated)}"
        )
    return "\n".join(lines)


def file_names(files: Sequence[str]) -> list[str]:
    """A name for each proof's feedback that is safe and distinct on any file system.

    >>> file_names(["Alice Ng.tex", "bob/main.tex"])
    ['Alice-Ng.md', 'bob-main.md']
    """
    stems = list(map(_safe_stem, files))
    takers = Counter(stem.casefold() for stem in stems)
    names = []
    for file, stem in zip(files, stems, strict=True):
        is_own = takers[stem.casefold()] == 1
        # No stem has a plus sign, so no name with a hash is another proof's plain name.
        names.append(f"{stem}.md" if is_own else f"{stem}+{digest(file)[:8]}.md")
    return names


def _safe_stem(file: str) -> str:
    stem = unicodedata.normalize("NFKC", file.removesuffix(PurePosixPath(file).suffix))
    words = "".join(character if _is_safe(character) else " " for character in stem).split()
    stem = "-".join(words)
    stem = stem.encode()[:_LONGEST_NAME].decode(errors="ignore").strip(".-")
    return f"_{stem}" if not stem or _WINDOWS_DEVICE.match(stem) else stem


def _is_safe(character: str) -> bool:
    """Letters, their accents and digits are, in any alphabet."""
    return character in "._" or unicodedata.category(character)[0] in "LMN"


def _read_versions(run: Path) -> dict[str, _Version]:
    """Without the list, any file that differs is taken for the user's, and so is kept."""
    try:
        stored = dict(json.loads((run / _VERSIONS).read_bytes()))
        return {name: _Version(*hashes) for name, hashes in stored.items()}
    except (FileNotFoundError, ValueError, TypeError):
        return {}


def _withdraw(file: Path, ours: _Version) -> None:
    """Delete the file if it is as we wrote it, and otherwise move it aside."""
    if digest(file.read_text(encoding="utf-8", errors="replace")) == ours.text:
        file.unlink()
        return
    aside = file.parent.with_name(OUTDATED)
    aside.mkdir(exist_ok=True)
    places = (aside / (f"{file.stem}.{n}.md" if n > 1 else file.name) for n in count(1))
    file.rename(next(place for place in places if not place.exists()))
