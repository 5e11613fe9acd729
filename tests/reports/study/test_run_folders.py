"""The report on run folders: shards, panels, repeats and costs, and the finer figures."""

import json
import shutil
from pathlib import Path

from judge_lib.reports.overview import ReportOptions, build_report
from judge_lib.reports.study.loading import load_study
from judge_lib.scores import RUN_COLUMNS
from tests.reports.test_report import Reports
from tests.support import (
    ROOT,
    completion,
    error,
    proof,
    read_csv,
    run,
    scored,
)


class Details(Reports):
    def folder(self, human, runs):
        """`runs` maps `judge,reasoning,run` to each proof's `score,cost,cost_basis`, or None."""
        rows = "".join(f"{n},{score}\n" for n, score in enumerate(human))
        self.write("f/instances.csv", "grading_id,human_score\n" + rows)
        lines = [",".join(RUN_COLUMNS)]
        for key, calls in runs.items():
            for n, call in enumerate(calls):
                lines += [f"{n},{key},{call.replace(',', ',,,,', 1)},,,"] if call else []
        self.write("f/runs/all.csv", "\n".join(lines))
        return self.report("f")

    def test_a_short_repeat_counts_for_little_in_the_mean_error(self):
        runs = {"j,,orig": ["7,,"] * 3, "j,,rep1": ["3,,", None, None]}
        self.assertEqual(self.folder([7] * 3, runs)["systems"]["j"]["mae"], 1)

    def test_in_a_tie_the_cheaper_leads_and_unknown_costs_stay_unknown(self):
        costs = {"a": ",", "b": "0.5,partial", "c": "0.25,billed"}
        report = self.folder([7], {f"{name},,orig": [f"7,{cost}"] for name, cost in costs.items()})
        ranked = [
            (r["system"], r["calls_without_cost"]) for r in report["tables"]["ranking"]["rows"]
        ]
        self.assertEqual(ranked, [("c", 0), ("b", 1), ("a", 1)])
        cost = {row["order"]: row["cost"] for row in report["tables"]["cost_replay"]["rows"]}
        self.assertEqual((cost["b > c"], cost["c > b"]), (0.75, 0.75))
        self.assertEqual([cost[order] for order in cost if {*order} == {*"c > a"}], [None])

    def test_the_best_system_is_among_the_rules_even_with_a_weak_member(self):
        run("report", "--out", "o")
        [leader] = [r for r in self.report()["tables"]["rules"]["rows"] if "gemma" in r["order"]]
        self.assertEqual((leader["system"], leader["needs"]), ("all-three-pass", "3 of 3"))
        orders = [row["system"] for row in read_csv("o/tables/cost_replay.csv")]
        self.assertEqual(orders.count("all-three-pass"), 6)

    def test_a_lead_that_may_be_large_is_not_equivalence(self):
        # Judge c ranks a above b on 70 proofs; b is ahead on all 100.
        a, b, c = [7] * 70 + [0] * 30, [0] + [7] * 99, [0] * 70 + [""] * 30
        pair = self.report(self.sheet(human_score=[7] * 100, a=a, b=b, c=c))["pairs"][0]
        self.assertEqual((pair["a"], pair["b"], pair["within_margin"]), ("b", "a", "not worse"))

    def test_the_worst_problem(self):
        self.sheet(human_score=[0] * 4, problem_id=list("pqqr"), a=[7] * 4)
        row = self.report("s.csv")["systems"]["a"]
        self.assertEqual((row["worst_problem"], row["false_pass_on_worst"]), ("q", 2))

    def test_a_proof_with_no_problem_id_stands_alone(self):
        def low(problems):
            self.sheet(human_score=[7] * 4, problem_id=problems, a=[7, 7, 7, 0])
            return self.report("s.csv")["systems"]["a"]["ci_low"]

        self.assertEqual(low(["p", "", "", ""]), low(list("pqrs")))

    def test_a_rankings_count_links_only_to_the_proofs_that_it_ranks(self):
        self.sheet(human_score=[0] * 3, a=[7] * 3, b=[0, 0, ""])
        report = build_report(load_study([Path("s.csv")]), ReportOptions(complete=True))
        link = next(column.link for column in report.table.columns if column.link)
        self.assertEqual(
            link({"system": "a"}), {"judge": "a", "kind": "false pass", "ranking": "only"}
        )
        self.assertEqual(report.filters["ranking"], ["only", "only", ""])


class Folders(Reports):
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

    def test_one_id_with_two_proofs_or_human_scores_is_rejected(self):
        self.call(out="one")
        for change, cause in (({"human_score": 0}, "human score"), ({"candidate": "So."}, "proof")):
            self.write("proofs.jsonl", [proof("2", **change)])
            self.call(out=cause)
            self.assertRejected(run("report", "one", cause), "'2'", f"one {cause}")

    def test_shards_on_different_ports_are_one_system_and_a_missing_one_is_named(self):
        for shard in "123":
            self.serve()
            self.call("--shard", f"{shard}/3", out=shard)
        whole = self.report("1", "2", "3")
        self.assertEqual({name: row["n"] for name, row in whole["systems"].items()}, {"m": 4})
        self.assertNotIn("Missing", " ".join(whole["findings"]))
        self.assertIn("shard 2/3.", self.findings("1", "3"))

    def test_shards_of_two_runs_pair_up_by_label(self):
        for label, shard, score in (("x", 1, 7), ("y", 1, 0), ("y", 2, 0), ("x", 2, 7)):
            self.server.script = lambda request, score=score: scored(score)
            self.call("--shard", f"{shard}/2", "--label", label, out=f"{label}{shard}")
        systems = self.report("x1", "y1", "y2", "x2")["systems"]
        self.assertEqual([systems[f"m ({label})"]["pass_rate"] for label in "xy"], [1, 0])

    def test_a_panel_that_ran_is_not_formed_again(self):
        self.call("--panel", "pair", "--every-vote")
        systems = self.report("run")["systems"]
        self.assertEqual(set(systems), {"pair", "gpt-oss-120b", "deepseek-v4-flash"})

    def test_critics_get_their_leaderboard_and_no_ranking_or_panel(self):
        self.proofs(*range(4), human_score=0, expert_critique="The second step is wrong.")
        self.server.script = lambda r: (
            completion("<rating>4</rating>") if r.model == "r" else scored(0)
        )
        critics = ("--model", "gpt-oss-120b", "deepseek-v4-flash", "--rater", "r", "--samples", 1)
        self.assertEqual(run("critique", *self.call_args(*critics)[1:]).status, 0)
        report = self.report("run")
        self.assertEqual(set(report["systems"]), {"gpt-oss-120b", "deepseek-v4-flash"})
        self.assertEqual({"rules", "cost_replay"} & report["tables"].keys(), set())
        self.assertNotIn("ranking", report["tables"])
        self.assertEqual(next(iter(report["tables"])), "summary")  # the critics' leaderboard

    def test_shards_with_other_settings_stay_apart(self):
        self.call("--shard", "1/2", out="1")
        self.call("--shard", "2/2", "--no-reference", out="2")
        self.assertEqual(set(self.report("1", "2")["systems"]), {"m (1)", "m (2)"})

    def test_released_shards_on_different_ports_are_one_system(self):
        for shard in (1, 3):
            folder = Path(
                shutil.copytree(ROOT / "tests/fixtures/format1/rubric", f"r_shard-{shard}-of-3")
            )
            saved = json.loads((folder / "run.json").read_text())
            saved["judges"][0]["settings"]["server"] = f"http://127.0.0.1:800{shard}/v1"
            saved["judges"][0]["fingerprint"] = str(shard)
            self.write(folder / "run.json", json.dumps(saved))
            for path in (folder / "instances.csv", *folder.glob("runs/*.csv")):
                header, *rows = path.read_text().splitlines(keepends=True)
                self.write(path, header + "".join(f"{shard}{row}" for row in rows))
            (folder / "calls.jsonl").unlink()
        report = self.report("r_shard-1-of-3", "r_shard-3-of-3")
        self.assertEqual([row["n"] for row in report["systems"].values()], [6])
        self.assertIn("shard 2/3", " ".join(report["findings"]))

    def test_a_live_panel_is_scored_on_what_it_decided(self):
        answers = {"a0": scored(0), "b1": error(400)}
        self.server.script = lambda request: answers.get(request.model + request.name, scored(7))
        self.call("--model", "a", "b", "--rule", "all")
        report = self.report("run")
        panel = report["systems"]["all-of-a+b"]
        self.assertEqual((panel["n"], panel["undecided"], panel["pass_agree"]), (3, 1, 2 / 3))
        self.assertNotIn("b", report["systems"])
        self.assertIn("Not shown alone", " ".join(report["findings"]))
        self.call("--model", "a", "b", "--rule", "all", "--every-vote")  # as the report advises
        self.assertIn("b", self.report("run")["systems"])

    def test_an_empty_proof_fails(self):
        self.write("proofs.jsonl", [proof("good"), proof("empty", candidate="")])
        self.call()
        row = self.report("run")["systems"]["m"]
        self.assertEqual((row["passed"], row["failed"], row["undecided"]), (1, 1, 0))

    def test_prompts_of_one_model_never_share_a_panel(self):
        for name in "abc":
            self.write(f"{name}.md", name + " {problem} {reference} {candidate} <points>")
            ran = self.call("--prompt", f"{name}.md", out=name)
            self.assertEqual(ran.status, 0, ran.err)
        tables = self.report(*"abc")["tables"]
        self.assertEqual({"rules", "cost_replay", "rule_selection"} & tables.keys(), set())
        self.call("--model", "other", out="d")
        rules = self.report(*"abcd")["tables"]["cost_replay"]["rows"]
        panels = {frozenset(row["judges"]) for row in rules if len(row["judges"]) > 1}
        self.assertEqual(panels, {frozenset([f"m ({name})", "other"]) for name in "abc"})

    def test_proofs_that_a_run_never_reached_are_undecided(self):
        self.call("--model", "a")
        self.call("--model", "b", "--limit", 1)
        b = self.report("run")["systems"]["b"]
        self.assertEqual((b["proofs"], b["pass_rate"], b["undecided"]), (4, 0.25, 3))

    def test_a_shard_on_which_every_vote_happened_to_be_needed_is_still_biased(self):
        self.server.script = lambda r: scored(4 if r.model + r.name == "a1" else 7)
        for shard in "12":
            self.call("--model", "a", "b", "--rule", "all", "--shard", f"{shard}/2", out=shard)
        for words, expected in (((), {"a": 4, "all-of-a+b": 4}), (("--pass-mark", 4), {"a": 4})):
            systems = self.report("1", "2", *words)["systems"]
            self.assertEqual({name: row["n"] for name, row in systems.items()}, expected)

    def test_a_panel_that_took_every_vote_paid_for_them(self):
        self.server.script = lambda request: scored(0, cost=0.01)
        self.call("--model", "a", "b", "--rule", "all", "--every-vote")
        report = self.report("run")
        self.assertEqual(report["systems"]["all-of-a+b"]["calls"], 8)
        replayed = [r for r in report["tables"]["cost_replay"]["rows"] if r["rule"] == "all"]
        self.assertEqual([(r["cost"], r["every_vote_cost"]) for r in replayed], [(0.04, 0.08)] * 2)

    def test_repeats_are_one_system(self):
        self.write("proofs.jsonl", [proof("wrong", human_score=0)])
        answers = [error(400), scored(0), scored(0), scored(7), scored(0)]
        self.server.script = lambda request: answers.pop() if answers[1:] else answers[0]
        self.call("--repeats", 4, "--workers", 1)
        report = self.report("run")
        [(name, row)] = report["systems"].items()
        self.assertEqual((name, row["n"], row["false_pass"], row["mae"]), ("m", 1, 0.25, 1.75))
        tries = report["tables"]["false_passes_in_k"]["rows"]
        self.assertEqual([row["passed"] for row in tries], [0, 1, 1, 1])
        [steady] = report["tables"]["self_consistency"]["rows"]
        keys = ("self_consistency", "run_low", "run_high")
        self.assertEqual([steady[key] for key in keys], [0, 0, 1])
        self.call("--repeats", 5, "--workers", 1)  # The fifth call fails, and earns nothing.
        row = self.report("run")["systems"]["m"]
        self.assertEqual((row["pass_rate"], row["pass_rate_at_most"]), (0.2, 0.4))

    def test_failed_first_attempts(self):
        first_tries = {"0": completion("No tag.")}
        self.server.script = lambda request: first_tries.pop(request.name, scored(7))
        self.call()
        [row] = self.report("run")["tables"]["failures"]["rows"]
        keys = ("first_attempt_failures", "undecided", "pass_agree_failures_wrong")
        self.assertEqual([row[key] for key in keys], [1, 0, 0.75])

    def test_hostile_text_stays_text_everywhere(self):
        name, model = '=cmd|<img src=x>\x1b[2J"\r\\input{x}', "../@m/<b>|$_"
        attack = "</pre><script>alert(1)</script>"
        hostile = proof(name, candidate=attack, human_score=0, problem_id=name)
        self.write("proofs.jsonl", [hostile, proof("'=2", human_score=7)])
        self.server.script = lambda request: completion(f"<points>7</points> REASON {attack}")
        printed = self.call("--model", model).out
        words = ("--by", "problem", "--all", "--out", "o", "--html", "o/r.html")
        printed += run("report", "run", *words).out
        self.assertNotIn("\x1b", printed)
        self.assertEqual({path.name for path in Path().iterdir()}, {"proofs.jsonl", "run", "o"})
        for path in Path().rglob("*.csv"):
            cells = [cell for row in read_csv(path) for cell in row.values()]
            self.assertEqual([cell for cell in cells if cell[:1] in ("=", "@", "+")], [], path)
        self.assertEqual(self.report("run")["systems"][model]["worst_problem"], name)
        page = Path("o/r.html").read_text(encoding="utf-8")
        self.assertEqual([tag for tag in (attack, "<img src=x>", "m/<b>") if tag in page], [])
        self.assertIn("REASON", page)
        self.assertIn(r"=cmd\|\<img src=x\>\\x1b", Path("o/tables/breakdown.md").read_text())
        self.assertIn(r"\textbackslash{}input\{x\}", Path("o/tables/breakdown.tex").read_text())
