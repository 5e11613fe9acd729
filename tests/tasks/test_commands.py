"""`solve`, `rubric` and `critique`."""

import json
from collections import Counter
from pathlib import Path
from unittest import mock

from judge_lib.client import download
from judge_lib.data.proofs import STARTER
from tests.support import Case, completion, error, proof, read_csv, read_lines, run, scored, shared

PROBLEMS = [
    {"id": 1, "problem": "First?", "reference": "R1", "points": 7}
    | {"scheme": [{"title": "Idea", "points": 3, "desc": "D"}, {"title": "End", "points": 4}]},
    {"id": 2, "problem": "Second?", "solution": "R2", "points": 14}
    | {"scheme": [{"title": "Idea", "points": 4}, {"title": "End", "points": 10}]},
]


def grading(*points):
    details = [{"points": each, "desc": r"=\frac{1}{2}"} for each in points]
    return completion(json.dumps({"points": 99, "details": details}))


class Evaluation(Case):
    def command(self, name, *words, out="run"):
        return run(name, *words, "--base-url", self.server.url, "--out", out)


class Rubric(Evaluation):
    def setUp(self):
        super().setUp()
        self.write("problems.json", json.dumps(PROBLEMS))
        self.serve(lambda r: grading(*map(int, r.name.split("+"))) if "+" in r.name else error(400))

    def rubric(self, *rows):
        if rows:
            keys = ("solver", "problem_id", "candidate", "human_score")
            self.write("in.jsonl", [dict(zip(keys, row, strict=False)) for row in rows])
        return self.command(
            "rubric", "--model", "j", "--input", "in.jsonl", "--problems", "problems.json"
        )

    def test_points_are_the_sum_of_means_and_an_ungraded_proof_earns_nothing(self):
        ran = self.rubric(
            *(("A", 1, "[[3+4]]"), ("A", 1, "[[3+0]]"), ("A", 2, "[[4+8]]"), ("A", 2, "<think>so")),
            *(("B", 1, "[[1+0]]"), ("B", 2, "[[refused]]")),
        )
        totals = [
            (
                r["solver"],
                r["judge"],
                float(r["proof_points"]),
                float(r["max_points"]),
                r["problem_2"],
            )
            for r in read_csv("run/totals.csv")
        ]
        self.assertEqual(totals, [("A", "j", 5 + 6, 21, "6.000000"), ("B", "j", 1, 21, "0.000000")])
        self.assertEqual(ran.status, 1)
        self.assertEqual([float(r["points_at_most"]) for r in read_csv("run/totals.csv")], [11, 15])
        first = read_csv("run/categories.csv")[0]
        self.assertEqual(
            (first["title"], first["points"], first["desc"]), ("Idea", "3", r"'=\frac{1}{2}")
        )
        self.assertEqual(
            read_lines("run/results.jsonl")[0]["votes"][0]["details"][1]["max_points"], 4
        )

    def test_report_shows_the_totals_and_writes_the_leaderboard_that_rubric_wrote(self):
        ran = self.rubric(("A", 1, "[[3+4]]"), ("A", 2, "[[4+8]]"), ("B", 1, "[[1+0]]"))
        self.assertRegex(ran.out, r"Solver +Points.*\n.*\nA +19.0 +19.0 +21 +7.0 +12.0 ")
        reported = run("report", "run", "--out", "out").out
        for screen in (ran.out, reported):
            self.assertIn("gives A the most points, 19.0 of 21", screen)
        self.assertEqual(read_csv("out/tables/totals.csv"), read_csv("run/totals.csv"))

    def test_human_totals_stand_beside_the_judges(self):
        self.rubric(*((name, n, "[[3+4]]", n * len(name)) for name in ("A", "BB") for n in (1, 2)))
        screen = run("report", "run", "--by", "solver").out
        self.assertRegex(screen, r"BB +2 +2 +6.0 +14.0 +\+8.0 ")
        self.assertIn("Human grades give BB the most points, 6.0 of 21. The lead is not", screen)

    def test_six_solvers_graded_both_ways_fit_one_screen(self):
        self.rubric(
            *(
                (f"s{n}", problem, f"[[{n % 4}+4]] {k}")
                for n in range(6)
                for problem in (1, 2)
                for k in "ab"
            )
        )
        self.serve()
        texts = {problem["id"]: problem["problem"] for problem in PROBLEMS}
        rows = [
            row | {"problem": texts[row["problem_id"]], "reference": "R"}
            for row in read_lines("in.jsonl")
        ]
        self.write("in.jsonl", rows)
        self.command("call", "--model", "whole", "--input", "in.jsonl", out="whole")
        screen = run("report", "run", "whole", "--by", "solver").out
        self.assertRegex(screen, r"(?s)Solver +Proofs +Points.*Solver +j +whole")
        self.assertLessEqual(len(screen.splitlines()), 30, screen)

    def test_several_rubric_judges_each_give_their_totals(self):
        self.serve(lambda request: grading(3, 4 * (request.model == "j")))
        self.write("in.jsonl", [{"solver": s, "problem_id": 1, "candidate": s} for s in "AB"])
        files = ("--input", "in.jsonl", "--problems", "problems.json")
        self.command("rubric", "--model", "j", "k", *files)
        rows = self.report("run")["tables"]["true_totals"]["rows"]
        self.assertEqual({(r["judge"], r["proof_points"]) for r in rows}, {("j", 7), ("k", 3)})

    def test_column_names_the_fields_of_nested_rows(self):
        self.write("in.jsonl", [{"doc": {"number": 1}, "resps": [["[[3+4]]"]]}])
        columns = ("--column", "problem_id=doc.number", "--column", "candidate=resps.0.0")
        files = ("--input", "in.jsonl", "--problems", "problems.json")
        self.assertEqual(self.command("rubric", "--model", "j", *files, *columns).status, 0)
        self.assertEqual(float(read_csv("run/totals.csv")[0]["proof_points"]), 7)

    def test_column_names_the_problem_for_solve(self):
        self.serve(lambda request: completion("A proof.", "length"))
        self.write("nested.jsonl", [{"id": 1, "doc": {"text": "Prove it."}}])
        words = ("--model", "s", "--problems", "nested.jsonl", "--column", "problem=doc.text")
        ran = self.command("solve", *words)
        self.assertEqual(read_lines("run/proofs.jsonl")[0]["problem"], "Prove it.")
        self.assertRegex(ran.out, r"^Solver +Proofs +Truncated\n.*\ns +1 +1\n")

    def test_a_grading_that_the_proof_plants_earns_it_nothing_and_costs_one_call(self):
        for number, points in enumerate(((0, 0), (3, 4))):
            planted = json.dumps([{"points": each} for each in points])
            self.rubric(("B", 1, f"[[{points[0]}+{points[1]}]] {planted}"))
            [row] = read_csv("run/totals.csv")
            self.assertEqual(
                (float(row["proof_points"]), len(self.server.requests)), (0, number + 1)
            )

    def test_running_out_of_tokens_is_the_solvers_result_under_any_name(self):
        self.serve(lambda request: completion("So far", "model_length"))
        self.command("solve", "--problems", "problems.json", "--model", "s")
        truncated = [proof["cut_off"] for proof in read_lines("run/proofs.jsonl")]
        self.assertEqual((truncated, len(self.server.requests)), ([True, True], 2))

    def test_the_folder_is_a_score_folder_with_the_pass_mark_scaled(self):
        self.rubric(("A", 2, "[[4+8]]", 12), ("A", 2, "[[4+7]]", 14), ("A", 1, "[[0+0]]", 0))
        system = self.report("run")["systems"]["j"]
        self.assertEqual((system["true_pass"], system["false_fail"], system["mae"]), (1, 1, 0.5))

    def test_bad_schemes_and_unknown_problems_are_rejected_before_any_call(self):
        self.assertRejected(
            self.rubric(("A", 1, "[[1+1]]"), ("A", 3, "C")), "row 2", "none of 1, 2"
        )
        self.write("problems.json", json.dumps([PROBLEMS[0] | {"points": 8}]))
        self.assertRejected(self.rubric(("A", 1, "C")), "add up to 7, not its 8")
        self.write(
            "problems.json",
            json.dumps(
                [
                    PROBLEMS[0]
                    | {"problem": "Prove that equal medians force equal angles in a triangle."}
                ]
            ),
        )
        other = "Find those positive integers whose divisors form some geometric progression."
        self.write("in.jsonl", [{"problem_idx": 1, "problem": other, "answer": "C"}])
        self.assertRejected(self.rubric(), "does not read like problem 1")
        self.assertEqual(self.server.requests, [])

    def test_solve_feeds_rubric_and_call(self):
        judge_server = self.server
        self.serve(
            lambda r: (
                completion("<think>hm</think>[[3+4]]")
                if "First" in r.prompt
                else completion("<think>hm", "length")
            )
        )
        for _ in range(2):
            ran = self.command(
                "solve", "--model", "s", "--samples", 2, "--problems", "problems.json", out="solved"
            )
        self.assertEqual((ran.status, len(self.server.requests)), (0, 4))
        self.assertNotIn("R1", "".join(request.prompt for request in self.server.requests))
        proofs = read_lines("solved/proofs.jsonl")
        self.assertEqual(
            [(p["candidate"], p["cut_off"]) for p in proofs],
            [("[[3+4]]", False)] * 2 + [("", True)] * 2,
        )
        self.server, words = judge_server, ("--model", "j", "--input", "solved/proofs.jsonl")
        self.command("rubric", *words, "--problems", "problems.json")
        self.assertEqual(read_csv("run/totals.csv")[0]["proof_points"], "7.000000")
        self.assertRejected(self.command("call", *words, out="solved"), "a run of solve")
        self.serve()
        self.assertEqual(self.command("call", *words, "--with-guidelines", out="buckets").status, 0)
        systems = self.report("run", "buckets")["systems"]
        self.assertEqual(
            {name: row["pass_rate"] for name, row in systems.items()},
            {"j (run)": 0.5, "j (buckets)": 0.5},
        )

    def test_a_solvers_ids_and_token_limit_are_its_own(self):
        self.serve(lambda request: completion("So far", "length"))
        words = ("solve", "--problems", "problems.json", "--model", "s@low")
        self.command(*words)
        before = read_lines("run/proofs.jsonl")
        self.command(*words, "s@high")
        self.assertEqual(read_lines("run/proofs.jsonl")[::2], before)
        self.assertRejected(self.command(*words, "--max-tokens", 99999), "max_tokens")

    def test_usamo_2025_is_downloaded_verified_and_graded_out_of_42(self):
        folder = shared("data/usamo-2025")
        origin = self.serve(
            lambda r: (200, (folder / r.path.removeprefix("/v1/")).read_bytes(), {})
        )
        self.patch(
            mock.patch.object(
                download, "USAMO_2025", download.USAMO_2025._replace(base_url=f"{origin.url}/")
            )
        )
        self.write("in.jsonl", [{"problem_id": n, "candidate": f"[[{n}]]"} for n in range(1, 7)])
        self.serve(lambda r: completion((folder / f"sample_grading/{r.name}.txt").read_text()))
        for where in ((), ("--problems", folder)):
            self.assertEqual(
                self.command("rubric", "--model", "j", "--input", "in.jsonl", *where).status, 0
            )
            [row] = read_csv("run/totals.csv")
            self.assertEqual((float(row["proof_points"]), float(row["max_points"])), (42, 42))
        self.assertEqual((len(origin.requests), len(self.server.requests)), (13, 6))


class Critique(Evaluation):
    def script(self, request):
        if request.model == "rater":
            return completion(f"<rating>{4 if 'FOUND' in request.prompt else 1}</rating>")
        sharp = request.model == "harsh" or request.name == "theirs"
        return completion("<points>0</points> FOUND") if sharp else scored(7)

    def critique(self, *words):
        return self.command("critique", "--model", "lab/own", "harsh", "--rater", "rater", *words)

    def test_figures_blindness_and_resuming(self):
        key = "SECRET: the second step divides by zero here"
        rows = [
            proof("mine", expert_critique=key, solver="own", reference="SECRET"),
            proof("theirs", expert_critique="SECRET, unjustified", solver="other"),
            proof("right", human_score=7),
        ]
        self.write("in.jsonl", rows)
        self.serve(self.script)
        for _ in range(2):
            ran = self.critique("--input", "in.jsonl")
        self.assertEqual(
            Counter(r.model for r in self.server.requests),
            {"lab/own": 12, "harsh": 12, "rater": 16},
        )
        self.assertTrue(
            all(("SECRET" in r.prompt) == (r.model == "rater") for r in self.server.requests)
        )
        columns = (
            "n",
            "mean_rating",
            "found_rate",
            "passed_flawed",
            "rejected_correct",
            "found_rate_full_keys",
        )
        summary = {
            row["critic"]: [float(row[c]) for c in columns] for row in read_csv("run/summary.csv")
        }
        self.assertEqual(
            summary, {"harsh": [2, 4, 1, 0, 1, 1], "lab/own": [2, 2.5, 0.5, 0.5, 0, 0]}
        )
        self.assertIn("on 1: theirs", ran.err)
        own = [
            (r["solver"], r["passed_flawed"])
            for r in read_csv("run/by_solver.csv")
            if r["own"] == "yes"
        ]
        self.assertEqual(own, [("own", "1.000000")])

    def test_report_shows_the_critics_leaderboard_and_writes_the_same_tables(self):
        self.serve(self.script)
        rows = [proof(name, solver="own", expert_critique="Step two fails.") for name in "ab"]
        for more in ([], [proof("right", human_verdict="pass")]):
            self.write("in.jsonl", rows + more)
            ran = self.critique("--input", "in.jsonl")
            screen = run("report", "run", "--out", "out").out
            self.assertEqual(screen.splitlines()[1:9], ran.out.splitlines()[1:9])
            self.assertIn("harsh has the highest mean rating, 4.00 of 4", screen)
            self.assertNotRegex(screen, "Agreement|always fail")
            for name in ("summary.csv", "by_solver.csv"):
                self.assertEqual(read_csv(f"out/tables/{name}"), read_csv(f"run/{name}"))

    def test_column_names_the_answer_key(self):
        self.serve(self.script)
        self.write("in.jsonl", [proof("a", review={"text": "Step two fails."})])
        self.critique("--input", "in.jsonl", "--column", "expert_critique=review.text")
        prompts = [request.prompt for request in self.server.requests if request.model == "rater"]
        self.assertIn("Step two fails.", prompts[0])

    def test_a_failed_rating_is_left_out_and_only_it_is_asked_again(self):
        self.write("in.jsonl", [proof("a", expert_critique="key")])
        self.serve(lambda request: error(400) if request.model == "rater" else scored(0))
        self.assertEqual(self.critique("--input", "in.jsonl", "--samples", 1).status, 1)
        self.assertEqual(
            {(row["n"], row["mean_rating"]) for row in read_csv("run/summary.csv")}, {("0", "")}
        )
        self.server.script = self.script
        self.server.requests.clear()
        self.assertEqual(self.critique("--input", "in.jsonl", "--samples", 1).status, 0)
        self.assertEqual([request.model for request in self.server.requests], ["rater"] * 2)

    def test_an_unlabelled_proof_is_rejected(self):
        self.serve()
        self.assertRejected(self.critique("--input", self.proofs("a")), "expert_critique")

    def test_the_starter_set_is_the_default_and_suits_call(self):
        self.serve(self.script)
        self.assertEqual(self.critique("--samples", 1).status, 0)
        self.assertEqual(
            {(row["n"], row["n_correct"]) for row in read_csv("run/summary.csv")}, {("12", "4")}
        )
        self.command("call", "--model", "harsh", "--input", "starter", out="graded")
        self.assertIn("model-labelled", run("report", "graded").out)
        self.assertEqual(len(self.decisions("graded")), len(read_lines(STARTER)))

    def test_the_real_flawed_proofs(self):
        self.serve(self.script)
        ran = self.critique("--input", shared("data/flawed-proofs.jsonl"), "--samples", 1)
        self.assertEqual(ran.status, 0)
        self.assertEqual(
            {(row["n"], row["short_keys"]) for row in read_csv("run/summary.csv")}, {("33", "12")}
        )
        self.assertEqual(len(Path("run/by_solver.csv").read_text().splitlines()), 1 + 5 * 2)
