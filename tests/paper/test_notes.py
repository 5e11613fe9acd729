import random
import shutil
from pathlib import Path

from judge_lib.paper.notes import notes_on_run
from judge_lib.scores import RUN_COLUMNS, read_folder
from tests.support import SCORES, Case, read_csv, run


class NotesOnARun(Case):
    def notes(self, calls, judge="mine", ids=None):
        """Write a run whose calls have these (host, reasoning tokens), and return its notes."""
        ids = ids or [f"p{number}" for number in range(len(calls))]
        proofs = "".join(f"{name},7\n" for name in ids)
        rows = "".join(
            f"{name},{judge},high,orig,7,,,{tokens},,,{host},,\n"
            for name, (host, tokens) in zip(ids, calls, strict=True)
        )
        self.write("run/instances.csv", f"grading_id,human_score\n{proofs}")
        self.write("run/runs/a.csv", f"{','.join(RUN_COLUMNS)}\n{rows}")
        return notes_on_run(read_folder(Path("run")))

    def test_a_host_that_reasons_far_less_is_named_once(self):
        calls = [("Quick", 900 + n) for n in range(17)] + [("Slow", 5500 + n) for n in range(3)]
        [note] = self.notes([*calls, ("Slower", 5600), ("", 1), ("Quick", "")])
        self.assertIn("Quick served 17 of 21 calls", note)
        self.assertIn("908 tokens, against 5,502", note)
        self.assertIn("--provider", note)

    def test_a_gap_that_is_small_or_could_be_chance_is_not_reported(self):
        self.assertEqual(self.notes([("A", 1000)] * 50 + [("B", 2500)] * 50), [])
        self.assertEqual(self.notes([("A", 500), ("A", 600), ("B", 9000), ("B", 8000)]), [])
        self.assertEqual(self.notes([("A", 100), ("A", 9000)] * 20), [])
        generator = random.Random(1)
        alike = [(f"H{n % 8}", round(generator.lognormvariate(8, 1))) for n in range(60)]
        self.assertEqual(self.notes(alike), [])

    def test_a_run_is_set_beside_the_papers_on_the_same_instances(self):
        self.write("run/instances.csv", (SCORES / "instances.csv").read_text())
        Path("run/runs").mkdir()
        shutil.copy(SCORES / "runs/gpt-oss-120b_xhigh_rep3.csv", "run/runs")
        beside, prompt, hosts = notes_on_run(read_folder(Path("run")))
        self.assertEqual(
            beside,
            "gpt-oss-120b agrees with the humans on 0.835 here, and on 0.829 to 0.875 in the "
            "paper's 4 runs on the same 200 instances.",
        )
        self.assertIn("for its own prompt. If this run used another", prompt)
        with_its_prompt = notes_on_run(read_folder(Path("run")), used_papers_prompt=True)
        self.assertEqual(with_its_prompt, [beside, "This run used the paper's own prompt.", hosts])
        self.assertIn("Ambient served 180 of 200 calls", hosts)

    def test_a_run_with_repeats_has_the_agreement_that_report_gives_it(self):
        self.write("run/instances.csv", (SCORES / "instances.csv").read_text())
        Path("run/runs").mkdir()
        for name in ("rep1", "rep2"):
            shutil.copy(SCORES / f"runs/gemma-4-31b_high_{name}.csv", "run/runs")
        beside = notes_on_run(read_folder(Path("run")))[0]
        self.assertIn("on 0.815 here", beside)  # The two runs have 0.820 and 0.810.
        self.assertIn("0.815", run("report", "run").out)

    def test_runs_that_cover_few_of_the_instances_are_left_out(self):
        ids = [row["grading_id"] for row in read_csv(SCORES / "instances.csv")][:100]
        note, _ = self.notes([("", "")] * 100, "gemma-4-31b", ids)
        self.assertIn("the paper's 1 run on the same 100 instances", note)
        self.assertEqual(self.notes([("", "")] * 100, "another-judge", ids), [])
        self.assertEqual(self.notes([("", "")] * 100, "gemma-4-31b"), [])
