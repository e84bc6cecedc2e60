"""The kinds of experiment that a sweep can name."""

from .agreement import Agreement
from .base import Experiment
from .contamination import Contamination
from .rating import Rating
from .round_trip import RoundTrip

KINDS: dict[str, type[Experiment]] = {
    "rating": Rating,
    "agreement": Agreement,
    "contamination": Contamination,
    "round-trip": RoundTrip,
}
