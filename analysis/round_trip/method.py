"""Describes a round trip in sentences for a paper's methods section."""

from collections.abc import Iterator, Sequence

import polars as pl

from ...common.text import counted, listed, with_and
from ..cells import number_text
from ..findings import Metric
from .data import RoundTripData, RoundTripFacts
from .shifts import SHUFFLES


def method_text(record: RoundTripFacts, metrics: Sequence[Metric]) -> str:
    """The `metrics` show which tests were made."""
    targets = list({trip.route: trip for trip in record.trips}.values())
    sentences = list((_on_many_sources if targets[0].has_other_sources else _on_one_source)(record, targets))
    has_gold = any(one.has_gold for one in targets)
    sentences.append(f"Each model rated the source pairs{' and their gold translations' if has_gold else ''}.")
    if translator := next((trip for trip in record.trips if trip.translations is not None), None):
        sentences += _on_the_chain(record, translator.translation_prompt, has_gold)
    sentences += [
        f"The ensemble {one.label} is the mean of the mean ratings of {with_and(one.members)}, on the pairs that all "
        "of them rated; it translated nothing."
        for one in record.ensembles
    ]
    if coded := [_on_coders(one, record.labels[one.target], metrics) for one in targets if one.target in record.labels]:
        sentences.append(
            "Gold translations were labelled 1 (accurate), 2 (valid but polysemous) or 0 (wrong), and a pair was "
            f"kept where most of its coders gave {' or '.join(map(str, record.kept_labels))}: {'; '.join(coded)}."
        )
    sentences += _on_the_statistics(metrics)
    if targets[0].has_other_sources:
        sentences += _on_many_tests(len(targets), metrics)
    return " ".join(sentences)


def _on_one_source(record: RoundTripFacts, targets: Sequence[RoundTripData]) -> Iterator[str]:
    source = record.datasets[0]
    described = [f"{one.target_language} ({_gold_of(one)}, {len(one.pairs):,} pairs)" for one in targets]
    yield (
        f"Following Ye and Bloem, word pairs in {targets[0].source_language} ({source.name}) were taken to "
        f"{with_and(described)}."
    )
    if record.sample_size and record.sample_size < source.items.height:
        yield f"They were a seeded sample of the {source.items.height:,} in {source.name}."


def _on_many_sources(record: RoundTripFacts, trips: Sequence[RoundTripData]) -> Iterator[str]:
    fewest, most = (end(len(one.pairs) for one in trips) for end in (min, max))
    sources = listed(f"{one.source_language} ({one.source})" for one in trips)
    targets = listed(f"{one.target_language} ({_gold_of(one)})" for one in trips)
    is_all_with_all = {one.source for one in trips} == {one.target for one in trips}
    yield (
        f"Following Ye and Bloem, word pairs in {sources} were taken to "
        f"{'each of the others' if is_all_with_all else f'each other language among {targets}'}: "
        f"{len(trips):,} language pairs, with {f'{fewest:,} to ' * (fewest < most)}{counted(most, 'word pair')} each."
    )
    if record.sample_size and record.sample_size < max(one.items.height for one in record.datasets):
        yield "They were a seeded sample."


def _gold_of(trip: RoundTripData) -> str:
    return trip.target if trip.has_gold else "no gold translations"


def _on_many_tests(routes: int, metrics: Sequence[Metric]) -> Iterator[str]:
    tested = {row.metric for row in metrics if row.p_value is not None}
    if "round_trip_match_difference" in tested:
        yield (
            f"For naming a model as ahead, the level of significance was shared among the {routes:,} language pairs "
            "and the test over all of them, in which a word and its gold translations counted as one."
        )
    if "delta_pearson" in tested:
        yield "Where the language pairs with evidence from Δ were counted, Holm's correction was applied across them."


def _on_coders(trip: RoundTripData, labels: pl.DataFrame, metrics: Sequence[Metric]) -> str:
    coders = labels.width
    text = f"{trip.pairs['kept'].sum():,} for {trip.target}, with {counted(coders, 'coder')}"
    kappa = next((row.value for row in metrics if (row.metric, row.versus) == ("kappa", trip.target)), None)
    whose = "Cohen's" if coders == 2 else "Fleiss's"
    return text if kappa is None else f"{text} ({whose} κ = {number_text(kappa, 2)})"


def _on_the_chain(record: RoundTripFacts, translation_prompt: str, has_gold: bool) -> Iterator[str]:
    examples, repetitions = record.translation_examples, record.repetitions
    yield (
        "Each language model then translated every word alone, rated its translated pairs, translated them back and "
        "rated the result, with fresh draws where a pair recurred."
    )
    yield (
        f"Ratings were asked with the {'prompt' if len(record.prompts) == 1 else 'prompts'} "
        f"{with_and([f'“{name}”' for name in record.prompts])}, and translations with "
        f"“{translation_prompt}”{f' after {examples} example words' if examples else ''}."
    )
    if record.has_built_in_prompts:
        language = record.prompt_language or "the language of the words shown"
        yield f"The built-in prompts were in {language}, and were written by a language model."
    yield f"The chain was run {'once' if repetitions == 1 else f'{repetitions:,} times'}."
    yield (
        "Translations were normalised for Unicode form, case, punctuation and script. An answer that gave no single "
        "translation was counted and left out, with the steps that depended on it. A word counted as making the round "
        "trip if it came back the same and had not merely been copied"
        f"{'; a copy did count where a gold translation is that same word' if has_gold else ''}."
    )
    if record.embedding_model:
        yield f"Words, and pairs joined by a space, were embedded with {record.embedding_model}."


def _on_the_statistics(metrics: Sequence[Metric]) -> Iterator[str]:
    measured = {row.metric for row in metrics if row.value is not None}
    tested = {row.metric for row in metrics if row.p_value is not None}
    between_models = {name for name in tested if name.endswith("_difference")}
    of_words = {name for name in between_models if "_match" in name}
    if "delta_pearson" in measured:
        yield (
            "Δ is the target score minus the source score, after z-scoring each rater in each language. Its chance "
            f"level is the mean correlation over {SHUFFLES} shuffles of the model's target ratings."
        )
    if "delta_pearson" in tested:
        yield (
            "Its p-value is the largest of three one-sided regression tests, not corrected across models or targets: "
            "that the model's target ratings predict people's given both source scores, that they do so better than "
            "its source ratings, and that its Δ predicts people's given each one's sum over the two languages."
        )
    if any(not name.startswith("delta_") for name in tested - between_models):
        yield "The p-values of plain correlations are two-sided, against zero."
    tests = ["a weighted McNemar's test for shares of words"] * bool(of_words)
    tests += ["a paired bootstrap for correlations"] * bool(between_models - of_words)
    if tests:
        yield (
            f"Models were compared on the words or pairs that both had, by {with_and(tests)}, with Holm's correction "
            "within each target and metric."
        )
    yield (
        "Intervals are 95%, from a seeded bootstrap over pairs, or over words for what is measured on words. Tests and "
        "intervals allow for pairs that share a word."
    )
