"""The batch APIs of OpenAI and Mistral: a file of calls in, files of results out, and metadata to find a batch by."""

from collections.abc import Collection, Iterable, Mapping
from itertools import count
from typing import Any
from urllib.parse import quote

import msgspec
from msgspec import Struct, field

from ...common.exchange import Call
from ..base import CallError, Fault
from ..http.batch import BatchApi, Finished, Result
from ..wire import Json, decode

_LABEL = "lexiprobe"
_PAGE = 100


class _Created(Struct):
    id: str


class _Batch(Struct):
    id: str
    status: str
    created_at: float = 0
    metadata: Json | None = None
    errors: Any = None
    output_file_id: str | None = None
    error_file_id: str | None = None
    output_file: str | None = None
    error_file: str | None = None

    def has(self, token: str) -> bool:
        return (self.metadata or {}).get(_LABEL) == token


class _Page(Struct):
    data: list[_Batch]
    has_more: bool = False


class _MistralPage(Struct):
    total: int
    data: list[_Batch] = field(default_factory=list)


class _Response(Struct):
    status_code: int
    body: Any = None


class _Line(Struct):
    custom_id: str
    response: _Response | None = None
    error: Any = None


class _FileBatches(BatchApi):
    files: str

    async def upload(self, lines: Iterable[Json]) -> str:
        file = ("lexiprobe.jsonl", msgspec.json.Encoder().encode_lines(lines), "application/jsonl")
        return (await self.post(self.files, _Created, data={"purpose": "batch"}, files={"file": file})).id

    def finished(self, files: Iterable[str | None], errors: Any, *, failed: bool) -> Finished:
        paths = [f"{self.files}/{quote(file, safe='')}/content" for file in files if file]
        if not failed:
            return Finished(paths)
        said = msgspec.json.encode({"error": errors or "no reason given"})
        if b"token_limit_exceeded" in said:
            return Finished(paths, CallError(Fault.THROTTLED, "the account's queue of batches is full", status=429))
        error = self.failures.error(422, {}, said)
        return Finished(paths, CallError(error.fault, f"the batch failed: {str(error).partition(': ')[2]}"))

    def result(self, line: bytes) -> Result | None:
        entry = decode(line, _Line)
        if entry.response:
            body = entry.response.body or {"error": entry.error}
            encoded = body.encode() if isinstance(body, str) else msgspec.json.encode(body)
            return Result(entry.custom_id, entry.response.status_code, encoded)
        if isinstance(entry.error, dict) and entry.error.get("code") in ("batch_expired", "batch_cancelled"):
            return None
        return Result(entry.custom_id, 500, msgspec.json.encode({"error": entry.error}))


class OpenAIBatches(_FileBatches):
    files = "/files"

    async def submit(self, token: str, calls: Mapping[str, Call]) -> str:
        url = f"/v1{self.wire_type.path}"
        lines = (
            {"custom_id": name, "method": "POST", "url": url, "body": self.body(call)} for name, call in calls.items()
        )
        file = await self.upload(lines)
        job = {"input_file_id": file, "endpoint": url, "completion_window": "24h", "metadata": {_LABEL: token}}
        return (await self.post("/batches", _Created, json=job)).id

    async def search(self, token: str, calls: int, earliest: float, known: Collection[str]) -> str | None:
        after: dict[str, str] = {}
        while True:
            page = await self.get("/batches", _Page, limit=_PAGE, **after)
            if found := next((batch.id for batch in page.data if batch.has(token)), None):
                return found
            if not (page.has_more and page.data) or page.data[-1].created_at < earliest:
                return None
            after = {"after": page.data[-1].id}

    async def poll(self, batch_id: str) -> Finished | None:
        batch = await self.get(f"/batches/{quote(batch_id, safe='')}", _Batch)
        if batch.status not in ("completed", "failed", "expired", "cancelled"):
            return None
        errors = batch.errors.get("data") if isinstance(batch.errors, dict) else None
        return self.finished([batch.output_file_id, batch.error_file_id], errors, failed=batch.status == "failed")


class MistralBatches(_FileBatches):
    files = "/v1/files"

    async def submit(self, token: str, calls: Mapping[str, Call]) -> str:
        file = await self.upload({"custom_id": name, "body": self._without_model(call)} for name, call in calls.items())
        job = {"input_files": [file], "endpoint": self.wire_type.path, "model": self.model.model}
        return (await self.post("/v1/batch/jobs", _Created, json=job | {"metadata": {_LABEL: token}})).id

    def _without_model(self, call: Call) -> Json:
        return {name: value for name, value in self.body(call).items() if name != "model"}

    async def search(self, token: str, calls: int, earliest: float, known: Collection[str]) -> str | None:
        seen = 0
        for number in count():
            page = await self.get("/v1/batch/jobs", _MistralPage, page=number, page_size=_PAGE, order_by="-created")
            if found := next((batch.id for batch in page.data if batch.has(token)), None):
                return found
            seen += len(page.data)
            if not page.data or seen >= page.total or page.data[-1].created_at < earliest:
                break
        return None

    async def poll(self, batch_id: str) -> Finished | None:
        job = await self.get(f"/v1/batch/jobs/{quote(batch_id, safe='')}", _Batch)
        if job.status not in ("SUCCESS", "FAILED", "TIMEOUT_EXCEEDED", "CANCELLED"):
            return None
        return self.finished([job.output_file, job.error_file], job.errors, failed=job.status == "FAILED")
