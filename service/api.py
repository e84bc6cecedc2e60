"""Runs a sweep from Python."""

from functools import partial
from pathlib import Path
from typing import Unpack

from .dispatch.stopping import StopSignal
from .results import Results, results_of
from .runs.progress import Progress
from .runs.python_calls import SharedOptions, dispatch_options, in_thread, refuse_unknown
from .runs.runner import AnyPath, cache_of, execute, out_of
from .sweep import Sweep


class RunOptions(SharedOptions, total=False):
    """The keyword arguments of `run`."""

    out: AnyPath
    manifest: AnyPath


def run(sweep: Sweep | AnyPath, **options: Unpack[RunOptions]) -> Results:
    """Run a sweep or sweep file as `lexiprobe run` does; the options are its flags, and `progress=False` is quiet.

    Raises InputError before any request. Missing replies raise nothing: see `Results.complete`. Works inside Jupyter.
    """
    return _run(sweep, options, StopSignal())


async def run_async(sweep: Sweep | AnyPath, **options: Unpack[RunOptions]) -> Results:
    """As `run`. If it is cancelled, it first waits for the replies to requests already sent."""
    return await in_thread(partial(_run, sweep, options))


def _run(sweep: Sweep | AnyPath, options: RunOptions, stop_signal: StopSignal) -> Results:
    refuse_unknown(options, RunOptions)
    sweep = sweep if isinstance(sweep, Sweep) else Sweep.load(sweep)
    cache, out = cache_of(sweep, options.get("cache")), out_of(sweep, options.get("out"))
    manifest = options.get("manifest")
    with Progress(shown=options.get("progress", True)) as progress:
        run_options = dispatch_options(options, cache, sweep.name, stop_signal, progress)
        result = execute(sweep, run_options, out, Path(manifest) if manifest else None)
    return results_of(result, out)
