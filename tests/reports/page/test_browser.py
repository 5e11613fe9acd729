"""The page that `report --html` writes for a run, read in a real browser."""

import random

from tests.render.browser import Browser
from tests.support import Case, completion, proof, run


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
