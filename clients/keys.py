"""API keys: where they are found, and how they are kept out of everything that is stored or shown."""

import os
from urllib.parse import urlsplit

from ..common.errors import InputError
from .registry import PROVIDERS
from .settings import Model


def is_at(model: Model, domain: str) -> bool:
    """Whether every replica of the model is a host of that domain."""
    return bool(model.urls) and all(f".{urlsplit(url).hostname}".endswith(f".{domain}") for url in model.urls)


def key_variables(model: Model) -> tuple[str, ...]:
    if model.api_key_env:
        return (model.api_key_env,)
    if model.provider == "openai" and is_at(model, "azure.com"):
        return ("AZURE_OPENAI_API_KEY",)
    if is_at(model, "openrouter.ai"):
        return ("OPENROUTER_API_KEY",)
    return PROVIDERS[model.provider].key_variables


def read_key(model: Model) -> str:
    """The model's key, or "" where it needs none."""
    variables = key_variables(model)
    for variable in variables:
        if key := os.environ.get(variable, "").strip():
            if not (key.isascii() and key.isprintable()) or " " in key or key[0] in "\"'":
                raise InputError(f"{variable} holds spaces, quotes or other characters that no key has. Set it again.")
            return key
    if variables and (model.api_key_env or model.provider != "vllm"):
        raise InputError(
            f"the environment variable {variables[0]} is not set. "
            "Set it to the API key, or name another variable in `api_key_env`."
        )
    return ""


class Scrubber:
    """Takes a key out of what a server sends back."""

    def __init__(self, key: str) -> None:
        self._key = key
        # Local servers are given placeholders such as "EMPTY" or "1234", which an honest answer may hold.
        secret = len(key) >= 16 or (len(key) >= 8 and not key.isalpha() and not key.isdigit())
        self._spellings = {key.encode(), key.replace("/", "\\/").encode()} if secret else set[bytes]()

    def body(self, body: bytes) -> bytes:
        for spelling in self._spellings:
            body = body.replace(spelling, b"[key]")
        return body

    def message(self, message: str) -> str:
        return message.replace(self._key, "[key]") if len(self._key) >= 4 else message
