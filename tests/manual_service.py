"""What the manual's examples talk to, in place of OpenRouter and of the downloads.

The paper's experiment is replayed: each of the paper's judges gives the score, tokens and cost that
scores/ records. Every other reply is scripted, and says so.
"""

import json
import os
import re
from functools import cache
from unittest import mock

from judge_lib.client import download
from judge_lib.client.transport import Transport
from judge_lib.data.proofs import STARTER
from judge_lib.presets import PRESETS
from judge_lib.text import csv_line
from tests.support import SCORES, completion, read_csv, read_lines, shared

# The scripted judge fails a proof that has one of these, and each of the starter set's flawed ones.
_FAILING = re.compile(r"for n = 1|[Oo]bvious|[Cc]lear|^\s*$")
_COST = 0.001


def install(case):
    """Send every address to a loopback server until the test case ends."""
    files = {"gradingbench.csv": download.git_hash(_benchmark())}
    benchmark = download.GRADINGBENCH._replace(files=files)
    case.patch(mock.patch.object(download, "GRADINGBENCH", benchmark))
    if os.environ.get("JUDGE_LIB_SHARED") is None:
        case.patch(mock.patch.object(download, "fetch", _skipping_usamo(download.fetch)))

    server, connect = case.serve(_answer), Transport.__init__

    def to_loopback(transport, url, *args, **options):
        connect(transport, f"{server.url}/{url.split('/', 3)[3]}", *args, **options)

    case.patch(mock.patch.object(Transport, "__init__", to_loopback))
    os.environ["OPENROUTER_API_KEY"] = "a-test-key"


def _skipping_usamo(fetch):
    return lambda source: shared("data") if source is download.USAMO_2025 else fetch(source)


@cache
def _benchmark():
    """IMO-GradingBench's ids and grades, with each proof's id in place of its text."""
    lines = [csv_line(["Grading ID", "Problem ID", "Problem", "Solution", "Response", "Points"])]
    for row in read_csv(SCORES / "instances.csv"):
        name, problem = row["grading_id"], row["problem_id"]
        lines.append(csv_line([name, problem, problem, "R", f"[[{name}]]", row["human_score"]]))
    return "".join(lines).encode()


@cache
def _recorded_calls(slug):
    [name] = [name for name, preset in PRESETS.items() if preset.slug == slug]
    rows = read_csv(SCORES / f"runs/{name}_{PRESETS[name].effort}_orig.csv")
    return {row["grading_id"]: row for row in rows}


def _answer(request):
    if not request.body:
        return 200, _downloaded(request.path), {}
    if request.name.startswith("GB-"):
        return _replayed(_recorded_calls(request.model)[request.name])
    return completion(_scripted(request.prompt), cost=_COST)


def _downloaded(path):
    if path.endswith(".csv"):
        return _benchmark()
    if path.endswith(".md"):
        tags = "".join(f"<points>{score} out of 7</points>" for score in (0, 1, 6, 7))
        return ("{problem} {ground_truth} <attempt>{candidate}</attempt>" + tags).encode()
    return shared(f"data/usamo-2025/{path.split('usamo_2025/')[1]}").read_bytes()


def _replayed(row):
    text = f"<points>{row['score']} out of 7</points>" if row["score"] else "No score."
    usage = {name: int(row[name] or 0) for name in ("prompt_tokens", "completion_tokens")}
    return completion(text, cost=float(row["cost_usd"] or 0), **usage)


def _scripted(prompt):
    if "<answer_key>" in prompt:
        return "<rating>3</rating>"
    if categories := prompt.count(" (at most "):
        return json.dumps({"details": [{"points": 1}] * categories})
    if "<attempt>" not in prompt:
        return "A scripted proof."
    top = re.search(r"out of (\d+)</points>", prompt)[1]
    if _is_flawed(prompt.rpartition("<attempt>")[2].partition("</attempt>")[0].strip()):
        return f"<points>0 out of {top}</points>\n\n(A judge would name the first gap here.)"
    return f"<points>{top} out of {top}</points>\n\n(A judge would give its reasons here.)"


def _is_flawed(proof):
    for row in read_lines(STARTER):
        if row["candidate"].strip() == proof:
            return bool(row.get("expert_critique"))
    return bool(_FAILING.search(proof))
