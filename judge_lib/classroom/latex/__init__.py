"""Extracts from a LaTeX document the text that a reader of the compiled PDF would see.

Start at `reader.read_document`. `syntax` parses comments, arguments and definitions, `conditionals`
evaluates `\\if` tests, `files` restricts what a document may include, and `output` joins the text.
"""
