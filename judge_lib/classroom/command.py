"""Runs `call --problem` and `call --problems`, and prints the class's results."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from judge_lib import cli
from judge_lib.classroom.assignment import Assignment, with_stored_ids
from judge_lib.classroom.class_files import unexpanded
from judge_lib.classroom.feedback import FEEDBACK, OUTDATED, outdated_feedback
from judge_lib.classroom.gradebook import Gradebook
from judge_lib.classroom.gradebook_file import GRADEBOOK, STUDENT, TOTAL, score_text
from judge_lib.classroom.problem_sets import read_problem_set, read_single_problem
from judge_lib.classroom.submissions import read_submissions
from judge_lib.classroom.task import ClassTask
from judge_lib.cli import options, verdicts
from judge_lib.cli.driver import Ending, RunDriver
from judge_lib.data.proofs import Proof
from judge_lib.errors import InputError, InputErrors
from judge_lib.run.folder import Setup
from judge_lib.text import counted, printable


def read_assignment(args: argparse.Namespace) -> Assignment:
    """Read the problems and the students' work, and list what is skipped or cannot be read."""
    if args.problem:
        problem_set = read_single_problem(args.problem, args.reference)
    else:
        problem_set = read_problem_set(args.problems, columns=args.columns)
        args.files = unexpanded(args.files)
    if problem_set.unused_files:
        unused = ", ".join(map(str, problem_set.unused_files))
        cli.note(f"Skipped (not read as a problem or a solution): {unused}")
    submissions, notes = read_submissions(args.files, problem_set, file_is_proof=bool(args.problem))
    for note in notes:
        cli.note(note)
    if not submissions:
        raise InputError(
            "there is no proof to grade; name .tex, .md or .txt files, or their folder"
        )
    unreadable = [submission for submission in submissions if submission.errors]
    if len(unreadable) == len(submissions):
        raise InputErrors([error for submission in submissions for error in submission.errors])
    for submission in unreadable:
        cli.note(f"Not graded ({submission.student}): {submission.why_not_graded}")
    if empty := [each.student for each in submissions if not each.text and not each.errors]:
        cli.note(f"An empty submission scores 0: {', '.join(empty)}")
    return Assignment(problem_set.problems, submissions, args.problem)


def grade(
    args: argparse.Namespace, assignment: Assignment, setup: Setup, name_parts: Sequence[str]
) -> int:
    """Grade the class, and return the exit status, which is 1 if any work could not be read."""
    proofs = assignment.proofs(setup.members[0].template)
    folder = options.run_folder(args, setup, proofs.values(), name_parts)
    proofs = with_stored_ids(proofs, folder)
    Gradebook(folder).check(assignment.problems)
    make_task = partial(ClassTask, assignment, proofs)
    driver = RunDriver(args, setup, list(proofs.values()), name_parts, make_task=make_task)
    status = driver.run(partial(_summarise, assignment, driver.items))
    has_unreadable_work = any(submission.errors for submission in assignment.submissions)
    if status == cli.DONE and has_unreadable_work and not args.dry_run:
        return cli.INCOMPLETE
    return status


def _summarise(
    assignment: Assignment, proofs: Sequence[Proof], task: ClassTask, folder: Path
) -> Ending:
    if assignment.problem_file:
        cli.say(_verdict_lines(task, proofs))
        unreadable = {each.student for each in assignment.submissions if each.errors}
        for row in task.rows:
            if row.student in unreadable:
                override = "" if row.total is None else f"  (override: {row.total:g})"
                cli.say(f"{row.student}  not graded{override}")
    else:
        cli.say(_score_table(task))
    cli.say()
    if outdated := outdated_feedback(folder):
        cli.say(
            f"Feedback that you edited is out of date, and was moved to {folder / OUTDATED}: "
            f"{', '.join(outdated)}"
        )
    totals = verdicts.totals(task, proofs)
    if task.overrides:
        totals += f"; {counted(len(task.overrides), 'override')}"
    if not_graded := sum(bool(each.errors) for each in assignment.submissions):
        totals += f"; {counted(not_graded, 'student')} not graded"
    by_student = () if assignment.problem_file else ("--by", "solver")
    return Ending(
        totals,
        files=f"{GRADEBOOK} (edit a score to override it) and {FEEDBACK}/",
        next_command=verdicts.report_command(folder, *by_student, "--html", "class.html"),
    )


def _verdict_lines(task: ClassTask, proofs: Sequence[Proof]) -> str:
    """Each proof is shown under its path, since its id may lack the student's folder."""
    results = [replace(task.result_of(proof), id=proof.file) for proof in proofs]
    remarks = {
        task.proofs[cell].file: f"(override: {override:g})"
        for cell, override in task.overrides.items()
        if cell in task.proofs
    }
    return verdicts.verdict_lines(results, remarks)


def _score_table(task: ClassTask) -> str:
    """The gradebook's scores, with a star on each override and a dash for a missing score."""
    table = [[STUDENT, *(f"{printable(problem)} " for problem in task.rows[0].scores), TOTAL]]
    for row in task.rows:
        cells = [row.student]
        for problem, score in row.scores.items():
            mark = "*" if (row.student, problem) in task.overrides else " "
            cells.append(f"{score or '-'}{mark}")
        table.append([*cells, score_text(row.total) or "-"])
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = []
    for name, *scores in table:
        aligned = map(str.rjust, scores, widths[1:])
        lines.append("  ".join([name.ljust(widths[0]), *aligned]))
    legend = f"Each problem is out of {task.max_score}."
    if task.overrides:
        legend += " * is your override."
    return "\n".join([*lines, legend])
