"""From a model's settings to its client."""

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

from ..common.errors import InputError
from .base import Client
from .keys import read_key
from .providers import PROVIDERS
from .settings import Model


def takes_turns(model: Model) -> bool:
    """Whether the model needs this machine's GPU or CPU to itself, from `start` to `close`."""
    return bool(PROVIDERS[model.provider].needs) or model.serve is not None


def check_ready(model: Model) -> None:
    """Raises InputError if this machine lacks something that asking the model needs. Uses no network."""
    if needs := PROVIDERS[model.provider].needs:
        if not all(map(find_spec, needs)):
            raise InputError(f"{model.provider} needs the `local` extra: pip install 'lexiprobe[local]'")
    elif model.serve is not None:
        from .vllm_server import find_vllm

        find_vllm()
    else:
        from .network import authorities, proxy_for

        if not model.urls:
            start = ", or serve = true to have lexiprobe start one" if model.provider == "vllm" else ""
            raise InputError(f"{model.provider} needs the server's base_url, such as http://127.0.0.1:8000/v1{start}")
        read_key(model)
        for url in model.urls:
            authorities(url, proxy_for(url))


def connect(model: Model) -> Client:
    if PROVIDERS[model.provider].needs:
        from .local import Local

        return Local(model, lambda: provider_module(model).Engine(model))
    if model.serve is not None:
        from .vllm_server import VllmServer

        return VllmServer(model)
    from .remote import Remote

    return Remote(model, provider_module(model).wire_type(model), read_key(model))


def provider_module(model: Model) -> ModuleType:
    return import_module(f".{PROVIDERS[model.provider].module}", __package__)
