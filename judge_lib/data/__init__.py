"""Files: the record reader, proofs, problems, score folders and the journal."""
