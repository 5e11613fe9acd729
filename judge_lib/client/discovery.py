"""Discovery: asking a server for its engine, its model, its context size and its prices.

OpenRouter lists each model's providers. Any other server is asked for `/models`, whose `owned_by`
field identifies the engine, and some engines give details at an endpoint of their own. A server
that answers none of this still works, if it reports its costs or the user gives a price.
"""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from http.client import HTTPException
from typing import Any
from urllib.parse import quote

from judge_lib.client import failures
from judge_lib.client.completion import as_amount, as_object, as_text
from judge_lib.client.failures import Failure, FailureKind
from judge_lib.client.model import Model
from judge_lib.client.secrets import redacted
from judge_lib.client.transport import Transport
from judge_lib.text import digest, printable

Price = tuple[float, float]  # dollars per million input and output tokens
LLAMA_CPP, OLLAMA = "llama.cpp", "Ollama"
_ENGINE_BY_OWNER = {
    "llamacpp": LLAMA_CPP,
    "vllm": "vLLM",
    "sglang": "SGLang",
    "organization_owner": "LM Studio",
}
_TRANSIENT = (FailureKind.SERVER_ERROR, FailureKind.TIMEOUT, FailureKind.DROPPED)
_TIMEOUT = 10  # seconds for each request


@dataclass(frozen=True)
class ServerInfo:
    """What a server has reported about one model. Anything unreported is empty or None."""

    engine: str = ""  # the inference engine, such as vLLM
    is_free: bool = False
    served_model: str = ""  # the server's own name for the model that answers
    is_listed: bool = True  # whether it lists the model under the name that we request
    weights: str = ""  # what that name stands for: a path, a digest or an upstream model
    context: int | None = None  # the most tokens for a prompt and its reply together
    slots: int | None = None  # how many calls it is sure to run in parallel
    highest_price: Price | None = None  # over all the providers that may get the request
    # Each of those providers' highest price, by the name that OpenRouter's streams give it.
    provider_prices: Mapping[str, Price] = field(default_factory=dict, hash=False)

    def price_at(self, provider: str) -> Price | None:
        """The provider's listed price, or the highest of all if that provider is not listed."""
        return self.provider_prices.get(provider, self.highest_price)


class Discovery:
    """Metadata requests to one server. Each response is cached, and shared between models."""

    def __init__(self, address: str, key: str) -> None:
        self._address = address
        self._root = address.removesuffix("/v1")
        self._key = key
        self._responses: dict[str, dict[str, Any]] = {}
        self._unavailable: Failure | None = None

    def server_info(self, model: Model) -> ServerInfo | Failure:
        """What the server reports about the model; a failure if it is unreachable or loading."""
        is_openrouter = model.api == "openrouter"
        url = self._endpoints_url(model) if is_openrouter else f"{self._address}/models"
        self._unavailable = self._unavailable or self._load_listing(url, model)
        if self._unavailable:
            return self._unavailable
        data = self._get(url).get("data")
        if is_openrouter:
            return _openrouter_info(model, _objects(as_object(data).get("endpoints")))
        listed = _objects(data)
        if not listed:
            return ServerInfo()
        server = self._info_from_listing(model, listed)
        return replace(server, is_free=server.is_free and model.on_loopback)

    def _load_listing(self, url: str, model: Model) -> Failure | None:
        """Cache the list at `url`, or return the failure if the server is unavailable."""
        if url in self._responses:
            return None
        listed = self._fetch_listing(url, model)
        if isinstance(listed, Failure) and listed.kind in _TRANSIENT:
            listed = self._fetch_listing(url, model)  # One stray error must not hide an engine.
        if isinstance(listed, Failure) and listed.kind in failures.SERVER_NOT_READY:
            return listed
        self._responses[url] = {} if isinstance(listed, Failure) else listed
        return None

    def _fetch_listing(self, url: str, model: Model) -> dict[str, Any] | Failure:
        try:
            status, body = self._fetch(url)
        except (OSError, HTTPException) as error:
            return failures.connection_failure(error, model)
        if status == 200:
            return body
        return failures.server_failure(status, body, model.key_env)

    def _info_from_listing(self, model: Model, listed: list[dict[str, Any]]) -> ServerInfo:
        entry = _entry_for(model, listed)
        example = entry or listed[0]
        owner, name = as_text(example.get("owned_by")), as_text(example.get("id"))
        # Ollama reports the prefix of a name such as "vllm/tiny" as its owner, and LiteLLM reports
        # "openai" for every model. So an owner that is also the prefix identifies no engine.
        owner_is_prefix = name.startswith(f"{owner}/")
        if owner == "library" or (owner_is_prefix and self._ollama_tags(model)):
            return self._ollama_info(model)
        if owner == "openai" and model.host != "api.openai.com":
            return self._litellm_info(model)
        engine = "" if owner_is_prefix else _ENGINE_BY_OWNER.get(owner, "")
        if owner == name and model.is_self_hosted:
            engine = "TGI" if "max_total_tokens" in self._get(f"{self._root}/info") else ""
        if not engine:
            return ServerInfo()
        if not entry and len(listed) > 1:  # It will reject the unknown name itself.
            return ServerInfo(engine, is_free=True)
        server = ServerInfo(
            engine,
            is_free=True,
            served_model=_label(name),
            is_listed=entry is not None,
            weights=_label(example.get("root")),
            context=_count(example.get("max_model_len")),
        )
        return self._with_details(server, example)

    def _with_details(self, server: ServerInfo, entry: dict[str, Any]) -> ServerInfo:
        if server.engine == LLAMA_CPP:
            context = _count(as_object(entry.get("meta")).get("n_ctx"))
            if "status" in entry:  # In router mode, asking for details would load the model.
                return replace(server, context=context)
            details = self._get(f"{self._root}/props")
            weights, slots = _label(details.get("model_path")), _count(details.get("total_slots"))
            return replace(server, context=context, weights=weights, slots=slots)
        if server.engine == "SGLang":  # Its memory may limit the context more than its model does.
            details = self._get(f"{self._root}/server_info")
            limits = [_count(details.get(name)) for name in ("max_req_len", "max_req_input_len")]
            contexts = filter(None, (server.context, *limits))
            weights = _label(details.get("model_path")) or server.weights
            return replace(server, context=min(contexts, default=None), weights=weights)
        if server.engine == "TGI":
            details = self._get(f"{self._root}/info")
            return replace(server, context=_count(details.get("max_total_tokens")))
        return server

    def _ollama_tags(self, model: Model) -> list[dict[str, Any]]:
        if not model.is_self_hosted:
            return []
        return _objects(self._get(f"{self._root}/api/tags").get("models"))

    def _ollama_info(self, model: Model) -> ServerInfo:
        if not model.is_self_hosted:
            return ServerInfo()
        tag = _entry_for(model, self._ollama_tags(model), "name") or {}
        # Ollama passes such models on to its own paid service.
        is_forwarded = "remote_host" in tag or model.requested_name.endswith((":cloud", "-cloud"))
        if is_forwarded:
            return ServerInfo()
        return ServerInfo(OLLAMA, is_free=True, weights=_label(tag.get("digest")), slots=1)

    def ollama_context(self, model: Model) -> int | None:
        """The context size in use, which Ollama reports only once it has loaded the model."""
        loaded = _objects(self._get(f"{self._root}/api/ps").get("models"))
        entry = _entry_for(model, loaded, "name") or {}
        return _count(entry.get("context_length"))

    def _litellm_info(self, model: Model) -> ServerInfo:
        listed = _objects(self._get(f"{self._address}/model/info").get("data"))
        deployments = [entry for entry in listed if entry.get("model_name") == model.requested_name]
        upstreams = set()
        prices = []
        for deployment in deployments:
            route = as_object(deployment.get("litellm_params"))
            # One model under other settings, or at another address, may be another judge.
            settings = digest(json.dumps(route, sort_keys=True))
            upstreams.add(f"{settings}/{_label(route.get('model'))}" if route else "")
            details = as_object(deployment.get("model_info"))
            per_token = details.get("input_cost_per_token"), details.get("output_cost_per_token")
            price = _price(*per_token)
            # It lists 0 for a model whose price it was not told.
            prices.append(price if price and any(price) else None)
        weights = upstreams.pop() if len(upstreams) == 1 else ""
        return ServerInfo(weights=weights, highest_price=_highest(prices))

    def _endpoints_url(self, model: Model) -> str:
        name = str(model.request().get("model"))
        if not name.endswith(":free"):  # The other suffixes only choose among the same providers.
            name = model.requested_name
        return f"{self._address}/models/{quote(name, safe='/:')}/endpoints"

    def billed_cost(self, generation_id: str) -> float | None:
        """What OpenRouter billed for a call, or None if the bill is not ready or cannot be had."""
        url = f"{self._address}/generation?id={quote(generation_id, safe='')}"
        bill = as_object(self._get(url).get("data"))
        cost = as_amount(bill.get("total_cost"))
        if cost is None or bill.get("is_byok") is not True:
            return cost
        upstream = as_amount(bill.get("upstream_inference_cost"))
        return None if upstream is None else cost + upstream

    def _get(self, url: str) -> dict[str, Any]:
        """The JSON object at the URL, or an empty one after any error."""
        if url not in self._responses:
            self._responses[url] = {}
            with suppress(OSError, HTTPException):
                status, body = self._fetch(url)
                self._responses[url] = body if status == 200 else {}
        return self._responses[url]

    def _fetch(self, url: str) -> tuple[int, dict[str, Any]]:
        status, data = Transport(url, self._key).get(_TIMEOUT)
        try:
            body = as_object(json.loads(data))
        except (ValueError, RecursionError):
            return status, {}
        return status, redacted(body, [self._key], is_error=status != 200)


def _openrouter_info(model: Model, endpoints: list[dict[str, Any]]) -> ServerInfo:
    """The prices of the endpoints to which the model's requests can be routed."""
    pinned = [endpoint for endpoint in endpoints if _is_pinned(endpoint, model)]
    prices: dict[str, list[Price | None]] = {}
    for endpoint in pinned or endpoints:
        provider = as_text(endpoint.get("provider_name"))
        prices.setdefault(provider, []).extend(_listed_prices(endpoint))
    highest = {provider: _highest(listed) for provider, listed in prices.items()}
    known = {provider: price for provider, price in highest.items() if provider and price}
    return ServerInfo(highest_price=_highest(highest.values()), provider_prices=known)


def _is_pinned(endpoint: dict[str, Any], model: Model) -> bool:
    """Whether the request names this endpoint or its provider, and allows no others."""
    routing = as_object(model.request().get("provider"))
    has_fallbacks = routing.get("allow_fallbacks") is not False
    slugs = routing.get("only") if has_fallbacks else routing.get("order") or routing.get("only")
    if not isinstance(slugs, list):
        return False
    tag = as_text(endpoint.get("tag")).lower()
    provider = as_text(endpoint.get("provider_name")).lower()
    names = [as_text(slug).lower() for slug in slugs]
    return any(name in (tag, provider) or tag.startswith(f"{name}/") for name in names)


def _listed_prices(endpoint: dict[str, Any]) -> list[Price | None]:
    """An endpoint's base price, and those for long prompts or for certain hours."""
    base = as_object(endpoint.get("pricing"))
    pricings = [base | override for override in ({}, *_objects(base.get("overrides")))]
    return [_price(pricing.get("prompt"), pricing.get("completion")) for pricing in pricings]


def _entry_for(
    model: Model, listed: list[dict[str, Any]], name_field: str = "id"
) -> dict[str, Any] | None:
    """The entry of a server's list that has the model's name, or an alias for it."""
    requested = model.requested_name.removesuffix(":local")
    for entry in listed:
        aliases = entry.get("aliases")
        names = [entry.get(name_field), *(aliases if isinstance(aliases, list) else ())]
        if requested in names or f"{requested}:latest" in names:
            return entry
    return None


def _objects(value: object) -> list[dict[str, Any]]:
    return list(filter(None, map(as_object, value))) if isinstance(value, list) else []


def _label(value: object) -> str:
    return printable(as_text(value)[-500:])


def _count(value: object) -> int | None:
    return int(as_amount(value) or 0) or None


def _price(per_token_in: Any, per_token_out: Any) -> Price | None:
    try:
        price_in, price_out = as_amount(float(per_token_in)), as_amount(float(per_token_out))
    except (TypeError, ValueError, OverflowError):
        return None
    if price_in is None or price_out is None:
        return None
    return price_in * 1e6, price_out * 1e6


def _highest(prices: Iterable[Price | None]) -> Price | None:
    """The highest input price and the highest output price; None if any price is unknown."""
    known = []
    for price in prices:
        if price is None:
            return None
        known.append(price)
    if not known:
        return None
    return max(price_in for price_in, _ in known), max(price_out for _, price_out in known)
