"""How ratings were collected, in sentences for a paper's methods section."""

from collections.abc import Sequence

from ...common.phrases import listed
from ..stats.bootstrap import RESAMPLES
from .matrices import RatingMatrix


def describe(what: str, sheets: Sequence[RatingMatrix], pairs_per_request: int, sample: int | None) -> str:
    """`what` opens the first sentence, and names the pairs."""
    sentences = [f"{what} were rated by {listed(sheet.model for sheet in sheets)}."]
    if sample:
        sentences.append(f"Where there were more than {sample:,} pairs, all raters saw the same seeded sample.")
    if prompted := [sheet for sheet in sheets if sheet.prompt and sheet.scale]:
        prompts = listed(
            f"“{sheet.prompt}” ({sheet.scale[0]:g} to {sheet.scale[1]:g})" for sheet in prompted if sheet.scale
        )
        most = max(sheet.repetitions for sheet in prompted)
        how = "one pair a request"
        if any(sheet.in_lists for sheet in prompted):
            how = f"in lists of up to {pairs_per_request} that were shuffled for each repetition and matched by words"
        times = "once" if most == 1 else f"{most} times"
        plural = "s" * (len({sheet.prompt for sheet in prompted}) > 1)
        sentences.append(
            f"Language models were asked about each pair {times}, {how}, with the prompt{plural} {prompts}."
        )
    if by_logprobs := [sheet.model for sheet in sheets if sheet.mass is not None]:
        sentences.append(
            f"For {listed(by_logprobs)}, the rating is the expected value over the scale's tokens in one draw."
        )
    if any(True in sheet.orders for sheet in sheets):
        sentences.append("Each pair was also asked with its words swapped, to measure the effect of word order.")
    sentences.append(
        "Replies that gave no rating on the scale were counted and left out. Intervals are 95% expanded percentile "
        f"intervals from {RESAMPLES:,} seeded bootstrap resamples of the pairs."
    )
    return " ".join(sentences)
