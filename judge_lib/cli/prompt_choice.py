"""Choose the prompt for `call`, and the word for it in the name of the run folder.

`--prompt` decides. Without it, the paper's experiment uses the paper's prompt, and any other run
uses prompts/judge.md. One run can be asked for with or without `--prompt`, which gives two folder
names, so both are looked for: a run that has begun must not be paid for twice.
"""

import argparse
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from judge_lib import cli
from judge_lib.client import download
from judge_lib.data.journal import JOURNAL, read_journal
from judge_lib.errors import InputError
from judge_lib.run.prompts import Template, judge_template

PAPER, DEFAULT = "paper", "default"
# The hashes of prompts/judge.md in earlier releases, with and without reference and guidelines.
# By them `--prompt default` tells a folder that began with our prompt from one with the user's.
EARLIER_WORDINGS = frozenset(
    {"3f5f9e780e9a67280752", "c0ba47fc96b91c99f3fc", "c7b201f87bdb90e05f7b", "771815b532f88081fb0f"}
)

FolderNamed = Callable[[str], Path]  # the run's folder, if its name had this word for the prompt


class PromptChoice(NamedTuple):
    """A prompt, and the word for it in the folder's name."""

    template: Template
    word: str = ""


def choose(args: argparse.Namespace, folder_named: FolderNamed) -> PromptChoice:
    """The prompt for these options. Raises `InputError` if it cannot be downloaded."""
    is_keyword = args.prompt in (Path(PAPER), Path(DEFAULT)) and not args.prompt.is_file()
    if args.prompt and not is_keyword:
        return PromptChoice(_user_prompt(args), args.prompt.stem)

    is_experiment = not args.input and not args.files
    papers_is_usual = is_experiment and not args.with_guidelines
    if args.prompt:
        word = args.prompt.name
        if word == PAPER:
            template = _paper_prompt(args)
        else:
            template = replace(
                default_prompt(args), is_default=False, earlier_wordings=EARLIER_WORDINGS
            )
        if papers_is_usual:  # The same run may have begun with no --prompt.
            return _existing_run(template, [word, ""], folder_named) or PromptChoice(template, word)
        return PromptChoice(template, PAPER if word == PAPER else "")

    if papers_is_usual:
        return _for_the_experiment(args, folder_named)
    if is_experiment:
        cli.note("The paper's prompt has no place for a marking scheme, so this run uses ours.")
    return PromptChoice(default_prompt(args))


def default_prompt(args: argparse.Namespace) -> Template:
    """prompts/judge.md, with the paragraphs that the options ask for."""
    return judge_template(None, not args.no_reference, args.with_guidelines)


def is_paper_prompt(args: argparse.Namespace, template: Template) -> bool:
    """Whether the template is known to be the paper's, without downloading anything."""
    if args.with_guidelines or not download.is_cached(download.PAPER_PROMPT):
        return False
    return template == _paper_prompt(args)


def _user_prompt(args: argparse.Namespace) -> Template:
    template = judge_template(args.prompt, not args.no_reference, args.with_guidelines)
    if "reference" not in template.slots and not args.no_reference:
        cli.note(f"{args.prompt} has no {{reference}} slot, so the judges will not see one.")
    return template


def _paper_prompt(args: argparse.Namespace) -> Template:
    if args.with_guidelines:
        raise InputError("the paper's prompt has no place for --with-guidelines; leave one out")
    file = download.fetch(download.PAPER_PROMPT) / "judge_gt.md"
    return judge_template(file, not args.no_reference, use_guidelines=False)


def _for_the_experiment(args: argparse.Namespace, folder_named: FolderNamed) -> PromptChoice:
    """The paper's prompt. A run that has begun has its text in its journal, and needs no other."""
    # The default prompt has the same slots as the paper's, so it matches any such folder.
    begun = _existing_run(default_prompt(args), ["", PAPER], folder_named)
    if begun and not download.is_cached(download.PAPER_PROMPT):
        return begun
    template = replace(_paper_prompt(args), is_default=True)
    return PromptChoice(template, begun.word if begun else "")


def _existing_run(
    template: Template, words: Sequence[str], folder_named: FolderNamed
) -> PromptChoice | None:
    """The first of the folders named by `words` that a run with `template` could resume."""
    for word in words:
        if any(map(template.is_replaceable_by, _prompts_in(folder_named(word)))):
            return PromptChoice(template, word)
    return None


def _prompts_in(folder: Path) -> Iterator[Template]:
    if not (folder / JOURNAL).is_file():
        return
    for _, record in read_journal(folder / JOURNAL):
        if record and isinstance(record.get("templates"), dict):
            yield from (Template(str(text)) for text in record["templates"].values())
