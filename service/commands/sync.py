"""`lexiprobe cache push` and `lexiprobe cache pull`."""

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
    """Send a service the replies that it lacks. After a break, run it again.

    Example: lexiprobe cache push http://127.0.0.1:8765
    """
    from ..sync import shared_cache

    if not cache.expanduser().is_file():
        raise InputError(f"{cache}: there is no such cache. Name yours with --cache.")
    moved = shared_cache.push(url, cache.expanduser())
    typer.echo(f"Sent {moved.sent:,} replies. The service had the other {moved.listed - moved.sent:,} already.")


def pull(url: Address, cache: OwnCache = _USUAL_CACHE) -> None:
    """Get the replies that your cache lacks from a service. After a break, run it again.

    Example: lexiprobe cache pull http://127.0.0.1:8765
    """
    from ..sync import shared_cache

    moved = shared_cache.pull(url, cache.expanduser())
    typer.echo(f"Received {moved.sent:,} replies. {cache} had the other {moved.listed - moved.sent:,} already.")
