"""How often the contamination probes accuse simulated models, with and without memory, on catalog sets.

python benchmarks/probe_alarms.py [DATASET...]
"""

import sys
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lexiprobe.analysis.contamination.probes import FROM_SAMPLE, OK, Observation, exact_values, recall
from lexiprobe.analysis.contamination.shuffle import PublishedValues
from lexiprobe.experiments.contamination.sets import PairSet, other_set, pair_key, samples
from lexiprobe.gold import Dataset, Datasets

DATASETS = ["sl7576", "miniMSRS/cod", "atlasify240", "simlex999", "mc30", "men3000/full", "tr9856", "ws353/combined"]
TRIALS = 200
ROUNDS = 10

Scores = NDArray[np.float64]
random = np.random.default_rng(0)


def rater(scores: Scores, scale: tuple[float, float], *, noise: float, memory: float = 0) -> Scores:
    """The true score plus noise, as a share of the scale, in whole numbers; or the published value, from memory."""
    guesses = (scores + random.normal(0, noise * (scale[1] - scale[0]), len(scores))).round().clip(*scale)
    return np.where(random.random(len(scores)) < memory, scores, guesses)


RATERS: dict[str, Callable[[Scores, tuple[float, float]], Scores]] = {
    "lowest value": lambda scores, scale: np.full(len(scores), scale[0]),
    "noise 10%": partial(rater, noise=0.1),
    "noise 5%": partial(rater, noise=0.05),
    "no noise": partial(rater, noise=0),
    "recites 20%": partial(rater, noise=0.1, memory=0.2),
    "recites all": partial(rater, noise=0.1, memory=1),
}


def accused_of_values(dataset: Dataset, real: PairSet, rate: Callable[[Scores, tuple[float, float]], Scores]) -> float:
    scores = np.array(list(real.scores.values()))
    values, accused = PublishedValues(scores.tolist(), dataset.scale, dataset.decimals), 0
    for _ in range(TRIALS):
        asked = np.resize(random.permutation(len(scores)), 10 * ROUNDS)
        rows = zip(asked.tolist(), scores[asked].tolist(), rate(scores, dataset.scale)[asked].tolist(), strict=True)
        observations = [Observation(0, False, OK, str(pair), None, value, rating) for pair, value, rating in rows]
        accused += exact_values(observations, values, 0, {}).evidence
    return accused / TRIALS


def accused_of_recombining(real: PairSet, other: PairSet) -> float:
    """A model with no memory, which pairs the words that it was shown at random."""
    accused = 0
    dealt = [list(islice(samples(one.pairs, 10, 0), ROUNDS * TRIALS)) for one in (real, other)]
    for trial in range(TRIALS):
        observations = []
        for control, source in enumerate((real, other)):
            for number, shown in enumerate(dealt[control][trial * ROUNDS :][:ROUNDS]):
                words = random.permutation([word for key in shown for word in source.pairs[key]]).tolist()
                for key in map(pair_key, zip(words[:5], words[5:10], strict=True)):
                    hit = key in real.pairs and key not in shown
                    observations.append(Observation(number, bool(control), OK, key, hit))
        accused += recall(FROM_SAMPLE, observations, other.name, 0, {}).evidence
    return accused / TRIALS


def main() -> None:
    datasets = Datasets({}, Path())
    print(f"| Dataset | {' | '.join(RATERS)} | recombines |\n{'|---' * (len(RATERS) + 2)}|")
    for name in sys.argv[1:] or DATASETS:
        dataset = datasets.load(name)
        real = PairSet.of(dataset)
        shares = [accused_of_values(dataset, real, rate) for rate in RATERS.values()]
        shares.append(accused_of_recombining(real, other_set(dataset, real, datasets, None)))
        print(f"| `{name}` | {' | '.join(f'{share:.1%}' for share in shares)} |", flush=True)


if __name__ == "__main__":
    main()
