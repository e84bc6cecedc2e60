"""Reports what a cache holds, and whether it is sound."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from ...common.errors import CacheError
from ..entries import decode_reply
from ..source import ReadOnlyCache
from ..vetting import read_settings
from .merge import Damages, contested_draws
from .reading import Damage, all_entries, rows, scan

_MILLISECONDS_IN_DAY = 86_400_000


@dataclass
class Holding:
    """What a cache holds from one model."""

    provider: str
    model: str
    revision: str | None
    replies: int = 0
    input_tokens: int | None = 0
    output_tokens: int | None = 0
    """None if a provider did not say for some call."""
    first_reply: str = ""
    last_reply: str = ""
    authors: dict[str, int] = field(default_factory=dict)


@dataclass
class CacheStats:
    """What `lexiprobe cache stats` shows."""

    bytes: int
    questions: int
    replies: int
    draws_with_several_replies: int
    models: list[Holding]


def stats(path: Path) -> CacheStats:
    with ReadOnlyCache(path) as source:
        source.connection.execute("BEGIN")
        models = _holdings(source)
        [(questions,)] = rows(source, "SELECT count(*) FROM questions")
        [(size,)] = rows(source, "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
        return CacheStats(size, questions, sum(one.replies for one in models), contested_draws(source), models)


def _holdings(source: ReadOnlyCache) -> list[Holding]:
    holdings: dict[tuple[str, str, str | None], Holding] = {}
    days: dict[tuple[str, str, str | None], set[int]] = {}
    for entry, _ in all_entries(source):
        settings = read_settings(entry.form)
        name = (settings.provider, settings.model, settings.revision)
        if name not in holdings:
            holdings[name], days[name] = Holding(*name), set()
        holding = holdings[name]
        holding.replies += 1
        holding.authors[entry.author] = holding.authors.get(entry.author, 0) + 1
        days[name].add(entry.created // _MILLISECONDS_IN_DAY)
        if usage := decode_reply(entry.answer).usage:
            holding.input_tokens = _plus(holding.input_tokens, usage.input)
            holding.output_tokens = _plus(holding.output_tokens, usage.output)
    for name, holding in holdings.items():
        holding.first_reply, holding.last_reply = _date(min(days[name])), _date(max(days[name]))
        holding.authors = dict(sorted(holding.authors.items()))
    return sorted(holdings.values(), key=lambda one: (one.provider, one.model, one.revision or ""))


def _plus(total: int | None, more: int | None) -> int | None:
    return None if total is None or more is None else total + more


def _date(day: int) -> str:
    return datetime.fromtimestamp(day * _MILLISECONDS_IN_DAY // 1000, UTC).date().isoformat()


def verify(path: Path) -> tuple[int, Damages]:
    """The number of sound replies, and what is wrong with the rest or with the file around them."""
    sound, damages = 0, Damages()
    with ReadOnlyCache(path) as source:
        for found in scan(source):
            if isinstance(found, Damage):
                damages.note(str(found))
            else:
                sound += 1
        try:
            [(verdict,)] = rows(source, "PRAGMA integrity_check(1)")
        except CacheError as error:
            verdict = str(error.__cause__)
        if verdict != "ok":
            damages.note(f"SQLite finds the file damaged: {' '.join(verdict.split())}")
    return sound, damages
