"""Tables and figures of any scores."""
