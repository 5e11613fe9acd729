"""Phrases that several tables and sentences share, so that each thing is said in one way."""

import math
from collections.abc import Sequence

from judge_lib.reports.study.systems import Study
from judge_lib.scores import out_of_seven
from judge_lib.text import counted

MAX_NAMED = 4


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


def proofs_and_problems(proofs: int, problems: int | None) -> str:
    """Say what a rate covers. The number of problems is 0 or None where they have no ids.

    >>> proofs_and_problems(200, 30), proofs_and_problems(1, None)
    ('200 proofs of 30 problems', '1 proof')
    """
    if not problems:
        return counted(proofs, "proof")
    return f"{counted(proofs, 'proof')} of {counted(problems, 'problem')}"


def pass_note(study: Study) -> str:
    """Say where a pass begins, on the scale that the proofs are graded on."""
    scales = set(study.max_points)
    if scales <= {7}:
        return f"A pass is {study.pass_mark:g} or more out of 7."
    share = f"A pass is {study.pass_mark:g}/7 of a proof's top score"
    top = max(scales)
    lowest = math.floor(top * study.pass_mark / 7)
    if out_of_seven(lowest, top) < study.pass_mark:
        lowest += 1
    if len(scales) > 1 or lowest > top:
        return f"{share}."
    return f"{share}: in whole points, {lowest} or more out of {top:g}."


def interval_note(study: Study) -> str:
    """Return the one statement on whether a study's intervals allow for problems."""
    problems = set(study.problems)
    if len(problems) > 1:
        return "Intervals are at 95% and allow for errors that cluster by problem."
    cause = "There are no problem ids" if None in problems else "There is one problem"
    return f"Intervals are at 95%. {cause}, so they take the proofs to be independent."
