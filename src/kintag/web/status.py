"""The routes that describe the server and its model."""

from fastapi import FastAPI, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from kintag.render.marks import HUES, colour_index, colour_of
from kintag.runtime.tagger import Tagger
from kintag.web.limits import Limits
from kintag.web.metrics import Metrics
from kintag.web.schemas import Health, ModelInfo


def add_routes(app: FastAPI, tagger: Tagger, metrics: Metrics, limits: Limits) -> None:
    @app.get("/model")
    def model() -> ModelInfo:
        """What the model does, as its folder now has it."""
        labels = tagger.labels
        return ModelInfo(
            task=tagger.task,
            unit=tagger.unit,
            labels=labels,
            colours=[colour_index(label) for label in labels],
            hues=[HUES[colour_of(label)] for label in labels],
            memory=tagger.memory_mode,
            max_characters=limits.text_characters,
        )

    @app.get("/health")
    def health() -> Health:
        """503 if what was last published in the model folder can't be opened."""
        tagger.edition()
        return Health(status="ok")

    @app.get("/metrics", response_class=PlainTextResponse)
    def prometheus_metrics() -> Response:
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)
