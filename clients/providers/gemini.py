"""Gemini's generateContent API."""

import re
from urllib.parse import quote

from msgspec import Struct, field

from ...common.exchange import Call, Finish, QuestionSettings, Reply, Usage
from ..forms import TOP_LOGPROBS
from ..settings import Model
from ..wire import Count, Json, Wire, as_json, decode, known, renamed, system_text, table, visible
from .chat import Token, first_tokens


class _Shape(Struct, rename="camel", gc=False):
    """Google leaves out any field that holds its default, even an index or a logprob of 0."""


class _FunctionCall(_Shape):
    args: Json = field(default_factory=dict)


class _Part(_Shape):
    text: str = ""
    thought: bool = False
    function_call: _FunctionCall | None = None


class _Content(_Shape):
    parts: list[_Part] = field(default_factory=list)


class _Token(_Shape):
    token: str = ""
    log_probability: float = 0


class _Step(_Shape):
    candidates: list[_Token] = field(default_factory=list)


class _Logprobs(_Shape):
    top_candidates: list[_Step] = field(default_factory=list)


class _Candidate(_Shape):
    index: int = 0
    content: _Content | None = None
    finish_reason: str | None = None
    finish_message: str | None = None
    logprobs_result: _Logprobs | None = None


class _Feedback(_Shape):
    block_reason: str | None = None


class _Usage(_Shape):
    prompt_token_count: Count = None
    candidates_token_count: Count = None
    cached_content_token_count: Count = None
    thoughts_token_count: Count = None


class _Response(_Shape):
    candidates: list[_Candidate] = field(default_factory=list)
    prompt_feedback: _Feedback | None = None
    usage_metadata: _Usage | None = None
    model_version: str | None = None


_FINISHES: dict[str | None, Finish] = {
    "STOP": "stop",
    "MAX_TOKENS": "length",
    "RECITATION": "recitation",
    **dict.fromkeys(("SAFETY", "PROHIBITED_CONTENT", "BLOCKLIST", "SPII", "LANGUAGE"), "refused"),
}
_BESIDE_THE_CONFIG = ("safetySettings", "cachedContent", "serviceTier")


class GenerateContent(Wire):
    def __init__(self, form: QuestionSettings, model: Model) -> None:
        super().__init__(form, model)
        name = form.model if form.model.startswith(("models/", "tunedModels/")) else f"models/{form.model}"
        # Previews and the "latest" aliases are in v1beta alone.
        version = "v1" if model.urls[0].rstrip("/").endswith("/v1") else "v1beta"
        self.path = f"/{version}/{quote(name)}:generateContent"
        params = renamed(form.params, max_tokens="maxOutputTokens", stop="stopSequences", top_logprobs="logprobs")
        self._config = config = {_camel(name): value for name, value in params.items()}
        self._shared = {name: config.pop(name) for name in _BESIDE_THE_CONFIG if name in config}
        if "reasoningEffort" in config:
            table(config, "thinkingConfig")["thinkingLevel"] = str(config.pop("reasoningEffort")).upper()
        if form.answer == "logprobs":
            config |= {"responseLogprobs": True, "logprobs": config.get("logprobs", TOP_LOGPROBS)}
        elif (schema := form.schema) and form.answer == "tool":
            tool = {"name": schema.name, "description": schema.description, "parametersJsonSchema": schema.parameters}
            self._shared["tools"] = [{"functionDeclarations": [tool]}]
            self._shared["toolConfig"] = {
                "functionCallingConfig": {"mode": "ANY", "allowedFunctionNames": [schema.name]}
            }
        elif schema:
            config |= {"responseMimeType": "application/json", "responseJsonSchema": schema.parameters}

    @staticmethod
    def headers(key: str, model: Model) -> dict[str, str]:
        return {"x-goog-api-key": key}

    def body(self, call: Call) -> Json:
        config = dict(self._config)
        if call.draws > 1:
            config["candidateCount"] = call.draws
        if call.seed is not None:
            config["seed"] = call.seed
        contents = [
            {"role": "model" if role == "assistant" else role, "parts": [{"text": text}]}
            for role, text in call.messages
            if role != "system"
        ]
        body = self._shared | {"contents": contents, "generationConfig": config}
        if system := system_text(call):
            body["systemInstruction"] = {"parts": [{"text": system}]}
        return body

    def replies(self, body: bytes) -> list[Reply]:
        response = decode(body, _Response)
        usage, served = _usage(response.usage_metadata or _Usage()), response.model_version
        if blocked := response.prompt_feedback and response.prompt_feedback.block_reason:
            return [Reply(finish="rejected", refusal=blocked, usage=usage, served_model=served)]
        by_index = {candidate.index: candidate for candidate in response.candidates}
        replies: list[Reply] = []
        while (candidate := by_index.get(len(replies))) and candidate.finish_reason:
            replies.append(self._reply(candidate, None if replies else usage, served))
        return replies

    def _reply(self, candidate: _Candidate, usage: Usage | None, served: str | None) -> Reply:
        parts = candidate.content.parts if candidate.content else []
        text = "".join(part.text for part in parts if not part.thought)
        finish = _FINISHES.get(candidate.finish_reason, "other")
        steps = candidate.logprobs_result.top_candidates[:1] if candidate.logprobs_result else []
        tokens = [Token("", 0, [Token(each.token, each.log_probability) for each in step.candidates]) for step in steps]
        return Reply(
            text=visible(text),
            arguments=next((as_json(part.function_call.args) for part in parts if part.function_call), None),
            finish=finish,
            refusal=(candidate.finish_message or candidate.finish_reason)
            if finish in ("refused", "recitation")
            else None,
            logprobs=first_tokens(tokens, text, finish) if self.form.answer == "logprobs" else None,
            usage=usage,
            served_model=served,
        )


def _camel(name: str) -> str:
    return re.sub("_([a-z])", lambda match: match[1].upper(), name)


def _usage(usage: _Usage) -> Usage | None:
    read, thoughts = usage.prompt_token_count, usage.thoughts_token_count
    written = None if read is None else (usage.candidates_token_count or 0) + (thoughts or 0)
    return known(Usage(read, written, usage.cached_content_token_count, thoughts))
