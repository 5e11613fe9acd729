"""The consensus rule of every panel: a proof passes if at least k of its n votes are passes.

`decide` applies the rule. `votes_to_ask` and `positions_asked` implement early stopping, which
skips the members whose votes could no longer change the decision.
"""

from collections.abc import Sequence

Ballot = bool | None  # pass, fail, or no vote
PASS_MARK = 6.0  # A score out of 7 is a pass if it is at least this.


def vote_of(score: float | None, pass_mark: float = PASS_MARK) -> Ballot:
    """Return whether a score passes. A missing score is no vote.

    >>> vote_of(6), vote_of(5.5), vote_of(None)
    (True, False, None)
    """
    return None if score is None else score >= pass_mark


def decide(votes: Sequence[Ballot], needed: int) -> Ballot:
    """Return True if `needed` votes are passes, and False if that many are no longer possible.

    The result is None, undecided, while the missing votes could still change it.

    >>> decide([True, True, None], 2), decide([True, True, None], 3), decide([False, None, None], 3)
    (True, None, False)
    """
    passes = votes.count(True)
    if passes >= needed:
        return True
    return False if passes + votes.count(None) < needed else None


def majority_threshold(members: int) -> int:
    """Return the fewest votes that are more than half, so that a tie fails.

    >>> majority_threshold(2), majority_threshold(3)
    (2, 2)
    """
    return members // 2 + 1


def votes_to_ask(votes: Sequence[Ballot], needed: int) -> int:
    """Return how many more votes are certain to be needed, whatever they turn out to be.

    That many can be requested concurrently without waste. It is 0 once the panel has decided.

    >>> votes_to_ask([None, None, None], 2), votes_to_ask([True, False, None], 2)
    (2, 1)
    """
    passes_missing = needed - votes.count(True)
    fails_missing = len(votes) - needed + 1 - votes.count(False)
    return max(0, min(passes_missing, fails_missing))


def min_votes_to_decide(members: int, needed: int) -> int:
    """Return how many members must vote before any decision is possible.

    >>> min_votes_to_decide(3, 3), min_votes_to_decide(3, 2)
    (1, 2)
    """
    return votes_to_ask([None] * members, needed)


def positions_asked(votes: Sequence[Ballot], needed: int) -> list[int]:
    """Return the positions of the members that a panel calls, in order, with early stopping.

    >>> positions_asked([True, False, True], 3)
    [0, 1]
    """
    so_far: list[Ballot] = [None] * len(votes)
    asked = []
    for position, vote in enumerate(votes):
        if votes_to_ask(so_far, needed):
            asked.append(position)
            so_far[position] = vote
    return asked
