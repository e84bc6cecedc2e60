"""Reads the ratings back from a results folder, whichever version of lexiprobe wrote it."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
import polars as pl

from ...analysis.comparison.metrics import RatedItems
from ...analysis.comparison.runs import FinishedRun
from ...analysis.findings import Scope
from ...common.errors import InputError
from ...common.items import ITEM_TYPES, is_detail
from ...common.status import DrawStatus
from ...experiments.kinds import KINDS, experiment_of_kind
from .manifest import MANIFEST, read_manifest

_SERIES = ("experiment", "model", "dataset", "prompt")
_ITEM_COLUMNS = list(dict.fromkeys(column for item_type in ITEM_TYPES for column in item_type.columns))


class _Experiment(msgspec.Struct):
    kind: str
    name: str | None = None


class _Sweep(msgspec.Struct):
    experiments: list[_Experiment]
    seed: int = 0


class _Run(msgspec.Struct):
    """The parts of a manifest that say what was run."""

    complete: bool
    sweep: _Sweep


def read_runs(paths: Sequence[Path]) -> list[FinishedRun]:
    """Each path is a results folder, or a file in one."""
    folders = [(path.parent if path.is_file() else path).resolve() for path in map(Path.expanduser, paths)]
    if len(set(folders)) < max(2, len(folders)):
        raise InputError("a comparison needs two or more different runs.", "Name the results folder of each.")
    return [_read_run(folder, name) for folder, name in zip(folders, _short_names(folders), strict=True)]


def _short_names(folders: Sequence[Path]) -> list[str]:
    """Each folder's name or, where two are named alike, the parts of its path that are not common to them all."""
    if len({folder.name for folder in folders}) == len(folders):
        return [folder.name for folder in folders]
    common = set.intersection(*(set(folder.parts) for folder in folders))
    names = ["/".join(part for part in folder.parts if part not in common) or folder.name for folder in folders]
    return names if len(set(names)) == len(names) else list(map(str, folders))


def _read_run(folder: Path, name: str) -> FinishedRun:
    if not (folder / MANIFEST).is_file():
        cure = "Name the folder that holds a run's report.html, such as results/sweep."
        raise InputError(f"it is not the results of a run, since it has no {MANIFEST}.", cure, place=str(folder))
    read_manifest(folder / MANIFEST)
    try:
        run = msgspec.json.decode((folder / MANIFEST).read_bytes(), type=_Run)
        surveys = [
            one.name or one.kind
            for one in run.sweep.experiments
            if one.kind in KINDS and experiment_of_kind(one.kind).scores_items
        ]
        if not surveys:
            raise InputError("this run has no experiment that rates a dataset.", place=str(folder))
        means = _mean_ratings(folder / "ratings.parquet", surveys)
    except (OSError, msgspec.ValidationError, pl.exceptions.PolarsError) as error:
        cause = f"its ratings cannot be read: {str(error).partition(chr(10))[0]}."
        raise InputError(cause, "Write the results again, with `lexiprobe report`.", place=str(folder)) from None
    ratings = [
        RatedItems(
            run=name,
            experiment=experiment,
            scope=Scope(*scope),
            items=items,
            awaited=0 if run.complete else int(items["awaited"].sum()),
        )
        for (experiment, *scope), items in means.partition_by(_SERIES, as_dict=True, include_key=False).items()
    ]
    return FinishedRun(name, run.sweep.seed, run.complete, ratings, means["by_a_model"].any())


def _mean_ratings(path: Path, experiments: Sequence[str]) -> pl.DataFrame:
    draws = pl.scan_parquet(path, glob=False)
    columns = [column for column in _ITEM_COLUMNS if column in draws.collect_schema()]
    columns += filter(is_detail, draws.collect_schema())
    reference = pl.col("reference") if "reference" in draws.collect_schema() else pl.lit(None, pl.Float64)
    draws = draws.with_columns(human=pl.coalesce("human", reference), by_a_model=reference.is_not_null())
    return (
        draws.filter(pl.col("experiment").is_in(experiments), swapped=False)
        .group_by(*_SERIES, "position")
        .agg(
            pl.col(*columns, "human").first(),
            by_a_model=pl.col("by_a_model").any(),
            mean=pl.col("rating").mean().round(12),
            awaited=(pl.col("status") == DrawStatus.NOT_ANSWERED.value).all(),
        )
        .sort(pl.col("experiment").cast(pl.Enum(experiments)), *_SERIES[1:], "position")
        .select(
            *_SERIES,
            pl.concat_str(columns, separator="\t", ignore_nulls=True).alias("item"),
            "human",
            "mean",
            "awaited",
            "by_a_model",
        )
        .collect(engine="streaming")
    )
