"""Reads and checks a sweep file, which names models, datasets and prompts and combines them in experiments."""

import tomllib
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Discriminator,
    Field,
    GetJsonSchemaHandler,
    PrivateAttr,
    SerializeAsAny,
    Tag,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from ...clients import Model
from ...clients.registry import PROVIDERS
from ...common.errors import InputError, Problem, suggest
from ...common.settings import Settings
from ...experiments.base import MAX_REPETITIONS, ExperimentSettings
from ...experiments.kinds import KINDS, experiment_of_kind
from ...experiments.prompts.settings import PromptSettings
from ...experiments.rating.ensembles import EnsembleSettings
from ...experiments.rating.learned import LearnedSettings
from ...gold import DatasetFile, RecordedFile, read_text
from .grids import with_grids_expanded

Tables = dict[str, Any]
"""What a sweep file, or one of its tables, holds."""

MAX_SWEEP_BYTES = 1_000_000
_TAG = "\0"
"""Starts the names that pydantic gives to the members of a union, so that error messages can leave them out."""
_MOST_MISTAKES_SHOWN = 10
_PLAINER_MESSAGES = {
    "missing": "this key is missing. Add it.",
    "list_type": 'this should be a list in square brackets, such as ["one"].',
    "dict_type": "this should be a table.",
    "model_type": "this should be a table with a name of its own, such as [models.NAME], and not a single value.",
}


def _value_of(table: Any, key: str) -> Any:
    return table.get(key) if isinstance(table, dict) else getattr(table, key, None)


def _type_of_model(table: Any) -> str:
    """Where the provider is unknown the other keys decide, so that the error names the provider and not one of them."""
    provider = str(_value_of(table, "provider"))
    if provider in ("recorded", "ensemble", "learned"):
        return provider
    if provider not in PROVIDERS and _value_of(table, "path") is not None:
        return "recorded"
    return "ensemble" if provider not in PROVIDERS and _value_of(table, "members") is not None else "asked"


def _read_as_its_kind(table: Any) -> ExperimentSettings:
    kind = _value_of(table, "kind")
    if kind is None:
        raise ValueError(f"`kind` is missing. Choose from: {', '.join(KINDS)}.")
    if not isinstance(kind, str) or kind not in KINDS:
        raise ValueError(f"unknown kind {kind!r}. {suggest(str(kind), KINDS)}")
    return experiment_of_kind(kind).settings.model_validate(table)


class _SchemaOfEveryKind:
    """Tells editors the keys of all the kinds, although a sweep loads only those that it names."""

    def __get_pydantic_json_schema__(self, _: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        kinds = (TypeAdapter(experiment_of_kind(kind).settings) for kind in KINDS)
        return {"oneOf": [handler(kind.core_schema) for kind in kinds]}


def _folder_name(name: str) -> str:
    if name.strip(". ") == "" or len(name) > 100 or not name.isprintable() or {"/", "\\"} & set(name):
        raise ValueError("it names the results folder: use up to 100 printable characters and no slash")
    return name


if TYPE_CHECKING:
    AnyModel = Model | RecordedFile | EnsembleSettings | LearnedSettings
else:
    AnyModel = Annotated[
        Annotated[Model, Tag(_TAG + "asked")]
        | Annotated[RecordedFile, Tag(_TAG + "recorded")]
        | Annotated[EnsembleSettings, Tag(_TAG + "ensemble")]
        | Annotated[LearnedSettings, Tag(_TAG + "learned")],
        Discriminator(lambda table: _TAG + _type_of_model(table)),
    ]
AnyExperiment = Annotated[SerializeAsAny[ExperimentSettings], BeforeValidator(_read_as_its_kind), _SchemaOfEveryKind()]


class Sweep(Settings):
    """Models, datasets and prompts, and the experiments that combine them."""

    name: Annotated[str, AfterValidator(_folder_name)] = "sweep"
    """Names the results folder. Default: the file's name."""
    budget: float | None = Field(default=None, ge=0, allow_inf_nan=False, strict=True)
    """The most US dollars that all runs of this sweep may spend together."""
    repetitions: int = Field(default=1, ge=1, le=MAX_REPETITIONS, strict=True)
    """How many times to ask each question."""
    seed: int = 0
    """Decides the samples, the orders of lists and the resampling. It is never sent to a provider."""
    models: dict[str, AnyModel] = Field(min_length=1)
    datasets: dict[str, DatasetFile] = Field(default_factory=dict)
    """Your own files. Catalog sets need no table."""
    prompts: dict[str, PromptSettings] = Field(default_factory=dict)
    """Your own templates. Built-in prompts need no table."""
    experiments: list[AnyExperiment] = Field(min_length=1)

    _folder: Path = PrivateAttr(default_factory=Path.cwd)
    _file: Path | None = PrivateAttr(default=None)

    @model_validator(mode="before")
    @classmethod
    def _expand_grids(cls, tables: Any) -> Any:
        return with_grids_expanded(tables) if isinstance(tables, dict) else tables

    @property
    def folder(self) -> Path:
        """Where relative paths start: the sweep file's folder, or the current one for a sweep built in Python."""
        return self._folder

    @property
    def asked_models(self) -> dict[str, Model]:
        """The models that are sent requests, which recorded ratings, ensembles and learned models are not."""
        asked = {label: model for label, model in self.models.items() if isinstance(model, Model)}
        return {label: model.for_a_run_in(self.folder) for label, model in asked.items()}

    @property
    def file(self) -> Path | None:
        """The file that it was read from. A sweep that is built in Python has none."""
        return self._file

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Read a sweep file. Raises InputError, naming each mistake."""
        path = Path(path).expanduser()
        if path.is_file() and path.stat().st_size > MAX_SWEEP_BYTES:
            raise InputError(
                f"a sweep file holds at most {MAX_SWEEP_BYTES:,} bytes.", "Is it the right file?", place=str(path)
            )
        return cls.of_file(path, parse_toml(read_text(path), str(path)), source=str(path))

    @classmethod
    def of_file(cls, path: Path, tables: dict[str, Any], *, source: str) -> Self:
        """The sweep of a file that holds these tables, or is to hold them."""
        sweep = cls.from_tables({"name": path.stem} | tables, folder=path.parent, source=source)
        sweep._file = path.absolute()
        return sweep

    @classmethod
    def from_tables(cls, tables: dict[str, Any], *, folder: str | PathLike[str] = ".", source: str = "sweep") -> Self:
        """Build a sweep from what its file would hold. Raises InputError, naming `source` and each mistake."""
        try:
            sweep = cls.model_validate(tables)
        except ValidationError as error:
            raise InputError.of(*explain(error, source)) from None
        sweep._folder = Path(folder).absolute()
        return sweep


def parse_toml(text: str, source: str) -> dict[str, Any]:
    try:
        return tomllib.loads("\n".join(text.replace("\r\n", "\n").split("\r")))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"not valid TOML: {error}.", _likely_cure(text, str(error)), place=source) from None
    except (RecursionError, ValueError):
        raise InputError("a value is too long or nested too deeply.", place=source) from None


def _likely_cure(text: str, error: str) -> str:
    """tomllib says what is wrong only in words, so these are all there is to go by."""
    if "Unescaped" in error or "hex value" in error:
        return "Write a path that has backslashes in 'single quotes'."
    if {"“", "”", "‘", "’", "\xa0"} & set(text):
        return "The file has curly quotes or no-break spaces, as a word processor leaves: retype them."
    if "Invalid value" in error:
        return 'Text goes in "quotes", and true and false are in lower case.'
    return ""


def explain(error: ValidationError, source: str) -> list[Problem]:
    """A problem for each of the first few mistakes that pydantic found."""
    problems = []
    for mistake in error.errors()[:_MOST_MISTAKES_SHOWN]:
        steps = [step for step in mistake["loc"] if not str(step).startswith(_TAG)]
        place = "".join(f"[{step + 1}]" if isinstance(step, int) else f".{step}" for step in steps).lstrip(".")
        cause = _PLAINER_MESSAGES.get(mistake["type"], mistake["msg"])
        if (place, mistake["type"]) == ("experiments", "list_type"):
            cause = "start each experiment with [[experiments]], in double brackets."
        problems.append(Problem(cause.removeprefix("Value error, "), place=place).within(source))
    return problems
