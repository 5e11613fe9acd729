import random
import shutil
from pathlib import Path

from judge_lib.paper.notes import notes_on_run
from judge_lib.paper.systems import run_key
from judge_lib.presets import DEEPSEEK, GPT_OSS
from judge_lib.scores import RUN_COLUMNS, JudgeEntry, Manifest, PanelEntry, read_folder
from tests.support import SCORES, Case, read_csv, run


class NotesOnARun(Case):
    def notes(self, calls, judge="mine", ids=None):
        """Write a run whose calls have these (provider, reasoning tokens), and return its notes."""
        ids = ids or [f"p{number}" for number in range(len(calls))]
        proofs = "".join(f"{name},7\n" for name in ids)
        rows = "".join(
            f"{name},{judge},high,orig,7,,,{tokens},,,{provider},,\n"
            for name, (provider, tokens) in zip(ids, calls, strict=True)
        )
        self.write("run/instances.csv", f"grading_id,human_score\n{proofs}")
        self.write("run/runs/a.csv", f"{','.join(RUN_COLUMNS)}\n{rows}")
        return notes_on_run(read_folder(Path("run")))

    def test_a_provider_that_reasons_far_less_is_named_once(self):
        calls = [("Quick", 900 + n) for n in range(17)] + [("Slow", 5500 + n) for n in range(3)]
        [note] = self.notes([*calls, ("Slower", 5600), ("", 1), ("Quick", "")])
        self.assertIn("Quick (17 of 21 calls)", note)
        self.assertIn("908 tokens, the others for 5,502", note)
        self.assertIn("--provider", note)

    def test_a_gap_that_is_small_or_could_be_chance_is_not_reported(self):
        self.assertEqual(self.notes([("A", 1000)] * 50 + [("B", 2500)] * 50), [])
        self.assertEqual(self.notes([("A", 500), ("A", 600), ("B", 9000), ("B", 8000)]), [])
        self.assertEqual(self.notes([("A", 100), ("A", 9000)] * 20), [])
        generator = random.Random(1)
        alike = [(f"H{n % 8}", round(generator.lognormvariate(8, 1))) for n in range(60)]
        self.assertEqual(self.notes(alike), [])

    def test_a_run_is_compared_with_the_papers_on_the_same_instances(self):
        self.write("run/instances.csv", (SCORES / "instances.csv").read_text())
        Path("run/runs").mkdir()
        shutil.copy(SCORES / "runs/gpt-oss-120b_xhigh_rep3.csv", "run/runs")
        beside, prompt, providers = notes_on_run(read_folder(Path("run")))
        self.assertEqual(
            beside,
            "gpt-oss-120b: 83.5% agreement here, 82.9% to 87.5% in the paper "
            "(4 runs, same 200 proofs).",
        )
        self.assertIn("The paper used its own prompt. Another", prompt)
        with_its_prompt = notes_on_run(read_folder(Path("run")), used_papers_prompt=True)
        self.assertEqual(
            with_its_prompt, [beside, "This run used the paper's own prompt.", providers]
        )
        self.assertIn("Ambient (180 of 200 calls)", providers)

    def test_a_run_with_repeats_has_the_agreement_that_report_gives_it(self):
        self.write("run/instances.csv", (SCORES / "instances.csv").read_text())
        Path("run/runs").mkdir()
        for name in ("rep1", "rep2"):
            shutil.copy(SCORES / f"runs/gemma-4-31b_high_{name}.csv", "run/runs")
        beside = notes_on_run(read_folder(Path("run")))[0]
        self.assertIn("81.5% agreement here", beside)  # The two runs have 0.820 and 0.810.
        self.assertRegex(run("report", "run").out, r"0\.815|81\.5")

    def test_a_panel_is_compared_but_not_the_judges_that_early_stopping_skipped(self):
        self.write("run/instances.csv", (SCORES / "instances.csv").read_text())
        Path("run/runs").mkdir()
        order = [run_key(GPT_OSS), run_key(DEEPSEEK)]
        for key in order:
            shutil.copy(SCORES / f"runs/{'_'.join(key)}.csv", "run/runs")
        first = JudgeEntry(GPT_OSS, "xhigh", "a", {}, conditional_runs=[])
        second = JudgeEntry(DEEPSEEK, "default", "b", {}, conditional_runs=["orig"])

        def comparisons(panel_name):
            panel = PanelEntry(panel_name, order, "all", 2, stopped_early=True)
            manifest = Manifest("call", "", [first, second], panel)
            notes = notes_on_run(read_folder(Path("run"))._replace(manifest=manifest))
            return [note.partition(" (")[0] for note in notes[:-1]]

        self.assertEqual(comparisons("pair"), ["pair: 87.8% agreement here, 87.8% in the paper"])
        [only_judge] = comparisons("my-panel")
        self.assertEqual(only_judge, "gpt-oss-120b: 84.2% agreement here, 84.2% in the paper")

    def test_runs_that_cover_few_of_the_instances_are_left_out(self):
        ids = [row["grading_id"] for row in read_csv(SCORES / "instances.csv")][:100]
        note, _ = self.notes([("", "")] * 100, "gemma-4-31b", ids)
        self.assertIn("(1 run, same 100 proofs)", note)
        self.assertEqual(self.notes([("", "")] * 100, "another-judge", ids), [])
        self.assertEqual(self.notes([("", "")] * 100, "gemma-4-31b"), [])
