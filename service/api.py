"""Running a sweep from Python."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TypedDict, TypeVar, Unpack

from .dispatch.options import DispatchOptions, StopSignal
from .results import Results, results_of
from .runs.progress import Progress
from .runs.runner import AnyPath, cache_of, execute, out_of
from .sweep import Sweep

T = TypeVar("T")


class Spending(TypedDict, total=False):
    cache: AnyPath
    offline: bool
    budget: float
    reask: bool
    progress: bool


class RunOptions(Spending, total=False):
    out: AnyPath
    manifest: AnyPath


def run(sweep: Sweep | AnyPath, **options: Unpack[RunOptions]) -> Results:
    """Run a sweep or sweep file as `lexiprobe run` does; the options are its flags, and `progress=False` is quiet.

    Raises InputError before any request. Missing replies raise nothing: see `Results.complete`. Works inside Jupyter.
    """
    return _run(sweep, options, StopSignal())


async def run_async(sweep: Sweep | AnyPath, **options: Unpack[RunOptions]) -> Results:
    """As `run`. Cancelling lets the requests in flight land first."""
    return await off_the_loop(lambda brake: _run(sweep, options, brake))


def _run(sweep: Sweep | AnyPath, options: RunOptions, brake: StopSignal) -> Results:
    refuse_unknown(options, RunOptions)
    sweep = sweep if isinstance(sweep, Sweep) else Sweep.load(sweep)
    out, manifest = out_of(sweep, options.get("out")), options.get("manifest")
    with Progress(shown=options.get("progress", True)) as progress:
        terms = terms_of(options, cache_of(sweep, options.get("cache")), sweep.name, brake, progress)
        outcome = execute(sweep, terms, out, Path(manifest) if manifest else None)
    return results_of(outcome, out)


def terms_of(options: Spending, cache: Path, account: str, brake: StopSignal, progress: Progress) -> DispatchOptions:
    offline, budget, reask = options.get("offline", False), options.get("budget"), options.get("reask", False)
    return DispatchOptions(cache, account, offline, budget, reask, brake=brake, watch=progress)


def refuse_unknown(options: Mapping[str, object], known: type) -> None:
    """A misspelt `budget` must not go unnoticed."""
    for name in options.keys() - known.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {name!r}; the options are {', '.join(known.__annotations__)}")


async def off_the_loop(work: Callable[[StopSignal], T]) -> T:
    brake = StopSignal()

    def until_braked() -> T:
        try:
            return work(brake)
        except KeyboardInterrupt:
            raise asyncio.CancelledError from None

    running = asyncio.ensure_future(asyncio.to_thread(until_braked))
    try:
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        brake.press()
        with suppress(Exception):
            await running
        raise
