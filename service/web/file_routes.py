"""The routes for fetching what a job was given, and the results that it made."""

from pathlib import Path, PurePath
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Depends, HTTPException, Request
from fastapi.responses import FileResponse

from ...gold import read_text
from ..runs.folder import files_in
from .form import FormChoices
from .guard import Tickets, reader
from .job import ARCHIVE, CHOICES_FILE, RESULTS, SWEEP_FILE, UPLOADS, Job
from .job_routes import find_job
from .jobs import Jobs
from .messages import Described

_NOTHING_ELSE = "default-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
_INERT = f"sandbox; {_NOTHING_ELSE}"
# A report quotes models and uploaded words, so the sandbox gives it an origin that is not the service's, from which no
# token can be reached. The report's own policy lets only its one script run. Printing needs the modals.
_REPORT = (
    "sandbox allow-scripts allow-modals; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:; "
    + _NOTHING_ELSE
)


class JobInput(Described):
    """What a job was given."""

    sweep: str
    """The text of its sweep file."""
    files: list[str]
    """The names of its uploads."""
    choices: FormChoices | None
    """If the page's form made the sweep, what was chosen there."""


def file_routes(jobs: Jobs, tickets: Tickets) -> APIRouter:
    router = APIRouter(prefix="/v1/jobs/{job_id}", tags=["jobs"])

    def with_results(request: Request, job_id: str, ticket: str = "") -> Job:
        try:
            if not tickets.opens(ticket, job_id):
                reader(request)
            if not (job := find_job(jobs, job_id)).status.files:
                raise HTTPException(404, f"this job is {job.status.state}, and has no results.")
        except HTTPException:
            if "text/html" in request.headers.get("accept", ""):
                raise _back_to_the_page(job_id, request.path_params.get("name")) from None
            raise
        return job

    @router.get(f"/{ARCHIVE}", response_class=FileResponse)
    def fetch_results(job: Annotated[Job, Depends(with_results)]) -> FileResponse:
        """The whole results folder."""
        return _download(job.folder / ARCHIVE, f"{job.status.name}.zip")

    @router.get("/results/{name:path}", response_class=FileResponse)
    def fetch_result(name: str, job: Annotated[Job, Depends(with_results)]) -> FileResponse:
        """One of the job's `files`, such as report.html or metrics.csv."""
        if name not in job.status.files:
            raise HTTPException(404, "this job has no such file.")
        path = job.folder / RESULTS / name
        return _file(path, _REPORT, None) if name == "report.html" else _download(path, PurePath(name).name)

    @router.get("/input", dependencies=[Depends(reader)])
    def fetch_input(job_id: str) -> JobInput:
        """The job's sweep and the names of its files, from which it can be submitted again."""
        folder = find_job(jobs, job_id).folder
        form = folder / CHOICES_FILE
        return JobInput(
            sweep=read_text(_existing(folder / SWEEP_FILE)),
            files=files_in(folder / UPLOADS),
            choices=FormChoices.model_validate_json(form.read_bytes()) if form.exists() else None,
        )

    @router.get("/input/{name}", dependencies=[Depends(reader)], response_class=FileResponse)
    def fetch_upload(job_id: str, name: str) -> FileResponse:
        """One of the files that were uploaded with the job."""
        uploads = find_job(jobs, job_id).folder / UPLOADS
        if name not in files_in(uploads):
            raise HTTPException(404, "this job has no such file.")
        return _download(uploads / name, name)

    return router


def _back_to_the_page(job_id: str, name: str | None) -> HTTPException:
    """For a browser whose link has expired. The page has the token, so it can get a new ticket and come back.

    The address is relative, since a proxy may have put the service under any path.
    """
    wanted = f"{job_id}/{ARCHIVE if name is None else f'{RESULTS}/{name}'}"
    up = "../" * f"v1/jobs/{wanted}".count("/")
    return HTTPException(303, "open this from the service's page.", {"location": f"{up}#open/{quote(wanted)}"})


def _download(path: Path, save_as: str) -> FileResponse:
    return _file(path, _INERT, save_as)


def _file(path: Path, policy: str, save_as: str | None) -> FileResponse:
    headers = {"content-security-policy": policy, "referrer-policy": "no-referrer"}
    return FileResponse(_existing(path), headers=headers, filename=save_as)


def _existing(path: Path) -> Path:
    if not path.is_file():
        raise HTTPException(404, "this file has been removed from the server.")
    return path
