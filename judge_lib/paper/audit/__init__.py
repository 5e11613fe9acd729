"""The audit of the paper: every table under tables/ other than Tables 1 to 4.

Start with `claims/verdicts.py`, which states how a claim gets its verdict. The tables follow the
conventions of `paper.tables`, and take their verdicts from it.

supporting/   the tables behind statements in the paper's prose
referee/      the analyses that the paper's referee asked for
claims/       each statement of the prose, checked against those tables
measures      per-proof results and metrics that several tables share
columns       columns that several tables share
evidence      looks up table cells for the claims and the answers to the referee
wording       how sentences name systems and quote values
output        builds every table, and the content of every generated file
"""
