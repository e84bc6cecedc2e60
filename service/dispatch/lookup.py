"""Fills orders from the cache, and works out which of their draws are still wanted."""

from collections.abc import Container, Sequence

from msgspec import DecodeError

from ...cache.batches import held_draws
from ...cache.entries import decode_reply
from ...cache.store import Store
from ...common.errors import CacheError
from .pending import Answer, PendingRequest, now


class CacheLookup:
    def __init__(self, store: Store, *, reask: bool = False, only: Container[bytes] | None = None) -> None:
        """`only` holds the digests of the replies that may be used, when a run is replayed."""
        self._store = store
        self._only = only
        # What this run has itself asked again is not asked a third time.
        self._reask_before = now() if reask else 0

    def fill_last_time(self, orders: Sequence[PendingRequest]) -> None:
        """Just before buying: another run may have bought some draws by now, or put them in a batch."""
        held = held_draws(self._store, {order.key for order in orders})
        self.fill(orders)
        for order in orders if held else ():
            order.wanted = [draw for draw in order.wanted if (order.key, order.request.stream, draw) not in held]

    def fill(self, orders: Sequence[PendingRequest]) -> None:
        # Reading never waits for a writer, and takes microseconds a key, so it stays on the event loop.
        found = self._store.lookup({order.key for order in orders})
        for order in orders:
            request = order.request
            order.wanted = wanted = []
            for draw in request.draws:
                stored = found.get((order.key, request.stream, draw))
                if stored and self._only is not None:
                    stored = [one for one in stored if one[0] in self._only]
                if not stored:
                    wanted.append(draw)
                    continue
                digest, reask, created, answer = stored[0]
                try:
                    reply = decode_reply(answer)
                except (DecodeError, UnicodeError, TypeError, RecursionError) as error:
                    raise CacheError(
                        f"{self._store.path}: a reply is damaged. Run `lexiprobe cache verify`."
                    ) from error
                order.answers[draw] = Answer(reply, digest, reask, created)
                if created < self._reask_before and request.usable and not request.usable(reply):
                    wanted.append(draw)
