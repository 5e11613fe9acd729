"""Spot checks: a random sample of proofs that people grade, to measure a judge's error.

`sampling` chooses the proofs, `record` stores that choice in the spot check's folder, and
`matching` finds the same proofs again later. `page` writes the HTML page on which annotators grade.
`labels` reads the files that come back, `checks` finds each file's spot check, and `annotators`
decides which of their rows count.

Start with `judge_lib/spotcheck.py`, the command that uses these in turn. The grades reach a report
through `judge_lib/reports/study/human.py`.
"""
