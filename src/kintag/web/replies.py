"""JSON answers, and what each kind of failure answers and logs."""

import logging
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from starlette.exceptions import HTTPException
from starlette.responses import Response

from kintag.errors import KintagError, ModelError
from kintag.formats.records import dumps

JSON = "application/json"
_log = logging.getLogger("kintag.web")


def reply(record: object) -> Response:
    return Response(dumps(record), media_type=JSON)


def busy(what: str) -> HTTPException:
    message = f"The server has too many {what} waiting. Try again shortly."
    return HTTPException(429, message, {"Retry-After": "1"})


def unauthorised(message: str) -> HTTPException:
    return HTTPException(401, message, {"WWW-Authenticate": "Bearer"})


def needs_memory_token() -> HTTPException:
    return unauthorised(
        "The memory and its evidence need the memory token, as Authorization: Bearer TOKEN. "
        "It is in the review link that kintag serve printed, or in its --memory-token-file."
    )


@contextmanager
def conflicts() -> Iterator[None]:
    """For asking of a model what it may be unable to do: be written to, or show examples."""
    try:
        yield
    except ModelError as error:
        raise HTTPException(409, str(error)) from error


def failure(error: BaseException) -> Response:
    if isinstance(error, HTTPException):
        return Response(dumps({"detail": error.detail}), error.status_code, error.headers, JSON)
    if isinstance(error, ModelError):  # it names files, which are no business of every caller's
        _log.error("%s", error)
        return failure(HTTPException(503, "The model can't be used. The server's log says why."))
    if isinstance(error, KintagError):
        return failure(HTTPException(422, str(error)))
    log_crash(error)
    return failure(HTTPException(500, "The request failed. The server's log says where."))


def log_crash(error: BaseException) -> None:
    """An exception's message may quote the text that caused it. Its frames quote only code."""
    frames = "".join(traceback.format_tb(error.__traceback__))
    _log.error("%s at:\n%s", type(error).__name__, frames.rstrip())
