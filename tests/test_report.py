import random
from html.parser import HTMLParser
from pathlib import Path

from tests.support import SCORES, Case, completion, error, proof, read_csv, run, scored


class Tags(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


class Sheets(Case):
    def sheet(self, **columns):
        rows = zip(*columns.values(), strict=True)
        lines = [["id", *columns], *([n, *row] for n, row in enumerate(rows))]
        return self.write("s.csv", "".join(",".join(map(str, line)) + "\n" for line in lines))

    def test_the_bundled_validation_sample_is_the_default(self):
        report = self.report()
        self.assertEqual(len(report["systems"]), 6)
        self.assertEqual(report["systems"]["gpt-oss-120b"]["pass_agree"], 0.875)
        [pair] = [
            p for p in report["pairs"] if {p["a"], p["b"]} == {"gemma-4-31b", "claude-opus-4.7"}
        ]
        self.assertEqual(
            (pair["n"], abs(pair["difference"]), round(pair["mcnemar_p"], 4)), (200, 0.06, 0.0042)
        )

    def test_worked_figures_and_nulls(self):
        report = self.report(
            self.sheet(human_score=[0, 0, 7, 7], a=[0, 1, 6, 7], b=[0] * 4, c=[""] * 4)
        )
        a, b, c = (report["systems"][name] for name in "abc")
        self.assertEqual(
            (a["pass_agree"], a["kappa"], a["mae"], round(a["spearman"], 4)), (1, 1, 0.5, 0.8944)
        )
        self.assertLess(a["ci_low"], 0.6)
        self.assertEqual(
            (b["precision"], b["spearman"], c["n"], c["pass_agree"]), (None, None, 0, None)
        )
        dropped = report["tables"]["graded"]["rows"][0]["dropped"]
        self.assertAlmostEqual(dropped, 1000 * 2 / 16, delta=35)  # all four humans alike
        self.assertNotIn("nan", run("report", "s.csv").out.lower().split())

    def test_pass_mark_and_fractions(self):
        self.sheet(human_score=[4, 5.5, 7, 0], a=[4.5, 6.25, 3.9, 0])
        self.assertEqual(self.report("s.csv")["systems"]["a"]["pass_agree"], 0.5)
        self.assertEqual(self.report("s.csv", "--pass-mark", 4)["systems"]["a"]["pass_agree"], 0.75)

    def test_a_difference_on_one_problem_is_not_called_real(self):
        problems = ["hard"] * 20 + [f"p{n}" for n in range(20)]
        columns = {"human_score": [7] * 40, "a": [7] * 40, "b": [0] * 20 + [7] * 20}
        [alone] = self.report(self.sheet(**columns))["pairs"]
        [clustered] = self.report(self.sheet(problem_id=problems, **columns))["pairs"]
        self.assertEqual(
            (alone["differs"], clustered["differs"], clustered["sign_flip_p"]), (True, False, 1)
        )
        self.assertLess(clustered["ci90_low"], alone["ci90_low"])

    def test_only_systems_on_the_same_instances_are_ranked_together(self):
        self.sheet(
            human_score=[7] * 20,
            a=[7] * 10 + [0] * 10,
            b=[7] * 10 + [""] * 10,
            c=[""] * 10 + [7] * 10,
        )
        report = self.report("s.csv")
        ranked = [
            {r["system"]: (r["n"], r["pass_agree"]) for r in report["tables"][t]["rows"]}
            for t in ("ranking", "ranking_2")
        ]
        self.assertEqual(ranked, [{"a": (10, 1), "b": (10, 1)}, {"c": (10, 1), "a": (10, 0)}])
        self.assertEqual([pair["n"] for pair in report["pairs"]], [10, 10])

    def test_sparse_judges_cannot_shrink_the_ranking_to_nothing(self):
        generator = random.Random(8)
        sparse = {f"j{n}": generator.choices([7, ""], [4, 1], k=200) for n in range(20)}
        report = self.report(self.sheet(human_score=[7] * 200, **sparse))
        self.assertGreater(report["tables"]["ranking"]["rows"][0]["n"], 90)
        self.assertIn("Not in that ranking", report["findings"][-1])

    def test_a_leader_that_loses_on_more_instances_is_not_recommended(self):
        a, b, c = [7] * 70 + [0] * 30, [0] + [7] * 99, [0] * 70 + [""] * 30
        findings = " ".join(
            self.report(self.sheet(human_score=[7] * 100, a=a, b=b, c=c))["findings"]
        )
        self.assertIn("it loses to b", findings)
        self.assertNotIn("cheapest", findings)

    def test_too_few_problems_for_any_test_is_said(self):
        self.sheet(
            human_score=[7] * 50, problem_id=[n % 5 for n in range(50)], a=[7] * 50, b=[0] * 50
        )
        self.assertIn("cannot show any difference", " ".join(self.report("s.csv")["findings"]))

    def test_by_human_score(self):
        report = self.report(self.sheet(human_score=[5, 5, 7], a=[7, 0, 7]), "--by", "human_score")
        rows = [row for row in report["tables"]["breakdown"]["rows"] if row["system"] == "a"]
        self.assertEqual([(row["group"], row["pass_rate"]) for row in rows], [("5", 0.5), ("7", 1)])

    def test_a_numeric_column_named_with_by_is_a_label(self):
        report = self.report(self.sheet(a=[7, 0], Year=[2025, 2024]), "--by", "year")
        self.assertEqual(
            [row["group"] for row in report["tables"]["breakdown"]["rows"]], ["2024", "2025"]
        )

    def test_verdicts_of_judges_are_not_taken_for_points(self):
        self.assertRefused(
            run("report", self.sheet(human_verdict=[0, 1] * 4, a=[0, 1] * 4)), "--pass-mark 1"
        )
        self.assertEqual(self.report("s.csv", "--pass-mark", 1)["systems"]["a"]["pass_agree"], 1)

    def test_without_humans(self):
        report = self.report(self.sheet(a=[7, 7, 0, 0], b=[7, 0, 0, 0]))
        self.assertEqual((report["systems"]["a"]["pass_rate"], report["pairs"]), (0.5, []))
        self.assertEqual(report["tables"]["between_judges"]["rows"][0]["agreement"], 0.75)
        self.assertNotIn("ranking", report["tables"])

    def test_solvers_are_paired_by_problem(self):
        # B also tried ten easy problems that A did not; they must not count for it.
        problems = [*range(8), *range(8), *range(100, 110)]
        self.sheet(
            problem_id=problems,
            solver=["A"] * 8 + ["B"] * 18,
            judge=[0] * 8 + [7] * 6 + [0] * 2 + [7] * 10,
        )
        [row] = self.report("s.csv", "--by", "Solver")["tables"]["solver_pairs"]["rows"]
        self.assertEqual((row["a"], row["problems"], row["difference"]), ("B", 8, 0.75))
        self.assertEqual((row["sign_flip_p"], row["differs"]), (2 / 2**6, True))
        self.assertEqual(
            len(self.report("s.csv", "--by", "problem")["tables"]["breakdown"]["rows"]), 18
        )
        self.assertRefused(run("report", "s.csv", "--by", "topic"), "problem_id, solver")

    def test_a_rule_chosen_from_noise_is_no_better_held_out(self):
        generator = random.Random(5)
        coins = {f"j{n}": generator.choices([0, 7], k=400) for n in range(12)}
        self.sheet(
            human_score=generator.choices([0, 7], k=400),
            problem_id=[n % 10 for n in range(400)],
            **coins,
        )
        held_out, in_sample, *_ = self.report("s.csv")["tables"]["rule_selection"]["rows"]
        self.assertLess(held_out["pass_agree"], in_sample["pass_agree"])
        self.assertAlmostEqual(held_out["pass_agree"], 0.5, delta=0.06)

    def test_large_fractional_sheets_use_the_closed_form(self):
        generator = random.Random(6)
        human = [generator.uniform(0, 7) for _ in range(1200)]
        judge = [min(7, score + generator.random()) for score in human]
        report = self.report(
            self.sheet(human_score=human, problem_id=[n // 3 for n in range(1200)], a=judge)
        )
        self.assertIn("cluster-robust", report["tables"]["ranking"]["caption"])
        for row in report["tables"]["graded"]["rows"]:
            self.assertEqual(row["method"], "closed form")
            self.assertTrue(row["cluster_low"] < row["estimate"] < row["cluster_high"])

    def test_ambiguous_or_mistyped_sheets_are_refused(self):
        self.assertRefused(run("report", self.write("t.csv", "id,a\n1,7\nMean,7\n")), "summary")
        self.assertRefused(
            run("report", self.sheet(human_score=[0, 1] * 4, a=[7] * 8)), "human_verdict"
        )
        self.assertEqual(
            self.report(self.sheet(human_verdict=[0, 1] * 4, a=[7] * 8))["systems"]["a"][
                "pass_agree"
            ],
            0.5,
        )
        self.assertRefused(
            run("report", self.sheet(human_score=[0, 7], a=[7, "seven"])), "row 3", "not a number"
        )
        self.assertRefused(
            run("report", self.sheet(human_score=[0, 7], a=[7, 9])), "row 3", "outside 0 to 7"
        )


class Folders(Case):
    def setUp(self):
        super().setUp()
        self.proofs(*range(4), human_score=7)
        self.serve()

    def test_variants_of_one_judge_stay_apart(self):
        self.call(out="with")
        self.call("--no-reference", "--label", "blind", out="without")
        self.call(out="again")
        systems = self.report("with", "without", "again", "with")["systems"]
        self.assertEqual(set(systems), {"m (with)", "m (blind)", "m (again)"})

    def test_one_id_with_two_proofs_or_human_scores_is_refused(self):
        self.call(out="one")
        for change, cause in (
            ({"human_score": 1}, "human score"),
            ({"candidate": "other"}, "proof"),
        ):
            self.write("proofs.jsonl", [proof("2", **change)])
            self.call(out=cause)
            self.assertRefused(run("report", "one", cause), "'2'", f"one {cause}")

    def test_a_users_run_beside_the_papers(self):
        rows = [row for row in read_csv(SCORES / "instances.csv") if row["sample"] == "validation"]
        self.write(
            "proofs.jsonl",
            [proof(row["grading_id"], human_score=row["human_score"]) for row in rows],
        )
        self.call("--model", "gpt-oss-120b", out="mine")
        ranking = self.report("mine", "scores", "--sample", "validation")["tables"]["ranking"][
            "rows"
        ]
        found = {row["system"]: row["pass_agree"] for row in ranking}
        self.assertEqual(
            (found["gpt-oss-120b (mine)"], found["gpt-oss-120b (scores)"]), (0.285, 0.875)
        )

    def test_a_live_panel_is_scored_on_what_it_decided(self):
        self.server.script = lambda r: {"a0": scored(0), "b1": error(400)}.get(
            r.model + r.name, scored(7)
        )
        self.call("--model", "a", "b", "--rule", "all")
        report = self.report("run")
        panel = report["systems"]["all-of-a+b"]
        self.assertEqual((panel["n"], panel["undecided"], panel["pass_agree"]), (3, 1, 2 / 3))
        self.assertNotIn("b", report["systems"])
        self.assertIn("biased", " ".join(report["findings"]))

    def test_a_shard_on_which_every_vote_happened_to_be_needed_is_still_biased(self):
        self.server.script = lambda r: scored(4 if r.model + r.name == "a1" else 7)
        for shard in "12":
            self.call("--model", "a", "b", "--rule", "all", "--shard", f"{shard}/2", out=shard)
        for words, expected in (((), {"a": 4, "all-of-a+b": 4}), (("--pass-mark", 4), {"a": 4})):
            systems = self.report("1", "2", *words)["systems"]
            self.assertEqual({name: row["n"] for name, row in systems.items()}, expected)

    def test_the_cheapest_must_be_good_enough_and_priced(self):
        self.proofs(*range(60), human_score=7)
        answers = {
            "dear": scored(7, cost=0.02),
            "cheap": scored(7, cost=0.01),
            "unpriced": scored(7),
            "bad": scored(0, cost=0.001),
        }
        self.server.script = lambda request: answers[request.model]
        self.call("--model", *answers)
        findings = " ".join(self.report("run")["findings"])
        self.assertIn("is cheap, at $0.60", findings)
        self.assertIn("unknown: unpriced", findings)

    def test_repeats_are_one_system(self):
        self.write("proofs.jsonl", [proof("wrong", human_score=0)])
        scores = [0, 7, 0]
        self.server.script = lambda request: scored(scores.pop())
        self.call("--repeats", 3, "--workers", 1)
        report = self.report("run")
        self.assertEqual([(name, row["n"]) for name, row in report["systems"].items()], [("m", 1)])
        self.assertEqual(
            [row["passed"] for row in report["tables"]["false_passes_in_k"]["rows"]], [0, 1, 1]
        )

    def test_hostile_text_stays_text_everywhere(self):
        name, model = '=cmd|<img src=x>\x1b[2J"\r\\input{x}', "../@m/<b>|$_"
        attack = "</pre><script>alert(1)</script>"
        self.write(
            "proofs.jsonl",
            [
                proof(name, candidate=attack, human_score=0, problem_id=name),
                proof("'=2", human_score=7),
            ],
        )
        self.server.script = lambda request: completion(f"<points>7</points> REASON {attack}")
        printed = self.call("--model", model).out
        printed += run("report", "run", "--by", "problem", "--out", "o", "--html", "o/r.html").out
        self.assertNotIn("\x1b", printed)
        self.assertEqual(
            {path.parts[0] for path in Path().rglob("*")}, {"proofs.jsonl", "run", "o"}
        )
        for path in Path().rglob("*.csv"):
            cells = [cell for row in read_csv(path) for cell in row.values()]
            self.assertEqual([cell for cell in cells if cell[:1] in ("=", "@", "+")], [], path)
        report = self.report("run", "--by", "problem")
        self.assertEqual(report["systems"][model]["worst_problem"], name)
        page = Tags(Path("o/r.html").read_text())
        self.assertEqual({"script", "img", "b", "link"} & set(page.tags), set())
        self.assertIn(f"REASON {attack}", page.text)
        self.assertIn("svg", page.tags)
        self.assertIn(r"=cmd\|\<img src=x\>\\x1b", Path("o/tables/breakdown.md").read_text())
        self.assertIn(r"\textbackslash{}input\{x\}", Path("o/tables/breakdown.tex").read_text())
