"""Cohere's chat API, version 2."""

from msgspec import Struct

from ...common.exchange import Call, Finish, QuestionSettings, Reply, Usage
from ..settings import Model
from ..wire import Json, Wire, as_json, chat_messages, decode, known, renamed, visible
from .chat import Chunk, ToolCall, function


class _Message(Struct, gc=False):
    content: list[Chunk] | None = None
    tool_calls: list[ToolCall] | None = None


class _Billed(Struct, gc=False):
    input_tokens: float | None = None
    output_tokens: float | None = None


class _Usage(Struct, gc=False):
    billed_units: _Billed | None = None
    cached_tokens: float | None = None


class _Response(Struct, gc=False):
    finish_reason: str
    message: _Message
    usage: _Usage | None = None


_FINISHES: dict[str, Finish] = {
    "COMPLETE": "stop",
    "TOOL_CALL": "stop",
    "STOP_SEQUENCE": "stop",
    "MAX_TOKENS": "length",
}


class CohereChat(Wire):
    path = "/v2/chat"

    def __init__(self, form: QuestionSettings, model: Model) -> None:
        super().__init__(form, model)
        self._shared: Json = {"model": form.model, **renamed(form.params, stop="stop_sequences", top_p="p", top_k="k")}
        if form.schema and form.answer == "tool":
            tools = [{"type": "function", "function": function(form.schema)}]
            self._shared |= {"tools": tools, "strict_tools": True, "tool_choice": "REQUIRED"}
        elif form.schema:
            self._shared["response_format"] = {"type": "json_object", "json_schema": form.schema.parameters}

    def body(self, call: Call) -> Json:
        return self._shared | {"messages": chat_messages(call)} | ({} if call.seed is None else {"seed": call.seed})

    def replies(self, body: bytes) -> list[Reply]:
        response = decode(body, _Response)
        if response.finish_reason in ("ERROR", "TIMEOUT"):
            return []
        message = response.message
        reply = Reply(
            text=visible("".join(chunk.text for chunk in message.content or () if chunk.type == "text")),
            arguments=as_json(message.tool_calls[0].function.arguments) if message.tool_calls else None,
            finish=_FINISHES.get(response.finish_reason, "other"),
            usage=_usage(response.usage or _Usage()),
        )
        return [reply]


def _usage(usage: _Usage) -> Usage | None:
    billed = usage.billed_units or _Billed()
    read, written, cached = map(_count, (billed.input_tokens, billed.output_tokens, usage.cached_tokens))
    # Cached tokens include the provider's own preamble, which is not billed.
    return known(Usage(read, written, min(cached, read) if cached and read is not None else cached))


def _count(tokens: float | None) -> int | None:
    return int(tokens) if tokens is not None and 0 <= tokens <= 2**40 else None
