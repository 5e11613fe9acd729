import shutil
import subprocess
import sys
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
    table_lines,
    text_column,
)
from tests.support import ROOT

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

    def test_a_wide_grid_continues_in_blocks_that_repeat_the_names(self):
        problems = [Column(f"p{n}", f"Problem {n}", "int") for n in range(30)]
        row = {"rank": 1, "name": "gemini-2.5-flash-04-17", **{f"p{n}": 100 + n for n in range(30)}}
        columns = [Column("rank", "#", "int"), COLUMNS[0], *problems]
        lines = table_lines(Table("grid", "Grid", "", columns, [row], split_columns=True))
        self.assertLessEqual(max(map(len, lines)), 100)
        rows = [line.split() for line in lines[2::4]]
        self.assertEqual({tuple(cells[:2]) for cells in rows}, {("1", row["name"])})
        self.assertEqual([int(cell) for cells in rows for cell in cells[2:]], list(range(100, 130)))

    def test_readers_see_percentages_marks_and_inline_intervals_and_csv_keeps_fractions(self):
        columns = [
            replace(COLUMNS[0], marker=lambda row: "*" if row["name"] == "a" else ""),
            Column("rate", "Rate (95% CI)", ".1%"),
            Column("ci", "", ".0%", interval=True),
        ]
        rows = [
            {"name": "a", "rate": 0.9013, **interval_cells("ci", (0.808, 1.0))},
            {"name": "b", "rate": 0.05, **interval_cells("ci", (0.0, 0.09))},
            {"name": "c", "rate": None},
        ]
        table = Table("t", "T", "", columns, rows)
        expected = [
            "Name   Rate (95% CI)",
            "----  --------------",
            "a *   90.1 [81, 100]",
            "b      5.0    [0, 9]",
            "c        -",
        ]
        self.assertEqual(table_lines(table), expected)
        self.assertIn(r"a {*} & 90.1 {[}81, 100{]}", as_latex(table))
        self.assertEqual(
            as_csv(table).splitlines()[:2],
            ["name,rate,ci_low,ci_high", "a,0.901300,0.808000,1.000000"],
        )

    def test_only_a_terminal_shows_advice_on_options(self):
        table = replace(TABLE, hint="Add --judge NAME.")
        self.assertIn("All 100%. Add --judge NAME.", as_text(table))
        self.assertNotIn("judge", as_latex(table) + as_markdown(table))

    def test_the_table_writers_load_no_drawing_code(self):
        program = "import sys, judge_lib.render.table; print(*sys.modules)"
        loaded = subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True)
        from_render = [name for name in loaded.split() if name.startswith("judge_lib.render.")]
        self.assertEqual(from_render, ["judge_lib.render.table"])

    def test_csv_has_keys_full_numbers_and_no_formula(self):
        expected = "name,ci_low,ci_high,cost\na_b,0.250000,0.500000,32.449000\n'=证,,,0\n"
        self.assertEqual(as_csv(TABLE), expected)

    def test_markdown_makes_no_link_tag_or_column_of_a_cell(self):
        table = replace(TABLE, columns=COLUMNS[:1], rows=[{"name": "<b>|[x](http://y)\x1b"}])
        self.assertEqual(as_markdown(table).splitlines()[4], r"| \<b\>\|\[x\](http\://y)\\x1b |")

    def test_a_small_number_has_no_minus_zero(self):
        self.assertEqual([format_value(-0.0001), format_value(-0.002)], ["0.000", "-0.002"])
        self.assertEqual(format_value(-0.0001, "+.1%"), "+0.0")

    def test_a_small_latex_table_is_a_plain_float(self):
        expected = [
            *(r"% Needs \usepackage{booktabs}", r"\begin{table*}", r"\centering\footnotesize"),
            *(r"\caption{Costs. All 100\%.}", r"\label{tab:t}", r"\begin{tabular}{lrr}"),
            *(r"\toprule", r"Name & CI & Cost \\", r"\midrule"),
            r"a\_b & {[}0.250, 0.500{]} & \$32.45 \\",
            *(r"=证 & - & \$0.00 \\", r"\bottomrule", r"\end{tabular}", r"\end{table*}"),
        ]
        self.assertEqual(as_latex(TABLE).splitlines(), expected)

    def test_a_latex_caption_has_opening_and_closing_quotes(self):
        self.assertIn("See ``At most''.", as_latex(replace(TABLE, caption='See "At most".')))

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
