import pytest

from support.interpreter import Interpreter


@pytest.fixture
def model(lab, server):
    return Interpreter(lab, server)
