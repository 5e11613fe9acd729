"""The one consensus rule: at least k of these n votes."""

from collections.abc import Callable, Sequence

Vote = bool | None  # pass, fail, or no vote
PASS_MARK = 6.0


def decide(votes: Sequence[Vote], needed: int) -> Vote:
    """Pass on `needed` passes, fail once they are out of reach, and otherwise None: undecided.

    >>> decide([True, True, None], 2), decide([True, True, None], 3), decide([False, None, None], 3)
    (True, None, False)
    """
    passes = votes.count(True)
    if passes >= needed:
        return True
    return False if passes + votes.count(None) < needed else None


def majority(members: int) -> int:
    """More than half, so a tie fails.

    >>> majority(2), majority(3)
    (2, 2)
    """
    return members // 2 + 1


def ask_in_order(known: Sequence[Vote], needed: int, ask: Callable[[int], Vote]) -> Vote:
    """Fill in the missing votes from the left with `ask(position)`, until the decision is fixed.

    Live panels and the replay of recorded costs both stop by this function.

    >>> ask_in_order([None, None, None], 3, lambda position: print("asked", position) or False)
    asked 0
    False
    """
    votes = list(known)
    for position, vote in enumerate(known):
        if vote is None and decide(votes, needed) is None:
            votes[position] = ask(position)
    return decide(votes, needed)


def positions_asked(votes: Sequence[Vote], needed: int) -> list[int]:
    """Which members a live panel would have asked, had they voted so.

    >>> positions_asked([True, False, True], 3)
    [0, 1]
    """
    asked = []

    def ask(position: int) -> Vote:
        asked.append(position)
        return votes[position]

    ask_in_order([None] * len(votes), needed, ask)
    return asked


def always_asked(members: int, needed: int) -> int:
    """How many members vote before any decision can be fixed.

    >>> always_asked(3, 3), always_asked(3, 2)
    (1, 2)
    """
    return min(needed, members - needed + 1)
