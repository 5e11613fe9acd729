"""The options of `call`, `solve`, `rubric` and `critique`."""

import argparse
import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from judge_lib import cli
from judge_lib.client import download
from judge_lib.client.judge import APIS, EFFORTS, PRESETS, Judge
from judge_lib.data.problems import read_problems
from judge_lib.data.proofs import STARTER, Proof
from judge_lib.data.records import MAX_ROWS
from judge_lib.errors import InputError
from judge_lib.grading.panel import MAX_REPEATS
from judge_lib.grading.runner import MAX_WORKERS, WORKERS
from judge_lib.grading.task import Task
from judge_lib.text import digest, file_name

DEFAULT_BUDGET = 5.0


def parser_for(command: str, description: str | None, needs_model: bool = True) -> cli.Parser:
    parser = cli.Parser(prog=f"python -m judge_lib.{command}", description=description)
    parser.add_argument(
        "--model",
        action="extend",
        nargs="+",
        required=needs_model,
        metavar="M",
        help=(
            f"{', '.join(PRESETS)}, or any name that the server knows; M@EFFORT sets its reasoning"
        ),
    )
    add = parser.add_argument_group("the server").add_argument
    add("--base-url", metavar="URL", help="ends in /v1 (default: OpenRouter)")
    add("--api", choices=APIS, help="the kind of server (default: from the address)")
    add("--reasoning", dest="effort", metavar="E", help=", ".join(EFFORTS[:-1]))
    add("--provider", metavar="P", help="pin one OpenRouter host, with fallbacks off")
    add("--extra-body", type=_json_object, metavar="JSON", help="further fields for each request")
    add("--max-tokens", type=cli.whole_number(10**8), metavar="32768", help="with the thinking")
    add("--timeout", type=cli.between(0.01, 86400), metavar="600", help="seconds for a call")
    add("--price", type=_price, metavar="IN,OUT", help="dollars a million tokens")
    add = parser.add_argument_group("the run").add_argument
    add("--out", type=Path, metavar="DIR", help="the run folder (default: one under results/)")
    add(
        "--budget",
        type=_budget,
        metavar="5",
        help="dollars for the folder over all resumes, or none",
    )
    add(
        "--workers",
        type=cli.whole_number(MAX_WORKERS),
        default=WORKERS,
        metavar=str(WORKERS),
        help="calls at once",
    )
    add("--label", default="", metavar="TEXT", help="tells this run from others in a report")
    add("--limit", type=cli.whole_number(MAX_ROWS), metavar="N", help="only the first N items")
    add("--shard", type=_shard, metavar="I/N", help="only every Nth item, from the Ith")
    add(
        "--dry-run",
        action="store_true",
        help="show the calls, their cost and one prompt; no key needed",
    )
    return parser


def add_repeats(parser: cli.Parser, flag: str, default: int, what: str) -> None:
    count, about = cli.whole_number(MAX_REPEATS), f"{what} (default: {default})"
    parser.add_argument(flag, type=count, default=default, metavar="N", help=about)


def add_problems(parser: cli.Parser) -> None:
    about = "default: USAMO 2025, downloaded once"
    parser.add_argument("--problems", type=Path, metavar="DIR|FILE", help=about)


def _json_object(text: str) -> dict[str, Any]:
    try:
        return {**json.loads(text)}
    except (ValueError, TypeError, RecursionError):
        raise argparse.ArgumentTypeError("must be a JSON object, such as '{\"seed\": 1}'") from None


def _price(text: str) -> tuple[float, float]:
    try:
        price_in, price_out = map(cli.between(0), text.replace("$", "").split(","))
    except ValueError:
        raise argparse.ArgumentTypeError("must be two numbers, such as 0.15,0.60") from None
    return price_in, price_out


def _budget(text: str) -> float:
    try:
        return float("inf") if text.lower() == "none" else cli.between(0)(text.removeprefix("$"))
    except ValueError:
        raise argparse.ArgumentTypeError("must be dollars, such as 2.50, or none") from None


def _shard(text: str) -> tuple[int, int]:
    parts = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text)
    if not parts or not 1 <= int(parts[1]) <= int(parts[2]):
        raise argparse.ArgumentTypeError("must be I/N, from 1/N to N/N")
    return int(parts[1]), int(parts[2])


def judge_settings(args: argparse.Namespace) -> dict[str, Any]:
    names = (
        "base_url",
        "api",
        "effort",
        "provider",
        "extra_body",
        "max_tokens",
        "timeout",
        "price",
    )
    return {name: getattr(args, name) for name in names if getattr(args, name) is not None}


def judges(args: argparse.Namespace) -> list[Judge]:
    return [Judge(model, **judge_settings(args)) for model in args.model]


def require_keys(args: argparse.Namespace, callers: Iterable[Judge]) -> None:
    """Called before any other work, so that nobody waits for a download to hear of it."""
    for judge in () if args.dry_run else callers:
        judge.key()


def input_file(text: str) -> Path:
    """`starter` is the bundled set, unless a file has that name."""
    return STARTER if text == "starter" and not Path(text).is_file() else Path(text)


def problems(args: argparse.Namespace, for_grading: bool) -> dict[str, Proof]:
    return read_problems(args.problems or download.fetch(download.USAMO_2025), for_grading)


def source_name(path: Path) -> str:
    """With its folder's name, where that is not here: every checkpoint has a proofs.jsonl."""
    path = path.resolve()
    plain = path.parent in (Path.cwd().resolve(), STARTER.resolve().parent)
    return path.stem if plain else f"{path.parent.name}-{path.stem}"


def select(args: argparse.Namespace, proofs: Sequence[Proof]) -> Sequence[Proof]:
    index, count = args.shard or (1, 1)
    return proofs[: args.limit][index - 1 :: count]


def run_folder(args: argparse.Namespace, task: Task, *about: str | None) -> Path:
    """`--out`, or a name made of what sets this run apart from the user's others."""
    if args.out:
        if args.out.exists() and not args.out.is_dir():
            raise InputError(f"--out {args.out} is a file; it must be a folder")
        return Path(args.out)
    models = dict.fromkeys(args.model or ())
    parts = [
        None if task.name == "call" else task.name,
        task.panel.name if task.panel else "+".join(model.replace("@", "-") for model in models),
        *(*about, args.effort, args.provider, args.label),
        args.extra_body and digest(json.dumps(args.extra_body, sort_keys=True))[:6],
        args.shard and "shard-{}-of-{}".format(*args.shard),
    ]
    return Path("results", "_".join(file_name(part) for part in parts if part)[-250:])
