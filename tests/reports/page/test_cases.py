import json
import tempfile
import unittest
from collections import Counter
from pathlib import Path

from judge_lib.errors import InputError
from judge_lib.reports.page.cases import cases_of
from judge_lib.reports.study.loading import load_study
from judge_lib.reports.study.stored import stored_proofs
from judge_lib.scores import RUN_COLUMNS


def vote(judge, score, reasons="", run="orig", **more):
    return {
        "judge": judge,
        "reasoning": "high",
        "run": run,
        "score": score,
        "reasons": reasons,
    } | more


def proof(name, *votes, **more):
    return {"id": name, "problem": "P", "reference": "R", "candidate": "C", **more}, votes


def shown(passages):
    return [(passage.heading, passage.text) for passage in passages]


class Cases(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.root = Path(folder.name)

    def write(self, name, lines):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        return self.root / name

    def folder(self, *proofs, most=7, panel=None):
        """A run folder whose scores are out of `most`."""
        instances, calls = ["grading_id,human_score,max_points,problem_id,solver"], []
        for record, votes in proofs:
            human = record.get("human_score")
            human = "" if human is None else human * most / record.get("max_points", 7)
            instances.append(f"{record['id']},{human},{most},p1,prover")
            for each in votes:
                score = "" if each["score"] is None else each["score"]
                calls.append(f"{record['id']},{each['judge']},high,{each['run']},{score},,,,,,,,")
        self.write("run/instances.csv", instances)
        self.write("run/runs/all.csv", [",".join(RUN_COLUMNS), *calls])
        records = ({"type": "instance", "proof": record} for record, _ in proofs)
        self.write("run/calls.jsonl", (json.dumps(each, separators=(",", ":")) for each in records))
        results = ({"id": record["id"], "votes": votes} for record, votes in proofs)
        self.write("run/results.jsonl", map(json.dumps, results))
        if panel:
            judges = [
                {"name": name, "reasoning": "high", "fingerprint": name, "settings": {}}
                | {"conditional_runs": ["orig"] * (name != panel[0])}
                for name in panel
            ]
            order = [[name, "high", "orig"] for name in panel]
            rule = {"name": "both", "order": order, "rule": "all", "needed": 2}
            manifest = {"format": 1, "task": "call", "label": "", "judges": judges}
            manifest["panel"] = rule | {"stopped_early": True}
            self.write("run/run.json", [json.dumps(manifest)])
        return self.root / "run"

    def cases(self, *paths, **further):
        study = load_study(paths)
        return cases_of(study, further)

    def sheet(self, *rows, **further):
        return self.cases(self.write("sheet.csv", rows), **further)

    def test_false_passes_come_first_and_each_row_names_its_judges(self):
        rows = ["right,7,7,6", "ff,7,0,7", "fp,1,0,6", "both,0,7,7", "open,0,,1"]
        cases = self.sheet("id,human_score,a,b", *rows).cases
        self.assertEqual(
            [(case.name, case.summary) for case in cases],
            [
                ("both", ["human: 0 of 7", "false pass: a, b"]),
                ("fp", ["human: 1 of 7", "false pass: b"]),
                ("ff", ["human: 7 of 7", "false fail: a"]),
                ("open", ["human: 0 of 7", "fail: b", "no verdict: a"]),
                ("right", ["human: 7 of 7", "pass: a, b"]),
            ],
        )
        self.assertEqual(
            {(tag["judge"], tag["kind"]) for tag in cases[1].tags},
            {("a", "fail"), ("b", "pass"), ("b", "false pass"), ("b", "error")}
            | {(judge, "split vote") for judge in "ab"},
        )

    def test_without_humans_every_proof_is_there_and_split_votes_come_first(self):
        listed = self.sheet("id,a,b", "1,7,7", "2,0,1", "3,0,6", group=["x", "x", "y"])
        self.assertEqual([case.name for case in listed.cases], ["3", "1", "2"])
        self.assertEqual(listed.cases[0].summary, ["pass: b", "fail: a"])
        self.assertEqual((listed.filters[-1], listed.cases[0].tags[0]["group"]), ("group", "y"))
        self.assertIsNone(listed.omitted)

    def test_the_cap_is_shared_among_judges_kinds_and_solvers(self):
        rows = [f"a{n},s{n // 450},0,7,0" for n in range(900)]
        rows += [f"b{n},s0,7,7,0" for n in range(900)] + [f"c{n},s0,0,0,7" for n in range(20)]
        rows += [f"d{n},s0,7,7,7" for n in range(100)]
        listed = self.sheet("id,solver,human_score,a,b", *rows)
        counts = Counter(case.name[0] for case in listed.cases)
        self.assertEqual(counts, {"a": 240, "b": 240, "c": 20})
        self.assertGreater(sum("solver s1" in case.summary for case in listed.cases), 90)
        self.assertIn("holds 500 of the 1,920 proofs", listed.caption)
        errors = [tuple(row.values()) for row in listed.omitted.rows if "false" in row["kind"]]
        self.assertEqual(errors, [("a", "false pass", 240, 660), ("b", "false fail", 240, 660)])

    def test_proofs_with_a_text_are_not_crowded_out_by_bare_scores(self):
        sheet = self.write("s.csv", ["id,human_score,a", *(f"{n},0,7" for n in range(900))])
        mine = [proof(f"m{n}", vote("j", 7), human_score=7) for n in range(9)]
        names = [case.name for case in self.cases(sheet, self.folder(*mine)).cases]
        self.assertEqual((names[:9], len(names)), ([f"m{n}" for n in range(9)], 500))

    def test_a_case_has_its_texts_and_every_verdict_with_the_wrong_ones_first(self):
        votes = [
            vote("a", 1, "<points>1 out of 7</points> A gap."),
            vote("b", None, "<points>9</points>", error="no score"),
            vote("c", 7, "Sound."),
        ]
        record = proof("x", *votes, human_score=2, max_points=10, expert_critique="E")
        [case] = self.cases(self.folder(record)).cases
        self.assertEqual(case.summary[:3], ["problem p1", "solver prover", "human: 2 of 10"])
        self.assertEqual(shown(case.main), [("Problem", "P"), ("Proof", "C")])
        self.assertEqual(
            shown(case.beside),
            [
                *(("Reference", "R"), ("The expert's critique", "E")),
                *(("c: false pass, 7 of 7", "Sound."), ("a: fail, 1 of 7", "A gap.")),
                ("b: no verdict", "no score\n\n<points>9</points>"),
            ],
        )

    def test_the_reference_starts_unfolded_and_a_wrong_verdict_is_marked(self):
        record = proof("x", vote("a", 0), vote("b", 7), human_score=0)
        [case] = self.cases(self.folder(record)).cases
        looks = [(passage.css_class, passage.folded) for passage in case.beside]
        self.assertEqual(looks, [("reference", False), ("wrong", False), ("", False)])

    def test_a_proof_that_a_stopped_run_never_reached_has_no_verdict(self):
        folder = self.folder(proof("x"), proof("y", vote("a", 0)), panel="ab")
        self.assertEqual(self.cases(folder).cases[0].summary[-1], "no verdict: a, both")

    def test_a_panel_shows_the_members_that_it_asked_and_those_that_it_did_not(self):
        proofs = [proof("x", vote("a", 0)), proof("y", vote("a", 7), vote("b", 1, "Why."))]
        split, stopped = self.cases(self.folder(*proofs, panel="ab")).cases
        self.assertIn(("b: fail, 1 of 7", "Why."), shown(split.beside))
        headings = [passage.heading for passage in stopped.beside[1:]]
        self.assertEqual(headings, ["a: fail, 0 of 7", "both: fail", "b: not asked"])
        self.assertEqual({tag["kind"] for tag in stopped.tags}, {"fail"})

    def test_rubric_points_are_listed_by_category_on_their_own_scale(self):
        details = [{"title": "Parity", "points": 2.0, "max_points": 3.0, "desc": "Nearly."}]
        record = proof("x", vote("a", 4, '{"details": []}', details=details), max_points=5)
        [case] = self.cases(self.folder(record, most=5)).cases
        self.assertEqual(
            shown(case.beside)[1], ("a: fail, 4 of 5", "* **Parity: 2 of 3.** Nearly.")
        )

    def test_each_repeat_has_its_own_reasons_and_rating(self):
        rating = {"score": 3.0, "reasons": "<rating>3</rating> Close.", "error": ""}
        votes = vote("a", 0, "One.", rating=rating), vote("a", 7, "Two.", "rep1", rating=None)
        [case] = self.cases(self.folder(proof("x", *votes))).cases
        self.assertEqual(
            shown(case.beside)[1:],
            [
                ("a, run 1: fail, 0 of 7", "One."),
                ("That critique against the expert's: rated 3 of 4", "Close."),
                ("a, run 2: pass, 7 of 7", "Two."),
            ],
        )

    def test_a_judge_alone_stands_for_its_errors_or_else_for_its_split_votes(self):
        self.assertEqual(self.sheet("id,human_score,a,b", "1,0,7,0").default_kind, "error")
        self.assertEqual(self.sheet("id,a,b", "1,7,0").default_kind, "split vote")
        self.assertEqual(self.sheet("id,a,b", "1,7,7").default_kind, "")

    def test_a_mean_count_is_explained_by_each_cases_runs(self):
        votes = [vote("a", score, run=run) for score, run in ((7, "orig"), (0, "rep1"))]
        listed = self.cases(self.folder(proof("x", *votes, human_score=0)))
        self.assertEqual(listed.cases[0].summary[-1], "false pass: a (1 of 2 runs)")
        self.assertIn("the mean of the 2 runs of a", listed.judge_notes["a"])

    def test_a_score_tag_at_the_end_of_the_reasons_is_not_repeated(self):
        record = proof("x", vote("a", 1, "A gap.\n<points>1 out of 7</points>\n"))
        [case] = self.cases(self.folder(record)).cases
        self.assertEqual(shown(case.beside)[1], ("a: fail, 1 of 7", "A gap."))

    def test_changes_against_the_baseline_come_first_and_are_tagged(self):
        rows = ["id,human_score,old,new", "same,0,7,7", "f,0,7,0", "b,7,7,0", "u,,7,0"]
        study = load_study([self.write("sheet.csv", rows)])
        changes = {"new": {"fixed": ["f"], "broken": ["b"], "changed": ["f", "b", "u"]}}
        cases = cases_of(study, {}, baseline="old", changes=changes).cases
        self.assertEqual(
            [(case.name, case.summary[-1]) for case in cases[:3]],
            [("b", "broken by: new"), ("f", "fixed by: new"), ("u", "changed by: new")],
        )
        self.assertIn({"judge": "new", "kind": "fixed"}, cases[1].tags)

    def test_a_panel_members_reasons_belong_to_the_panel_too(self):
        record = proof("y", vote("a", 7, "Yes."), vote("b", 1, "No."))
        [case] = self.cases(self.folder(record, panel="ab")).cases
        judges = {passage.text: passage.judges for passage in case.beside}
        self.assertEqual((judges["No."], judges["R"]), (["b", "both"], ()))

    def test_a_proof_with_an_annotators_note_is_listed_with_it_however_many_others_there_are(self):
        rows = [f"{n},0,7" for n in range(2000)] + ["noted,,0"]
        study = load_study([self.write("sheet.csv", ["id,human_score,a", *rows])])
        notes = {"noted": [("Ann", "Unsure."), ("Bo", "Step 2 is circular.")]}
        cases = cases_of(study, {}, notes=notes).cases
        [case] = [case for case in cases if case.name == "noted"]
        expected = [("Note by Ann", "Unsure."), ("Note by Bo", "Step 2 is circular.")]
        self.assertEqual(shown(case.beside)[:2], expected)
        self.assertIn({"kind": "annotator's note"}, case.tags)

    def test_damaged_results_are_rejected_with_the_fix(self):
        folder = self.folder(proof("x", vote("a", 7)))
        for line in ("{", "[]", '{"id": "x", "votes": [{}]}'):
            self.write("run/results.jsonl", [line])
            with self.assertRaisesRegex(InputError, "results.jsonl is damaged; run the command"):
                self.cases(folder)

    def test_the_last_record_of_a_proof_wins(self):
        folder = self.folder(proof("x"), proof("y"), proof("x", candidate="Edited."))
        texts = stored_proofs([self.root, folder], {"x"})
        self.assertEqual({name: texts[name].candidate for name in texts}, {"x": "Edited."})
