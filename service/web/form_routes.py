"""The routes behind the page's form, which makes a sweep for someone who does not want to write one."""

from typing import Annotated

from fastapi import APIRouter, Depends, File, Form, UploadFile

from .form import FormChoices, FormDraft, draft_sweep
from .guard import reader, writer
from .job import UPLOADS
from .jobs import Jobs
from .menus import Menus, menus


def form_routes(jobs: Jobs) -> APIRouter:
    router = APIRouter(prefix="/v1/form", tags=["form"])

    @router.get("", dependencies=[Depends(reader)])
    def form_menus() -> Menus:
        """What there is to choose from."""
        return menus()

    @router.post("", dependencies=[Depends(writer)])
    def fill_form(
        file: Annotated[UploadFile, File(description="The list to rate.")],
        choices: Annotated[str, Form(description="What has been chosen so far: a FormChoices, as JSON.")] = "{}",
    ) -> FormDraft:
        """Says how the list was read and, once nothing is left to choose, gives the sweep. It keeps nothing."""
        name, chosen = file.filename or "", FormChoices.read(choices)
        with jobs.draft({name: file.file.read()}) as folder:
            return draft_sweep(folder / UPLOADS / name, chosen, jobs.redactor)

    return router
