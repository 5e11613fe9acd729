"""Folders in formats 1 to 3 resume with no call paid twice, and open whole."""

import os
import shutil
from pathlib import Path
from unittest import mock

from judge_lib import Grader, Judge
from judge_lib.run import clock
from tests.support import ROOT, Case, error, read_csv, read_lines, run, scored

MODELS = ("a@low", "a@high", "openai/gpt-oss-120b", "b")
COMMANDS = {
    "call": ("--model", *MODELS, "--rule", "all", "--input", "proofs.jsonl"),
    "solve": ("--model", "solver", "--samples", 2, "--problems", "problems.json"),
    "rubric": ("--model", "marker", "--problems", "problems.json", "--input", "proofs.jsonl"),
    "critique": ("--model", "a", "--rater", "rater", "--samples", 2, "--input", "proofs.jsonl"),
}
LATER_COMMANDS = COMMANDS | {
    "call": ("--model", "a", "b", "--rule", "all", "--input", "proofs.jsonl")
}


class Format1(Case):
    def setUp(self):
        super().setUp()
        shutil.copytree(ROOT / "tests/fixtures/format1", ".", dirs_exist_ok=True)
        self.serve()

    def resume(self, name, *words):
        return run(name, *COMMANDS[name], "--base-url", self.server.url, *words)

    def test_a_reply_that_the_old_parser_rejected_is_read_again(self):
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


class EveryFormat(Case):
    def test_each_command_resumes_with_no_call(self):
        server = self.serve()
        for version, commands in ((1, COMMANDS), (2, LATER_COMMANDS), (3, LATER_COMMANDS)):
            os.chdir(shutil.copytree(ROOT / f"tests/fixtures/format{version}", str(version)))
            kept = ("solve/proofs.jsonl", "rubric/results.jsonl", "critique/results.jsonl")
            before = [read_lines(name) for name in kept]
            for name in [*commands] * 2:
                ran = run(name, *commands[name], "--base-url", server.url, "--out", name)
                self.assertEqual((ran.status, server.requests), (0, []), ran.err)
                self.assertNotIn("damaged", ran.err)
            self.assertEqual([read_lines(name) for name in kept], before)
            os.chdir("..")


class Format3(Case):
    def setUp(self):
        super().setUp()
        shutil.copytree(ROOT / "tests/fixtures/format3", ".", dirs_exist_ok=True)

    def resume_lost(self, *args):
        settings = ("--model", "a", "--api", "openrouter", "--price", "0,10")
        return self.call(*settings, "--input", "lost.jsonl", *args, out="lost")

    def test_a_moved_reward_folder_replays_a_step_with_no_call_and_no_new_row(self):
        server = self.serve()
        with Grader(Judge("a", base_url=server.url), out="grader") as grader:
            proofs = ["[[right]]", "[[right]]", "[[wrong]]"]
            rewards = grader.reward(["P"] * 3, proofs, reference=["R"] * 3, step=1)
        self.assertEqual((rewards, server.requests), ([1, 1, 0], []))
        self.assertEqual(len(read_csv("grader/instances.csv")), 4)

    def test_its_lost_calls_are_charged_by_the_current_rule(self):
        """Five answers, a dropped stream and a kill at 1 cent each, and a time-out at 33."""
        self.serve()
        self.assertIn("$0.40 charged so far", self.resume_lost("--dry-run").out)

    def test_the_bills_of_its_lost_calls_are_looked_up(self):
        def script(request):
            if request.body:
                return scored(7, cost=0.01)
            return {"data": {"total_cost": 0.1}} if "killed" in request.path else error(404)

        server = self.serve(script, about={})
        self.patch(mock.patch.object(clock, "later", lambda seconds, action: None))
        self.resume_lost("--budget", 0.39)  # It seems spent, so the look-up ends before the run.
        looked_up = {request.path.partition("=")[2] for request in server.requests}
        self.assertEqual(looked_up, {"gen-dropped", "gen-killed"})
        self.assertIn("$0.49 charged so far", self.resume_lost("--dry-run").out)
