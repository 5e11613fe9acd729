"""Measures judges and panels against human grades, and against each other.

Start with `measures`, which has the metrics of one system, and `comparisons`, which has the paired
test of two. `ranking` and `baseline` apply them to many systems, and `screen` makes the report.
For `--by`, `groups` splits the proofs, and `breakdown` makes the report.
"""
