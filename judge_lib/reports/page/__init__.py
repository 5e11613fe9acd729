"""The list of proofs on the report page.

Start with `cases.py`, which puts each proof beside the verdicts, reasons and notes on it.
`case_kinds.py` classifies the proofs (false pass, split vote and so on) and samples those that fit
on the page. `render/page.py` writes the HTML.
"""
