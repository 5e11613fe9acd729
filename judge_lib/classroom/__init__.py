"""Grading a class: what `call --problem` and `call --problems` add to a run.

Start at `command`. It reads the problems (`problem_sets`) and the students' work (`class_files`,
`submissions` and `latex`), and pairs them as proofs (`assignment`). After the judges have voted,
`task` writes each student's `feedback`, and the `gradebook`, in which a teacher overrides scores.
"""
