"""The page that `report --html` writes for a run, read in a real browser."""

import random
from pathlib import Path

from tests.render.browser import Browser
from tests.support import ROOT, Case, completion, proof, run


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
            links = self.browser.each("td a", f"[e.hash, e.textContent, {follow}]")
            # Precision and recall link to the errors behind them, but are no counts.
            links = [link for link in links if link[1].isdigit()]
            self.assertGreater(len(links), 12)
            self.assertEqual([link for link in links if int(link[1]) != link[2]], [])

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

    def test_the_papers_page_has_a_title_and_a_chart_first_and_prints_on_one_page(self):
        self.assertEqual(run("report", ROOT / "scores", "--html", "page.html").status, 0)
        self.browser.open("page.html")
        self.assertEqual(self.browser.value("document.title"), "Judges vs human grades")
        self.assertEqual(self.browser.each("svg, table", "e.localName"), ["svg", "table"])
        self.assertEqual(len(self.browser.printed_pages()), 1)

    def test_the_fixed_and_broken_counts_lead_to_those_proofs_and_both_judges_reasons(self):
        scores = {"old": [7, 0, 7], "new": [0, 7, 7], "other": [0, 0, 0]}

        def script(request):
            score = scores[request.model][int(request.name)]
            return completion(f"<points>{score}</points> Said {request.model}.")

        self.serve(script)
        self.proofs(0, 1, 2, human_score=0)
        self.call("--model", *scores)
        ran = run("report", "run", "--baseline", "old", "--html", "page.html")
        self.assertEqual(ran.status, 0, ran.err)
        for kind, name in (("fixed", "0"), ("broken", "1")):
            self.browser.open("page.html")
            self.browser.click(f"td a[href*='judge=new'][href*='kind={kind}']")
            self.assertEqual(self.browser.each(".case > summary b"), [name])
            self.browser.click(".case > summary")
            self.assertCountEqual(
                self.browser.each("aside .prose"), ["R", "Said old.", "Said new."]
            )

    def test_an_annotators_note_appears_beside_its_proof(self):
        self.serve()
        self.proofs(*range(4))
        self.call()
        self.assertEqual(run("spotcheck", "run", "--n", 4, "--out", "check").status, 0)
        self.browser.open("check/proofs.html")
        name = self.browser.each(".item .prose")[1].strip("[]")
        self.browser.press(*"Ann", "Enter")
        self.browser.tap("#note")
        self.browser.press(*"A <b>gap", "Enter", "1", "Enter")
        saved = self.browser.download("#save", Path("downloads"))
        ran = run("report", "run", "--human", saved, "--html", "page.html")
        self.assertEqual(ran.status, 0, ran.err)
        self.browser.open("page.html", f"#case-{name}")
        self.assertIn("Note by AnnA <b>gap", self.browser.each("aside .passage"))
