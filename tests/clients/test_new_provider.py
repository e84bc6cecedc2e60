"""A new provider is one file and one line in one table."""

import ast
from pathlib import Path

import pytest
from aiohttp import web

from lexiprobe.clients.registry import PROVIDERS, provider_named
from lexiprobe.service import Sweep, run

ROOT = Path(__file__).parents[2]
ONE_FILE = """
from lexiprobe.clients.provider import EndpointSupport, Provider
from lexiprobe.clients.wire import Json, WireFormat, decode, make_reply
from lexiprobe.common.exchange import Usage


class Ask(WireFormat):
    path = "/ask"

    def body(self, call):
        return {"who": self.form.model, "question": call.messages[-1].content}

    def replies(self, body):
        return [make_reply(decode(body, Json)["answer"], [], "", "stop", usage=Usage(100, 10))]


class Oracle(Provider):
    endpoints = {"chat": EndpointSupport(Ask, ("text",))}
    usual_key_variables = ("ORACLE_KEY",)

    def headers(self, model, key):
        return {"X-Oracle": key}
"""


def test_a_provider_with_an_api_of_its_own_runs_a_sweep(lab, vendors, monkeypatch, request):
    monkeypatch.syspath_prepend(lab.write("oracle_provider.py", ONE_FILE).parent)
    monkeypatch.setitem(PROVIDERS, "oracle", "oracle_provider:Oracle")
    request.addfinalizer(provider_named.cache_clear)
    monkeypatch.setenv("ORACLE_KEY", "open-sesame")
    monkeypatch.chdir(lab.folder)
    vendors.intercept = lambda _: web.json_response({"answer": vendors.received[-1].body["question"][6]})
    price = {"input": 50, "output": 500}
    sweep = Sweep.load(lab.rating_sweep(vendors, pairs=3, provider="oracle", answer=None, concurrency=1, price=price))
    run(sweep, budget=1)
    run(sweep, budget=1)
    assert lab.observations()["rating"].to_list() == [0, 1, 2]
    assert [(sent.path, sent.headers["x-oracle"]) for sent in vendors.received] == [("/v1/ask", "open-sesame")] * 3
    assert lab.manifest()["models"]["m"]["cost_usd"] == pytest.approx(0.03)


@pytest.mark.parametrize("layer", ["cache", "clients", "common", "experiments", "service/dispatch"])
def test_no_code_asks_for_a_provider_by_name(layer):
    def compares_a_providers_name(node):
        names = {part.value for part in ast.walk(node) if isinstance(part, ast.Constant)} & PROVIDERS.keys()
        return names and "provider" in ast.unparse(node.left)

    found = [
        f"{file.relative_to(ROOT)}: {ast.unparse(node)}"
        for file in (ROOT / layer).rglob("*.py")
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.Compare) and compares_a_providers_name(node)
    ]
    assert found == []
