"""Properties of the sample as it grows, and of the estimates that are made from it."""

import random
from collections import Counter
from pathlib import Path

from judge_lib.annotation.record import ProofIdentity, SampleRecord
from judge_lib.annotation.sampling import extended_sample
from tests.reports.solvers import studies as made_up
from tests.support import Case


class Properties(Case):
    def test_no_number_changes_and_nothing_is_asked_twice_whatever_happens(self):
        for seed in range(150):
            generator = random.Random(seed)
            proofs, record = {"first": ProofIdentity("A", "text")}, SampleRecord("", seed, {}, {})
            for step in range(6):
                solver = generator.choice("ABC")
                for n in range(generator.choice((0, 1, 20))):
                    proofs[f"{step}-{n}"] = ProofIdentity(solver, "text")
                edited = generator.choice(sorted(proofs))
                proofs[edited] = proofs[edited]._replace(proof=generator.choice(("text", "other")))
                here = {name: own for name, own in proofs.items() if generator.random() < 0.9}
                here, n = here or proofs, generator.randint(1, 8 * step + 3)
                scales = dict.fromkeys(here, 7.0)
                before, record = record, extended_sample(record, here, scales, n)

                self.assertLessEqual(before.items.items(), record.items.items())
                asked = Counter((item.name, item.identity) for item in record.items.values())
                self.assertEqual(set(asked.values()), {1})
                self.assertIn(before.id, ("", record.id))
                sampled_before = {item.name for item in before.items.values()} & here.keys()
                current = {item.name for item in record.current_items(here).values()}
                self.assertLessEqual(sampled_before, current)
                if n > len(sampled_before):
                    self.assertEqual(len(current), min(n, len(here)))

    def test_the_proofs_of_a_stratum_have_the_same_inclusion_probability(self):
        """One proof is away while the sample grows, and others come later."""
        first = {f"old{n}": ProofIdentity("A") for n in range(6)}
        later = {f"new{n}": ProofIdentity("A") for n in range(4)}
        without_one = {name: own for name, own in (first | later).items() if name != "old0"}
        scales, sampled, strata = dict.fromkeys(first | later, 7.0), Counter(), {}
        for seed in range(600):
            record = extended_sample(SampleRecord("", seed, {}, {}), first, scales, 2)
            record = extended_sample(record, without_one, scales, 6)
            sampled.update(item.name for item in record.items.values())
        for name, entry in record.frame.items():
            strata.setdefault(entry.stratum, []).append(sampled[name])
        self.assertEqual(sorted(map(len, strata.values())), [1, 4, 5])
        for counts in strata.values():
            self.assertLess(max(counts) - min(counts), 60)

    def test_the_human_pass_rate_covers_and_is_unbiased_after_each_kind_of_growth(self):
        in_all = 0
        for name, grow in made_up.GROWTH.items():
            trials = [made_up.after_growth(grow, Path(), seed) for seed in range(25)]
            covered = sum(estimate.ci.low <= real <= estimate.ci.high for estimate, real in trials)
            bias = sum(estimate.value - real for estimate, real in trials) / len(trials)
            self.assertGreaterEqual(covered, 20, name)
            self.assertLess(abs(bias), 0.05, name)
            in_all += covered
        self.assertGreaterEqual(in_all, 0.93 * 25 * len(made_up.GROWTH))

    def test_the_human_total_covers(self):
        generator = random.Random(1)
        for samples in ((4,), (2, 8)):
            olympiads = (made_up.inflated_olympiad(generator, samples, 0.3) for _ in range(150))
            trials = [made_up.true_total_trial(generator, rows, 12) for rows in olympiads]
            covered = sum(estimate.ci.low <= real <= estimate.ci.high for estimate, real in trials)
            self.assertGreaterEqual(covered, 138)
