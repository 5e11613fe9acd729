"""The task of `solve`: ask each model for proofs of each problem."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from judge_lib.client.chat import Reply
from judge_lib.client.judge import Judge
from judge_lib.data.proofs import Proof
from judge_lib.data.results import write_json_lines
from judge_lib.files import MAX_TEXT
from judge_lib.grading.prompts import bundled_template
from judge_lib.grading.questions import Question, seats_for
from judge_lib.grading.replies import answer_of
from judge_lib.grading.task import Contents, Task, vote_of

WHOLE, CUT_OFF = 1.0, 0.0  # what the journal keeps in place of a score


class SolveTask(Task):
    name = "solve"
    outputs = ("proofs.jsonl",)
    grades_proofs = False

    def __init__(self, solvers: Sequence[Judge], samples: int) -> None:
        seats = seats_for(solvers, bundled_template("solve"), samples)
        super().__init__([replace(seat, limit_matters=True) for seat in seats])

    def read(self, reply: Reply, proof: Proof, question: Question) -> float:
        # Running out of tokens is the solver's own result: another try would flatter it.
        if reply.finish_reason != "length":
            answer_of(reply)
        return CUT_OFF if reply.cut_off or len(reply.text) > MAX_TEXT else WHOLE

    def proofs(self, contents: Contents) -> Iterator[dict[str, object]]:
        for problem in contents.proofs:
            for seat, outcome in self.outcomes(problem, contents.seats, contents.ledger):
                if outcome.score is not None:
                    yield {
                        "id": f"{problem.id}/{seat.judge.title}/{seat.run}",
                        "problem_id": problem.id,
                        "solver": seat.judge.title,
                        "cut_off": outcome.score == CUT_OFF,
                        "problem": problem.problem,
                        "reference": problem.reference,
                        "guidelines": problem.guidelines,
                        "candidate": vote_of(seat, outcome, contents.ledger).reasons[:MAX_TEXT],
                    }

    def write(self, contents: Contents) -> None:
        write_json_lines(contents.path / "proofs.jsonl", self.proofs(contents))
