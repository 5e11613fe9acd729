"""Reports on solvers, the models that write proofs: how often they pass, and whether they differ.

A judge's pass rate is biased, so where humans have graded a random sample, the human pass rate is
estimated from it. Start with `screen.py`, which assembles the report.

    samples      each solver's proofs, with the judge's and the humans' grades
    pass_rates   one solver's pass rates, and the judge's bias on it
    pairs        tests of the difference between two solvers
    pass_at_k    pass@k
    totals       rubric totals, by the judge and by humans
    results      all of those for one study, each computed on demand
    tables, pair_tables, total_tables      the tables of those results
    findings, spot_check_status, figures   the report's text and charts
"""
