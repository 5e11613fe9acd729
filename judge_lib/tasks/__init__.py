"""What models are asked to do. A task pairs a prompt with a parser, and writes the results.

Start at `score`, the task of `call` and `Grader`: it gets each judge's score and applies the rule
of a `panel`. `solve`, `rubric` and `critique` are the tasks of those commands, and `task` is their
base class. To add a task, copy `solve`, the shortest. The calls themselves are made by `run`.
"""
