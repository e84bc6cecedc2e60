"""The exception tree. Each message names the place, the cause and the cure."""

from collections.abc import Iterable
from difflib import get_close_matches


class LexiprobeError(Exception):
    """Something the user can act on. The command line prints it without a traceback."""

    exit_status = 3


class InputError(LexiprobeError):
    """Bad input, found before any request is sent."""

    exit_status = 2


class CacheError(LexiprobeError):
    """The cache could not be read or written while work was under way."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest of the known names, or lists them."""
    names = sorted(known)
    if nearest := get_close_matches(name.lower(), names, n=1):
        return f"Did you mean {nearest[0]!r}?"
    if not names:
        return "None is defined."
    return f"Choose from: {', '.join(names[:30])}{', …' if len(names) > 30 else ''}."
