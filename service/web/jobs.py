"""The queue of jobs. It lives in a folder beside the cache, so a service that was killed takes up where it was."""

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

from filelock import FileLock, Timeout

from ...cache import ledger
from ...cache.store import Store
from ...clients import takes_turns
from ...common.errors import InputError, LexiprobeError
from ...common.files import file_problem, write_whole
from ..dispatch.limits.pace import Pace
from ..dispatch.options import DispatchOptions
from ..dispatch.stopping import StopKind
from ..dispatch.tally import Tally
from ..runs.folder import files_in
from ..runs.planner import Plan
from ..runs.runner import execute
from .admission import admit, check_plan, check_upload
from .config import Config
from .job import ARCHIVE, RESULTS, STATUS_FILE, SWEEP_FILE, UNFINISHED, UPLOADS, Draws, Job, JobRecord, State
from .redactor import Redactor

MAX_UNFINISHED = 100
"""For each person."""
_POLL_SECONDS = 0.05

log = logging.getLogger(__name__)


class Jobs:
    """All of the service's jobs. It starts each on a thread of its own when there is room."""

    def __init__(self, cache: Path, config: Config) -> None:
        self._cache = cache
        self._config = config
        self._folder = Path(f"{cache.resolve()}-jobs")
        self._paces = {label: Pace(model) for label, model in config.models.items()}
        self._mutex = threading.RLock()
        self._threads: dict[str, threading.Thread] = {}
        self._open = False
        self.redactor = Redactor(config.models.values(), self._folder)
        try:
            self._take_folder()
        except OSError as error:
            raise InputError.of(file_problem(error, self._folder)) from None
        self._jobs = {job.status.id: job for job in sorted(self._load(), key=lambda job: job.status.submitted)}

    def __iter__(self) -> Iterator[Job]:
        """The oldest first."""
        with self._mutex:
            return iter(list(self._jobs.values()))

    def get(self, job_id: str) -> Job | None:
        return self._jobs.get(job_id)

    def spent_by(self, person: str) -> float:
        with Store(self._cache, create=False) as store:
            return ledger.charges_under(store, f"{person}/").spent

    def submit(self, person: str, name: str, sweep: bytes, files: Mapping[str, bytes], budget: float | None) -> Job:
        """Raises InputError for every mistake that `lexiprobe run` would find before its first request."""
        if sum(job.status.person == person and job.status.state in UNFINISHED for job in self) >= MAX_UNFINISHED:
            raise InputError(f"you have {MAX_UNFINISHED} unfinished jobs, which is the limit.", "Wait, or cancel some.")
        with self._new_folder() as folder:
            write_whole(folder / SWEEP_FILE, sweep)
            for file, content in files.items():
                check_upload(file, content)
                write_whole(folder / UPLOADS / file, content)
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
        """A running job first waits for the replies to requests already sent, since they are paid for."""
        with self._mutex:
            if job.status.state == "queued":
                self._move(job, "cancelled")
            elif job.status.state == "running":
                self._move(job, "cancelling")
                job.stop_signal.press()

    def start(self) -> None:
        with self._mutex:
            self._open = True
            self._start_what_can_run()

    def stop(self) -> None:
        """Waits for the requests in flight, or abandons them at a second Ctrl-C. The jobs go on at the next start."""
        with self._mutex:
            self._open = False
            running = [self._jobs[job_id] for job_id in self._threads]
        for job in running:
            job.stop_signal.requested = True
        if running:
            log.info("waiting for the requests in flight; Ctrl-C abandons them")
        while self._threads:
            # Not `join`: once that is interrupted, Python takes the thread for finished.
            try:
                time.sleep(_POLL_SECONDS)
            except KeyboardInterrupt as interrupt:
                for job in running:
                    job.stop_signal.press_for(interrupt)

    def _take_folder(self) -> None:
        self._folder.mkdir(exist_ok=True)
        self._lock = FileLock(self._folder / "lock", blocking=False)
        try:
            self._lock.acquire()
        except Timeout:
            cure = "Stop that service, or name another cache."
            raise InputError(f"{self._cache} is being served already.", cure) from None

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
            log.warning("job %s: %s", job.status.id, error)
            problems = [file_problem(error)] if isinstance(error, OSError) else error.problems
            job.status.problem = self.redactor.describe(*problems)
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
        options = DispatchOptions(
            self._cache,
            job.account,
            budget=self._budget_for(job),
            paces={label: self._paces[offered] for label, offered in chosen.items()},
            stop_signal=job.stop_signal,
            watch=partial(self._watch, status, status.spent),
        )
        if self._config.people:
            options = replace(options, author=status.person)
        result = execute(plan.sweep, options, job.folder / RESULTS)
        shutil.make_archive(str((job.folder / ARCHIVE).with_suffix("")), "zip", job.folder / RESULTS)
        status.files = files_in(job.folder / RESULTS)
        for label in result.tallies.keys() - result.missing_draws.keys():
            status.models[label].planned = result.tallies[label].done
        if problems := [draws.problem.within(label) for label, draws in result.missing_draws.items()]:
            log.warning("job %s: %s", status.id, LexiprobeError.of(*problems))
            status.problem = self.redactor.describe(*problems)
        return "incomplete" if problems else "done"

    def _budget_for(self, job: Job) -> float | None:
        limits = [] if job.status.budget is None else [job.status.budget]
        if (budget := self._config.budget_of(job.status.person)) is not None:
            with Store(self._cache, create=False) as store:
                all_jobs = ledger.charges_under(store, f"{job.status.person}/").total
                limits.append(max(0, budget - (all_jobs - ledger.charges_of(store, job.account).total)))
        return min(limits, default=None)

    def _spent_on(self, job: Job) -> float:
        with Store(self._cache, create=False) as store:
            return ledger.charges_of(store, job.account).spent

    def _watch(self, status: JobRecord, spent_before: float, tallies: Mapping[str, Tally]) -> None:
        status.spent = spent_before + sum(tally.spent or 0 for tally in tallies.values())
        status.models = {label: self._draws(tally) for label, tally in tallies.items()}

    def _draws(self, tally: Tally) -> Draws:
        return Draws(
            planned=tally.total,
            cached=tally.cached,
            bought=tally.bought,
            priced=tally.spent is not None or not tally.bought,
            failed_attempts=tally.failed_attempts,
            note=self._note(tally),
        )

    def _note(self, tally: Tally) -> str | None:
        if reason := tally.stop_reason:
            return None if reason.kind is StopKind.INTERRUPTED else self.redactor.describe(reason.problem)
        if tally.wait:
            return self.redactor.describe(tally.wait.problem)
        commonest = max(tally.failures.values(), key=lambda trouble: trouble.count, default=None)
        return commonest and self.redactor(commonest.example)

    def _move(self, job: Job, state: State) -> None:
        job.status.finished = None if state in UNFINISHED else datetime.now(UTC)
        job.status.state = state
        job.save()
        log.info("job %s is %s", job.status.id, state)
