"""Shows in the terminal what a run found."""

import typer

from ...analysis.findings import Table
from ...analysis.report.results import cell_text
from ..runs.runner import RunResult
from ..wording import printable
from .output import print_table

_MOST_ROWS_PRINTED = 40
_MOST_CAUTIONS_PRINTED = 8


def print_findings(outcome: RunResult) -> None:

    if outcome.missing and not any(tally.cached + tally.bought for tally in outcome.tallies.values()):
        return
    for name, findings in outcome.findings.items():
        if findings.blocks and isinstance(table := findings.blocks[0], Table):
            shown = table.rows[:_MOST_ROWS_PRINTED]
            cut = f" (first {len(shown)} of {len(table.rows)} rows)" if len(shown) < len(table.rows) else ""
            print_table(table.columns, ([*map(cell_text, row)] for row in shown), f"{name}: {table.title}{cut}")
    cautions = [*outcome.cautions, *(one for findings in outcome.findings.values() for one in findings.cautions)]
    # What is missing comes first among the cautions, and is printed last, as the error.
    texts = list(dict.fromkeys(caution.text for caution in cautions if not caution.mild))[len(outcome.missing) :]
    for text in texts[:_MOST_CAUTIONS_PRINTED]:
        typer.echo(f"warning: {printable(text)}", err=True)
    if len(texts) > _MOST_CAUTIONS_PRINTED:
        typer.echo(f"warning: {len(texts) - _MOST_CAUTIONS_PRINTED} more are in the report.", err=True)
