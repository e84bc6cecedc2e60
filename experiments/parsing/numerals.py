"""Numbers as different scripts and languages write them."""

import re

LATIN = "a-zà-öø-ÿ"
"""The letters of English and Portuguese, for use in a character class."""

_DIGITS = r"(?:\d++(?:[.,]\d++)*+|(?<![\w.])\.\d++)"
NUMBER = re.compile(rf"(?<![\d{LATIN}_])(?<![{LATIN}]-)(?:(?<![\w)\]'\"’”-])-)?{_DIGITS}(?![{LATIN}_])")
"""A number in lower-case plain text. The 4 of "gpt-4" and the 3 of "3rd" are not numbers."""

_DIRECTION_MARKS = "\u061c\u200e\u200f\u202a\u202b\u202c\u2066\u2067\u2068\u2069"
_PLAIN_SIGNS = str.maketrans(
    "−–—－／，،٬．٫：（）＝％٪＋；！？؟\u00a0\u202f\u3000", "----/,,,..:()=%%+;!??   ", _DIRECTION_MARKS
)
_OTHER_DIGIT = re.compile(r"[^\D0-9]")
_RAISED_DECIMAL_POINT = re.compile(r"(?<=\d)·(?=\d)")


def with_plain_numbers(text: str) -> str:
    """The text with ASCII in place of other scripts' digits, decimal marks and signs: 5.5 for ٥٫٥."""
    if text.isascii():
        return text
    text = _OTHER_DIGIT.sub(lambda digit: str(int(digit[0])), text.translate(_PLAIN_SIGNS))
    return _RAISED_DECIMAL_POINT.sub(".", text)


def value_of(number: str) -> float | None:
    """A comma is a decimal mark too. The value is None for 1,000 or 1.2.3, which could be read in several ways."""
    if number.count(",") + number.count(".") > 1 or len(number.partition(",")[2]) > 2:
        return None
    return float(number.replace(",", ".")) + 0.0
