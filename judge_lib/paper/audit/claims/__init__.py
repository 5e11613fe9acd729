"""The checkable statements of the paper's prose, each with its check.

verdicts   What a claim is, and the rule that gives it a verdict. Read this first.
common     The tests that several checks share.
table      tables/claims.md, and what `--explain claims` prints.

The claims themselves, by subject:

judges     How the cheap judges compare with the frontier, and with each other.
panels     The consensus rules.
runs       How much changes from run to run, and why.
costs      What the judges cost.
setup      The samples, the calls and the reasoning effort.
"""

from judge_lib.paper.audit.claims import costs, judges, panels, runs, setup
from judge_lib.paper.audit.claims.verdicts import Claim

# Every claim that those modules define. The table puts them in order.
CLAIMS = [
    value
    for subject in (judges, panels, runs, costs, setup)
    for value in vars(subject).values()
    if isinstance(value, Claim)
]
