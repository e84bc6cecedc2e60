"""What is asked of a model and what comes back, whichever provider serves it."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, NamedTuple

from msgspec import Struct

AnswerMode = Literal["tool", "json", "text", "logprobs", "embedding"]
Endpoint = Literal["chat", "completions", "responses", "embeddings"]
Finish = Literal["stop", "length", "refused", "recitation", "rejected", "other"]


class Message(NamedTuple):
    role: Literal["system", "user", "assistant"]
    content: str


class Schema(Struct, frozen=True):
    """A function to call, or a JSON answer to give. `parameters` is a portable JSON schema."""

    name: str
    description: str
    parameters: dict[str, Any]


class AnswerFormat(Struct, frozen=True, eq=False):
    """The kind of answer that a series of requests wants. Make one for each series, not for each request."""

    max_tokens: int
    """Room for the answer, unless the model's `params` set a limit."""
    schema: Schema | None = None
    """Used by `tool` and `json` models. Without one they answer in text."""
    on_scale: bool = False
    """Whether the answer is one point of a scale. If not, a `logprobs` model answers in text."""
    reply_start: str = ""
    """Text that the model continues, in `text` and `logprobs` answers."""


class QuestionSettings(Struct, frozen=True, eq=False):
    """All of a question but its messages: one model's way of doing one task."""

    provider: str
    endpoint: Endpoint
    model: str
    revision: str | None
    answer: AnswerMode
    schema: Schema | None
    reply_start: str
    params: dict[str, Any]
    """As the user wrote them, with the token limit as `max_tokens`. Each client gives them its provider's names."""


class Call(Struct, frozen=True):
    """One request to a provider, for one or more consecutive draws of a question."""

    form: QuestionSettings
    messages: Sequence[Message]
    draws: int = 1
    seed: int | None = None
    """The first draw's seed, sent in place of `params.seed`."""


class Usage(Struct, frozen=True, omit_defaults=True, gc=False):
    """Tokens of one call; None where the provider does not say. Input includes cached, output includes reasoning."""

    input: int | None = None
    output: int | None = None
    cached: int | None = None
    reasoning: int | None = None


class Reply(Struct, frozen=True, omit_defaults=True, gc=False):
    """One draw's reply. Its fields are part of the cache's format."""

    text: str = ""
    """The visible answer, without thinking and without the start that was given for the reply."""
    arguments: str | None = None
    """The JSON arguments of the function call, if one was made."""
    finish: Finish = "stop"
    """`rejected` is a lasting error about this one prompt; `recitation`, a provider's block on verbatim recall."""
    refusal: str | None = None
    """Why, where `finish` is `refused`, `recitation` or `rejected`."""
    logprobs: tuple[tuple[str, float], ...] | None = None
    """The likeliest first tokens."""
    vector: bytes | None = None
    """An embedding, as little-endian float32."""
    usage: Usage | None = None
    """The whole call's, on its first draw only."""
    served_model: str | None = None


class Delivery(NamedTuple):
    reply: Reply
    raw: bytes
    """The provider's own body. Where a call holds several draws, the first carries it and the others are empty."""


class Request(Struct):
    """What an experiment asks of one model."""

    model: str
    """The model's label in the sweep."""
    task: AnswerFormat
    messages: Sequence[Message]
    draws: range
    then: Callable[[Sequence[Reply | None]], "Iterable[Request] | None"]
    """Called once, in no set order, with a reply for each draw or None where there is none. May ask for more."""
    stream: str = ""
    usable: Callable[[Reply], bool] | None = None
    """False for a reply that is unparseable or cut off, which `--reask` asks for again."""
