"""Flat sheets of scores: which columns are judges, and which are labels."""

import json
import random

from judge_lib.data.sheets import read_sheet
from judge_lib.errors import InputError
from tests.support import Case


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

    def test_what_would_hide_or_invent_a_judge_is_rejected(self):
        for content, cause in (
            ("id,a\n1,7\nMean,7\n", "row 3: this looks like a summary"),
            ("id,a\n1,7\n2,seven\n", "row 3: a is 'seven', which is not a number"),
            ("id,a,size\n1,7,2025\n", "row 2: size is '2025', outside 0 to 7; if it is no judge"),
            ("id,Points\n1,7\n", "no judge"),
        ):
            with self.assertRaisesRegex(InputError, cause):
                self.judges(content)

    def test_a_human_grade_typed_later_leaves_a_rows_hash_as_it_was(self):
        def row_hash(row):
            self.judges(f"human_score,human_verdict,a\n{row}\n")
            return self.sheet.instances.labels["proof_hash"]

        self.assertEqual(row_hash(",,7"), row_hash("6,pass,7"))
        self.assertNotEqual(row_hash(",,7"), row_hash(",,6"))

    def test_an_inspect_log_is_no_sheet(self):
        log = {"version": 2, "status": "success", "eval": {"task": "t"}, "samples": [{"id": 1}]}
        with self.assertRaisesRegex(InputError, "one nested JSON object"):
            self.judges(json.dumps(log, indent=2), name="log.json")


class Counters(Case):
    def judges(self, rows, **options):
        return [key.judge for key in read_sheet(self.write("s.jsonl", rows), **options).runs]

    def test_a_column_that_numbers_samples_is_a_label_in_any_order_and_with_gaps(self):
        chance = random.Random(0)
        for _ in range(60):
            first, samples = chance.choice((0, 1)), chance.randint(2, 12)
            rows = [
                {"problem_id": problem, "solver": solver, "k": first + sample}
                for problem in range(chance.randint(3, 6))
                for solver in "AB"
                for sample in range(samples)
                if problem == 0 or chance.random() < 0.9
            ]
            chance.shuffle(rows)
            for number, row in enumerate(rows, 1):
                row |= {"n": number, "score": chance.choice((0, 1, 6, 7))}
            self.assertEqual(self.judges(rows), ["score"])

    def test_samples_are_numbered_without_a_column_of_problems_too(self):
        rows = [{"k": n % 4, "score": 7} for n in range(12)]
        self.assertEqual(self.judges(rows), ["score"])

    def test_a_judge_that_uses_every_score_is_no_counter(self):
        chance = random.Random(0)
        for scale in (range(8), (0, 1), (0,)):
            rows = [{"problem_id": n // 2, "a": chance.choice(scale)} for n in range(60)]
            self.assertEqual(self.judges(rows), ["a"])

    def test_one_proof_for_each_problem_makes_no_judge_a_counter(self):
        rows = [{"problem_id": n, "a": n // 3} for n in range(24)]
        self.assertEqual(self.judges(rows), ["a"])

    def test_the_column_option_makes_a_counter_a_judge(self):
        rows = [{"id": n, "a": n} for n in range(8)]
        with self.assertRaisesRegex(InputError, "--column JUDGE=PATH"):
            self.judges(rows)
        self.assertEqual(self.judges(rows, columns={"a": "a"}), ["a"])
