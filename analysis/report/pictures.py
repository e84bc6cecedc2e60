"""Chooses the picture that opens an experiment's part of the report. It only shows what the experiment found."""

from collections import defaultdict
from dataclasses import replace
from itertools import takewhile

from ..blocks import Block, Cell, Table
from ..cells import interval_text
from ..charts import Score, Scores
from ..experiment_results import ExperimentResults
from ..findings import FindingKind, Metric
from ..meanings import column_meanings


def picture_of(results: ExperimentResults) -> Block | None:
    return results.picture or _verdict_grid(results) or _chart_of_headline(results)


def _verdict_grid(results: ExperimentResults) -> Table | None:
    """What the memorisation probes found for each model on each dataset."""
    verdicts = {
        (finding.subject, finding.dataset): finding.verdict
        for finding in results.findings
        if finding.kind is FindingKind.MEMORISATION and finding.subject and finding.dataset
    }
    if not verdicts:
        return None
    models, datasets = (list(dict.fromkeys(key[side] for key in verdicts)) for side in (0, 1))
    rows: list[list[Cell]] = [[model, *(verdicts.get((model, dataset)) for dataset in datasets)] for model in models]
    caption = "What the probes found for each model on each dataset."
    return Table("Signs of memorisation", caption, ["Model", *datasets], rows)


def _chart_of_headline(results: ExperimentResults) -> Scores | None:
    if not (results.blocks and isinstance(table := results.blocks[0], Table) and table.rows):
        return None
    with_metrics = [
        heading for at, heading in enumerate(table.columns) if any(isinstance(row[at], Metric) for row in table.rows)
    ]
    if not with_metrics:
        return None
    heading = table.charted if table.charted in with_metrics else with_metrics[0]
    column = list(table.columns).index(heading)
    naming = [at for at in range(column) if at == 0 or _names_rows(table, at)]
    # A headline table may leave out its intervals, so as to fit a terminal.
    charted = {cell.metric for row in table.rows if isinstance(cell := row[column], Metric)}
    with_intervals = {replace(one, ci_low=None, ci_high=None): one for one in results.metrics if one.metric in charted}
    panels: dict[str, list[Score]] = defaultdict(list)
    for row in table.rows:
        if isinstance(cell := row[column], Metric):
            name, *others = [str(row[at]) for at in naming if row[at]] or [""]
            panels[" · ".join(others)].append(Score(name, with_intervals.get(cell, cell)))
    if all(len(scores) == 1 for scores in panels.values()):
        alone = [(" · ".join(filter(None, (one.name, title))), one.metric) for title, (one,) in panels.items()]
        panels = {"": [Score(*each) for each in alone]}
    caption = column_meanings(table).get(heading, "")
    if any(interval_text(score.metric) for scores in panels.values() for score in scores):
        caption += " A bar is a 95% interval."
    title = table.title if heading.lower() in table.title.lower() else f"{table.title.rstrip('?')}: {heading}"
    return Scores(title, caption.strip(), heading, dict(panels))


def _names_rows(table: Table, column: int) -> bool:
    """Whether it is one of the columns that start the table and together tell its rows apart."""
    is_text = all(len([*takewhile(lambda cell: isinstance(cell, str), row)]) > column for row in table.rows)
    before, with_it = (len({tuple(row[:end]) for row in table.rows}) for end in (column, column + 1))
    return is_text and with_it > before
