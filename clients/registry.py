"""What each provider can do. A default here is part of every cached question, so none may change."""

from collections.abc import Mapping
from dataclasses import dataclass

from ..common.exchange import AnswerMode, Endpoint

REASONING_ALLOWANCE = 2048
"""Tokens added to a hosted model's limit, since its reasoning counts against the same limit as its answer."""

ENDPOINTS = {"completions": "providers.chat:Completions", "responses": "providers.responses:Responses"}
"""The speakers of the endpoints other than `chat`, which are OpenAI's whoever serves them."""


@dataclass(frozen=True, kw_only=True)
class Provider:
    speaker: str
    """Its wire protocol or local engine, as `folder.file:Class`. It is imported only when it is used."""
    modes: Mapping[Endpoint, tuple[AnswerMode, ...]]
    """The answer modes of each endpoint, the default first."""
    url: str | None = None
    """A hosted API's address."""
    key_variables: tuple[str, ...] = ()
    most_draws: int = 1
    """The highest `n`."""
    default_draws: int = 1
    seeds: bool = True
    continues_replies: bool = False
    batches: str | None = None
    """Its batch API, as `folder.file:Class`."""
    needs: tuple[str, ...] = ()
    """The packages of a provider that runs its models in this process."""
    params: tuple[str, ...] | None = None
    """All the parameters that it takes, where no server is there to refuse the others."""


PROVIDERS: Mapping[str, Provider] = {
    "vllm": Provider(
        speaker="providers.chat:Chat",
        modes={"chat": ("tool", "json", "text", "logprobs"), "completions": ("text", "json", "logprobs")},
        key_variables=("VLLM_API_KEY",),
        most_draws=16_384,
        default_draws=256,
        continues_replies=True,
    ),
    "openai-compatible": Provider(
        speaker="providers.chat:Chat",
        modes={
            "chat": ("json", "tool", "text", "logprobs"),
            "completions": ("text", "logprobs"),
            "responses": ("json", "tool", "text", "logprobs"),
        },
        most_draws=16_384,
        continues_replies=True,
    ),
    "openai": Provider(
        speaker="providers.chat:Chat",
        modes={
            "chat": ("tool", "json", "text", "logprobs"),
            "completions": ("text", "logprobs"),
            "responses": ("tool", "json", "text", "logprobs"),
        },
        url="https://api.openai.com/v1",
        key_variables=("OPENAI_API_KEY",),
        most_draws=128,
        batches="providers.batch_files:OpenAIBatches",
    ),
    # Its recent models refuse a forced call.
    "anthropic": Provider(
        speaker="providers.anthropic:Messages",
        modes={"chat": ("json", "tool", "text")},
        url="https://api.anthropic.com",
        key_variables=("ANTHROPIC_API_KEY",),
        seeds=False,
        batches="providers.batch_anthropic:AnthropicBatches",
    ),
    "mistral": Provider(
        speaker="providers.mistral:MistralChat",
        modes={"chat": ("tool", "json", "text", "logprobs")},
        url="https://api.mistral.ai",
        key_variables=("MISTRAL_API_KEY",),
        most_draws=128,
        continues_replies=True,
        batches="providers.batch_files:MistralBatches",
    ),
    "gemini": Provider(
        speaker="providers.gemini:GenerateContent",
        modes={"chat": ("tool", "json", "text", "logprobs")},
        url="https://generativelanguage.googleapis.com",
        key_variables=("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        most_draws=8,
    ),
    # Its logprobs cover only the token that was drawn, which is too little for an expected rating.
    "cohere": Provider(
        speaker="providers.cohere:CohereChat",
        modes={"chat": ("tool", "json", "text")},
        url="https://api.cohere.com",
        key_variables=("CO_API_KEY", "COHERE_API_KEY"),
    ),
    "transformers": Provider(
        speaker="local.causal_lm:CausalLM",
        modes={"chat": ("text", "logprobs"), "completions": ("text", "logprobs")},
        continues_replies=True,
        needs=("torch", "transformers"),
        params=(
            *("temperature", "top_p", "top_k", "seed", "stop", "max_tokens", "top_logprobs"),
            *("dtype", "chat_template_kwargs"),
        ),
    ),
    "embeddings": Provider(
        speaker="local.embeddings:Embedder",
        modes={"chat": ("embedding",)},
        needs=("torch", "sentence_transformers"),
        params=("prompt",),
    ),
}
