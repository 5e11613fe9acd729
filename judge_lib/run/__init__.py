"""Asking models, at a known cost and with nothing lost. This package knows no task.

Four promises hold under any fault, and each has one owner:

1. A 0 is the proof's own.                                   blame
2. No proof can stop the work.                               blame
3. The bill passes the budget by one call at most.           budget
4. An answer is paid for once.                               ledger

disguises  seeing a text as a model does, so that no tag can hide in it
prompts    templates, and filling them safely
question   a model in its seat, and what it is asked about one item
attempt    what one call gave, and its record in the journal
ledger     the answers and the spending, as the journal has them
prices     what a call should cost, and what it may cost at worst
budget     whether a call fits the spending limit
blame      whether to ask again, when to stop, and whose fault a failure is
controls   questions that test a judge, and not a proof
pacing     how many calls a server gets at once, and when it gets none
servers    what each server has said of itself, and the way to each model
served     noticing that a server answers with another model
jobs       the items that callers wait for, and the questions that each needs next
lanes      each judge's open questions, and their calls
runner     the making of every live call
world      the clock and the threads, which a simulation replaces
batch      the same questions and replies, as batch files
folder     a run folder: what earlier commands left there, and what this one adds
upgrade    what the journals of earlier formats mean
typed      grades that were typed into a run folder
"""
