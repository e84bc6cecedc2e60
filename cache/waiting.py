"""Waits for another process to let go of the cache, and says which process that is."""

import logging
import sqlite3
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import psutil
from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_delay, wait_exponential

from ..common.errors import CacheError, Interface, PerInterface, Problem

T = TypeVar("T")

SECONDS_BEFORE_NOTICE = 2
"""A shorter wait for another process is not worth mentioning."""
MOST_SECONDS = 600

log = logging.getLogger(__name__)

WaitWatcher = Callable[[Problem | None], None]
"""Is told again and again what is being waited for, and None once the wait is over. It may raise to give up."""


class LockedError(Exception):
    """Another lexiprobe process is writing to the cache."""

    def __init__(self, process: int | None) -> None:
        self.process = process


def waiting_for_process(process: int | None, doing: str) -> Problem:
    """Names the process that is in the way, and says what to do if it is suspended."""
    if not process:
        return Problem(f"waiting for another program, which {doing}.")
    with suppress(psutil.Error):
        if psutil.Process(process).status() in (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP):
            cure = PerInterface(
                command_line=f"Resume it with `fg` or `kill -CONT {process}`, or end it with `kill -9 {process}`.",
                web="Ask whoever runs this service to resume it or end it.",
            )
            return Problem(f"waiting for process {process}, which {doing} but is suspended.", cure)
    return Problem(f"waiting for process {process}, which {doing}.")


def when_unlocked(step: Callable[[], T], cache: Path, watcher: WaitWatcher | None) -> T:
    """Does the step, and tries it again for as long as it finds the cache locked."""
    try:
        return step()
    except Exception as error:
        if not _is_lock(error):
            raise
    announced = None

    def announce(state: RetryCallState) -> None:
        nonlocal announced
        if (state.seconds_since_start or 0) > SECONDS_BEFORE_NOTICE:
            if (obstacle := _obstacle(state, cache)) != announced:
                announced = obstacle
                log.warning("%s", obstacle.describe(Interface.COMMAND_LINE))
            if watcher:
                watcher(obstacle)

    def give_up(state: RetryCallState) -> T:
        raise CacheError.of(
            Problem(f"gave up after {MOST_SECONDS} seconds.", "What the cache held is safe.", str(cache)),
            _obstacle(state, cache),
        )

    retrying = Retrying(
        retry=retry_if_exception(_is_lock),
        # Another run's commit takes milliseconds, so the first tries come quickly.
        wait=wait_exponential(multiplier=0.001, exp_base=1.05, max=0.1),
        stop=stop_after_delay(MOST_SECONDS),
        before_sleep=announce,
        retry_error_callback=give_up,
    )
    try:
        return retrying(step)
    finally:
        if announced and watcher:
            watcher(None)


def _is_lock(error: BaseException) -> bool:
    is_busy = isinstance(error, sqlite3.OperationalError) and error.sqlite_errorname.startswith("SQLITE_BUSY")
    return is_busy or isinstance(error, LockedError)


def _obstacle(state: RetryCallState, cache: Path) -> Problem:
    error = state.outcome and state.outcome.exception()
    return waiting_for_process(error.process if isinstance(error, LockedError) else None, f"is writing to {cache.name}")
