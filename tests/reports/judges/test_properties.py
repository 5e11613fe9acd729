"""What every report on judges promises, checked on seeded random studies."""

import json
import random
import re
from itertools import combinations
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from judge_lib.presets import CHEAP
from judge_lib.scores import RUN_COLUMNS
from judge_lib.stats.paired import holm_confidence_levels, paired_difference
from tests.support import Case, run

RUNS = ("orig", "rep1", "rep2")
NAMES = ("alpha", "bravo", "delta", "gamma", "kilo", "omega", "sigma")


class RandomStudy(NamedTuple):
    human: list  # a score, or None
    problems: list
    judges: list  # each a list of runs, which map a row to a score, or to None for a failed call
    prices: list


def random_study(seed, fewest=2, flawless=False):
    """Judges of uneven skill and cover. Small studies are common, since they have most ties."""
    rng = random.Random(seed)
    n = rng.choice([4, 8, 30, 30, 200])
    problem_count = rng.choice([0, 1, 3, 12])
    problems = [f"p{rng.randrange(problem_count)}" if problem_count else "" for _ in range(n)]
    truth = [rng.choice([0, 0, 7]) for _ in range(n)]
    judges = []
    for _ in range(rng.randint(fewest, len(NAMES))):
        skill = rng.choice([0.5, 0.8, 0.98, 1.0])
        failing = 0 if flawless else rng.choice([0, 0, 0, 0.05, 0.3])
        runs = []
        for number in range(rng.choice([1, 1, 2, 3])):
            cover = rng.choice([1, 0.2] if number else [1, 1, 1, 1, 1 if flawless else 0.7])
            rows = [row for row in range(n) if row == 0 or rng.random() < cover]
            scores = {row: truth[row] if rng.random() < skill else 7 - truth[row] for row in rows}
            runs.append({row: None if rng.random() < failing else scores[row] for row in rows})
        judges.append(runs)
    ungraded = 0 if flawless else rng.choice([0, 0, 0, 0.2, 0.8])
    human = [None if rng.random() < ungraded else score for score in truth]
    return RandomStudy(human, problems, judges, [rng.choice(["", 0.01, 0.01, 0.5]) for _ in judges])


def verdicts(runs, row):
    """A judge's votes on one proof."""
    return [run[row] >= 6 for run in runs if run.get(row) is not None]


def panel_verdicts(members, needed, row):
    """A panel's verdicts on one proof, in the runs in which every member voted on it."""
    ballots = ([run.get(row) for run in runs] for runs in zip(*members, strict=False))
    return [sum(s >= 6 for s in ballot) >= needed for ballot in ballots if None not in ballot]


class RandomStudies(Case):
    def folder(self, study, names=NAMES):
        """Write a score folder. Every third proof is by another solver, and on another topic."""
        lines = ["grading_id,problem_id,human_score,solver,topic"]
        for row, (score, problem) in enumerate(zip(study.human, study.problems, strict=True)):
            grade = "" if score is None else score
            lines.append(f"{row},{problem},{grade},s{row % 3 // 2},t{row % 3}")
        if all(score is None for score in study.human):
            lines = [line.replace(",s1,", ",s0,") for line in lines]
        self.write("f/instances.csv", "\n".join(lines))
        calls = []
        for name, runs, price in zip(names, study.judges, study.prices, strict=False):
            for label, scores in zip(RUNS, runs, strict=False):
                for row, score in scores.items():
                    cell = "" if score is None else score
                    calls.append(f"{row},{name},,{label},{cell},,,,{price},,,,")
        self.write("f/runs/all.csv", "\n".join([",".join(RUN_COLUMNS), *sorted(calls)]))
        return "f"

    def screen(self, *words):
        ran = run("report", *words)
        self.assertEqual(ran.status, 0, ran.err)
        self.assertLessEqual(max(map(len, ran.out.splitlines())), 100, ran.out)
        return " ".join(ran.out.split())


class Properties(RandomStudies):
    def test_a_panels_figure_is_the_mean_of_runs_that_all_its_members_made(self):
        checked = 0
        for seed in range(40):
            study = random_study(seed)
            report = self.report(self.folder(study))
            runs_of = dict(zip(NAMES, study.judges, strict=False))
            ranked = [row["system"] for row in report["tables"].get("ranking", {}).get("rows", ())]
            shared = [
                row
                for row, score in enumerate(study.human)
                if score is not None and all(verdicts(runs_of[name], row) for name in ranked)
            ]
            for rule in report["tables"].get("cost_replay", {}).get("rows", ()):
                members, needed = [runs_of[n] for n in rule["judges"]], int(rule["needs"][0])
                is_one_run = min(map(len, members)) == 1
                if is_one_run and any(m[0].get(row) is None for m in members for row in shared):
                    continue  # One run decides as a live panel does, which the next test checks.
                right = [
                    fmean(vote == (study.human[row] >= 6) for vote in votes)
                    for row in shared
                    if (votes := panel_verdicts(members, needed, row))
                ]
                self.assertEqual(rule["n"], len(right), seed)
                self.assertAlmostEqual(
                    rule["pass_agree"], fmean(right) if right else None, msg=seed
                )
                checked += 1
        self.assertGreater(checked, 500)

    def test_a_run_that_one_member_missed_counts_for_nothing(self):
        right, wrong = dict.fromkeys(range(4), 7), dict.fromkeys(range(4), 0)
        for missed in ({0: 7}, {0: 7, 1: None, 2: None, 3: None}):
            study = RandomStudy([7] * 4, [""] * 4, [[right, wrong], [right, missed]], ["", ""])
            pair = self.report(self.folder(study, CHEAP))["systems"]["pair"]
            self.assertEqual(pair["pass_agree"], 3.5 / 4)
        study = RandomStudy([0] * 4, [""] * 4, [[wrong], [{0: 0, 1: None}]], ["", ""])
        pair = self.report(self.folder(study, CHEAP))["systems"]["pair"]
        self.assertEqual((pair["n"], pair["proofs"], pair["undecided"]), (2, 2, 0))

    def test_a_proof_that_only_a_repeat_covers_is_compared_too(self):
        study = RandomStudy([None, 7], ["", ""], [[{0: 7}, {1: 7}], [{0: 7, 1: 0}]], ["", ""])
        [pair] = self.report(self.folder(study))["pairs"]
        self.assertEqual((pair["n"], pair["difference"]), (1, -1))

    def test_a_mostly_graded_study_fits_30_lines_with_the_table_first(self):
        for seed in range(40):
            study = random_study(seed)
            if 2 * study.human.count(None) > len(study.human):
                continue
            lines = run("report", self.folder(study)).out.splitlines()
            self.assertLessEqual(len(lines), 30, seed)
            self.assertLessEqual(max(map(len, lines)), 100, seed)
            self.assertIn("System", lines[3])

    def rankings(self, seeds):
        """Yield each study whose screen is a ranking, with its report."""
        for seed in range(seeds):
            study = random_study(seed, fewest=1)
            report = self.report(self.folder(study))
            if report["title"] == "Judges vs human grades":
                yield seed, study, report

    def test_a_finding_claims_just_what_its_rows_interval_shows(self):
        seen = set()
        for seed, _, report in self.rankings(80):
            headline, said = report["findings"][0], " ".join(report["findings"])
            best, *others = report["tables"]["ranking"]["rows"]
            self.assertEqual(best["pass_agree"], max(row["pass_agree"] for row in (best, *others)))
            claim = re.search(r"and is significantly better than (.*)|Only (.*) signif", headline)
            worse = [row["system"] for row in others if row["vs_best_high"] < 0]
            self.assertEqual(bool(claim), bool(worse), seed)
            if claim and len(worse) <= 4:
                self.assertEqual(re.findall("|".join(NAMES), claim[0]), worse, seed)
            seen.add(bool(claim))
            for constant in report["tables"]["ranking"]["footer"]:
                low, high = constant["vs_best_low"], constant["vs_best_high"]
                self.assertEqual("is significantly worse than the rule" in said, low > 0, seed)
                self.assertEqual("better than the rule" in said, low <= 0 <= high, seed)
        self.assertEqual(seen, {True, False})

    def test_a_rows_figures_come_from_the_same_proofs(self):
        for seed, _, report in self.rankings(60):
            tables = [table for name, table in report["tables"].items() if "ranking" in name]
            for table in tables:
                best, *others = table["rows"] + table["footer"]
                for row in others:
                    self.assertEqual((row["n"], row["compared"]), (best["n"], best["n"]), seed)
                    self.assertAlmostEqual(row["vs_best"], row["pass_agree"] - best["pass_agree"])
                    self.assertTrue(row["vs_best_low"] <= row["vs_best"] <= row["vs_best_high"])

    def test_a_statement_about_one_judge_covers_all_its_proofs(self):
        beyond_the_table = 0
        for seed, study, report in self.rankings(60):
            best = report["tables"]["ranking"]["rows"][0]
            runs = study.judges[NAMES.index(best["system"])]
            wrong = [verdicts(runs, row) for row, score in enumerate(study.human) if score == 0]
            accepted = [fmean(votes) for votes in wrong if votes]
            stated = re.search(r"accepts ([\d.]+)% of (\d+) wrong", report["findings"][1])
            self.assertEqual(int(stated[2]) if stated else 0, len(accepted), seed)
            if stated:
                self.assertAlmostEqual(float(stated[1]), 100 * fmean(accepted), delta=0.051)
            is_beyond = report["systems"][best["system"]]["n"] > best["n"]
            self.assertEqual(report["findings"][1].startswith("On all"), is_beyond, seed)
            beyond_the_table += is_beyond
            is_partial = best["n"] < len(study.human) - study.human.count(None)
            scope = re.search(r"(\d+) (shared proof|proofs? it decided)", report["findings"][0])
            self.assertEqual(int(scope[1]) if scope else None, best["n"] if is_partial else None)
        self.assertGreater(beyond_the_table, 5)

    def test_prompts_of_one_model_never_share_a_panel(self):
        for seed in range(15):
            rng = random.Random(seed)
            names = [f"{rng.choice(['x', 'x', 'y'])}-prompt-{name}" for name in NAMES]
            tables = self.report(self.folder(random_study(seed), names))["tables"]
            for rule in tables.get("cost_replay", {}).get("rows", ()):
                models = [name[0] for name in rule["judges"]]
                self.assertEqual(len(set(models)), len(models), seed)

    def test_rules_that_rest_on_different_runs_say_so(self):
        right, wrong = dict.fromkeys(range(4), 7), dict.fromkeys(range(4), 0)
        for second_judge, differ in (([wrong], True), ([wrong, wrong], False)):
            study = RandomStudy([7] * 4, [""] * 4, [[right, right], second_judge], ["", ""])
            caption = self.report(self.folder(study))["tables"]["rules"]["caption"]
            self.assertEqual("some rest on fewer" in caption, differ)

    def in_numbers(self, study, names):
        """The report's words and figures, with each judge known by its votes and its price."""
        report = self.report(self.folder(study, names))
        tables = report["tables"]
        rules = [(row["judges"], row["needs"]) for row in tables.get("rules", {}).get("rows", ())]
        pairs = [pair for pair in report["pairs"] if {pair["a"], pair["b"]} <= set(names)]
        parts = [report["findings"], tables.get("ranking", {}).get("rows"), rules]
        parts.append(
            [row["pass_agree"] for row in tables.get("rule_selection", {}).get("rows", ())]
        )
        lines = [json.dumps(part) for part in (*parts, *pairs)]
        twins = [(runs, price) for runs, price in zip(study.judges, study.prices, strict=True)]
        for name, judge in zip(names, twins, strict=False):
            lines = [line.replace(name, f"<{twins.index(judge)}>") for line in lines]
        return lines[: len(parts)], sorted(lines[len(parts) :])

    def test_what_is_said_does_not_depend_on_the_judges_names(self):
        for seed in range(40):
            study = random_study(seed)
            names = random.Random(seed).sample(NAMES, len(study.judges))
            self.assertEqual(self.in_numbers(study, NAMES), self.in_numbers(study, names), seed)

    def test_nor_on_simulated_panels(self):
        for seed in range(30):
            study = random_study(seed, fewest=3)
            words, pairs = self.in_numbers(study, NAMES)
            words_with_panels, pairs_with_panels = self.in_numbers(study, [*CHEAP, *NAMES[3:]])
            self.assertIn("all-three-pass", self.report("f")["systems"])
            self.assertEqual((words[:2], pairs), (words_with_panels[:2], pairs_with_panels), seed)

    def test_both_ends_of_an_interval_have_holms_correction_over_every_pair(self):
        for seed in range(15):
            study = random_study(seed, fewest=3, flawless=True)
            best, *others = self.report(self.folder(study))["tables"]["ranking"]["rows"]
            right = {
                name: [
                    fmean(vote == (score >= 6) for vote in verdicts(runs, row))
                    for row, score in enumerate(study.human)
                ]
                for name, runs in zip(NAMES, study.judges, strict=False)
            }

            def difference(a, b, right=right, problems=study.problems):
                rows = zip(problems, right[a], right[b], strict=True)
                return paired_difference([(problem, x - y, 1) for problem, x, y in rows])

            pairs = list(combinations(right, 2))
            levels = holm_confidence_levels([round(difference(*pair).p, 12) for pair in pairs])
            level_of = dict(zip(map(frozenset, pairs), levels, strict=True))
            for row in others:
                pair = (row["system"], best["system"])
                low, high = difference(*pair).interval(level_of[frozenset(pair)])
                self.assertAlmostEqual(row["vs_best_low"], low, 2, seed)
                self.assertAlmostEqual(row["vs_best_high"], high, 2, seed)

    def test_the_leader_is_among_the_rules_and_each_rule_has_one_name(self):
        for seed in range(20):
            study = random_study(seed, fewest=3, flawless=True)
            self.folder(study, [*CHEAP, *NAMES[3:]])
            if seed % 2:
                self.write("f/published.csv", "")  # The paper's own report ranks its panels.
            tables = self.report("f")["tables"]
            Path("f/published.csv").unlink(missing_ok=True)
            leader = tables["ranking"]["rows"][0]
            [rule] = [row for row in tables["rules"]["rows"] if row["system"] == leader["system"]]
            self.assertEqual(rule["pass_agree"], leader["pass_agree"], seed)
            self.assertTrue(seed % 2 or rule["rule"] == "alone")
            names = {}
            for row in (*tables["rules"]["rows"], *tables["cost_replay"]["rows"]):
                names.setdefault((frozenset(row["judges"]), row["needs"]), set()).add(row["system"])
            self.assertEqual({len(own) for own in names.values()}, {1})
            self.assertEqual(len(set().union(*names.values())), len(names))
            self.assertIn(tables["rule_selection"]["rows"][1]["rule"], set().union(*names.values()))

    def test_no_outcome_of_the_undecided_moves_a_figure_past_what_was_said(self):
        checked = 0
        for seed in range(40):
            study = random_study(seed)
            study = study._replace(judges=[runs[:1] for runs in study.judges])
            before = self.report(self.folder(study))
            rng = random.Random(seed)
            lean = rng.choice([0, 0.5, 1])
            settled = [
                [{row: 7 * (rng.random() < lean) if s is None else s for row, s in run.items()}]
                for [run] in study.judges
            ]
            after = self.report(self.folder(study._replace(judges=settled)))
            for name, row in before["systems"].items():
                rate = after["systems"][name]["pass_rate"]
                self.assertTrue(row["pass_rate"] <= rate <= row["pass_rate_at_most"] + 1e-9, seed)
            settled_pairs = {frozenset((p["a"], p["b"])): p for p in after["pairs"]}
            for pair in before["pairs"]:
                other = settled_pairs[frozenset((pair["a"], pair["b"]))]
                gap = other["difference"] * (1 if other["a"] == pair["a"] else -1)
                self.assertTrue(pair["ci_low"] <= gap <= pair["ci_high"], seed)
            if "undecided" not in before["tables"]:
                continue
            bounds = before["tables"]["undecided"]["rows"]
            scores_of = {name: run for name, [run] in zip(NAMES, settled, strict=False)}
            given = set.intersection(*(set(scores_of[row["system"]]) for row in bounds))
            graded = [row for row in given if study.human[row] is not None]
            for row in bounds:
                agreement = fmean(scores_of[row["system"]][at] == study.human[at] for at in graded)
                self.assertTrue(row["least"] - 1e-9 <= agreement <= row["most"] + 1e-9, seed)
                checked += 1
        self.assertGreater(checked, 30)

    def test_every_rate_says_which_proofs_and_problems_it_covers(self):
        for seed in range(30):
            study = random_study(seed)
            printed = self.screen(self.folder(study), "--all")
            report = self.report("f")
            for name, runs in zip(NAMES, study.judges, strict=False):
                problems = len({study.problems[row] for run in runs for row in run} - {""})
                self.assertEqual(report["systems"][name]["problems"], problems or None, seed)
            for row in report["tables"].get("ranking", {}).get("rows", ()):
                of = f"(,| of) {row['problems']} problem" if any(study.problems) else ""
                self.assertRegex(printed, f"{row['n']} proofs?{of}")
            if not any(study.problems):
                self.assertNotIn("clustered by problem", printed, seed)

    def main_table(self, *words):
        return next(iter(self.report(*words)["tables"]))

    def test_the_screen_answers_the_question_that_was_asked(self):
        for seed in range(8):
            study = random_study(seed, flawless=True)
            self.folder(study)
            self.write("grades.csv", f"id,human_score\n0,{study.human[0]}\n")
            judge = random.Random(seed).choice(NAMES[: len(study.judges)])
            self.assertIn("ranking", self.main_table("f"))
            self.assertIn("vs_baseline", self.main_table("f", "--baseline", judge, "--by", "topic"))
            for words in (("--by", "solver"), ("--human", "grades.csv"), ("--judge", judge)):
                self.assertIn("solvers", self.main_table("f", *words))
                self.assertNotIn("vs best", self.screen("f", *words))
                self.assertRegex(self.screen("f", *words, "--all"), r"vs best.* (accepts|rejects)")
            solvers = self.report("f", "--by", "solver", "--judge", judge)["solvers"]
            self.assertEqual({row["judge"] for row in solvers.values()}, {judge})
            self.assertIn("breakdown", self.main_table("f", "--by", "topic", "--judge", judge))
        self.assertRejected(run("report", "f", "--judge", "nobody"), "choose from alpha, bravo")

    def test_a_held_out_problem_has_no_part_in_choosing_its_rule(self):
        # Each problem must be scored by a rule that is best when its grades are taken away.
        for seed in range(12):
            rng = random.Random(seed)
            problems = rng.choices("pq", k=300)
            human = rng.choices([0, 7], k=300)
            judges = [[{row: rng.choice([0, 7]) for row in range(300)}] for _ in NAMES]
            study = RandomStudy(human, problems, judges, [""] * len(NAMES))
            held_out = self.report(self.folder(study))["tables"]["rule_selection"]["rows"][0]
            right, is_clear = {0}, True
            for problem in "pq":
                hidden = [None if p == problem else s for p, s in zip(problems, human, strict=True)]
                tables = self.report(self.folder(study._replace(human=hidden)))["tables"]
                alone = [row["pass_agree"] for row in tables["ranking"]["rows"]]
                is_clear &= alone[4] > alone[5]  # Otherwise there is more than one shortlist.
                best = tables["cost_replay"]["rows"][0]["pass_agree"]
                tied = [row for row in tables["cost_replay"]["rows"] if row["pass_agree"] == best]
                rows = [row for row in range(300) if problems[row] == problem]
                scores = set()
                for rule in tied:
                    members = [judges[NAMES.index(name)] for name in rule["judges"]]
                    votes = [panel_verdicts(members, int(rule["needs"][0]), row) for row in rows]
                    scores.add(sum(v == [human[r] == 7] for v, r in zip(votes, rows, strict=True)))
                right = {so_far + score for so_far in right for score in scores}
            if is_clear:
                self.assertIn(round(held_out["pass_agree"] * 300), right, seed)
