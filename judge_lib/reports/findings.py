"""Kept only until `summary` is removed."""

from collections.abc import Iterator

from judge_lib.reports.judges import findings
from judge_lib.reports.study.systems import Study


def partial_grading_notes(study: Study, drawn: int) -> Iterator[str]:
    """Call the function of that name in `judges.findings`."""
    return findings.partial_grading_notes(study, drawn)
