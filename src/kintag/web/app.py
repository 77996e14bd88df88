"""The application: its routes, behind the guard."""

from functools import partial

from fastapi import FastAPI

from kintag.runtime.tagger import Tagger
from kintag.web import memory, pages, status, tagging
from kintag.web.access import Tokens
from kintag.web.batching import Batcher
from kintag.web.guard import Guard
from kintag.web.limits import Limits
from kintag.web.metrics import Metrics
from kintag.web.schemas import Problem


def create_app(tagger: Tagger, *, tokens: Tokens, limits: Limits, n_workers: int) -> FastAPI:
    app = FastAPI(
        title="kintag",
        version="1",  # of the API
        docs_url=None,  # both pages load their scripts from a CDN
        redoc_url=None,
        redirect_slashes=False,
        responses={"default": {"model": Problem, "description": "A refusal or a failure."}},
        # With an OpenTelemetry provider about, FastAPI would record requests and their errors.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    metrics = Metrics()
    batcher = Batcher(
        partial(tagging.records, tagger, metrics),
        n_workers=n_workers,
        most_large=limits.large_requests,
    )
    tagging.add_routes(app, batcher, limits)
    memory.add_routes(app, tagger, batcher, limits)
    status.add_routes(app, tagger, metrics, limits)
    pages.add_routes(app)
    described = app.openapi()  # FastAPI keeps it, and can't see the guard's tokens
    described["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    described["security"] = [{"token": []}, {}]
    app.add_middleware(Guard, tokens=tokens, limits=limits, metrics=metrics)
    return app
