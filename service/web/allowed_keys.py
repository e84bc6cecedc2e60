"""The keys that a submitted sweep may set.

A key is refused unless it is listed here, so one that sweeps gain later stays out until someone has judged it safe.
These models check nothing else: the sweep's own checks come afterwards.
"""

import json
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import reduce
from operator import or_
from pathlib import PureWindowsPath
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Discriminator,
    Field,
    Tag,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    create_model,
)
from pydantic_core import ErrorDetails, PydanticCustomError

from ...clients import Model
from ...common.errors import InputError, Problem, suggest
from ...common.file_options import FILE_OPTIONS
from ...common.text import some_of
from ...experiments.kinds import KINDS, experiment_of_kind
from ...experiments.prompts.settings import Example, PromptSettings
from ...experiments.rating.ensembles import EnsembleSettings
from ...experiments.rating.learned import LearnedSettings
from ...gold import DatasetFile, RecordedFile
from ...gold.settings import Columns, RecordedColumns
from ..sweeps.sweep import Sweep
from .sweep_lines import place_of

MAX_EXPERIMENTS = 100
_MAX_EXAMPLES = 1000
MOST_MISTAKES_SHOWN = 10
_TAG = "\0"
"""Starts the names that pydantic gives to the members of a union, so that a mistake's place can leave them out."""


@dataclass(frozen=True, kw_only=True)
class UnknownKey(Problem):
    """A key that no sweep has. Its place is that of its table."""

    key: str
    meant: str | None


@dataclass(frozen=True)
class OnOffer:
    """What a submitted sweep may name."""

    uploads: Collection[str]
    embedders: Collection[str]

    def refusal_of_embedder(self, name: Any) -> Problem | None:
        if isinstance(name, bool) or (isinstance(name, str) and name in self.embedders):
            return None
        others = f", or to one of: {', '.join(self.embedders)}" if self.embedders else ""
        return Problem(f"this service does not offer {name!r}.", f"Set `embeddings` to false{others}.")

    def refusal_of_file(self, path: Any) -> Problem | None:
        if not isinstance(path, str):
            return Problem("this should be the name of one uploaded file, in quotes.")
        if path in self.uploads:
            return None
        name = PureWindowsPath(path).name[:200]
        alone = f"Give its name alone, without a folder, as in {json.dumps(name, ensure_ascii=False)}."
        if name in self.uploads:
            return Problem(f"{name} was uploaded, but the service has none of your folders.", alone)
        others = f" So far there is only {some_of(sorted(self.uploads))}." if self.uploads else ""
        cure = f"Add that file.{others}" + f" {alone}" * (name != path)
        return Problem(f"the file {name} has not been uploaded.", cure)


def check_keys(tables: dict[str, Any], on_offer: OnOffer) -> None:
    """Raises InputError for the keys that a submitted sweep may not set, or may not set so."""
    try:
        _SWEEP.validate_python(tables, context=on_offer)
    except ValidationError as error:
        raise InputError.of(*map(_problem, error.errors()[:MOST_MISTAKES_SHOWN])) from None


def _problem(mistake: ErrorDetails) -> Problem:
    context = mistake.get("ctx", {})
    problem = context.get("problem", Problem("give a table here."))
    steps = [step for step in (*mistake["loc"], problem.place) if step != "" and not str(step).startswith(_TAG)]
    if (rest := context.get("rest_of_name")) and len(steps) == 2 and isinstance(steps[1], str):
        name = json.dumps(f"{steps[1]}.{rest}"[:100], ensure_ascii=False)
        problem = replace(problem, cure=f"Did you mean [{steps[0]}.{name}]? A name with a dot needs quotes.")
    return replace(problem, place=place_of(steps))


def _refuse(problem: Problem, rest_of_name: str = "") -> PydanticCustomError:
    return PydanticCustomError("not_allowed", "not allowed", {"problem": problem, "rest_of_name": rest_of_name})


def _offered(refusal_of: Callable[[OnOffer, Any], Problem | None], *, may_be_a_list: bool = False) -> Any:
    """The type of a value that names something, which must be on offer."""

    def check(value: Any, info: ValidationInfo) -> None:
        assert isinstance(info.context, OnOffer)
        for one in value if may_be_a_list and isinstance(value, list) else [value]:
            if problem := refusal_of(info.context, one):
                raise _refuse(problem)

    return Annotated[Any, AfterValidator(check)]


def _table(settings: type[BaseModel] | None, harmless: str, **checked: Any) -> Any:
    """The type of a table. Every value of a harmless key is safe, and the other keys' values have the given types.

    `settings` is the sweep's own class for the table, by which a key that is withheld is told from one that is
    misspelt. It is None where any key might be meant.
    """
    types = dict.fromkeys(harmless.split(), Any) | checked
    types = {key: kind for key, kind in types.items() if settings is None or key in settings.model_fields}

    def refuse_other_keys(table: Any) -> Any:
        for key in table if isinstance(table, dict) else ():
            if key in types:
                continue
            meant = next(iter(get_close_matches(key.lower(), types)), None)
            if key in settings.model_fields if settings else not meant:
                cure = f"Remove it. The keys taken there are: {', '.join(sorted(types))}."
                raise _refuse(Problem("a submitted sweep cannot set this.", cure, key))
            problem = UnknownKey(f"unknown key {key[:100]!r}.", suggest(key, types), key=key, meant=meant)
            raise _refuse(problem, "" if meant else _rest_of_name(key, table[key], types))
        return table

    # A key such as `validate` is also the name of one of BaseModel's methods, so no field is named as its key is.
    fields: dict[str, Any] = {f"key_{key}": (kind, Field(None, alias=key)) for key, kind in types.items()}
    return Annotated[create_model("Table", **fields), BeforeValidator(refuse_other_keys)]


def _rest_of_name(key: str, value: Any, known: Collection[str]) -> str:
    """TOML reads [models.gpt-4.1] as a table "1" inside a table "gpt-4". This gives back the "1"."""
    parts = []
    while isinstance(value, dict) and key not in known:
        parts.append(key)
        key, value = next(iter(value.items()), ("", None))
    return ".".join(parts)


def _named(each: Any) -> Any:
    return dict[str, each]


def _listed(each: Any, most: int) -> Any:
    def check_length(value: Any) -> Any:
        if not isinstance(value, list) or len(value) > most:
            raise _refuse(Problem(f"give a list of at most {most:,} tables, each under [[double brackets]]."))
        return value

    return Annotated[list[each], BeforeValidator(check_length)]


def _chosen_by(key: str, tables: Mapping[str, Any], otherwise: Any) -> Any:
    """One of several types of table, according to the value of one key."""

    def tag(table: Any) -> str:
        value = table.get(key) if isinstance(table, dict) else None
        return _TAG + (value if isinstance(value, str) and value in tables else "")

    members = [Annotated[table, Tag(_TAG + value)] for value, table in {**tables, "": otherwise}.items()]
    return Annotated[reduce(or_, members), Discriminator(tag)]


def _file(settings: type[BaseModel], columns: type[BaseModel]) -> Any:
    harmless = " ".join(key for key, option in FILE_OPTIONS.items() if option.is_harmless)
    return _table(
        settings, f"provider {harmless}", path=_offered(OnOffer.refusal_of_file), columns=_table(columns, harmless)
    )


def _experiment(settings: type[BaseModel]) -> Any:
    return _table(
        settings,
        "kind name models repetitions relation prompt_language datasets prompts sample sample_by pairs_per_request "
        "name_language model_repetitions swap_order epsilon controls source target target_language keep encoding "
        "translation_prompt translation_examples examples allow_unknown method appearances confirm rated_only",
        labels=_offered(OnOffer.refusal_of_file, may_be_a_list=True),
        embeddings=_offered(OnOffer.refusal_of_embedder),
    )


# A model has no key that reaches the server's own secrets, programs or money, such as `base_url`, `api_key_env`,
# `headers_env`, `api_key_command`, `serve` or `params.service_tier`. A grid varies only what `params` may set.
_PARAMS = _table(None, "temperature top_p top_k seed stop max_tokens top_logprobs reasoning_effort")
_MODEL = _chosen_by(
    "provider",
    {
        "recorded": _file(RecordedFile, RecordedColumns),
        "ensemble": _table(EnsembleSettings, "provider members"),
        "learned": _table(LearnedSettings, "provider members norms norms_sample"),
    },
    otherwise=_table(Model, "provider model revision answer", params=_PARAMS, grid=_PARAMS),
)
_DATASET = _file(DatasetFile, Columns)
_EXAMPLES = _listed(_table(Example, "user assistant"), _MAX_EXAMPLES)
_PROMPT = _table(
    PromptSettings,
    "template placeholder describe yes_no allow_unknown system reply_start scale step dimension",
    examples=_EXAMPLES,
    file=_offered(OnOffer.refusal_of_file),
)
# The sweep's own checks refuse an experiment of any other kind, whatever its keys.
_EXPERIMENT = _chosen_by(
    "kind", {kind: _experiment(experiment_of_kind(kind).settings) for kind in KINDS}, otherwise=dict
)
_SWEEP = TypeAdapter(
    _table(
        Sweep,
        "name budget repetitions seed",
        models=_named(_MODEL),
        datasets=_named(_DATASET),
        prompts=_named(_PROMPT),
        experiments=_listed(_EXPERIMENT, MAX_EXPERIMENTS),
    )
)
