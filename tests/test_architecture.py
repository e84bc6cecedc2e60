"""Data flows one way."""

import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MAY_IMPORT = {
    "common": set(),
    "gold": {"common"},
    "clients": {"common"},
    "cache": {"common"},
    "analysis": {"common"},
    "experiments": {"common", "gold", "analysis"},
    "service": {"common", "gold", "analysis", "experiments", "clients", "cache"},
}


def imports(layer):
    for file in (ROOT / layer).rglob("*.py"):
        package = ".".join(("lexiprobe", *file.parent.relative_to(ROOT).parts))
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), package)
                yield from (f"{module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_a_layer_imports_only_those_below_it(layer):
    used = {name.split(".")[1] for name in imports(layer) if name.startswith("lexiprobe.")}
    assert used - {layer} <= MAY_IMPORT[layer]


def test_analysis_opens_no_socket_and_no_cache():
    libraries = {name.partition(".")[0] for name in imports("analysis")}
    assert "polars" in libraries
    assert not libraries & {"aiohttp", "httpx", "socket", "sqlite3", "urllib"}


def test_help_loads_nothing_heavy():
    script = (
        "import sys; from lexiprobe.service.cli import app; app(['--help'], standalone_mode=False); print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "typer" in loaded
    assert not set(loaded) & {"matplotlib", "numpy", "polars", "scipy", "torch"}
