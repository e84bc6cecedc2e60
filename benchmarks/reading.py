"""CPU time to load a million pairs, as a multiple of what Python's csv module takes merely to split the same rows."""

import csv
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import polars as pl

from lexiprobe.gold import DatasetFile, Datasets

PAIRS = 1_000_000


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def main(folder: Path) -> None:
    n = pl.int_range(PAIRS)
    pairs = pl.select(
        word1=pl.format("old{}", n % 997), word2=pl.format("new{}", n % 50_021), score=n * 37 % 1001 / 100
    )
    writers = {
        "commas": pairs.write_csv,
        "quoted": partial(pairs.write_csv, quote_style="non_numeric"),
        "semicolons": partial(pairs.write_csv, separator=";", decimal_comma=True),
        "spaces": partial(pairs.write_csv, separator=" ", include_header=False),
        "parquet": pairs.write_parquet,
    }
    for name, write in writers.items():
        write(folder / name)
    peer = seconds(lambda: list(csv.reader((folder / "commas").read_text().splitlines())))
    print(f"{'csv.reader':12}{peer:5.1f} s")
    for name in writers:
        datasets = Datasets({name: DatasetFile(path=name, language="en", scale=(0, 10))}, folder)
        taken = seconds(partial(datasets.load, name))
        assert datasets.load(name).pairs.height == PAIRS
        print(f"{name:12}{taken:5.1f} s  {taken / peer:4.1f}x")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
