"""Kappa, which is how far coders agree on their labels beyond what chance would give."""

from typing import Unpack

import numpy as np

from ..findings import Metric
from .bootstrap import Array, bootstrap, mean
from .estimates import Labels, as_metric, noted


def kappa(labels: Array, *, seed: int, **names: Unpack[Labels]) -> Metric:
    """Cohen's kappa for two coders, and Fleiss's for more.

    `labels` has a row for each item and a column for each coder, with NaN where a coder gave no label.
    """
    labels = labels[(~np.isnan(labels)).sum(axis=1) > 1]
    chosen = (labels[..., None] == np.unique(labels[~np.isnan(labels)])).astype(np.float64)
    name, statistic = ("Cohen's", _cohen) if labels.shape[1] == 2 else ("Fleiss's", _fleiss)
    undefined = "the coders used only one label" if len(labels) else "no pair has labels from two coders"
    found = as_metric("kappa", bootstrap(statistic, [chosen], seed), undefined=undefined, bounds=(-1, 1), **names)
    return noted(found, f"{name}, {labels.shape[1]} coders")


def _cohen(weights: Array, chosen: Array) -> Array:
    return _beyond_chance(weights, chosen, (mean(weights, chosen[:, 0].T) * mean(weights, chosen[:, 1].T)).sum(axis=0))


def _fleiss(weights: Array, chosen: Array) -> Array:
    votes = chosen.sum(axis=1)
    return _beyond_chance(weights, chosen, (mean(weights, votes.T / votes.sum(axis=1)) ** 2).sum(axis=0))


def _beyond_chance(weights: Array, chosen: Array, chance: Array) -> Array:
    votes = chosen.sum(axis=1)
    coders = votes.sum(axis=1)
    agreement = mean(weights, (votes * (votes - 1)).sum(axis=1) / (coders * (coders - 1)))
    return (agreement - chance) / (1 - chance)
