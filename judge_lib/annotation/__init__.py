"""Spot checks: a random sample of proofs that people grade, to measure a judge's error.

`sampling` chooses the proofs, and `record` stores that choice in the spot check's folder. `page`
writes the HTML page on which annotators grade. `labels` reads the files that come back, `checks`
matches each file to its spot check, and `annotators` decides which of their rows count.

Start with `judge_lib/spotcheck.py`, the command that uses these in turn. The grades reach a report
through `judge_lib/reports/study/human.py`.
"""
