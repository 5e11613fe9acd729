"""Reading score folders and flat sheets."""

import json
from pathlib import Path

from judge_lib.data.sheets import read_sheet
from judge_lib.errors import InputError
from judge_lib.scores import RUN_COLUMNS, RunKey, read_folder
from tests.support import SCORES, Case

HEADER = ",".join(RUN_COLUMNS) + "\n"


class Folders(Case):
    def folder(self, calls, instances="grading_id,human_score,max_points\na,10,10\nb,,\n"):
        self.write("f/instances.csv", instances)
        self.write("f/runs/r.csv", HEADER + "".join(f"{call}\n" for call in calls))
        return read_folder(Path("f"))

    def test_every_cell_of_a_call(self):
        self.write("f/runs/._r.csv", b"\xff")
        calls = ["b,j,high,orig,,,,,,,,,timeout", "a,j,high,orig,9,1,2,3,0.5,billed,Host,stop,"]
        folder = self.folder([*calls, "a,j,high,rep1,0,,,,,,,,"])
        self.assertEqual(folder.instances[:4], ({"a": 0, "b": 1}, [10, None], [None] * 2, [10, 7]))
        run = folder.runs[RunKey("j", "high", "orig")]
        self.assertEqual((run.file, run.row_of), ("runs/r.csv", {1: 2, 0: 3}))
        self.assertEqual(
            [column[1] for column in run[2:]], [9, 1, 2, 3, 0.5, "billed", "Host", "stop", ""]
        )
        self.assertEqual((run.score[0], run.first_attempt_failure[0]), (None, "timeout"))
        self.assertEqual(folder.runs[RunKey("j", "high", "rep1")].score, [0])

    def test_a_fault_names_its_row(self):
        good = "a,j,,orig,9,,,,,,,,"
        for call, cause in (
            (good, "row 3: 'a' is a duplicate: this judge and run have it on row 2"),
            ("c,j,,orig,7,,,,,,,,", "row 3: the id 'c' is not in instances.csv"),
            ("b,j,,orig,9,,,,,,,,", "row 3: score is '9', outside 0 to 7"),
            ("b,,,orig,7,,,,,,,,", "row 3: the judge or the run is empty"),
            ("b,j,,orig,7,,,,free,,,,", "row 3: cost_usd is 'free'"),
        ):
            with self.assertRaisesRegex(InputError, cause):
                self.folder([good, call])
        for instances, cause in (
            ("grading_id,human_score\na,1\nb,1\na,1\n", "row 4: the id 'a' is also on row 2"),
            ("grading_id,human_score\na,1\n,1\n", "row 3: the id is missing"),
            ("grading_id,sample\na,1\n", "'human_score' is missing"),
        ):
            with self.assertRaisesRegex(InputError, cause):
                self.folder([], instances)

    def test_run_json_of_each_format_and_no_other(self):
        saved = {"task": "call", "label": "", "judges": [], "panel": None}
        for more, shard in (({"format": 1}, None), ({"format": 2, "shard": [1, 3]}, (1, 3))):
            self.write("f/run.json", json.dumps(saved | more))
            self.assertEqual(self.folder([]).manifest.shard, shard)
        for more, cause in (({"format": 4}, "upgrade"), ({"format": 2, "judges": [1]}, "damaged")):
            self.write("f/run.json", json.dumps(saved | more))
            with self.assertRaisesRegex(InputError, cause):
                self.folder([])

    def test_one_run_file_can_be_read_alone(self):
        runs = read_folder(SCORES, "gemma-4-31b_high_orig").runs
        self.assertEqual(list(runs), [("gemma-4-31b", "high", "orig")])


class Sheets(Case):
    def judges(self, content, label=None, name="s.csv"):
        self.sheet = read_sheet(self.write(name, content), label)
        return {key.judge: run.score for key, run in self.sheet.runs.items()}

    def test_gradingbenchs_points_are_the_humans(self):
        header = "Grading ID,Problem ID,Problem,Response,Points,Reward,mine\n"
        judges = self.judges(
            header + "g1,p,Prove it.,277,7,Correct,6\ng2,p,Prove it.,So.,1,Partial,0\n"
        )
        self.assertEqual((judges, self.sheet.instances.human), ({"mine": [6, 0]}, [7, 1]))
        self.assertEqual(self.sheet.instances.labels["problem_id"], {0: "p", 1: "p"})

    def test_points_are_a_judges_where_the_humans_have_their_own_column(self):
        self.assertEqual(self.judges("id,human_score,points\n1,0,7\n"), {"points": [7]})

    def test_bookkeeping_and_the_by_column_are_labels(self):
        content = "id,Seed,size,generator,a\n1,0,3,x,7\n2,1,4,y,\n"
        self.assertEqual(self.judges(content, "size"), {"a": [7, None]})
        self.assertEqual(set(self.sheet.instances.labels), {"seed", "size", "solver"})
        self.judges(content.replace("size", "b"), "Generator")
        self.assertEqual(set(self.sheet.instances.labels), {"seed", "generator", "solver"})

    def test_json_records_may_lack_keys_until_late(self):
        records = [{"id": n, "a": 7, "tags": ["x"]} for n in range(1500)] + [{"id": "z", "b": 6.5}]
        judges = self.judges(records, name="s.jsonl")
        self.assertEqual(judges, {"a": [7] * 1500 + [None], "b": [None] * 1500 + [6.5]})

    def test_what_would_hide_or_invent_a_judge_is_refused(self):
        for content, cause in (
            ("id,a\n1,7\nMean,7\n", "row 3: this looks like a summary"),
            ("id,a\n1,7\n2,seven\n", "row 3: a is 'seven', which is not a number"),
            ("id,a,size\n1,7,2025\n", "row 2: size is '2025', outside 0 to 7; if it is no judge"),
            ("id,Points\n1,7\n", "no judge"),
        ):
            with self.assertRaisesRegex(InputError, cause):
                self.judges(content)
