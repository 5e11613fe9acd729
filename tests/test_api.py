import os
from concurrent.futures import ThreadPoolExecutor

from judge_lib import InputError, Judge, Panel, Vote, grade, grade_batch
from tests.support import Case, error, proof, scored


class Api(Case):
    def judge(self, model="m"):
        return Judge(model, base_url=self.server.url)

    def test_one_proof(self):
        self.serve(lambda request: scored(6, cost=0.5))
        result = grade("P", "R", "C", self.judge())
        self.assertEqual(
            (result.decision, result.passed, result.cost, result.mean_score), ("pass", True, 0.5, 6)
        )
        self.assertEqual(
            result.votes,
            (Vote("m", "default", "orig", 6, "<points>6 out of 7</points> Because.", "", 0.5),),
        )
        self.assertEqual(os.listdir(), [])

    def test_a_mean_needs_every_vote(self):
        self.serve(lambda request: scored(1 if "oss" in request.model else 7))
        for every_vote, expected in ((False, (1, None)), (True, (3, 5))):
            panel = Panel.preset("all-three-pass", base_url=self.server.url, every_vote=every_vote)
            result = grade("P", None, "C", panel)
            self.assertEqual((result.decision, result.cost), ("fail", None))
            self.assertEqual((len(result.votes), result.mean_score), expected)

    def test_a_bad_item_is_one_result_in_its_place(self):
        self.serve(
            lambda request: error(400, "too long") if request.name == "long" else scored(7, cost=9)
        )
        items = [
            proof("a"),
            None,
            proof("b", reference=""),
            proof("long"),
            proof("a", candidate=[]),
            proof("e", candidate=""),
            proof("a"),
        ]
        results = grade_batch(iter(items), self.judge())
        self.assertEqual([result.id for result in results], ["a", "1", "b", "long", "a", "e", "a"])
        self.assertEqual(
            [result.decision for result in results], ["pass", *["undecided"] * 4, "fail", "pass"]
        )
        for result, cause in zip(
            results[1:], ("mapping", "reference", "too long", "a list", "empty"), strict=False
        ):
            self.assertIn(cause, result.reason)

    def test_many_refused_items_and_a_loops_own_fields_do_not_harm_the_rest(self):
        self.serve(lambda request: error(400) if request.name == "long" else scored(7))
        items = [proof("long")] * 20 + [proof("a", id=("a", 1), points=42, solver={}, score=0.3)]
        self.assertTrue(grade_batch(items, self.judge(), workers=1)[-1].passed)

    def test_a_wrong_key_is_every_results_reason_and_a_missing_one_raises(self):
        self.serve(lambda request: error(401, "who?"))
        results = grade_batch([proof("a"), proof("b")], self.judge(), workers=1)
        self.assertEqual([("who?" in r.reason, r.passed) for r in results], [(True, False)] * 2)
        with self.assertRaisesRegex(InputError, "OPENROUTER_API_KEY"):
            grade("P", "R", "C")

    def test_from_many_threads(self):
        self.serve(lambda request: scored(request.name))
        judge, scores = self.judge(), [0, 1, 6, 7] * 10
        with ThreadPoolExecutor(8) as pool:
            results = pool.map(lambda score: grade("P", "R", f"[[{score}]]", judge), scores)
        self.assertEqual([result.mean_score for result in results], scores)
