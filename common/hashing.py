"""Hashes, samples and orders that no library's version can move."""

import json
import sys
from collections.abc import Callable, Iterable
from hashlib import sha256
from heapq import nsmallest
from typing import Any, TypeVar

T = TypeVar("T")

_CODE_LETTERS = "bcdfghjkmnpqrstvwxz"
_encode = json.JSONEncoder(ensure_ascii=False, sort_keys=True, separators=(",", ":"), allow_nan=False).encode


def canonical(value: Any) -> str:
    """JSON with sorted keys and no spaces, in which 1.0 and 1 are the same number."""
    return _encode(_whole_numbers_as_integers(value))


def _whole_numbers_as_integers(value: Any) -> Any:
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(value, dict):
        return {key: _whole_numbers_as_integers(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_whole_numbers_as_integers(item) for item in value]
    return value


def digest(*parts: object) -> bytes:
    return sha256("\x1f".join(map(str, parts)).encode()).digest()


def as_code(hashed: bytes) -> str:
    """A letter for each byte. With no vowel and no digit, a code cannot be taken for a word, a number or a date."""
    return "".join(_CODE_LETTERS[byte % len(_CODE_LETTERS)] for byte in hashed)


def shuffled(items: Iterable[T], *seed: object, name: Callable[[T], object] = str, first: int = sys.maxsize) -> list[T]:
    """The items in an order set by the seed and each item's name. A sample is the `first` so many of that order."""
    start, items = "".join(f"{part}\x1f" for part in seed), list(items)
    keys = [sha256(f"{start}{one!s}".encode()).digest() for one in map(name, items)]
    return [items[place] for place in nsmallest(first, range(len(items)), key=keys.__getitem__)]
