"""What each reward would teach a policy: python -m tests.benchmarks.graded_reward

It replays the default panel's votes on the paper's 1,000 proofs. A call with no score counts as a
vote of 0. A group is 8 proofs of one problem, sampled without replacement, and gives GRPO no
gradient if its rewards are equal. A pair is two proofs of a group that the humans scored
differently. Each problem has the same weight, and the figures are exact.
"""

from collections import Counter, defaultdict
from itertools import combinations
from math import comb
from statistics import fmean
from typing import NamedTuple

from judge_lib.paper.samples import read_samples
from judge_lib.paper.systems import TABLE_SYSTEMS
from judge_lib.scores import read_folder
from judge_lib.stats.consensus import PASS_MARK, positions_asked
from tests.benchmarks.harness import ROOT

GROUP = 8


class Replayed(NamedTuple):
    problem: str
    human: float
    every_vote: list
    taken: list  # the votes that the panel asks for before it has decided


# Each reward, and the votes that it pays for.
REWARDS = {
    "Pass or fail": (lambda proof: float(min(proof.taken) >= PASS_MARK), "taken"),
    "The lowest vote taken": (lambda proof: min(proof.taken) / 7, "taken"),
    "The mean of the votes taken": (lambda proof: fmean(proof.taken) / 7, "taken"),
    "The same with every_vote": (lambda proof: fmean(proof.every_vote) / 7, "every_vote"),
    "The humans' points": (lambda proof: proof.human / 7, None),
}


def replay():
    sample = read_samples(read_folder(ROOT / "scores"))["all"]
    [panel] = (voters for voters in TABLE_SYSTEMS[2].values() if voters.needed == 3)
    for proof, human in sample.human.items():
        votes = [sample.scores[run].get(proof, 0) for run in panel.runs]
        asked = positions_asked([vote >= PASS_MARK for vote in votes], panel.needed)
        yield Replayed(sample.problem_of[proof], human, votes, [votes[n] for n in asked])


def flat_groups(proofs, reward):
    equals = Counter(map(reward, proofs)).values()
    return sum(comb(count, GROUP) for count in equals) / comb(len(proofs), GROUP)


def pairs(problems, reward):
    """The shares of pairs that the reward puts in the humans' order, and in the opposite one."""
    chances = Counter()
    for proofs in problems:
        ascending = sorted(proofs, key=lambda proof: proof.human)
        chance = 1 / comb(len(proofs), 2)
        for worse, better in combinations(ascending, 2):
            if worse.human < better.human:
                chances["any"] += chance
                chances["right"] += chance * (reward(better) > reward(worse))
                chances["wrong"] += chance * (reward(better) < reward(worse))
    return chances["right"] / chances["any"], chances["wrong"] / chances["any"]


def main():
    proofs, problems = list(replay()), defaultdict(list)
    for proof in proofs:
        problems[proof.problem].append(proof)
    large = [own for own in problems.values() if len(own) >= GROUP]
    print(f"{'Reward':28}  Calls  Flat groups  Right order  Wrong order  Wrong proofs earn")
    for name, (reward, votes) in REWARDS.items():
        calls = sum(len(getattr(proof, votes)) for proof in proofs) if votes else 0
        flat = fmean(flat_groups(own, reward) for own in large)
        right, wrong = pairs(large, reward)
        earned = fmean(reward(proof) for proof in proofs if proof.human < PASS_MARK)
        print(f"{name:28}{calls:7,}{flat:13.1%}{right:13.1%}{wrong:13.1%}{earned:19.2f}")
    print(f"These are the {len(large)} of {len(problems)} problems that have enough proofs.")


if __name__ == "__main__":
    main()
