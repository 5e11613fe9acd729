"""The report on judges, from flat sheets and the paper's scores."""

import random
import re
from pathlib import Path

from judge_lib.stats.intervals import clustered_rate_ci
from tests.support import Case, read_csv, run, shared


class Reports(Case):
    def sheet(self, **columns):
        rows = zip(*columns.values(), strict=True)
        lines = [["id", *columns], *([n, *row] for n, row in enumerate(rows))]
        return self.write("s.csv", "".join(",".join(map(str, line)) + "\n" for line in lines))

    def findings(self, *words):
        return " ".join(self.report(*words)["findings"])

    def screen(self, *words):
        ran = run("report", *words)
        self.assertEqual(ran.status, 0, ran.err)
        lines = ran.out.splitlines()
        self.assertLessEqual(len(lines), 30)
        self.assertLessEqual(max(map(len, lines)), 100)
        return " ".join(ran.out.split())


class ThePapersScores(Reports):
    def test_the_screen_opens_with_the_table(self):
        lines = run("report").out.splitlines()
        self.assertEqual(lines[0], "Judges vs human grades: the paper's validation sample")
        self.assertEqual(
            lines[1], "200 proofs, 30 problems, 57 correct. Pass = 6+ of 7. Rates in %."
        )
        self.assertRegex(lines[5], r"1 +all-three-pass \* +90.1 \[81, 95\] +85.3 +78.8 +\$0.81 +4")
        screen = self.screen()
        for part in (
            "2 pair * 89.7 [80, 95] -0.4 [-5.9, +4.9] 84.1 78.8 $0.65 4",
            "4 majority 87.3",
            "always fail 71.5 [57, 83] -18.6 [-32.3, -5.6]",
            "ranks first, with 90.1% agreement, but is not significantly better than the other 8.",
            "all-three-pass (3/3) and majority (2/3) from gpt-oss-120b, deepseek-v4-flash and",
            "gemma-4-31b; pair (2/2) from gpt-oss-120b and deepseek-v4-flash.",
            "means over runs (some incomplete).",  # Opus's second run has 20 proofs.
            "with early stopping in panels",
            "accepts 5.4% of 143 wrong proofs and rejects 21.2% of 57 correct proofs.",
            "* Panel chosen after seeing these data",
            "Table 1 has only the first runs, in which gpt-oss-120b was the best judge (87.5%).",
        ):
            self.assertIn(part, screen)
        screen = self.screen("scores")
        self.assertIn("Only gemma-4-31b@high is significantly worse.", screen)
        self.assertNotIn("Table 1", screen)

    def test_every_sample_fits_the_screen(self):
        for sample in ("prior", "remaining", "all"):
            self.assertIn("ranks first", self.screen("--sample", sample))

    def test_calling_orders_are_left_to_the_files(self):
        everything = run("report", "--all", "--out", "o").out
        self.assertNotIn(" > ", everything)
        self.assertIn("writes it as tables/cost_replay.md", everything)
        self.assertIn("gpt-oss-120b \\> ", Path("o/tables/cost_replay.md").read_text("utf-8"))

    def test_the_panel_search_waits_for_all(self):
        self.assertNotIn("cross-validated", self.screen())
        everything = " ".join(run("report", "--all").out.split())
        self.assertIn("all of gpt-oss-120b, claude-opus-4.7 91.0 12.00 89.5 $13.17", everything)
        self.assertIn("(the best rule, cross-validated) 90.0", everything)

    def test_json_is_complete_without_all(self):
        for words in ((), ("--by", "problem"), ("--baseline", "pair")):
            report = self.report(*words)
            self.assertEqual(report, self.report(*words, "--all"))
            self.assertLessEqual({"ranking", "rules", "metrics"}, report["tables"].keys())
            self.assertLessEqual(len(report["findings"]), 3)

    def test_all_of_a_judges_runs_count(self):
        report = self.report()
        gpt, deepseek = (report["systems"][name] for name in ("gpt-oss-120b", "deepseek-v4-flash"))
        self.assertEqual((gpt["runs"], gpt["n"], round(gpt["pass_agree"], 3)), (4, 200, 0.85))
        self.assertLess(gpt["pass_agree"], deepseek["pass_agree"])
        names = {"gemma-4-31b", "claude-opus-4.7"}
        [pair] = [pair for pair in report["pairs"] if {pair["a"], pair["b"]} == names]
        self.assertEqual((pair["n"], round(pair["mcnemar_p"], 4)), (200, 0.0042))

    def test_tests_intervals_and_tables_agree(self):
        report = self.report("scores")
        outcomes = {(p["differs"], p["ci_low"] > 0 or p["ci_high"] < 0) for p in report["pairs"]}
        self.assertEqual(outcomes, {(True, True), (False, False)})
        order = "gpt-oss-120b@xhigh > deepseek-v4-flash@default > gemma-4-31b@high"
        [rule] = [row for row in report["tables"]["rules"]["rows"] if row["order"] == order]
        panel, keys = report["systems"]["all-three-pass"], ("pass_agree", "false_pass", "calls")
        self.assertEqual([rule[key] for key in keys], [panel[key] for key in keys])
        self.assertEqual((panel["calls"], round(panel["cost"], 2)), (1734, 4.51))

    def test_panels_take_each_judge_at_the_papers_effort(self):
        systems = self.report("scores", "--sample", "prior")["systems"]
        for member in ("gpt-oss-120b@xhigh", "deepseek-v4-flash@default"):
            self.assertLessEqual(systems["pair"]["false_pass"], systems[member]["false_pass"])
        self.assertEqual(systems["pair"]["calls"], 200 + systems["gpt-oss-120b@xhigh"]["passed"])

    def test_other_peoples_scores_fit_the_screen(self):
        prompts = shared("data/other-prompts/gpt-oss")
        self.assertIn("tie for first", self.screen(prompts))
        self.assertNotIn("rules", self.report(prompts)["tables"])
        self.assertIn("vs the baseline all-three-pass", self.screen(prompts, "scores"))


class Sheets(Reports):
    def test_worked_figures_and_nulls(self):
        self.sheet(human_score=[0, 0, 7, 7], a=[0, 1, 6, 7], b=[0] * 4, c=[""] * 4)
        a, b, c = (self.report("s.csv")["systems"][name] for name in "abc")
        self.assertEqual(
            (a["pass_agree"], a["kappa"], a["mae"], round(a["spearman"], 4)), (1, 1, 0.5, 0.8944)
        )
        self.assertEqual((round(a["ci_low"], 4), a["ci_high"]), (0.5101, 1))
        self.assertEqual([b["precision"], b["spearman"], c["pass_agree"], c["n"]], [None] * 3 + [0])
        self.assertNotIn("nan", run("report", "s.csv", "--all").out.lower().split())

    def test_each_rate_has_its_own_denominator(self):
        human, judge = [7] * 5 + [0] * 5, [7, 7, 7, 0, 0, 7, 0, 0, 0, 0]
        self.sheet(human_score=human, a=judge, problem_id=["p"] * 10)
        row = self.report("s.csv")["systems"]["a"]
        keys = ("pass_agree", "precision", "recall", "false_pass_rate", "pass_rate", "kappa")
        self.assertEqual([row[key] for key in keys], [0.7, 0.75, 0.6, 0.2, 0.4, 0.4])
        self.assertEqual((row["false_pass"], row["worst_problem"], row["bias"]), (1, "p", -0.7))
        self.assertEqual(round(row["false_pass_high"], 4), 0.6245)  # Wilson's, of 1 in 5

    def test_counts_in_the_thousands(self):
        self.assertIn(
            "100.0% of 1,200 wrong proofs",
            self.findings(self.sheet(human_score=[0] * 1200, a=[7] * 1200)),
        )

    def test_pass_mark_and_fractions(self):
        self.sheet(human_score=[4, 5.5, 7, 0], a=[4.5, 6.25, 3.9, 0])
        self.assertEqual(self.report("s.csv")["systems"]["a"]["pass_agree"], 0.5)
        self.assertEqual(self.report("s.csv", "--pass-mark", 4)["systems"]["a"]["pass_agree"], 0.75)
        self.assertIn("Pass = 4+ of 7", self.screen("s.csv", "--pass-mark", 4))

    def test_a_difference_on_one_problem_is_not_called_real(self):
        problems = ["hard"] * 20 + [f"p{n}" for n in range(20)]
        columns = {"human_score": [7] * 40, "a": [7] * 40, "b": [0] * 20 + [7] * 20}
        [alone] = self.report(self.sheet(**columns))["pairs"]
        self.assertRegex(
            self.findings("s.csv"), "^a ranks first.* and is significantly better than b"
        )
        self.assertIn("no problem ids", self.screen("s.csv"))
        self.assertNotIn("clustered by problem", run("report", "s.csv", "--all").out)
        [clustered] = self.report(self.sheet(problem_id=problems, **columns))["pairs"]
        self.assertEqual((alone["a"], alone["difference"], alone["differs"]), ("b", -0.5, True))
        self.assertEqual((clustered["differs"], clustered["ci_high"] > 0), (False, True))
        self.assertRegex(self.findings("s.csv"), "^a ranks first.* not significantly better than b")

    def test_differs_obeys_holm(self):
        # Five discordant proofs give p = 0.025, which is too weak for one test among three.
        columns = {"human_score": [7] * 30, "a": [7] * 30, "b": [0] * 5 + [7] * 25}
        self.assertTrue(self.report(self.sheet(**columns))["pairs"][0]["differs"])
        pair = self.report(self.sheet(**columns, c=[0] * 5 + [7] * 25))["pairs"][0]
        self.assertEqual((round(pair["holm_p"], 3), pair["differs"]), (0.076, False))
        self.assertGreater(pair["ci_high"], 0)

    def test_no_win_is_claimed_that_the_undecided_could_overturn(self):
        human, b = [7, 0] * 50, [0, 7] * 6 + [7, 0] * 44
        [sure] = self.report(self.sheet(human_score=human, a=[*human[:99], ""], b=b))["pairs"]
        [open_] = self.report(self.sheet(human_score=human, a=human[:80] + [""] * 20, b=b))["pairs"]
        self.assertEqual((sure["differs"], open_["differs"]), (True, False))
        self.assertEqual((open_["n"], open_["difference"], open_["holm_p"]), (80, -0.15, 1))
        self.assertGreater(open_["ci_high"], 0.08)  # were a wrong on all 20
        self.assertRegex(self.findings("s.csv"), "20 that a left undecided.* 80.0% to 100.0%")
        self.sheet(human_score=human, a=human[:40] + [""] * 60)
        self.assertIn('not significantly better than the rule "always', self.findings("s.csv"))

    def test_only_graded_proofs_are_said_to_be_left_out_of_the_ranking(self):
        self.sheet(human_score=[7, 0, 7, "", ""], a=[7, 0, "", "", ""])
        self.assertIn("leaves out 1 of the 3 graded proofs", self.screen("s.csv"))

    def test_many_small_problems_give_the_interval_of_counting_them_apart(self):
        generator = random.Random(4)
        problems, scores = generator.choices(range(60), k=150), generator.choices([0, 7], k=150)
        self.sheet(human_score=[7] * 150, problem_id=problems, a=scores)
        row = self.report("s.csv")["systems"]["a"]
        low, high = clustered_rate_ci(
            (p, score / 7, 1) for p, score in zip(problems, scores, strict=True)
        )
        self.assertAlmostEqual(row["ci_low"], low)
        self.assertAlmostEqual(row["ci_high"], high)

    def test_a_tie_is_a_tie(self):
        self.sheet(human_score=[7, 7, 0, 0], a=[7, 0, 0, 0], b=[7, 7, 7, 0], c=[0, 0, 7, 0])
        report = self.report("s.csv")
        self.assertIn("a and b tie for first", report["findings"][0])
        self.assertEqual([row["rank"] for row in report["tables"]["ranking"]["rows"]], [1, 1, 3])

    def test_after_a_tie_the_system_that_was_tested_is_named(self):
        human = [7, 0] * 20
        for c, claim in (
            ([0, 7] * 20, "Only c is significantly worse than a."),
            ([0, *human[1:]], "but a is not significantly better than the other 2."),
        ):
            self.assertIn(
                claim, self.findings(self.sheet(human_score=human, a=human, b=human, c=c))
            )

    def test_model_labelled_grades_are_never_called_human_in_a_title_or_headline(self):
        for sources, name in (
            (["model"] * 4, "model-labelled grades"),
            (["model", "", "", ""], "partly model-labelled grades"),
        ):
            self.sheet(human_score=[7, 0] * 2, labelled_by=sources, a=[7, 0] * 2)
            report = self.report("s.csv", "--out", "o")
            self.assertEqual(report["title"], f"Judges vs {name}")
            self.assertIn(f"a agrees with the {name} on", report["findings"][0])
            for path in ("o/figures/ranking.svg", "o/tables/ranking.tex"):
                self.assertNotIn("human", Path(path).read_text("utf-8"))
            self.sheet(human_score=[7, 0] * 2, labelled_by=sources, a=[7, 0] * 2, b=[7] * 4)
            self.assertIn(name, self.report("s.csv", "--baseline", "a")["title"])

    def test_the_best_system_is_compared_with_a_constant_rule(self):
        for false_passes, verdict in ((3, "not significantly better"), (8, "significantly worse")):
            judge = [7] * (1 + false_passes) + [0] * (19 - false_passes)
            findings = self.findings(self.sheet(human_score=[7] + [0] * 19, a=judge))
            self.assertIn(f'a is {verdict} than the rule "always fail" (95.0%).', findings)
        self.sheet(human_score=[7] * 30 + [0] * 10, a=[7] * 30 + [0] * 10)
        self.assertIn("always pass 75.0", self.screen("s.csv"))
        self.assertNotIn("always", self.findings("s.csv"))
        self.assertNotIn("always", self.screen(self.sheet(human_score=[0] * 20, a=[7, 0] * 10)))

    def test_error_rates_cover_all_of_a_judges_proofs(self):
        human = [0] * 9 + [7] * 31 + [0] * 10
        a, b = [7, 7, *human[2:40], *[""] * 10], [*human[:48], 7, 7]
        self.assertIn(
            "On all 50 graded proofs that it decided, b accepts 10.5% of 19 wrong proofs",
            self.findings(self.sheet(human_score=human, a=a, b=b)),
        )

    def test_a_dozen_equal_verdicts_are_not_equivalence(self):
        for n, expected in ((12, "not shown"), (120, "equivalent")):
            [pair] = self.report(self.sheet(human_score=[7] * n, a=[7] * n, b=[7] * n))["pairs"]
            self.assertEqual(pair["within_margin"], expected)
        self.assertEqual(
            self.report("s.csv", "--margin", 0.01)["pairs"][0]["within_margin"], "not shown"
        )

    def test_only_systems_on_the_same_proofs_are_ranked_together(self):
        half, blank = [7] * 10, [""] * 10
        self.sheet(human_score=half * 2, a=half + [0] * 10, b=half + blank, c=blank + half)
        report = self.report("s.csv")
        ranked = [
            {row["system"]: (row["n"], row["pass_agree"]) for row in report["tables"][name]["rows"]}
            for name in ("ranking", "ranking_2")
        ]
        self.assertCountEqual(ranked, [{"a": (10, 1), "b": (10, 1)}, {"c": (10, 1), "a": (10, 0)}])
        self.assertEqual([pair["n"] for pair in report["pairs"]], [10, 10])

    def test_sparse_judges_cannot_shrink_the_ranking_to_nothing(self):
        generator = random.Random(8)
        sparse = {f"j{n}": generator.choices([7, ""], [4, 1], k=200) for n in range(20)}
        report = self.report(self.sheet(human_score=[7] * 200, **sparse))
        self.assertGreater(report["tables"]["ranking"]["rows"][0]["n"], 90)
        self.assertIn("Not in this ranking", " ".join(report["findings"]))

    def test_a_lead_that_other_proofs_overturn_is_not_significant(self):
        a, b, c = [7] * 70 + [0] * 30, [0] * 15 + [7] * 85, [7] * 50 + [0] * 20 + [""] * 30
        report = self.report(self.sheet(human_score=[7] * 100, a=a, b=b, c=c))
        self.assertRegex(
            report["findings"][0], "^a ranks first on 70 shared.* not significantly better"
        )
        row = report["tables"]["ranking"]["rows"][1]
        self.assertEqual((row["system"], row["compared"], row["vs_best"]), ("b", 70, -15 / 70))
        self.assertGreater(row["vs_best_high"], 0.15)  # b is 15 points ahead on all 100 proofs.

    def test_agreement_on_some_of_the_proofs_says_so(self):
        self.assertNotIn("random sample", self.findings(self.sheet(human_score=[7, 0], a=[7, 0])))
        self.sheet(human_score=[7, 0, "", ""], a=[7, 0, 7, 7])
        self.assertIn("Only 2 of the 4 proofs have a human grade.", self.findings("s.csv"))
        self.write("picked.csv", "id,human_score\n2,0\n")
        report = self.report("s.csv", "--human", "picked.csv", "--all")
        self.assertEqual(report["systems"]["a"]["false_pass"], 1)
        everything = run("report", "s.csv", "--human", "picked.csv", "--all").out
        self.assertIn("Only 3 of the 4", " ".join(everything.split()))

    def test_the_pass_rate_comes_first_where_few_proofs_have_a_grade(self):
        self.sheet(human_score=[7, "", "", ""], a=[7, 0, 7, 7])
        self.assertRegex(self.screen("s.csv"), "a passes 75.0% of 4 proofs")
        self.assertIn("Most of these proofs have no human grade.", self.screen("s.csv"))
        self.assertIn("Only 1 of the 4", " ".join(run("report", "s.csv", "--all").out.split()))

    def test_a_wide_breakdown_fits_the_screen(self):
        names = ["group-" + "x" * 30, "other"]
        self.sheet(human_score=[7, 0], topic=names, **{"judge-" + "y" * 30: [7, ""]})
        self.assertIn("by topic", self.screen("s.csv", "--by", "topic"))

    def test_a_random_sample_of_grades_is_not_called_hand_picked(self):
        self.sheet(a=[7, 0] * 10)
        run("spotcheck", "s.csv", "--n", 4, "--out", "check")
        items = [row["item"] for row in read_csv("check/grades.csv")]
        self.write("check/grades.csv", "item,human_score\n" + "".join(f"{i},7\n" for i in items))
        report = self.report("s.csv", "--human", "check")
        self.assertNotIn("Unless they", run("report", "s.csv", "--human", "check", "--all").out)
        self.assertEqual(report["systems"]["a"]["n"], 4)

    def test_without_humans_the_pass_rate_is_the_judges(self):
        report = self.report(self.sheet(a=[7, 7, 0, ""], b=[7, 0, 0, 0]))
        a = report["systems"]["a"]
        self.assertEqual((a["pass_rate"], a["pass_rate_at_most"], a["undecided"]), (0.5, 0.75, 1))
        self.assertEqual(
            [round(a[f"pass_rate_{end}"], 3) for end in ("low", "high")], [0.15, 0.954]
        )
        self.assertRegex(
            " ".join(report["findings"]), "pass from 25.0% to 50.0% .* 75.0% .*spotcheck"
        )
        [between] = report["tables"]["between_judges"]["rows"]
        self.assertEqual((between["agreement"], between["n"]), (2 / 3, 3))
        self.assertEqual((report["pairs"], "ranking" in report["tables"]), ([], False))
        self.assertIn("solvers", self.report(self.sheet(solver=["x", "y"], a=[7, 0])))

    def test_by_a_column(self):
        self.sheet(human_score=[5, 5, 7, 7], a=[7, 0, 7, ""], Size=[1000, 900, 900, ""])
        rows = self.report("s.csv", "--by", "size")["tables"]["breakdown"]["rows"]
        found = [
            (row["group"], row["pass_rate"], row["human_rate"], row["false_pass"]) for row in rows
        ]
        self.assertEqual(found, [("(none)", 0, 1, 0), ("900", 0.5, 0.5, 0), ("1000", 1, 0, 1)])
        self.sheet(human_score=[5, 5, 7], a=[7, 0, 7], problem=["p", "q", "q"])
        for column, expected in (
            ("human_score", {"5": 0.5, "7": 1}),
            ("problem", {"p": 1, "q": 0.5}),
        ):
            rows = self.report("s.csv", "--by", column)["tables"]["breakdown"]["rows"]
            self.assertEqual({row["group"]: row["pass_rate"] for row in rows}, expected)
        self.assertRejected(run("report", "s.csv", "--by", "topic"), "problem_id")

    def test_a_seed_is_no_judge(self):
        report = self.report(self.sheet(human_score=[0, 0, 7], seed=[0, 1, 2], a=[7, 7, 7]))
        self.assertEqual(list(report["systems"]), ["a"])
        self.assertIn("labels, not as judges: seed.", report["findings"][-1])

    def test_ambiguous_scales_are_rejected_with_the_fix(self):
        for columns, fix in (
            ({"human_verdict": [0, 1] * 4, "a": [0, 1, 1, 1] * 2}, "--pass-mark 1"),
            ({"human_score": [0, 1] * 4, "a": [7] * 8}, "human_verdict"),
            ({"human_score": [0, 7], "a": [0.1, 0.9], "b": [0, 7]}, "score of a is from 0 to 1"),
            ({"human_score": [0.2, 1], "a": [0, 7]}, "Multiply them by 7"),
        ):
            self.assertRejected(run("report", self.sheet(**columns)), fix)
        self.assertIn("read as points out of 7", self.findings("s.csv", "--pass-mark", 6))
        self.sheet(human_score=[0.2, 1], a=[0, 0.9], max_points=[1, 1])
        self.assertEqual(self.report("s.csv")["systems"]["a"]["pass_agree"], 1)
        self.sheet(human_verdict=[0, 1, 1, 1] * 2, a=[0, 1, 1, 1] * 2)
        self.assertEqual(self.report("s.csv", "--pass-mark", 1)["systems"]["a"]["pass_agree"], 1)

    def test_the_pass_mark_is_stated_on_the_proofs_own_scale(self):
        for top, mark in ((10, 6), (14, 6), (42, 6), (5, 3.5), (100, 5), (21, 7)):
            self.sheet(a=[0, 0, *range(top + 1), 0], max_points=[top] * (top + 4))
            opening = self.screen("s.csv", "--pass-mark", mark)
            lowest = top + 1 - self.report("s.csv", "--pass-mark", mark)["systems"]["a"]["passed"]
            self.assertIn(f"Pass = {lowest:g}+ of {top}.", opening)
        self.sheet(a=[9, 9], max_points=[10, 14])
        self.assertIn("Pass = 6/7 of a proof's maximum.", self.screen("s.csv"))

    def test_a_panel_that_beats_the_judges_is_named(self):
        wrong = {name: [7 * (n % 3 != k) for n in range(30)] for k, name in enumerate("abc")}
        report = self.report(self.sheet(human_score=[7] * 30, **wrong))
        self.assertEqual(report["tables"]["rules"]["rows"][0]["pass_agree"], 1)
        needs = [row["needs"] for row in report["tables"]["rules"]["rows"]]
        self.assertEqual(needs, ["2 of 3", "1 of 1"])

    def test_a_rule_chosen_from_noise_is_no_better_held_out(self):
        generator = random.Random(5)
        coins = {f"j{n}": generator.choices([0, 7], k=400) for n in range(12)}
        human = generator.choices([0, 7], k=400)
        self.sheet(human_score=human, problem_id=[n % 10 for n in range(400)], **coins)
        held_out, in_sample, *_ = self.report("s.csv")["tables"]["rule_selection"]["rows"]
        self.assertLess(held_out["pass_agree"], in_sample["pass_agree"])
        self.assertAlmostEqual(held_out["pass_agree"], 0.5, delta=0.06)

    def test_long_names_fit_the_screen(self):
        judges = {f"organisation/model-{n}-" + "instruct" * 6: [7, 0, 7 * n % 14] for n in range(3)}
        self.screen(self.sheet(human_score=[7, 0, 7], **judges))


class Files(Reports):
    def test_out_names_just_the_folders_that_it_wrote(self):
        for number, columns in enumerate(({"human_score": [7, 0, 7]}, {}, {"topic": "xyx"})):
            words = ["--by", "topic"] if "topic" in columns else []
            ran = run("report", self.sheet(a=[7, 0, 0], **columns), "--out", number, *words)
            written = {f"{path.name}/" for path in Path(str(number)).iterdir()}
            self.assertEqual(set(re.findall(r"\w+/", ran.err)), written)

    def test_out_draws_the_judges_and_their_costs(self):
        run("report", "--out", "o")
        for name in ("ranking", "cost"):
            drawing = Path(f"o/figures/{name}.svg").read_text(encoding="utf-8")
            self.assertIn("gemma-4-31b", drawing)
            self.assertIn("all-three-pass", drawing)

    def test_the_page_opens_with_no_chart_of_another_table(self):
        self.sheet(human_score=[7, 0] * 25, problem_id=[f"p{n}" for n in range(50)], a=[7] * 50)
        run("report", "s.csv", "--by", "problem", "--html", "r.html")
        page = Path("r.html").read_text(encoding="utf-8")
        self.assertLess(page.index('id="table-breakdown'), page.index('id="figure-ranking"'))

    def test_captions_hold_no_advice_on_options(self):
        self.sheet(
            solver="xyxy", topic="ppqq", human_score=[7, 0, "", 7], a=[7, "", 0, 7], b=[7] * 4
        )
        asked = ((), ("--baseline", "a"), ("--by", "solver"), ("--by", "topic"))
        for number, words in enumerate(asked):
            run("report", "s.csv", *words, "--out", f"o/{number}")
        run("report", "--out", "o/paper")
        captions = [path.read_text(encoding="utf-8") for path in Path("o").rglob("*.tex")]
        self.assertGreater(len(captions), 30)
        option_or_code = re.compile(r"-\{\}-[a-z]|(?<!`)`(?!`)")  # Two backticks open a quotation.
        self.assertEqual(list(filter(option_or_code.search, captions)), [])

    def test_the_rankings_csv_keeps_its_columns(self):
        run("report", "--out", "o")
        best, second, *_ = read_csv("o/tables/ranking.csv")
        keys = "rank system pass_agree ci_low ci_high behind_low behind_high false_pass recall cost"
        self.assertLessEqual(set(keys.split()), best.keys())
        self.assertEqual(best["system"], "all-three-pass")
        self.assertAlmostEqual(float(second["behind_high"]), -100 * float(second["vs_best_low"]), 3)

    def test_column_renames_a_sheets_column(self):
        self.sheet(expert=[7, 0], a=[7, 7])
        systems = self.report("s.csv", "--column", "human_score=expert")["systems"]
        self.assertEqual({name: row["pass_agree"] for name, row in systems.items()}, {"a": 0.5})
