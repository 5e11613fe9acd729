"""`report --baseline`: each system against one, and the verdicts that changed."""

import random
from pathlib import Path
from statistics import fmean

from judge_lib.stats.intervals import tango_ci
from tests.reports.judges.test_properties import NAMES, RandomStudies, random_study, verdicts
from tests.reports.test_report import Reports
from tests.support import SCORES, completion, proof, read_csv, run, scored


class TwoPrompts(Reports):
    def setUp(self):
        super().setUp()
        human = [0] * 6 + [7] * 4 + [7, 0] * 15
        old = [7] * 5 + [0] + [0, 7, 7, 7] + human[10:]
        new = [0] * 5 + [7] + [7, 0, 0, 7] + human[10:]
        self.columns = {"old": old, "new": new}
        self.sheet(human_score=human, **self.columns)

    def test_worked_figures(self):
        systems = self.report("s.csv", "--baseline", "old")["systems"]
        self.assertIsNone(systems["old"]["vs_baseline"])
        result = systems["new"]["vs_baseline"]
        self.assertEqual((result["fixed"], result["broken"]), (list("012346"), list("578")))
        self.assertEqual((result["n"], result["difference"]), (40, 3 / 40))
        self.assertEqual((result["ci_low"], result["ci_high"]), tango_ci(6, 3, 40))
        self.assertEqual((result["false_pass_change"], result["false_fail_change"]), (-4, 1))
        self.assertIsNone(result["cost_ratio"])

    def test_the_screen_states_the_conclusion(self):
        screen = self.screen("s.csv", "--baseline", "old")
        for part in (
            "new 92.5 +7.5 [-8.2, +23.5] no 6 3 -4 +1",
            "new is not significantly different from old: 92.5% agreement against 85.0%, on 40",
            "Non-inferiority at a margin of 5 points is not established: it could be 8.2 points",
            "It fixed 6 proofs (0, 1, 2 and 3 more) and broke 3 proofs (5, 7 and 8).",
        ):
            self.assertIn(part, screen)
        wider = self.screen("s.csv", "--baseline", "old", "--margin", 0.1)
        self.assertIn(
            "non-inferior at a margin of 10 points: it is at most 8.2 points worse.", wider
        )

    def test_a_loss_beyond_the_margin_is_called_inferior(self):
        self.sheet(human_score=[7] * 40, old=[7] * 40, new=[7, 0] * 20)
        least = -100 * tango_ci(0, 20, 40)[1]
        self.assertIn(
            f"It is inferior at a margin of 5 points: it is at least {least:.1f} points worse.",
            self.screen("s.csv", "--baseline", "old"),
        )
        unclear = self.screen("s.csv", "--baseline", "old", "--margin", 0.5)
        self.assertIn("50 points is not established", unclear)
        self.assertIn("margin of 5 points. It fixed", self.screen("s.csv", "--baseline", "new"))

    def test_the_baselines_agreement_says_how_many_proofs_it_covers(self):
        self.assertIn("baseline's agreement 85.0%. ", self.screen("s.csv", "--baseline", "old"))
        self.sheet(human_score=[7] * 5, old=[7, 7, "", "", ""], new=[7] * 5)
        screen = self.screen("s.csv", "--baseline", "old")
        self.assertIn("5 proofs, baseline's agreement 100.0% on 2.", screen)

    def test_out_lists_the_proofs(self):
        run("report", "s.csv", "--baseline", "old", "--out", "o")
        rows = read_csv("o/tables/changed_verdicts.csv")
        changes = [(row["id"], row["change"]) for row in rows]
        self.assertEqual(changes, [(n, "fixed") for n in "012346"] + [(n, "broken") for n in "578"])
        verdicts = [rows[0][key] for key in ("human", "baseline_verdict", "verdict")]
        self.assertEqual(verdicts, ["fail", "pass", "fail"])
        figure = Path("o/figures/vs_baseline.svg").read_text(encoding="utf-8")
        for text in (
            ">new<",
            ">Non-inferiority margin<",
            "agreement from old (percentage points)<",
        ):
            self.assertIn(text, figure)

    def test_without_human_grades_the_changed_verdicts_are_listed(self):
        run("report", "s.csv", "--baseline", "old", "--out", "graded")
        self.sheet(**self.columns)
        result = self.report("s.csv", "--baseline", "old")["systems"]["new"]["vs_baseline"]
        self.assertEqual(result["changed"], list("012345678"))
        self.assertEqual([result["fixed"], result["broken"], result["difference"]], [[], [], None])
        self.assertEqual(result["pass_rate_difference"], -5 / 40)
        screen = self.screen("s.csv", "--baseline", "old", "--out", "ungraded")
        self.assertIn("new changes 9 of 40 verdicts of old: 2 to pass and 7 to fail.", screen)
        self.assertNotIn("Fixed", screen)
        headings = [
            list(read_csv(f"{out}/tables/vs_baseline.csv")[0]) for out in ("graded", "ungraded")
        ]
        self.assertEqual(*headings)

    def test_a_baseline_must_exist_and_share_proofs(self):
        self.assertRejected(run("report", "s.csv", "--baseline", "x"), "--baseline x", "new, old")
        self.sheet(a=[7, ""], b=["", 7], c=["", 0])
        self.assertRejected(run("report", "s.csv", "--baseline", "a"), "no other system")
        self.assertIn("with the baseline: a.", self.findings("s.csv", "--baseline", "b"))


class RunFolders(Reports):
    def test_the_cost_ratio_covers_the_proofs_that_both_have_a_price_for(self):
        def answer(request):
            if (request.model, request.name) == ("new", "0"):
                return scored(7)
            return scored(7, cost={"old": 0.04, "new": 0.01}[request.model])

        self.serve(answer)
        self.proofs(*range(4), human_score=7)
        self.call("--model", "old", "new", "--budget", "none")
        result = self.report("run", "--baseline", "old")["systems"]["new"]["vs_baseline"]
        self.assertAlmostEqual(result["cost_ratio"], 0.25)

    def test_a_folder_stands_for_its_panel_whose_members_do_not_widen_the_interval(self):
        self.proofs(*range(20), human_score=0)
        for out, fooled in (("old", "0123"), ("new", "3")):
            self.serve(lambda request, fooled=fooled: scored(7 * (request.name in list(fooled))))
            self.call("--model", "a", "b", "--rule", "all", out=out)
        report = self.report("old", "new", "--baseline", "old/")
        result = report["systems"]["all-of-a+b (new)"]["vs_baseline"]
        self.assertEqual((result["baseline"], result["fixed"]), ("all-of-a+b (old)", list("012")))
        self.assertEqual((result["ci_low"], result["ci_high"]), tango_ci(3, 0, 20))
        self.assertEqual(report["findings"][2], "It fixed 3 proofs (0, 1 and 2) and broke none.")
        self.assertEqual(len(report["tables"]["vs_baseline"]["rows"]), 3)

    def test_the_page_has_both_judges_reasons_for_a_fixed_proof(self):
        def answer(request):
            score = 7 if request.model == "old" else 0
            return completion(f"Because {request.model} thinks so. <points>{score}</points>")

        self.serve(answer)
        self.proofs("wrong", human_score=0)
        self.call("--model", "old", "new")
        run("report", "run", "--baseline", "old", "--html", "r.html")
        page = Path("r.html").read_text(encoding="utf-8")
        for part in ("#cases?judge=new&amp;kind=fixed", "Because old", "Because new"):
            self.assertIn(part, page)

    def test_beside_the_papers_scores_the_baseline_is_the_default_panel(self):
        rows = read_csv(SCORES / "instances.csv")[:38]
        self.write("proofs.jsonl", [proof(row["grading_id"]) for row in rows])
        self.serve()
        self.call("--model", "mine")
        self.assertRegex(
            self.screen("run", "scores"), "^Judges vs the baseline all-three-pass.* 38 pr"
        )
        report = self.report("scores", "run")
        self.assertIn("optimistic: all-three-pass.", report["notes"][0])
        result = report["systems"]["mine"]["vs_baseline"]
        correct = sum(int(row["human_score"]) >= 6 for row in rows)
        self.assertEqual((result["n"], result["pass_agree"]), (38, correct / 38))
        self.assertEqual(
            {row["compared"] for row in report["tables"]["ranking"]["rows"]}, {38, None}
        )

        # Naming the panel adds the paper's judges, which leave the user's interval as it was.
        with_papers = self.report("scores", "run", "--baseline", "all-three-pass")
        self.assertIn("with mine as a separate family.", " ".join(with_papers["notes"]))
        named = with_papers["systems"]
        self.assertEqual(named["mine"]["vs_baseline"], result)
        self.assertEqual(named["pair"]["vs_baseline"]["n"], 1000)
        other = self.report("scores", "run", "--baseline", "majority")["systems"]
        self.assertEqual(other["mine"]["vs_baseline"]["baseline"], "majority")

    def test_the_users_own_run_of_the_panel_is_compared_with_the_papers(self):
        self.write("proofs.jsonl", [proof("GB-0001")])
        self.serve()
        self.call("--panel", "all-three-pass")
        result = self.report("run", "scores")["systems"]["all-three-pass"]["vs_baseline"]
        self.assertEqual(result["baseline"], "all-three-pass (scores)")


class Properties(RandomStudies):
    def test_every_figure_matches_a_count_over_the_shared_proofs(self):
        checked = 0
        for seed in range(50):
            study = random_study(seed, flawless=seed % 2)
            runs_of = dict(zip(NAMES, study.judges, strict=False))
            baseline = random.Random(seed).choice(list(runs_of))
            ran = run("report", self.folder(study), "--baseline", baseline)
            self.assertLessEqual(len(ran.out.splitlines()), 30, seed)
            report = self.report("f", "--baseline", baseline)
            for name, row in report["systems"].items():
                if result := row["vs_baseline"]:
                    self.check(study, runs_of[name], runs_of[baseline], result)
                    checked += 1
        self.assertGreater(checked, 100)

    def check(self, study, runs, baselines_runs, result):
        gains, ids = [], {"fixed": [], "broken": [], "changed": []}
        for row, score in enumerate(study.human):
            votes = [verdicts(runs, row), verdicts(baselines_runs, row)]
            if not all(votes):
                continue
            own, base = map(fmean, votes)
            has_changed = min(own, base) < 0.5 < max(own, base)
            ids["changed"] += [str(row)] * has_changed
            if score is not None:
                gains.append(own - base if score >= 6 else base - own)
                ids["fixed" if gains[-1] > 0 else "broken"] += [str(row)] * has_changed
        self.assertEqual({kind: result[kind] for kind in ids}, ids)
        self.assertEqual(result["n"], len(gains))
        if gains:
            self.assertAlmostEqual(result["difference"], fmean(gains))
            errors = result["false_pass_change"] + result["false_fail_change"]
            self.assertAlmostEqual(errors, -sum(gains), delta=0.03)
            self.assertEqual(result["non_inferior"], result["ci_low"] > -0.05)
            self.assertEqual(result["differs"], result["ci_low"] > 0 or result["ci_high"] < 0)
