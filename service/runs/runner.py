"""A whole run: plan, dispatch, analyse, publish."""

import math
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path

from ...analysis.findings import Caution, ExperimentResults
from ...common.errors import InputError, LexiprobeError
from ..dispatch.options import DispatchOptions
from ..dispatch.session import Demands, dispatch
from ..dispatch.tally import Tally
from ..sweep import Sweep
from .folder import publish, scratch_in
from .manifest import ReplyIds, read_manifest
from .missing import whats_missing
from .planner import Plan
from .results import analyse_and_write

AnyPath = str | PathLike[str]


@dataclass(frozen=True)
class RunResult:
    tallies: Mapping[str, Tally]
    missing: Mapping[str, str]
    findings: Mapping[str, ExperimentResults] = field(default_factory=dict)
    """Empty for a shard, whose numbers would mean nothing alone."""
    cautions: list[Caution] = field(default_factory=list)


def cache_of(sweep: Sweep, cache: AnyPath | None) -> Path:
    return Path(cache).expanduser() if cache else sweep.folder / "responses.sqlite"


def out_of(sweep: Sweep, out: AnyPath | None) -> Path:
    return Path(out).expanduser() if out else sweep.folder / "results" / sweep.name


def execute(sweep: Sweep, terms: DispatchOptions, out: Path, manifest: Path | None = None) -> RunResult:
    check_terms(terms, replaying=manifest is not None)
    with scratch_in(out) as scratch:
        try:
            plan = Plan(sweep, scratch / "rows")
            if manifest:
                terms = _replaying(manifest, plan, terms)

            def afresh() -> Demands:
                nonlocal plan
                shutil.rmtree(scratch / "rows", ignore_errors=True)
                plan = Plan(sweep, scratch / "rows")
                return plan.demands()

            lanes = dispatch(plan.demands(), terms, afresh)
            outcome = RunResult({label: lane.tally for label, lane in lanes.items()}, whats_missing(lanes, terms))
            if terms.shard[1] == 1:
                findings, cautions = analyse_and_write(plan, lanes, outcome.missing, scratch / "results")
                outcome = replace(outcome, findings=findings, cautions=cautions)
                publish(scratch / "results", out)
            return outcome
        except OSError as error:
            raise LexiprobeError(
                f"{out}: results cannot be written: {error}. The replies are safe in the cache. "
                "Free some disk space or mend the fault, then run the same command again."
            ) from error


def check_terms(terms: DispatchOptions, *, replaying: bool = False) -> None:
    if terms.budget is not None and not (math.isfinite(terms.budget) and terms.budget >= 0):
        raise InputError(f"the budget is a number of US dollars, such as 25, and not {terms.budget}.")
    if terms.reask and (terms.offline or replaying):
        raise InputError("--reask asks models again, which neither --offline nor --manifest does. Drop one of them.")
    if terms.remote and (terms.offline or replaying):
        raise InputError(
            "--offline and --manifest use no --remote. Fetch its replies first, with `lexiprobe cache pull`."
        )


def _replaying(path: Path, plan: Plan, terms: DispatchOptions) -> DispatchOptions:
    manifest = read_manifest(path)
    manifest.check_same_input(plan)
    return replace(terms, offline=True, only=ReplyIds(manifest.replies))
