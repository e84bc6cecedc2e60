"""One short request to a model, to see whether its settings work."""

import asyncio
import math
from collections.abc import Mapping
from contextlib import nullcontext
from time import monotonic
from typing import NamedTuple

from ..common.exchange import AnswerFormat, AnswerMode, Call, Message, Reply, Schema, Usage
from .base import CallError, Client
from .connecting import connect, takes_turns
from .forms import answer_mode, form_for
from .registry import PROVIDERS
from .settings import Model
from .wire import Json, decode

_MESSAGES = [Message("user", 'How similar in meaning are "cup" and "mug", from 0 to 6? Give one number.')]
_RATING = {"rating": {"type": "integer", "enum": list(range(7))}}
_SCHEMA = {"type": "object", "properties": _RATING, "required": ["rating"], "additionalProperties": False}
_TASK = AnswerFormat(max_tokens=128, schema=Schema("rate", "Record the rating.", _SCHEMA), on_scale=True)


class Trial(NamedTuple):
    label: str
    mode: AnswerMode
    problem: str | None
    seconds: float = 0
    shown: str = ""
    served_model: str = ""
    usage: Usage = Usage()


async def try_models(models: Mapping[str, Model], *, all_modes: bool) -> list[Trial]:
    turn = asyncio.Lock()

    async def try_model(label: str, model: Model) -> list[Trial]:
        modes = PROVIDERS[model.provider].modes[model.endpoint] if all_modes else (answer_mode(model),)
        async with turn if takes_turns(model) else nullcontext():
            client = connect(model)
            try:
                await client.start()
                return [await _try_mode(client, label, model, mode) for mode in modes]
            except CallError as error:
                return [Trial(label, answer_mode(model), str(error))]
            finally:
                await client.close()

    return [trial for trials in await asyncio.gather(*map(try_model, models, models.values())) for trial in trials]


async def _try_mode(client: Client, label: str, model: Model, mode: AnswerMode) -> Trial:
    form, began = form_for(model.model_copy(update={"answer": mode}), _TASK), monotonic()
    try:
        reply = (await client.ask(Call(form, _MESSAGES)))[0].reply
    except CallError as error:
        return Trial(label, mode, f"{error.fault.value}: {error}", monotonic() - began)
    seconds, usage = monotonic() - began, reply.usage or Usage()
    return Trial(label, mode, _problem(mode, reply), seconds, _shown(reply), reply.served_model or "", usage)


def _problem(mode: AnswerMode, reply: Reply) -> str | None:
    answer = reply.arguments if mode == "tool" else reply.text
    if reply.refusal:
        return f"it refused: {reply.refusal}"
    if mode in ("tool", "json") and _is_rating(answer):
        return None
    if reply.vector or reply.logprobs or (mode == "text" and reply.text.strip()):
        return None
    if reply.finish == "length" and not reply.text.strip():
        return "it reached the token limit before it answered. Raise params.max_tokens, or have it reason less."
    if mode == "tool":
        return 'it made no valid function call. Set answer = "json".'
    return 'its answer does not follow the schema. Set answer = "text".' if mode == "json" else "its reply is empty."


def _is_rating(answer: str | None) -> bool:
    try:
        return decode((answer or "").encode(), Json).get("rating") in _RATING["rating"]["enum"]
    except ValueError:
        return False


def _shown(reply: Reply) -> str:
    if reply.vector:
        return f"{len(reply.vector) // 4} dimensions"
    if reply.logprobs:
        return ", ".join(f"{token!r} {math.exp(min(logprob, 0)):.0%}" for token, logprob in reply.logprobs[:3])
    text = " ".join((reply.arguments or reply.text).split())
    return text if len(text) <= 40 else f"{text[:39]}…"
