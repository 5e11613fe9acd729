"""The task of `rubric`: points for each category of a marking scheme, summed here.

The prompt is prompts/rubric.md, and the judge answers with a JSON list of the categories.
"""

import json
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from judge_lib import parse
from judge_lib.client.model import Model
from judge_lib.client.reply import Reply
from judge_lib.data import values
from judge_lib.data.escapes import restore_backslashes
from judge_lib.data.normalise import homoglyph_pattern, normalise
from judge_lib.data.proofs import Category, Proof
from judge_lib.files import write_text
from judge_lib.parse import ParseError, QuotedGradeError
from judge_lib.run.folder import Setup
from judge_lib.run.ledger import Answer
from judge_lib.run.prompts import bundled_template
from judge_lib.run.question import panel_members
from judge_lib.scores import RESULTS
from judge_lib.tasks.task import Answers, GradingTask, write_json_lines
from judge_lib.text import csv_line

_ABOUT_COLUMNS = ("grading_id", "solver", "problem_id", "judge")
_MAX_LISTS = 8  # Each is repaired and decoded on its own, so a limit keeps the work linear.
_MAX_OPENING = 300  # characters before the list that are searched for `_OBJECT_OPENING`
_LIST_START = re.compile(r'\[\s*\{\s*"')
_OBJECT_OPENING = re.compile(r'(?:"\w+":[\d.]+,){0,3}"\w+":$')
_STRING_OR_LAST_COMMA = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"?|,(?=\s*[\]}])', re.DOTALL)
_ESCAPE = re.compile(r'\\(["\\/bfnrt]|u[0-9a-fA-F]{4})?')
_POINTS = re.compile(
    rf"""["']{homoglyph_pattern("points")}["']:["'+]*(\d*[.,]?\d+(?:e[+-]?\d+)?)""", re.I
)


def rubric_setup(judges: Sequence[Model]) -> Setup:
    return Setup("rubric", panel_members(judges, bundled_template("rubric"), 1))


class RubricTask(GradingTask):
    outputs = ("categories.csv", RESULTS, "totals.csv")
    scores_out_of_seven = False
    # The judge, solver, problem and points of each proof. An ungraded one has None.
    written: list[tuple[str, str, str, float | None]]

    def read(self, reply: Reply, item: Proof) -> float:
        grading = read_rubric(reply, item.scheme, item.candidate)
        return min(round(math.fsum(category.points for category in grading), 9), item.max_points)

    def write(self, folder: Path, answered: Iterable[tuple[Proof, Answers]]) -> None:
        categories = [csv_line((*_ABOUT_COLUMNS, "title", "points", "max_points", "desc"))]
        proofs: list[tuple[str, str, bool, dict[str, float | None]]] = []

        def records() -> Iterator[dict[str, object]]:
            for proof, answers in answered:
                votes = []
                for member, answer in answers.items():
                    details = self._details(proof, answer) if answer.usable else []
                    about = (proof.id, proof.solver, proof.problem_id, member.model.title)
                    categories.extend(csv_line((*about, *each.values())) for each in details)
                    votes.append(vars(self.vote(member, answer)) | {"details": details})
                points = {member.model.title: answer.score for member, answer in answers.items()}
                proofs.append((proof.solver, proof.problem_id, bool(proof.candidate), points))
                names = {"id": proof.id, "solver": proof.solver, "problem_id": proof.problem_id}
                yield {**names, "votes": votes}

        write_json_lines(folder / RESULTS, records())
        write_text(folder / "categories.csv", categories)
        judges = {member.model.title for member in self.setup.members}
        for *_, points in proofs:  # An earlier command may have had other judges.
            judges.update(points)
        self.written = []
        for solver, problem, has_text, points in proofs:
            for judge in sorted(judges):
                earned = points.get(judge) if has_text else 0.0
                self.written.append((judge, solver or "(unnamed)", problem, earned))

    def _details(self, proof: Proof, answer: Answer) -> list[dict[str, object]]:
        reply = Reply(self.ledger.text(answer), finish_reason="stop")
        grading = read_rubric(reply, proof.scheme, proof.candidate)
        return [
            {"title": title, "points": points, "max_points": most.points, "desc": desc}
            for (title, points, desc), most in zip(grading, proof.scheme, strict=True)
        ]


def read_rubric(reply: Reply, scheme: Sequence[Category], candidate: str) -> list[Category]:
    """The points and the reason for each category, under the scheme's titles. Raises `ParseError`.

    A grading that may be a quotation from the proof is untrusted, as a score is in `parse`.
    """
    seen = normalise(candidate)
    text, outside_thinking = parse.verdict_text(reply, seen)
    starts = [found.start() for found in islice(_LIST_START.finditer(text), _MAX_LISTS + 1)]
    before = normalise(text[: starts[0]] if starts else text)
    # The object that holds the list, `{"details":`, is no text before the grade.
    before = _OBJECT_OPENING.sub("", before[:_MAX_OPENING]) + before[_MAX_OPENING:]
    opens = parse.opens_with_grade(reply, before)
    if not starts:
        raise ParseError("the reply has no JSON list of categories")

    gradings = []
    error_text = "the reply has too many JSON lists" if len(starts) > _MAX_LISTS else ""
    for start in starts[:_MAX_LISTS]:
        try:
            gradings.append(_match(_decode(text[start:]), scheme))
        except ParseError as error:
            error_text = str(error)
            opens = opens and start != starts[0]

    injected = Counter(float(points.replace(",", ".")) for points in _POINTS.findall(seen))
    proof_has_a_grading = injected or _LIST_START.search(candidate)
    if error_text and not proof_has_a_grading:
        raise ParseError(error_text)
    if not gradings:
        raise QuotedGradeError(f"{error_text}, and may be a quotation")

    found = [tuple(category.points for category in grading) for grading in gradings]
    some_may_be_thinking = len(_LIST_START.findall(outside_thinking)) < len(starts)
    if (
        error_text or some_may_be_thinking
    ):  # The list that cannot be trusted may be the real verdict.
        untrusted = found
    else:
        untrusted = [points for points in found if Counter(points) <= injected]
    # A reply that opens with a copy of the proof's own grading has not opened with its verdict.
    in_own_words = any(normalise(category.desc) not in seen for category in gradings[0])
    max_points = math.fsum(category.points for category in scheme)
    pass_mark = parse.pass_mark_for(max_points) - 1e-9  # A sum of decimals may fall just short.
    if verdict := parse.trusted_grade(found, untrusted, opens and in_own_words, pass_mark):
        return gradings[found.index(verdict)]
    lowest = gradings[found.index(min(found, key=math.fsum))]
    return [category._replace(points=0.0) for category in lowest]


def _decode(text: str) -> list[Any]:
    """The JSON list that `text` opens with, forgiving single backslashes and trailing commas."""

    def repair(token: re.Match[str]) -> str:
        return _ESCAPE.sub(lambda found: found[0] if found[1] else "\\\\", token[0].lstrip(","))

    def once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        fields = {key.strip().lower(): value for key, value in pairs}
        if len(fields) < len(pairs):
            raise ValueError("a key is given twice")
        return {k: restore_backslashes(v) if isinstance(v, str) else v for k, v in fields.items()}

    decoder = json.JSONDecoder(strict=False, object_pairs_hook=once_each)
    try:
        entries: list[Any] = decoder.raw_decode(_STRING_OR_LAST_COMMA.sub(repair, text))[0]
    except (ValueError, RecursionError) as error:
        raise ParseError(f"the reply's JSON is broken: {error}") from None
    return entries


def _title_key(title: object) -> str:
    return "".join(re.findall(r"\w", re.sub(r"^\s*\d+[.)]\s", "", str(title)).lower()))


def _check_order(given: Sequence[str], wanted: Sequence[str]) -> None:
    """A reworded or missing title is forgiven. Another category's title, or one twice, is not."""
    for title, own in zip(given, wanted, strict=True):
        if not title or title == own:
            continue
        if title in wanted or given.count(title) > 1:
            raise ParseError("a category is given twice or out of place")


def _match(entries: list[Any], scheme: Sequence[Category]) -> list[Category]:
    """Entries go with categories in order, since judges tidy titles, unless the titles say not."""
    if len(entries) != len(scheme) or not all(isinstance(entry, dict) for entry in entries):
        raise ParseError(f"the reply grades {len(entries)} categories, not {len(scheme)}")
    wanted = [_title_key(category.title) for category in scheme]
    given = [_title_key(entry.get("title", "")) for entry in entries]
    titles_differ = len(set(wanted)) == len(wanted)
    if titles_differ and sorted(given) == sorted(wanted):
        entries = [entries[given.index(title)] for title in wanted]
    else:
        _check_order(given, wanted)
    grading = []
    for entry, category in zip(entries, scheme, strict=True):
        try:
            points = values.number(entry.get("points"), "points", category.points)
        except ValueError as error:
            raise ParseError(f"in {category.title!r}, {error}") from None
        if points is None:
            raise ParseError(f"{category.title!r} has no points")
        reason = entry.get("desc")
        grading.append(Category(category.title, points, reason if isinstance(reason, str) else ""))
    return grading
