"""`lexiprobe submit`, and the command that its jobs run."""

import os
import re
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...common.errors import InputError, LexiprobeError
from ..wording import dollars, printable
from .options import Budget, CacheFile, OutFolder, SweepFile

if TYPE_CHECKING:
    from ..slurm.rounds import Launched
    from ..slurm.submission import Submission

MAX_SHARDS = 10_000


def submit(
    sweep_file: SweepFile,
    shards: Annotated[int, typer.Option(metavar="N", min=1, max=MAX_SHARDS, help="How many tasks share the work.")],
    cache: CacheFile = None,
    out: OutFolder = None,
    budget: Budget = None,
    sbatch: Annotated[
        list[str] | None, typer.Option(metavar="OPTIONS", help="sbatch options for every job, such as its account.")
    ] = None,
    task_sbatch: Annotated[
        list[str] | None, typer.Option(metavar="OPTIONS", help="More sbatch options for the tasks, such as GPUs.")
    ] = None,
) -> None:
    """Run a sweep on Slurm: an array of tasks, then a job that merges, and starts another round or reports.

    To resume after any failure, submit it again.

    Example: lexiprobe submit sweep.toml --shards 8 --task-sbatch "--gres=gpu:1 --time=4:00:00"
    """
    from ...gold import read_text
    from ..runs.runner import cache_of, out_of
    from ..slurm.rounds import begin
    from ..slurm.submission import Submission
    from ..sweep import Sweep

    sweep = Sweep.load(sweep_file)
    submission = Submission(
        name=sweep.name,
        sweep_file=str(sweep_file.expanduser().absolute()),
        sweep_text=read_text(sweep_file.expanduser()),
        cache=str(cache_of(sweep, cache).resolve()),
        out=str(out_of(sweep, out).absolute()),
        shards=shards,
        budget=budget,
        options=_split("--sbatch", sbatch),
        task_options=_split("--task-sbatch", task_sbatch),
    )
    _announce(begin(submission))
    typer.echo(
        printable(
            f"Watch:  squeue --name {submission.job_name}\n"
            f"Stop:   scancel --name {submission.job_name}\n"
            f"Logs:   {submission.logs}\n"
            f"Report: {submission.out}/report.html, once the last job has ended"
        )
    )


def slurm_job(folder: Path, number: int, task: bool = False) -> None:
    """What the jobs of `lexiprobe submit` run."""
    from ..slurm.rounds import conclude
    from ..slurm.submission import Submission

    submission = Submission.load(folder)
    if number != submission.round:
        typer.echo(f"Round {number} is over already.")
    elif task:
        _work(submission, int(os.environ["SLURM_ARRAY_TASK_ID"]))
    elif launched := conclude(submission):
        _announce(launched)
    else:
        typer.echo(f"The sweep is complete. Report: {submission.out}/report.html")


def _work(submission: "Submission", shard: int) -> None:
    from ..slurm.task import work

    try:
        outcome = work(submission, shard)
    except KeyboardInterrupt:
        typer.echo("Stopped by Slurm. Every reply received is kept.", err=True)
        raise
    for label, tally in outcome.tallies.items():
        cost = f" for {dollars(tally.spent)}" if tally.spent else ""
        typer.echo(printable(f"{label}: {tally.bought:,} draws asked{cost}."))
    if outcome.missing:
        raise LexiprobeError("this shard is incomplete.\n" + "\n".join(f"{k}: {v}" for k, v in outcome.missing.items()))


def _announce(launched: "Launched") -> None:
    submission = launched.submission
    if launched.tasks:
        typer.echo(
            f"Round {submission.round}: job {launched.tasks} has {len(submission.shares):,} of {submission.shards:,} "
            f"shards ask for {launched.lacking:,} draws, and for any that follow from them. Job {launched.merge} then "
            "merges, and starts another round or reports."
        )
    else:
        typer.echo(f"The cache holds every reply already. Job {launched.merge} writes the results.")


def _split(flag: str, texts: list[str] | None) -> list[str]:
    try:
        options = [option for text in texts or () for option in shlex.split(text)]
    except ValueError as error:
        raise InputError(f"{flag}: {str(error).lower()}. Write the options as you would for sbatch.") from None
    if options and not options[0].startswith("-"):
        raise InputError(f'{flag}: write options as you would for sbatch, such as {flag} "--time=4:00:00".')
    if re.search(r"(^| )--export[= ]\S*=", " ".join(options)):
        raise InputError(
            f"{flag}: options are saved in a file, so --export may give no value. Jobs get your environment as it is."
        )
    return options
