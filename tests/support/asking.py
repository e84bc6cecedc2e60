"""One call to a model, through the interface that the dispatcher uses."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from lexiprobe.clients import CallError, Model, connect, form_for
from lexiprobe.common.exchange import AnswerFormat, Call, Message, Schema

KEY = "sk-test/0123456789abcdefghij"
SCHEMA = {
    "type": "object",
    "properties": {"rating": {"type": "integer", "enum": [0, 1, 2, 3, 4, 5, 6]}},
    "required": ["rating"],
    "additionalProperties": False,
}
TASK = AnswerFormat(max_tokens=48, schema=Schema("rate", "Record the similarity rating.", SCHEMA), on_scale=True)
QUESTION = [Message("user", "Rate cup and mug.")]


def model_at(vendors, provider, **settings):
    url = f"{vendors.origin}/v1" if provider in ("openai", "vllm", "openai-compatible") else vendors.origin
    return Model(**{"provider": provider, "model": "toy", "base_url": url, "api_key_env": "TEST_KEY"} | settings)


@asynccontextmanager
async def connected(model):
    client = connect(model)
    try:
        await client.start()
        yield client
    finally:
        await client.close()


def deliveries(model, messages=QUESTION, task=TASK, **call):
    async def ask():
        async with connected(model) as client:
            return await client.ask(Call(form_for(model, task), messages, **call))

    return asyncio.run(ask())


def reply(model, *arguments, **options):
    [delivery] = deliveries(model, *arguments, **options)
    return delivery.reply


def error(model, *arguments, **options):
    with pytest.raises(CallError) as caught:
        deliveries(model, *arguments, **options)
    return caught.value
