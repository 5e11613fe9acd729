"""A new run's agreement beside that of the paper's runs on the same instances."""

from functools import partial

from judge_lib.analysis.study import Study
from judge_lib.data.samples import benchmark_samples
from judge_lib.data.scores import read_folder
from judge_lib.files import bundled
from judge_lib.paper import runs
from judge_lib.paper.runs import Paper
from judge_lib.render.table import show
from judge_lib.text import counted

_PAPER_NAME = {name: name for name in (*runs.REASONING, *runs.PANELS)} | {
    "pair": "deepseek+gpt-oss"
}


def beside_the_paper(study: Study) -> list[str]:
    truth = study.truth
    systems = [system for system in study.systems if system.name in _PAPER_NAME]
    if not systems or not benchmark_samples().keys() >= set(truth.ids):
        return []
    paper, lines = Paper(read_folder(bundled("scores"))), []
    for system in systems:
        correct = system.correct(truth)
        rows = {paper.folder.instances.position[truth.ids[row]] for row in correct}
        theirs = paper.available(partial(paper.system, _PAPER_NAME[system.name], "all"), runs.RUNS)
        # The replicates cover only the validation sample, and Opus's only 20 of it.
        asked = (
            run.on(rows) for run in theirs if len(run.decisions.keys() & rows) >= 0.9 * len(rows)
        )
        agreements = [a for run in asked if (a := run.confusion(paper.truth).agreement) is not None]
        if agreements:
            low, high = show(min(agreements)), show(max(agreements))
            lines.append(
                f"{system.name}: {show(system.confusion(truth).agreement)} here, and "
                f"{low if low == high else f'{low} to {high}'} in the paper's "
                f"{counted(len(agreements), 'run')} on the same {counted(len(rows), 'instance')}."
            )
    return lines
