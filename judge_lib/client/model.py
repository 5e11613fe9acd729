"""A model on a server: its settings, and the request body that they produce."""

import ipaddress
import json
import os
from collections.abc import Mapping
from dataclasses import KW_ONLY, asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar
from urllib.parse import urlsplit

from judge_lib.client.secrets import without_secrets
from judge_lib.errors import InputError
from judge_lib.presets import DEEPSEEK, OPUS, PRESETS

OPENROUTER = "https://openrouter.ai/api/v1"
OPENROUTER_KEY, OTHER_KEY = "OPENROUTER_API_KEY", "JUDGE_API_KEY"
APIS = ("openrouter", "openai")
IDLE_TIMEOUT = 600  # Without `timeout`, a call is abandoned after this many seconds with no output.
# The paper's two terms for leaving the reasoning effort to the model.
DEFAULT_EFFORTS = ("default", "adaptive")
EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max", *DEFAULT_EFFORTS)
# GPT-OSS has three levels. OpenRouter picks the nearest itself, but vLLM answers 400.
_NEAREST_GPT_OSS = {"none": "low", "minimal": "low", "xhigh": "high", "max": "high"}
TOKEN_LIMIT_FIELDS = ("max_completion_tokens", "max_tokens")
_OPENAI_HOSTS = ("api.openai.com", ".openai.azure.com")
# These services know a preset by its short name, and not by its Hugging Face name.
_SHORT_NAME_HOSTS = ("api.deepseek.com", "api.cerebras.ai")
# These services do not accept `chat_template_kwargs`.
_NO_TEMPLATE_HOSTS = (
    *_OPENAI_HOSTS,
    *_SHORT_NAME_HOSTS,
    "api.groq.com",
    "api.anthropic.com",
    ".googleapis.com",
)
_PRESET_BY_NAME = {
    name.lower(): short
    for short, preset in PRESETS.items()
    for name in (short, preset.slug, preset.served_name)
}
_ModelT = TypeVar("_ModelT", bound="Model")


@dataclass(frozen=True)
class Model:
    """A model, the server that it is called on, and the settings of its calls.

    `model` is a preset or any name that the server knows, with an optional `@effort`. `price` is
    in dollars per million input and output tokens. `timeout` bounds a whole call, in seconds;
    without it, a call continues as long as the model writes. Empty settings take their defaults.

    >>> Model("gpt-oss-120b").effort, Model("gpt-oss-120b", base_url="http://localhost/v1").effort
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
    extra_body: Mapping[str, Any] = field(default_factory=dict, hash=False, repr=False)
    price: tuple[float, float] | None = None
    max_tokens: int = 32768
    timeout: float | None = None

    def __post_init__(self) -> None:
        self._check_types()
        model, effort_in_name = _split_effort(self.model.strip())
        self._set("model", model)
        self._set("name", self.name.strip() or model)
        self._set("base_url", _normalised_url(self.base_url))
        address = urlsplit(self.base_url)
        on_openrouter = (address.scheme, address.hostname) == ("https", "openrouter.ai")
        self._set("api", self.api or ("openrouter" if on_openrouter else "openai"))
        self._set("key_env", self.key_env or (OPENROUTER_KEY if on_openrouter else OTHER_KEY))
        self._set("effort", self._resolved_effort(effort_in_name or self.effort))
        self._set("price", self.price and tuple(self.price))
        if cause := self._settings_error(on_openrouter):
            raise InputError(f"{model or 'judge'}: {cause}")

    def _set(self, setting: str, value: object) -> None:
        object.__setattr__(self, setting, value)  # Only __post_init__ may bypass `frozen`.

    def _resolved_effort(self, given: str) -> str:
        default = PRESETS[self.preset].effort if self.preset else "default"
        effort = "none" if given == "off" else given or default
        if self.api == "openai" and "gpt-oss" in self.model.lower():
            return _NEAREST_GPT_OSS.get(effort, effort)
        return effort

    def _settings_error(self, on_openrouter: bool) -> str:
        if not self.model:
            return "the model's name is empty"
        if self.api not in APIS:
            return f"api must be {' or '.join(APIS)}"
        if self.effort not in EFFORTS:
            return f"the effort {self.effort!r} is none of {', '.join(EFFORTS)}"
        if self.provider and self.api != "openrouter":
            return "a provider can be pinned only on OpenRouter"
        if self.key_env.upper() == OPENROUTER_KEY and not on_openrouter:
            hint = f"use {OTHER_KEY} for other servers"
            return f"{OPENROUTER_KEY} is sent only to {OPENROUTER}; {hint}"
        if not self.key_env.isidentifier():
            return "key_env names the variable that holds the key"
        if {"messages", "stream", "n"} & self.extra_body.keys():
            return "the extra body cannot set messages, stream or n"
        return ""

    def _check_types(self) -> None:
        def is_amount(value: object) -> bool:
            return isinstance(value, int | float) and 0 <= value < 1e9

        for setting in ("model", "name", "base_url", "api", "key_env", "provider", "effort"):
            if not isinstance(getattr(self, setting), str):
                raise InputError(f"a judge's {setting} must be text")
        price = (0, 0) if self.price is None else self.price
        if not (isinstance(price, tuple | list) and len(price) == 2 and all(map(is_amount, price))):
            raise InputError("a price is two numbers: dollars per million input and output tokens")
        limits = (self.max_tokens, IDLE_TIMEOUT if self.timeout is None else self.timeout)
        if not all(is_amount(limit) and limit for limit in limits):
            raise InputError("max_tokens and timeout must be numbers above 0")
        try:
            copy = json.loads(json.dumps({**self.extra_body}, allow_nan=False))
        except (TypeError, ValueError, RecursionError):
            raise InputError("the extra body must be a JSON object") from None
        self._set("extra_body", copy)

    @property
    def preset(self) -> str | None:
        """The preset that the model is, under any of its names, with or without a `:variant`."""
        return _PRESET_BY_NAME.get(self.model.partition(":")[0].lower())

    @cached_property
    def title(self) -> str:
        """The name, with the effort unless that is the model's default."""
        default = Model(self.model, base_url=self.base_url, api=self.api).effort
        return self.name if self.effort == default else f"{self.name}@{self.effort}"

    @cached_property
    def token_limit(self) -> int:
        """The most tokens that a reply is allowed: `max_tokens`, unless the extra body sets it."""
        for name in TOKEN_LIMIT_FIELDS:
            limit = self.extra_body.get(name)
            if isinstance(limit, int) and limit > 0:
                return limit
        return self.max_tokens

    @cached_property
    def requested_name(self) -> str:
        """The model's name in the request, without a suffix of OpenRouter's such as `:nitro`."""
        name = str(self.request().get("model", self.model))
        stem, _, suffix = name.rpartition(":")
        return stem if suffix in ("floor", "nitro", "free", "exacto") else name

    @cached_property
    def host(self) -> str:
        """The server's host name or IP address."""
        return urlsplit(self.base_url).hostname or ""

    @cached_property
    def on_loopback(self) -> bool:
        """Whether the server is on this machine."""
        return is_loopback(self.host)

    @cached_property
    def is_self_hosted(self) -> bool:
        """Whether the server is on this machine or on a private network."""
        try:
            return not ipaddress.ip_address(self.host).is_global
        except ValueError:
            return "." not in self.host or self.host.endswith((".local", ".internal"))

    def key(self) -> str:
        """The API key. An invalid one is rejected here, because urllib's error would quote it."""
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
            raise InputError(f"no key for {self.name}: set the variable that its key_env names")
        return key

    def check_effort(self) -> None:
        """Raise `InputError` for an effort that the server would silently ignore.

        The constructor does not check this, so that a folder which stores such a model still opens.
        """
        levels: tuple[str, ...] = EFFORTS
        if self.preset and self.api == "openai":
            levels = PRESETS[self.preset].levels or EFFORTS
        if self.host == "api.anthropic.com":  # It ignores `reasoning_effort`.
            levels = ("none",)
            if self.effort == "adaptive":
                raise InputError(
                    f"{self.host} does not offer adaptive thinking in OpenAI's format. Ask "
                    f"{self.name} through OpenRouter, or give {self.model}@default to ask it "
                    "without thinking"
                )
        if self.effort not in (*levels, *DEFAULT_EFFORTS):
            raise InputError(
                f"{self.name} cannot be given the effort {self.effort} at {self.host}; "
                f"choose from {', '.join(levels)}, or leave the effort out"
            )

    def request(self, live: bool = False) -> dict[str, Any]:
        """The request body without its messages. It may contain a secret.

        The plain body is hashed into the judge's fingerprint, so changing it would make users pay
        for their stored answers again. The `live` body, which is the one that is sent, adds what
        servers need in order to honour the same settings. It streams, it asks DeepSeek to think,
        and it states the effort twice: llama.cpp reads only `chat_template_kwargs`, and Ollama
        only `reasoning_effort`.
        """
        body = self._openrouter_body() if self.api == "openrouter" else self._openai_body(live)
        if live and self._thinking_depends_on_provider:
            body["reasoning"] = {"enabled": True}
        if live:
            body |= {"stream": True, "stream_options": {"include_usage": True}}
        for name, value in self.extra_body.items():
            both_objects = isinstance(value, dict) and isinstance(body.get(name), dict)
            body[name] = body[name] | value if both_objects else value
        return {name: value for name, value in body.items() if value is not None}

    @property
    def _thinking_depends_on_provider(self) -> bool:
        """DeepSeek thinks by default at most of OpenRouter's providers, but not at all of them."""
        if (self.preset, self.api) != (DEEPSEEK, "openrouter"):
            return False
        is_set_by_user = {"reasoning", "reasoning_effort"} & self.extra_body.keys()
        return self.effort in DEFAULT_EFFORTS and not is_set_by_user

    def as_in_paper(self: _ModelT) -> _ModelT:
        """The model as the paper called it, which left DeepSeek's thinking to the provider."""
        if not self._thinking_depends_on_provider:
            return self
        return replace(self, extra_body={**self.extra_body, "reasoning": None})

    def _openrouter_body(self) -> dict[str, Any]:
        name, colon, variant = self.model.partition(":")
        slug = PRESETS[name].slug if name in PRESETS else name
        body: dict[str, Any] = {"model": slug + colon + variant, "max_tokens": self.max_tokens}
        if self.effort not in DEFAULT_EFFORTS:
            body["reasoning"] = {"effort": self.effort}
        elif (self.preset, self.effort) == (OPUS, "adaptive"):
            body["reasoning"] = {"enabled": True}  # Opus thinks only when it is asked to.
        if self.provider:
            body["provider"] = {"order": [self.provider], "allow_fallbacks": False}
        # By default, providers with a small context truncate the middle of a long proof.
        return body | {"plugins": [{"id": "context-compression", "enabled": False}]}

    def _openai_body(self, live: bool) -> dict[str, Any]:
        renamed = self.model in PRESETS and self.host not in _SHORT_NAME_HOSTS
        body: dict[str, Any] = {"model": PRESETS[self.model].served_name if renamed else self.model}
        limit = "max_completion_tokens" if self.host.endswith(_OPENAI_HOSTS) else "max_tokens"
        body[limit] = self.max_tokens
        return body | self._thinking_fields(live)

    def _thinking_fields(self, live: bool) -> dict[str, Any]:
        """The fields that set the reasoning effort on a server other than OpenRouter."""
        fields: dict[str, Any] = {}
        thinks = self.effort != "none"
        has_template = not self.host.endswith(_NO_TEMPLATE_HOSTS)
        switch = PRESETS[self.preset].thinking_switch if self.preset and has_template else ""
        if switch:
            fields["chat_template_kwargs"] = {switch: thinks}
        if (self.preset, self.effort) == (OPUS, "adaptive"):
            return fields | {"thinking": {"type": "adaptive"}}
        if self.host == "api.deepseek.com" and not thinks:
            return fields | {"thinking": {"type": "disabled"}}
        if self.effort in DEFAULT_EFFORTS:
            return fields
        switch_is_enough = bool(switch) and self.effort in ("none", "high")
        if live or not switch_is_enough:
            fields["reasoning_effort"] = self.effort
        if live and has_template and "reasoning_effort" not in self.extra_body:
            switches = [switch] if switch else ["enable_thinking", "thinking"]
            level = {"reasoning_effort": self.effort} if thinks else {}
            fields["chat_template_kwargs"] = dict.fromkeys(switches, thinks) | level
        return fields

    def redacted_request(self, live: bool = False) -> dict[str, Any]:
        """`request()` without its secrets, to print, store or hash."""
        return dict(without_secrets(self.request(live)))

    def stored_settings(self) -> dict[str, Any]:
        """The settings without their secrets, as JSON values that `Model(**settings)` accepts."""
        return dict(without_secrets(asdict(self)))


class Judge(Model):
    """A model that grades. `Model` describes its settings."""


def _split_effort(name: str) -> tuple[str, str]:
    """`MODEL@EFFORT` as its two parts. Some models have an @ in their own names."""
    model, at, suffix = name.rpartition("@")
    names_an_effort = suffix in (*EFFORTS, "off") or model in PRESETS
    return (model, suffix) if at and names_an_effort else (name, "")


def is_loopback(host: str) -> bool:
    """Whether a host is this machine. Servers print 0.0.0.0 as their address, so that counts."""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified


def _normalised_url(base_url: str) -> str:
    address = base_url.strip().rstrip("/").removesuffix("/chat/completions")
    try:
        parts = urlsplit(address)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    # The URL is printed and stored, so one that may contain a secret is rejected, and not quoted.
    if not usable or not address.isascii() or set(address) & set("@?# \t\r\n"):
        raise InputError(
            "the server's address must look like http://localhost:8000/v1, with no password or "
            f"query in it; a key goes in {OTHER_KEY}"
        )
    return parts.geturl()
