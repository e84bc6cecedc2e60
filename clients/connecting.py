"""From a model's settings to its client."""

from importlib.util import find_spec
from pkgutil import resolve_name
from typing import Any

from ..common.errors import InputError
from .base import Batches, Client
from .keys import read_key
from .registry import ENDPOINTS, PROVIDERS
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
        from .local.vllm_server import find_vllm

        find_vllm()
    else:
        from .http.network import authorities, proxy_for

        if not model.urls:
            start = ", or serve = true to have lexiprobe start one" if model.provider == "vllm" else ""
            raise InputError(f"{model.provider} needs the server's base_url, such as http://127.0.0.1:8000/v1{start}")
        read_key(model)
        for url in model.urls:
            authorities(url, proxy_for(url))


def connect(model: Model) -> Client:
    provider = PROVIDERS[model.provider]
    if provider.needs:
        from .local.in_process import InProcessClient

        return InProcessClient(model, lambda: _load(provider.speaker)(model))
    if model.serve is not None:
        from .local.vllm_server import VllmServer

        return VllmServer(model, _wire_type(model))
    from .http.client import HttpClient

    return HttpClient(model, _wire_type(model), read_key(model))


def connect_batches(model: Model) -> Batches:
    name = PROVIDERS[model.provider].batches
    if name is None:
        raise InputError(f"{model.provider} has no batch API")
    return _load(name)(model, _wire_type(model), read_key(model))


def _wire_type(model: Model) -> Any:
    return _load(ENDPOINTS.get(model.endpoint, PROVIDERS[model.provider].speaker))


def _load(name: str) -> Any:
    return resolve_name(f"{__package__}.{name}")
