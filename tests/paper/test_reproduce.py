import hashlib
import os
import re
import shutil
import subprocess
import sys
import unittest
from pathlib import Path

from judge_lib.paper.explain import explain_cell
from judge_lib.paper.samples import read_samples
from judge_lib.paper.tables import TABLES
from judge_lib.scores import read_folder, sample_by_id
from tests.paper.test_tables import DOZEN
from tests.support import ROOT, SCORES, Case, read_csv, run

GPT_OSS = "mine/runs/gpt-oss-120b_xhigh_orig.csv"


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
        self.assertEqual(out.partition(".")[0], "Table 1")
        self.assertLessEqual(len(out.splitlines()), 30)
        for folder in ("tables", "figures_ascii"):
            made, kept = (
                {p.relative_to(base): p.read_bytes() for p in (base / folder).rglob("*.*")}
                for base in (Path("o"), ROOT)
            )
            self.assertEqual(made, kept)

    def test_check_names_missed_cells_and_stale_files_and_writes_nothing(self):
        self.copy_scores()
        self.edit(GPT_OSS, "GB-0006,gpt-oss-120b,xhigh,orig,7", "GB-0006,gpt-oss-120b,xhigh,orig,0")
        shutil.copytree(ROOT / "tables", "tables")
        self.write("tables/referee/old.csv", "")
        ran = run("reproduce", "--check", "--scores", "mine")
        self.assertIn("tables/referee/old.csv: not made from these scores", ran.out)
        self.assertEqual(ran.status, 1)
        self.assertIn("table1_validation gpt-oss-120b pass_agree: recomputed 0.870000", ran.out)
        self.assertIn("tables/table1_validation.csv: stale from line 2", ran.out)
        self.assertIn("figures_ascii/figure1_forest.txt: missing", ran.out)
        self.assertNotIn("table4", ran.out)
        self.assertFalse(Path("figures_ascii").exists())

    def test_check_fails_on_a_missed_value_alone_or_a_stale_file_alone(self):
        shutil.copytree(DOZEN, "mine")

        def check(printed):
            header = "table,system,metric,value,tolerance"
            self.write(
                "mine/published.csv", f"{header}\ntable2_full,majority,recall,{printed},0.01"
            )
            return run("reproduce", "--check", "--scores", "mine").status

        run("reproduce", "--all", "--scores", "mine")
        self.assertEqual([check(0.81), check(0.815)], [0, 1])
        self.edit("tables/README.md", "# Tables", "# Mine")
        self.assertEqual(check(0.81), 1)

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

    def test_a_run_with_missing_rows_is_named(self):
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

    def test_a_malformed_file_is_rejected_and_nothing_is_touched(self):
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
            self.assertRejected(ran, f"xhigh_orig.csv, row {row}:", cause)
            self.assertEqual((old.read_text(), len(list(old.parent.iterdir()))), ("old", 1))

    def test_explain_names_the_code_the_files_and_the_proofs_behind_a_cell(self):
        out = run("reproduce", "--explain", 1, "gpt-oss-120b", "precision").out
        self.assertIn("52 / (52 + 20)", out)
        self.assertIn("judge_lib/stats/metrics.py: precision", out)
        self.assertIn("runs/gpt-oss-120b_xhigh_orig.csv", out)
        self.assertLessEqual(len(out.splitlines()), 30)

        proofs = {row["grading_id"]: row for row in read_csv(SCORES / "instances.csv")}
        false_passes = []
        for call in read_csv(SCORES / "runs/gpt-oss-120b_xhigh_orig.csv"):
            proof = proofs[call["grading_id"]]
            is_false_pass = int(call["score"]) >= 6 > int(proof["human_score"])
            if is_false_pass and proof["sample"] == "validation":
                false_passes.append(call["grading_id"])
        listed = re.search(r"false passes \(20\):(.*)false fails", out, re.S)[1]
        self.assertCountEqual(listed.split(), false_passes)
        self.assertRejected(run("reproduce", "--explain", 1, "gpt"), "choose from gpt-oss-120b")

    def test_explain_of_a_standard_deviation_is_short(self):
        out = run("reproduce", "--explain", 3, "gpt-oss-120b", "std").out
        self.assertLessEqual(len(out.splitlines()), 20)
        self.assertIn("judge_lib/paper/tables.py: table3", out)
        self.assertEqual(re.findall(r"xhigh_(\w+)\.csv", out), ["orig", "rep1", "rep2", "rep3"])
        suggested = out.partition("--explain ")[2].split()
        self.assertIn("false passes (", run("reproduce", "--explain", *suggested).out)

    def test_table_1_loads_few_modules_and_none_of_the_extensions(self):
        script = (
            "import sys, judge_lib.__main__; from judge_lib.reproduce import main;"
            "main(['--table', '1']);"
            "print(*(name for name in sys.modules if name.startswith('judge_lib')))"
        )
        out = subprocess.check_output([sys.executable, "-c", script], text=True, cwd=ROOT)
        modules = out.splitlines()[-1].split()
        self.assertLessEqual(len(modules), 28)
        self.assertEqual([name for name in modules if re.search("audit|reports", name)], [])

    def test_explain_takes_a_printed_heading(self):
        def explain(*words):
            return run("reproduce", "--scores", DOZEN, "--explain", *words)

        self.assertEqual(explain(1, "majority", "Cost/200"), explain(1, "majority", "cost_per_200"))
        own = explain("table3_runs", "gemma-4-31b", "Self-maj.").out
        self.assertIn("self_majority = (true passes + true fails) / n = (3 + 1) / 7", own)
        self.assertIn("left out for a missing score (1): H\n", own)
        self.assertRegex(explain(2, "majority", "95%", "CI").out, r"(?s)ci_low = .*ci_high = ")
        spearman = " ".join(explain(1, "deepseek-v4-flash", "Spearman").out.split())
        self.assertIn("= 19.25 / sqrt(36.5 x 39.5)", spearman)
        self.assertIn("judge 1 0 1 1 1 1", spearman)  # B to E, whom the humans gave 7, 6, 5 and 1
        self.assertIn("prints 0.819: NOT reproduced", explain(2, "majority", "F1").out)
        self.assertRejected(explain(1, "majority", "kappa"), "choose from", "Agreement")
        self.assertRejected(explain("hosts", "gpt-oss-120b"), "a table from 1 to 4")

    def test_explain_shows_a_claims_methods_its_runs_and_only_the_cells_that_it_read(self):
        out = run("reproduce", "--explain", "claims", 3).out
        self.assertIn("indistinguishable from the frontier.\nVerdict: depends on the", out)
        self.assertIn("It holds by the paper's method, overlap of intervals", out)
        self.assertIn("It does not hold by the referee's paired tests", out)
        self.assertIn("Gemma's worst run is orig", out)
        self.assertRegex(out, r"(?s)test in 3 of 4 runs.*rep1: holds.*rep2: holds.*rep3: holds")
        self.assertIn("Code: judge_lib/paper/audit/claims/judges.py: ", out)
        self.assertRegex(out, r"(?s)referee/differences_by_run.md.*gemma-4-31b.* 0.0251")
        self.assertNotIn("gpt-oss-120b", out)
        self.assertNotIn("Spearman", out)
        for number in (0, 47, "one"):
            ran = run("reproduce", "--scores", DOZEN, "--explain", "claims", number)
            self.assertRejected(ran, "from 1 to 46")

    def test_the_reading_order_lists_just_the_files_that_tables_1_to_4_run(self):
        ran = set()

        def note(frame, event, _):
            if event == "call" and frame.f_code.co_name != "<module>":
                ran.add(frame.f_code.co_filename)

        sys.setprofile(note)
        try:
            statuses = [run("reproduce", "--table", number).status for number in TABLES]
        finally:
            sys.setprofile(None)
        self.assertEqual(statuses, [0] * 4)
        package = ROOT / "judge_lib"
        needed = {Path(name) for name in ran if Path(name).is_relative_to(package)}
        needed.discard(package / "__main__.py")  # The script reproduce.py does without it.
        page = (ROOT / "docs/reproduce.md").read_text(encoding="utf-8")
        order = page.partition("## An auditor's reading order")[2].partition("\n## ")[0]
        rows = re.findall(r"^\|.*", order, re.M)
        listed = {package / name for row in rows for name in re.findall(r"`(\S+\.py)`", row)}
        self.assertEqual(listed, needed)

    def test_odd_scores_give_tables_and_no_traceback(self):
        for old, new in ((r"^(\w(,[^,]*){3}),\d", r"\1,0"), (r"^[B-L],.*\n", ""), (r",P\d,", ",,")):
            shutil.rmtree("mine", ignore_errors=True)
            for path in DOZEN.rglob("*.csv"):
                text = re.sub(old, new, path.read_text(), flags=re.M)
                self.write(Path("mine") / path.relative_to(DOZEN), text)
            self.assertEqual(run("reproduce", "--all", "--scores", "mine").status, 0)

    def test_one_table_or_figure(self):
        self.assertIn("0.879", run("reproduce", "--table", 2).out)
        self.assertEqual(run("reproduce", "--table", "table2_full"), run("reproduce", "--table", 2))
        for name in ("baseline", "supporting/baseline", "tables/supporting/baseline.md"):
            ran = run("reproduce", "--table", name, "--scores", DOZEN)
            self.assertRegex(ran.out, r"all +12 +5 +0.583")
        self.assertRejected(run("reproduce", "--table", 5, "--scores", DOZEN), "1 to 4", "hosts")
        expected = (ROOT / "figures_ascii/figure4_runs.txt").read_text()
        self.assertEqual(run("reproduce", "--figure", 4).out, expected)


class ThePaper(unittest.TestCase):
    def test_the_seeded_split_gives_the_sample_column(self):
        stated = {row["grading_id"]: row["sample"] for row in read_csv(SCORES / "instances.csv")}
        self.assertEqual(sample_by_id(list(stated)), stated)

    def test_tables_1_to_4_keep_their_bytes(self):
        content = b"".join(path.read_bytes() for path in sorted(ROOT.glob("tables/table[1-4]_*")))
        digest = "4486ab5e0fb802d8d4145bbb8ab2e770af3c71c8408f9c0140074fd100eefb0d"
        self.assertEqual(hashlib.sha256(content).hexdigest(), digest)

    def test_the_folder_opens_on_the_papers_tables_and_its_readme_lists_them_all(self):
        folder = ROOT / "tables"
        top = {path.stem.partition("_")[0] for path in folder.iterdir()}
        numbered = {"table1", "table2", "table3", "table4"}
        self.assertEqual(top, numbered | {"claims", "README", "supporting", "referee"})
        asked = re.findall(r"\]\((.*)\.md\) \| .+\? \|", (folder / "README.md").read_text())
        every = [
            path.relative_to(folder).with_suffix("").as_posix() for path in folder.rglob("*.csv")
        ]
        self.assertCountEqual(asked, every)

    def test_every_cell_is_explained(self):
        samples = read_samples(read_folder(SCORES))
        for number, table in ((number, make(samples)) for number, make in TABLES.items()):
            for row in read_csv(ROOT / f"tables/{table.name}.csv"):
                for metric in row.keys() - {"system", "reasoning"}:
                    text = "\n".join(explain_cell(samples, number, row["system"], metric, []))
                    if not row[metric]:
                        self.assertIn("is empty", text)
                        continue
                    shown = float(text.split("\n\n")[1].split()[-1])
                    self.assertAlmostEqual(shown, float(row[metric]), delta=shown * 1e-5 + 1e-6)
                    self.assertRegex(text, r"(?s)judge_lib/\S+\.py: .*runs/\S+\.csv")
                    self.assertLessEqual(len(text.splitlines()), 60 if number == 2 else 30)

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


@unittest.skipUnless(
    os.environ.get("JUDGE_LIB_TEX"), "set JUDGE_LIB_TEX=1 to compile with pdflatex"
)
class RealTex(Case):
    def test_every_table_compiles_and_fits_the_page(self):
        sources = [path.read_text() for path in sorted((ROOT / "tables").rglob("*.tex"))]
        # Only the packages that the tables' first lines name are loaded.
        needs = sorted({re.search(r"\\usepackage\{.*?\}", source)[0] for source in sources})
        preamble = [r"\documentclass{article}", r"\usepackage[margin=0.875in]{geometry}", *needs]
        pages = [source + r"\clearpage" for source in sources]
        self.write(
            "all.tex", "\n".join([*preamble, r"\begin{document}", *pages, r"\end{document}"])
        )
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "all.tex"]
        ran = subprocess.run(command, capture_output=True, text=True, errors="replace")
        self.assertEqual(ran.returncode, 0, ran.stdout)
        self.assertEqual(re.findall(r"Overfull.*|Float too large.*", ran.stdout), [])
