"""Downloads are verified, and made once."""

from pathlib import Path

from judge_lib.client import download
from judge_lib.errors import InputError
from tests.support import Case

TAGS = b" ".join(b"<points>%d out of 7</points>" % score for score in (0, 1, 6, 7))
PROMPT = b"{problem} {ground_truth} {candidate} " + TAGS
HELLO = "ce013625030ba8dba906f756967f9e9ca394464a"  # echo hello | git hash-object --stdin


class Downloads(Case):
    def fetch(self, source, content, status=200):
        server = self.serve(lambda request: (status, content, {}))
        return download.fetch(source._replace(base_url=f"{server.url}/"))

    def test_a_pinned_file_is_fetched_again_only_if_it_is_damaged(self):
        source = download.GRADINGBENCH._replace(files={"a.csv": HELLO})
        path = self.fetch(source, b"hello\n") / "a.csv"
        self.fetch(source, b"hello\n")
        self.assertEqual(self.server.requests, [])
        path.write_bytes(b"hell")
        self.fetch(source, b"hello\n")
        self.assertEqual(path.read_bytes(), b"hello\n")

    def test_the_papers_prompt_is_known_by_its_slots_and_tags(self):
        for content, status, cause in (
            (b"<html>Sign in to this network</html>", 200, "not the pinned one"),
            (PROMPT + b"{candidate}", 200, "not the pinned one"),
            (PROMPT.replace(b"6", b"5"), 200, "not the pinned one"),
            (PROMPT, 404, "status 404"),
        ):
            with self.assertRaisesRegex(InputError, f"{cause}.*--prompt"):
                self.fetch(download.PAPER_PROMPT, content, status)
        self.assertFalse(Path("cache").exists())
        folder = self.fetch(download.PAPER_PROMPT, PROMPT)
        self.assertEqual((folder / "judge_gt.md").read_bytes(), PROMPT)

    def test_a_download_that_ends_early_is_not_kept(self):
        server = self.serve(lambda request: (200, PROMPT, {"Content-Length": 2667}))
        source = download.PAPER_PROMPT._replace(base_url=f"{server.url}/")
        self.assertRaisesRegex(InputError, "cannot download", download.fetch, source)
