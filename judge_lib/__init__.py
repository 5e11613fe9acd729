"""Grade natural-language maths proofs with cheap LLM judges."""

__version__ = "0.1.0"
