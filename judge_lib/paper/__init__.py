"""Which analyses, on which runs, make the paper (arXiv:2608.00004)."""
