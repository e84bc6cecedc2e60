"""Keys and entries. Every byte that is hashed here is part of the cache's format."""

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

    def digest(self) -> bytes:
        """Names this entry in every cache that holds it."""
        head = f"{_quote(self.stream)},{self.draw},{self.reask},{self.created},{_quote(self.author)},{len(self.answer)}"
        return sha256(b"%b%b\n%b%b" % (self.key, head.encode(), self.answer, self.raw)).digest()[:HASH_BYTES]


def form_text(form: QuestionSettings) -> str:
    schema = form.schema
    return canonical(
        {
            "provider": form.provider,
            "endpoint": form.endpoint,
            "model": form.model,
            "revision": form.revision,
            "answer": form.answer,
            "schema": schema and [schema.name, schema.description, schema.parameters],
            "reply_start": form.reply_start,
            "params": form.params,
        }
    )


def form_of(text: str) -> QuestionSettings:
    """Good for reading replies. It is not for asking with, as its schema's properties have been sorted."""
    fields = json.loads(text)
    return QuestionSettings(**fields | {"schema": fields["schema"] and Schema(*fields["schema"])})


def messages_text(messages: Sequence[Message]) -> str:
    """The same as `canonical(messages)`, several times faster."""
    return "[" + ",".join([f'["{role}",{_quote(content)}]' for role, content in messages]) + "]"


def question_key(form: str, messages: str) -> bytes:
    return sha256(f"{form}\n{messages}".encode()).digest()[:HASH_BYTES]
