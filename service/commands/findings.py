"""Shows in the terminal what a run found: each experiment's headline table and findings, and then the warnings."""

from collections.abc import Sequence

import typer

from ...analysis.cells import cell_text
from ...analysis.findings import CautionKind, ExperimentResults, Table
from ..runs.runner import RunResult
from ..wording import printable
from .output import print_table

_MOST_ROWS_PRINTED = 40
_MOST_SENTENCES_PRINTED = 8


def print_findings(outcome: RunResult) -> None:
    """Prints nothing after a run that got no reply at all, whose error says all that there is to say."""
    if outcome.missing and not any(tally.cached + tally.bought for tally in outcome.tallies.values()):
        return
    for name, results in outcome.findings.items():
        _print_headline(name, results)
        if results.findings:
            _print_some([finding.sentence for finding in results.findings], "findings")
            typer.echo()
    print_warnings(outcome)


def print_warnings(outcome: RunResult) -> None:
    cautions = [*outcome.cautions, *(one for results in outcome.findings.values() for one in results.cautions)]
    # Missing draws are left to the error that ends the run.
    warnings = (one.text for one in cautions if not one.mild and one.kind is not CautionKind.MISSING_DRAWS)
    _print_some([f"warning: {text}" for text in dict.fromkeys(warnings)], "warnings", err=True)


def _print_headline(experiment: str, results: ExperimentResults) -> None:
    if results.blocks and isinstance(table := results.blocks[0], Table):
        shown = table.rows[:_MOST_ROWS_PRINTED]
        cut = f" (first {len(shown)} of {len(table.rows)} rows)" if len(shown) < len(table.rows) else ""
        print_table(table.columns, ([*map(cell_text, row)] for row in shown), f"{experiment}: {table.title}{cut}")


def _print_some(sentences: Sequence[str], what: str, err: bool = False) -> None:
    for sentence in sentences[:_MOST_SENTENCES_PRINTED]:
        typer.echo(printable(sentence), err=err)
    if len(sentences) > _MOST_SENTENCES_PRINTED:
        typer.echo(f"The report has all {len(sentences):,} {what}.", err=err)
