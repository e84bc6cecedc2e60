import os

import pytest

from support.asking import KEY
from support.vendors import Vendors


@pytest.fixture(autouse=True)
def own_environment(monkeypatch):
    for name in list(os.environ):
        if name.upper().endswith(("_API_KEY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("TEST_KEY", KEY)


@pytest.fixture
def make_vendors():
    servers = []

    def make(**options):
        servers.append(Vendors(**options))
        return servers[-1]

    yield make
    for server in servers:
        server.close()


@pytest.fixture
def vendors(make_vendors):
    return make_vendors()
