"""The routes that read or change the memory."""

from collections.abc import Iterable

from fastapi import FastAPI, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from kintag import api
from kintag.errors import InputError, KintagError
from kintag.formats.corpus import GROUP
from kintag.formats.jsonl import OWN_KEYS
from kintag.formats.records import dumps
from kintag.memory.corrections import Correction
from kintag.runtime.tagger import Tagger
from kintag.web import bodies, schemas
from kintag.web.batching import Batcher
from kintag.web.limits import Limits
from kintag.web.replies import conflicts, reply
from kintag.workflows.auditing import Finding
from kintag.workflows.suggesting import Suggestion

_KEYS = (*OWN_KEYS, "id", "score", GROUP)


def add_routes(app: FastAPI, tagger: Tagger, batcher: Batcher, limits: Limits) -> None:
    @app.get("/memory", response_model=schemas.Corrections)
    def list_corrections() -> Response:
        """The corrections, oldest first."""
        return _listed("corrections", tagger.memory.list())

    @app.get("/memory/corrections.jsonl", response_class=_Lines)
    def download_corrections() -> Response:
        """The corrections as a file that `kintag memory add` reads."""
        return _Lines("".join(dumps(own.to_dict()) + "\n" for own in tagger.memory.list()))

    @app.post(
        "/memory",
        response_model=schemas.Corrections,
        openapi_extra=bodies.described(schemas.AddRequest),
    )
    async def add_corrections(request: Request) -> Response:
        """Add corrections, and answer with each and its id once they are on disk."""
        body = await bodies.read(request, schemas.AddRequest, limits)
        texts = [record.get("text") for record in body.documents]
        bodies.check_lengths([len(text) if isinstance(text, str) else 0 for text in texts], limits)
        if any(record.keys() - _KEYS for record in body.documents):  # "partail" would be complete
            raise HTTPException(422, f"A document has no keys but {', '.join(_KEYS)}.")
        try:
            with conflicts():
                added = await run_in_threadpool(tagger.memory.add, body.documents)
        except InputError as error:
            place = f"Document {error.line}: " if len(texts) > 1 else ""
            raise HTTPException(422, place + error.problem) from error
        return _listed("corrections", added)

    @app.delete("/memory/{id:int}", status_code=204)
    def remove_correction(id: int) -> None:
        """Remove a correction, and erase its text from the model folder."""
        try:
            with conflicts():
                tagger.memory.remove([id])
        except KintagError as error:
            raise HTTPException(404, str(error)) from error

    @app.post(
        "/suggest",
        response_model=schemas.Suggestions,
        openapi_extra=bodies.described(schemas.SuggestRequest),
    )
    async def suggest(request: Request) -> Response:
        """The sentences of these texts whose labels should help most, the best first."""
        body = await bodies.read(request, schemas.SuggestRequest, limits)
        found = await batcher.run_large(lambda: api.suggest(tagger, body.texts, n=body.n))
        return _listed("suggestions", found)

    @app.post(
        "/audit",
        response_model=schemas.Findings,
        openapi_extra=bodies.described(schemas.AuditRequest),
    )
    async def audit(request: Request) -> Response:
        """The likeliest labelling errors in the training data. It takes as long as tagging it."""
        body = await bodies.read(request, schemas.AuditRequest, limits)
        with conflicts():
            return _listed("findings", await batcher.run_large(lambda: api.audit(tagger, n=body.n)))


class _Lines(Response):
    media_type = "application/jsonl"


def _listed(key: str, items: Iterable[Correction | Suggestion | Finding]) -> Response:
    return reply({key: [item.to_dict() for item in items]})
