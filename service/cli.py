"""The `lexiprobe` command: its subcommands, its signals, and how it ends."""

import gc
import os
import signal
import sys
from contextlib import suppress
from importlib.metadata import version
from io import TextIOWrapper
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperGroup

from ..common.errors import Interface, LexiprobeError
from ..common.files import file_problem
from . import logs
from .commands import (
    batches,
    cache,
    check,
    compare,
    datasets,
    init,
    labels,
    plan,
    prompts,
    rate,
    raters,
    run,
    serve,
    status,
    submit,
)
from .dispatch.stopping import HangUp
from .wording import printable


def _be_verbose(wanted: bool) -> None:
    if wanted:
        logs.show_everything()


def _verbose_option(
    _: Annotated[
        bool,
        typer.Option(
            "-v", "--verbose", callback=_be_verbose, expose_value=False, help="Log what happens, with the time."
        ),
    ] = False,
) -> None:
    """Holds the option that every command gets."""


class _VerboseEverywhere(TyperGroup):
    """The top command. It gives `-v` to itself and to every command below it."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        holder = typer.Typer(add_completion=False)
        holder.command()(_verbose_option)
        option, commands = typer.main.get_command(holder).params[0], [self]
        for command in commands:
            command.params.append(option)
            commands += getattr(command, "commands", {}).values()


app = typer.Typer(cls=_VerboseEverywhere, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command()(rate.rate)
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


def main() -> None:
    # At its default, the collector keeps looking through the requests in flight, which are no garbage.
    gc.set_threshold(50_000)
    # After each matrix product, numpy's idle threads would otherwise spin for a while.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    _stop_cleanly_on_signals()
    logs.show_warnings()
    try:
        try:
            app()
        finally:
            sys.stdout.flush()
    except LexiprobeError as error:
        _exit_with(error)
    except OSError as error:
        place = "a file" if _can_write(sys.stdout) else "standard output"
        _exit_with(LexiprobeError.of(file_problem(error, place)))
    except MemoryError:
        _exit_with(LexiprobeError("lexiprobe ran out of memory.", "Allow it more (`ulimit -v`), or split the job."))


def _stop_cleanly_on_signals() -> None:
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    terminals = [descriptor for descriptor in (1, 2) if os.isatty(descriptor)]

    def hang_up(*_: object) -> NoReturn:
        # Both the system and the shell send this signal, and a closed terminal fails every write.
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        for descriptor in terminals:
            _discard_output(descriptor)
        raise HangUp

    # `nohup` has it ignored, so that the run carries on.
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, hang_up)


def _can_write(stream: Any) -> bool:
    """A stream that fails is pointed at nothing, or else Python would report the failure once more as it exits."""
    try:
        stream.flush()
    except OSError:
        _discard_output(stream.fileno())
        return False
    return True


def _discard_output(descriptor: int) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)


def _exit_with(error: LexiprobeError) -> NoReturn:
    with suppress(OSError):
        typer.echo(f"error: {printable(error.describe(Interface.COMMAND_LINE))}", err=True)
    _can_write(sys.stderr)
    sys.exit(error.exit_status)
