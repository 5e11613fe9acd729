import unittest
from itertools import product

from judge_lib.stats import consensus


def every_panel():
    for size in range(1, 5):
        yield from product(product([True, False, None], repeat=size), range(1, size + 1))


def completions(votes):
    return product(*([True, False] if vote is None else [vote] for vote in votes))


class AgainstBruteForce(unittest.TestCase):
    def test_a_decision_is_what_every_completion_of_the_votes_would_give(self):
        for votes, needed in every_panel():
            outcomes = {sum(way) >= needed for way in completions(votes)}
            expected = outcomes.pop() if len(outcomes) == 1 else None
            self.assertIs(consensus.decide(votes, needed), expected)

    def test_votes_to_ask_is_the_fewest_that_could_decide(self):
        for votes, needed in every_panel():
            ways = product(*([True, False, None] if vote is None else [vote] for vote in votes))
            deciding = [way for way in ways if consensus.decide(way, needed) is not None]
            fewest = min(votes.count(None) - way.count(None) for way in deciding)
            self.assertEqual(consensus.votes_to_ask(votes, needed), fewest)

    def test_a_panel_asks_until_it_has_decided_and_no_further(self):
        for votes, needed in every_panel():
            asked = consensus.positions_asked(votes, needed)
            self.assertEqual(asked, list(range(len(asked))))
            self.assertGreaterEqual(len(asked), consensus.min_votes_to_decide(len(votes), needed))
            heard = [vote if n in asked else None for n, vote in enumerate(votes)]
            self.assertIs(consensus.decide(heard, needed), consensus.decide(votes, needed))
            heard[asked[-1]] = None
            self.assertIsNone(consensus.decide(heard, needed))

    def test_a_majority_is_more_than_half(self):
        self.assertEqual([consensus.majority_threshold(n) for n in range(1, 6)], [1, 2, 2, 3, 3])
