"""Puts an assessment into the one sentence that says whether a model may replace the raters."""

from ..cells import number_text
from ..findings import Finding, FindingKind, Verdict
from .assessment import AltOutcome, Assessment, Examination

_ON_MEMORISATION: dict[Verdict | None, str] = {
    Verdict.EVIDENCE: "but there is evidence of memorisation, so none of this need hold for new items",
    Verdict.INCONCLUSIVE: "the memorisation probes were inconclusive",
    Verdict.NO_EVIDENCE: "the probes found no evidence of memorisation",
}


def finding(assessment: Assessment, memorisation: Verdict | None) -> Finding:
    """Its verdict is on the ratings as they stand. The sentence also gives the verdict after calibration."""
    matrix = assessment.matrix
    clauses = [
        _on_the_test(assessment),
        _on_crowds(assessment),
        _on_bias(assessment),
        _ON_MEMORISATION.get(memorisation),
    ]
    return Finding(
        kind=FindingKind.REPLACEMENT,
        subject=matrix.model,
        dataset=matrix.sample.name,
        verdict=assessment.as_given.outcome.verdict,
        text=f"On {matrix.sample.name}, {matrix.rater} {'; '.join(filter(None, clauses))}.",
    )


def _on_the_test(assessment: Assessment) -> str:
    given, calibrated = assessment.as_given, assessment.calibrated
    plural = assessment.matrix.sample.item_type.plural
    if given.outcome is calibrated.outcome is AltOutcome.NOT_TESTED:
        return f"was not tested as a replacement for raters, because {given.obstacle}"
    after = f"{calibrated.outcome.verdict} once calibrated ({_score(calibrated, plural)})"
    if given.outcome is AltOutcome.NOT_TESTED:
        return f"cannot take the alternative annotator test as it stands, because {given.obstacle}, and {after}"
    before = f"{given.outcome.verdict} the alternative annotator test as it stands ({_score(given, plural)})"
    return f"{before} {'and' if given.outcome.verdict is calibrated.outcome.verdict else 'but'} {after}"


def _score(examination: Examination, plural: str) -> str:
    beaten = examination.rows["alt_raters_beaten"]
    raters = f"{beaten.value} of {beaten.n} raters"
    if examination.outcome is AltOutcome.CLOSE_BUT_OUT_OF_ORDER:
        return f"it comes as close as {raters} do, but is not shown to order the {plural} nearly as well as one"
    return f"it can stand in for {raters}"


def _on_crowds(assessment: Assessment) -> str:
    if not assessment.contests:
        if all(each.rows["bias"].value is None for each in (assessment.as_given, assessment.calibrated)):
            return ""
        return f"its Spearman correlation with the human means is {number_text(assessment.matrix.spearman.value, 2)}"
    last = assessment.contests[-1]
    people = "1 person" if last.size == 1 else f"{last.size} people"
    if not last.crowd_wins:
        return f"it takes more than {people} to beat it"
    return f"it takes {people} to beat it (Spearman {last.crowd:.2f} against its {last.model:.2f})"


def _on_bias(assessment: Assessment) -> str:
    given, calibrated = assessment.as_given.rows, assessment.calibrated.rows
    after = calibrated["bias"].value
    if (before := given["bias"].value) is None:
        return "" if after is None else f"its bias after calibration is {_signed(after)} points"
    model, people = (number_text(given[metric].value, 2) for metric in ("mean_model", "mean_human"))
    clause = f"its bias is {_signed(before)} points (a mean of {model} against people's {people})"
    return clause if after is None else f"{clause}, and {_signed(after)} after calibration"


def _signed(points: float) -> str:
    return f"{points:+.2f}" if round(points, 2) else "0.00"
