"""The dispatcher and the cache, for a user's own prompt and answer model."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Unpack

import polars as pl
from pydantic import BaseModel, ValidationError

from ..clients import Model, answer_mode, form_for
from ..common.errors import InputError
from ..common.exchange import AnswerFormat, Message, Reply, Request
from ..common.status import DrawStatus
from ..experiments.base import MAX_REPETITIONS
from ..experiments.parsing.answers import failure, said, unreadable
from ..experiments.prompts.schemas import schema_of
from ..experiments.prompts.templates import Template
from .api import Spending, off_the_loop, refuse_unknown, terms_of
from .dispatch.options import Demand, StopSignal
from .dispatch.session import Demands, dispatch
from .runs.missing import whats_missing
from .runs.progress import Progress
from .runs.runner import check_terms

_OUR_COLUMNS = ("repetition", "status", "reply")
_LABEL = "model"

Items = pl.DataFrame | Iterable[Mapping[str, Any]]


class AskOptions(Spending, total=False):
    system: str
    repetitions: int
    name: str


def ask(
    model: Model, template: str, items: Items, answer: type[BaseModel] | None = None, **options: Unpack[AskOptions]
) -> pl.DataFrame:
    """Fill the template from each item, and have the model answer in the shape of `answer`, or else in text.

    Gives a row for each item and repetition: the item's columns, `repetition`, `status`, the answer's fields and the
    raw `reply`. The cache defaults to responses.sqlite in the current folder. A `budget` covers all calls that share a
    `name`. Raises InputError before any request, and warns if replies are missing.
    """
    return _ask(model, template, items, answer, options, StopSignal())


async def ask_async(
    model: Model, template: str, items: Items, answer: type[BaseModel] | None = None, **options: Unpack[AskOptions]
) -> pl.DataFrame:
    """As `ask`. Cancelling lets the requests in flight land first."""
    return await off_the_loop(partial(_ask, model, template, items, answer, options))


def _ask(
    model: Model, template: str, items: Items, answer: type[BaseModel] | None, options: AskOptions, brake: StopSignal
) -> pl.DataFrame:
    refuse_unknown(options, AskOptions)
    frame = items if isinstance(items, pl.DataFrame) else pl.DataFrame(list(items), infer_schema_length=None)
    survey = _Survey(model, template, frame, answer, options.get("system", ""), options.get("repetitions", 1))
    cache = Path(options.get("cache", "responses.sqlite")).expanduser()
    with Progress(shown=options.get("progress", True)) as progress:
        terms = terms_of(options, cache, options.get("name", "ask"), brake, progress)
        check_terms(terms)
        lanes = dispatch(survey.demands(), terms, survey.demands)
    for why in whats_missing(lanes, terms).values():
        warnings.warn(why, stacklevel=3)
    return survey.frame()


class _Survey:
    def __init__(
        self,
        model: Model,
        template: str,
        items: pl.DataFrame,
        answer: type[BaseModel] | None,
        system: str,
        repetitions: int,
    ) -> None:
        self._fields = list(answer.model_fields) if answer else []
        _check(model, items, self._fields, repetitions)
        self._model, self._items, self._answer, self._repetitions = model, items, answer, repetitions
        self._template = Template(template, items.columns, "template")
        for name in self._template.fields:
            if items[name].has_nulls():
                raise InputError(f"items: item {items[name].is_null().arg_max()} has no {name!r}. Fill it or drop it.")
        self._system = [Message("system", system)] if system else []
        self._task = AnswerFormat(max_tokens=512, schema=schema_of(answer) if answer else None)
        form_for(model, self._task)
        self._rows: list[dict[str, Any]] = [{}] * (len(items) * repetitions)

    def demands(self) -> Demands:
        return {_LABEL: Demand(self._model, self._requests(), len(self._rows))}

    def _requests(self) -> Iterator[Request]:
        for index, item in enumerate(self._items.iter_rows(named=True)):
            messages = [*self._system, Message("user", self._template.fill(item))]
            then = partial(self._note, index)
            yield Request(_LABEL, self._task, messages, range(self._repetitions), then, usable=self._usable)

    def frame(self) -> pl.DataFrame:
        columns = ["repetition", "status", *self._fields, "reply"]
        answers = pl.DataFrame(self._rows, columns, infer_schema_length=None).cast({"reply": pl.String})
        return self._items[[index // self._repetitions for index in range(len(self._rows))]].hstack(answers)

    def _note(self, index: int, replies: Sequence[Reply | None]) -> None:
        for repetition, reply in enumerate(replies):
            self._rows[index * self._repetitions + repetition] = {"repetition": repetition, **self._read(reply)}

    def _usable(self, reply: Reply) -> bool:
        return DrawStatus(self._read(reply)["status"]).usable

    def _read(self, reply: Reply | None) -> dict[str, Any]:
        if (failed := failure(reply)) or reply is None:
            return {"status": failed and failed.status.value, "reply": failed and failed.raw}
        text = said(reply)
        if self._answer is None:
            return {"status": (DrawStatus.CUT_OFF if reply.finish == "length" else DrawStatus.OK).value, "reply": text}
        try:
            fields = self._answer.model_validate_json(text.strip().strip("`").removeprefix("json"), by_name=True)
        except ValidationError:
            return {"status": unreadable(reply).value, "reply": text}
        return {"status": DrawStatus.OK.value, **fields.model_dump(mode="json", by_alias=False), "reply": text}


def _check(model: Model, items: pl.DataFrame, fields: Sequence[str], repetitions: int) -> None:
    if items.is_empty():
        raise InputError("items: there are none.")
    if not 1 <= repetitions <= MAX_REPETITIONS:
        raise InputError(f"repetitions: give a number from 1 to {MAX_REPETITIONS:,}.")
    mode = answer_mode(model)
    if mode == "embedding" or (fields and mode not in ("tool", "json")):
        raise InputError(
            f"model: it answers by {mode}. Set `answer` to tool or json, or to text where there is no answer model."
        )
    columns = [*items.columns, *_OUR_COLUMNS, *fields]
    for name in columns:
        if columns.count(name) > 1:
            raise InputError(f"two columns of the result would be called {name!r}. Rename the item's or the answer's.")
