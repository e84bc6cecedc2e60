"""Turns a submitted sweep into one that is safe to run on the service's own models."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from ...clients import Model, answer_mode, takes_turns
from ...common.errors import InputError, errors_within, suggest
from ...gold import read_text
from ..runs.planner import Plan
from ..sweep import Sweep, parse_toml
from .allowed_keys import OnOffer, check_keys

MAX_FILES = 32
MAX_FILE_BYTES = 16 << 20
MAX_DRAWS = 20_000_000
SOURCE = "sweep"

# A few kilobytes of these can unpack to more memory than the service has.
_PACKED_TABLES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1")
_KEYS_THAT_CHOOSE_A_MODEL = ("provider", "model", "revision")


def check_upload(name: str, content: bytes) -> None:
    if not (name.isprintable() and re.fullmatch(r"[^ .~/\\][^/\\]*(?<! )", name) and len(name.encode()) <= 200):
        raise InputError(f"{name[:60]!r} cannot be a file's name here.", "Use a plain one, such as pairs.csv.")
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"{name} is larger than {MAX_FILE_BYTES >> 20} MiB.", "Split it.")
    if content.startswith(_PACKED_TABLES):
        raise InputError(f"{name} is a workbook or a Parquet file, and the service takes only text.", "Save it as CSV.")


def admit(file: Path, name: str, uploads: Path, offered: Mapping[str, Model]) -> tuple[Sweep, dict[str, str]]:
    """Returns the sweep and, for each model that it asks, the label of the service's model that answers."""
    tables: dict[str, Any] = {"name": name} | parse_toml(read_text(file), SOURCE)
    with errors_within(SOURCE):
        check_keys(tables, _on_offer({path.name for path in uploads.iterdir()}, offered))
        models, chosen = dict(tables.get("models", {})), {}
        if not models:
            raise InputError("add a table such as [models.NAME] for each model to ask.", suggest("", offered))
        for label, table in models.items():
            if table.get("provider") != "recorded":
                chosen[label] = _choose(label, table, offered)
                models[label] = _on_top_of(offered[chosen[label]], table, label)
    return Sweep.from_tables(tables | {"models": models}, folder=uploads, source=SOURCE), chosen


def check_plan(plan: Plan, offered: Mapping[str, Model]) -> None:
    """Raises InputError if the sweep is too large, or would load an embedding model that is not on offer."""
    for label in plan.models.keys() - plan.sweep.models.keys():
        if problem := _on_offer((), offered).refusal_of_embedder(plan.models[label].model):
            raise InputError.of(problem.within("embeddings").within(SOURCE))
    if (draws := sum(map(plan.planned_draws, plan.models))) > MAX_DRAWS:
        raise InputError(f"it plans {draws:,} draws, and a job holds at most {MAX_DRAWS:,}.", "Split it.", place=SOURCE)


def _on_offer(uploads: Collection[str], offered: Mapping[str, Model]) -> OnOffer:
    embedders = [one.model for one in offered.values() if answer_mode(one) == "embedding" and takes_turns(one)]
    return OnOffer(uploads, embedders)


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
    asked = ", ".join(f"{key} = {table[key]!r}" for key in _KEYS_THAT_CHOOSE_A_MODEL if key in table) or repr(label)
    raise InputError(
        f"{'several' if fitting else 'none'} of this service's models fit {asked}.",
        f"Set `model` to one of its labels. {suggest(str(wanted), fitting or offered)}",
        place=f"models.{label}",
    )


def _on_top_of(model: Model, table: Mapping[str, Any], label: str) -> dict[str, Any]:
    """The service's model, with the submitted `answer` and `params`."""
    params = table.get("params", {})
    most, asked = model.params.get("max_tokens"), params.get("max_tokens")
    if isinstance(most, int) and isinstance(asked, int) and asked > most:
        place = f"models.{label}.params.max_tokens"
        raise InputError(f"this service allows at most {most:,}.", "Lower it.", place=place)
    return model.model_dump(exclude_unset=True) | {
        "answer": table.get("answer", model.answer),
        "params": model.params | params,
    }
