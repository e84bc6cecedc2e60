"""Submitting, watching, cancelling and fetching sweeps."""

from pathlib import Path, PurePath
from typing import Annotated

from fastapi import APIRouter, Depends, File, Form, HTTPException, Query, Request, UploadFile
from fastapi.responses import FileResponse

from ...common.errors import InputError
from ..sweep import MAX_SWEEP_BYTES
from .admission import MAX_FILE_BYTES, MAX_FILES
from .guard import Tickets, Writer, reader
from .job import ARCHIVE, RESULTS, UNFINISHED, Job, JobRecord
from .jobs import Jobs

# A report quotes models and uploaded words. The sandbox gives it no script, and an origin that is not the service's.
_INERT = {
    "content-security-policy": "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
    "frame-ancestors 'none'",
    "referrer-policy": "no-referrer",
}
_FILES_HELP = f"Text tables that the sweep names: at most {MAX_FILES}, of {MAX_FILE_BYTES >> 20} MiB each."


class JobStatus(JobRecord):
    """How a job stands, as the service shows it."""

    ticket: str
    """As `?ticket=`, it opens this job's results without a token, for at least an hour or until a restart."""


def job_routes(jobs: Jobs) -> APIRouter:
    router = APIRouter(prefix="/v1/jobs", tags=["jobs"])
    tickets = Tickets()
    readers = [Depends(reader)]

    def shown(job: Job) -> JobStatus:
        return JobStatus(**dict(job.status), ticket=tickets.issue(job.status.id))

    def find(job_id: str) -> Job:
        if job := jobs.get(job_id):
            return job
        raise HTTPException(404, "there is no such job.")

    def with_results(request: Request, job_id: str, ticket: str = "") -> Job:
        if not tickets.opens(ticket, job_id):
            reader(request)
        if not (job := find(job_id)).status.files:
            raise HTTPException(404, f"this job is {job.status.state}, and has no results.")
        return job

    @router.post("", status_code=201)
    def submit_job(
        person: Writer,
        sweep: Annotated[UploadFile, File(description=f"The sweep file, of at most {MAX_SWEEP_BYTES:,} bytes.")],
        files: Annotated[list[UploadFile], File(description=_FILES_HELP)] = [],  # noqa: B006 (FastAPI copies it)
        budget: Annotated[float | None, Form(ge=0, allow_inf_nan=False, description="US dollars.")] = None,
    ) -> JobStatus:
        """Checks the sweep and its files, and queues it. A mistake is a 400 whose `detail` names it."""
        if (sweep.size or 0) > MAX_SWEEP_BYTES:
            raise InputError(f"a sweep file holds at most {MAX_SWEEP_BYTES:,} bytes.", "Is it the right file?")
        contents = {file.filename or "": file.file.read() for file in files}
        if len(contents) < len(files) or len(files) > MAX_FILES:
            raise InputError(f"upload at most {MAX_FILES} files, each under a name of its own.")
        name = PurePath(sweep.filename or "sweep").stem
        return shown(jobs.submit(person, name, sweep.file.read(), contents, budget))

    @router.get("", dependencies=readers)
    def list_jobs(limit: Annotated[int, Query(ge=1, le=100_000)] = 50) -> list[JobStatus]:
        """The latest first, and every unfinished one whatever the limit."""
        latest = enumerate(reversed(list(jobs)))
        return [shown(job) for place, job in latest if place < limit or job.status.state in UNFINISHED]

    @router.get("/{job_id}", dependencies=readers)
    def watch_job(job_id: str) -> JobStatus:
        return shown(find(job_id))

    @router.post("/{job_id}/cancel")
    def cancel_job(person: Writer, job_id: str) -> JobStatus:
        """Waits for the requests in flight, and keeps every reply in the cache. A finished job is left as it is."""
        if (job := find(job_id)).status.person != person:
            raise HTTPException(403, f"only {job.status.person} can cancel this job.")
        jobs.cancel(job)
        return shown(job)

    @router.get(f"/{{job_id}}/{ARCHIVE}", response_class=FileResponse)
    def fetch_results(job: Annotated[Job, Depends(with_results)]) -> FileResponse:
        """The whole results folder."""
        return _file(job.folder / ARCHIVE, f"{job.status.name}.zip")

    @router.get("/{job_id}/results/{name:path}", response_class=FileResponse)
    def fetch_result(name: str, job: Annotated[Job, Depends(with_results)]) -> FileResponse:
        """One of the job's `files`, such as report.html or metrics.csv."""
        if name not in job.status.files:
            raise HTTPException(404, "this job has no such file.")
        return _file(job.folder / RESULTS / name, None if name.endswith(".html") else PurePath(name).name)

    return router


def _file(path: Path, save_as: str | None) -> FileResponse:
    if not path.is_file():
        raise HTTPException(404, "this file has been removed from the server.")
    return FileResponse(path, headers=_INERT, filename=save_as)
