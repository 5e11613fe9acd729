"""Searches for the best panel that some judges can form, by simulating it from stored votes.

Start with `pool`, which lists the candidate consensus rules. `rules` gives each one's agreement and
cost, and `selection` cross-validates the choice of the best.
"""
