"""lexiprobe's CPU, throughput, memory and disk, beside its peers', against one local stand-in.

    python benchmarks/speed.py [cpu] [realistic] [throughput] [reruns] [million] [large]
    python benchmarks/speed.py start OTHER_CHECKOUT

Each figure is a whole process's, from start to exit: for lexiprobe, with durable commits, no folding into `n`, and the
analysis and report. Every draw is a different question, which is the costliest case. Only `large` folds: it is
the job of large_job.py.
"""

import shutil
import sys
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from statistics import median

from large_job import large_job
from peers import IN_FLIGHT, STUDY, write_pairs
from processes import HERE, LEXIPROBE, Cost, installed, measure, megabytes_on_disk, scratch, standin, standin_over_tls

PEERS = {
    "transport": "loop on our transport",
    "bare": "bare aiohttp loop",
    "sdk": "openai SDK",
    "harness": "lm-evaluation-harness",
}
NEEDS = {"transport": "aiohttp", "bare": "aiohttp", "sdk": "openai", "harness": "lm_eval"}
ROUNDS = 3
ONLY_IMPORTS = "import gc; gc.disable(); import lexiprobe.service.cli, lexiprobe.service.runs.runner; gc.freeze()"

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
            few, many = (5_000, 45_000) if client in ("lexiprobe", "bare", "transport") else (1_000, 6_000)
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


def reruns(bench: Bench) -> None:
    """A sweep of 99,000 pairs is run, run again with 1,000 more, and run once more.

    Start-up is a run of 20 pairs or, for the last run, which analyses nothing, only the imports.
    """
    unchanged, grown = [], []
    for _ in range(ROUNDS):
        start_up = bench.run("lexiprobe", 20).cpu
        with scratch() as folder:
            first = bench.run("lexiprobe", 99_000, folder=folder)
            second = bench.run("lexiprobe", 100_000, folder=folder)
            third = measure([LEXIPROBE, "run", folder / "sweep.toml"], bench.url)
        assert (first.requests, second.requests, third.requests) == (99_000, 1_000, 0)
        imports = measure([sys.executable, "-c", ONLY_IMPORTS], bench.url)
        grown.append((second.cpu - start_up) / (first.cpu - start_up))
        unchanged.append((third.cpu - imports.cpu) / (first.cpu - start_up))
        print(
            f"  {first.cpu:.1f} s, {second.cpu:.1f} s and {third.cpu:.1f} s of CPU, of which {start_up:.1f} s to start"
        )
    print("Running 100,000 items again, against the first run's CPU, start-up aside (median and range)")
    for name, ratios in {"unchanged": unchanged, "1% new": grown}.items():
        print(f"  {name:24}{median(ratios):7.3f} ({min(ratios):.3f} to {max(ratios):.3f})")


def start(other: Path) -> None:
    """`rate` on five words with its check, by this checkout and by another. It needs the catalog's norms."""
    with standin() as url, scratch() as folder:
        (folder / "words.txt").write_text("lantern\ndoubt\npebble\nmercy\norchard\n")
        model = ["--model", "vllm/0", "--base-url", url.replace("/v1", "/logprobs/v1")]
        job = ["rate", folder / "words.txt", "--dimension", "concreteness", *model, "--out", folder / "out", "--yes"]
        commands = installed(HERE.parent, folder / "this"), installed(other, folder / "other")
        seconds: list[list[float]] = [[], []]
        for _ in range(5 * ROUNDS):
            for command, own in zip(commands, seconds, strict=True):
                own.append(measure([*command, *job], url).cpu)
                shutil.rmtree(folder / "out")
    ours, theirs = map(median, seconds)
    print(f"rate on five words with its check: {ours:.2f} s of CPU against {theirs:.2f} s, or {ours / theirs:.2f}")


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
    every_part = (cpu, realistic, throughput, reruns, million, large)
    parts: dict[str, Callable[[Bench], None]] = {part.__name__: part for part in every_part}
    if len(sys.argv) == 3 and sys.argv[1] == "start":
        start(Path(sys.argv[2]))
        return
    if set(sys.argv[1:]) - set(parts):
        sys.exit(__doc__)
    with standin() as url:
        for name in sys.argv[1:] or parts:
            parts[name](Bench(url))


if __name__ == "__main__":
    main()
