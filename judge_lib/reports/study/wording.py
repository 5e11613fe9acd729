"""Phrases that several tables and sentences share, so that each thing is said in one way."""

import math
from collections.abc import Iterable, Iterator, Sequence

from judge_lib.reports.study.systems import LABELLED_BY, Study, System
from judge_lib.scores import out_of_seven
from judge_lib.text import counted

MAX_NAMED = 4
HUMAN_GRADES = "human grades"
LENGTH_NOTE = "Mean length is in characters."
UNDECIDED_NOTE = "Undecided proofs count as failed, but the CI covers their passing."
LEAD_NOT_TESTED = "The lead is not tested for significance."


def name_list(names: Sequence[str], conjunction: str = "and") -> str:
    """Join names as a sentence does, and count those past the first few.

    >>> name_list(["a"]), name_list(["a", "b", "c"]), name_list(list("abcdef"))
    ('a', 'a, b and c', 'a, b, c and 3 more')
    """
    if len(names) > MAX_NAMED:
        kept = names[: MAX_NAMED - 1]
        names = [*kept, f"{len(names) - len(kept)} more"]
    *others, last = names
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def names_and_verb(names: Sequence[str]) -> str:
    """Return the names as the subject of a sentence, with "is" or "are".

    >>> names_and_verb(["a"]), names_and_verb(["a", "b"])
    ('a is', 'a and b are')
    """
    return f"{name_list(names)} {'is' if len(names) == 1 else 'are'}"


def proofs_and_problems(proofs: int, problems: int | None) -> str:
    """Return what a rate covers. `problems` is 0 or None if there are no problem ids.

    >>> proofs_and_problems(200, 30), proofs_and_problems(1, None)
    ('200 proofs of 30 problems', '1 proof')
    """
    if not problems:
        return counted(proofs, "proof")
    return f"{counted(proofs, 'proof')} of {counted(problems, 'problem')}"


def subtitle(study: Study, *more_counts: str) -> str:
    """Return the line under a report's title: the proofs, the problems and the pass mark."""
    counts = [counted(len(study.ids), "proof")]
    if problems := study.count_problems(study.ids):
        counts.append(counted(problems, "problem"))
    return f"{', '.join([*counts, *more_counts])}. {pass_note(study)}"


def judged_subtitle(study: Study, judges: Sequence[str], units: str) -> str:
    """Return a subtitle that counts the human grades, and names the judge if there is only one."""
    graded = len(study.graded_rows)
    grades = "all human-graded" if graded == len(study.ids) else f"{graded:,} human-graded"
    judged_by = f" Judge: {judges[0]}." if len(set(judges)) == 1 else ""
    return f"{subtitle(study, grades if graded else 'no human grades')}{judged_by} {units}"


def pass_note(study: Study) -> str:
    """Return the lowest passing score, in whole points if the proofs share a scale."""
    scales = set(study.max_points)
    if scales <= {7}:
        return f"Pass = {study.pass_mark:g}+ of 7."
    top = max(scales)
    lowest = math.floor(top * study.pass_mark / 7)
    if out_of_seven(lowest, top) < study.pass_mark:
        lowest += 1
    if len(scales) > 1 or lowest > top:
        return f"Pass = {study.pass_mark:g}/7 of a proof's maximum."
    return f"Pass = {lowest}+ of {top:g}."


def interval_note(study: Study) -> str:
    """Return the sentence that says whether a study's intervals are clustered by problem."""
    problems = set(study.problems)
    if len(problems) > 1:
        return "95% CIs are clustered by problem."
    cause = "there are no problem ids" if None in problems else "there is only one problem"
    return f"95% CIs treat proofs as independent, since {cause}."


def grades_name(study: Study) -> str:
    """Return what to call the grades that judges are measured against."""
    proofs = zip(study.human, study.label(LABELLED_BY), strict=True)
    sources = {source for passed, source in proofs if passed is not None}
    if "model" not in sources:
        return HUMAN_GRADES
    return "model-labelled grades" if len(sources) == 1 else "partly model-labelled grades"


def simulated_panel_notes(systems: Iterable[System]) -> Iterator[str]:
    """Yield a note with the rule and the members of each panel that was never run, if any."""
    panels_of: dict[str, list[str]] = {}
    for system in systems:
        if system.is_simulated:
            members = name_list([member.base_name for member in system.members])
            rule = f"{system.needed}/{len(system.members)}"
            panels_of.setdefault(members, []).append(f"{system.name} ({rule})")
    if panels_of:
        parts = [f"{name_list(panels)} from {members}" for members, panels in panels_of.items()]
        yield f"Simulated panels (passes needed): {'; '.join(parts)}."


def runs_note(systems: Iterable[System], figures: str = "Rates") -> str:
    """Return the sentence that says how repeats are counted, or "" if there are none."""
    repeated = [system for system in systems if system.repeats]
    if not repeated:
        return ""
    are_whole = all(run.given == system.given for system in repeated for run in system.repeats)
    incomplete = "" if are_whole else " (some incomplete)"
    return f"{figures} are means over runs{incomplete}."
