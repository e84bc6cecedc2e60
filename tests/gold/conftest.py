from pathlib import Path

import pytest

from lexiprobe.gold import Datasets


@pytest.fixture(scope="session")
def sets(shared):
    """The catalog, each set of which is loaded once for all these tests."""
    return Datasets({}, Path())
