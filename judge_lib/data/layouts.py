"""Which column of a proofs file holds what, in our layout and in those of public benchmarks."""

from collections.abc import Collection
from functools import lru_cache

# Our name first; it wins over the others.
_NAMES = {
    "id": ("id", "grading_id"),
    "problem": ("problem", "problem_statement", "question"),
    "reference": ("reference", "reference_solution", "ground_truth_solution", "ground_truth"),
    "candidate": ("candidate", "response", "model_solution", "candidate_solution", "proof"),
    "problem_id": ("problem_id", "problem_idx"),
    "human_score": ("human_score", "points", "expert_rating"),
    "human_verdict": ("human_verdict",),
    "max_points": ("max_points", "max_points_judge_1"),
    "guidelines": ("guidelines", "grading_guidelines", "marking_scheme"),
    "solver": ("solver", "generator", "model_name", "model_id"),
    "expert_critique": ("expert_critique",),
    "attempt": ("response_number", "idx_answer"),
    "grader_1": ("points_judge_1",),
    "grader_2": ("points_judge_2",),
}
KNOWN_COLUMNS = (
    *(names[0] for names in _NAMES.values()),
    *(name for names in _NAMES.values() for name in names[1:]),
    *("solution", "answer", "score", "problem_source", "sample"),
)
# All that it takes to find the texts of a prompt.
TEXT_COLUMNS = {
    *(
        name
        for field in ("problem", "reference", "candidate", "guidelines")
        for name in _NAMES[field]
    ),
    *("solution", "answer", "problem_idx"),
}


@lru_cache(maxsize=64)
def layout_of(columns: tuple[str, ...]) -> dict[str, str]:
    """The column for each field that the row has. Raises ValueError where it could be either."""
    layout = {}
    for field, names in _NAMES.items():
        present = [name for name in names if name in columns]
        if len(present) > 1 and present[0] != field:
            raise ValueError(
                f"both {' and '.join(present)} could be the {field}; rename one {field}"
            )
        if present:
            layout[field] = present[0]
    if "answer" in columns and "candidate" not in layout and _is_matharena(columns):
        layout["candidate"] = "answer"
    if "solution" in columns:
        # It is the reference in IMO-GradingBench, and the candidate in the Open Proof Corpus.
        vacant = [field for field in ("reference", "candidate") if field not in layout]
        if len(vacant) == 2:
            raise ValueError(
                "the column 'solution' could be the reference or the proof to grade; "
                "rename it reference or candidate"
            )
        layout |= dict.fromkeys(vacant, "solution")
    if "score" in columns and not {"human_score", "human_verdict"} & layout.keys():
        if layout.get("candidate") != "solution" or "ground_truth_solution" not in columns:
            raise ValueError(
                "the column 'score' could hold points or verdicts; rename it human_score (points "
                "out of 7), human_verdict (1 or 0), or anything else if no person gave it"
            )
        layout["verdicts"] = "score"
    return layout


def _is_matharena(columns: Collection[str]) -> bool:
    return "problem_idx" in columns or "idx_answer" in columns
