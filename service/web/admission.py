"""From a submitted sweep to one that is safe to run here.

Every key is refused unless it is listed below, so a key that sweeps gain later stays out until someone has judged it.
"""

import re
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

from ...clients import Model
from ...common.errors import InputError, suggest
from ...gold import read_text
from ..runs.planner import Plan
from ..sweep import Sweep, parse_toml

MAX_FILES = 32
MAX_FILE_BYTES = 16 << 20
MAX_EXPERIMENTS = 100
MAX_DRAWS = 20_000_000
SOURCE = "sweep"

# A few kilobytes of these can unpack to more memory than the service has.
_PACKED_TABLES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1")

Check = Callable[[Any, str], None]


def _anything(_value: Any, _place: str) -> None:
    """For a key whose every value is harmless. The sweep's own checks come afterwards."""


def _harmless(names: str) -> dict[str, Check]:
    return dict.fromkeys(names.split(), _anything)


_COLUMNS = _harmless("word1 word2 score id pos raters rater repetition")
_TABLE = _harmless("encoding separator decimal pos_suffix scale")
_DATASET = _harmless("language relation title authors year domain parallel_to parallel_by")
_PROMPT = _harmless("template system reply_start scale step")
_EXAMPLE = _harmless("user assistant")
_EXPERIMENT = _harmless(
    "kind name models repetitions relation prompt_language datasets prompts sample pairs_per_request "
    "swap_order controls source target target_language keep encoding translation_prompt translation_examples"
)
_CHOOSE_A_MODEL = ("provider", "model", "revision")
_MODEL = _harmless("provider model revision answer")
_PARAMS = _harmless("temperature top_p top_k seed stop max_tokens top_logprobs reasoning_effort")


def check_upload(name: str, content: bytes) -> None:
    if not (name.isprintable() and re.fullmatch(r"[^ .~/\\][^/\\]*(?<! )", name) and len(name.encode()) <= 200):
        raise InputError(f"{name[:60]!r} cannot be a file's name here. Use a plain one, such as pairs.csv.")
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"{name} is larger than {MAX_FILE_BYTES >> 20} MiB. Split it.")
    if content.startswith(_PACKED_TABLES):
        raise InputError(f"{name} is a workbook or a Parquet file, and the service takes only text. Save it as CSV.")


def admit(file: Path, name: str, uploads: Path, offered: Mapping[str, Model]) -> tuple[Sweep, dict[str, str]]:
    """Gives the sweep and, for each model that it asks, the label of the service's model that answers."""
    tables: dict[str, Any] = {"name": name} | parse_toml(read_text(file), SOURCE)
    _sweep_check({path.name for path in uploads.iterdir()}, offered)(tables, SOURCE)
    models, chosen = dict(tables.get("models", {})), {}
    if not models:
        raise InputError(f"{SOURCE}: add a table such as [models.NAME] for each model to ask. {suggest('', offered)}")
    for label, table in models.items():
        if table.get("provider") != "recorded":
            chosen[label] = _choose(label, table, offered)
            models[label] = _on_top_of(offered[chosen[label]], table, label)
    return Sweep.from_tables(tables | {"models": models}, folder=uploads, source=SOURCE), chosen


def check_plan(plan: Plan, offered: Mapping[str, Model]) -> None:
    for label in plan.models.keys() - plan.sweep.models.keys():
        _require_embedder(plan.models[label].model, f"{SOURCE}: embeddings", offered)
    if (draws := sum(map(plan.planned_draws, plan.models))) > MAX_DRAWS:
        raise InputError(f"{SOURCE}: it plans {draws:,} draws, and a job holds at most {MAX_DRAWS:,}. Split it.")


def _sweep_check(uploads: Collection[str], offered: Mapping[str, Model]) -> Check:
    def uploaded(value: Any, place: str) -> None:
        if not isinstance(value, str) or value not in uploads:
            names = ", ".join(sorted(uploads)) or "none"
            raise InputError(f"{place}: upload the file with the sweep, and give its name alone. Uploaded: {names}.")

    def all_uploaded(value: Any, place: str) -> None:
        for one in value if isinstance(value, list) else [value]:
            uploaded(one, place)

    def embedder(value: Any, place: str) -> None:
        if not isinstance(value, bool):
            _require_embedder(value, place, offered)

    def model(value: Any, place: str) -> None:
        recorded = isinstance(value, dict) and value.get("provider") == "recorded"
        _table(file | _harmless("provider") if recorded else _MODEL | {"params": _table(_PARAMS)})(value, place)

    file = _TABLE | {"path": uploaded, "columns": _table(_COLUMNS)}
    experiment = _table(_EXPERIMENT | {"labels": all_uploaded, "embeddings": embedder})
    return _table(
        _harmless("name repetitions seed")
        | {
            "models": _named(model),
            "datasets": _named(_table(file | _DATASET)),
            "prompts": _named(_table(_PROMPT | {"examples": _listed(_table(_EXAMPLE), 1000)})),
            "experiments": _listed(experiment, MAX_EXPERIMENTS),
        }
    )


def _table(allowed: Mapping[str, Check]) -> Check:
    def check(value: Any, place: str) -> None:
        for key, item in _items(value, place):
            if key not in allowed:
                raise InputError(
                    f"{_inside(place, key)}: a submitted sweep cannot set this. Remove it. "
                    f"The keys taken there are: {', '.join(sorted(allowed))}."
                )
            allowed[key](item, _inside(place, key))

    return check


def _named(each: Check) -> Check:
    def check(value: Any, place: str) -> None:
        for name, item in _items(value, place):
            each(item, _inside(place, name))

    return check


def _listed(each: Check, most: int) -> Check:
    def check(value: Any, place: str) -> None:
        if not isinstance(value, list) or len(value) > most:
            raise InputError(f"{place}: give a list of at most {most:,} tables, each under [[double brackets]].")
        for number, item in enumerate(value, 1):
            each(item, f"{place}[{number}]")

    return check


def _items(value: Any, place: str) -> list[tuple[str, Any]]:
    if not isinstance(value, dict):
        raise InputError(f"{place}: give a table here.")
    return list(value.items())


def _inside(place: str, key: str) -> str:
    return f"{place}{': ' if place == SOURCE else '.'}{key[:100]}"


def _choose(label: str, table: Mapping[str, Any], offered: Mapping[str, Model]) -> str:
    """`model` is the service's label for a model, or its provider's name for it. Without it, the label decides."""
    wanted = table.get("model", label)
    fitting = [
        name
        for name, model in offered.items()
        if wanted in (name, model.model)
        and (table.get("provider", model.provider), table.get("revision", model.revision))
        == (model.provider, model.revision)
    ]
    if exact := [name for name in (label, wanted) if name in fitting]:
        return exact[0]
    if len(fitting) == 1:
        return fitting[0]
    asked = ", ".join(f"{key} = {table[key]!r}" for key in _CHOOSE_A_MODEL if key in table) or repr(label)
    raise InputError(
        f"{SOURCE}: models.{label}: {'several' if fitting else 'none'} of this service's models fit {asked}. "
        f"Set `model` to one of its labels. {suggest(str(wanted), fitting or offered)}"
    )


def _on_top_of(model: Model, table: Mapping[str, Any], label: str) -> dict[str, Any]:
    params = table.get("params", {})
    most, asked = model.params.get("max_tokens"), params.get("max_tokens")
    if isinstance(most, int) and isinstance(asked, int) and asked > most:
        raise InputError(f"{SOURCE}: models.{label}.params.max_tokens: this service allows at most {most:,}. Lower it.")
    return model.model_dump(exclude_unset=True) | {
        "answer": table.get("answer", model.answer),
        "params": model.params | params,
    }


def _require_embedder(name: Any, place: str, offered: Mapping[str, Model]) -> None:
    names = [model.model for model in offered.values() if model.provider == "embeddings"]
    if name not in names:
        others = f", or to one of: {', '.join(names)}" if names else ""
        raise InputError(f"{place}: this service does not offer {name!r}. Set `embeddings` to false{others}.")
