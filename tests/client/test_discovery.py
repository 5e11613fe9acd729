"""What servers report about their engine, context size, prices and bills."""

from judge_lib.client.chat import CallObserver, ChatClient
from judge_lib.client.discovery import Discovery, ServerInfo
from judge_lib.client.failures import FailureKind
from judge_lib.client.model import Model
from tests.openrouter import ENDPOINTS, GPT_OSS, OpenRouter
from tests.support import Case, error


def listing(*names, owner, **more):
    return {"/v1/models": {"data": [{"id": name, "owned_by": owner, **more} for name in names]}}


def ollama(name, **more):
    owner = name.partition("/")[0] if "/" in name else "library"
    tags = {"/api/tags": {"models": [{"name": name, "digest": "d1", **more}]}}
    return listing(name, owner=owner) | tags


def litellm(*prices, name="m"):
    deployments = [
        {
            "model_name": name,
            "litellm_params": {"model": "openai/x", "api_base": str(index)},
            "model_info": {"input_cost_per_token": price, "output_cost_per_token": price},
        }
        for index, price in enumerate(prices)
    ]
    return listing(name, owner="openai") | {"/v1/model/info": {"data": deployments}}


class Engines(Case):
    def discover(self, responses, name="m", key="", **settings):
        url = self.serve(about=responses).url
        return Discovery(url, key).server_info(Model(name, base_url=url, **settings))

    def test_each_engine_is_recognised_with_its_details(self):
        llama = listing("x", owner="llamacpp", aliases=["m"], meta={"n_ctx": 8192})
        llama["/props"] = {"model_path": "/a/x.gguf", "total_slots": 4}
        vllm = listing("m", owner="vllm", root="lab/x", max_model_len=65536)
        tgi = listing("m", owner="m") | {"/info": {"max_total_tokens": 4096}}
        for responses, expected in (
            (llama, ServerInfo("llama.cpp", True, "x", True, "/a/x.gguf", 8192, 4)),
            (vllm, ServerInfo("vLLM", True, "m", True, "lab/x", 65536)),
            (tgi, ServerInfo("TGI", True, "m", context=4096)),
            (listing("m", owner="organization_owner"), ServerInfo("LM Studio", True, "m")),
            (ollama("m:latest"), ServerInfo("Ollama", True, weights="d1", slots=1)),
        ):
            self.assertEqual(self.discover(responses), expected)
            paths = self.server.discovery_paths
            self.assertEqual(len(paths), len(set(paths)))

    def test_sglangs_limit_is_read_under_either_name(self):
        for name in ("max_req_len", "max_req_input_len"):
            responses = listing("x", owner="sglang", root="x", max_model_len=9000)
            responses["/server_info"] = {"model_path": "lab/x", name: 8500}
            expected = ServerInfo("SGLang", True, "x", False, "lab/x", 8500)
            self.assertEqual(self.discover(responses), expected)

    def test_nothing_else_is_free(self):
        for name, responses in (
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
            ("vllm/tiny", listing("vllm/tiny", owner="vllm")),
            ("vllm/tiny", ollama("vllm/tiny:latest", remote_host="https://ollama.com")),
        ):
            server = self.discover(responses, name)
            self.assertEqual((server.is_free, server.highest_price), (False, None), responses)

    def test_litellm_and_ollama_are_told_apart_when_both_say_openai(self):
        name = "openai/gpt-oss-120b"
        proxy = self.discover(litellm(1e-6, name=name), "gpt-oss-120b")
        self.assertEqual((proxy.is_free, proxy.highest_price), (False, (1, 1)))
        self.assertEqual(self.discover(ollama(f"{name}:latest"), name).engine, "Ollama")

    def test_the_highest_listed_price_counts_and_only_if_all_are_known(self):
        self.assertEqual(self.discover(litellm(1e-6, 2e-6)).highest_price, (2, 2))
        self.assertIsNone(self.discover(litellm(1e-6, None)).highest_price)
        long_prompts = {"prompt": "0.000004"}
        endpoints = [
            {"pricing": {"prompt": "0.000001", "completion": "0.000008"}},
            {"pricing": {"prompt": "0.000002", "completion": "0", "overrides": [long_prompts]}},
        ]
        responses = {"/v1/models/lab/m/endpoints": {"data": {"endpoints": endpoints}}}
        server = self.discover(responses, "lab/m:floor", api="openrouter")
        self.assertEqual(server.highest_price, (4, 8))

    def test_a_server_that_is_loading_is_reported(self):
        loading = {"/v1/models": error(503, "Loading model")}
        self.assertIs(self.discover(loading).kind, FailureKind.LOADING)

    def test_an_unavailable_server_is_asked_once_for_a_whole_panel(self):
        url = self.serve(about={"/v1/models": error(503, "Loading model")}).url
        discovery = Discovery(url, "")
        for name in ("a", "b", "c"):
            discovery.server_info(Model(name, base_url=url))
        self.assertEqual(self.server.discovery_paths, ["/v1/models"])

    def test_an_echoed_key_is_redacted(self):
        responses = listing("m", owner="vllm", root="/sk-very-secret/x")
        self.assertEqual(self.discover(responses, key="sk-very-secret").weights, "/[key]/x")


class OnOpenRouter(Case):
    def start(self, **behaviour):
        self.router = OpenRouter(**behaviour)
        self.addCleanup(self.router.close)

    def model(self, name="gpt-oss-120b", **settings):
        return Model(name, base_url=self.router.url, api="openrouter", **settings)

    def discover(self, name="gpt-oss-120b", **settings):
        return Discovery(self.router.url, "").server_info(self.model(name, **settings))

    def assertPriceOf(self, price, index):
        endpoint = ENDPOINTS[GPT_OSS][index]
        self.assertAlmostEqual(price[0], endpoint.price_in)
        self.assertAlmostEqual(price[1], endpoint.price_out)

    def test_each_provider_has_its_price_and_one_listed_twice_has_the_higher(self):
        self.start()
        server = self.discover()
        self.assertPriceOf(server.highest_price, -1)
        self.assertPriceOf(server.provider_prices["Provider 1"], 1)
        self.assertPriceOf(server.provider_prices["Provider 8"], -2)

    def test_pinning_lowers_the_highest_price_only_if_no_other_provider_can_be_used(self):
        self.start()
        fallbacks = {"provider": {"allow_fallbacks": True}}
        only = {"provider": {"only": ["provider-0", "provider-2"]}}
        for settings, index in (
            ({"provider": "provider-1"}, 1),
            ({"provider": "Provider 1"}, 1),
            ({"provider": "provider-8/fp8"}, 8),
            ({"provider": "provider-8"}, -2),
            ({"provider": "unlisted"}, -1),
            ({"provider": "provider-1", "extra_body": fallbacks}, -1),
            ({"extra_body": only}, 2),
        ):
            with self.subTest(settings):
                self.assertPriceOf(self.discover(**settings).highest_price, index)

    def test_the_free_variant_has_its_own_price_and_routing_variants_do_not(self):
        self.start()
        self.assertEqual(self.discover("gpt-oss-120b:free").highest_price, (0, 0))
        self.assertPriceOf(self.discover("gpt-oss-120b:nitro").highest_price, -1)

    def test_an_unreachable_service_is_reported(self):
        self.start()
        self.router.close()
        self.assertIs(self.discover().kind, FailureKind.UNREACHABLE)

    def test_the_reply_and_the_late_bill_both_give_the_real_cost_even_under_byok(self):
        for byok in (False, True):
            self.start(byok=byok)
            reply = ChatClient(self.model(), self.discover(), "").complete("p", CallObserver())
            self.assertAlmostEqual(reply.cost, self.router.bill)
            call = self.router.calls[reply.generation_id]
            for ended, expected in ((float("inf"), None), (0, reply.cost)):
                call.ended = ended
                self.assertEqual(Discovery(self.router.url, "").billed_cost(call.id), expected)
