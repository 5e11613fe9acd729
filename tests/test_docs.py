"""The docs' examples run as written, with a scripted server in place of every address."""

import contextlib
import io
import json
import os
import re
import shlex
import unittest
from pathlib import Path
from unittest import mock

from judge_lib.client import download
from judge_lib.client.transport import Transport
from judge_lib.scores import benchmark_samples
from tests.support import ROOT, Case, completion, read_csv, run, scored, shared

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# A block after `NAME`: is saved as that file, and one after a comment needs another library.
BLOCK = re.compile(r"(?:^`(\S+)`:\n|^(<!--).*?-->\n)?^```(\w+)\n(.*?)^```", re.M | re.S)


def answer(request):
    if request.path.endswith(".csv"):
        return 200, shared("data/gradingbench/part1.csv").read_bytes(), {}
    if request.path.endswith(".md"):
        prompt = "{problem} {ground_truth} <attempt>{candidate}</attempt>" + "".join(
            f"<points>{score} out of 7</points>" for score in (0, 1, 6, 7)
        )
        return 200, prompt.ljust(2667, ".").encode(), {}
    if not request.body:
        return (
            200,
            shared(f"data/usamo-2025/{request.path.split('usamo_2025/')[1]}").read_bytes(),
            {},
        )
    if "<answer_key>" in request.prompt:
        return completion("<rating>3</rating>", cost=0.001)
    if categories := request.prompt.count(" (at most "):
        return completion(json.dumps({"details": [{"points": 1}] * categories}), cost=0.001)
    if "<attempt>" not in request.prompt:
        return completion("A proof.", cost=0.001)
    if "out of 10" in request.prompt:
        return completion("<points>9 out of 10</points>", cost=0.001)
    return scored(7, cost=0.001)


class Examples(Case):
    def test_every_example_runs(self):
        benchmark = {
            "gradingbench.csv": download.git_hash(
                shared("data/gradingbench/part1.csv").read_bytes()
            )
        }
        self.patch(
            mock.patch.object(
                download, "GRADINGBENCH", download.GRADINGBENCH._replace(files=benchmark)
            )
        )
        server, connect = self.serve(answer), Transport.__init__

        def to_loopback(transport, url, key=""):
            connect(transport, f"{server.url}/{url.split('/', 3)[3]}", key)

        self.patch(mock.patch.object(Transport, "__init__", to_loopback))
        os.environ["OPENROUTER_API_KEY"] = "a-test-key"
        Path("scores").symlink_to(ROOT / "scores")
        for name in ("p.tex", "r.tex", "alice.tex", "bob.md", "class/carol.tex"):
            self.write(name, f"The text of {name}.")
        commands = 0
        for page in PAGES:
            for name, needs_more, language, code in BLOCK.findall(page.read_text(encoding="utf-8")):
                if name:
                    self.write(name, code)
                elif language == "python" and not needs_more:
                    with contextlib.redirect_stdout(io.StringIO()):
                        exec(code, {})
                for line in code.splitlines() if language == "sh" else ():
                    if found := re.match(
                        r"python (?:-m judge_lib\.(\w+)|(reproduce)\.py)(.*)", line
                    ):
                        ran = run(found[1] or found[2], *shlex.split(found[3], comments=True))
                        self.assertEqual(ran.status, 0, f"{page.name}: {line}\n{ran.err}")
                        commands += 1
        self.assertGreater(commands, 25)
        graded = {row["grading_id"] for row in self.calls("results/gpt-oss-120b_validation")}
        self.assertEqual({benchmark_samples()[name] for name in graded}, {"validation"})


def prose_of(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors_of(page):
    """GitHub puts a heading in lower case, drops its punctuation, and hyphenates its words."""
    headings = re.findall(r"(?m)^#+ (.*)", prose_of(page))
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


class Text(unittest.TestCase):
    def test_the_readme_shows_the_current_table_1_and_tally_of_claims(self):
        readme = (ROOT / "README.md").read_text(encoding="utf-8")
        self.assertIn((ROOT / "tables/table1_validation.md").read_text(), readme)
        verdicts = [row["verdict"] for row in read_csv(ROOT / "tables/claims.csv")]
        self.assertIn(f"[{len(verdicts)} statements", readme)
        self.assertIn(f"{verdicts.count('holds')} hold,", readme)

    def test_links_lead_somewhere(self):
        others = ("CHANGELOG.md", "scores/README.md", "tables/README.md")
        for page in (*PAGES, *(ROOT / name for name in others)):
            for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", prose_of(page)):
                target = page.parent / path if path else page
                self.assertTrue(target.exists(), f"{page.name}: {path}")
                if anchor:
                    self.assertIn(anchor, anchors_of(target), f"{page.name}: {path}")
