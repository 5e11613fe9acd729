"""The manual's examples run as written, and print what it shows."""

import re
import unittest

from tests.manual import BLOCK, PAGES, examples_of
from tests.support import ROOT, Case, read_csv


class Examples(Case):
    def check(self, page):
        for example in examples_of(page, self):
            if not example.is_current:
                self.assertEqual(example.shown, example.printed, "run python -m tests.manual")


for _page in PAGES:
    _name = f"test_{_page.stem.lower().replace('-', '_')}"
    setattr(Examples, _name, lambda self, page=_page: self.check(page))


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
            for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose_of(page)):
                target = page.parent / path if path else page
                self.assertTrue(target.exists(), f"{page.name}: {path}")
                if anchor:
                    self.assertIn(anchor, anchors_of(target), f"{page.name}: {path}")
