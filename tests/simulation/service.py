"""A service with judges that break on a schedule. It replaces the socket, and keeps the bill."""

import io
import json
import random
import re
import threading
from collections import Counter
from dataclasses import dataclass
from types import SimpleNamespace
from urllib.error import URLError

MAX_TOKENS = 32768
CUT_SHORT = "Let me read the proof. The first step"


class Response(io.BytesIO):
    length = None

    def __init__(self, status, data, **headers):
        super().__init__(data if isinstance(data, bytes) else json.dumps(data).encode())
        self.status = status
        self.headers = SimpleNamespace(raw_items=headers.items)


def stream(text, finish=None, usage=None, ending=b"data: [DONE]\n\n"):
    events = [{"choices": [{"delta": {"content": text}}]}]
    if finish:
        events.append({"choices": [{"delta": {}, "finish_reason": finish}], "usage": usage})
    lines = b"".join(b"data: %b\n\n" % json.dumps(event).encode() for event in events)
    return Response(200, lines + ending)


def refusal(status, message, **more):
    return lambda usage: Response(status, {"error": {"code": status, "message": message, **more}})


def raises(error):
    def fail(usage):
        raise error

    return fail


ONE_HOST = {"metadata": {"provider_name": "Host", "is_byok": False}}
# Each way to fail: the response, given the call's usage, and whether the call is billed.
FAULTS = {
    "no finish reason": (lambda usage: stream(CUT_SHORT), True),
    "invented stop": (lambda usage: stream(CUT_SHORT, "stop", usage), True),
    "error event": (lambda usage: stream(CUT_SHORT, ending=b"event: error\ndata: {}\n\n"), True),
    "dropped": (lambda usage: stream(CUT_SHORT, ending=b""), True),
    "canned reply": (lambda usage: stream("Upstream unavailable.", "stop", usage), True),
    "empty": (lambda usage: stream("", "stop", usage), True),
    "runs away": (lambda usage: stream(CUT_SHORT, "length", usage), True),
    "filter": (lambda usage: stream("", "content_filter", usage), True),
    "hangs": (raises(TimeoutError()), True),
    "504": (refusal(504, "Gateway time-out"), True),
    "500": (refusal(500, "Internal error"), False),
    "503": (refusal(503, "Unavailable"), False),
    "400": (refusal(400, "Bad request"), False),
    "too long": (refusal(400, "The prompt is too long for the context window"), False),
    "403": (refusal(403, "Flagged by moderation"), False),
    "looks fatal": (refusal(400, "Unsupported value: insufficient credit"), False),
    "404": (refusal(404, "No such model"), False),
    "429": (refusal(429, "Too many tokens a minute"), False),
    "one host's 402": (refusal(402, "Provider returned error", **ONE_HOST), False),
}
# No proof can cause these.
OUTAGES = {
    "loading": (refusal(503, "Loading model"), False),
    "down": (raises(URLError(ConnectionRefusedError())), False),
}
# How the service shows what it bills, if it does.
TARIFFS = ("own engine", "reported", "listed", "priced", "priced, reports 0", "silent")


@dataclass
class Episode:
    """One judge fails a share of its calls, from its nth call, for so many calls or seconds."""

    judge: str
    fault: str
    rate: float
    first_call: int
    calls: float
    seconds: float
    began: float | None = None


class Service:
    """A proof's text says what it is: [[right 3]], [[wrong 4]] or [[FAULT 5]]."""

    over_capacity = "429"  # This is how it fails a call for which it has no room.

    def __init__(self, seed, clock, tariff, price, episodes=(), capacity=None, cheap_calls=None):
        self.clock, self.tariff, self.price = clock, tariff, price
        self.episodes, self.capacity = list(episodes), capacity
        self.cheap_calls = cheap_calls  # After so many, every reply is as long as it may be.
        self.bills = []
        self.calls = Counter()  # by judge
        self.answers = []  # each (judge, proof, the process's life, when it arrives)
        self._random = random.Random(seed)
        self._ends = []
        self._lock = threading.Lock()

    def open(self, url, data):
        if data is None:
            return self._about_itself(url)
        with self._lock:
            return self._complete(json.loads(data))

    def hang_up(self):
        """The calls of a process that has died take up no more room."""
        self._ends.clear()

    def _about_itself(self, url):
        owner = {"own engine": "vllm", "listed": "openai"}.get(self.tariff, "somebody")
        if url.endswith("/models"):
            return Response(200, {"data": [{"id": name, "owned_by": owner} for name in "abc"]})
        price = {"input_cost_per_token": self.price[0] / 1e6}
        price["output_cost_per_token"] = self.price[1] / 1e6
        return Response(200, {"data": [{"model_name": n, "model_info": price} for n in "abc"]})

    def _complete(self, request):
        judge, prompt = request["model"], request["messages"][0]["content"]
        found = re.search(r"\[\[(.*) (\d+)\]\]", prompt)
        nature = found[1] if found else "right"
        self._ends = [end for end in self._ends if end > self.clock.time]
        if self.capacity and len(self._ends) >= self.capacity:
            return FAULTS[self.over_capacity][0](None)
        self.calls[judge] += 1
        fault = self._outage_of(judge) or (nature if nature in FAULTS else None)
        respond, is_billed = (FAULTS | OUTAGES).get(fault, (None, True))
        if not is_billed:
            self.clock.spend(0.1)
            return respond(None)
        usage, seconds = self._work(prompt, runs_to_the_limit=fault in ("runs away", "hangs"))
        if fault:
            return respond(usage)
        if found and "(Request " not in prompt:
            self.answers.append((judge, found[0], self.clock.lives, self.clock.time + seconds))
        score = 7 if nature == "right" else 1
        return stream(f"<points>{score} out of 7</points> Because.", "stop", usage)

    def _outage_of(self, judge):
        for episode in self.episodes:
            since = self.calls[judge] - episode.first_call
            if episode.judge != judge or not 0 <= since < episode.calls:
                continue
            if episode.began is None:
                episode.began = self.clock.time
            is_over = self.clock.time - episode.began > episode.seconds
            if not is_over and self._random.random() < episode.rate:
                return episode.fault
        return None

    def _work(self, prompt, runs_to_the_limit):
        tokens_in = len(prompt) // 3 + 1
        tokens_out = min(int(self._random.lognormvariate(8, 1)) + 1, MAX_TOKENS - 1000)
        if self.cheap_calls is not None:
            tokens_out = 300 if len(self.bills) < self.cheap_calls else MAX_TOKENS - 1000
        if runs_to_the_limit:
            tokens_out = MAX_TOKENS
        cost = (self.price[0] * tokens_in + self.price[1] * tokens_out) / 1e6
        self.bills.append(0.0 if self.tariff == "own engine" else cost)
        seconds = tokens_out / 55
        self.clock.spend(seconds)
        self._ends.append(self.clock.time + seconds)
        usage = {"prompt_tokens": tokens_in, "completion_tokens": tokens_out}
        shown = {"reported": {"cost": cost}, "priced, reports 0": {"cost": 0}}
        return usage | shown.get(self.tariff, {}), seconds
