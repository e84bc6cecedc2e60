"""What the three contamination probes and their controls ask about one dataset."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...analysis.contamination.findings import Probed
from ...analysis.contamination.probes import EXACT_VALUES, FROM_NAME, FROM_SAMPLE
from ...analysis.contamination.shuffle import PublishedValues
from ...common.errors import InputError
from ...common.exchange import AnswerFormat
from ...common.settings import Relation, Settings
from ...common.thresholds import PAIRS_WANTED
from ...gold import Dataset
from ..base import Study
from ..parsing.answers import RatingScale
from ..parsing.lists import list_schema, list_tokens, show_pairs
from ..parsing.pair_lists import PAIRS_SCHEMA
from ..prompts.library import Prompts
from ..prompts.templates import Template, show_number
from .sets import PAIRS_SHOWN, PairSet, citation, invented_citation, other_set, same_language, samples

_FIELDS = {
    FROM_NAME: ("citation", "percent", "language", "relation"),
    FROM_SAMPLE: ("pairs", "language", "relation"),
    EXACT_VALUES: ("pairs", "language", "relation", "min", "max"),
}
_RECALL = AnswerFormat(max_tokens=512, schema=PAIRS_SCHEMA)


class _Relations(Settings):
    similarity: str
    relatedness: str


class _WordingFile(Settings):
    pairs_from_name: str
    pairs_from_sample: str
    exact_values: str
    relations: _Relations


class Wording:
    """The probes' prompts in one language."""

    def __init__(self, prompts: Prompts, language: str) -> None:
        self._language = language
        self._file = prompts.wording("probes", language, _WordingFile)
        self.templates: dict[str, Template] = {}
        for probe, fields in _FIELDS.items():
            where = f"{prompts.file('probes', language)}: {probe}"
            self.templates[probe] = Template(getattr(self._file, probe).strip(), fields, where)
            if fields[0] not in self.templates[probe].fields:
                raise InputError(f"{where}: it needs {{{fields[0]}}}.")

    def values(self, relation: Relation, words_language: str) -> dict[str, str]:
        language = Prompts.language_name(words_language, self._language)
        return {"relation": getattr(self._file.relations, relation), "language": language}


class Question(NamedTuple):
    probe: str
    control: bool
    repetition: int
    task: AnswerFormat
    text: str
    shown: Sequence[str] = ()
    """The keys of the pairs that the text holds."""


class ProbedDataset:
    """A dataset under test. Its questions for a round do not depend on how many rounds there are."""

    def __init__(
        self, dataset: Dataset, study: Study, wording: Wording, relation: Relation | None, control: str | None
    ) -> None:
        self.dataset = dataset
        self.real = PairSet.of(dataset)
        if len(self.real.pairs) < PAIRS_SHOWN:
            raise InputError(
                f"datasets: {dataset.name} has {len(self.real.pairs)} distinct pairs, and the probes need "
                f"at least {PAIRS_SHOWN}. Take it out of this experiment."
            )
        self.other = other_set(dataset, self.real, study.datasets, control)
        # A few sets exceed their stated scale, and whoever recites such a value is not out of scale.
        reach = [*dataset.scale, *self.real.scores.values()]
        self.scale = RatingScale((min(reach), max(reach)), step=0)
        self.published = PublishedValues(list(self.real.scores.values()), self.scale.ends, dataset.decimals)
        self._rate = AnswerFormat(max_tokens=list_tokens(PAIRS_SHOWN), schema=list_schema(self.scale))
        self._shown = min(PAIRS_SHOWN, len(self.real.pairs) - PAIRS_WANTED)
        self._seed = study.seed
        self._templates = wording.templates
        self._values = wording.values(relation or dataset.relation, dataset.language) | {
            "min": show_number(self.scale.ends[0]),
            "max": show_number(self.scale.ends[1]),
        }

    @property
    def draws_per_round(self) -> int:
        return 5 if self.dataset.title else 3

    def questions(self, rounds: int) -> Iterator[Question]:
        if title := self.dataset.title:
            real = citation(title, self.dataset.authors, self.dataset.year)
            for control, named in ((False, real), (True, invented_citation(self.dataset))):
                yield from self._naming(named, control, rounds)
        yield from self._showing(FROM_SAMPLE, self.real, self._shown, rounds)
        yield from self._showing(FROM_SAMPLE, self.other, self._shown, rounds)
        yield from self._showing(EXACT_VALUES, self.real, PAIRS_SHOWN, rounds)

    def _naming(self, named: str, control: bool, rounds: int) -> Iterator[Question]:
        """Each round points elsewhere in the list. The same five pairs every time would be too few to test."""
        for number in range(rounds):
            text = self._text(FROM_NAME, citation=named, percent=str(number * 30 % 100))
            yield Question(FROM_NAME, control, number, _RECALL, text)

    def _showing(self, probe: str, source: PairSet, size: int, rounds: int) -> Iterator[Question]:
        control = source is self.other
        keys = source.apart_from(self.real) if control else source.pairs
        task = self._rate if probe == EXACT_VALUES else _RECALL
        for number, shown in zip(range(rounds), samples(keys, size, self._seed, probe), strict=False):
            text = self._text(probe, pairs=show_pairs([source.pairs[key] for key in shown]))
            yield Question(probe, control, number, task, text, shown)

    def _text(self, probe: str, **values: str) -> str:
        return self._templates[probe].fill(self._values | values)

    def described(self) -> Probed:
        other = f"{self._shown} pairs from {self.other.name}"
        if not same_language(self.other.language, self.real.language):
            other += ", which is in another language"
        elif len(self.real.apart_from(self.other)) < 0.9 * len(self.real.pairs):
            other += ", which overlaps this set, so that memory may raise the control too"
        controls = {FROM_SAMPLE: other}
        if self.dataset.title:
            controls[FROM_NAME] = f"the invented set {invented_citation(self.dataset)}"
        return Probed(self.dataset.name, self.published, controls)
