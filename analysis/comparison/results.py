"""Words a list of paired tests as findings and a table."""

from collections.abc import Callable, Sequence

from ..cells import number_text, p_text
from ..findings import Cell, ExperimentResults, Finding, FindingKind, Table, Verdict
from .paired import PairedTest, RatedItems

Namer = Callable[[RatedItems], str]
"""Gives the name by which a reader knows one set of ratings."""


def comparison_results(tests: Sequence[PairedTest], name: Namer, title: str) -> ExperimentResults:
    """A finding for each test, with those that show a difference first."""
    rows: list[list[Cell]] = [
        [
            test.first.scope.dataset,
            name(test.first),
            name(test.second),
            test.difference.n,
            test.of_first.value,
            test.of_second.value,
            test.difference,
            test.between.value,
        ]
        for test in tests
    ]
    columns = ["Dataset", "A", "B", "Items", "Spearman of A", "Spearman of B", "A less B", "A with B"]
    caption = (
        "Spearman's correlation with people, on the items that both A and B rated. The difference has a 95% interval "
        "from a paired bootstrap, and a p-value with Holm's correction over all such tests. The last column is the "
        "correlation of A's ratings with B's."
    )
    return ExperimentResults(
        metrics=[row for test in tests for row in test.rows],
        findings=[_finding(test, name) for test in sorted(tests, key=lambda test: test.verdict is not Verdict.AHEAD)],
        blocks=[Table(title, caption, columns, rows)],
    )


def _finding(test: PairedTest, name: Namer) -> Finding:
    sides = [(test.first, test.of_first.value), (test.second, test.of_second.value)]
    (upper, high), (lower, low) = sides[::-1] if (test.difference.value or 0) < 0 else sides
    numbers = (
        f"Spearman {number_text(high)} against {number_text(low)} on the {test.difference.n:,} items that both rated, "
        f"{p_text(test.difference)}"
    )
    match test.verdict:
        case Verdict.AHEAD:
            text = f"{name(upper)} follows people better than {name(lower)} ({numbers})"
        case Verdict.TIED:
            text = f"the paired test cannot tell {name(upper)} from {name(lower)} ({numbers})"
        case _:
            text = f"{name(upper)} and {name(lower)} cannot be ranked, because {test.obstacle}"
            if test.between.ci_low is not None:
                text += f"; their ratings correlate with each other at Spearman {number_text(test.between.value)}"
    return Finding(
        kind=FindingKind.COMPARISON,
        subject=name(upper) if test.verdict is Verdict.AHEAD else None,
        dataset=test.first.scope.dataset,
        verdict=test.verdict,
        text=f"On {test.first.scope.dataset}, {text}.",
        tied=(name(upper), name(lower)) if test.verdict is Verdict.TIED else (),
    )
