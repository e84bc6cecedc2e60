"""The keys that a submitted sweep may set.

A key is refused unless it is listed here, so one that sweeps gain later stays out until someone has judged it safe.
These models check nothing else: the sweep's own checks come afterwards.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Discriminator,
    Tag,
    ValidationError,
    ValidationInfo,
    create_model,
    model_validator,
)
from pydantic_core import ErrorDetails, PydanticCustomError

from ...common.errors import InputError, Problem

MAX_EXPERIMENTS = 100
_MAX_EXAMPLES = 1000
_TAG = "\0"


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


def _refuse(problem: Problem) -> PydanticCustomError:
    return PydanticCustomError("not_allowed", "not allowed", {"problem": problem})


def _uploaded(value: Any, info: ValidationInfo) -> None:
    uploads = _on_offer(info).uploads
    if not isinstance(value, str) or value not in uploads:
        cause = "upload the file with the sweep, and give its name alone."
        raise _refuse(Problem(cause, f"Uploaded: {', '.join(sorted(uploads)) or 'none'}."))


def _all_uploaded(value: Any, info: ValidationInfo) -> None:
    for one in value if isinstance(value, list) else [value]:
        _uploaded(one, info)


def _offered_embedder(value: Any, info: ValidationInfo) -> None:
    if problem := _on_offer(info).refusal_of_embedder(value):
        raise _refuse(problem)


def _on_offer(info: ValidationInfo) -> OnOffer:
    assert isinstance(info.context, OnOffer)
    return info.context


class _AllowedTable(BaseModel):
    """A table of a sweep that refuses every key but its own fields."""

    @model_validator(mode="before")
    @classmethod
    def _refuse_other_keys(cls, table: Any) -> Any:
        for key in table if isinstance(table, dict) else ():
            if key not in cls.model_fields:
                cure = f"Remove it. The keys taken there are: {', '.join(sorted(cls.model_fields))}."
                raise _refuse(Problem("a submitted sweep cannot set this.", cure, key[:100]))
        return table


def _table(harmless: str, **checked: Any) -> Any:
    """A table with these keys. Every value of a harmless key is safe, and the other keys' values have these types."""
    types = dict.fromkeys(harmless.split(), Any) | checked
    return create_model("Table", __base__=_AllowedTable, **{key: (kind, None) for key, kind in types.items()})  # pyright: ignore


def _file(harmless: str) -> Any:
    return _table(
        f"item where header encoding separator decimal pos_suffix scale {harmless}",
        path=Annotated[Any, AfterValidator(_uploaded)],
        columns=_table("word word1 word2 context context1 context2 score sd id pos raters rater repetition"),
    )


def _named(each: Any) -> Any:
    return dict[str, each]


def _listed(each: Any, most: int) -> Any:
    def check_length(value: Any) -> Any:
        if not isinstance(value, list) or len(value) > most:
            raise _refuse(Problem(f"give a list of at most {most:,} tables, each under [[double brackets]]."))
        return value

    return Annotated[list[each], BeforeValidator(check_length)]


def _either_model(asked: Any, recorded: Any) -> Any:
    def tag(table: Any) -> str:
        return f"{_TAG}{isinstance(table, dict) and table.get('provider') == 'recorded'}"

    return Annotated[
        Annotated[asked, Tag(f"{_TAG}False")] | Annotated[recorded, Tag(f"{_TAG}True")], Discriminator(tag)
    ]


# A model has no key that reaches the server's own secrets, programs or money, such as `base_url`, `api_key_env`,
# `headers_env`, `api_key_command`, `serve` or `params.service_tier`.
_PARAMS = _table("temperature top_p top_k seed stop max_tokens top_logprobs reasoning_effort")
_MODEL = _either_model(_table("provider model revision answer", params=_PARAMS), _file("provider"))
_DATASET = _file("language relation dimension scores title authors year domain parallel_to parallel_by")
_PROMPT = _table("template system reply_start scale step", examples=_listed(_table("user assistant"), _MAX_EXAMPLES))
_EXPERIMENT = _table(
    "kind name models repetitions relation prompt_language datasets prompts sample sample_by pairs_per_request "
    "swap_order epsilon controls source target target_language keep encoding translation_prompt translation_examples",
    labels=Annotated[Any, AfterValidator(_all_uploaded)],
    embeddings=Annotated[Any, AfterValidator(_offered_embedder)],
)
_SWEEP = _table(
    "name repetitions seed",
    models=_named(_MODEL),
    datasets=_named(_DATASET),
    prompts=_named(_PROMPT),
    experiments=_listed(_EXPERIMENT, MAX_EXPERIMENTS),
)


def check_keys(tables: dict[str, Any], on_offer: OnOffer) -> None:
    """Raises InputError for the first key that a submitted sweep may not set, or may not set so."""
    try:
        _SWEEP.model_validate(tables, context=on_offer)
    except ValidationError as error:
        raise InputError.of(_problem(error.errors()[0])) from None


def _problem(mistake: ErrorDetails) -> Problem:
    problem = mistake.get("ctx", {}).get("problem", Problem("give a table here."))
    steps = [step for step in (*mistake["loc"], problem.place) if step != "" and not str(step).startswith(_TAG)]
    place = "".join(f"[{step + 1}]" if isinstance(step, int) else f".{step[:100]}" for step in steps)
    return Problem(problem.cause, problem.cure, place.removeprefix("."))
