"""The shared cache. Each request stands alone, so a transfer that breaks is simply started again."""

import threading
from itertools import islice
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Depends, HTTPException, Request, Response

from ...cache.sharing.reading import digests_held, entries_in_rows, entries_with_keys, listing
from ...cache.store import Store
from ...cache.vetting import problem_with
from ..sync import wire
from .guard import Writer, reader
from .metrics import Metrics

_MESSAGES = (wire.After, wire.Listing, wire.Rows, wire.Keys, wire.Page, wire.Added)
_, SCHEMAS = msgspec.json.schema_components(_MESSAGES, ref_template="#/components/schemas/{name}")


async def _body(request: Request) -> bytes:
    return await request.body()


Body = Annotated[bytes, Depends(_body)]


class MsgpackResponse(Response):
    """A response in the format that caches exchange."""

    media_type = wire.MEDIA_TYPE

    def render(self, content: Any) -> bytes:
        return wire.encode(content)


def _unpack(body: bytes, shape: type[wire.T]) -> wire.T:
    try:
        return wire.decode(body, shape)
    except ValueError as error:
        raise HTTPException(400, f"the body is not a lexiprobe {shape.__name__} message: {error}.") from None


def _described(takes: type, gives: type) -> dict[str, Any]:
    def content(shape: type) -> dict[str, Any]:
        return {"content": {wire.MEDIA_TYPE: {"schema": {"$ref": f"#/components/schemas/{shape.__name__}"}}}}

    return {
        "response_class": Response,
        "responses": {200: content(gives)},
        "openapi_extra": {"requestBody": content(takes) | {"required": True}},
    }


def reply_routes(store: Store, metrics: Metrics) -> APIRouter:
    """Writes go through `store`. Each read has a connection of its own, and waits for no write."""
    router = APIRouter(prefix="/v1/replies", tags=["replies"], dependencies=[Depends(reader)])
    writing = threading.Lock()

    def reading() -> Store:
        return Store(store.path, create=False)

    def send(page: wire.Page) -> MsgpackResponse:
        metrics.sent.inc(len(page.entries))
        return MsgpackResponse(page)

    @router.post("/list", **_described(wire.After, wire.Listing))
    def list_replies(body: Body) -> MsgpackResponse:
        """The next replies that the service holds, in the order in which they came. None at the end."""
        with reading() as cache:
            return MsgpackResponse(
                wire.Listing(list(listing(cache, after=_unpack(body, wire.After).row, limit=wire.MAX_ITEMS)))
            )

    @router.post("/missing", **_described(wire.Listing, wire.Rows))
    def find_missing(body: Body) -> MsgpackResponse:
        """Those rows of the caller's listing that the service lacks."""
        theirs = _unpack(body, wire.Listing).replies
        with reading() as cache:
            held = digests_held(cache, (key for _, key, _ in theirs))
        return MsgpackResponse(wire.Rows([row for row, _, digest in theirs if digest not in held]))

    @router.post("/fetch", **_described(wire.Rows, wire.Page))
    def fetch_replies(body: Body) -> MsgpackResponse:
        """The replies in these rows of the service's listing."""
        with reading() as cache:
            return send(wire.first_page(entry for entry, _ in entries_in_rows(cache, _unpack(body, wire.Rows).rows)))

    @router.post("/lookup", **_described(wire.Keys, wire.Page))
    def look_up_questions(body: Body) -> MsgpackResponse:
        """Every reply to these questions."""
        wanted = _unpack(body, wire.Keys)
        with reading() as cache:
            found = islice(entries_with_keys(cache, wanted.keys), wanted.skip, None)
            return send(wire.first_page(entry for entry, _ in found))

    @router.post("/add", **_described(wire.Page, wire.Added))
    def add_replies(person: Writer, body: Body) -> MsgpackResponse:
        """Stores all of these replies as they are, or none if one is unsound."""
        entries = _unpack(body, wire.Page).entries
        for number, entry in enumerate(entries, 1):
            if problem := problem_with(entry):
                raise HTTPException(400, f"reply {number} is refused: {problem}.")
        with writing, store.transaction():
            new = store.add(entries)
        metrics.received.labels(person).inc(new)
        return MsgpackResponse(wire.Added(new))

    return router
