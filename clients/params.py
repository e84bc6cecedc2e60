"""Checks on a model's `params`."""

import math
from collections.abc import Callable, Mapping
from typing import Any

_SYNONYMS = {
    "max_completion_tokens": "max_tokens",
    "max_output_tokens": "max_tokens",
    "maxOutputTokens": "max_tokens",
    "max_new_tokens": "max_tokens",
    "random_seed": "seed",
}

_RESERVED = {
    name: cure
    for names, cure in {
        "n best_of candidateCount candidate_count": "set `repetitions`, and `draws_per_request` to fold them",
        "model": "set `model` beside `params`",
        "messages input instructions system contents systemInstruction system_instruction echo "
        "continue_final_message add_generation_prompt": "put the text in a prompt",
        "stream stream_options background": "replies are read whole",
        "tools tool_choice functions function_call toolConfig tool_config response_format structured_outputs "
        "guided_json guided_choice guided_regex guided_grammar responseMimeType response_mime_type responseSchema "
        "response_schema responseJsonSchema response_json_schema logprobs responseLogprobs response_logprobs": (
            "choose `answer` instead"
        ),
        "generationConfig generation_config extra_body": "write its keys directly in `params`",
        "api_key extra_headers": "keep the key in an environment variable, and name that in `api_key_env`",
    }.items()
    for name in names.split()
}


def _whole(value: Any, lowest: int) -> bool:
    return type(value) is int and lowest <= value < 2**63


def _number(value: Any) -> bool:
    return type(value) in (int, float) and value >= 0


def _texts(value: Any) -> bool:
    return all(isinstance(text, str) and text for text in (value if isinstance(value, list) else [value]))


_TYPES: Mapping[str, tuple[Callable[[Any], bool], str]] = {
    "max_tokens": (lambda value: _whole(value, 1), "a whole number, 1 or more"),
    "top_logprobs": (lambda value: _whole(value, 1), "a whole number, 1 or more"),
    "seed": (lambda value: _whole(value, 0), "a whole number, 0 or more"),
    "top_k": (lambda value: _whole(value, -1), "a whole number"),
    "temperature": (_number, "a number, 0 or more"),
    "top_p": (lambda value: _number(value) and value <= 1, "a number from 0 to 1"),
    "stop": (_texts, "a text or a list of texts"),
    "dtype": (lambda value: value in ("float32", "float16", "bfloat16"), "float32, float16 or bfloat16"),
    "chat_template_kwargs": (lambda value: isinstance(value, dict), "a table"),
}


def checked(params: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters with one name each for the token limit and the seed. Raises ValueError."""
    result: dict[str, Any] = {}
    for written, value in params.items():
        name = _SYNONYMS.get(written, written)
        if name in _RESERVED:
            raise ValueError(f"{written!r} cannot be a parameter: {_RESERVED[name]}")
        if name in result:
            raise ValueError(f"{name!r} is set twice, under different names: keep one")
        if not _finite(value):
            raise ValueError(f"{written!r} holds inf or nan, which JSON cannot carry")
        if name in _TYPES and not _TYPES[name][0](value):
            raise ValueError(f"{written!r} must be {_TYPES[name][1]}, not {value!r}")
        result[name] = value
    return result


def _finite(value: Any) -> bool:
    if isinstance(value, dict):
        return all(map(_finite, value.values()))
    if isinstance(value, list):
        return all(map(_finite, value))
    return not isinstance(value, float) or math.isfinite(value)
