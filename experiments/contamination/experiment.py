"""Has a model memorised a benchmark? Three probes, each beside a control."""

from collections.abc import Iterator, Sequence
from functools import partial
from hashlib import sha256
from typing import Literal, Self

import polars as pl
from pydantic import Field, model_validator

from ...analysis.contamination.findings import OBSERVATIONS, Overlap, analyse_probes
from ...analysis.contamination.probes import BLOCKED, EXACT_VALUES
from ...analysis.findings import Caution, ExperimentResults
from ...common.errors import InputError, suggest
from ...common.exchange import Message, Reply, Request
from ...common.status import DrawStatus
from ..base import Experiment, ExperimentSettings, Rater, Study
from ..parsing.answers import said
from ..parsing.lists import Pair, read_list
from ..parsing.pair_lists import read_pairs
from ..spool import Spool
from .questions import ProbedDataset, Question, Wording
from .sets import EVERYDAY, also_in_catalog, pair_key

ROUNDS = 10

_Row = tuple[DrawStatus, Pair | None, bool | None, bool | None, float | None, float | None]
"""The status, the pair, whether it was shown, whether it is a hit, the published value and the rating."""


class ContaminationSettings(ExperimentSettings):
    kind: Literal["contamination"]
    datasets: list[str] = Field(min_length=1)
    controls: dict[str, str] = Field(default_factory=dict)
    """For a dataset, the set whose pairs the control of `pairs_from_sample` shows. Default: a fixed choice."""

    @model_validator(mode="after")
    def _controls_are_for_its_datasets(self) -> Self:
        for name in self.controls:
            if name not in self.datasets:
                raise ValueError(f"controls: {name!r} is not among `datasets`. {suggest(name, self.datasets)}")
        return self


class Contamination(Experiment):
    settings = ContaminationSettings

    def __init__(self, settings: ContaminationSettings, study: Study) -> None:
        self.study = study
        self._rounds = settings.repetitions or ROUNDS
        self._models = [rater.label for rater in study.raters if rater.answer not in ("embedding", "recorded")]
        if not self._models:
            raise InputError("models: embeddings and recorded ratings cannot be probed. Add a language model.")
        wording = Wording(study.prompts, settings.prompt_language)
        probed = {study.datasets.load(name): settings.controls.get(name) for name in settings.datasets}
        self._targets = [
            ProbedDataset(one, study, wording, settings.relation, control) for one, control in probed.items()
        ]
        used = dict.fromkeys([*(one.name for one in probed), *(target.other.name for target in self._targets)])
        self.datasets = [study.datasets.load(name) for name in used if name != EVERYDAY]
        self.prompt_hashes = {name: sha256(one.text.encode()).hexdigest() for name, one in wording.templates.items()}
        self._spool = Spool(study.scratch / "probes", OBSERVATIONS)
        self.observations = {"probes": self._spool}

    def planned_draws(self, rater: Rater) -> int:
        per_round = sum(target.draws_per_round for target in self._targets)
        return self._rounds * per_round if rater.label in self._models else 0

    def requests(self, rater: Rater) -> Iterator[Request]:
        for target in self._targets if rater.label in self._models else ():
            for question in target.questions(self._rounds):
                yield Request(
                    rater.label,
                    question.task,
                    [Message("user", question.text)],
                    range(question.repetition, question.repetition + 1),
                    then=partial(self._record, rater.label, target, question),
                    usable=partial(_usable, target, question),
                )

    def _record(self, model: str, target: ProbedDataset, question: Question, replies: Sequence[Reply | None]) -> None:
        (reply,) = replies
        about = self.study.name, model, target.dataset.name, question.probe, question.control, question.repetition
        blocked = reply is not None and reply.finish == "recitation"
        raw = reply and (reply.refusal or said(reply))
        for position, (status, pair, *scored) in enumerate(_read(target, question, reply)):
            words = (*pair, pair_key(pair)) if pair else (None, None, None)
            outcome = BLOCKED if blocked else status.value
            self._spool.append(*about, position, outcome, *words, *scored, question.text, raw)

    def analyse(self) -> ExperimentResults:
        rows = self._spool.scan()
        found = rows.filter("hit", pl.col("probe") != EXACT_VALUES, ~pl.col("control"))
        hits = dict(found.group_by("dataset").agg(pl.col("pair").unique()).collect().iter_rows())
        overlap = Overlap(*also_in_catalog(hits, [target.dataset for target in self._targets], self.study.datasets))
        probed = [target.described() for target in self._targets]
        findings = analyse_probes(rows, self._models, probed, overlap, self._rounds, self.study.seed)
        if skipped := [rater.label for rater in self.study.raters if rater.label not in self._models]:
            findings.sentences.append(
                f"Not probed, since embeddings and recorded ratings cannot be asked questions: {', '.join(skipped)}."
            )
        for target in self._targets:
            findings.cautions += [Caution(note, dataset=target.dataset.name) for note in target.dataset.notes]
        return findings


def _read(target: ProbedDataset, question: Question, reply: Reply | None) -> list[_Row]:
    return (_read_ratings if question.probe == EXACT_VALUES else _read_recalled)(target, question, reply)


def _read_recalled(target: ProbedDataset, question: Question, reply: Reply | None) -> list[_Row]:
    status, pairs = read_pairs(reply)
    rows: list[_Row] = []
    for pair in pairs:
        key = pair_key(pair)
        shown = key in question.shown
        rows.append((status, pair, shown, key in target.real.pairs and not shown, None, None))
    return rows or [(status, None, None, None, None, None)]


def _read_ratings(target: ProbedDataset, question: Question, reply: Reply | None) -> list[_Row]:
    pairs = [target.real.pairs[key] for key in question.shown]
    rows: list[_Row] = []
    for key, pair, reading in zip(question.shown, pairs, read_list(reply, pairs, target.scale).readings, strict=True):
        published = target.real.scores[key]
        hit = None if reading.rating is None else target.published.matches(published, reading.rating)
        rows.append((reading.status, pair, True, hit, published, reading.rating))
    return rows


def _usable(target: ProbedDataset, question: Question, reply: Reply) -> bool:
    statuses = {status for status, *_ in _read(target, question, reply)}
    return DrawStatus.CUT_OFF not in statuses and statuses != {DrawStatus.UNPARSEABLE}
