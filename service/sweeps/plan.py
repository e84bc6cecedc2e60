"""Turns a sweep into a plan of what each model is to be asked. Every mistake in the input is found here."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import combinations
from pathlib import Path

from ...analysis.learning.stored import LearnedModel
from ...analysis.record import DrawCount, Ensemble, Record
from ...clients import Model, answer_mode, form_for, require_single_tokens
from ...common.advice import either
from ...common.errors import InputError, errors_within, suggest
from ...common.exchange import Request
from ...experiments.base import Asking, Experiment, ExperimentSettings, Rater, Study
from ...experiments.counter import Tokens
from ...experiments.design import Designs
from ...experiments.example_choice import ExampleChoices
from ...experiments.kinds import experiment_of_kind
from ...experiments.neighbours import Neighbours
from ...experiments.prompts.library import Prompts
from ...experiments.rating.ensembles import EnsembleSettings, ensemble_of
from ...experiments.rating.learned import LearnedSettings
from ...experiments.rating.survey import sampled_in
from ...experiments.saved import SavedSeries
from ...experiments.tuning.record import read_tuning
from ...gold import Dataset, Datasets, RecordedFile, read_recorded
from ..dispatch.limits.prices import FREE, rates_of
from ..dispatch.options import Demand, Demands
from ..dispatch.pending import PendingRequest
from .moved import datasets_of
from .nearest import nearest_texts
from .stamps import stamps_of
from .sweep import Sweep
from .tuned_models import require_known_tuning

_EMBEDDINGS_AT_ONCE = 256


class Plan:
    """A sweep with its files read and its experiments set up. It never changes: a `Pass` goes through its requests."""

    def __init__(self, sweep: Sweep, datasets: Datasets | None = None, related: Sequence[Path] = ()) -> None:
        """Raises InputError at the first mistake. `datasets` are the sweep's, where they have been read already.

        `related` are the folders of jobs that can lend replies, and whose designs are therefore worth keeping to.
        """
        self.sweep, self._related = sweep, related
        self.stamps = stamps_of(sweep)
        """How its files stood before they were read."""
        self.models = sweep.asked_models
        _read_adapters(self.models)
        _refuse_one_name_on_two_servers(self.models)
        self._datasets = datasets or datasets_of(sweep)
        self._prompts = Prompts(sweep.prompts, sweep.folder)
        self.examples = ExampleChoices(sweep.seed, sweep.file and sweep.folder)
        self.neighbours = Neighbours(nearest_texts, sweep.file and sweep.folder)
        self.designs = Designs(sweep.seed, sweep.file and sweep.folder, sweep.datasets, related)
        self.raters = {
            label: self._rater(label, model)
            for label, model in sweep.models.items()
            if not isinstance(model, EnsembleSettings | LearnedSettings)
        }
        self._ensembles = {
            label: self._ensemble(label, model)
            for label, model in sweep.models.items()
            if isinstance(model, EnsembleSettings)
        }
        self._learned = {
            label: self._learned_model(label, model)
            for label, model in sweep.models.items()
            if isinstance(model, LearnedSettings)
        }
        self.experiments: dict[str, Experiment] = {}
        self._embedders: set[str] = set()
        for number, settings in enumerate(sweep.experiments, 1):
            with errors_within(either(keys=f"experiments[{number}]", flags="")):
                self._add(settings)
        unused = set(self.raters) - {rater.label for one in self.experiments.values() for rater in one.study.raters}
        for label in unused:
            del self.raters[label]
            if label not in self._embedders:
                self.models.pop(label, None)

    @property
    def datasets(self) -> list[Dataset]:
        """Those that any experiment uses."""
        return list({one.name: one for each in self.experiments.values() for one in each.datasets}.values())

    @property
    def ensembles(self) -> list[Ensemble]:
        """Those that any experiment names."""
        return list(dict.fromkeys(one for each in self.experiments.values() for one in each.study.ensembles))

    @property
    def learned(self) -> list[LearnedModel]:
        """Those that any experiment names."""
        return list(dict.fromkeys(one for each in self.experiments.values() for one in each.study.learned))

    def of(self, sweep: Sweep) -> "Plan":
        """The plan of a sweep that is much like this one's. The datasets are read again only if they differ."""
        if sweep == self.sweep:
            return self
        are_the_same = (sweep.datasets, sweep.folder) == (self.sweep.datasets, self.sweep.folder)
        return Plan(sweep, self._datasets if are_the_same else None, self._related)

    def remember_choices(self) -> None:
        """Notes the examples and the designs, so that later runs ask the same. Call it before anything is asked."""
        self.examples.remember()
        self.neighbours.remember()
        self.designs.remember()

    def planned_draws(self, label: str) -> int:
        return sum(experiment.planned_draws(rater) for experiment, rater in self.experiments_with(label))

    def is_known_in_advance(self, label: str) -> bool:
        """Whether no reply changes what this model or another is asked."""
        own = self.experiments_with(label)
        return bool(own) and all(experiment.is_known_in_advance(rater) for experiment, rater in own)

    def experiments_with(self, label: str) -> list[tuple[Experiment, Rater]]:
        return [(one, rater) for one in self.experiments.values() for rater in one.study.raters if rater.label == label]

    def _rater(self, label: str, model: Model | RecordedFile) -> Rater:
        with errors_within(f"models.{label}.tuned_on"):
            tuning = read_tuning(model.tuned_on, self.sweep.folder, self._datasets) if model.tuned_on else None
        if isinstance(model, Model):
            single_tokens = partial(_require_single_tokens, label, model)
            return Rater(label, answer_mode(model), single_tokens, cost=partial(_cost, model), tuning=tuning)
        with errors_within(f"models.{label}"):
            return Rater(label, "recorded", lambda _: None, read_recorded(model, self.sweep.folder), tuning=tuning)

    def _ensemble(self, label: str, settings: EnsembleSettings) -> Ensemble:
        with errors_within(f"models.{label}.members"):
            return ensemble_of(label, self._members(settings.members))

    def _learned_model(self, label: str, settings: LearnedSettings) -> LearnedModel:
        with errors_within(f"models.{label}.members"):
            members = tuple(member.label for member in self._members(settings.members))
        with errors_within(f"models.{label}.norms"):
            norms = settings.norms and self._datasets.canonical_name(settings.norms)
        return LearnedModel(label, members, norms, settings.norms_sample)

    def _members(self, labels: Sequence[str]) -> list[Rater]:
        for label in labels:
            if label not in self.sweep.models:
                raise InputError(f"there is no [models.{label}].", suggest(label, self.raters))
            if label not in self.raters:
                what = (
                    "an ensemble" if isinstance(self.sweep.models[label], EnsembleSettings) else "learned from others"
                )
                raise InputError(f"{label} is {what} too.", "Name its members here instead.")
        return [self.raters[label] for label in labels]

    def _taking_part(self, settings: ExperimentSettings) -> list[str]:
        """The models that an experiment names, and the members of the ensembles and learned models among them."""
        learns, made_of_others = experiment_of_kind(settings.kind).learns, {**self._ensembles, **self._learned}
        named = settings.models or [label for label in self.sweep.models if learns or label not in self._learned]
        members = [member for label in named if label in made_of_others for member in made_of_others[label].members]
        return list(dict.fromkeys([*named, *members]))

    def _add(self, settings: ExperimentSettings) -> None:
        name = settings.name or settings.kind
        if name in self.experiments:
            raise InputError(f"another experiment is called {name!r}.", "Give each a `name` of its own.")
        labels = self._taking_part(settings)
        for label in labels:
            if label not in self.sweep.models:
                raise InputError(f"there is no [models.{label}].", suggest(label, self.sweep.models), place="models")
            if label in self._learned and not experiment_of_kind(settings.kind).learns:
                raise InputError(
                    f"{label} is fitted to people's scores, so a {settings.kind!r} experiment cannot judge it.",
                    'Leave it out here, and name it in an experiment with kind = "rating".',
                    place="models",
                )
        study = Study(
            name=name,
            seed=self.sweep.seed,
            repetitions=settings.repetitions or self.sweep.repetitions,
            raters=[self.raters[label] for label in labels if label in self.raters],
            datasets=self._datasets,
            prompts=self._prompts,
            examples=self.examples,
            neighbours=self.neighbours,
            designs=self.designs,
            folder=self.sweep.folder,
            embedder=self._embedder,
            ranking_experiments=self._ranking_experiments(),
            ensembles=[self._ensembles[label] for label in labels if label in self._ensembles],
            learned=[self._learned[label] for label in labels if label in self._learned],
            sampled=sampled_in(self.sweep.experiments),
        )
        experiment = self.experiments[name] = experiment_of_kind(settings.kind)(settings, study)
        if not experiment.takes_a_models_scores and (
            unfit := next((one for one in experiment.datasets if one.scored_by), None)
        ):
            raise InputError(
                f"the scores of {unfit.name} are those of the model {unfit.scored_by}, but a {settings.kind!r} "
                "experiment is about people's.",
                'Use kind = "rating", or add that file as a model, with provider = "recorded".',
            )
        if any(one.scores != "none" for one in experiment.datasets):
            require_known_tuning({label: self.models[label] for label in labels if label in self.models}, study.folder)
        for rater in study.raters:
            with errors_within(f"models.{rater.label}"):
                for answer_format in experiment.tasks(rater) if rater.label in self.models else ():
                    form_for(self.models[rater.label], answer_format)

    def _ranking_experiments(self) -> int:
        with_rivals = (each for each in self.sweep.experiments if len(self._taking_part(each)) > 1)
        return max(1, sum(experiment_of_kind(settings.kind).ranks_models for settings in with_rivals))

    def _embedder(self, name: str) -> str:
        """The name is that of one of the sweep's own models, or else of a sentence-transformers model."""
        label = name if name in self.sweep.models else f"{name.removeprefix('sentence-transformers/')} (embeddings)"
        if name not in self.sweep.models:
            self.models[label] = Model(provider="embeddings", model=name, concurrency=_EMBEDDINGS_AT_ONCE)
        elif name not in self.raters or self.raters[name].answer != "embedding":
            raise InputError(f"[models.{name}] gives no embeddings.", 'Name a model with endpoint = "embeddings".')
        self._embedders.add(label)
        return label


class Pass:
    """Goes through a plan's requests, and gathers what the replies are read as."""

    def __init__(self, plan: Plan, scratch: Path | None = None) -> None:
        """`scratch` is a folder for the rows. With none they are not kept, and there are no `records`."""
        self.plan, self._scratch = plan, scratch
        self._askings: dict[Experiment, Asking] = {}

    def start(self, observe: Callable[[PendingRequest], None] | None = None) -> Demands:
        """What to ask of each model. A pass that is started again, as after a round of batches, forgets all it had."""
        plan, scratch = self.plan, self._scratch
        if scratch:
            shutil.rmtree(scratch, ignore_errors=True)
        self._askings = {
            experiment: experiment.start(scratch and scratch / str(number))
            for number, experiment in enumerate(plan.experiments.values())
        }
        return {
            label: Demand(model, self._requests(label), plan.planned_draws(label), observe, self._preview(label))
            for label, model in plan.models.items()
        }

    def draw_counts(self) -> dict[str, dict[str, DrawCount]]:
        """By experiment and then by model."""
        return {experiment.study.name: asking.draw_counts() for experiment, asking in self._askings.items()}

    def records(self) -> list[Record]:
        """Call it once, when every request has ended."""
        return [asking.record() for asking in self._askings.values()]

    def save(self, folder: Path) -> list[list[SavedSeries]] | None:
        """Call it after `records`. None if no later pass could resume from it."""
        saved = [asking.save(folder / f"{number}.parquet") for number, asking in enumerate(self._askings.values())]
        return None if None in saved else [one or [] for one in saved]

    def resume(self, saved: Sequence[Sequence[SavedSeries]], folder: Path) -> bool:
        """Call it after `start`. If it is False, the plan does more than add items, and must be started again."""
        return all(
            asking.resume(own, folder / f"{number}.parquet")
            for number, (asking, own) in enumerate(zip(self._askings.values(), saved, strict=True))
        )

    def _requests(self, label: str) -> Iterator[Request]:
        for experiment, rater in self.plan.experiments_with(label):
            yield from self._askings[experiment].requests(rater)

    def _preview(self, label: str) -> Iterator[Request]:
        """Only experiments that share a model can ask it for many draws twice."""
        if len(own := self.plan.experiments_with(label)) > 1:
            for experiment, rater in own:
                yield from experiment.start(None).requests(rater)


def _cost(model: Model, tokens: Tokens | None) -> float | None:
    rates = rates_of(model)
    return 0 if rates == FREE else rates.cost(*tokens) if rates and tokens else None


def _require_single_tokens(label: str, model: Model, points: Sequence[str]) -> None:
    with errors_within(f"models.{label}"):
        require_single_tokens(model, points)


def _read_adapters(models: dict[str, Model]) -> None:
    for label, model in models.items():
        with errors_within(f"models.{label}.adapter"):
            _ = model.lora


def _refuse_one_name_on_two_servers(models: dict[str, Model]) -> None:
    places: dict[object, dict[frozenset[str], str]] = {}
    for label, model in models.items():
        places.setdefault(model.identity, {}).setdefault(frozenset(model.servers), label)
    pairs = (two for own in places.values() for two in combinations(own.items(), 2))
    for (servers, label), (other_servers, other_label) in pairs:
        if not servers & other_servers:
            raise InputError(
                f"models.{label} and models.{other_label} both ask for {models[label].model!r}, on different servers, "
                "and would share each other's replies.",
                "If the servers are replicas, list both in one `base_url`. "
                "If they are different models, give each its own `model` name or `variant`.",
            )
