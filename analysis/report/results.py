"""The results folder, less its Parquet files and manifest: `metrics.csv`, `report.html` and `paper/`."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import polars as pl

from ..cells import cell_text
from ..findings import ExperimentResults
from ..summary import RunSummary
from .outline import outline
from .page import report_html
from .paper import write_paper
from .spreadsheet import number_field, p_field, text_field, write_csv

__all__ = ["cell_text", "metrics_frame", "write_results"]

_IDENTITY = ("experiment", "model", "dataset", "prompt", "versus", "subset", "metric")
_SCHEMA = pl.Schema(
    dict.fromkeys(_IDENTITY, pl.String)
    | dict.fromkeys(("value", "ci_low", "ci_high", "p_value"), pl.Float64)
    | {"n": pl.Int64, "note": pl.String}
)


def write_results(folder: Path, summary: RunSummary, findings: Mapping[str, ExperimentResults]) -> None:
    """The findings are keyed by the experiments' names."""
    folder.mkdir(parents=True, exist_ok=True)
    write_csv(folder / "metrics.csv", [_SCHEMA.names(), *_metric_rows(findings)])
    sections = outline(summary, findings)
    (folder / "report.html").write_text(report_html(summary, sections), encoding="utf-8", newline="\n")
    write_paper(folder / "paper", summary, sections)


def metrics_frame(findings: Mapping[str, ExperimentResults]) -> pl.DataFrame:
    """The rows of `metrics.csv`, unrounded and with names as they were given."""
    rows = [{"experiment": name, **vars(metric)} for name, found in findings.items() for metric in found.metrics]
    return pl.DataFrame(rows, schema=_SCHEMA).fill_nan(None)


def _metric_rows(findings: Mapping[str, ExperimentResults]) -> Iterator[Sequence[str]]:
    for name, found in findings.items():
        for each in found.metrics:
            identity = (name, each.model, each.dataset, each.prompt, each.versus, each.subset, each.metric)
            yield (
                *map(text_field, identity),
                *(number_field(None if x is None else float(x)) for x in (each.value, each.ci_low, each.ci_high)),
                p_field(each.p_value),
                number_field(each.n),
                text_field(each.note),
            )
