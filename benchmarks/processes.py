"""Starts the stand-in server, and measures whole processes that talk to it."""

import compileall
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import NamedTuple
from unittest.mock import patch
from urllib.request import ProxyHandler, build_opener

import trustme

HERE = Path(__file__).parent
LEXIPROBE = Path(sys.executable).with_name("lexiprobe")


class Cost(NamedTuple):
    """What one process took, from its start to its exit."""

    cpu: float
    wall: float
    megabytes: float
    requests: int
    seconds: float
    """From the first request's arrival to the last one's."""


def measure(command: Sequence[object], url: str) -> Cost:
    """Runs the command to its end. `url` is that of the stand-in, which counts the requests."""
    with TemporaryFile("w+") as log:
        start = time.monotonic()
        process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.monotonic() - start
        if status:
            log.seek(0)
            sys.exit(f"{command} failed:\n{log.read()[-2000:]}")
    seen = json.load(build_opener(ProxyHandler({})).open(url))
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return Cost(usage.ru_utime + usage.ru_stime, wall, megabytes, seen["requests"], seen["last"] - seen["first"])


@contextmanager
def standin(*pem_file: Path) -> Iterator[str]:
    """Gives the URL of a stand-in server, which runs until the block ends."""
    command = [sys.executable, HERE / "standin.py", *pem_file]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            yield f"{'https' if pem_file else 'http'}://127.0.0.1:{server.stdout.readline().strip()}/v1"
        finally:
            server.kill()


@contextmanager
def standin_over_tls() -> Iterator[str]:
    """The same, with a certificate that the processes started from this one trust."""
    authority = trustme.CA()
    with (
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.tempfile() as own,
        authority.cert_pem.tempfile() as trusted,
        patch.dict(os.environ, SSL_CERT_FILE=trusted),
        standin(Path(own)) as url,
    ):
        yield url


@contextmanager
def scratch() -> Iterator[Path]:
    """On a real disk: /tmp is often memory, where a commit costs nothing."""
    with TemporaryDirectory(dir="/var/tmp") as folder:
        yield Path(folder)


def installed(checkout: Path, folder: Path) -> list[str]:
    """Copies a version of lexiprobe to this folder and compiles it, as pip would. Gives the command that runs it."""
    shutil.copytree(checkout, folder / "lexiprobe", ignore=shutil.ignore_patterns(".*", "tests"))
    compileall.compile_dir(folder, quiet=2)
    start = f"import sys; sys.path.insert(0, {str(folder)!r}); from lexiprobe.service.cli import main; main()"
    return [sys.executable, "-c", start]


def megabytes_on_disk(folder: Path, pattern: str) -> float:
    return sum(file.stat().st_size for file in folder.glob(pattern)) / 1e6
