"""Writes a file so that a reader, even after a crash, finds either the old one or all of the new one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a draft to write. If the block ends without an error, the draft is flushed and takes the file's place."""
    draft = path.with_name(f".{path.name}.{token_hex(4)}.partial")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        yield draft
        flush(draft)
        draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()


def write_whole(path: Path, content: bytes) -> None:
    """Replaces the file's content in one step."""
    with replacing(path) as draft:
        draft.write_bytes(content)


def flush(path: Path) -> None:
    """Waits until the file's content is on the disk."""
    with path.open("rb") as file:
        os.fsync(file.fileno())
