"""The arguments that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

SweepFile = Annotated[Path, typer.Argument(metavar="SWEEP", help="The sweep file.", show_default=False)]
CacheFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="The cache. Default: responses.sqlite beside the sweep file.")
]
OutFolder = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Where results go. Default: results/NAME beside the sweep file.")
]
ManifestFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Replay a finished run with exactly its replies. Asks nothing.")
]
Budget = Annotated[
    float | None, typer.Option(metavar="USD", help="The most that all runs of this sweep may spend, together.")
]
KeepGoing = Annotated[
    bool, typer.Option("--keep-going", help="Go on asking a model whose replies are all cut off or rejected.")
]
