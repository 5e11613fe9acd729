"""Detects scores that may be fractions or verdicts, and not points out of 7."""

from collections.abc import Iterator

from judge_lib.errors import InputError
from judge_lib.reports.study.systems import LABELLED_BY, Study

_HUMANS = "the humans"
_TOO_MANY_TO_BE_POINTS = 6  # So many scores of only 0 and 1 are more likely verdicts.


def _scores_up_to_one(study: Study) -> dict[str, set[float]]:
    """Return the distinct scores of each judge, or of the humans, whose highest is in (0, 1]."""
    scores_of = {_HUMANS: study.points}
    for system in study.systems:
        if system.folders[0].is_file():  # A folder records its scale; a sheet does not.
            scores_of[system.name] = system.scores
    ambiguous = {}
    for name, scores in scores_of.items():
        highest = max(filter(None, scores), default=0)
        if 0 < highest <= 1:
            ambiguous[name] = {score for score in scores if score is not None}
    return ambiguous


def check_scales(study: Study, source: str) -> None:
    """Raise InputError if scores look like fractions of 1, or a sheet's look like verdicts."""
    ambiguous = _scores_up_to_one(study)
    fractional = [name for name, scores in ambiguous.items() if scores - {0, 1}]
    if fractional:
        raise InputError(
            f"{source}: every score of {', '.join(fractional)} is from 0 to 1, but scores are "
            "read as out of 7. Multiply them by 7; or, if they are out of 7 already, give "
            "--pass-mark 6"
        )
    in_sheet = any(system.folders[0].is_file() for system in study.systems)
    if not in_sheet or len(study.ids) < _TOO_MANY_TO_BE_POINTS:
        return
    all_judges = all(system.name in ambiguous for system in study.systems)
    if all_judges or _HUMANS in ambiguous:
        fix = "give --pass-mark 1" if all_judges else "name their column human_verdict"
        raise InputError(
            f"{source}: every score of {', '.join(ambiguous)} is 0 or 1, which may be verdicts or "
            f"points. For verdicts {fix}; for points out of 7 give --pass-mark 6"
        )


def scale_notes(study: Study) -> Iterator[str]:
    """Yield warnings if scores may be verdicts, or if "human" grades are a model's."""
    ambiguous = _scores_up_to_one(study)
    if ambiguous and study.pass_mark > 1:
        yield (
            f"No score of {', '.join(ambiguous)} is above 1, and they were read as points out of "
            "7. If they are verdicts, see --pass-mark 1, or the column human_verdict."
        )
    by_a_model = study.label(LABELLED_BY).count("model")
    if by_a_model == len(study.ids):
        yield 'These proofs are model-labelled, so the "human" grades here are a model\'s.'
    elif by_a_model:
        yield (
            f'For {by_a_model:,} of the {len(study.ids):,} proofs the "human" grade is a model\'s '
            "label, and the figures count it as a person's."
        )
