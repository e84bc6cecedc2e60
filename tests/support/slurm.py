"""Stands in for sbatch, squeue and scancel. Jobs wait in a folder until the test runs them."""

import os
import shlex
import subprocess
from unittest.mock import ANY

PROGRAMS = {
    "sbatch": """
        case "$*" in *--partition=none*) echo "invalid partition specified: none" >&2; exit 1;; esac
        case "$*" in *--dependency*) [ -e full ] && { echo "job submit limit" >&2; exit 1; };; esac
        case "$*" in *--clusters=east,west*) set -- "$@" --clusters=west;; esac
        id=$((100 + $(ls | grep -c script)))
        cat >$id.script; printf '%s\\n' "$@" >$id.queued; echo "$id;$(cluster_in $id.queued)"
    """,
    "squeue": """
        wanted=$(printf '%s\\n' "$@" | cluster_in)
        [ $wanted = local ] || echo "CLUSTER: $wanted"
        for job in $(ls | sed -n 's/.queued$//p'); do
            case ",$wanted," in *",$(cluster_in $job.queued),"*) echo $job;; esac
        done
    """,
    "scancel": """[ $(printf '%s\\n' "$@" | cluster_in) = $(cluster_in $1.queued) ] && rm $1.queued""",
}
# As in Slurm, a command reaches only the local cluster unless --clusters names another.
CLUSTER_IN = """cluster_in() { { echo local; sed -n 's/^--clusters=//p' "$@"; } | tail -n 1; }"""


class Job:
    def __init__(self, lab, monkeypatch, queued):
        self._lab, self._monkeypatch, self._queued = lab, monkeypatch, queued
        self.id = queued.stem
        self.script = queued.with_suffix(".script")
        self.options = dict(option.partition("=")[::2] for option in queued.read_text().splitlines())
        spans = [span.split("-") for span in self.options.get("--array", "").partition("%")[0].split(",") if span]
        self.tasks = [task for span in spans for task in range(int(span[0]), int(span[-1]) + 1)]

    def run(self, task=None, status=0):
        words = shlex.split(self.script.read_text())
        self._monkeypatch.setenv("SLURM_ARRAY_TASK_ID", str(task))
        return self._lab.lexiprobe(*words[words.index("slurm-job") :], status=status)

    def start(self, task):
        """From the script itself, in a process that the test may kill."""
        return subprocess.Popen(["sh", self.script], env=os.environ | {"SLURM_ARRAY_TASK_ID": str(task)})

    def end(self):
        self._queued.unlink()


class Slurm:
    def __init__(self, lab, folder, monkeypatch):
        self._lab, self._monkeypatch, self.queue = lab, monkeypatch, folder / "queue"
        self.queue.mkdir(parents=True)
        for name, body in PROGRAMS.items():
            (folder / name).write_text(f"#!/bin/sh\ncd '{self.queue}'\n{CLUSTER_IN}\n{body}\n")
            (folder / name).chmod(0o755)
        monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")

    def jobs(self):
        return [Job(self._lab, self._monkeypatch, file) for file in sorted(self.queue.glob("*.queued"))]

    def submit(self, *flags, shards=3, status=0):
        return self._lab.lexiprobe("submit", "sweep.toml", "--shards", shards, *flags, status=status)

    def drain(self):
        """Runs the queue until it is empty, whatever the exit statuses. Gives what the last job said."""
        said = ""
        while jobs := self.jobs():
            for task in jobs[0].tasks or [None]:
                said = jobs[0].run(task, status=ANY)
            jobs[0].end()
        return said
