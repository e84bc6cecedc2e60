"""One server on loopback that stands in for OpenAI, Anthropic, Mistral, Gemini and Cohere, batch APIs included."""

import inspect
import json
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple

from aiohttp import web

from support import vendor_replies
from support.standin import StandIn, steady_rating

FORMATS = {
    "/chat/completions": vendor_replies.chat,
    "/responses": vendor_replies.responses,
    "/messages": vendor_replies.anthropic,
    ":generateContent": vendor_replies.gemini,
    "/v2/chat": vendor_replies.cohere,
}


class Received(NamedTuple):
    method: str
    path: str
    headers: dict
    body: object


@dataclass
class Batch:
    id: str
    vendor: str
    endpoint: str
    calls: dict
    metadata: dict | None = None
    created: float = field(default_factory=time.time)
    state: str = "running"
    results: dict = field(default_factory=dict)
    errors: list = field(default_factory=list)


class Vendors(StandIn):
    """Set `answer(body)` to give a number, a string or a dict, as for StandIn, or an aiohttp response.

    `intercept(request)` runs before any request, and `after_submit(batch)` once a batch has been accepted; each may be
    async, and gives a response or None. `received` holds every request, `requests` the bodies of the live ones, and
    `batches` every batch. A batch runs until `end` is called, or ends at once if `instant` is set. Its results come in
    reverse order. `url` suits openai, anthropic and mistral; `origin` suits all but openai.
    """

    def __init__(self, tls=None):
        self._tls = tls
        self.received, self.batches, self.files = [], [], {}
        self.instant = False
        self.after_submit = None
        super().__init__()
        self.answer = lambda body: steady_rating(body) if "messages" in body else 4

    @property
    def origin(self):
        return f"http{'s' if self._tls else ''}://127.0.0.1:{self._port}"

    def end(self, batch, answered=None):
        """Answers all its calls, or expires after the first `answered`."""
        for name, body in list(batch.calls.items())[:answered]:
            response = self._reply(batch.endpoint, body)
            batch.results[name] = (response.status, json.loads(response.body))
        batch.state = "done" if len(batch.results) == len(batch.calls) else "expired"

    def fail(self, batch, message, code="invalid_request"):
        batch.errors, batch.state = [{"code": code, "message": message}], "failed"

    async def _start(self):
        app = web.Application(middlewares=[self._watch], client_max_size=2**28)
        app.router.add_post("/v1/files", self._upload)
        app.router.add_get("/v1/files/{id}/content", self._download)
        app.router.add_get("/v1/messages/batches/{id}/results", self._download)
        for path in ("/v1/batches", "/v1/batch/jobs", "/v1/messages/batches"):
            app.router.add_post(path, self._submit)
            app.router.add_get(path, self._list)
            app.router.add_get(path + "/{id}", self._poll)
        app.router.add_post("/{path:.*}", self._live)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.05, handler_cancellation=True)
        await self._runner.setup()
        listening = self._placeholder if self._port else self._bind()
        await web.SockSite(self._runner, listening, ssl_context=self._tls).start()

    @web.middleware
    async def _watch(self, request, handler):
        is_json = request.content_type == "application/json" and request.can_read_body
        body = await request.json() if is_json else None
        headers = {name.lower(): value for name, value in request.headers.items()}
        self.received.append(Received(request.method, request.path_qs, headers, body))
        response = await _run(self.intercept, request)
        return await handler(request) if response is None else response

    async def _live(self, request):
        self.requests.append(await request.json())
        return self._reply(request.path, self.requests[-1])

    def _reply(self, path, body):
        write = next((write for end, write in FORMATS.items() if path.endswith(end)), None)
        if write is None:
            raise web.HTTPNotFound
        draws = body.get("n") or body.get("generationConfig", {}).get("candidateCount", 1)
        answers = [self.answer(body) for _ in range(draws)]
        if isinstance(answers[0], web.StreamResponse):
            return answers[0]
        self.draws += draws
        return web.json_response(write(body, answers))

    async def _upload(self, request):
        form, name = await request.post(), f"file-{len(self.files)}"
        assert form["purpose"] == "batch"
        assert form["file"].filename.endswith(".jsonl")
        content = form["file"].file.read()
        self.files[name] = [json.loads(line) for line in content.splitlines()]
        file = {"id": name, "object": "file", "bytes": len(content), "created_at": 1, "purpose": "batch"}
        mistrals = {"sample_type": "batch_request", "source": "upload"}
        return web.json_response(file | mistrals | {"filename": form["file"].filename, "status": "processed"})

    async def _submit(self, request):
        job = await request.json()
        lines = job.get("requests") or self.files[job.get("input_file_id") or job["input_files"][0]]
        calls = {line["custom_id"]: line.get("params") or line["body"] for line in lines}
        assert len(calls) == len(lines)
        assert all(len(name) <= 64 for name in calls)
        endpoint = job.get("endpoint", "/v1/messages")
        batch = Batch(f"batch_{len(self.batches)}", _vendor(request), endpoint, calls, job.get("metadata"))
        self.batches.append(batch)
        accepted = web.json_response(self._describe(batch))
        if self.instant:
            self.end(batch)
        response = await _run(self.after_submit, batch)
        return accepted if response is None else response

    async def _list(self, request):
        query, batches = request.query, [one for one in reversed(self.batches) if one.vendor == _vendor(request)]
        size, after = int(query.get("limit") or query.get("page_size") or 20), query.get("after", query.get("after_id"))
        start = [one.id for one in batches].index(after) + 1 if after else int(query.get("page", 0)) * size
        data = [self._describe(batch) for batch in batches[start : start + size]]
        more = start + size < len(batches)
        return web.json_response({"object": "list", "data": data, "has_more": more, "total": len(batches)})

    async def _poll(self, request):
        return web.json_response(self._describe(self._batch(request)))

    async def _download(self, request):
        batch, errors = self._batch(request), request.match_info["id"].endswith(".errors")
        if batch.state == "running":
            raise web.HTTPNotFound
        outcomes = [(name, *batch.results.get(name, (None, None))) for name in reversed(batch.calls)]
        if batch.vendor == "anthropic":
            lines = [_anthropic_line(*outcome) for outcome in outcomes]
        else:
            lines = [_file_line(*outcome) for outcome in outcomes if (outcome[1] != 200) == errors]
        return web.Response(body="".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines).encode())

    def _batch(self, request):
        for batch in self.batches:
            if batch.id == request.match_info["id"].partition(".")[0]:
                return batch
        raise web.HTTPNotFound

    def _describe(self, batch):
        good = sum(status == 200 for status, _ in batch.results.values())
        bad, left = len(batch.results) - good, len(batch.calls) - len(batch.results)
        running, state = batch.state == "running", ("running", "done", "expired", "failed").index(batch.state)
        output = f"{batch.id}.output" if good else None
        errors = f"{batch.id}.errors" if batch.state in ("done", "expired") and bad + left else None
        if batch.vendor == "anthropic":
            created = datetime.fromtimestamp(batch.created, UTC).isoformat()
            counts = {"succeeded": good, "errored": bad, "canceled": 0}
            return {
                "id": batch.id,
                "type": "message_batch",
                "created_at": created,
                "expires_at": created,
                "processing_status": "in_progress" if running else "ended",
                "request_counts": counts | {"processing": left * running, "expired": left * (not running)},
                "results_url": None if running else f"{self.origin}/v1/messages/batches/{batch.id}/results",
            }
        both = {"id": batch.id, "object": "batch", "endpoint": batch.endpoint, "metadata": batch.metadata}
        both["created_at"] = int(batch.created)
        if batch.vendor == "mistral":
            return both | {
                "status": ("RUNNING", "SUCCESS", "TIMEOUT_EXCEEDED", "FAILED")[state],
                "input_files": [],
                "output_file": output,
                "error_file": errors,
                "errors": batch.errors,
                "total_requests": len(batch.calls),
                "completed_requests": good + bad,
                "succeeded_requests": good,
                "failed_requests": bad,
            }
        return both | {
            "status": ("in_progress", "completed", "expired", "failed")[state],
            "input_file_id": "file-0",
            "output_file_id": output,
            "error_file_id": errors,
            "completion_window": "24h",
            "errors": {"data": batch.errors} if batch.errors else None,
        }


async def _run(hook, argument):
    result = hook(argument) if hook else None
    return await result if inspect.isawaitable(result) else result


def _vendor(request):
    return "anthropic" if "/messages" in request.path else "mistral" if "/jobs" in request.path else "openai"


def _file_line(name, status, body):
    if status is None:
        return {"custom_id": name, "response": None, "error": {"code": "batch_expired", "message": "It expired."}}
    return {"custom_id": name, "response": {"status_code": status, "body": body}, "error": None}


def _anthropic_line(name, status, body):
    if status in (None, 200):
        return {"custom_id": name, "result": {"type": "succeeded", "message": body} if status else {"type": "expired"}}
    error = {"type": "invalid_request_error" if status == 400 else "api_error"} | body["error"]
    return {"custom_id": name, "result": {"type": "errored", "error": {"type": "error", "error": error}}}
