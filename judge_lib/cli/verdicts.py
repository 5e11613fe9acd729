"""The text that ends a run of `call`: each verdict, the totals, and the next command."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from judge_lib.data.proofs import Proof
from judge_lib.render.table import paragraph
from judge_lib.run.prompts import DEFAULT_MAX_SCORE
from judge_lib.tasks.score import Result, ScoreTask
from judge_lib.tasks.task import Vote, human_passes
from judge_lib.text import counted, printable

_INDENT = "    "


def verdict_lines(results: Sequence[Result], remarks: Mapping[str, str] | None = None) -> str:
    """Each result's id, verdict and scores, and unless it passed, why not. `remarks` are by id."""
    width = max((len(printable(result.id)) for result in results), default=0)
    lines = []
    for result in results:
        scores = ", ".join(_vote_text(vote, result.max_points) for vote in result.votes)
        remark = remarks.get(result.id, "") if remarks else ""
        line = f"{printable(result.id):<{width}}  {result.decision:<9}  {scores}  {remark}"
        lines.append(line.rstrip())
        for why in (result.first_gap or result.reason).splitlines():
            if why.strip():
                lines.append(paragraph(_INDENT + why, _INDENT))
    return "\n".join(lines)


def _vote_text(vote: Vote, max_score: int) -> str:
    judge = printable(vote.judge)
    if vote.score is None:
        return f"{judge} gave none"
    scale = "" if max_score == DEFAULT_MAX_SCORE else f"/{max_score}"
    return f"{judge} {vote.score:g}{scale}"


def totals(task: ScoreTask, proofs: Sequence[Proof]) -> str:
    """How many proofs got each decision, and how many decisions agree with the given grades."""
    decisions = Counter[str]()
    agreements: dict[str, list[bool]] = defaultdict(list)  # by who gave the grade
    for proof in proofs:
        decision = task.decision_of(proof)
        decisions[decision] += 1
        human = human_passes(proof)
        if human is not None and decision != "undecided":
            is_model_labelled = proof.labels.get("labelled_by") == "model"
            labeller = "the model-labelled grades" if is_model_labelled else "the humans"
            agreements[labeller].append(human == (decision == "pass"))
    text = (
        f"{counted(len(proofs), 'proof')}: {decisions['pass']:,} pass, {decisions['fail']:,} fail"
    )
    if decisions["undecided"]:
        text += f", {decisions['undecided']:,} undecided"
    for labeller, agreed in agreements.items():
        text += f"; {sum(agreed):,} of {len(agreed):,} agree with {labeller}"
    return text


def report_command(folder: Path, *options: str) -> str:
    """The command that reports on a run folder, quoted for a shell."""
    return shlex.join(["python", "-m", "judge_lib.report", folder.as_posix(), *options])
