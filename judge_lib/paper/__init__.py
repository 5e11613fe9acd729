"""The paper, arXiv:2608.00004, recomputed from its per-instance scores.

Start with `tables`, whose docstring follows one cell of Table 1 from the score files to the page.

systems     the judges and panels, and which runs vote for each
samples     the paper's samples of proofs, and the calls made on them
tables      verdicts, metrics, and Tables 1 to 4
figures     Figures 1 to 5, drawn from those tables
published   compares the tables with the values that the paper prints
explain     traces one cell to its formula, its code and its proofs
notes       compares a new run of `call` with the paper's runs
audit/      checks the paper's prose, and answers its referee; nothing above imports it
"""
