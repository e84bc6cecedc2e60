"""The commands under `lexiprobe batches`, which list and cancel the batches that a cache is waiting for."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ...common.errors import InputError, LexiprobeError, Problem, suggest
from ..wording import dollars, duration, printable
from .options import CacheFile

if TYPE_CHECKING:
    from ...cache.batches import BatchRecord

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="List and cancel open batches.")


@app.command("list")
def list_(
    sweep_file: Annotated[
        Path | None, typer.Argument(metavar="[SWEEP]", help="Only this sweep's batches.", show_default=False)
    ] = None,
    cache: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The cache. Default: responses.sqlite here, or beside SWEEP.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Show the batches whose replies have not been collected yet. Asks no provider, and needs no key.

    Example: lexiprobe batches list sweep.toml
    """
    import asyncio
    import json

    from ..dispatch.batch_cancelling import list_batches
    from ..runs.runner import cache_of
    from ..sweep import Sweep
    from .output import print_table

    sweep = sweep_file and Sweep.load(sweep_file)
    cache = cache_of(sweep, cache) if sweep else (cache or Path("responses.sqlite")).expanduser()
    if not sweep and not cache.exists():
        raise InputError("there is no such cache.", "Name a sweep file, or a cache with --cache.", place=str(cache))
    rows = [_facts(batch) for batch in asyncio.run(list_batches(cache)) if not sweep or batch.sweep == sweep.name]
    if as_json:
        typer.echo(json.dumps(rows, indent=2))
    elif rows:
        print_table(
            ("batch", "sweep", "provider", "model", "draws", "most it can cost", "submitted"), map(_cells, rows)
        )
    else:
        typer.echo(printable(f"{sweep.name if sweep else cache} has no open batch."))


@app.command()
def cancel(
    sweep_file: Annotated[
        Path, typer.Argument(metavar="[SWEEP]", help="The sweep file, which says how to reach each provider.")
    ] = Path("sweep.toml"),
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[BATCH]...", help="Default: all of that sweep's batches.", show_default=False),
    ] = None,
    cache: CacheFile = None,
    forget: Annotated[
        bool, typer.Option("--forget", help="Give up a batch that cannot be reached. It is charged in full.")
    ] = False,
) -> None:
    """Cancel open batches, and keep the replies that were finished. Stop any run that is waiting for them first.

    Example: lexiprobe batches cancel sweep.toml
    """
    import asyncio

    from ...clients import Model
    from ..dispatch.batch_cancelling import cancel_batches, list_batches
    from ..runs.runner import cache_of
    from ..sweep import Sweep

    sweep = Sweep.load(sweep_file)
    cache = cache_of(sweep, cache)
    listed = {batch.name: batch for batch in asyncio.run(list_batches(cache))}
    for name in set(names or ()) - listed.keys():
        raise InputError(
            f"no open batch is called {name!r}.", suggest(name, listed) if listed else "", place=str(cache)
        )
    chosen = [batch for name, batch in listed.items() if (name in names if names else batch.sweep == sweep.name)]
    if not chosen:
        typer.echo(printable(f"{sweep.name} has no open batch."))
        return
    models = [model for model in sweep.models.values() if isinstance(model, Model)]
    cancelling = cancel_batches(cache, chosen, models, lambda line: typer.echo(printable(line)), forget=forget)
    if problems := asyncio.run(cancelling):
        raise LexiprobeError.of(Problem("not every batch was cancelled."), *problems)


def _facts(batch: "BatchRecord") -> dict[str, Any]:
    from ...cache.entries import settings_from

    settings = settings_from(batch.form)
    return {
        "batch": batch.name,
        "sweep": batch.sweep,
        "provider": settings.provider,
        "model": settings.model,
        "draws": batch.size,
        "reserved_usd": batch.reserved,
        "submitted": batch.sent,
    }


def _cells(facts: dict[str, Any]) -> list[str]:
    submitted = f"{duration(time.time() - facts['submitted'])} ago" if facts["submitted"] else "not yet"
    names = [facts[key] for key in ("batch", "sweep", "provider", "model")]
    return [*names, f"{facts['draws']:,}", dollars(facts["reserved_usd"] or None), submitted]
