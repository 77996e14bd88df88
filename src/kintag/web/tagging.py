"""The route that tags."""

from collections.abc import Sequence
from contextlib import nullcontext

from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException

from kintag.document import Document
from kintag.formats.jsonl import encoded
from kintag.runtime.tagger import Tagger
from kintag.text.spacing import join
from kintag.web import bodies
from kintag.web.access import Right
from kintag.web.batching import Batcher, Text, length
from kintag.web.guard import RIGHT
from kintag.web.limits import Limits
from kintag.web.metrics import Metrics
from kintag.web.replies import JSON, conflicts, needs_memory_token
from kintag.web.schemas import Tagged, TagRequest


def records(tagger: Tagger, metrics: Metrics, texts: Sequence[Text], evidence: int) -> list[str]:
    """Each text's native record, as JSON."""

    def split(tokens: list[str]) -> Document:
        text, offsets = join(tokens, tagger.unit)
        return Document(text, offsets=offsets, presplit=True)

    given = [text if isinstance(text, str) else split(text) for text in texts]
    documents = list(tagger.tag_many(given, evidence=evidence))
    metrics.tagged(n_texts=len(texts), n_characters=sum(map(length, texts)))
    return list(map(encoded, documents))


def add_routes(app: FastAPI, batcher: Batcher, limits: Limits) -> None:
    @app.post("/tag", response_model=Tagged, openapi_extra=bodies.described(TagRequest))
    async def tag(request: Request) -> Response:
        """Tag texts, and answer with a native record for each, in order."""
        body = await bodies.read(request, TagRequest, limits)
        if body.evidence and request.scope[RIGHT] < Right.MEMORY:
            raise needs_memory_token()
        texts = body.tokens if body.texts is None else body.texts
        if texts is None or None not in (body.texts, body.tokens):
            raise HTTPException(422, 'Give either "texts" or, for split texts, "tokens".')
        lengths = [length(text) for text in texts]
        bodies.check_lengths(lengths, limits)
        if body.evidence and sum(lengths) > limits.text_characters:
            message = f"With evidence, a request has at most {limits.text_characters:,} characters."
            raise HTTPException(413, f"{message} Send several.")
        with conflicts() if body.evidence else nullcontext():
            lines = await batcher.tag(texts, body.evidence, request.is_disconnected)
        return Response(f'{{"documents": [{", ".join(lines)}]}}', media_type=JSON)
