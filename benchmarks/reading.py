"""CPU time and peak memory to load big files, beside a library that merely splits the same file into cells.

Each reading has a process of its own. The time leaves out the imports; the memory is that of the whole process.
"""

import csv
import multiprocessing
import resource
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl
import xlsxwriter
from python_calamine import CalamineWorkbook

from lexiprobe.gold import DatasetFile, Datasets

PAIRS = 1_000_000
WORDS = 400_000


def split_text(path: Path) -> None:
    assert len(list(csv.reader(path.read_text().splitlines()))) == PAIRS + 1


def split_workbook(path: Path) -> None:
    sheet = CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False)
    assert len(sheet.to_python()) == WORDS + 1


def load(path: Path, count: int, **keys: Any) -> None:
    file = DatasetFile(path=path.name, language="en", **keys)
    assert Datasets({"big": file}, path.parent).load("big").items.height == count


def measure(work: Callable[[], None]) -> tuple[float, float]:
    start = time.process_time()
    work()
    return time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def write_files(folder: Path) -> None:
    n = pl.int_range(PAIRS)
    pairs = pl.select(
        word1=pl.format("old{}", n % 997), word2=pl.format("new{}", n % 50_021), score=n * 37 % 1001 / 100
    )
    pairs.write_csv(folder / "commas")
    pairs.write_csv(folder / "quoted", quote_style="non_numeric")
    pairs.write_csv(folder / "semicolons", separator=";", decimal_comma=True)
    pairs.write_csv(folder / "spaces", separator=" ", include_header=False)
    pairs.write_parquet(folder / "parquet")
    with xlsxwriter.Workbook(folder / "words.xlsx", {"constant_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["Word", "Frequency"])
        for row in range(1, WORDS + 1):
            sheet.write_row(row, 0, [f"palabra{row}é", row % 977])


def main(folder: Path) -> None:
    pairs = {
        name: partial(load, folder / name, PAIRS, scale=(0, 10))
        for name in ("commas", "quoted", "semicolons", "spaces", "parquet")
    }
    groups = [
        {"csv.reader": partial(split_text, folder / "commas")} | pairs,
        {
            "calamine": partial(split_workbook, folder / "words.xlsx"),
            "workbook": partial(load, folder / "words.xlsx", WORDS, item="word", scores="none"),
        },
    ]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        pool.submit(write_files, folder).result()
        for group in groups:
            peer = 0.0
            for name, work in group.items():
                seconds, megabytes = pool.submit(measure, work).result()
                peer = peer or seconds
                print(f"{name:12}{seconds:5.1f} s  {seconds / peer:4.1f}x  {megabytes:5.0f} MB", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
