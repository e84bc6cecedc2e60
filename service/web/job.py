"""One submitted sweep: what is known of it, and where its files are."""

from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

from ...common.files import write_whole
from ..dispatch.stopping import StopSignal

State = Literal["queued", "running", "cancelling", "done", "incomplete", "failed", "cancelled"]
UNFINISHED: tuple[State, ...] = ("queued", "running", "cancelling")
STATUS_FILE, SWEEP_FILE, UPLOADS, RESULTS, ARCHIVE = "job.json", "sweep.toml", "files", "results", "results.zip"


class Described(BaseModel):
    """A model whose fields' docstrings go into the OpenAPI description."""

    model_config = ConfigDict(use_attribute_docstrings=True)


class Draws(Described):
    """One model's share of a job. After a restart, what was bought before it counts as cached."""

    planned: int
    """Until the job is done, an upper bound: steps of a round trip that coincide are asked once."""
    cached: int = 0
    bought: int = 0
    priced: bool = True
    """False where its price is unknown, so that the job's `spent` leaves it out."""
    failed_attempts: int = 0
    note: str | None = None
    """Why it waits or has stopped, or else its commonest failure."""


class JobRecord(Described):
    """How a job stands. It is stored in the job's folder, as job.json."""

    id: str
    name: str
    person: str
    submitted: datetime
    finished: datetime | None = None
    state: State = "queued"
    budget: float | None = None
    """US dollars, for this job."""
    spent: float = 0
    """US dollars."""
    models: dict[str, Draws]
    takes_turns: bool = False
    """Whether one of its models needs the server's GPU or CPU to itself."""
    problem: str | None = None
    """Why it failed, or what it lacks."""
    files: list[str] = []
    """Its results."""


@dataclass
class Job:
    """A submitted sweep, with its folder on the server."""

    folder: Path
    status: JobRecord
    stop_signal: StopSignal = field(default_factory=StopSignal)

    @property
    def account(self) -> str:
        return f"{self.status.person}/{self.status.id}"

    def save(self) -> None:
        """A folder is a job from the moment that it has this file."""
        write_whole(self.folder / STATUS_FILE, self.status.model_dump_json(indent=1).encode())
