"""The kinds of experiment that a sweep can name."""

from .base import Experiment
from .contamination import Contamination
from .rating import Rating

KINDS: dict[str, type[Experiment]] = {
    "rating": Rating,
    "contamination": Contamination,
}
