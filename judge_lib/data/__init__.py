"""General file formats: rows in, `Proof`s and scores out.

Start at `records`, the one reader of CSV and JSON. `values` parses single cells, and `columns`
applies `--column`. On those, `proofs`, `problems` and `sheets` read the three kinds of table that
users bring, and `completions` reads chat rows and a trainer's batches. `journal` is a run's
append-only log, and `typed_grades` keeps the human grades typed into its folder.
`thinking`, `markers`, `normalise` and `escapes` clean up text from models.
"""
