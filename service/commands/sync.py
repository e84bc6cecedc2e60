"""The commands `lexiprobe cache push` and `lexiprobe cache pull`."""

from pathlib import Path
from typing import Annotated

import typer

from ...common.errors import InputError

Address = Annotated[
    str, typer.Argument(metavar="URL", help="Where `lexiprobe serve` answers. Any token is in LEXIPROBE_TOKEN.")
]
OwnCache = Annotated[Path, typer.Option(metavar="FILE", help="Your cache.")]
_USUAL_CACHE = Path("responses.sqlite")


def push(url: Address, cache: OwnCache = _USUAL_CACHE) -> None:
    """Send a service the replies that it lacks. If it is cut short, run it again.

    Example: lexiprobe cache push http://127.0.0.1:8765
    """
    from ..sync import transfer

    if not cache.expanduser().is_file():
        raise InputError("there is no such cache.", "Name yours with --cache.", place=str(cache))
    moved = transfer.push(url, cache.expanduser())
    typer.echo(f"Sent {moved.sent:,} replies. The service had the other {moved.listed - moved.sent:,} already.")


def pull(url: Address, cache: OwnCache = _USUAL_CACHE) -> None:
    """Get the replies that your cache lacks from a service. If it is cut short, run it again.

    Example: lexiprobe cache pull http://127.0.0.1:8765
    """
    from ..sync import transfer

    moved = transfer.pull(url, cache.expanduser())
    typer.echo(f"Received {moved.sent:,} replies. {cache} had the other {moved.listed - moved.sent:,} already.")
