"""Marks what an experiment found as partial, where some of its draws have no reply."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from .cells import share_text
from .experiment_results import ExperimentResults
from .findings import Caution, CautionKind, Finding, FindingKind, Metric

_COMPARING = (FindingKind.BEST_MODEL, FindingKind.BEST_PROMPT, FindingKind.COMPARISON)


@dataclass
class DrawCount:
    """How many draws one experiment asked of one model, and how many of them have no reply."""

    asked: int = 0
    unanswered: int = 0


def with_missing_draws(results: ExperimentResults, counts: Mapping[str, DrawCount]) -> ExperimentResults:
    """Adds an `incomplete` finding for each model that lacks replies, and marks what rests on that model.

    An experiment may say exactly which numbers are partial, with cautions of the kind MISSING_DRAWS. If it does not,
    all the numbers of that model are marked.
    """
    located = {caution.model for caution in results.cautions if caution.kind is CautionKind.MISSING_DRAWS}
    measured = {metric.model for metric in results.metrics}
    metrics, findings, cautions = list(results.metrics), [], list(results.cautions)
    for model, count in sorted(counts.items()):
        if not count.unanswered:
            continue
        share = count.unanswered / count.asked
        text = f"This experiment is incomplete: {share_text(share)} of the draws that it asks of {model} have no reply."
        metrics.append(Metric(model=model, metric="unanswered", value=share, n=count.asked))
        findings.append(Finding(kind=FindingKind.INCOMPLETE, subject=model, dataset=None, verdict=None, text=text))
        if model not in located:
            # A model with no numbers of its own, such as the one that embeds words, is behind everyone's.
            cautions.append(Caution(text, model if model in measured else "", kind=CautionKind.MISSING_DRAWS))
    gaps = [caution for caution in cautions if caution.kind is CautionKind.MISSING_DRAWS]
    findings += [replace(one, partial=any(_rests_on(one, gap) for gap in gaps)) for one in results.findings]
    return replace(results, metrics=metrics, findings=findings, cautions=cautions)


def _rests_on(finding: Finding, gap: Caution) -> bool:
    same_dataset = finding.dataset is None or gap.dataset in ("", finding.dataset)
    return same_dataset and (
        finding.kind in _COMPARING or finding.subject is None or gap.model in ("", finding.subject)
    )
