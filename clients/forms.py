"""How one model does one task. A form is part of every cache key: what these functions give may never change."""

from collections.abc import Sequence

from ..common.errors import InputError
from ..common.exchange import AnswerFormat, AnswerMode, Message, QuestionSettings
from .registry import PROVIDERS, REASONING_ALLOWANCE
from .settings import Model

TOP_LOGPROBS = 20
"""How many of the likeliest first tokens are asked for, unless `params.top_logprobs` says otherwise."""


def answer_mode(model: Model) -> AnswerMode:
    return model.answer or PROVIDERS[model.provider].modes[model.endpoint][0]


def draws_per_request(model: Model) -> int:
    """The most consecutive draws that one call may ask for."""
    provider = PROVIDERS[model.provider]
    if model.params.get("temperature") == 0 or model.endpoint == "responses":
        return 1
    return min(model.draws_per_request or provider.default_draws, provider.most_draws)


def form_for(model: Model, task: AnswerFormat) -> QuestionSettings:
    answer = answer_mode(model)
    if answer == "embedding":
        return QuestionSettings(
            model.provider, "embeddings", model.model, model.revision, answer, None, "", dict(model.params)
        )
    if not (task.on_scale if answer == "logprobs" else task.schema):
        answer = "text"
    structured = answer in ("tool", "json")
    reply_start = "" if structured else task.reply_start
    if reply_start and not _continues_replies(model):
        raise InputError(
            f"{model.provider} cannot continue a reply that the prompt starts ({reply_start!r}). "
            'Give this model a prompt with no reply start, or answer = "json".'
        )
    params = {"max_tokens": _token_limit(model, task, answer), **model.params}
    if answer != "logprobs":
        params.pop("top_logprobs", None)
    schema = task.schema if structured else None
    return QuestionSettings(
        model.provider, model.endpoint, model.model, model.revision, answer, schema, reply_start, params
    )


def _continues_replies(model: Model) -> bool:
    return model.endpoint == "completions" or (model.endpoint == "chat" and PROVIDERS[model.provider].continues_replies)


def _token_limit(model: Model, task: AnswerFormat, answer: AnswerMode) -> int:
    if answer == "logprobs":
        return 1
    may_reason = PROVIDERS[model.provider].url and model.endpoint != "completions"
    return task.max_tokens + (REASONING_ALLOWANCE if may_reason else 0)


def plain_prompt(messages: Sequence[Message], reply_start: str) -> str:
    """A conversation as one text. Each answer starts on a new line, and anything else after an empty one."""
    turns = [*messages, Message("assistant", reply_start)] if reply_start else messages
    return turns[0].content + "".join(("\n" if role == "assistant" else "\n\n") + text for role, text in turns[1:])
