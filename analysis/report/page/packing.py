"""Keeps a large report small: what is not shown at first is compressed, and the page's script unpacks it on demand."""

import base64
import hashlib
import zlib
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, islice

import msgspec
import numpy as np
from markupsafe import Markup

from ....common.text import visible
from ...blocks import Numbers
from ...cells import isolated

PLAIN_BYTES = 1_200_000
"""The room for rows, panels and cases that can be read without the script."""
PACKED_BYTES = 7_000_000
DECIMALS = 3
_LABELS_AT_ONCE = 16_384


def packed(text: str) -> str:
    return base64.b64encode(zlib.compress(text.encode())).decode()


def key_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def numbers_column(values: Numbers) -> str:
    """One a line, and an empty line where there is none. A query of polars takes far longer on a short column."""
    rounded = np.asarray(values, dtype=float).round(DECIMALS).tolist()
    return msgspec.json.encode(rounded)[1:-1].decode().replace("null", "").replace(",", "\n")


def labels_column(labels: Iterable[str]) -> str:
    """One a line. They are joined a part at a time, since a string for each takes ten times the memory."""
    lines, parts = (label.replace("\n", " ").replace("\r", " ") for label in labels), []
    while part := list(islice(lines, _LABELS_AT_ONCE)):
        parts.append(isolated(visible("\n".join(part))))
    return "\n".join(parts)


class PackedTexts:
    """The compressed texts of one report, each under a key that depends on the text alone."""

    def __init__(self) -> None:
        self.texts: dict[str, str] = {}
        self.room = PACKED_BYTES

    def add(self, *texts: str, most_bytes: int = PACKED_BYTES) -> bool:
        """Adds all the texts if they fit, or else none."""
        new = {key: packed(text) for text in texts if (key := key_of(text)) not in self.texts}
        size = sum(len(key) + len(text) + 8 for key, text in new.items())
        if size > min(self.room, most_bytes):
            return False
        self.texts |= new
        self.room -= size
        return True


@dataclass(eq=False)
class LongList:
    """Rows, panels, cases or sentences, of which the page shows the first few that fit the reader's choice."""

    pieces: Sequence[str]
    """The HTML of each."""
    noun: str
    where: str
    """The file that holds them all, or what they were made from."""
    first: int
    """How many to show before the reader asks for more."""
    plain: int
    """How many stand in the page as plain HTML. `pack` may lower this."""
    total: int = 0
    """How many there are in all, where that is more than `pieces` holds."""
    rest: str = ""
    """The key of the others, which `pack` sets."""

    def __post_init__(self) -> None:
        self.total = max(self.total, len(self.pieces))
        self.plain = min(self.plain, len(self.pieces))

    @property
    def html(self) -> Markup:
        return Markup("\n".join(self.pieces[: self.plain]))

    @property
    def attributes(self) -> Markup:
        rest = f' data-rest="{self.rest}"' if self.rest else ""
        return Markup(f' data-noun="{self.noun}" data-first="{self.first}" data-count="{len(self.pieces)}"{rest}')


def pack(listings: Sequence[LongList], store: PackedTexts) -> None:
    """Shares out the room. Short listings stay whole, and the longest lose their ends if something must go."""
    sizes = {each: list(accumulate(len(piece.encode()) for piece in each.pieces[: each.plain])) for each in listings}
    room = PLAIN_BYTES
    for done, listing in enumerate(sorted(listings, key=lambda each: sizes[each][-1:])):
        if listing.plain:
            listing.plain = bisect_right(sizes[listing], room / (len(listings) - done))
            room -= sizes[listing][listing.plain - 1] if listing.plain else 0
    longer = [each for each in listings if each.plain < len(each.pieces)]
    for done, listing in enumerate(sorted(longer, key=lambda each: sum(map(len, each.pieces)))):
        rest, share = listing.pieces[listing.plain :], store.room // min(len(longer) - done, 2)
        while rest and not store.add("".join(rest), most_bytes=share):
            rest = rest[: 2 * len(rest) // 3]
        listing.pieces = [*listing.pieces[: listing.plain], *rest]
        listing.rest = key_of("".join(rest)) if rest else ""
