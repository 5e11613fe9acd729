"""Grade proofs with a judge or a panel. With no proofs given, repeat the paper's experiment."""

import argparse
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from judge_lib import cli
from judge_lib.cli import options, prompt_choice, verdicts
from judge_lib.cli.driver import Ending, RunDriver
from judge_lib.client import download
from judge_lib.client.model import Judge
from judge_lib.data.proofs import Proof, read_proofs
from judge_lib.errors import InputError
from judge_lib.paper.notes import notes_on_run
from judge_lib.presets import DEFAULT_PANEL, PANELS
from judge_lib.render.table import paragraph
from judge_lib.run.folder import Setup
from judge_lib.run.prompts import Template
from judge_lib.scores import RESULTS, SAMPLES, benchmark_samples, read_folder
from judge_lib.tasks.panel import Panel, read_panel
from judge_lib.tasks.score import DECISIONS, ScoreTask, score_setup
from judge_lib.tasks.task import prepared_proof

MAX_VERDICTS_SHOWN = 30


def main(argv: cli.Arguments = None) -> int:
    parser = options.parser_for("call", __doc__, needs_model=False)
    add = parser.add_argument
    add("--input", type=options.input_file, metavar="FILE", help="a table of proofs, or `starter`")
    add("--sample", choices=(*SAMPLES, "all"), help="default: validation, or all of --input")
    add("--panel", metavar="NAME|FILE", help=f"{', '.join(PANELS)} (default: {DEFAULT_PANEL})")
    add("--rule", metavar="RULE", help="all, majority, any, or the number of passes needed")
    options.add_repeats(parser, "--repeats", 1, "votes for each judge")
    add("--every-vote", action="store_true", help="do not stop when the decision is fixed")
    prompts = "a template, `paper` (the default with no proofs given), or `default` for our own"
    add("--prompt", type=Path, metavar="FILE", help=prompts)
    add("--no-reference", action="store_true", help="grade without the reference solution")
    add("--with-guidelines", action="store_true", help="show the marking scheme too")

    add = parser.add_argument_group("proofs in files of their own, such as a class's").add_argument
    add("files", nargs="*", type=Path, metavar="WORK", help="a student's file, or a class's folder")
    add("--problem", type=Path, metavar="FILE", help="the one problem that every file answers")
    add("--reference", type=Path, metavar="FILE", help="a correct solution of that problem")
    several = "a folder or table of problems; every student is graded on each"
    add("--problems", type=Path, metavar="DIR|FILE", help=several)
    return cli.run(parser, _call, argv)


def _call(args: argparse.Namespace) -> int:
    _check_input_options(args)
    panel = _panel(args)
    options.check_models(args, panel.judges)
    return _grade_class(args, panel) if args.files else _grade_table(args, panel)


def _grade_table(args: argparse.Namespace, panel: Panel) -> int:
    if not args.input:  # The paper's experiment sends the paper's own requests.
        panel = replace(panel, members=[judge.as_in_paper() for judge in panel.judges])
    template, name_parts = _prompt_and_name(args, panel)
    proofs = list(_read_table(args, template))
    setup = _setup(args, panel, template)
    driver = RunDriver(args, setup, proofs, name_parts, _in_sample(proofs, args.sample))
    return driver.run(partial(_summarise, args, driver.items))


def _grade_class(args: argparse.Namespace, panel: Panel) -> int:
    from judge_lib.classroom import command  # An extension, which other runs need not load.

    assignment = command.read_assignment(args)
    if not args.no_reference and not assignment.has_references:
        missing = "--reference" if args.problem else "reference for any problem"
        cli.note(f"There is no {missing}, so the judges will not see a correct solution.")
        args.no_reference = True
    template, name_parts = _prompt_and_name(args, panel)
    return command.grade(args, assignment, _setup(args, panel, template), name_parts)


def _check_input_options(args: argparse.Namespace) -> None:
    """Reject options that conflict, and fill in `files` and `sample`."""
    is_class = bool(args.problem or args.problems)
    # `--model` takes several words, so it also takes the paths that follow it.
    for word in (args.model or [])[1:] if is_class else ():
        if Path(word).exists() or Path(word).suffix in (".tex", ".md", ".txt"):
            args.model.remove(word)
            args.files.append(Path(word))
    if args.problems and (args.problem or args.reference):
        raise InputError("--problems has its own references; leave out --problem and --reference")
    if is_class and (args.input or args.sample or not args.files):
        option = "--problem" if args.problem else "--problems"
        raise InputError(
            f"{option} goes with proof files or a folder, and not with --input or --sample"
        )
    if args.problem and args.columns:
        raise InputError("--column is for files of rows, and --problem reads none")
    if (args.files or args.reference) and not is_class:
        raise InputError(
            "give the problem with --problem FILE, several with --problems DIR, or a table of "
            "proofs with --input"
        )
    args.sample = args.sample or ("all" if args.input or is_class else "validation")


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


def _read_table(args: argparse.Namespace, template: Template) -> Iterator[Proof]:
    """A generator, so that nothing is read or downloaded until the first proof is needed."""
    table = args.input or download.fetch(download.GRADINGBENCH) / "gradingbench.csv"
    yield from read_proofs(table, partial(prepared_proof, template=template), args.columns)


def _source(args: argparse.Namespace) -> Path | None:
    """The input after which the run is named. The paper's experiment has none."""
    source: Path | None = args.input or args.problem or args.problems
    return source


def _setup(args: argparse.Namespace, panel: Panel, template: Template) -> Setup:
    has_rule = bool(args.rule or not args.model)
    class_folders = sorted({path if path.is_dir() else path.parent for path in args.files})
    source = options.source_hash(_source(args), *class_folders)
    return replace(score_setup(panel, template, has_rule), source=source)


def _prompt_and_name(args: argparse.Namespace, panel: Panel) -> tuple[Template, list[str]]:
    """The prompt, and the parts of the folder's name. Each depends on the other."""

    def folder_named(prompt_word: str) -> Path:
        any_prompt = prompt_choice.default_prompt(args)  # Only its word shows in the folder's name.
        setup = _setup(args, panel, any_prompt)
        proofs = _read_table(args, any_prompt)
        return options.run_folder(args, setup, proofs, _name_parts(args, panel, prompt_word))

    template, prompt_word = prompt_choice.choose(args, folder_named)
    return template, _name_parts(args, panel, prompt_word)


def _name_parts(args: argparse.Namespace, panel: Panel, prompt_word: str) -> list[str]:
    """The words that set this run apart in its folder's name, after those for the judges."""
    source = _source(args)
    words = []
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


def _summarise(
    args: argparse.Namespace, proofs: Sequence[Proof], task: ScoreTask, folder: Path
) -> Ending:
    if len(proofs) <= MAX_VERDICTS_SHOWN:
        cli.say(verdicts.verdict_lines([task.result_of(proof) for proof in proofs]) + "\n")
    used_papers_prompt = prompt_choice.is_paper_prompt(args, task.setup.members[0].template)
    if notes := notes_on_run(read_folder(folder), used_papers_prompt):
        cli.say("\n".join(map(paragraph, notes)) + "\n")
    return Ending(
        totals=verdicts.totals(task, proofs),
        files=f"the verdicts in {DECISIONS}, and the judges' reasons in {RESULTS}",
        next_command=verdicts.report_command(folder),
    )


if __name__ == "__main__":
    sys.exit(main())
