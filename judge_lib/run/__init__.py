"""Asking models, at a known cost and with nothing lost. This package knows no task.

disguises  seeing a text as a model does, so that no tag can hide in it
prompts    templates, and filling them safely
question   a model in its seat, and what it is asked about one item
ledger     the answers and the spending, as the journal has them
budget     what a call may cost, and whether it fits
pacing     how many calls a server gets at once, and when to try again
runner     the workers that make every live call
served     noticing that a server answers with another model
batch      the same questions and replies, as batch files
folder     a run folder: what earlier commands left there, and what this one adds
typed      grades that were typed into a run folder
"""
