"""Finding the one rating in a free-text reply, without guessing, in time linear in its length."""

import re
from collections.abc import Iterable
from functools import cache

from .templates import show_number

_PLAIN = str.maketrans("−–—／，．：（）", "---/,.:()")
_LETTER = "a-zà-öø-ÿ"
_DIGITS = r"(?:\d++(?:[.,]\d++)*+|(?<![\w.])\.\d++)"
_BARE = re.compile(r"\s*+(-?\d++(?:\.\d++|,\d\d?)?)\.?\s*")
_NUMBER = re.compile(rf"(?<![\d{_LETTER}_])(?<![{_LETTER}]-)(?:(?<![\w)\]'\"’”-])-)?{_DIGITS}(?![{_LETTER}_])")
_LABELS = re.compile(r"\b(?:word|term|pair|palavra|step) ?[12]\b(?=\W{0,2}:)")
_LIST_MARKER = re.compile(r"^[ *#]{0,6}(\d{1,2})[.)] ", re.MULTILINE)
_OPENS_WITH_RATING = re.compile(r"[^\d\n]{0,80}+\d++(?:[.,]\d++)?+(?:\n|\W{1,8}[^\W\d]{2,30}\W{1,4}\w)")

# What stands just before and just after a number tells a rating from a count, a bound or a range.
_WINDOW = 48
_WORD_BEFORE = re.compile(rf"([{_LETTER}]+)[ *_~]*$")
_WORD_AFTER = re.compile(rf"[ -]([{_LETTER}]+)")
_DENIED = re.compile(r"(?:\b(?:not|never|não|instead of|than)|n['’]t)(?: [a-zé]+){0,4}? (?:(?:a|an|um) (?:\w+ )?)?$")
_BOUND = re.compile(r"(?:[<≤≥]=?|>=|\bat (?:least|most)|\bup to) ?$")
_OPEN_ENDED = re.compile(
    r"[½¼¾⁄%+^]|/ ?\d| (?:and a half|e meio|percent|out of|or (?:more|less|higher|lower|above|below))\b"
)
_RETRACTED = re.compile(
    r"\W{0,4} (?:is not|isn['’]t|would not|would be too|is too|is (?:wrong|incorrect|inaccurate))\b"
)
_LEADS_TO_RATING = frozenset(
    "a an about answer approximately around as assign at be choose give is it maybe of pair perhaps pick probably "  # noqa: SIM905
    "rate rated rating relatedness roughly s say score scored similarity solid that them these this with words "
    "avaliação com como daria de diria dou nota pontuação resposta semelhança seria um uma é es est ist è".split()
)
_FOLLOWS_RATING = frozenset(
    "and as because but due for given here if in indicates indicating is meaning means much no not nothing on "  # noqa: SIM905
    "overall point points quite reflects related seems similar since so somewhat the they to very which with would "
    "em muito na nada numa pois ponto pontos por porque pouco".split()
)


def find_rating(text: str, scale: tuple[float, float], words: Iterable[str] = ()) -> float | None:
    """The rating that the text gives, on the scale or off it. None where it gives none, or could mean several."""
    if bare := _BARE.fullmatch(text):
        return _value(bare[1])
    text = _without_other_numbers(text.translate(_PLAIN).lower(), scale, words)
    ratings: set[float | None] = set()
    doubtful: set[float | None] = set()
    for number in _NUMBER.finditer(text):
        before = text[max(0, number.start() - _WINDOW) : number.start()]
        after = text[number.end() : number.end() + _WINDOW]
        value = _value(number[0])
        if _RETRACTED.match(after) or _OPEN_ENDED.match(after) or _BOUND.search(before):
            return None
        if _counts_something(after) or _DENIED.search(before):
            continue
        word = _WORD_BEFORE.search(before)
        if not word or word[1] in _LEADS_TO_RATING:
            ratings.add(value)
        elif value is None or scale[0] <= value <= scale[1]:
            doubtful.add(value)
    return ratings.pop() if len(ratings) == 1 and doubtful <= ratings else None


def opens_with_rating(text: str) -> bool:
    """Whether a number comes early and the reply clearly moves on, so that a later cut cannot have shortened it."""
    return _OPENS_WITH_RATING.match(text.lstrip()) is not None


def _value(digits: str) -> float | None:
    """None for 1,000 or 1.2.3, which could be read in several ways."""
    if digits.count(",") + digits.count(".") > 1 or len(digits.partition(",")[2]) > 2:
        return None
    return float(digits.replace(",", ".")) + 0.0


def _counts_something(after: str) -> bool:
    word = _WORD_AFTER.match(after)
    return word is not None and word[1] not in _FOLLOWS_RATING and not word[1].endswith(("ly", "mente"))


def _without_other_numbers(text: str, scale: tuple[float, float], words: Iterable[str]) -> str:
    """Takes out the pair's own words, mentions of the scale, and the numbering of a list."""
    for word in sorted((word.translate(_PLAIN).lower() for word in words), key=len, reverse=True):
        if any(character.isdigit() for character in word):
            text = re.sub(rf"(?<![\d{_LETTER}])(?<!\d[.,]){re.escape(word)}(?![\d{_LETTER}]|[.,]\d)", "…", text)
    if _LIST_MARKER.findall(text)[:2] == ["1", "2"]:
        text = _LIST_MARKER.sub("", text)
    return _mentions_of(scale).sub(" ; ", _LABELS.sub("", text))


@cache
def _mentions_of(scale: tuple[float, float]) -> re.Pattern[str]:
    low, high = (rf"{re.escape(show_number(end))}(?:[.,]0{{1,2}})?(?![.,]?\d)" for end in scale)
    gloss = r"(?: ?\([^()\d]{1,60}\))?"
    means = r"(?:=|(?:being|is|means?|meaning|indicat\w+|represent\w+|significa|é)\b)"
    return re.compile(
        rf"(?<![\d.]){low}{gloss}(?: ?(?:-|\.\.|到|至) ?| (?:to|through|a|até) ){high}"
        rf"|\b(?:between|entre) {low}{gloss} (?:and|e) {high}"
        rf"|(?<=[\d)*]) ?(?:/ ?|\(?(?:out of|of|de|em) (?:a possible )?){high}"
        rf"|\b(?:out of|scale of) {high}(?! ?(?:-|to\b))"
        rf"|\b\d{{1,3}}[- ]point (?:likert )?scale"
        rf"|(?:\b(?:where|with|and|onde|que|e) |\()(?:{low}|{high}) ?{means}"
    )
