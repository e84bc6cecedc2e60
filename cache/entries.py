"""An entry is one stored reply, and a key is the hash that names its question.

Every byte that is hashed here is part of the cache's format.
"""

import json
from collections.abc import Sequence
from hashlib import sha256

from msgspec import Struct, msgpack

from ..common.exchange import Message, QuestionSettings, Reply, Schema
from ..common.hashing import canonical

HASH_BYTES = 16

encode_reply = msgpack.Encoder().encode
decode_reply = msgpack.Decoder(Reply).decode
_quote = json.encoder.encode_basestring


class Entry(Struct, frozen=True, gc=False):
    """One reply with its question, complete in itself."""

    key: bytes
    form: str
    messages: str
    stream: str
    draw: int
    reask: int
    """0 for a first reply, and one more than the reply it replaced for a re-ask."""
    created: int
    """Milliseconds since 1970."""
    author: str
    answer: bytes
    """A Reply, as MessagePack."""
    raw: bytes

    def size(self) -> int:
        """Roughly the bytes that it takes before it is compressed."""
        return len(self.form) + len(self.messages) + len(self.answer) + len(self.raw)

    def digest(self) -> bytes:
        """The hash that names this entry in every cache that holds it."""
        head = f"{_quote(self.stream)},{self.draw},{self.reask},{self.created},{_quote(self.author)},{len(self.answer)}"
        return sha256(b"%b%b\n%b%b" % (self.key, head.encode(), self.answer, self.raw)).digest()[:HASH_BYTES]


def form_text(settings: QuestionSettings) -> str:
    """The settings of a question as they are stored, in the `form` of an entry, and hashed into its key."""
    schema = settings.schema
    return canonical(
        {
            "provider": settings.provider,
            "endpoint": settings.endpoint,
            "model": settings.model,
            "revision": settings.revision,
            "answer": settings.answer,
            "schema": schema and [schema.name, schema.description, schema.parameters],
            "reply_start": settings.reply_start,
            "params": settings.params,
        }
    )


def settings_from(text: str) -> QuestionSettings:
    """The reverse of `form_text`. Read replies with it, but ask nothing: its schema's properties have been sorted."""
    fields = json.loads(text)
    return QuestionSettings(**fields | {"schema": fields["schema"] and Schema(*fields["schema"])})


def messages_text(messages: Sequence[Message]) -> str:
    """The same as `canonical(messages)`, several times faster."""
    return "[" + ",".join([f'["{role}",{_quote(content)}]' for role, content in messages]) + "]"


def messages_from(text: str) -> list[Message]:
    """The reverse of `messages_text`."""
    return [Message(*message) for message in json.loads(text)]


def question_key(settings: str, messages: str) -> bytes:
    return sha256(f"{settings}\n{messages}".encode()).digest()[:HASH_BYTES]
