import pytest

from support.vendors import Vendors


@pytest.fixture
def vendors(monkeypatch):
    monkeypatch.setenv("TEST_KEY", "sk-test-0123456789")
    vendors = Vendors()
    yield vendors
    vendors.close()
