"""Details of fault attribution, over real sockets. `tests.simulation` checks its promises."""

import threading
from concurrent.futures import ThreadPoolExecutor

from judge_lib import Grader, GradingError, Judge, Panel
from tests.support import Case, completion, error, read_csv, scored


class Attribution(Case):
    def grader(self, models="a", rule="all", **settings):
        judges = [Judge(model, base_url=self.server.url) for model in models]
        grader = Grader(Panel(judges, rule), **settings)
        self.addCleanup(grader.close)
        return grader

    def reward(self, grader, *names, reference="R"):
        texts = [f"[[{name}]]" for name in names]
        return grader.reward(["P"] * len(texts), texts, reference=[reference] * len(texts))

    def health_checks(self):
        return [request for request in self.server.requests if request.is_health_check]

    def test_a_rejected_proof_is_tried_three_times_before_it_earns_0_and_the_user_is_told(self):
        self.serve(lambda request: error(400, "odd") if request.name == "bad" else scored(7))
        with self.assertLogs("judge_lib", "WARNING") as logs:
            self.assertEqual(self.reward(self.grader(), "bad"), [0])
        self.assertEqual(self.server.names(), ["bad"] * 3)
        self.assertRegex(logs.output[-1], "cannot grade .*400: odd")

    def test_health_checks_are_the_slowest_of_the_proofs_that_never_failed(self):
        flaky = [completion("Hm.")]

        def script(request):
            self.slept.append({"slow": 300, "flaky": 900}.get(request.name, 1))
            if request.name == "flaky" and flaky:
                return flaky.pop()
            return error(400) if request.name == "bad" else scored(7)

        self.serve(script)
        grader = self.grader(workers=1)
        for name in ("slow", "flaky", *range(5), "bad"):
            self.reward(grader, name)
        names = [check.name for check in self.health_checks()]
        self.assertEqual((names.count("slow"), names.count("flaky")), (2, 0))

    def test_after_a_restart_the_folders_proofs_are_the_health_checks(self):
        self.serve(lambda request: error(400) if "HARD" in request.prompt else scored(7))
        with self.grader(out="run") as grader:
            self.reward(grader, "easy")
        self.assertEqual(self.reward(self.grader(out="run"), "x", reference="HARD"), [0])

    def test_one_vote_is_tried_where_that_settles_the_reward(self):
        self.serve(lambda request: error(400) if request.name == "bad" else scored(7))
        grader = self.grader("abc")
        for _ in range(2):
            self.assertEqual(self.reward(grader, "bad"), [0])
        self.assertEqual([check.model for check in self.health_checks()], ["a"] * 8)
        self.assertEqual(len(self.server.names()), 3 + 2)
        self.assertEqual(self.reward(self.grader("abc", "majority"), "bad"), [0])

    def test_callers_that_fail_together_share_their_health_checks(self):
        together = threading.Barrier(16, timeout=20)
        seen = set()

        def script(request):
            if request.is_health_check:
                threading.Event().wait(0.05)
                return scored(7)
            if request.name not in seen:
                seen.add(request.name)
                together.wait()
            return error(400)

        self.serve(script)
        grader = self.grader()
        with ThreadPoolExecutor(16) as pool:
            rewards = list(pool.map(lambda name: self.reward(grader, name), range(16)))
        self.assertEqual(rewards, [[0]] * 16)
        self.assertLess(len(self.health_checks()), 16 * 6 * 3 / 4)

    def test_a_majority_goes_on_without_a_judge_that_is_down_and_all_does_not(self):
        self.serve(lambda request: error(500) if request.model == "a" else scored(7))
        self.assertEqual(self.reward(self.grader("abc", "majority"), *range(50)), [1] * 50)
        self.server.requests.clear()
        with self.assertRaisesRegex(GradingError, "a: 500"):
            self.reward(self.grader("abc", workers=4), *range(50))
        self.assertEqual({request.model for request in self.server.requests}, {"a"})

    def test_a_majority_needs_no_judge_that_cannot_be_reached_unless_the_others_differ(self):
        away = self.serve()
        away.close()
        self.serve(lambda r: scored(0 if (r.model, r.name) == ("b", "split") else 7))
        judges = [
            Judge("a", base_url=away.url),
            *(Judge(m, base_url=self.server.url) for m in "bc"),
        ]
        with Grader(Panel(judges, "majority")) as grader:
            self.assertEqual(self.reward(grader, "right"), [1])
            with self.assertRaisesRegex(GradingError, "cannot reach"):
                self.reward(grader, "split")

    def test_a_proof_that_is_always_rate_limited_holds_up_no_other(self):
        self.proofs("limited", *range(20))
        self.serve(lambda request: error(429) if request.name == "limited" else scored(7))
        self.assertIn("20 done, 1 failed", self.call().err)
        self.assertEqual(self.server.names().count("limited"), 12)

    def test_health_checks_are_no_answers_of_the_folder(self):
        self.proofs(*range(5))
        self.serve(lambda request: scored(7) if request.is_health_check else completion("Hm."))
        self.assertIn("health check", self.call("--workers", 1).out)
        self.assertEqual({row["score"] for row in self.calls()}, {""})
        self.assertEqual(len(read_csv("run/instances.csv")), 5)
        self.serve()
        self.assertEqual(self.call("--extra-body", '{"seed": 1}').status, 0)
