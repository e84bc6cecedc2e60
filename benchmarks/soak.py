"""Checks that no dollar is wasted and no reply is lost when runs share a cache and are disturbed.

    python benchmarks/soak.py [SEEDS]

Two sweeps, each with a live model and a batch model, want some of the same draws. Each is run twice at once on one
cache, first under a budget that is too small and then under one that is enough. Meanwhile runs are killed, hung up on
and suspended. The stand-in provider keeps its own bill for each sweep's key, and charges a request when it arrives.
The seed decides the disturbances and the provider's delays. Their timing also depends on the machine.
"""

import asyncio
import random
import signal
import sys
import time
from collections import Counter
from contextlib import closing
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from aiohttp import web

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from support.lab import Lab
from support.runs import Forked, booked, replies_in
from support.vendors import Batch, Vendors

PAIRS = {"first": range(120), "second": range(80, 200)}
DRAWS = 2 * 200
IN_FLIGHT = 4
# A reply has 10 tokens out of the 20 that it may have.
LIVE_DOLLARS, BATCH_DOLLARS, MOST_DOLLARS = 0.01, 0.005, 0.02
TOO_SMALL, ENOUGH = 0.9, 5.0
ROUNDING = 1e-6

SWEEP = """
[models.live]
provider = "openai-compatible"
model = "toy-live"
concurrency = {in_flight}
{shared}

[models.batched]
provider = "openai"
model = "toy-batched"
batch = true
{shared}

[datasets.made-up]
path = "{name}.csv"
language = "en"
scale = [0, 10]

[[experiments]]
kind = "rating"
datasets = ["made-up"]
prompts = ["scale"]
"""
MODEL = """base_url = "{url}"
api_key_env = "SOAK_KEY"
answer = "text"
price = {{ input = 0, output = 1000 }}
params = {{ max_tokens = 20 }}"""

_payer: ContextVar[str] = ContextVar("payer")


class BillingProvider(Vendors):
    """A provider that is slow by a random amount, and bills each sweep's key."""

    def __init__(self, seed: int) -> None:
        super().__init__()
        self.bill = dict.fromkeys(PAIRS, 0.0)
        self.billed_draws = 0
        self._chance = random.Random(seed)
        self.intercept, self.after_submit = self._on_arrival, self._on_batch

    async def _on_arrival(self, request: web.Request) -> None:
        _payer.set(request.headers["Authorization"].removeprefix("Bearer sk-soak-key-of-"))
        if request.path.endswith("/chat/completions"):
            self._charge(1, LIVE_DOLLARS)
        await asyncio.sleep(self._chance.uniform(0, 0.3))

    async def _on_batch(self, batch: Batch) -> None:
        self._charge(len(batch.calls), BATCH_DOLLARS)
        asyncio.get_running_loop().call_later(self._chance.uniform(0, 1.5), self.end, batch)
        # A run that is killed now has a batch whose name it never learnt.
        await asyncio.sleep(self._chance.uniform(0, 0.5))

    def _charge(self, draws: int, dollars_each: float) -> None:
        self.bill[_payer.get()] += draws * dollars_each
        self.billed_draws += draws


@dataclass
class Soak:
    """One seed's sweeps, runs and provider."""

    lab: Lab
    provider: BillingProvider
    chance: random.Random
    disturbances: Counter[str] = field(default_factory=Counter)
    kills: Counter[str] = field(default_factory=Counter)

    def write_sweeps(self) -> None:
        for name, numbers in PAIRS.items():
            self.lab.write(f"{name}.csv", "word1,word2,score\n" + "".join(f"a{i},b{i},{i * 7 % 11}\n" for i in numbers))
            shared = MODEL.format(url=self.provider.url)
            self.lab.write(f"{name}.toml", SWEEP.format(name=name, in_flight=IN_FLIGHT, shared=shared))

    def start(self, sweep: str, budget: float) -> Forked:
        key = {"SOAK_KEY": f"sk-soak-key-of-{sweep}"}
        return Forked(self.lab, "run", f"{sweep}.toml", "--budget", budget, environment=key)

    def run_disturbed(self, budget: float, disturbances: int) -> None:
        """Keeps two runs of each sweep going, and then lets them end."""
        runs = {(sweep, copy): self.start(sweep, budget) for sweep in PAIRS for copy in range(2)}
        hung_up = []
        for _ in range(disturbances):
            self._wait_for_traffic()
            place = self.chance.choice(list(runs))
            kind, run = self.chance.choice(["kill", "hang-up", "suspension"]), runs[place]
            self.disturbances[kind] += run.is_alive()
            if kind == "suspension":
                run.send_signal(signal.SIGSTOP)
                time.sleep(self.chance.uniform(0.1, 1))
                run.send_signal(signal.SIGCONT)
                continue
            if kind == "kill":
                self.kills[place[0]] += 1
                run.kill()
            else:
                run.send_signal(signal.SIGHUP)
                hung_up.append(run)
            runs[place] = self.start(place[0], budget)
        for run in hung_up:
            run.wait()
            assert "Traceback" not in run.said(), run.said()
        for run in runs.values():
            run.finish(0 if budget == ENOUGH else 3)
        for sweep, dollars in self.provider.bill.items():
            assert dollars <= budget + ROUNDING, f"{sweep} was billed ${dollars:.3f} on a budget of ${budget}"

    def check_the_books(self) -> None:
        for sweep, billed in self.provider.bill.items():
            spent, held = booked(self.lab.cache, sweep)
            assert spent - ROUNDING <= billed <= spent + held + ROUNDING, f"{sweep}: {spent=}, {held=}, {billed=}"
            assert held <= self.kills[sweep] * IN_FLIGHT * MOST_DOLLARS + ROUNDING, f"{sweep}: {held=}, {self.kills}"
        assert replies_in(self.lab.cache) == DRAWS
        assert self.bought_twice <= self.kills.total() * IN_FLIGHT
        assert sum(len(batch.calls) for batch in self.provider.batches) == DRAWS / 2

    @property
    def bought_twice(self) -> int:
        return self.provider.billed_draws - DRAWS

    def metrics(self) -> dict[str, bytes]:
        return {sweep: (self.lab.folder / "results" / sweep / "metrics.csv").read_bytes() for sweep in PAIRS}

    def _wait_for_traffic(self) -> None:
        wanted, deadline = len(self.provider.received) + self.chance.randint(1, 16), time.monotonic() + 10
        while len(self.provider.received) < wanted and time.monotonic() < deadline:
            time.sleep(0.005)


def clean_metrics(folder: Path) -> dict[str, bytes]:
    """The metrics of each sweep when it runs undisturbed."""
    with closing(Vendors()) as provider, closing(Lab(folder)) as lab:
        provider.instant = True
        clean = Soak(lab, provider, random.Random())  # pyright: ignore[reportArgumentType]
        clean.write_sweeps()
        for sweep in PAIRS:
            clean.start(sweep, ENOUGH).finish()
        return clean.metrics()


def soak(seed: int, folder: Path, clean: dict[str, bytes], disturbances: int = 16) -> str:
    """Raises AssertionError if a promise is broken. Otherwise it returns a line about what happened."""
    with closing(BillingProvider(seed)) as provider, closing(Lab(folder)) as lab:
        trial = Soak(lab, provider, random.Random(seed))
        trial.write_sweeps()
        trial.run_disturbed(TOO_SMALL, disturbances // 2)
        under_small_budget = ", ".join(f"${dollars:.3f}" for dollars in provider.bill.values())
        trial.run_disturbed(ENOUGH, disturbances // 2)
        trial.check_the_books()
        assert trial.metrics() == clean, "metrics.csv is not that of a clean run"
    happened = ", ".join(f"{number} × {kind}" for kind, number in sorted(trial.disturbances.items()))
    return f"seed {seed}: {happened}; billed {under_small_budget} of ${TOO_SMALL}; {trial.bought_twice} bought twice"


def main() -> None:
    with TemporaryDirectory(dir="/var/tmp") as scratch:
        clean = clean_metrics(Path(scratch, "clean"))
        for seed in range(int(sys.argv[1]) if sys.argv[1:] else 20):
            print(soak(seed, Path(scratch, str(seed)), clean), flush=True)


if __name__ == "__main__":
    main()
