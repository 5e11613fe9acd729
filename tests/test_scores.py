"""Reading score folders and flat sheets."""

import json
from pathlib import Path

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
        for more, cause in (({"format": 5}, "upgrade"), ({"format": 2, "judges": [1]}, "damaged")):
            self.write("f/run.json", json.dumps(saved | more))
            with self.assertRaisesRegex(InputError, cause):
                self.folder([])

    def test_one_run_file_can_be_read_alone(self):
        runs = read_folder(SCORES, "gemma-4-31b_high_orig").runs
        self.assertEqual(list(runs), [("gemma-4-31b", "high", "orig")])
