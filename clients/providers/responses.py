"""OpenAI's Responses API."""

from msgspec import Struct

from ...common.exchange import Call, Finish, QuestionSettings, Reply, Usage
from ..forms import TOP_LOGPROBS
from ..settings import Model
from ..wire import Count, Json, Wire, chat_messages, decode, known, renamed, table, visible
from .chat import Details, Token, first_tokens, function, openai_headers

_LOWEST_LIMIT = 16


class _Part(Struct, gc=False):
    type: str
    text: str = ""
    refusal: str = ""
    logprobs: list[Token] | None = None


class _Item(Struct, gc=False):
    type: str
    content: list[_Part] | None = None
    arguments: str | None = None


class _Incomplete(Struct, gc=False):
    reason: str | None = None


class _Usage(Struct, gc=False):
    input_tokens: Count = None
    output_tokens: Count = None
    input_tokens_details: Details | None = None
    output_tokens_details: Details | None = None


class _Response(Struct, gc=False):
    output: list[_Item]
    status: str | None = None
    incomplete_details: _Incomplete | None = None
    error: Json | None = None
    model: str | None = None
    usage: _Usage | None = None


_UNFINISHED: dict[str | None, Finish] = {"max_output_tokens": "length", "content_filter": "refused"}


class Responses(Wire):
    path = "/responses"

    def __init__(self, form: QuestionSettings, model: Model) -> None:
        super().__init__(form, model)
        body: Json = {"model": form.model, "store": False}
        self._shared = body
        body |= renamed(form.params, max_tokens="max_output_tokens")
        body["max_output_tokens"] = max(form.params["max_tokens"], _LOWEST_LIMIT)
        if "reasoning_effort" in body:
            table(body, "reasoning")["effort"] = body.pop("reasoning_effort")
        if form.answer == "logprobs":
            body.setdefault("top_logprobs", TOP_LOGPROBS)
            body["include"] = ["message.output_text.logprobs"]
        elif form.schema and form.answer == "tool":
            body["tools"] = [{"type": "function", **function(form.schema), "strict": True}]
            body["tool_choice"] = {"type": "function", "name": form.schema.name}
        elif form.schema:
            named = {"name": form.schema.name, "schema": form.schema.parameters, "strict": True}
            table(body, "text")["format"] = {"type": "json_schema", **named}

    @staticmethod
    def headers(key: str, model: Model) -> dict[str, str]:
        return openai_headers(key, model)

    def body(self, call: Call) -> Json:
        return self._shared | {"input": chat_messages(call)}

    def replies(self, body: bytes) -> list[Reply]:
        response = decode(body, _Response)
        if response.error or response.status not in ("completed", "incomplete"):
            return []
        parts = [part for item in response.output if item.type == "message" for part in item.content or ()]
        texts = [part for part in parts if part.type == "output_text"]
        text, refusal = "".join(part.text for part in texts), "".join(part.refusal for part in parts)
        reason = response.incomplete_details.reason if response.incomplete_details else None
        finish = (
            "refused" if refusal else "stop" if response.status == "completed" else _UNFINISHED.get(reason, "other")
        )
        reply = Reply(
            text=visible(text),
            arguments=next((item.arguments for item in response.output if item.type == "function_call"), None),
            finish=finish,
            refusal=(refusal or reason) if finish == "refused" else None,
            logprobs=first_tokens(texts[0].logprobs, text, finish)
            if texts and self.form.answer == "logprobs"
            else None,
            usage=_usage(response.usage or _Usage()),
            served_model=response.model,
        )
        return [reply]


def _usage(usage: _Usage) -> Usage | None:
    read, written = usage.input_tokens_details or Details(), usage.output_tokens_details or Details()
    return known(Usage(usage.input_tokens, usage.output_tokens, read.cached_tokens, written.reasoning_tokens))
