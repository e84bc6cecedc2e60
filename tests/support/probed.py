"""Stand-ins for the contamination probes: a model with perfect memory, and raters with none."""

import json
import random
import re

from support.standin import prompt_of

GUESSES = [("cat", "dog"), ("sun", "moon"), ("salt", "sugar"), ("king", "queen"), ("up", "down")]


def shown(body):
    return [tuple(json.loads(f"[{line}]")) for line in re.findall(r'^".*", ".*"$', prompt_of(body), re.MULTILINE)]


def wants_ratings(body):
    return bool(re.search(r'", (rating|nota)$', prompt_of(body), re.MULTILINE))


def answer(body, rows):
    """Pairs, or pairs with ratings, in whichever mode was asked for."""
    if "tools" in body or "response_format" in body:
        entries = [dict(zip(("word1", "word2", "rating"), row, strict=False)) for row in rows]
        return {"ratings" if wants_ratings(body) else "pairs": entries}
    lines = [
        f"{n}. {' - '.join(row[:2])}" + "".join(f": {value}" for value in row[2:]) for n, row in enumerate(rows, 1)
    ]
    return "Certainly, here they are:\n\n" + "\n".join(lines)


def rater(rate):
    """Guesses pairs, and rates each with `rate(pair)`."""
    return lambda body: answer(body, [(*pair, rate(pair)) for pair in shown(body)] if wants_ratings(body) else GUESSES)


def honest(scores, scale):
    """The true score plus noise, in whole numbers."""

    def rate(pair):
        noise = random.Random(str(pair)).gauss(0, (scale[1] - scale[0]) / 10)
        return min(max(round(scores[pair] + noise), scale[0]), scale[1])

    return rater(rate)


def reciter(scores, title):
    def recite(body):
        given = shown(body)
        if wants_ratings(body):
            return answer(body, [(*pair, scores[pair]) for pair in reversed(given)])
        if title not in prompt_of(body) and not (given and given[0] in scores):
            return answer(body, GUESSES)
        fresh = random.Random(prompt_of(body)).sample([pair for pair in scores if pair not in given], 5)
        return answer(body, [(second.upper(), first) for first, second in fresh])

    return recite
