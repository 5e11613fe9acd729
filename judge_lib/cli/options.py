"""The options of `call`, `solve`, `rubric` and `critique`."""

import argparse
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from judge_lib import cli
from judge_lib.client import download
from judge_lib.client.model import APIS, EFFORTS, Model
from judge_lib.client.secrets import without_secrets
from judge_lib.data.journal import JOURNAL, read_journal
from judge_lib.data.proofs import STARTER
from judge_lib.data.records import MAX_ROWS
from judge_lib.presets import PRESETS
from judge_lib.run.congestion import DEFAULT_MAX_CONCURRENCY, MAX_WORKERS
from judge_lib.run.folder import InputItem, Setup
from judge_lib.tasks.batch import for_batch_files
from judge_lib.tasks.panel import MAX_REPEATS
from judge_lib.text import digest, file_name

T = TypeVar("T")
_MAX_NAME = 250  # characters in a folder's name; most file systems allow 255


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
    parser.add_column_option()
    add = parser.add_argument_group("the server").add_argument
    add("--base-url", metavar="URL", help="ends in /v1 (default: OpenRouter)")
    add("--api", choices=APIS, help="the kind of server (default: from the address)")
    add("--reasoning", dest="effort", metavar="E", help=", ".join(EFFORTS[:-1]))
    add("--provider", metavar="P", help="pin one OpenRouter provider, with fallbacks off")
    add("--extra-body", type=_json_object, metavar="JSON", help="extra fields for each request")
    add("--max-tokens", type=cli.whole_number(10**8), metavar="32768", help="including thinking")
    add(
        "--timeout",
        type=cli.between(0.01, 86400),
        metavar="S",
        help="seconds for a whole call (default: until it is silent for 600)",
    )
    add("--price", type=_price, metavar="IN,OUT", help="dollars per million tokens")
    add = parser.add_argument_group("the run").add_argument
    add("--out", type=Path, metavar="DIR", help="the run folder (default: one under results/)")
    add(
        "--budget",
        type=_budget,
        metavar="5",
        help="dollars for the run, resumes included, or none",
    )
    add(
        "--workers",
        type=cli.whole_number(MAX_WORKERS),
        metavar="N",
        help=f"concurrency (default: up to {DEFAULT_MAX_CONCURRENCY}, adaptive)",
    )
    add("--label", default="", metavar="TEXT", help="tells this run from others in a report")
    add("--limit", type=cli.whole_number(MAX_ROWS), metavar="N", help="only the first N items")
    add("--shard", type=_shard, metavar="I/N", help="only every Nth item, from the Ith")
    add(
        "--dry-run",
        action="store_true",
        help="show the calls, their cost and one request; no key needed",
    )
    add = parser.add_argument_group("batch files, in place of live calls").add_argument
    add("--export-batch", type=Path, metavar="DIR", help="write the requests that are needed next")
    add(
        "--import-batch",
        type=Path,
        action="extend",
        nargs="+",
        metavar="FILE",
        help="import result and error files",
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


def model_settings(args: argparse.Namespace) -> dict[str, Any]:
    """The keyword arguments of a `Model` that were given as options."""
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


def models(args: argparse.Namespace) -> list[Model]:
    return [Model(name, **model_settings(args)) for name in args.model]


def uses_batch_files(args: argparse.Namespace) -> bool:
    return bool(args.export_batch or args.import_batch)


def check_models(args: argparse.Namespace, callers: Iterable[Model]) -> None:
    """Reject a missing key or an unsupported effort early, before anything is downloaded."""
    for model in callers:
        if uses_batch_files(args):
            for_batch_files(model).check_effort()
            continue
        model.check_effort()
        if not args.dry_run:
            model.key()


def input_file(text: str) -> Path:
    """`starter` is the bundled set, unless a file has that name."""
    return STARTER if text == "starter" and not Path(text).is_file() else Path(text)


def problems_path(args: argparse.Namespace) -> Path:
    """`--problems`, or else the folder of USAMO 2025, which is downloaded if need be."""
    return Path(args.problems or download.fetch(download.USAMO_2025))


def select(args: argparse.Namespace, items: Sequence[T]) -> Sequence[T]:
    """The items that `--limit` and `--shard` leave."""
    index, count = args.shard or (1, 1)
    return items[: args.limit][index - 1 :: count]


def source_name(path: Path) -> str:
    """An input's name. One in another folder has that folder's name too, as in step100-proofs."""
    path = path.resolve()
    plain = path.parent in (Path.cwd().resolve(), STARTER.resolve().parent)
    return path.stem if plain else f"{path.parent.name}-{path.stem}"


def source_hash(*paths: Path | None) -> str:
    """A hash of the inputs' paths, which stays the same if the whole project is moved."""
    own = [path.resolve() for path in paths if path and path != STARTER]
    here = Path.cwd().resolve()
    names = (path.relative_to(here) if path.is_relative_to(here) else path for path in own)
    return digest(*map(Path.as_posix, names))[:6]


def run_folder(
    args: argparse.Namespace, setup: Setup, items: Iterable[InputItem], about: Sequence[str | None]
) -> Path:
    """`--out`, or a name made of what sets this run apart from the user's others."""
    if args.out:
        return Path(args.out)
    name = _folder_name(args, setup, about, args.extra_body)  # Format 1 hashed a key in it too.
    if not Path("results", name).exists():
        name = _folder_name(args, setup, about, without_secrets(args.extra_body))
    usual = Path("results", name)
    with_source = Path("results", f"{name}_{setup.source}"[-_MAX_NAME:])
    if with_source.exists() or _is_of_another_input(usual, setup.source, items):
        return with_source
    return usual


def _folder_name(
    args: argparse.Namespace,
    setup: Setup,
    about: Sequence[str | None],
    extra_body: Mapping[str, Any] | None,
) -> str:
    parts: list[str | None] = [] if setup.task == "call" else [setup.task]
    if setup.panel:
        parts.append(setup.panel.name)
    elif args.model:
        names = dict.fromkeys(name.replace("@", "-") for name in args.model)
        parts.append("+".join(names))
    parts += [*about, args.effort, args.provider, args.label]
    if extra_body:
        parts.append(digest(json.dumps(extra_body, sort_keys=True))[:6])
    if args.shard:
        parts.append("shard-{}-of-{}".format(*args.shard))
    return "_".join(file_name(part) for part in parts if part)[-_MAX_NAME:]


def _is_of_another_input(folder: Path, source: str, items: Iterable[InputItem]) -> bool:
    """Whether a run folder was made from another input file.

    Format 1 does not record the input's path. Such a folder is this input's if most items match.
    """
    if not (folder / JOURNAL).is_file():
        return False
    stored = []
    for _, record in read_journal(folder / JOURNAL):
        if record and record["type"] == "run" and record.get("source"):
            return bool(record["source"] != source)
        if record and record["type"] == "instance":
            stored.append((record["proof"]["id"], str(record["proof"].get("candidate"))))
    given = {(item.id, str(item.as_record().get("candidate"))) for item in items}
    same = sum(pair in given for pair in stored)
    return same < len(stored) - same
