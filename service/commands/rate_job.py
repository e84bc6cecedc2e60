"""The steps of `lexiprobe rate`: read the list, make its sweep, show the cost, run it, and say what came of it."""

import json
import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl
import typer

from ...analysis.findings import FindingKind
from ...analysis.scores.workbooks import FOLDER, workbook_paths
from ...analysis.stats.ranking import AMPLE_ITEMS
from ...clients import Model, check_ready, model_warnings, obstacles
from ...common.errors import InputError, Interface, errors_within, suggest
from ...common.items import ItemType
from ...common.phrases import with_and
from ...experiments.prompts.library import Prompts
from ...gold import DatasetFile, Datasets, ParsedFile, language_name, read_dataset_file
from ..dispatch.options import DispatchOptions
from ..logs import run_log
from ..runs.forecast import Forecast, forecast
from ..runs.list_folder import ListFolder
from ..runs.list_sweep import (
    CHECK_EXPERIMENT,
    CHECK_SAMPLE,
    LIST_EXPERIMENT,
    Tables,
    list_name,
    list_sweep,
    norms_to_check_with,
    rated_for,
)
from ..runs.missing import incomplete
from ..runs.progress import Progress
from ..runs.runner import RunResult, cache_of, check_options, execute
from ..wording import dollars, printable
from .dataset_options import cures_with_flags, file_from_options
from .findings import print_warnings
from .rate_models import with_fitting_settings

_DOLLARS_WITHOUT_ASKING = 1
_ITEMS_SHOWN = 3
_OVERWRITTEN = {FOLDER, "scores.csv", "scores.parquet", "ratings.parquet", "metrics.csv"}


@dataclass(frozen=True)
class OwnList:
    """The user's list, as far as the command needs to know it once it has been read."""

    file: DatasetFile
    item_type: ItemType
    size: int

    @property
    def quality(self) -> str:
        return self.file.dimension or self.file.relation or ""


def read_list(path: Path, dimension: str, item: str | None, options: Mapping[str, Any]) -> OwnList:
    """Reads the file, and says how it was understood."""
    if not dimension.strip():
        raise InputError("it is empty.", "Name what to rate, such as concreteness.", place="--dimension")
    keys = {"language": options["language"] or "en", **rated_for(dimension, item)}
    keys["scores"] = "some" if options["score"] else "none"
    file = file_from_options(str(path), keys | {key: value for key, value in options.items() if key not in keys})
    if file.item == "pair" and file.dimension:
        cure = "For pairs, the dimension is similarity or relatedness."
        raise InputError(f"{file.dimension} is not rated in pairs.", cure, place="--item")
    with cures_with_flags([*options, "item"]):
        parsed = read_dataset_file(file, Path())
    own = OwnList(file, parsed.item_type, parsed.items.height)
    _require_a_prompt(own)
    first = parsed.items.select(parsed.item_type.columns).head(_ITEMS_SHOWN).rows()
    examples = [parsed.item_type.label(one)[:60] for one in first] + ["…"] * (own.size > _ITEMS_SHOWN)
    language = language_name(file.language or "")
    _say(f"{path} has {_count(own.size, own.item_type)} in {language}: {', '.join(examples)} ({parsed.layout}).")
    for note in parsed.notes:
        _say(f"note: {note}")
    if options["language"] is None and _looks_foreign(parsed):
        _say("warning: many of the words do not look English. Name their language, as in --language es.", err=True)
    return own


def _require_a_prompt(own: OwnList) -> None:
    prompts = [one for one in Prompts({}, Path()).summaries() if own.item_type in one.item_types]
    known = {name for one in prompts for name in one.relations or [one.name]}
    if own.quality not in known:
        raise InputError(
            f"no built-in prompt asks for the {own.quality} of {own.item_type.plural}.",
            f"{suggest(own.quality, known)} A prompt of your own goes in a sweep file: see `lexiprobe init`.",
            place="--dimension",
        )


def _looks_foreign(parsed: ParsedFile) -> bool:
    words = parsed.items[parsed.item_type.columns[0]]
    return words.str.contains(r"[\p{L}--a-zA-Z]").sum() > max(1, len(words) / 20)


class ListJob:
    """One use of the command. Call `prepare`, `show_cost` and `run` in that order. Only the last writes or asks."""

    def __init__(self, own: OwnList, out: Path | None, budget: float | None, keep_going: bool) -> None:
        self._own, self._budget, self._keep_going = own, budget, keep_going
        source = own.file.resolve(Path())
        self._name = list_name(source.stem)
        self._folder = ListFolder.open(out.expanduser() if out else Path(f"{self._name}-{own.quality}"))
        if {source.resolve(), source.resolve().parent} & {self._folder.path.resolve() / one for one in _OVERWRITTEN}:
            raise InputError("the results would replace it.", "Name another folder with --out.", place=str(source))
        self._tables: Tables = {}
        self._named: list[str] = []
        self._check_only = False
        self._forecasts: dict[str, Forecast] = {}

    def prepare(self, models: Mapping[str, Tables], asking: Tables, *, check: bool, check_only: bool) -> None:
        """Makes the sweep. `asking` are keys for its experiments."""
        source = self._own.file.resolve(Path())
        path = os.path.relpath(source.parent.resolve() / source.name, self._folder.path.resolve())
        dataset = self._own.file.model_dump(mode="json", exclude_unset=True) | {"path": path}
        norms = self._norms(dataset) if check and not self._folder.is_edited else None
        if not self._folder.is_edited:
            models = {label: with_fitting_settings(table) for label, table in models.items()}
        self._tables = self._folder.tables_for(list_sweep(self._name, dataset, models, norms=norms, **asking))
        self._named, self._check_only = list(models), check_only
        if check_only and not self._tables_to_run()["experiments"]:
            raise InputError("there are no norms to check the model on.", "Leave it out.", place="--check-only")

    def _norms(self, dataset: Tables) -> str | None:
        own, language = self._own, language_name(dataset["language"])
        try:
            entry = norms_to_check_with(dataset, Datasets({}, Path()))
        except InputError as error:
            reason = error.describe(Interface.COMMAND_LINE)
            _say(f"warning: the model is not checked against people, because {reason}", err=True)
            return None
        if entry is None:
            _say(f"The catalog has no {own.quality} norms in {language}, so the model is not checked on any.")
            return None
        size = _count(min(CHECK_SAMPLE, entry.items or 0), own.item_type)
        _say(
            f"The check is on {size} that people rated for {own.quality}: {entry.name} ({entry.authors}, {entry.year})."
        )
        return entry.name

    def _tables_to_run(self) -> Tables:
        experiments = self._tables["experiments"]
        only_check = [one for one in experiments if one.get("name") == CHECK_EXPERIMENT]
        return self._tables | {"experiments": only_check if self._check_only else experiments}

    def _options(self, progress: Progress) -> DispatchOptions:
        sweep = self._folder.sweep(self._tables)
        options = DispatchOptions(cache_of(sweep, None), sweep.name, budget=self._budget, keep_going=self._keep_going)
        check_options(options)
        return replace(options, watch=progress)

    def show_cost(self) -> None:
        """A model of an earlier command stays in the sweep only if that costs nothing."""
        with Progress() as progress:
            self._forecasts, _ = forecast(self._folder.sweep(self._tables_to_run()), self._options(progress), pilot=0)
        for label, one in list(self._forecasts.items()):
            if one.wanted and label not in self._named and not self._folder.is_edited:
                del self._tables["models"][label], self._forecasts[label]
                if one.cached:
                    _say(
                        f"{label} is left out, as it lacks {one.wanted:,} replies. To finish it, name it with --model."
                    )
                continue
            _say(f"{label}{_settings(one.model)}: {_cost(one)}")
            for warning in [*(obstacles(one.model) if one.wanted else ()), *model_warnings(one.model)]:
                _say(f"warning: {warning.within(label).describe(Interface.COMMAND_LINE)}", err=True)

    def run(self, *, ask_first: bool) -> None:
        for label, one in self._forecasts.items():
            if one.wanted:
                with errors_within(label):
                    check_ready(one.model)
        costs = [one.cost for one in self._forecasts.values()]
        is_dear = None in costs or sum(filter(None, costs)) > _DOLLARS_WITHOUT_ASKING
        if ask_first and is_dear and sys.stdin.isatty() and not typer.confirm("Go on?"):
            _say("Nothing was asked or written.")
            return
        self._folder.save(self._tables)
        _say(f"The job is saved as {self._folder.sweep_file}. If it stops, the same command resumes it.\n")
        out = self._folder.path / CHECK_EXPERIMENT if self._check_only else self._folder.path
        try:
            with run_log(self._folder.path), Progress() as progress:
                result = execute(self._folder.sweep(self._tables_to_run()), self._options(progress), out)
        except KeyboardInterrupt:
            _say("Interrupted. Every reply received is kept. To resume, give the same command again.", err=True)
            raise
        if any(tally.cached + tally.bought for tally in result.tallies.values()) or not result.missing_draws:
            self._show_results(result, out)
        if result.missing_draws:
            raise incomplete("the run", result.missing_draws)

    def _show_results(self, result: RunResult, out: Path) -> None:
        for found in result.findings.values():
            for finding in found.findings:
                if finding.kind is not FindingKind.INCOMPLETE:
                    _say(finding.sentence)
        print_warnings(result)
        scores = pl.scan_parquet(out / "scores.parquet", glob=False)
        counts = scores.filter(experiment=LIST_EXPERIMENT).group_by("model", "prompt", maintain_order=True)
        counts = counts.agg(rated=pl.count("mean"), asked=pl.len()).collect(engine="streaming")
        for model, prompt, rated, asked in counts.iter_rows():
            _say(f"{model} rated {rated:,} of your {_count(asked, self._own.item_type)} for {prompt}.")
        for model in _failing_the_check(result):
            _say(
                f"warning: {model} failed the check: its ratings are not shown to follow people's at all, so do not "
                "rely on them. Try a larger model, with --check-only at first.",
                err=True,
            )
        if spent := [f"{dollars(tally.spent)} for {label}" for label, tally in result.tallies.items() if tally.spent]:
            at_most = "at most " * any(tally.assumed for tally in result.tallies.values())
            _say(f"This run cost {at_most}{with_and(spent)}.")
        names = scores.select(pl.col("dataset").unique(maintain_order=True)).collect(engine="streaming")["dataset"]
        if workbook := workbook_paths(names).get(self._name):
            _say(f"Workbook: {out / workbook}")
        _say(f"Report: {out / 'report.html'}")


def _failing_the_check(result: RunResult) -> list[str]:
    """The models whose correlation with the norms may be zero or less, under every prompt."""
    check = result.findings.get(CHECK_EXPERIMENT)
    rows = [row for row in check.metrics if (row.metric, row.subset) == ("spearman", "")] if check else []
    passing = {row.model for row in rows if (row.ci_low or 0) > 0}
    judged = (row.model for row in rows if (row.n or 0) >= AMPLE_ITEMS)
    return [model for model in dict.fromkeys(judged) if model not in passing]


def _settings(model: Model) -> str:
    """Those that decide its replies, since the command may have chosen some."""
    settings = ({"answer": model.answer} if model.answer else {}) | model.params
    shown = ", ".join(f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in settings.items())
    return f" ({shown})" if shown else ""


def _cost(one: Forecast) -> str:
    if not one.wanted:
        return f"all {one.cached:,} replies are already here, so there is nothing to ask or pay."
    replies = f"{one.wanted:,} replies to ask for" + (f" ({one.cached:,} more are already here)" if one.cached else "")
    if one.cost is None:
        tokens = f"{one.input_tokens:,.0f} tokens in and {one.output_tokens:,.0f} out"
        return f"{replies}, about {tokens}. Its price is not known, so neither is the cost."
    if not one.cost:
        return f"{replies}, at no cost."
    basis = "judging by its replies so far" if one.measured else "or more if it thinks before it answers"
    return f"{replies}. That costs about {dollars(one.cost)}, {basis}."


def _count(number: int, item_type: ItemType) -> str:
    return f"{number:,} {item_type.noun if number == 1 else item_type.plural}"


def _say(text: str, *, err: bool = False) -> None:
    typer.echo(printable(text), err=err)
