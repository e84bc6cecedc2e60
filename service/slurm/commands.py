"""Slurm's own commands."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path

from ...common.errors import InputError

_PATIENCE_SECONDS = 300
# The other SLURM_ variables describe the job that is submitting, and would be taken for the new one's.
_HOW_TO_REACH_SLURM = {"SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_CLUSTERS", "SLURM_JWT"}


def submit(name: str, command: Sequence[str], options: Sequence[str], logs: Path, log_name: str) -> str:
    """Gives the job's id. `log_name` may hold sbatch's patterns."""
    log = f"{str(logs).replace('%', '%%')}/{log_name}"
    ours = ["--parsable", f"--job-name={name}", f"--output={log}", "--open-mode=append", "--nodes=1", "--ntasks=1"]
    printed = _call("sbatch", *options, *ours, script=f"#!/bin/sh\nexec {shlex.join(command)}\n").split()
    # Sites wrap sbatch in scripts that print notices first.
    job = printed[-1].partition(";")[0] if printed else ""
    if not job.isdecimal():
        raise InputError("sbatch gave no job id. Leave out options that submit nothing, such as --test-only.")
    return job


def queued(name: str) -> list[str]:
    """The jobs of this name that are waiting or running."""
    return sorted(set(_call("squeue", "--noheader", "--all", f"--name={name}", "--format=%F").split()))


def cancel(job: str) -> None:
    _call("scancel", job)


def array(indexes: Iterable[int]) -> str:
    """Such as 0-3,7."""
    runs = ([index for _, index in run] for _, run in groupby(enumerate(sorted(indexes)), lambda at: at[1] - at[0]))
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def _call(program: str, *arguments: str, script: str = "") -> str:
    if not shutil.which(program):
        raise InputError(
            f"{program} is not on PATH. Submit from a login node of a Slurm cluster, "
            "or start shards yourself with `lexiprobe run --shard`."
        )
    try:
        done = subprocess.run(
            [program, *arguments],
            input=script,
            env=_environment(),
            capture_output=True,
            text=True,
            errors="surrogateescape",
            timeout=_PATIENCE_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise InputError(f"{program} gave no answer in {_PATIENCE_SECONDS} seconds. Is Slurm down?") from None
    if done.returncode:
        raise InputError(f"{program} failed: {done.stderr.strip()}")
    return done.stdout


def _environment() -> dict[str, str]:
    """Jobs get API keys this way, and no other."""
    inside_a_job = "SLURM_JOB_ID" in os.environ
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("SQUEUE_")
        and (name in _HOW_TO_REACH_SLURM or not (inside_a_job and (name.startswith("SLURM_") or name == "TMPDIR")))
    }
