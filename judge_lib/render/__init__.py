"""Results as values, and the writers that show them.

table     `Table`, as terminal text, Markdown, CSV and LaTeX
figure    `Forest` and `Scatter`, and their drawing in ASCII and SVG
document  what the two HTML pages share
page      the report's page
booklet   the grader's page

In assets/, a text is read by pieces.js, latex.js and markdown.js in turn, and its formulas by
macros.js and formulas.js. prose.js shows it, and place.js keeps the reader's place. The report
adds search.js, filters.js, tables.js and report.js; the grader's page, grades.js and grader.js.
"""
