"""Reads JSON as models write it: in a Markdown fence, with NaN for a value, or with a key given twice."""

import json
from typing import Any

import msgspec

from .vocabulary import names_the_rating

_DEEPEST_RATING = 4
"""How many objects and lists a rating may lie within, as when a function call is written out as text."""


def decoded(text: str) -> Any:
    """The JSON value that the text is, or None. NaN, and a key that is given two different values, become null."""
    text = text.strip()
    if text.startswith("```"):
        text = text.strip("`").removeprefix("json").strip()
    try:
        value = _DECODER.decode(text)
        msgspec.json.encode(value)  # This raises at half a surrogate pair, which no results file could hold.
    except (ValueError, RecursionError):
        return None
    return value


def rating_field(value: Any) -> Any:
    """What decoded JSON gives as the rating. None where no field names one, or two such fields disagree."""
    if isinstance(value, dict) and "rating" in value:
        return value["rating"]
    found = _fields_that_name_the_rating(value, _DEEPEST_RATING)
    return found[0] if found and all(each == found[0] for each in found) else None


def _fields_that_name_the_rating(value: Any, depth: int) -> list[Any]:
    if isinstance(value, dict):
        if found := [
            inner for key, inner in value.items() if names_the_rating(key) and not isinstance(inner, dict | list)
        ]:
            return found
        value = list(value.values())
    if not isinstance(value, list) or not depth:
        return []
    return [field for inner in value for field in _fields_that_name_the_rating(inner, depth - 1)]


def _object(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for key, value in fields:
        merged[key] = value if merged.get(key, value) == value else None
    return merged


_DECODER = json.JSONDecoder(object_pairs_hook=_object, parse_constant=lambda _: None)
