"""Takes the numbers that only describe the scale out of a reply, as in "from 0 to 10" or "0 = unrelated"."""

import re
from functools import cache

from ..prompts.templates import show_number
from .numerals import value_of
from .vocabulary import OUT_OF, POINTS, UP_TO

OUT_OF_THE_TOP = " ;\ue000 "
"""Stands where "/10" or "out of 10" followed a number. It holds a character that no language uses."""

_GAP = " ; "
_OTHER_SCALE = re.compile(r"(?:out of|scale of|/) ?\d|\d[- ]point (?:likert )?scale")
# A point or a range of points, then the sign that leads to its meaning.
_EXPLAINED_POINT = re.compile(
    r"(?<![\d.])(?P<point>-?\d{1,4}+)(?: ?- ?\d{1,4}+)?\**+ ?"
    r"(?P<sign>[=:(]|- |means|meaning|being|for|indicates|表示|代表|означает|significa|bedeutet|signifie)"
    r"(?=[ *\"']*+[^\W\d])"
)


def without_the_scale(text: str, scale: tuple[float, float]) -> str:
    """The lower-case text, with a gap for each mention of this scale."""
    whole_scale, out_of_the_top = _mentions_of(scale)
    return whole_scale.sub(_GAP, out_of_the_top.sub(OUT_OF_THE_TOP, _without_legend(text, scale)))


def mentions_a_scale(text: str) -> bool:
    """For text from which the right scale has been taken out: whether the model used another."""
    return bool(_OTHER_SCALE.search(text))


def _without_legend(text: str, scale: tuple[float, float]) -> str:
    """A legend starts at one end of the scale, and explains several points in the same way."""
    points_by_sign: dict[str, list[re.Match[str]]] = {}
    for explained in _EXPLAINED_POINT.finditer(text):
        if explained["sign"] in points_by_sign or value_of(explained["point"]) in scale:
            points_by_sign.setdefault(explained["sign"], []).append(explained)
    legends = [points for points in points_by_sign.values() if len({each["point"] for each in points}) > 1]
    starts = {each.start() for points in legends for each in points}
    return _EXPLAINED_POINT.sub(lambda each: _GAP if each.start() in starts else each[0], text) if starts else text


@cache
def _mentions_of(scale: tuple[float, float]) -> tuple[re.Pattern[str], re.Pattern[str]]:
    low, high = (rf"{re.escape(show_number(end))}(?:[.,]0{{1,2}})?(?![.,]?\d)" for end in scale)
    points = re.escape(show_number(scale[1] - scale[0] + 1))
    gloss = r"(?: ?\([^()\d]{1,60}\))?"
    means = r"(?:=|(?:being|is|means?|meaning|indicat\w+|represent\w+|significa|é)\b)"
    whole_scale = (
        rf"(?<![\d.]){low}{gloss} ?(?:[-~〜～]|\.\.|{UP_TO}) ?{high}"
        rf"|\b(?:between|entre) {low}{gloss} (?:and|e) {high}"
        rf"|\b(?:out of|scale of) {high}(?! ?(?:-|to\b))"
        rf"|\b(?:{high}|{points})[- ]point (?:likert )?scale"
        rf"|(?:\b(?:where|with|and|onde|que|e) |\()(?:{low}|{high}) ?{means}"
        rf"|(?<=, )(?:{low}|{high}) being\b"
        rf"|[满滿]分{high}分?|(?<![\d.]){high}(?:点満点中?で?|点中|점 만점에)"
    )
    out_of_the_top = rf"(?<=[\d)*]) ?(?:{POINTS} ?)?(?:/ ?|\(?{OUT_OF} (?:a possible )?){high}"
    return re.compile(whole_scale), re.compile(out_of_the_top)
