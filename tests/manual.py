"""The files that docs/python.md tells users to save, straight from its text."""

import re
from pathlib import Path

from tests.support import ROOT


def text_of(name):
    page = (ROOT / "docs/python.md").read_text(encoding="utf-8")
    return re.search(rf"^`{re.escape(name)}`:\n```python\n(.*?)^```", page, re.M | re.S)[1]


def save(name, url, folder="."):
    """Save the file with one change: its Grader asks the judge `m` at that address."""
    before, after = text_of(name).split("Grader(")
    judge = f"Judge('m', base_url={url!r})"
    text = f"from judge_lib import Judge\n{before}Grader({judge}, {after}"
    Path(folder, name).write_text(text, encoding="utf-8")
