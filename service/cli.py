"""The `lexiprobe` command."""

import sys

import typer

from ..common.errors import LexiprobeError

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.callback()
def _lexiprobe() -> None:
    """Ask language models to judge word meaning, and compare them with human raters."""


def main() -> None:
    try:
        app()
    except LexiprobeError as error:
        typer.echo(f"error: {error}", err=True)
        sys.exit(error.exit_status)
