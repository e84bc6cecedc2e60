"""Puts together all that a rating experiment found: its metrics, findings, tables, figures and warnings."""

from ..findings import Block, ExperimentResults
from . import cases, claims, figures, tables, unrated
from .coverage import cautions, failures_table
from .metrics import RatingMetrics


def rating_results(metrics: RatingMetrics, explain: cases.Explain) -> ExperimentResults:
    """`explain` finds the prompt and the replies behind single ratings."""
    matrices = metrics.matrices
    without_people = unrated.results_without_people(metrics)
    headline, shown = tables.headline(metrics), figures.most_telling(metrics)
    blocks: list[Block] = [
        *headline[:1],
        *without_people.blocks,
        *figures.models_by_dataset(metrics),
        *headline[1:],
        *tables.by_language(metrics),
        *figures.against_people(shown, len(matrices)),
        *tables.prompt_tables(metrics),
        *figures.prompts_by_model(metrics),
        *tables.means_by_rival(metrics, "model"),
        *tables.means_by_rival(metrics, "prompt"),
        *tables.differences(metrics, "model"),
        *tables.differences(metrics, "prompt"),
        *figures.use_of_the_scale(shown, len(matrices)),
        *tables.people(metrics),
        *tables.details(metrics),
        *failures_table(matrices),
        *cases.furthest_from_people(shown, explain),
        *cases.not_rated(matrices, explain),
    ]
    return ExperimentResults(
        metrics=[*metrics.rows(), *without_people.metrics],
        findings=[*claims.findings(metrics), *without_people.findings],
        blocks=blocks,
        cautions=list(dict.fromkeys(caution for matrix in matrices for caution in cautions(matrix))),
    )
