"""A whole run of a sweep: plan it, get the replies, analyse them, and publish the results."""

import logging
import math
import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path

from ...analysis.experiment_results import ExperimentResults
from ...analysis.findings import Caution
from ...cache.sharing.totals import note_totals
from ...cache.store import Store
from ...common.errors import CacheError, InputError, Interface, LexiprobeError, PerInterface, Problem
from ..dispatch.model_queue import ModelQueue
from ..dispatch.options import Demands, DispatchOptions
from ..dispatch.running import dispatch
from ..dispatch.tally import Tally
from ..screen import working_on
from ..sweep import Sweep
from .answered import note_answered_plans
from .folder import publish, scratch_in
from .manifest import ReplyIds, read_manifest
from .missing import MissingDraws, missing_draws
from .planner import Plan
from .results import analyse_and_write

AnyPath = str | PathLike[str]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RunResult:
    """How a run ended."""

    tallies: Mapping[str, Tally]
    missing_draws: Mapping[str, MissingDraws]
    findings: Mapping[str, ExperimentResults] = field(default_factory=dict)
    """Each experiment's results. A shard has none, since its numbers would mean nothing alone."""
    cautions: list[Caution] = field(default_factory=list)

    @property
    def missing(self) -> dict[str, str]:
        """For each model that lacks replies, how many and why, worded for a Python program."""
        return {label: draws.problem.describe(Interface.PYTHON) for label, draws in self.missing_draws.items()}

    @classmethod
    def without_analysis(cls, queues: Mapping[str, ModelQueue], options: DispatchOptions) -> "RunResult":
        return cls({label: queue.tally for label, queue in queues.items()}, missing_draws(queues, options))


def cache_of(sweep: Sweep, cache: AnyPath | None) -> Path:
    """The cache that the user named, or else the one beside the sweep file."""
    return Path(cache).expanduser() if cache else sweep.folder / "responses.sqlite"


def out_of(sweep: Sweep, out: AnyPath | None) -> Path:
    """The results folder that the user named, or else the sweep's usual one."""
    return Path(out).expanduser() if out else sweep.folder / "results" / sweep.name


def execute(sweep: Sweep, options: DispatchOptions, out: Path, manifest: Path | None = None) -> RunResult:
    """Runs the sweep and writes its results to `out`. With a manifest, it uses exactly the replies of that run."""
    check_options(options, replaying=manifest is not None)
    with scratch_in(out) as scratch:
        with working_on("Reading the datasets"):
            plan = Plan(sweep, scratch / "rows")
        if manifest:
            options = _replaying(manifest, plan, options)

        def plan_again() -> Demands:
            nonlocal plan
            shutil.rmtree(scratch / "rows", ignore_errors=True)
            plan = Plan(sweep, scratch / "rows")
            return plan.demands()

        def spare_plan() -> Demands:
            return Plan(sweep, scratch / "spare").demands()

        queues = dispatch(plan.demands(), options, plan_again, spare_plan if len(plan.experiments) > 1 else None)
        result = RunResult.without_analysis(queues, options)
        if options.shard[1] > 1:
            return result
        if not options.offline:
            _leave_notes(options.cache, plan, queues)
        for queue in queues.values():
            queue.replayed = queue.replay_sample.find_replays(options.cache)
        missing = {label: str(draws) for label, draws in result.missing_draws.items()}
        findings, cautions = analyse_and_write(plan, queues, missing, scratch / "results")
        publish(scratch / "results", out)
        log.info("the results are in %s", out)
        return replace(result, findings=findings, cautions=cautions)


def _leave_notes(cache: Path, plan: Plan, queues: Mapping[str, ModelQueue]) -> None:
    """The notes only save time later, so a cache that cannot take them is no reason to withhold the results."""
    with working_on("Counting the new replies"), suppress(LexiprobeError), Store(cache, on_wait=_do_not_wait) as store:
        note_totals(store)
        note_answered_plans(store, plan, queues)


def _do_not_wait(obstacle: Problem | None) -> None:
    if obstacle:
        raise CacheError.of(obstacle)


def check_options(options: DispatchOptions, *, replaying: bool = False) -> None:
    """Raises InputError for options that make no sense, alone or together."""
    if options.budget is not None and not (math.isfinite(options.budget) and options.budget >= 0):
        raise InputError(f"the budget is a number of US dollars, such as 25, and not {options.budget}.")
    if options.reask and (options.offline or replaying):
        cause = PerInterface(
            command_line="--reask cannot be combined with --offline or --manifest, which ask no model.",
            python="`reask` cannot be combined with `offline` or `manifest`, which ask no model.",
        )
        raise InputError(cause, "Drop one of them.")
    if options.remote and (options.offline or replaying):
        raise InputError(
            "--remote cannot be combined with --offline or --manifest.",
            "Fetch its replies first, with `lexiprobe cache pull`.",
        )


def _replaying(path: Path, plan: Plan, options: DispatchOptions) -> DispatchOptions:
    manifest = read_manifest(path)
    manifest.check_same_input(plan)
    return replace(options, offline=True, only=ReplyIds(manifest.replies))
