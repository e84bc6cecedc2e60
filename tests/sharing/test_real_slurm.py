"""`lexiprobe submit` on a real Slurm, whose one node is this machine."""

import os
import re
import subprocess
import time
from collections import Counter

import pytest

from support.caches import contents
from support.interpreter import Interpreter
from support.standin import prompt_of

pytestmark = pytest.mark.skipif(
    not os.environ.get("LEXIPROBE_TEST_SLURM"), reason="set LEXIPROBE_TEST_SLURM=1 where a one-node Slurm is running"
)


def slurm(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def wait_until(condition):
    deadline = time.monotonic() + 500
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.5)


@pytest.fixture
def submit(lab, monkeypatch):
    """Gives the array's id, and a function that waits for the last round and gives all the logs."""
    monkeypatch.setenv("LEXIPROBE_NETWORK_FOLDERS", str(lab.folder))
    names = []

    def finish():
        wait_until(lambda: not slurm("squeue", "--noheader", "--name", names[-1]))
        return {log.name.split("-", 1)[1]: log.read_text() for log in lab.folder.rglob("*.log")}

    def submit():
        said = lab.lexiprobe("submit", "sweep.toml", "--shards", 3, "--sbatch", "--time=20")
        names.append(re.search(r"--name (\S+)", said)[1])
        return re.search(r"job (\d+)", said)[1], finish

    yield submit
    for name in names:
        slurm("scancel", "--name", name)


def test_one_task_is_cancelled_and_one_requeued_midway(lab, server, submit):
    lab.rating_sweep(server, pairs=300, concurrency=1)
    server.latency = 0.5
    array, finish = submit()
    journals = lab.folder / "responses.sqlite-slurm" / "sweep"
    wait_until(lambda: sum(file.stat().st_size > 1000 for file in journals.glob("*.journal")) == 3)
    slurm("scancel", f"{array}_1")
    slurm("scontrol", "requeue", f"{array}_2")
    wait_until(lambda: slurm("squeue", "--noheader", "--jobs", f"{array}_2", "--format=%T").strip() == "PENDING")
    slurm("scontrol", "update", f"JobId={array}_2", "StartTime=now")
    wait_until(lambda: len(list(journals.glob("2-*.journal"))) == 2)
    server.latency = 0
    logs = finish()
    assert "Stopped by Slurm" in logs["round-1-shard-1.log"]
    assert "1 of 3 shards" in logs["round-1-merge.log"]
    assert "The sweep is complete" in logs["round-2-merge.log"]
    assert len(server.requests) == len(contents(lab.cache)) == 300
    assert lab.manifest()["complete"]


def test_a_round_trip_goes_on_by_itself_to_the_report(lab, server, submit, tmp_path):
    Interpreter(lab, server).write()
    logs = submit()[1]()
    assert "round-2-merge.log" in logs
    by_shards = Counter(map(prompt_of, server.requests))
    server.requests.clear()
    lab.run("--cache", tmp_path / "whole.sqlite", "--out", "whole")
    assert by_shards == Counter(map(prompt_of, server.requests))
    assert (lab.folder / "whole" / "metrics.csv").read_bytes() == (lab.results / "metrics.csv").read_bytes()
