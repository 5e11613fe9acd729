"""Scores that may not be on the scale that they seem to be on."""

from collections.abc import Iterator

from judge_lib.errors import InputError
from judge_lib.reports.study.systems import LABELLED_BY, Study

_HUMANS = "the humans"
_TOO_MANY_TO_BE_POINTS = 6  # So many scores of only 0 and 1 are more likely verdicts.


def _scores_up_to_one(study: Study) -> dict[str, set[float]]:
    """Return the distinct scores of each grader who gave more than 0, but never more than 1."""
    graders = {_HUMANS: study.points}
    for system in study.systems:
        if system.folders[0].is_file():  # Only a sheet's scores come without their scale.
            graders[system.name] = system.scores
    doubtful = {}
    for name, scores in graders.items():
        highest = max(filter(None, scores), default=0)
        if 0 < highest <= 1:
            doubtful[name] = {score for score in scores if score is not None}
    return doubtful


def check_scales(study: Study, source: str) -> None:
    """Refuse scores that look like shares of 1, and a sheet of scores that look like verdicts."""
    doubtful = _scores_up_to_one(study)
    shares = [name for name, scores in doubtful.items() if scores - {0, 1}]
    if shares:
        raise InputError(
            f"{source}: every score of {', '.join(shares)} is from 0 to 1, but scores are read as "
            "out of 7. Multiply them by 7; or, if they are out of 7 already, give --pass-mark 6"
        )
    in_sheet = any(system.folders[0].is_file() for system in study.systems)
    if not in_sheet or len(study.ids) < _TOO_MANY_TO_BE_POINTS:
        return
    all_judges = all(system.name in doubtful for system in study.systems)
    if all_judges or _HUMANS in doubtful:
        cure = "give --pass-mark 1" if all_judges else "name their column human_verdict"
        raise InputError(
            f"{source}: every score of {', '.join(doubtful)} is 0 or 1, which may be verdicts or "
            f"points. For verdicts {cure}; for points out of 7 give --pass-mark 6"
        )


def scale_notes(study: Study) -> Iterator[str]:
    """Say where the scores, or the "human" grades, may not be what they seem."""
    doubtful = _scores_up_to_one(study)
    if doubtful and study.pass_mark > 1:
        yield (
            f"No score of {', '.join(doubtful)} is above 1, and they were read as points out of 7. "
            "If they are verdicts, see --pass-mark 1, or the column human_verdict."
        )
    by_a_model = study.label(LABELLED_BY).count("model")
    if by_a_model == len(study.ids):
        yield 'These proofs are model-labelled, so the "human" grades here are a model\'s.'
    elif by_a_model:
        yield (
            f'For {by_a_model:,} of the {len(study.ids):,} proofs the "human" grade is a model\'s '
            "label, and the figures count it as a person's."
        )
