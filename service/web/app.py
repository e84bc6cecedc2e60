"""The web application, and the server that runs it."""

import logging
import socket
import sys
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import uvicorn
from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, PlainTextResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.requests import ClientDisconnect

from ...cache.store import Store
from ...clients import answer_mode
from ...common.errors import InputError, LexiprobeError
from .config import LOCAL_HOSTS, Config
from .guard import Guard, Reader, reader
from .job import Described
from .job_routes import job_routes
from .jobs import Jobs
from .metrics import Metrics, replies_in
from .reply_routes import SCHEMAS, reply_routes

_DESCRIPTION = """A lab's shared cache of model replies, and sweeps that run on the server's own models.

An error is JSON with one sentence in `detail`. The bodies under /v1/replies are MessagePack in one zstd frame, with
binary values where their schemas say base64."""
_SECONDS_TO_FINISH_RESPONSES = 5
# A lookup gives up the interpreter's lock at every row, and a busy job keeps it for this long each time.
_THREAD_TURN_SECONDS = 0.0002

log = logging.getLogger(__name__)


class Offer(Described):
    """One of the service's models."""

    provider: str
    model: str
    revision: str | None
    answer: str
    params: dict[str, object]


class Overview(Described):
    """What a person may do here, and what they have spent."""

    person: str
    needs_token: bool
    read_only: bool
    budget: float | None
    """US dollars, for all of this person's jobs."""
    spent: float
    replies: int
    """In the shared cache."""
    models: dict[str, Offer]


def serve(cache: Path, config: Config, host: str, port: int) -> None:
    """Serves until SIGINT, SIGTERM or SIGHUP."""
    if host not in LOCAL_HOSTS and not config.people:
        raise InputError(
            "without tokens the service listens only on 127.0.0.1.",
            "Make one with `lexiprobe serve --add-person NAME`, then start it again.",
            place=f"--host {host}",
        )
    config.check_models()
    sys.setswitchinterval(_THREAD_TURN_SECONDS)
    with _listen(host, port) as listener, Store(cache) as store:
        jobs = Jobs(cache, config)
        # No access log: addresses hold tickets, and a token if someone pastes it in the wrong place.
        settings = uvicorn.Config(
            build_app(store, config, jobs),
            log_level="warning",
            access_log=False,
            ws="none",
            timeout_graceful_shutdown=_SECONDS_TO_FINISH_RESPONSES,
        )
        try:
            with suppress(KeyboardInterrupt):
                log.info(
                    "serving %s at http://%s:%d", cache, f"[{host}]" if ":" in host else host, listener.getsockname()[1]
                )
                jobs.start()
                uvicorn.Server(settings).run([listener])
        finally:
            jobs.stop()


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:
        raise InputError(
            f"cannot listen on {host}, port {port}: {error}.", "Choose another --host or --port."
        ) from None


def build_app(store: Store, config: Config, jobs: Jobs) -> FastAPI:
    # FastAPI's pages for the description load their scripts from another site.
    app = FastAPI(
        title="lexiprobe",
        version=version("lexiprobe"),
        description=_DESCRIPTION,
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.config = config
    metrics = Metrics(store.path, config, jobs)
    for router in (job_routes(jobs), reply_routes(store, metrics), _service_routes(store.path, config, jobs, metrics)):
        app.include_router(router)
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("page"), html=True))
    app.add_middleware(Guard, config)
    _explain_errors(app, jobs)
    description = app.openapi()
    description["components"]["schemas"] |= SCHEMAS
    app.openapi = lambda: description
    return app


def _service_routes(cache: Path, config: Config, jobs: Jobs, metrics: Metrics) -> APIRouter:
    router = APIRouter(tags=["service"])
    offers = {
        label: Offer(
            provider=one.provider,
            model=one.model,
            revision=one.revision,
            answer=answer_mode(one),
            params={**one.params},
        )
        for label, one in config.models.items()
    }

    @router.get("/v1/overview")
    def overview(person: Reader) -> Overview:
        """Who the token belongs to, what they have spent, and the models on offer."""
        return Overview(
            person=person,
            needs_token=bool(config.people),
            read_only=not config.may_write(person),
            budget=config.budget_of(person),
            spent=jobs.spent_by(person),
            replies=replies_in(cache),
            models=offers,
        )

    @router.get("/health")
    def health() -> dict[str, str]:
        """200 while the cache can be read. Needs no token."""
        replies_in(cache)
        return {"status": "ok"}

    @router.get("/metrics", dependencies=[Depends(reader)], response_class=PlainTextResponse)
    def prometheus_metrics() -> Response:
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    return router


def _explain_errors(app: FastAPI, jobs: Jobs) -> None:
    @app.exception_handler(OSError)
    @app.exception_handler(LexiprobeError)
    def _ours(request: Request, error: Exception) -> Response:
        if isinstance(error, InputError) and request.url.path.endswith("/v1/jobs"):
            return JSONResponse({"detail": jobs.redactor.describe(*error.problems)}, 400)
        log.error("%s", error)
        return JSONResponse({"detail": "the service cannot use its cache or its disk. Its log has the details."}, 503)

    @app.exception_handler(RequestValidationError)
    def _malformed(_: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        return JSONResponse({"detail": f"{'.'.join(map(str, first['loc'][1:]))}: {first['msg']}."}, 400)

    @app.exception_handler(ClientDisconnect)
    def _gone(*_: object) -> Response:
        return Response(status_code=400)
