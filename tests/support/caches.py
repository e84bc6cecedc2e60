"""Caches made without a server, and read without lexiprobe's help."""

import sqlite3
from contextlib import closing
from hashlib import sha256

from lexiprobe.cache.entries import Entry, encode_reply, form_text, messages_text, question_key
from lexiprobe.cache.store import Store
from lexiprobe.common.exchange import Message, QuestionSettings, Reply

NOON = 1_700_049_600_000  # 2023-11-15 12:00 UTC


def entry(word, *, model="toy", draw=0, reask=0, created=NOON, author="ana", raw=b"{}", **reply):
    form = form_text(QuestionSettings("vllm", "chat", model, None, "text", None, "", {"max_tokens": 8}))
    messages = messages_text([Message("user", f"Rate {word}.")])
    answer = encode_reply(Reply(**{"text": "3"} | reply))
    return Entry(question_key(form, messages), form, messages, "", draw, reask, created, author, answer, raw)


def make_cache(path, entries):
    with Store(path) as store, store.transaction():
        store.add(entries)
    return path


def sql(path, statement, *parameters):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement, parameters).fetchall()


def contents(path):
    columns = "key, stream, draw, digest, reask, created, author, answer"
    return sorted(sql(path, f"SELECT {columns} FROM replies JOIN questions ON questions.id = question"))


def fingerprint(folder):
    return {path.name: sha256(path.read_bytes()).digest() for path in folder.iterdir() if path.is_file()}
