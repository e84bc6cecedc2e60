"""The table of the kinds of experiment that a sweep can name."""

from pkgutil import resolve_name

from .base import Experiment

KINDS = {
    "rating": "rating.experiment:Rating",
    "replacement": "replacement.experiment:Replacement",
    "agreement": "rating.agreement:Agreement",
    "contamination": "contamination.experiment:Contamination",
    "round-trip": "round_trip.experiment:RoundTrip",
}
"""Where each one's class is. It is loaded only for a sweep that names it, so that short jobs start quickly."""


def experiment_of_kind(kind: str) -> type[Experiment]:
    return resolve_name(f"{__package__}.{KINDS[kind]}")
