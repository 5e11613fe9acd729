"""`--column NAME=PATH`, in every command that reads rows."""

import json
import zipfile

from judge_lib.text import csv_line
from tests.support import Case, read_csv, run

LM_EVAL = ["--column", "problem=doc.problem", "--column", "reference=target"]
LM_EVAL += ["--column", "candidate=resps.0.0"]


def sample(number, **more):
    """A line of lm-eval's --log_samples."""
    doc = {"problem": f"Problem {number}", **more}
    return {"doc_id": number, "doc": doc, "target": "Ref", "resps": [[f"[[c{number}]]"]]}


class Proofs(Case):
    def setUp(self):
        super().setUp()
        self.serve()
        self.write("proofs.jsonl", [sample(0), sample(1, grade=7)])

    def test_nested_fields_are_read(self):
        more = ["--column", "ID=doc_id", "--column", "human_score=doc.grade"]
        self.assertEqual(self.call(*LM_EVAL, *more).status, 0)
        self.assertEqual(self.server.names(), ["c0", "c1"])
        self.assertEqual(self.decisions(), {"0": "pass", "1": "pass"})
        rows = read_csv("run/instances.csv")
        self.assertEqual([row["human_score"] for row in rows], ["", "7"])

    def test_a_missing_column_lists_the_fields_and_shows_the_option(self):
        self.assertRejected(self.call(), "'doc.problem'", "'resps.0.0'", "--column candidate=PATH")
        self.assertRejected(self.call(*LM_EVAL[2:]), "'doc.problem'", "--column problem=PATH")

    def test_rows_inside_one_object_are_to_be_unwrapped(self):
        self.write("proofs.jsonl", [{"results": [sample(0), sample(1)]}])
        self.assertRejected(self.call(), """jq -c '.["results"][]'""")

    def test_a_path_that_stops_at_a_list_is_shown_its_end(self):
        self.assertRejected(self.call(*LM_EVAL[:-1], "candidate=resps.0"), "'resps.0.0'")

    def test_a_mistyped_option_is_rejected_before_any_call(self):
        for words, cause in (
            (["solver=doc.modle"], "no row has doc.modle"),
            (["solver"], "must be NAME=PATH"),
            (["candidate=target"], "given twice"),
        ):
            self.assertRejected(self.call(*LM_EVAL, "--column", *words), cause)
        self.assertEqual(self.server.requests, [])

    def test_a_row_without_the_proof_is_rejected_and_not_failed(self):
        self.write("proofs.jsonl", [sample(0), sample(1) | {"resps": [[]]}])
        self.assertRejected(self.call(*LM_EVAL), "row 2", "no resps.0.0")

    def test_a_csv_file_may_have_any_header_and_json_in_a_cell(self):
        row = csv_line(["Problem 0", "Ref", json.dumps({"texts": ["no", "[[last]]"]})])
        self.write("f.csv", "Task Text,gold.text,out\n" + row)
        paths = ("problem=task_text", "reference=gold.text", "candidate=out.texts.-1")
        ran = self.call("--input", "f.csv", *(f"--column={path}" for path in paths))
        self.assertEqual((ran.status, self.server.names()), (0, ["last"]), ran.err)

    def test_the_advice_for_an_ambiguous_column_works(self):
        self.write("proofs.jsonl", [{"problem": "P", "reference": "R", "proof": "C", "score": 1}])
        self.assertRejected(self.call(), "--column other=score")
        self.assertEqual(self.call("--column", "other=score").status, 0)

    def test_a_zip_archive_is_called_one(self):
        for name in ("log.eval", "log.data"):
            with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
                archive.writestr("header.json", json.dumps(sample(0)))
            self.assertRejected(self.call("--input", name), "zip archive")


class OtherCommands(Case):
    def test_the_commands_that_call_models(self):
        self.write("rows.jsonl", [sample(0, flaw="It assumes what it should prove.")])
        scheme = [{"title": "T", "points": 7}]
        problem = {"id": 0, "problem": "Problem 0", "reference": "R", "scheme": scheme}
        self.write("problems.jsonl", [problem])
        rubric = ["--problems", "problems.jsonl", "--column", "problem_id=doc_id"]
        critique = ["--rater", "m", "--column", "expert_critique=doc.flaw"]
        for words, shown in (
            (["rubric", "--input", "rows.jsonl", *rubric, *LM_EVAL], "[[c0]]"),
            (["critique", "--input", "rows.jsonl", *critique, *LM_EVAL], "[[c0]]"),
            (["solve", "--problems", "rows.jsonl", *LM_EVAL[:2]], "Problem 0"),
        ):
            ran = run(*words, "--model", "gpt-oss-120b", "--dry-run")
            self.assertIn(shown, ran.out, ran.err)

    def test_the_commands_that_read_sheets(self):
        rows = [{"id": n, "scores": {"judge": 7, "person": n % 2 * 7}} for n in range(10)]
        self.write("sheet.jsonl", rows)
        judge = ["--column", "mine=scores.judge"]
        report = self.report("sheet.jsonl", *judge, "--column", "human_score=scores.person")
        self.assertEqual(report["systems"]["mine"]["pass_agree"], 0.5)
        ran = run("spotcheck", "sheet.jsonl", *judge, "--n", 4, "--out", "check")
        self.assertEqual(ran.status, 0, ran.err)
