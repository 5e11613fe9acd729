"""Tables and figures as values, and their writers."""
