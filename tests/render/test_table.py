import shutil
import subprocess
import tempfile
import unittest
from dataclasses import replace
from pathlib import Path

from judge_lib.render.table import (
    Column,
    Table,
    as_csv,
    as_latex,
    as_markdown,
    as_text,
    format_value,
    interval_cells,
    text_column,
)

COLUMNS = [
    text_column("name", "Name"),
    Column("ci", "CI", interval=True),
    Column("cost", "Cost", "usd"),
]
ROWS = [
    {"name": "a_b", **interval_cells("ci", (0.25, 0.5)), "cost": 32.449},
    {"name": "=证", "cost": 0},
]
TABLE = Table("t", "Table 9. Costs", "All 100%.", COLUMNS, ROWS)
WIDE = Table(
    "wide",
    "Wide",
    "Twenty columns.",
    [COLUMNS[0], *(Column("cost", f"Problem {n}", "usd", optional=True) for n in range(20))],
    ROWS,
)
PROSE = Table(
    "prose",
    "Prose",
    "Sixty rows.",
    [COLUMNS[0], *(text_column("claim", heading) for heading in "ABC")],
    [{"name": r"[x]\input{y}&#~^", "claim": "Some words. " * 12}] * 60,
)


class Writers(unittest.TestCase):
    def test_text_lines_up_wide_letters(self):
        expected = [
            *("Table 9. Costs", ""),
            "Name              CI    Cost",
            "----  --------------  ------",
            "a_b   [0.250, 0.500]  $32.45",
            "=证                -   $0.00",
            *("", "All 100%."),
        ]
        self.assertEqual(as_text(TABLE).splitlines(), expected)

    def test_a_preview_counts_the_rows_that_it_hides(self):
        text = as_text(replace(TABLE, rows=ROWS * 2, preview_rows=1))
        self.assertIn("Add --all to see the other 3 rows.", text)
        self.assertNotIn("证", text)
        self.assertEqual(as_text(replace(TABLE, preview_rows=1)), as_text(TABLE))

    def test_a_terminal_drops_wide_columns_only_if_they_do_not_fit(self):
        self.assertNotIn("Problem", as_text(WIDE))
        self.assertIn("Problem 2", as_text(replace(WIDE, columns=WIDE.columns[:4])))
        self.assertIn("Problem 19", as_markdown(WIDE))

    def test_a_terminal_wraps_a_name_that_is_too_long(self):
        table = replace(TABLE, rows=[ROWS[0] | {"name": "x" * 80 + " > y-z"}])
        expected = ["x" * 76 + "  [0.250, 0.500]  $32.45", "  xxxx > y-z"]
        self.assertEqual(as_text(table).splitlines()[4:6], expected)
        table = replace(TABLE, rows=[ROWS[0] | {"name": "x" * 70 + "-instruct"}])
        self.assertEqual(as_text(table).splitlines()[5], "  instruct")

    def test_a_short_name_is_never_wrapped(self):
        columns = [COLUMNS[0], *[COLUMNS[2]] * 20]
        table = replace(TABLE, columns=columns, rows=[{"name": "deepseek-v4-flash"}])
        self.assertIn("deepseek-v4-flash", as_text(table))

    def test_csv_has_keys_full_numbers_and_no_formula(self):
        expected = "name,ci_low,ci_high,cost\na_b,0.250000,0.500000,32.449000\n'=证,,,0\n"
        self.assertEqual(as_csv(TABLE), expected)

    def test_markdown_makes_no_link_tag_or_column_of_a_cell(self):
        table = replace(TABLE, columns=COLUMNS[:1], rows=[{"name": "<b>|[x](http://y)\x1b"}])
        self.assertEqual(as_markdown(table).splitlines()[4], r"| \<b\>\|\[x\](http\://y)\\x1b |")

    def test_a_small_number_has_no_minus_zero(self):
        self.assertEqual([format_value(-0.0001), format_value(-0.002)], ["0.000", "-0.002"])

    def test_a_small_latex_table_is_a_plain_float(self):
        expected = [
            *(r"% Needs \usepackage{booktabs}", r"\begin{table*}", r"\centering\footnotesize"),
            *(r"\caption{Costs. All 100\%.}", r"\label{tab:t}", r"\begin{tabular}{lrr}"),
            *(r"\toprule", r"Name & CI & Cost \\", r"\midrule"),
            r"a\_b & {[}0.250, 0.500{]} & \$32.45 \\",
            *(r"=证 & - & \$0.00 \\", r"\bottomrule", r"\end{tabular}", r"\end{table*}"),
        ]
        self.assertEqual(as_latex(TABLE).splitlines(), expected)

    def test_wide_latex_tables_shrink_and_long_ones_break(self):
        self.assertIn(r"\resizebox{\linewidth}", as_latex(WIDE))
        self.assertIn(r"\begin{longtable}", as_latex(PROSE))

    @unittest.skipUnless(shutil.which("pdflatex"), "needs pdflatex")
    def test_latex_fits_a_page_with_only_the_packages_that_it_names(self):
        for table in (replace(WIDE, rows=ROWS[:1]), PROSE, replace(PROSE, rows=PROSE.rows[:3])):
            latex = as_latex(table)
            packages = latex[latex.index("\\") : latex.index("}") + 1]
            preamble = rf"\documentclass{{article}}\textwidth=6.75in{packages}\begin{{document}}"
            with tempfile.TemporaryDirectory() as folder:
                Path(folder, "t.tex").write_text(f"{preamble}\n{latex}\\end{{document}}")
                command = ["pdflatex", "-interaction=nonstopmode", "-draftmode", "t.tex"]
                ran = subprocess.run(command, cwd=folder, capture_output=True, text=True)
            self.assertEqual(ran.returncode, 0, ran.stdout)
            self.assertNotRegex(ran.stdout, "Overfull|too large")
