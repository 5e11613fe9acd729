"""Reports on stored scores: how good a judge is, and how good a solver is.

Start with `overview`, which chooses the report that answers the user's options, and `screen`, which
defines a report and prints it. `columns` and `bars` have what several tables and figures share.

study/         reads score folders and sheets into one `Study`
judges/        judges against human grades, and against each other
panels/        the search over consensus rules
solvers/       pass rates of solvers, corrected by human grades
leaderboards/  the results of `rubric` and `critique`
page/          the proofs that the HTML page shows
"""
