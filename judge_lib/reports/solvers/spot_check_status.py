"""What a report says about the human grades that it read: their files, gaps and disagreements."""

from collections.abc import Iterator, Sequence

from judge_lib.render.table import Column, Table, interval_cells
from judge_lib.reports.columns import A_AND_B, with_interval
from judge_lib.reports.study.human import AnnotatorAgreement, HumanGrades, SpotCheckProgress
from judge_lib.reports.study.wording import name_list
from judge_lib.text import counted


def spot_check_warnings(grades: HumanGrades) -> Iterator[str]:
    """Yield what was read, and what is still to do."""
    if grades.files:
        files = [f"{path} ({count:,})" for path, count in grades.files.items()]
        yield f"Human grades were read from {name_list(files)}."
    if grades.agreements:
        yield _agreement_sentence(grades.agreements[0])
    if grades.added_later:
        yield (
            f"The human estimates leave out {counted(len(grades.added_later), 'proof')} added or "
            "edited after sampling. To cover them, run `spotcheck` again with the same --out and a "
            "larger --n."
        )
    for progress in grades.progress:
        yield from _progress_warnings(progress)


def _agreement_sentence(agreement: AnnotatorAgreement) -> str:
    sentence = (
        f"{agreement.a} and {agreement.b} agree on pass or fail for {agreement.same_verdict:,} of "
        f"the {counted(agreement.both, 'proof')} that both graded."
    )
    if agreement.disputed:
        sentence += f" They differ on {name_list(agreement.disputed)}."
    return sentence


def _progress_warnings(progress: SpotCheckProgress) -> Iterator[str]:
    if progress.duplicates:
        duplicates = counted(progress.duplicates, "sampled proof")
        yield f"{duplicates} took the grade of another item with identical text."
    if progress.edited:
        items = name_list([f"item {number}" for number in progress.edited])
        yield f"The proof or problem of {items} was edited, so it must be graded again."
    if progress.unread_files:
        files = name_list(list(map(str, progress.unread_files)))
        yield f"There are more grades in {files}: to count them, add --human {progress.folder}."
    elif progress.ungraded:
        sentence = f"{progress.folder} has no grade yet for {counted(progress.ungraded, 'item')}."
        if progress.graded:
            sentence += " That adds no bias, unless the annotator skipped the hard ones."
        yield f"{sentence} If the annotator's file was saved elsewhere, give it with --human."
    for path, numbers in progress.superseded.items():
        items = name_list([f"item {number}" for number in numbers])
        yield f"{path} differs on {items} from that annotator's grades on the page, which count."
    for reason in progress.unreadable:
        yield f"Skipped {reason}."


def annotator_table(agreements: Sequence[AnnotatorAgreement]) -> Table:
    """Return the inter-annotator agreement of each pair that graded some of the same proofs."""
    rows = [
        {
            "a": str(each.a),
            "b": str(each.b),
            "both": each.both,
            "same_verdict": each.same_verdict,
            "agreement": each.same_verdict / each.both,
            **interval_cells("ci", each.ci),
            "same_grade": each.same_grade,
            "disputed": list(each.disputed),
        }
        for each in agreements
    ]
    columns = [
        *A_AND_B,
        Column("both", "Both graded", "int"),
        Column("same_verdict", "Same verdict", "int", optional=True),
        *with_interval("agreement", "Agreement", "ci"),
        Column("same_grade", "Same score", "int"),
    ]
    caption = "Agreement on pass or fail, in %. A proof with several grades counts at their mean."
    return Table("graders", "Agreement between annotators", caption, columns, rows)
