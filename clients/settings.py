"""A `[models.NAME]` table."""

from typing import Literal

from pydantic import Field, JsonValue

from ..common.settings import Settings


class Price(Settings):
    """US dollars for a million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cached_input: float | None = Field(default=None, ge=0)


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
    requests_per_minute: float | None = Field(default=None, gt=0)
    tokens_per_minute: float | None = Field(default=None, gt=0)
    timeout: float = Field(default=300, gt=0)
    """Seconds to wait for one reply."""
    patience: float = Field(default=1800, ge=0)
    """Seconds of outage to sit through before giving this model up."""
    price: Price | None = None
    """Default: the provider's list price, where it is known."""
    batch: bool = False
    """Use the provider's half-price batch API."""
