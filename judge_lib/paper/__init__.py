"""The paper, arXiv:2608.00004, recomputed from its scores.

Tables 1 to 4, on a short path of their own. An audit starts here.

systems       The judges and panels, and who votes for each.
samples       The samples of proofs, and the calls made on them.
tables        Verdicts, measurements, and the four tables.

What is made from those tables.

figures       Figures 1 to 5.
published     Whether they meet the figures that the paper prints.
explain       Traces a cell to its formula and its rows.

The rest.

studies       The samples in the form that `reports` measures, for the next two.
supporting/   The tables behind the paper's prose.
referee/      The tables that its referee asked for.
claims/       The statements of its prose, each checked against all those tables.
output        Every file under tables/ and figures_ascii/.
notes         Sets a new run beside the paper's.
"""
