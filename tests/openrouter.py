"""A stand-in for OpenRouter on a loopback socket, which keeps the real bill.

It follows the service's documentation:

- `/models/AUTHOR/SLUG/endpoints` lists several providers for each model, each with its prices.
- A call goes to a random provider, more often a cheap one, unless the request pins one. Every event
  of the stream names that provider, and the call is billed at its prices.
- Rate limits apply to each model, and the in-flight spending budget (a 402) to the whole account.
- An error status or an error in the stream is not billed. A call that the client abandons, or that
  a gateway drops, runs to its end and is billed in full.
- `/generation` gives a call's bill, and answers 404 until a while after the call has ended.

The providers are invented. Their number and the range of their prices are those of August 2026.
All times are in simulated seconds, of which `speed` pass in each real second.
"""

import asyncio
import json
import math
import random
import socket
import struct
import threading
import time
from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import NamedTuple
from unittest import mock
from urllib.parse import unquote

from judge_lib.run import clock
from tests.support import Request, error

GPT_OSS = "openai/gpt-oss-120b"
DEEPSEEK = "deepseek/deepseek-v4-flash"
GEMMA = "google/gemma-4-31b-it"
TOKENS_PER_SECOND = 60
FIRST_TOKEN_SECONDS = 2  # Only then does a stream name its provider.
IN_FLIGHT_MESSAGE = "This request would exceed your credits given your current in-flight requests."
_BYOK_FEE = 0.05  # as a share of the provider's bill
_BILL_DELAY = 30
_QUEUE_TIMEOUT = 60
_SETTLEMENT_WINDOW = 5  # A finished call's cost counts as in flight for this long.
_SLOWDOWN_STEP = 10  # An overloaded server's speed is recomputed this often.


class Endpoint(NamedTuple):
    """One provider's offer of a model. Prices are in dollars per million tokens."""

    provider: str
    tag: str
    price_in: float
    price_out: float
    thinks_by_default: bool = True

    def cost(self, tokens_in, tokens_out):
        return (self.price_in * tokens_in + self.price_out * tokens_out) / 1e6


def _price_list(count, lowest_out, highest_out, highest_in):
    """Endpoints from the cheapest to the most expensive, evenly spaced on a log scale."""
    endpoints = []
    for index in range(count):
        price_out = lowest_out * (highest_out / lowest_out) ** (index / (count - 1))
        price_in = price_out * highest_in / highest_out
        provider, tag = f"Provider {index}", f"provider-{index}/fp8"
        endpoints.append(Endpoint(provider, tag, price_in, price_out, thinks_by_default=index != 3))
    # One provider has two endpoints under the same name, at different prices.
    endpoints[-2] = endpoints[-2]._replace(provider="Provider 8", tag="provider-8/turbo")
    return endpoints


ENDPOINTS = {
    GPT_OSS: _price_list(18, 0.17, 0.95, 0.35),
    DEEPSEEK: _price_list(17, 0.14, 1.32, 0.44),
    GEMMA: _price_list(12, 0.34, 1.49, 0.99),
    f"{GPT_OSS}:free": [Endpoint("Provider 0", "provider-0/int4", 0, 0)],
}


def choose_endpoint(generator, endpoints):
    """A random endpoint, weighted by the inverse square of its price."""
    weights = [(endpoint.price_out or 1) ** -2 for endpoint in endpoints]
    return generator.choices(endpoints, weights)[0]


class Generation(NamedTuple):
    """What a script tells the model to write. With an `error`, the stream ends in that error."""

    text: str = "<points>7 out of 7</points>"
    prompt_tokens: int = 4000
    completion_tokens: int = 5000
    error: dict | None = None


@dataclass
class Call:
    """A request that has reached a provider."""

    id: str
    request: Request
    endpoint: Endpoint
    generation: Generation
    started: float
    ended: float = math.inf

    @property
    def cost(self):
        """What the provider bills."""
        if self.generation.error:
            return 0.0
        return self.endpoint.cost(self.generation.prompt_tokens, self.generation.completion_tokens)


class OpenRouter:
    """`script(request)` returns a `Generation`, or an error as made by `tests.support.error`.

    model_limits       the most calls in flight for each model; one more gets a 429
    in_flight_budget   the dollars that calls in flight may hold; one more gets a 402
    capacity           the most calls in flight, over all models, before `overload` sets in
    overload           "reset" the connection before any header, answer "502", "queue" the call
                       and answer 504 after a minute, or "slow" every call down
    gateway_timeout    the seconds after which a call's connection is dropped
    behind_proxy       whether `/endpoints`, `/generation` and the generation id are hidden
    byok               whether the account uses its own keys at the providers
    """

    def __init__(
        self,
        script=lambda request: Generation(),
        *,
        speed=10_000,
        model_limits=None,
        in_flight_budget=math.inf,
        capacity=math.inf,
        overload="",
        gateway_timeout=None,
        behind_proxy=False,
        byok=False,
        seed=0,
    ):
        self.script = script
        self.speed = speed
        self.model_limits = model_limits or {}
        self.in_flight_budget = in_flight_budget
        self.capacity = capacity
        self.overload = overload
        self.gateway_timeout = gateway_timeout
        self.behind_proxy = behind_proxy
        self.byok = byok
        self.requests = []  # every request for a completion, even a rejected one
        self.calls = {}  # by generation id
        self.rejections = Counter()  # by status, or "reset"
        self.bill_lookups = []  # the generation ids that were asked for
        self.in_flight = Counter()  # by model
        self.peak_in_flight = 0
        self._seed = seed
        self._attempts = Counter()  # by model and prompt
        self._held = 0.0
        self._slots = asyncio.Semaphore(capacity if overload == "queue" else 1 << 30)
        self._loop = asyncio.new_event_loop()
        listening = asyncio.start_server(self._serve, "127.0.0.1", 0, backlog=2048)
        self._server = self._loop.run_until_complete(listening)
        self.url = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}/api/v1"
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    @property
    def bill(self):
        """All that the calls so far will have cost once they have ended, in dollars."""
        total = math.fsum(call.cost for call in list(self.calls.values()))
        return total * (1 + _BYOK_FEE) if self.byok else total

    def now(self):
        return time.monotonic() * self.speed

    @contextmanager
    def sharing_its_clock(self):
        """Run judge_lib's back-off waits, in this process, on the simulated clock too."""

        def later(seconds, action):
            timer = threading.Timer(seconds / self.speed, action)
            timer.daemon = True
            timer.start()

        with mock.patch.multiple(clock, now=self.now, later=later):
            yield

    def close(self):
        if self._loop.is_closed():
            return
        asyncio.run_coroutine_threadsafe(self._shut_down(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _shut_down(self):
        self._server.close()
        while others := asyncio.all_tasks() - {asyncio.current_task()}:
            for task in others:
                task.cancel()
            await asyncio.wait(others)

    async def _serve(self, reader, writer):
        with suppress(ConnectionError, asyncio.IncompleteReadError, asyncio.CancelledError):
            request = await _read_request(reader)
            if request.path == "/api/v1/chat/completions":
                await self._complete(request, writer)
            else:
                _write_json(writer, *self._look_up(unquote(request.path.removeprefix("/api/v1"))))
        writer.close()

    def _look_up(self, path):
        if self.behind_proxy:
            return error(404, "Not Found")
        if path.startswith("/generation?id="):
            return self._bill_of(path.partition("=")[2])
        model = path.removeprefix("/models/").removesuffix("/endpoints")
        if model not in ENDPOINTS:
            return error(404, "Not Found")
        return 200, {"data": {"id": model, "endpoints": list(map(_listed, ENDPOINTS[model]))}}, {}

    def _bill_of(self, generation_id):
        self.bill_lookups.append(generation_id)
        call = self.calls.get(generation_id)
        if not call or self.now() < call.ended + _BILL_DELAY:
            return error(404, "Generation not found")
        bill = {
            "id": call.id,
            "provider_name": call.endpoint.provider,
            "is_byok": self.byok,
            "total_cost": self._credits(call),
            "upstream_inference_cost": call.cost,
        }
        return 200, {"data": bill}, {}

    def _credits(self, call):
        """What OpenRouter itself charges."""
        return call.cost * _BYOK_FEE if self.byok else call.cost

    async def _complete(self, request, writer):
        self.requests.append(request)
        model = request.model.removesuffix(":floor").removesuffix(":nitro")
        endpoint = self._route(model, request)
        if not endpoint:
            self._reject(writer, error(404, f"No endpoints found for {request.model}"))
            return
        hold = endpoint.cost(len(request.prompt) / 3, request.body.get("max_tokens", 32768))
        if self.overload == "reset" and self.in_flight.total() >= self.capacity:
            self.rejections["reset"] += 1
            _reset(writer)
            return
        outcome = self._over_a_limit(model, hold) or self.script(request)
        if not isinstance(outcome, Generation):
            self._reject(writer, outcome)
            return
        try:
            await asyncio.wait_for(self._slots.acquire(), self._queue_timeout())
        except asyncio.TimeoutError:
            self._reject(writer, error(504, "Gateway Timeout"))
            return
        call = Call(f"gen-{len(self.calls)}", request, endpoint, outcome, self.now())
        self.calls[call.id] = call
        self.in_flight[model] += 1
        self.peak_in_flight = max(self.peak_in_flight, self.in_flight.total())
        self._held += hold
        try:
            await self._generate(call, writer)
        finally:
            call.ended = self.now()
            self.in_flight[model] -= 1
            self._slots.release()
            self._held += call.cost - hold
            self._loop.call_later(_SETTLEMENT_WINDOW / self.speed, self._release, call.cost)

    def _queue_timeout(self):
        return _QUEUE_TIMEOUT / self.speed if self._slots.locked() else None

    def _release(self, dollars):
        self._held -= dollars

    def _route(self, model, request):
        """The endpoint for a request. Every client gets the same one for the same prompt."""
        endpoints = ENDPOINTS.get(model, [])
        routing = request.body.get("provider", {})
        pinned = routing.get("order") if routing.get("allow_fallbacks") is False else None
        if slugs := pinned or routing.get("only"):
            endpoints = [e for e in endpoints if {e.tag, e.tag.partition("/")[0]} & set(slugs)]
        if not endpoints:
            return None
        question = (model, request.name or request.prompt)
        self._attempts[question] += 1
        generator = random.Random(f"{self._seed} {question} {self._attempts[question]}")
        return choose_endpoint(generator, endpoints)

    def _over_a_limit(self, model, hold):
        """The error for a call that there is no room for, or else None."""
        if self._held + hold > self.in_flight_budget:
            metadata = {
                "reason": "in_flight_budget_exhausted",
                "limit_source": "openrouter_in_flight_budget",
            }
            return error(402, IN_FLIGHT_MESSAGE, {"Retry-After": 120}, metadata=metadata)
        if self.in_flight[model] >= self.model_limits.get(model, math.inf):
            return error(429, "Rate limit exceeded", metadata={"error_type": "rate_limit_exceeded"})
        if self.overload == "502" and self.in_flight.total() >= self.capacity:
            return error(502, "Bad Gateway")
        return None

    def _reject(self, writer, response):
        self.rejections[response[0]] += 1
        _write_json(writer, *response)

    async def _generate(self, call, writer):
        is_stream = bool(call.request.body.get("stream"))
        headers = {"Content-Type": "text/event-stream" if is_stream else "application/json"}
        if not self.behind_proxy:
            headers["X-Generation-Id"] = call.id
        _write_head(writer, 200, headers)
        thinks = call.endpoint.thinks_by_default or "reasoning" in call.request.body
        opening = {"role": "assistant"} | ({"reasoning": "So"} if thinks else {})
        if is_stream:
            writer.write(b": OPENROUTER PROCESSING\n\n")
        await asyncio.sleep(FIRST_TOKEN_SECONDS / self.speed)
        if is_stream:
            _write_event(writer, _body(call, delta=opening, finish_reason=None))
        writing = asyncio.ensure_future(self._take_time(call.generation.completion_tokens))
        limit = self.gateway_timeout and self.gateway_timeout / self.speed
        await asyncio.wait([writing], timeout=limit)
        if not writing.done():
            writing.cancel()
            _reset(writer)
        elif is_stream:
            _write_event(writer, self._ending(call, "delta", {}))
            _write_event(writer, "[DONE]")
        else:
            writer.write(json.dumps(self._ending(call, "message", opening)).encode())

    async def _take_time(self, tokens):
        remaining = tokens / TOKENS_PER_SECOND
        if self.overload != "slow":
            await asyncio.sleep(remaining / self.speed)
            return
        while remaining > 0:  # The calls in flight share a fixed throughput.
            started = self.now()
            await asyncio.sleep(_SLOWDOWN_STEP / self.speed)
            remaining -= (self.now() - started) * min(1, self.capacity / self.in_flight.total())

    def _ending(self, call, field, opening):
        """The last event of a stream, or the whole of a plain reply."""
        generation = call.generation
        if generation.error:
            choice = {field: opening | {"content": ""}, "finish_reason": "error"}
            return _body(call, **choice) | {"error": generation.error}
        usage = {
            "prompt_tokens": generation.prompt_tokens,
            "completion_tokens": generation.completion_tokens,
            "total_tokens": generation.prompt_tokens + generation.completion_tokens,
            "cost": self._credits(call),
            "is_byok": self.byok,
            "cost_details": {"upstream_inference_cost": call.cost},
        }
        choice = {field: opening | {"content": generation.text}, "finish_reason": "stop"}
        return _body(call, **choice) | {"usage": usage}


def _listed(endpoint):
    """An endpoint as the API lists it, with its prices per token, as text."""
    prices = {"prompt": endpoint.price_in, "completion": endpoint.price_out}
    pricing = {name: f"{price / 1e6:.18f}" for name, price in prices.items()}
    return {"provider_name": endpoint.provider, "tag": endpoint.tag, "pricing": pricing}


def _body(call, **choice):
    return {
        "id": call.id,
        "object": "chat.completion.chunk" if "delta" in choice else "chat.completion",
        "created": 1,
        "model": call.request.model,
        "provider": call.endpoint.provider,
        "choices": [{"index": 0, **choice}],
    }


async def _read_request(reader):
    head = await reader.readuntil(b"\r\n\r\n")
    first, *lines = head.decode().strip().split("\r\n")
    headers = {name.title(): value for name, _, value in (line.partition(": ") for line in lines)}
    body = await reader.readexactly(int(headers.get("Content-Length", 0)))
    return Request(json.loads(body or "{}"), headers, first.split()[1])


def _write_head(writer, status, headers):
    lines = [f"HTTP/1.1 {status} Status", "Connection: close"]
    lines += [f"{name}: {value}" for name, value in headers.items()]
    writer.write("\r\n".join([*lines, "", ""]).encode())


def _write_json(writer, status, body, headers):
    data = json.dumps(body).encode()
    usual = {"Content-Type": "application/json", "Content-Length": len(data)}
    _write_head(writer, status, usual | headers)
    writer.write(data)


def _write_event(writer, event):
    data = event if isinstance(event, str) else json.dumps(event)
    writer.write(f"data: {data}\n\n".encode())


def _reset(writer):
    """Close the connection with a TCP reset."""
    with suppress(OSError):  # The client may have closed it already.
        no_linger = struct.pack("ii", 1, 0)
        writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, no_linger)
    writer.transport.abort()
