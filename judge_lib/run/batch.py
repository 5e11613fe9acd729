"""Moved to `tasks.batch`."""

from judge_lib.tasks.batch import for_batch_files

__all__ = ["for_batch_files"]
