"""The arithmetic of a `logprobs` answer, in which a server lists the tokens that were likeliest to begin the reply."""

import math
from collections.abc import Iterable, Mapping, Sequence

# Half-precision numbers add up to a little more than 1, and put a sure token's logarithm a little above 0.
_MOST_IN_ALL = 1.05
_ROUNDING = 0.01

Listed = Sequence[tuple[str, float]]


def first_tokens(logprobs: Listed) -> Listed:
    """Each token with its probability. There are none if the numbers are neither logarithms of those nor those."""
    numbers = [number for _, number in logprobs]
    if numbers and min(numbers) >= 0 and max(numbers) > _ROUNDING:
        return logprobs if sum(numbers) <= _MOST_IN_ALL else ()
    probabilities = [math.exp(1 if number > 1 else number) for number in numbers]
    tokens = [token for token, _ in logprobs]
    return list(zip(tokens, probabilities, strict=True)) if sum(probabilities) <= _MOST_IN_ALL else ()


def expected(weights: Mapping[float, float]) -> float:
    """The mean of the points, each weighted by its probability."""
    return sum(point * weight for point, weight in weights.items()) / sum(weights.values())


def doubt(weights: Mapping[float, float], points: Iterable[float], listed: Listed) -> float:
    """The farthest that the points which are not listed could move the expected value.

    Together they hold at most what is left. Each is no likelier than the last token listed, unless that is the only
    one, which may have been drawn by chance.
    """
    if not (missing := [point for point in points if point not in weights]):
        return 0
    probabilities = [one for _, one in listed]
    if (left := 1 - sum(probabilities)) <= 0:
        return 0
    most_for_one, rating, farthest = min(probabilities) if len(listed) > 1 else left, expected(weights), 0.0
    for from_one_end in (missing, missing[::-1]):
        mass, pull, still_left = sum(weights.values()), 0.0, left
        for point in from_one_end:
            taken = min(most_for_one, still_left)
            mass, pull, still_left = mass + taken, pull + taken * (point - rating), still_left - taken
            farthest = max(farthest, abs(pull) / mass)
    return farthest
