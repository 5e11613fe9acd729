"""The verdicts on the paper's prose, and the rule that gives them."""

import random
import unittest
from dataclasses import replace
from unittest import mock

from judge_lib.paper.audit.claims import CLAIMS, verdicts
from judge_lib.paper.audit.claims.table import claims_table, explain_claim, verdict_counts
from judge_lib.paper.audit.claims.verdicts import Claim, ClaimResult, ClaimVerdict, check
from judge_lib.paper.audit.evidence import Evidence, MissingCell
from judge_lib.stats import bootstrap
from tests.paper.audit.test_tables import made_from
from tests.paper.test_tables import DOZEN
from tests.support import ROOT, SCORES

CLAIM = {claim.number: claim for claim in CLAIMS}
# Words of each claim that are enough to know it by, in the order of the numbers that people cite.
NUMBERED = """leader's estimate; Table 2's intervals; Gemma is indist; match the frontier; on
agreement; on stability; Under 2%; weakly; 100 times; on Spearman; vary more; quantise; within
noise; somewhat; about 1%; cost four times; 0.72 to 0.84; DeepSeek are indist; on precision; seeds;
outside 0; over-credits; 1,000 scores; top five; 76%; under $1; best member; orders of magnitude;
0.6 and 0.8; 0.715; leads on 200; best agreement; highest recall; stands out; adding Gemma; least
spread; steadier; first run; 93%; Opus again; past its best; 0.72 to 0.78; ten verdicts; the
exception; 0.70 to 0.74; does not affect"""


def rows_of(made):
    return {row["number"]: row for row in claims_table(CLAIMS, made).rows}


def without(made, path, unwanted):
    rows = [row for row in made[path].rows if not unwanted(row)]
    return {**made, path: replace(made[path], rows=rows)}


class OnThePapersScores(unittest.TestCase):
    def setUp(self):
        self.made = made_from(SCORES)
        self.rows = rows_of(self.made)

    def explained(self, number):
        return " ".join(" ".join(explain_claim(CLAIM[number], self.made)).split())

    def test_each_claim_keeps_its_number_whatever_the_scores(self):
        words = " ".join(NUMBERED.split()).split("; ")
        self.assertEqual(sorted(claim.number for claim in CLAIMS), list(range(1, len(words) + 1)))
        for rows in (self.rows, rows_of(made_from(DOZEN))):
            for number, own in enumerate(words, 1):
                self.assertIn(own, rows[number]["claim"])

    def test_the_verdicts_with_those_that_fail_first(self):
        expected = dict.fromkeys([1, 2], "does not hold")
        depending = [3, 4, 5, 8, 13, 16, 17, 46]
        expected |= dict.fromkeys(depending, "depends on the method")
        expected |= dict.fromkeys([6, 12], "cannot be checked")
        expected |= {number: "holds" for number in sorted(CLAIM) if number not in expected}
        found = {number: row["verdict"] for number, row in self.rows.items()}
        self.assertEqual(list(found.items()), list(expected.items()))
        self.assertEqual(
            verdict_counts(self.made["claims"].rows),
            "Of the paper's 46 claims, 34 hold, 2 do not, 8 depend on the method, and 2 cannot be "
            "checked.",
        )

    def test_the_verdicts_that_rest_on_one_run_of_four(self):
        alone = [number for number, row in self.rows.items() if row["rests_on"] == "1 run of 4"]
        self.assertEqual(alone, [3, 8])
        for number in alone:
            replicates = check(CLAIM[number], self.made).replicates.values()
            self.assertEqual([again.verdict for again in replicates], [ClaimVerdict.HOLDS] * 3)
        self.assertEqual(self.rows[18]["rests_on"], "4 runs of 4")
        # It depends on the method in the original run, and does not hold in rep3.
        self.assertEqual(self.rows[13]["rests_on"], "2 runs of 4")
        self.assertIn("It passes every test in 3 of 4 runs", self.explained(8))
        self.assertIn("It passes every test in 0 of 4 runs", self.explained(5))

    def test_no_verdict_depends_on_our_seed(self):
        def verdicts_in_each_run(tables):
            checked = [check(claim, tables) for claim in CLAIMS]
            return [[run.verdict for run in (each, *each.replicates.values())] for each in checked]

        def parts_claim_13s_intervals(seed):
            with mock.patch.object(bootstrap, "SEED", seed):
                panel_low, _ = bootstrap.bootstrap_proportion_ci(179, 200, 1000)
                _, gemma_high = bootstrap.bootstrap_proportion_ci(159, 200, 1000)
            return gemma_high < panel_low

        # With our seed those two intervals touch, so these are the seeds most likely to matter.
        seeds = list(filter(parts_claim_13s_intervals, range(30)))[:3]
        self.assertEqual(len(seeds), 3)
        for seed in seeds:
            with mock.patch.object(bootstrap, "SEED", seed):
                tables = made_from.__wrapped__(SCORES)
            self.assertNotEqual(tables["referee/graded"].rows, self.made["referee/graded"].rows)
            self.assertEqual(verdicts_in_each_run(tables), verdicts_in_each_run(self.made))

    def test_claim_8_gets_both_methods_at_one_threshold_which_is_ours(self):
        papers, referees = check(CLAIM[8], self.made).result.tests
        self.assertEqual(papers.method, "the paper's method, the paired bootstrap")
        self.assertEqual((papers.holds, papers.values), (False, "ahead in 99.9% of resamples"))
        self.assertEqual((referees.holds, referees.values), (True, "Holm-corrected, p = 0.012"))
        self.assertRegex(self.explained(8), "Context: .* the threshold is ours")

    def test_a_loose_word_gets_only_a_lenient_reading(self):
        for number, value in ((14, "2.7 times"), (15, "2.5%"), (44, "ranks 2")):
            [test] = check(CLAIM[number], self.made).result.tests
            self.assertTrue(test.holds)
            self.assertIn(value, self.rows[number]["recomputed"])

    def test_claim_9_says_which_costs_are_estimates(self):
        self.assertIn("Opus's and GPT-OSS's costs are estimates", self.rows[9]["recomputed"])
        self.assertRegex(self.explained(9), "Context: .* 83 times .* estimate against real bills")

    def test_what_the_paper_did_not_claim_is_context(self):
        self.assertRegex(self.explained(7), "Context: .* GPT-OSS's, with 3.8%")
        self.assertRegex(self.explained(10), "Context: .* 1 by proof, and for 0 by problem")
        self.assertRegex(self.explained(11), "Context: .* Gemma as the exception")
        providers = self.explained(12)
        self.assertIn("Why: no row records a quantisation", providers)
        self.assertIn("10.6% disagree at one provider, and 8.9% between two", providers)
        self.assertNotIn("hold by", providers)

    def test_the_comparison_with_the_frontier_moves_with_the_run(self):
        explained = self.explained(46)
        self.assertIn("It holds by the paper's method", explained)
        self.assertIn("different from either: GPT-OSS 0, DeepSeek 0, Gemma 1", explained)
        self.assertIn("non-inferior to both: GPT-OSS 2, DeepSeek 4, Gemma 0", explained)

    def test_every_explanation_fits_a_terminal(self):
        for claim in CLAIMS:
            lines = "\n".join(explain_claim(claim, self.made)).splitlines()
            self.assertLessEqual(max(map(len, lines)), 100, claim.number)

    def test_each_row_is_short_and_names_the_tables_that_it_read(self):
        for row in self.rows.values():
            self.assertLessEqual(max(len(row["claim"]), len(row["recomputed"])), 70, row)
            self.assertLessEqual(set(row["evidence"].split(", ")), self.made.keys())
        self.assertNotIn("Evidence", (ROOT / "tables/claims.md").read_text())
        self.assertIn(",evidence\n", (ROOT / "tables/claims.csv").read_text())

    def test_every_test_that_a_claim_passes_can_fail(self):
        generator = random.Random(0)

        def perturbed(cell):
            if isinstance(cell, bool):
                return generator.random() < 0.5
            if isinstance(cell, int | float):
                return type(cell)(cell * generator.choice([-1, 0.3, 0.9, 1, 1, 1.1, 3]))
            return cell

        for claim in CLAIMS:
            original = check(claim, self.made)
            never_failed = {test.method for test in original.result.tests if test.holds}
            for _ in range(2000):
                if not never_failed:
                    break
                made = dict(self.made)
                for path in original.evidence.excerpts():
                    rows = [{key: perturbed(row[key]) for key in row} for row in made[path].rows]
                    made[path] = replace(made[path], rows=rows)
                tests = check(claim, made).result.tests
                never_failed -= {test.method for test in tests if not test.holds}
            self.assertEqual(never_failed, set(), f"claim {claim.number}")

    def test_a_claim_is_not_checked_on_some_of_its_rows(self):
        made = without(self.made, "referee/differences_by_run", lambda row: "gemma" in row["a"])
        self.assertEqual(rows_of(made)[4]["verdict"], "not checked")

    def test_a_missing_replicate_is_not_counted(self):
        made = without(self.made, "referee/differences_by_run", lambda row: row["run"] == "rep2")
        self.assertEqual(rows_of(made)[3]["rests_on"], "1 run of 3")

    def test_a_check_reads_only_what_a_table_prints(self):
        self.assertIn("n", self.made["table1_validation"].rows[0])
        with self.assertRaises(MissingCell):
            Evidence(self.made).numbers("table1_validation", "n")


class TheRule(unittest.TestCase):
    def test_only_the_tests_decide(self):
        for outcomes, verdict in (
            ([True, True], "holds"),
            ([True, False], "depends on the method"),
            ([False, True], "depends on the method"),
            ([False], "does not hold"),
            ([], "cannot be checked"),
        ):
            tests = [verdicts.ClaimTest("a method", holds, "1") for holds in outcomes]
            result = ClaimResult("so", tests, ["It is odd."])
            claim = Claim(1, "1", "So", lambda read, result=result: result)
            [row] = claims_table([claim], {}).rows
            self.assertEqual((row["verdict"], row["rests_on"]), (verdict, None))

    def test_other_scores_give_other_verdicts(self):
        self.assertEqual(rows_of(made_from(DOZEN))[5]["verdict"], "does not hold")
