"""A simulated chat server whose judges break on a schedule. It keeps the real bill.

With the billing "openrouter" it follows that service's documentation: several priced providers for
each model, the provider named in the stream, rate limits by model, a 402 when the calls in flight
exceed the balance, unbilled errors, and bills that can be looked up a while after a call has ended.
A call that is dropped or abandoned is billed in full.
"""

import io
import json
import logging
import math
import random
import re
from collections import Counter, deque
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from types import SimpleNamespace
from unittest import mock
from urllib.error import URLError

from judge_lib.client.transport import Transport
from judge_lib.data.journal import Journal
from tests.openrouter import ENDPOINTS, GPT_OSS, IN_FLIGHT_MESSAGE, Endpoint, choose_endpoint

from .clock import Suspended

ADDRESS = "http://127.0.0.1:9/v1"  # No socket is ever opened.
MAX_TOKENS = 32768
TOKENS_PER_SECOND = 60
UNFINISHED = "Let me read the proof. The first step"
_BILL_DELAY = 30
_SLOWDOWN_STEP = 5
_DONE = b"data: [DONE]\n\n"


class Response(io.BytesIO):
    length = None

    def __init__(self, status, data, headers=None):
        super().__init__(data if isinstance(data, bytes) else json.dumps(data).encode())
        self.status = status
        self.headers = SimpleNamespace(raw_items=(headers or {}).items)


class UnfinishedResponse(Response):
    """The start of a stream whose end is not yet known."""

    def read1(self, size=-1):
        if block := super().read1(size):
            return block
        raise Suspended


@dataclass
class Call:
    """A request that a provider has worked on."""

    judge: str
    proof: str
    endpoint: Endpoint
    tokens_in: int
    tokens_out: int
    process: int
    started: float
    is_health_check: bool
    cost: float = 0.0
    ends: float = math.inf
    is_answer: bool = False
    is_lost: bool = False  # It is billed, and its response shows no usage.
    is_interrupted: bool = False  # It was lost to a dropped connection or a kill.
    usage: dict = field(default_factory=dict)
    labels: dict = field(default_factory=dict)  # what every event of its stream carries

    def stream(self, text, finish=None, ending=_DONE, error=None, response=Response):
        events = [{"choices": [{"delta": {"content": text}}]}]
        if finish:
            last = {"choices": [{"delta": {}, "finish_reason": finish}]}
            events.append(last | ({"error": error} if error else {"usage": self.usage}))
        lines = [b"data: %b\n\n" % json.dumps(self.labels | event).encode() for event in events]
        headers = {"X-Generation-Id": self.labels["id"]} if "id" in self.labels else {}
        return response(200, b"".join(lines) + ending, headers)


def error_status(status, message, headers=None, **fields):
    body = {"error": {"code": status, "message": message, **fields}}
    return lambda call: Response(status, body, headers)


def raises(error):
    def fail(call):
        raise error

    return fail


def stream_error(call):
    return call.stream(UNFINISHED, "error", error={"code": 502, "message": "Provider went away"})


def dropped(call):
    call.is_lost = call.is_interrupted = True
    return call.stream(UNFINISHED, ending=b"")


# How a failed call is billed.
REJECTED = "at once, and for free"
FREE = "after the model has worked, and for free"
REPORTED = "billed, with its usage"
LOST = "billed, without its usage"
ONE_PROVIDER = {"metadata": {"provider_name": "Provider 1", "is_byok": False}}
# Each way to fail: a function from the call to its response, and how it is billed.
FAULTS = {
    "no finish reason": (lambda call: call.stream(UNFINISHED), LOST),
    "invented stop": (lambda call: call.stream(UNFINISHED, "stop"), REPORTED),
    "error event": (lambda call: call.stream("So", ending=b"event: error\ndata: {}\n\n"), FREE),
    "stream error": (stream_error, FREE),
    "canned reply": (lambda call: call.stream("Upstream unavailable.", "stop"), REPORTED),
    "empty": (lambda call: call.stream("", "stop"), REPORTED),
    "truncated": (lambda call: call.stream(UNFINISHED, "length"), REPORTED),
    "filter": (lambda call: call.stream("", "content_filter"), REPORTED),
    "dropped": (dropped, LOST),
    "hangs": (raises(TimeoutError()), LOST),
    "504": (error_status(504, "Gateway time-out"), LOST),
    "reset": (raises(ConnectionResetError()), REJECTED),
    "500": (error_status(500, "Internal error"), REJECTED),
    "502": (error_status(502, "Bad gateway"), REJECTED),
    "503": (error_status(503, "Unavailable"), REJECTED),
    "400": (error_status(400, "Bad request"), REJECTED),
    "too long": (error_status(400, "The prompt is too long for the context window"), REJECTED),
    "403": (error_status(403, "Flagged by moderation"), REJECTED),
    "looks fatal": (error_status(400, "Unsupported value: insufficient credit"), REJECTED),
    "404": (error_status(404, "No such model"), REJECTED),
    "429": (error_status(429, "Too many tokens a minute"), REJECTED),
    "one provider's 402": (error_status(402, "Provider returned error", **ONE_PROVIDER), REJECTED),
}
# These point to the infrastructure, so they never earn a proof a 0.
INFRASTRUCTURE = ("dropped", "hangs", "504", "reset", "502", "stream error", "error event")
# No proof can cause these.
OUTAGES = {
    "loading": (error_status(503, "Loading model"), REJECTED),
    "down": (raises(URLError(ConnectionRefusedError())), REJECTED),
}
IN_FLIGHT_402 = error_status(402, IN_FLIGHT_MESSAGE, {"Retry-After": "120"})
# How the service shows what it bills, if it does.
BILLINGS = (
    "openrouter",
    "local engine",
    "reported",
    "listed",
    "priced",
    "priced, reports 0",
    "silent",
)


@dataclass
class Episode:
    """One judge fails a share of its calls, from its nth call, for so many calls or seconds."""

    judge: str
    fault: str
    rate: float = 1
    first_call: int = 1
    calls: float = math.inf
    seconds: float = math.inf
    began: float | None = None


@dataclass
class Limits:
    """What the service does under load."""

    capacity: float = math.inf  # calls in flight, over all models
    # Past the capacity: one of `FAULTS`; "queue" and then a 504; or "slow" down every call.
    overload: str = "429"
    by_model: dict = field(default_factory=dict)  # Past these, a model answers 429.
    per_minute: float = math.inf  # Past these calls in a minute: 429, with no Retry-After.
    in_flight_402: float = math.inf  # the calls in flight that the account's balance covers
    gateway_seconds: float = math.inf  # A call is dropped after this long.
    queue_seconds: float = 60  # A queued call gets its 504 after this long.


class Service:
    """A proof's text says how it fares: [[right 3]], [[wrong 4]] or [[FAULT 5]].

    `reply(judge, proof)` may give each call's score and length, in place of random ones.
    """

    def __init__(
        self, seed, clock, billing, price=(0.1, 0.4), episodes=(), limits=None, reply=None
    ):
        self.clock = clock
        self.billing = billing
        self.price = price
        self.episodes = list(episodes)
        self.limits = limits or Limits()
        self.reply = reply
        self.short_replies = None  # After this many calls, every reply is near the limit.
        self.lookup_seconds = 0.3
        self.calls = []
        self.requests = Counter()  # by judge, without those rejected for overload
        self.rejections = Counter()  # by judge
        self.bill_lookups = []
        self.peak_in_flight = 0
        self._random = random.Random(seed)
        self._in_flight = Counter()  # by judge
        self._calls_by_minute = Counter()
        self._queue = deque()
        self._slowed = []  # each [tokens left, deadline, call, response, work]
        self._resumed = {}  # the response for work that is run again
        self._journals = []

    @property
    def bill(self):
        return math.fsum(call.cost for call in self.calls)

    @contextmanager
    def installed(self):
        """Replace the socket and the clock."""
        open_journal = Journal.open

        def track_journal(journal):
            self._journals.append(journal)
            open_journal(journal)

        def respond(transport, data, deadline):
            return self._complete(json.loads(data)) if data else self._get(transport._url)

        with ExitStack() as stack:
            stack.enter_context(self.clock.installed())
            stack.enter_context(mock.patch.object(Transport, "open", respond))
            stack.enter_context(mock.patch.object(Journal, "open", track_journal))
            stack.enter_context(mock.patch.object(logging, "lastResort", logging.NullHandler()))
            stack.callback(self.end_process)
            yield self

    def end_process(self):
        """The client's process ends. Its calls stay billed, and take up no more room."""
        for journal in self._journals:
            journal.close()
        for call in self.calls:
            if call.process == self.clock.process and call.ends > self.clock.time:
                call.is_answer = False
                call.is_lost = call.is_interrupted = True
        for in_progress in (self._in_flight, self._queue, self._slowed, self._resumed):
            in_progress.clear()
        self.clock.end_process()

    def endpoints(self, judge):
        """Its providers. An invented judge has GPT-OSS's spread of prices, from `price` up."""
        if self.billing != "openrouter" and judge not in ENDPOINTS:
            return [Endpoint("", "", *self.price)]
        if judge in ENDPOINTS:
            return ENDPOINTS[judge]
        lowest = ENDPOINTS[GPT_OSS][0].price_out
        return [
            Endpoint(e.provider, e.tag, *(price * e.price_out / lowest for price in self.price))
            for e in ENDPOINTS[GPT_OSS][::4]
        ]

    def _get(self, url):
        if url.endswith("/endpoints") and self.billing == "openrouter":
            judge = url.removeprefix(f"{ADDRESS}/models/").removesuffix("/endpoints")
            return Response(200, {"data": {"endpoints": list(map(_listed, self.endpoints(judge)))}})
        if "/generation?id=" in url and self.billing == "openrouter":
            self.bill_lookups.append(url.partition("=")[2])
            call = self.calls[int(url.rpartition("-")[2])]
            self.clock.spend(self.lookup_seconds)
            if self.clock.time >= call.ends + _BILL_DELAY:
                return Response(200, {"data": {"total_cost": call.cost}})
        if url.endswith("/models"):
            owner = {"local engine": "vllm", "listed": "openai"}.get(self.billing, "somebody")
            return Response(200, {"data": [{"id": name, "owned_by": owner} for name in "abc"]})
        if url.endswith("/model/info") and self.billing == "listed":
            price = {"input_cost_per_token": self.price[0] / 1e6}
            price["output_cost_per_token"] = self.price[1] / 1e6
            return Response(200, {"data": [{"model_name": n, "model_info": price} for n in "abc"]})
        return Response(404, {"error": "Not found"})

    def _complete(self, request):
        if respond := self._resumed.pop(self.clock.current_work, None):
            return respond()
        judge, limits = request["model"], self.limits
        is_full = self._in_flight.total() >= limits.capacity
        if is_full and limits.overload == "queue":
            return self._enqueue(request)
        if self._in_flight.total() >= limits.in_flight_402:
            reject = IN_FLIGHT_402
        elif self._in_flight[judge] >= limits.by_model.get(judge, math.inf):
            reject = error_status(429, "Rate limit exceeded", {"Retry-After": "10"})
        elif self._calls_by_minute[self.clock.time // 60] >= limits.per_minute:
            reject = error_status(429, "Rate limit exceeded")
        elif is_full and limits.overload != "slow":
            reject = FAULTS[limits.overload][0]
        else:
            return self._serve(request)
        self.rejections[judge] += 1
        self.clock.spend(0.1)
        return reject(self._new_call(request))

    def _serve(self, request):
        call = self._new_call(request)
        self.requests[call.judge] += 1
        nature = call.proof.rpartition(" ")[0]
        fault = self._episode_fault(call.judge) or (nature if nature in FAULTS else None)
        score = 1 if nature == "wrong" else 7
        if self.reply:
            score, call.tokens_out = self.reply(call.judge, call.proof)
        else:
            call.tokens_out = self._random_length()
        if fault in ("truncated", "hangs"):
            call.tokens_out = MAX_TOKENS

        def answer(call):
            call.is_answer = True
            return call.stream(f"<points>{score} out of 7</points> Because.", "stop")

        respond, billing = (FAULTS | OUTAGES).get(fault, (answer, REPORTED))
        if billing == REJECTED:
            self.clock.spend(0.1)
            return respond(call)
        self._start(call, is_billed=billing != FREE)
        call.is_lost = billing == LOST
        if self.limits.overload == "slow":
            return self._start_slowed(call, respond)
        seconds = call.tokens_out / TOKENS_PER_SECOND
        if seconds > self.limits.gateway_seconds:
            seconds, respond = self.limits.gateway_seconds, dropped
        call.ends = self.clock.time + seconds
        self.clock.spend(seconds)
        self.clock.later(seconds, lambda: self._end(call))
        return respond(call)

    def _new_call(self, request):
        judge, prompt = request["model"], request["messages"][0]["content"]
        endpoints = self.endpoints(judge)
        if pinned := request.get("provider", {}).get("order"):
            endpoints = [e for e in endpoints if e.tag.partition("/")[0] in pinned]
        found = re.search(r"\[\[(.* \d+)\]\]", prompt)
        return Call(
            judge=judge,
            proof=found[1] if found else "right 0",
            endpoint=choose_endpoint(self._random, endpoints),
            tokens_in=len(prompt) // 3 + 1,
            tokens_out=0,
            process=self.clock.process,
            started=self.clock.time,
            is_health_check="(Request " in prompt,
        )

    def _random_length(self):
        if self.short_replies is not None:
            return 300 if len(self.calls) < self.short_replies else MAX_TOKENS - 1000
        return min(int(self._random.lognormvariate(8, 1)) + 1, MAX_TOKENS - 1000)

    def _episode_fault(self, judge):
        for episode in self.episodes:
            since = self.requests[judge] - episode.first_call
            if episode.judge != judge or not 0 <= since < episode.calls:
                continue
            if episode.began is None:
                episode.began = self.clock.time
            is_over = self.clock.time - episode.began > episode.seconds
            if not is_over and self._random.random() < episode.rate:
                return episode.fault
        return None

    def _start(self, call, is_billed):
        if is_billed and self.billing != "local engine":
            call.cost = call.endpoint.cost(call.tokens_in, call.tokens_out)
        call.usage = {"prompt_tokens": call.tokens_in, "completion_tokens": call.tokens_out}
        if self.billing in ("openrouter", "reported", "priced, reports 0"):
            call.usage["cost"] = 0 if self.billing == "priced, reports 0" else call.cost
        if self.billing == "openrouter":
            call.labels = {"id": f"gen-{len(self.calls)}", "provider": call.endpoint.provider}
        self.calls.append(call)
        self._calls_by_minute[self.clock.time // 60] += 1
        self._in_flight[call.judge] += 1
        self.peak_in_flight = max(self.peak_in_flight, self._in_flight.total())

    def _end(self, call):
        self._in_flight[call.judge] -= 1
        if self._queue:
            work, request = self._queue.popleft()
            self._resume(work, lambda: self._serve(request))

    def _resume(self, work, respond):
        self._resumed[work] = respond
        work()

    def _enqueue(self, request):
        entry = (self.clock.current_work, request)

        def time_out():
            if entry in self._queue:
                self._queue.remove(entry)
                self.rejections[request["model"]] += 1
                self._resume(entry[0], lambda: FAULTS["504"][0](None))

        self._queue.append(entry)
        self.clock.later(self.limits.queue_seconds, time_out)
        raise Suspended

    def _start_slowed(self, call, respond):
        if not self._slowed:
            self.clock.later(_SLOWDOWN_STEP, self._advance_slowed)
        dropped_at = self.clock.time + self.limits.gateway_seconds
        self._slowed.append([call.tokens_out, dropped_at, call, respond, self.clock.current_work])
        return call.stream("So", ending=b"", response=UnfinishedResponse)

    def _advance_slowed(self):
        """The calls in flight share the throughput of `capacity` calls."""
        share = min(1, self.limits.capacity / len(self._slowed))
        for entry in list(self._slowed):
            entry[0] -= share * TOKENS_PER_SECOND * _SLOWDOWN_STEP
            tokens_left, dropped_at, call, respond, work = entry
            if tokens_left > 0 and self.clock.time < dropped_at:
                continue
            if tokens_left > 0:
                respond = dropped
            self._slowed = [other for other in self._slowed if other is not entry]
            call.ends = self.clock.time
            self._end(call)
            self._resume(work, lambda respond=respond, call=call: respond(call))
        if self._slowed:
            self.clock.later(_SLOWDOWN_STEP, self._advance_slowed)


def _listed(endpoint):
    prices = {"prompt": endpoint.price_in / 1e6, "completion": endpoint.price_out / 1e6}
    pricing = {name: str(price) for name, price in prices.items()}
    return {"provider_name": endpoint.provider, "tag": endpoint.tag, "pricing": pricing}
