"""Prompts, reply parsers, the runner, and the tasks on it."""
