"""The paper's samples in the form that `reports` measures, one run at a time.

The supporting and referee's tables take their figures from `reports` through this module, so they
agree with `report`. As in the paper, a missing score leaves its proof out. Unlike the paper, and as
in `report`'s averages over runs, that is so for the majority too.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from judge_lib.paper.samples import PaperSamples
from judge_lib.paper.systems import Voters
from judge_lib.reports.study.loading import study_of
from judge_lib.reports.study.systems import Study, System, panel
from judge_lib.scores import RunKey
from judge_lib.stats.consensus import majority_threshold


@dataclass(frozen=True)
class SampleStudy:
    """One sample as a study, and each run that scored a proof of it as a system of its own."""

    study: Study
    runs: Mapping[RunKey, System]

    def system(self, name: str, voters: Voters) -> System | None:
        """Return a judge or a panel under that name, or None if one of its runs is missing."""
        if any(key not in self.runs for key in voters.runs):
            return None
        members = [_where_it_voted(self.runs[key]) for key in voters.runs]
        if len(members) == 1:
            return replace(members[0], name=name)
        needed = voters.needed or majority_threshold(len(members))
        return panel(name, members, needed)

    def systems(self, voters: Mapping[str, Voters]) -> dict[str, System]:
        """Return each of the named systems that has all its runs."""
        systems = {name: self.system(name, own) for name, own in voters.items()}
        return {name: system for name, system in systems.items() if system}


def _where_it_voted(run: System) -> System:
    """Count a proof with no score as never given, so that no pair or panel covers it."""
    return replace(run, given=[vote is not None for vote in run.votes])


Studies = Mapping[str, SampleStudy]


def read_studies(samples: PaperSamples) -> Studies:
    """Return a study of each sample, under the sample's name."""
    whole = study_of([samples["all"].folder])
    studies = {}
    for name, sample in samples.items():
        study = whole.subset(list(sample.human))
        every_run = {run.key: run for judge in study.systems for run in judge.runs}
        runs = {}
        for key in sample.scores:
            if key in every_run:
                runs[key] = replace(every_run[key], repeats=())
        studies[name] = SampleStudy(study, runs)
    return studies
