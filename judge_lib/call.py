"""Grade proofs with a judge or a panel. With no proofs given, repeat the paper's experiment."""

import argparse
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from judge_lib import cli
from judge_lib.classroom.feedback import describe_feedback
from judge_lib.classroom.submissions import read_submissions, with_earlier_ids
from judge_lib.cli import options, prompt_choice
from judge_lib.cli.driver import RunDriver
from judge_lib.client import download
from judge_lib.client.model import Judge
from judge_lib.data.proofs import Proof, read_proofs
from judge_lib.errors import InputError
from judge_lib.paper.notes import notes_on_run
from judge_lib.presets import DEFAULT_PANEL, PANELS
from judge_lib.render.table import as_text, paragraph
from judge_lib.reports.summary import run_summary
from judge_lib.run.folder import Setup
from judge_lib.run.prompts import DEFAULT_MAX_SCORE, Template
from judge_lib.scores import RESULTS, SAMPLES, benchmark_samples, read_folder
from judge_lib.tasks.panel import Panel, read_panel
from judge_lib.tasks.score import Result, ScoreTask, score_setup
from judge_lib.tasks.task import Vote, prepared_proof
from judge_lib.text import printable

SMALL_RUN = 30  # proofs; a run of no more shows each verdict
_INDENT = "    "


def main(argv: cli.Arguments = None) -> int:
    parser = options.parser_for("call", __doc__, needs_model=False)
    add, panels = parser.add_argument, f"{', '.join(PANELS)} or a JSON file (default: the first)"
    add("files", nargs="*", type=Path, metavar="PROOF", help="a proof's file, or a folder of them")
    add("--problem", type=Path, metavar="FILE", help="the problem that those proofs answer")
    add("--reference", type=Path, metavar="FILE", help="a correct solution of it")
    add("--input", type=options.input_file, metavar="FILE", help="a table of proofs, or `starter`")
    add("--sample", choices=(*SAMPLES, "all"), help="default: validation, or all of --input")
    add("--panel", metavar="NAME|FILE", help=panels)
    add("--rule", metavar="RULE", help="all, majority, any, or the number of passes needed")
    options.add_repeats(parser, "--repeats", 1, "votes a judge")
    add("--every-vote", action="store_true", help="ask on after the decision is fixed")
    prompts = "a template, `paper` (the default with no proofs given), or `default` for our own"
    add("--prompt", type=Path, metavar="FILE", help=prompts)
    add("--no-reference", action="store_true", help="grade without the reference solution")
    add("--with-guidelines", action="store_true", help="show the marking scheme too")
    return cli.run(parser, _call, argv)


def _check_files(args: argparse.Namespace) -> None:
    """`--model` takes several words, so proofs that follow it are first taken back from it."""
    for word in (args.model or [])[1:] if args.problem else ():
        if Path(word).exists() or Path(word).suffix in (".tex", ".md", ".txt"):
            args.model.remove(word)
            args.files.append(Path(word))
    if args.problem and (args.input or args.sample or not args.files):
        raise InputError("--problem goes with proof files or a folder, and not with --input")
    if (args.files or args.reference) and not args.problem:
        raise InputError("give the problem with --problem FILE, or a table of proofs with --input")
    if args.problem and not args.reference and not args.no_reference:
        cli.note("There is no --reference, so the judges will not see a correct solution.")
        args.no_reference = True


def _panel(args: argparse.Namespace) -> Panel:
    if args.model and args.panel:
        raise InputError("give --model or --panel, not both")
    settings, name = options.model_settings(args), args.panel or DEFAULT_PANEL
    if args.model:
        panel = Panel([Judge(model, **settings) for model in args.model])
    elif name not in PANELS and Path(name).exists():
        panel = read_panel(Path(name), settings)
    else:
        panel = Panel.preset(name, **settings)
    if args.rule and args.rule != str(panel.rule):
        panel = replace(panel, rule=args.rule, repeats=args.repeats, name="")
    return replace(panel, repeats=args.repeats, every_vote=args.every_vote)


def _in_sample(proofs: Sequence[Proof], sample: str) -> Sequence[Proof]:
    if sample == "all":
        return proofs
    by_id = benchmark_samples()
    chosen = [p for p in proofs if by_id.get(p.id, p.labels.get("sample")) == sample]
    if not chosen:
        raise InputError(f"no id is in IMO-GradingBench's {sample} sample; leave --sample out")
    return chosen


def _read_proofs(args: argparse.Namespace, template: Template) -> Iterator[Proof]:
    """Nothing is read or downloaded until the first proof is asked for."""
    check = partial(prepared_proof, template=template)
    if args.problem:
        proofs, notes = read_submissions(args.problem, args.reference, args.files, check)
        for note in notes:
            cli.note(note)
        yield from proofs
    else:
        table = args.input or download.fetch(download.GRADINGBENCH) / "gradingbench.csv"
        yield from read_proofs(table, check)


def _setup(args: argparse.Namespace, panel: Panel, template: Template) -> Setup:
    has_rule = bool(args.rule or not args.model)
    classes = sorted({path if path.is_dir() else path.parent for path in args.files})
    source = options.source_hash(args.input or args.problem, *classes)
    return replace(score_setup(panel, template, has_rule), source=source)


def _about(args: argparse.Namespace, panel: Panel, prompt_word: str) -> list[str]:
    """The words that set this run apart in its folder's name, after those for the judges."""
    source, words = args.input or args.problem, []
    if not args.model and panel.size == 1:  # A panel file of one member is not run as a panel.
        words.append(panel.title)
    if source:
        words.append(options.source_name(source))
    if not source or args.sample != "all":
        words.append(args.sample)
    if prompt_word:
        words.append(prompt_word)
    if args.no_reference:
        words.append("no-reference")
    if args.with_guidelines:
        words.append("guidelines")
    return words


def _call(args: argparse.Namespace) -> int:
    _check_files(args)
    is_experiment = not args.input and not args.problem
    args.sample = args.sample or ("validation" if is_experiment else "all")
    panel = _panel(args)
    options.check_models(args, panel.judges)

    def folder_named(prompt_word: str) -> Path:
        any_prompt = prompt_choice.default_prompt(args)  # Only its word shows in the folder's name.
        setup, proofs = _setup(args, panel, any_prompt), _read_proofs(args, any_prompt)
        return options.run_folder(args, setup, proofs, _about(args, panel, prompt_word))

    template, prompt_word = prompt_choice.choose(args, folder_named)
    proofs = list(_read_proofs(args, template))
    setup, about = _setup(args, panel, template), _about(args, panel, prompt_word)
    if args.problem:
        proofs = with_earlier_ids(proofs, options.run_folder(args, setup, proofs, about))
    course = RunDriver(args, setup, proofs, about, _in_sample(proofs, args.sample))
    return course.run(partial(_summarise, args, course.items))


def _summarise(
    args: argparse.Namespace, proofs: Sequence[Proof], task: ScoreTask, folder: Path
) -> None:
    if len(proofs) <= SMALL_RUN or args.problem:
        names = [proof.file or proof.id for proof in proofs]  # An id may lack a student's folder.
        width = max((len(printable(name)) for name in names), default=0)
        for name, proof in zip(names, proofs, strict=True):
            answers = task.answers(proof, task.setup.members)
            cli.say(_verdict(task.result(name, answers, not proof.candidate), width))
        cli.say()
    scores = read_folder(folder)
    if not args.problem and any(account.answers for account in task.ledger.stats.values()):
        cli.say(as_text(run_summary(scores)))
    used_papers_prompt = prompt_choice.is_paper_prompt(args, task.setup.members[0].template)
    if notes := notes_on_run(scores, used_papers_prompt):
        cli.say("\n".join(map(paragraph, notes)) + "\n")
    cli.say(f"Each verdict is in decisions.csv, and the judges' reasons in {RESULTS}.")
    if args.problem:
        cli.say(describe_feedback(folder))


def _verdict(result: Result, width: int) -> str:
    """A proof's name, verdict and scores; and unless it passed, why not."""
    scores = ", ".join(f"{vote.judge} {_score(vote, result.max_points)}" for vote in result.votes)
    verdict = f"{printable(result.id):<{width}}  {result.decision:<9}  {printable(scores)}"
    why = result.first_gap or result.reason
    why_lines = [paragraph(_INDENT + line, _INDENT) for line in why.splitlines() if line.strip()]
    return "\n".join([verdict.rstrip(), *why_lines])


def _score(vote: Vote, top: int) -> str:
    if vote.score is None:
        return "gave none"
    return f"{vote.score:g}" if top == DEFAULT_MAX_SCORE else f"{vote.score:g}/{top}"


if __name__ == "__main__":
    sys.exit(main())
