"""Joins names into English phrases, for messages and reports."""

from collections.abc import Iterable, Sequence

_MOST_NAMED = 5


def with_and(names: Sequence[str], conjunction: str = "and") -> str:
    """Joins the names as in "a, b and c"."""
    return f"{', '.join(names[:-1])} {conjunction} {names[-1]}" if len(names) > 1 else "".join(names)


def listed(names: Iterable[str]) -> str:
    """Joins the names as `with_and` does, but gives each only once."""
    return with_and(list(dict.fromkeys(names)))


def some_of(names: Sequence[str], conjunction: str = "and") -> str:
    """Joins the names as `with_and` does, but cuts a long list short, as in "a, b, c, d, e and 7 more"."""
    if len(names) > _MOST_NAMED + 1:
        names = [*names[:_MOST_NAMED], f"{len(names) - _MOST_NAMED:,} more"]
    return with_and(names, conjunction)
