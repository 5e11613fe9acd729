"""What models are asked to do. A task pairs a prompt with a parser, and writes the results.

Start at `score`, the task of `call` and `Grader`: it gets each judge's score and applies the rule
of a `panel`. `solve`, `rubric` and `critique` are the tasks of those commands, and `task` is their
base class. To add a task, copy `solve`, the shortest.

Live calls are made by the package `run`, and `batch` writes and reads batch files in their place.
`loop` is the run folder of a `Grader`, and `feedback` finds the first gap in a judge's reasons.
"""
