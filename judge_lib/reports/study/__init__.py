"""Reads score folders and sheets into one `Study`, which is the input of every report.

Start with `systems`, which defines a study and its judges and panels. `loading.load_study` builds
one: `joining` matches the proofs of several folders, and `shards` matches their judges.
"""
