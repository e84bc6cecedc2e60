"""A model's mean ratings, expressed on the scale that people used."""

from ..stats.bootstrap import Array
from ..stats.calibration import fit_line, rescaled
from .matrices import RatingMatrix


def on_human_scale(matrix: RatingMatrix) -> Array | None:
    """Each item's mean rating, mapped from the model's scale to the dataset's by the ends of the two.

    Where either names no scale, they are taken to be the same. The result is None for cosines, which are no ratings.
    """
    if matrix.scale is None and not matrix.recorded:
        return None
    if matrix.scale is None or matrix.sample.scale is None:
        return matrix.means
    return rescaled(matrix.means, matrix.scale, matrix.sample.scale)


def calibrated(matrix: RatingMatrix) -> Array | None:
    """The human score that is predicted for every item, by one line fitted on the items that people rated.

    It is NaN where the model gave no rating, and None if no line can be fitted. These values are for use, not for
    judging the model: an item that people rated has helped to fit its own line.
    """
    line = fit_line(matrix.means, matrix.sample.human)
    return line.predict(matrix.means, matrix.sample.scale) if line else None
