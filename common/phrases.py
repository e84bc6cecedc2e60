"""English for messages and reports."""

from collections.abc import Iterable, Sequence


def with_and(names: Sequence[str]) -> str:
    """As in "a, b and c"."""
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else "".join(names)


def listed(names: Iterable[str]) -> str:
    """As `with_and`, but each name is given only once."""
    return with_and(list(dict.fromkeys(names)))
