"""The `lexiprobe` command: its subcommands, and how it ends."""

import atexit
import gc
import os
import sys
from importlib.metadata import version
from threading import Timer
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperGroup

from ..common.errors import Interface, LexiprobeError
from ..common.files import file_problem
from ..common.text import printable
from .commands import (
    allow,
    batches,
    cache,
    check,
    compare,
    datasets,
    init,
    labels,
    plan,
    prompts,
    publish,
    rate,
    raters,
    replies,
    run,
    serve,
    status,
    streams,
    submit,
    tuning,
)
from .commands.options import refuse_repeats
from .console import logs

_SECONDS_OF_A_SHORT_COMMAND = 3


def _be_verbose(wanted: bool) -> None:
    if wanted:
        logs.show_everything()


def _verbose_option(
    verbose: Annotated[
        bool,
        typer.Option(
            "-v", "--verbose", callback=_be_verbose, expose_value=False, help="Log what happens, with the time."
        ),
    ] = False,
) -> None:
    """Holds the option that every command gets."""


class _TopCommand(TyperGroup):
    """It gives `-v` to itself and to every command below it, and refuses an option whose value would be dropped."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        holder = typer.Typer(add_completion=False)
        holder.command()(_verbose_option)
        option, commands = typer.main.get_command(holder).params[0], [self]
        for command in commands:
            command.params.append(option)
            commands += getattr(command, "commands", {}).values()

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        command: Any = self
        for word in args:
            command = getattr(command, "commands", {}).get(word, command)
        refuse_repeats(command.params, args)
        return super().parse_args(ctx, args)


app = typer.Typer(cls=_TopCommand, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command()(rate.rate)
app.command()(init.init)
app.command()(allow.allow)
app.command()(check.check)
app.command()(plan.plan)
app.command()(run.run)
app.command()(status.status)
app.command()(replies.replies)
app.command()(run.report)
app.command()(compare.compare)
app.command()(tuning.tuning)
app.command()(publish.publish)
app.command()(serve.serve)
app.command()(submit.submit)
app.command(hidden=True)(submit.slurm_job)
app.add_typer(datasets.app, name="datasets")
app.add_typer(prompts.app, name="prompts")
app.add_typer(labels.app, name="labels")
app.add_typer(raters.app, name="raters")
app.add_typer(batches.app, name="batches")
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


def _spare_the_collector() -> None:
    """By default, it looks for garbage among the imports and the requests in flight, where there is none."""
    gc.set_threshold(50_000)
    gc.disable()
    later = Timer(_SECONDS_OF_A_SHORT_COMMAND, gc.enable)
    later.daemon = True
    later.start()
    atexit.register(gc.freeze)


def main() -> None:
    _spare_the_collector()
    # After each matrix product, numpy's idle threads would otherwise spin for a while.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    # Polars would keep freed memory for a second or so, which adds a quarter to the peak of reading a long list.
    os.environ.setdefault("_RJEM_MALLOC_CONF", "dirty_decay_ms:50,muzzy_decay_ms:0")
    streams.name_standard_output_in_errors()
    logs.show_warnings()
    try:
        try:
            streams.stop_cleanly_on_signals()
            app()
        finally:
            sys.stdout.flush()
    except KeyboardInterrupt:
        # Typer does the same, but only once it has built the commands.
        sys.exit(130)
    except LexiprobeError as error:
        _exit_with(error)
    except OSError as error:
        _exit_with(LexiprobeError.of(file_problem(error, "a file")))
    except MemoryError:
        _exit_with(LexiprobeError("lexiprobe ran out of memory.", "Allow it more (`ulimit -v`), or split the job."))


def _exit_with(error: LexiprobeError) -> NoReturn:
    try:
        typer.echo(f"error: {printable(error.describe(Interface.COMMAND_LINE))}", err=True)
    except OSError:
        streams.discard_output(sys.stderr.fileno())
    sys.exit(error.exit_status)
