"""A judge: one model, on one server, with its settings. Also the request that it is sent."""

import ipaddress
import json
import os
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from judge_lib.errors import InputError

OPENROUTER = "https://openrouter.ai/api/v1"
OPENROUTER_KEY, OTHER_KEY = "OPENROUTER_API_KEY", "JUDGE_API_KEY"
APIS = ("openrouter", "openai")
_UNSET = ("default", "adaptive")  # the paper's two words for sending no effort
EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max", *_UNSET)
# GPT-OSS has three levels. OpenRouter picks the nearest itself; vLLM answers 400.
_NEAREST_GPT_OSS = {"none": "low", "minimal": "low", "xhigh": "high", "max": "high"}


class Preset(NamedTuple):
    slug: str  # on OpenRouter
    elsewhere: str  # the name of its weights, under which vLLM and SGLang serve them
    effort: str  # the paper's
    thinking_switch: str = ""  # its chat template thinks only when this is set


PRESETS = {
    "gpt-oss-120b": Preset("openai/gpt-oss-120b", "openai/gpt-oss-120b", "xhigh"),
    "deepseek-v4-flash": Preset(
        "deepseek/deepseek-v4-flash", "deepseek-ai/DeepSeek-V4-Flash", "default", "thinking"
    ),
    "gemma-4-31b": Preset(
        "google/gemma-4-31b-it", "google/gemma-4-31B-it", "high", "enable_thinking"
    ),
    "claude-opus-4.7": Preset("anthropic/claude-opus-4.7", "claude-opus-4-7", "adaptive"),
    "gemini-3.1-pro": Preset("google/gemini-3.1-pro-preview", "gemini-3.1-pro-preview", "high"),
}


@dataclass(frozen=True)
class Judge:
    """`model` is a preset or any name that the server knows, with an optional `@effort`.

    `price` is in dollars a million tokens, in and out. Empty settings take their defaults.

    >>> Judge("gpt-oss-120b").effort, Judge("gpt-oss-120b", base_url="http://localhost/v1").effort
    ('xhigh', 'high')
    """

    model: str
    _: KW_ONLY
    name: str = ""
    base_url: str = OPENROUTER
    api: str = ""
    key_env: str = ""
    provider: str = ""
    effort: str = ""
    extra_body: Mapping[str, Any] = field(default_factory=dict, hash=False)
    price: tuple[float, float] | None = None
    max_tokens: int = 32768
    timeout: float = 600

    def __post_init__(self) -> None:
        self._check_types()
        model, at, suffix = self.model.strip().rpartition("@")
        if not at or not (suffix in (*EFFORTS, "off") or model in PRESETS):
            model, suffix = self.model.strip(), ""
        address = _clean_address(self.base_url)
        hosted = address.startswith("https://") and urlsplit(address).hostname == "openrouter.ai"
        api = self.api or ("openrouter" if hosted else "openai")
        effort = suffix or self.effort or (PRESETS[model].effort if model in PRESETS else "default")
        effort = "none" if effort == "off" else effort
        if api == "openai" and "gpt-oss" in model.lower():
            effort = _NEAREST_GPT_OSS.get(effort, effort)
        resolved = {
            "model": model,
            "name": self.name.strip() or model,
            "base_url": address,
            "api": api,
            "effort": effort,
            "key_env": self.key_env or (OPENROUTER_KEY if hosted else OTHER_KEY),
            "price": self.price and tuple(self.price),
        }
        for setting, value in resolved.items():
            object.__setattr__(self, setting, value)
        for broken, cause in (
            (not model, "the model's name is empty"),
            (api not in APIS, f"api must be {' or '.join(APIS)}"),
            (effort not in EFFORTS, f"the effort {effort!r} is none of {', '.join(EFFORTS)}"),
            (self.provider and api != "openrouter", "a provider can be pinned only on OpenRouter"),
            (
                self.key_env.upper() == OPENROUTER_KEY and not hosted,
                f"{OPENROUTER_KEY} is sent only to {OPENROUTER}; use {OTHER_KEY} for other servers",
            ),
            (not self.key_env.isidentifier(), "key_env names the variable that holds the key"),
            (
                {"messages", "stream", "n"} & self.extra_body.keys(),
                "the extra body cannot set messages, stream or n",
            ),
        ):
            if broken:
                raise InputError(f"{model or 'judge'}: {cause}")

    def _check_types(self) -> None:
        def amount(value: object) -> bool:
            return isinstance(value, int | float) and 0 <= value < 1e9

        for setting in ("model", "name", "base_url", "api", "key_env", "provider", "effort"):
            if not isinstance(getattr(self, setting), str):
                raise InputError(f"a judge's {setting} must be text")
        price = (0, 0) if self.price is None else self.price
        if not (isinstance(price, tuple | list) and len(price) == 2 and all(map(amount, price))):
            raise InputError("a price is two numbers: dollars a million tokens in, and out")
        if not all(amount(limit) and limit for limit in (self.max_tokens, self.timeout)):
            raise InputError("max_tokens and timeout must be numbers above 0")
        try:
            copy = json.loads(json.dumps({**self.extra_body}, allow_nan=False))
        except (TypeError, ValueError, RecursionError):
            raise InputError("the extra body must be a JSON object") from None
        object.__setattr__(self, "extra_body", copy)

    @cached_property
    def title(self) -> str:
        """The name, with the effort unless that is the model's usual one."""
        usual = Judge(self.model, base_url=self.base_url, api=self.api).effort
        return self.name if self.effort == usual else f"{self.name}@{self.effort}"

    @property
    def host(self) -> str:
        return urlsplit(self.base_url).hostname or ""

    @property
    def on_loopback(self) -> bool:
        return is_loopback(self.host)

    def key(self) -> str:
        """The API key, checked so that no later error can quote it."""
        key = os.environ.get(self.key_env, "").strip()
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"{self.key_env} holds a character that no key has; set it again")
        if not key and self.key_env == OPENROUTER_KEY:
            raise InputError(
                "no key: make one at https://openrouter.ai/keys and run `export "
                f"{OPENROUTER_KEY}=...`. Or use your own server with --base-url, or see the plan "
                "with --dry-run"
            )
        if not key and self.key_env != OTHER_KEY:
            raise InputError(
                f"no key for {self.name}: the variable that its key_env names is not set"
            )
        return key

    def request(self) -> dict[str, Any]:
        """The body without its messages: only the fields that this kind of server takes."""
        preset = PRESETS.get(self.model)
        body: dict[str, Any] = {"model": self.model, "max_tokens": self.max_tokens}
        if self.api == "openrouter":
            body["model"] = preset.slug if preset else self.model
            if self.effort not in _UNSET:
                body["reasoning"] = {"effort": self.effort}
            if self.provider:
                body["provider"] = {"order": [self.provider], "allow_fallbacks": False}
            # By default, hosts with a small context cut the middle out of a long proof.
            body["plugins"] = [{"id": "context-compression", "enabled": False}]
        else:
            weights = preset if self.host != "api.deepseek.com" else None
            body["model"] = weights.elsewhere if weights else self.model
            if weights and weights.thinking_switch:
                body["chat_template_kwargs"] = {weights.thinking_switch: self.effort != "none"}
            elif self.effort not in _UNSET:
                body["reasoning_effort"] = self.effort
            if self.host == "api.openai.com" or self.host.endswith(".openai.azure.com"):
                body["max_completion_tokens"] = body.pop("max_tokens")
        for name, value in self.extra_body.items():
            both_objects = isinstance(value, dict) and isinstance(body.get(name), dict)
            body[name] = body[name] | value if both_objects else value
        return {name: value for name, value in body.items() if value is not None}


def is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified  # servers print 0.0.0.0 as their address


def _clean_address(base_url: str) -> str:
    address = base_url.strip().rstrip("/").removesuffix("/chat/completions")
    try:
        parts = urlsplit(address)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    # The address is printed and stored, so one that may hold a secret is not even quoted.
    if not usable or not address.isascii() or set(address) & set("@?# \t\r\n"):
        raise InputError(
            "the server's address must look like http://localhost:8000/v1, with no password or "
            f"query in it; a key goes in {OTHER_KEY}"
        )
    return parts.geturl()
