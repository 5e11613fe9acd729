"""What a run does with the results of discovery."""

from tests.support import Case, error, run, scored


def listing(*names, owner, **more):
    return {"/v1/models": {"data": [{"id": name, "owned_by": owner, **more} for name in names]}}


def vllm(name, root):
    return listing(name, owner="vllm", root=root, max_model_len=65536)


def litellm(*prices):
    deployments = [
        {
            "model_name": "m",
            "litellm_params": {"model": "openai/x", "api_base": str(place)},
            "model_info": {"input_cost_per_token": price, "output_cost_per_token": price},
        }
        for place, price in enumerate(prices)
    ]
    return listing("m", owner="openai") | {"/v1/model/info": {"data": deployments}}


class Runs(Case):
    def setUp(self):
        super().setUp()
        self.proofs(*range(5))

    def echo(self, about):
        return self.serve(lambda request: scored(7) | {"model": request.model}, about)

    def test_a_server_is_asked_once_and_not_at_all_when_nothing_is_left_to_do(self):
        server = self.serve()
        for _ in range(2):
            self.assertEqual(self.call("--model", "x", "y").status, 0)
        self.assertEqual(server.discovery_paths, ["/v1/models"])

    def test_a_server_that_echoes_any_name_is_not_the_default_panel(self):
        for served in ("Qwen/Qwen3-8B", "openai/gpt-oss-120b"):
            server = self.echo(listing(served, owner="sglang"))
            ran = self.call("--panel", "all-three-pass")
            self.assertEqual((ran.status, server.requests), (1, []))
            self.assertIn(f"--model {served}", ran.err)

    def test_a_lone_judge_may_be_the_servers_one_model_and_is_told_so(self):
        self.echo(listing("Qwen/Qwen3-8B", owner="sglang"))
        ran = self.call()
        self.assertEqual(ran.status, 0)
        self.assertIn("holds Qwen/Qwen3-8B", ran.err)

    def test_two_names_for_one_set_of_weights_are_not_two_judges(self):
        server = self.echo(listing("a", "b", owner="vllm", root="lab/x"))
        self.assertIn("one model is not several", self.call("--model", "a", "b").err)
        self.assertEqual(server.requests, [])

    def test_a_resume_needs_the_same_weights_behind_the_name(self):
        for root, limit, calls in (("/job1/x", 1, 1), ("/job2/x", 2, 1), ("/job2/y", 3, 0)):
            server = self.echo(vllm("m", root))
            ran = self.call("--limit", limit)
            self.assertEqual((len(server.requests), "came from x" in ran.err), (calls, not calls))

    def test_a_server_that_has_been_away_is_asked_again(self):
        def script(request):
            if len(server.requests) == 2:
                server.discovery_responses = vllm("m", "lab/y")
                return error(503, "Loading model")
            return scored(7)

        server = self.serve(script, vllm("m", "lab/x"))
        self.assertIn("came from x", self.call("--workers", 1).err)
        self.assertEqual(len(server.requests), 2)

    def test_a_listed_price_keeps_the_budget_where_no_cost_is_reported(self):
        usage = {"prompt_tokens": 1000, "completion_tokens": 1000}
        self.serve(lambda request: scored(7, **usage), litellm(1e-5))
        self.assertIn("cost $0.10.", self.call().out)

    def test_opus_is_not_asked_for_thinking_that_anthropics_address_does_not_offer(self):
        words = ("--model", "claude-opus-4.7", "--base-url", "https://api.anthropic.com/v1")
        self.assertRejected(run("call", "--input", "starter", "--dry-run", *words), "@default")
