"""The systems that the paper compares. A system is a single judge or a panel of judges.

The judges, and the panels that `call` offers, are defined in `presets`. This module adds the
paper's pairs, its runs, and the systems and sample of each table.
"""

from typing import NamedTuple

from judge_lib.presets import (
    ALL_THREE,
    CHEAP,
    DEEPSEEK,
    FRONTIER,
    GEMINI,
    GEMMA,
    GPT_OSS,
    MAJORITY,
    OPUS,
    PANELS,
    PRESETS,
)
from judge_lib.scores import RunKey

JUDGES = (*CHEAP, *FRONTIER)
REASONING = {judge: preset.effort for judge, preset in PRESETS.items()}

PANEL_MEMBERS = {
    "deepseek+gpt-oss": (DEEPSEEK, GPT_OSS),
    "deepseek+gemma": (DEEPSEEK, GEMMA),
    "gpt-oss+gemma": (GPT_OSS, GEMMA),
    MAJORITY: PANELS[MAJORITY].members,
    ALL_THREE: PANELS[ALL_THREE].members,
}

REPLICATES = ("rep1", "rep2", "rep3")
RUNS = ("orig", *REPLICATES)
SELF_CONSENSUS = {"self_majority": 2, "self_all_3": 3}  # How many of the replicates must pass.


class Voters(NamedTuple):
    """The runs that vote for a system, and how many of them must pass a proof."""

    runs: tuple[RunKey, ...]
    needed: int | None = 1  # None means a majority of the runs that scored the proof.


def run_key(judge: str, run: str = "orig") -> RunKey:
    """Return the key of one run of a judge, at the reasoning effort that the paper used."""
    return RunKey(judge, REASONING[judge], run)


def voters_of(system: str, run: str = "orig") -> Voters:
    """Return the voters of a judge or a panel, in one of `RUNS` or of `SELF_CONSENSUS`.

    The majority is from the paper's section 4, the unanimous rules from the caption of its Table 2,
    and a judge's self-consensus from the caption of its Table 3.
    """
    if run in SELF_CONSENSUS:
        replicates = tuple(run_key(system, replicate) for replicate in REPLICATES)
        return Voters(replicates, needed=SELF_CONSENSUS[run])
    judges = PANEL_MEMBERS.get(system, (system,))
    runs = tuple(run_key(judge, run) for judge in judges)
    if system == MAJORITY:
        return Voters(runs, needed=None)
    return Voters(runs, needed=len(runs))


# The systems that each table compares, and the sample that it covers.
TABLE_SYSTEMS = {
    1: {name: voters_of(name) for name in (GPT_OSS, DEEPSEEK, MAJORITY, OPUS, GEMINI, GEMMA)},
    2: {name: voters_of(name) for name in (DEEPSEEK, GPT_OSS, GEMMA, *PANEL_MEMBERS)},
    3: {name: voters_of(name) for name in (DEEPSEEK, GPT_OSS, GEMMA, MAJORITY, ALL_THREE)},
    4: {effort: Voters((RunKey(GEMINI, effort, "orig"),)) for effort in ("default", "high")},
}
TABLE_SAMPLE = {1: "validation", 2: "all", 3: "validation", 4: "validation"}


def head_to_head(run: str = "orig") -> dict[str, Voters]:
    """Return Table 1's systems and all-three-pass, with the cheap judges in one of `RUNS`.

    The frontier judges graded the sample only once, so their original run is always used.
    """
    systems = {}
    for name in (*TABLE_SYSTEMS[1], ALL_THREE):
        system_run = "orig" if name in FRONTIER else run
        systems[name] = voters_of(name, system_run)
    return systems
