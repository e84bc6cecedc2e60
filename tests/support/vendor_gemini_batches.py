"""Gemini's file and batch API, as a part of the vendors' stand-in."""

import json

from aiohttp import web

STATES = {"running": "RUNNING", "done": "SUCCEEDED", "expired": "EXPIRED", "failed": "FAILED", "cancelled": "CANCELLED"}


class GeminiBatchRoutes:
    def __init__(self, vendors, app):
        self._vendors = vendors
        app.router.add_post("/upload/v1beta/files", self._upload)
        app.router.add_post("/v1beta/models/{model}:batchGenerateContent", self._submit)
        app.router.add_get("/v1beta/batches", self._list)
        app.router.add_get("/v1beta/batches/{id}", self._poll)
        app.router.add_post("/v1beta/batches/{id}:cancel", vendors.cancel)
        app.router.add_get("/v1beta/files/{id}:download", self._redirect)
        app.router.add_get("/download/v1beta/files/{id}:download", self._download)
        app.router.add_delete("/v1beta/files/{id}", vendors.delete)

    async def _upload(self, request):
        command = request.headers["X-Goog-Upload-Command"]
        if command == "start":
            assert request.headers["X-Goog-Upload-Protocol"] == "resumable"
            size = request.headers["X-Goog-Upload-Header-Content-Length"]
            address = f"{self._vendors.origin}/upload/v1beta/files?upload_id={size}&upload_protocol=resumable"
            return web.json_response({}, headers={"X-Goog-Upload-URL": address})
        content = await request.read()
        assert (command, request.headers["X-Goog-Upload-Offset"]) == ("upload, finalize", "0")
        assert request.query["upload_id"] == str(len(content))
        file = {"name": f"files/{self._vendors.keep_file(content)}", "state": "ACTIVE"}
        return web.json_response({"file": file}, headers={"X-Goog-Upload-Status": "final"})

    async def _submit(self, request):
        job = (await request.json())["batch"]
        file = job["inputConfig"]["fileName"].removeprefix("files/")
        calls = {line["key"]: line["request"] for line in self._vendors.files[file]}
        endpoint = request.path.replace("batchGenerate", "generate")
        return await self._vendors.accept("gemini", endpoint, calls, job["displayName"], file, self._describe)

    async def _list(self, request):
        batches = [one for one in reversed(self._vendors.batches) if one.vendor == "gemini"]
        start = int(request.query.get("pageToken", 0))
        end = start + int(request.query["pageSize"])
        page = {"operations": [self._describe(batch) for batch in batches[start:end]]} if batches else {}
        return web.json_response(page | ({"nextPageToken": str(end)} if end < len(batches) else {}))

    async def _poll(self, request):
        return web.json_response(self._describe(self._vendors.batch_in(request)))

    async def _redirect(self, request):
        raise web.HTTPFound(f"/download{request.path_qs}")

    async def _download(self, request):
        assert request.query["alt"] == "media"
        lines = [
            {"key": key, "response": body} if status == 200 else {"key": key, "error": _status(status, body)}
            for key, (status, body) in reversed(self._vendors.batch_in(request).results.items())
        ]
        return self._vendors.results_file(lines)

    def _describe(self, batch):
        good = sum(status == 200 for status, _ in batch.results.values())
        details = {"displayName": batch.metadata or "", "state": f"BATCH_STATE_{STATES[batch.state]}"}
        details["inputConfig"] = {"fileName": f"files/{batch.input_file}"}
        details["batchStats"] = {"requestCount": str(len(batch.calls))}
        if batch.state == "done":
            details["batchStats"] |= {"successfulRequestCount": str(good)} if good else {}
            details["output"] = {"responsesFile": f"files/{batch.id}-output"}
        error = {"error": {"code": 3, "message": json.dumps(batch.errors)}} if batch.errors else {}
        return {"name": f"batches/{batch.id}", "metadata": details, **error}


def _status(status, body):
    return body["error"] | {"code": 3 if status == 400 else 13}
