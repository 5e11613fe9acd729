"""Work and money are never lost."""

import os
import random
import shutil
import signal
import subprocess
import sys
import threading
import unittest
from pathlib import Path

from judge_lib.scores import FORMAT
from tests.support import (
    ROOT,
    Case,
    completion,
    error,
    proof,
    read_csv,
    read_lines,
    run,
    scored,
    spawn,
)

posix_only = unittest.skipIf(sys.platform == "win32", "needs signals and resource limits")


class Resume(Case):
    def setUp(self):
        super().setUp()
        self.proofs("a", "b", "c")
        self.serve()

    def test_another_key_or_worker_count_makes_no_call(self):
        self.call()
        os.environ["JUDGE_API_KEY"] = "another"
        before = Path("run/calls.jsonl").read_bytes()
        self.assertEqual(self.call("--workers", 2).status, 0)
        self.assertEqual(
            (len(self.server.requests), Path("run/calls.jsonl").read_bytes()), (3, before)
        )

    def test_other_settings_under_one_name_are_rejected(self):
        self.call()
        old = self.server
        for words, changed in (
            (("--no-reference",), "template"),
            (("--extra-body", '{"seed": 1}'), "seed"),
            (("--api", "openrouter", "--provider", "groq"), "provider"),
            (("--base-url", f"{old.url}/other"), "server"),
        ):
            self.server = old
            self.assertRejected(self.call(*words), changed, "--out")

    def test_another_model_or_effort_is_asked_anew_and_the_old_answers_stay(self):
        self.call()
        self.server.script = lambda request: scored(0)
        self.call("--model", "m@high")
        self.assertEqual(set(self.decisions().values()), {"fail"})
        found = {(row["reasoning"], row["score"]) for row in self.calls()}
        self.assertEqual(found, {("default", "7"), ("high", "0")})

    def test_only_an_edited_proof_is_graded_again(self):
        self.call()
        self.write(
            "proofs.jsonl", [proof("a", human_score=7), proof("b", candidate="[[new]]"), proof("c")]
        )
        self.server.script = lambda request: scored(0)
        self.call()
        self.assertEqual(self.server.names(), ["a", "b", "c", "new"])
        self.assertEqual(self.decisions(), {"a": "pass", "b": "fail", "c": "pass"})

    def test_a_smaller_selection_loses_nothing(self):
        self.call("--limit", 2)
        self.call()
        self.call("--limit", 1)
        self.assertEqual(
            (self.server.names(), len(self.calls()), len(self.decisions())), (["a", "b", "c"], 3, 3)
        )

    def test_a_proof_that_left_the_input_leaves_the_results_and_comes_back_free(self):
        self.call()
        self.proofs("a", "d")
        self.assertIn("2 earlier items", self.call().err)
        self.assertEqual(list(self.decisions()), ["a", "d"])
        self.proofs(*"abcd")
        self.call()
        self.assertEqual((self.server.names(), len(self.calls())), (list("abcd"), 4))

    def test_a_mistake_that_got_no_answer_does_not_block_the_folder(self):
        self.server.script = lambda request: error(404) if request.model == "typo" else scored(7)
        self.call("--model", "typo")
        self.assertEqual((self.call().status, {row["judge"] for row in self.calls()}), (0, {"m"}))

    def test_the_journal_rebuilds_every_other_file(self):
        def files():
            return {path: path.read_bytes() for path in Path("run").rglob("*") if path.is_file()}

        self.call()
        before = files()
        for path in before.keys() - {Path("run/calls.jsonl")}:
            path.unlink()
        self.call()
        self.assertEqual((files(), len(self.server.requests)), (before, 3))

    def test_a_folder_that_is_not_ours_is_not_overwritten(self):
        self.write("run/instances.csv", "precious")
        self.assertRejected(self.call(), "no journal")
        mine = self.write("mine/calls.jsonl", [{"made by": "another program"}])
        self.assertRejected(self.call(out="mine"), "no journal")
        self.assertEqual(mine.read_text(), '{"made by": "another program"}\n')

    def test_a_journal_truncated_or_damaged_anywhere_loses_only_the_broken_lines(self):
        self.call(out="whole")
        journal, generator = Path("whole/calls.jsonl").read_bytes(), random.Random(4)
        calls = [line for line in journal.splitlines() if line.startswith(b'{"type":"call"')]
        for _ in range(40):
            at = generator.randrange(len(journal))
            junk = generator.choice([b"\xe2\x82", b"\0\0", b"[" * 5000, b'\n{"type":"call"}\n7\n'])
            damaged = journal[:at] + junk + generator.choice([b"", b"\n" + journal[at:]])
            shutil.rmtree("run", ignore_errors=True)
            self.write("run/calls.jsonl", damaged)
            self.server.requests.clear()
            for words in (("--limit", 2), (), ()):
                self.assertEqual(self.call(*words).status, 0)
            intact = sum(line in damaged.splitlines() for line in calls)
            self.assertEqual((len(self.server.requests), len(self.calls())), (3 - intact, 3))
            self.assertTrue(Path("run/calls.jsonl").read_bytes().startswith(damaged))

    def test_a_newer_format_is_rejected(self):
        self.write("run/calls.jsonl", [{"type": "run", "format": FORMAT + 1}])
        self.assertRejected(self.call(), "upgrade")

    def test_scores_are_read_from_the_replies_and_not_trusted(self):
        self.server.script = lambda r: completion("Fine.") if r.name == "c" else scored(7)
        self.call()
        journal = Path("run/calls.jsonl")
        edited = journal.read_text().replace("<points>7 out", "<points>1 out")
        journal.write_text(edited.replace('"Fine."', '"<points>6</points>"'))
        self.server.requests.clear()
        self.assertEqual((self.call().status, self.server.requests), (0, []))
        self.assertEqual([row["score"] for row in self.calls()], ["1", "1", "6"])

    def test_ones_own_server_may_come_back_on_another_port(self):
        self.call("--limit", 2)
        self.serve()
        self.assertEqual((self.call().status, self.server.names()), (0, ["c"]))

    def test_shards_on_different_ports_are_one_system(self):
        self.proofs(*"abcde", human_score=7)
        for shard in (1, 2):
            self.serve()
            self.call("--shard", f"{shard}/2", out=f"shard{shard}")
        systems = self.report("shard1", "shard2")["systems"]
        self.assertEqual({name: system["n"] for name, system in systems.items()}, {"m": 5})

    def test_two_inputs_of_one_name_keep_a_folder_each(self):
        for step in ("100", "200", "100", "200"):
            file = self.write(
                f"step{step}/eval/proofs.jsonl", [proof("a", candidate=f"[[{step}]]")]
            )
            self.server.script = lambda request: scored(7 if request.name == "200" else 0)
            run("call", "--model", "m", "--input", file, "--base-url", self.server.url)
        found = [self.decisions(folder)["a"] for folder in sorted(Path("results").iterdir())]
        self.assertEqual((found, self.server.names()), (["fail", "pass"], ["100", "200"]))


class TypedGrades(Case):
    def setUp(self):
        super().setUp()
        self.write("proofs.jsonl", [proof("a"), proof("b", human_score=1), proof("c")])
        self.serve()
        self.call()

    def type_in(self, *rows):
        """As a spreadsheet would save it, with a column of notes."""
        self.write("run/instances.csv", "\r\n".join(("\ufeffgrading_id;human_score;note", *rows)))

    def grades(self):
        return [(row["human_score"], row.get("note")) for row in read_csv("run/instances.csv")]

    def test_they_outlast_every_command(self):
        self.type_in("a;6,5;neat", "b;0;", "c;;")
        for _ in range(2):
            self.call()
            self.assertEqual(self.grades(), [("6.5", "neat"), ("0", ""), ("", "")])
        self.proofs("c")
        self.call()
        self.write("proofs.jsonl", [proof("a"), proof("b", human_score=1)])
        self.call()
        self.assertEqual(self.grades(), [("6.5", "neat"), ("0", "")])

    def test_an_edited_proof_or_a_new_grade_in_the_input_comes_first(self):
        self.type_in("a;7;", "b;0;", "c;;")
        self.call()
        self.write("proofs.jsonl", [proof("a", candidate="New."), proof("b", human_score=6)])
        self.call()
        self.assertEqual(self.grades(), [("", None), ("6", None)])
        self.type_in("a;;", "b;1;")  # what the input once said
        self.call()
        self.assertEqual(self.grades(), [("", None), ("1", None)])

    def test_a_typed_grade_can_be_taken_back(self):
        file = Path("run/instances.csv")
        original = file.read_text()
        file.write_text(original.replace(",,,1,", ",,,7,"))
        self.call()
        self.assertEqual(self.grades()[1], ("7", None))
        file.write_text(original)
        self.call()
        self.assertEqual(file.read_text(), original)

    def test_what_cannot_be_kept_is_rejected_and_left_in_place(self):
        for row, cause in (("a;seven;", "not a number"), ("2-Jan;7;", "no id '2-Jan'")):
            self.type_in(row)
            ran = self.call()
            self.assertEqual((ran.status, cause in ran.err), (2, True), ran.err)
            self.assertIn(row, Path("run/instances.csv").read_text())


def hear_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@posix_only
class Signals(Case):
    def start_and_hang_on_c(self, **options):
        self.proofs("a", "b", "c")
        hanging, release = threading.Event(), threading.Event()

        def script(request):
            if request.name == "c" and not hanging.is_set():
                hanging.set()
                release.wait(30)
            return scored(7, cost=0.01)

        self.serve(script)
        self.release = release.set
        self.addCleanup(release.set)
        process = spawn(*self.call_args("--workers", 1), **options)
        self.addCleanup(process.kill)
        self.assertTrue(hanging.wait(20))
        return process

    def interrupted(self, process):
        """The process, once it has said that it waits after a first Ctrl-C."""
        process.send_signal(signal.SIGINT)
        while "in flight" not in (line := process.stderr.readline()):
            self.assertTrue(line, "it ended without waiting")
        return process

    def test_ctrl_c_waits_for_the_calls_in_flight_and_keeps_their_answers(self):
        process = self.interrupted(self.start_and_hang_on_c(preexec_fn=hear_ctrl_c))
        self.release()
        process.communicate(timeout=20)
        self.assertEqual((process.returncode, self.decisions()["c"]), (130, "pass"))

    def test_a_second_ctrl_c_abandons_them(self):
        process = self.interrupted(self.start_and_hang_on_c(preexec_fn=hear_ctrl_c))
        process.send_signal(signal.SIGINT)
        _, err = process.communicate(timeout=20)
        self.assertEqual((process.returncode, "Traceback" in err), (130, False))
        self.assertEqual(self.decisions(), {"a": "pass", "b": "pass", "c": "undecided"})

    def test_a_grader_says_what_it_waits_for_and_writes_its_files_after_a_second_ctrl_c(self):
        hanging, release = threading.Event(), threading.Event()
        self.addCleanup(release.set)

        def script(request):
            if request.name == "b":
                hanging.set()
                release.wait(30)
            return scored(7)

        self.serve(script)
        code = f"""if True:
            from judge_lib import Grader, Judge
            with Grader(Judge("m", base_url={self.server.url!r}), out="run") as grader:
                for name in "ab":
                    grader.grade("P", "R", f"[[{{name}}]]")"""
        options = {"stderr": subprocess.PIPE, "text": True, "preexec_fn": hear_ctrl_c}
        env = {**os.environ, "PYTHONPATH": str(ROOT)}
        process = subprocess.Popen([sys.executable, "-c", code], env=env, **options)
        self.addCleanup(process.kill)
        self.assertTrue(hanging.wait(20))
        self.interrupted(process).send_signal(signal.SIGINT)
        process.communicate(timeout=20)
        self.assertEqual(list(self.decisions().values()), ["pass", "undecided"])

    def test_sigterm_waits_for_nothing(self):
        process = self.start_and_hang_on_c()
        process.terminate()
        process.communicate(timeout=10)
        self.assertEqual(process.returncode, 130)
        self.assertEqual(self.decisions(), {"a": "pass", "b": "pass", "c": "undecided"})

    def test_report_never_reads_files_that_are_behind_the_journal(self):
        self.proofs("a")
        self.serve()
        self.call()
        process = self.start_and_hang_on_c()
        self.assertEqual(self.report("run")["systems"]["m"]["pass_rate"], 2 / 3)
        process.kill()
        process.communicate()
        self.assertEqual(run("report", "run").err, "")

    def test_a_running_command_locks_the_folder_and_a_killed_one_does_not(self):
        process = self.start_and_hang_on_c()
        self.assertRejected(self.call(), "in use")
        process.kill()
        process.communicate()
        ran = self.call()
        self.assertEqual((ran.status, self.server.names()), (0, ["a", "b", "c", "c"]))
        self.assertIn("$0.0300 charged so far", ran.err)  # two bills, and an estimate
        self.assertEqual(
            [row["cost_basis"] for row in self.calls()], ["billed", "billed", "partial"]
        )

    def test_a_full_disk_stops_the_run_and_it_carries_on(self):
        import resource

        self.proofs(*range(30))
        self.serve()
        limit = (12_000, resource.getrlimit(resource.RLIMIT_FSIZE)[1])
        words = self.call_args("--workers", 1)
        process = spawn(
            *words,
            env={"PYTHONDONTWRITEBYTECODE": "1"},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit),
        )
        _, err = process.communicate(timeout=20)
        self.assertEqual((process.returncode, "Traceback" in err), (1, False))
        self.assertIn("journal cannot be written", err)
        self.assertEqual((self.call().status, len(self.server.requests)), (0, 31))

    def test_progress_on_a_terminal(self):
        self.proofs("a", "b")
        self.serve(lambda request: scored(7, cost=0.25))
        screen, terminal = os.openpty()
        self.addCleanup(os.close, screen)
        self.addCleanup(os.close, terminal)
        spawn(*self.call_args(), stderr=terminal).communicate(timeout=20)
        self.assertIn(b"2/2 done, $0.50 spent, 0 in flight, 0:00:00 left", os.read(screen, 4096))
        self.assertEqual(len(read_lines("run/results.jsonl")), 2)

    def test_the_progress_line_says_why_the_run_is_slow(self):
        self.proofs("a", "b")
        release = threading.Event()
        self.addCleanup(release.set)

        def slow(request):
            release.wait(60)
            return scored(7, cost=0.01)

        wait = {"Retry-After": 120}
        for script, args, cause in (
            (lambda request: error(429, headers=wait), (), "the rate limit"),
            (lambda request: error(402, "in-flight requests", wait), (), "the account's balance"),
            (slow, ("--price", "0,100"), "the budget"),
        ):
            self.serve(script)
            screen, terminal = os.openpty()
            self.addCleanup(os.close, screen)
            with spawn(*self.call_args(*args, out=cause), stderr=terminal) as process:
                os.close(terminal)
                shown = ""
                while f"in flight, slowed by {cause}" not in shown and shown.count("done") < 80:
                    shown += os.read(screen, 4096).decode()
                process.kill()
            self.assertIn(f"in flight, slowed by {cause}", shown)
