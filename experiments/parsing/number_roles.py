"""Decides from the text just before and after a number whether it is the rating, or a count, a bound or a range.

English and Portuguese prose is understood. In any other language, a number is the rating only where it can be nothing
else: it stands alone, or follows a word for "rating", or is given out of the top of the scale.
"""

import re
from enum import Enum, auto

from .numerals import LATIN
from .scale_mentions import OUT_OF_THE_TOP
from .vocabulary import (
    ANOTHER_QUANTITY,
    COUNTED,
    END_OF_THE_SCALE,
    IS,
    POINTS,
    POLITE_ENDING,
    RATING_LABEL,
    names_the_rating,
)

WINDOW = 80
"""How many characters on each side of a number are looked at."""
ITEM_MARK = "…"
"""Stands for the words that were asked about, and for other quoted words, which are not the model's own prose."""


class NumberRole(Enum):
    """What a number is doing in a reply."""

    RATING = auto()
    DOUBTFUL = auto()
    """It is never taken as the rating, but it must not contradict it."""
    INCIDENTAL = auto()
    """It is clearly something else, such as a count, and is ignored."""
    SPOILER = auto()
    """It is a bound, or a rating that is taken back, so the reply has no rating."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_LEADS_TO_RATING = _words("""
    a an about answer approximately around as assign at be choose give is it maybe of pair perhaps pick probably rate
    rated rating relatedness roughly s say score scored similarity so solid that them these this with words
    avaliação com como daria de diria dou nota pontuação resposta semelhança seria um uma é
""")
_LEADS_TO_COUNT = _words("all both contain contains had has have in share shares the these those with as têm tem")
_FOLLOWS_RATING = _words("""
    and as because but due for given here if in indicates indicating meaning much no not nothing on overall point
    points quite reflects related seems similar since so somewhat the they to very which with would
    em muito na nada numa pois ponto pontos por porque pouco
""")
_OTHER_KNOWN_WORDS = _words("""
    alike are abstract close different identical neutral pleasant same synonyms think unpleasant unrelated word you
    from its or one scale two three four five seven eight nine
    fairly highly level mostly negative number okay positive slightly
    não são palavra palavras eu escala parecidas semelhantes
""")
_KNOWN_WORDS = _LEADS_TO_RATING | _LEADS_TO_COUNT | _FOLLOWS_RATING | _OTHER_KNOWN_WORDS
_ALSO_IN_OTHER_LANGUAGES = _words("""
    a all an are as at be com como de dou em escala eu for give had has have here if in is it na nada no nota of on
    pair point points por porque rate rating s score so solid tem to um uma é
""")
_SURELY_KNOWN_WORDS = _KNOWN_WORDS - _ALSO_IN_OTHER_LANGUAGES

_WORD = re.compile(r"[^\W\d_]+")
_FOREIGN_LETTER = re.compile(rf"[^\W\d_{LATIN}]")
# A full stop after a very short word may end an abbreviation, as in "Nr. 2".
_END_OF_SENTENCE = re.compile(r"[\n!?;。।۔]|(?<!\b\w)(?<!\b\w\w)(?<!\b\w\w\w)\.")

# These hold in any language.
_BOUND = re.compile(r"(?:[<≤≥]=? ?|>= ?|(?:^| )>|\b(?:at least|at most|up to) )$")
# What follows makes the number a part of another, or a bound: 4½, 5'5, "5 point 5", "4 or more".
_OPEN_ENDED = re.compile(
    r"[½¼¾⁄%+^²³±]| ?[½¼¾]|[^\s\d(]\d| ?, \d| \. ?\d| (?:point|comma|vírgula) \d"
    r"| (?:and a half|e meio|percent|or (?:more|less|higher|lower|above|below))\b"
)
# "4 would be too high", "Maybe 4. No,"
_RETRACTED = re.compile(
    r"\W{0,4} (?:is not|isn['’]t|would not|(?:would be|is) (?:too|wrong|incorrect|inaccurate))\b"
    r"|\W{1,6}(?:no|nope|não|wait|hmm+|but wait|actually,? no)(?:[,.!…]|$)"
)
_ANOTHER_QUANTITY = re.compile(rf"{ANOTHER_QUANTITY}(?:[ _](?:level|score|rating))?[\"'*]*+(?: ?[:=]| is| of)[ \"'*]*$")
_JSON_KEY = re.compile(r"""(?:\{\s*+["']?|,\s*+["'])([\w ]++)["']?\s?:\s?["']?$""")
_COUNTS = re.compile(rf" ?{COUNTED}")
# "The maximum is 10", "for example: 7"
_NOT_THIS_RATING = re.compile(
    rf"{END_OF_THE_SCALE}[^\n.,;]{{0,30}}$|(?:\bfor example|\be\.g\.|\bsuch as|(?:^|\n)(?:scale|escala):)[ ,:\"']*$"
    r"|[a-z.] ?\[$"  # A reference to a source, as in "They are synonyms [1]."
)

# These are for English and Portuguese.
_WORD_BEFORE = re.compile(rf"(?<![{LATIN}])([{LATIN}]++)[ *_~]*+$")
_WORD_AFTER = re.compile(rf"[ -](?!is my)([{LATIN}]+)")
_LABELLED = re.compile(r"[:=][ *_]*$")
_DENIED = re.compile(r"(?:\b(?:not|never|não é|instead of|than)|n['’]t)(?: be| quite)? (?:(?:a|an|um) (?:\w+ )?)?$")
_NEGATED = re.compile(r"(?:\bnot|n['’]t) (?:give|say|rate|assign|call|go|put|score|choose|pick)\b[a-z ]*$")
_COUNT_LABEL = re.compile(r"\b(?:number|count|número) (?:of|de) \w+(?: \w+)?(?::| is| é) ?$")
_SUPPOSED = re.compile(r" would (?:mean|indicate|imply|require)\b")
_UNREAL_CASE = re.compile(r"\bif (?:they|it|these|both|the words?) (?:were|was|had|meant)\b[^.;\n]*$")
# "A length of 5" is a measure of something else, unless the sentence has a word for "rating".
_MEASURE_OF = re.compile(r"\ban? [a-z]+ of [*_]*$")
_NAMES_A_RATING = re.compile(RATING_LABEL)

# These are for other languages.
# Nothing but punctuation, or the item's words with a short word such as "and" between them, or the start of a tuple.
_ONLY_THE_ITEM = re.compile(rf"[\W_]*+(?:\w{{1,4}}+\W*?{ITEM_MARK}\W*+)?|.*['\"{ITEM_MARK}], ?")
_AFTER_A_LABEL = re.compile(rf"{RATING_LABEL}(?:[^,\n]*[:=]|(?: ?{IS}){{0,2}})[\W_]*$")
# Perhaps a word for "points", and then the end of the line or punctuation: "7点です。", "7 (très proches)".
_ENDS_ITS_CLAUSE = re.compile(
    rf"[ *_]*+{POINTS}?{POLITE_ENDING}?(?: {POLITE_ENDING})?"
    r"(?:[^\w\n?]*+(?:\n|$)|[ *_\"'”»)\]]*+(?:[.,;!。、।۔(<}]|(?<= )- ))"
)
_ONLY_ITS_MEANING_FOLLOWS = re.compile(r" ?= ?[^\d\n.。!?]{1,60}+[.。]?\s*")
_ORDINAL = re.compile(r"[12]\. +\w")


def is_understood(prose: str) -> bool:
    """Whether the prose is English or Portuguese, or there is none."""
    words = set(_WORD.findall(prose))
    return words <= _KNOWN_WORDS or not words.isdisjoint(_SURELY_KNOWN_WORDS)


def role_in_any_language(before: str, after: str) -> NumberRole | None:
    """The role of a number, where signs or a label settle it whatever the language of the prose."""
    if _ANOTHER_QUANTITY.search(before) or ((key := _JSON_KEY.search(before)) and not names_the_rating(key[1])):
        return NumberRole.INCIDENTAL
    if _RETRACTED.match(after) or _OPEN_ENDED.match(after) or _BOUND.search(before):
        return NumberRole.SPOILER
    if _COUNTS.match(after):
        return NumberRole.INCIDENTAL
    return NumberRole.DOUBTFUL if _NOT_THIS_RATING.search(before) else None


def stands_among_foreign_letters(prose_before: str, prose_after: str) -> bool:
    """Whether the number's own sentence has letters that English and Portuguese lack."""
    sentence = _END_OF_SENTENCE.split(prose_before)[-1] + _END_OF_SENTENCE.split(prose_after, maxsplit=1)[0]
    return bool(_FOREIGN_LETTER.search(sentence))


def follows_an_unknown_label(prose_before: str) -> bool:
    """Whether the number comes after a label such as "Senses:", none of whose words is understood."""
    return bool(_LABELLED.search(prose_before)) and not is_understood(_END_OF_SENTENCE.split(prose_before)[-1])


def role_in_understood_prose(before: str, after: str) -> NumberRole:
    """The role of a number in English or Portuguese."""
    if _DENIED.search(before) or _NEGATED.search(before) or _COUNT_LABEL.search(before):
        return NumberRole.INCIDENTAL
    if _SUPPOSED.match(after) or _UNREAL_CASE.search(before):
        return NumberRole.DOUBTFUL
    if _MEASURE_OF.search(before) and not _NAMES_A_RATING.search(_END_OF_SENTENCE.split(before)[-1]):
        return NumberRole.DOUBTFUL
    previous, following = _WORD_BEFORE.search(before), _WORD_AFTER.match(after)
    if following and following[1] not in _FOLLOWS_RATING and not following[1].endswith(("ly", "mente")):
        if previous and previous[1] in _LEADS_TO_COUNT:
            return NumberRole.INCIDENTAL
        is_labelled = _LABELLED.search(before) and following[1] not in ("is", "means")
        return NumberRole.RATING if is_labelled else NumberRole.DOUBTFUL
    return NumberRole.RATING if not previous or previous[1] in _LEADS_TO_RATING else NumberRole.DOUBTFUL


def role_in_foreign_prose(prose_before: str, number: str, after: str) -> NumberRole:
    """The role of a number in a language that is not understood."""
    if after.startswith(OUT_OF_THE_TOP):
        return NumberRole.RATING
    # Many languages write "2." for "second", and a list may start with "1.".
    is_ordinal = _ORDINAL.match(number + after) and not _LABELLED.search(prose_before)
    stands_apart = _ENDS_ITS_CLAUSE.match(after) or _ONLY_ITS_MEANING_FOLLOWS.fullmatch(after)
    is_clear = is_announced(prose_before) and stands_apart and not is_ordinal
    return NumberRole.RATING if is_clear else NumberRole.DOUBTFUL


def is_announced(prose_before: str) -> bool:
    """Whether all that leads up to a number in its sentence is a word for "rating", or the item, or nothing."""
    sentence = _END_OF_SENTENCE.split(prose_before)[-1]
    return bool(_ONLY_THE_ITEM.fullmatch(sentence) or _AFTER_A_LABEL.search(sentence))
