"""Looks up what a sweep's memorisation probes found, to set it beside a verdict."""

from collections.abc import Iterable

from ..contamination.probes import GRAVEST_FIRST
from ..experiment_results import ExperimentResults
from ..findings import CautionKind, FindingKind, Verdict


def memorisation_verdicts(others: Iterable[ExperimentResults]) -> dict[tuple[str, str], Verdict]:
    """For each model and dataset that was probed, or that evidence found elsewhere bears on, the gravest verdict."""
    verdicts: dict[tuple[str, str], list[Verdict]] = {}
    for results in others:
        for finding in results.findings:
            if finding.kind is FindingKind.MEMORISATION and finding.subject and finding.dataset and finding.verdict:
                verdicts.setdefault((finding.subject, finding.dataset), []).append(finding.verdict)
        for caution in results.cautions:
            if caution.kind is CautionKind.MEMORISATION and not caution.mild:
                verdicts.setdefault((caution.model, caution.dataset), []).append(Verdict.EVIDENCE)
    return {key: min(found, key=GRAVEST_FIRST.index) for key, found in verdicts.items()}
