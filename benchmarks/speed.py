"""lexiprobe's CPU, throughput, memory and disk, beside its peers', against one local stand-in.

    python benchmarks/speed.py [cpu] [realistic] [throughput] [resume] [million] [large]

Each figure is a whole process's, from start to exit: for lexiprobe, with durable commits, no folding into `n`, and the
analysis and report. Every draw is a different question, which is the costliest case. Only `large` folds: it is
the job of large_job.py.
"""

import sqlite3
import sys
from collections.abc import Callable
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from statistics import median

from large_job import large_job
from peers import IN_FLIGHT, STUDY, write_pairs
from processes import HERE, LEXIPROBE, Cost, measure, megabytes_on_disk, scratch, standin, standin_over_tls

PEERS = {"bare": "bare aiohttp loop", "sdk": "openai SDK", "harness": "lm-evaluation-harness"}
NEEDS = {"bare": "aiohttp", "sdk": "openai", "harness": "lm_eval"}
ROUNDS = 3

MODEL = """
[models.m]
provider = "vllm"
model = "{latency}"
base_url = "{url}"
answer = "{answer}"
concurrency = {in_flight}
draws_per_request = 1
"""


class Bench:
    def __init__(self, url: str, answer: str = "text") -> None:
        self.url, self.answer = url, answer

    def run(self, client: str, requests: int, *, latency: int = 0, folder: Path | None = None) -> Cost:
        with scratch() as fresh:
            folder = folder or fresh
            if client == "lexiprobe":
                command = [LEXIPROBE, "run", self._sweep(folder, requests, latency)]
            else:
                command = [sys.executable, HERE / "peers.py", client, self.url, latency, requests, folder]
            return measure(command, self.url)

    def _sweep(self, folder: Path, pairs: int, latency: int) -> Path:
        write_pairs(folder / "pairs.csv", pairs)
        text = STUDY + MODEL.format(latency=latency, url=self.url, answer=self.answer, in_flight=IN_FLIGHT)
        (folder / "sweep.toml").write_text(text)
        return folder / "sweep.toml"


def cpu(bench: Bench) -> None:
    clients = ["lexiprobe", *(peer for peer in PEERS if find_spec(NEEDS[peer]))]
    print(f"CPU for each further request, at {IN_FLIGHT} in flight (median and range of {ROUNDS})")
    print_cpu_of_a_request(bench, clients)
    for peer in PEERS.keys() - clients:
        print(f"  {PEERS[peer]:24}not installed: pip install '.[bench]'")


def realistic(_: Bench) -> None:
    with standin_over_tls() as url:
        for path, answer, name in (("reasoning", "text", "2 KB of reasoning"), ("logprobs", "logprobs", "20 logprobs")):
            print(f"CPU for each further request, over TLS and with {name} in each reply")
            print_cpu_of_a_request(Bench(url.replace("/v1", f"/{path}/v1"), answer), ["lexiprobe", "bare"])


def print_cpu_of_a_request(bench: Bench, clients: list[str]) -> None:
    samples: dict[str, list[float]] = {client: [] for client in clients}
    for _ in range(ROUNDS):
        for client in clients:
            few, many = (5_000, 45_000) if client in ("lexiprobe", "bare") else (1_000, 6_000)
            small, large = bench.run(client, few), bench.run(client, many)
            assert (small.requests, large.requests) == (few, many)
            samples[client].append((large.cpu - small.cpu) / (many - few) * 1e6)
    each = {client: median(microseconds) for client, microseconds in samples.items()}
    for client, microseconds in each.items():
        spread = f"({min(samples[client]):.0f} to {max(samples[client]):.0f})"
        ratios = f"{microseconds / each['bare']:5.2f} × bare {microseconds / each['lexiprobe']:5.1f} × lexiprobe"
        print(f"  {PEERS.get(client, client):24}{microseconds:7.0f} µs {spread:16}{ratios}")


def throughput(bench: Bench) -> None:
    """lexiprobe sends its first request alone, which costs a short run a larger share of its time than a long one."""
    ideal = IN_FLIGHT / 0.25
    print(f"Throughput at {IN_FLIGHT} in flight and 250 ms, as a share of {ideal:,.0f} a second (median and range)")
    for requests in (30_000, 100_000):
        rates: dict[str, list[float]] = {"lexiprobe": [], "bare": []}
        for _ in range(ROUNDS):
            for client, shares in rates.items():
                cost = bench.run(client, requests, latency=250)
                shares.append(cost.requests / (cost.seconds + 0.25) / ideal)
        for client, shares in rates.items():
            spread = f"({min(shares):.1%} to {max(shares):.1%})"
            print(f"  {PEERS.get(client, client):24}{median(shares):7.1%} {spread} over {requests:,} requests")


def resume(bench: Bench) -> None:
    small = bench.run("lexiprobe", 20_000)
    with scratch() as folder:
        first = bench.run("lexiprobe", 200_000, folder=folder)
        with closing(sqlite3.connect(folder / "responses.sqlite")) as cache, cache:
            cache.execute("DELETE FROM replies WHERE id % 100 = 0")
        second = bench.run("lexiprobe", 200_000, folder=folder)
    assert (first.requests, second.requests) == (200_000, 2_000)
    print("Resuming 200,000 draws that are 99% cached")
    print(f"  {second.cpu:.1f} s of CPU against the first run's {first.cpu:.1f} s: {second.cpu / first.cpu:.2f}")
    print("Peak memory from 20,000 to 200,000 draws")
    print(f"  {small.megabytes:.0f} MB to {first.megabytes:.0f} MB: {first.megabytes / small.megabytes:.2f} ×")


def million(bench: Bench) -> None:
    with scratch() as folder:
        cost = bench.run("lexiprobe", 1_000_000, folder=folder)
        cache, results = megabytes_on_disk(folder, "responses.sqlite*"), megabytes_on_disk(folder, "results/**/*")
    print("A million draws")
    print(f"  {cost.megabytes:.0f} MB of memory, {cache:.0f} MB of cache, {results:.0f} MB of results")
    print(f"  {cost.cpu:.0f} s of CPU, {cost.requests / cost.seconds:,.0f} requests a second")


def large(bench: Bench) -> None:
    large_job(bench.url)


def main() -> None:
    every_part = (cpu, realistic, throughput, resume, million, large)
    parts: dict[str, Callable[[Bench], None]] = {part.__name__: part for part in every_part}
    if set(sys.argv[1:]) - set(parts):
        sys.exit(__doc__)
    with standin() as url:
        for name in sys.argv[1:] or parts:
            parts[name](Bench(url))


if __name__ == "__main__":
    main()
