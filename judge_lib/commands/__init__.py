"""What the four commands that call models share: their options, and the course of a run."""
