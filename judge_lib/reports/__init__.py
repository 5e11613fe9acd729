"""Answers about any scores: judges, solvers and rules.

systems       a study: its proofs, the humans' grades, and the judges and panels
study         reading folders and sheets as one study
measures      the figures of one system and of a pair, and their tables
ranking       systems ranked on the same proofs, and what can be said of them
rules         the panels that judges can form, and what they would cost
human         the grades that `--human` brings, and what each of them stands for
samples       each solver's proofs, and the system that measures them
pass_rates    one solver's rate by the judge and in truth, and the judge's error
solver_pairs  whether two solvers differ
pass_at_k     the chance that k samples of a problem hold a pass
solver_tables the tables about solvers
solvers       what a report says of them
overview      the report's first screen and its detail, and the summary of a run
stored        the proofs and the judges' reasons that run folders keep
case_kinds    the kinds of case, and which proofs have room on the page
cases         the graded proofs that the page shows
grader_page   what a human grader is told and shown
totals        the leaderboard of `rubric`, and the totals that humans would give
critics       the tables of `critique`
evaluations   those leaderboards, from their run folders
"""
