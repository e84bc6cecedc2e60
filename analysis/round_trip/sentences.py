"""The claims that a round trip makes, each as a finding with one sentence."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...common.phrases import with_and
from ...common.thresholds import LOW_COVERAGE
from ..cells import cell_text, number_text, p_text, share_text
from ..findings import Finding, FindingKind, NoteKind, Verdict
from ..stats.ranking import SIGNIFICANCE
from .comparisons import TranslatorRanking
from .data import RoundTripData
from .lookup import RoundTripNumbers


def best_translator(found: TranslatorRanking) -> Finding:
    ranking, (first, *others) = found.ranking, found.targets
    languages = with_and(list(dict.fromkeys(data.target_language for data in found.targets)))
    into = f"{languages}, taken together" if others else f"{languages}{f' ({first.target})' if first.has_gold else ''}"
    task = f"At translating words into {into}, and getting the same words back, where a mere copy does not count"
    if ranking.closest:
        winner, row = ranking.leaders[0], ranking.closest.row
        rival, lead = ranking.closest.rival_of(winner), share_text(abs(row.value or 0))
        claim = f"{winner} is ahead: it leads the next, {rival}, by {lead} of the words that both translated"
        claim += f" ({p_text(row)})"
    elif ranking.verdict is Verdict.TIED:
        claim = f"no model is ahead: {with_and(ranking.leaders)} cannot be told apart at the top"
    else:
        claim = "the models cannot be ranked on the words that they have in common"
    left_out = f"; {with_and(found.left_out)} took too few words both ways to be compared" if found.left_out else ""
    return Finding(
        kind=FindingKind.BEST_MODEL,
        subject=ranking.leaders[0] if ranking.verdict is Verdict.AHEAD else None,
        dataset=None if others else _dataset(first),
        verdict=ranking.verdict,
        text=f"{task}, {claim}{left_out}.",
        tied=tuple(ranking.leaders) if ranking.verdict is Verdict.TIED else (),
    )


def on_each_model(all_data: Sequence[RoundTripData], numbers: RoundTripNumbers) -> Iterator[Finding]:
    for data in all_data:
        texts = [_on_translations(data, numbers)] if data.words is not None else []
        texts += [_on_shifts(data, prompt, numbers) for prompt in data.scales if data.has_gold]
        for text in texts:
            yield Finding(
                kind=FindingKind.ROUND_TRIP, subject=data.model, dataset=_dataset(data), verdict=None, text=text
            )


def _dataset(data: RoundTripData) -> str:
    return data.target if data.has_gold else data.source


def _on_translations(data: RoundTripData, numbers: RoundTripNumbers) -> str:
    def share(metric: str) -> str:
        return share_text(numbers.value(data, metric) or 0)

    way = f"from {data.source_language} to {data.target_language}"
    if numbers.value(data, "copied") is None:
        return f"{data.model} gave no usable translation {way}."
    claims = []
    if numbers.value(data, "round_trip_match") is not None:
        claims.append(f"translated {share('round_trip_match')} of the words and got the same word back")
    if data.has_gold:
        lenient = share("forward_match_any")
        any_gold = f" ({lenient} if a word's translation in any other pair counts too)"
        strict = share("forward_match")
        claims.append(f"gave the translation in {data.target} for {strict}{any_gold if lenient != strict else ''}")
    cognates = f" ({data.target} itself leaves {share('copied_gold')})" if numbers.value(data, "copied_gold") else ""
    claims.append(f"left {share('copied')} unchanged{cognates}")
    few = (numbers.value(data, "coverage", data.translation_prompt) or 0) < LOW_COVERAGE
    usable = share_text(numbers.value(data, "coverage", data.translation_prompt) or 0)
    limit = f"; these shares count only the {usable} of its planned translations that were usable" if few else ""
    return f"Going {way}, {data.model} {with_and(claims)}{limit}."


def _on_shifts(data: RoundTripData, prompt: str, numbers: RoundTripNumbers) -> str:
    row = numbers.get(data, "delta_pearson", prompt)
    assert row
    ratings = f"{data.model}'s ratings{f' under the prompt {prompt}' if len(data.scales) > 1 else ''}"
    shifts = f"The shifts in {ratings} from {data.source} to {data.target}"
    if row.value is None:
        why = with_and([note.text for note in row.notes if note.kind is NoteKind.UNDEFINED])
        return f"{shifts} cannot be compared with people's, because {why}."
    chance = number_text(numbers.value(data, "delta_pearson_chance", prompt))
    knows = f"its {data.target_language} ratings predict people's beyond what the {data.source_language} ratings do"
    if row.p_value is None:
        test = f"there are too few pairs to test whether {knows}"
    elif row.p_value < SIGNIFICANCE:
        test = f"{knows} ({p_text(row)})"
    else:
        test = f"there is no evidence that {knows} ({p_text(row)})"
    few = (row.n or 0) < LOW_COVERAGE * len(data.pairs)
    limit = f", on only the {row.n:,} pairs that it and people rated in both" if few else ""
    return (
        f"{shifts} correlate with people's at r = {cell_text(replace(row, p_value=None))}{limit}, against {chance} "
        f"with its {data.target_language} ratings shuffled; {test}."
    )
