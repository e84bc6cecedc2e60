"""The folder beside the cache in which each job has a folder of its own."""

import logging
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from ...common.errors import InputError
from ...common.files import file_problem
from .job import STATUS_FILE, UPLOADS, Job, JobRecord
from .uploads import save_upload

_TEMPORARY = "temporary_"
"""Starts the name of a folder that is not a job yet, or is one no longer. A crash may leave such a folder behind."""

log = logging.getLogger(__name__)


class JobFolders:
    """Makes, loads and removes the jobs' folders. Only one service at a time can have them."""

    def __init__(self, cache: Path) -> None:
        self.path = Path(f"{cache.resolve()}-jobs")
        self._lock = FileLock(self.path / "lock", blocking=False)
        try:
            self.path.mkdir(exist_ok=True)
            self._lock.acquire()
        except Timeout:
            raise InputError(f"{cache} is being served already.", "Stop that service, or name another cache.") from None
        except OSError as error:
            raise InputError.of(file_problem(error, self.path)) from None
        for leftover in self.path.glob(f"{_TEMPORARY}*"):
            shutil.rmtree(leftover, ignore_errors=True)

    def load(self) -> list[Job]:
        """The oldest first."""
        jobs = []
        for file in self.path.glob(f"*/{STATUS_FILE}"):
            try:
                jobs.append(Job(file.parent, JobRecord.model_validate_json(file.read_bytes())))
            except (OSError, ValueError):
                log.warning("%s cannot be read, so its job is left out", file)
        return sorted(jobs, key=lambda job: job.status.submitted)

    @contextmanager
    def draft(self, uploads: Mapping[str, bytes]) -> Iterator[Path]:
        """A folder laid out as a job's, with these files. It is removed afterwards, unless `keep` has taken it."""
        folder = self.path / f"{_TEMPORARY}{new_id()}"
        (folder / UPLOADS).mkdir(parents=True)
        try:
            for name, content in uploads.items():
                save_upload(folder / UPLOADS, name, content)
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def keep(self, draft: Path, status: JobRecord) -> Job:
        """Turns a draft into a job."""
        Job(draft, status).save()
        return Job(draft.rename(self.path / status.id), status)

    def remove(self, job: Job) -> None:
        """The folder is renamed first, so that a crash never leaves a job with half of its files."""
        if job.folder.exists():
            shutil.rmtree(job.folder.rename(self.path / f"{_TEMPORARY}{new_id()}"), ignore_errors=True)


def new_id() -> str:
    return secrets.token_hex(6)
