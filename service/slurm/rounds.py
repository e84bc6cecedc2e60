"""Starts the first round, and decides after each whether there is to be another."""

import sys
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from ...common.errors import InputError, LexiprobeError
from ..dispatch.options import DispatchOptions
from ..dispatch.session import check_model
from ..runs.folder import scratch_in
from ..runs.missing import whats_missing
from ..runs.runner import check_terms, execute
from ..wording import dollars
from . import commands as slurm
from .standing import Standing, take_stock
from .submission import Submission

# For rounds that gain nothing because their tasks were cut short.
_MOST_IDLE_ROUNDS = 2
# The warning lets what is in flight land before the time limit.
_TASK_OPTIONS = ("--requeue", "--signal=B:TERM@60")
_LEXIPROBE = (sys.executable, "-P", "-c", "from lexiprobe.service.cli import main; main()")


class Launched(NamedTuple):
    submission: Submission
    lacking: int
    tasks: str | None
    merge: str


def begin(submission: Submission) -> Launched:
    terms = DispatchOptions(Path(submission.cache), submission.name, budget=submission.budget)
    check_terms(terms)
    with scratch_in(Path(submission.out)):
        pass
    _require_idle(submission)
    standing = take_stock(submission)
    for label, lane in standing.lanes.items() if standing.lacking else ():
        if lane.model.batch:
            raise InputError(f"models.{label}: a batch needs no cluster. Use `lexiprobe run`, or drop `batch`.")
        check_model(label, lane.model, terms)
    _require_idle(submission)
    return _launch(submission, standing)


def conclude(submission: Submission) -> Launched | None:
    """Gives the next round, or else writes the results."""
    standing = take_stock(submission)
    gained = standing.answered > submission.answered
    cut_short = standing.tasks_ended < len(submission.shares)
    if standing.lacking and (gained or (cut_short and submission.idle_rounds < _MOST_IDLE_ROUNDS)):
        return _launch(replace(submission, idle_rounds=0 if gained else submission.idle_rounds + 1), standing)
    terms = DispatchOptions(Path(submission.cache), submission.name, offline=True)
    execute(submission.sweep(), terms, Path(submission.out))
    if standing.lacking:
        raise LexiprobeError(_why_incomplete(submission, standing, cut_short))
    return None


def _require_idle(submission: Submission) -> None:
    if jobs := slurm.queued(submission.job_name):
        raise InputError(
            f"{submission.name} is still in the queue, as jobs {', '.join(jobs)}. Wait for them, or stop them with "
            f"`scancel --name {submission.job_name}`."
        )


def _launch(previous: Submission, standing: Standing) -> Launched:
    lacking = standing.lacking.total()
    left = None if previous.budget is None else max(0, previous.budget - standing.spent)
    shares = {shard: left and left * draws / lacking for shard, draws in sorted(standing.lacking.items())}
    submission = replace(previous, round=previous.round + 1, shares=shares, answered=standing.answered)
    submission.save()
    name, logs, number = submission.job_name, submission.logs, submission.round
    command = [*_LEXIPROBE, "slurm-job", str(submission.folder), str(number)]
    tasks, after = None, []
    if shares:
        options = [*_TASK_OPTIONS, *submission.options, *submission.task_options, f"--array={slurm.array(shares)}"]
        tasks = slurm.submit(name, [*command, "--task"], options, logs, f"%A-round-{number}-shard-%a.log")
        after = [f"--dependency=afterany:{tasks}"]
    try:
        merge = slurm.submit(name, command, [*submission.options, *after], logs, f"%j-round-{number}-merge.log")
    except BaseException:
        if tasks:
            slurm.cancel(tasks)
        raise
    return Launched(submission, lacking, tasks, merge)


def _why_incomplete(submission: Submission, standing: Standing, cut_short: bool) -> str:
    lines = [f"the sweep is incomplete, and round {submission.round} gained nothing, so no other follows."]
    if cut_short:
        lines.append("Its tasks were stopped before they had a reply. Is their --time too short to load the model?")
    else:
        missing = whats_missing(standing.lanes, DispatchOptions(Path(submission.cache), submission.name))
        lines += [f"{label}: {why}" for label, why in missing.items()]
    if submission.budget is not None:
        lines.append(
            f"In all, {dollars(standing.spent)} of the budget of {dollars(submission.budget)} is spent. "
            "Each task had a share of the rest as its own budget."
        )
    lines.append(f"The tasks' logs are in {submission.logs}, and the results so far in {submission.out}.")
    return "\n".join([*lines, "To go on, submit again."])
