"""The way into the analysis: analyses each record of a sweep, and then sets the experiments beside each other."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from .cells import share_text
from .comparison.experiments import compare_experiments
from .experiment_results import Analysis, ExperimentResults
from .findings import Caution, CautionKind, Finding, FindingKind, Metric
from .memorisation import memorisation_verdicts, mention_memorisation, spread_evidence
from .rating.analyse import RatingRecord
from .rating.confirming import add_choices
from .rating.survey import SurveyAnalysis
from .record import DrawCount, Record
from .reference import against_the_reference

_COMPARING = (FindingKind.BEST_MODEL, FindingKind.BEST_PROMPT, FindingKind.COMPARISON)


def analyse_study(records: Sequence[Record]) -> dict[str, Analysis]:
    """Each experiment's analysis, by its name."""
    analyses = {record.name: record.analyse() for record in records}
    datasets = [dataset for record in records for dataset in record.datasets]
    ensembles = list(dict.fromkeys(ensemble for record in records for ensemble in record.made_of_others))
    for analysis in analyses.values():
        spread_evidence(analysis.results, datasets, ensembles)
    probed = memorisation_verdicts(analysis.results for analysis in analyses.values())
    add_choices(
        {one.name: one.confirm for one in records if isinstance(one, RatingRecord) and one.confirm},
        {name: survey.matrices for name, survey in surveys_among(analyses).items()},
        {name: analysis.results for name, analysis in analyses.items()},
    )
    surveys = surveys_among(analyses).values()
    ratings = [one for survey in surveys for one in survey.mean_ratings()] if len(surveys) > 1 else []
    compared = compare_experiments(ratings, records[0].seed)
    for record in records:
        analysis, others = analyses[record.name], {name: one for name, one in analyses.items() if name != record.name}
        results = analysis.results
        results.extend(analysis.beside(others, probed))
        results.extend(compared.get(record.name, ExperimentResults()))
        mention_memorisation(results, {dataset.name for dataset in record.datasets}, probed)
        if any(dataset.scored_by for dataset in record.datasets):
            results = against_the_reference(results)
        analysis.results = _with_missing_draws(results, _counts_with_ensembles(record))
    return analyses


def surveys_among(analyses: Mapping[str, Analysis]) -> dict[str, SurveyAnalysis]:
    """Those that give each item a score."""
    return {name: analysis for name, analysis in analyses.items() if isinstance(analysis, SurveyAnalysis)}


def _counts_with_ensembles(record: Record) -> dict[str, DrawCount]:
    """An ensemble rests on all its members' draws, so it is incomplete if any of them is."""
    counts = dict(record.draw_counts)
    for label, members in record.made_of_others:
        counts[label] = sum((counts[member] for member in members if member in counts), DrawCount())
    return counts


def _with_missing_draws(results: ExperimentResults, counts: Mapping[str, DrawCount]) -> ExperimentResults:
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
    is_a_ranking = finding.kind in _COMPARING or (finding.kind is FindingKind.VALIDITY and finding.verdict is not None)
    return same_dataset and (is_a_ranking or finding.subject is None or gap.model in ("", finding.subject))
