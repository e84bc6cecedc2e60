"""The messages between a cache and the service: MessagePack, in one zstd frame. This format is released."""

from collections.abc import Iterable
from time import monotonic
from typing import Annotated, TypeVar

from msgspec import Meta, Struct, msgpack
from zstandard import ZstdCompressor, ZstdDecompressor, ZstdError, frame_content_size

from ...cache.entries import HASH_BYTES, Entry

T = TypeVar("T")

MEDIA_TYPE = "application/vnd.lexiprobe.msgpack+zstd"
MAX_BODY_BYTES = 64 << 20
"""Before and after compression. The largest entry that a cache takes fits, on top of a full page."""
MAX_ITEMS = 4096
PAGE_BYTES = 4 << 20
_PAGE_SECONDS = 0.5

Hash = Annotated[bytes, Meta(min_length=HASH_BYTES, max_length=HASH_BYTES)]
Count = Annotated[int, Meta(ge=0, lt=2**62)]
_FEW = Meta(max_length=MAX_ITEMS)


class After(Struct):
    """The last row seen so far, or 0."""

    row: Count


class Listing(Struct):
    """The row, question key and digest of some replies. A row means something only in the cache that lists it."""

    replies: Annotated[list[tuple[Count, Hash, Hash]], _FEW]


class Rows(Struct):
    """Rows of a listing."""

    rows: Annotated[list[Count], _FEW]


class Keys(Struct):
    """Questions, and how many replies to the first of them were on earlier pages."""

    keys: Annotated[list[Hash], _FEW]
    skip: Count = 0


class Page(Struct):
    """Replies with their questions, in the order asked for, and whether more follow."""

    entries: Annotated[list[Entry], _FEW]
    more: bool = False


class Added(Struct):
    """How many of the replies were new."""

    new: Count


def first_page(entries: Iterable[Entry]) -> Page:
    """As many entries as fit a page. Time is limited too, so that a busy service gives short pages, not late ones."""
    page, size, deadline = Page([]), 0, monotonic() + _PAGE_SECONDS
    for entry in entries:
        if len(page.entries) == MAX_ITEMS or size >= PAGE_BYTES or (size and monotonic() > deadline):
            page.more = True
            break
        page.entries.append(entry)
        size += entry.size()
    return page


def encode(message: Struct) -> bytes:
    return ZstdCompressor(level=1, write_checksum=True).compress(msgpack.encode(message))


def decode(body: bytes, shape: type[T]) -> T:
    """Raises ValueError."""
    try:
        # zstandard allocates whatever size the frame claims, and fails if the claim is false.
        if not 0 <= frame_content_size(body) <= MAX_BODY_BYTES:
            raise ValueError(f"its frame must state a size of at most {MAX_BODY_BYTES >> 20} MiB")
        return msgpack.decode(ZstdDecompressor().decompress(body), type=shape)
    except (ZstdError, RecursionError):
        raise ValueError("it is not one whole zstd frame of MessagePack") from None
