"""What models are asked to do. Each task shows its prompt, its parser and its output in one file.

task       what every task shares; to add one, copy `solve`, the shortest
thinking   taking a model's thinking out of a reply or a proof
replies    reading a score or a rating out of a reply
feedback   a judge's reasons as people read them: the first gap
panel      judges in their asking order, with a rule
score      `call` and the Python API: a score, and a decision
loop       the run folder of a program's own loop
solve      proofs of problems
rubric     points for each step of a marking scheme
critique   a critic's reading of a proof, and a rater's mark for it
"""
