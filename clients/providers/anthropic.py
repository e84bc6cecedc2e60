"""Anthropic's Messages API."""

from msgspec import Struct

from ...common.exchange import Call, Finish, QuestionSettings, Reply, Usage
from ..settings import Model
from ..wire import Count, Json, Wire, as_json, chat_messages, decode, known, renamed, system_text, table, visible


class _Block(Struct, gc=False):
    type: str
    text: str = ""
    input: Json | None = None


class _StopDetails(Struct, gc=False):
    explanation: str | None = None
    category: str | None = None


class _OutputDetails(Struct, gc=False):
    thinking_tokens: Count = None


class _Usage(Struct, gc=False):
    input_tokens: Count = None
    output_tokens: Count = None
    cache_read_input_tokens: Count = None
    cache_creation_input_tokens: Count = None
    output_tokens_details: _OutputDetails | None = None


class _Message(Struct, gc=False):
    content: list[_Block]
    stop_reason: str
    stop_details: _StopDetails | None = None
    model: str | None = None
    usage: _Usage | None = None


_FINISHES: dict[str, Finish] = {
    "end_turn": "stop",
    "stop_sequence": "stop",
    "tool_use": "stop",
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "refused",
}


class Messages(Wire):
    path = "/v1/messages"

    def __init__(self, form: QuestionSettings, model: Model) -> None:
        super().__init__(form, model)
        body: Json = {"model": form.model, **renamed(form.params, stop="stop_sequences")}
        if "reasoning_effort" in body:
            table(body, "output_config")["effort"] = body.pop("reasoning_effort")
        if (schema := form.schema) and form.answer == "tool":
            tool = {"name": schema.name, "description": schema.description, "input_schema": schema.parameters}
            body["tools"] = [{**tool, "strict": True}]
            body["tool_choice"] = {"type": "tool", "name": schema.name}
        elif schema:
            table(body, "output_config")["format"] = {"type": "json_schema", "schema": schema.parameters}
        self._shared = body

    @staticmethod
    def headers(key: str, model: Model) -> dict[str, str]:
        # Only the older version takes sampling parameters.
        version = "2023-06-01" if model.params.keys() & {"temperature", "top_p", "top_k"} else "2026-10-21"
        return Wire.headers(key, model) | {"anthropic-version": version}

    def body(self, call: Call) -> Json:
        body = self._shared | {"messages": [message for message in chat_messages(call) if message["role"] != "system"]}
        if system := system_text(call):
            body["system"] = system
        return body

    def replies(self, body: bytes) -> list[Reply]:
        message = decode(body, _Message)
        finish, details = _FINISHES.get(message.stop_reason, "other"), message.stop_details or _StopDetails()
        # The provider says to discard what a model wrote when its schema was not enforced.
        blocks = [] if message.stop_reason == "schema_enforcement_failed" else message.content
        reply = Reply(
            text=visible("".join(block.text for block in blocks if block.type == "text")),
            arguments=next((as_json(block.input) for block in blocks if block.type == "tool_use"), None),
            finish=finish,
            refusal=(details.explanation or details.category or "refusal") if finish == "refused" else None,
            usage=_usage(message.usage or _Usage()),
            served_model=message.model,
        )
        return [reply]


def _usage(usage: _Usage) -> Usage | None:
    cached, read = usage.cache_read_input_tokens, usage.input_tokens
    if read is not None:
        read += (cached or 0) + (usage.cache_creation_input_tokens or 0)
    thinking = (usage.output_tokens_details or _OutputDetails()).thinking_tokens
    return known(Usage(read, usage.output_tokens, cached, thinking))
