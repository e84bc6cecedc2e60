"""A `[models.NAME]` table."""

import re
from typing import Literal, Self
from urllib.parse import parse_qs, urlsplit

from pydantic import Field, JsonValue, field_validator, model_validator

from ..common.errors import suggest
from ..common.settings import Settings
from .params import checked
from .registry import PROVIDERS


class Price(Settings):
    """US dollars for a million tokens."""

    input: float = Field(ge=0, allow_inf_nan=False)
    output: float = Field(ge=0, allow_inf_nan=False)
    cached_input: float | None = Field(default=None, ge=0, allow_inf_nan=False)


class Model(Settings):
    """A model, and how to reach it."""

    provider: str
    model: str = Field(min_length=1)
    """The name that the provider knows it by."""
    revision: str | None = None
    """Which version of its weights. Replies from different revisions are kept apart."""
    base_url: str | list[str] | None = None
    """As the provider's own SDK takes it, or a list of replicas."""
    api_key_env: str | None = None
    """The environment variable that holds the key. Default: the provider's usual one."""
    endpoint: Literal["chat", "completions", "responses"] = "chat"
    """`completions` suits models with no chat template."""
    answer: Literal["tool", "json", "text", "logprobs"] | None = None
    """How the model gives its answer. The default is fixed for each provider."""
    params: dict[str, JsonValue] = Field(default_factory=dict)
    """Sent with every request. Nothing else is, but a token limit."""
    concurrency: int = Field(default=32, ge=1, le=4096)
    """The most requests in flight."""
    draws_per_request: int | None = Field(default=None, ge=1)
    """Repetitions folded into one request's `n`. Default: all of them on vllm, 1 elsewhere."""
    requests_per_minute: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    tokens_per_minute: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    timeout: float = Field(default=300, gt=0, allow_inf_nan=False)
    """Seconds to wait for one reply."""
    patience: float = Field(default=1800, ge=0, allow_inf_nan=False)
    """Seconds of outage to sit through before giving this model up."""
    price: Price | None = None
    """Default: the provider's list price, where it is known."""
    batch: bool = False
    """Use the provider's half-price batch API."""
    tokenizer: str | None = Field(default=None, min_length=1)
    """A Hugging Face tokenizer that shows whether a scale's points are single tokens, for `logprobs` on a server."""
    device: str | None = Field(default=None, min_length=1)
    """Where `transformers` and `embeddings` run, such as "cpu" or "cuda:1". Default: a GPU if there is one."""
    serve: list[str] | None = None
    """Start `vllm serve` with these flags, and stop it afterwards. `true` starts it with none."""
    start_timeout: float = Field(default=1800, gt=0, allow_inf_nan=False)
    """Seconds to wait for that server to download and load its model."""

    @property
    def urls(self) -> list[str]:
        """The address of each replica. There is none for a model that lexiprobe runs or serves itself."""
        urls = self.base_url or PROVIDERS[self.provider].url or []
        return [urls] if isinstance(urls, str) else urls

    @field_validator("provider")
    @classmethod
    def _known_provider(cls, provider: str) -> str:
        if provider in ("ollama", "llama.cpp", "llama-cpp", "openrouter"):
            raise ValueError(f'reach {provider} with provider = "openai-compatible" and its base_url')
        if provider not in PROVIDERS:
            raise ValueError(f"unknown provider {provider!r}. {suggest(provider, [*PROVIDERS, 'recorded'])}")
        return provider

    @field_validator("base_url")
    @classmethod
    def _web_addresses(cls, base_url: str | list[str] | None) -> str | list[str] | None:
        if base_url == []:
            raise ValueError("the list of replicas is empty")
        for url in [base_url] if isinstance(base_url, str) else base_url or ():
            _check_url(url)
        return base_url

    @field_validator("api_key_env")
    @classmethod
    def _variable_name(cls, name: str | None) -> str | None:
        # What is refused may be the key itself, so the message does not repeat it.
        if name is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]*|[A-Za-z_][A-Za-z0-9_]{0,30}", name):
            raise ValueError('give the name of an environment variable, such as "MY_KEY", and not the key itself')
        return name

    @field_validator("params")
    @classmethod
    def _sendable(cls, params: dict[str, JsonValue]) -> dict[str, JsonValue]:
        return checked(params)

    @field_validator("serve", mode="before")
    @classmethod
    def _flags(cls, serve: object) -> object:
        if isinstance(serve, bool):
            return [] if serve else None
        if isinstance(serve, str):
            raise ValueError('give true, or a list of flags such as ["--max-model-len", "4096"]')
        return [str(flag) if type(flag) in (int, float) else flag for flag in serve] if type(serve) is list else serve

    @model_validator(mode="after")
    def _within_the_providers_means(self) -> Self:
        provider, name = PROVIDERS[self.provider], self.provider
        if self.endpoint not in provider.modes:
            raise ValueError(f"{name} has no {self.endpoint} endpoint. Choose from: {', '.join(provider.modes)}")
        if self.answer and self.answer not in (modes := provider.modes[self.endpoint]):
            cure = "Leave `answer` out" if name == "embeddings" else f"Choose from: {', '.join(modes)}"
            raise ValueError(f'{name} cannot give answer = "{self.answer}" on its {self.endpoint} endpoint. {cure}')
        if self.batch and not provider.batches:
            raise ValueError(f"batch = true works with openai, anthropic and mistral, and not with {name}")
        if provider.needs and (self.base_url or self.api_key_env):
            raise ValueError(f"{name} runs in this process, so it takes no base_url or api_key_env")
        if self.device and not provider.needs:
            raise ValueError(f"`device` is for transformers and embeddings, and not for {name}")
        return self

    @model_validator(mode="after")
    def _params_that_it_takes(self) -> Self:
        provider = PROVIDERS[self.provider]
        if "seed" in self.params and (not provider.seeds or self.endpoint == "responses"):
            raise ValueError(f"{self.provider} takes no seed on its {self.endpoint} endpoint: remove it from params")
        if "top_logprobs" in self.params and self.answer != "logprobs":
            raise ValueError('params.top_logprobs needs answer = "logprobs"')
        for name in self.params:
            if provider.params is not None and name not in provider.params:
                raise ValueError(f"{self.provider} has no parameter {name!r}. {suggest(name, provider.params)}")
            if provider.params is None and name in ("prompt", "dtype"):
                raise ValueError(f"{name!r} cannot be a parameter of {self.provider}: remove it from params")
        return self

    @model_validator(mode="after")
    def _one_server(self) -> Self:
        if self.serve is None:
            return self
        if self.provider != "vllm" or self.base_url:
            raise ValueError('`serve` starts a server, so it needs provider = "vllm" and no base_url')
        for flag in self.serve:
            if (name := flag.partition("=")[0].replace("_", "-")) in _OUR_FLAGS:
                raise ValueError(f"lexiprobe sets {name} itself: remove it from `serve`")
        return self


_OUR_FLAGS = ("--host", "--port", "--uds", "--api-key", "--model", "--served-model-name", "--revision")


def _check_url(url: str) -> None:
    """The messages never repeat the address, which may hold a secret."""
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not parts.fragment
    except ValueError:
        parts, valid = urlsplit(""), False
    if not valid or not url.isprintable() or " " in url:
        raise ValueError("give a web address, such as http://127.0.0.1:8000/v1")
    if "@" in parts.netloc or parse_qs(parts.query, keep_blank_values=True).keys() - {"api-version"}:
        raise ValueError(
            "an address holds no user, password or query but api-version, since it is written into the results. "
            "Keep the key in an environment variable, and name that in `api_key_env`"
        )
    if parts.path.rstrip("/").endswith(("/completions", "/responses", "/messages")):
        raise ValueError("leave the endpoint off the address, as in http://127.0.0.1:8000/v1")
