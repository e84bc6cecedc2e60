"""A vLLM server that lives as long as its client."""

import asyncio
import os
import secrets
import shutil
import socket
import sys
import sysconfig
import tempfile
from collections.abc import Sequence
from pathlib import Path

from ...common.errors import InputError
from ...common.exchange import Call, Delivery
from ..base import CallError, Fault
from ..http.client import HttpClient
from ..http.host import Host
from ..keys import Scrubber
from ..settings import Model
from ..wire import Wire

_LOG_LINES = 30


def find_vllm() -> str:
    if command := shutil.which("vllm") or shutil.which("vllm", path=sysconfig.get_path("scripts")):
        return command
    raise InputError("`serve` needs the vllm command on PATH, or the `vllm` extra: pip install 'lexiprobe[vllm]'")


class VllmServer:
    def __init__(self, model: Model, wire_type: type[Wire]) -> None:
        self._model = model
        self._port = _free_port()
        self._address = f"http://127.0.0.1:{self._port}"
        # Others on a shared machine cannot use the server, and one of theirs on this port cannot answer for it.
        self._key = secrets.token_hex(16)
        self._remote = HttpClient(model, wire_type, self._key, own_server=f"{self._address}/v1")
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._warden: asyncio.subprocess.Process | None = None

    async def start(self) -> None:
        model = self._model
        command = [find_vllm(), "serve", model.model, "--host", "127.0.0.1", "--port", str(self._port)]
        command += ["--revision", model.revision] if model.revision else []
        self._warden = await asyncio.create_subprocess_exec(
            *(sys.executable, "-I", Path(__file__).with_name("warden.py"), *command, *(model.serve or ())),
            stdin=asyncio.subprocess.PIPE,
            stdout=self._log,
            stderr=self._log,
            env=os.environ | {"VLLM_API_KEY": self._key},
            # Ctrl-C must not reach the server before the replies in flight have landed.
            start_new_session=True,
        )
        try:
            async with asyncio.timeout(model.start_timeout):
                await self._wait_until_healthy()
        except TimeoutError:
            raise self._failure(f"was not ready in {model.start_timeout:g} seconds (`start_timeout`)") from None

    async def _wait_until_healthy(self) -> None:
        host = Host(self._address, {}, Scrubber(self._key), direct=True)
        try:
            while not await _healthy(host):
                if self._exited():
                    raise self._failure("failed to start")
                await asyncio.sleep(0.2)
        finally:
            await host.close()

    async def ask(self, call: Call) -> Sequence[Delivery]:
        try:
            return await self._remote.ask(call)
        except CallError:
            if self._exited():
                raise self._failure("stopped") from None
            raise

    def _exited(self) -> bool:
        return self._warden is not None and self._warden.returncode is not None

    def _failure(self, what: str) -> CallError:
        log = self._log.fileno()
        end = os.pread(log, 16_000, max(0, os.fstat(log).st_size - 16_000)).decode(errors="replace")
        lines = "\n".join(Scrubber(self._key).message(end).splitlines()[-_LOG_LINES:])
        return CallError(Fault.FATAL, f"vllm serve {what}. Check the flags in `serve`. Its log ends:\n{lines}")

    async def close(self) -> None:
        if self._warden and self._warden.stdin:
            self._warden.stdin.close()
            await self._warden.wait()
        await self._remote.close()
        self._log.close()


async def _healthy(host: Host) -> bool:
    try:
        response, _ = await host.send(host.request("GET", "/health", {}), 5)
    except CallError:
        return False
    return response.status_code == 200


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
