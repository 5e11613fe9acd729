"""The task of `solve`: ask each model for proofs of each problem, with prompts/solve.md."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from judge_lib.client.model import Model
from judge_lib.client.reply import Reply
from judge_lib.data.problems import Problem
from judge_lib.data.thinking import proof_without_thinking
from judge_lib.files import MAX_TEXT
from judge_lib.parse import answer_text
from judge_lib.run.folder import Setup
from judge_lib.run.prompts import bundled_template
from judge_lib.run.question import panel_members
from judge_lib.tasks.task import Answers, Task, write_json_lines

PROOFS = "proofs.jsonl"


def solve_setup(solvers: Sequence[Model], samples: int) -> Setup:
    members = panel_members(solvers, bundled_template("solve"), samples)
    return Setup("solve", [replace(member, limit_matters=True) for member in members])


class SolveTask(Task[Problem]):
    outputs = (PROOFS,)
    item_type = Problem
    written: Counter[tuple[str, bool]]  # proofs by solver, and by whether they were truncated

    def read(self, reply: Reply, item: Problem) -> None:
        # Running out of tokens is the solver's own result: another try would flatter it.
        if not reply.hit_token_limit:
            answer_text(reply)

    def write(self, folder: Path, answered: Iterable[tuple[Problem, Answers]]) -> None:
        self.written = Counter()
        write_json_lines(folder / PROOFS, self._proofs(answered))

    def _proofs(self, answered: Iterable[tuple[Problem, Answers]]) -> Iterator[dict[str, object]]:
        for problem, answers in answered:
            for member, answer in answers.items():
                if not answer.usable:
                    continue
                proof = proof_without_thinking(self.ledger.text(answer))
                solver, truncated = member.model.title, answer.truncated or len(proof) > MAX_TEXT
                self.written[solver, truncated] += 1
                yield {
                    "id": f"{problem.id}/{solver}/{member.run}",
                    "problem_id": problem.id,
                    "solver": solver,
                    "cut_off": truncated,
                    "problem": problem.problem,
                    "reference": problem.reference,
                    "guidelines": problem.guidelines,
                    "candidate": proof[:MAX_TEXT],
                }
