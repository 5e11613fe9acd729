"""Tables, figures and HTML pages as plain values, and the writers that show them.

Nothing here knows about judges or proofs. Start with `table.py`, which writes a `Table` as terminal
text, Markdown, CSV or LaTeX. `figure.py` defines the figures, `ascii.py` and `svg.py` draw them,
and `page.py` builds the report page inside the frame from `document.py`.

The pages' scripts and styles are in assets/. A proof's text passes through spans.js, latex.js and
markdown.js in turn, and its formulas through macros.js and formulas.js. The report page's own
behaviour starts in report.js.
"""
