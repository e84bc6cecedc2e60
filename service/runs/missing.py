"""Says which models lack replies at the end of a run, and why."""

from collections.abc import Mapping

from ..dispatch.dispatcher import ModelQueue
from ..dispatch.options import DispatchOptions
from ..dispatch.tally import Tally


def whats_missing(lanes: Mapping[str, ModelQueue], terms: DispatchOptions) -> dict[str, str]:
    """For each model that lacks replies which this run was to get, how many and why."""
    return {
        label: f"{lacking:,} of {lane.tally.done:,} draws have no reply: {_why(lane.tally, terms)}"
        for label, lane in lanes.items()
        if (lacking := lane.tally.missing - lane.tally.left_to_others) > 0
    }


def _why(tally: Tally, terms: DispatchOptions) -> str:
    if terms.only is not None:
        return f"{terms.cache.name} does not hold the replies that the manifest names. Merge in the cache of that run."
    if terms.offline:
        return f"they are not in {terms.cache.name}, and nothing is asked offline. `lexiprobe run` asks for them."
    if tally.stopped:
        return tally.stopped
    if not tally.failures:
        return "they are in a batch that is still open. `lexiprobe run` collects it."
    return f"their requests failed ({tally.troubles()}). Run again to retry them."
