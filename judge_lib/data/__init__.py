"""The files that are read and written.

records      rows of CSV and JSON, as people save them
values       cells, as people type them
escapes      LaTeX whose backslashes JSON has eaten
proofs       proofs, from a table or from Python
submissions  a class's files: which are proofs, and what each one says
latex        a LaTeX document, as its reader would see it
tex_syntax   TeX's comments, arguments and definitions
tex_switches which branch of a test is taken
tex_files    the files that a document may read
tex_output   what was kept of it, as one text
pictures     the pictures in a proof, which no judge sees
feedback     feedback/NAME.md, to hand back
problems     problems and their marking schemes
completions  a training step's completions, as proofs
markers      what opens and closes a model's thinking
journal      calls.jsonl, the record of a run
scores       a score folder: its reader and its writer
sheets       a flat sheet of scores
draws        a spot check's record of what it drew
sampling     which proofs it draws, at first and as it grows
grades       its sheets, and grades picked by hand
graders      whose grade each row is, and which rows count
checks       which spot check a sheet belongs to
"""
