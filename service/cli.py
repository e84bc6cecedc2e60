"""The `lexiprobe` command."""

import gc
import os
import signal
import sys
from importlib.metadata import version
from io import TextIOWrapper
from typing import Annotated

import typer

from ..common.errors import Interface, LexiprobeError
from .commands import cache, check, compare, datasets, init, labels, plan, prompts, run, serve, status, submit
from .wording import printable

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command()(init.init)
app.command()(check.check)
app.command()(plan.plan)
app.command()(run.run)
app.command()(status.status)
app.command()(run.report)
app.command()(compare.compare)
app.command()(serve.serve)
app.command()(submit.submit)
app.command(hidden=True)(submit.slurm_job)
app.add_typer(datasets.app, name="datasets")
app.add_typer(prompts.app, name="prompts")
app.add_typer(labels.app, name="labels")
app.add_typer(cache.app, name="cache")


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"lexiprobe {version('lexiprobe')}")
        raise typer.Exit


@app.callback()
def _lexiprobe(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Ask language models to judge word meaning, and compare them with human raters.

    Exit status: 0 complete; 2 bad input, found before any request; 3 incomplete; 130 interrupted.

    Example: lexiprobe init && lexiprobe run sweep.toml
    """


def main() -> None:
    # At its default, the collector keeps looking through the requests in flight, which are no garbage.
    gc.set_threshold(50_000)
    # After each matrix product, numpy's idle threads would otherwise spin for a while.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    try:
        app()
    except LexiprobeError as error:
        typer.echo(f"error: {printable(error.describe(Interface.COMMAND_LINE))}", err=True)
        sys.exit(error.exit_status)
