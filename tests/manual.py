"""Run the manual's examples. `python -m tests.manual [PAGE...]` writes their output into the pages.

Each page runs in an empty folder, with `tests.manual_service` in place of every address.

- A block after a line `NAME`: is saved as that file.
- In an `sh` block, each `python -m judge_lib.COMMAND` or `python reproduce.py` is run. It must exit
  with 0, or with N if its line ends in `# exits N`.
- A `python` block is run, unless `<!-- needs LIBRARY -->` stands before it.
- A `text` block straight after either is its standard output. To show only a part, put a line of
  `...` in place of the rest.
- `<!-- setup` on a line, then Python, then `-->`, is run and not shown. It may use `write(name,
  text)`, `run(*words)` and `shared(name)`.
"""

import contextlib
import io
import re
import shlex
import sys
import unittest
from pathlib import Path
from typing import NamedTuple

from tests import manual_service
from tests.support import ROOT, Case, run, shared

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(
    r"^<!-- setup\n(?P<setup>.*?)^-->"
    r"|(?:^`(?P<file>\S+)`:\n+|^(?P<needs><!-- needs)[^\n]*\n)?"
    r"^```(?P<language>\w+)\n(?P<code>.*?)^```$"
    r"(?:\n+^```text\n(?P<output>.*?)^```$)?",
    re.M | re.S,
)
_COMMAND = re.compile(r"(?:python -m judge_lib\.|judge-lib |python (?=reproduce\.py))(\w+)\S*(.*)")


class Example(NamedTuple):
    """An output that a page shows, where it stands, and what the product printed."""

    shown: str
    span: tuple[int, int]
    printed: str

    @property
    def is_current(self):
        parts = re.split(r"(?m)^ *\.\.\.\n", self.shown)
        pattern = r"(?:.*\n)*?".join(map(re.escape, parts))
        return bool(re.fullmatch(pattern, self.printed))


def examples_of(page, case):
    """Run a page within a `Case` that has been set up."""
    manual_service.install(case)
    Path("scores").symlink_to(ROOT / "scores")
    for block in BLOCK.finditer(page.read_text(encoding="utf-8")):
        printed = ""
        if block["setup"]:
            exec(block["setup"], {"write": case.write, "run": run, "shared": shared})
        elif block["file"]:
            case.write(block["file"], block["code"])
        elif block["language"] == "sh":
            lines = block["code"].replace("\\\n", " ").splitlines()
            printed = "".join(_output_of_command(line, case) for line in lines)
        elif block["language"] == "python" and not block["needs"]:
            with contextlib.redirect_stdout(io.StringIO()) as out:
                exec(block["code"], {})
            printed = out.getvalue()
        if block["output"] is not None:
            lines = printed.replace(f"{Path.cwd()}/", "").rstrip().splitlines()
            printed = "".join(line.rstrip() + "\n" for line in lines)
            yield Example(block["output"], block.span("output"), printed)


def _output_of_command(line, case):
    found = _COMMAND.match(line)
    if not found:
        return ""
    ran = run(found[1], *shlex.split(found[2], comments=True))
    status = re.search(r"# exits (\d+)$", line)
    case.assertEqual(ran.status, int(status[1]) if status else 0, f"{line}\n{ran.err}")
    return ran.out


def text_of(name):
    """The file that the manual tells users to save under this name."""
    blocks = (block for page in PAGES for block in BLOCK.finditer(page.read_text(encoding="utf-8")))
    return next(block["code"] for block in blocks if block["file"] == name)


def save(name, url, folder="."):
    """Save the file with one change: its Grader asks the judge `m` at that address."""
    before, after = text_of(name).split("Grader(")
    judge = f"Judge('m', base_url={url!r})"
    text = f"from judge_lib import Judge\n{before}Grader({judge}, {after}"
    Path(folder, name).write_text(text, encoding="utf-8")


def update(page):
    case = Case()
    case.setUp()
    try:
        stale = [example for example in examples_of(page, case) if not example.is_current]
    except unittest.SkipTest as reason:
        print(f"{page.name}: skipped, since {reason}")
        return
    finally:
        case.doCleanups()
    text = page.read_text(encoding="utf-8")
    for example in reversed(stale):
        start, end = example.span
        text = text[:start] + example.printed + text[end:]
    page.write_text(text, encoding="utf-8")
    print(f"{page.name}: {len(stale)} outputs written")


if __name__ == "__main__":
    for each in [Path(word).resolve() for word in sys.argv[1:]] or PAGES:
        update(each)
