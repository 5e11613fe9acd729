"""Drives one command's run: plan it, make live calls or use batch files, and write the results."""

import argparse
import sys
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, Generic, NamedTuple

from judge_lib import cli
from judge_lib.cli import options, plan
from judge_lib.errors import InputError
from judge_lib.render.table import format_value
from judge_lib.run import clock
from judge_lib.run.budget import DEFAULT_BUDGET, Budget, NeedsPrice, OverBudget
from judge_lib.run.folder import RunFolder, Setup
from judge_lib.run.ledger import Ledger
from judge_lib.run.runner import Runner, Stopped
from judge_lib.tasks import batch
from judge_lib.tasks.critique import CritiqueTask
from judge_lib.tasks.rubric import RubricTask
from judge_lib.tasks.score import ScoreTask
from judge_lib.tasks.solve import SolveTask
from judge_lib.tasks.task import AnyItem, Task
from judge_lib.text import counted, printable

TASKS: dict[str, type[Task[Any]]] = {
    "call": ScoreTask,
    "solve": SolveTask,
    "rubric": RubricTask,
    "critique": CritiqueTask,
}
_PROGRESS_WIDTH = 79
_QUICK_TO_WRITE = 5000  # calls and items; more would keep Ctrl-C waiting


class Ending(NamedTuple):
    """A command's own parts of the closing lines. Each may be empty."""

    totals: str = ""  # such as "25 proofs: 18 pass, 7 fail"
    files: str = ""  # the names of the files that matter most
    next_command: str = ""


def rebuild_files(path: Path) -> None:
    """Write a folder's files from its journal alone."""
    folder = RunFolder(path)
    with closing(folder.journal):
        folder.load({})
        if folder.setup and folder.setup.task in TASKS:
            task = TASKS[folder.setup.task](folder.resumed_setup(folder.setup), folder.ledger)
            task.publish(folder, map(task.item_type.from_record, folder.stored_items()))


class RunDriver(Generic[AnyItem]):
    """One command's work on a run folder.

    `given` is the whole input. The command works on `sample` of it, or on all, as far as `--limit`
    and `--shard` say. `about` goes into the folder's name, if `--out` gives none. `make_task`
    replaces the task's usual constructor.
    """

    def __init__(
        self,
        args: argparse.Namespace,
        setup: Setup,
        given: Sequence[AnyItem],
        about: Sequence[str | None],
        sample: Sequence[AnyItem] | None = None,
        make_task: Callable[..., Task[Any]] | None = None,
    ) -> None:
        self._args = args
        self._setup = replace(setup, label=args.label, shard=args.shard)
        self._make_task = make_task or TASKS[setup.task]
        self._given = {item.id: item for item in given}
        self.items = options.select(args, sample or given)
        self.folder = RunFolder(options.run_folder(args, setup, given, about))

    def run(self, summarise: Callable[[Any, Path], Ending | None]) -> int:
        """Do the work, and return the exit status.

        `summarise(task, folder)` prints the results, before the closing lines.
        """
        with closing(self.folder.journal):
            self._load()
            if self._args.dry_run:
                return self._dry_run()
            work = self._use_batch_files if options.uses_batch_files(self._args) else self._call
            return work(partial(summarise, self._task, self.folder.path))

    def _load(self) -> None:
        folder, args = self.folder, self._args
        if folder.journal.path.exists() and not args.dry_run:
            folder.journal.open()
        folder.load(self._given)
        folder.check_compatible(self._setup, TASKS[self._setup.task].outputs)
        setup, ledger = folder.resumed_setup(self._setup), folder.ledger
        self._task = self._make_task(setup, ledger, in_rounds=options.uses_batch_files(args))
        self._budget = Budget(DEFAULT_BUDGET if args.budget is None else args.budget, ledger)
        self._dropped = [name for name in folder.offsets if name not in self._given]

    def _begin(self) -> None:
        """Journal the setup and the items. A command that is rejected earlier leaves no folder."""
        folder = self.folder
        if not folder.journal.is_open:
            folder.journal.open()
            if folder.journal.size:
                raise InputError(f"another command has just used {folder.path}; run this again")
        folder.begin(self._task.setup, self._dropped)
        for line in plan.describe_folder(folder, self._dropped):
            cli.note(line)
        for item in self.items:
            if item.id not in folder.unchanged:
                folder.add(item)

    def _publish(self) -> None:
        """Write the files, with earlier answers too, even if this command chose fewer items."""
        folder, task = self.folder, self._task
        chosen = {item.id for item in self.items}
        members = [*task.setup.members, *folder.earlier_members(task.setup)]

        def was_answered(item: AnyItem) -> bool:
            return item.id in folder.offsets and (
                task.is_done(item) or bool(task.answers(item, members))
            )

        given = self._given.values()
        task.publish(folder, [item for item in given if item.id in chosen or was_answered(item)])

    def _work_left(self) -> tuple[list[AnyItem], plan.CostForecast]:
        """The unfinished items, and their cost. Those that have failed before come last."""
        untried: list[AnyItem] = []
        failed: list[AnyItem] = []

        def possible_calls(item: AnyItem) -> Sequence[Any]:
            if calls := self._task.forecast(item):
                (failed if self.folder.ledger.answer(calls[0][0]) else untried).append(item)
            return calls

        calls = chain.from_iterable(map(possible_calls, self.items))
        expected = plan.forecast_cost(calls, self.folder.ledger)
        return untried + failed, expected

    def _dry_run(self) -> int:
        task = self._task
        left, expected = self._work_left()
        if left:
            question = task.needed_questions(left[0])[0]
            cli.say(f"The prompt for {printable(left[0].id)}:\n\n{question.prompt().rstrip()}\n")
        lines = [
            *plan.describe_requests(task, options.uses_batch_files(self._args)),
            *plan.describe_folder(self.folder, self._dropped),
            f"The results would go to {self.folder.path}",
            *plan.describe_plan(task, len(self.items), expected, self._budget),
        ]
        try:
            plan.check_budget(task, expected, self._budget)
        except InputError as error:
            lines.append(f"It would not start: {error}.")
        cli.say("\n".join(map(printable, lines)))
        return cli.DONE

    def _call(self, summarise: Callable[[], Ending | None]) -> int:
        task, ledger = self._task, self.folder.ledger
        left, expected = self._work_left()
        plan.check_budget(task, expected, self._budget)
        for line in plan.describe_plan(task, len(self.items), expected, self._budget):
            cli.note(line)
        runner = Runner(task.setup, ledger, self._budget, self._args.workers)
        self._begin()
        stop = None
        try:
            self._work(runner, left)
        except KeyboardInterrupt as interruption:
            return self._end_interrupted(runner, is_urgent=isinstance(interruption, cli.Terminated))
        except (Stopped, OverBudget) as cause:
            cli.note(f"Stopped: {cause}.")
            stop = cause
        self._publish()
        status = self._conclude(summarise(), str(stop or ""))
        return cli.BAD_INPUT if status and isinstance(stop, NeedsPrice) else status

    def _work(self, runner: Runner, items: Sequence[AnyItem]) -> None:
        """Wait for the runner, and show its progress on a terminal. Raises what stopped it."""
        started = time.monotonic()
        work = runner.submit({item.id: partial(self._task.next_calls, item) for item in items})

        def show_progress() -> None:
            seconds = time.monotonic() - started
            line = _progress_line(runner, len(items), self.folder.ledger.billed, seconds)
            print(f"\r{line:<{_PROGRESS_WIDTH}}", end="", file=sys.stderr, flush=True)

        if items and sys.stderr.isatty():
            try:
                clock.wait(work, show_progress)
            finally:
                print(file=sys.stderr)
        clock.wait(work)
        work.result()

    def _end_interrupted(self, runner: Runner, is_urgent: bool) -> int:
        """Start no new call, and wait for those in flight until a second Ctrl-C."""
        with suppress(KeyboardInterrupt):
            if is_urgent:
                runner.stop(Stopped("terminated"))
            else:
                runner.drain(Stopped("interrupted"))
        if self.folder.ledger.calls + len(self.items) <= _QUICK_TO_WRITE:
            self._publish()
        where = self.folder.path
        cli.note(f"Interrupted. The answers so far are in {where}; the same command resumes.")
        return cli.INTERRUPTED

    def _use_batch_files(self, summarise: Callable[[], Ending | None]) -> int:
        args, task, ledger = self._args, self._task, self.folder.ledger
        for file in args.import_batch or ():
            next(batch.read_results(file), None)  # This rejects a wrong file before any change.
        self._begin()
        if args.import_batch:
            tally = batch.import_results(
                args.import_batch,
                lambda: chain.from_iterable(map(task.questions, self._given.values())),
                ledger,
            )
            cli.note(_describe_import(tally))
        self._publish()
        wanted = [question for item in self.items for question in task.needed_questions(item)]
        if args.export_batch:
            run = f"{self.folder.path.resolve()} {args.shard}"
            files = batch.export_requests(wanted, args.export_batch, run)
            for file, requests in files.items():
                cli.say(f"{printable(str(file))}: {counted(requests, 'request')}")
        if not wanted:
            return self._conclude(summarise(), stop="")
        self._note_failures("")
        cost = plan.forecast_cost(((question, 1.0) for question in wanted), ledger).describe_cost()
        this_round = f"{counted(len(wanted), 'request')}; {cost} (before any batch discount)"
        if not args.export_batch:
            cli.say(f"The next round has {this_round}.")
            cli.say("Write them with --export-batch DIR, or leave both options out for live calls.")
            return cli.INCOMPLETE
        cli.say(f"This round has {this_round}.")
        cli.say(
            "Run them with a batch service or `vllm run-batch`. Then give this command again, with "
            "--import-batch and the result and error files."
        )
        return cli.DONE

    def _conclude(self, ending: Ending | None, stop: str) -> int:
        """Print the closing lines, and return the exit status."""
        ending = ending or Ending()
        ledger, limit = self.folder.ledger, self._budget.limit
        cli.say("; ".join(filter(None, (ending.totals, _describe_spending(ledger)))) + ".")
        where = f"Results are in {printable(str(self.folder.path))}"
        cli.say(f"{where}: {ending.files}." if ending.files else where)
        if ledger.billed > limit + 1e-9:
            cli.note(f"The cost is over the budget of ${limit:g}.")
        failed, unfinished = self._note_failures(stop)
        if not failed and not unfinished:
            if ending.next_command:
                cli.say(f"Next: {ending.next_command}")
            return cli.DONE
        cli.note(
            f"Incomplete: {len(self.items) - failed - unfinished:,} done, {failed:,} failed, "
            f"{unfinished:,} not finished. The same command resumes what is missing."
        )
        return cli.INCOMPLETE

    def _note_failures(self, stop: str) -> tuple[int, int]:
        """Print the commonest errors. Return how many items failed, and how many await a call."""
        task, ledger = self._task, self.folder.ledger
        errors: Counter[str] = Counter()
        failed = unfinished = 0
        for item in self.items:
            if not task.is_done(item):
                answers = filter(None, map(ledger.answer, task.questions(item)))
                own = {answer.failure.message for answer in answers if answer.failure}
                errors.update(own)
                failed += bool(own)
                unfinished += not own
        for error, times in errors.most_common(3):
            if error not in stop:
                cli.note(f"{times:,} failed: {error}")
        return failed, unfinished


def _progress_line(runner: Runner, items: int, billed: float, seconds: float) -> str:
    """The items done and the cost so far; then why the run is slow, or else the time left."""
    done = runner.items_finished
    spent = format_value(billed, "usd")
    line = f"{done:,}/{items:,} done, {spent} spent, {runner.in_flight} in flight"
    if cause := runner.slowed_by:
        return f"{line}, slowed by {cause}"
    if done:
        seconds_left = seconds * (items - done) / done
        return f"{line}, {timedelta(seconds=round(seconds_left))} left"
    return line


def _describe_spending(ledger: Ledger) -> str:
    calls = counted(ledger.calls, "call")
    if ledger.health_checks:
        calls += f" ({counted(ledger.health_checks, 'health check')})"
    cost = f"cost {format_value(ledger.billed, 'usd')}"
    if not ledger.unknown_costs:
        return f"{calls}, {cost}"
    if not ledger.billed:
        return f"{calls}, cost unknown"
    return f"{calls}, {cost} plus {counted(ledger.unknown_costs, 'call')} of unknown cost"


def _describe_import(tally: Counter[str]) -> str:
    skipped = {
        batch.REPEATED: "already in the folder",
        batch.UNKNOWN: "of another run, other settings or an edited proof",
        batch.BROKEN: "truncated",
    }
    taken = (
        f"{counted(tally[batch.ANSWERED], 'answer')} and {counted(tally[batch.FAILED], 'failure')}"
    )
    others = ", ".join(f"{tally[kind]:,} {why}" for kind, why in skipped.items() if tally[kind])
    return f"Imported {taken}." + (f" Lines skipped: {others}." if others else "")
