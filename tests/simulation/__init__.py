"""A deterministic simulation of whole runs: the real runner, client and journal on a fake clock.

clock      the discrete-event clock that replaces time and threads
service    the simulated server, which replaces the socket and keeps the real bill
schedule   random faults, kills and resumes, and the promises that a run must keep under them
recorded   runs on the paper's recorded reply lengths, for speed, overload and the budget
"""
