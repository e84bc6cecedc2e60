"""Finds the one rating in a free-text reply, without guessing, in time linear in its length."""

import re
from collections.abc import Sequence

from .number_roles import (
    ITEM_MARK,
    WINDOW,
    NumberRole,
    follows_an_unknown_label,
    is_announced,
    is_understood,
    role_in_any_language,
    role_in_foreign_prose,
    role_in_understood_prose,
    stands_among_foreign_letters,
)
from .numerals import LATIN, NUMBER, value_of, with_plain_numbers
from .run_on import before_the_next_turn, where_it_may_run_on
from .scale_mentions import mentions_a_scale, without_the_scale
from .vocabulary import names_the_rating

_MOST_NUMBERS = 200
_ONE_NUMBER = r"(-?\d++(?:\.\d++|,\d\d?)?)"
_BARE_NUMBER = re.compile(rf"{_ONE_NUMBER}\.?\s*")
# A short cut for the commonest layouts: **7**, `Rating: 7` and [('cup', 'mug', 7)].
_FRAMED_NUMBER = re.compile(rf"""[(\[*]*+(?:rating: |(?:["'][^"'\d\n]++["'], ?){{2}})?{_ONE_NUMBER}[)\]*]*+\s*""")
_NUMBERED_LABEL = re.compile(r"\b(?:word|term|pair|palavra|step|text|sentence|context) ?[12]\b(?=\W{0,2}:)")
_LIST_MARKER = re.compile(r"^[ *#]{0,6}(\d{1,2})[.)] ", re.MULTILINE)
_LATIN_WORD = re.compile(rf"[{LATIN}]+")
_QUOTED_WORDS = re.compile(
    r"""["“„«「][^"“”„«»「」\d\n:]{1,60}+["”“»」](?!\s?:\s)"""
    r"""|(?<!\w)['‘][^'‘’\d\n:]{1,60}+['’](?!\w)"""
)
# A few words at most, a number, and then a new line or at least two more words. A list's "1." does not count.
_OPENS_WITH_A_NUMBER = re.compile(
    r"(?!\W*1[.)] )([^\d\n]{0,40}+)\d++(?:[.,/]\d++)*+[点分]?"
    r"(?:[^\w?]{0,4}\n|[^\w,?]\W{0,8}\w+\W+\w|。\w{4})"
)
# `"rating": NaN` or `Rating: N/A`. Any number in such a reply is something else.
_EMPTY_RATING = re.compile(
    r"""(?:rating|score|answer|nota)["'*]*+ ?[:=][ *]*+"""
    r"""(?:["']?(?:nan|null|none|n/a|unknown|unsure|uncertain|undefined|-?inf(?:inity)?)\b(?! of)"""
    r"""|""|''|true|false|\?)"""
)
_DECLINES = re.compile(
    r"(?:\b(?:cannot|can['’]t|can not|unable to|won['’]t) (?:rate|decide|answer|judge"
    r"|(?:give|provide) a (?:rating|score))"
    r"|não (?:posso|consigo) (?:avaliar|decidir|responder))\b(?![^\n.]{0,20}(?:higher|lower|more|\d))"
    r"|(?:[.>`\]] ?|\n)(?:(?:it['’]s )?hard to say|i do(?:n['’]t| not) know|no idea|i decline|não sei)[.!]?\s*+\Z"
)
# A reply that opens with a tagged or fenced block of prose, and then goes on, may have been thinking in that block.
_OPENING_BLOCK = re.compile(
    r"[<\[](?P<tag>[^\W\d]{3,30}+)[^<>\[\]\n]{0,40}+[>\]](?=\W*+[^\W\d]).*?[<\[]/(?P=tag)[>\]](?=\s*+[^\W\d])"
    r"|```(?:think|thought|reason).*?```",
    re.DOTALL,
)
_SPELLED_OUT = {
    word: float(value)
    for words in (
        "zero one two three four five six seven eight nine ten",
        "zero um dois três quatro cinco seis sete oito nove dez",
    )
    for value, word in enumerate(words.split())
}
_SPELLED_OUT_RATING = re.compile(
    rf"(?:^|: |\b(?:say|it|them|a|diria) )\**+({'|'.join(_SPELLED_OUT)})\**+(?:[.,!]|$| ;| out of| and a half)",
    re.MULTILINE,
)


def find_rating(
    text: str, scale: tuple[float, float], item: Sequence[str] = (), *, cut_off: bool = False
) -> float | None:
    """The rating that the text gives, on the scale or off it. None where it gives none, or could mean several.

    `item` holds the words and contexts that were asked about. A text that was cut off must open with its rating.
    """
    text = with_plain_numbers(text).lower().lstrip()
    if bare := _BARE_NUMBER.fullmatch(text):
        return None if cut_off else value_of(bare[1])
    if (framed := _FRAMED_NUMBER.fullmatch(text)) and not cut_off and framed[1] not in item:
        return value_of(framed[1])
    item = sorted((with_plain_numbers(value).lower() for value in item if value), key=len, reverse=True)
    if cut_off and not _opens_with_its_rating(text, item):
        return None
    text = without_the_scale(_without_numbering(before_the_next_turn(text, item), item), scale)
    if mentions_a_scale(text) or _EMPTY_RATING.search(text):
        return None
    found = _numbers_by_role(text, item)
    if found[NumberRole.SPOILER]:
        return None
    spelled_out = {_SPELLED_OUT[word] for word in _SPELLED_OUT_RATING.findall(text) if word not in item}
    doubtful = found[NumberRole.DOUBTFUL] | spelled_out
    rivals = {value for value in doubtful if value is None or scale[0] <= value <= scale[1]}
    ratings = found[NumberRole.RATING]
    return ratings.pop() if len(ratings) == 1 and rivals <= ratings else None


def _numbers_by_role(text: str, item: Sequence[str]) -> dict[NumberRole, set[float | None]]:
    understood = is_understood(_prose(text, item))
    may_run_on = where_it_may_run_on(text, item, understood=understood)
    may_be_thinking_until = _end_of_opening_block(text)
    found: dict[NumberRole, set[float | None]] = {role: set() for role in NumberRole}
    end_of_last_rating = len(text)
    for count, number in enumerate(NUMBER.finditer(text)):
        role = NumberRole.SPOILER if count == _MOST_NUMBERS else _role(number, item, understood)
        if role is NumberRole.RATING and not may_be_thinking_until <= number.start() < may_run_on:
            role = NumberRole.DOUBTFUL
        found[role].add(value_of(number[0]))
        if role is NumberRole.SPOILER:
            break
        if role is NumberRole.RATING:
            end_of_last_rating = number.end()
    if _DECLINES.search(text, end_of_last_rating):
        found[NumberRole.SPOILER].add(None)
    return found


def _end_of_opening_block(text: str) -> int:
    """Where an opening block ends, unless its tag says that it holds the rating. 0 if there is none."""
    block = _OPENING_BLOCK.match(text)
    return block.end() if block and not names_the_rating(block["tag"] or "") else 0


def _role(number: re.Match[str], item: Sequence[str], understood: bool) -> NumberRole:
    start, end = number.span()
    before, after = number.string[max(0, start - WINDOW) : start], number.string[end : end + WINDOW]
    if role := role_in_any_language(before, after):
        return role
    prose_before = _prose(before, item)
    is_foreign = stands_among_foreign_letters(prose_before, _prose(after, ())) or follows_an_unknown_label(prose_before)
    if understood and not is_foreign:
        return role_in_understood_prose(before, after)
    return role_in_foreign_prose(prose_before, number[0], after)


def _opens_with_its_rating(text: str, item: Sequence[str]) -> bool:
    """Whether the reply starts with a number, perhaps labelled, and then clearly moves on."""
    opening = _OPENS_WITH_A_NUMBER.match(text[: 2 * WINDOW])
    return opening is not None and is_announced(_prose(opening[1], item))


def _prose(text: str, item: Sequence[str]) -> str:
    """The model's own words, which tell what language it is writing: the text without the item or quoted words."""
    text = _QUOTED_WORDS.sub(ITEM_MARK, text)
    for value in item:
        if not _LATIN_WORD.fullmatch(value):
            text = text.replace(value, ITEM_MARK)
    return _LATIN_WORD.sub(lambda word: ITEM_MARK if word[0] in item else word[0], text) if item else text


def _without_numbering(text: str, item: Sequence[str]) -> str:
    """Takes out the numbers in the item itself, in labels such as "word 1:", and at the start of a list's lines."""
    for value in item:
        if value in text and any(character.isdigit() for character in value):
            whole = rf"(?<![\d{LATIN}])(?<!\d[.,]){re.escape(value)}(?![\d{LATIN}]|[.,]\d)"
            text = re.sub(whole, ITEM_MARK, text)
    if _LIST_MARKER.findall(text)[:2] == ["1", "2"]:
        text = _LIST_MARKER.sub("", text)
    return _NUMBERED_LABEL.sub("", text)
