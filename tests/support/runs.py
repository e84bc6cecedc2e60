"""Two cheap ways to start a run: `ask` in this process, and the command in a fork that a test can signal."""

import os
import resource
import signal
import time
import warnings
from collections import Counter
from itertools import count
from typing import NamedTuple

from lexiprobe.service import Model, ask
from support.caches import sql
from support.lab import _FORKS, _checked, _main

# The stand-ins count 10 tokens out. So with these settings a request costs a cent, and cannot cost more.
A_CENT_EACH = {"price": {"input": 0, "output": 1000}, "params": {"max_tokens": 10}}

_numbers = count()


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


class Asked(NamedTuple):
    statuses: Counter
    warning: str


class Asker:
    """Puts prompts such as "Rate w7." to a stand-in, with the lab's cache."""

    def __init__(self, lab, server, **model):
        self.cache = lab.cache
        self.model = {"provider": "openai-compatible", "model": "toy", "base_url": server.url, "answer": "text"} | model

    def frame(self, words=20, *, model=None, **options):
        """Unlike a call, this is safe on several threads."""
        items = [{"word": f"w{number}"} for number in (range(words) if isinstance(words, int) else words)]
        asked = Model(**self.model | (model or {}))
        return ask(asked, "Rate {word}.", items, cache=self.cache, progress=False, **options)

    def __call__(self, words=20, **options):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("ignore")
            warnings.simplefilter("always", UserWarning)
            frame = self.frame(words, **options)
        return Asked(Counter(frame["status"]), "\n".join(str(warning.message) for warning in caught))


def booked(cache, sweep="ask"):
    """The dollars that the ledger counts as spent, and those that it holds for requests and batches."""
    [(spent, in_flight)] = sql(cache, "SELECT total(spent), total(at_risk) FROM runs WHERE sweep = ?", sweep)
    [(in_batches,)] = sql(cache, "SELECT total(reserved) FROM batches WHERE sweep = ?", sweep)
    return round(spent, 9), round(in_flight + in_batches, 9)


def replies_in(cache):
    return sql(cache, "SELECT count(*) FROM replies")[0][0]


def _main_on_a_harsh_machine(limits, nohup, *arguments):
    for kind, limit in limits.items():
        resource.setrlimit(kind, limit)
    signal.signal(signal.SIGHUP, signal.SIG_IGN if nohup else signal.SIG_DFL)
    _main(*arguments)


class Forked:
    """A `lexiprobe` command that runs beside the test. `limits` are for `resource.setrlimit`."""

    def __init__(self, lab, *arguments, limits=None, nohup=False, environment=None):
        name = f"fork-{os.getpid()}-{next(_numbers)}"
        self._logs = [lab.folder.parent / f"{name}.{stream}" for stream in ("stdout", "stderr")]
        for log in self._logs:
            log.touch()
        command = ([*map(str, arguments)], lab.folder, os.environ | (environment or {}), self._logs)
        self._process = _FORKS.Process(target=_main_on_a_harsh_machine, args=(limits or {}, nohup, *command))
        self._process.start()
        self.pid = self._process.pid
        lab._processes.append(self)

    def is_alive(self):
        return self._process.is_alive()

    def send_signal(self, number):
        if self.is_alive():
            os.kill(self.pid, number)

    def kill(self):
        self._process.kill()
        self.wait()

    def wait(self):
        self._process.join(600)
        return self._process.exitcode

    def said(self):
        return "".join(log.read_text() for log in self._logs)

    def finish(self, status=0):
        """Checks the exit status and gives all that was printed."""
        ended_with = self.wait()
        return _checked(self.said(), ended_with, status)
