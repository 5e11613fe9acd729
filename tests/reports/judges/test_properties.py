"""What every report on judges promises, checked on seeded random studies."""

import json
import random
import re
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from judge_lib.presets import CHEAP
from judge_lib.scores import RUN_COLUMNS
from judge_lib.stats.paired import paired_difference
from tests.support import Case, run

RUNS = ("orig", "rep1", "rep2")
NAMES = ("alpha", "bravo", "delta", "gamma", "kilo", "omega", "sigma")
NUMBER = re.compile(r"(?<![\w.-])\d[\d,]*(?:\.\d+)?%?")


class Made(NamedTuple):
    human: list  # a score, or None
    problems: list
    judges: list  # each a list of runs, which map a row to a score, or to None for a failed call
    prices: list


def made(seed, fewest=2, flawless=False):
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
    return Made(human, problems, judges, [rng.choice(["", 0.01, 0.01, 0.5]) for _ in judges])


def verdicts(runs, row):
    """A judge's votes on one proof."""
    return [run[row] >= 6 for run in runs if run.get(row) is not None]


def panel_verdicts(members, needed, row):
    """A panel's verdicts on one proof, in the runs in which every member voted on it."""
    ballots = ([run.get(row) for run in runs] for runs in zip(*members, strict=False))
    return [sum(s >= 6 for s in ballot) >= needed for ballot in ballots if None not in ballot]


class Properties(Case):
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
        """The findings, and everything else that is printed."""
        ran = run("report", *words)
        self.assertEqual(ran.status, 0, ran.err)
        self.assertLessEqual(max(map(len, ran.out.splitlines())), 100, ran.out)
        blocks = ran.out.split("\n\n")
        findings = "".join(block for block in blocks if block.startswith("- "))
        rest = "\n".join(block for block in blocks if not block.startswith("- "))
        return " ".join(findings.split()), " ".join(rest.split())

    def test_a_panels_figure_is_the_mean_of_runs_that_all_its_members_made(self):
        checked = 0
        for seed in range(40):
            study = made(seed)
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
        self.assertGreater(checked, 1000)

    def test_a_run_that_one_member_missed_counts_for_nothing(self):
        right, wrong = dict.fromkeys(range(4), 7), dict.fromkeys(range(4), 0)
        for missed in ({0: 7}, {0: 7, 1: None, 2: None, 3: None}):
            study = Made([7] * 4, [""] * 4, [[right, wrong], [right, missed]], ["", ""])
            pair = self.report(self.folder(study, CHEAP))["systems"]["pair"]
            self.assertEqual(pair["pass_agree"], 3.5 / 4)
        study = Made([0] * 4, [""] * 4, [[wrong], [{0: 0, 1: None}]], ["", ""])
        pair = self.report(self.folder(study, CHEAP))["systems"]["pair"]
        self.assertEqual((pair["n"], pair["proofs"], pair["undecided"]), (2, 2, 0))

    def test_a_proof_that_only_a_repeat_covers_is_compared_too(self):
        study = Made([None, 7], ["", ""], [[{0: 7}, {1: 7}], [{0: 7, 1: 0}]], ["", ""])
        [pair] = self.report(self.folder(study))["pairs"]
        self.assertEqual((pair["n"], pair["difference"]), (1, -1))

    def test_every_number_and_name_in_a_sentence_is_printed_outside_it(self):
        for seed in range(60):
            findings, rest = self.screen(self.folder(made(seed)))
            findings = re.sub(
                r"\d+ more|within 5 points|Only \d+ of|Not in this [^.]*", "", findings
            )
            printed = set(NUMBER.findall(rest.replace("-", " ")))
            for number in NUMBER.findall(findings):
                number = number.rstrip(",")
                if number.endswith("%"):
                    number = f"{float(number[:-1]) / 100:.3f}"
                forms = {number, f"{number},", f"{number}.00"}
                self.assertTrue(forms & printed, (seed, number, findings, rest))
            for name in NAMES:
                self.assertTrue(name not in findings or name in rest, (seed, name))

    def test_a_sentence_claims_no_more_than_its_rows_interval(self):
        claims = set()
        for seed in range(80):
            report = self.report(self.folder(made(seed)))
            said = " ".join(report["findings"])
            self.assertNotRegex(said, r"\btie|\bequal")
            if "ranking" not in report["tables"]:
                continue
            leader, *others = report["tables"]["ranking"]["rows"]
            self.assertEqual(leader["pass_agree"], max(r["pass_agree"] for r in (leader, *others)))
            pairs = {pair["a"]: pair for pair in report["pairs"] if pair["b"] == leader["system"]}
            for row in others:
                name, pair = row["system"], pairs[row["system"]]
                low, high = row["behind_low"], row["behind_high"]
                self.assertEqual(low > 0 or high < 0, pair["differs"], seed)
                for claim, holds in (
                    (rf"is shown to be better than [^.;]*{name}", low > 0),
                    (rf"is shown to be worse than [^.;]*{name}", high < 0),
                    (rf"is not shown to differ from [^.;]*{name}", low <= 0 <= high),
                    (rf"{name}[^.;]* shown to be within 5", high < 5),
                    (r"No ranked system is shown to be within 5", high >= 5),
                ):
                    if re.search(claim, said):
                        self.assertTrue(holds, (seed, claim, row))
                        claims.add(claim.replace(name, ""))
            blind = report["tables"]["ranking"]["footer"][-1]
            self.assertEqual("better than that" in said, blind["behind_low"] > 0, seed)
            self.assertEqual("worse than that" in said, blind["behind_high"] < 0, seed)
        self.assertGreaterEqual(len(claims), 4, claims)

    def test_what_is_denied_of_the_judges_is_not_denied_of_a_panel_under_them(self):
        # The second judge may be far behind the first, but their pair is better than either.
        first = {row: 7 * (row < 10) for row in range(200)}
        second = {row: 7 * (3 <= row < 18) for row in range(200)}
        study = Made([0] * 200, [""] * 200, [[first], [second]], ["", ""])
        report = self.report(self.folder(study, CHEAP))
        pair = report["tables"]["ranking"]["footer"][0]
        self.assertEqual(pair["system"], "pair")
        self.assertLess(pair["behind_high"], 5)
        self.assertIn("No ranked system is shown to be within 5", " ".join(report["findings"]))

    def test_a_range_from_more_proofs_than_the_tables_says_so(self):
        seen = set()
        for seed in range(30):
            report = self.report(self.folder(made(seed, fewest=1)))
            if not (ranking := report["tables"].get("ranking")):
                continue
            leader, *others = ranking["rows"]
            pairs = {pair["a"]: pair for pair in report["pairs"] if pair["b"] == leader["system"]}
            for row in others:
                self.assertEqual(row["compared"], pairs[row["system"]]["n"], seed)
            most = report["systems"][leader["system"]]["n"]  # A blind rule decides every proof.
            is_wider = most > leader["n"]
            caption = ranking["caption"]
            self.assertEqual(f"with the leader, up to {most}." in caption, is_wider, seed)
            self.assertEqual("corrected" in caption, len(others) > 1, seed)
            seen.add((is_wider, len(others) > 1))
        self.assertGreaterEqual(len(seen), 3)

    def test_rules_that_rest_on_different_runs_say_so(self):
        right, wrong = dict.fromkeys(range(4), 7), dict.fromkeys(range(4), 0)
        for second_judge, differ in (([wrong], True), ([wrong, wrong], False)):
            study = Made([7] * 4, [""] * 4, [[right, right], second_judge], ["", ""])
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
            study = made(seed)
            names = random.Random(seed).sample(NAMES, len(study.judges))
            self.assertEqual(self.in_numbers(study, NAMES), self.in_numbers(study, names), seed)

    def test_nor_on_panels_that_nobody_ran(self):
        for seed in range(30):
            study = made(seed, fewest=3)
            words, pairs = self.in_numbers(study, NAMES)
            words_with_panels, pairs_with_panels = self.in_numbers(study, [*CHEAP, *NAMES[3:]])
            self.assertIn("all-three-pass", self.report("f")["systems"])
            self.assertEqual((words[:2], pairs), (words_with_panels[:2], pairs_with_panels), seed)

    def test_the_margin_is_corrected_for_the_leaders_comparisons_alone(self):
        for seed in range(15):
            study = made(seed, fewest=3, flawless=True)
            leader, *others = self.report(self.folder(study))["tables"]["ranking"]["rows"]
            runs_of = dict(zip(NAMES, study.judges, strict=False))

            def right(name, row, study=study, runs_of=runs_of):
                return fmean(v == (study.human[row] >= 6) for v in verdicts(runs_of[name], row))

            for other in others:
                gains = [
                    (problem, right(leader["system"], row) - right(other["system"], row), 1)
                    for row, problem in enumerate(study.problems)
                ]
                interval = paired_difference(gains).interval(1 - 0.05 / len(others))
                self.assertAlmostEqual(other["behind_high"], 100 * interval.high, 4, seed)

    def test_the_leader_is_among_the_rules_and_each_rule_has_one_name(self):
        for seed in range(20):
            study = made(seed, fewest=3, flawless=True)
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
            study = made(seed)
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
            ranking, bounds = before["tables"]["ranking"], before["tables"]["undecided"]["rows"]
            sway = float(re.search(r"by up to ([\d.]+) points", ranking["caption"])[1])
            scores_of = {name: run for name, [run] in zip(NAMES, settled, strict=False)}
            given = set.intersection(*(set(scores_of[row["system"]]) for row in bounds))
            graded = [row for row in given if study.human[row] is not None]
            for row, printed in zip(bounds, ranking["rows"], strict=True):
                agreement = fmean(scores_of[row["system"]][at] == study.human[at] for at in graded)
                self.assertTrue(row["least"] - 1e-9 <= agreement <= row["most"] + 1e-9, seed)
                self.assertLessEqual(100 * abs(agreement - printed["pass_agree"]), sway + 0.05)
                checked += 1
        self.assertGreater(checked, 30)

    def test_every_rate_says_which_proofs_and_problems_it_covers(self):
        for seed in range(30):
            study = made(seed)
            _, printed = self.screen(self.folder(study), "--all")
            report = self.report("f")
            for name, runs in zip(NAMES, study.judges, strict=False):
                problems = len({study.problems[row] for run in runs for row in run} - {""})
                self.assertEqual(report["systems"][name]["problems"], problems or None, seed)
            for row in report["tables"].get("ranking", {}).get("rows", ()):
                of = f" of {row['problems']} problems?" if any(study.problems) else ""
                self.assertRegex(printed, f"with the humans on {row['n']} proofs?{of};")
            if not any(study.problems):
                self.assertNotIn("clustered by problem", printed, seed)

    def test_the_screen_answers_the_question_that_was_asked(self):
        for seed in range(8):
            study = made(seed, flawless=True)
            self.folder(study)
            self.write("grades.csv", f"id,human_score\n0,{study.human[0]}\n")
            judge = random.Random(seed).choice(NAMES[: len(study.judges)])
            self.assertIn("Agreement with the humans", self.screen("f")[1])
            for words in (("--by", "solver"), ("--human", "grades.csv"), ("--judge", judge)):
                findings, rest = self.screen("f", *words)
                self.assertIn("pass rate", findings)
                self.assertNotIn("Agreement with the humans", rest)
                self.assertNotIn("everything would score", findings)
                findings, rest = self.screen("f", *words, "--all")
                self.assertIn("Agreement with the humans", rest)
                self.assertIn("everything would score", findings)
            solvers = self.report("f", "--by", "solver", "--judge", judge)["solvers"]
            self.assertEqual({row["judge"] for row in solvers.values()}, {judge})
            _, rest = self.screen("f", "--by", "topic", "--judge", judge)
            self.assertIn(f"By topic, for {judge}", rest)
            self.assertNotIn("Agreement with the humans", rest)
        self.assertRejected(run("report", "f", "--judge", "nobody"), "choose from alpha, bravo")

    def test_a_held_out_problem_has_no_part_in_choosing_its_rule(self):
        # Each problem must be scored by a rule that is best when its grades are taken away.
        for seed in range(12):
            rng = random.Random(seed)
            problems = rng.choices("pq", k=300)
            human = rng.choices([0, 7], k=300)
            judges = [[{row: rng.choice([0, 7]) for row in range(300)}] for _ in NAMES]
            study = Made(human, problems, judges, [""] * len(NAMES))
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
