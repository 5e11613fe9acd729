"""The one table that ends a run of `call`."""

from judge_lib.analysis.accuracy import AGREEMENT, CI, SYSTEM
from judge_lib.analysis.findings import label_notes
from judge_lib.analysis.study import Study
from judge_lib.render.table import Column, Table, ends
from judge_lib.stats.intervals import wilson


def summary(study: Study) -> Table:
    rows = []
    for entry in study.entries:
        for run, system in entry.runs.items():
            counts, passes = system.confusion(study.truth), sum(system.decisions.values())
            rows.append(
                {"system": entry.name if len(entry.runs) == 1 else f"{entry.name} {run}"}
                | {"pass": passes, "fail": len(system.decisions) - passes}
                | {"undecided": len(study.truth.ids) - len(system.decisions)}
                | {"n": counts.n, "pass_agree": counts.agreement, "false_pass": counts.false_pass}
                | ends("ci", wilson(counts.agreed, counts.n))
            )
    columns = [SYSTEM, *(Column(key, key.title(), "int") for key in ("pass", "fail", "undecided"))]
    caption = "A pass is 6 or more out of 7."
    if study.truth.passes:
        columns += [
            Column("n", "n", "int"),
            AGREEMENT,
            CI,
            Column("false_pass", "False passes", "int"),
        ]
        caption += (
            " Agreement is with the humans, on the n decided proofs that they graded, with "
            "Wilson's interval."
        )
    caption = " ".join(
        [caption, *label_notes(study), "For more: python -m judge_lib.report FOLDER"]
    )
    return Table("summary", "Decisions", caption, columns, rows)
