"""Answers about any scores: judges, solvers and rules.

systems       a study: its proofs, the humans' grades, and the judges and panels
study         reading folders and sheets as one study
joining       their proofs and problems
shards        their judges and panels
scales        scores that may be on another scale
columns       the columns that several tables share
wording       the phrases that they share
measures      the figures of one system
comparisons   whether two systems differ
reliability   a system's failed calls and repeats
ranking       systems ranked on the same proofs
pool          the rules that judges can form, and their names
rules         how good each rule is, and what it would cost
selection     how good a rule is on problems that did not choose it
judge_tables  the tables about judges
findings      what a report says of them
breakdown     the table of `--by`
human         the grades that `--human` brings, and what each of them stands for
best_known    the system that measures solvers and groups
samples       each solver's proofs, and what that system and the humans made of them
pass_rates    one solver's rate by the judge and in truth, and the judge's error
solver_pairs  whether two solvers differ
pass_at_k     the chance that k samples of a problem hold a pass
solver_tables the tables about solvers
solvers       what a report says of them
stored        the proofs and the judges' reasons that run folders keep
case_kinds    the kinds of case, and which proofs have room on the page
overview      which of all these the report's screen shows
summary       the table that ends a run
cases         the graded proofs that the page shows
grader_page   what a human grader is told and shown
totals        the leaderboard of `rubric`, and the totals that humans would give
critics       the tables of `critique`
evaluations   those leaderboards, from their run folders
"""
