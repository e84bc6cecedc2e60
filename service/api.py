"""Running a sweep from Python."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypedDict, TypeVar, Unpack

import polars as pl

from ..analysis.report.results import finding_records, metrics_frame
from .dispatch.options import DispatchOptions, StopSignal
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


@dataclass(frozen=True)
class Results:
    """What a run found. A frame that no experiment of the sweep fills is empty."""

    folder: Path
    missing: Mapping[str, str]
    """For each model that lacks replies, how many and why."""
    metrics: pl.DataFrame = field(repr=False)
    ratings: pl.DataFrame = field(repr=False)
    translations: pl.DataFrame = field(repr=False)
    probes: pl.DataFrame = field(repr=False)
    findings: list[dict[str, Any]] = field(default_factory=list, repr=False)
    """Every claim that the results make, as in `findings.json`."""

    @property
    def complete(self) -> bool:
        return not self.missing

    @property
    def report(self) -> Path:
        return self.folder / "report.html"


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
    files = [out / f"{name}.parquet" for name in ("ratings", "translations", "probes")]
    frames = [pl.read_parquet(file, glob=False) if file.exists() else pl.DataFrame() for file in files]
    return Results(
        out, outcome.missing, metrics_frame(outcome.findings), *frames, findings=finding_records(outcome.findings)
    )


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
