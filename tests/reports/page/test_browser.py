"""The pages that `report --html` and `spotcheck` write for a run, read in a real browser."""

import random
from pathlib import Path

from tests.render.browser import Browser
from tests.support import Case, completion, proof, read_csv, run


class Pages(Case):
    @classmethod
    def setUpClass(cls):
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)

    def grade(self, proofs):
        def script(request):
            score = random.Random(request.model + request.prompt).choice([0, 7] * 5 + ["no"])
            return completion(f"<points>{score}</points> Said {request.model}.", cost=0.001)

        self.write("proofs.jsonl", proofs)
        self.serve(script)
        self.call("--model", "a", "b")

    def test_every_count_leads_to_that_many_cases(self):
        self.grade(
            [
                proof(str(n), human_score=n % 8, problem_id=f"p{n % 3}", solver=f"s{n % 2}")
                for n in range(40)
            ]
        )
        for by in ("solver", "problem", "human_score"):
            self.assertEqual(run("report", "run", "--by", by, "--html", "page.html").status, 0)
            self.browser.open("page.html")
            self.browser.click(".fold > summary")
            found = "document.querySelectorAll('.case:not([hidden])').length"
            follow = f"(applyAddress(e.hash), {found})"
            links = self.browser.each("td a", f"[e.hash, Number(e.textContent), {follow}]")
            self.assertGreater(len(links), 12)
            self.assertEqual([link for link in links if link[1] != link[2]], [])

    def test_one_id_for_two_problems_is_two_cases_with_their_own_texts_and_reasons(self):
        def script(request):
            return completion(f"<points>7</points> On {'Second' in request.prompt}.")

        self.serve(script)
        for problem in ("First", "Second"):
            self.proofs("ann", problem=problem)
            self.call(out=problem)
        self.assertEqual(run("report", "First", "Second", "--html", "page.html").status, 0)
        self.browser.open("page.html", "#cases")
        self.browser.click(".case > summary")
        texts = self.browser.each(".case", "all('.prose', e).map(text => text.textContent)")
        found = {problem: reasons for problem, *_, reasons in texts}
        self.assertEqual(found, {"First": "On False.", "Second": "On True."})

    def grade_by_keys(self, marks):
        """Read which proof is in view, as a grader does, and type its mark, until none is left."""
        self.browser.open("check/proofs.html")
        graded = []
        while shown := self.browser.each(".item .prose"):
            graded.append(shown[1].strip("[]"))
            self.browser.press("n", *"=a, b", "Enter", *str(marks[graded[-1]]), "Enter")
        return graded

    def test_from_a_spot_check_by_keys_to_the_true_rate_and_again_after_it_grows(self):
        marks = {str(n): n * 7 % 11 for n in range(16)}
        rows = [proof(name, solver=f"s{int(name) // 6}", max_points=10) for name in marks]
        asked = []
        for size in (12, 16):
            self.grade(rows[:size])
            self.assertEqual(run("spotcheck", "run", "--n", size, "--out", "check").status, 0)
            asked += self.grade_by_keys(marks)
            saved = self.browser.download("#save", Path(f"downloads{size}"))
            solvers = self.report("run", "--human", saved)["tables"]["solvers"]["rows"]
            passes = {}
            for row in rows[:size]:
                passes.setdefault(row["solver"], []).append(marks[row["id"]] >= 9)
            self.assertEqual(len(solvers), len(passes))
            for solver in solvers:
                own = passes[solver["solver"]]
                self.assertAlmostEqual(solver["true_rate"], sum(own) / len(own))
        self.assertCountEqual(asked, marks)

        # The saved file, put in the folder, shows as done in a browser that has kept nothing.
        saved.replace("check/grades (1).csv")
        run("spotcheck", "run", "--n", 16, "--out", "check")
        self.browser.value("localStorage.clear()")
        self.assertEqual(self.grade_by_keys(marks), [])
        rows = read_csv(self.browser.download("#save", Path("again")))
        self.assertEqual({row["note"] for row in rows}, {"'=a, b"})
        self.assertEqual(self.browser.errors, [])
