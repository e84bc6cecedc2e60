"""Things that went wrong, as values with a place, a cause and a cure.

    LexiprobeError      something that the user can act on (exit status 3)
    ├── InputError      bad input, found before any request is sent (exit status 2)
    └── CacheError      the cache failed while work was under way

Code decides by these types and their fields. A message is built only to be shown, and is never searched or rewritten.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from difflib import get_close_matches
from enum import Enum, auto
from typing import Self


class Interface(Enum):
    """A way of using lexiprobe. Advice differs between them: only the command line has flags, for example."""

    COMMAND_LINE = auto()
    PYTHON = auto()
    WEB = auto()


@dataclass(frozen=True, kw_only=True)
class PerInterface:
    """Words that depend on how lexiprobe is being used. Where `python` or `web` is None, `command_line` is used."""

    command_line: str
    python: str | None = None
    web: str | None = None


Words = str | PerInterface


def words_for(words: Words, interface: Interface) -> str:
    """The form of these words that fits the interface."""
    if isinstance(words, str):
        return words
    own = {Interface.PYTHON: words.python, Interface.WEB: words.web}.get(interface)
    return words.command_line if own is None else own


@dataclass(frozen=True)
class Problem:
    """One thing that went wrong."""

    cause: Words
    """What is wrong, as a sentence that can follow the place and a colon."""
    cure: Words = ""
    """What the user can do about it, in whole sentences."""
    place: str = ""
    """Where it is: a file and line, a key of the sweep, a model."""

    def describe(self, interface: Interface) -> str:
        """The message, in the form "place: cause cure"."""
        text = " ".join(filter(None, (words_for(self.cause, interface), words_for(self.cure, interface))))
        return f"{self.place}: {text}" if self.place else text

    def within(self, place: str) -> Self:
        """The same problem, with the wider place in which it arose put in front of its own."""
        return replace(self, place=": ".join(filter(None, (place, self.place))))


class LexiprobeError(Exception):
    """Something that the user can act on. The command line prints it without a traceback."""

    exit_status = 3

    def __init__(self, cause: Words = "", cure: Words = "", *, place: str = "") -> None:
        super().__init__(words_for(cause, Interface.PYTHON))
        self.problems = [Problem(cause, cure, place)]

    @classmethod
    def of(cls, *problems: Problem) -> Self:
        """One error for one or more problems, such as all the mistakes in a sweep file."""
        error = cls(problems[0].cause)
        error.problems = list(problems)
        return error

    def describe(self, interface: Interface) -> str:
        """The message, with a line for each problem."""
        return "\n".join(problem.describe(interface) for problem in self.problems)

    def __str__(self) -> str:
        return self.describe(Interface.PYTHON)


class InputError(LexiprobeError):
    """Bad input, found before any request is sent."""

    exit_status = 2


class CacheError(LexiprobeError):
    """The cache could not be read or written while work was under way."""


@contextmanager
def errors_within(place: str) -> Iterator[None]:
    """Puts this place in front of that of any InputError raised inside."""
    try:
        yield
    except InputError as error:
        error.problems = [problem.within(place) for problem in error.problems]
        raise


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest of the known names, or lists them."""
    names = sorted(known)
    if nearest := get_close_matches(name.lower(), names, n=1):
        return f"Did you mean {nearest[0]!r}?"
    if not names:
        return "None is defined."
    return f"Choose from: {', '.join(names[:30])}{', …' if len(names) > 30 else ''}."
