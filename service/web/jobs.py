"""The queue of jobs. It lives in a folder beside the cache, so a service that was killed takes up where it was."""

import fcntl
import logging
import secrets
import shutil
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from ...cache import ledger
from ...cache.store import Store
from ...clients import takes_turns
from ...common.errors import InputError, LexiprobeError
from ..dispatch.limits.pace import Pace
from ..dispatch.options import DispatchOptions
from ..dispatch.session import INTERRUPTED
from ..dispatch.tally import Tally
from ..runs.folder import files_in
from ..runs.planner import Plan
from ..runs.runner import execute
from ..wording import printable
from .admission import admit, check_plan, check_upload
from .config import Config
from .job import (
    ARCHIVE,
    RESULTS,
    STATUS_FILE,
    SWEEP_FILE,
    UNFINISHED,
    UPLOADS,
    Draws,
    Job,
    JobRecord,
    State,
    write_durably,
)
from .redactor import Redactor

MAX_UNFINISHED = 100
"""For each person."""
_POLL_SECONDS = 0.05

log = logging.getLogger(__name__)


class Jobs:
    def __init__(self, cache: Path, config: Config) -> None:
        self._cache = cache
        self._config = config
        self._folder = Path(f"{cache.resolve()}-jobs")
        self._paces = {label: Pace(model) for label, model in config.models.items()}
        self._mutex = threading.RLock()
        self._threads: dict[str, threading.Thread] = {}
        self._open = False
        self.discreet = Redactor(config.models.values(), self._folder)
        self._take_folder()
        self._jobs = {job.status.id: job for job in sorted(self._load(), key=lambda job: job.status.submitted)}

    def __iter__(self) -> Iterator[Job]:
        """The oldest first."""
        with self._mutex:
            return iter(list(self._jobs.values()))

    def get(self, job_id: str) -> Job | None:
        return self._jobs.get(job_id)

    def spent_by(self, person: str) -> float:
        with Store(self._cache, create=False) as store:
            return ledger.spending_under(store, f"{person}/")[0]

    def submit(self, person: str, name: str, sweep: bytes, files: Mapping[str, bytes], budget: float | None) -> Job:
        """Raises InputError for every mistake that `lexiprobe run` would find before its first request."""
        if sum(job.status.person == person and job.status.state in UNFINISHED for job in self) >= MAX_UNFINISHED:
            raise InputError(f"you have {MAX_UNFINISHED} unfinished jobs, which is the limit. Wait, or cancel some.")
        with self._new_folder() as folder:
            write_durably(folder / SWEEP_FILE, sweep)
            for file, content in files.items():
                check_upload(file, content)
                write_durably(folder / UPLOADS / file, content)
            plan, _ = self._plan(folder, name)
            status = JobRecord(
                id=folder.name,
                name=plan.sweep.name,
                person=person,
                submitted=datetime.now(UTC),
                budget=budget,
                models={label: Draws(planned=plan.planned_draws(label)) for label in plan.models},
                takes_turns=any(map(takes_turns, plan.models.values())),
            )
            job = Job(folder, status)
            job.save()
        log.info("%s submitted job %s", person, status.id)
        with self._mutex:
            self._jobs[status.id] = job
            self._start_what_can_run()
        return job

    def cancel(self, job: Job) -> None:
        """What is in flight is paid for, so it lands first."""
        with self._mutex:
            if job.status.state == "queued":
                self._move(job, "cancelled")
            elif job.status.state == "running":
                self._move(job, "cancelling")
                job.brake.press()

    def start(self) -> None:
        with self._mutex:
            self._open = True
            self._start_what_can_run()

    def stop(self) -> None:
        """Lets what is in flight land, or abandons it at a second Ctrl-C. The jobs go on at the next start."""
        with self._mutex:
            self._open = False
            running = [self._jobs[job_id] for job_id in self._threads]
        for job in running:
            job.brake.presses = 1
        if running:
            log.info("waiting for the requests in flight; Ctrl-C abandons them")
        while self._threads:
            # Not `join`: once that is interrupted, Python takes the thread for finished.
            try:
                time.sleep(_POLL_SECONDS)
            except KeyboardInterrupt:
                for job in running:
                    job.brake.press()

    def _take_folder(self) -> None:
        try:
            self._folder.mkdir(exist_ok=True)
            self._lock = (self._folder / "lock").open("w")
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(
                f"{self._cache} is being served already. Stop that service, or name another cache."
            ) from None
        except OSError as error:
            raise InputError(f"{self._folder}: jobs cannot be kept here: {error.strerror}. Move the cache.") from None

    def _load(self) -> Iterator[Job]:
        for file in self._folder.glob(f"*/{STATUS_FILE}"):
            try:
                job = Job(file.parent, JobRecord.model_validate_json(file.read_bytes()))
            except (OSError, ValueError):
                log.warning("%s cannot be read, so its job is left out", file)
                continue
            if job.status.state in UNFINISHED:
                job.status.spent = self._spent_on(job)
                self._move(job, "cancelled" if job.status.state == "cancelling" else "queued")
            yield job

    @contextmanager
    def _new_folder(self) -> Iterator[Path]:
        folder = self._folder / secrets.token_hex(6)
        (folder / UPLOADS).mkdir(parents=True)
        try:
            yield folder
        except BaseException:
            shutil.rmtree(folder)
            raise

    def _plan(self, folder: Path, name: str) -> tuple[Plan, dict[str, str]]:
        sweep, chosen = admit(folder / SWEEP_FILE, name, folder / UPLOADS, self._config.models)
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            plan = Plan(sweep, Path(scratch))
            check_plan(plan, self._config.models)
        return plan, chosen

    def _start_what_can_run(self) -> None:
        for job in self:
            running = [self._jobs[job_id].status for job_id in self._threads]
            if not self._open or len(running) >= self._config.jobs_at_once:
                return
            if job.status.state == "queued" and not any(self._clash(job.status, other) for other in running):
                job.status.state = "running"
                self._threads[job.status.id] = threading.Thread(target=self._run, args=(job,), name=job.status.id)
                self._threads[job.status.id].start()

    def _clash(self, one: JobRecord, other: JobRecord) -> bool:
        """Two jobs could each spend what is left of one budget, or each load a model into one GPU."""
        one_budget = one.person == other.person and self._config.budget_of(one.person) is not None
        return one_budget or (one.takes_turns and other.takes_turns)

    def _run(self, job: Job) -> None:
        state: State = "failed"
        try:
            state = self._execute(job)
        except KeyboardInterrupt:
            state = "queued"
        except (LexiprobeError, OSError) as error:
            log.warning("job %s: %s", job.status.id, printable(str(error)))
            job.status.problem = self.discreet(str(error))
        except Exception:
            log.exception("job %s met a fault in lexiprobe", job.status.id)
            job.status.problem = "lexiprobe met a fault of its own. The service's log has the details."
        finally:
            self._end(job, state)

    def _end(self, job: Job, state: State) -> None:
        with self._mutex:
            try:
                self._move(job, "cancelled" if state == "queued" and job.status.state == "cancelling" else state)
            finally:
                del self._threads[job.status.id]
                self._start_what_can_run()

    def _execute(self, job: Job) -> State:
        status = job.status
        # The configuration may have changed since the job was submitted.
        if not self._config.may_write(status.person):
            raise InputError(f"{status.person} may no longer run jobs here.")
        plan, chosen = self._plan(job.folder, status.name)
        terms = DispatchOptions(
            self._cache,
            job.account,
            budget=self._budget_for(job),
            paces={label: self._paces[offered] for label, offered in chosen.items()},
            brake=job.brake,
            watch=partial(self._watch, status, status.spent),
        )
        if self._config.people:
            terms = replace(terms, author=status.person)
        outcome = execute(plan.sweep, terms, job.folder / RESULTS)
        shutil.make_archive(str((job.folder / ARCHIVE).with_suffix("")), "zip", job.folder / RESULTS)
        status.files = files_in(job.folder / RESULTS)
        for label in outcome.tallies.keys() - outcome.missing.keys():
            status.models[label].planned = outcome.tallies[label].done
        if lacking := "\n".join(f"{label}: {why}" for label, why in outcome.missing.items()):
            log.warning("job %s: %s", status.id, printable(lacking))
            status.problem = self.discreet(lacking)
        return "incomplete" if lacking else "done"

    def _budget_for(self, job: Job) -> float | None:
        limits = [] if job.status.budget is None else [job.status.budget]
        if (budget := self._config.budget_of(job.status.person)) is not None:
            with Store(self._cache, create=False) as store:
                all_jobs = sum(ledger.spending_under(store, f"{job.status.person}/"))
                limits.append(max(0, budget - (all_jobs - sum(ledger.spending(store, job.account)))))
        return min(limits, default=None)

    def _spent_on(self, job: Job) -> float:
        with Store(self._cache, create=False) as store:
            return ledger.spending(store, job.account)[0]

    def _watch(self, status: JobRecord, spent_before: float, tallies: Mapping[str, Tally]) -> None:
        status.spent = spent_before + sum(tally.spent or 0 for tally in tallies.values())
        status.models = {label: self._draws(tally) for label, tally in tallies.items()}

    def _draws(self, tally: Tally) -> Draws:
        commonest = max(tally.failures.values(), key=lambda trouble: trouble.count, default=None)
        note = tally.stopped or tally.waiting or (commonest and commonest.example)
        return Draws(
            planned=max(tally.planned, tally.done),
            cached=tally.cached,
            bought=tally.bought,
            priced=tally.spent is not None or not tally.bought,
            failed_attempts=sum(trouble.count for trouble in tally.failures.values()),
            note=self.discreet(note) if note and note != INTERRUPTED else None,
        )

    def _move(self, job: Job, state: State) -> None:
        job.status.finished = None if state in UNFINISHED else datetime.now(UTC)
        job.status.state = state
        job.save()
        log.info("job %s is %s", job.status.id, state)
