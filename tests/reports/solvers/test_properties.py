"""What must hold of the solvers' screen on any study."""

import random
import re
import unittest
from dataclasses import replace
from itertools import product

from judge_lib.render.table import as_csv, as_text, for_display
from judge_lib.reports.solvers.pairs import compare_solvers
from judge_lib.reports.solvers.samples import solvers_of
from judge_lib.reports.solvers.screen import solver_section
from judge_lib.reports.solvers.totals import human_totals
from judge_lib.reports.study.default_judge import main_judge
from judge_lib.reports.study.systems import panel
from tests.reports.solvers.studies import (
    equal_solvers,
    inflated_olympiad,
    marked_study,
    one_draw,
    study_of_rows,
    true_total_trial,
)

NAMES = ("gemini-2.5-flash-preview", "deepseek-v-flash@high", "base", "tuned", "")


def random_study(seed, is_perfect=False):
    """A study with its grades, and whether each proof is really right."""
    generator = random.Random(seed)
    problems = generator.choice((1, 3, 12))
    has_ids = generator.random() < 0.85
    undecided = generator.choice((0, 0, 0.2))
    graded = generator.choice((0, 0.05, 0.3, 1))
    rows, right = [], []
    for name in generator.sample(NAMES, generator.randint(1, 5)):
        rate, samples = generator.random(), generator.choice((1, 4, 7))
        fooled = 0 if is_perfect else generator.choice((0.05, 0.8))
        tried = [problem for problem in range(problems) if generator.random() < 0.85] or [0]
        for problem in tried:
            for _ in range(generator.choice((samples, samples, 1))):
                right.append(generator.random() < rate)
                vote = right[-1] or generator.random() < fooled
                vote = None if generator.random() < undecided else vote
                human = right[-1] if generator.random() < graded else None
                rows.append((name, f"p{problem}" if has_ids else "", vote, human))
    by_chance = generator.choice((1, 1, 0.5, 0))
    drawn = [
        n for n, row in enumerate(rows) if row[3] is not None and generator.random() < by_chance
    ]
    grades = one_draw(len(rows), drawn)
    if generator.random() < 0.3:
        batches = {row: generator.randrange(3) for row in range(len(rows))}
        grades = replace(grades, strata=batches)
    return study_of_rows(rows), grades, right


def sections(count=300, **options):
    for seed in range(count):
        study, grades, _ = random_study(seed, **options)
        yield solver_section(study, grades)


def numbers(text):
    for name in filter(None, NAMES):
        text = text.replace(name, "")
    return [float(number.replace(",", "")) for number in re.findall(r"[+-]?\d[\d,]*\.?\d*", text)]


class Screen(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.found = list(sections())

    def test_every_figure_of_a_sentence_stands_in_one_printed_row(self):
        checked = 0
        for section in self.found:
            printed = []
            for table in section.screen:
                # The terminal's own lines, so a column or a row that it leaves out does not count.
                lines = as_text(replace(table, caption="")).splitlines()[4:]
                lines = [re.sub(r"^.*?  (?=[\d\[+-])", "", line) for line in lines]
                for cells in map(numbers, lines):
                    printed.append({*cells, *(round(100 * cell, 1) for cell in cells)})
            for sentence in section.findings:
                figures = set(numbers(sentence))
                checked += len(figures)
                self.assertTrue(any(figures <= row for row in printed), sentence)
        self.assertGreater(checked, 2000)

    def test_a_solver_is_called_better_just_where_its_row_shows_it(self):
        seen = set()
        for section in self.found:
            for table in section.screen:
                if table.name == "solver_pairs":
                    row, said = table.rows[0], " ".join(section.findings)
                    is_shown = row["basis"] == "true" and (row["ci_low"] or 0) > 0
                    self.assertEqual(f"{row['a']} is better than {row['b']}." in said, is_shown)
                    self.assertEqual("not shown to differ" in said, not is_shown)
                    self.assertGreaterEqual(row["rate_a"], row["rate_b"] - 1e-9)
                    seen.add(is_shown)
        self.assertEqual(seen, {True, False})

    def test_the_judge_is_called_off_only_where_the_errors_interval_excludes_zero(self):
        accused = 0
        for section in self.found:
            rows = section.json["solvers"].values()
            off = [row for row in rows if row["judge_is"]]
            self.assertEqual("rate is too" in " ".join(section.findings), bool(off))
            for row in off:
                self.assertGreater(row["judge_error_low"] * row["judge_error_high"], 0)
            accused += len(off)
        self.assertGreater(accused, 20)

    def test_the_errors_interval_widens_with_the_number_of_solvers(self):
        def reach(solvers):
            rows = [(s, "p", True, n < 10 if n < 20 else None) for s in solvers for n in range(99)]
            drawn = [n for n, row in enumerate(rows) if row[3] is not None]
            row = solver_section(study_of_rows(rows), one_draw(len(rows), drawn)).json["solvers"][
                "A"
            ]
            return round(row["judge_error"] - row["judge_error_low"], 3), round(row["true_high"], 3)

        self.assertGreater(reach("ABCDEF")[0], 1.25 * reach("A")[0])
        self.assertEqual(reach("ABCDEF")[1], reach("A")[1])

    def test_a_perfect_judge_or_marker_is_never_accused(self):
        for section in sections(is_perfect=True):
            self.assertNotRegex(" ".join(section.findings), "too high|too low|fool")
        generator = random.Random(0)
        for _ in range(100):
            rows = [(*row[:2], row[3], row[3]) for row in inflated_olympiad(generator, (4,), 0.3)]
            truth, _ = true_total_trial(generator, rows, generator.randint(1, 24))
            self.assertEqual(truth.judge_is, "")

    def test_a_perfect_marker_is_not_accused_by_an_unlucky_sample(self):
        for rare, usual in ((2, 5.5), (5.5, 2)):
            rows = [("A", "p", rare, rare)] * 40 + [("A", "p", usual, None)] * 200
            study = marked_study(rows)
            [total] = human_totals(study, study.systems[0], {"p": 7}, one_draw(240, range(40)))
            self.assertGreater(total.truth.error_ci.low * total.truth.error_ci.high, 0)
            self.assertEqual(total.truth.judge_is, "")

    def test_undecided_proofs_do_not_make_the_judge_too_low(self):
        rows = [("A", "p", None, True)] * 9 + [("A", "p", False, True), ("A", "p", None, False)]
        [row] = solver_section(study_of_rows(rows)).json["solvers"].values()
        self.assertEqual((row["judge_error_high"], row["judge_is"]), (0, None))

    def test_a_markers_partial_scores_are_a_group_of_their_own(self):
        rows = [("A", "p", 0, 0), ("A", "p", 4, 2)] + [("A", "p", 4, None)] * 2
        study = marked_study(rows)
        [total] = human_totals(study, study.systems[0], {"p": 7}, one_draw(4, range(2)))
        self.assertAlmostEqual(total.truth.value * total.worth, 1.5)

    def test_an_estimate_is_led_by_its_range(self):
        estimated = [s.findings[0] for s in self.found if "The estimate is" in s.findings[0]]
        self.assertGreater(len(estimated), 30)
        for sentence in estimated:
            self.assertRegex(sentence, r"^The true pass rate.* is between [\d.]+% and [\d.]+% on ")

    def test_every_rate_says_what_it_covers(self):
        for section in self.found:
            for table in section.screen + section.detail:
                shown = {column.key for column in for_display(table).columns}
                if "pass_rate" in shown or "pass_at_k" in shown:
                    self.assertTrue(shown & {"n", "proofs"})
                    has_ids = any(row["problems"] for row in table.rows)
                    self.assertEqual("problems" in shown, has_ids)
                    key = "pass_rate" if "pass_rate" in shown else "pass_at_k"
                    is_open = any(row[f"{key}_at_most"] > row[key] for row in table.rows)
                    self.assertEqual(f"{key}_at_most" in shown, is_open)

    def test_a_files_columns_never_vary_and_every_table_fits_a_terminal(self):
        headers = {}
        for section in self.found:
            for table in section.screen + section.detail:
                header = as_csv(table).splitlines()[0]
                self.assertEqual(headers.setdefault(table.name, header), header)
                self.assertLessEqual(
                    max(map(len, as_text(table).splitlines())), 100, as_text(table)
                )
        self.assertEqual(len(headers), 8)

    def test_the_judges_figures_hold_whatever_becomes_of_the_undecided(self):
        for seed, passes in product(range(60), (0, 0.5, 1)):
            study, _, _ = random_study(seed)
            study = replace(study, human_verdicts=[None] * len(study.ids))
            [judge], generator = study.systems, random.Random(seed)
            votes = [generator.random() < passes if v is None else v for v in judge.votes]
            now = solver_section(study).json
            then = solver_section(replace(study, systems=[replace(judge, votes=votes)])).json
            for name, row in now["solvers"].items():
                settled = then["solvers"][name]
                self.assertTrue(
                    row["pass_rate"] <= settled["pass_rate"] <= row["pass_rate_at_most"]
                )
                for k, figure in settled["pass_at_k"].items():
                    self.assertTrue(row["pass_at_k"][k] <= figure <= row["pass_at_k_at_most"][k])
            for pair, settled in zip(now["solver_pairs"], then["solver_pairs"], strict=True):
                if pair["ci_low"] is not None:
                    self.assertTrue(pair["ci_low"] <= settled["difference"] <= pair["ci_high"])


class Advice(unittest.TestCase):
    def test_it_asks_for_grades_where_grading_everything_would_halve_the_interval(self):
        ratios = {"grades": [], "problems": []}
        for seed, shape in product(range(15), ((12, (4, 4)), (100, (4, 4)))):
            [now], [later] = (
                compare_solvers(solvers_of(*equal_solvers(random.Random(seed), *shape, 0.3, n)))
                for n in (20, None)
            )
            ratios[now.needs].append((later.ci.high - later.ci.low) / (now.ci.high - now.ci.low))
        self.assertEqual(list(map(len, ratios.values())), [15, 15])
        self.assertLess(max(ratios["grades"]), 0.5)
        self.assertGreaterEqual(sum(ratio > 0.5 for ratio in ratios["problems"]), 12)

    def test_that_many_more_grades_do_halve_a_rates_interval(self):
        generator, ratios = random.Random(2), []
        for _ in range(40):
            right = [generator.random() < 0.4 for _ in range(600)]
            votes = [generator.random() < (0.8 if each else 0.2) for each in right]

            def row(n, right=right, votes=votes):
                rows = [("A", "", votes[i], right[i] if i < n else None) for i in range(600)]
                section = solver_section(study_of_rows(rows), one_draw(600, range(n)))
                return section.json["solvers"]["A"]

            now = row(30)
            later = row(30 + now["grades_to_halve"])
            ratios.append(
                (later["true_high"] - later["true_low"]) / (now["true_high"] - now["true_low"])
            )
        self.assertAlmostEqual(sum(ratios) / len(ratios), 0.5, delta=0.04)


class TheSystemThatMeasures(unittest.TestCase):
    def judged(self, seed, names):
        """Three judges, of which the second errs least."""
        generator = random.Random(seed)
        right = [generator.random() < 0.4 for _ in range(200)]
        study = study_of_rows([("AB"[n % 2], f"p{n // 4}", r, r) for n, r in enumerate(right)])
        systems = []
        for name, errs in zip(names, (0.3, 0.03, 0.3), strict=True):
            votes = [each != (generator.random() < errs) for each in right]
            systems.append(replace(study.systems[0], name=name, votes=votes))
        return replace(study, systems=sorted(systems, key=lambda system: system.name))

    def test_it_is_the_best_known_under_any_names_with_or_without_grades(self):
        for seed, names in product(range(20), ("xyz", "yxz", "xzy")):
            study = self.judged(seed, names)
            self.assertEqual(main_judge(study).name, names[1])
            self.assertEqual(main_judge(replace(study, human_verdicts=[None] * 200)).name, names[1])

    def test_the_humans_outweigh_the_other_judges(self):
        study = self.judged(0, "xyz")
        bad = study.systems[0]
        study = replace(study, systems=[bad, replace(bad, name="copy"), study.systems[1]])
        self.assertEqual(main_judge(study).name, "y")

    def test_a_panel_goes_first_only_if_somebody_ran_it(self):
        study = replace(self.judged(0, "xyz"), human_verdicts=[None] * 200)
        for replay, expected in ((True, "y"), (False, "all")):
            systems = [*study.systems, panel("all", study.systems, 3, replay=replay)]
            self.assertEqual(main_judge(replace(study, systems=systems)).name, expected)

    def test_a_name_picks_another(self):
        study = self.judged(0, "xyz")
        self.assertIn("--judge with x or z", solver_section(study).screen[0].caption)
        rows = solver_section(study, judge="z").json["solvers"].values()
        self.assertEqual({row["judge"] for row in rows}, {"z"})
