"""OpenAI's Chat Completions and Completions, as OpenAI, Azure, vLLM, llama.cpp, Ollama and OpenRouter speak them."""

from typing import Any

from msgspec import Struct

from ...common.exchange import Call, Finish, QuestionSettings, Reply, Schema, Usage
from ..base import CallError, Fault
from ..forms import TOP_LOGPROBS, plain_prompt
from ..keys import is_at
from ..settings import Model
from ..wire import Count, Json, Wire, as_json, chat_messages, decode, known, likeliest, renamed, table, visible


class _Function(Struct, gc=False):
    arguments: str | Json | None = None


class ToolCall(Struct, gc=False):
    function: _Function


class Chunk(Struct, gc=False):
    type: str = "text"
    text: str = ""


class _Message(Struct, gc=False):
    content: str | list[Chunk] | None = None
    refusal: str | None = None
    tool_calls: list[ToolCall] | None = None


class Token(Struct, gc=False):
    token: str
    logprob: float | None = None
    top_logprobs: "list[Token] | None" = None


class _Logprobs(Struct, gc=False):
    content: list[Token] | None = None
    top_logprobs: list[dict[str, float | None] | None] | None = None


class _Choice(Struct, gc=False):
    index: int | None = None
    message: _Message | None = None
    text: str | None = None
    finish_reason: str | None = None
    logprobs: _Logprobs | None = None
    error: Any = None


class Details(Struct, gc=False):
    cached_tokens: Count = None
    reasoning_tokens: Count = None


class _Usage(Struct, gc=False):
    prompt_tokens: Count = None
    completion_tokens: Count = None
    prompt_tokens_details: Details | None = None
    completion_tokens_details: Details | None = None


class _Completion(Struct, gc=False):
    choices: list[_Choice]
    model: str | None = None
    usage: _Usage | None = None
    error: Any = None


_FINISHES: dict[str | None, Finish] = {
    None: "stop",
    "stop": "stop",
    "eos": "stop",
    "tool_calls": "stop",
    "length": "length",
    "model_length": "length",
    "repetition": "length",
    "content_filter": "refused",
}


def function(schema: Schema) -> Json:
    return {"name": schema.name, "description": schema.description, "parameters": schema.parameters}


def openai_headers(key: str, model: Model) -> dict[str, str]:
    if model.provider != "openai":
        return Wire.headers(key, model)
    if is_at(model, "azure.com") or any("/openai/deployments/" in url for url in model.urls):
        return {"api-key": key}
    # Azure behind a gateway has this path, and so have servers that are not Azure.
    maybe_azure = any("/openai/v1" in url for url in model.urls)
    return Wire.headers(key, model) | ({"api-key": key} if maybe_azure else {})


class Chat(Wire):
    path = "/chat/completions"
    seed_name = "seed"

    def __init__(self, form: QuestionSettings, model: Model) -> None:
        super().__init__(form, model)
        newer_name = form.provider == "openai" and form.endpoint == "chat"
        limit_name = "max_completion_tokens" if newer_name else "max_tokens"
        params = renamed(form.params, max_tokens=limit_name, seed=self.seed_name)
        self._shared: Json = {"model": form.model, **params, **self._answer_fields()}
        self._echoed = form.reply_start if form.endpoint == "chat" and form.provider != "vllm" else ""
        if is_at(model, "openrouter.ai"):
            # Otherwise its back ends drop, in silence, the parameters that they lack.
            table(self._shared, "provider").setdefault("require_parameters", True)

    @staticmethod
    def headers(key: str, model: Model) -> dict[str, str]:
        return openai_headers(key, model)

    def _answer_fields(self) -> Json:
        form, schema = self.form, self.form.schema
        if form.answer == "logprobs":
            return {"logprobs": True, "top_logprobs": form.params.get("top_logprobs", TOP_LOGPROBS)}
        if schema is None:
            return {}
        if form.answer == "json":
            named = {"name": schema.name, "schema": schema.parameters, "strict": True}
            return {"response_format": {"type": "json_schema", "json_schema": named}}
        # llama.cpp takes a named choice for "auto". With one tool, "required" means the same.
        by_name = {"type": "function", "function": {"name": schema.name}}
        return {
            "tools": [{"type": "function", "function": {**function(schema), "strict": True}}],
            "tool_choice": "required" if form.provider == "openai-compatible" else by_name,
        }

    def _prompt_fields(self, call: Call) -> Json:
        if not self.form.reply_start:
            return {"messages": chat_messages(call)}
        messages = [*chat_messages(call), {"role": "assistant", "content": self.form.reply_start}]
        return {"messages": messages, "continue_final_message": True, "add_generation_prompt": False}

    def body(self, call: Call) -> Json:
        body = self._shared | self._prompt_fields(call)
        if call.draws > 1:
            body["n"] = call.draws
        if call.seed is not None:
            body[self.seed_name] = call.seed
        return body

    def replies(self, body: bytes) -> list[Reply]:
        completion = decode(body, _Completion)
        if completion.error:
            raise ValueError("it holds an error")
        by_index = {
            at if choice.index is None else choice.index: choice for at, choice in enumerate(completion.choices)
        }
        replies: list[Reply] = []
        while (choice := by_index.get(len(replies))) and _finished(choice):
            replies.append(self._reply(choice, None if replies else _usage(completion.usage), completion.model))
        return replies

    def _reply(self, choice: _Choice, usage: Usage | None, served_model: str | None) -> Reply:
        message = choice.message or _Message(choice.text)
        text = message.content or ""
        if not isinstance(text, str):
            text = "".join(chunk.text for chunk in text if chunk.type == "text")
        finish = "refused" if message.refusal else _FINISHES.get(choice.finish_reason, "other")
        return Reply(
            text=visible(text.removeprefix(self._echoed)),
            arguments=as_json(message.tool_calls[0].function.arguments) if message.tool_calls else None,
            finish=finish,
            refusal=(message.refusal or choice.finish_reason) if finish == "refused" else None,
            logprobs=_first_tokens(choice.logprobs, text, finish) if self.form.answer == "logprobs" else None,
            usage=usage,
            served_model=served_model,
        )


class Completions(Chat):
    path = "/completions"

    def __init__(self, form: QuestionSettings, model: Model) -> None:
        super().__init__(form, model)
        if form.answer == "logprobs":
            self._shared["logprobs"] = self._shared.pop("top_logprobs")

    def _prompt_fields(self, call: Call) -> Json:
        return {"prompt": plain_prompt(call.messages, self.form.reply_start)}


def _finished(choice: _Choice) -> bool:
    if choice.error or choice.finish_reason in ("error", "abort"):
        return False
    if choice.finish_reason:
        return choice.message is not None or choice.text is not None or choice.finish_reason == "content_filter"
    message = choice.message or _Message(choice.text)
    return bool(message.content or message.tool_calls or message.refusal)


def _first_tokens(logprobs: _Logprobs | None, text: str, finish: Finish) -> tuple[tuple[str, float], ...] | None:
    if logprobs and logprobs.top_logprobs and logprobs.top_logprobs[0]:
        return likeliest(logprobs.top_logprobs[0].items())
    return first_tokens(logprobs.content if logprobs else None, text, finish)


def first_tokens(tokens: list[Token] | None, text: str, finish: Finish) -> tuple[tuple[str, float], ...] | None:
    if tokens and tokens[0].top_logprobs:
        return likeliest((each.token, each.logprob) for each in tokens[0].top_logprobs)
    if text and finish in ("stop", "length"):
        raise CallError(Fault.FATAL, 'the server answered without logprobs. Set answer = "json" or "text".')
    return None


def _usage(usage: _Usage | None) -> Usage | None:
    if usage is None:
        return None
    read, written = usage.prompt_tokens_details, usage.completion_tokens_details
    cached, reasoning = read.cached_tokens if read else None, written.reasoning_tokens if written else None
    return known(Usage(usage.prompt_tokens, usage.completion_tokens, cached, reasoning))
