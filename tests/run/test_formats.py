"""Folders in format 1 resume with no call paid twice, and open whole."""

import os
import shutil
from pathlib import Path

from tests.support import ROOT, Case, read_csv, read_lines, run

MODELS = ("a@low", "a@high", "openai/gpt-oss-120b", "b")
COMMANDS = {
    "call": ("--model", *MODELS, "--rule", "all", "--input", "proofs.jsonl"),
    "solve": ("--model", "solver", "--samples", 2, "--problems", "problems.json"),
    "rubric": ("--model", "marker", "--problems", "problems.json", "--input", "proofs.jsonl"),
    "critique": ("--model", "a", "--rater", "rater", "--samples", 2, "--input", "proofs.jsonl"),
}


class Format1(Case):
    def setUp(self):
        super().setUp()
        shutil.copytree(ROOT / "tests/fixtures/format1", ".", dirs_exist_ok=True)
        self.serve()

    def resume(self, name, *words):
        return run(name, *COMMANDS[name], "--base-url", self.server.url, *words)

    def test_each_command_resumes_with_no_call(self):
        kept = ("solve/proofs.jsonl", "rubric/results.jsonl", "critique/results.jsonl")
        before = [read_lines(name) for name in kept]
        for name in [*COMMANDS] * 2:
            ran = self.resume(name, "--out", name)
            self.assertEqual((ran.status, self.server.requests), (0, []), ran.err)
        self.assertEqual([read_lines(name) for name in kept], before)

    def test_a_reply_that_the_old_parser_refused_is_read_again(self):
        self.assertEqual(self.decisions("call")["bold"], "undecided")
        self.assertIn("11 calls, cost $0.11", self.resume("call", "--out", "call").out)
        self.assertEqual(self.decisions("call"), {"right": "pass", "wrong": "fail", "bold": "pass"})

    def test_a_folder_under_its_default_name_is_found_again(self):
        os.renames("rubric", "results/rubric_marker_proofs_problems")
        self.assertEqual((self.resume("rubric").status, self.server.requests), (0, []))

    def test_report_opens_them_whole_and_unchanged(self):
        for folder, judge in (("call", "a"), ("rubric", "marker"), ("critique", "a")):
            before = Path(folder, "run.json").read_bytes()
            system = self.report(folder)["systems"][judge]
            self.assertEqual((system["n"], system["pass_agree"]), (3, 1))
            self.assertEqual(Path(folder, "run.json").read_bytes(), before)

    def test_a_report_reads_what_a_killed_run_left_in_its_journal_and_writes_nothing(self):
        for file in (Path("rubric/instances.csv"), *Path("rubric/runs").iterdir()):
            file.write_text("".join(file.read_text().splitlines(True)[:2]))
        Path("rubric/calls.jsonl").touch()
        self.assertEqual(self.report("rubric")["systems"]["marker"]["n"], 3)
        self.assertEqual(len(read_csv("rubric/instances.csv")), 1)
