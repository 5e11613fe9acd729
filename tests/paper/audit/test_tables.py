"""The supporting and referee tables, made afresh and set against known values."""

import json
import random
import shutil
import unittest
from collections import Counter
from functools import cache
from pathlib import Path
from unittest import mock

from judge_lib.paper.audit.output import make_outputs
from judge_lib.paper.audit.referee.answers import answers_table
from judge_lib.paper.audit.referee.pairs import compare_pairs
from judge_lib.paper.audit.referee.score_metrics import metrics_of_counts
from judge_lib.paper.audit.supporting import providers
from judge_lib.paper.samples import read_samples
from judge_lib.paper.systems import RUNS, head_to_head, run_key
from judge_lib.presets import CHEAP, DEEPSEEK, GEMINI, GEMMA, GPT_OSS, OPUS
from judge_lib.scores import RUN_COLUMNS, read_folder
from judge_lib.stats import metrics
from tests.paper.test_tables import DOZEN
from tests.support import ROOT, SCORES, Case, run

PANEL = "all-three-pass"


@cache
def made_from(folder):
    return make_outputs(read_samples(read_folder(folder))).tables


class TableCase(unittest.TestCase):
    def expect(self, name, where, delta=1e-9, **expected):
        [table] = [table for table in self.made.values() if table.name == name]
        [row] = [row for row in table.rows if where.items() <= row.items()]
        for key, value in expected.items():
            self.assertAlmostEqual(row[key], value, delta=delta, msg=f"{name} {key}")


class OnTheDozen(TableCase):
    """The scores are set out in test_tables. The problems are A D G J, B E H K and C F I L."""

    def setUp(self):
        self.made = made_from(DOZEN)

    def test_false_passes_are_a_share_of_the_proofs_that_the_human_failed(self):
        # Gemma passes D, E, F, J and L of the seven. D and J share a problem, and so do F and L.
        where = {"system": GEMMA}
        self.expect("false_passes_full", where, false_pass=5, false_pass_rate=5 / 7)
        self.expect("false_passes_full", where, false_pass_problems=3, false_pass_on_worst=2)

    def test_bias_error_kappa_and_the_baseline(self):
        run = {"system": DEEPSEEK, "sample": "validation", "run": "orig"}
        self.expect("bias", run, bias=(0 - 6 - 5 - 4 + 6) / 8)
        # By chance DeepSeek would agree on (2 x 3 + 6 x 5) / 64, and it does on 40 / 64.
        self.expect("metrics_validation", {"system": DEEPSEEK}, mae=21 / 8, kappa=4 / 28)
        self.expect("baseline", {"sample": "all"}, passes=5, pass_agree=7 / 12, n=12)

    def test_a_pair_counts_the_proofs_on_which_only_one_is_right(self):
        # Gemma is wrong on B, D, E and F, and Opus never. Two sides of four coins give 2 / 16.
        pair = {"a": GEMMA, "b": OPUS}
        self.expect("differences", pair, only_a=0, only_b=4, difference=-0.5, mcnemar_p=0.125)
        self.expect("differences", pair, mcnemar_holm_p=6 * 0.125)
        self.expect("precision_differences", {"b": GEMMA}, difference=1 / 1 - 2 / 5)

    def test_a_pair_differs_only_if_the_exact_test_agrees(self):
        # With no problem ids the other test is a normal approximation: four wins give z = 2.
        folder = read_folder(DOZEN)
        unlabelled = folder._replace(instances=folder.instances._replace(labels={}))
        sample = read_samples(unlabelled)["all"]
        [pair] = compare_pairs(sample, head_to_head(), [(GEMMA, OPUS)])
        self.assertAlmostEqual(pair.cells["holm_p"], 0.0455, places=4)
        self.assertEqual((pair.cells["mcnemar_holm_p"], pair.cells["differs"]), (0.125, False))

    def test_a_judge_that_is_never_wrong_gets_no_interval_of_no_width(self):
        self.expect("intervals_validation", {"system": OPUS}, cluster_low=None, cluster_high=None)

    def test_repeats(self):
        # All four of GPT-OSS's runs decide all but G. They differ on C, D and E.
        self.expect("self_consistency", {"system": GPT_OSS}, n=7, self_consistency=4 / 7)
        for k, passed in enumerate([1, 1, 2, 2], 1):
            self.expect("false_passes_in_k", {"system": GPT_OSS, "k": k}, n=4, passed=passed)

    def test_a_failed_call_counts_as_wrong_whatever_the_retry_said(self):
        run = {"system": "deepseek-v4-flash default rep1"}
        self.expect("failures", run, calls=8, first_attempt_failures=1, undecided=1)
        self.expect("failures", run, pass_agree=6 / 7, pass_agree_failures_wrong=6 / 8)

    def test_providers_are_paired_by_proof(self):
        # Slow served A and D in rep1, and E in rep1 and rep2. Quick served all the rest.
        self.assertEqual(self.made["supporting/hosts"].rows, [])
        with mock.patch.object(providers, "_MIN_PROOFS", 3):
            self.made = made_from.__wrapped__(DOZEN)
        slow = {"provider": "Slow"}
        self.expect("hosts", slow, n=3, reasoning_tokens=5000, others_reasoning_tokens=400)
        self.expect("hosts", slow, cost=40, others_cost=10)
        self.expect("hosts", slow, pass_agree=(1 + 1 + 0.5) / 3, others_pass_agree=(1 + 0 + 1) / 3)
        self.expect("changed_verdicts", {"between": "two providers"}, n=6, changed=3)
        self.expect("changed_verdicts", {"between": "one provider"}, n=16, changed=3)

    def test_the_fast_metrics_of_a_resample_are_the_textbook_ones(self):
        generator = random.Random(1)
        for _ in range(100):
            judge, human = (generator.choices(range(8), k=12) for _ in range(2))
            counts = metrics.confusion([x >= 6 for x in judge], [y >= 6 for y in human])
            textbook = {
                "spearman": metrics.spearman(judge, human),
                "kappa": metrics.kappa(counts),
                "mae": metrics.mean_absolute_error(judge, human),
            }
            pairs = Counter(zip(judge, human, strict=True))
            self.assertEqual(metrics_of_counts(pairs), textbook)


class OnThePapersScores(TableCase):
    def setUp(self):
        self.made = made_from(SCORES)

    def test_the_referees_values_match_scipy(self):
        gemma, gpt_oss = {"a": GEMMA, "b": OPUS}, {"a": GPT_OSS, "b": OPUS}
        self.expect("differences", gemma, 5e-5, only_a=2, only_b=14, mcnemar_p=0.0042)
        self.expect("differences", gemma, 5e-4, difference=-0.06, mcnemar_holm_p=0.025)
        self.expect("differences", gpt_oss, 5e-5, difference=0.02, only_a=14, mcnemar_p=0.5413)
        panel = {"system": PANEL}
        self.expect("intervals_full", panel, 0.005, cluster_low=0.826, cluster_high=0.925)
        self.expect("metrics_full", panel, 5e-4, mean_of_members_spearman=0.800)
        self.expect("false_passes_full", panel, false_pass=45, false_pass_on_worst=23)
        lead = {"a": OPUS, "b": GPT_OSS, "statistic": "spearman"}
        self.expect("graded_differences", lead, 0.015, by_proof_low=0.02, by_proof_high=0.17)
        self.expect("graded_differences", lead, 0.015, cluster_low=-0.02, cluster_high=0.20)

    def test_rules_and_their_costs(self):
        self.expect("rule_selection", {"rule": "varies"}, 5e-4, pass_agree=0.871)
        trio = {"rule": "all", "order": f"{GPT_OSS} > {DEEPSEEK} > {GEMMA}"}
        self.expect("cost_replay", trio, 0.005, cost=4.51, every_vote_cost=8.31, calls=1734)
        self.expect("cost_replay", {"order": f"{GPT_OSS} > {DEEPSEEK}"}, 0.005, cost=3.75)

    def test_a_pair_differs_only_after_holms_correction(self):
        against = "panel_against_others"
        self.expect(against, {"b": DEEPSEEK}, 1e-4, mcnemar_p=0.0391, differs=False)
        self.expect(against, {"b": GEMMA}, 1e-4, mcnemar_p=0.0012, differs=True)

    def test_a_pair_differs_only_if_it_does_when_clustered_by_problem(self):
        pair = {"a": GPT_OSS, "b": PANEL}
        self.expect("differences_full", pair, 1e-4, mcnemar_holm_p=0.0135, holm_p=0.3976)
        self.expect("differences", {"a": GEMMA, "b": OPUS}, 5e-4, holm_p=0.033, differs=True)
        differing = [row for row in self.made["referee/differences_full"].rows if row["differs"]]
        self.assertEqual([GEMMA in (row["a"], row["b"]) for row in differing], [True] * 6)

    def test_the_panels_rerun_is_counted_on_the_proofs_of_opuss(self):
        again = {"between": "orig and rep1"}
        self.expect("changed_verdicts", again | {"system": OPUS}, n=20, changed=0)
        self.expect("changed_verdicts", again | {"system": PANEL}, n=17, changed=0)

    def test_gpt_oss_is_non_inferior_in_two_runs_of_four(self):
        rows = self.made["referee/differences_by_run"].rows
        shown = [row["non_inferior"] for row in rows if (row["a"], row["b"]) == (GPT_OSS, OPUS)]
        self.assertEqual(shown, [True, True, False, False])

    def test_the_margin_is_tested_at_90_per_cent(self):
        self.expect("margin", {"a": GPT_OSS, "b": OPUS}, 1e-3, ci90_low=-0.030)
        shown = [row["within_margin"] for row in self.made["referee/margin"].rows]
        self.assertEqual(shown, ["not worse"] * 4 + ["not shown"] * 2)

    def test_the_panels_precision_over_opus_is_real(self):
        over_opus = {"b": OPUS}
        self.expect("precision_differences", over_opus, difference=44 / 52 - 53 / 78)
        self.expect("precision_differences", over_opus, 0.01, cluster_low=0.07, cluster_high=0.28)

    def test_one_provider_reasoned_far_less(self):
        ambient = {"system": GPT_OSS, "provider": "Ambient"}
        self.expect("provider_mix", ambient, share=481 / 600)
        self.expect("hosts", ambient, 50, reasoning_tokens=900, others_reasoning_tokens=5500)
        self.expect("hosts", ambient, 0.005, gap_low=-0.107, gap_high=0.033)
        run = {"system": GPT_OSS, "run": "orig"}
        self.expect("tokens", run | {"sample": "remaining"}, reasoning_tokens=1243.5)
        self.expect("tokens", run | {"sample": "validation"}, reasoning_tokens=5256)

    def test_failures_as_errors_take_deepseek_below_opus_on_table_1s_sample(self):
        deepseek = {"system": DEEPSEEK}
        self.expect("failures_validation", deepseek, calls=200, first_attempt_failures=5)
        self.expect("failures_validation", deepseek, pass_agree=0.86)
        self.expect("failures_validation", deepseek, pass_agree_failures_wrong=0.835)
        self.expect("failures_validation", {"system": OPUS}, pass_agree_failures_wrong=0.855)

    def test_each_of_the_referees_comments_has_an_answer_and_its_files(self):
        rows = {row["comment"]: row for row in self.made["referee/answers"].rows}
        expected = {
            "Major 1": "frontier judge: Gemma. Non-inferior to both, at 5 points: GPT-OSS, Deep",
            "Major 2": "significant in 1 of Gemma's 4 runs",
            "Major 3": "0.879 in sample, and 0.871 cross-validated",
            "Minor 1": "ends at 0.850, and the leader's estimate is 0.875",
            "Minor 2": "precision of 0.783 and an F1 of 0.810",
            "Minor 3": "take DeepSeek (0.860 to 0.835) below Opus (0.855)",
            "Minor 4": "0 of the 6 intervals exclude 0",
        }
        self.assertEqual(list(rows), list(expected))
        for comment, answer in expected.items():
            self.assertIn(answer, rows[comment]["answer"])
            for file in rows[comment]["files"].split(", "):
                self.assertTrue((ROOT / "tables" / file).is_file(), file)

    def test_an_answer_is_not_given_without_its_table(self):
        others = {path: table for path, table in self.made.items() if path != "referee/margin"}
        first, second, *_ = answers_table(others).rows
        self.assertRegex(first["answer"], "^Not answered: .* margin")
        self.assertEqual(second, self.made["referee/answers"].rows[1])

    def test_first_attempts_on_the_prior_sample(self):
        run = {"system": GPT_OSS, "reasoning": "xhigh"}
        self.expect("prior_sample", run, first_n=178, first_pass_agree=150 / 178, pass_agree=0.825)


class OneAnswer(TableCase, Case):
    """A value is the same in each table that gives it, and in `report`."""

    def write_random_scores(self, seed):
        """Write 60 proofs of 8 problems. Only replicates lack scores, as in the paper."""
        generator = random.Random(seed)
        human = generator.choices([0, 1, 6, 7], k=60)
        rows = [
            f"p{n},P{generator.randrange(8)},validation,{score}\n" for n, score in enumerate(human)
        ]
        header = "grading_id,problem_id,sample,human_score\n"
        self.write(f"{seed}/instances.csv", header + "".join(rows))
        keys = [run_key(judge, name) for judge in CHEAP for name in RUNS]
        for key in (*keys, run_key(OPUS), run_key(GEMINI)):
            lines = [",".join(RUN_COLUMNS)]
            for n, truth in enumerate(human):
                scores = [truth, truth, truth, 0, 7, truth if key.run == "orig" else ""]
                lines.append(f"p{n},{','.join(key)},{generator.choice(scores)},,,,0.01,billed,,,")
            self.write(f"{seed}/runs/{'_'.join(key)}.csv", "\n".join(lines))
        return Path(str(seed))

    def test_the_further_tables_agree_with_tables_1_to_3(self):
        for folder in (SCORES, *(self.write_random_scores(seed).resolve() for seed in range(3))):
            self.made = made_from(folder)
            for table, further in (("table1_validation", "validation"), ("table2_full", "full")):
                for row in self.made[table].rows:
                    keys = ("n", "pass_agree", "precision", "recall", "f1", "spearman")
                    values = {key: row[key] for key in keys}
                    self.expect(f"metrics_{further}", {"system": row["system"]}, **values)
            for row in self.made["table1_validation"].rows:
                where = {"system": row["system"], "run": "orig"}
                self.expect("table1_by_run", where, f1=row["f1"], spearman=row["spearman"])
                ends = {key: row[key] for key in ("ci_low", "ci_high")}
                self.expect("table1_by_run", where, 1.01 / row["n"], **ends)
            for row in self.made["table3_runs"].rows:
                for name in RUNS:
                    where = {"system": row["system"], "run": name}
                    self.expect("table1_by_run", where, pass_agree=row[name])
                if row["system"] in CHEAP:
                    self_all_3 = {"system": f"{row['system']} self-all-3"}
                    self.expect("self_consensus", self_all_3, pass_agree=row["self_all_3"])

    def test_the_referees_tables_agree_with_report_on_the_first_runs(self):
        shutil.copytree(SCORES, "paper")
        for folder in (Path("paper"), *map(self.write_random_scores, range(3))):
            self.made = made_from.__wrapped__(folder)
            first_runs = [f"{'_'.join(run_key(judge))}.csv" for judge in CHEAP]
            for path in (folder / "runs").iterdir():
                if path.name not in first_runs:
                    path.unlink()
            reported = json.loads(run("report", folder, "--all", "--json").out)["tables"]
            for ours, theirs, keys in (
                ("intervals_full", "metrics", ("n", "pass_agree", "ci_low", "ci_high")),
                ("false_passes_full", "false_passes", ("false_pass_low", "false_pass_high")),
            ):
                rows = [row for row in reported[theirs]["rows"] if row["system"] != "pair"]
                self.assertGreaterEqual(len(rows), 3)
                for row in rows:
                    values = {key: row[key] for key in keys}
                    self.expect(ours, {"system": row["system"]}, 1e-6, **values)
