import re
import shutil
import subprocess
import sys
import unittest
from pathlib import Path

from judge_lib.data.samples import split
from judge_lib.data.scores import read_folder
from judge_lib.paper.audit import explain
from judge_lib.paper.runs import Paper
from judge_lib.paper.tables import TABLES
from tests.support import ROOT, SCORES, Case, read_csv, run

GPT_OSS = "mine/runs/gpt-oss-120b_xhigh_orig.csv"


def cell(table, column, **where):
    """From the checked-in tables, which the first test shows to be current."""
    [row] = [r for r in read_csv(ROOT / f"tables/{table}.csv") if where.items() <= r.items()]
    return row[column] if column == "verdict" else float(row[column])


class Reproduce(Case):
    def copy_scores(self):
        shutil.copytree(SCORES, "mine")

    def edit(self, name, old, new):
        text = Path(name).read_text()
        self.assertIn(old, text)
        self.write(name, text.replace(old, new, 1))

    def test_all_gives_the_checked_in_files_from_anywhere_without_network_code(self):
        script = (
            "import runpy, sys, atexit; sys.argv = ['reproduce.py', '--all', '--out', 'o'];"
            "atexit.register(lambda: print({'socket', 'ssl'} & set(sys.modules)));"
            f"sys.path.insert(0, {str(ROOT)!r}); import judge_lib.report;"
            f"runpy.run_path({str(ROOT / 'reproduce.py')!r}, run_name='__main__')"
        )
        out = subprocess.check_output([sys.executable, "-S", "-c", script], text=True)
        self.assertTrue(out.endswith("Reproduced 144 of 144 published figures.\nset()\n"), out)
        self.assertEqual(re.findall(r"^Table (\d)\.", out, re.M), list("1234"))
        for folder in ("tables", "figures_ascii"):
            made, kept = (
                {p.name: p.read_bytes() for p in (base / folder).iterdir()}
                for base in (Path("o"), ROOT)
            )
            self.assertEqual(made, kept)

    def test_check_names_missed_cells_and_stale_files_and_writes_nothing(self):
        self.copy_scores()
        self.edit(GPT_OSS, "GB-0006,gpt-oss-120b,xhigh,orig,7", "GB-0006,gpt-oss-120b,xhigh,orig,0")
        shutil.copytree(ROOT / "tables", "tables")
        ran = run("reproduce", "--check", "--scores", "mine")
        self.assertEqual(ran.status, 1)
        self.assertIn("table1_validation gpt-oss-120b pass_agree: recomputed 0.870000", ran.out)
        self.assertIn("tables/table1_validation.csv: stale from line 2", ran.out)
        self.assertIn("figures_ascii/figure1_forest.txt: missing", ran.out)
        self.assertNotIn("table4", ran.out)
        self.assertFalse(Path("figures_ascii").exists())

    def test_missing_runs_are_named_and_the_rest_is_made(self):
        self.copy_scores()
        for path in Path("mine/runs").iterdir():
            if "opus" in path.name or "rep2" in path.name:
                path.unlink()
        ran = run("reproduce", "--all", "--scores", "mine")
        self.assertEqual(ran.status, 1)
        self.assertIn("claude-opus-4.7_adaptive_orig", ran.err)
        self.assertIn("gemma-4-31b_high_rep2", ran.err)
        self.assertEqual(len(read_csv("tables/table1_validation.csv")), 5)
        self.assertEqual(
            read_csv("tables/table2_full.csv"), read_csv(ROOT / "tables/table2_full.csv")
        )
        self.assertEqual(read_csv("tables/table3_runs.csv")[0]["mean"], "")
        self.assertIn("not checked", Path("tables/claims.md").read_text())

    def test_a_run_that_was_cut_short_is_named(self):
        self.copy_scores()
        self.write(GPT_OSS, "".join(Path(GPT_OSS).read_text().splitlines(keepends=True)[:300]))
        ran = run("reproduce", "--table", 1, "--scores", "mine")
        self.assertEqual((ran.status, "some rows of gpt-oss-120b_xhigh_orig" in ran.err), (1, True))

    def test_a_folder_with_no_runs(self):
        self.write("mine/instances.csv", "grading_id,human_score\na,7\n")
        for action in (["--all"], ["--table", 3], ["--figure", 5], ["--explain", 1, "majority"]):
            ran = run("reproduce", *action, "--scores", "mine")
            self.assertEqual(ran.status, 1, ran)
            self.assertIn("_orig", ran.err)

    def test_a_malformed_file_is_refused_and_nothing_is_touched(self):
        self.copy_scores()
        clean, old = Path(GPT_OSS).read_text(), self.write("tables/table1_validation.csv", "old")
        for before, after, row, cause in (
            (
                "GB-0006,gpt-oss-120b,xhigh,orig,7",
                "GB-0006,gpt-oss-120b,xhigh,orig,9",
                7,
                "outside 0 to 7",
            ),
            ("GB-0006,", "GB-0002,", 7, "row 3"),
            ("GB-0006,", "GB-9999,", 7, "not in instances.csv"),
            (",score,", ",mark,", 2, "'score' is missing"),
        ):
            self.write(GPT_OSS, clean.replace(before, after, 1))
            ran = run("reproduce", "--all", "--scores", "mine")
            self.assertRefused(ran, f"xhigh_orig.csv, row {row}:", cause)
            self.assertEqual((old.read_text(), len(list(old.parent.iterdir()))), ("old", 1))

    def test_explain_lists_the_instances_behind_each_count(self):
        out = run("reproduce", "--explain", 1, "gpt-oss-120b", "precision").out
        self.assertIn("52 / (52 + 20)", out)
        self.assertIn("runs/gpt-oss-120b_xhigh_orig.csv", out)
        true, false = out.split("false passes: 20")
        self.assertEqual(len(re.findall(r"GB-\d+  judge [67]  human [67]", true)), 52)
        self.assertEqual(len(re.findall(r"GB-\d+  judge [67]  human [0-5]", false)), 20)
        self.assertRefused(run("reproduce", "--explain", 1, "gpt"), "choose from gpt-oss-120b")

    def test_one_table_or_figure(self):
        self.assertIn("0.879", run("reproduce", "--table", 2).out)
        expected = (ROOT / "figures_ascii/figure4_runs.txt").read_text()
        self.assertEqual(run("reproduce", "--figure", 4).out, expected)


class ThePaper(unittest.TestCase):
    def test_the_seeded_split_gives_the_sample_column(self):
        stated = {row["grading_id"]: row["sample"] for row in read_csv(SCORES / "instances.csv")}
        self.assertEqual(split(list(stated)), stated)

    def test_every_cell_is_explained(self):
        paper = Paper(read_folder(SCORES))
        for table in (make(paper) for make in TABLES.values()):
            for row in read_csv(ROOT / f"tables/{table.table.name}.csv"):
                for metric in row.keys() - {"system", "reasoning"}:
                    text = "\n".join(explain(table, row["system"], metric, []))
                    if not row[metric]:
                        self.assertIn("left out", text)
                        continue
                    shown = float(text.splitlines()[2].rpartition("= ")[2])
                    self.assertAlmostEqual(shown, float(row[metric]), delta=shown * 1e-5 + 1e-6)
                    self.assertGreater(text.count("GB-"), 40)

    def test_figures_are_narrow_ascii_and_hide_no_point(self):
        for path in (ROOT / "figures_ascii").iterdir():
            text = path.read_text(encoding="ascii")
            self.assertLessEqual(max(map(len, text.splitlines())), 100)
            plot, _, key = text.partition("Key (x, y)")
            marks = re.findall(
                r"(?<= )[A-Z]+(?= |$)",
                "\n".join(re.findall(r"^ +[\d.]* ?[+|] .*", plot, re.M)),
                re.M,
            )
            self.assertEqual(sorted("".join(marks)), re.findall(r"^(\w)  \(", key, re.M))
        runs = (ROOT / "figures_ascii/figure4_runs.txt").read_text()
        self.assertEqual(
            sorted("".join(re.findall(r"^[ o123]+$", runs, re.M)).replace(" ", "")),
            sorted("o123" * 5),
        )

    def test_the_referees_figures_match_scipy(self):
        gemma = {"a": "gemma-4-31b", "b": "claude-opus-4.7"}
        gpt_oss = {"a": "gpt-oss-120b", "b": "claude-opus-4.7"}
        lead = {"a": "claude-opus-4.7", "b": "gpt-oss-120b", "statistic": "spearman"}
        panel = {"system": "all-three-pass"}
        trio = {"rule": "all", "order": "gpt-oss-120b > deepseek-v4-flash > gemma-4-31b"}
        pair = {"order": "gpt-oss-120b > deepseek-v4-flash"}
        for table, where, tolerance, expected in (
            (
                "differences",
                gemma,
                5e-5,
                {"difference": -0.06, "only_a": 2, "only_b": 14, "mcnemar_p": 0.0042},
            ),
            ("differences", gemma, 0.003, {"mcnemar_holm_p": 0.025, "holm_p": 0.05}),
            ("differences", gpt_oss, 5e-5, {"difference": 0.02, "only_a": 14, "mcnemar_p": 0.5413}),
            ("intervals_full", panel, 0.005, {"cluster_low": 0.826, "cluster_high": 0.925}),
            ("rule_selection", {"rule": "varies"}, 0.0005, {"pass_agree": 0.871}),
            (
                "graded_differences",
                lead,
                0.015,
                {"ci_low": 0.02, "ci_high": 0.17, "cluster_low": -0.02, "cluster_high": 0.20},
            ),
            ("metrics_full", panel, 0.0005, {"mean_of_members_spearman": 0.800}),
            ("false_passes_full", panel, 0, {"false_pass": 45, "false_pass_on_worst": 23}),
            ("cost_replay", trio, 0.005, {"cost": 4.51, "every_vote_cost": 8.31, "calls": 1734}),
            ("cost_replay", pair, 0.005, {"cost": 3.75, "changed": 1}),
        ):
            for column, value in expected.items():
                self.assertAlmostEqual(
                    cell(table, column, **where), value, delta=tolerance, msg=column
                )

    def test_claims(self):
        for claim, verdict in (
            ("GPT-OSS is above Opus in about 76% of resamples", "holds"),
            ("Each cheap judge's interval contains the leader's estimate", "does not hold"),
            ("All of Table 2's intervals overlap", "does not hold"),
            ("No difference from the frontier shows for Gemma", "depends on the method"),
        ):
            self.assertEqual(cell("claims", "verdict", claim=claim), verdict)
