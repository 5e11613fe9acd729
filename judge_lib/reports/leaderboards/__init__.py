"""The leaderboards that `rubric` and `critique` print and save.

`rubric.py` ranks solvers by their points, and `critique.py` ranks critics by the flaws that they
find. `from_folders.py` rebuilds both from run folders, for `report`.
"""
