"""Wide studies: many models, datasets or columns. Each figure is a whole command's CPU and memory.

    python benchmarks/wide.py [--against CHECKOUT] [--rounds N] [report] [gaps] [grid] [compare] [columns]

CHECKOUT is the folder of another version of lexiprobe, which then does the same work in turn with this one.
"""

import argparse
import json
import random
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median

from peers import word
from processes import HERE, Cost, installed, measure, scratch, standin

PAIRS = 100
COLUMNS = 1990

SWEEP = """
[models.{name}]
provider = "vllm"
model = "0"
base_url = "{url}"
answer = "text"
grid = {{ seed = {seeds} }}

[prompts.short]
template = "How similar are {{word1}} and {{word2}}?"
scale = [0, 6]

[[experiments]]
kind = "rating"
datasets = {datasets}
prompts = ["short"]
"""
DATASET = """
[datasets.{name}]
path = "{name}.csv"
language = "en"
scale = [0, 10]
"""


class Checkout:
    """Runs the commands of one version of lexiprobe."""

    def __init__(self, name: str, code: Path, folder: Path, url: str) -> None:
        self.name, self._command, self._url = name, installed(code, folder), url

    def run(self, *arguments: object) -> Cost:
        return measure([*self._command, *arguments], self._url)

    def first_run(self, sweep: Path) -> Cost:
        """Forgets any earlier one, and leaves its replies."""
        for folder in ("results", ".lexiprobe"):
            shutil.rmtree(sweep.with_name(folder), ignore_errors=True)
        for file in sweep.parent.glob("responses.sqlite*"):
            file.unlink()
        return self.run("run", sweep)

    def report(self, sweep: Path, *, after_a_run: bool = False) -> Cost:
        """In a copy that has the replies and nothing else, so that only such a run leaves anything to reuse."""
        with scratch() as fresh:
            shutil.copytree(sweep.parent, fresh / "copy", ignore=shutil.ignore_patterns("results", ".lexiprobe"))
            if after_a_run:
                self.run("run", fresh / "copy" / sweep.name)
            return self.run("report", fresh / "copy" / sweep.name)


class Bench:
    """This checkout comes first. The last one buys the replies, since the newer can read the older's cache."""

    def __init__(self, checkouts: Sequence[Checkout], folder: Path, url: str, rounds: int) -> None:
        self._checkouts, self._folder, self._url, self._rounds = checkouts, folder, url, rounds

    def report(self) -> None:
        sweep = self._sweep("m", models=20, datasets=40)
        self._checkouts[-1].run("run", sweep)
        title = f"report on 20 models and 40 datasets of {PAIRS} pairs"
        self._in_turn(f"{title}, from the cache alone", lambda one: one.report(sweep))
        self._in_turn(f"{title}, beside its finished results", lambda one: one.report(sweep, after_a_run=True))

    def gaps(self) -> None:
        """Real models leave some items unrated, so that each two of them must be compared on items of their own."""
        sweep = self._sweep("p", models=20, datasets=40, path="/gaps/v1")
        self._checkouts[-1].run("run", sweep)
        self._in_turn("the same report from the cache alone, with 2% unrated", lambda one: one.report(sweep))

    def grid(self) -> None:
        """Only this checkout. Up to 100 models are tested in all their pairs, so 110 shows the growth beyond that."""
        own, sweeps = self._checkouts[0], {size: self._sweep("g", models=size) for size in (1, 60, 110, 600)}
        for name, work in (("run", own.first_run), ("report", own.report)):
            rounds = [{size: work(sweep) for size, sweep in sweeps.items()} for _ in range(self._rounds)]
            costs = {size: [each[size] for each in rounds] for size in sweeps}
            print(f"{name} on a grid, where one model stands for the start-up")
            for unit, field in (("s of CPU", "cpu"), ("MB", "megabytes")):
                used = {size: median(getattr(cost, field) for cost in each) for size, each in costs.items()}
                ratios = (f"{(used[600] - used[1]) / (used[few] - used[1]):.1f} times {few}" for few in (60, 110))
                sizes = ", ".join(f"{size}: {amount:.1f}" for size, amount in used.items())
                print(f"  {unit:9}{sizes}. Beyond start-up, 600 take {' and '.join(ratios)}", flush=True)

    def compare(self) -> None:
        sweeps = [self._sweep(name, models=40) for name in "ab"]
        for sweep in sweeps:
            self._checkouts[-1].run("run", sweep)
        runs = [sweep.parent / "results" / "sweep" for sweep in sweeps]
        title = "compare on 40 models a side, with no namesakes"
        self._in_turn(title, lambda one: one.run("compare", *runs, "--out", self._folder / f"compared by {one.name}"))

    def columns(self) -> None:
        chance, table = random.Random(0), self._folder / "raters.csv"
        rows = [["word1", "word2", *(f"rater{number}" for number in range(COLUMNS - 2))]]
        for pair in range(PAIRS):
            rows.append([word(2 * pair), word(2 * pair + 1), *chance.choices([*"1234567", "NA"], k=COLUMNS - 2)])
        table.write_text("".join(",".join(row) + "\n" for row in rows))
        self._in_turn(f"datasets show on {COLUMNS:,} columns", lambda one: one.run("datasets", "show", table))

    def _in_turn(self, title: str, work: Callable[[Checkout], Cost]) -> None:
        rounds = [[work(one) for one in self._checkouts] for _ in range(self._rounds)]
        print(f"{title} (median of {self._rounds})")
        for one, costs in zip(self._checkouts, zip(*rounds, strict=True), strict=True):
            cpu, wall, megabytes, *_ = map(median, zip(*costs, strict=True))
            print(f"  {one.name:14}{cpu:6.1f} s of CPU, {wall:.1f} s in all, {megabytes:.0f} MB", flush=True)
        if len(self._checkouts) > 1:
            print(
                f"  CPU against the other, by round: {', '.join(f'{a.cpu / b.cpu:.2f}' for a, b in rounds)}", flush=True
            )

    def _sweep(self, name: str, models: int, datasets: int = 1, path: str = "/v1") -> Path:
        """A grid of seeds. In each dataset, about half of the words stand in several pairs."""
        folder, names = self._folder / f"{name}{models}", [f"set{number}" for number in range(datasets)]
        folder.mkdir()
        for number, dataset in enumerate(names):
            chance, words = random.Random(number), [word(number * PAIRS + each) for each in range(PAIRS)]
            partners = [chance.choice(words[:place] or ["first"]) for place in range(PAIRS)]
            rows = (f"{one},{other},{chance.uniform(0, 10):.2f}\n" for one, other in zip(words, partners, strict=True))
            (folder / f"{dataset}.csv").write_text("word1,word2,score\n" + "".join(rows))
        url = self._url.replace("/v1", path)
        text = SWEEP.format(name=name, url=url, seeds=list(range(models)), datasets=json.dumps(names))
        (folder / "sweep.toml").write_text(text + "".join(DATASET.format(name=dataset) for dataset in names))
        return folder / "sweep.toml"


def main() -> None:
    parts = {part.__name__: part for part in (Bench.report, Bench.gaps, Bench.grid, Bench.compare, Bench.columns)}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--against", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    versions = {"this checkout": HERE.parent} | ({"the other": options.against} if options.against else {})
    with scratch() as folder, standin() as url:
        checkouts = [Checkout(name, code, folder / name, url) for name, code in versions.items()]
        for part in options.parts:
            parts[part](Bench(checkouts, folder, url, options.rounds))


if __name__ == "__main__":
    main()
