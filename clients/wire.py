"""What every wire protocol provides: a call as a JSON body, and a body as replies."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, TypeVar

import msgspec

from ..common.exchange import Call, Delivery, QuestionSettings, Reply, Usage
from .settings import Model

T = TypeVar("T")
Json = dict[str, Any]
Count = Annotated[int, msgspec.Meta(ge=0, le=2**40)] | None


class Wire(ABC):
    """One form in one protocol. What all its calls share is worked out once, in `__init__`."""

    path: str
    """What follows the base URL."""

    def __init__(self, form: QuestionSettings, model: Model) -> None:
        self.form = form

    @staticmethod
    def headers(key: str, model: Model) -> dict[str, str]:
        return {"Authorization": f"Bearer {key}"} if key else {}

    @abstractmethod
    def body(self, call: Call) -> Json: ...

    @abstractmethod
    def replies(self, body: bytes) -> list[Reply]:
        """The replies in a successful response, in order of draw. Raises ValueError if it holds none."""

    def deliveries(self, body: bytes, draws: int) -> list[Delivery]:
        replies = self.replies(body)
        if not replies:
            raise ValueError("it holds no reply")
        return [Delivery(replies[0], body), *(Delivery(reply, b"") for reply in replies[1:draws])]


def decode(body: bytes, shape: type[T]) -> T:
    """JSON as a struct. Raises ValueError."""
    try:
        try:
            return msgspec.json.decode(body, type=shape)
        except (msgspec.DecodeError, UnicodeError):
            return msgspec.convert(_mended(body), shape)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(str(error)) from error


def _mended(body: bytes) -> Any:
    """A token limit can cut a character in half, and servers written in Python send -Infinity. Both were paid for."""
    text = json.dumps(json.loads(body.decode(errors="replace")), ensure_ascii=False)
    return json.loads(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))


def renamed(params: Mapping[str, Any], **names: str) -> Json:
    """The parameters under a provider's own names. Wherever `stop` has another name, it must be a list."""
    result = {names.get(name, name): value for name, value in params.items()}
    if "stop" in names and isinstance(params.get("stop"), str):
        result[names["stop"]] = [params["stop"]]
    return result


def table(body: Json, name: str) -> Json:
    """A table in the body that is safe to add to, holding whatever the user put there."""
    body[name] = dict(body[name]) if isinstance(body.get(name), dict) else {}
    return body[name]


def chat_messages(call: Call) -> list[Json]:
    return [{"role": role, "content": content} for role, content in call.messages]


def system_text(call: Call) -> str:
    return "\n\n".join(content for role, content in call.messages if role == "system")


def visible(text: str) -> str:
    """The text without its thinking. A chat template may have opened the block, and a token limit may leave it open."""
    if "think>" not in text:
        return text
    return text.rpartition("</think>")[2].partition("<think>")[0].lstrip()


def as_json(arguments: str | Json | None) -> str | None:
    return msgspec.json.encode(arguments).decode() if isinstance(arguments, dict) else arguments


def likeliest(tokens: Iterable[tuple[str, float | None]]) -> tuple[tuple[str, float], ...]:
    """Without the impossible tokens, which servers mark with null or -Infinity."""
    return tuple((token, logprob) for token, logprob in tokens if logprob is not None and -1e30 < logprob < 1e30)


def known(usage: Usage) -> Usage | None:
    return None if usage.input is None and usage.output is None else usage
