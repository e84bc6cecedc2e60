"""The pairs that the contamination probes show, and the sets that stand in as their controls."""

import tomllib
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

from ...common.errors import InputError
from ...common.hashing import shuffled
from ...gold import Dataset, Datasets
from ..parsing.lists import Pair

EVERYDAY = "everyday-pairs"
"""The name of the control that needs no download."""
PAIRS_SHOWN = 10


def pair_key(pair: Pair) -> str:
    """The same for either order of the words and any case. Samples are drawn by it, so it can never change."""
    words = (" ".join(unicodedata.normalize("NFKC", word).casefold().replace("_", " ").split()) for word in pair)
    return "\t".join(sorted(words))


@dataclass(frozen=True)
class PairSet:
    name: str
    language: str
    pairs: Mapping[str, Pair]
    """By key. Of a pair that comes twice, the first."""
    scores: Mapping[str, float]

    @classmethod
    def of(cls, dataset: Dataset) -> "PairSet":
        pairs, scores = {}, {}
        for word1, word2, score in dataset.pairs.select("word1", "word2", "score").iter_rows():
            if (key := pair_key((word1, word2))) not in pairs:
                pairs[key], scores[key] = (word1, word2), score
        return cls(dataset.name, dataset.language, pairs, scores)

    def apart_from(self, other: "PairSet") -> set[str]:
        return self.pairs.keys() - other.pairs.keys()


def samples(keys: Iterable[str], size: int, *seed: object) -> Iterator[list[str]]:
    """One for each round, without end. They deal out the whole set before they shuffle it again."""
    keys = list(keys)
    for deal in count():
        order = shuffled(keys, *seed, deal)
        for start in range(0, len(order) - size + 1, size):
            yield order[start : start + size]


def citation(title: str, authors: str | None, year: int | None) -> str:
    credit = ", ".join(str(part) for part in (authors, year) if part)
    return f"{title} ({credit})" if credit else title


def invented_citation(dataset: Dataset) -> str:
    """Of a set that does not exist, with as many details as the real one is given."""
    invented = _controls()["invented"]
    like = invented.get(dataset.domain, invented["general"])
    return citation(like["title"], dataset.authors and like["authors"], dataset.year)


def other_set(dataset: Dataset, probed: PairSet, datasets: Datasets, chosen: str | None) -> PairSet:
    """The control for `pairs_from_sample`. Which set it is never depends on what is on disk or on the network."""
    if chosen:
        other = _load(chosen, datasets)
        if len(other.apart_from(probed)) < PAIRS_SHOWN:
            raise InputError(
                f"controls: {chosen} has fewer than {PAIRS_SHOWN} pairs that are not also in {dataset.name}. "
                "Choose another set."
            )
        return other
    for name in _candidates(dataset, datasets):
        try:
            other = _load(name, datasets)
        except InputError as error:
            raise InputError(
                f"{name} is needed as the control for {dataset.name}: {error} Or name a set that you have, or the "
                f'built-in one: controls = {{ "{dataset.name}" = "{EVERYDAY}" }}.'
            ) from None
        # A near copy of the probed set would be recited as well as the set itself.
        if len(other.apart_from(probed)) >= max(PAIRS_SHOWN, len(other.pairs) / 4):
            return other
    return other_set(dataset, probed, datasets, EVERYDAY)


def _candidates(dataset: Dataset, datasets: Datasets) -> list[str]:
    language = dataset.language.partition("-")[0]
    domains = dict.fromkeys((dataset.domain, "general"))
    if language == "en" and datasets.is_own(dataset.name):
        del domains["general"]  # The built-in pairs serve as well, and need no network.
    by_domain = _controls()["other_sets"].get(language, {})
    return [name for domain in domains for name in by_domain.get(domain, ())]


def _load(name: str, datasets: Datasets) -> PairSet:
    if name != EVERYDAY:
        return PairSet.of(datasets.load(name))
    pairs = [(word1, word2) for word1, word2 in _controls()["everyday_pairs"]]
    return PairSet(EVERYDAY, "en", {pair_key(pair): pair for pair in pairs}, {})


def also_in_catalog(
    hits: Mapping[str, Collection[str]], probed: Sequence[Dataset], datasets: Datasets
) -> tuple[dict[tuple[str, str], list[str]], list[str]]:
    """By dataset and key, the other benchmarks that hold each hit too; and the sets that could not be read.

    It decides no question and no metric, so it may make do with what can be had.
    """
    catalog = datasets.catalog
    may_download = not all(datasets.is_own(dataset.name) for dataset in probed)
    found: defaultdict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    unread = []
    for name, entry in catalog.items():
        kin = [
            dataset.name
            for dataset in probed
            if hits.get(dataset.name)
            and same_language(dataset.language, entry.language)
            and not (dataset.name in catalog and catalog[dataset.name].work == entry.work)
        ]
        if not kin or not entry.fetchable:
            continue
        try:
            other = _load(name, datasets) if may_download or datasets.is_downloaded(name) else None
        except InputError:
            other, may_download = None, False
        if other is None:
            unread.append(name)
            continue
        for dataset in kin:
            for key in other.pairs.keys() & hits[dataset]:
                found[dataset, key][entry.work] = None
    return {hit: list(works) for hit, works in found.items()}, unread


def same_language(one: str, other: str) -> bool:
    return one.partition("-")[0] == other.partition("-")[0]


@cache
def _controls() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("probe_controls.toml").read_text(encoding="utf-8"))
