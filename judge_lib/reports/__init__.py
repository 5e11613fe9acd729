"""Answers about any scores: judges, solvers and rules.

systems       a study: its proofs, the humans' grades, and the judges and panels
study         reading folders and sheets as one study
measures      the figures of one system and of a pair, and their tables
ranking       systems ranked on the same proofs, and what can be said of them
rules         the panels that judges can form, and what they would cost
pass_rates    the figures on solvers
solvers       what a report says of them
overview      the report's first screen and its detail, and the summary of a run
cases         the graded proofs that the page shows
grader_page   what a human grader is told and shown
evaluations   the tables of `rubric` and `critique`
"""
