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

from judge_lib.client.chat import Reply
from judge_lib.client.model import Model
from judge_lib.data import values
from judge_lib.data.escapes import with_latex
from judge_lib.data.proofs import Category, Proof
from judge_lib.data.scores import RESULTS
from judge_lib.files import write_text
from judge_lib.run.disguises import alike, plain
from judge_lib.run.folder import Setup
from judge_lib.run.ledger import Answer
from judge_lib.run.prompts import bundled_template
from judge_lib.run.question import seats_for
from judge_lib.tasks import replies
from judge_lib.tasks.replies import Quoted, Unscored
from judge_lib.tasks.task import Answers, GradingTask, write_json_lines
from judge_lib.text import csv_line

_ABOUT_COLUMNS = ("grading_id", "solver", "problem_id", "judge")
_MAX_LISTS = 8  # Each is repaired and decoded on its own, so a limit keeps the work linear.
_LIST_START = re.compile(r'\[\s*\{\s*"')
_OBJECT_OPENING = re.compile(r'(?:"\w+":[\d.]+,){0,3}"\w+":$')
_STRING_OR_LAST_COMMA = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"?|,(?=\s*[\]}])', re.DOTALL)
_ESCAPE = re.compile(r'\\(["\\/bfnrt]|u[0-9a-fA-F]{4})?')
_POINTS = re.compile(rf"""["']{alike("points")}["']:["'+]*(\d*[.,]?\d+(?:e[+-]?\d+)?)""", re.I)


def rubric_setup(judges: Sequence[Model]) -> Setup:
    return Setup("rubric", seats_for(judges, bundled_template("rubric"), 1))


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
                for seat, answer in answers.items():
                    details = self._details(proof, answer) if answer.usable else []
                    about = (proof.id, proof.solver, proof.problem_id, seat.model.title)
                    categories.extend(csv_line((*about, *each.values())) for each in details)
                    votes.append(vars(self.vote(seat, answer)) | {"details": details})
                points = {seat.model.title: answer.score for seat, answer in answers.items()}
                proofs.append((proof.solver, proof.problem_id, bool(proof.candidate), points))
                names = {"id": proof.id, "solver": proof.solver, "problem_id": proof.problem_id}
                yield {**names, "votes": votes}

        write_json_lines(folder / RESULTS, records())
        write_text(folder / "categories.csv", categories)
        judges = {seat.model.title for seat in self.setup.seats}.union(*(p[3] for p in proofs))
        self.written = [
            (judge, solver or "(unnamed)", problem, points.get(judge) if has_text else 0.0)
            for solver, problem, has_text, points in proofs
            for judge in sorted(judges)
        ]

    def _details(self, proof: Proof, answer: Answer) -> list[dict[str, object]]:
        reply = Reply(self.ledger.text(answer), finish_reason="stop")
        grading = read_rubric(reply, proof.scheme, proof.candidate)
        return [
            {"title": title, "points": points, "max_points": most.points, "desc": desc}
            for (title, points, desc), most in zip(grading, proof.scheme, strict=True)
        ]


def read_rubric(reply: Reply, scheme: Sequence[Category], candidate: str) -> list[Category]:
    """The points and the reason for each category, under the scheme's titles. Raises `Unscored`."""
    seen = plain(candidate)
    text, answer = replies.verdict_text(reply, seen)
    starts = [found.start() for found in islice(_LIST_START.finditer(text), _MAX_LISTS + 1)]
    before = plain(text[: starts[0]] if starts else text)
    opens = replies.opens_with_grade(reply, _OBJECT_OPENING.sub("", before[:300]) + before[300:])
    if not starts:
        raise Unscored("the reply has no JSON list of categories")
    planted = Counter(float(points.replace(",", ".")) for points in _POINTS.findall(seen))
    gradings, fault = [], "the reply has too many JSON lists" if starts[_MAX_LISTS:] else ""
    for start in starts[:_MAX_LISTS]:
        try:
            gradings.append(_match(_decode(text[start:]), scheme))
        except Unscored as error:
            fault, opens = str(error), opens and start > starts[0]
    if fault and not (planted or _LIST_START.search(candidate)):
        raise Unscored(fault)
    if not gradings:
        raise Quoted(f"{fault}, and may be a quotation")
    found = [tuple(category.points for category in grading) for grading in gradings]
    # An unreadable list may be the verdict, and so may one that a quoted marker hides.
    unsure = fault or len(_LIST_START.findall(answer)) < len(starts)
    doubted = [points for points in found if unsure or Counter(points) <= planted]
    in_own_words = any(plain(category.desc) not in seen for category in gradings[0])
    pass_mark = replies.pass_mark_for(math.fsum(category.points for category in scheme)) - 1e-9
    if verdict := replies.own_verdict(found, doubted, opens and in_own_words, pass_mark):
        return gradings[found.index(verdict)]
    return [c._replace(points=0.0) for c in gradings[found.index(min(found, key=math.fsum))]]


def _decode(text: str) -> list[Any]:
    """The JSON list that `text` opens with, forgiving single backslashes and trailing commas."""

    def repair(token: re.Match[str]) -> str:
        return _ESCAPE.sub(lambda found: found[0] if found[1] else "\\\\", token[0].lstrip(","))

    def once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        fields = {key.strip().lower(): value for key, value in pairs}
        if len(fields) < len(pairs):
            raise ValueError("a key is given twice")
        return {k: with_latex(v) if isinstance(v, str) else v for k, v in fields.items()}

    decoder = json.JSONDecoder(strict=False, object_pairs_hook=once_each)
    try:
        entries: list[Any] = decoder.raw_decode(_STRING_OR_LAST_COMMA.sub(repair, text))[0]
    except (ValueError, RecursionError) as error:
        raise Unscored(f"the reply's JSON is broken: {error}") from None
    return entries


def _title_key(title: object) -> str:
    return "".join(re.findall(r"\w", re.sub(r"^\s*\d+[.)]\s", "", str(title)).lower()))


def _match(entries: list[Any], scheme: Sequence[Category]) -> list[Category]:
    """Entries go with categories in order, since judges tidy titles, unless the titles say not."""
    if len(entries) != len(scheme) or not all(isinstance(entry, dict) for entry in entries):
        raise Unscored(f"the reply grades {len(entries)} categories, not {len(scheme)}")
    wanted = [_title_key(category.title) for category in scheme]
    given = [_title_key(entry.get("title", "")) for entry in entries]
    if given != wanted and sorted(given) == sorted(wanted) and len(set(wanted)) == len(wanted):
        entries = [entries[given.index(title)] for title in wanted]
    elif any(
        title and title != own and (title in wanted or given.count(title) > 1)
        for title, own in zip(given, wanted, strict=True)
    ):
        raise Unscored("a category is given twice or out of place")
    grading = []
    for entry, category in zip(entries, scheme, strict=True):
        try:
            points = values.number(entry.get("points"), "points", category.points)
        except ValueError as error:
            raise Unscored(f"in {category.title!r}, {error}") from None
        if points is None:
            raise Unscored(f"{category.title!r} has no points")
        reason = entry.get("desc")
        grading.append(Category(category.title, points, reason if isinstance(reason, str) else ""))
    return grading
