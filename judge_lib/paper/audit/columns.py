"""Columns that several of the audit's tables share. `paper.tables` has those of Tables 1 to 4."""

from judge_lib.render.table import Column, text_column

A_AND_B = (text_column("a", "A"), text_column("b", "B"))
COST = Column("cost", "Cost", "usd")
DIFFERENCE = Column("difference", "A - B", "+.3f")
N = Column("n", "n", "int")
RUN = text_column("run", "Run")
SAMPLE = text_column("sample", "Sample")
SHARE = Column("share", "Share")
BOOTSTRAP_BY_PROOF = Column("by_proof", "Bootstrap by proof", interval=True)
BOOTSTRAP_BY_PROBLEM = Column("cluster", "Bootstrap by problem", interval=True)
