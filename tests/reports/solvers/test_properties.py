"""What must hold of the solvers' screen on any study."""

import random
import re
import unittest
from dataclasses import replace
from itertools import product

from judge_lib.render.table import as_csv, as_text, format_value
from judge_lib.reports.screen import screen_text
from judge_lib.reports.solvers.pairs import compare_solvers
from judge_lib.reports.solvers.samples import solvers_of
from judge_lib.reports.solvers.screen import solver_screen
from judge_lib.reports.solvers.totals import human_totals
from judge_lib.reports.study.default_judge import main_judge
from judge_lib.reports.study.systems import panel
from tests.reports.solvers.studies import (
    equal_solvers,
    inflated_olympiad,
    judged_with_bias,
    rubric_study,
    spot_check_of,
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
        false_pass = 0 if is_perfect else generator.choice((0.05, 0.8))
        tried = [problem for problem in range(problems) if generator.random() < 0.85] or [0]
        for problem in tried:
            for _ in range(generator.choice((samples, samples, 1))):
                right.append(generator.random() < rate)
                vote = right[-1] or generator.random() < false_pass
                vote = None if generator.random() < undecided else vote
                human = right[-1] if generator.random() < graded else None
                rows.append((name, f"p{problem}" if has_ids else "", vote, human))
    by_chance = generator.choice((1, 1, 0.5, 0))
    sampled = [
        n for n, row in enumerate(rows) if row[3] is not None and generator.random() < by_chance
    ]
    grades = spot_check_of(len(rows), sampled)
    if generator.random() < 0.3:
        strata = {row: generator.randrange(3) for row in range(len(rows))}
        grades = replace(grades, strata=strata)
    return study_of_rows(rows), grades, right


def reports(count=300, **options):
    for seed in range(count):
        study, grades, _ = random_study(seed, **options)
        yield solver_screen(study, grades)


def with_judges(study, *error_rates, seed=0):
    """The study with several judges, each of which flips that share of its judge's votes."""
    generator, [judge] = random.Random(seed), study.systems
    systems = []
    for number, rate in enumerate(error_rates):
        votes = [bool(vote) != (generator.random() < rate) for vote in judge.votes]
        systems.append(replace(judge, name=f"judge-{number}", votes=votes))
    return replace(study, systems=systems)


def claims_bias(report):
    return bool(re.search("too high|too low", " ".join(report.findings)))


class Screen(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.found = list(reports())

    def test_the_table_comes_first_and_the_screen_is_short(self):
        for report in self.found:
            lines = screen_text(report).splitlines()
            self.assertLessEqual(len(lines), 30, screen_text(report))
            self.assertLessEqual(max(map(len, lines)), 100, screen_text(report))
            self.assertTrue(any(line.startswith("Solver  ") for line in lines[:5]))
            self.assertIn(len(report.findings), (1, 2, 3))

    def test_six_solvers_with_long_names_fit_in_30_lines(self):
        for seed, grades, samples in product(range(3), (None, 20), (1, 4)):
            study, checked = judged_with_bias(
                random.Random(seed), 6, 24 // samples, samples, 0.2, grades
            )
            names = [f"gemini-2.5-flash-04-{name}" for name in study.label("solver")]
            study = replace(study, labels={**study.labels, "solver": names})
            screen = screen_text(solver_screen(study, checked, by="solver", complete=False))
            self.assertLessEqual(len(screen.splitlines()), 30, screen)

    def test_the_default_screen_does_not_depend_on_the_details(self):
        for seed in range(40):
            study, grades, _ = random_study(seed)
            short = solver_screen(study, grades, complete=False)
            self.assertEqual(screen_text(short), screen_text(self.found[seed]))

    def test_a_solver_is_called_ahead_exactly_where_its_pairs_interval_excludes_zero(self):
        seen = set()
        for report in self.found:
            claim = re.search(
                r"[Bb]y [^,]+, (\S+) (?:is .*?ahead of|and) ([^ ,]+)", report.findings[0]
            )
            if not claim:
                continue
            rows = next(table.rows for table in report.tables if table.name == "solver_pairs")
            [row] = [row for row in rows if (row["a"], row["b"]) == claim.groups()]
            excludes_zero, by_humans = (row["ci_low"] or 0) > 0, row["basis"] == "true"
            self.assertEqual("ahead" in report.findings[0], excludes_zero)
            self.assertEqual("significantly ahead" in report.findings[0], row["differs"])
            self.assertEqual(
                "no human grades" in report.findings[0], excludes_zero and not by_humans
            )
            if "not significantly different" in report.findings[0]:
                self.assertTrue(row["ci_low"] <= 0 <= row["ci_high"])
            seen.add((excludes_zero, by_humans))
        self.assertEqual(len(seen), 4)

    def test_pass_at_k_has_one_value_for_each_k_and_waits_for_all(self):
        checked = 0
        for report in self.found:
            self.assertNotRegex(screen_text(report), r"pass@\d|halve")
            rows = [row for table in report.tables for row in table.rows if "k" in row]
            in_tables = [(row["solver"], row["k"], row["pass_at_k"]) for row in rows]
            solvers = report.json["solvers"].items()
            in_json = [(name, *item) for name, row in solvers for item in row["pass_at_k"].items()]
            self.assertEqual(in_tables, in_json)
            checked += len(rows)
        self.assertGreater(checked, 500)

    def test_a_rows_bias_is_the_difference_of_the_two_rates_beside_it(self):
        for report in self.found:
            for row in report.table.rows:
                if row["true_rate"] is not None:
                    bias = row["judge_error"]
                    self.assertAlmostEqual(bias, row["compared_rate"] - row["true_rate"])
                    self.assertTrue(row["judge_error_low"] <= bias <= row["judge_error_high"])
                    self.assertTrue(row["human_low"] <= row["true_rate"] <= row["human_high"])

    def test_the_judge_is_called_biased_exactly_where_the_interval_excludes_zero(self):
        biased = 0
        for report in self.found:
            for row in report.json["solvers"].values():
                if row["true_rate"] is not None:
                    excludes_zero = row["judge_error_low"] * row["judge_error_high"] > 0
                    self.assertEqual(bool(row["judge_is"]), excludes_zero)
                    self.assertTrue(claims_bias(report) or not excludes_zero)
                    biased += excludes_zero
        self.assertGreater(biased, 10)

    def test_a_perfect_judge_is_never_called_biased(self):
        for report in reports(is_perfect=True):
            self.assertNotRegex(" ".join(report.findings), "too high|too low|wrong proofs")
        generator = random.Random(0)
        for _ in range(100):
            rows = [(*row[:2], row[3], row[3]) for row in inflated_olympiad(generator, (4,), 0.3)]
            human, _ = true_total_trial(generator, rows, generator.randint(1, 24))
            self.assertEqual(human.bias.direction, "")

    def test_a_perfect_rubric_judge_is_not_called_biased_after_an_unlucky_sample(self):
        for rare, usual in ((2, 5.5), (5.5, 2)):
            rows = [("A", "p", rare, rare)] * 40 + [("A", "p", usual, None)] * 200
            study = rubric_study(rows)
            [total] = human_totals(study, study.systems[0], {"p": 7}, spot_check_of(240, range(40)))
            self.assertGreater(abs(total.human.bias.value), 0.4)
            self.assertEqual(total.human.bias.direction, "")

    def test_undecided_proofs_do_not_make_the_judge_too_low(self):
        rows = [("A", "p", None, True)] * 90 + [("A", "p", False, True), ("A", "p", None, False)]
        [row] = solver_screen(study_of_rows(rows)).json["solvers"].values()
        self.assertLess(row["judge_error"], -0.9)
        self.assertIsNone(row["judge_is"])

    def test_partial_rubric_scores_are_a_post_stratum_of_their_own(self):
        rows = [("A", "p", 0, 0), ("A", "p", 4, 2)] + [("A", "p", 4, None)] * 2
        study = rubric_study(rows)
        [total] = human_totals(study, study.systems[0], {"p": 7}, spot_check_of(4, range(2)))
        self.assertAlmostEqual(total.human.value * total.represented_points, 1.5)

    def test_undecided_proofs_are_always_shown(self):
        for report in self.found:
            has_undecided = any(row["undecided"] for row in report.table.rows)
            self.assertEqual("At most" in screen_text(report), has_undecided)

    def test_a_files_columns_never_vary_and_every_table_fits_a_terminal(self):
        headers = {}
        for report in self.found:
            for table in report.tables:
                header = as_csv(table).splitlines()[0]
                if table.name != "solver_by_problem":
                    self.assertEqual(headers.setdefault(table.name, header), header)
                self.assertLessEqual(
                    max(map(len, as_text(table).splitlines())), 100, as_text(table)
                )
        self.assertEqual(len(headers), 7)

    def test_the_judges_figures_hold_whatever_becomes_of_the_undecided(self):
        for seed, passes in product(range(60), (0, 0.5, 1)):
            study, _, _ = random_study(seed)
            study = replace(study, human_verdicts=[None] * len(study.ids))
            [judge], generator = study.systems, random.Random(seed)
            votes = [generator.random() < passes if v is None else v for v in judge.votes]
            now = solver_screen(study).json
            then = solver_screen(replace(study, systems=[replace(judge, votes=votes)])).json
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


class Bias(unittest.TestCase):
    def claims(self, *shape, **options):
        """In how many of 60 studies the judge is called biased."""
        studies = (judged_with_bias(random.Random(seed), *shape, **options) for seed in range(60))
        return sum(claims_bias(solver_screen(*study, complete=False)) for study in studies)

    def test_an_unbiased_judge_is_seldom_called_biased(self):
        self.assertLessEqual(self.claims(1, 96, 1), 6)
        self.assertLessEqual(self.claims(6, 40, 1), 6)
        self.assertLessEqual(self.claims(2, 10, 20), 6)  # Its errors cluster strongly here.
        self.assertLessEqual(self.claims(2, 30, 4, grades=30), 6)

    def test_a_biased_judge_is_usually_found(self):
        self.assertGreaterEqual(self.claims(1, 96, 1, bias=0.25), 50)
        self.assertGreaterEqual(self.claims(2, 50, 4, bias=0.25, grades=50), 36)

    def test_the_interval_widens_with_the_number_of_solvers(self):
        def margin(solvers):
            rows = [(name, f"p{n}", True, n % 2 == 0) for name in solvers for n in range(99)]
            row = solver_screen(study_of_rows(rows)).json["solvers"]["A"]
            return row["judge_error"] - row["judge_error_low"]

        self.assertGreater(margin("ABCDEF"), 1.25 * margin("A"))

    def test_hand_picked_errors_are_not_extrapolated(self):
        picked = [("A", f"p{n}", True, False) for n in range(20)]
        sampled = [("A", f"p{n}", True, True) for n in range(20, 40)]
        ungraded = [("A", f"p{n}", True, None) for n in range(40, 1000)]
        study = study_of_rows(picked + sampled + ungraded)
        [row] = solver_screen(study, spot_check_of(1000, range(20, 40))).json["solvers"].values()
        self.assertEqual((row["judge_error"], row["judge_is"]), (0.02, None))
        self.assertLess(row["judge_error_high"], 0.25)


class SeveralJudges(unittest.TestCase):
    def ungraded(self, seed, *error_rates):
        study, _, _ = random_study(seed)
        study = replace(study, human_verdicts=[None] * len(study.ids))
        return with_judges(study, *error_rates, seed=seed)

    def test_where_nothing_decides_the_screen_has_each_judges_rate(self):
        for seed in range(40):
            study = self.ungraded(seed, *(0, 0.3, 0.9)[: 2 + seed % 2])
            report = solver_screen(study, complete=False)
            lines = screen_text(report).splitlines()
            for judge in study.systems:
                for name, row in solver_screen(study, judge=judge.name).json["solvers"].items():
                    [line] = [line for line in lines if line.startswith(f"{name}  ")]
                    self.assertIn(f" {format_value(row['pass_rate'], '.1%')} ", line)

    def test_a_leader_is_named_only_if_every_judge_puts_it_first(self):
        rows = [(name, f"p{n}", name == "A", None) for name in "AB" for n in range(9)]
        study = study_of_rows(rows)
        agreed = solver_screen(with_judges(study, 0, 0)).findings[0]
        self.assertIn("Every judge gives A the highest pass rate; no human grades", agreed)
        disputed = solver_screen(with_judges(study, 0, 1)).findings[0]
        self.assertRegex(disputed, "judges disagree .*: A by judge-0; B by judge-1")

    def test_judges_of_different_solvers_are_not_said_to_disagree(self):
        study = study_of_rows([("A", "p", True, None), ("B", "p", False, None)])
        one, two, three = with_judges(study, 0, 0, 0).systems
        of_a = replace(one, given=[True, False])
        of_b = [replace(judge, given=[False, True]) for judge in (two, three)]
        report = solver_screen(replace(study, systems=[of_a, *of_b]))
        self.assertIn("no leader is named", report.findings[0])
        report = solver_screen(replace(study, systems=[of_a, of_b[0]]))
        self.assertIn("may be due to the judges", report.warnings[0])

    def test_a_name_a_real_panel_or_human_grades_decide(self):
        study = with_judges(study_of_rows([("A", "p", True, None)] * 9), 0, 1)
        both = panel("both", study.systems, 2, simulated=False)
        decided = {
            "judge-1": solver_screen(study, judge="judge-1"),
            "both": solver_screen(replace(study, systems=[*study.systems, both])),
            "judge-0": solver_screen(replace(study, human_verdicts=[True] * 9)),
        }
        for name, report in decided.items():
            self.assertIn(f"Judge: {name}.", report.subtitle)
            self.assertNotIn("solver_by_judge", [table.name for table in report.tables])

    def test_judges_that_the_human_grades_do_not_separate_are_all_shown(self):
        study = with_judges(study_of_rows([("A", "p", True, None)] * 2), 0, 1)
        screen = screen_text(solver_screen(replace(study, human_verdicts=[True, False])))
        self.assertRegex(screen, r"(?s)Human \(95% CI\).*Solver +judge-0 +judge-1")


class SampleSizeAdvice(unittest.TestCase):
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
                report = solver_screen(study_of_rows(rows), spot_check_of(600, range(n)))
                return report.json["solvers"]["A"]

            now = row(30)
            later = row(30 + now["grades_to_halve"])
            ratios.append(
                (later["true_high"] - later["true_low"]) / (now["true_high"] - now["true_low"])
            )
        self.assertAlmostEqual(sum(ratios) / len(ratios), 0.5, delta=0.04)


class DefaultJudge(unittest.TestCase):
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

    def test_it_is_the_best_under_any_names_with_or_without_grades(self):
        for seed, names in product(range(20), ("xyz", "yxz", "xzy")):
            study = self.judged(seed, names)
            self.assertEqual(main_judge(study).name, names[1])
            self.assertEqual(main_judge(replace(study, human_verdicts=[None] * 200)).name, names[1])

    def test_the_humans_outweigh_the_other_judges(self):
        study = self.judged(0, "xyz")
        bad = study.systems[0]
        study = replace(study, systems=[bad, replace(bad, name="copy"), study.systems[1]])
        self.assertEqual(main_judge(study).name, "y")

    def test_a_panel_goes_first_only_if_it_was_really_run(self):
        study = replace(self.judged(0, "xyz"), human_verdicts=[None] * 200)
        for simulated, expected in ((True, "y"), (False, "all")):
            systems = [*study.systems, panel("all", study.systems, 3, simulated=simulated)]
            self.assertEqual(main_judge(replace(study, systems=systems)).name, expected)

    def test_a_name_picks_another(self):
        study = self.judged(0, "xyz")
        self.assertIn("--judge NAME", solver_screen(study).more)
        rows = solver_screen(study, judge="z").json["solvers"].values()
        self.assertEqual({row["judge"] for row in rows}, {"z"})
