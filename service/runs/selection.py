"""Which of a cache's replies a sweep, or a finished run of one, uses."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ...cache.location import local_folder
from ..dispatch.dispatcher import ModelQueue
from ..dispatch.options import DispatchOptions
from ..dispatch.pending import PendingRequest
from ..dispatch.session import dispatch
from ..sweep import Sweep
from .manifest import ReplyIds, packed_ids, read_manifest
from .planner import Plan


class Selection(NamedTuple):
    digests: ReplyIds
    wanted: int
    """More than the cache holds, if some are missing."""


def used_by_run(manifest: Path) -> Selection:
    digests = ReplyIds(read_manifest(manifest).replies)
    return Selection(digests, len(digests))


def used_by_sweep(sweep: Sweep, cache: Path) -> Selection:
    lanes = rehearse(sweep, cache).values()
    digests = ReplyIds(packed_ids(lanes))
    return Selection(digests, len(digests) + sum(lane.tally.missing for lane in lanes))


def rehearse(
    sweep: Sweep, cache: Path, observe: Callable[[PendingRequest], None] | None = None
) -> dict[str, ModelQueue]:
    """Goes through the sweep as far as the cache can answer it."""
    with local_folder() as scratch:
        demands = {label: one._replace(observe=observe) for label, one in Plan(sweep, scratch).demands().items()}
        return dispatch(demands, DispatchOptions(cache, sweep.name, offline=True))
