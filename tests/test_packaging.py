"""The wheel holds all that the checkout does, and runs far from it."""

import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
LAYERS = ("analysis", "cache", "clients", "common", "experiments", "gold", "service")


def test_the_wheel_is_whole_and_runs_a_sweep(tmp_path, lab):
    source, site = tmp_path / "source", tmp_path / "site"
    for layer in LAYERS:
        shutil.copytree(ROOT / layer, source / layer, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    wanted = {f"lexiprobe/{path.relative_to(source)}" for path in source.rglob("*") if path.is_file()}
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    build = "from setuptools import build_meta; build_meta.build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=source, capture_output=True, check=True)
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if name.startswith("lexiprobe/")} == wanted
        wheel.extractall(site)

    # Without `site`, Python does not see the editable install.
    command = [sys.executable, "-S", "-c", "from lexiprobe.service.cli import main; main()"]
    paths = os.pathsep.join((str(site), sysconfig.get_path("purelib")))
    for arguments in (["init"], ["run", "sweep.toml"]):
        subprocess.run([*command, *arguments], cwd=lab.folder, env=os.environ | {"PYTHONPATH": paths}, check=True)
    assert lab.metric("coverage")["value"] == 1
