"""What a server says of itself, and what a run makes of it."""

from judge_lib.client.discovery import Discovery, ServerInfo
from judge_lib.client.failures import FailureKind
from judge_lib.client.model import Model
from tests.support import Case, error, run, scored


def listing(*names, owner, **more):
    return {"/v1/models": {"data": [{"id": name, "owned_by": owner, **more} for name in names]}}


def vllm(name, root):
    return listing(name, owner="vllm", root=root, max_model_len=65536)


def ollama(name, **more):
    owner = name.partition("/")[0] if "/" in name else "library"
    tags = {"/api/tags": {"models": [{"name": name, "digest": "d1", **more}]}}
    return listing(name, owner=owner) | tags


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


class Enquiries(Case):
    def about(self, about, name="m", **settings):
        url = self.serve(about=about).url
        return Discovery(url, "").server_info(Model(name, base_url=url, **settings))

    def test_each_engine_is_known_by_its_own_words(self):
        llama = listing("x", owner="llamacpp", aliases=["m"], meta={"n_ctx": 8192})
        llama["/props"] = {"model_path": "/a/x.gguf", "total_slots": 4}
        sglang = listing("x", owner="sglang", root="x", max_model_len=9000)
        sglang["/server_info"] = {"model_path": "lab/x", "max_req_len": 8500}
        tgi = listing("m", owner="m") | {"/info": {"max_total_tokens": 4096}}
        for about, known in (
            (llama, ServerInfo("llama.cpp", True, "x", True, "/a/x.gguf", 8192, 4)),
            (vllm("m", "lab/x"), ServerInfo("vLLM", True, "m", True, "lab/x", 65536)),
            (sglang, ServerInfo("SGLang", True, "x", False, "lab/x", 8500)),
            (tgi, ServerInfo("TGI", True, "m", context=4096)),
            (listing("m", owner="organization_owner"), ServerInfo("LM Studio", True, "m")),
            (ollama("m:latest"), ServerInfo("Ollama", True, weights="d1", slots=1)),
        ):
            self.assertEqual(self.about(about), known)
            self.assertEqual(
                len(self.server.discovery_paths), len(set(self.server.discovery_paths))
            )

    def test_nothing_else_is_free(self):
        for name, about in (
            ("m", {}),
            ("m", {"/v1/models": (200, b"[1, ", {})}),
            ("m", {"/v1/models": {"data": [7, None, {"id": {}, "owned_by": []}]}}),
            ("m", {"/v1/models": error(500)}),
            ("m", listing("m", owner="somebody")),
            ("m", listing("m", owner="m")),
            ("m", litellm(None)),
            ("m", litellm(0)),
            ("m", ollama("m:latest", remote_host="https://ollama.com")),
            ("m:120b-cloud", ollama("other:latest")),
            ("vllm/tiny", ollama("vllm/tiny:latest", remote_host="https://ollama.com")),
        ):
            server = self.about(about, name)
            self.assertEqual((server.is_free, server.highest_price), (False, None), about)

    def test_the_highest_listed_price_counts_and_only_if_all_are_known(self):
        self.assertEqual(self.about(litellm(1e-6, 2e-6)).highest_price, (2, 2))
        self.assertIsNone(self.about(litellm(1e-6, None)).highest_price)
        long_prompts = {"prompt": "0.000004"}
        hosts = [
            {"pricing": {"prompt": "0.000001", "completion": "0.000008"}},
            {"pricing": {"prompt": "0.000002", "completion": "0", "overrides": [long_prompts]}},
        ]
        about = {"/v1/models/lab/m/endpoints": {"data": {"endpoints": hosts}}}
        self.assertEqual(self.about(about, "lab/m:floor", api="openrouter").highest_price, (4, 8))

    def test_a_server_that_is_loading_is_to_be_asked_again(self):
        loading = {"/v1/models": error(503, "Loading model")}
        self.assertIs(self.about(loading).kind, FailureKind.LOADING)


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
