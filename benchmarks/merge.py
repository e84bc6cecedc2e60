"""Merging a large cache: time, memory, and how long a run on the same cache would wait.

    python benchmarks/merge.py [REPLIES]

The peer is SQLite itself, copying the same rows in one transaction and checking none of them.
"""

import json
import os
import sqlite3
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from peers import conversations, word

from lexiprobe.cache.entries import Entry, encode_reply, form_text, messages_text, question_key
from lexiprobe.cache.store import Store
from lexiprobe.common.exchange import Message, QuestionSettings, Reply, Usage

LEXIPROBE = Path(sys.executable).with_name("lexiprobe")
PEER = """import sqlite3, sys
sqlite3.connect(sys.argv[2]).executescript(f'''
    PRAGMA synchronous = FULL; PRAGMA cache_size = -65536; ATTACH '{sys.argv[1]}' AS theirs; BEGIN;
    INSERT OR IGNORE INTO series SELECT * FROM theirs.series;
    INSERT OR IGNORE INTO questions SELECT * FROM theirs.questions;
    INSERT OR IGNORE INTO replies SELECT * FROM theirs.replies;
    COMMIT''')"""


def entries(count: int) -> Iterator[Entry]:
    """Each reply has a question of its own, which is the slowest case."""
    form = form_text(QuestionSettings("openai", "chat", "gpt-4o-mini", None, "text", None, "", {"max_tokens": 256}))
    for number, [message] in enumerate(conversations(count)):
        messages, rating = messages_text([Message("user", message["content"])]), str(number % 7)
        body = {
            "id": f"chatcmpl-{word(number)}{word(number * 31)}{word(number * 977)}",
            "object": "chat.completion",
            "created": 1_750_000_000 + number // 100,
            "model": "gpt-4o-mini-2024-07-18",
            "choices": [{"index": 0, "message": {"role": "assistant", "content": rating}, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": 96, "completion_tokens": 1, "total_tokens": 97},
        }
        answer = encode_reply(Reply(rating, usage=Usage(96, 1), served_model=body["model"]))
        place = (question_key(form, messages), form, messages, "", 0, 0)
        yield Entry(*place, 1_750_000_000_000 + number * 10, "ana", answer, json.dumps(body).encode())


def make(path: Path, count: int) -> Path:
    with Store(path) as store, store.transaction():
        store.connection.execute("PRAGMA cache_size = -16384")
        remaining = entries(count)
        while store.add(islice(remaining, 256)):
            pass
    return path


def is_locked(connection: sqlite3.Connection) -> bool:
    try:
        connection.executescript("BEGIN IMMEDIATE; ROLLBACK")
    except sqlite3.OperationalError:
        return True
    return False


def measure(name: str, cache: Path, *command: str | Path) -> float:
    locked, start = 0.0, time.monotonic()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    with closing(sqlite3.connect(cache, timeout=0)) as watcher:
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            before = time.monotonic()
            time.sleep(0.05)
            locked += is_locked(watcher) * (time.monotonic() - before)
    _, status, used = ended
    assert status == 0, name
    seconds, cpu = time.monotonic() - start, used.ru_utime + used.ru_stime
    print(
        f"{name:38} {seconds:6.1f} s {cpu:6.1f} s CPU {locked:6.1f} s locked {used.ru_maxrss / 1024:5.0f} MiB",
        flush=True,
    )
    return cpu


def main(folder: Path, replies: int) -> None:
    for count in (replies // 4, replies):
        theirs = make(folder / f"theirs-{count}.sqlite", count)
        mine, peers = make(folder / f"mine-{count}.sqlite", 0), make(folder / f"peer-{count}.sqlite", 0)
        merge = (LEXIPROBE, "cache", "merge", theirs, "--cache", mine)
        ours = measure(f"merge {count:,} replies", mine, *merge)
        with closing(sqlite3.connect(mine)) as merged:
            assert merged.execute("SELECT count(*) FROM replies").fetchone() == (count,)
        peer = measure("  SQLite's unchecked copy", peers, sys.executable, "-c", PEER, theirs, peers)
        print(f"  CPU, as a multiple of that: {ours / peer:.1f}")
    measure("merge them again", mine, *merge)
    for name in ("export.sqlite", "export.parquet"):
        measure(name, mine, LEXIPROBE, "cache", "export", folder / name, "--cache", mine)
        print(f"  bytes a reply: {(folder / name).stat().st_size / replies:.0f}")


if __name__ == "__main__":
    with TemporaryDirectory(dir="/var/tmp") as scratch:
        main(Path(scratch), int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
