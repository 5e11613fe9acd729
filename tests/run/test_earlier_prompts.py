"""A folder goes on with the prompt in its journal, and pays for nothing again."""

import itertools
import json
import os
import shutil
from pathlib import Path
from unittest import mock

from judge_lib import Grader, InputError, Judge
from judge_lib.cli.prompt_choice import EARLIER_WORDINGS
from judge_lib.client import download
from judge_lib.run.folder import STORED_PROMPT_NOTE
from judge_lib.run.prompts import Template, bundled_template
from judge_lib.text import digest
from tests.run import test_formats
from tests.support import ROOT, Case, completion, error, proof, read_lines, run, scored

FIXTURES = ROOT / "tests/fixtures"
COMMANDS = {1: test_formats.COMMANDS, 2: test_formats.LATER_COMMANDS}
BUNDLED = {"call": "judge", "solve": "solve", "rubric": "rubric", "critique": "critic"}
MINE = "Mine. {problem} {reference} {candidate} Give <points>N out of 7</points>."


def answer(request):
    if request.model.startswith("rater"):
        return completion("<rating>4</rating>", cost=0.01)
    if request.model == "marker":
        return completion(json.dumps([{"points": 3}, {"points": 4}]), cost=0.01)
    return scored(7, cost=0.01)


def prompts_of(folder):
    runs = [record for record in read_lines(f"{folder}/calls.jsonl") if record["type"] == "run"]
    return {text for record in runs for text in record["templates"].values()}


class OldFolders(Case):
    def start(self, version=2):
        for folder in filter(os.path.isdir, os.listdir()):
            shutil.rmtree(folder)
        shutil.copytree(FIXTURES / f"format{version}", ".", dirs_exist_ok=True)
        self.version = version
        return self.serve(answer)

    def resume(self, name, *words):
        own = COMMANDS[self.version][name]
        return run(name, *own, "--base-url", self.server.url, "--out", name, *words)

    def add_items(self):
        new = proof("new", problem_id="p1", human_score=0, expert_critique="A step is wrong.")
        self.write("proofs.jsonl", [*read_lines("proofs.jsonl"), new])
        problems = json.loads(Path("problems.json").read_text())
        self.write("problems.json", json.dumps([*problems, problems[0] | {"id": "p2"}]))


class EachCommand(OldFolders):
    def test_only_new_items_are_paid_for_and_they_get_the_folders_wording(self):
        for version, name in itertools.product(COMMANDS, BUNDLED):
            with self.subTest(version=version, command=name):
                server, held = self.start(version), prompts_of(name)
                self.assertNotIn(bundled_template(BUNDLED[name]).text, held)
                self.assertEqual((self.resume(name).status, server.requests), (0, []))
                self.add_items()
                self.assertEqual(self.resume(name).status, 0)
                self.assertEqual(set(server.names()), {"" if name == "solve" else "new"})
                texts = {"problem": "P", "reference": "R", "candidate": "[[new]]"}
                texts["guidelines"] = "1. Idea (at most 3): \n2. End (at most 4): "
                texts["expert_critique"] = "A step is wrong."
                texts["critique"] = "<points>7 out of 7</points> Because."
                expected = {Template(text).fill(texts) for text in held}
                self.assertEqual({request.prompt for request in server.requests}, expected)

    def test_a_grader_goes_on_too(self):
        server, held = self.start(), prompts_of("grader")
        judge = Judge("a", base_url=server.url)
        with self.assertLogs("judge_lib", "WARNING") as logs, Grader(judge, out="grader") as grader:
            results = [grader.grade("P", "R", f"[[{name}]]") for name in ("right", "wrong", "new")]
        self.assertEqual([result.passed for result in results], [True, False, True])
        self.assertEqual((server.names(), prompts_of("grader")), (["new"], held))
        self.assertEqual(sum(STORED_PROMPT_NOTE in line for line in logs.output), 1)

    def test_a_named_prompt_with_other_text_is_rejected(self):
        for version in COMMANDS:
            server = self.start(version)
            self.write("mine.md", MINE)
            self.assertRejected(self.resume("call", "--prompt", "mine.md"), "other settings")
            self.assertRejected(self.resume("call", "--no-reference"), "other settings")
            self.assertEqual(server.requests, [])
        with self.assertRaisesRegex(InputError, "other settings"):
            Grader(Judge("a", base_url=server.url), out="grader", prompt="mine.md")

    def test_a_copy_of_the_folders_own_text_is_the_same_prompt(self):
        server = self.start()
        self.write("old.md", prompts_of("call").pop())
        self.assertEqual(
            (self.resume("call", "--prompt", "old.md").status, server.requests), (0, [])
        )

    def test_prompt_default_means_any_wording_of_ours_and_never_the_users(self):
        for version in COMMANDS:
            server = self.start(version)
            ran = self.resume("call", "--prompt", "default")
            self.assertEqual((ran.status, server.requests), (0, []))
        self.call("--prompt", self.write("mine.md", MINE))
        self.assertRejected(self.call("--prompt", "default"), "other settings")

    def test_the_user_is_told_once_and_only_where_the_wording_is_another(self):
        for version, name in itertools.product(COMMANDS, BUNDLED):
            self.start(version)
            self.assertEqual(self.resume(name).err.count(STORED_PROMPT_NOTE), 1, name)
        self.assertNotIn(STORED_PROMPT_NOTE, self.call().err + self.call().err)

    def test_requests_that_were_exported_with_the_old_wording_can_be_imported(self):
        self.start()
        words = ("call", "--model", "m", "--input", "proofs.jsonl", "--out", "run")
        run(
            *words,
            "--prompt",
            self.write("old.md", prompts_of("call").pop()),
            "--export-batch",
            "b",
        )
        response = {"status_code": 200, "body": scored(7)}
        requests = read_lines(next(Path("b").iterdir()))
        results = [{"custom_id": line["custom_id"], "response": response} for line in requests]
        ran = run(*words, "--import-batch", self.write("results.jsonl", results))
        self.assertEqual((ran.status, set(self.decisions().values())), (0, {"pass"}), ran.err)

    def test_each_judge_keeps_its_own_prompt(self):
        server = self.start()
        self.call("--model", "c", "--prompt", self.write("mine.md", MINE), out="call")
        for model in "aca":
            self.assertEqual(self.call("--model", model, out="call").status, 0)
        self.assertEqual(len(server.requests), 3)

    def test_a_rater_that_never_answered_does_not_cost_the_first_its_ratings(self):
        server = self.start()
        server.script = lambda request: error(404)
        words = ("--model", "a", "--samples", 2, "--input", "proofs.jsonl", "--out", "critique")
        run("critique", *words, "--rater", "mistyped", "--base-url", server.url)
        server.requests.clear()
        self.assertEqual((self.resume("critique").status, server.requests), (0, []))

    def test_a_folder_has_one_scale(self):
        self.start()
        ten = self.write("ten.md", MINE.replace("7", "10"))
        ran = self.call("--model", "c", "--prompt", ten, out="call")
        self.assertRejected(ran, "out of 7 and out of 10")

    def test_the_earlier_wordings_are_known_with_and_without_a_reference(self):
        self.start()
        old = Template(prompts_of("call").pop())
        hashes = {digest(old.text), digest(old.without("reference").text)}
        self.assertLessEqual(hashes, EARLIER_WORDINGS)


class ThePapersExperiment(OldFolders):
    """The benchmark and the paper's prompt each have a server, which serves a stand-in."""

    def setUp(self):
        super().setUp()
        self.start()
        self.papers = Path("judge_gt.md").read_bytes()
        benchmark = Path("gradingbench.csv").read_bytes()
        pinned = {"gradingbench.csv": download.git_hash(benchmark)}
        self.benchmark_host = self.host("GRADINGBENCH", benchmark, files=pinned)
        self.prompt_host = self.host("PAPER_PROMPT", self.papers)
        self.serve(answer)

    def host(self, name, content, **fields):
        host = self.serve(lambda request: (200, content, {}))
        source = getattr(download, name)._replace(base_url=f"{host.url}/", **fields)
        self.patch(mock.patch.object(download, name, source))
        return host

    def experiment(self, model, *words):
        return run("call", "--model", model, "--base-url", self.server.url, *words)

    def wordings_sent(self):
        return {request.prompt[:15] for request in self.server.requests}

    def test_it_uses_the_papers_prompt_and_anything_else_uses_ours(self):
        papers, ours = self.papers[:15].decode(), bundled_template("judge").text[:15]
        for words, expected, folder in (
            ((), papers, "m_validation"),
            (("--no-reference",), papers, "m_validation_no-reference"),
            (("--prompt", "default"), ours, "m_validation_default"),
            (("--with-guidelines",), ours, "m_validation_guidelines"),
            (("--input", "proofs.jsonl"), ours, "m_proofs"),
            (("--input", "proofs.jsonl", "--prompt", "paper"), papers, "m_proofs_paper"),
        ):
            self.server.requests.clear()
            ran = self.experiment("m", *words)
            self.assertEqual((ran.status, self.wordings_sent()), (0, {expected}), words)
            self.assertEqual("This run used the paper's" in ran.out, expected == papers)
            self.assertEqual(len(self.decisions(f"results/{folder}")), 3)
        self.assertEqual(len(self.prompt_host.requests), 1)

    def test_without_the_papers_prompt_it_stops_at_once_and_names_the_way_out(self):
        self.prompt_host.script = lambda request: (404, b"", {})
        for words in ((), ("--dry-run",), ("--prompt", "paper")):
            self.assertRejected(self.experiment("m", *words), "status 404", "--prompt default")
        self.assertEqual((self.server.requests, self.benchmark_host.requests), ([], []))
        self.assertFalse(Path("results").exists())
        self.assertEqual(self.experiment("m", "--prompt", "default").status, 0)

    def test_two_ways_to_ask_for_one_prompt_share_their_calls_in_either_order(self):
        same = (
            [(), ("--prompt", "paper")],
            [("--with-guidelines",), ("--with-guidelines", "--prompt", "default")],
            [("--input", "proofs.jsonl"), ("--input", "proofs.jsonl", "--prompt", "default")],
        )
        for number, (ways, step) in enumerate(itertools.product(same, (1, -1))):
            self.server.requests.clear()
            statuses = [self.experiment(f"m{number}", *words).status for words in ways[::step] * 2]
            self.assertEqual((statuses, len(self.server.requests)), ([0] * 4, 3), ways)

    def test_old_folders_go_on_and_need_no_download_of_the_prompt(self):
        os.rename("experiments", "results")
        for model, *words in (("a",), ("a", "--prompt", "default"), ("b",)):
            ran = self.experiment(model, *words)
            self.assertEqual((ran.status, self.server.requests), (0, []), ran.err)
        self.assertEqual(self.prompt_host.requests, [])
        for model, *words in (("b", "--prompt", "paper"), ("b",), ("a",)):  # Now it is cached.
            ran = self.experiment(model, *words)
            self.assertEqual((ran.status, self.server.requests), (0, []), ran.err)
        self.assertEqual(sorted(os.listdir("results")), ["a_validation", "b_validation_paper"])

    def test_the_papers_prompt_beside_an_old_folder_of_ours_gets_a_folder_of_its_own(self):
        os.rename("experiments", "results")
        self.assertEqual(self.experiment("a", "--prompt", "paper").status, 0)
        self.assertEqual(self.wordings_sent(), {self.papers[:15].decode()})
        self.assertEqual(len(self.decisions("results/a_validation_paper")), 3)
        into_old = ("--prompt", "paper", "--out", "results/a_validation")
        self.assertRejected(self.experiment("a", *into_old), "other settings")
