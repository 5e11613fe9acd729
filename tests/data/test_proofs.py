"""Proofs from files of rows and from mappings."""

import json
import random
from dataclasses import replace

from judge_lib.data.proofs import (
    Category,
    Proof,
    problem_id_of,
    proof_from_mapping,
    read_proofs,
)
from judge_lib.errors import InputError
from tests.support import Case


class ProofFiles(Case):
    def read(self, content, name="f.csv"):
        return read_proofs(self.write(name, content), lambda proof: proof)

    def rejected(self, content, *parts, name="f.csv"):
        with self.assertRaises(InputError) as caught:
            self.read(content, name)
        for part in parts:
            self.assertIn(part, str(caught.exception))


class Layouts(ProofFiles):
    def test_public_layouts(self):
        for row, expected in (
            (
                {
                    "Grading ID": "GB-1",
                    "Problem ID": "x",
                    "Solution": "R",
                    "Response": "C",
                    "Points": "6",
                    "Reward": "Almost",
                },
                {"id": "GB-1", "reference": "R", "human_score": 6},
            ),
            (
                {
                    "problem_id": "x",
                    "reference_solution": "R",
                    "marking_scheme": "G",
                    "model_solution": "C",
                }
                | {"generator": "o3", "response_number": 0, "expert_rating": 5},
                {
                    "id": "x/o3/0",
                    "reference": "R",
                    "guidelines": "G",
                    "human_score": 5,
                    "solver": "o3",
                },
            ),
            (
                {
                    "problem_idx": 2,
                    "model_name": "o3",
                    "idx_answer": 1,
                    "answer": "C",
                    "points_judge_1": 7.0,
                }
                | {"points_judge_2": 6.0, "grading_details_judge_1": [{"points": 7}]},
                {"id": "2/o3/1", "problem_id": "2", "human_score": 6.5},
            ),
            *(
                (
                    {
                        "problem_id": "x",
                        "ground_truth_solution": None,
                        "solution": "C",
                        "model_id": "o3",
                        "score": verdicts,
                    },
                    {"reference": "", "human_score": None, "human_verdict": verdict},
                )
                for verdicts, verdict in (
                    ([1, 1], True),
                    ([0], False),
                    ([1, 0], None),
                    ("[1]", True),
                )
            ),
        ):
            [found] = self.read([row | {"problem": "P"}])
            self.assertEqual({key: getattr(found, key) for key in expected}, expected)
            self.assertEqual((found.candidate, bool(found.id)), ("C", True))

    def test_derived_ids_do_not_depend_on_position(self):
        one, two = {"problem": "P  Q", "candidate": "1"}, {"problem": "P Q", "candidate": "2"}
        forward, backward = self.read([one, two, two]), self.read([two, one])
        self.assertEqual(
            (forward[0].id, forward[0].problem_id), (backward[1].id, backward[0].problem_id)
        )
        self.assertEqual(len({p.id for p in forward}), 3)

    def test_final_answers_are_no_proofs(self):
        for answer in ("277", r"\frac{1}{2}", "2^{10} - 1", "n = 3"):
            self.rejected(f"problem_idx,answer,problem\n1,{answer},P\n", "holds no proofs", "solve")
        self.rejected([{"problem_idx": 1, "answer": 277, "problem": "P"}], "holds no proofs")
        [found] = self.read("problem_idx,answer,problem\n1,It is 277 by induction.,P\n")
        self.assertEqual(found.candidate, "It is 277 by induction.")
        [found] = self.read("problem_idx,model_name,answer\n1,lazy,277\n")
        self.assertEqual(found.candidate, "277")

    def test_a_missing_column_lists_those_found(self):
        self.rejected(
            "id,problem,essay\na,P,C\n", "--column candidate=PATH", "'id', 'problem', 'essay'"
        )

    def test_a_word_for_nothing_is_text_in_a_column_of_text(self):
        [found] = self.read(
            "problem,reference,candidate,solver,human_score\nNA,None,null,NA,None\n"
        )
        self.assertEqual((found.problem, found.reference, found.candidate), ("NA", "None", "null"))
        self.assertEqual((found.solver, found.human_score), ("", None))
        [found] = self.read('{"candidate": "C", "reference": NaN, "guidelines": NaN}')
        self.assertEqual((found.reference, found.guidelines), ("", ""))

    def test_human_scores_from_0_to_1_need_their_scale(self):
        rows = [{"candidate": "C", "human_score": score} for score in (0, 1, 0.5, 1, 0, 1)]
        self.rejected(rows, "between 0 and 1", "max_points")
        self.assertEqual(self.read([row | {"max_points": 1} for row in rows])[2].max_points, 1)
        self.assertEqual(len(self.read(rows[:2] * 3)), 6)
        marked_twice = {"candidate": "C", "points_judge_1": 0, "points_judge_2": 1}
        self.assertEqual(self.read([marked_twice] * 6)[0].human_score, 0.5)
        self.assertEqual(len(self.read([*rows, {"candidate": "C", "human_score": 7}])), 7)

    def test_latex_with_single_backslashes_is_kept(self):
        for written, meant in (
            (r"\frac{a}{b} \neq 2", None),
            (r"x \neq 0.", None),
            (r"$x \ne y$", None),
            (r"f: A \to B, \tan \nu", None),
            (r"\beta \times \rho.\nSo", "\\beta \\times \\rho.\nSo"),
            (r"\\le \frac12\nu = 1", "\\le \\frac12\nu = 1"),
            (r"Let\nu = 1,\ne = 2;\neq1: so\n\tthe end", "Let\nu = 1,\ne = 2;\neq1: so\n\tthe end"),
        ):
            [found] = self.read(f'{{"problem": "{written}", "candidate": "{written}"}}')
            self.assertEqual((found.problem, found.candidate), (meant or written,) * 2)

    def test_text_that_never_was_json_is_never_restored(self):
        pieces = ("let \ne be an edge", "\neq", "\notin", "\frac", "\times", "\beta", "\\", " x")
        chance = random.Random(0)
        texts = ["So " + "".join(chance.choices(pieces, k=3)) for _ in range(200)]
        from_csv = self.read("candidate\n" + "".join(f'"{text}"\n' for text in texts))
        from_python = [proof_from_mapping({"candidate": text}) for text in texts]
        for proofs in (from_csv, from_python):
            self.assertEqual([proof.candidate for proof in proofs], texts)

    def test_a_scheme_in_json_is_restored_at_any_depth(self):
        [found] = self.read(r'{"candidate": "C", "guidelines": ["\frac12", {"a": "\times"}]}')
        self.assertEqual(found.guidelines, "\\frac12\n" + r'{"a": "\\times"}')

    def test_a_proof_comes_back_from_its_record(self):
        whole = Proof("a", "P", "R", "C", "p", 0.0, False, 5.0, "G", "S", "E", labels={"k": "v"})
        for proof in (Proof(), whole, replace(whole, scheme=(Category("T", 5.0, "D"),))):
            self.assertEqual(Proof.from_record(json.loads(json.dumps(proof.as_record()))), proof)


class Mappings(Case):
    def test_other_keys_are_the_callers(self):
        given = {"ID": 3, "Question": "P", "ground_truth": "R", "response": " C\r\n", "solver": "S"}
        given |= {"problem_id": 5, "score": object(), "points": "many", "model_name": [], 1: 2}
        expected = Proof("3", "P", "R", "C", "5", solver="S")
        self.assertEqual(proof_from_mapping(given), expected)
        found = proof_from_mapping(given | {"solver": {}, "problem_id": [5]})
        self.assertEqual((found.solver, found.problem_id), ("", problem_id_of("P")))

    def test_a_bad_one_is_rejected(self):
        for given, why in (
            ("C", "must be a mapping"),
            ({"problem": "P"}, "no candidate"),
            ({"candidate": ["C"]}, "must be text"),
        ):
            self.assertRaisesRegex(ValueError, why, proof_from_mapping, given)
