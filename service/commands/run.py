"""`lexiprobe run` and `lexiprobe report`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...common.errors import InputError, LexiprobeError
from ..wording import dollars, printable
from .options import Budget, CacheFile, ManifestFile, OutFolder, SweepFile

if TYPE_CHECKING:
    from ..runs.runner import RunResult
    from ..sync.shared_cache import SharedCache


def run(
    sweep_file: SweepFile,
    cache: CacheFile = None,
    out: OutFolder = None,
    offline: Annotated[bool, typer.Option("--offline", help="Answer from the cache alone. Needs no key.")] = False,
    manifest: ManifestFile = None,
    budget: Budget = None,
    reask: Annotated[
        bool, typer.Option("--reask", help="Ask again for replies that were unparseable or cut off.")
    ] = False,
    shard: Annotated[
        str, typer.Option(metavar="I/N", help="Ask only share I of N, counted from 0, and write no results.")
    ] = "0/1",
    remote: Annotated[
        str | None, typer.Option(metavar="URL", help="A `lexiprobe serve` to look in before buying, and to add to.")
    ] = None,
) -> None:
    """Ask for the replies that the cache lacks, then write the results.

    To resume after a crash or Ctrl-C, run it again.

    Example: lexiprobe run sweep.toml --budget 25
    """
    from ..dispatch.options import DispatchOptions
    from ..runs.progress import Progress
    from ..runs.runner import cache_of, execute, out_of
    from ..sweep import Sweep
    from .findings import print_findings

    share = _parse_shard(shard)
    sweep = Sweep.load(sweep_file)
    cache, out = cache_of(sweep, cache), out_of(sweep, out)
    shared = _shared_cache(remote) if remote else None
    try:
        with Progress(shards=share[1]) as progress:
            terms = DispatchOptions(cache, sweep.name, offline, budget, reask, share, remote=shared, watch=progress)
            outcome = execute(sweep, terms, out, manifest)
    except KeyboardInterrupt:
        typer.echo(f"Interrupted. Every reply received is in {cache}. To resume, run the same command again.", err=True)
        raise
    finally:
        for remark in shared.remarks(cache) if shared else ():
            typer.echo(printable(remark), err=True)
    print_findings(outcome)
    _print_tallies(outcome)
    typer.echo(f"Report: {out / 'report.html'}" if share[1] == 1 else _next_steps_for_shard(outcome, cache))
    if outcome.missing:
        raise LexiprobeError("the run is incomplete.\n" + "\n".join(f"{k}: {v}" for k, v in outcome.missing.items()))


def report(
    sweep_file: SweepFile, cache: CacheFile = None, out: OutFolder = None, manifest: ManifestFile = None
) -> None:
    """Write the results from the replies that are in the cache. Asks nothing, and needs no key.

    Example: lexiprobe report sweep.toml --cache supplement.sqlite
    """
    run(sweep_file, cache, out, offline=True, manifest=manifest)


def _shared_cache(url: str) -> "SharedCache":
    from ..sync.shared_cache import SharedCache

    return SharedCache(url)


def _parse_shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{1,6})/(\d{1,6})", text.strip())
    if not match or int(match[1]) >= int(match[2]):
        raise InputError(f"--shard {text}: write I/N with I counted from 0, so three shards are 0/3, 1/3 and 2/3.")
    return int(match[1]), int(match[2])


def _print_tallies(outcome: "RunResult") -> None:
    for label, tally in outcome.tallies.items():
        cost = f" for {dollars(tally.spent)}" if tally.spent else ""
        typer.echo(printable(f"{label}: {tally.bought:,} draws asked{cost}, {tally.cached:,} from the cache."))


def _next_steps_for_shard(outcome: "RunResult", cache: Path) -> str:
    later = any(tally.done < tally.planned and tally.left_to_others for tally in outcome.tallies.values())
    return f"This shard's replies are in {cache}. Merge all the shards' caches with `lexiprobe cache merge`, then " + (
        "run another round of shards on the merged cache: later steps wait for other shards' replies."
        if later
        else "write the results with `lexiprobe report`, unless another shard has asked for one more round."
    )
