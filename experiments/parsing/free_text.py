"""Finding the one rating in a free-text reply, without guessing, in time linear in its length."""

import re
from collections.abc import Iterable
from enum import Enum, auto
from functools import cache

from ..prompts.templates import show_number

_PLAIN = str.maketrans("−–—／，．：（）", "---/,.:()")
_LETTER = "a-zà-öø-ÿ"
_DIGITS = r"(?:\d++(?:[.,]\d++)*+|(?<![\w.])\.\d++)"
_BARE = re.compile(r"\s*+(-?\d++(?:\.\d++|,\d\d?)?)\.?\s*")
_NUMBER = re.compile(rf"(?<![\d{_LETTER}_])(?<![{_LETTER}]-)(?:(?<![\w)\]'\"’”-])-)?{_DIGITS}(?![{_LETTER}_])")
_LABELS = re.compile(r"\b(?:word|term|pair|palavra|step) ?[12]\b(?=\W{0,2}:)")
_LIST_MARKER = re.compile(r"^[ *#]{0,6}(\d{1,2})[.)] ", re.MULTILINE)
_OTHER_SCALE = re.compile(r"(?:out of|scale of|/) ?\d|\d[- ]point (?:likert )?scale")
_OPENS_WITH_RATING = re.compile(r"(?!\W*1[.)] )[^\d\n]{0,40}+\d++(?:[.,/]\d++)*+(?:\W{0,4}\n|[^\w,]\W{0,8}\w+\W+\w)")
_MOST_NUMBERS = 200

# What stands just before and just after a number tells a rating from a count, a bound or a range.
_WINDOW = 48
_WORD_BEFORE = re.compile(rf"([{_LETTER}]+)[ *_~]*$")
_WORD_AFTER = re.compile(rf"[ -](?!is my)([{_LETTER}]+)")
_LABELLED = re.compile(r"[:=][ *_]*$")
_DENIED = re.compile(r"(?:\b(?:not|never|não é|instead of|than)|n['’]t)(?: be| quite)? (?:(?:a|an|um) (?:\w+ )?)?$")
_NEGATED = re.compile(r"(?:\bnot|n['’]t) (?:give|say|rate|assign|call)\b[a-z ]*$")
_BOUND = re.compile(r"(?:[<≤≥]=? ?|>= ?|(?:^| )>|\b(?:at least|at most|up to) )$")
_OPEN_ENDED = re.compile(r"[½¼¾⁄%+^]| (?:and a half|e meio|percent|or (?:more|less|higher|lower|above|below))\b")
_RETRACTED = re.compile(r"\W{0,4} (?:is not|isn['’]t|would not|(?:would be|is) (?:too|wrong|incorrect|inaccurate))\b")


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_LEADS_TO_RATING = _words("""
    a an about answer approximately around as assign at be choose give is it maybe of pair perhaps pick probably rate
    rated rating relatedness roughly s say score scored similarity so solid that them these this with words
    avaliação com como daria de diria dou nota pontuação resposta semelhança seria um uma é es est ist è
""")
_LEADS_TO_COUNT = _words("all both contain contains had has have in share shares the these those with as têm tem")
_FOLLOWS_RATING = _words("""
    and as because but due for given here if in indicates indicating meaning much no not nothing on overall point
    points quite reflects related seems similar since so somewhat the they to very which with would
    em muito na nada numa pois ponto pontos por porque pouco
""")


class _Role(Enum):
    RATING = auto()
    DOUBTFUL = auto()
    """Never taken as the rating, but it must not contradict it."""
    INCIDENTAL = auto()
    SPOILER = auto()
    """A bound, or a rating that is taken back."""


def find_rating(text: str, scale: tuple[float, float], words: Iterable[str] = ()) -> float | None:
    """The rating that the text gives, on the scale or off it. None where it gives none, or could mean several."""
    if bare := _BARE.fullmatch(text):
        return _value(bare[1])
    text = _without_other_numbers(text.translate(_PLAIN).lower(), scale, words)
    if _OTHER_SCALE.search(text):
        return None
    found: dict[_Role, set[float | None]] = {role: set() for role in _Role}
    for count, number in enumerate(_NUMBER.finditer(text)):
        start, end = number.span()
        role = _role(text[max(0, start - _WINDOW) : start], text[end : end + _WINDOW])
        if role is _Role.SPOILER or count == _MOST_NUMBERS:
            return None
        found[role].add(_value(number[0]))
    rivals = {value for value in found[_Role.DOUBTFUL] if value is None or scale[0] <= value <= scale[1]}
    ratings = found[_Role.RATING]
    return ratings.pop() if len(ratings) == 1 and rivals <= ratings else None


def opens_with_rating(text: str) -> bool:
    """Whether the reply starts with a number, perhaps labelled, and then clearly moves on."""
    opening = _OPENS_WITH_RATING.match(text.lstrip()[: 4 * _WINDOW].lower())
    return opening is not None and not _WORD_BEFORE.search(re.split(r"\d", opening[0])[0])


def _role(before: str, after: str) -> _Role:
    if _RETRACTED.match(after) or _OPEN_ENDED.match(after) or _BOUND.search(before):
        return _Role.SPOILER
    if _DENIED.search(before) or _NEGATED.search(before):
        return _Role.INCIDENTAL
    previous, following = _WORD_BEFORE.search(before), _WORD_AFTER.match(after)
    if following and following[1] not in _FOLLOWS_RATING and not following[1].endswith(("ly", "mente")):
        if previous and previous[1] in _LEADS_TO_COUNT:
            return _Role.INCIDENTAL
        return _Role.RATING if _LABELLED.search(before) and following[1] not in ("is", "means") else _Role.DOUBTFUL
    return _Role.RATING if not previous or previous[1] in _LEADS_TO_RATING else _Role.DOUBTFUL


def _value(digits: str) -> float | None:
    """None for 1,000 or 1.2.3, which could be read in several ways."""
    if digits.count(",") + digits.count(".") > 1 or len(digits.partition(",")[2]) > 2:
        return None
    return float(digits.replace(",", ".")) + 0.0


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
    points = re.escape(show_number(scale[1] - scale[0] + 1))
    gloss = r"(?: ?\([^()\d]{1,60}\))?"
    means = r"(?:=|(?:being|is|means?|meaning|indicat\w+|represent\w+|significa|é)\b)"
    return re.compile(
        rf"(?<![\d.]){low}{gloss}(?: ?(?:-|\.\.|到|至) ?| (?:to|through|a|até) ){high}"
        rf"|\b(?:between|entre) {low}{gloss} (?:and|e) {high}"
        rf"|(?<=[\d)*]) ?(?:/ ?|\(?(?:out of|of|de|em) (?:a possible )?){high}"
        rf"|\b(?:out of|scale of) {high}(?! ?(?:-|to\b))"
        rf"|\b(?:{high}|{points})[- ]point (?:likert )?scale"
        rf"|(?:\b(?:where|with|and|onde|que|e) |\()(?:{low}|{high}) ?{means}"
        rf"|(?<=, )(?:{low}|{high}) being\b"
    )
